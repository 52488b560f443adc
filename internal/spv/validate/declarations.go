package validate

import (
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/spirv"
)

// checkTypes describes and checks each type declaration.
func (v *validator) checkTypes() {
	seen := map[typeKey]spirv.ID{}
	for place := range v.all {
		n := &v.nodes[place]
		if n.flags&isType == 0 {
			continue
		}
		v.visit(place)
		v.describe(n.typ)
		v.checkType(n.typ)
		if key, unique := keyOf(n.typ); unique {
			if first, found := seen[key]; found {
				v.errorf("it is the same type as %v; only arrays, structures and pointers can be declared twice", first)
			} else {
				seen[key] = n.typ.id
			}
		}
	}
}

type typeKey struct {
	op       spirv.Op
	operands string
}

// keyOf identifies a type that a module can declare only once (specification 2.8).
func keyOf(t *typ) (key typeKey, unique bool) {
	if t.isArray() || t.isStruct() || t.isPointer() || t.holds&holdsForeign != 0 {
		return key, false
	}
	return typeKey{t.op, string(spirv.EncodeWords(t.operands))}, true
}

func (v *validator) checkType(t *typ) {
	switch t.op {
	case spirv.OpTypeInt:
		v.checkIntType(t)
	case spirv.OpTypeFloat:
		v.checkFloatType(t)
	case spirv.OpTypeVectorIdEXT:
		if !v.arg(1).is(int32Scalar) || !v.opOf(v.id(1)).IsConstant() || !v.member(t, 0).is(scalar) {
			v.haltf("a vector has a scalar type and a 32-bit integer constant for its length")
		} else if t.holds&holdsForeign == 0 {
			v.checkVectorType(t)
		} else if v.strict {
			v.unchecked("the instructions that use a vector whose length is specialised")
		}
	case spirv.OpTypeVector:
		v.checkVectorType(t)
	case spirv.OpTypeMatrix:
		if !t.elem.is(float|vector|anyCount) || t.count < 2 || t.count > 4 {
			v.haltf("a matrix has 2, 3 or 4 columns, which are vectors of 2, 3 or 4 floats")
		}
	case spirv.OpTypeCooperativeMatrixKHR:
		v.checkCooperativeType(t)
	case spirv.OpTypeArray, spirv.OpTypeRuntimeArray:
		v.checkArrayType(t)
	case spirv.OpTypeStruct:
		v.checkStructType(t)
	case spirv.OpTypePointer, spirv.OpTypeUntypedPointerKHR:
		v.checkPointerType(t)
	case spirv.OpTypeFunction:
		v.checkFunctionType(t)
	case spirv.OpTypeImage:
		v.checkImageType(t)
	case spirv.OpTypeSampledImage:
		v.checkSampledImageType(t)
	default:
		if t.holds&holdsForeign != 0 && !v.strict {
			v.unsupportedf("this kind of type is not supported")
		} else if t.holds&holdsForeign != 0 {
			v.unchecked(t.op.String() + ", and the instructions that use such a type")
		}
	}
	v.limit("the nesting of arrays and structures", int(t.depth), limits.TypeNesting)
}

func (v *validator) checkIntType(t *typ) {
	switch {
	case v.args[1] > 1:
		v.errorf("the signedness must be 0 or 1")
	case v.args[1] == 1 && v.has(spirv.CapabilityKernel):
		v.errorf("with the Kernel capability, the signedness must be 0")
	case t.width == 8:
		v.need("an 8-bit integer", spirv.CapabilityInt8, spirv.CapabilityStorageBuffer8BitAccess, spirv.CapabilityStoragePushConstant8,
			spirv.CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR)
	case t.width == 16 && !v.has16BitStorage():
		v.need("a 16-bit integer", spirv.CapabilityInt16)
	case t.width == 64:
		v.need("a 64-bit integer", spirv.CapabilityInt64)
	}
	if t.traits&anyWidth == 0 {
		v.checkOddWidth(t, v.has(spirv.CapabilityArbitraryPrecisionIntegersINTEL, spirv.CapabilityInt4TypeINTEL))
	}
}

func (v *validator) checkOddWidth(t *typ, allowed bool) {
	if !allowed || !v.strict || t.width == 0 {
		v.haltf("%d bits is not a valid width for it", t.width)
	}
	t.holds |= holdsForeign
}

func (v *validator) checkFloatType(t *typ) {
	switch {
	case len(v.args) > 1:
		if want := pick[uint32](spirv.FPEncoding(v.args[1]) == spirv.FPEncodingBFloat16KHR, 16, 8); t.width != want {
			v.haltf("%v has %d bits, not %d", spirv.FPEncoding(v.args[1]), want, t.width)
		}
	case t.width == 16:
		if !v.has16BitStorage() && !v.x.HasExtension("SPV_AMD_gpu_shader_half_float") && !v.x.HasExtension("SPV_AMD_gpu_shader_half_float_fetch") {
			v.need("a 16-bit float", spirv.CapabilityFloat16, spirv.CapabilityFloat16Buffer)
		}
	case t.width == 64:
		v.need("a 64-bit float", spirv.CapabilityFloat64)
	case t.width != 32:
		v.checkOddWidth(t, false)
	}
}

