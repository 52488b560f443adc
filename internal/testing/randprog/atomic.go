package randprog

import "github.com/lockstep/lockstep/spirv"

func (g *generator) atomic(op spirv.Op, a array, index spirv.ID) spirv.ID {
	relaxed := g.word(0)
	operands := []spirv.ID{g.element(a, index), g.scopeOf(a), relaxed}
	if op == spirv.OpAtomicCompareExchange {
		operands = append(operands, relaxed, g.operand(u32))
	}
	return g.f.Op(op, g.types[u32], append(operands, g.operand(u32))...)
}

// update is an atomic on an element that nobody else touches, so its result is certain.
func (g *generator) update(a array, index spirv.ID) {
	if a.kind != u32 || a.components > 1 {
		g.write(a, index)
		return
	}
	if g.oneIn(3) {
		// Alone, the second try always succeeds, so a loop that gives up has a certain result too.
		g.keep(value{id: g.retry(choose(g, commutativeAtomics[:]...), a, index, choose[uint32](g, 0, 1, 2, 3)), kind: u32})
		return
	}
	op := choose(g, spirv.OpAtomicExchange, spirv.OpAtomicCompareExchange, choose(g, commutativeAtomics[:]...))
	g.keep(value{id: g.atomic(op, a, index), kind: u32})
}

// accumulate is a commutative atomic on an element that others update too.
func (g *generator) accumulate(op spirv.Op, a array, index spirv.ID) {
	if !g.Portable && g.oneIn(8) { // drivers may cut a long loop short
		g.retry(op, a, index, choose[uint32](g, 0, 1<<32-1))
	} else {
		g.atomic(op, a, index)
	}
}

// combine returns what a commutative atomic makes of two words.
func (g *generator) combine(op spirv.Op, old, x spirv.ID) spirv.ID {
	if extreme, ok := map[spirv.Op]spirv.GLSLOp{
		spirv.OpAtomicUMin: spirv.GLSLUMin, spirv.OpAtomicUMax: spirv.GLSLUMax, spirv.OpAtomicSMin: spirv.GLSLSMin, spirv.OpAtomicSMax: spirv.GLSLSMax,
	}[op]; ok {
		return g.glsl(extreme, old, x)
	}
	return g.op(map[spirv.Op]spirv.Op{
		spirv.OpAtomicIAdd: spirv.OpIAdd, spirv.OpAtomicISub: spirv.OpISub,
		spirv.OpAtomicAnd: spirv.OpBitwiseAnd, spirv.OpAtomicOr: spirv.OpBitwiseOr, spirv.OpAtomicXor: spirv.OpBitwiseXor,
	}[op], old, x)
}

// retry does a commutative atomic with a loop of compare-exchanges, which gives up after
// so many tries unless that is zero. It returns what the last try found, or else the count.
func (g *generator) retry(op spirv.Op, a array, index spirv.ID, tries uint32) spirv.ID {
	word, pointer, x := g.types[u32], g.element(a, index), g.operand(u32)
	scope, relaxed := g.scopeOf(a), g.word(0)
	load := func() spirv.ID { return g.f.Op(spirv.OpAtomicLoad, word, pointer, scope, relaxed) }
	guess := g.operand(u32)
	if g.oneIn(2) {
		guess = load()
	}
	header, next, merge, counted := g.b.NewID(), g.b.NewID(), g.b.NewID(), g.b.NewID()
	found, entry := g.b.NewID(), g.f.Block()
	g.f.Label(header)
	expected := g.f.Op(spirv.OpPhi, word, guess, entry, found, next)
	count := g.f.Op(spirv.OpPhi, word, g.word(1), entry, counted, next)
	g.f.Emit(spirv.OpLoopMerge, 0, uint32(merge), uint32(next), uint32(spirv.LoopControlNone))
	g.f.Label(g.b.NewID())
	if g.oneIn(3) {
		expected = load()
	}
	operands := spirv.Words(pointer, scope, relaxed, relaxed, g.combine(op, expected, x), expected)
	g.f.Append(spirv.Instruction{Op: spirv.OpAtomicCompareExchange, Type: word, Result: found, Operands: operands})
	if g.oneIn(2) {
		g.f.Op(spirv.OpBranchConditional, 0, g.test(spirv.OpIEqual, found, expected), merge, next)
	} else {
		g.f.Op(spirv.OpBranchConditional, 0, g.test(spirv.OpINotEqual, found, expected), next, merge)
	}
	g.f.Label(next)
	g.f.Append(spirv.Instruction{Op: spirv.OpIAdd, Type: word, Result: counted, Operands: spirv.Words(count, g.word(1))})
	if tries == 0 {
		g.f.Branch(header)
	} else {
		g.f.Op(spirv.OpBranchConditional, 0, g.test(spirv.OpULessThan, count, g.word(tries)), header, merge)
	}
	g.f.Label(merge)
	return choose(g, found, found, found, count)
}

func (g *generator) scopeOf(a array) spirv.ID {
	if a.buffer {
		return g.word(uint32(spirv.ScopeDevice))
	}
	return g.word(uint32(spirv.ScopeWorkgroup))
}
