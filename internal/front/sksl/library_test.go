package sksl_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The expected values are the formulas of W3C's Compositing and Blending, on
// colours that are not premultiplied: b is the backdrop and s the source.
type rgb [3]float64

func separable(mode func(b, s float64) float64) func(b, s rgb) rgb {
	return func(b, s rgb) rgb { return rgb{mode(b[0], s[0]), mode(b[1], s[1]), mode(b[2], s[2])} }
}

func hardLight(b, s float64) float64 {
	if s <= 0.5 {
		return 2 * b * s
	}
	return b + (2*s-1)*(1-b)
}

func softLight(b, s float64) float64 {
	switch {
	case s <= 0.5:
		return b - (1-2*s)*b*(1-b)
	case b <= 0.25:
		return b + (2*s-1)*(((16*b-12)*b+4)*b-b)
	}
	return b + (2*s-1)*(math.Sqrt(b)-b)
}

func (c rgb) lum() float64 { return 0.3*c[0] + 0.59*c[1] + 0.11*c[2] }
func (c rgb) sat() float64 { return slices.Max(c[:]) - slices.Min(c[:]) }

// scaled moves from to to, and scales the distance of each channel from it.
func (c rgb) scaled(from, to, by float64) rgb {
	return rgb{to + (c[0]-from)*by, to + (c[1]-from)*by, to + (c[2]-from)*by}
}

func (c rgb) withSat(s float64) rgb { return c.scaled(slices.Min(c[:]), 0, s/c.sat()) }

func (c rgb) withLum(l float64) rgb {
	c = c.scaled(c.lum(), l, 1)
	return c.scaled(l, l, min(1, l/(l-slices.Min(c[:])), (1-l)/(slices.Max(c[:])-l)))
}

var blendModes = map[string]func(b, s rgb) rgb{
	"multiply(":    separable(func(b, s float64) float64 { return b * s }),
	"screen(":      separable(func(b, s float64) float64 { return b + s - b*s }),
	"overlay(":     separable(func(b, s float64) float64 { return hardLight(s, b) }),
	"overlay(1, ":  separable(hardLight),
	"darken(":      separable(math.Min),
	"darken(-1, ":  separable(math.Max),
	"lighten(":     separable(math.Max),
	"color_dodge(": separable(func(b, s float64) float64 { return min(1, b/(1-s)) }),
	"color_burn(":  separable(func(b, s float64) float64 { return 1 - min(1, (1-b)/s) }),
	"hard_light(":  separable(hardLight),
	"soft_light(":  separable(softLight),
	"difference(":  separable(func(b, s float64) float64 { return math.Abs(b - s) }),
	"exclusion(":   separable(func(b, s float64) float64 { return b + s - 2*b*s }),
	"hue(":         func(b, s rgb) rgb { return s.withSat(b.sat()).withLum(b.lum()) },
	"saturation(":  func(b, s rgb) rgb { return b.withSat(s.sat()).withLum(b.lum()) },
	"color(":       func(b, s rgb) rgb { return s.withLum(b.lum()) },
	"luminosity(":  func(b, s rgb) rgb { return b.withLum(s.lum()) },
}

// porterDuff lists the regions that each operator keeps: the source's alone, the
// backdrop's alone, and the source or the backdrop where they overlap.
var porterDuff = map[string]string{
	"clear(": "", "src(": "sS", "dst(": "bB", "src_over(": "sbS", "dst_over(": "sbB", "src_in(": "S", "dst_in(": "B",
	"src_out(": "s", "dst_out(": "b", "src_atop(": "bS", "dst_atop(": "sB", "xor(": "sb",
	"porter_duff(half4(0, 1, 1, -1), ": "bS",
}

// checkBlend compares a blend function, given up to its colours, with the sum of three regions.
func checkBlend(t *testing.T, call string, source, backdrop, both float64, mode func(b, s rgb) rgb) {
	const count = 32
	r := rand.New(rand.NewPCG(9, 1))
	var colours []float32
	var want []float64
	for range count {
		s, b := rgb{r.Float64(), r.Float64(), r.Float64()}, rgb{r.Float64(), r.Float64(), r.Float64()}
		sa, ba := 0.1+0.9*r.Float64(), 0.1+0.9*r.Float64()
		for _, x := range []float64{s[0] * sa, s[1] * sa, s[2] * sa, sa, b[0] * ba, b[1] * ba, b[2] * ba, ba} {
			colours = append(colours, float32(x))
		}
		ws, wb, overlap := source*sa*(1-ba), backdrop*ba*(1-sa), both*sa*ba
		for i, x := range mode(b, s) {
			want = append(want, ws*s[i]+wb*b[i]+overlap*x)
		}
		want = append(want, ws+wb+overlap)
	}
	got := make([]float32, len(want))
	run(t, "blend.sksl", fmt.Sprintf(`layout(local_size_x = %d) in;
layout(binding = 0) buffer Dst { half4 dst[]; };
layout(binding = 1) buffer Src { half4 src[]; };
void main() { uint i = sk_LocalInvocationIndex; dst[i] = blend_%ssrc[2 * i], src[2 * i + 1]); }`, count, call), got, colours)
	for i := range want {
		if !(math.Abs(float64(got[i])-want[i]) < 1e-5) {
			t.Errorf("blend_%s%v): channel %d is %g, want %g", call, colours[i/4*8:][:8], i%4, got[i], want[i])
		}
	}
}

func TestBlendFunctions(t *testing.T) {
	for call, mode := range blendModes {
		checkBlend(t, call, 1, 1, 1, mode)
	}
	for call, regions := range porterDuff {
		has := func(region string) float64 { return float64(strings.Count(regions, region)) }
		checkBlend(t, call, has("s"), has("b"), has("S")+has("B"), separable(func(b, s float64) float64 { return has("S")*s + has("B")*b }))
	}
}
