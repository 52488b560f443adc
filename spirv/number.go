package spirv

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// numberType is what the text of a literal number depends on.
type numberType struct {
	width        uint8 // zero for a type that is not a number, or that has no literals
	signed       bool
	exponentBits uint8 // zero for an integer
}

var (
	uint32Type  = numberType{width: 32}
	int32Type   = numberType{width: 32, signed: true}
	float32Type = numberType{width: 32, exponentBits: 8}
	float64Type = numberType{width: 64, exponentBits: 11}
	e4m3Type    = numberType{width: 8, exponentBits: 4}
)

// declaredNumber returns the number type that inst declares, if any.
func declaredNumber(inst *Instruction) numberType {
	words := inst.Operands
	switch {
	case len(words) == 0 || words[0] > 64:
	case inst.Op == OpTypeInt && len(words) == 2:
		return numberType{width: uint8(words[0]), signed: words[1] != 0}
	case inst.Op == OpTypeFloat && len(words) == 2:
		return encodedFloat(FPEncoding(words[1]), words[0])
	case inst.Op == OpTypeFloat && words[0] == 16:
		return numberType{width: 16, exponentBits: 5}
	case inst.Op == OpTypeFloat && words[0] == 32:
		return float32Type
	case inst.Op == OpTypeFloat && words[0] == 64:
		return float64Type
	}
	return numberType{}
}

func encodedFloat(encoding FPEncoding, width uint32) numberType {
	switch {
	case encoding == FPEncodingBFloat16KHR && width == 16:
		return numberType{width: 16, exponentBits: 8}
	case encoding == FPEncodingFloat8E4M3EXT && width == 8:
		return e4m3Type
	case encoding == FPEncodingFloat8E5M2EXT && width == 8:
		return numberType{width: 8, exponentBits: 5}
	}
	return numberType{}
}

// String describes the type with its article, as in "a 32-bit float".
func (t numberType) String() string {
	article, kind := "a", "unsigned integer"
	if t.width == 8 {
		article = "an"
	}
	if t.isFloat() {
		kind = "float"
	} else if t.signed {
		kind = "signed integer"
	}
	return fmt.Sprintf("%s %d-bit %s", article, t.width, kind)
}

func (t numberType) isFloat() bool     { return t.exponentBits != 0 }
func (t numberType) fractionBits() int { return int(t.width - t.exponentBits - 1) }
func (t numberType) maxExponent() int  { return 1<<t.exponentBits - 1 }
func (t numberType) bias() int         { return t.maxExponent() / 2 }

// appendWords appends a literal's words. One narrower than a word is
// sign-extended if it is signed, and else zero-extended (specification 2.2.1).
func (t numberType) appendWords(words []uint32, value uint64) []uint32 {
	if unused := 64 - t.width; t.signed {
		value = uint64(int64(value<<unused) >> unused)
	} else {
		value = value << unused >> unused
	}
	if t.width > 32 {
		return append(words, uint32(value), uint32(value>>32))
	}
	return append(words, uint32(value))
}

// parse returns the bits of a literal. Its errors are strconv's ErrSyntax and ErrRange.
func (t numberType) parse(text string) (uint64, error) {
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if !t.isFloat() {
		return t.parseInteger(digits, negative)
	}
	parse := t.parseDecimalFloat
	if isHex(digits) {
		parse = t.parseHexFloat
	}
	value, err := parse(digits)
	if negative {
		value |= 1 << (t.width - 1)
	}
	return value, err
}

func isHex(s string) bool { return len(s) > 2 && s[0] == '0' && s[1]|0x20 == 'x' }

// parseInteger reads digits as C does. Hexadecimal gives the bits of a signed
// value, so it may set the sign.
func (t numberType) parseInteger(digits string, negative bool) (uint64, error) {
	base := 10
	if isHex(digits) {
		base, digits = 16, digits[2:]
	} else if strings.HasPrefix(digits, "0") {
		base = 8
	}
	value, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	most := uint64(math.MaxUint64) >> (64 - t.width)
	switch {
	case negative && (!t.signed || value > most/2+1):
		return 0, strconv.ErrRange
	case negative:
		return -value, nil
	case value > most || t.signed && base != 16 && value > most/2:
		return 0, strconv.ErrRange
	}
	return value, nil
}

// parseDecimalFloat rounds to nearest. As in spirv-as, a type narrower than 32
// bits takes the 32-bit value and rounds that toward zero.
func (t numberType) parseDecimalFloat(digits string) (uint64, error) {
	if digits == "" || digits[0] == '+' || digits[0] == '-' || strings.Trim(digits, "0123456789.eE+-") != "" {
		return 0, strconv.ErrSyntax
	}
	f, err := strconv.ParseFloat(digits, max(int(t.width), 32))
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	const largestE4M3 = 448 // it has no infinity, and numbers in its last binade
	fraction, exponent := math.Frexp(f)
	value := t.pack(uint64(math.Ldexp(fraction, 53)), exponent-53)
	if t == e4m3Type && f > largestE4M3 || t != e4m3Type && int(value>>t.fractionBits()) == t.maxExponent() {
		return 0, strconv.ErrRange
	}
	return value, nil
}

