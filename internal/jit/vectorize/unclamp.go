package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/jit/mir"
)

// WebGPU clamps every index, and stencils clamp theirs at the edges. A clamp
// turns an affine index into a vector, yet it hardly ever changes a lane, and
// scalar code can tell when it does not.

// maxClampDepth bounds the operations between an index and its affine inputs.
const maxClampDepth = 6

// clamped returns the operands of a minimum or maximum of a varying value and a uniform bound.
func (c *compiler) clamped(def *ir.Instr) (x, bound ir.Value, ok bool) {
	if def.Op < ir.OpUMin || def.Op > ir.OpSMax {
		return 0, 0, false
	}
	x, bound = def.Args[0], def.Args[1]
	if c.shape.Uniform(x) {
		x, bound = bound, x
	}
	return x, bound, c.shape.Uniform(bound)
}

func isLinear(op ir.Op) bool {
	return op == ir.OpAdd || op == ir.OpSub || op == ir.OpMul || op == ir.OpShl
}

func allAffine(words []word) bool {
	return !slices.ContainsFunc(words, func(w word) bool { return !w.isAffine() })
}

// canUnclamp reports whether v would be affine without its clamps.
func (c *compiler) canUnclamp(v ir.Value, depth int) bool {
	def := c.f.Def(v)
	switch {
	case c.shape.Uniform(v) || def.Op.IsLeaf():
		return c.shape.Uniform(v) || allAffine(c.words(v, 0))
	case c.values[v] == nil || depth == 0: // from a slot, so its operands are gone
		return false
	case allAffine(c.values[v].words[0]):
		return true
	}
	if x, _, ok := c.clamped(def); ok {
		return c.canUnclamp(x, depth-1)
	}
	scaled := def.Op == ir.OpMul || def.Op == ir.OpShl
	return isLinear(def.Op) && c.canUnclamp(def.Args[0], depth-1) && c.canUnclamp(def.Args[1], depth-1) &&
		(!scaled || c.shape.Uniform(def.Args[1]) || def.Op == ir.OpMul && c.shape.Uniform(def.Args[0]))
}

// unclamp returns v without its clamps, and goes to clamps if one of those may change a lane.
func (c *compiler) unclamp(v ir.Value, clamps mir.Label) []word {
	def, words := c.f.Def(v), c.steeringWords(v)
	if allAffine(words) {
		return words
	}
	x, bound, ok := c.clamped(def)
	if !ok {
		a, b := c.unclamp(def.Args[0], clamps), c.unclamp(def.Args[1], clamps)
		return c.eachPart(func(part int) word { return c.binary(def.Op, a[part], b[part]) })
	}
	inner := c.unclamp(x, clamps)
	if slices.ContainsFunc(inner, func(w word) bool { return w.vec|w.scale != 0 }) {
		return words
	}
	order, low, high := ir.OpULe, inner, c.steeringWords(bound)
	if def.Op >= ir.OpSMin {
		order = ir.OpSLe
	}
	if def.Op == ir.OpUMax || def.Op == ir.OpSMax {
		low, high = high, low
	}
	c.requireOrder(order, low, high, clamps)
	return inner
}
