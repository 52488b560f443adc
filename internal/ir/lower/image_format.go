package lower

import (
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
)

// unitOf returns the bytes in each element of the one access that moves a
// texel. No channel straddles two.
func unitOf(f texel.Format) int {
	switch size := f.Size(); {
	case f.Fields()[0].Bits == 64:
		return 8
	case size%4 == 0:
		return 4
	case size%2 == 0:
		return 2
	}
	return 1
}

// decodeTexel returns the channels that the format has, from the elements of a
// texel: float32, or integers extended to 32 bits or more.
func (l *lowerer) decodeTexel(f texel.Format, elements []ir.Value) []ir.Value {
	b, m, width := l.b, l.math(), uint8(8*unitOf(f))
	return collect(f.Channels(), func(c int) ir.Value {
		field := f.Fields()[c]
		x, shift := elements[field.Shift/width], uint64(field.Shift%width)
		switch numeric := f.Numeric(); {
		case field.Bits >= 32:
			return x
		case numeric == texel.SInt || numeric == texel.SNorm:
			spare := uint64(32 - field.Bits)
			x = l.with(ir.OpSar, l.with(ir.OpShl, x, spare-shift), spare)
		case numeric == texel.SFloat || uint8(shift)+field.Bits == width: // OpFromHalf ignores the high bits
			x = l.with(ir.OpShr, x, shift)
		default:
			x = l.with(ir.OpAnd, l.with(ir.OpShr, x, shift), field.Mask())
		}
		switch f.Numeric() {
		case texel.UNorm, texel.SRGB:
			if x = m.FromUNorm(x, field.Bits); f.Numeric() == texel.SRGB && c < 3 {
				return m.FromSRGB(x)
			}
		case texel.SNorm:
			return m.FromSNorm(x, field.Bits)
		case texel.SFloat:
			return b.Op(ir.OpFromHalf, x)
		case texel.UFloat:
			return m.FromUFloat(x, field.Bits)
		case texel.SharedExponent:
			exponent := l.with(ir.OpAdd, l.with(ir.OpShr, elements[0], texel.ExponentShift), 127-texel.ExponentBias)
			return b.Op(ir.OpFMul, b.Convert(ir.OpSToF, ir.B32, x), l.with(ir.OpShl, exponent, 23))
		}
		return x
	})
}

// encodeTexel is the inverse of decodeTexel. Values that a channel cannot hold saturate.
func (l *lowerer) encodeTexel(f texel.Format, channels []ir.Value) []ir.Value {
	m, width := l.math(), uint8(8*unitOf(f))
	elements := collect(f.Size()/unitOf(f), func(int) ir.Value { return l.b.U32(0) })
	for c, field := range f.Fields() {
		x := channels[c]
		switch numeric := f.Numeric(); {
		case field.Bits >= 32:
		case numeric == texel.SRGB && c < 3:
			x = m.ToUNorm(m.ToSRGB(x), field.Bits)
		case numeric == texel.UNorm || numeric == texel.SRGB:
			x = m.ToUNorm(x, field.Bits)
		case numeric == texel.SNorm:
			x = l.with(ir.OpAnd, m.ToSNorm(x, field.Bits), field.Mask())
		case numeric == texel.UInt:
			x = l.with(ir.OpUMin, x, field.Mask())
		case numeric == texel.SInt:
			most := int64(field.Mask() >> 1)
			x = l.with(ir.OpAnd, l.clampSigned(x, -most-1, most), field.Mask())
		case numeric == texel.SFloat:
			x = l.b.Op(ir.OpToHalf, x)
		case numeric == texel.UFloat:
			x = m.ToUFloat(x, field.Bits)
		default:
			l.refuse("writing to an image of the format %v", f)
		}
		at := &elements[field.Shift/width]
		*at = l.or(*at, l.with(ir.OpShl, x, uint64(field.Shift%width)))
	}
	return elements
}
