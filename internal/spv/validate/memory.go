package validate

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/spirv"
)

// direction is whether an access reads, writes or does both.
type direction uint8

const (
	reads direction = 1 << iota
	writes
)

func (v *validator) checkLoad() {
	pointer := v.wantPointer(0)
	if !pointer.isUntyped() {
		v.wantResultType(pointer.elem, "the type that the pointer points to")
	}
	v.checkTransferable(v.result)
	v.checkMemoryOperands(1, pointer, reads)
}

func (v *validator) checkStore() {
	pointer := v.wantWritable(0)
	if !pointer.isUntyped() {
		v.wantType(1, pointer.elem, "the type that the pointer points to")
	}
	v.checkTransferable(v.arg(1))
	if v.vulkan && v.arg(1).holds&holdsOpaque != 0 {
		v.violate(6924, "an image, a sampler or an acceleration structure cannot be stored")
	}
	v.checkMemoryOperands(2, pointer, writes)
}

func (v *validator) checkTransferable(t *typ) {
	if t.op == spirv.OpTypeVoid || t.holds&holdsRuntimeArray != 0 {
		v.errorf("%v has no size, so it cannot be loaded or stored", t)
	}
}

// wantWritable checks that operand i points to memory that can be written, and returns its type.
func (v *validator) wantWritable(i int) *typ {
	pointer := v.wantPointer(i)
	switch origin := v.nodeOf(v.id(i)).origin; pointer.class {
	case spirv.StorageClassUniformConstant, spirv.StorageClassInput, spirv.StorageClassPushConstant, spirv.StorageClassShaderRecordBufferKHR:
		v.errorf("%v is in %v storage, which is read-only", v.operand(i), pointer.class)
	case spirv.StorageClassUniform:
		if v.hosted && origin != 0 && v.x.HasDecoration(v.dataType(&v.all[origin]).unarrayed().id, spirv.DecorationBlock) {
			v.violate(6925, "%v is in a uniform buffer, which is read-only", v.operand(i))
		}
	}
	return pointer
}

func (v *validator) checkCopyMemory() {
	target, source := v.wantWritable(0), v.wantPointer(1)
	first := 2
	switch {
	case v.op == spirv.OpCopyMemorySized:
		v.want(2, integer|scalar)
		if size, known := v.integer(v.id(2)); known && size <= 0 {
			v.errorf("%v must be positive", v.operand(2))
		}
		first++
	case target.isUntyped() && source.isUntyped():
		v.errorf("at least one of the pointers must have a type")
	case target.elem != source.elem && !target.isUntyped() && !source.isUntyped():
		v.errorf("the target points to %v and the source to %v, but they must be the same", target.elem, source.elem)
	default:
		v.checkTransferable(pick(target.isUntyped(), source, target).elem)
	}
	// One set of memory operands serves both pointers; of two, the first is the target's.
	if second := first + v.memoryOperandWords(first); second < len(v.args) {
		v.checkMemoryOperands(first, target, writes)
		v.checkMemoryOperands(second, source, reads)
	} else {
		v.checkMemoryOperands(first, target, reads|writes)
		v.checkMemoryOperands(first, source, reads|writes)
	}
}

func (v *validator) memoryOperandWords(i int) int {
	const withParameter = spirv.MemoryAccessAligned | spirv.MemoryAccessMakePointerAvailable | spirv.MemoryAccessMakePointerVisible |
		spirv.MemoryAccessAliasScopeINTELMask | spirv.MemoryAccessNoAliasINTELMask
	if i >= len(v.args) {
		return 0
	}
	return 1 + bits.OnesCount32(v.args[i]&uint32(withParameter))
}

