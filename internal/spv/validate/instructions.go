package validate

import "github.com/lockstep/lockstep/spirv"

// checkInstructions checks the types of every instruction's operands.
func (v *validator) checkInstructions() {
	v.summaries = make([]summary, len(v.x.Functions))
	v.limitVariables()
	for place := range v.all {
		if v.nodes[place].flags&(isType|isUnchecked) != 0 {
			continue
		}
		if v.visit(place); v.usesForeignType() {
			continue
		}
		v.checkInstruction()
		if v.nodes[place].flags&isNonSemantic == 0 && (v.inst.Type != 0 || v.nodes[place].function != 0) {
			v.checkPointerUses()
			v.checkStorageOnlyUses()
			v.checkEncodedFloatUses()
			v.checkSampledImageUses()
			v.checkRoundedUses()
		}
	}
}

func (v *validator) usesForeignType() bool {
	if v.inst.Type == 0 && v.nodes[v.place].function == 0 {
		return false
	}
	holds := v.result.holds
	for _, place := range v.operandsOf(v.place) {
		if t := v.nodes[place].typ; t != nil {
			holds |= t.holds
		}
	}
	return holds&holdsForeign != 0
}

// checkInstruction applies the current instruction's signature, and then the
// rule of its own if it has one.
func (v *validator) checkInstruction() {
	s, regular := signatureOf(v.op)
	if regular {
		if v.checkSignature(s); v.failed {
			return
		}
	}
	if rule := ruleOf(v.op); rule != nil {
		rule(v)
	} else if !regular && !needsNoRule(v.info) {
		v.unchecked("the operand types of " + v.info.Name)
	}
}

// needsNoRule reports whether the grammar and other stages say all there is to say.
func needsNoRule(info *spirv.OpInfo) bool {
	switch info.Class {
	case spirv.ClassDebug, spirv.ClassAnnotation, spirv.ClassExtension, spirv.ClassModeSetting, spirv.ClassFunction, spirv.ClassControlFlow:
		return true
	}
	return !info.HasType && len(info.Operands) == 0
}

// ruleOf returns the rule of its own that an instruction has, or nil.
func ruleOf(op spirv.Op) func(*validator) {
	switch op {
	case spirv.OpCapability:
		return (*validator).checkCapability
	case spirv.OpMemoryModel:
		return (*validator).checkMemoryModel
	case spirv.OpExtInstImport:
		return (*validator).checkImport
	case spirv.OpExtInst, spirv.OpExtInstWithForwardRefsKHR:
		return (*validator).checkExtended
	case spirv.OpMemberName:
		return (*validator).checkMemberName
	case spirv.OpLine:
		return (*validator).checkLine
	case spirv.OpTypeForwardPointer:
		return (*validator).checkForwardPointer

	case spirv.OpConstant, spirv.OpSpecConstant:
		return (*validator).checkNumber
	case spirv.OpConstantNull:
		return (*validator).checkNull
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite, spirv.OpConstantCompositeReplicateEXT, spirv.OpSpecConstantCompositeReplicateEXT:
		return (*validator).checkConstantComposite
	case spirv.OpSpecConstantOp:
		return (*validator).checkSpecConstantOp
	case spirv.OpUndef, spirv.OpCopyObject:
		return (*validator).checkHasValues

	case spirv.OpCompositeConstruct, spirv.OpCompositeConstructReplicateEXT:
		return (*validator).checkConstruct
	case spirv.OpCompositeExtract:
		return (*validator).checkExtract
	case spirv.OpCompositeInsert:
		return (*validator).checkInsert
	case spirv.OpVectorShuffle:
		return (*validator).checkShuffle
	case spirv.OpCopyLogical:
		return (*validator).checkCopyLogical

	case spirv.OpVectorTimesMatrix, spirv.OpMatrixTimesVector, spirv.OpMatrixTimesMatrix, spirv.OpOuterProduct, spirv.OpTranspose:
		return (*validator).checkMatrixShapes
	case spirv.OpIAddCarry, spirv.OpISubBorrow, spirv.OpUMulExtended, spirv.OpSMulExtended:
		return (*validator).checkWideResult
	case spirv.OpSDot, spirv.OpUDot, spirv.OpSUDot, spirv.OpSDotAccSat, spirv.OpUDotAccSat, spirv.OpSUDotAccSat:
		return (*validator).checkIntegerDot
	case spirv.OpBitFieldInsert, spirv.OpBitFieldSExtract, spirv.OpBitFieldUExtract, spirv.OpBitReverse, spirv.OpBitCount:
		return (*validator).checkBitField
	case spirv.OpSelect:
		return (*validator).checkSelect
	case spirv.OpUConvert, spirv.OpSConvert, spirv.OpFConvert:
		return (*validator).checkResize
	case spirv.OpBitcast:
		return (*validator).checkBitcast
	case spirv.OpConvertPtrToU, spirv.OpConvertUToPtr:
		return (*validator).checkAddressConversion

	case spirv.OpFunction:
		return (*validator).checkFunction
	case spirv.OpFunctionCall:
		return (*validator).checkCall
	case spirv.OpReturn, spirv.OpReturnValue:
		return (*validator).checkReturn
	case spirv.OpPhi:
		return (*validator).checkPhi
	case spirv.OpBranchConditional:
		return (*validator).checkConditional
	case spirv.OpSwitch:
		return (*validator).checkSwitch
	case spirv.OpLoopMerge, spirv.OpSelectionMerge:
		return (*validator).checkMerge
	}
	return memoryRuleOf(op)
}

