package validate

import (
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/spirv"
)

func (v *validator) limitVariables() {
	if n := len(v.x.Variables); n > limits.GlobalVariables {
		v.visit(v.x.Place(v.x.Variables[n-1].Result))
		v.limit("the number of global variables", n, limits.GlobalVariables)
	}
}

// dataType returns the type of what a variable holds, which an untyped one need not say.
func (v *validator) dataType(variable *spirv.Instruction) *typ {
	if variable.Op == spirv.OpUntypedVariableKHR && len(variable.Operands) > 1 {
		return v.declared(variable.ID(1))
	}
	return v.declared(variable.Type).elem
}

func (v *validator) checkVariable() {
	class, data := spirv.StorageClass(v.args[0]), v.dataType(v.inst)
	untyped, local := v.op == spirv.OpUntypedVariableKHR, v.nodes[v.place].function != 0
	v.nodes[v.place].origin = int32(v.place)
	switch {
	case !v.result.isPointer() || v.result.isUntyped() != untyped:
		v.errorf("the result type %v must be an %v", v.result, pick(untyped, spirv.OpTypeUntypedPointerKHR, spirv.OpTypePointer))
	case v.result.class != class:
		v.errorf("the storage class is %v, but that of its type is %v", class, v.result.class)
	case local != (class == spirv.StorageClassFunction):
		v.errorf("variables inside functions, and only those, have the Function storage class")
	case class == spirv.StorageClassGeneric || class == spirv.StorageClassPhysicalStorageBuffer || class == spirv.StorageClassImage:
		v.errorf("a variable cannot have the %v storage class", class)
	case data == v.none:
		if isPerInvocation(class) || class == spirv.StorageClassWorkgroup || v.hosted && class != spirv.StorageClassUniformConstant {
			v.violate(11167, "a variable in %v storage needs a data type", class)
		}
	default:
		v.checkInitializer(class, data, pick(untyped, 2, 1))
		v.checkContent(class, data)
		if v.hosted {
			v.checkResource(class, data)
		}
	}
}

func isPerInvocation(class spirv.StorageClass) bool {
	return class == spirv.StorageClassFunction || class == spirv.StorageClassPrivate
}

// isBuffer reports whether the host lays out and sees memory of this class.
func isBuffer(class spirv.StorageClass) bool {
	switch class {
	case spirv.StorageClassUniform, spirv.StorageClassStorageBuffer, spirv.StorageClassPushConstant, spirv.StorageClassPhysicalStorageBuffer:
		return true
	}
	return false
}

func isDescriptor(class spirv.StorageClass) bool {
	return class == spirv.StorageClassUniform || class == spirv.StorageClassStorageBuffer || class == spirv.StorageClassUniformConstant
}

func isInterface(class spirv.StorageClass) bool {
	return class == spirv.StorageClassInput || class == spirv.StorageClassOutput
}

func (v *validator) explicitlyLaidOut(class spirv.StorageClass) bool {
	return isBuffer(class) || class == spirv.StorageClassWorkgroup && v.has(spirv.CapabilityWorkgroupMemoryExplicitLayoutKHR)
}

func (v *validator) checkInitializer(class spirv.StorageClass, data *typ, i int) {
	if i >= len(v.args) {
		return
	}
	op := v.opOf(v.id(i))
	v.wantType(i, data, "the type that the variable holds")
	switch {
	case !op.IsConstant() && (!isVariable(op) || v.nodeOf(v.id(i)).function != 0):
		v.errorf("%v must be a constant or a global variable", v.operand(i))
	case class == spirv.StorageClassInput || class == spirv.StorageClassTaskPayloadWorkgroupEXT:
		v.errorf("a variable in %v storage cannot have an initializer", class)
	case !v.hosted || isPerInvocation(class) || class == spirv.StorageClassOutput:
	case class != spirv.StorageClassWorkgroup:
		v.violate(4651, "a variable in %v storage cannot have an initializer", class)
	case op != spirv.OpConstantNull:
		v.violate(4734, "the initializer of a Workgroup variable must be OpConstantNull")
	}
}

// checkContent checks that a storage class can hold a type.
func (v *validator) checkContent(class spirv.StorageClass, data *typ) {
	switch {
	case data.op == spirv.OpTypeVoid || data.op == spirv.OpTypeFunction:
		v.errorf("a variable cannot hold %v", data)
	case data.holds&holdsBool != 0 && isBuffer(class):
		v.errorf("a Boolean has no layout, so it cannot be in %v storage", class)
	case data.holds&holdsBool != 0 && isInterface(class) && !v.isBuiltIn(v.inst):
		v.violate(7290, "only built-ins in %v storage can be Boolean", class)
	case data.holds&holdsCooperative != 0 && !isPerInvocation(class):
		v.errorf("a cooperative matrix can be only in Function or Private storage")
	case data.holds&holdsOpaque != 0 && isBuffer(class) && !v.has(spirv.CapabilityBindlessTextureNV, spirv.CapabilityDescriptorHeapEXT):
		v.errorf("an image or a sampler cannot be in %v storage", class)
	case data.holds&holdsLogicalPointer != 0 && v.logical():
		if !isPerInvocation(class) {
			v.errorf("a logical pointer can be kept only in Function or Private storage")
		}
		kept := data.innermost()
		v.needVariablePointers("keeping a pointer in a variable", pick(kept.isPointer(), kept.class, spirv.StorageClassStorageBuffer))
	}
	if small := data.holds & v.storageOnly; small != 0 {
		v.checkSmallContent(class, data, small)
	}
}

