package layout

import (
	"cmp"
	"fmt"
	"strconv"
)

// Kind is the sort of a Type.
type Kind uint8

// The kinds of type. Those up to Address are scalars.
const (
	Bool Kind = iota
	Int
	Uint
	Float
	Address // a 64-bit device address
	Vector
	Matrix
	Array
	Struct
)

// Type is a type with its place in memory. Vectors, matrices and arrays are
// all Len elements at a Stride, so a row-major matrix is columns one scalar
// apart, whose components lie a MatrixStride apart.
type Type struct {
	Kind Kind
	// Size is the bytes up to the end of the last scalar, with no element in a
	// runtime array.
	Size int
	Name string // of a struct, if the module gives one

	Elem   *Type
	Len    int // zero for a runtime array
	Stride int

	Fields []Field
}

// Field is a member of a struct.
type Field struct {
	Name   string // its index, where the module gives none
	Offset int
	Type   *Type
}

// IsScalar reports whether t has no parts.
func (t *Type) IsScalar() bool { return t.Kind <= Address }

// RuntimeArray returns the array that ends t and takes its length from the
// buffer, with its offset, or nil.
func (t *Type) RuntimeArray() (array *Type, offset int) {
	for t.Kind == Struct && len(t.Fields) > 0 {
		last := t.Fields[len(t.Fields)-1]
		t, offset = last.Type, offset+last.Offset
	}
	if t.Kind == Array && t.Len == 0 {
		return t, offset
	}
	return nil, 0
}

// String spells the type as WGSL would.
func (t *Type) String() string {
	switch t.Kind {
	case Bool:
		return "bool"
	case Int:
		return "i" + strconv.Itoa(8*t.Size)
	case Uint:
		return "u" + strconv.Itoa(8*t.Size)
	case Float:
		return "f" + strconv.Itoa(8*t.Size)
	case Address:
		return "address"
	case Vector:
		return fmt.Sprintf("vec%d<%s>", t.Len, t.Elem)
	case Matrix:
		return fmt.Sprintf("mat%dx%d<%s>", t.Len, t.Elem.Len, t.Elem.Elem)
	case Array:
		if t.Len == 0 {
			return fmt.Sprintf("array<%s>", t.Elem)
		}
		return fmt.Sprintf("array<%s, %d>", t.Elem, t.Len)
	}
	return cmp.Or(t.Name, "struct")
}