// memoryRuleOf is ruleOf for the instructions that reach memory or other invocations.
func memoryRuleOf(op spirv.Op) func(*validator) {
	switch op {
	case spirv.OpVariable, spirv.OpUntypedVariableKHR:
		return (*validator).checkVariable
	case spirv.OpLoad:
		return (*validator).checkLoad
	case spirv.OpStore:
		return (*validator).checkStore
	case spirv.OpCopyMemory, spirv.OpCopyMemorySized:
		return (*validator).checkCopyMemory
	case spirv.OpRawAccessChainNV:
		return (*validator).checkRawAccessChain
	case spirv.OpArrayLength, spirv.OpUntypedArrayLengthKHR:
		return (*validator).checkArrayLength
	case spirv.OpPtrEqual, spirv.OpPtrNotEqual, spirv.OpPtrDiff:
		return (*validator).checkPointerComparison
	case spirv.OpControlBarrier, spirv.OpMemoryBarrier:
		return (*validator).checkBarrier
	case spirv.OpReadClockKHR:
		return (*validator).checkClock
	case spirv.OpCooperativeMatrixLoadKHR, spirv.OpCooperativeMatrixStoreKHR:
		return (*validator).checkCooperativeAccess
	case spirv.OpCooperativeMatrixMulAddKHR:
		return (*validator).checkCooperativeProduct
	case spirv.OpCooperativeMatrixLengthKHR:
		return (*validator).checkCooperativeLength
	}
	if chainOf(op).valid {
		return (*validator).checkAccessChain
	}
	if isAtomic(op) {
		return (*validator).checkAtomic
	}
	if _, ok := subgroupSignature(op); ok {
		return (*validator).checkSubgroup
	}
	if _, ok := rayQuerySignature(op); ok {
		return (*validator).checkRayQuery
	}
	return imageRuleOf(op)
}

func (v *validator) checkMemberName() {
	if t := v.declared(v.id(0)); v.strict && (!t.isStruct() || int64(v.args[1]) >= int64(len(t.operands))) {
		v.errorf("%v is not a structure that has a member %d", v.id(0), v.args[1])
	}
}

func (v *validator) checkLine() {
	if v.opOf(v.id(0)) != spirv.OpString {
		v.errorf("%v must be an OpString", v.operand(0))
	}
}

// checkStorageOnlyUses checks that 8- and 16-bit types that the module can only
// store are only loaded, stored, copied and converted (specification 2.16.1).
func (v *validator) checkStorageOnlyUses() {
	if v.storageOnly == 0 {
		return
	}
	switch v.op {
	case spirv.OpStore, spirv.OpCopyObject, spirv.OpFConvert, spirv.OpUConvert, spirv.OpSConvert, spirv.OpFunction, spirv.OpFunctionParameter:
		return
	case spirv.OpLoad:
		if v.result.is(scalar | vector | matrix) {
			return
		}
	}
	holds := v.valuesHold()
	if v.op == spirv.OpCopyMemory {
		holds |= v.arg(0).elem.holds
	}
	if holds&v.storageOnly != 0 {
		v.errorf("without the Int8, Int16 or Float16 capability, such types can only be loaded, stored, and converted to other widths")
	}
}

// valuesHold returns what the result and the operands that are values hold.
func (v *validator) valuesHold() content {
	holds := v.result.holds
	for _, place := range v.operandsOf(v.place) {
		if n := &v.nodes[place]; n.flags&isValue != 0 {
			holds |= n.typ.holds
		}
	}
	return holds
}

// checkEncodedFloatUses checks that nothing computes with bfloat16 and 8-bit floats
// but products (SPV_KHR_bfloat16 and SPV_EXT_float8, "Validation Rules").
func (v *validator) checkEncodedFloatUses() {
	if !v.strict || !v.has(spirv.CapabilityBFloat16TypeKHR, spirv.CapabilityFloat8EXT) || v.valuesHold()&holdsEncodedFloat == 0 {
		return
	}
	switch v.op.Class() {
	case spirv.ClassArithmetic, spirv.ClassRelationalAndLogical, spirv.ClassDerivative, spirv.ClassAtomic, spirv.ClassNonUniform, spirv.ClassGroup, spirv.ClassImage:
		if v.op == spirv.OpDot && v.result.width == 16 {
			v.need("a dot product of bfloat16 vectors", spirv.CapabilityBFloat16DotProductKHR)
		} else if v.op != spirv.OpSelect && v.op != spirv.OpCooperativeMatrixMulAddKHR {
			v.errorf("a bfloat16 or an 8-bit float must be converted first")
		}
	}
}
