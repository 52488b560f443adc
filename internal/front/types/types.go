// Package types holds the types of the source languages, with their layouts in
// memory. Equal types are the same pointer.
package types

import (
	"sync"

	"github.com/lockstep/lockstep/internal/base/slab"
)

// Kind is a family of types.
type Kind uint8

// The kinds. The scalars come first.
const (
	KindBool Kind = iota
	KindAbstractInt
	KindInt
	KindUint
	KindAbstractFloat
	KindFloat
	KindHalf
	KindVector
	KindMatrix
	KindArray
	KindStruct
	KindSubgroupMatrix
	KindAtomic
	KindBuffer // bytes that are read through views
	KindPointer
	KindReference // the type of an expression that names memory
	KindTexture
	KindSampler
	KindVoid
)

// Space is an address space.
type Space uint8

// The address spaces.
const (
	Function Space = iota
	Private
	Workgroup
	Uniform
	Storage
	Immediate // push constants
	Handle    // textures and samplers
)

// Access is a set of permitted accesses.
type Access uint8

// The access modes.
const (
	Read Access = 1 << iota
	Write
	ReadWrite = Read | Write
)

// Type is a type. Do not change one.
type Type struct {
	shape
	Name    string   // of a structure
	Members []Member // of a structure

	traits  traits
	depth   int
	scalars uint64
	extents [layouts]extent
	byName  map[string]int // of a structure with many members
	views   *Type          // the next in a list of the pointers and references to one type
}

// shape identifies every type but a structure.
type shape struct {
	Kind   Kind
	Space  Space      // of a pointer or reference
	Access Access     // of a pointer, reference or storage texture
	Image  Image      // of a texture; Depth also marks a comparison sampler
	Form   MatrixForm // of a subgroup matrix
	Elem   *Type      // component, column, element, store type or texel scalar
	Count  int        // components, columns, elements or bytes; 0 if set at run time or by Length
	Length *Length    // of an array or buffer whose size can be specialised
}

// Length stands for a size that is known only once a pipeline is created.
type Length struct{ Name string }

// Member is a member of a structure.
type Member struct {
	Name        string
	Type        *Type
	Align, Size uint64 // what the source asks for, or 0
	Relaxed     bool   // it may be computed at a lower precision
	offsets     [layouts]uint64
}

type traits uint8

const (
	constructible traits = 1 << iota
	hostShareable
	fixedFootprint
	hasAtomic
	hasHalf
	hasSubgroupMatrix
	abstract

	allMembers = constructible | hostShareable | fixedFootprint
	anyMember  = hasAtomic | hasHalf | hasSubgroupMatrix | abstract
)

// The types that have no parameters.
var (
	Bool          = &Type{shape: shape{Kind: KindBool}, scalars: 1, traits: constructible | fixedFootprint, extents: [layouts]extent{{4, 4}, {4, 4}}}
	AbstractInt   = &Type{shape: shape{Kind: KindAbstractInt}, scalars: 1, traits: constructible | fixedFootprint | abstract, extents: [layouts]extent{{4, 4}, {4, 4}}}
	AbstractFloat = &Type{shape: shape{Kind: KindAbstractFloat}, scalars: 1, traits: constructible | fixedFootprint | abstract, extents: [layouts]extent{{4, 4}, {4, 4}}}
	Int           = &Type{shape: shape{Kind: KindInt}, scalars: 1, traits: allMembers, extents: [layouts]extent{{4, 4}, {4, 4}}}
	Uint          = &Type{shape: shape{Kind: KindUint}, scalars: 1, traits: allMembers, extents: [layouts]extent{{4, 4}, {4, 4}}}
	Float         = &Type{shape: shape{Kind: KindFloat}, scalars: 1, traits: allMembers, extents: [layouts]extent{{4, 4}, {4, 4}}}
	Half          = &Type{shape: shape{Kind: KindHalf}, scalars: 1, traits: allMembers | hasHalf, extents: [layouts]extent{{2, 2}, {2, 2}}}

	Sampler           = &Type{shape: shape{Kind: KindSampler}}
	ComparisonSampler = &Type{shape: shape{Kind: KindSampler, Image: Image{Depth: true}}}
	Void              = &Type{shape: shape{Kind: KindVoid}}
)

