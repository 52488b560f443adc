package wgsl_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/spirv"
)

const prelude = `
	enable f16, subgroups, subgroup_size_control;
	@group(0) @binding(0) var<storage, read_write> out: array<u32>;
	@group(0) @binding(1) var<storage> in: array<u32>;
	var<private> next: u32;
	fn put(x: u32) { out[next] = x; next++; }
	fn puti(x: i32) { put(u32(x)); }
	fn putf(x: f32) { put(u32(x)); }
`

// counting is bound to everything but out: in[i] is i.
func counting() []uint32 {
	words := make([]uint32, 512)
	for i := range words {
		words[i] = uint32(i)
	}
	return words
}

// TestBehaviour runs programs under the checker, which must find nothing, and
// as the SPIR-V that a driver would get.
func TestBehaviour(t *testing.T) {
	for _, c := range []struct {
		name, declarations, body string
		want                     []uint32
	}{
		{"zeroed memory", "var<workgroup> w: array<vec3u, 9>; var<private> p: mat2x2f;",
			"put(w[8].z + 1); putf(p[1][1] + 1); for (var i = 0; i < 2; i++) { var x: u32; x++; put(x); }", []uint32{1, 1, 1, 1}},
		{"division", "", "put(7 / in[0]); put(7 % in[0]); puti((-2147483647 - i32(in[1])) / -i32(in[1])); puti(-7 % i32(in[4]));",
			[]uint32{7, 0, 1 << 31, 1<<32 - 3}},
		{"shifts", "", "put(1u << in[33]); puti(-8 >> in[34]); put(extractBits(in[255], in[4], in[99]));", []uint32{2, 1<<32 - 2, 15}},
		{"conversions", "", "put(u32(-f32(in[5]))); puti(i32(f32(in[5]) * 1e30)); put(u32(bool(in[2])));", []uint32{0, 2147483520, 1}},
		{"reversed bounds", "", "put(clamp(in[5], in[9], in[2])); putf(8 * smoothstep(f32(in[4]), 0, 2));", []uint32{2, 4}},
		{"order of evaluation", "fn tick() -> u32 { put(next); return next; } fn no() -> bool { put(9); return false; }",
			"var a: array<u32, 8>; a[tick()] += tick(); put(a[1]); _ = no() && no(); _ = !no() || no();", []uint32{0, 1, 2, 9, 9}},
		{"control flow", "", `
			var i = 0u;
			loop {
				let twice = 2 * i;
				switch i { case 1, 3 { continue; } case 2 { if in[1] == 1 { break; } put(99); } default { put(i); } }
				put(10);
				continuing { i++; break if twice == 8; }
			}`, []uint32{0, 10, 10, 4, 10}},
		{"shadowing and order", "const n = later + 1; const later = 2; alias vec2 = u32;",
			"let n = n * 2; { let n = n + 1; puti(n); } puti(n); put(vec2(5));", []uint32{7, 6, 5}},
		{"pointers", `
			struct S { a: array<u32, 3>, b: u32 }
			var<workgroup> w: array<S, 2>;
			fn add(p: ptr<function, u32>, n: u32) { *p += n; }
			fn third(p: ptr<function, S>) { add(&p.a[in[2]], 5); add(&p.b, 1); }
			fn fill(p: ptr<workgroup, S>) { p.a[1] = 8; }
			fn last(p: ptr<storage, array<u32>>) -> u32 { return p[arrayLength(p) - 1]; }`,
			"var s: array<S, 2>; var i = 1; let p = &s[i]; i = 0; third(p); put(s[1].a[2]); put(s[1].b); fill(&w[in[1]]); put(w[1].a[1]); put(last(&in));",
			[]uint32{5, 1, 8, 511}},
		{"values indexed at run time", "const table = array(vec2(1u, 2), vec2(3, 4)); fn pick(a: array<u32, 2>) -> u32 { return a[in[1]]; }",
			"let m = mat2x2(f32(in[5]), 6, 7, 8); put(table[in[1]][in[0]]); putf(m[in[1]].y); put(pick(array(in[3], in[4])));", []uint32{3, 8, 4}},
		{"swizzle assignment", "", "var v = vec4u(1, 2, 3, 4); v.wx = v.xw; v.zy += vec2(10, 20); v.wz[in[1]] *= 2; put(v.x); put(v.y); put(v.z); put(v.w);",
			[]uint32{4, 22, 26, 1}},
		{"layout", `
			struct Inner { a: u32, @align(32) b: vec3u, @size(12) c: u32 }
			struct Outer { x: u32, inner: array<Inner, 2>, y: array<u32, 3>, m: mat3x2f }
			@group(0) @binding(2) var<uniform> u: Outer;`,
			"let o = u; put(o.inner[1].b.y); put(u.inner[in[1]].c); put(u.y[in[2]]); put(bitcast<u32>(u.m[in[2]].y));", []uint32{33, 35, 42, 49}},
		{"large copies", "@group(0) @binding(2) var<storage, read_write> big: array<array<vec3u, 30>, 3>;",
			"var copy = big; copy[2][29].x = 7; big = copy; put(big[2][29].x); put(big[1][2].z);", []uint32{7, 130}},
		{"views", `
			struct Tail { head: vec2u, rest: array<vec2u> }
			@group(0) @binding(2) var<storage> b: buffer;
			fn size(p: ptr<storage, buffer>) -> u32 { return bufferLength(p); }
			var<workgroup> w: buffer<64>;
			fn shrunk(p: ptr<workgroup, buffer<16>>) -> u32 { return arrayLength(bufferView<array<u32>>(p, 4)); }`, `
			let p = bufferArrayView<Tail>(&b, in[19], 40);
			put(p.head.y); put(arrayLength(&p.rest)); put(p.rest[in[3]].x); put(size(&b)); put(shrunk(&w));
			*bufferView<vec2f>(&w, 8) = vec2(0, 1); put(*bufferView<u32>(&w, 12));`, []uint32{5, 4, 12, 2048, 3, 0x3f800000}},
		{"views of halves", "var<workgroup> w: buffer<6>;",
			"*bufferView<u32>(&w, 0) = 0x40001234; *bufferView<f16>(&w, in[2]) += 1; put(*bufferView<u32>(&w, 0));", []uint32{0x42001234}},
		{"atomics", "var<workgroup> a: atomic<i32>;", `
			atomicStore(&a, -5); puti(-atomicMax(&a, 3)); let r = atomicCompareExchangeWeak(&a, 3, 9);
			put(u32(r.exchanged)); put(u32(atomicCompareExchangeWeak(&a, 3, 1).exchanged)); puti(workgroupUniformLoad(&a));`, []uint32{5, 1, 0, 9}},
		{"structures from a buffer", `
			struct Inner { v: vec3u, a: array<vec2u, 2> }
			struct Outer { small: array<Inner, 2>, large: array<u32, 68> }
			@group(0) @binding(2) var<storage> all: array<Outer>;`,
			"let o = all[in[1]]; put(o.small[in[1]].a[1].y); put(o.large[in[67]]); let i = all[in[2]].small[in[1]]; put(i.v.z);", []uint32{99, 167, 178}},
		{"overrides", "override a = 1.5; override b = u32(a * 2) + 1; override c = b * b; var<private> p = vec2(c, b);", "put(p.x); put(p.y);", []uint32{16, 4}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := load(t, "a.wgsl", prelude+c.declarations+inMain(c.body))
			for _, p := range []*lockstep.Program{compile(t, s, lockstep.Options{Check: true}), compile(t, portable(t, s), lockstep.Options{})} {
				if got := run(t, p, make([]uint32, len(c.want)), counting(), counting()); !slices.Equal(got, c.want) {
					t.Errorf("got %v, want %v", got, c.want)
				}
			}
		})
	}
}

