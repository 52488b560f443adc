package lower

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// layout is a rule that gives the scalars of a type their places.
type layout uint8

const (
	layoutExplicit layout = iota // by the module's decorations (2.18.1)
	layoutPacked                 // each scalar aligned to its size; a Boolean is a word
	layoutWords                  // each scalar in one or two words, as Private regions need
)

// shape is a type as it lies in memory.
type shape struct {
	typ   *typ
	size  uint64 // up to vast; a runtime array has none
	align uint64

	elem   *shape // of a vector, a matrix or an array
	stride uint64
	fields []field
}

type field struct {
	*shape
	offset uint64
	flags  ir.Flags
}

// vast is past any region, and small enough that its square is a uint64.
const vast = 1 << 31

type shapeKey struct {
	typ    *typ
	layout layout
	// A member's decorations apply to the matrices in it, through any arrays.
	matrixStride uint32
	rowMajor     bool
}

func (l *lowerer) shapeOf(t *typ, rule layout) *shape { return l.shape(shapeKey{typ: t, layout: rule}) }

func (l *lowerer) shape(key shapeKey) *shape {
	s := l.shapes[key]
	if s != nil {
		return s
	}
	t := key.typ
	s = &shape{typ: t, align: 1}
	switch t.kind {
	case kindBool, kindInt, kindFloat, kindPointer:
		s.size = uint64(t.width / 8)
		if s.size == 0 || s.size < 4 && key.layout == layoutWords {
			s.size = 4 * uint64(t.count)
		}
		if s.align = s.size; key.layout == layoutWords {
			s.align = 4
		}
	case kindVector, kindMatrix, kindArray:
		l.layElements(s, key)
	case kindStruct:
		l.layFields(s, key.layout)
	}
	l.shapes[key] = s
	return s
}

func (l *lowerer) layElements(s *shape, key shapeKey) {
	t, inner := key.typ, key
	inner.typ = t.elem
	s.elem = l.shape(inner)
	s.align, s.stride = s.elem.align, s.elem.size
	switch {
	case t.kind == kindArray && key.layout == layoutExplicit:
		if stride, ok := l.ix.Decoration(t.decl.Result, spirv.DecorationArrayStride); ok {
			s.stride = min(uint64(stride), vast)
		}
	case t.kind == kindMatrix && key.rowMajor:
		s.stride = s.elem.elem.size
	case t.kind == kindMatrix && key.matrixStride != 0, t.kind == kindVector && key.rowMajor:
		s.stride = min(uint64(key.matrixStride), vast)
	}
	if t.length > 0 {
		s.size = min(uint64(t.length-1)*s.stride+s.elem.size, vast)
	}
}

func (l *lowerer) layFields(s *shape, rule layout) {
	s.fields = make([]field, len(s.typ.members))
	for i, m := range s.typ.members {
		decorations := l.ix.MemberDecorations(s.typ.decl.Result, i)
		key, offset := shapeKey{typ: m.typ, layout: rule}, -1
		for _, d := range decorations {
			switch {
			case rule != layoutExplicit:
			case d.Kind == spirv.DecorationOffset:
				offset = int(min(d.Operands[0], vast-1))
			case d.Kind == spirv.DecorationMatrixStride && m.typ.holdsMatrices():
				key.matrixStride = d.Operands[0]
			case d.Kind == spirv.DecorationRowMajor && m.typ.holdsMatrices():
				key.rowMajor = true
			}
		}
		f := field{shape: l.shape(key), flags: accessFlags(decorations)}
		if f.offset = alignUp(s.size, f.align); offset >= 0 {
			f.offset = uint64(offset)
		}
		s.fields[i], s.align, s.size = f, max(s.align, f.align), min(max(s.size, f.offset+f.size), vast)
	}
	if rule != layoutExplicit {
		s.size = alignUp(s.size, s.align)
	}
}

func (t *typ) holdsMatrices() bool {
	for t.kind == kindArray {
		t = t.elem
	}
	return t.kind == kindMatrix
}

func alignUp(n, align uint64) uint64 { return (n + align - 1) / align * align }

// child returns a member or an element.
func (s *shape) child(i int) field {
	if s.typ.kind == kindStruct {
		return s.fields[i]
	}
	return field{shape: s.elem, offset: min(uint64(i)*s.stride, vast)}
}

// selector spells the step to a member or an element.
func (t *typ) selector(i uint64) string {
	switch {
	case t.kind == kindStruct && len(t.members) == 1 && (t.members[0].name == "" || t.members[0].name == "@data"):
		return "" // a block that only wraps an array, as HLSL's buffers do
	case t.kind == kindStruct:
		return "." + cmp.Or(t.members[i].name, strconv.FormatUint(i, 10))
	case t.kind == kindVector && i < uint64(t.length):
		return "." + "xyzw"[i:i+1]
	}
	return fmt.Sprintf("[%d]", i)
}

// path spells the steps to the scalar at an address, or the last before it.
func (s *shape) path(address uint64) string {
	var i uint64
	switch {
	case len(s.fields) > 0:
		for k, f := range s.fields {
			if best := s.fields[i].offset; f.offset <= address && (f.offset > best || best > address) {
				i = uint64(k)
			}
		}
		f := s.fields[i]
		return s.typ.selector(i) + f.path(address-min(f.offset, address))
	case s.stride == 0:
		return ""
	case s.typ.kind == kindMatrix && s.stride < s.elem.stride: // row-major
		i = address % s.elem.stride / s.stride
	default:
		i = address / s.stride
	}
	return s.typ.selector(i) + s.elem.path(address-i*s.stride)
}
