package lower

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"sort"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/lockstep/lockstep/internal/ir"
)

// floatFormat is a float width, with a slow and plainly right way to round to it.
type floatFormat uint32

func (f floatFormat) name() string { return fmt.Sprint("f", uint32(f)) }
func (f floatFormat) sign() uint64 { return 1 << (f - 1) }
func (f floatFormat) inf() uint64  { return exponentMask(&typ{Width: uint32(f)}) }

func (f floatFormat) decode(bits uint64) float64 {
	switch f {
	case 16:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case 32:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func (f floatFormat) exact(bits uint64) *big.Rat { return new(big.Rat).SetFloat64(f.decode(bits)) }

// round searches the finite floats, whose bits are in order, for x's neighbours.
func (f floatFormat) round(x *big.Rat, mode string) uint64 {
	size := new(big.Rat).Abs(x)
	below := uint64(sort.Search(int(f.inf()), func(i int) bool { return f.exact(uint64(i)).Cmp(size) > 0 }) - 1)
	lost := new(big.Rat).Sub(size, f.exact(below))
	low := min(below, f.inf()-2)
	step := new(big.Rat).Sub(f.exact(low+1), f.exact(low))
	half := lost.Add(lost, lost).Cmp(step)
	if lost.Sign() != 0 && (mode == "RTP" && x.Sign() > 0 || mode == "RTN" && x.Sign() < 0 || mode == "RTE" && (half > 0 || half == 0 && below&1 == 1)) {
		below++
	}
	if x.Sign() < 0 {
		return below | f.sign()
	}
	return below
}

func (f floatFormat) flush(bits uint64) uint64 {
	if bits&f.inf() == 0 {
		return bits & f.sign()
	}
	return bits
}

// samples returns finite floats other than zero: some anywhere, some near one,
// some at the ends of the range, and many with few bits set, which make ties.
func (f floatFormat) samples(n int) []uint64 {
	rng, in := rand.New(rand.NewPCG(2, uint64(f))), make([]uint64, n)
	unit := f.inf() & -f.inf()
	for i := range in {
		last := f.inf()/unit - 1
		exponent := []uint64{rng.Uint64N(last), last/2 + rng.Uint64N(4), last/2 - 12 + rng.Uint64N(26), rng.Uint64N(2), last}[rng.IntN(5)]
		fraction := rng.Uint64N(unit) & (math.MaxUint64<<rng.UintN(uint(f)) | 1<<rng.UintN(uint(f)))
		in[i] = max(exponent*unit|fraction, 1) | rng.Uint64()&f.sign()
	}
	return in
}

func TestRoundingAndFlushing(t *testing.T) {
	const lanes = 150
	n := func() *big.Rat { return new(big.Rat) }
	operations := map[string]func(x, y, z *big.Rat) *big.Rat{
		"OpFAdd %T %x %y":      func(x, y, _ *big.Rat) *big.Rat { return n().Add(x, y) },
		"OpFSub %T %x %y":      func(x, y, _ *big.Rat) *big.Rat { return n().Sub(x, y) },
		"OpFMul %T %x %y":      func(x, y, _ *big.Rat) *big.Rat { return n().Mul(x, y) },
		"OpFDiv %T %x %y":      func(x, y, _ *big.Rat) *big.Rat { return n().Quo(x, y) },
		"OpFmaKHR %T %x %y %z": func(x, y, z *big.Rat) *big.Rat { return n().Add(n().Mul(x, y), z) },
	}
	for _, f := range []floatFormat{16, 32, 64} {
		in := f.samples(3 * lanes)
		for _, control := range []string{"", "RoundingModeRTZ", "DenormFlushToZero"} {
			mode, flush, head := "RTE", func(x uint64) uint64 { return x }, fmt.Sprintf("OpExecutionMode %%main %s %d", control, f)
			switch control {
			case "":
				head = ""
			case "DenormFlushToZero":
				flush = f.flush
			default:
				mode = "RTZ"
			}
			for code, exact := range operations {
				s := eachLane(lanes, f.name(), f.name(), "%r = "+strings.ReplaceAll(code, "%T", "%"+f.name()))
				s.head = head
				for i, got := range s.run(t, in, lanes) {
					x, y, z := f.exact(flush(in[3*i])), f.exact(flush(in[3*i+1])), f.exact(flush(in[3*i+2]))
					if y.Sign() == 0 {
						continue
					}
					if want := flush(f.round(exact(x, y, z), mode)); got != want && (got|want)&^f.sign() != 0 {
						t.Fatalf("%s %s of %#x under %q: got %#x, want %#x", f.name(), code, in[3*i:][:3], control, got, want)
					}
				}
			}
		}
	}
}

func TestTruncatedFMAAfterCancellation(t *testing.T) {
	const f, lanes = floatFormat(64), 300
	in := f.samples(3 * lanes)
	for i := range lanes { // a few units from the product, or far below it
		if z := -f.decode(in[3*i]) * f.decode(in[3*i+1]); math.Abs(z) > 0x1p-1070 && math.Abs(z) < 0x1p1023 {
			in[3*i+2] = math.Float64bits(math.Ldexp(z, -(i%2)*i)) ^ uint64(i%5)
		}
	}
	s := eachLane(lanes, "f64", "f64", "%r = OpFmaKHR %f64 %x %y %z")
	s.head = "OpExecutionMode %main RoundingModeRTZ 64"
	for i, got := range s.run(t, in, lanes) {
		exact := new(big.Rat).Mul(f.exact(in[3*i]), f.exact(in[3*i+1]))
		if want := f.round(exact.Add(exact, f.exact(in[3*i+2])), "RTZ"); got != want && (got|want)&^f.sign() != 0 {
			t.Errorf("%#x: got %#x, want %#x", in[3*i:][:3], got, want)
		}
	}
}

func TestSpecialisationHeedsTheRoundingMode(t *testing.T) {
	sketch{
		head:    "OpExecutionMode %main RoundingModeRTZ 32",
		globals: "%wide = OpSpecConstant %f64 0x1.ffffffffp+0\n%r = OpSpecConstantOp %f32 FConvert %wide",
		body:    write("r", "f32", "%c0"),
	}.expect(t, nil, []uint64{0x3fffffff})
}

func TestNarrowingInEveryMode(t *testing.T) {
	const lanes = 200
	for _, pair := range [][2]floatFormat{{32, 16}, {64, 16}, {64, 32}} {
		from, to := pair[0], pair[1]
		in := from.samples(3 * lanes)
		for _, mode := range []string{"RTE", "RTZ", "RTP", "RTN"} {
			s := eachLane(lanes, from.name(), to.name(), "%r = OpFConvert %"+to.name()+" %x")
			s.head = "OpDecorate %r FPRoundingMode " + mode
			for i, got := range s.run(t, in, lanes) {
				if want := to.round(from.exact(in[3*i]), mode); got != want {
					t.Fatalf("%#x to %s by %s: got %#x, want %#x", in[3*i], to.name(), mode, got, want)
				}
			}
		}
	}
}

func TestIntegersToFloats(t *testing.T) {
	for _, width := range []uint{8, 32, 64} {
		in := integerTriples(width)
		for _, to := range []floatFormat{16, 32, 64} {
			for _, form := range []string{"U RTE", "S RTE", "U RTZ", "S RTZ"} {
				s := eachLane(len(in)/3, fmt.Sprint("u", width), to.name(), fmt.Sprintf("%%r = OpConvert%cToF %%%s %%x", form[0], to.name()))
				if form[2:] == "RTZ" {
					s.head = fmt.Sprint("OpExecutionMode %main RoundingModeRTZ ", uint32(to))
				}
				for i, got := range s.run(t, in, len(in)/3) {
					x := newNumber(in[3*i], width)
					if form[0] == 'S' {
						x.u = x.s
					}
					if want := to.round(new(big.Rat).SetInt(x.u), form[2:]); got != want {
						t.Fatalf("%s %v to %s: got %#x, want %#x", form, x.u, to.name(), got, want)
					}
				}
			}
		}
	}
}

func floats32(xs ...float64) (bits []uint64) {
	for _, x := range xs {
		bits = append(bits, uint64(math.Float32bits(float32(x))))
	}
	return bits
}

func TestFloatOperations(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	in := floats32(1, 2, 0, 2, 2, 0, -300.5, 8, 0, nan, 1, 0, inf, 1, 0)
	for code, want := range map[string][]uint64{
		"OpFOrdEqual bool %x %y":              {0, 1, 0, 0, 0},
		"OpFUnordEqual bool %x %y":            {0, 1, 0, 1, 0},
		"OpFOrdNotEqual bool %x %y":           {1, 0, 1, 0, 1},
		"OpFUnordNotEqual bool %x %y":         {1, 0, 1, 1, 1},
		"OpFOrdLessThan bool %x %y":           {1, 0, 1, 0, 0},
		"OpFUnordLessThan bool %x %y":         {1, 0, 1, 1, 0},
		"OpFOrdLessThanEqual bool %x %y":      {1, 1, 1, 0, 0},
		"OpFUnordLessThanEqual bool %x %y":    {1, 1, 1, 1, 0},
		"OpFOrdGreaterThan bool %x %y":        {0, 0, 0, 0, 1},
		"OpFUnordGreaterThan bool %x %y":      {0, 0, 0, 1, 1},
		"OpFOrdGreaterThanEqual bool %x %y":   {0, 1, 0, 0, 1},
		"OpFUnordGreaterThanEqual bool %x %y": {0, 1, 0, 1, 1},
		"OpIsNan bool %x":                     {0, 0, 0, 1, 0},
		"OpIsInf bool %x":                     {0, 0, 0, 0, 1},
		"OpConvertFToS u8 %x":                 {1, 2, 0x80, 0, 0x7f},
		"OpConvertFToU u16 %x":                {1, 2, 0, 0, 0xffff},
		"OpConvertFToS u64 %x":                {1, 2, 1<<64 - 300, 0, 1<<63 - 1},
		"OpFNegate f32 %x":                    floats32(-1, -2, 300.5),
		"OpFRem f32 %x %y":                    floats32(1, 0, -4.5),
		"OpFMod f32 %x %y":                    floats32(1, 0, 3.5),
	} {
		t.Run(code, func(t *testing.T) {
			eachLane(len(want), "f32", strings.Fields(code)[1], "%r = "+strings.Replace(code, " ", " %", 1)).expect(t, in, want)
		})
	}
	eachLane(3, "f32", "f32", "%r = OpQuantizeToF16 %f32 %x").expect(t, floats32(1.0001, 0, 0, 1e-5, 0, 0, -7e4, 0, 0), floats32(1, 0, -inf))
}

func TestFusion(t *testing.T) {
	const product, sum = "%p = OpFMul %f32 %x %y\n", "%r = OpFAdd %f32 %p %z"
	const fused, rounded = 0x1p-24, 0 // of (1 + 2⁻¹²)² − (1 + 2⁻¹¹)
	for name, test := range map[string]struct {
		head, code string
		want       float64
	}{
		"sum":                 {"", product + sum, fused},
		"product minus":       {"", product + "%n = OpFNegate %f32 %z\n%r = OpFSub %f32 %p %n", fused},
		"minus product":       {"", product + "%n = OpFNegate %f32 %z\n%r = OpFSub %f32 %n %p", -fused},
		"through a variable":  {"", product + "OpStore %v %p\n%q = OpLoad %f32 %v\n%r = OpFAdd %f32 %z %q", fused},
		"precise product":     {"OpDecorate %p NoContraction", product + sum, rounded},
		"precise sum":         {"OpDecorate %r NoContraction", product + sum, rounded},
		"product used itself": {"", product + "%s = OpFAdd %f32 %p %z\n%r = OpFDiv %f32 %s %p", rounded},
	} {
		t.Run(name, func(t *testing.T) {
			s := eachLane(1, "f32", "f32", test.code)
			s.head, s.globals, s.locals = test.head, "%p_f32 = OpTypePointer Function %f32", "%v = OpVariable %p_f32 Function"
			s.expect(t, floats32(1+0x1p-12, 1+0x1p-12, -1-0x1p-11), floats32(test.want))
		})
	}
	s := eachLane(1, "f32", "f32", "%v = OpCompositeConstruct %f32x3 %x %y %z\n%r = OpDot %f32 %v %v")
	s.globals = "%f32x3 = OpTypeVector %f32 3"
	if n := countOps(s.lower(t, false).Func, ir.OpFMA); n != 2 {
		t.Errorf("a dot product of three has %d fused operations, want 2", n)
	}
	s.head = "OpDecorate %r NoContraction"
	if n := countOps(s.lower(t, false).Func, ir.OpFMA); n != 0 {
		t.Errorf("a precise dot product has %d fused operations", n)
	}
}

func TestFloatControlsAskForSignedZeros(t *testing.T) {
	const minusZero, nan, minusInfinity = 1 << 31, 0x7fc00000, 0xff800000
	for _, control := range []string{
		"OpExecutionMode %main SignedZeroInfNanPreserve 32",
		"OpExecutionModeId %main FPFastMathDefault %f64 %c4", // which leaves float32 no flags
		"OpDecorate %r FPFastMathMode AllowRecip",
	} {
		for code, c := range map[string]struct{ x, y, want uint64 }{
			"FMin %x %y": {0, minusZero, minusZero}, "FMax %x %y": {minusZero, 0, 0}, "FClamp %x %y %y": {0, minusZero, minusZero},
			"InverseSqrt %x": {minusZero, 0, minusInfinity}, "FSign %x": {nan, 0, 0},
		} {
			s := eachLane(1, "f32", "f32", "%r = OpExtInst %f32 %glsl "+code)
			s.head = `%glsl = OpExtInstImport "GLSL.std.450"` + "\n" + control
			s.expect(t, []uint64{c.x, c.y, 0}, []uint64{c.want})
		}
	}
}