// grid holds the vectors, at column 0, and the matrices of each scalar.
var grid = sync.OnceValue(func() *[KindVector][4][3]Type {
	var g [KindVector][4][3]Type
	for _, scalar := range []*Type{Bool, AbstractInt, Int, Uint, AbstractFloat, Float, Half} {
		for rows := range 3 {
			column := &g[scalar.Kind][0][rows]
			column.define(shape{Kind: KindVector, Elem: scalar, Count: rows + 2})
			for columns := 1; columns < 4 && scalar.IsFloat(); columns++ {
				g[scalar.Kind][columns][rows].define(shape{Kind: KindMatrix, Elem: column, Count: columns + 1})
			}
		}
	}
	return &g
})

// Vector returns the vector of n scalars, or the scalar itself if n is 1.
func Vector(scalar *Type, n int) *Type {
	if n == 1 {
		return scalar
	}
	return &grid()[scalar.Kind][0][n-2]
}

// Matrix returns a matrix of floating-point scalars.
func Matrix(scalar *Type, columns, rows int) *Type { return &grid()[scalar.Kind][columns-1][rows-2] }

// Set makes the other types of one program. Its zero value is ready for use.
type Set struct {
	known map[shape]*Type
	// views begins the list for each type that is not an array or structure, and so
	// may be shared with other programs. Every use of a variable asks for a view,
	// and a whole shape is slow to hash.
	views  map[*Type]**Type
	memory slab.Of[Type]
}

func (s *Set) intern(key shape) *Type {
	t := s.known[key]
	if t == nil {
		if s.known == nil {
			s.known = map[shape]*Type{}
		}
		t = s.memory.New(Type{})
		t.define(key)
		s.known[key] = t
	}
	return t
}

func (s *Set) view(kind Kind, space Space, store *Type, access Access) *Type {
	link := s.viewsOf(store)
	for t := *link; t != nil; t = t.views {
		if t.Kind == kind && t.Space == space && t.Access == access {
			return t
		}
	}
	*link = s.memory.New(Type{shape: shape{Kind: kind, Space: space, Elem: store, Access: access}, views: *link})
	return *link
}

func (s *Set) viewsOf(t *Type) **Type {
	if t.IsAggregate() {
		return &t.views
	}
	link := s.views[t]
	if link == nil {
		if s.views == nil {
			s.views = map[*Type]**Type{}
		}
		link = new(*Type)
		s.views[t] = link
	}
	return link
}

// Array returns an array. With neither count nor length it is runtime-sized.
func (s *Set) Array(elem *Type, count int, length *Length) *Type {
	return s.intern(shape{Kind: KindArray, Elem: elem, Count: count, Length: length})
}

// Buffer returns untyped memory, sized in bytes as an Array is in elements.
func (s *Set) Buffer(count int, length *Length) *Type {
	return s.intern(shape{Kind: KindBuffer, Count: count, Length: length})
}

// Atomic returns an atomic integer.
func (s *Set) Atomic(scalar *Type) *Type { return s.intern(shape{Kind: KindAtomic, Elem: scalar}) }

// Pointer returns a pointer.
func (s *Set) Pointer(space Space, store *Type, access Access) *Type {
	return s.view(KindPointer, space, store, access)
}

// Reference returns a reference.
func (s *Set) Reference(space Space, store *Type, access Access) *Type {
	return s.view(KindReference, space, store, access)
}

// Texture returns a texture. Only a storage texture has an access mode.
func (s *Set) Texture(image Image, texel *Type, access Access) *Type {
	return s.intern(shape{Kind: KindTexture, Image: image, Elem: texel, Access: access})
}

// WithScalar returns a scalar, vector, matrix or array like t, made of scalar.
func (s *Set) WithScalar(t, scalar *Type) *Type {
	switch t.Kind {
	case KindVector:
		return Vector(scalar, t.Count)
	case KindMatrix:
		return Matrix(scalar, t.Count, t.Elem.Count)
	case KindArray:
		return s.Array(s.WithScalar(t.Elem, scalar), t.Count, t.Length)
	}
	return scalar
}

