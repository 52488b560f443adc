package data

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/x448/float16"

	"github.com/lockstep/lockstep"
)

// scalar is a number as memory holds it.
type scalar struct {
	typ  *lockstep.Type
	bits uint64 // zero above the type's width
}

var (
	typeBool = &lockstep.Type{Kind: lockstep.KindBool, Size: 4, Scalars: 1}
	typeU64  = &lockstep.Type{Kind: lockstep.KindUint, Size: 8, Scalars: 1}
	typeF64  = &lockstep.Type{Kind: lockstep.KindFloat, Size: 8, Scalars: 1}
)

func ofUint(n uint64) scalar   { return scalar{typeU64, n} }
func ofFloat(x float64) scalar { return scalar{typeF64, math.Float64bits(x)} }

func mask(t *lockstep.Type) uint64    { return math.MaxUint64 >> (64 - 8*t.Size) }
func signBit(t *lockstep.Type) uint64 { return 1 << (8*t.Size - 1) }

func sameScalar(a, b *lockstep.Type) bool {
	return a.Kind == b.Kind && a.Size == b.Size && a.Encoding == b.Encoding
}

func (s scalar) signed() int64 {
	shift := 64 - 8*s.typ.Size
	return int64(s.bits<<shift) >> shift
}

func (s scalar) float() float64 {
	switch {
	case s.typ.Kind == lockstep.KindInt:
		return float64(s.signed())
	case s.typ.Kind != lockstep.KindFloat:
		return float64(s.bits)
	case s.typ.Encoding != lockstep.IEEE754:
		return encodings[s.typ.Encoding].value(s)
	case s.typ.Size == 2:
		return float64(float16.Frombits(uint16(s.bits)).Float32())
	case s.typ.Size == 4:
		return float64(math.Float32frombits(uint32(s.bits)))
	}
	return math.Float64frombits(s.bits)
}

// nearest rounds x to the float type t.
func nearest(t *lockstep.Type, x float64) scalar {
	if t.Encoding != lockstep.IEEE754 {
		return encodings[t.Encoding].nearest(t, x)
	}
	switch t.Size {
	case 8:
		return scalar{t, math.Float64bits(x)}
	case 4:
		return scalar{t, uint64(math.Float32bits(float32(x)))}
	}
	// Rounding to odd first keeps the second rounding from going wrong at a tie.
	single := math.Float32bits(float32(x))
	if rounded := float64(float32(x)); rounded != x && single&1 == 0 && !math.IsNaN(x) {
		if math.Abs(rounded) < math.Abs(x) {
			single++
		} else {
			single--
		}
	}
	return scalar{t, uint64(float16.Fromfloat32(math.Float32frombits(single)).Bits())}
}

// quietNaN returns the bits of the NaN that has no payload.
func quietNaN(t *lockstep.Type) uint64 {
	infinity := nearest(t, math.Inf(1)).bits
	return infinity | infinity>>1
}

// String gives the shortest text that parseScalar turns into the same bits.
func (s scalar) String() string { return string(s.appendTo(make([]byte, 0, 32))) }

// appendTo appends what String gives.
func (s scalar) appendTo(text []byte) []byte {
	switch s.typ.Kind {
	case lockstep.KindBool:
		return strconv.AppendBool(text, s.bits != 0)
	case lockstep.KindInt:
		return strconv.AppendInt(text, s.signed(), 10)
	case lockstep.KindUint:
		return strconv.AppendUint(text, s.bits, 10)
	case lockstep.KindAddress:
		return strconv.AppendUint(append(text, "0x"...), s.bits, 16)
	}
	switch x := s.float(); {
	case x == 0 || math.Abs(x) >= 1e-5 && math.Abs(x) < 1e15:
		return strconv.AppendFloat(text, x, 'f', -1, max(8*s.typ.Size, 32))
	case math.IsInf(x, 1):
		return append(text, "Infinity"...)
	case math.IsInf(x, -1):
		return append(text, "-Infinity"...)
	case !math.IsNaN(x):
		return strconv.AppendFloat(text, x, 'e', -1, max(8*s.typ.Size, 32))
	case s.bits == quietNaN(s.typ):
		return append(text, "NaN"...)
	case s.bits == quietNaN(s.typ)|signBit(s.typ):
		return append(text, "-NaN"...)
	}
	return fmt.Appendf(text, "NaN(%#x)", s.bits)
}

// Format spells the bits of a scalar of type t.
func Format(t *lockstep.Type, bits uint64) string { return scalar{t, bits}.String() }

// errRounded comes with a usable result: a float that is only near the value.
var errRounded = errors.New("rounded")

func errRange(value string, t *lockstep.Type) error {
	return fmt.Errorf("%s does not fit in %s", value, t)
}

// to converts s to type t, keeping its value.
func (s scalar) to(t *lockstep.Type) (scalar, error) {
	if sameScalar(s.typ, t) {
		return s, nil
	} else if t.Kind == lockstep.KindFloat {
		return s.toFloat(t)
	}
	x := s.float()
	negative, magnitude := x < 0, s.bits
	switch {
	case s.typ.Kind == lockstep.KindFloat && x != math.Trunc(x):
		return s, fmt.Errorf("%s is not an integer, as %s needs", s, t)
	case s.typ.Kind == lockstep.KindFloat && math.Abs(x) >= 1<<64:
		return s, errRange(s.String(), t)
	case s.typ.Kind == lockstep.KindFloat:
		magnitude = uint64(math.Abs(x))
	case negative:
		magnitude = uint64(-s.signed())
	}
	result, ok := ofInteger(t, negative, magnitude)
	if !ok {
		return s, errRange(s.String(), t)
	}
	return result, nil
}

func (s scalar) toFloat(t *lockstep.Type) (scalar, error) {
	x := s.float()
	result := nearest(t, x)
	switch y := result.float(); {
	case math.IsNaN(x):
	case math.IsInf(y, 0) && !math.IsInf(x, 0), math.IsNaN(y):
		return s, errRange(s.String(), t)
	case y != x:
		return result, errRounded
	case s.typ.Kind != lockstep.KindFloat && math.Abs(x) >= 1<<53:
		if back, err := result.to(s.typ); err != nil || back.bits != s.bits {
			return result, errRounded
		}
	}
	return result, nil
}

func ofInteger(t *lockstep.Type, negative bool, magnitude uint64) (s scalar, fits bool) {
	switch {
	case negative && magnitude != 0:
		return scalar{t, -magnitude & mask(t)}, t.Kind == lockstep.KindInt && magnitude <= signBit(t)
	case t.Kind == lockstep.KindInt:
		return scalar{t, magnitude}, magnitude < signBit(t)
	case t.Kind == lockstep.KindBool:
		return scalar{t, magnitude}, magnitude <= 1
	}
	return scalar{t, magnitude}, magnitude <= mask(t)
}
