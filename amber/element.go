package amber

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
)

// element is the type of the items of a buffer, laid out.
type element struct {
	name    string
	scalars []scalar // in the order that scripts give their values
	size    int      // from one item to the next
	extent  int      // without the padding that a later member of a struct may use
	align   int
	format  texel.Format     // zero if no image can have such texels
	fields  []lockstep.Field // of a struct, for the files that name them
}

// locate returns the i-th scalar of a run of elements, with its offset from the first.
func (e *element) locate(i int) scalar {
	item, rest := i, 0
	if n := len(e.scalars); n > 1 {
		item, rest = i/n, i%n
	}
	s := e.scalars[rest]
	s.offset += item * e.size
	return s
}

// span returns the bytes in the elements that n scalars reach into.
func (e *element) span(n int) int {
	return (n + len(e.scalars) - 1) / len(e.scalars) * e.size
}

func (e *element) sameLayout(other *element) bool {
	return e.size == other.size && e.format == other.format && slices.Equal(e.scalars, other.scalars)
}

// layout is a set of rules for offsets and strides, from "Standard Uniform
// Block Layout" in the OpenGL specification.
type layout struct {
	std140       bool // arrays, matrices and structs align to 16 bytes
	rowMajor     bool
	matrixStride int // zero for the standard one
}

