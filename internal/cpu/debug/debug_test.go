package debug_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/cpu/debug"
)

// inspect calls use with a replay of a WGSL kernel whose only resource is values.
func inspect(t testing.TB, source string, groups uint32, values []float32, use func(*debug.Replay)) {
	t.Helper()
	program, dispatch := compile(t, source, groups, values)
	before := slices.Clone(lockstep.Bytes(values))
	err := debug.Inspect(program, dispatch, func(target *debug.Target) error {
		r, err := debug.NewReplay(t.Context(), target)
		if err != nil {
			return err
		}
		use(r)
		return r.Close()
	})
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(lockstep.Bytes(values), before) {
		t.Error("the replay has changed the buffer")
	}
}

func compile(t testing.TB, source string, groups uint32, values []float32) (*lockstep.Program, *lockstep.Dispatch) {
	t.Helper()
	source = "@group(0) @binding(0) var<storage, read_write> values: array<f32>;\n" + source
	shader, err := lockstep.Parse(t.Context(), "k.wgsl", []byte(source), lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	program, err := shader.Compile(t.Context(), lockstep.Options{Engine: lockstep.Interpreter, Threads: 1, Debug: lockstep.Debug{Verify: true}})
	if err != nil {
		t.Fatal(err)
	}
	return program, &lockstep.Dispatch{Groups: [3]uint32{groups, 1, 1}, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(values)}}}
}

func why(t testing.TB, r *debug.Replay, element string) *debug.Cause {
	t.Helper()
	o, err := r.FindElement(element)
	if err != nil {
		t.Fatal(err)
	}
	return r.Why(o, debug.Groups{End: r.Job.NumGroups()}, 8, 40)
}

// spell gives a tree in one line, such as "a = 1 (b = 2 input)".
func spell(c *debug.Cause) string {
	var words, causes []string
	for _, v := range c.Values {
		words = append(words, v.String())
	}
	for _, cause := range c.Causes {
		causes = append(causes, spell(cause))
	}
	if c.Note != "" {
		words = append(words, c.Note)
	}
	if causes != nil {
		words = append(words, "("+strings.Join(causes, ", ")+")")
	}
	return strings.Join(words, " ")
}

func TestWhy(t *testing.T) {
	for _, test := range []struct {
		name, body string
		groups     uint32
		values     []float32
		want       string
	}{
		{"a named product still fuses", "let p = values[1] * values[1]; values[0] = p - 1;", 1, []float32{0, 1 + 1.0/4096},
			"values[0] = 0.00048834085 (p = 1.0004883 (values[1] = 1.0002441 input))"},
		{"a stray read does not take an earlier trip's element", "var a = array(5.0, 6.0); var x = 0.0; for (var i = 0; i < 3; i++) { x = a[i]; } values[0] = x;", 1, []float32{9},
			"values[0] = 0 (x = 0 (i = 2 (i = 0), zero, from a read out of bounds))"},
		{"an earlier workgroup", "if g.x == 0 { values[1] = 7; } else if g.x == 2 { values[0] = values[1]; }", 4, []float32{0, 7},
			"values[0] = 7 (values[1] = 7)"},
		{"a later store is not a cause", "values[0] = values[1]; values[1] = 3;", 1, []float32{0, 2},
			"values[0] = 2 (values[1] = 2 input)"},
		{"a pointer parameter", "var n = values[1]; bump(&n); values[0] = n;", 1, []float32{0, 2},
			"values[0] = 3 (n = 3 (n = 2 (values[1] = 2 input)))"},
	} {
		t.Run(test.name, func(t *testing.T) {
			source := "fn bump(p: ptr<function, f32>) { *p += 1; }\n@compute @workgroup_size(1) fn main(@builtin(workgroup_id) g: vec3u) {\n" +
				strings.ReplaceAll(test.body, "; ", ";\n") + "\n}"
			inspect(t, source, test.groups, test.values, func(r *debug.Replay) {
				if got := spell(why(t, r, "values[0]")); got != test.want {
					t.Errorf("got  %s\nwant %s", got, test.want)
				}
			})
		})
	}
}

// BenchmarkWhy is to be read as a ratio: of explaining the last of a million invocations, to running them all.
func BenchmarkWhy(b *testing.B) {
	const source, groups = `@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
		var x = values[id.x];
		for (var i = 0; i < 64; i++) { x = x * 0.5 + f32(i); }
		values[id.x] = x;
	}`, 4096
	values := make([]float32, 256*groups)
	b.Run("run", func(b *testing.B) {
		program, dispatch := compile(b, source, groups, values)
		for b.Loop() {
			if _, err := program.Dispatch(b.Context(), dispatch); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("why", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			inspect(b, source, groups, values, func(r *debug.Replay) { why(b, r, "values[1048575]") })
		}
	})
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{"values[1]", "0:0[0].x", "tile[1,2].y", "values[-1]", "values[(1+2)*3 % 0]", "%12", "tile[", "values[1e99]"} {
		f.Add(seed)
	}
	const source = "var<workgroup> tile: array<array<vec2f, 3>, 2>; @compute @workgroup_size(1) fn main() { values[0] = tile[0][0].x; }"
	inspect(f, source, 1, make([]float32, 2), func(r *debug.Replay) {
		f.Fuzz(func(t *testing.T, text string) {
			if o, err := r.Find(text); err == nil && o.Name == "" {
				t.Errorf("%q finds something without a name", text)
			}
			if who, err := r.Invocation(text); err == nil && who != (debug.Invocation{}) {
				t.Errorf("%q finds %v in a dispatch of one invocation", text, who)
			}
		})
	})
}
