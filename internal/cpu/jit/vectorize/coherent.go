package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// A condition such as "i < n", with i affine, nearly always goes the same way in
// all lanes, and scalar code can tell when it does. So the code that it guards
// is compiled twice: without masks for that case, and out of line for the rest.

// maxCopies bounds the instructions of a function that are compiled twice.
const maxCopies = 4000

// maxConditionDepth bounds the nesting of the conditions that are taken apart.
const maxConditionDepth = 8

// isKnown reports whether each lane of cond is a constant.
func (c *compiler) isKnown(cond ir.Value) bool {
	x := c.values[cond]
	return x != nil && x.test == nil && allConstant(x.masks)
}

// worthCopying reports whether to compile body once more, for when cond equals
// want in all lanes, and if so charges for it.
func (c *compiler) worthCopying(cond ir.Value, want bool, body []*ir.Instr) bool {
	if !allConstant(c.active) || allArithmetic(body[:len(body)-1]) || !c.canRequireAll(cond, want, maxConditionDepth) || c.isKnown(cond) {
		return false
	}
	return c.charge(body)
}

// charge takes the size of body from what may still be compiled twice, if that much is left.
func (c *compiler) charge(body []*ir.Instr) bool {
	size := c.contents(body...).size
	if size > c.copies {
		return false
	}
	c.copies -= size
	return true
}

// coherentIf compiles a varying If.
func (c *compiler) coherentIf(fr *frame) {
	in := fr.in
	likely := len(in.Body) >= len(in.Else)
	if !c.worthCopying(in.Args[0], likely, arm(in, likely)) {
		c.maskedIf(fr)
		return
	}
	divergent := c.NewLabel()
	c.requireAll(in.Args[0], likely, divergent)
	c.under(c.active, arm(in, likely))
	c.Cold(divergent, func() { c.maskedIf(fr) })
}

// coherentGuard returns the guard of a loop that only that guard splits, if
// nothing before it in the body has an effect and it depends on no vector.
func (c *compiler) coherentGuard(loop *ir.Instr) *ir.Instr {
	if !c.shape.Split(loop) || c.shape.Deferred(loop) || !allConstant(c.active) {
		return nil
	}
	at := slices.IndexFunc(loop.Body, func(in *ir.Instr) bool {
		return !in.Op.IsArithmetic() && (in.Op != ir.OpLoad || in.Access.Flags&ir.Invariant == 0)
	})
	guard := loop.Body[at]
	if !guard.Op.IsConstruct() || !c.isGuard(guard) || c.shape.Uniform(guard.Args[0]) {
		return nil
	}
	for _, in := range loop.Body[at+1:] {
		if in.Op.IsConstruct() && c.shape.Leaks(in) && !(c.isGuard(in) && c.shape.Uniform(in.Args[0]) && len(in.Body)+len(in.Else) == 2) {
			return nil
		}
	}
	if !c.staysAffine(guard.Args[0], loop.Body[:at], maxConditionDepth) || !c.charge(loop.Body) {
		return nil
	}
	return guard
}

// staysAffine guesses whether v, which prefix may be about to compute, needs no vector.
func (c *compiler) staysAffine(v ir.Value, prefix []*ir.Instr, depth int) bool {
	def := c.f.Def(v)
	switch {
	case c.shape.Uniform(v):
		return true
	case slices.Contains(prefix, def):
		logical := c.f.Type(v) == ir.Bool && isInteger(def.Op)
		return (isLinear(def.Op) || logical) && depth > 0 &&
			!slices.ContainsFunc(def.Args, func(arg ir.Value) bool { return !c.staysAffine(arg, prefix, depth-1) })
	case c.f.Type(v) != ir.B32 || def.Op.IsConstruct():
		return false
	}
	return c.word(v, 0, 0).isAffine()
}

// coherentLoop compiles a loop without masks, which hands over to a masked one
// in the iteration where its lanes part.
func (c *compiler) coherentLoop(fr *frame, guard *ir.Instr) {
	in, cond, leave := fr.in, guard.Args[0], !isEmpty(guard, guard.Body)
	masked, handover := c.NewLabel(), c.newCells(in.Params, c.Phi)
	fr.head, fr.params = c.NewLabel(), c.newParams(in)
	fr.guard, fr.bail = guard, func() {
		some, mixed := c.NewLabel(), c.NewLabel()
		c.requireAll(cond, !leave, some)
		c.Cold(some, func() {
			if leaving := arm(guard, leave); len(leaving) == 1 {
				c.requireAll(cond, leave, mixed)
				c.under(c.active, leaving)
			}
			c.Place(mixed)
			c.assign(handover, in.Params)
			c.Jump(masked)
		})
	}
	c.openQueues(fr)
	c.assign(fr.params, in.Args)
	c.Loop(fr.head, func() {
		c.bind(fr.params)
		c.run(in.Body)
	})
	fr.guard, c.active = nil, fr.entry
	c.Cold(masked, func() {
		c.bind(handover)
		c.maskedLoop(fr, in.Params)
	})
}