// parseHexFloat reads a C hexadecimal float. It differs from strconv's in that
// the exponent just past the largest spells infinity and the NaNs.
func (t numberType) parseHexFloat(text string) (uint64, error) {
	digits, power, _ := strings.Cut(text[2:], "p")
	written, err := strconv.ParseInt(power, 10, 30)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, strconv.ErrSyntax
	}
	whole, fraction, _ := strings.Cut(digits, ".")
	exponent := int(written) - 4*len(fraction)
	var mantissa uint64
	for _, c := range whole + fraction {
		digit, err := strconv.ParseUint(string(c), 16, 4)
		switch {
		case err != nil:
			return 0, strconv.ErrSyntax
		case mantissa>>60 == 0:
			mantissa = mantissa<<4 | digit
		default:
			exponent += 4
		}
	}
	return t.pack(mantissa, exponent), nil
}

// pack returns the bits of mantissa × 2^exponent, rounded toward zero.
func (t numberType) pack(mantissa uint64, exponent int) uint64 {
	if mantissa == 0 {
		return 0
	}
	length := bits.Len64(mantissa)
	biased := exponent + length - 1 + t.bias()
	significand := mantissa << (64 - length) >> (63 - t.fractionBits())
	switch {
	case biased > t.maxExponent():
		return uint64(t.maxExponent()) << t.fractionBits()
	case biased <= 0:
		return significand >> (1 - biased)
	}
	return uint64(biased-1)<<t.fractionBits() + significand // the leading one completes the exponent
}

// appendText appends a literal as spirv-dis prints it: a float in decimal if it
// is zero or normal and has at least 32 bits, and otherwise in hexadecimal.
func (t numberType) appendText(text []byte, words []uint32) []byte {
	value := DecodeNumber(words)
	switch {
	case t.signed && len(words) == 1:
		return strconv.AppendInt(text, int64(int32(value)), 10)
	case t.signed:
		return strconv.AppendInt(text, int64(value), 10)
	case !t.isFloat():
		return strconv.AppendUint(text, value, 10)
	}
	exponent := int(value>>t.fractionBits()) & t.maxExponent()
	fraction := value & (1<<t.fractionBits() - 1)
	switch {
	case t.width < 32 || exponent == t.maxExponent() || exponent == 0 && fraction != 0:
		if value>>(t.width-1)&1 != 0 {
			text = append(text, '-')
		}
		return t.appendHexFloat(text, exponent, fraction)
	case t.width == 32:
		return strconv.AppendFloat(text, float64(math.Float32frombits(uint32(value))), 'g', 9, 64)
	}
	return strconv.AppendFloat(text, math.Float64frombits(value), 'g', 17, 64)
}

func (t numberType) appendHexFloat(text []byte, exponent int, fraction uint64) []byte {
	if exponent == 0 && fraction == 0 {
		return append(text, "0x0p+0"...)
	}
	fraction <<= 64 - t.fractionBits()
	if exponent == 0 {
		zeros := bits.LeadingZeros64(fraction)
		exponent, fraction = -zeros, fraction<<(zeros+1)
	}
	digits := strings.TrimRight(fmt.Sprintf(".%016x", fraction), "0")
	return fmt.Appendf(text, "0x1%sp%+d", strings.TrimSuffix(digits, "."), exponent-t.bias())
}

// literalContext is the Context of the assembler and the disassembler, which
// must also work on modules that cannot be indexed.
type literalContext struct{ ids idTable[literalFacts] }

type literalFacts struct {
	number  numberType // of a type, or of a value's type
	set     ExtSet
	isType  bool
	defined bool
}

// record notes what inst says about its result.
func (c *literalContext) record(inst *Instruction) {
	facts := literalFacts{defined: true}
	switch {
	case inst.Op == OpExtInstImport:
		name, _ := DecodeString(inst.Operands)
		facts.set = LookupExtSet(name)
	case inst.Type != 0:
		facts.number = c.numberType(inst.Type)
	default:
		facts.number, facts.isType = declaredNumber(inst), true
	}
	c.ids.set(inst.Result, facts)
}

// numberType returns the number type that typ declares, if any.
func (c *literalContext) numberType(typ ID) numberType {
	if facts := c.ids.get(typ); facts.isType {
		return facts.number
	}
	return numberType{}
}

// selectorType returns the type of an integer value, and no type for anything else.
func (c *literalContext) selectorType(value ID) numberType {
	if facts := c.ids.get(value); !facts.isType && !facts.number.isFloat() {
		return facts.number
	}
	return numberType{}
}

func (c *literalContext) ExtSet(id ID) ExtSet { return c.ids.get(id).set }

func (c *literalContext) LiteralWords(selector ID) int {
	return max(wordsFor(uint32(c.selectorType(selector).width)), 1)
}
