package sksl_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/sksl"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

func parse(t *testing.T, name, text string) *lockstep.Shader {
	t.Helper()
	shader, err := lockstep.Parse(t.Context(), name, []byte(text), lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return shader
}

func dispatch(t *testing.T, shader *lockstep.Shader, options lockstep.Options, bindings []lockstep.Binding) []lockstep.Finding {
	t.Helper()
	program, err := shader.Compile(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	result, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: bindings})
	if err != nil {
		t.Fatal(err)
	}
	return result.Findings
}

// run checks one workgroup, with buffers at the first bindings and a 4×2 image at binding 8.
func run(t *testing.T, name, text string, buffers ...[]float32) {
	t.Helper()
	var bindings []lockstep.Binding
	for i, buffer := range buffers {
		data, _ := binary.Append(nil, binary.LittleEndian, buffer)
		bindings = append(bindings, lockstep.Binding{Binding: uint32(i), Buffer: data})
	}
	bindings = append(bindings, lockstep.Binding{Binding: 8, Image: &lockstep.Image{Format: lockstep.R32SFloat, Width: 4, Height: 2, Data: make([]byte, 32)}})
	for _, finding := range dispatch(t, parse(t, name, text), lockstep.Options{Check: true}, bindings) {
		t.Error(finding)
	}
	for i, buffer := range buffers {
		if _, err := binary.Decode(bindings[i].Buffer, binary.LittleEndian, buffer); err != nil {
			t.Fatal(err)
		}
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func programs(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.sksl")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d programs: %v", len(paths), err)
	}
	return paths
}

// In each program, a line that begins with expect( must be reached with a true argument.
const expectations = `layout(local_size_x = 1) in; layout(binding = 0) buffer Marks { float marks[]; }; ` +
	`layout(binding = 1) readonly buffer Counting { float counting[]; }; `

var expectation = regexp.MustCompile(`(?m)^(\s*)expect\(`)

func withExpectations(text string) (program string, lines []int) {
	all := strings.Split(text, "\n")
	for i, line := range all {
		if expectation.MatchString(line) {
			all[i] = expectation.ReplaceAllString(line, "${1}marks["+strconv.Itoa(i)+"] = float(")
			lines = append(lines, i)
		}
	}
	return expectations + strings.Join(all, "\n"), lines
}

func TestPrograms(t *testing.T) {
	for _, path := range programs(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, lines := withExpectations(read(t, path))
			counting := make([]float32, 64)
			for i := range counting {
				counting[i] = float32(i)
			}
			for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
				marks := make([]float32, slices.Max(lines)+1)
				run(t, path, saved, marks, counting, slices.Clone(counting), slices.Clone(counting), slices.Clone(counting))
				for _, line := range lines {
					if marks[line] != 1 {
						t.Errorf("%s:%d does not hold", path, line+1)
					}
				}
			}
		})
	}
}

func TestSPIRVToolsAcceptsThePrograms(t *testing.T) {
	tool := testenv.Tool(t, "spirv-val")
	for _, path := range programs(t) {
		text, _ := withExpectations(read(t, path))
		for env, version := range map[string]spirv.Version{"vulkan1.0": spirv.Version1_0, "vulkan1.1": 0, "vulkan1.3": spirv.Version1_6} {
			m, err := sksl.Compile(path, text, version)
			if err != nil {
				t.Fatal(err)
			}
			cmd := exec.Command(tool, "--target-env", env, "-")
			cmd.Stdin = bytes.NewReader(m.Encode())
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s for %s: %s", path, env, out)
			}
		}
	}
}

func TestHalfIsRelaxed(t *testing.T) {
	m, err := sksl.Compile("half.sksl", `layout(local_size_x = 1) in; layout(binding = 0) buffer B { half h; float f; };
void main() { half x = h * h; float y = f + f; f = x - y; }`, 0)
	if err != nil {
		t.Fatal(err)
	}
	index, err := spirv.NewIndex(m)
	if err != nil {
		t.Fatal(err)
	}
	var relaxed []string
	for _, inst := range m.Instructions {
		if inst.Op != spirv.OpLoad && index.HasDecoration(inst.Result, spirv.DecorationRelaxedPrecision) {
			relaxed = append(relaxed, inst.Op.String()+index.Name(inst.Result))
		}
	}
	if want := []string{"OpVariablex", "OpFMul"}; !slices.Equal(relaxed, want) {
		t.Errorf("got %v, want %v", relaxed, want)
	}
}

// Each case of the file is a program between lines of dashes.
func TestErrors(t *testing.T) {
	var got strings.Builder
	for text := range strings.SplitSeq(read(t, "testdata/errors.txt"), "\n---\n") {
		_, err := sksl.Compile("e.sksl", text, 0)
		failure, ok := errors.AsType[*diag.Error](err)
		if !ok {
			t.Fatalf("%s\ngives %v", text, err)
		}
		if failure.Class == diag.Unsupported {
			got.WriteString("unsupported: ")
		}
		for _, d := range failure.Diagnostics {
			got.WriteString(strings.TrimSuffix(d.Position.String()+": "+d.Message+"; "+d.Help, "; ") + "\n")
		}
		got.WriteString("---\n")
	}
	testenv.Golden(t, "testdata/errors.golden", got.String())
}

