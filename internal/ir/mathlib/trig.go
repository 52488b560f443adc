package mathlib

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
)

// minusPi returns x - n·π·unit, for a unit that is a power of two. The three
// parts hold 72 bits of π, and are all positive so that -0 survives.
func (b Builder) minusPi(x, n ir.Value, unit float32) ir.Value {
	for _, part := range [...]float32{0x1.921fb4p1, 0x1.4442dp-23, 0x1.84698ap-47} {
		x = b.fma(n, b.F32(-part*unit), x)
	}
	return x
}

// sine returns sin(x - n·π), negated if the low bit of parity is set. The
// clamp matters past 2^22, where n is too coarse to bring x into range.
func (b Builder) sine(x, n, parity ir.Value) ir.Value {
	r := b.Op(ir.OpXor, b.minusPi(x, n, 1), b.Op(ir.OpShl, parity, b.U32(31)))
	p := b.polynomial(b.mul(r, r), 0, -0.166666597, 0.00833306648, -0.000198094407, 2.60514048e-06)
	return b.atMost(b.atLeast(b.fma(r, p, r), -1), 1)
}

// Sin returns the sine, to a few ULP up to 10^5, and never outside [-1, 1].
func (b Builder) Sin(x ir.Value) ir.Value {
	shifted := b.fma(x, b.F32(1/math.Pi), b.F32(roundingShift))
	return b.sine(x, b.sub(shifted, b.F32(roundingShift)), shifted)
}

// Cos returns the cosine, as well as Sin does the sine.
func (b Builder) Cos(x ir.Value) ir.Value {
	x = b.Op(ir.OpFAbs, x)
	shifted := b.add(b.fma(x, b.F32(1/math.Pi), b.F32(0.5)), b.F32(roundingShift))
	return b.sine(x, b.sub(b.sub(shifted, b.F32(roundingShift)), b.F32(0.5)), shifted)
}

// Tan returns the tangent, from its [5/4] Padé approximant on [-π/4, π/4].
func (b Builder) Tan(x ir.Value) ir.Value {
	shifted := b.fma(x, b.F32(2/math.Pi), b.F32(roundingShift))
	r := b.minusPi(x, b.sub(shifted, b.F32(roundingShift)), 0.5)
	r = b.atMost(b.atLeast(r, -1.5), 1.5) // a huge x stays finite
	z := b.mul(r, r)
	p := b.fma(r, b.polynomial(z, 0, -105.0/945, 1.0/945), r)
	q := b.polynomial(z, 1, -420.0/945, 15.0/945)
	even := b.Op(ir.OpEq, b.Op(ir.OpAnd, shifted, b.U32(1)), b.U32(0))
	return b.div(b.choose(even, p, b.Op(ir.OpFNeg, q)), b.choose(even, q, p))
}

// arcsine returns asin(|x|) where |x| ≤ ½, and otherwise half of acos(|x|).
func (b Builder) arcsine(x ir.Value) (angle, large ir.Value) {
	a, half := b.Op(ir.OpFAbs, x), b.F32(0.5)
	large = b.less(half, a)
	z := b.choose(large, b.fma(a, b.F32(-0.5), half), b.mul(a, a))
	s := b.choose(large, b.Op(ir.OpSqrt, z), a)
	p := b.polynomial(z, 0.166667521, 0.0749530941, 0.0454691537, 0.0241847411, 0.0421583988)
	return b.fma(b.mul(s, z), p, s), large
}

// Asin returns the inverse sine.
func (b Builder) Asin(x ir.Value) ir.Value {
	angle, large := b.arcsine(x)
	return b.withSign(b.choose(large, b.fma(angle, b.F32(-2), b.F32(math.Pi/2)), angle), x)
}

// Acos returns the inverse cosine.
func (b Builder) Acos(x ir.Value) ir.Value {
	angle, large := b.arcsine(x)
	angle = b.withSign(angle, x)
	end := b.choose(b.less(x, b.F32(0)), b.F32(math.Pi), b.F32(0))
	return b.choose(large, b.fma(angle, b.F32(2), end), b.sub(b.F32(math.Pi/2), angle))
}

// arctangent returns atan(t) for t in [0, 1], or π/2 less that where steep holds.
func (b Builder) arctangent(t, steep ir.Value) ir.Value {
	z := b.mul(t, t)
	p := b.polynomial(z, -0.333331525, 0.199937686, -0.142110243, 0.106658921, -0.0755198896, 0.0432093292, -0.0163664296, 0.00292032817)
	angle := b.fma(b.mul(t, z), p, t)
	return b.choose(steep, b.sub(b.F32(math.Pi/2), angle), angle)
}

// Atan returns the inverse tangent.
func (b Builder) Atan(x ir.Value) ir.Value {
	a, one := b.Op(ir.OpFAbs, x), b.F32(1)
	steep := b.less(one, a)
	return b.withSign(b.arctangent(b.choose(steep, b.div(one, a), a), steep), x)
}

// Atan2 returns the angle of the point (x, y), in [-π, π].
func (b Builder) Atan2(y, x ir.Value) ir.Value {
	ax, ay, zero := b.Op(ir.OpFAbs, x), b.Op(ir.OpFAbs, y), b.F32(0)
	steep := b.less(ax, ay)
	t := b.div(b.choose(steep, ax, ay), b.choose(steep, ay, ax))
	t = b.choose(b.equal(ax, ay), b.choose(b.equal(ax, zero), zero, b.F32(1)), t) // 0/0 and ∞/∞
	angle := b.arctangent(t, steep)
	return b.withSign(b.choose(b.Op(ir.OpSLt, x, zero), b.sub(b.F32(math.Pi), angle), angle), y)
}
