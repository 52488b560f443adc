package mathlib

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
)

// biasedShift is a roundingShift that leaves a float's exponent field in the low bits.
const biasedShift = roundingShift + 127

// powerOfTwo returns 2^n for shifted = biasedShift + n: zero for -127, infinity for 128.
func (b Builder) powerOfTwo(shifted ir.Value) ir.Value {
	return b.Op(ir.OpShl, shifted, b.U32(mantissaBits))
}

// reduceExp splits e^x into 2^n · (1 + r + r²·tail), given shifted = biasedShift + n.
// One constant for ln 2 is enough: its float32 is right to 28 bits.
func (b Builder) reduceExp(x, shifted ir.Value) (scale, r, tail ir.Value) {
	r = b.fma(b.sub(shifted, b.F32(biasedShift)), b.F32(-math.Ln2), x)
	tail = b.polynomial(r, 0.49999994, 0.166665211, 0.0416682623, 0.00836866908, 0.00138210179)
	return b.powerOfTwo(shifted), r, tail
}

// Exp returns e^x. Results below 2^-126.5 are flushed to zero, which Vulkan
// allows and which keeps a softmax clear of slow denormal arithmetic.
func (b Builder) Exp(x ir.Value) ir.Value {
	x = b.atLeast(x, -88)
	// Capping n rather than x leaves a large r, so the product overflows by itself.
	shifted := b.atMost(b.fma(x, b.F32(math.Log2E), b.F32(biasedShift)), biasedShift+127)
	scale, r, tail := b.reduceExp(x, shifted)
	one := b.F32(1)
	return b.mul(b.fma(b.fma(tail, r, one), r, one), scale)
}

// expm1 returns e^x - 1 for x in [0, 88], with no cancellation near zero.
func (b Builder) expm1(x ir.Value) ir.Value {
	scale, r, tail := b.reduceExp(x, b.fma(x, b.F32(math.Log2E), b.F32(biasedShift)))
	return b.fma(b.fma(b.mul(r, r), tail, r), scale, b.sub(scale, b.F32(1)))
}

// Exp2 returns 2^x, exactly for integers. Denormal results are flushed to zero.
func (b Builder) Exp2(x ir.Value) ir.Value {
	x = b.atMost(b.atLeast(x, -127), 128)
	n := b.Op(ir.OpFloor, x)
	p := b.polynomial(b.sub(x, n), 1, 0.693147063, 0.240229085, 0.0554861836, 0.00967377517, 0.00124822895, 0.000215659718)
	return b.mul(p, b.powerOfTwo(b.add(n, b.F32(biasedShift))))
}

// reduceLog splits x into 2^e · (1 + f), with 1 + f in [√½, √2). Where the
// logarithm is not finite, e is that logarithm and f is finite.
func (b Builder) reduceLog(x ir.Value) (e, f ir.Value) {
	const sqrtHalf = 0x3f3504f3
	// The bits of a denormal, as an integer, are 2^149 times its value.
	scaled := b.Op(ir.OpSub, b.Convert(ir.OpSToF, ir.B32, x), b.U32(sqrtHalf+149<<mantissaBits))
	bits := b.choose(b.less(x, b.F32(minNormal)), scaled, b.Op(ir.OpSub, x, b.U32(sqrtHalf)))
	f = b.sub(b.Op(ir.OpAdd, b.Op(ir.OpAnd, bits, b.U32(1<<mantissaBits-1)), b.U32(sqrtHalf)), b.F32(1))
	e = b.Convert(ir.OpSToF, ir.B32, b.Op(ir.OpSar, bits, b.U32(mantissaBits)))

	zero := b.F32(0)
	e = b.choose(b.less(x, b.inf(1)), e, x)
	e = b.choose(b.less(x, zero), b.nan(), e)
	return b.choose(b.equal(x, zero), b.inf(-1), e), f
}

// Log returns the natural logarithm.
func (b Builder) Log(x ir.Value) ir.Value {
	e, f := b.reduceLog(x)
	tail := b.polynomial(f, -0.499999911, 0.333339483, -0.250017852, 0.199621558, -0.165700287, 0.149167851, -0.14309895, 0.0874049887)
	return b.fma(e, b.F32(math.Ln2), b.fma(b.mul(f, f), tail, f))
}

// Log2 returns the binary logarithm, exactly for powers of two.
func (b Builder) Log2(x ir.Value) ir.Value {
	e, f := b.reduceLog(x)
	p := b.polynomial(f, 1.44269502, -0.721347392, 0.48090902, -0.360700428, 0.28795141, -0.239018276, 0.215504274, -0.20676896, 0.125756413)
	return b.fma(f, p, e)
}

// log1p returns log(1 + x) for x ≥ 0, putting back what rounding the sum lost.
func (b Builder) log1p(x ir.Value) ir.Value {
	one := b.F32(1)
	sum := b.add(x, one)
	lost := b.div(b.sub(x, b.sub(sum, one)), sum)
	return b.add(b.Log(sum), b.choose(b.less(sum, b.inf(1)), lost, b.F32(0)))
}

// Pow returns x^y for x ≥ 0. Like drivers, it multiplies out small constant
// whole powers, which shaders therefore apply to a negative x too.
func (b Builder) Pow(x, y ir.Value) ir.Value {
	switch y {
	case b.F32(0):
		return b.F32(1)
	case b.F32(0.5):
		return b.Op(ir.OpSqrt, x)
	case b.F32(1):
		return x
	case b.F32(2):
		return b.mul(x, x)
	case b.F32(3):
		return b.mul(b.mul(x, x), x)
	case b.F32(4):
		square := b.mul(x, x)
		return b.mul(square, square)
	case b.F32(5):
		square := b.mul(x, x)
		return b.mul(b.mul(square, square), x)
	}
	return b.Exp2(b.mul(y, b.Log2(x)))
}

// InverseSqrt returns 1/√x, of either width. The divider does both steps beside
// the other arithmetic, which an estimate and its refinement would compete with.
func (b Builder) InverseSqrt(x ir.Value) ir.Value { return b.div(b.Float(x, 1), b.Op(ir.OpSqrt, x)) }