func TestStoresLeavePaddingAlone(t *testing.T) {
	s := load(t, "a.wgsl", `
		struct S { a: u32, b: array<vec3u, 1>, m: mat2x3f }
		@group(0) @binding(0) var<storage, read_write> s: S;`+inMain("s = S();"))
	want := []uint32{0, 1, 2, 3, 0, 0, 0, 7, 0, 0, 0, 11, 0, 0, 0, 15}
	if got := run(t, compile(t, s, lockstep.Options{}), counting()[:16]); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Whether a value shares its type with a buffer depends on the version, and on
// what else holds that type or a part of it.
func TestCompositesMoveBetweenAllMemories(t *testing.T) {
	const source = `
		struct Packed { v: vec3u, w: u32, a: array<u32, 4> }
		struct Padded { n: u32, p: Packed }
		struct Flagged { on: bool, p: Padded }
		@group(0) @binding(0) var<storage, read_write> out: array<Padded, 2>;
		@group(0) @binding(1) var<storage> in: Padded;
		var<private> kept: Flagged;
		var<workgroup> group: %s;
		%s`
	want := []uint32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0, 13, 14, 15, 4, 5, 6, 7, 8, 9, 10, 11}
	for shared, relay := range map[string]string{
		"u32":               "group = kept.p.n; kept.p.n = group;",
		"array<u32, 4>":     "group = in.p.a; kept.p.p.a = group;",
		"Packed":            "group = in.p; kept.p.p = group;",
		"array<Flagged, 2>": "group[1] = kept; kept = group[1];",
	} {
		text := fmt.Sprintf(source, shared, inMain("kept = Flagged(true, in);"+relay+"out[1] = kept.p; out[0].p = out[1].p;"))
		for _, name := range []string{"vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2"} {
			target, _ := spirv.ParseTarget(name)
			s, err := lockstep.Parse(t.Context(), "a.wgsl", []byte(text), lockstep.LoadOptions{Version: target.Version})
			if err == nil {
				_, err = validate.Module(s.Module(), validate.Options{Target: target})
			}
			if err != nil {
				t.Fatalf("%s for %s: %v", shared, name, err)
			}
			out := counting()[:len(want)]
			clear(out[4:12])
			if got := run(t, compile(t, portable(t, s), lockstep.Options{Check: true}), out, counting()); !slices.Equal(got, want) {
				t.Errorf("%s for %s: got %v, want %v", shared, name, got, want)
			}
		}
	}
}

