package hlsl_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/front/glslang"
	"github.com/lockstep/lockstep/internal/front/hlsl"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

func parse(t *testing.T, text string, options lockstep.LoadOptions) (*lockstep.Shader, error) {
	t.Helper()
	if _, err := glslang.Find(); err != nil {
		testenv.Missing(t, "glslang on PATH")
	}
	return lockstep.Parse(t.Context(), "s.hlsl", []byte(text), options)
}

func reflectOn(t *testing.T, text string, options lockstep.HLSLOptions) *lockstep.Interface {
	t.Helper()
	s, err := parse(t, text, lockstep.LoadOptions{HLSL: options})
	if err != nil {
		t.Fatal(err)
	}
	needs, err := s.Reflect("", nil)
	if err != nil {
		t.Fatal(err)
	}
	return needs
}

// In a kernel, invocation 3 of 4 gives the results, and one is 1 without being a constant.
const kernel = `RWStructuredBuffer<float> results : register(u0);
RWByteAddressBuffer raw : register(u1);
RWStructuredBuffer<uint> words : register(u2);
static uint count; static bool last;
void put(float x) { if (last) results[count] = x; count++; }
%s
[numthreads(4, 1, 1)] void main(uint id : SV_GroupIndex) { last = id == 3; int one = WaveActiveMax(id) - 2;
%s
}`