// Struct returns a new structure, distinct from all others.
func Struct(name string, members []Member) *Type {
	t := &Type{shape: shape{Kind: KindStruct, Count: len(members)}, Name: name, Members: members, traits: allMembers}
	if len(members) > 16 {
		t.byName = make(map[string]int, len(members))
	}
	for i, m := range members {
		t.traits = t.traits&m.Type.traits&allMembers | (t.traits|m.Type.traits)&anyMember
		t.depth = max(t.depth, m.Type.depth+1)
		t.scalars += m.Type.scalars
		if t.byName != nil {
			t.byName[m.Name] = i
		}
	}
	t.layOut()
	return t
}

func (t *Type) define(s shape) {
	t.shape = s
	switch s.Kind {
	case KindVector, KindMatrix, KindArray:
		t.traits, t.depth, t.scalars = s.Elem.traits, s.Elem.depth+1, s.Elem.scalars*uint64(s.Count)
		if s.Count == 0 {
			t.traits &^= constructible | fixedFootprint
		}
	case KindSubgroupMatrix:
		t.traits, t.scalars = constructible|fixedFootprint|hasSubgroupMatrix, 1
	case KindAtomic:
		t.traits, t.scalars = hostShareable|fixedFootprint|hasAtomic, 1
	case KindBuffer:
		t.traits = hostShareable
		if s.Count > 0 {
			t.traits |= fixedFootprint
		}
	}
	t.layOut()
}

// IsScalar reports whether t is a bool or a number.
func (t *Type) IsScalar() bool { return t.Kind < KindVector }

// IsInteger reports whether t is an integer scalar.
func (t *Type) IsInteger() bool { return KindAbstractInt <= t.Kind && t.Kind <= KindUint }

// IsFloat reports whether t is a floating-point scalar.
func (t *Type) IsFloat() bool { return KindAbstractFloat <= t.Kind && t.Kind <= KindHalf }

// IsAggregate reports whether t is an array or a structure.
func (t *Type) IsAggregate() bool { return t.Kind == KindArray || t.Kind == KindStruct }

// IsHandle reports whether t is a texture or a sampler.
func (t *Type) IsHandle() bool { return t.Kind == KindTexture || t.Kind == KindSampler }

// IsAbstract reports whether t holds numbers that exist only at compile time.
func (t *Type) IsAbstract() bool { return t.traits&abstract != 0 }

// IsConstructible reports whether values of t can be made, loaded and stored.
func (t *Type) IsConstructible() bool { return t.traits&constructible != 0 }

// IsHostShareable reports whether t can be the content of a buffer.
func (t *Type) IsHostShareable() bool { return t.traits&hostShareable != 0 }

// IsFixed reports whether t is data whose size the source alone decides.
func (t *Type) IsFixed() bool { return t.traits&fixedFootprint != 0 }

// IsRuntimeSized reports whether the size of t depends on the buffer bound to it.
func (t *Type) IsRuntimeSized() bool {
	if t.Kind == KindStruct {
		return !t.IsFixed()
	}
	return (t.Kind == KindArray || t.Kind == KindBuffer) && t.Count == 0 && t.Length == nil
}

// HasAtomic reports whether t is or contains an atomic.
func (t *Type) HasAtomic() bool { return t.traits&hasAtomic != 0 }

// HasHalf reports whether t is or contains a 16-bit float.
func (t *Type) HasHalf() bool { return t.traits&hasHalf != 0 }

// Depth returns how deeply composites nest in t.
func (t *Type) Depth() int { return t.depth }

// Scalars returns how many scalars a value of t holds.
func (t *Type) Scalars() uint64 { return t.scalars }

// Scalar returns what a vector, matrix or array is made of, or else t.
func (t *Type) Scalar() *Type {
	for t.Kind == KindVector || t.Kind == KindMatrix || t.Kind == KindArray {
		t = t.Elem
	}
	return t
}

// Width returns the number of components of a vector, and 1 for anything else.
func (t *Type) Width() int {
	if t.Kind == KindVector {
		return t.Count
	}
	return 1
}

// At returns the type of the i'th part of a composite.
func (t *Type) At(i int) *Type {
	if t.Kind == KindStruct {
		return t.Members[i].Type
	}
	return t.Elem
}

// MemberIndex returns the index of a structure's member, or -1.
func (t *Type) MemberIndex(name string) int {
	if i, ok := t.byName[name]; ok {
		return i
	}
	for i := range t.Members {
		if t.Members[i].Name == name {
			return i
		}
	}
	return -1
}
