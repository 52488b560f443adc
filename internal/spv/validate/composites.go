package validate

import (
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/spirv"
)

// parts returns how many constituents a composite type has, which is not known
// for an array whose length is specialised. It is zero for other types.
func (v *validator) parts(t *typ) (n int64, known bool) {
	switch t.op {
	case spirv.OpTypeVector, spirv.OpTypeVectorIdEXT, spirv.OpTypeMatrix:
		return int64(t.count), true
	case spirv.OpTypeStruct:
		return int64(len(t.operands)), true
	case spirv.OpTypeArray, spirv.OpTypeRuntimeArray, spirv.OpTypeCooperativeMatrixKHR:
		return v.length(t)
	}
	return 0, true
}

// part returns the type of a composite's constituent i, which must be in range.
func (v *validator) part(t *typ, i int64) *typ {
	if t.isStruct() {
		return v.member(t, int(i))
	}
	return t.elem
}

func (t *typ) isComposite() bool {
	return t.is(vector|matrix|cooperative) || t.isArray() || t.isStruct()
}

// checkConstituents checks that the operands are the parts of the result, one
// each, or that the only operand can be all of them.
func (v *validator) checkConstituents(replicate bool) {
	t := v.result
	n, known := v.parts(t)
	if t.is(cooperative) {
		n, known = 1, true
	}
	switch {
	case !t.isComposite() || t.op == spirv.OpTypeRuntimeArray:
		v.errorf("the result type %v must be a vector, matrix, array or structure", t)
	case replicate:
		for i := range pick(t.isStruct(), n, 1) {
			v.wantType(0, v.part(t, i), "the type of every part of the result")
		}
	case known && n != int64(len(v.args)):
		v.errorf("%v needs %d constituents, not %d", t, n, len(v.args))
	default:
		for i := range v.args {
			v.wantType(i, v.part(t, int64(i)), "the type of its part of the result")
		}
	}
}

func (v *validator) checkConstruct() {
	if replicate := v.op != spirv.OpCompositeConstruct; replicate || !v.result.is(vector) {
		v.checkConstituents(replicate)
		return
	}
	var count uint64
	for i := range v.args {
		v.want(i, scalar|vector|resultComponent)
		count += uint64(v.arg(i).count)
	}
	switch {
	case count != uint64(v.result.count):
		v.errorf("%v has %d components, but the constituents have %d", v.result, v.result.count, count)
	case v.strict && len(v.args) < 2 && !v.has(spirv.CapabilityLongVectorEXT):
		v.errorf("a vector needs at least two constituents")
	}
}

// selected returns the type of the part of t that literal indices select.
func (v *validator) selected(t *typ, indices []uint32) *typ {
	v.limit("the number of indices", len(indices), limits.Indices)
	if len(indices) == 0 {
		v.errorf("there must be at least one index")
	}
	for _, index := range indices {
		switch n, known := v.parts(t); {
		case !t.isComposite():
			v.errorf("there are too many indices: %v is not a composite", t)
			return v.none
		case known && int64(index) >= n:
			v.errorf("index %d is out of range: %v has %d parts", index, t, n)
			return v.none
		}
		t = v.part(t, int64(index))
	}
	return t
}

func (v *validator) checkExtract() {
	v.wantResultType(v.selected(v.arg(0), v.args[1:]), "the type of the part that the indices select")
}

func (v *validator) checkInsert() {
	v.want(1, resultType)
	v.wantType(0, v.selected(v.result, v.args[2:]), "the type of the part that the indices select")
}

func (v *validator) checkShuffle() {
	const undefined = 0xffffffff
	components, available := v.args[2:], uint64(v.arg(0).count)+uint64(v.arg(1).count)
	if uint64(len(components)) != uint64(v.result.count) {
		v.errorf("%v has %d components, but %d are selected", v.result, v.result.count, len(components))
	}
	for _, c := range components {
		if c != undefined && uint64(c) >= available {
			v.errorf("component %d is out of range: the two vectors have %d", c, available)
		}
	}
}

func (v *validator) checkCopyLogical() {
	switch t := v.arg(0); {
	case t == v.result && v.strict:
		v.errorf("the result type must differ from the operand's; OpCopyObject copies within a type")
	case !v.logicallyMatch(t, v.result):
		v.errorf("%v and %v must differ only in their decorations", t, v.result)
	}
}