func TestOperationsMeanWhatHLSLSays(t *testing.T) {
	const most = math.MaxUint32
	for name, c := range map[string]struct {
		globals, body string
		want          []float32
	}{
		"prefixes": {"", "put(WavePrefixSum(2u)); put(WavePrefixProduct(2.0)); put(WavePrefixCountBits(true)); put(WavePrefixSum(int2(1, -3)).y); put(WaveActiveSum(1));",
			[]float32{6, 8, 3, -9, 4}},
		"all equal":  {"", "bool2 b = WaveActiveAllEqual(uint2(id, 1)); put(b.x); put(b.y); put(WaveActiveAllEqual(one));", []float32{0, 1, 1}},
		"remainders": {"", "int i = -7; put(i % 3); put(7 % (-3 * one)); put(-7.5 * one % 2); put(fmod(-7.0 * one, 3)); i %= 4; put(i);", []float32{-1, 1, -1.5, -1, -3}},
		"constants": {"static const float A = 7.5, B = 2; static const int N = 7 % 4; static float list[N % 2];",
			"put(-7.5 % 2.0); put(A % B); put(A % (int)B); put(fmod(-7.0, 3.0)); put(round(2.5)); put(round(-1.5)); put(asuint(-1)); put(asfloat(2.0)); put(N);",
			[]float32{-1.5, 1.5, 1.5, -1, 2, -2, most, 2, 3}},
		"large literals": {"", "put(0xFFFFFFFF); put(4294967295 >> 31); put(3000000000); put(-2147483648); int i = 0xFFFFFFFF; put(i);", []float32{most, 1, 3e9, -1 << 31, -1}},
		"shifts":         {"", "put(1 << (32 + one)); put(-8 >> (32 + one)); put((uint2(1, 2) << (32 + one)).y);", []float32{2, -4, 4}},
		"assignments": {"struct S { int n; };", "int i = 10, k[2] = {9, 9}; i *= 0.5; put(i); i += -0.5; put(i); k[one] /= 1.5; put(k[1]); S s = {8}; s.n *= one > 0 ? 0.25 : 1; put(s.n);" +
			"uint j = 0; k[j++] += 1; put(j); for (i = 0; i < 3; i += 2, j += 1); put(i);", []float32{5, 4, 6, 2, 1, 4}},
		"assignments with side effects": {"static int total; float bump() { total += 10; return 1.5; }",
			"int k[2] = {9, 7}, i = 0; k[i++] *= 0.5; put(k[0]); put(i); total += bump(); put(total); int a = 10, b = 10; a *= b *= 0.5; put(a); (b) /= 0.5; put(b);" +
				"double2 d = 0; int x; d.x += 0.1; put(d.x == 0.1L);",
			[]float32{4, 1, 11, 50, 10, 1}},
		"assignments of other types": {"typedef int I; typedef I J; typedef uint2 U;",
			"J j = 10; j *= 0.5; put(j); U u = 10; u *= 0.5; put(u.y); u.yx *= float2(0.5, 1.5); put(u.x); int3 v = 10; v *= float4(1, 1, 0.5, 1); put(v.z);" +
				"j = -8; j /= 0x10000000u; put(j); j = -7; j %= 2.5; put(j); j *= (int)1.5 * one; put(j); j *= (int)(2.5 * one); put(j); j += one > 0; put(j);" +
				"v += bool3(1, 0, one); put(v.z); j *= float2(0.5, 9); put(j); float f = 1; (f) += 0.5; put(f); u += 1; put(u.x); v.x *= mul(float2(1, 1), float2(0.25, 0.25)); put(v.x);",
			[]float32{5, 5, 7, 5, 15, -2, -2, -4, -3, 6, -1, 1.5, 8, 5}},
		"matrices": {"static const float2x2 K = {1, 2, 3, 4};", "float2x2 m = K * one, n = m; put((m * m)[0][1]); put(mul(m, m)[0][1]); n *= m; put(n[1][0]); put((K * K)[0][1]);" +
			"put(mul(K, K)[0][1]); put(mul(m * m, mul(m, float2(1, 0))).x); put(mul(float2(1, 2), float2(3, 4))); put(mul(m, float2x3(1, 0, 1, 0, 1, 1))[1][2]);",
			[]float32{4, 10, 9, 4, 10, 13, 11, 7}},
		"arithmetic": {"", "put(mad(one, 3, 4)); put(ldexp(3.0, 2.0 * one)); put(abs(0x80000001u * one) >> 1); put(sign(-2.5 * one) / 2); put(sign(0x80000000u * one)); put(sign(float2(0, -1)).y);",
			[]float32{7, 12, 1 << 30, 0, 1, -1}},
		"NaN":      {"", "float nan = asfloat(0x7fc00000 * one); put(saturate(nan)); put(min(nan, 2)); put(max(2, nan)); put(clamp(nan, 1, 2));", []float32{0, 2, 2, 1}},
		"lighting": {"", "put(lit(1, 0.5, 2).z); put(lit(-1, 0.5, 2).z); put(dst(float4(1, 2, 3, 4), 5).y);", []float32{0.25, 0, 10}},
		"one evaluation": {"", "uint n = 0; float s, c; sincos(n++, s, c); put(c); put(f16tof32(uint2(0x3c00, n++)).x); put(f32tof16(float2(n++, 1)).y); put(n);",
			[]float32{1, 1, 0x3c00, 3}},
		"atomics": {"", "if (last) { InterlockedCompareStore(words[0], 0, 5); InterlockedCompareStore(words[0], 0, 6); raw.InterlockedCompareStore(0, 0, 7); raw.InterlockedAdd(0, 1);" +
			"raw.InterlockedMin(4, -one); raw.InterlockedMin(4, 9); put(words[0]); put(raw.Load(0)); put(raw.Load(4)); }", []float32{5, 8, 9}},
		"sizes": {"struct T { float a; float3 b; float2 c; }; StructuredBuffer<T> ts : register(t3);",
			"uint n, stride; raw.GetDimensions(n); put(n); ts.GetDimensions(n, stride); put(n); put(stride);", []float32{64, 2, 32}},
		"hidden intrinsics": {"float lit(float x) { return x + 1; } float noise(float x) { return 2 * x; }", "float dst = lit(noise(2)); put(dst);", []float32{5}},
		"resources as arguments": {"uint size(RWByteAddressBuffer b) { uint n; b.GetDimensions(n); return n; } int rest(int x) { return x % 3; }",
			"put(size(raw)); put(rest(-7));", []float32{64, -1}},
		"conversions":            {"", "put(f16tof32(0x3c00 * one)); put(f32tof16(one)); put(f16tof32(int2(0x3c00, 0)).x); put(sign(1 - 2.5)); put(sign(-one));", []float32{1, 0x3c00, 1, -1, -1}},
		"arms not taken":         {"", "put(id > 100 ? words[id + 100] + 1 : 5); put(id > 100 && words[id + 100] > 0);", []float32{5, 0}},
		"odd types and literals": {"cbuffer Idle : register(b9) { float4x1 a; float1x4 b; };", "put(3); put(1.#INF > 1e38); put(-1.#INF < 0);", []float32{3, 1, 1}},
		"half":                   {"", "half h = 2049 * one; put(h + 0.0h);", []float32{2049}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := run(t, fmt.Sprintf(kernel, c.globals, c.body), lockstep.HLSLOptions{})[:len(c.want)]; !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func run(t *testing.T, text string, options lockstep.HLSLOptions) []float32 {
	t.Helper()
	s, err := parse(t, text, lockstep.LoadOptions{HLSL: options})
	if err != nil {
		t.Fatal(err)
	}
	p, err := s.Compile(t.Context(), lockstep.Options{Engine: lockstep.Interpreter})
	if err != nil {
		t.Fatal(err)
	}
	results := make([]float32, 16)
	d := &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{
		{Buffer: lockstep.Bytes(results)}, {Binding: 1, Buffer: make([]byte, 64)}, {Binding: 2, Buffer: make([]byte, 64)}, {Binding: 3, Buffer: make([]byte, 64)},
	}}
	if result, err := p.Dispatch(t.Context(), d); err != nil || len(result.Findings) > 0 {
		t.Fatal(err, result.Findings)
	}
	return results
}

func TestHalfCanHave16Bits(t *testing.T) {
	text := fmt.Sprintf(kernel, "", "half h = (half)(2049.0 * one); put(h); put(sign(h)); min16int i = (min16int)4; i += i; int x = 3; x *= 0.5; half2 v = h; v.x += h; put((int)i); put(v.x); put(x);")
	if got := run(t, text, lockstep.HLSLOptions{Enable16BitTypes: true})[:5]; !slices.Equal(got, []float32{2048, 1, 8, 4096, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		declaration, use string
		dx               bool
		want             string
	}{
		{"cbuffer C { float a; float3 b; float2 c; float3 d; float e[2]; float f; double g; };", "a", false, "0 4 16 32 48/16 68 72"},
		{"struct S { float3 p; float2 q; }; cbuffer C { float a; S s; float b; S list[2]; half h; };", "a", false, "0 16 32 40 48/32 48 64 104"},
		{"cbuffer C { float a; float2x3 m; float b; row_major float2x3 r; float c; };", "a", false, "0 16 56 64 92"},
		{"float a; float2 b; float c[2]; float d;", "a", false, "0 4 16/16 36"},
		{"cbuffer C { float a : packoffset(c1.y); float b : packoffset(c0.x); };", "a", false, "20 0"},
		{"struct T { float a; float3 b; float2 c; }; StructuredBuffer<T> s;", "s[0].a", false, "0/32 0 4 16"},
		{"struct T { float a; float3 b; float2 c; }; StructuredBuffer<T> s;", "s[0].a", true, "0/24 0 4 16"},
		{"StructuredBuffer<float3> s;", "s[0].x", false, "0/16"},
		{"StructuredBuffer<float3> s;", "s[0].x", true, "0/12"},
	} {
		text := c.declaration + "\nRWStructuredBuffer<float> o : register(u9);\n[numthreads(1, 1, 1)] void main() { o[0] = " + c.use + "; }"
		if got := strings.Join(offsets(reflectOn(t, text, lockstep.HLSLOptions{DXLayout: c.dx}).Resources[0].Type, 0), " "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.declaration, got, c.want)
		}
	}
}

// offsets lists those of the members that are not structs, and the strides of arrays.
func offsets(t *lockstep.Type, base int) (list []string) {
	for _, f := range t.Fields {
		switch at := base + f.Offset; f.Type.Kind {
		case lockstep.KindStruct:
			list = append(list, offsets(f.Type, at)...)
		case lockstep.KindArray:
			list = append(append(list, fmt.Sprintf("%d/%d", at, f.Type.Stride)), offsets(f.Type.Elem, at)...)
		default:
			list = append(list, fmt.Sprint(at))
		}
	}
	return list
}

func TestRegisterClassesStayApart(t *testing.T) {
	const text = `StructuredBuffer<float> idle : register(t0), spare : register(t3);
		RWStructuredBuffer<float> o : register(u0);
		cbuffer P : register(b0) { float k; };
		Texture2D image[2] : register(t1);
		SamplerState filter : register(s1);
		StructuredBuffer<float> far : register(t0, space1);
		RWStructuredBuffer<float> second : register(u5);
		[[vk::binding(5)]] StructuredBuffer<float> fixed : register(t7);
		[numthreads(1, 1, 1)] void main() { o[0] = k + image[0].SampleLevel(filter, 0, 0).x + far[0] + second[0] + fixed[0]; }`
	for want, shifts := range map[string][]lockstep.RegisterShift{
		"o=0:0 image=0:1 P=0:2 filter=0:4 fixed=0:5 second=0:6 far=1:0": nil,
		"P=0:0 fixed=0:5 image=0:11 o=0:20 second=0:25 filter=0:31 far=1:40": {
			{Class: 't', By: 10, AllSpaces: true}, {Class: 'u', By: 20}, {Class: 's', By: 30}, {Class: 't', By: 40, Space: 1}, {Class: 'b', By: 50, Space: 1},
		},
	} {
		var got []string
		for _, r := range reflectOn(t, text, lockstep.HLSLOptions{Shifts: shifts}).Resources {
			got = append(got, r.Name+"="+r.ID())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	const one, two = "[numthreads(1, 1, 1)] void a() {}\n", "[shader(\"compute\")] [numthreads(1, 1, 1)] void b() {}\n"
	for _, c := range []struct{ text, entry, want, help string }{
		{one + two, "", "several entry points: a, b", "--entry a"},
		{one, "c", `no function "c"`, "entry points are a"},
		{one, "-o", `"-o" cannot be the name`, ""},
		{"float f() { return 1; }", "", "no entry point", "numthreads"},
		{"void main() {\n  nothing++;\n}", "", "s.hlsl:2:3: 'nothing' : unknown variable", "dxc -spirv -T cs_6_6 -E main"},
		{"#define A msad4\n\nvoid main() {\n  A(1, 2, 3);\n}", "", "s.hlsl:4: glslang does not implement the intrinsic msad4", "dxc"},
		{"RWStructuredBuffer<float2x2> m;\nvoid main() { m[0] = abs(m[0]); }", "", "FAbs", "dxc"},
		{"RWStructuredBuffer<double> d;\nvoid main() { d[0] = min(d[1], 2); }", "", "s.hlsl:2: glslang rounds doubles to floats", "dxc"},
		{"RWStructuredBuffer<int> o;\nvoid f(inout float x) { x++; }\nvoid main() { int a = o[0]; f(a); o[0] = a; }", "", "s.hlsl:3: glslang cannot convert an inout", "dxc"},
		{"RWStructuredBuffer<int> o;\nvoid main() { int2x2 m = int2x2(o[0], o[1], 3, 4); o[0] = m[o[2]][0]; }", "", "s.hlsl:2: glslang cannot translate matrices of integers", "dxc"},
		{"RWStructuredBuffer<uint2x2> o;\nvoid main() { o[0] = o[1]; }", "", "matrices of integers", "dxc"},
		{"RWStructuredBuffer<float1x3> o;\nvoid main() { o[0] = o[1]; }", "", "matrices of one row or column", "dxc"},
		{"#error stop\n", "", "s.hlsl:1", ""},
	} {
		_, err := parse(t, c.text, lockstep.LoadOptions{Entry: c.entry})
		e, ok := errors.AsType[*lockstep.Error](err)
		if !ok || !strings.Contains(e.Error(), c.want) || !strings.Contains(e.Diagnostics[len(e.Diagnostics)-1].Help, c.help) {
			t.Errorf("%q: got %v, want %s and %s", c.text, err, c.want, c.help)
		}
	}
}

// FuzzRewritten requires that any text keeps its lines.
func FuzzRewritten(f *testing.F) {
	f.Add(fmt.Sprintf(kernel, "const float2x2 K = {1, 2, 3, 4}; cbuffer C : register(b0, space1) { float a : packoffset(c0); }",
		"int i; i *= mul(K * K, 1.5 % 2); raw.GetDimensions(i); InterlockedCompareStore(words[0], 1, sign(i));"))
	f.Add("#line 3 \"h\"\n) binding ( [[vk::binding : register( abort(")
	f.Fuzz(func(t *testing.T, text string) {
		rewritten, err := hlsl.Parse(text, hlsl.Options{}).Rewritten()
		if _, rest, _ := strings.Cut(rewritten, "\n#line 1\n"); err == nil && strings.Count(rest, "\n") != strings.Count(text, "\n") {
			t.Errorf("the lines changed in %q", rest)
		}
	})
}
