package lower

import (
	"math"
	"testing"
)

// encodedFloat defines a narrow float by its fields, with no shortcut that lowering takes.
type encodedFloat struct {
	declaration    string
	fraction, bias int
	largest        uint64
	infinite       bool
}

var encodedFloats = []encodedFloat{
	{"16 BFloat16KHR", 7, 127, 0x7f7f, true},
	{"8 Float8E4M3EXT", 3, 7, 0x7e, false},
	{"8 Float8E5M2EXT", 2, 15, 0x7b, true},
}

// value continues past the largest as if the exponent had no end.
func (e encodedFloat) value(bits uint64) float64 {
	exponent, fraction := int(bits>>e.fraction), bits&(1<<e.fraction-1)
	if exponent > 0 {
		fraction |= 1 << e.fraction
	}
	return math.Ldexp(float64(fraction), max(exponent, 1)-e.bias-e.fraction)
}

// through returns the float32 that each of xs becomes by way of e.
func (e encodedFloat) through(t *testing.T, from, decoration string, xs []float64) (results []float64) {
	s := eachLane(len(xs), from, "f32", "%narrowed = OpFConvert %narrow %x\n%r = OpFConvert %f32 %narrowed")
	s.head, s.globals = decoration, "%narrow = OpTypeFloat "+e.declaration
	var in []uint64
	for _, x := range xs {
		bits := math.Float64bits(x)
		if from == "f32" {
			bits = uint64(math.Float32bits(float32(x)))
		}
		in = append(in, bits, 0, 0)
	}
	for _, bits := range s.run(t, in, len(xs)) {
		results = append(results, float64(math.Float32frombits(uint32(bits))))
	}
	return results
}

func expectFloats(t *testing.T, what string, xs, got, want []float64) {
	t.Helper()
	for i := range xs {
		if math.Float64bits(got[i]) != math.Float64bits(want[i]) && !(math.IsNaN(got[i]) && math.IsNaN(want[i])) {
			t.Errorf("%s: %v gives %v, want %v", what, xs[i], got[i], want[i])
		}
	}
}

func TestEncodedFloatsRoundToNearestEven(t *testing.T) {
	for _, e := range encodedFloats {
		past := math.Inf(1)
		if !e.infinite {
			past = math.NaN()
		}
		xs, want := []float64{math.NaN(), math.Inf(1), math.Inf(-1)}, []float64{math.NaN(), past, -past}
		for bits := uint64(0); bits <= e.largest; bits++ {
			if bits > 150 && bits < e.largest-150 && bits%211 != 0 {
				continue
			}
			low, high := e.value(bits), e.value(bits+1)
			middle := float32((low + high) / 2)
			if bits == e.largest {
				high = past
			}
			xs = append(xs, -low, float64(math.Nextafter32(middle, 0)), float64(middle), -float64(math.Nextafter32(middle, math.MaxFloat32)))
			want = append(want, -low, low, [...]float64{low, high}[bits&1], -high)
		}
		for _, from := range []string{"f32", "f64"} {
			expectFloats(t, e.declaration+" from "+from, xs, e.through(t, from, "", xs), want)
		}
	}
}

func TestFloat8RoundsOnceAndSaturates(t *testing.T) {
	for _, e := range encodedFloats[1:] {
		one, largest := uint64(e.bias<<e.fraction), e.value(e.largest)
		xs := []float64{(1+e.value(one+1))/2 + 0x1p-40, 1e300, math.Inf(-1), math.NaN()}
		got := e.through(t, "f64", "OpDecorate %narrowed SaturatedToLargestFloat8NormalConversionEXT", xs)
		expectFloats(t, e.declaration, xs, got, []float64{e.value(one + 1), largest, -largest, math.NaN()})
	}
}

func TestBFloat16DotRoundsOnce(t *testing.T) {
	sketch{globals: `
		%brain = OpTypeFloat 16 BFloat16KHR
		%brain3 = OpTypeVector %brain 3
		%one = OpConstant %brain 1
		%sixteen = OpConstant %brain 16
		%v = OpConstantComposite %brain3 %sixteen %one %one`,
		body: "%sum = OpDot %brain %v %v\n%r = OpConvertFToU %u32 %sum\n" + write("r", "u32", "%c0"),
	}.expect(t, nil, []uint64{258})
}
