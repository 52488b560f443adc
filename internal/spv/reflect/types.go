package reflect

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
	// Size counts bytes and Scalars counts scalars, with no element in a runtime
	// array. Both stop at Huge.
	Size, Scalars int
	Name          string // of a struct, if the module gives one

	Elem   *Type // for an Address, what it points to, which may lead back here
	Len    int   // zero for a runtime array
	Stride int

	Fields []Field
}

// Huge is larger than any buffer, and small enough that sums of it do not overflow.
const Huge = 1 << 46

// Product multiplies counts, stopping at Huge.
func Product(a, b int) int {
	if b != 0 && a > Huge/b {
		return Huge
	}
	return a * b
}

// Scalar returns the type of size bytes of a kind.
func Scalar(kind Kind, size int) *Type { return &Type{Kind: kind, Size: size, Scalars: 1} }

// Repeat returns a vector, matrix or array of n elements.
func Repeat(kind Kind, elem *Type, n, stride int) *Type {
	t := &Type{Kind: kind, Elem: elem, Len: n, Stride: stride, Scalars: Product(n, elem.Scalars)}
	if n > 0 {
		t.Size = min(Product(n-1, stride)+elem.Size, Huge)
	}
	if kind != Vector {
		t.Size = max(t.Size, Product(n, stride))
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
func (t *Type) IsScalar() bool { return t.Kind <= Address }

// IsWrapper reports whether t is a struct that only stands for its one field, as
// SPIR-V needs around an array that WGSL binds directly.
func (t *Type) IsWrapper() bool { return len(t.Fields) == 1 && t.Fields[0].Name == "" }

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
	if t.IsWrapper() {
		return t.Fields[0].Type.String()
	}
	return cmp.Or(t.Name, "struct")
}
