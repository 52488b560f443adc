package randprog

import "github.com/lockstep/lockstep/spirv"

// This file makes what kernels do with quantised numbers.

// packed takes narrow fields out of words or records, and computes with them.
func (g *generator) packed() {
	choose(g, g.dequantise, g.dotProduct, g.regroup, g.readRecord, g.chain, g.readRagged)()
}

// field returns a few bits of a word.
func (g *generator) field() spirv.ID {
	word := g.pick(u32)
	if g.oneIn(3) {
		word = g.with(spirv.OpBitwiseAnd, word, choose[uint32](g, 0x0f0f0f0f, 0xffff, 0x3f3f3f3f))
	}
	word = g.with(spirv.OpShiftRightLogical, word, choose[uint32](g, 0, 4, 8, 12, 16, 24, 28, 29))
	if g.oneIn(5) {
		return word
	}
	return g.with(spirv.OpBitwiseAnd, word, choose[uint32](g, 1, 3, 7, 12, 15, 15, 31, 255))
}

func (g *generator) dequantise() {
	q := g.field()
	if g.oneIn(3) {
		spare := choose[uint32](g, 16, 24, 28)
		q = g.with(spirv.OpShiftRightArithmetic, g.with(spirv.OpShiftLeftLogical, q, spare), spare)
	}
	x := g.f.Op(spirv.OpConvertSToF, g.types[f32], g.with(spirv.OpISub, q, choose[uint32](g, 0, 0, 8)))
	g.keep(value{id: g.tame(f32, g.op(choose(g, spirv.OpFSub, spirv.OpFMul), x, g.constant(f32))), kind: f32})
}

func (g *generator) dotProduct() {
	g.b.Capability(spirv.CapabilityDotProduct)
	g.b.Capability(spirv.CapabilityDotProductInput4x8BitPacked)
	g.b.Extension("SPV_KHR_integer_dot_product")
	bytes := func() spirv.ID {
		return g.with(spirv.OpBitwiseAnd, g.op(spirv.OpIMul, g.operand(u32), g.word(0x9e3779b1)), choose[uint32](g, 0x0f0f0f0f, 1<<32-1))
	}
	// The last operand is the format, 4x8Bit.
	dot := g.f.Op(choose(g, spirv.OpSDot, spirv.OpUDot, spirv.OpSUDot), g.types[u32], bytes(), bytes(), 0)
	g.keep(value{id: g.op(spirv.OpIAdd, dot, g.operand(u32)), kind: u32})
}

// regroup joins two fields of one word, which may overlap or leave a gap.
func (g *generator) regroup() {
	word, cut := g.pick(u32), choose[uint32](g, 4, 8, 16)
	low := g.with(spirv.OpBitwiseAnd, word, 1<<choose(g, cut, cut, cut+1, cut-1)-1)
	high := g.with(spirv.OpShiftLeftLogical, g.with(spirv.OpShiftRightLogical, word, cut), cut)
	g.keep(value{id: g.op(choose(g, spirv.OpBitwiseOr, spirv.OpIAdd), low, high), kind: u32})
}

// readRecord reads neighbouring elements of records of odd lengths, each of which a few invocations share.
func (g *generator) readRecord() {
	a, sharers := choose(g, g.sources...), choose[uint32](g, 1, 2, 4, 8)
	length, each := choose[uint32](g, 3, 9, 17), 1+g.rng.Uint32N(4)
	place := g.with(spirv.OpIMul, g.with(spirv.OpUMod, g.localIndex(), sharers), choose(g, 0, each))
	first := g.affine(g.with(spirv.OpUDiv, g.localIndex(), sharers), length, place)
	inside := g.invocations/sharers*length+(sharers+1)*each < a.length
	for k := range each {
		index := g.with(spirv.OpIAdd, first, k)
		if !inside && !(g.OutOfBounds && a.buffer) {
			index = g.with(spirv.OpUMod, index, a.length)
		}
		g.read(a, index)
	}
	if a.kind == u32 && !g.Portable && g.oneIn(2) { // the last word holds two float16
		pair := g.f.GLSL(spirv.GLSLUnpackHalf2x16, g.b.Vector(g.types[f32], 2), g.values[len(g.values)-1].id)
		g.keep(value{id: g.f.Extract(g.types[f32], pair, g.rng.Uint32N(2)), kind: f32})
	}
}

// chain makes a counted loop, each trip of which waits on a long polynomial of its own.
func (g *generator) chain() {
	trips := choose[uint32](g, 18, 20, 21, 24)
	if g.Portable || g.repeats > 1 {
		g.dequantise()
		return
	}
	sum, counter, scale := g.f.Variable(g.types[f32], 0), g.f.Variable(g.types[u32], 0), g.clamp(f32, g.pick(f32), -1, 1)
	g.f.Store(sum, scale)
	g.f.Store(counter, g.word(0))
	g.f.Loop(func() spirv.ID { return g.test(spirv.OpULessThan, g.f.Load(counter), g.word(trips)) }, func(_, _ spirv.ID) {
		x := g.f.Op(spirv.OpConvertUToF, g.types[f32], g.f.Load(g.element(g.source, g.f.Load(counter))))
		for range 30 {
			x = g.glsl(spirv.GLSLFma, x, scale, g.float(f32, g.rng.NormFloat64()))
		}
		g.f.Store(sum, g.glsl(spirv.GLSLFma, g.f.Load(sum), g.float(f32, 0.5), x))
	}, func() { g.f.Store(counter, g.with(spirv.OpIAdd, g.f.Load(counter), 1)) })
	g.keep(value{id: g.f.Load(sum), kind: f32})
}

// readRagged walks along a row of blocks in steps, of which the first invocations take one more, and then reads what follows.
func (g *generator) readRagged() {
	a, each, shift := choose(g, g.sources...), choose[uint32](g, 1, 2, 8), g.rng.Uint32N(6)
	row := g.with(spirv.OpBitwiseAnd, g.pushConstant(), choose[uint32](g, 0x3f, 0x60, 0x60))
	column, end := g.f.Variable(g.types[u32], 0), each*(g.invocations+g.rng.Uint32N(g.invocations))
	fetch := func() spirv.ID {
		block := g.with(spirv.OpShiftRightLogical, g.op(spirv.OpIAdd, row, g.f.Load(column)), shift)
		return g.glsl(spirv.GLSLUMin, block, g.word(a.length-1))
	}
	g.f.Store(column, g.with(spirv.OpIMul, g.localIndex(), each))
	g.f.Loop(func() spirv.ID { return g.test(spirv.OpULessThan, g.f.Load(column), g.word(end)) },
		func(_, _ spirv.ID) { g.nested(false, func() { g.read(a, fetch()) }) },
		func() { g.f.Store(column, g.with(spirv.OpIAdd, g.f.Load(column), each*g.invocations)) })
	g.f.If(g.test(spirv.OpULessThan, g.localIndex(), g.word(g.rng.Uint32N(g.invocations))),
		func() { g.nested(false, func() { g.read(a, fetch()) }) }, nil)
}
