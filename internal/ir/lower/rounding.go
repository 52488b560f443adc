package lower

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// The IR rounds to nearest. This file builds the other rounding modes from that.

// narrow converts a float32 or float64 to the scalar type t. For a directed
// mode it rounds to nearest, and steps to the neighbour if that went the wrong way.
func (l *lowerer) narrow(t *typ, x ir.Value, mode spirv.FPRoundingMode) ir.Value {
	b := l.b
	down := func(x ir.Value) ir.Value { return b.Op(ir.OpFNarrow, x) }
	up := func(x ir.Value) ir.Value { return b.Op(ir.OpFWiden, x) }
	switch wide := l.f.Type(x) == ir.B64; {
	case t.Width == 64 && !wide:
		return up(x)
	case t.Width == 64 || t.Width == 32 && !wide:
		return x
	case t.Width < 32:
		if wide && t.Encoding == types.BFloat16 { // its extension has it round twice
			x = l.narrow(float32Type, x, mode)
		} else if wide {
			x = l.toOdd(l.narrow(float32Type, x, spirv.FPRoundingModeRTZ), l.differ(up(down(x)), x))
		}
		down = func(x ir.Value) ir.Value { return l.encode(t, x) }
		up = func(x ir.Value) ir.Value { return l.decode(t, x) }
	}
	near := down(x)
	if mode == spirv.FPRoundingModeRTE {
		return near
	}
	back := up(near)
	outward := b.Op(ir.OpFLt, b.Op(ir.OpFAbs, x), b.Op(ir.OpFAbs, back))
	wrong := outward
	switch mode {
	case spirv.FPRoundingModeRTP:
		wrong = b.Op(ir.OpFLt, back, x)
	case spirv.FPRoundingModeRTN:
		wrong = b.Op(ir.OpFLt, x, back)
	}
	return l.choose(wrong, b.Op(ir.OpAdd, near, l.choose(outward, b.U32(math.MaxUint32), b.U32(1))), near)
}

// differ is the ordered comparison x ≠ y.
func (l *lowerer) differ(x, y ir.Value) ir.Value {
	return l.b.Op(ir.OpOr, l.b.Op(ir.OpFLt, x, y), l.b.Op(ir.OpFLt, y, x))
}

// toOdd makes a truncated result odd where it is inexact. Rounding that to two
// or more bits fewer, in any mode, is as good as rounding the exact result
// (Boldo and Melquiond, 2008).
func (l *lowerer) toOdd(truncated, inexact ir.Value) ir.Value {
	return l.choose(inexact, l.with(ir.OpOr, truncated, 1), truncated)
}

// stepIn returns the neighbour of x toward zero where cond holds. That of infinity is the largest float.
func (l *lowerer) stepIn(x, cond ir.Value) ir.Value { return l.choose(cond, l.with(ir.OpSub, x, 1), x) }

// twoSum returns x + y, and what rounding that to nearest lost (Dekker, 1971).
func (l *lowerer) twoSum(x, y ir.Value) (sum, lost ir.Value) {
	b := l.b
	swap := b.Op(ir.OpFLt, b.Op(ir.OpFAbs, x), b.Op(ir.OpFAbs, y))
	sum = b.Op(ir.OpFAdd, x, y)
	return sum, b.Op(ir.OpFSub, l.choose(swap, x, y), b.Op(ir.OpFSub, sum, l.choose(swap, y, x)))
}

// truncatedSum returns x + y rounded toward zero.
func (l *lowerer) truncatedSum(x, y ir.Value) (sum, inexact ir.Value) {
	return l.truncate(l.twoSum(x, y))
}

// truncate turns a result that was rounded to nearest into one that is rounded
// toward zero, given a float with the sign of what it lost.
func (l *lowerer) truncate(near, lost ir.Value) (truncated, inexact ir.Value) {
	b := l.b
	inexact = l.differ(lost, l.f.Const(l.f.Type(near), 0))
	return l.stepIn(near, b.Op(ir.OpAnd, inexact, l.with(ir.OpSLt, b.Op(ir.OpXor, lost, near), 0))), inexact
}

// towardZero returns x op y, for one of the four operations, rounded toward zero.
// A fused residual has the right sign even where it underflows to zero.
func (l *lowerer) towardZero(op ir.Op, x, y ir.Value) ir.Value {
	b := l.b
	if op == ir.OpFSub {
		op, y = ir.OpFAdd, b.Op(ir.OpFNeg, y)
	}
	if op == ir.OpFAdd {
		sum, _ := l.truncatedSum(x, y)
		return sum
	}
	near := b.Op(op, x, y)
	x, y = b.Op(ir.OpFAbs, x), b.Op(ir.OpFAbs, y)
	minus := b.Op(ir.OpFNeg, b.Op(ir.OpFAbs, near))
	if op == ir.OpFDiv {
		x, minus = minus, x
	}
	residual := b.Op(ir.OpFMA, x, y, minus)
	return l.stepIn(near, b.Op(ir.OpAnd, l.with(ir.OpSLt, residual, 0), b.Op(ir.OpFEq, residual, residual)))
}

// truncatedFMA returns x×y + z rounded toward zero, for float64, which has no
// wider type to work in. It finds the error of the fused operation (Boldo and
// Muller, 2011), on significands so that nothing can overflow or underflow.
func (l *lowerer) truncatedFMA(x, y, z ir.Value) ir.Value {
	const apart = 200 // a term that is more bits below the other matters only by its sign
	b, m := l.b, l.math()
	mx, ex := m.Frexp(x)
	my, ey := m.Frexp(y)
	mz, ez := m.Frexp(z)
	exponent := l.add(ex, ey)
	ez = l.choose(b.Op(ir.OpFEq, z, b.F64(0)), exponent, ez)
	exponent = b.Op(ir.OpSMax, exponent, l.with(ir.OpSub, ez, apart))
	mz = m.Ldexp(mz, l.clampSigned(b.Op(ir.OpSub, ez, exponent), -apart, apart))

	near, product := b.Op(ir.OpFMA, mx, my, mz), b.Op(ir.OpFMul, mx, my)
	low, least := l.twoSum(mz, b.Op(ir.OpFMA, mx, my, b.Op(ir.OpFNeg, product)))
	high, middle := l.twoSum(product, low)
	significand, _ := l.truncate(near, b.Op(ir.OpFAdd, b.Op(ir.OpFAdd, b.Op(ir.OpFSub, high, near), middle), least))

	scaled := m.Ldexp(significand, exponent)
	back := m.Ldexp(scaled, b.Op(ir.OpSub, b.U32(0), exponent))
	scaled = l.stepIn(scaled, b.Op(ir.OpFLt, b.Op(ir.OpFAbs, significand), b.Op(ir.OpFAbs, back)))
	// With a factor of zero, an infinity or a NaN, nothing is rounded.
	ordinary := b.Op(ir.OpAnd, l.differ(product, b.F64(0)), b.Op(ir.OpFLt, b.Op(ir.OpFAbs, near), b.F64(math.Inf(1))))
	return l.choose(ordinary, scaled, b.Op(ir.OpFMA, x, y, z))
}

// doubled returns a float16 or float32 in a format that holds any product of two exactly.
func (l *lowerer) doubled(t *typ, x ir.Value) ir.Value {
	if x = l.widen(t, x); t.Width == 32 {
		return l.b.Op(ir.OpFWiden, x)
	}
	return x
}
