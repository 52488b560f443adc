package validate

import (
	"cmp"
	"math"

	"github.com/lockstep/lockstep/spirv"
)

// typ is a declared type, in the form that rules ask about.
type typ struct {
	id     spirv.ID
	op     spirv.Op
	traits pattern
	holds  content
	width  uint32 // of a number, or of the numbers in a vector or matrix
	count  uint32 // components of a vector, columns of a matrix; one for a scalar
	depth  int32  // of arrays and structures
	class  spirv.StorageClass
	// elem is a component, column, element, pointee, image, sampled type or
	// return type. Where there is none it is validator.none, whose own is itself.
	elem     *typ
	operands []uint32
}

// content says what a type is or holds, not counting what it points to.
type content uint16

const (
	holdsBool content = 1 << iota
	holdsInt8
	holdsInt16
	holdsFloat16
	holdsEncodedFloat // a bfloat16 or an 8-bit float
	holdsMatrix
	holdsRuntimeArray
	holdsOpaque // an image, a sampler or the like
	holdsPointer
	holdsLogicalPointer
	holdsCooperative
	holdsBlock
	holdsLayout // an Offset, ArrayStride or MatrixStride
	holdsInvariant
	holdsNoNull  // something that has no null value
	holdsForeign // a type of an extension that has no rules here
)

func (t *typ) isPointer() bool { return t.op == spirv.OpTypePointer || t.isUntyped() }
func (t *typ) isUntyped() bool { return t.op == spirv.OpTypeUntypedPointerKHR }
func (t *typ) isArray() bool   { return t.op == spirv.OpTypeArray || t.op == spirv.OpTypeRuntimeArray }
func (t *typ) isStruct() bool  { return t.op == spirv.OpTypeStruct }

// component returns the scalar type of a scalar, vector or matrix.
func (t *typ) component() *typ {
	for t.is(vector | matrix | cooperative) {
		t = t.elem
	}
	return t
}

// unarrayed returns the element type of an array, and any other type itself.
func (t *typ) unarrayed() *typ { return pick(t.isArray(), t.elem, t) }

// innermost returns the element type of an array of any number of dimensions, and any other type itself.
func (t *typ) innermost() *typ {
	for t.isArray() {
		t = t.elem
	}
	return t
}

// member returns the type of a structure's member i.
func (v *validator) member(t *typ, i int) *typ { return v.declared(spirv.ID(t.operands[i])) }

// arity returns how many parameters a function type has.
func (t *typ) arity() int { return len(t.operands) - 1 }

// length returns the length of an array type, unless specialisation can change it.
func (v *validator) length(t *typ) (n int64, known bool) {
	if t.op != spirv.OpTypeArray {
		return 0, false
	}
	id := spirv.ID(t.operands[1])
	if v.specialized != nil && v.opOf(id).IsSpecConstant() {
		return int64(min(v.specialized(id), math.MaxInt64)), true
	}
	return v.integer(id)
}

// vectorLength is length for an OpTypeVectorIdEXT.
func (v *validator) vectorLength(t *typ) (n int64, known bool) {
	if v.specialized != nil {
		return int64(v.specialized(spirv.ID(t.operands[1]))), true
	}
	return v.integer(spirv.ID(t.operands[1]))
}

func (v *validator) isBlock(t *typ) bool {
	return t.isStruct() && (v.x.HasDecoration(t.id, spirv.DecorationBlock) || v.x.HasDecoration(t.id, spirv.DecorationBufferBlock))
}

// allocateTypes gives every type and value its typ, so that the order in which
// they refer to each other does not matter. Only pointers are described at
// once, since they alone can be used before they are declared.
func (v *validator) allocateTypes() {
	count := 1
	for i := range v.all {
		if inst := &v.all[i]; inst.Type == 0 && inst.Result != 0 && inst.Op.IsType() {
			v.nodes[i].flags = isType
			count++
		}
	}
	types := make([]typ, 1, count)
	v.none = &types[0]
	v.none.elem = v.none
	for i := range v.all {
		inst, n := &v.all[i], &v.nodes[i]
		if n.flags == isType {
			types = append(types, typ{id: inst.Result, op: inst.Op, elem: v.none, operands: inst.Operands})
			if n.typ = &types[len(types)-1]; n.typ.isPointer() {
				n.typ.describePointer()
			}
		} else if inst.Type != 0 && inst.Op != spirv.OpFunction {
			n.flags, n.typ = isValue, v.declared(inst.Type)
			n.typ = cmp.Or(n.typ, v.none)
		}
	}
}

func (t *typ) describePointer() {
	t.class = spirv.StorageClass(t.operands[0])
	t.holds = holdsPointer | pick(t.class == spirv.StorageClassPhysicalStorageBuffer, holdsNoNull, holdsLogicalPointer)
}

