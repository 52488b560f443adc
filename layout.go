package lockstep

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/spv/types"
)

// TypeKind is the sort of a Type.
type TypeKind uint8

// The kinds of type. Those up to KindAddress are scalars.
const (
	KindBool TypeKind = iota
	KindInt
	KindUint
	KindFloat
	KindAddress // a 64-bit device address
	KindVector
	KindMatrix
	KindArray
	KindStruct
)

// FloatEncoding says what the bits of a float mean.
type FloatEncoding uint8

// The encodings.
const (
	IEEE754    FloatEncoding = iota // of 16, 32 or 64 bits
	BFloat16                        // the upper half of a float32
	Float8E4M3                      // four bits of exponent, and no infinity
	Float8E5M2                      // the upper half of a float16
)

// Type is a type with its place in memory. Vectors, matrices and arrays are
// all Len elements at a Stride, so a row-major matrix is columns one scalar
// apart, whose components lie a MatrixStride apart.
type Type struct {
	Kind TypeKind
	// Size counts bytes and Scalars counts scalars, with no element in a runtime
	// array. Both stop at 1<<46.
	Size, Scalars int
	Name          string        // of a struct, if the module gives one
	Encoding      FloatEncoding // of a float

	Elem   *Type // for an address, what it points to, which may lead back here
	Len    int   // zero for a runtime array
	Stride int

	Fields []Field
}

// ScalarType returns the type of size bytes of a kind.
func ScalarType(kind TypeKind, size int) *Type { return &Type{Kind: kind, Size: size, Scalars: 1} }

// RepeatedType returns a vector, matrix or array of n elements.
func RepeatedType(kind TypeKind, elem *Type, n, stride int) *Type {
	t := &Type{Kind: kind, Elem: elem, Len: n, Stride: stride, Scalars: types.Product(n, elem.Scalars)}
	if n > 0 {
		t.Size = min(types.Product(n-1, stride)+elem.Size, types.Huge)
	}
	if kind != KindVector {
		t.Size = max(t.Size, types.Product(n, stride))
	}
	return t
}

// Field is a member of a struct.
type Field struct {
	// Name is "member" and the index where the module gives none. It is empty
	// for the only field of a struct that is a mere wrapper.
	Name   string
	Offset int
	Type   *Type
}

// IsScalar reports whether t has no parts.
func (t *Type) IsScalar() bool { return t.Kind <= KindAddress }

// IsWrapper reports whether t is a struct that only stands for its one field, as
// SPIR-V needs around an array that WGSL binds directly.
func (t *Type) IsWrapper() bool { return len(t.Fields) == 1 && t.Fields[0].Name == "" }

// RuntimeArray returns the array that ends t and takes its length from the
// buffer, with its offset, or nil.
func (t *Type) RuntimeArray() (array *Type, offset int) {
	for t.Kind == KindStruct && len(t.Fields) > 0 {
		last := t.Fields[len(t.Fields)-1]
		t, offset = last.Type, offset+last.Offset
	}
	if t.Kind == KindArray && t.Len == 0 {
		return t, offset
	}
	return nil, 0
}

// String spells the type as WGSL would.
func (t *Type) String() string {
	switch t.Kind {
	case KindBool:
		return "bool"
	case KindInt:
		return "i" + strconv.Itoa(8*t.Size)
	case KindUint:
		return "u" + strconv.Itoa(8*t.Size)
	case KindFloat:
		return [...]string{"f" + strconv.Itoa(8*t.Size), "bf16", "f8e4m3", "f8e5m2"}[t.Encoding]
	case KindAddress:
		return "address"
	case KindVector:
		return fmt.Sprintf("vec%d<%s>", t.Len, t.Elem)
	case KindMatrix:
		return fmt.Sprintf("mat%dx%d<%s>", t.Len, t.Elem.Len, t.Elem.Elem)
	case KindArray:
		if t.Len == 0 {
			return fmt.Sprintf("array<%s>", t.Elem)
		}
		return fmt.Sprintf("array<%s, %d>", t.Elem, t.Len)
	}
	if t.IsWrapper() {
		return t.Fields[0].Type.String()
	}
	return cmp.Or(t.Name, "struct")
}

// Member is a field of a block at any depth.
type Member struct {
	Path string `json:"path"` // such as "lights[].colour"
	Type string `json:"type"`
	// Offset is from the start of the block, in the first element of any array.
	Offset       int  `json:"offset"`
	Stride       int  `json:"stride,omitempty"`
	MatrixStride int  `json:"matrix_stride,omitempty"`
	RowMajor     bool `json:"row_major,omitempty"`
}

// mostMembers ends a listing, since structs that each hold two of the last are exponentially many.
const mostMembers = 4096

// Members lists the fields of a struct, each before its own.
func (t *Type) Members() []Member { return t.appendMembers(nil, "", 0) }

func (t *Type) appendMembers(members []Member, prefix string, offset int) []Member {
	for _, f := range t.Fields {
		if len(members) >= mostMembers {
			break
		}
		m := Member{Path: strings.Trim(prefix+"."+f.Name, "."), Type: f.Type.String(), Offset: offset + f.Offset}
		inner, path := f.Type, m.Path
		if inner.IsWrapper() { // its field has the same path
			members = inner.appendMembers(members, path, m.Offset)
			continue
		}
		if inner.Kind == KindArray {
			m.Stride = inner.Stride
		}
		for inner.Kind == KindArray {
			inner, path = inner.Elem, path+"[]"
		}
		if inner.Kind == KindMatrix {
			m.MatrixStride, m.RowMajor = max(inner.Stride, inner.Elem.Stride), inner.Elem.Stride > inner.Stride
		}
		members = inner.appendMembers(append(members, m), path, m.Offset)
	}
	return members
}