func TestLimits(t *testing.T) {
	nest := func(open, middle, close string, n int) string {
		return strings.Repeat(open, n) + middle + strings.Repeat(close, n)
	}
	inMain := func(body string) string {
		return "layout(local_size_x = 1) in; void main() { int x = 1; " + body + " }"
	}
	for _, c := range []struct {
		most  int
		build func(n int) string
	}{
		{limits.ExpressionNesting - 2, func(n int) string { return inMain("x = " + nest("(", "x", ")", n) + ";") }},
		{limits.ExpressionNesting - 2, func(n int) string { return inMain("x = " + nest("~", "x", "", n) + ";") }},
		{limits.ExpressionNesting - 1, func(n int) string { return inMain(nest("x = ", "x", "", n) + ";") }},
		{limits.StatementNesting, func(n int) string { return inMain(nest("{", "", "}", n)) }},
		{limits.StatementNesting, func(n int) string { return inMain(nest("if (x > 0) {} else ", "{}", "", n)) }},
	} {
		parse(t, "deep.sksl", c.build(c.most))
		for _, n := range []int{c.most + 1, 100000} {
			_, err := sksl.Compile("deep.sksl", c.build(n), 0)
			if failure, ok := errors.AsType[*diag.Error](err); !ok || failure.Class != diag.Limit {
				t.Errorf("%s at depth %d gives %v", c.build(1), n, err)
			}
		}
	}
	_, err := sksl.Compile("wide.sksl", inMain("float[100000000] a; bool same = a == a;"), 0)
	if failure, ok := errors.AsType[*diag.Error](err); !ok || failure.Class != diag.Limit {
		t.Errorf("comparing huge arrays gives %v", err)
	}
}

func FuzzCompile(f *testing.F) {
	for _, path := range programs(f) {
		text, _ := withExpectations(read(f, path))
		f.Add(text)
	}
	for text := range strings.SplitSeq(read(f, "testdata/errors.txt"), "\n---\n") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := sksl.Compile("fuzz.sksl", text, 0)
		if err != nil {
			return
		}
		if _, err := lockstep.NewShader(m, text); err != nil {
			t.Errorf("the module is not valid: %v", err)
		}
	})
}

// Swapping tokens reaches the checker's corners far sooner than changing bytes does.
func TestMutantsAreRefusedOrValid(t *testing.T) {
	tokens, random := regexp.MustCompile(`[\w.]*\d\b|\w+|[-+*/<>=&|^!]+|\S`), rand.New(rand.NewPCG(1, 1))
	var texts, pool []string
	for _, path := range programs(t) {
		text, _ := withExpectations(read(t, path))
		texts = append(texts, text)
	}
	pool = tokens.FindAllString(strings.Join(texts, "\n")+read(t, "testdata/errors.txt"), -1)
	for _, text := range texts {
		places := tokens.FindAllStringIndex(text, -1)
		for range *mutants {
			at := places[random.IntN(len(places))]
			old, other := text[at[0]:at[1]], pool[random.IntN(len(pool))]
			for tries := 0; tries < 2 && unicode.IsPunct(rune(old[0])) != unicode.IsPunct(rune(other[0])); tries++ {
				other = pool[random.IntN(len(pool))]
			}
			if m, err := sksl.Compile("mutant.sksl", text[:at[0]]+other+text[at[1]:], 0); err == nil {
				if _, err := lockstep.NewShader(m, ""); err != nil {
					t.Fatalf("with %s for %s: %v", other, old, err)
				}
			}
		}
	}
}

var mutants = flag.Int("mutants", 100, "mutants of each program")

func TestLooseUniformsShareABlock(t *testing.T) {
	got := make([]float32, 1)
	run(t, "loose.sksl", `layout(local_size_x = 1) in; uniform float a; layout(binding = 1) buffer B { float r; };
float scaled(float x) { return a * x; }
uniform half2 b, c[2];
void main() { r = scaled(b.y) + c[1].x; }`, []float32{2, 0, 0, 3, 0, 0, 0, 0, 10, 0, 0, 0}, got)
	if got[0] != 16 {
		t.Errorf("got %g, want 16", got[0])
	}
}

func TestPushConstants(t *testing.T) {
	shader := parse(t, "push.sksl", `layout(local_size_x = 1) in; layout(push_constant) uniform P { uint n[2]; };
layout(binding = 0) buffer B { uint r; }; void main() { r = n[1]; }`)
	program, err := shader.Compile(t.Context(), lockstep.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	got := make([]byte, 4)
	_, err = program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Push: []byte("abcdefgh"), Bindings: []lockstep.Binding{{Buffer: got}}})
	if err != nil || string(got) != "efgh" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestUnsetValuesAreTracedToTheirDeclarations(t *testing.T) {
	shader := parse(t, "unset.sksl", `layout(local_size_x = 1) in;
layout(binding = 0) buffer Dst { float dst[]; };
float global;
void main() {
	float first, second;
	dst[0] = global;
	dst[1] = second;
}`)
	var got []string
	for _, f := range dispatch(t, shader, lockstep.Options{Check: true}, []lockstep.Binding{{Buffer: make([]byte, 8)}}) {
		got = append(got, diag.Import(f)[0].Related[0].Position.String())
	}
	if want := []string{"unset.sksl:3:7", "unset.sksl:5:15"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLargeConstantIndices(t *testing.T) {
	got := make([]float32, 70_000)
	got[65_536], got[69_999] = 1, 2
	run(t, "large.sksl", `layout(local_size_x = 1) in;
layout(binding = 0) buffer Dst { float dst[70000]; };
float last(float all[70000]) { return all[69999]; }
void main() { dst[65537] = dst[65536] + last(dst); }`, got)
	if got[1] != 0 || got[65_537] != 3 {
		t.Errorf("elements 1 and 65537 are %g and %g, want 0 and 3", got[1], got[65_537])
	}
}
