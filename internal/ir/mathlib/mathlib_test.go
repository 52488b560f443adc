package mathlib

import (
	"flag"
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
)

var stride = flag.Uint64("stride", 40009, "test one float32 in this many")

// program is an expansion whose operands are not constants, run through ir.Eval.
type program struct {
	Builder
	in    [2]ir.Value
	out   ir.Value
	state []uint64
}

func expand(t0, t1 ir.Type, build func(b Builder, x, y ir.Value) ir.Value) *program {
	f := ir.NewFunc("test", [3]uint32{1, 1, 1}, 32)
	p := &program{Builder: Builder{ir.NewBuilder(f)}, in: [2]ir.Value{f.Undef(t0, 0, 0), f.Undef(t1, 0, 0)}}
	p.out = build(p.Builder, p.in[0], p.in[1])
	p.state = make([]uint64, f.NumValues())
	for v := 1; v < len(p.state); v++ {
		p.state[v], _ = f.Constant(ir.Value(v))
	}
	return p
}

func unary(t ir.Type, build func(Builder, ir.Value) ir.Value) *program {
	return expand(t, t, func(b Builder, x, _ ir.Value) ir.Value { return build(b, x) })
}

func (p *program) run(x, y uint64) uint64 {
	p.state[p.in[0]], p.state[p.in[1]] = x, y
	for _, in := range p.Body {
		var args [3]uint64
		for i, arg := range in.Args {
			args[i] = p.state[arg]
		}
		p.state[in.Result()] = ir.Eval(in.Op, p.F.Type(in.Result()), p.F.Type(in.Args[0]), args[0], args[1], args[2])
	}
	return p.state[p.out]
}

func encode(t ir.Type, x float64) uint64 {
	if t == ir.B64 {
		return math.Float64bits(x)
	}
	return uint64(math.Float32bits(float32(x)))
}

func decode(t ir.Type, x uint64) float64 {
	if t == ir.B64 {
		return math.Float64frombits(x)
	}
	return float64(math.Float32frombits(uint32(x)))
}

func (p *program) call(x, y float64) float64 {
	t := p.F.Type(p.in[0])
	return decode(t, p.run(encode(t, x), encode(t, y)))
}

func rounded(t ir.Type, x float64) float64 { return decode(t, encode(t, x)) }

func same(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

// ulps is the error of a float32 in units of its last place. Zeros, infinities
// and NaNs have to be exact.
func ulps(got, want float64) float64 {
	switch nearest := rounded(ir.B32, want); {
	case same(got, nearest):
		return 0
	case want == 0 || math.IsNaN(got-want) || math.IsInf(nearest, 0):
		return math.Inf(1)
	}
	return math.Abs(got-want) / math.Ldexp(1, max(math.Ilogb(want), -126)-23)
}

var specials = func() (all []float64) {
	for _, x := range []float64{0, 0x1p-149, 0x1p-127, 0x1p-126, 0.5, 1, 1.5, 2, 88.7, 88.8, 89.4, 89.5, 127, 128, 1e30, math.MaxFloat32, math.Inf(1), math.NaN()} {
		all = append(all, rounded(ir.B32, x), -rounded(ir.B32, x))
	}
	return all
}()

// sweep visits the special values, floats of every exponent, and a dense range near zero.
func sweep(visit func(x float64)) {
	for _, x := range specials {
		visit(x)
	}
	for i := uint64(0); i < 1<<32; i += *stride {
		visit(decode(ir.B32, i))
		visit(rounded(ir.B32, float64(int32(i))*0x1p-28))
	}
}

func TestErrorBounds(t *testing.T) {
	// Go's Log2 cancels near 1.
	log2 := func(x float64) float64 { return math.Log(x) / math.Ln2 }
	for _, c := range []struct {
		name       string
		build      func(Builder, ir.Value) ir.Value
		want       func(float64) float64
		bound      float64 // in ULP
		limit      float64 // the bound holds for magnitudes up to this, and for those that are not finite
		operations int
	}{
		{"exp", Builder.Exp, math.Exp, 1.5, 16, 13},
		{"exp/far", Builder.Exp, math.Exp, 5, 87, 13},
		{"exp2", Builder.Exp2, math.Exp2, 1.5, 126, 13},
		{"log", Builder.Log, math.Log, 1.5, math.MaxFloat32, 26},
		{"log2", Builder.Log2, log2, 2, math.MaxFloat32, 25},
		{"inversesqrt", Builder.InverseSqrt, func(x float64) float64 { return 1 / math.Sqrt(x) }, 1.5, math.MaxFloat32, 2},
		{"sin", Builder.Sin, math.Sin, 2.5, 1e5, 15},
		{"cos", Builder.Cos, math.Cos, 2.5, 1e5, 18},
		{"tan", Builder.Tan, math.Tan, 4, 1e5, 19},
		{"asin", Builder.Asin, math.Asin, 3, math.MaxFloat32, 17},
		{"acos", Builder.Acos, math.Acos, 2, math.MaxFloat32, 20},
		{"atan", Builder.Atan, math.Atan, 2, math.MaxFloat32, 18},
		{"sinh", Builder.Sinh, math.Sinh, 8, math.MaxFloat32, 26},
		{"cosh", Builder.Cosh, math.Cosh, 8, math.MaxFloat32, 24},
		{"tanh", Builder.Tanh, math.Tanh, 3, math.MaxFloat32, 19},
		{"asinh", Builder.Asinh, math.Asinh, 3, math.MaxFloat32, 45},
		{"acosh", Builder.Acosh, math.Acosh, 3, math.MaxFloat32, 44},
		{"atanh", Builder.Atanh, math.Atanh, 3, math.MaxFloat32, 40},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := unary(ir.B32, c.build)
			if len(p.Body) > c.operations {
				t.Errorf("takes %d operations, up from %d", len(p.Body), c.operations)
			}
			var worst, at float64
			sweep(func(x float64) {
				if math.Abs(x) > c.limit && !math.IsInf(x, 0) {
					return
				}
				if e := ulps(p.call(x, 0), c.want(x)); e > worst {
					worst, at = e, x
				}
			})
			t.Logf("%d operations, %.2f ULP at %g", len(p.Body), worst, at)
			if worst > c.bound {
				t.Errorf("f(%g) = %g, want %g within %g ULP", at, p.call(at, 0), c.want(at), c.bound)
			}
		})
	}
}

