package mathlib

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
)

// hyperbolic returns sinh(a) and e^-a for a ≥ 0. It takes e^a as the square of
// e^(a/2), which does not overflow before the result does.
func (b Builder) hyperbolic(a ir.Value) (sinh, small ir.Value) {
	half, one := b.F32(0.5), b.F32(1)
	m := b.expm1(b.mul(b.atMost(a, 90), half))
	grown := b.fma(b.mul(m, half), m, m) // (e^a - 1) / 2
	small = b.div(half, b.add(grown, half))
	return b.mul(grown, b.add(one, small)), small
}

// Sinh returns the hyperbolic sine.
func (b Builder) Sinh(x ir.Value) ir.Value {
	a := b.Op(ir.OpFAbs, x)
	sinh, _ := b.hyperbolic(a)
	return b.withSign(b.choose(b.less(a, b.F32(0x1p-12)), a, sinh), x) // halving a denormal would round it
}

// Cosh returns the hyperbolic cosine.
func (b Builder) Cosh(x ir.Value) ir.Value {
	return b.atLeast(b.add(b.hyperbolic(b.Op(ir.OpFAbs, x))), 1)
}

// Tanh returns the hyperbolic tangent. It is odd, and exactly ±1 for a large x.
func (b Builder) Tanh(x ir.Value) ir.Value {
	a := b.atMost(b.Op(ir.OpFAbs, x), 10)
	m := b.expm1(b.add(a, a))
	return b.withSign(b.div(m, b.add(m, b.F32(2))), x)
}

// logOfSum returns log1p(excess), where 1 + excess is about 2a and may have
// overflowed for a huge a.
func (b Builder) logOfSum(excess, a ir.Value) ir.Value {
	huge := b.less(b.F32(0x1p60), a)
	return b.add(b.log1p(b.choose(huge, a, excess)), b.choose(huge, b.F32(math.Ln2), b.F32(0)))
}

// Asinh returns the inverse hyperbolic sine.
func (b Builder) Asinh(x ir.Value) ir.Value {
	a, one := b.Op(ir.OpFAbs, x), b.F32(1)
	root := b.Op(ir.OpSqrt, b.fma(a, a, one))
	return b.withSign(b.logOfSum(b.fma(a, b.div(a, b.add(root, one)), a), a), x)
}

// Acosh returns the inverse hyperbolic cosine.
func (b Builder) Acosh(x ir.Value) ir.Value {
	one := b.F32(1)
	t := b.sub(x, one)
	angle := b.logOfSum(b.add(t, b.Op(ir.OpSqrt, b.fma(t, x, t))), x)
	return b.choose(b.less(x, one), b.nan(), angle)
}

// Atanh returns the inverse hyperbolic tangent.
func (b Builder) Atanh(x ir.Value) ir.Value {
	a := b.Op(ir.OpFAbs, x)
	return b.withSign(b.mul(b.log1p(b.div(b.add(a, a), b.sub(b.F32(1), a))), b.F32(0.5)), x)
}