// checkSmallContent checks for the capabilities that let a storage class hold 8- and 16-bit types.
func (v *validator) checkSmallContent(class spirv.StorageClass, data *typ, small content) {
	for8, for16 := spirv.CapabilityInt8, pick(small&holdsInt16 != 0, spirv.CapabilityInt16, spirv.CapabilityFloat16)
	if class == spirv.StorageClassUniform && v.x.HasDecoration(data.unarrayed().id, spirv.DecorationBufferBlock) {
		class = spirv.StorageClassStorageBuffer
	}
	switch class {
	case spirv.StorageClassStorageBuffer:
		for8, for16 = spirv.CapabilityStorageBuffer8BitAccess, spirv.CapabilityStorageBuffer16BitAccess
	case spirv.StorageClassUniform:
		for8, for16 = spirv.CapabilityUniformAndStorageBuffer8BitAccess, spirv.CapabilityUniformAndStorageBuffer16BitAccess
	case spirv.StorageClassPushConstant:
		for8, for16 = spirv.CapabilityStoragePushConstant8, spirv.CapabilityStoragePushConstant16
	case spirv.StorageClassWorkgroup:
		for8, for16 = spirv.CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR, spirv.CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR
	case spirv.StorageClassInput, spirv.StorageClassOutput:
		for16 = spirv.CapabilityStorageInputOutput16
	}
	if small&holdsInt8 != 0 {
		v.need("an 8-bit type in "+class.String()+" storage", for8)
	}
	if small&^holdsInt8 != 0 {
		v.need("a 16-bit type in "+class.String()+" storage", for16)
	}
}

// checkResource applies Vulkan's rules for what each storage class holds.
func (v *validator) checkResource(class spirv.StorageClass, data *typ) {
	id, single := v.inst.Result, data.unarrayed()
	switch class {
	case spirv.StorageClassUniformConstant:
		if single.holds&holdsOpaque == 0 || single.isArray() || single.isStruct() {
			v.violate(4655, "a UniformConstant variable holds an image, a sampler or an acceleration structure, or an array of them")
		}
	case spirv.StorageClassPushConstant:
		if !data.isStruct() {
			v.violate(6808, "a PushConstant variable holds a structure")
		}
	case spirv.StorageClassUniform, spirv.StorageClassStorageBuffer:
		if !single.isStruct() {
			v.violate(6807, "a %v variable holds a structure, or an array of them", class)
		}
	}
	v.checkBlockDecoration(class, single)
	switch {
	case data.holds&holdsRuntimeArray != 0 && !isDescriptor(class):
		v.violate(4680, "a variable in %v storage cannot hold a runtime array", class)
	case !v.vulkan:
	case data.op == spirv.OpTypeRuntimeArray && !v.has(spirv.CapabilityRuntimeDescriptorArray):
		v.violate(4680, "a runtime array of descriptors needs the capability RuntimeDescriptorArray")
	case isDescriptor(class) && (!v.x.HasDecoration(id, spirv.DecorationDescriptorSet) || !v.x.HasDecoration(id, spirv.DecorationBinding)):
		v.violate(6677, "%v must be decorated with a DescriptorSet and a Binding", id)
	case !isInterface(class) && (v.x.HasDecoration(id, spirv.DecorationInvariant) || data.holds&holdsInvariant != 0):
		v.violate(4677, "only Input and Output variables can be Invariant")
	case data.holds&holdsLayout != 0 && v.forbidsLayout(class):
		v.violate(10684, "%v has layout decorations, which types in %v storage cannot have", data, class)
	case v.forbidsLayout(class) && v.x.HasDecoration(v.result.id, spirv.DecorationArrayStride):
		v.violate(10684, "%v has an ArrayStride, which pointers to %v storage cannot have", v.result, class)
	}
}

// checkBlockDecoration checks that a buffer's structure is a block. Only in Uniform
// storage does that decide anything: whether it is a uniform or a storage buffer.
func (v *validator) checkBlockDecoration(class spirv.StorageClass, t *typ) {
	switch {
	case class == spirv.StorageClassUniform:
		if !v.isBlock(t) {
			v.violate(6676, "%v must be decorated Block or BufferBlock", t)
		}
	case !v.vulkan || !isBuffer(class) || v.x.HasDecoration(t.id, spirv.DecorationBlock):
	case t.holds&holdsBlock != 0 && !v.isBlock(t):
		v.tolerate(6675, "%v must be decorated Block itself, in place of a structure inside it", t)
	default:
		v.violate(6675, "%v must be decorated Block", t)
	}
}

func (v *validator) forbidsLayout(class spirv.StorageClass) bool {
	return class == spirv.StorageClassUniformConstant || isPerInvocation(class) && v.version() > spirv.Version1_4 ||
		class == spirv.StorageClassWorkgroup && !v.explicitlyLaidOut(class)
}
