package types

import (
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// Table holds the types of a module, each described when it is first asked for.
// Once all have been, it is safe for concurrent use.
type Table struct {
	Scopes Scopes // to be set before any type is asked for

	index    *spirv.Index
	def      func(spirv.ID) *spirv.Instruction
	constant func(spirv.ID) (bits uint64, known bool)
	types    map[spirv.ID]*Type
}

// None is the type of an instruction that has no result.
var None = &Type{}

// NewTable returns the types of a module. Constant gives the bits of a scalar
// constant, on which lengths depend.
func NewTable(x *spirv.Index, constant func(spirv.ID) (bits uint64, known bool)) *Table {
	return &Table{Scopes{}, x, x.Def, constant, map[spirv.ID]*Type{}}
}

// Building returns the types of a module that is still growing. They have no
// names and no decorations.
func Building(b *spirv.Builder, constant func(spirv.ID) (bits uint64, known bool)) *Table {
	return &Table{Scopes{}, nil, b.Def, constant, map[spirv.ID]*Type{}}
}

// Of returns the type that id declares, or None if id is zero.
func (tab *Table) Of(id spirv.ID) *Type {
	if id == 0 {
		return None
	}
	t := tab.types[id]
	if t == nil {
		t = &Type{Decl: *tab.def(id)}
		tab.declare(t)
		tab.types[id] = t
	}
	return t
}

// OfValue returns the type of the value id.
func (tab *Table) OfValue(id spirv.ID) *Type { return tab.Of(tab.def(id).Type) }

// Pointee returns what a pointer points to, or None if it is untyped. It is not
// a field, since a pointer may be a member of what it points to.
func (tab *Table) Pointee(t *Type) *Type {
	if t.IsUntyped() {
		return None
	}
	return tab.Of(t.Decl.ID(1))
}

// Variable returns what a variable holds, or None if it does not say, and its
// initialiser, or zero.
func (tab *Table) Variable(in *spirv.Instruction) (data *Type, initializer spirv.ID) {
	data, rest := tab.Pointee(tab.Of(in.Type)), in.Operands[1:]
	if in.Op == spirv.OpUntypedVariableKHR && len(rest) > 0 {
		data, rest = tab.Of(spirv.ID(rest[0])), rest[1:]
	}
	if len(rest) > 0 {
		initializer = spirv.ID(rest[0])
	}
	return data, initializer
}

// SharesWorkgroupMemory reports whether a workgroup variable is one of the
// blocks that all start at the same byte (SPV_KHR_workgroup_memory_explicit_layout).
// With untyped pointers, only those that say that they are Aliased do.
func (tab *Table) SharesWorkgroupMemory(variable *spirv.Instruction) bool {
	x := tab.index
	t, _ := tab.Variable(variable)
	return x != nil && x.HasDecoration(t.ID(), spirv.DecorationBlock) &&
		(x.HasDecoration(variable.Result, spirv.DecorationAliased) || !slices.Contains(x.Capabilities, spirv.CapabilityUntypedPointersKHR))
}

// Chain is an access chain of any of the eight forms.
type Chain struct {
	Base    spirv.ID
	Type    *Type    // that Base is taken to point to
	Element spirv.ID // the step to a neighbour of Base that comes first, or zero
	Indices []uint32 // the last of the instruction's operands
}

// Chain takes an instruction apart, if it is an access chain.
func (tab *Table) Chain(in *spirv.Instruction) (c Chain, ok bool) {
	switch in.Op {
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		return Chain{in.ID(0), tab.Pointee(tab.OfValue(in.ID(0))), 0, in.Operands[1:]}, true
	case spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
		return Chain{in.ID(0), tab.Pointee(tab.OfValue(in.ID(0))), in.ID(1), in.Operands[2:]}, true
	case spirv.OpUntypedAccessChainKHR, spirv.OpUntypedInBoundsAccessChainKHR:
		return Chain{in.ID(1), tab.Of(in.ID(0)), 0, in.Operands[2:]}, true
	case spirv.OpUntypedPtrAccessChainKHR, spirv.OpUntypedInBoundsPtrAccessChainKHR:
		return Chain{in.ID(1), tab.Of(in.ID(0)), in.ID(2), in.Operands[3:]}, true
	}
	return c, false
}

func (tab *Table) declare(t *Type) {
	in := &t.Decl
	if tab.index != nil {
		t.Stride, _ = tab.index.Decoration(in.Result, spirv.DecorationArrayStride)
	}
	switch in.Op {
	case spirv.OpTypeVoid, spirv.OpTypeFunction:
	case spirv.OpTypeBool:
		t.Kind, t.Scalars = Bool, 1
	case spirv.OpTypeInt:
		t.number(Int)
		t.Signed = in.Operands[1] != 0
	case spirv.OpTypeFloat:
		if t.number(Float); len(in.Operands) > 1 {
			t.Encoding = encodings[spirv.FPEncoding(in.Operands[1])]
		}
	case spirv.OpTypePointer, spirv.OpTypeUntypedPointerKHR:
		t.Kind, t.Holds, t.Scalars, t.Class = Pointer, HoldsPointer, PointerScalars, spirv.StorageClass(in.Operands[0])
		if t.IsAddress() {
			t.Scalars, t.Width = 1, 64
		}
	case spirv.OpTypeVector:
		t.repeat(Vector, tab.Of(in.ID(0)), uint64(in.Operands[1]))
	case spirv.OpTypeVectorIdEXT:
		t.repeat(Vector, tab.Of(in.ID(0)), tab.length(in.ID(1)))
	case spirv.OpTypeMatrix:
		t.repeat(Matrix, tab.Of(in.ID(0)), uint64(in.Operands[1]))
	case spirv.OpTypeArray:
		t.repeat(Array, tab.Of(in.ID(0)), tab.length(in.ID(1)))
	case spirv.OpTypeRuntimeArray:
		t.repeat(Array, tab.Of(in.ID(0)), 0)
	case spirv.OpTypeStruct:
		tab.declareStruct(t)
	case spirv.OpTypeImage:
		t.Kind, t.Holds, t.Elem = Image, HoldsOpaque, tab.Of(in.ID(0))
	case spirv.OpTypeSampler:
		t.Kind, t.Holds = Sampler, HoldsOpaque
	case spirv.OpTypeSampledImage:
		t.Kind, t.Holds, t.Elem = SampledImage, HoldsOpaque, tab.Of(in.ID(0))
	case spirv.OpTypeCooperativeMatrixKHR:
		tab.declareCooperative(t)
	default:
		t.Kind, t.Holds, t.Unknown = Foreign, HoldsOpaque, t
	}
}

var encodings = map[spirv.FPEncoding]Encoding{
	spirv.FPEncodingBFloat16KHR: BFloat16, spirv.FPEncodingFloat8E4M3EXT: Float8E4M3, spirv.FPEncodingFloat8E5M2EXT: Float8E5M2,
}

func (tab *Table) length(id spirv.ID) uint64 {
	n, _ := tab.constant(id)
	return n
}

func (t *Type) number(kind Kind) {
	switch t.Kind, t.Scalars, t.Width = kind, 1, t.Decl.Operands[0]; t.Width {
	case 8:
		t.Holds = Holds8Bits
	case 16:
		t.Holds = Holds16Bits
	case 32, 64:
	default:
		t.Unknown = t
	}
}

func (t *Type) repeat(kind Kind, elem *Type, n uint64) {
	t.Kind, t.Elem, t.Len, t.Holds, t.Unknown = kind, elem, int(min(n, Huge)), elem.Holds, elem.Unknown
	t.Scalars = Product(t.Len, elem.Scalars)
}

func (tab *Table) declareStruct(t *Type) {
	t.Kind, t.Members = Struct, make([]Member, len(t.Decl.Operands))
	for i := range t.Members {
		m := Member{Type: tab.Of(t.Decl.ID(i)), First: t.Scalars}
		if x := tab.index; x != nil {
			t.Name, m.Name, m.Decorations = x.Name(t.ID()), x.MemberName(t.ID(), i), x.MemberDecorations(t.ID(), i)
		}
		// glslang wraps HLSL's structured buffers in blocks, which those of one type share under the first one's name.
		if len(t.Members) == 1 && (m.Name == "@data" || m.Name == "@count") {
			t.Name, m.Name = "", ""
		}
		t.Members[i], t.Holds, t.Scalars = m, t.Holds|m.Type.Holds, min(t.Scalars+m.Type.Scalars, Huge)
		if m.Type.Unknown != nil {
			t.Unknown = m.Type.Unknown
		}
	}
}
