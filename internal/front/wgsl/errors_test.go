package wgsl_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

func TestErrorText(t *testing.T) {
	eachFile(t, "errors", func(t *testing.T, name, text string) {
		_, err := wgsl.Compile(name+".wgsl", text, wgsl.Options{})
		var printed strings.Builder
		(&diag.Printer{Out: &printed}).Print(failure(t, err).Diagnostics...)
		testenv.Golden(t, filepath.Join("testdata", "errors", name+".txt"), printed.String())
	})
}

// ruleProgram makes a program of a line of rules.txt: "declarations § statements",
// or just statements.
func ruleProgram(line string) string {
	declarations, statements, found := strings.Cut(line, "§")
	if !found {
		declarations, statements = "", line
	}
	if !slices.ContainsFunc([]string{"enable", "requires", "diagnostic"}, func(word string) bool { return strings.HasPrefix(line, word) }) {
		declarations = "enable f16, subgroups; " + declarations
	}
	return declarations + "\n@compute @workgroup_size(4)" +
		" fn main(@builtin(local_invocation_index) li: u32, @builtin(workgroup_id) wg: vec3u) {\n" + statements + "\n}"
}

// TestRules checks the verdict on each of several hundred corners of the
// language. Tint gives the same verdicts.
func TestRules(t *testing.T) {
	var verdicts strings.Builder
	for line := range strings.Lines(read(t, "testdata/rules.txt")) {
		verdict := "valid"
		if result, err := wgsl.Compile("rule.wgsl", ruleProgram(line), wgsl.Options{}); err != nil {
			verdict = failure(t, err).Diagnostics[0].Message
		} else if _, err := lockstep.NewShader(result.Module, ""); err != nil {
			t.Errorf("%s: %v", line, err)
		}
		fmt.Fprintf(&verdicts, "%s\t%s\n", line, verdict)
	}
	testenv.Golden(t, "testdata/rules.golden", verdicts.String())
}

const emptyMain = "\n@compute @workgroup_size(1) fn main() {}\n"

func inMain(statements string) string {
	return "@compute @workgroup_size(1) fn main() {" + statements + "}"
}

// chain declares n things, each of which uses the one before.
func chain(n int, first, next string) string {
	var b strings.Builder
	b.WriteString(first)
	for i := range n {
		fmt.Fprintf(&b, next, i+1, i)
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	nest := func(open, middle, end string) func(int) string {
		return func(n int) string { return inMain(strings.Repeat(open, n) + middle + strings.Repeat(end, n)) }
	}
	value := func(open, middle, end string) func(int) string {
		return func(n int) string {
			return inMain("var x = vec2(1); _ = " + strings.Repeat(open, n) + middle + strings.Repeat(end, n) + ";")
		}
	}
	for name, c := range map[string]struct {
		program    func(n int) string
		fine, past int
	}{
		"blocks":      {nest("{", "", "}"), 254, 100_000},
		"loops":       {nest("for (;false;) {", "", "}"), 254, 255},
		"else if":     {nest("if false {} else ", "{}", ""), 254, 100_000},
		"parentheses": {value("(", "x", ")"), 500, 100_000},
		"operators":   {value("", "x", " + x"), 1000, 100_000},
		"negations":   {value("~", "x", ""), 1000, 100_000},
		"calls":       {value("abs(", "x", ")"), 500, 100_000},
		"swizzles":    {value("", "x", ".yx"), 1000, 100_000},
		"mixed":       {value("(", "x", strings.Repeat(" + x", 100)+")"), 9, 11},
		"templates":   {value("array<", "u32", ", 1>()[0]"), 1, 100_000},
		"types":       {func(n int) string { return chain(n, "alias A0 = u32;", "alias A%d = array<A%d, 1>;") + emptyMain }, 127, 128},
		"constants":   {func(n int) string { return chain(n, "const c0 = 1;", "const c%d = array(c%d, c%[2]d);") + emptyMain }, 18, 19},
		"names":       {func(n int) string { return inMain("var " + strings.Repeat("x", n) + " = 1;") }, 262_000, 263_000},
		"variables": {func(n int) string {
			return chain(n, "", "var<private> v%d = %d;") + inMain(chain(n, "", "v%d = %d;"))
		}, 1000, 65_536},
		"exits": {func(n int) string {
			return inMain(chain(n, "", "var v%d = %d;") + chain(n, "loop {", "v%d++; if v1 > %d { break; }") + "} workgroupBarrier();")
		}, 1000, 6000},
		"copies": {func(n int) string {
			return chain(n, "alias S0 = vec3u;", "struct S%d { a: S%d, b: S%[2]d }") +
				fmt.Sprintf("@group(0) @binding(0) var<storage, read_write> s: S%d;", n) + inMain("s = s;")
		}, 10, 26},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := wgsl.Compile("fine.wgsl", c.program(c.fine), wgsl.Options{}); err != nil {
				t.Error(err)
			}
			if _, err := wgsl.Compile("past.wgsl", c.program(c.past), wgsl.Options{}); failure(t, err).Class != diag.Limit {
				t.Errorf("got %v, want a limit", err)
			}
		})
	}
}