func TestRobustIndicesAreClamped(t *testing.T) {
	s := load(t, "a.wgsl", prelude+inMain("let a = array(5u, 6, 7); put(a[in[9]]); put(in[in[9] * 100]);"))
	for _, options := range []lockstep.Options{{Robust: true}, {Check: true, Robust: true}} {
		if got := run(t, compile(t, s, options), make([]uint32, 2), counting()); !slices.Equal(got, []uint32{7, 511}) {
			t.Errorf("%+v: got %v", options, got)
		}
	}
}

func TestFindingsUseTheSourcesNames(t *testing.T) {
	for body, want := range map[string]string{
		"out[in[9]] = 1;":             "writes out[9],",
		"out[0] = grid[in[7]][0];":    "outside grid,",
		"out[0] = table[in[3]];":      "outside table,",
		"var s: S; s.row[in[2]] = 1;": "outside s.row,",
	} {
		s := load(t, "a.wgsl", prelude+`
			struct S { row: array<u32, 2> }
			const table = array(1u, 2, 3);
			@group(0) @binding(2) var<storage> grid: array<vec4u, 4>;`+inMain(body))
		p := compile(t, s, lockstep.Options{Check: true})
		set, err := data.Bind(data.Request{Binds: []string{"0:1=iota:16"}, Auto: true}, p.Interface())
		if err != nil {
			t.Fatal(err)
		}
		d := set.Dispatch([3]uint32{1, 1, 1})
		if d.Bindings[0].Binding == 0 {
			d.Bindings[0].Buffer = d.Bindings[0].Buffer[:4]
		}
		if got := dispatch(t, p, d); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("%s: got %v, want %q", body, got, want)
		}
	}
}

