// Package ir defines the intermediate representation that every CPU engine runs.
//
// A Func is the program of one invocation: SSA on scalars, with all calls
// inlined and structured control flow. Values are untyped bit patterns of 1, 32
// or 64 bits, and each operation says how it reads them, so there are no
// bitcasts. Narrower integers and float16 live in 32 bits, and lowering wraps
// or rounds them.
//
// # Control flow
//
// If, Block and Loop are constructs: instructions with bodies. Each body ends
// in exactly one terminator, Exit or Repeat, whose Target is an enclosing
// construct. Scope is lexical: a value leaves a construct only as one of its
// Results. The function's own body has no terminator.
//
// Reconvergence is maximal. Invocations that exit a construct wait at its end
// for all that entered it with them, and those that repeat a loop wait for the
// rest of the iteration. That decides which lanes are active in a subgroup
// operation.
//
// # Memory
//
// A pointer is a region and an address in it. See Access.
package ir

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Type is the width of a value.
type Type uint8

// The types.
const (
	Bool Type = iota + 1
	B32
	B64
)

// Mask returns the value of type t with every bit set.
func (t Type) Mask() uint64 { return [...]uint64{Bool: 1, B32: 1<<32 - 1, B64: 1<<64 - 1}[t] }

// Value names an SSA value of a Func. Zero is no value.
type Value int32

// Var names a mutable variable of a Func. Variables spare producers from
// building SSA; the ssa pass removes them, and no engine sees one.
type Var int32

// Instr is an instruction. The comment of each Op says which fields it uses.
type Instr struct {
	Op      Op
	Site    SiteID
	Imm     uint64
	Args    []Value
	Results []Value
	Access  *Access // of memory operations, barriers and fences; shared, so never modified
	Target  *Instr  // of a terminator
	*Construct
}

// Construct is the part of an instruction that only constructs need. It is apart
// because a pass over a large function is bound by the memory that it reads.
type Construct struct {
	Params     []Value // of a Loop
	Body, Else []*Instr
}

// noConstruct lets any instruction's Construct be read. It is shared, so never modified.
var noConstruct Construct

// NewInstr returns an instruction that is in no body.
func NewInstr(op Op, site SiteID, imm uint64) *Instr {
	in := &Instr{Site: site, Imm: imm}
	in.setOp(op)
	return in
}

func (in *Instr) setOp(op Op) {
	if in.Op, in.Construct = op, &noConstruct; op.IsConstruct() {
		in.Construct = new(Construct)
	}
}

// Result returns the instruction's first result.
func (in *Instr) Result() Value { return in.Results[0] }

// SiteID indexes Func.Sites. Site zero is unknown.
type SiteID int32

// Site is where an instruction came from, one for each inlined copy.
type Site struct {
	Position    diag.Position // zero where the module has no lines
	Instruction int           // index in the SPIR-V module
	Function    string
	Caller      SiteID // the call that this copy was inlined at
}

// Check describes what an OpCheck, OpTaint or OpUndef reports.
type Check struct {
	Kind diag.Kind
	// Message names the fault. In it, "{0}" to "{3}" stand for the values of an
	// OpCheck as unsigned integers, "{0:s}" as signed ones and "{0:f}" as floats.
	Message string
	// Robustness is the class of descriptor whose robustness would make an access out
	// of bounds harmless. It is zero for the memory that no robustness covers.
	Robustness Classes
	Cause      Cause
}

// Cause singles out a fault whose report differs from the others of its kind.
type Cause uint8

// The causes.
const (
	NoImage           Cause = iota + 1 // an element of an array of descriptors has no image of its variable's type
	VaryingDescriptor                  // an index into such an array lacks the decoration NonUniform
	DanglingAddress                    // a device address is in no live memory; the values are its high and low words
)

// Trap is the Kind of a Check that is no fault, but a call to whoever runs the kernel.
const Trap diag.Kind = "trap"

// Func is a compute kernel.
type Func struct {
	Name         string
	Size         [3]uint32 // of a workgroup
	SubgroupSize uint32    // subgroups are consecutive runs of the local invocation index
	Squares      bool      // the shader sees other local IDs than the built-ins give: see LocalID
	Groups       [3]uint32 // of every dispatch that will run it, or zeros
	Order        uint64    // the engine.Order of its subgroups, which then run one after another unless it is zero
	Robust       bool      // no dispatch will want to hear of accesses out of bounds
	Body         []*Instr
	Vars         []Type
	Regions      []Region // region zero is the empty one that null pointers name
	Sites        []Site
	Checks       []Check

	values    []valueInfo
	constants [B64 + 1]map[uint64]Value // by type
	builtins  [NumBuiltins]Value
	overflow  RegionID
}

type valueInfo struct {
	def *Instr
	typ Type
}

