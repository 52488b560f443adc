package texel

import (
	"math"

	"github.com/x448/float16"
)

// bytes returns those of a texel that hold the field.
func (f Field) bytes(texel []byte) []byte {
	return texel[f.Shift/8 : (int(f.Shift)+int(f.Bits)+7)/8]
}

// Get returns the field of a texel.
func (f Field) Get(texel []byte) uint64 {
	var word uint64
	for i, b := range f.bytes(texel) {
		word |= uint64(b) << (8 * i & 63)
	}
	return word >> (f.Shift % 8) & f.Mask()
}

// Set replaces the field of a texel with the low bits of x.
func (f Field) Set(texel []byte, x uint64) {
	bytes, mask := f.bytes(texel), f.Mask()<<(f.Shift%8)
	x = x << (f.Shift % 8) & mask
	for i, b := range bytes {
		bytes[i], x, mask = b&^byte(mask)|byte(x), x>>8, mask>>8
	}
}

func (f Field) signed(x uint64) int64 { return int64(x<<(64-f.Bits)) >> (64 - f.Bits) }

// A shared exponent is the bits of a texel from ExponentShift up. Each channel is
// its mantissa times 2^(exponent - ExponentBias).
const (
	ExponentShift = 27
	ExponentBias  = 24
)

var exponentField = Field{ExponentShift, 32 - ExponentShift}

// Unpack returns the channels of a texel as a shader reads them; those that the
// format lacks are 0, 0, 0, 1. Integers past 2^53 are rounded: Field.Get is exact.
func (f Format) Unpack(texel []byte) [4]float64 {
	rgba := [4]float64{3: 1}
	for c, field := range f.Fields() {
		x := field.Get(texel)
		switch f.Numeric() {
		case UNorm, SRGB:
			rgba[c] = float64(x) / float64(field.Mask())
			if f.Numeric() == SRGB && c < 3 {
				rgba[c] = DecodeSRGB(rgba[c])
			}
		case SNorm:
			rgba[c] = max(float64(field.signed(x))/float64(field.Mask()>>1), -1)
		case UInt:
			rgba[c] = float64(x)
		case SInt:
			rgba[c] = float64(field.signed(x))
		case SFloat:
			rgba[c] = float64(math.Float32frombits(uint32(x)))
			if field.Bits == 16 {
				rgba[c] = float64(float16.Frombits(uint16(x)).Float32())
			}
		case UFloat:
			rgba[c] = float64(float16.Frombits(uint16(x << (15 - field.Bits))).Float32())
		case SharedExponent:
			rgba[c] = math.Ldexp(float64(x), int(exponentField.Get(texel))-ExponentBias)
		}
	}
	return rgba
}

// Pack sets a texel to the value nearest rgba that the format holds. NaN gives
// zero where the format has none.
func (f Format) Pack(texel []byte, rgba [4]float64) {
	clear(texel[:f.Size()])
	if f.Numeric() == SharedExponent {
		rgba = shareExponent(texel, rgba)
	}
	for c, field := range f.Fields() {
		numeric, x := f.Numeric(), rgba[c]
		if numeric == SRGB && c < 3 {
			x = encodeSRGB(x)
		}
		field.Set(texel, field.encode(numeric, x))
	}
}

func (f Field) encode(numeric Numeric, x float64) uint64 {
	switch numeric {
	case UNorm, SRGB:
		return f.encode(UInt, x*float64(f.Mask()))
	case SNorm:
		return f.encode(SInt, max(x, -1)*float64(f.Mask()>>1))
	case SFloat:
		if f.Bits == 16 {
			return uint64(float16.Fromfloat32(float32(x)).Bits())
		}
		return uint64(math.Float32bits(float32(x)))
	case UFloat:
		return f.encodeUFloat(x)
	case SInt:
		switch largest := f.Mask() >> 1; {
		case x >= float64(largest):
			return largest
		case x <= -float64(largest+1):
			return largest + 1
		case !math.IsNaN(x):
			return uint64(int64(math.RoundToEven(x)))
		}
		return 0
	}
	switch {
	case x >= float64(f.Mask()):
		return f.Mask()
	case x > 0:
		return uint64(math.RoundToEven(x))
	}
	return 0
}

// encodeUFloat follows Vulkan's "Unsigned 11-Bit Floating-Point Numbers":
// negative values give zero, and finite ones stay finite.
func (f Field) encodeUFloat(x float64) uint64 {
	mantissa := int(f.Bits) - 5
	infinity := uint64(31) << mantissa
	switch {
	case math.IsNaN(x):
		return f.Mask()
	case math.IsInf(x, 1):
		return infinity
	case x <= 0:
		return 0
	}
	exponent := max(math.Ilogb(x), -14)
	units := uint64(math.RoundToEven(math.Ldexp(x, mantissa-exponent)))
	return min(uint64(exponent+14)<<mantissa+units, infinity-1)
}

// shareExponent sets the texel's exponent and returns the mantissas (Vulkan,
// "RGB to Shared Exponent Conversion").
func shareExponent(texel []byte, rgba [4]float64) [4]float64 {
	const largest = 511 << (31 - ExponentBias)
	top := 0.0
	for c, x := range rgba[:3] {
		rgba[c] = 0
		if x > 0 {
			rgba[c] = min(x, largest)
		}
		top = max(top, rgba[c])
	}
	exponent := max(math.Ilogb(top), -16) + 16
	mantissa := func(x float64) float64 { return math.Round(math.Ldexp(x, ExponentBias-exponent)) }
	if mantissa(top) == 512 {
		exponent++
	}
	exponentField.Set(texel, uint64(exponent))
	return [4]float64{mantissa(rgba[0]), mantissa(rgba[1]), mantissa(rgba[2])}
}

// DecodeSRGB returns the linear value of an sRGB channel in [0, 1].
func DecodeSRGB(x float64) float64 {
	if x <= 0.04045 {
		return x / 12.92
	}
	return math.Pow((x+0.055)/1.055, 2.4)
}

func encodeSRGB(x float64) float64 {
	if x <= 0.0031308 {
		return x * 12.92
	}
	return float64(1.055*math.Pow(x, 1/2.4)) - 0.055
}