func TestWantOfMemoryHasTheVariablesLine(t *testing.T) {
	const head = `
		alias Huge = array<u32, 5000000>;
		@group(0) @binding(0) var<storage, read_write> out: array<u32>;
		@group(0) @binding(1) var<storage, read_write> padded: array<array<vec3u, 300000>, 2>;`
	const use = "\nv[out[0]] = 1; out[1] = v[out[2]];"
	for _, rest := range []string{
		"\nvar<private> v = Huge();" + inMain(use),
		"\nvar<workgroup> v: Huge;" + inMain(use),
		inMain("var early: array<u32, 99>;\nvar v: Huge;" + use),
		inMain("\npadded[0] = padded[1];"),
	} {
		_, err := load(t, "a.wgsl", head+rest).Compile(t.Context(), lockstep.Options{})
		if err == nil || !strings.HasPrefix(err.Error(), "a.wgsl:5:") || !strings.Contains(err.Error(), " memory") {
			t.Errorf("%s: got %v, want an error about memory in line 5", rest, err)
		}
	}
}

func TestSubgroups(t *testing.T) {
	s := load(t, "a.wgsl", prelude+`
		@compute @workgroup_size(8) @subgroup_size(4)
		fn main(@builtin(global_invocation_index) t: u32, @builtin(subgroup_size) size: u32) {
			let all = array(size, subgroupAdd(t), subgroupExclusiveAdd(t), subgroupInclusiveMul(t), subgroupBallot(t % 2 == 1).x,
				subgroupShuffle(t, in[3]), subgroupShuffleXor(t, 1), quadSwapY(t), quadBroadcast(t, 0), u32(subgroupMin(-i32(t)) + 9));
			for (var i = 0; i < 10 && t == 6; i++) { put(all[i]); }
		}`)
	want := []uint32{4, 22, 9, 120, 10, 7, 7, 4, 4, 2}
	if got := run(t, compile(t, s, lockstep.Options{}), make([]uint32, len(want)), counting()); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOverrides(t *testing.T) {
	s := load(t, "a.wgsl", prelude+`
		@id(1) override width: u32;
		override slots = max(2 * width, 3);
		override scale = 0.5;
		var<workgroup> row: array<atomic<u32>, slots>;
		@compute @workgroup_size(width)
		fn main(@builtin(local_invocation_index) t: u32) {
			atomicAdd(&row[slots - 1], 1);
			workgroupBarrier();
			if t == 0 { put(atomicLoad(&row[in[500]])); put(slots); putf(scale * 8); }
		}`)
	var names []string
	for _, c := range s.Constants() {
		names = append(names, fmt.Sprint(c.ID, c.Name))
	}
	if want := []string{"0slots", "1width", "2scale"}; !slices.Equal(names, want) {
		t.Errorf("the constants are %v, want %v", names, want)
	}
	for _, c := range []struct {
		shader *lockstep.Shader
		spec   lockstep.Specialization
		want   []uint32
	}{
		{s, lockstep.Specialization{0: 7, 1: 5, 2: uint64(math.Float32bits(2))}, []uint32{5, 7, 16}},
		{s, lockstep.Specialization{1: 5}, []uint32{5, 10, 4}},
		{portable(t, s), lockstep.Specialization{1: 6}, []uint32{6, 12, 4}},
	} {
		p := compile(t, c.shader, lockstep.Options{Specialization: c.spec, Robust: true})
		if got := run(t, p, make([]uint32, 3), counting()); !slices.Equal(got, c.want) {
			t.Errorf("%v: got %v, want %v", c.spec, got, c.want)
		}
	}
	for want, spec := range map[string]lockstep.Specialization{"'width' has no value": nil, "greater than 0, not 0": {1: 0}} {
		if _, err := s.Compile(t.Context(), lockstep.Options{Specialization: spec}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", spec, err, want)
		}
	}
}

// A size that SPIR-V cannot compute must not be left behind by specialisation.
func TestOverrideInASizeOfFloats(t *testing.T) {
	s := load(t, "a.wgsl", "override area = 16.0; @compute @workgroup_size(u32(sqrt(area))) fn main() {}")
	if got := portable(t, s).Constants(); len(got) != 0 || len(s.Warnings()) != 1 {
		t.Errorf("the SPIR-V has the constants %v, with the warnings %v", got, s.Warnings())
	}
	needs, err := s.Reflect("", lockstep.Specialization{0: uint64(math.Float32bits(81))})
	if err != nil || needs.WorkgroupSize != [3]uint32{9, 1, 1} {
		t.Errorf("got %+v, %v", needs, err)
	}
}

func TestEntryPointsAndVersions(t *testing.T) {
	const text = prelude + "@compute @workgroup_size(1) fn a() { put(1); } @compute @workgroup_size(1) fn b() { put(in[2]); }"
	for version := spirv.Version1_0; version <= spirv.Version1_6; version += spirv.Version1_1 - spirv.Version1_0 {
		s, err := lockstep.Parse(t.Context(), "a.wgsl", []byte(text), lockstep.LoadOptions{Version: version})
		if err != nil {
			t.Fatal(err)
		}
		got := run(t, compile(t, s, lockstep.Options{Entry: "b"}), make([]uint32, 1), counting())
		if s.Module().Version != version || got[0] != 2 || len(s.EntryPoints()) != 2 {
			t.Errorf("%s: got %v from %v", version, got, s.EntryPoints())
		}
	}
	_, err := wgsl.Compile("a.wgsl", inMain("_ = subgroupElect();"), wgsl.Options{Version: spirv.Version1_0})
	if failure(t, err).Class != diag.Invalid {
		t.Errorf("without enable: %v", err)
	}
	_, err = wgsl.Compile("a.wgsl", prelude+inMain("_ = subgroupElect();"), wgsl.Options{Version: spirv.Version1_0})
	if failure(t, err).Class != diag.Unsupported {
		t.Errorf("in SPIR-V 1.0: %v", err)
	}
}

// TestHazards checks that each bug is found at the lines marked HAZARD, and is
// gone once the lines marked FIX are code.
func TestHazards(t *testing.T) {
	eachFile(t, "hazards", func(t *testing.T, name, text string) {
		groups, _ := strconv.Atoi(header(text, "groups"))
		check := func(text string) []lockstep.Finding {
			p := compile(t, load(t, name+".wgsl", text), lockstep.Options{Check: true})
			set, err := data.Bind(data.Request{Auto: true}, p.Interface())
			if err != nil {
				t.Fatal(err)
			}
			return dispatch(t, p, set.Dispatch([3]uint32{uint32(max(groups, 1)), 1, 1}))
		}
		var got, want []int
		for i, line := range strings.Split(text, "\n") {
			if strings.HasSuffix(line, "// HAZARD") {
				want = append(want, i+1)
			}
		}
		for _, f := range check(text) {
			if got = append(got, f.Line); f.ID != header(text, "finding") || f.File != name+".wgsl" {
				t.Errorf("unexpected finding %+v", f)
			}
			for _, other := range f.Related {
				if f.ID == string(diag.DataRace) {
					got = append(got, other.Line)
				}
			}
		}
		if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
			t.Errorf("findings at lines %v, want %v", got, want)
		}
		if findings := check(strings.ReplaceAll(text, "// FIX ", "")); len(findings) > 0 {
			t.Errorf("after the fix: %+v", findings)
		}
	})
}