func (v *validator) checkVectorType(t *typ) {
	switch {
	case !t.elem.is(scalar):
		v.haltf("the component type %v is not a scalar", t.elem)
	case t.count >= 2 && t.count <= 4:
	case t.count > 0 && t.op == spirv.OpTypeVectorIdEXT && v.has(spirv.CapabilityCooperativeVectorNV):
	case t.count > 0 && v.has(spirv.CapabilityLongVectorEXT), (t.count == 8 || t.count == 16) && v.has(spirv.CapabilityVector16):
	default:
		v.violate(12295, "a vector has 2, 3 or 4 components, not %d", t.count)
		v.halted = true
	}
}

// checkPart checks that a type can be an element, a member or a parameter.
func (v *validator) checkPart(part *typ) {
	if part.op == spirv.OpTypeVoid || part.op == spirv.OpTypeFunction {
		v.haltf("%v has no values, so it cannot be part of a type", part)
	}
}

func (v *validator) checkArrayType(t *typ) {
	v.checkPart(t.elem)
	if t.op == spirv.OpTypeArray {
		if n, known := v.length(t); !v.arg(1).is(integer|scalar) || !v.opOf(v.id(1)).IsConstant() || known && n < 1 {
			v.haltf("%v must be an integer constant of at least 1", v.operand(1))
		}
	}
	if v.hosted && t.elem.op == spirv.OpTypeRuntimeArray {
		v.violate(4680, "a runtime array cannot be an element of an array")
	}
	if v.strict && v.has(spirv.CapabilityShader) && v.isBlock(t.elem) && v.x.HasDecoration(t.id, spirv.DecorationArrayStride) {
		v.errorf("an array of blocks cannot have an ArrayStride")
	}
}

func (v *validator) checkStructType(t *typ) {
	v.limit("the number of members", len(t.operands), limits.StructMembers)
	block, builtIns := v.isBlock(t), 0
	for i := range t.operands {
		member := v.member(t, i)
		v.checkPart(member)
		switch {
		case v.hosted && member.op == spirv.OpTypeRuntimeArray && i < len(t.operands)-1:
			v.violate(4680, "only the last member can be a runtime array")
		case v.vulkan && member.op == spirv.OpTypeRuntimeArray && !block:
			v.violate(4680, "a structure that ends in a runtime array must be decorated Block or BufferBlock")
		case v.hosted && member.holds&holdsRuntimeArray != 0 && i < len(t.operands)-1:
			v.violate(4680, "only the last member can hold a runtime array")
		case v.strict && block && member.holds&holdsBlock != 0:
			v.errorf("a block cannot hold another, as member %d does", i)
		case member.isStruct() && v.x.HasMemberDecoration(member.id, 0, spirv.DecorationBuiltIn):
			v.errorf("%v has built-in members, so it cannot be a member itself", member)
		}
		if v.x.HasMemberDecoration(t.id, i, spirv.DecorationBuiltIn) {
			builtIns++
		}
	}
	if builtIns != 0 && builtIns != len(t.operands) {
		v.errorf("if one member is a built-in, all must be")
	}
	if v.vulkan && t.holds&holdsOpaque != 0 && !v.has(spirv.CapabilityBindlessTextureNV, spirv.CapabilityDescriptorHeapEXT) {
		v.violate(4667, "a structure cannot hold an image, a sampler or another opaque type")
	}
}

func (v *validator) checkPointerType(t *typ) {
	switch t.class {
	case spirv.StorageClassCrossWorkgroup, spirv.StorageClassGeneric, spirv.StorageClassAtomicCounter, spirv.StorageClassCodeSectionINTEL,
		spirv.StorageClassDeviceOnlyINTEL, spirv.StorageClassHostOnlyINTEL:
		if v.hosted {
			v.violate(4643, "Vulkan has no %v storage class", t.class)
		}
	}
	if t.elem.op == spirv.OpTypeFunction {
		v.need("a pointer to a function", spirv.CapabilityFunctionPointersINTEL)
	}
	if v.vulkan && t.isUntyped() && !v.explicitlyLaidOut(t.class) && !v.has(spirv.CapabilityDescriptorHeapEXT) {
		v.violate(11417, "an untyped pointer needs a storage class with an explicit layout, and %v has none", t.class)
	}
}

func (v *validator) checkForwardPointer() {
	switch t, class := v.declared(v.id(0)), spirv.StorageClass(v.args[1]); {
	case t.op != spirv.OpTypePointer || !t.elem.isStruct():
		v.haltf("%v must be declared as a pointer to a structure", v.id(0))
	case t.class != class:
		v.haltf("%v is declared with the storage class %v", t, t.class)
	case v.hosted && class != spirv.StorageClassPhysicalStorageBuffer:
		v.violate(4711, "the storage class must be PhysicalStorageBuffer")
	}
}

func (v *validator) checkFunctionType(t *typ) {
	v.limit("the number of parameters", t.arity(), limits.Parameters)
	if t.elem.op != spirv.OpTypeVoid {
		v.checkPart(t.elem)
	}
	for i := 1; i < len(t.operands); i++ {
		v.checkPart(v.member(t, i))
	}
}