func TestExpAtTheEndsOfItsRange(t *testing.T) {
	for name, c := range map[string]struct {
		p    *program
		want func(float64) float64
	}{"exp": {unary(ir.B32, Builder.Exp), math.Exp}, "exp2": {unary(ir.B32, Builder.Exp2), math.Exp2}} {
		visit := func(x float64) {
			got, want := c.p.call(x, 0), c.want(x)
			if flushed := got == 0 && want < minNormal; !flushed && ulps(got, want) > 3+2*min(math.Abs(x), 128) {
				t.Fatalf("%s(%g) = %g, want %g", name, x, got, want)
			}
		}
		sweep(visit)
		for x := -160.0; x < 160; x += 1.0 / 256 {
			visit(x)
		}
	}
}

func TestSineOfHugeAnglesIsBounded(t *testing.T) {
	sin, cos := unary(ir.B32, Builder.Sin), unary(ir.B32, Builder.Cos)
	sweep(func(x float64) {
		if math.IsNaN(x - x) {
			return
		}
		s, c := sin.call(x, 0), cos.call(x, 0)
		near := math.Abs(s-math.Sin(x)) < 0x1p-11 && math.Abs(c-math.Cos(x)) < 0x1p-11
		if !(math.Abs(s) <= 1 && math.Abs(c) <= 1) || math.Abs(x) < 0x1p22 && !near {
			t.Fatalf("sin(%g) = %g and cos = %g", x, s, c)
		}
	})
}

func TestExactValues(t *testing.T) {
	check := func(name string, build func(Builder, ir.Value) ir.Value, x, want float64) {
		if got := unary(ir.B32, build).call(x, 0); got != want {
			t.Errorf("%s(%g) = %g, want %g", name, x, got, want)
		}
	}
	check("exp", Builder.Exp, 0, 1)
	check("cos", Builder.Cos, 0, 1)
	check("cos", Builder.Cos, math.Pi, -1)
	check("sin", Builder.Sin, math.Pi/2, 1)
	check("cosh", Builder.Cosh, 0, 1)
	check("tanh", Builder.Tanh, 20, 1)
	check("srgb", Builder.FromSRGB, 1, 1)
	for n := -126; n < 128; n++ {
		check("exp2", Builder.Exp2, float64(n), math.Ldexp(1, n))
		check("log2", Builder.Log2, math.Ldexp(1, n), float64(n))
		check("inversesqrt", Builder.InverseSqrt, math.Ldexp(1, n&^1), math.Ldexp(1, -(n&^1)/2))
	}
}