// checkMemoryOperands checks the optional memory operands that begin at word i.
func (v *validator) checkMemoryOperands(i int, pointer *typ, access direction) {
	var mask spirv.MemoryAccess
	if i < len(v.args) {
		mask = spirv.MemoryAccess(v.args[i])
	}
	physical := v.strict && pointer.class == spirv.StorageClassPhysicalStorageBuffer
	if mask&spirv.MemoryAccessAligned != 0 {
		if i++; v.strict && bits.OnesCount32(v.args[i]) != 1 {
			v.errorf("the alignment %d is not a power of two", v.args[i])
		} else if physical && uint64(v.args[i]) < v.extentOf(pointer.elem, matrixLayout{}, scalarRules).align {
			v.violate(6314, "the alignment %d is less than the size of the largest scalar in %v", v.args[i], pointer.elem)
		}
	} else if physical {
		v.violate(4708, "an access to PhysicalStorageBuffer storage must be Aligned")
	}
	for _, flush := range [...]struct {
		bit    spirv.MemoryAccess
		access direction
	}{{spirv.MemoryAccessMakePointerAvailable, writes}, {spirv.MemoryAccessMakePointerVisible, reads}} {
		if mask&flush.bit == 0 {
			continue
		}
		i++
		v.checkMemoryScope(i)
		if access&flush.access == 0 {
			v.errorf("%v does not apply to a %s", flush.bit, pick(access == reads, "read", "write"))
		} else if v.strict && mask&spirv.MemoryAccessNonPrivatePointer == 0 {
			v.errorf("%v needs NonPrivatePointer too", flush.bit)
		}
	}
	if v.strict && mask&spirv.MemoryAccessNonPrivatePointer != 0 && !isShared(pointer.class) {
		v.errorf("NonPrivatePointer does not apply to %v storage", pointer.class)
	}
}

// isShared reports whether invocations can communicate through memory of this class.
func isShared(class spirv.StorageClass) bool {
	switch class {
	case spirv.StorageClassUniform, spirv.StorageClassStorageBuffer, spirv.StorageClassPhysicalStorageBuffer, spirv.StorageClassWorkgroup,
		spirv.StorageClassImage, spirv.StorageClassCrossWorkgroup, spirv.StorageClassGeneric, spirv.StorageClassTaskPayloadWorkgroupEXT:
		return true
	}
	return false
}

// chain is the form of one of the eight access chain instructions.
type chain struct {
	valid   bool
	untyped bool // the base's type is an operand
	element bool // the first index steps the base itself
}

func chainOf(op spirv.Op) chain {
	switch op {
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		return chain{valid: true}
	case spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
		return chain{valid: true, element: true}
	case spirv.OpUntypedAccessChainKHR, spirv.OpUntypedInBoundsAccessChainKHR:
		return chain{valid: true, untyped: true}
	case spirv.OpUntypedPtrAccessChainKHR, spirv.OpUntypedInBoundsPtrAccessChainKHR:
		return chain{valid: true, untyped: true, element: true}
	}
	return chain{}
}

func (v *validator) checkAccessChain() {
	form := chainOf(v.op)
	i := pick(form.untyped, 1, 0)
	base, self, from := v.wantPointer(i), &v.nodes[v.place], v.nodeOf(v.id(i))
	self.origin, self.flags = from.origin, self.flags|from.flags&isInMatrix
	t := pick(form.untyped, v.declared(v.id(0)), base.elem)
	switch {
	case !v.result.isPointer() || v.result.isUntyped() != form.untyped:
		v.errorf("the result type %v must be an %v", v.result, pick(form.untyped, spirv.OpTypeUntypedPointerKHR, spirv.OpTypePointer))
	case v.result.class != base.class:
		v.errorf("the result is in %v storage, but the base is in %v", v.result.class, base.class)
	case t == v.none:
		v.errorf("%v must be a typed pointer", v.operand(i))
	}
	if i++; form.element {
		v.checkElement(i, base, t)
		i++
	}
	v.limit("the number of indices", len(v.args)-i, limits.Indices)
	for ; i < len(v.args) && !v.failed; i++ {
		if t.is(matrix) {
			self.flags |= isInMatrix
		}
		t = v.indexed(t, i)
	}
	if !form.untyped && v.result.elem != t {
		v.errorf("the result points to %v, but the indices select %v", v.result.elem, t)
	}
}

// indexed returns the type of the part of t that operand i selects.
func (v *validator) indexed(t *typ, i int) *typ {
	v.want(i, integer|scalar)
	index, known := v.integer(v.id(i))
	switch {
	case !t.isComposite():
		v.errorf("there are too many indices: %v is not a composite", t)
	case t.isStruct() && !known:
		v.errorf("%v selects a member of %v, so it must be an OpConstant", v.operand(i), t)
	case t.isStruct() && (index < 0 || index >= int64(len(t.operands))):
		v.errorf("index %d is out of range: %v has %d members", index, t, len(t.operands))
	case index < 0 && v.strict && v.isLogicalPointer(v.result):
		v.errorf("%v is negative", v.operand(i))
	default:
		return v.part(t, index)
	}
	return v.none
}

