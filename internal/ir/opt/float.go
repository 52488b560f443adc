package opt

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
)

// maxFloatLookback bounds the search for a float's bounds. It spans a dot product of four terms and a bias.
const maxFloatLookback = 6

// reduceFloat has only identities that keep every bit. Even x×1 is not one: it
// quiets a NaN, and programs keep integers in floats.
func (s *simplifier) reduceFloat(x *expr) ir.Value {
	a, b := x.args[0], x.args[1]
	switch def := s.F.Def(a); {
	case x.op == ir.OpFNeg && def.Op == ir.OpFNeg:
		return def.Args[0]
	case x.op == ir.OpFAbs && (def.Op == ir.OpFNeg || def.Op == ir.OpFAbs):
		x.args[0] = def.Args[0]
	case x.op == ir.OpFDiv:
		if c, ok := s.F.Constant(b); ok {
			if r, exact := exactReciprocal(x.t, c); exact {
				return x.become(ir.OpFMul, a, s.F.Const(x.t, r))
			}
		}
	}
	return 0
}

// exactReciprocal returns 1/c for a float c that is a power of two, if both are normal.
func exactReciprocal(t ir.Type, c uint64) (r uint64, exact bool) {
	fractionBits, bias := 23, uint64(127)
	if t == ir.B64 {
		fractionBits, bias = 52, 1023
	}
	magnitude := c & (t.Mask() >> 1)
	exponent := magnitude >> fractionBits
	exact = magnitude == exponent<<fractionBits && exponent > 0 && exponent < 2*bias
	return c - magnitude + (2*bias-exponent)<<fractionBits, exact
}

// reduceFloatComparison folds the tests for negative and tiny arguments that
// guard maths functions, where the argument is a length or the like.
func (s *simplifier) reduceFloatComparison(x *expr) ir.Value {
	c, ok := s.F.Constant(x.args[1])
	if !ok || s.F.Type(x.args[1]) != ir.B32 {
		return 0
	}
	limit, least := float32Value(c), s.floor(x.args[0], maxFloatLookback)
	if limit < least || limit == least && x.op == ir.OpFLt {
		return s.absorb(s.Bool(false))
	}
	return 0
}

func float32Value(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) }

// floor returns a number that the float32 x is never less than. Like ceiling,
// it may be NaN, which no comparison can make use of.
func (e *editor) floor(x ir.Value, depth int) float64 {
	def := e.F.Def(x)
	operand := func(i int) float64 { return e.floor(def.Args[i], depth-1) }
	switch op := def.Op; {
	case op == ir.OpConst:
		return float32Value(def.Imm)
	case op == ir.OpFAbs, op == ir.OpSqrt, op == ir.OpFMul && def.Args[0] == def.Args[1]:
		return 0
	case depth == 0:
	case op == ir.OpFMA && def.Args[0] == def.Args[1]:
		return operand(2)
	case op == ir.OpFMax:
		return operand(1)
	case op == ir.OpFAdd:
		if a, b := operand(0), operand(1); a >= 0 && b >= 0 {
			return max(a, b)
		}
	}
	return math.Inf(-1)
}

// ceiling returns a number that the float32 x never exceeds, seeing through clamps, scales and rounding.
func (e *editor) ceiling(x ir.Value, depth int) float64 {
	def := e.F.Def(x)
	operand := func(i int) float64 { return e.ceiling(def.Args[i], depth-1) }
	switch op := def.Op; {
	case op == ir.OpConst:
		return float32Value(def.Imm)
	case depth == 0:
	case op == ir.OpFMin && e.F.Def(def.Args[1]).Op == ir.OpConst:
		return operand(1)
	case op == ir.OpFMax:
		return max(operand(0), operand(1))
	case op >= ir.OpFloor && op <= ir.OpRoundEven:
		return math.Ceil(operand(0))
	case op == ir.OpFMul && e.F.Def(def.Args[1]).Op == ir.OpConst && operand(1) > 0:
		return float64(float32(operand(0) * operand(1)))
	}
	return math.Inf(1)
}
