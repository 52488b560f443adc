package mathlib

import "github.com/lockstep/lockstep/internal/ir"

// The functions of this file convert between float32 and the fields of texels
// and packed words (Vulkan, "Fixed-Point Data Conversions"). A field is in the
// low bits of a B32; one that is signed is read extended and written unmasked.

// FromUNorm returns x / (2^bits - 1).
func (b Builder) FromUNorm(x ir.Value, bits uint8) ir.Value { return b.ratio(x, 1<<bits-1) }

// FromSNorm returns x / (2^(bits-1) - 1), or -1 for the least x.
func (b Builder) FromSNorm(x ir.Value, bits uint8) ir.Value {
	return b.atLeast(b.ratio(x, 1<<(bits-1)-1), -1)
}

// ratio returns x/d correctly rounded, multiplying by a reciprocal held in two parts.
func (b Builder) ratio(x ir.Value, d uint32) ir.Value {
	x = b.Convert(ir.OpSToF, ir.B32, x)
	if d >= 1<<16 {
		return b.div(x, b.F32(float32(d))) // two parts are too few
	}
	high := 1 / float32(d)
	low := float32(1/float64(d) - float64(high))
	return b.fma(x, b.F32(high), b.mul(x, b.F32(low)))
}

// ToUNorm is the inverse of FromUNorm for up to 24 bits. It saturates, and NaN gives zero.
func (b Builder) ToUNorm(x ir.Value, bits uint8) ir.Value {
	return b.toFixed(b.Op(ir.OpFMax, x, b.F32(0)), 1<<bits-1)
}

// ToSNorm is the inverse of FromSNorm. It saturates, and NaN gives zero.
func (b Builder) ToSNorm(x ir.Value, bits uint8) ir.Value {
	return b.toFixed(b.choose(b.equal(x, x), b.atLeast(x, -1), b.F32(0)), 1<<(bits-1)-1)
}

// toFixed rounds the product and then to an integer, as the specification's
// formula does in float32; a fused step would break ties otherwise than drivers.
func (b Builder) toFixed(x ir.Value, one uint32) ir.Value {
	x = b.mul(b.atMost(x, 1), b.F32(float32(one)))
	if one >= 1<<22 {
		return b.Convert(ir.OpFToS, ir.B32, b.Op(ir.OpRoundEven, x))
	}
	return b.Op(ir.OpSub, b.add(x, b.F32(roundingShift)), b.F32(roundingShift))
}

// FromUFloat reads an unsigned float of 10 or 11 bits.
func (b Builder) FromUFloat(x ir.Value, bits uint8) ir.Value {
	return b.Op(ir.OpFromHalf, b.Op(ir.OpShl, x, b.U32(uint32(15-bits))))
}

// ToUFloat rounds to an unsigned float of 10 or 11 bits. Negative values give
// zero, and finite ones stay finite.
func (b Builder) ToUFloat(x ir.Value, bits uint8) ir.Value {
	mantissa := uint32(bits - 5)
	dropped, infinity := mantissaBits-mantissa, uint32(31)<<mantissa
	// Adding a power of two that has the result's last place as its own rounds x.
	clamped := b.atMost(b.Op(ir.OpFMax, x, b.F32(0)), float32(65536-uint32(32768)>>mantissa))
	binade := b.Op(ir.OpAnd, b.atLeast(clamped, 0x1p-14), b.inf(1))
	shift := b.Op(ir.OpAdd, binade, b.U32(dropped<<mantissaBits))
	field := b.Op(ir.OpShr, b.Op(ir.OpToHalf, b.sub(b.add(clamped, shift), shift)), b.U32(10-mantissa))
	field = b.choose(b.equal(x, b.inf(1)), b.U32(infinity), field)
	return b.choose(b.equal(x, x), field, b.U32(1<<bits-1))
}

// FromSRGB returns the linear value of an sRGB channel in [0, 1].
func (b Builder) FromSRGB(x ir.Value) ir.Value {
	base := b.div(b.add(x, b.F32(0.055)), b.F32(1.055))
	curve := b.mul(b.mul(base, base), b.Pow(base, b.F32(0.4)))
	return b.choose(b.less(b.F32(0.04045), x), curve, b.mul(x, b.F32(1/12.92)))
}

// ToSRGB is the inverse of FromSRGB.
func (b Builder) ToSRGB(x ir.Value) ir.Value {
	curve := b.fma(b.Pow(x, b.F32(1/2.4)), b.F32(1.055), b.F32(-0.055))
	return b.choose(b.less(b.F32(0.0031308), x), curve, b.mul(x, b.F32(12.92)))
}
