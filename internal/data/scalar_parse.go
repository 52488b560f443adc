package data

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep"
)

// parseScalar reads a decimal or hexadecimal number, true or false, an
// infinity or a NaN. Decimal fractions round to the nearest float, as in any
// compiler; only one that vanishes counts as rounded.
func parseScalar(t *lockstep.Type, text string) (scalar, error) {
	if s, ok := parsePlain(t, text); ok {
		return s, nil
	}
	digits, negative := strings.CutPrefix(strings.ToLower(text), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	switch {
	case digits == "true" && !negative:
		return scalar{typeBool, 1}.to(t)
	case digits == "false" && !negative:
		return scalar{typeBool, 0}.to(t)
	case strings.HasPrefix(digits, "nan") && t.Kind == lockstep.KindFloat:
		return parseNaN(t, text, digits, negative)
	case digits == "" || digits[0] == '-' || digits[0] == '+' || strings.Contains(digits, "_"):
		return scalar{}, errSyntax(text)
	}
	if strings.HasPrefix(digits, "0x") && !strings.Contains(digits, "p") {
		digits += "p0"
	}
	if t.Kind == lockstep.KindFloat {
		return parseFloat(t, text, digits, negative)
	}
	magnitude, err := parseWhole(t, text, digits)
	if err != nil {
		return scalar{}, err
	}
	result, ok := ofInteger(t, negative, magnitude)
	if !ok {
		return result, errRange(text, t)
	}
	return result, nil
}

// exactDigits is how many decimal digits a float64 always holds.
const exactDigits = 15

// exactPower is the greatest power of ten that a float64 holds.
const exactPower = 22

// parsePlain is the fast path of parseScalar, for decimals of few digits that fit
// their type. The digits and the power of ten are both exact, so one product or
// quotient rounds correctly (Clinger, 1990).
func parsePlain(t *lockstep.Type, text string) (s scalar, ok bool) {
	magnitude, power, ok := shortDecimal(unsigned(text))
	if !ok || power < -exactPower || power > exactPower {
		return s, false
	}
	x := float64(magnitude)
	if power < 0 {
		x /= math.Pow10(-power)
	} else {
		x *= math.Pow10(power)
	}
	if t.Kind != lockstep.KindFloat {
		// No two such decimals round to one float64, so x is whole only if the text is.
		s, ok = ofInteger(t, text[0] == '-', uint64(x))
		return s, ok && x < 1e15 && x == math.Trunc(x)
	}
	if text[0] == '-' {
		x = -x
	}
	// Rounding again goes wrong only from exactly between two float32s. Halves may overflow.
	const dropped, half = 1<<29 - 1, 1 << 28
	return nearest(t, x), t.Size == 8 || t.Size == 4 && math.Float64bits(x)&dropped != half
}

// shortDecimal reads a number of up to exactDigits digits as a whole one times a
// power of ten. It may have an exponent and a tail of zeros as C's %.18e writes
// them, which is NumPy's way, and for which strconv takes its slowest path.
func shortDecimal(text string) (magnitude uint64, power int, ok bool) {
	if n := len(text) - len("e+00"); n > 0 && text[n] == 'e' {
		exponent, err := strconv.Atoi(text[n+1:])
		if err != nil {
			return 0, 0, false
		}
		text, power = text[:n], exponent
	}
	if len(text) > exactDigits && strings.Contains(text, ".") {
		text = strings.TrimRight(text, "0")
	}
	if len(text) == 0 || len(text) > exactDigits {
		return 0, 0, false
	}
	hasPoint := false
	for i := range len(text) {
		if c := text[i]; c-'0' <= 9 {
			magnitude = 10*magnitude + uint64(c-'0')
		} else if c == '.' && !hasPoint && i > 0 {
			hasPoint, power = true, power-(len(text)-1-i)
		} else {
			return 0, 0, false
		}
	}
	return magnitude, power, true
}

func errSyntax(text string) error { return fmt.Errorf("%.40q is not a number", text) }

// isNumber reports whether parseScalar reads text as some type.
func isNumber(text string) bool {
	_, err := parseScalar(typeF64, text)
	return err == nil
}

func parseNaN(t *lockstep.Type, text, digits string, negative bool) (scalar, error) {
	if digits == "nan" && negative {
		return scalar{t, quietNaN(t) | signBit(t)}, nil
	} else if digits == "nan" {
		return scalar{t, quietNaN(t)}, nil
	}
	bits, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(digits, "nan(0x"), ")"), 16, 64)
	if err != nil || negative {
		return scalar{}, errSyntax(text)
	}
	if s := (scalar{t, bits}); bits <= mask(t) && math.IsNaN(s.float()) {
		return s, nil
	}
	return scalar{}, errRange(text, t)
}

func parseFloat(t *lockstep.Type, text, digits string, negative bool) (scalar, error) {
	size := 64
	if t.Size == 4 {
		size = 32
	}
	x, err := strconv.ParseFloat(digits, size)
	if errors.Is(err, strconv.ErrSyntax) {
		return scalar{}, errSyntax(text)
	}
	s := nearest(t, x)
	vanished := s.bits == 0 && !isZero(digits)
	if negative {
		s.bits |= signBit(t)
	}
	switch {
	case math.IsInf(s.float(), 0) && digits[0] != 'i', math.IsNaN(s.float()):
		return s, errRange(text, t)
	case vanished:
		return s, errRounded
	}
	return s, nil
}

// isZero reports whether a well-formed number has only zeros before its exponent.
func isZero(digits string) bool {
	rest := strings.TrimLeft(digits, "0x.")
	return rest == "" || rest[0] == 'p' || rest[0] == 'e' && !strings.HasPrefix(digits, "0x")
}

// parseWhole reads an integer, which may be written as a float, as NumPy and
// spreadsheets write them: 3.000e+00.
func parseWhole(t *lockstep.Type, text, digits string) (uint64, error) {
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
		return n, nil
	}
	x, err := strconv.ParseFloat(digits, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, errSyntax(text)
	case x > 1<<64:
		return 0, errRange(text, t)
	case isZero(digits):
		return 0, nil
	case x >= 1:
		if exact, ok := new(big.Rat).SetString(digits); ok && exact.IsInt() {
			if !exact.Num().IsUint64() {
				return 0, errRange(text, t)
			}
			return exact.Num().Uint64(), nil
		}
	}
	return 0, fmt.Errorf("%s is not an integer, as %s needs", text, t)
}