func TestLongChainsOfDeclarations(t *testing.T) {
	const n = 10_000
	text := inMain(fmt.Sprintf("f%d();", n)) + chain(n, "fn f0() { workgroupBarrier(); }", "fn f%d() { f%d(); }\n")
	if _, err := wgsl.Compile("chain.wgsl", text, wgsl.Options{}); err != nil {
		t.Fatal(err)
	}
}

func TestErrorsAreCapped(t *testing.T) {
	_, err := wgsl.Compile("many.wgsl", inMain(strings.Repeat("nothing();", 1000)), wgsl.Options{})
	if n := len(failure(t, err).Diagnostics); n != limits.SourceErrors {
		t.Errorf("got %d errors, want %d", n, limits.SourceErrors)
	}
}

func TestFilesAsSaved(t *testing.T) {
	const text = "// comment\n@compute @workgroup_size(1)\nfn main() {\n\t_ = nothing;\n}"
	for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
		_, err := wgsl.Compile("a.wgsl", saved, wgsl.Options{})
		if d := failure(t, err).Diagnostics[0]; d.Position.String() != "a.wgsl:4:6" || d.Excerpt != "\t_ = nothing;" {
			t.Errorf("%q: got %+v", saved, d)
		}
	}
	for text, want := range map[string]string{"// \xff": "byte 0xFF", "/* \x00 */": "byte 0x00", "/* /* */": "never closed", "": "no entry point"} {
		if _, err := wgsl.Compile("a.wgsl", text, wgsl.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhatEndsAComment(t *testing.T) {
	for _, r := range "\n\v\f\r\u0085\u2028\u2029\t\u00a0\u2027é\x7f" {
		_, err := wgsl.Compile("a.wgsl", "// —"+string(r)+"const_assert false;\n"+emptyMain, wgsl.Options{})
		if ends := strings.ContainsRune("\n\v\f\r\u0085\u2028\u2029", r); ends != (err != nil) {
			t.Errorf("%U: got %v", r, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	const body = " @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) t: u32) { if t == 0 { _ = subgroupAdd(1); } }"
	for severity, want := range map[string]int{"warning": 1, "info": 1, "off": 0} {
		s := load(t, "a.wgsl", "enable subgroups; diagnostic("+severity+", subgroup_uniformity);"+body)
		if got := s.Warnings(); len(got) != want || want > 0 && (got[0].ID != "subgroup_uniformity" || !got[0].Warning) {
			t.Errorf("%s: got %v", severity, got)
		}
	}
}

// FuzzCompile checks that any text is either refused, with a diagnostic of the
// compiler's own, or becomes valid SPIR-V.
func FuzzCompile(f *testing.F) {
	for line := range strings.Lines(read(f, "testdata/rules.txt")) {
		f.Add(ruleProgram(line))
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := wgsl.Compile("fuzz.wgsl", text, wgsl.Options{})
		if err != nil {
			failure(t, err)
		} else if _, err := lockstep.NewShader(result.Module, text); err != nil && failure(t, err).Class != diag.Limit {
			t.Fatal(err)
		}
	})
}
