package amber

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/lockstep/lockstep/internal/base/littleendian"
)

// number is a literal, which is an integer or a float as its use decides.
type number struct {
	float   float64
	bits    uint64 // in two's complement, if integer
	integer bool
}

func parseNumber(text string) (number, bool) {
	digits, negative := strings.CutPrefix(text, "-")
	base := 10
	if len(digits) > 2 && strings.EqualFold(digits[:2], "0x") {
		digits, base = digits[2:], 16
	}
	if !strings.Contains(digits, ".") { // since each of ParseUint's errors is allocated
		if bits, err := strconv.ParseUint(digits, base, 64); err == nil && negative {
			return number{0 - float64(bits), -bits, true}, true // the integer -0 is no negative zero
		} else if err == nil {
			return number{float64(bits), bits, true}, true
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
		return number{f, uint64(int64(f)), true}, err == nil
	}
	return number{float: f}, err == nil || errors.Is(err, strconv.ErrRange)
}

type scalarKind uint8

const (
	signed scalarKind = iota
	unsigned
	floating
)

// scalar is one number in an element of a buffer.
type scalar struct {
	kind      scalarKind
	size      int // in bytes
	offset    int // in the element
	component int // in its vector or column
}

func (s scalar) load(element []byte) uint64 { return littleendian.Load(element[s.offset:], s.size) }

func (s scalar) store(element []byte, bits uint64) {
	littleendian.Store(element[s.offset:], s.size, bits)
}

// fits reports whether an integer survives in s, read as signed or as unsigned.
func (s scalar) fits(n number) bool {
	limit := float64(uint64(1) << (8 * s.size))
	return s.size == 8 || -limit/2 <= n.float && n.float < limit
}

func (s scalar) encode(n number) uint64 {
	switch {
	case s.kind != floating:
		return n.bits << (64 - 8*s.size) >> (64 - 8*s.size)
	case s.size == 2:
		return uint64(truncateToHalf(float32(n.float)))
	case s.size == 4:
		return uint64(math.Float32bits(float32(n.float)))
	}
	return math.Float64bits(n.float)
}

const smallestNormalHalf = 0x1p-14

// truncateToHalf rounds towards zero and flushes denormals, as Amber does.
// Scripts' expected results depend on it.
func truncateToHalf(f float32) uint16 {
	bits := math.Float32bits(f) &^ (1<<13 - 1)
	if math.Abs(float64(f)) < smallestNormalHalf {
		bits &= 1 << 31
	}
	return float16.Fromfloat32(math.Float32frombits(bits)).Bits()
}

func (s scalar) signExtend(bits uint64) int64 {
	return int64(bits) << (64 - 8*s.size) >> (64 - 8*s.size)
}

func (s scalar) float(bits uint64) float64 {
	switch {
	case s.kind == signed:
		return float64(s.signExtend(bits))
	case s.kind == unsigned:
		return float64(bits)
	case s.size == 2:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case s.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func (s scalar) format(bits uint64) string {
	switch s.kind {
	case signed:
		return strconv.FormatInt(s.signExtend(bits), 10)
	case unsigned:
		return strconv.FormatUint(bits, 10)
	}
	return strconv.FormatFloat(s.float(bits), 'g', -1, max(32, 8*s.size))
}