// NewFunc returns an empty kernel.
func NewFunc(name string, size [3]uint32, subgroupSize uint32) *Func {
	return &Func{
		Name: name, Size: size, SubgroupSize: subgroupSize,
		Regions:   []Region{{Name: "null"}},
		Sites:     []Site{{}},
		values:    make([]valueInfo, 1, 256),
		constants: [...]map[uint64]Value{Bool: {}, B32: make(map[uint64]Value, 32), B64: {}},
	}
}

// Invocations returns the number of invocations in a workgroup.
func (f *Func) Invocations() int { return int(f.Size[0] * f.Size[1] * f.Size[2]) }

// LocalID returns the local ID by which the shader knows an invocation. With
// Squares, each four consecutive invocations are a square of two by two.
func (f *Func) LocalID(i uint32) [3]uint32 {
	width, height := f.Size[0], f.Size[1]
	if f.Squares {
		within := i % (2 * width)
		i += i>>1&1*width + within>>2<<1 + i&1 - within
	}
	return [3]uint32{i % width, i / width % height, i / width / height}
}

// NumValues returns the length of a slice that any Value can index.
func (f *Func) NumValues() int { return len(f.values) }

// Type returns the type of v.
func (f *Func) Type(v Value) Type { return f.values[v].typ }

// Def returns the instruction that has v among its Results or Params.
func (f *Func) Def(v Value) *Instr { return f.values[v].def }

// SetDef records that v now belongs to def.
func (f *Func) SetDef(v Value, def *Instr) { f.values[v].def = def }

// Grow makes room for n more values.
func (f *Func) Grow(n int) { f.values = slices.Grow(f.values, n) }

// NewValue returns a fresh value, for the caller to add to def's Results or Params.
func (f *Func) NewValue(t Type, def *Instr) Value {
	f.values = appendDoubling(f.values, valueInfo{def, t})
	return Value(len(f.values) - 1)
}

// NewVar returns a fresh variable. Reading it before any OpSet gives zero.
func (f *Func) NewVar(t Type) Var {
	f.Vars = append(f.Vars, t)
	return Var(len(f.Vars) - 1)
}

// AddRegion declares a region.
func (f *Func) AddRegion(r Region) RegionID {
	f.Regions = append(f.Regions, r)
	return RegionID(len(f.Regions) - 1)
}

// Overflow returns the Private region for variables that do not become values.
// The first call declares it, so one must come before code counts the regions.
func (f *Func) Overflow() RegionID {
	if f.overflow == 0 {
		f.overflow = f.AddRegion(Region{Name: "variables", Space: Private})
	}
	return f.overflow
}

// AddSite declares a site.
func (f *Func) AddSite(s Site) SiteID {
	f.Sites = appendDoubling(f.Sites, s)
	return SiteID(len(f.Sites) - 1)
}

// AddCheck declares a check and returns the Imm that names it.
func (f *Func) AddCheck(c Check) uint64 {
	f.Checks = append(f.Checks, c)
	return uint64(len(f.Checks) - 1)
}

// Const returns the constant of type t with the low bits of bits.
func (f *Func) Const(t Type, bits uint64) Value {
	bits &= t.Mask()
	v, ok := f.constants[t][bits]
	if !ok {
		v = f.leaf(OpConst, t, 0, bits)
		f.constants[t][bits] = v
	}
	return v
}

// Builtin returns the value of an input.
func (f *Func) Builtin(b Builtin) Value {
	if f.builtins[b] == 0 {
		f.builtins[b] = f.leaf(OpBuiltin, B32, 0, uint64(b))
	}
	return f.builtins[b]
}

// Undef returns a value that was never set, for the reason that check gives.
func (f *Func) Undef(t Type, site SiteID, check uint64) Value { return f.leaf(OpUndef, t, site, check) }

func (f *Func) leaf(op Op, t Type, site SiteID, imm uint64) Value {
	in := NewInstr(op, site, imm)
	in.Results = []Value{f.NewValue(t, in)}
	return in.Result()
}

// Constant returns the bits of v if it is a constant.
func (f *Func) Constant(v Value) (bits uint64, ok bool) {
	def := f.Def(v)
	return def.Imm, def.Op == OpConst
}

// appendDoubling is append, which grows a long slice by only a quarter, and so allocates five times its final size.
func appendDoubling[T any](list []T, x T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, x)
}

// Walk calls visit for each instruction of body in program order, a construct
// before its bodies.
func Walk(body []*Instr, visit func(*Instr)) {
	for _, in := range body {
		visit(in)
		if in.Op.IsConstruct() {
			Walk(in.Body, visit)
			Walk(in.Else, visit)
		}
	}
}

// Builtin names an input. The others, such as the global id, are computed from these.
type Builtin uint8

// The inputs. Adding an axis to an X gives its Y or Z.
const (
	LocalIndex Builtin = iota
	LocalX
	LocalY
	LocalZ
	GroupX
	GroupY
	GroupZ
	GroupsX // the number of workgroups in the dispatch
	GroupsY
	GroupsZ
	NumBuiltins
)
