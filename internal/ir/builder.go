package ir

import (
	"math"

	"github.com/lockstep/lockstep/internal/base/slab"
)

// Builder appends instructions to a body, folding arithmetic on constants.
type Builder struct {
	F    *Func
	Site SiteID   // given to each new instruction
	Body []*Instr // being built

	// Instructions and their operands are cut from slabs, which halves compile time.
	instrs slab.Of[Instr]
	values slab.Of[Value]
}

// NewBuilder returns a builder with an empty body.
func NewBuilder(f *Func) *Builder { return &Builder{F: f} }

// Values returns a copy of values that the builder owns.
func (b *Builder) Values(values ...Value) []Value { return b.values.List(values...) }

// Emit appends an instruction that has no results yet.
func (b *Builder) Emit(op Op, imm uint64, args ...Value) *Instr {
	in := &b.instrs.Make(1)[0]
	in.setOp(op)
	in.Site, in.Imm, in.Args = b.Site, imm, b.Values(args...)
	b.Body = appendDoubling(b.Body, in)
	return in
}

// AddResult gives in one more result.
func (b *Builder) AddResult(in *Instr, t Type) Value {
	v := b.F.NewValue(t, in)
	if in.Results == nil {
		in.Results = b.Values(v)
	} else {
		in.Results = append(in.Results, v)
	}
	return v
}

// Op returns the result of an arithmetic operation other than the four that Convert takes.
func (b *Builder) Op(op Op, args ...Value) Value {
	t := b.F.Type(args[0])
	switch op {
	case OpSelect:
		t = b.F.Type(args[1])
	case OpFWiden, OpPack:
		t = B64
	case OpFNarrow, OpLow, OpHigh:
		t = B32
	}
	if op.IsComparison() {
		t = Bool
	}
	return b.Typed(op, t, args...)
}

// Convert returns the result of OpSToF, OpUToF, OpFToS or OpFToU.
func (b *Builder) Convert(op Op, to Type, v Value) Value { return b.Typed(op, to, v) }

// Typed returns the result, of type t, of any arithmetic operation.
func (b *Builder) Typed(op Op, t Type, args ...Value) Value {
	var known [3]uint64
	for i, arg := range args {
		bits, ok := b.F.Constant(arg)
		if !ok {
			return b.AddResult(b.Emit(op, 0, args...), t)
		}
		if op == OpSelect {
			return args[2-bits]
		}
		known[i] = bits
	}
	return b.F.Const(t, Eval(op, t, b.F.Type(args[0]), known[0], known[1], known[2]))
}

// Bool returns a constant.
func (b *Builder) Bool(x bool) Value {
	if x {
		return b.F.Const(Bool, 1)
	}
	return b.F.Const(Bool, 0)
}

// U32 returns a constant.
func (b *Builder) U32(x uint32) Value { return b.F.Const(B32, uint64(x)) }

// U64 returns a constant.
func (b *Builder) U64(x uint64) Value { return b.F.Const(B64, x) }

// F32 returns a constant.
func (b *Builder) F32(x float32) Value { return b.U32(math.Float32bits(x)) }

// F64 returns a constant.
func (b *Builder) F64(x float64) Value { return b.U64(math.Float64bits(x)) }

// Not inverts every bit of v.
func (b *Builder) Not(v Value) Value { return b.Op(OpXor, v, b.F.Const(b.F.Type(v), math.MaxUint64)) }

// Get reads a variable.
func (b *Builder) Get(v Var) Value { return b.AddResult(b.Emit(OpGet, uint64(v)), b.F.Vars[v]) }

// Set writes a variable.
func (b *Builder) Set(v Var, x Value) { b.Emit(OpSet, uint64(v), x) }

// Address is the first three arguments of a memory operation.
type Address struct{ Region, Index, Offset Value }

func (b *Builder) access(op Op, imm uint64, a Access, at Address, data []Value) *Instr {
	var args [ArgData + 4]Value
	in := b.Emit(op, imm, append(append(args[:0], at.Region, at.Index, at.Offset), data...)...)
	in.Access = &a
	return in
}

// ElementType returns the type of the values that a moves.
func (a *Access) ElementType() Type {
	if a.Size == 8 {
		return B64
	}
	return B32
}

// Load reads count consecutive elements.
func (b *Builder) Load(a Access, at Address, count int) []Value {
	in := b.access(OpLoad, 0, a, at, nil)
	for range count {
		b.AddResult(in, a.ElementType())
	}
	return in.Results
}

// Store writes consecutive elements.
func (b *Builder) Store(a Access, at Address, elements ...Value) {
	b.access(OpStore, 0, a, at, elements)
}

// Atomic appends an OpAtomic of the given kind and returns the old value.
func (b *Builder) Atomic(kind Op, a Access, at Address, operands ...Value) Value {
	a.Flags |= Atomic
	return b.AddResult(b.access(OpAtomic, uint64(kind), a, at, operands), a.ElementType())
}

// Terminated reports whether the body has its terminator.
func (b *Builder) Terminated() bool {
	return len(b.Body) > 0 && b.Body[len(b.Body)-1].Op.IsTerminator()
}

// Exit ends the body by leaving target.
func (b *Builder) Exit(target *Instr, results ...Value) {
	b.Emit(OpExit, 0, results...).Target = target
}

// Repeat ends the body by starting loop again.
func (b *Builder) Repeat(loop *Instr, params ...Value) { b.Emit(OpRepeat, 0, params...).Target = loop }

// Nested returns what build appends, and leaves the builder's body and site as they were.
func (b *Builder) Nested(build func()) []*Instr {
	outer, site := b.Body, b.Site
	b.Body = nil
	build()
	inner := b.Body
	b.Body, b.Site = outer, site
	return inner
}

// bodyOf builds a body of construct, and ends it with the terminator end unless build did.
func (b *Builder) bodyOf(construct *Instr, end Op, build func()) []*Instr {
	return b.Nested(func() {
		if build != nil {
			build()
		}
		if !b.Terminated() {
			b.Emit(end, 0).Target = construct
		}
	})
}

// If appends an If without results. Either function may be nil.
func (b *Builder) If(cond Value, then, otherwise func()) {
	in := b.Emit(OpIf, 0, cond)
	in.Body = b.bodyOf(in, OpExit, then)
	in.Else = b.bodyOf(in, OpExit, otherwise)
}

// Choose appends an If whose results are what then or otherwise returns.
func (b *Builder) Choose(cond Value, then, otherwise func() []Value) []Value {
	in := b.Emit(OpIf, 0, cond)
	in.Body = b.Nested(func() { b.Exit(in, then()...) })
	in.Else = b.Nested(func() { b.Exit(in, otherwise()...) })
	for _, v := range in.Body[len(in.Body)-1].Args {
		b.AddResult(in, b.F.Type(v))
	}
	return in.Results
}

// Block appends a Block without results, which exits at the end of build.
func (b *Builder) Block(build func(block *Instr)) {
	in := b.Emit(OpBlock, 0)
	in.Body = b.bodyOf(in, OpExit, func() { build(in) })
}

// Loop appends a Loop without parameters or results, which repeats at the end of build.
func (b *Builder) Loop(build func(loop *Instr)) {
	in := b.Emit(OpLoop, 0)
	in.Body = b.bodyOf(in, OpRepeat, func() { build(in) })
}