func TestAtan2(t *testing.T) {
	p := expand(ir.B32, ir.B32, Builder.Atan2)
	check := func(y, x float64) {
		want := math.Copysign(math.Atan2(y, x), y)
		if got := p.call(y, x); ulps(got, want) > 3 {
			t.Fatalf("atan2(%g, %g) = %g, want %g", y, x, got, want)
		}
	}
	for _, y := range specials {
		for _, x := range specials {
			check(y, x)
		}
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range 100000 {
		check(rounded(ir.B32, r.NormFloat64()), rounded(ir.B32, r.NormFloat64()))
	}
}

func TestPow(t *testing.T) {
	general := expand(ir.B32, ir.B32, Builder.Pow)
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 20000 {
		p, x, y := general, rounded(ir.B32, math.Exp(r.NormFloat64())), rounded(ir.B32, 3*r.NormFloat64())
		if i%8 == 0 {
			y = float64(r.IntN(13)) / 2
			p = unary(ir.B32, func(b Builder, x ir.Value) ir.Value { return b.Pow(x, b.F32(float32(y))) })
		}
		if got, want := p.call(x, y), math.Pow(x, y); ulps(got, want) > 3+2*math.Abs(y*math.Log2(x)) {
			t.Fatalf("pow(%g, %g) = %g, want %g", x, y, got, want)
		}
	}
	inf := math.Inf(1)
	for _, c := range [][2]float64{{0, 2}, {0, -1}, {inf, 2}, {inf, -2}, {2, inf}, {0.5, inf}, {2, 10}, {7, 0}, {1, 1e30}, {-1, 0.5}} {
		if got, want := general.call(c[0], c[1]), math.Pow(c[0], c[1]); !same(got, want) {
			t.Errorf("pow(%g, %g) = %g, want %g", c[0], c[1], got, want)
		}
	}
}

// floats returns the special values and random bit patterns, some of them denormal.
func floats(t ir.Type) []float64 {
	r := rand.New(rand.NewPCG(1, 3))
	all := append([]float64(nil), specials...)
	for range 2000 {
		all = append(all, decode(t, r.Uint64()), decode(t, r.Uint64()&t.Mask()>>r.IntN(30)), rounded(t, 100*r.NormFloat64()))
	}
	return all
}

func TestExactFunctions(t *testing.T) {
	for _, typ := range []ir.Type{ir.B32, ir.B64} {
		fraction := unary(typ, func(b Builder, x ir.Value) ir.Value { f, _ := b.Modf(x); return f })
		significand := unary(typ, func(b Builder, x ir.Value) ir.Value { s, _ := b.Frexp(x); return s })
		exponent := unary(typ, func(b Builder, x ir.Value) ir.Value { _, e := b.Frexp(x); return e })
		sign, ldexp := unary(typ, Builder.Sign), expand(typ, ir.B32, Builder.Ldexp)
		for _, x := range floats(typ) {
			check := func(name string, got, want float64) {
				if !same(got, rounded(typ, want)) {
					t.Fatalf("%s(%g) = %g, want %g", name, x, got, want)
				}
			}
			s, e := math.Frexp(x)
			check("significand", significand.call(x, 0), s)
			check("exponent", float64(int32(exponent.run(encode(typ, x), 0))), float64(e))
			_, f := math.Modf(x)
			if math.IsInf(x, 0) {
				f = math.Copysign(0, x)
			}
			check("modf", fraction.call(x, 0), f)
			if x > 0 || x < 0 {
				s = math.Copysign(1, x)
			}
			check("sign", sign.call(x, 0), s)
			for _, n := range []int{0, 3, -140 - e, -149 - e, -1060 - e, 128 - e, 1024 - e, 5000, -5000} {
				check("ldexp", decode(typ, ldexp.run(encode(typ, x), uint64(uint32(n)))), math.Ldexp(x, n))
			}
		}
	}
}

func TestMinAndMax(t *testing.T) {
	for _, typ := range []ir.Type{ir.B32, ir.B64} {
		fmin, fmax := expand(typ, typ, Builder.Min), expand(typ, typ, Builder.Max)
		nmin, nmax := expand(typ, typ, Builder.NMin), expand(typ, typ, Builder.NMax)
		for _, x := range specials {
			for _, y := range specials {
				low, high := min(x, y), max(x, y)
				switch {
				case math.IsNaN(x):
					low, high = y, y
				case math.IsNaN(y):
					low, high = x, x
				case fmin.call(x, y) != low || fmax.call(x, y) != high:
					t.Errorf("min or max of %g and %g is wrong", x, y)
				}
				if !same(nmin.call(x, y), low) || !same(nmax.call(x, y), high) {
					t.Errorf("nmin or nmax of %g and %g is wrong", x, y)
				}
			}
		}
	}
}

func TestIntegers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	for typ, width := range map[ir.Type]int{ir.B32: 32, ir.B64: 64} {
		lsb, umsb, smsb := unary(typ, Builder.FindLSB), unary(typ, Builder.FindUMSB), unary(typ, Builder.FindSMSB)
		abs, sign := unary(typ, Builder.SAbs), unary(typ, Builder.SSign)
		for range 5000 {
			x := uint64(int64(r.Uint64())>>r.IntN(65)<<r.IntN(65)) & typ.Mask()
			s := int64(x) << (64 - width) >> (64 - width)
			position := func(p *program) int { return int(int32(p.run(x, 0))) }
			if position(lsb) != bits.Len64(x&-x)-1 || position(umsb) != bits.Len64(x)-1 || position(smsb) != bits.Len64(uint64(max(s, ^s)))-1 {
				t.Fatalf("a bit search of %#x is wrong", x)
			}
			if abs.run(x, 0) != uint64(max(s, -s))&typ.Mask() || sign.run(x, 0) != uint64(min(max(s, -1), 1))&typ.Mask() {
				t.Fatalf("the magnitude or sign of %d is wrong", s)
			}
		}
	}
}

