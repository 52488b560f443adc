// Package mathlib expands maths functions into branch-free IR, so that every
// engine gives the same bits and the optimiser sees through them.
//
// Functions take float32 unless they say otherwise; GLSL.std.450 has no
// float64 transcendentals, and float16 is computed in float32. Each is well
// within Vulkan's "Precision of GLSL.std.450 Instructions", and gives IEEE 754's
// infinities and NaNs although Vulkan does not ask for them.
//
// The polynomials are minimax fits of relative error, with each coefficient
// rounded to float32 before the higher ones were fitted again.
package mathlib

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
)

// Builder appends maths functions to the body that its ir.Builder is building.
type Builder struct{ *ir.Builder }

const (
	mantissaBits = 23
	minNormal    = 0x1p-126

	// Adding roundingShift to a float below 2^22 rounds it to an integer, and
	// leaves that integer in the low bits of the sum.
	roundingShift = 0x1.8p23
)

func (b Builder) add(x, y ir.Value) ir.Value    { return b.Op(ir.OpFAdd, x, y) }
func (b Builder) sub(x, y ir.Value) ir.Value    { return b.Op(ir.OpFSub, x, y) }
func (b Builder) mul(x, y ir.Value) ir.Value    { return b.Op(ir.OpFMul, x, y) }
func (b Builder) div(x, y ir.Value) ir.Value    { return b.Op(ir.OpFDiv, x, y) }
func (b Builder) fma(x, y, z ir.Value) ir.Value { return b.Op(ir.OpFMA, x, y, z) }
func (b Builder) less(x, y ir.Value) ir.Value   { return b.Op(ir.OpFLt, x, y) }
func (b Builder) equal(x, y ir.Value) ir.Value  { return b.Op(ir.OpFEq, x, y) }

func (b Builder) choose(cond, x, y ir.Value) ir.Value { return b.Op(ir.OpSelect, cond, x, y) }

// atLeast and atMost bound x, and leave NaN as it is.
func (b Builder) atLeast(x ir.Value, low float32) ir.Value { return b.Op(ir.OpFMax, b.F32(low), x) }
func (b Builder) atMost(x ir.Value, high float32) ir.Value { return b.Op(ir.OpFMin, b.F32(high), x) }

func (b Builder) inf(sign int) ir.Value { return b.F32(float32(math.Inf(sign))) }
func (b Builder) nan() ir.Value         { return b.U32(0x7fc00000) }

// Float returns the constant x with the width of like.
func (b Builder) Float(like ir.Value, x float64) ir.Value {
	if b.F.Type(like) == ir.B64 {
		return b.F64(x)
	}
	return b.F32(float32(x))
}

// polynomial returns c[0] + c[1]·x + c[2]·x² + …. Horner's rule has the fewest
// operations, and engines hide its latency behind other vectors.
func (b Builder) polynomial(x ir.Value, c ...float32) ir.Value {
	sum := b.F32(c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		sum = b.fma(sum, x, b.F32(c[i]))
	}
	return sum
}

// signOf returns the sign bit of a float of either width.
func (b Builder) signOf(x ir.Value) ir.Value {
	t := b.F.Type(x)
	return b.Op(ir.OpAnd, x, b.F.Const(t, ^(t.Mask()>>1)))
}

// withSign gives magnitude, which is not negative, the sign of x.
func (b Builder) withSign(magnitude, x ir.Value) ir.Value {
	return b.Op(ir.OpOr, magnitude, b.signOf(x))
}