func (l layout) aggregateAlign(align int) int {
	if l.std140 {
		return max(align, 16)
	}
	return align
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// numeric is a scalar, vector or matrix type, or an array of them.
type numeric struct {
	name          string
	kind          scalarKind
	size          int // of a scalar
	rows, columns int
	array         bool
}

func (t numeric) layOut(l layout) *element {
	length, vectors := t.rows, t.columns
	transposed := l.rowMajor && t.columns > 1
	if transposed {
		length, vectors = vectors, length
	}
	e := &element{name: t.name, align: t.size * [...]int{1: 1, 2, 4, 4}[length]}
	if t.array || vectors > 1 {
		e.align = l.aggregateAlign(e.align)
	}
	stride := max(e.align, l.matrixStride)
	e.size, e.extent = vectors*stride, vectors*stride
	if vectors == 1 && !t.array {
		e.extent = length * t.size
	}
	for column := range t.columns {
		for row := range t.rows {
			offset := column*stride + row*t.size
			if transposed {
				offset = row*stride + column*t.size
			}
			e.scalars = append(e.scalars, scalar{t.kind, t.size, offset, row})
		}
	}
	if vectors == 1 {
		e.format, _ = texel.ParseFormat(t.formatName())
	}
	return e
}

func (t numeric) formatName() string {
	name := ""
	for _, channel := range "RGBA"[:t.rows] {
		name += fmt.Sprintf("%c%d", channel, 8*t.size)
	}
	return name + [...]string{signed: "_SINT", unsigned: "_UINT", floating: "_SFLOAT"}[t.kind]
}

// scalarType reads a type such as "uint8" or "double".
func scalarType(name string) (t numeric, ok bool) {
	t = numeric{name: name, rows: 1, columns: 1}
	switch name {
	case "float16":
		t.kind, t.size = floating, 2
	case "float":
		t.kind, t.size = floating, 4
	case "double":
		t.kind, t.size = floating, 8
	default:
		name, isUnsigned := strings.CutPrefix(name, "u")
		if isUnsigned {
			t.kind = unsigned
		}
		t.size = 1 << (slices.Index([]string{"int8", "int16", "int32", "int64"}, name) + 1) / 2
	}
	return t, t.size != 0
}

// shaped gives t the shape of "vecN", "matN" or "matCxR".
func (t numeric) shaped(shape string) (numeric, bool) {
	count := func(at int) int { return int(shape[at] - '0') }
	switch {
	case len(shape) == 4 && shape[:3] == "vec":
		t.rows = count(3)
		return t, 2 <= t.rows && t.rows <= 4
	case len(shape) == 4 && shape[:3] == "mat":
		t.columns, t.rows = count(3), count(3)
	case len(shape) == 6 && shape[:3] == "mat" && shape[4] == 'x':
		t.columns, t.rows = count(3), count(5)
	}
	return t, 2 <= min(t.rows, t.columns) && max(t.rows, t.columns) <= 4
}

// amberType reads one of AmberScript's types, such as "vec3<int8>[]".
func amberType(name string) (t numeric, ok bool) {
	base, array := strings.CutSuffix(name, "[]")
	if shape, inner, generic := strings.Cut(base, "<"); !generic {
		t, ok = scalarType(base)
	} else if inner, closed := strings.CutSuffix(inner, ">"); closed {
		if t, ok = scalarType(inner); ok {
			t, ok = t.shaped(shape)
		}
	}
	t.name, t.array = name, array
	return t, ok
}

// glslTypes pairs the prefixes of GLSL's vectors and matrices with its scalars
// and AmberScript's.
var glslTypes = [...]struct{ prefix, glsl, amber string }{
	{"", "float", "float"}, {"d", "double", "double"}, {"f16", "float16_t", "float16"},
	{"i", "int", "int32"}, {"i8", "int8_t", "int8"}, {"i16", "int16_t", "int16"}, {"i64", "int64_t", "int64"},
	{"u", "uint", "uint32"}, {"u8", "uint8_t", "uint8"}, {"u16", "uint16_t", "uint16"}, {"u64", "uint64_t", "uint64"},
}

// glslType reads one of VkScript's types, such as "i8vec3".
func glslType(name string) (numeric, bool) {
	for _, row := range glslTypes {
		t, _ := scalarType(row.amber)
		t.name = name
		if name == row.glsl {
			return t, true
		}
		if shape, ok := strings.CutPrefix(name, row.prefix); ok {
			if shape == "vec" || shape == "mat" {
				shape += "4"
			}
			if t, ok := t.shaped(shape); ok {
				return t, true
			}
		}
	}
	return numeric{}, false
}

// formatElement reads a VkFormat. Scripts give each channel's stored integer in
// the order of the name, or for a packed format the whole word.
func formatElement(name string) (*element, bool) {
	parts := strings.Split(name, "_")
	t := numeric{name: name, kind: unsigned, rows: 1, columns: 1}
	bits, packed := strings.CutPrefix(parts[len(parts)-1], "PACK")
	if !packed {
		widths := strings.FieldsFunc(parts[0], func(r rune) bool { return strings.ContainsRune("RGBADS", r) })
		if t.rows = len(widths); len(parts) != 2 || t.rows == 0 || t.rows > 4 || len(slices.Compact(widths)) != 1 {
			return nil, false
		}
		bits = widths[0]
		switch parts[1] {
		case "SINT", "SNORM", "SSCALED":
			t.kind = signed
		case "SFLOAT":
			t.kind = floating
		case "UINT", "UNORM", "USCALED", "SRGB":
		default:
			return nil, false
		}
	}
	width, _ := strconv.Atoi(bits)
	if t.size = width / 8; !slices.Contains([]int{8, 16, 32, 64}, width) || t.kind == floating && width == 8 {
		return nil, false
	}
	e := t.layOut(layout{})
	if !strings.HasPrefix(name, "R") {
		e.size = e.extent // only R, G, B in that order is a vec3, with its padding
	}
	e.format, _ = texel.ParseFormat(name)
	return e, true
}

// structure is a STRUCT, laid out both ways since each buffer chooses.
type structure struct{ std430, std140 *element }

func (s structure) layOut(l layout) *element {
	if l.std140 {
		return s.std140
	}
	return s.std430
}

// add appends a member to a struct, at offset if that is not negative. It
// reports whether the member is clear of those before it.
func (e *element) add(name string, member *element, offset, extent int) bool {
	if offset < 0 {
		offset = roundUp(e.extent, member.align)
	}
	clear := offset >= e.extent
	e.fields = append(e.fields, lockstep.Field{Name: name, Offset: offset, Type: member.asType()})
	for _, s := range member.scalars {
		s.offset += offset
		e.scalars = append(e.scalars, s)
	}
	e.extent, e.align = offset+extent, max(e.align, member.align)
	return clear
}
