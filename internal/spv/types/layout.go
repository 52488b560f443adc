package types

import (
	"cmp"

	"github.com/lockstep/lockstep/spirv"
)

// Rule gives the scalars of a type their places. Under each, a Boolean is a word.
type Rule uint8

// The rules.
const (
	Explicit Rule = iota // by the module's decorations (SPIR-V, 2.18.1)
	Packed               // each scalar aligned to its size
	Std430               // Packed, with vectors aligned to two or four components
	Words                // each scalar in one or two 32-bit words
)

// MaxStride is past any buffer, so no greater stride needs telling from it.
const MaxStride = 1 << 31

// Layout is a type as it lies in memory. Vectors, matrices and arrays are all
// elements at a stride, so a row-major matrix is columns one scalar apart, whose
// components lie a MatrixStride apart.
type Layout struct {
	Type  *Type
	Size  uint64 // with no element in a runtime array
	Align uint64

	Elem   *Layout
	Stride uint64
	Fields []Field
}

// Field is the place of a member or an element.
type Field struct {
	*Layout
	Offset uint64
}

// Child returns a member or an element.
func (s *Layout) Child(i int) Field {
	if s.Type.Kind == Struct {
		return s.Fields[i]
	}
	return Field{s.Elem, Product(uint64(i), s.Stride)}
}

// Layouts remembers layouts, so that equal ones are the same pointer.
type Layouts map[placement]*Layout

type placement struct {
	typ  *Type
	rule Rule
	// A member's decorations apply to the matrices in it, through any arrays.
	matrixStride uint32
	rowMajor     bool
}

// Of lays a type out.
func (known Layouts) Of(t *Type, rule Rule) *Layout { return known.lay(placement{typ: t, rule: rule}) }

func (known Layouts) lay(p placement) *Layout {
	s := known[p]
	if s != nil {
		return s
	}
	t := p.typ
	s = &Layout{Type: t, Align: 1}
	switch t.Kind {
	case Bool, Int, Float, Pointer:
		s.Size = uint64(t.Width / 8)
		if s.Align = s.Size; s.Size == 0 || p.rule == Words {
			s.Size, s.Align = max(s.Size, 4*uint64(t.Scalars)), 4
		}
	case Vector, Matrix, Array, CooperativeMatrix:
		known.layElements(s, p)
	case Struct:
		known.layFields(s, p.rule)
	}
	known[p] = s
	return s
}

func (known Layouts) layElements(s *Layout, p placement) {
	t, n := p.typ, uint64(p.typ.Len)
	p.typ = t.Elem
	s.Elem = known.lay(p)
	s.Align, s.Stride = s.Elem.Align, alignUp(s.Elem.Size, s.Elem.Align)
	switch {
	case t.Kind == Array && p.rule == Explicit:
		s.Stride = cmp.Or(uint64(t.Stride), s.Stride)
	case t.Kind == Matrix && p.rowMajor:
		s.Stride, s.Size = s.Elem.Elem.Size, Product(uint64(t.Elem.Len), s.Elem.Stride)
	case t.Kind == Matrix, t.Kind == Vector && p.rowMajor:
		s.Stride = cmp.Or(uint64(p.matrixStride), s.Stride)
	case t.Kind == Vector && p.rule == Std430 && n > 1:
		s.Align *= min(alignUp(n, 2), 4)
	}
	if s.Stride = min(s.Stride, MaxStride); n > 0 {
		s.Size = min(max(s.Size, Product(n-1, s.Stride)+s.Elem.Size), Huge)
	}
	if t.Kind != Vector { // the padding of the last element counts
		s.Size = max(s.Size, Product(n, s.Stride))
	}
}

func (known Layouts) layFields(s *Layout, rule Rule) {
	s.Fields = make([]Field, len(s.Type.Members))
	for i, m := range s.Type.Members {
		p, offset := placement{typ: m.Type, rule: rule}, -1
		for _, d := range m.Decorations {
			switch {
			case rule != Explicit:
			case d.Kind == spirv.DecorationOffset:
				offset = int(d.Operands[0])
			case m.Type.Innermost().Kind != Matrix:
			case d.Kind == spirv.DecorationMatrixStride:
				p.matrixStride = d.Operands[0]
			case d.Kind == spirv.DecorationRowMajor:
				p.rowMajor = true
			}
		}
		f := Field{Layout: known.lay(p)}
		if f.Offset = alignUp(s.Size, f.Align); offset >= 0 {
			f.Offset = uint64(offset)
		}
		s.Fields[i], s.Align, s.Size = f, max(s.Align, f.Align), min(max(s.Size, f.Offset+f.Size), Huge)
	}
	if rule != Explicit {
		s.Size = alignUp(s.Size, s.Align)
	}
}

// After returns the size of size bytes followed by s.
func (s *Layout) After(size uint64) uint64 { return min(alignUp(size, s.Align)+s.Size, Huge) }

func alignUp(n, align uint64) uint64 { return (n + align - 1) / align * align }
