package reflect

import (
	"cmp"
	"strconv"

	"github.com/lockstep/lockstep/spirv"
)

// typeKey is a type with the decorations that a struct member passes down to
// the matrices in it.
type typeKey struct {
	id           spirv.ID
	matrixStride int
	rowMajor     bool
}

type pointer struct {
	def *spirv.Instruction
	typ *Type
}

func (r *reflector) typeOf(key typeKey) *Type {
	t, ok := r.types[key]
	if !ok {
		t = r.build(key)
		r.types[key] = t
	}
	return t
}

func (r *reflector) build(key typeKey) *Type {
	switch def := r.Def(key.id); def.Op {
	case spirv.OpTypeVector:
		elem := r.typeOf(typeKey{id: def.ID(0)})
		return Repeat(Vector, elem, int(def.Operands[1]), elem.Size)
	case spirv.OpTypeMatrix:
		column, columns := r.typeOf(typeKey{id: def.ID(0)}), int(def.Operands[1])
		if !key.rowMajor {
			return Repeat(Matrix, column, columns, cmp.Or(key.matrixStride, column.Size))
		}
		stride := cmp.Or(key.matrixStride, columns*column.Stride)
		t := Repeat(Matrix, Repeat(Vector, column.Elem, column.Len, stride), columns, column.Stride)
		t.Size = max(t.Size, column.Len*stride)
		return t
	case spirv.OpTypeArray, spirv.OpTypeRuntimeArray:
		stride, _ := r.Decoration(key.id, spirv.DecorationArrayStride)
		key.id = def.ID(0)
		elem := r.typeOf(key)
		return Repeat(Array, elem, r.length(def), cmp.Or(int(stride), elem.Size, 1))
	case spirv.OpTypeStruct:
		return r.structure(def)
	case spirv.OpTypePointer:
		t := Scalar(Address, 8)
		r.pointers = append(r.pointers, pointer{def, t})
		return t
	default:
		return scalarOf(def)
	}
}

// scalarOf gives a Boolean the four bytes of a VkBool32.
func scalarOf(def *spirv.Instruction) *Type {
	switch {
	case def.Op == spirv.OpTypeFloat:
		return Scalar(Float, int(def.Operands[0]/8))
	case def.Op == spirv.OpTypeInt && def.Operands[1] == 1:
		return Scalar(Int, int(def.Operands[0]/8))
	case def.Op == spirv.OpTypeInt:
		return Scalar(Uint, int(def.Operands[0]/8))
	}
	return Scalar(Bool, 4)
}

// length returns the number of elements in an array type, or zero for a runtime array.
func (r *reflector) length(def *spirv.Instruction) int {
	if def.Op == spirv.OpTypeRuntimeArray {
		return 0
	}
	return int(min(r.constant(def.ID(1)), Huge))
}

func (r *reflector) structure(def *spirv.Instruction) *Type {
	t := &Type{Kind: Struct, Name: r.Name(def.Result), Fields: make([]Field, len(def.Operands))}
	for i := range t.Fields {
		stride, _ := r.MemberDecoration(def.Result, i, spirv.DecorationMatrixStride)
		f := Field{
			Name:   r.MemberName(def.Result, i),
			Offset: t.Size,
			Type:   r.typeOf(typeKey{def.ID(i), int(stride), r.HasMemberDecoration(def.Result, i, spirv.DecorationRowMajor)}),
		}
		if f.Name == "" && len(t.Fields) > 1 {
			f.Name = "member" + strconv.Itoa(i)
		}
		if offset, ok := r.MemberDecoration(def.Result, i, spirv.DecorationOffset); ok {
			f.Offset = int(offset)
		}
		t.Fields[i] = f
		t.Size = min(max(t.Size, f.Offset+f.Type.Size), Huge)
		t.Scalars = min(t.Scalars+f.Type.Scalars, Huge)
	}
	return t
}

// resolvePointers runs last, because a type may point to one that contains it.
// A pointer with an ArrayStride points into an array of unknown length.
func (r *reflector) resolvePointers() {
	for i := 0; i < len(r.pointers); i++ {
		p := r.pointers[i]
		p.typ.Elem = r.typeOf(typeKey{id: p.def.ID(1)})
		stride, _ := r.Decoration(p.def.Result, spirv.DecorationArrayStride)
		if array, _ := p.typ.Elem.RuntimeArray(); array == nil && stride > 0 {
			p.typ.Elem = Repeat(Array, p.typ.Elem, 0, int(stride))
		}
	}
}
