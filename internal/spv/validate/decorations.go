package validate

import (
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// site is a set of things that a decoration can apply to.
type site uint16

const (
	onMember site = 1 << iota
	onStruct
	onArray
	onPointerType
	onOtherType
	onVariable
	onParameter // of pointer type
	onSpecScalar
	onConstant
	onValue
	onOther

	onMemory = onVariable | onParameter
	onAnyID  = ^onMember
)

// sitesOf returns where a decoration can go, and a phrase for that (specification 3.2.19).
func sitesOf(d spirv.Decoration) (site, string) {
	switch d {
	case spirv.DecorationSpecId:
		return onSpecScalar, "a scalar specialisation constant"
	case spirv.DecorationBlock, spirv.DecorationBufferBlock, spirv.DecorationGLSLShared, spirv.DecorationGLSLPacked, spirv.DecorationCPacked:
		return onStruct, "a structure type"
	case spirv.DecorationRowMajor, spirv.DecorationColMajor, spirv.DecorationMatrixStride:
		return onMember, "a member of a structure"
	case spirv.DecorationArrayStride:
		return onArray | onPointerType, "an array or pointer type"
	case spirv.DecorationBuiltIn:
		return onVariable | onMember | onConstant, "a variable, a member or a constant"
	case spirv.DecorationNoPerspective, spirv.DecorationFlat, spirv.DecorationPatch, spirv.DecorationCentroid, spirv.DecorationSample,
		spirv.DecorationRestrict, spirv.DecorationVolatile, spirv.DecorationCoherent, spirv.DecorationNonWritable, spirv.DecorationNonReadable,
		spirv.DecorationXfbBuffer, spirv.DecorationXfbStride, spirv.DecorationComponent, spirv.DecorationStream:
		return onMemory | onMember, "a variable, a pointer parameter or a member"
	case spirv.DecorationAliased, spirv.DecorationRestrictPointer, spirv.DecorationAliasedPointer:
		return onMemory, "a variable or a pointer parameter"
	case spirv.DecorationInvariant, spirv.DecorationLocation:
		return onVariable | onMember, "a variable or a member"
	case spirv.DecorationConstant, spirv.DecorationIndex, spirv.DecorationBinding, spirv.DecorationDescriptorSet, spirv.DecorationInputAttachmentIndex:
		return onVariable, "a variable"
	case spirv.DecorationUniform, spirv.DecorationUniformId, spirv.DecorationNoSignedWrap, spirv.DecorationNoUnsignedWrap, spirv.DecorationFPRoundingMode:
		return onValue, "a value"
	case spirv.DecorationRelaxedPrecision:
		return onValue | onMember | onOther, "a value, a function or a member"
	case spirv.DecorationSaturatedConversion, spirv.DecorationFuncParamAttr, spirv.DecorationFPFastMathMode, spirv.DecorationLinkageAttributes,
		spirv.DecorationNoContraction, spirv.DecorationAlignment, spirv.DecorationAlignmentId, spirv.DecorationMaxByteOffset,
		spirv.DecorationMaxByteOffsetId, spirv.DecorationNonUniform, spirv.DecorationCounterBuffer:
		return onAnyID, "an id, and not a member"
	}
	return onAnyID | onMember, ""
}

func (v *validator) siteOf(place int) site {
	switch op, n := v.all[place].Op, &v.nodes[place]; {
	case op == spirv.OpTypeStruct:
		return onStruct
	case n.flags&isType != 0 && n.typ.isArray():
		return onArray
	case n.flags&isType != 0:
		return pick(n.typ.isPointer(), onPointerType, onOtherType)
	case n.flags&isValue == 0:
		return onOther
	case isVariable(op):
		return onValue | onVariable
	case n.typ.isPointer() && (op == spirv.OpFunctionParameter || op == spirv.OpRawAccessChainNV || op == spirv.OpBufferPointerEXT):
		return onValue | onParameter
	case op == spirv.OpSpecConstant || op == spirv.OpSpecConstantTrue || op == spirv.OpSpecConstantFalse || op == spirv.OpSpecConstantDataKHR:
		return onValue | onConstant | onSpecScalar
	case op.IsConstant():
		return onValue | onConstant
	}
	return onValue
}

// rivalOf returns a decoration that cannot go with d, or d itself.
func rivalOf(d spirv.Decoration) spirv.Decoration {
	switch d {
	case spirv.DecorationBufferBlock:
		return spirv.DecorationBlock
	case spirv.DecorationColMajor:
		return spirv.DecorationRowMajor
	case spirv.DecorationAliased:
		return spirv.DecorationRestrict
	case spirv.DecorationAliasedPointer:
		return spirv.DecorationRestrictPointer
	case spirv.DecorationNoContraction:
		return spirv.DecorationFPFastMathMode
	}
	return d
}

func (v *validator) checkDecorations() {
	for place := range v.all {
		inst := &v.all[place]
		if inst.Op == spirv.OpGroupDecorate || inst.Op == spirv.OpGroupMemberDecorate {
			v.visit(place)
			v.checkGroupUse()
		}
		if inst.Result == 0 || inst.Op == spirv.OpDecorationGroup {
			continue
		}
		all := v.x.AllDecorations(inst.Result)
		for i := range all {
			if v.visit(all[i].Place); i > 0 && all[i-1].Member == all[i].Member && all[i-1].Kind == all[i].Kind {
				v.checkRepeat(&all[i-1], &all[i])
			} else {
				v.checkDecoration(&all[i], place)
			}
		}
	}
}

func (v *validator) checkGroupUse() {
	for i, place := range v.operandsOf(v.place) {
		if def := &v.all[place]; (def.Op == spirv.OpDecorationGroup) != (i == 0) {
			v.errorf("the first operand, and no other, must be an OpDecorationGroup; %v is an %v", def.Result, def.Op)
		}
	}
}

// checkRepeat checks a decoration that its target already has.
func (v *validator) checkRepeat(previous, d *spirv.Decorated) {
	if d.Kind == spirv.DecorationUserSemantic || d.Kind == spirv.DecorationFuncParamAttr {
		return
	}
	if !slices.Equal(previous.Operands, d.Operands) || v.strict && previous.Place != d.Place {
		v.errorf("%v is decorated %v twice", d.Target, d.Kind)
	}
}

func (v *validator) checkDecoration(d *spirv.Decorated, target int) {
	at := v.siteOf(target)
	if d.Member != spirv.NoMember {
		if at != onStruct || d.Member >= len(v.all[target].Operands) {
			v.errorf("%v is not a structure that has a member %d", d.Target, d.Member)
			return
		}
		at = onMember
	}
	sites, phrase := sitesOf(d.Kind)
	// Only decorations that decide a value or a layout matter to execution.
	matters := v.strict || d.Kind == spirv.DecorationSpecId || d.Kind == spirv.DecorationBuiltIn
	if matters && sites&at == 0 {
		v.errorf("%v applies to %s, which %v is not", d.Kind, phrase, d.Target)
	}
	if rival := rivalOf(d.Kind); rival != d.Kind && v.x.HasMemberDecoration(d.Target, d.Member, rival) {
		v.errorf("%v cannot be both %v and %v", d.Target, rival, d.Kind)
	}
	takesIDs := spirv.KindDecoration.Enumerant(uint32(d.Kind)).TakesIDs()
	if takesIDs != (v.op == spirv.OpDecorateId || v.op == spirv.OpMemberDecorateIdEXT) {
		v.errorf("OpDecorateId is for the decorations whose operands are ids, and only those")
	}
	switch {
	case v.failed:
	case d.Kind == spirv.DecorationBuiltIn:
		v.checkBuiltIn(d, target)
	case v.strict && d.Member == spirv.NoMember:
		v.checkDecorationTarget(d, target)
	}
	if v.strict && v.x.MemoryModel == spirv.MemoryModelVulkan && (d.Kind == spirv.DecorationCoherent || d.Kind == spirv.DecorationVolatile) {
		v.errorf("the Vulkan memory model has no %v decoration", d.Kind)
	}
}

// checkDecorationTarget applies the rules of particular decorations.
func (v *validator) checkDecorationTarget(d *spirv.Decorated, target int) {
	def, t := &v.all[target], v.typeOf(d.Target)
	switch d.Kind {
	case spirv.DecorationNoSignedWrap, spirv.DecorationNoUnsignedWrap:
		if !slices.Contains([]spirv.Op{spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpShiftLeftLogical, spirv.OpSNegate, spirv.OpExtInst}, def.Op) {
			v.errorf("%v does not apply to %v", d.Kind, def.Op)
		}
	case spirv.DecorationFPRoundingMode:
		v.checkRoundingMode(spirv.FPRoundingMode(d.Operands[0]), def)
	case spirv.DecorationFPFastMathMode:
		v.checkFastMath(spirv.FPFastMathMode(d.Operands[0]))
	case spirv.DecorationUniform, spirv.DecorationUniformId:
		if t.op == spirv.OpTypeVoid {
			v.errorf("%v does not apply to %v, which is void", d.Kind, d.Target)
		} else if d.Kind == spirv.DecorationUniformId {
			v.checkExecutionScope(2)
		}
	case spirv.DecorationNonWritable, spirv.DecorationNonReadable:
		if !v.hasAccessQualifiers(t) && (d.Kind != spirv.DecorationNonWritable || !isVariable(def.Op) || !isPerInvocation(t.class)) {
			v.errorf("%v applies to storage images and buffers, and %v is neither", d.Kind, d.Target)
		}
	case spirv.DecorationLinkageAttributes:
		if def.Op == spirv.OpVariable && len(def.Operands) > 1 && v.isImported(d.Target) {
			v.errorf("an imported variable cannot have an initializer")
		}
	}
	if v.vulkan {
		v.checkVulkanDecoration(d.Kind, t.class)
	}
}

func (v *validator) hasAccessQualifiers(pointer *typ) bool {
	t := pointer.elem.unarrayed()
	return pointer.isUntyped() || t.holds&holdsForeign != 0 || t.op == spirv.OpTypeImage && imageOf(t).usage == usageStorage ||
		v.isBlock(t) && isBuffer(pointer.class) && pointer.class != spirv.StorageClassPushConstant
}

func (v *validator) checkRoundingMode(mode spirv.FPRoundingMode, def *spirv.Instruction) {
	switch {
	case !v.has(spirv.CapabilityShader):
	case def.Op != spirv.OpFConvert:
		v.errorf("in a shader, FPRoundingMode applies only to OpFConvert")
	case v.vulkan && mode != spirv.FPRoundingModeRTE && mode != spirv.FPRoundingModeRTZ:
		v.violate(4675, "the rounding mode must be RTE or RTZ")
	case v.vulkan && !v.has16BitStorage():
		v.need("FPRoundingMode", spirv.CapabilityStorageBuffer16BitAccess)
	}
}

// checkRoundedUses checks that a conversion with a rounding mode is only the way
// into 16-bit storage, which is all that a shader has the decoration for (specification 2.16.2).
func (v *validator) checkRoundedUses() {
	if !v.strict || v.op == spirv.OpFConvert || !v.has(spirv.CapabilityShader) {
		return
	}
	for _, place := range v.operandsOf(v.place) {
		def := &v.all[place]
		if def.Op != spirv.OpFConvert || !v.x.HasDecoration(def.Result, spirv.DecorationFPRoundingMode) {
			continue
		}
		if v.op != spirv.OpStore || !v.typeOf(def.Result).is(floats|bits16) || !isBuffer(v.arg(0).class) && !isInterface(v.arg(0).class) {
			v.errorf("%v has an FPRoundingMode, so it can only be stored, as 16-bit floats, to a buffer or an output", def.Result)
		}
	}
}

func (v *validator) checkFastMath(mode spirv.FPFastMathMode) {
	const both = spirv.FPFastMathModeAllowContract | spirv.FPFastMathModeAllowReassoc
	if mode&spirv.FPFastMathModeAllowTransform != 0 && mode&both != both {
		v.errorf("AllowTransform needs AllowContract and AllowReassoc too")
	}
}

func (v *validator) checkVulkanDecoration(d spirv.Decoration, class spirv.StorageClass) {
	rule, allowed := vuid(0), true
	switch d {
	case spirv.DecorationGLSLShared, spirv.DecorationGLSLPacked:
		v.violate(4669, "Vulkan has no %v layout", d)
	case spirv.DecorationBinding, spirv.DecorationDescriptorSet:
		rule, allowed = 6491, isDescriptor(class) || class == spirv.StorageClassTileAttachmentQCOM
	case spirv.DecorationLocation, spirv.DecorationComponent: // the later classes are those of ray tracing
		rule, allowed = 6672, isInterface(class) || class > spirv.StorageClassStorageBuffer
	case spirv.DecorationIndex:
		allowed = class == spirv.StorageClassOutput
	case spirv.DecorationInputAttachmentIndex:
		rule, allowed = 6678, class == spirv.StorageClassUniformConstant
	case spirv.DecorationFlat, spirv.DecorationNoPerspective, spirv.DecorationCentroid, spirv.DecorationSample:
		rule, allowed = 4670, isInterface(class)
	}
	if !allowed {
		v.violate(rule, "%v does not apply to %v storage", d, class)
	}
}
