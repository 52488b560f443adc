package data

import (
	"math"

	"github.com/lockstep/lockstep"
)

// encoding is a float that IEEE 754 does not have, by its fields.
type encoding struct {
	fraction, bias int
	largest, nan   uint64 // as bits. Infinity follows the largest, unless NaN does
}

var encodings = [...]encoding{
	lockstep.BFloat16:   {7, 127, 0x7f7f, 0x7fc0},
	lockstep.Float8E4M3: {3, 7, 0x7e, 0x7f},
	lockstep.Float8E5M2: {2, 15, 0x7b, 0x7e},
}

func (e encoding) value(s scalar) float64 {
	bits, x := s.bits&^signBit(s.typ), math.NaN()
	switch exponent := max(int(bits>>e.fraction), 1); {
	case bits <= e.largest:
		x = math.Ldexp(float64(int(bits)-(exponent-1)<<e.fraction), exponent-e.bias-e.fraction)
	case bits == e.largest+1 && bits != e.nan:
		x = math.Inf(1)
	}
	if bits != s.bits {
		return -x
	}
	return x
}

func (e encoding) nearest(t *lockstep.Type, x float64) scalar {
	s := scalar{t, e.nan}
	if !math.IsNaN(x) {
		magnitude := min(math.Abs(x), 0x1p200)
		exponent := max(math.Ilogb(magnitude)+e.bias, 1)
		steps := math.RoundToEven(math.Ldexp(magnitude, e.fraction+e.bias-exponent))
		s.bits = min(uint64((exponent-1)<<e.fraction)+uint64(steps), e.largest+1)
	}
	if math.Signbit(x) {
		s.bits |= signBit(t)
	}
	return s
}
