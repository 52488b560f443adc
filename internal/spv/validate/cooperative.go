package validate

import "github.com/lockstep/lockstep/spirv"

// The operands of OpTypeCooperativeMatrixKHR (SPV_KHR_cooperative_matrix).
const (
	cooperativeScope = 1 + iota
	cooperativeRows
	cooperativeColumns
	cooperativeUse
)

func (v *validator) checkCooperativeType(t *typ) {
	if !t.elem.is(number | scalar) {
		v.haltf("the component type %v must be a scalar number", t.elem)
	}
	for i := cooperativeScope; i <= cooperativeUse; i++ {
		v.want(i, int32Scalar|constant)
	}
	if scope, known := v.integer(v.id(cooperativeScope)); known && v.vulkan && !isGroupScope(spirv.Scope(scope)) {
		v.violate(12243, "the scope must be Subgroup or Workgroup")
	}
}

// agree reports whether parameter i of a can equal parameter j of b, once specialised.
func (v *validator) agree(a *typ, i int, b *typ, j int) bool {
	x, xKnown := v.integer(spirv.ID(a.operands[i]))
	y, yKnown := v.integer(spirv.ID(b.operands[j]))
	return !xKnown || !yKnown || x == y
}

func (v *validator) sameCooperativeShape(a, b *typ) bool {
	last := pick(v.has(spirv.CapabilityCooperativeMatrixConversionsNV), cooperativeColumns, cooperativeUse)
	for i := cooperativeScope; i <= last; i++ {
		if !b.is(cooperative) || !v.agree(a, i, b, i) {
			return false
		}
	}
	return true
}

func (v *validator) checkCooperativeAccess() {
	layout := 1
	if v.op == spirv.OpCooperativeMatrixStoreKHR {
		v.want(1, cooperative)
		layout++
	} else {
		v.wantResult(cooperative)
	}
	pointer := v.wantPointer(0)
	if !pointer.isUntyped() && !pointer.elem.is(numbers) {
		v.errorf("%v must point to %v", v.operand(0), numbers)
	}
	if class := pointer.class; v.vulkan && class != spirv.StorageClassWorkgroup && class != spirv.StorageClassStorageBuffer &&
		class != spirv.StorageClassPhysicalStorageBuffer {
		v.violate(8973, "%v must be in Workgroup, StorageBuffer or PhysicalStorageBuffer storage", v.operand(0))
	}
	v.want(layout, int32Scalar|constant)
	if stride := layout + 1; stride < len(v.args) {
		v.want(stride, integer|scalar)
	} else if _, known := v.integer(v.id(layout)); known {
		v.errorf("this memory layout needs a Stride")
	}
	if access := layout + 2; access < len(v.args) {
		v.checkMemoryOperands(access, pointer, pick(layout == 1, reads, writes))
	}
}

func (v *validator) checkCooperativeProduct() {
	if v.checkSignature(signature{cooperative, cooperative, cooperative, cooperative | resultCount}); v.failed {
		return
	}
	a, b, result := v.arg(0), v.arg(1), v.result
	for want, t := range [...]*typ{a, b, result} {
		if use, known := v.integer(spirv.ID(t.operands[cooperativeUse])); known && use != int64(want) {
			v.errorf("the use of %v must be %v", t, spirv.CooperativeMatrixUse(want))
		}
		if !v.agree(t, cooperativeScope, result, cooperativeScope) {
			v.errorf("%v and %v must have the same scope", t, result)
		}
	}
	if !v.agree(a, cooperativeColumns, b, cooperativeRows) || !v.agree(a, cooperativeRows, result, cooperativeRows) ||
		!v.agree(b, cooperativeColumns, result, cooperativeColumns) {
		v.errorf("the sizes do not agree: %v times %v cannot give %v", a, b, result)
	}
}

func (v *validator) checkCooperativeLength() {
	v.wantResult(unsigned | scalar | bits32)
	if !v.declared(v.id(0)).is(cooperative) {
		v.errorf("%v must be a cooperative matrix type", v.operand(0))
	}
}