// checkElement checks the Element operand of a chain that steps its base.
func (v *validator) checkElement(i int, base, pointee *typ) {
	v.want(i, integer|scalar)
	if step, known := v.integer(v.id(i)); known && step != 0 && v.isBlock(pointee) {
		v.errorf("%v must be 0, since the base points to a block", v.operand(i))
	}
	// Workgroup memory without blocks is laid out by the implementation, whatever the capabilities.
	needsStride := isBuffer(base.class) || v.strict && v.explicitlyLaidOut(base.class)
	if needsStride && v.has(spirv.CapabilityShader) && !v.x.HasDecoration(base.id, spirv.DecorationArrayStride) {
		v.errorf("the base's type, %v, must be decorated with an ArrayStride", base)
	}
}

// checkRawAccessChain follows SPV_NV_raw_access_chains.
func (v *validator) checkRawAccessChain() {
	base := v.wantPointer(0)
	v.nodes[v.place].origin = v.nodeOf(v.id(0)).origin
	v.want(1, integer|scalar)
	v.want(2, int32Scalar)
	v.want(3, int32Scalar)
	var robustness spirv.RawAccessChainOperands
	if len(v.args) > 4 {
		robustness = spirv.RawAccessChainOperands(v.args[4])
	}
	switch stride, known := v.integer(v.id(1)); {
	case v.result.op != spirv.OpTypePointer || v.result.class != base.class:
		v.errorf("the result type %v must be an OpTypePointer to the base's storage class", v.result)
	case !isBuffer(base.class) || base.class == spirv.StorageClassPushConstant:
		v.errorf("the base is in %v storage, but must be in StorageBuffer, PhysicalStorageBuffer or Uniform", base.class)
	case !v.result.elem.is(numbers) && !v.result.elem.isPointer():
		v.errorf("the result points to %v, but must point to a scalar or a vector", v.result.elem)
	case !known:
		v.errorf("%v must be an OpConstant", v.operand(1))
	case robustness != 0 && base.class == spirv.StorageClassPhysicalStorageBuffer:
		v.errorf("a device address has no bounds, so it cannot have %v", robustness)
	case bits.OnesCount32(uint32(robustness)) > 1:
		v.errorf("robustness is per component or per element, not both")
	case robustness == spirv.RawAccessChainOperandsRobustnessPerElementNV && stride == 0:
		v.errorf("%v needs a stride that is not zero", robustness)
	}
}

func (v *validator) checkArrayLength() {
	i := pick(v.op == spirv.OpUntypedArrayLengthKHR, 1, 0)
	v.wantResult(unsigned | scalar | bits32 | bits64)
	pointer := v.wantPointer(i)
	t := pick(i == 1, v.declared(v.id(0)), pointer.elem)
	last := len(t.operands) - 1
	switch {
	case !t.isStruct() || last < 0 || v.member(t, last).op != spirv.OpTypeRuntimeArray:
		v.errorf("%v must point to a structure that ends in a runtime array", v.operand(i))
	case int64(v.args[i+1]) != int64(last):
		v.errorf("the runtime array is member %d, not %d", last, v.args[i+1])
	case v.vulkan && pointer.class == spirv.StorageClassUniform && v.x.HasDecoration(t.id, spirv.DecorationBlock):
		v.violate(11805, "a runtime array in a uniform buffer has no length to ask for")
	}
}

func (v *validator) checkPointerComparison() {
	v.wantResult(scalar | pick(v.op == spirv.OpPtrDiff, integer, boolean))
	a, b := v.wantPointer(0), v.wantPointer(1)
	if v.op == spirv.OpPtrDiff || !a.isUntyped() && !b.isUntyped() || a.class != b.class {
		v.wantType(1, a, "the first operand's type")
	}
	if v.strict && a.class == spirv.StorageClassPhysicalStorageBuffer {
		v.errorf("PhysicalStorageBuffer pointers are compared by converting them to integers")
	}
}
