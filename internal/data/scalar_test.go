package data

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
)

func TestParseScalar(t *testing.T) {
	for _, c := range []struct {
		typ        *lockstep.Type
		text, want string
	}{
		{u32, "010", "10"}, {u32, "0xFFffFFff", "4294967295"}, {u32, "3.000e+00", "3"}, {u32, "-0", "0"}, {u32, "true", "1"},
		{u32, "4294967296", "does not fit in u32"}, {u32, "-1", "does not fit"}, {u32, "1.5", "not an integer"},
		{u32, "3.0000000000000000001", "not an integer"}, {u32, "1e-999999999", "not an integer"}, {u32, "1e999999999", "does not fit"},
		{u32, "nan", "not an integer"}, {u32, "inf", "does not fit"}, {u32, "1_000", "not a number"}, {u32, "--1", "not a number"},
		{i8, "-128", "-128"}, {i8, "128", "does not fit"}, {i8, "-129", "does not fit"},
		{u64, "18446744073709551615", "18446744073709551615"}, {u64, "18446744073709551616", "does not fit"},
		{i64, "-9223372036854775808", "-9223372036854775808"}, {i64, "9007199254740993.0", "9007199254740993"},
		{f32, "0.1", "0.1"}, {f32, "-0", "-0"}, {f32, "0x10", "16"}, {f32, "0x1p-149", "1e-45"}, {f32, "-inf", "-Infinity"},
		{f32, "1e39", "does not fit"}, {f32, "1e-60", "rounded"}, {f32, "0e5", "0"}, {f32, "NaN(0x1)", "does not fit"},
		{f16, "65504", "65504"}, {f16, "65520", "does not fit"},
		// Just above a tie, which rounding to float32 first would lose.
		{f16, "1.00048828126", "1.0009766"}, {f16, "1.00048828125", "1"},
		{typeBool, "2", "does not fit"},
	} {
		s, err := parseScalar(c.typ, c.text)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && s.String() != c.want {
			t.Errorf("%s as %s: got %#x, %v; want %s", c.text, c.typ, s.bits, err, c.want)
		}
	}
}

func TestScalarsSurviveText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, typ := range []*lockstep.Type{u8, i8, u32, i32, u64, i64, f16, f32, f64} {
		for i := range uint64(1 << 16) {
			s := scalar{typ, random.Uint64() & mask(typ)}
			if typ.Size <= 2 {
				s.bits = i & mask(typ)
			}
			if back, err := parseScalar(typ, s.String()); err != nil || back != s {
				t.Fatalf("%s %#x is written %s and read as %#x, %v", typ, s.bits, s, back.bits, err)
			}
		}
	}
}

func TestShortDecimalsRoundAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 1 << 16 {
		// Text near a tie between two float32s is the hard case.
		x := math.Float64frombits(math.Float64bits(float64(random.Float32()*1000)) | 1<<28)
		text := strconv.FormatFloat(-x, 'f', random.IntN(14), 64)
		for _, typ := range []*lockstep.Type{f32, f64} {
			want, _ := strconv.ParseFloat(text, 8*typ.Size)
			if got, err := parseScalar(typ, text); err != nil || got != nearest(typ, want) {
				t.Fatalf("%s as %s: got %s, %v", text, typ, got, err)
			}
		}
	}
}

func TestExponentsReadAsExactArithmeticDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 1 << 15 {
		digits := strconv.FormatUint(random.Uint64()>>random.IntN(64), 10) + strings.Repeat("0", random.IntN(19))
		text := fmt.Sprintf("%s.%se%+03d", digits[:1], digits[1:], random.IntN(50)-20)
		for _, typ := range []*lockstep.Type{f32, f64} {
			want, _ := strconv.ParseFloat(text, 8*typ.Size)
			if got, err := parseScalar(typ, text); err != nil || got != nearest(typ, want) {
				t.Fatalf("%s as %s: got %s, %v", text, typ, got, err)
			}
		}
		exact, _ := new(big.Rat).SetString(text)
		fits := exact.IsInt() && exact.Num().IsUint64()
		if got, err := parseScalar(u64, text); (err == nil) != fits || fits && got.bits != exact.Num().Uint64() {
			t.Fatalf("%s as u64: got %s, %v", text, got, err)
		}
	}
}

func TestConversionKeepsTheValue(t *testing.T) {
	for _, c := range []struct {
		from scalar
		to   *lockstep.Type
		want string
	}{
		{ofUint(1 << 24), f32, "16777216"}, {ofUint(1<<24 + 1), f32, "rounded"}, {ofUint(1<<53 + 1), f64, "rounded"},
		{ofUint(math.MaxUint64), f64, "rounded"}, {ofUint(256), u8, "does not fit"}, {scalar{i8, 0xff}, i64, "-1"},
		{scalar{i8, 0xff}, u32, "does not fit"}, {ofFloat(-3), i8, "-3"}, {ofFloat(0.5), i32, "not an integer"},
		{ofFloat(math.NaN()), i32, "not an integer"}, {ofFloat(1e300), f32, "does not fit"}, {ofFloat(math.Inf(1)), f16, "Infinity"},
	} {
		s, err := c.from.to(c.to)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && s.String() != c.want {
			t.Errorf("%s to %s: got %s, %v; want %s", c.from, c.to, s, err, c.want)
		}
	}
}
