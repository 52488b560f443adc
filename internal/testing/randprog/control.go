package randprog

import (
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

const (
	// A number below statementChoices picks a statement. The lowest pick those that hold others.
	statementChoices     = 32
	firstSimpleStatement = 7

	maxDepth = 6
	// maxRepeats bounds how often one invocation runs any statement.
	maxRepeats = 96
)

// A place is what the generator knows of where the next statement goes.
type place struct {
	f         *spirv.FunctionBuilder
	values    []value
	variables []value // pointers
	arrays    []array

	depth, repeats int
	// converged says that the whole workgroup gets here together, so a barrier may come.
	converged   bool
	onlyUniform bool
	// The jumps that any invocation may take alone, since they skip no barrier.
	breakTo, continueTo spirv.ID
	mayReturn           bool
	returns             bool // a value
}

func (g *generator) declareLocals() {
	for range 1 + g.rng.IntN(3) {
		k := g.anyKind()
		v := value{id: g.f.Variable(g.types[k], 0), kind: k}
		g.f.Store(v.id, g.operand(k))
		g.variables = append(g.variables, v)
	}
	for range g.rng.IntN(3) {
		g.declareArray()
	}
}

func (g *generator) statement() {
	g.fuel--
	n := g.rng.IntN(statementChoices)
	if g.oneIn(3) {
		n = g.favourite
	}
	switch {
	case n < firstSimpleStatement && g.depth < maxDepth:
		choose(g, g.selection, g.selection, g.selection, g.loop, g.loop, g.loop, g.multiway, g.call)()
	case n < 9:
		g.jump()
	case n < 11 && g.converged:
		g.barrier(g.newSharing())
	case n < 14:
		g.assign()
	case n < 22:
		g.access()
	case n < 24 && (g.converged || !g.Portable):
		g.subgroupOperation()
	case n < 25 && !g.Portable:
		g.extension()
	case n < 26:
		g.packed()
	default:
		g.compute()
	}
}

func (g *generator) assign() {
	if v := choose(g, g.variables...); g.oneIn(2) {
		g.f.Store(v.id, g.expression(v.kind))
	} else {
		g.keep(value{id: g.f.Load(v.id), kind: v.kind})
	}
}

// nested runs build in a scope of its own, and leaves workgroup memory shared as it was.
func (g *generator) nested(converged bool, build func()) {
	outer, sharing := g.place, g.sharing
	g.values = slices.Clip(g.values)
	g.depth++
	g.converged = g.converged && converged
	build()
	if g.sharing != sharing {
		g.barrier(sharing)
	}
	g.place = outer
}

func (g *generator) statements() {
	for n := 1 + g.rng.IntN(5); n > 0 && g.fuel > 0; n-- {
		g.statement()
	}
}

// decider returns what build makes, and whether that is from uniform values alone.
func (g *generator) decider(build func() spirv.ID) (id spirv.ID, uniform bool) {
	if g.oneIn(3) {
		return g.uniformly(build), true
	}
	return build(), false
}

// selection makes an if, whose arms meet in a phi.
func (g *generator) selection() {
	cond, uniform := g.decider(g.condition)
	k := g.anyKind()
	phi := []spirv.ID{g.operand(k), g.f.Block()}
	var edges []spirv.ID
	arm := func() {
		var v spirv.ID
		g.nested(uniform, func() {
			if !g.oneIn(4) {
				g.statements()
			}
			v = g.expression(k)
		})
		edges = append(edges, v, g.f.Block())
	}
	if g.oneIn(2) {
		g.f.If(cond, arm, arm)
		phi = nil
	} else {
		g.f.If(cond, arm, nil)
	}
	g.keep(value{id: g.f.Op(spirv.OpPhi, g.types[k], append(phi, edges...)...), kind: k})
}

// jump makes a conditional break, continue or return, if any is allowed.
func (g *generator) jump() {
	var jumps []func()
	for _, label := range []spirv.ID{g.breakTo, g.continueTo} {
		if label != 0 {
			jumps = append(jumps, func() { g.f.Branch(label) })
		}
	}
	if g.mayReturn {
		jumps = append(jumps, g.leave)
	}
	if len(jumps) == 0 {
		g.compute()
		return
	}
	cond, _ := g.decider(g.condition)
	g.f.If(cond, func() {
		if g.oneIn(2) {
			g.nested(false, choose(g, g.compute, g.access, g.statement))
		}
		choose(g, jumps...)()
	}, nil)
}

func (g *generator) leave() {
	if g.returns {
		g.f.Return(g.operand(u32))
	} else {
		g.storeHash()
		g.f.Return(0)
	}
}

// multiway makes a switch, in which cases may share a body or fall through.
func (g *generator) multiway() {
	selector, uniform := g.decider(func() spirv.ID { return g.with(spirv.OpUMod, g.pick(u32), 6) })
	merge, labels := g.b.NewID(), make([]spirv.ID, 1+g.rng.IntN(4))
	for i := range labels {
		labels[i] = g.b.NewID()
	}
	operands, literals := spirv.Words(selector, merge), g.rng.Perm(8)
	cases := labels
	if g.oneIn(2) {
		operands[1], cases = uint32(labels[len(labels)-1]), labels[:len(labels)-1]
	}
	for i, label := range cases {
		operands = append(operands, uint32(literals[2*i]), uint32(label))
		if g.oneIn(4) {
			operands = append(operands, uint32(literals[2*i+1]), uint32(label))
		}
	}
	g.f.Emit(spirv.OpSelectionMerge, 0, uint32(merge), uint32(spirv.SelectionControlNone))
	g.f.Emit(spirv.OpSwitch, 0, operands...)
	converged := g.converged && uniform && g.oneIn(2)
	for _, label := range labels {
		g.f.Label(label)
		g.nested(converged, func() {
			if g.breakTo = 0; !converged {
				g.breakTo = merge
			}
			g.statements()
		})
		if !g.oneIn(4) {
			g.f.Branch(merge)
		}
	}
	g.f.Label(merge)
}

// A counter makes a loop end: it runs from start while test holds of it and limit, taking at most trips steps.
type counter struct {
	start, limit, stride spirv.ID
	test, step           spirv.Op
	trips                int
	uniform              bool
}

func (g *generator) newCounter() counter {
	trips := 1 + g.rng.Uint32N(6)
	c := counter{g.word(0), g.word(trips), g.word(1), choose(g, spirv.OpULessThan, spirv.OpSLessThan), spirv.OpIAdd, int(trips), true}
	switch g.rng.IntN(8) {
	case 0: // the stages of a tree
		c.start, c.limit, c.test, c.step = g.word(1<<trips>>1), g.word(0), spirv.OpUGreaterThan, spirv.OpShiftRightLogical
	case 1:
		c.start, c.limit, c.test, c.step = g.word(trips-1), g.word(0), spirv.OpSGreaterThanEqual, spirv.OpISub
	case 2: // the workgroup strides over an array
		c.start, c.stride, c.uniform = g.localIndex(), g.word(g.invocations), false
		c.limit = g.word(choose(g, trips*g.invocations, 1+g.rng.Uint32N(trips*g.invocations)))
	case 3, 4, 5:
		c.limit, c.uniform = g.decider(func() spirv.ID { return g.with(spirv.OpUMod, g.pick(u32), trips+1) })
		c.test = choose(g, c.test, spirv.OpINotEqual)
	case 6: // up to the edge of wrapping
		edge := choose[uint32](g, 1<<31-1, 1<<32-1, 1<<31+1, 2)
		c.start, c.limit, c.test = g.word(edge-trips), g.word(edge), spirv.OpINotEqual
	}
	return c
}

// loop makes a loop on phis, tested at its top or its bottom.
func (g *generator) loop() {
	c, k := g.newCounter(), g.anyKind()
	if g.repeats*(c.trips+1) > maxRepeats {
		g.compute()
		return
	}
	header, next, merge := g.b.NewID(), g.b.NewID(), g.b.NewID()
	stepped, updated := g.b.NewID(), g.b.NewID()
	initial, entry := g.operand(k), g.f.Block()
	g.f.Label(header)
	i := g.f.Op(spirv.OpPhi, g.types[u32], c.start, entry, stepped, next)
	carried := g.f.Op(spirv.OpPhi, g.types[k], initial, entry, updated, next)
	g.f.Emit(spirv.OpLoopMerge, 0, uint32(merge), uint32(next), uint32(spirv.LoopControlNone))
	g.f.Label(g.b.NewID())
	// An unequal limit could be missed after a first trip that was not tested.
	atTop := c.test == spirv.OpINotEqual || !g.oneIn(4)
	if atTop {
		inside := g.b.NewID()
		g.f.Op(spirv.OpBranchConditional, 0, g.test(c.test, i, c.limit), inside, merge)
		g.f.Label(inside)
	}
	own := []value{{id: carried, kind: k}, {i, u32, c.uniform}}
	g.nested(c.uniform && !g.oneIn(3), func() {
		g.values, g.repeats = append(g.values, own...), g.repeats*(c.trips+1)
		g.loopBody(merge, next)
	})
	g.f.Label(next)
	g.nested(false, func() {
		g.values = append(g.values, own...)
		g.f.Append(spirv.Instruction{Op: spirv.OpCopyObject, Type: g.types[k], Result: updated, Operands: spirv.Words(g.expression(k))})
	})
	g.f.Append(spirv.Instruction{Op: c.step, Type: g.types[u32], Result: stepped, Operands: spirv.Words(i, c.stride)})
	if !atTop {
		g.f.Op(spirv.OpBranchConditional, 0, g.test(c.test, stepped, c.limit), header, merge)
	}
	g.f.Branch(header)
	g.f.Label(merge)
	g.keep(own[0])
	g.keep(value{id: i, kind: u32})
}

func (g *generator) loopBody(breakTo, continueTo spirv.ID) {
	if !g.converged {
		g.breakTo, g.continueTo = breakTo, continueTo
		g.statements()
		return
	}
	sharing := g.sharing
	g.breakTo, g.continueTo = 0, 0
	g.statements()
	if g.oneIn(3) {
		g.f.If(g.uniformly(g.condition), func() {
			if here := g.sharing; here != sharing {
				g.barrier(sharing)
				g.sharing = here
			}
			g.f.Branch(choose(g, breakTo, continueTo))
		}, nil)
		g.statements()
	}
}

// call makes a function, and calls it once or twice.
func (g *generator) call() {
	calls, byReference := 1, choose(g, g.variables...)
	if 2*g.repeats <= maxRepeats {
		calls += g.rng.IntN(2)
	}
	f := g.b.Function(g.types[u32], g.types[u32], g.b.TypeOf(byReference.id))
	var result spirv.ID
	g.nested(g.oneIn(2), func() {
		g.place = place{
			f: f, depth: g.depth, repeats: g.repeats * calls, converged: g.converged, mayReturn: !g.converged, returns: true,
			values: []value{{id: f.Parameters[0], kind: u32}}, variables: []value{{id: f.Parameters[1], kind: byReference.kind}},
		}
		g.declareLocals()
		g.statements()
		g.jump()
		g.statements()
		result = g.pick(u32)
	})
	f.Return(result)
	for range calls {
		g.keep(value{id: g.f.Call(f.ID, g.operand(u32), byReference.id), kind: u32})
	}
}
