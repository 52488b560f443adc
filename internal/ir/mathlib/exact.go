package mathlib

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
)

// The functions of this file take floats of either width, and their results are
// exact or correctly rounded.

// Min returns y if y < x, else x.
func (b Builder) Min(x, y ir.Value) ir.Value { return b.extreme(ir.OpFMin, x, y) }

// Max returns y if y > x, else x.
func (b Builder) Max(x, y ir.Value) ir.Value { return b.extreme(ir.OpFMax, x, y) }

// extreme may give either operand if one is NaN. It prefers a constant, since
// on GPUs max(x, 0) and clamp(x, 0, 1) turn NaN into a number.
func (b Builder) extreme(op ir.Op, x, y ir.Value) ir.Value {
	if _, constant := b.F.Constant(y); constant {
		return b.Op(op, x, y)
	}
	return b.Op(op, y, x)
}

// NMin is Min, but gives NaN only if both operands are NaN, and has -0 below +0.
func (b Builder) NMin(x, y ir.Value) ir.Value { return b.extremeNumber(ir.OpFMin, ir.OpOr, x, y) }

// NMax is Max, but gives NaN only if both operands are NaN, and has -0 below +0.
func (b Builder) NMax(x, y ir.Value) ir.Value { return b.extremeNumber(ir.OpFMax, ir.OpAnd, x, y) }

func (b Builder) extremeNumber(op, tie ir.Op, x, y ir.Value) ir.Value {
	x = b.choose(b.equal(x, x), x, y)
	return b.choose(b.equal(x, y), b.Op(tie, x, y), b.Op(op, y, x))
}

// Sign returns ±1, or x itself if it is zero or NaN.
func (b Builder) Sign(x ir.Value) ir.Value {
	return b.choose(b.less(b.Float(x, 0), b.Op(ir.OpFAbs, x)), b.withSign(b.Float(x, 1), x), x)
}

// Modf splits x into a fraction and a whole number, both with its sign.
func (b Builder) Modf(x ir.Value) (fraction, whole ir.Value) {
	whole = b.Op(ir.OpTrunc, x)
	return b.withSign(b.choose(b.equal(x, whole), b.Float(x, 0), b.sub(x, whole)), x), whole
}

// encoding describes the 32-bit word of a float that has its exponent.
type encoding struct {
	shift uint32 // of the exponent field
	bias  int32
}

func (b Builder) encodingOf(x ir.Value) encoding {
	if b.F.Type(x) == ir.B64 {
		return encoding{20, 1023}
	}
	return encoding{mantissaBits, 127}
}

func (b Builder) i32(x int32) ir.Value { return b.U32(uint32(x)) }

// Ldexp returns x·2^exponent for a signed 32-bit exponent. Three normal factors
// span every exponent that matters. The nearest to one goes first, so only the
// last product can round to anything but zero.
func (b Builder) Ldexp(x, exponent ir.Value) ir.Value {
	enc := b.encodingOf(x)
	var steps [3]ir.Value
	for i := range steps {
		step := b.Op(ir.OpSMin, b.Op(ir.OpSMax, exponent, b.i32(1-enc.bias)), b.i32(enc.bias))
		steps[len(steps)-1-i], exponent = step, b.Op(ir.OpSub, exponent, step)
	}
	for _, step := range steps {
		if step == b.U32(0) {
			continue
		}
		factor := b.Op(ir.OpShl, b.Op(ir.OpAdd, step, b.i32(enc.bias)), b.U32(enc.shift))
		if b.F.Type(x) == ir.B64 {
			factor = b.Op(ir.OpPack, b.U32(0), factor)
		}
		x = b.mul(x, factor)
	}
	return x
}

// Frexp splits x into a significand of magnitude in [½, 1) and a signed 32-bit
// exponent. Zero, infinity and NaN give themselves and 0.
func (b Builder) Frexp(x ir.Value) (significand, exponent ir.Value) {
	const boost = 64 // makes any denormal normal
	enc, a, wide := b.encodingOf(x), b.Op(ir.OpFAbs, x), b.F.Type(x) == ir.B64
	tiny := b.less(a, b.Float(x, math.Ldexp(1, int(1-enc.bias))))
	normal := b.mul(x, b.choose(tiny, b.Float(x, 1<<boost), b.Float(x, 1)))
	word := normal
	if wide {
		word = b.Op(ir.OpHigh, normal)
	}
	field := uint32(2*enc.bias+1) << enc.shift
	exponent = b.Op(ir.OpShr, b.Op(ir.OpAnd, word, b.U32(field)), b.U32(enc.shift))
	exponent = b.Op(ir.OpSub, exponent, b.choose(tiny, b.i32(enc.bias-1+boost), b.i32(enc.bias-1)))
	significand = b.Op(ir.OpOr, b.Op(ir.OpAnd, word, b.U32(^field)), b.i32((enc.bias-1)<<enc.shift))
	if wide {
		significand = b.Op(ir.OpPack, b.Op(ir.OpLow, normal), significand)
	}
	ordinary := b.Op(ir.OpAnd, b.less(b.Float(x, 0), a), b.less(a, b.Float(x, math.Inf(1))))
	return b.choose(ordinary, significand, x), b.choose(ordinary, exponent, b.U32(0))
}