// describe completes a type from those that it is made of.
func (v *validator) describe(t *typ) {
	switch t.op {
	case spirv.OpTypeBool:
		t.traits, t.count, t.holds = boolean|scalar, 1, holdsBool
	case spirv.OpTypeInt, spirv.OpTypeFloat:
		t.describeNumber()
	case spirv.OpTypeVector:
		t.describeGrid(v.member(t, 0), vector, t.operands[1])
	case spirv.OpTypeVectorIdEXT:
		if n, known := v.vectorLength(t); known {
			t.describeGrid(v.member(t, 0), vector, uint32(n))
		} else {
			t.holds = holdsForeign // until Specialized
		}
	case spirv.OpTypeMatrix:
		t.describeGrid(v.member(t, 0), matrix, t.operands[1])
		t.holds |= holdsMatrix
	case spirv.OpTypeCooperativeMatrixKHR:
		t.describeGrid(v.member(t, 0), cooperative, 0)
		t.holds |= holdsCooperative
	case spirv.OpTypeArray, spirv.OpTypeRuntimeArray, spirv.OpTypeStruct:
		v.describeAggregate(t)
	case spirv.OpTypePointer:
		t.elem = v.member(t, 1)
		t.holds |= t.elem.holds & holdsForeign
	case spirv.OpTypeImage, spirv.OpTypeSampledImage:
		t.elem, t.holds = v.member(t, 0), holdsOpaque|holdsNoNull
	case spirv.OpTypeSampler, spirv.OpTypeAccelerationStructureKHR, spirv.OpTypeRayQueryKHR:
		t.holds = holdsOpaque | holdsNoNull
	case spirv.OpTypeFunction:
		t.elem, t.holds = v.member(t, 0), holdsNoNull
	case spirv.OpTypeVoid:
		t.holds = holdsNoNull
	case spirv.OpTypeUntypedPointerKHR:
	default:
		t.holds = holdsForeign
	}
}

func (t *typ) describeNumber() {
	t.width, t.count = t.operands[0], 1
	t.traits = scalar | widthTrait(t.width)
	switch {
	case t.op == spirv.OpTypeInt:
		t.traits |= pick(t.operands[1] != 0, signed, unsigned)
		t.holds = pick(t.width == 8, holdsInt8, 0) | pick(t.width == 16, holdsInt16, 0)
	default:
		t.traits |= float
		t.holds = pick(t.width == 16 && len(t.operands) == 1, holdsFloat16, 0) | pick(len(t.operands) > 1, holdsEncodedFloat, 0)
	}
}

func (t *typ) describeGrid(elem *typ, shape pattern, count uint32) {
	t.elem, t.count, t.width, t.holds = elem, count, elem.width, elem.holds
	t.traits = shape | elem.traits&(anyKind|anyWidth) | countTrait(count)
}

func (v *validator) describeAggregate(t *typ) {
	parts := len(t.operands)
	if t.isArray() {
		t.elem, parts = v.member(t, 0), 1
	}
	for i := range parts {
		part := v.member(t, i)
		t.holds, t.depth = t.holds|part.holds, max(t.depth, part.depth)
	}
	t.depth++
	if t.op == spirv.OpTypeRuntimeArray {
		t.holds |= holdsRuntimeArray | holdsNoNull
	}
	for _, d := range v.x.AllDecorations(t.id) {
		switch d.Kind {
		case spirv.DecorationBlock, spirv.DecorationBufferBlock:
			t.holds |= holdsBlock | holdsLayout
		case spirv.DecorationOffset, spirv.DecorationArrayStride, spirv.DecorationMatrixStride:
			t.holds |= holdsLayout
		case spirv.DecorationInvariant:
			t.holds |= holdsInvariant
		}
	}
}

// logicallyMatch reports whether two types differ only in their decorations
// (specification, OpCopyLogical).
func (v *validator) logicallyMatch(a, b *typ) bool {
	if a == b || a.op != b.op || len(a.operands) != len(b.operands) {
		return a == b
	}
	if a.op == spirv.OpTypeArray {
		return a.operands[1] == b.operands[1] && v.logicallyMatch(a.elem, b.elem)
	}
	match, known := v.matches[[2]*typ{a, b}]
	if known || !a.isStruct() {
		return match
	}
	match = true
	for i := 0; match && i < len(a.operands); i++ {
		match = v.logicallyMatch(v.member(a, i), v.member(b, i))
	}
	if v.matches == nil {
		v.matches = map[[2]*typ]bool{}
	}
	v.matches[[2]*typ{a, b}] = match
	return match
}