func TestNormalizedFieldsRoundTrip(t *testing.T) {
	for _, width := range []uint8{1, 2, 4, 5, 6, 8, 10, 16, 24} {
		field := func(f func(Builder, ir.Value, uint8) ir.Value) *program {
			return unary(ir.B32, func(b Builder, x ir.Value) ir.Value { return f(b, x, width) })
		}
		check := func(from, to *program, low, one int) {
			for i := low; i <= one; i += 1 + one>>16 {
				x := from.run(uint64(uint32(i)), 0)
				if x != encode(ir.B32, float64(i)/float64(one)) || int32(to.run(x, 0)) != int32(i) {
					t.Fatalf("%d/%d gives %g and then %d", i, one, decode(ir.B32, x), int32(to.run(x, 0)))
				}
			}
			for x, want := range map[float64]int{2: one, -2: low, math.NaN(): 0} {
				if got := int32(to.run(encode(ir.B32, x), 0)); got != int32(want) {
					t.Errorf("%g gives %d, want %d", x, got, want)
				}
			}
		}
		check(field(Builder.FromUNorm), field(Builder.ToUNorm), 0, 1<<width-1)
		if width > 1 && width < 24 {
			check(field(Builder.FromSNorm), field(Builder.ToSNorm), 1-1<<(width-1), 1<<(width-1)-1)
		}
	}
}

func TestUFloatMatchesTexel(t *testing.T) {
	const format = texel.B10G11R11UFloatPack32
	var packed [4]byte
	for c, field := range format.Fields() {
		to := unary(ir.B32, func(b Builder, x ir.Value) ir.Value { return b.ToUFloat(x, field.Bits) })
		from := unary(ir.B32, func(b Builder, x ir.Value) ir.Value { return b.FromUFloat(x, field.Bits) })
		sweep(func(x float64) {
			format.Pack(packed[:], [4]float64{x, x, x})
			got := to.run(encode(ir.B32, x), 0)
			if got != field.Get(packed[:]) || !same(decode(ir.B32, from.run(got, 0)), format.Unpack(packed[:])[c]) {
				t.Fatalf("%g gives %#x, want %#x", x, got, field.Get(packed[:]))
			}
		})
	}
}

func TestSRGB(t *testing.T) {
	from, to := unary(ir.B32, Builder.FromSRGB), unary(ir.B32, Builder.ToSRGB)
	for i := range 256 {
		x := float64(i) / 255
		linear := from.call(x, 0)
		if ulps(linear, texel.DecodeSRGB(x)) > 8 || math.Abs(to.call(linear, 0)-x) > 1e-6 {
			t.Errorf("%d gives %g and then %g", i, linear, 255*to.call(linear, 0))
		}
	}
}
