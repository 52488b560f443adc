package randprog

import "github.com/lockstep/lockstep/spirv"

// matrices makes cooperative ones of one scope.
type matrices struct {
	*generator
	scope spirv.Scope
}

// matrixProduct multiplies matrices that it loads, and keeps or stores the result.
func (g *generator) matrixProduct() {
	if !g.converged || g.invocations%uint32(g.SubgroupSize) != 0 {
		return
	}
	g.enable("SPV_KHR_cooperative_matrix", spirv.CapabilityCooperativeMatrixKHR, spirv.CapabilityInt8, spirv.CapabilityFloat16)
	g.cooperates = true
	m := matrices{g, choose(g, spirv.ScopeSubgroup, spirv.ScopeSubgroup, spirv.ScopeWorkgroup)}
	side := func() uint32 { return choose(g, 1+g.rng.Uint32N(12), 8, 16, min(32, 2*uint32(g.SubgroupSize))) }
	rows, columns, depth := side(), side(), side()

	factor, sum, operands := g.b.Uint(8), g.types[u32], g.rng.Uint32N(4) // which of the factors are signed
	if g.oneIn(2) {
		factor, sum, operands = g.b.Float(choose(g, 16, 32)), g.b.Float(choose(g, 16, 32, 32)), 0
	}
	a := m.load(factor, rows, depth, spirv.CooperativeMatrixUseMatrixAKHR)
	c := m.load(sum, rows, columns, spirv.CooperativeMatrixUseMatrixAccumulatorKHR)
	total := g.f.Variable(g.b.TypeOf(c), 0)
	g.f.Store(total, c)
	step := func() {
		b := m.load(factor, depth, columns, spirv.CooperativeMatrixUseMatrixBKHR)
		g.f.Store(total, g.f.Emit(spirv.OpCooperativeMatrixMulAddKHR, g.b.TypeOf(c), append(spirv.Words(a, b, g.f.Load(total)), operands)...))
	}
	if g.oneIn(2) {
		step()
	} else { // a loop over tiles, whose sums may cross barriers
		counter, trips := g.f.Variable(g.types[u32], 0), g.with(spirv.OpBitwiseAnd, g.pushConstant(), 3)
		g.f.Store(counter, g.word(0))
		g.f.Loop(func() spirv.ID { return g.test(spirv.OpULessThanEqual, g.f.Load(counter), trips) }, func(_, _ spirv.ID) {
			g.nested(true, func() {
				for range 1 + g.rng.IntN(2) {
					step()
				}
				if g.oneIn(2) {
					g.barrier(g.sharing)
				}
			})
		}, func() { g.f.Store(counter, g.with(spirv.OpIAdd, g.f.Load(counter), 1)) })
	}

	length := g.f.Op(spirv.OpCooperativeMatrixLengthKHR, g.types[u32], g.b.TypeOf(c))
	component := g.f.Load(g.f.AccessChain(sum, total, g.op(spirv.OpUMod, g.pick(u32), length)))
	if sum == g.b.Float(16) {
		component = g.f.Op(spirv.OpFConvert, g.b.Float(32), component)
	}
	if sum != g.types[u32] {
		component = g.f.Op(spirv.OpBitcast, g.types[u32], component)
	}
	g.keep(value{id: component, kind: u32})
	m.store(g.f.Load(total), max(rows, columns))
}

func (m matrices) matrixType(component spirv.ID, rows, columns uint32, use spirv.CooperativeMatrixUse) spirv.ID {
	return m.b.Unique(spirv.OpTypeCooperativeMatrixKHR, 0, spirv.Words(component, m.word(uint32(m.scope)), m.word(rows), m.word(columns), m.word(uint32(use)))...)
}

// load reads integers as they are, and makes small floats of bytes, as other bits might be NaN.
func (m matrices) load(component spirv.ID, rows, columns uint32, use spirv.CooperativeMatrixUse) spirv.ID {
	const longest = 32 // of a row or a column
	a, stride := m.source, 4*m.rng.Uint32N(8)
	if s := m.shared[0]; !m.sharing.owned && m.sharing.atomic == 0 && s.length > stride*longest+2*longest {
		a = s
	}
	first := m.with(spirv.OpBitwiseAnd, m.uniformly(func() spirv.ID { return m.pick(u32) }), longest-4)
	read := func(component spirv.ID) spirv.ID {
		return m.f.Op(spirv.OpCooperativeMatrixLoadKHR, m.matrixType(component, rows, columns, use), m.element(a, first), m.word(m.rng.Uint32N(2)), m.word(stride))
	}
	if m.b.Def(component).Op == spirv.OpTypeInt {
		x := read(component)
		return choose(m.generator, x, m.op(spirv.OpIAdd, x, x), m.op(spirv.OpSNegate, x))
	}
	scale := m.b.Constant(m.b.Float(16), 0x2555) // about a 48th
	if component != m.b.Float(16) {
		scale = m.f.Op(spirv.OpFConvert, component, scale)
	}
	return m.op(spirv.OpMatrixTimesScalar, m.f.Op(spirv.OpConvertSToF, m.matrixType(component, rows, columns, use), read(m.b.Uint(8))), scale)
}

// store gives each matrix of the dispatch a place of its own, in a new buffer.
func (m matrices) store(matrix spirv.ID, side uint32) {
	stride, sharers := (side+3)/4*4, uint32(m.SubgroupSize)
	if m.scope == spirv.ScopeWorkgroup {
		sharers = m.invocations
	}
	count := m.hashes.length / sharers
	// With quads, a subgroup is no run of local indices.
	if count*side*stride > 1<<14 || m.quads == spirv.ExecutionModeDerivativeGroupQuadsKHR {
		return
	}
	first := m.with(spirv.OpIMul, m.with(spirv.OpUDiv, m.globalIndex(), sharers), side*stride)
	to := m.element(m.declareBuffer(u32, 1, count*side*stride, false), first)
	m.f.Op(spirv.OpCooperativeMatrixStoreKHR, 0, to, matrix, m.word(m.rng.Uint32N(2)), m.word(stride))
}