// canRequireAll reports whether requireAll is likely to pass, and cheap.
func (c *compiler) canRequireAll(cond ir.Value, want bool, depth int) bool {
	def := c.f.Def(cond)
	switch {
	case c.shape.Uniform(cond):
		return true
	case c.values[cond] == nil || depth == 0: // from a slot, so its operands are gone
		return false
	case def.Op == ir.OpAnd && want, def.Op == ir.OpOr && !want:
		return c.canRequireAll(def.Args[0], want, depth-1) && c.canRequireAll(def.Args[1], want, depth-1)
	}
	op, a, b, ok := c.relation(cond, want)
	return ok && (op >= ir.OpULt || op == ir.OpNe && c.shape.Uniform(b)) && c.divisions[a]+c.divisions[b] == 0 &&
		c.mayBeRegular(a, maxRegularDepth, nil) && c.mayBeRegular(b, maxRegularDepth, nil)
}

// requireAll goes on only if cond equals want in all active lanes, which are
// constant. It may also go to otherwise when that is so.
func (c *compiler) requireAll(cond ir.Value, want bool, otherwise mir.Label) {
	def := c.f.Def(cond)
	switch {
	case c.shape.Uniform(cond):
		c.branch(cond, !want, otherwise)
	case !c.canRequireAll(cond, want, maxConditionDepth) || c.isKnown(cond):
		c.branchOnLanes(c.within(cond, !want), true, otherwise)
	case !def.Op.IsComparison():
		c.requireAll(def.Args[0], want, otherwise)
		c.requireAll(def.Args[1], want, otherwise)
	default:
		op, a, b, _ := c.relation(cond, want)
		if x, y := c.regular(a, nil, otherwise), c.regular(b, nil, otherwise); haveBounds(x) && haveBounds(y) {
			c.requireOrder(op, x, y, otherwise)
		} else {
			c.branchOnLanes(c.within(cond, !want), true, otherwise)
		}
	}
}

// haveBounds reports whether the least and greatest lanes of words are known.
func haveBounds(words []word) bool {
	return !slices.ContainsFunc(words, func(w word) bool { return w.vec|w.scale != 0 })
}

// requireOrder goes on only if x op y in all lanes that may be active. Both have bounds.
func (c *compiler) requireOrder(op ir.Op, x, y []word, otherwise mir.Label) {
	for from, to := 0, 0; from < len(x); from = to {
		for to < len(x) && x[to].base == x[from].base && y[to].base == y[from].base {
			to++
		}
		switch lanes := c.active[from:to]; {
		case allEmpty(lanes):
		case op == ir.OpNe: // y is uniform, and must lie outside the range of x
			least, greatest := c.bounds(op, x[from:to], lanes, otherwise)
			c.Branch(test(ir.OpULe, c.scalar(c.binary(ir.OpSub, y[from], least)), c.scalar(constant(greatest.add-least.add))), otherwise)
		default:
			_, greatest := c.bounds(op, x[from:to], lanes, otherwise)
			least, _ := c.bounds(op, y[from:to], lanes, otherwise)
			c.Branch(test(op, c.scalar(greatest), c.scalar(least)).Negated(), otherwise)
		}
	}
}

// bounds returns the least and greatest of the given lanes of words, which have
// one base, in the order of op. It goes to wrapped if they straddle its ends.
func (c *compiler) bounds(op ir.Op, words []word, lanes []mask, wrapped mir.Label) (least, greatest word) {
	var span extent
	for part, w := range words {
		for i := range eachBit(lanes[part].bits) {
			span.include(int64(int32(w.offset(i))))
		}
	}
	least, greatest = words[0].baseOnly(), words[0].baseOnly()
	least.add, greatest.add = uint32(span.lo), uint32(span.hi)
	if n := min(least.align, 31); span.lo != span.hi && span.lo>>n != span.hi>>n {
		order := ir.OpULt
		if op >= ir.OpSLt {
			order = ir.OpSLt
		}
		c.Branch(test(order, c.scalar(greatest), c.scalar(least)), wrapped)
	}
	return least, greatest
}
