package opt

import (
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// This file is the part of simplify that knows fields of bits. Lowering masks
// every narrow result, and shaders take words apart only to put them together again.

// reduceField takes one step on an integer operation of B32, and reports whether it changed x.
func (s *simplifier) reduceField(x *expr) bool {
	before, a, b := *x, x.args[0], x.args[1]
	c, constant := s.F.Constant(b)
	switch {
	case x.op == ir.OpAnd && constant:
		s.reduceMask(x, c)
	case x.op == ir.OpShl && constant && c < 32:
		x.args[0] = s.unmasked(a, math.MaxUint32>>c)
	case x.op == ir.OpSar && constant && c < 32:
		// The sign extension of a field that was first moved to the bottom.
		low, left, _ := s.split(a, ir.OpShl)
		if word, right, ok := s.split(low, ir.OpShr); ok && right <= left && left <= c {
			x.args[0] = s.build(ir.OpShl, word, s.U32(uint32(left-right)))
		}
	case x.op == ir.OpAdd || x.op == ir.OpOr || x.op == ir.OpSub:
		p, m, okP := s.split(a, ir.OpAnd)
		q, n, okQ := s.split(b, ir.OpAnd)
		if okP && okQ && p == q && (x.op == ir.OpSub && n&^m == 0 || x.op != ir.OpSub && m&n == 0) {
			x.become(ir.OpAnd, p, s.U32(uint32(m^n)))
		} else if x.op == ir.OpAdd && !constant && !s.accumulate(x, b, a) {
			s.accumulate(x, a, b)
		}
	}
	return *x != before
}

// reduceMask drops the masks that x, which keeps the bits of mask, makes needless.
func (s *simplifier) reduceMask(x *expr, mask uint64) {
	switch def := s.F.Def(x.args[0]); def.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpXor: // no bit of the result depends on a higher one
		needed := uint64(lowBits(bits.Len64(mask)))
		if a, b := s.unmasked(def.Args[0], needed), s.unmasked(def.Args[1], needed); a != def.Args[0] || b != def.Args[1] {
			x.args[0] = s.build(def.Op, a, b)
		}
	case ir.OpShr:
		count, known := s.F.Constant(def.Args[1])
		if word, inner, ok := s.split(def.Args[0], ir.OpAnd); ok && known && count < 32 {
			x.become(ir.OpAnd, s.build(ir.OpShr, word, def.Args[1]), s.U32(uint32(mask&(inner>>count))))
		} else if known && count < 32 && mask == mask|math.MaxUint32>>count {
			x.become(ir.OpShr, def.Args[0], def.Args[1])
		}
	}
}

// unmasked returns a value that has the needed bits of v, without a mask that keeps them all.
func (e *editor) unmasked(v ir.Value, needed uint64) ir.Value {
	if word, mask, ok := e.split(v, ir.OpAnd); ok && mask&needed == needed {
		return word
	}
	return v
}

// accumulate turns the sum x of a dot product and a term into a dot product that starts from the term.
func (s *simplifier) accumulate(x *expr, product, term ir.Value) bool {
	def := s.F.Def(product)
	if def.Op != ir.OpSDot && def.Op != ir.OpUSDot || !s.is(def.Args[2], 0) {
		return false
	}
	x.op, x.args = def.Op, [3]ir.Value{def.Args[0], def.Args[1], term}
	return true
}
