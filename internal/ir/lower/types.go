package lower

import (
	"cmp"
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// kind is the sort of a type.
type kind uint8

const (
	kindVoid kind = iota // and function types
	kindBool
	kindInt
	kindFloat
	kindPointer
	kindVector
	kindMatrix
	kindArray
	kindStruct
	kindImage
	kindSampler
	kindSampledImage
)

// typ is a SPIR-V type.
type typ struct {
	kind   kind
	signed bool
	width  uint32             // in bits, of a number
	class  spirv.StorageClass // of a pointer
	decl   *spirv.Instruction

	// elem is a vector's component, a matrix's column, an array's element, an
	// image's sampled type or a sampled image's image.
	elem    *typ
	length  int // zero for a runtime array
	members []member
	name    string // of a struct

	count int // of parts in a value, up to countless
	// unsupported is the declaration that keeps this type from being used. The
	// module is refused only if the entry point uses it.
	unsupported *spirv.Instruction
}

type member struct {
	typ   *typ
	name  string
	first int // index of its first part
}

const (
	// mostParts is the most scalars of a value that is split into parts. See aggregate for the rest.
	mostParts = 256
	countless = math.MaxInt32
)

// The scalar types that expansions use.
var (
	boolType    = &typ{kind: kindBool, count: 1}
	uint32Type  = &typ{kind: kindInt, width: 32, count: 1}
	float16Type = &typ{kind: kindFloat, width: 16, count: 1}
	float32Type = &typ{kind: kindFloat, width: 32, count: 1}
)

// noType is the type of an instruction that has no result.
var noType = &typ{}

// typeOf returns the type that id declares.
func (m *Module) typeOf(id spirv.ID) *typ {
	place := m.ix.Place(id)
	if place < 0 || place >= len(m.types) {
		return noType
	}
	if m.types[place] == nil {
		m.declareType(place) // a pointer that OpTypeForwardPointer announced
	}
	return m.types[place]
}

// pointee is not a field of typ, as a pointer may be declared before what it points to.
func (m *Module) pointee(t *typ) *typ { return m.typeOf(t.decl.ID(1)) }

func (m *Module) declareType(place int) {
	if m.types[place] != nil {
		return
	}
	in := &m.ix.Module.Instructions[place]
	t := &typ{decl: in}
	m.types[place] = t
	switch in.Op {
	case spirv.OpTypeVoid, spirv.OpTypeFunction:
	case spirv.OpTypeBool:
		t.kind, t.count = kindBool, 1
	case spirv.OpTypeInt:
		t.kind, t.count, t.width, t.signed = kindInt, 1, in.Operands[0], in.Operands[1] != 0
		if t.width != 8 && t.width != 16 && t.width != 32 && t.width != 64 {
			t.unsupported = in
		}
	case spirv.OpTypeFloat:
		t.kind, t.count, t.width = kindFloat, 1, in.Operands[0]
		if len(in.Operands) > 1 || t.width != 16 && t.width != 32 && t.width != 64 {
			t.unsupported = in
		}
	case spirv.OpTypePointer:
		t.kind, t.count, t.class = kindPointer, len(logicalParts), spirv.StorageClass(in.Operands[0])
		if t.isAddress() {
			t.count, t.width = 1, 64
		}
	case spirv.OpTypeVector:
		t.repeat(kindVector, m.typeOf(in.ID(0)), uint64(in.Operands[1]))
		if t.length > 4 {
			t.unsupported = in
		}
	case spirv.OpTypeMatrix:
		t.repeat(kindMatrix, m.typeOf(in.ID(0)), uint64(in.Operands[1]))
	case spirv.OpTypeArray:
		t.repeat(kindArray, m.typeOf(in.ID(0)), m.arrayLength(place))
	case spirv.OpTypeRuntimeArray:
		t.repeat(kindArray, m.typeOf(in.ID(0)), 0)
	case spirv.OpTypeStruct:
		m.declareStruct(t)
	case spirv.OpTypeImage:
		t.kind, t.elem = kindImage, m.typeOf(in.ID(0))
	case spirv.OpTypeSampler:
		t.kind = kindSampler
	case spirv.OpTypeSampledImage:
		t.kind, t.elem = kindSampledImage, m.typeOf(in.ID(0))
	default:
		t.unsupported = in
	}
}

func (m *Module) arrayLength(place int) uint64 {
	id := m.ix.Module.Instructions[place].ID(1)
	n, t := m.Constant(id), m.typeOf(m.ix.TypeOf(id))
	if n == 0 || t.signed && n&t.signBit() != 0 {
		m.fail(diag.Invalid, place, fmt.Sprintf("the array's length, %s, is specialised to less than 1", m.nameOf(id)))
	}
	return n
}

func (t *typ) repeat(k kind, elem *typ, length uint64) {
	t.kind, t.elem, t.length, t.unsupported = k, elem, int(min(length, countless)), elem.unsupported
	t.count = int(min(uint64(t.length)*uint64(elem.count), countless))
}

func (m *Module) declareStruct(t *typ) {
	id := t.decl.Result
	t.kind, t.name, t.members = kindStruct, m.ix.Name(id), make([]member, len(t.decl.Operands))
	for i := range t.members {
		mt := m.typeOf(t.decl.ID(i))
		t.members[i] = member{mt, m.ix.MemberName(id, i), t.count}
		t.count = int(min(uint64(t.count)+uint64(mt.count), countless))
		if mt.unsupported != nil {
			t.unsupported = mt.unsupported
		}
	}
}

// nameOf returns the module's name for id, or else what its assembly called it, or else its number.
func (m *Module) nameOf(id spirv.ID) string {
	if name := m.ix.Name(id); name != "" {
		return name
	}
	return cmp.Or(m.symbols()[id], id.String())
}

func invertSymbols(module *spirv.Module) map[spirv.ID]string {
	names := make(map[spirv.ID]string, len(module.Symbols))
	for name, id := range module.Symbols {
		names[id] = max(names[id], name) // "%1" and "%01" may be one id
	}
	return names
}

// require refuses a type that is not implemented.
func (l *lowerer) require(t *typ) {
	switch in := t.unsupported; {
	case in == nil:
	case in.Op == spirv.OpTypeVector:
		l.refuse("a vector of %d components", in.Operands[1])
	case in.Op == spirv.OpTypeFloat && len(in.Operands) > 1:
		l.refuse("the float encoding %v", spirv.FPEncoding(in.Operands[1]))
	case in.Op == spirv.OpTypeInt || in.Op == spirv.OpTypeFloat:
		l.refuse("%v of %d bits", in.Op, in.Operands[0])
	default:
		l.refuse("%v", in.Op)
	}
}

// scalar returns the component type of a vector or matrix, or else t.
func (t *typ) scalar() *typ {
	for t.kind == kindVector || t.kind == kindMatrix {
		t = t.elem
	}
	return t
}

// held returns the IR type that holds a scalar.
func (t *typ) held() ir.Type {
	switch {
	case t.kind == kindBool:
		return ir.Bool
	case t.width == 64:
		return ir.B64
	}
	return ir.B32
}

func (t *typ) mask() uint64    { return math.MaxUint64 >> (64 - min(t.width, 64)) }
func (t *typ) signBit() uint64 { return t.mask()>>1 + 1 }

func (t *typ) isBig() bool { return t.count > mostParts }

// isAddress reports whether t is a pointer that is a device address.
func (t *typ) isAddress() bool {
	return t.kind == kindPointer && t.class == spirv.StorageClassPhysicalStorageBuffer
}

// isOpaque reports whether t is an image or a sampler, or an array of them.
func (t *typ) isOpaque() bool {
	for t.kind == kindArray {
		t = t.elem
	}
	return t.kind >= kindImage
}

// children returns the number of a composite's members or elements.
func (t *typ) children() int { return t.length + len(t.members) }

// child returns the type of a member or element, and the index of its first part.
func (t *typ) child(i int) (child *typ, first int) {
	if t.kind == kindStruct {
		return t.members[i].typ, t.members[i].first
	}
	return t.elem, i * t.elem.count
}

// appendParts appends the IR type of each part of a value of type t.
func (t *typ) appendParts(types []ir.Type) []ir.Type {
	switch {
	case t.count == 0:
		return types
	case t.kind == kindPointer && !t.isAddress():
		return append(types, logicalParts[:]...)
	case t.kind <= kindPointer:
		return append(types, t.held())
	}
	for i := range t.children() {
		child, _ := t.child(i)
		types = child.appendParts(types)
	}
	return types
}
