// Package types is the one model of SPIR-V's types. Lowering, reflection and
// hardening all read it, so a new type is taught to them in Table.declare, and
// a new way to place one in memory in layout.go.
//
// It takes a valid module. The validator keeps a description of its own, since
// it must hold types that break the rules.
package types

import (
	"math"

	"github.com/lockstep/lockstep/spirv"
)

// Kind is the sort of a type.
type Kind uint8

// The kinds. Those from Bool to Pointer have no parts, and those from Image on are opaque.
const (
	Void Kind = iota // and function types
	Bool
	Int
	Float
	Pointer
	Vector
	Matrix
	Array
	Struct
	CooperativeMatrix // as one invocation sees it: an array of the components that it holds
	Image
	Sampler
	SampledImage
	Foreign // of an extension that the model does not know
)

// Encoding says what the bits of a float mean.
type Encoding uint8

// The encodings.
const (
	IEEE754 Encoding = iota
	BFloat16
	Float8E4M3
	Float8E5M2
)

// Content is a set of the things that a type is or holds, not counting what it points to.
type Content uint8

// The contents.
const (
	Holds8Bits Content = 1 << iota
	Holds16Bits
	HoldsPointer
	HoldsOpaque
)

// Huge is larger than any buffer, and small enough that sums of it do not overflow.
// Every length, count and size stops at it.
const Huge = 1 << 46

// PointerScalars is how many scalars a logical pointer counts as, each a word
// in memory. SPIR-V leaves that to the implementation.
const PointerScalars = 3

// Type is a declared type. It is never modified.
type Type struct {
	Kind     Kind
	Signed   bool
	Encoding Encoding
	Holds    Content
	Width    uint32             // in bits, of a number or a device address
	Class    spirv.StorageClass // of a pointer
	Stride   uint32             // the ArrayStride of an array or a pointer, or zero

	// Elem is a vector's component, a matrix's column, an array's element, an
	// image's sampled type or a sampled image's image. See also Table.Pointee.
	Elem *Type
	// Len is zero for a runtime array, and for a length that the table was not told.
	Len     int
	Members []Member
	Name    string // of a struct
	Scalars int    // in a value

	Cooperation *Cooperation // of a cooperative matrix

	Decl spirv.Instruction
	// Unknown is the type, this one or a part of it, that the model cannot describe.
	Unknown *Type
}

// Member is a member of a struct.
type Member struct {
	Type        *Type
	Name        string
	First       int // the index of its first scalar
	Decorations []spirv.Decorated
}

// ID returns the id that declares t.
func (t *Type) ID() spirv.ID { return t.Decl.Result }

// Scalar returns the component type of a vector or matrix, or else t.
func (t *Type) Scalar() *Type {
	for t.Kind == Vector || t.Kind == Matrix || t.Kind == CooperativeMatrix {
		t = t.Elem
	}
	return t
}

// Innermost returns the element type of an array of any number of dimensions, or else t.
func (t *Type) Innermost() *Type {
	for t.Kind == Array {
		t = t.Elem
	}
	return t
}

// Mask returns the bits that a number has.
func (t *Type) Mask() uint64 { return math.MaxUint64 >> (64 - min(t.Width, 64)) }

// SignBit returns the highest bit that a number has.
func (t *Type) SignBit() uint64 { return t.Mask()>>1 + 1 }

// IsAddress reports whether t is a pointer that is a device address.
func (t *Type) IsAddress() bool {
	return t.Kind == Pointer && t.Class == spirv.StorageClassPhysicalStorageBuffer
}

// IsUntyped reports whether t is a pointer that does not say what it points to.
func (t *Type) IsUntyped() bool { return t.Decl.Op == spirv.OpTypeUntypedPointerKHR }

// IsRuntimeArray reports whether t is an array that takes its length from what is bound.
func (t *Type) IsRuntimeArray() bool { return t.Decl.Op == spirv.OpTypeRuntimeArray }

// IsOpaque reports whether t is an image, a sampler or the like, or an array of them.
func (t *Type) IsOpaque() bool { return t.Innermost().Kind >= Image }

// Children returns the number of a composite's members or elements.
func (t *Type) Children() int { return t.Len + len(t.Members) }

// Child returns the type of a member or element, and the index of its first scalar.
func (t *Type) Child(i int) (child *Type, first int) {
	if t.Kind == Struct {
		return t.Members[i].Type, t.Members[i].First
	}
	return t.Elem, Product(i, t.Elem.Scalars)
}

// ImageType is what OpTypeImage says.
type ImageType struct {
	Component                    *Type
	Dim                          spirv.Dim
	Depth, Arrayed, Multisampled bool
	Sampled, Storage             bool
	Format                       spirv.ImageFormat
}

// Image describes an image or a sampled image.
func (t *Type) Image() ImageType {
	if t.Kind == SampledImage {
		t = t.Elem
	}
	w := t.Decl.Operands
	return ImageType{t.Elem, spirv.Dim(w[1]), w[2] == 1, w[3] == 1, w[4] == 1, w[5] == 1, w[5] == 2, spirv.ImageFormat(w[6])}
}

// Product multiplies counts, stopping at Huge.
func Product[T int | uint64](a, b T) T {
	if b != 0 && a > Huge/b {
		return Huge
	}
	return a * b
}
