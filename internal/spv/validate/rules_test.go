package validate_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/front/source"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return textfile.Decode(content)
}

// sectionOf returns where a line of assembly belongs. Function variables stay with the code.
func sectionOf(line string) spirv.Section {
	words := strings.Fields(line)
	op, _ := spirv.LookupOp(words[slices.Index(words, "=")+1])
	if op == spirv.OpExtInst && words[4] == "%debug" && !slices.Contains([]string{"DebugScope", "DebugLine", "DebugNoLine", "998"}, words[5]) {
		return spirv.OpTypeVoid.Section()
	}
	if op == spirv.OpExtInst || op == spirv.OpVariable && strings.HasSuffix(line, " Function") {
		return spirv.SectionFunctions
	}
	return op.Section()
}

// ruleCase is a line of testdata/rules.txt, applied to the base module.
type ruleCase struct {
	line, env string
	module    *spirv.Module
}

func ruleCases(t testing.TB) (cases []ruleCase) {
	t.Helper()
	base := strings.Split(strings.TrimSpace(readFile(t, "testdata/base.spvasm")), "\n")[1:]
	for line := range strings.SplitSeq(readFile(t, "testdata/rules.txt"), "\n") {
		if line == "" || line[0] == ';' {
			continue
		}
		env, edits, named := strings.Cut(line, ": ")
		if !named {
			env, edits = "vulkan1.1", line
		}
		lines := slices.Clone(base)
		for edit := range strings.SplitSeq(edits, ", ") {
			if removed, found := strings.CutPrefix(edit, "-"); found {
				lines = slices.DeleteFunc(lines, func(l string) bool { return strings.Contains(l, removed) })
			} else {
				lines = slices.Insert(lines, len(lines)-2, edit)
			}
		}
		slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(sectionOf(a), sectionOf(b)) })
		m := assemble(t, "", strings.Join(lines, "\n"))
		m.Version = target(t, env).Target.Version
		cases = append(cases, ruleCase{line, env, m})
	}
	return cases
}

func TestRules(t *testing.T) {
	var out strings.Builder
	for _, c := range ruleCases(t) {
		fmt.Fprintln(&out, c.line)
		warnings, err := validate.Module(c.module, target(t, c.env))
		if err == nil {
			fmt.Fprintln(&out, "\tvalid")
		} else {
			warnings = append(diag.Of(err), warnings...)
		}
		for _, d := range warnings {
			fmt.Fprintf(&out, "\t%s\n", strings.TrimSpace(d.Message+" "+d.ID))
		}
		if _, executionErr := validate.ForExecution(c.module); err != nil && executionErr == nil {
			fmt.Fprintln(&out, "\t(but it can run)")
		} else if err == nil && executionErr != nil {
			fmt.Fprintln(&out, "\t(but it cannot run)")
		}
	}
	testenv.Golden(t, "testdata/rules.golden", out.String())
}

func TestRulesGetPeersVerdict(t *testing.T) {
	for _, c := range ruleCases(t) {
		_, ours := validate.Module(c.module, target(t, c.env))
		theirs := peerVerdict(t, c.module, c.env)
		if (ours == nil) != (theirs == "") {
			t.Errorf("%s: we say %v, and spirv-val says %q", c.line, ours, theirs)
		} else if ours != nil && strings.Contains(theirs, "VUID") {
			if id := diag.Of(ours)[0].ID; !strings.Contains(theirs, id) {
				t.Errorf("%s: we name %s, and spirv-val says %q", c.line, id, theirs)
			}
		}
	}
}

func TestReferenceProgramsRunButAreNotPortable(t *testing.T) {
	for _, name := range []string{"1-deqp-pointer-parameters.txt", "3-tint-bounding-box.txt", "4-skia-prefix-sum.txt"} {
		shader, err := source.Read(name, strings.NewReader(readFile(t, testenv.Shared(t, "reference", name))), "")
		if err != nil {
			t.Fatal(err)
		}
		m := assemble(t, name, shader.Text)
		if _, err := validate.ForExecution(m); err != nil {
			t.Errorf("for execution: %v", err)
		}
		if _, err := validate.Module(m, validate.Options{}); err != nil {
			t.Errorf("with no target: %v", err)
		}
		if _, err := validate.Module(m, target(t, "vulkan1.3")); err == nil || diag.Of(err)[0].ID != "VUID-StandaloneSpirv-None-10684" {
			t.Errorf("%s for Vulkan: got %v, want an error about layout decorations", name, err)
		}
	}
}

func TestLimits(t *testing.T) {
	nestedArrays := func(b *spirv.Builder, _ *spirv.FunctionBuilder, n int) {
		for t := b.Float(32); n > 0; n-- {
			t = b.Array(t, b.ConstUint(2), 0)
		}
	}
	var nestedIfs func(b *spirv.Builder, f *spirv.FunctionBuilder, n int)
	nestedIfs = func(b *spirv.Builder, f *spirv.FunctionBuilder, n int) {
		if n > 0 {
			f.If(b.ConstBool(true), func() { nestedIfs(b, f, n-1) }, nil)
		}
	}
	for _, c := range []struct {
		name  string
		most  int
		build func(*spirv.Builder, *spirv.FunctionBuilder, int)
	}{
		{"type nesting", limits.TypeNesting, nestedArrays},
		{"control nesting", limits.ControlNesting, nestedIfs},
		{"members", limits.StructMembers, func(b *spirv.Builder, _ *spirv.FunctionBuilder, n int) {
			b.Struct(slices.Repeat([]spirv.ID{b.Bool()}, n)...)
		}},
		{"entry points", limits.EntryPoints, func(b *spirv.Builder, f *spirv.FunctionBuilder, n int) {
			for i := range n - 1 {
				b.EntryPoint(spirv.ExecutionModelGLCompute, f.ID, strconv.Itoa(i))
			}
		}},
	} {
		for n, want := range map[int]bool{c.most: false, c.most + 1: true} {
			_, err := validate.ForExecution(kernel(func(b *spirv.Builder, f *spirv.FunctionBuilder) { c.build(b, f, n) }))
			if e, refused := errors.AsType[*diag.Error](err); refused != want || refused && e.Class != diag.Limit {
				t.Errorf("%s of %d: got %v", c.name, n, err)
			}
		}
	}
	m := kernel(func(*spirv.Builder, *spirv.FunctionBuilder) {})
	m.Bound = 4_000_000_000
	if _, err := validate.ForExecution(m); err == nil || !strings.Contains(err.Error(), "past the limit") {
		t.Errorf("a bound of four billion: got %v", err)
	}
}

// kernel returns a module whose entry point has what body emits.
func kernel(body func(*spirv.Builder, *spirv.FunctionBuilder)) *spirv.Module {
	b := spirv.NewBuilder(spirv.Version1_3)
	f := b.Function(b.Void())
	b.EntryPoint(spirv.ExecutionModelGLCompute, f.ID, "main")
	b.ExecutionMode(f.ID, spirv.ExecutionModeLocalSize, 1, 1, 1)
	body(b, f)
	f.Return(0)
	return b.Module()
}

// A structure that holds two of the one before has 2^n paths to its scalars.
func TestSharedTypesAreCheckedOnce(t *testing.T) {
	m := kernel(func(b *spirv.Builder, _ *spirv.FunctionBuilder) {
		part := b.Struct()
		for range 100 {
			part = b.Struct(part, part)
			b.DecorateMember(part, 0, spirv.DecorationOffset, 0)
			b.DecorateMember(part, 1, spirv.DecorationOffset, 0)
		}
		b.Decorate(part, spirv.DecorationBlock)
		b.Variable(spirv.StorageClassPushConstant, part, 0)
	})
	if _, err := validate.Module(m, target(t, "vulkan1.1")); err != nil {
		t.Error(err)
	}
}

// FuzzModule checks that no module makes the validator panic, and that any
// that it accepts can be disassembled.
func FuzzModule(f *testing.F) {
	for _, c := range ruleCases(f) {
		f.Add(c.module.Encode())
	}
	vulkan := target(f, "vulkan1.3")
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := spirv.Decode(data); err == nil {
			checkRobust(t, m, vulkan)
		}
	})
}

func checkRobust(t *testing.T, m *spirv.Module, vulkan validate.Options) {
	_, _ = validate.Module(m, vulkan) // any verdict will do
	_, _ = validate.Module(m, validate.Options{})
	if _, err := validate.ForExecution(m); err == nil {
		if _, err := spirv.Disassemble(m, spirv.DisassembleOptions{}); err != nil {
			t.Errorf("a valid module has no text: %v", err)
		}
	}
}

// Mutating whole operands reaches deeper than a fuzzer's mutations of bytes do.
func TestMutantsCannotCrash(t *testing.T) {
	cases, vulkan := ruleCases(t), target(t, "vulkan1.3")
	random := rand.New(rand.NewPCG(*seed, 1))
	for range 20 * *mutants {
		m := cases[random.IntN(len(cases))].module
		for range 1 + random.IntN(3) {
			m, _ = mutate(random, m)
		}
		checkRobust(t, m, vulkan)
	}
}

func BenchmarkSmall(b *testing.B) {
	m := assemble(b, "", readFile(b, "testdata/base.spvasm"))
	b.SetBytes(int64(len(m.Encode())))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := validate.ForExecution(m); err != nil {
			b.Fatal(err)
		}
	}
}

// A run of early exits is the worst case of the usual dominator algorithm. The
// rate should be the same at every size.
func BenchmarkEarlyExits(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		m := kernel(func(b *spirv.Builder, f *spirv.FunctionBuilder) {
			f.Loop(nil, func(breakTo, _ spirv.ID) {
				for range n {
					f.If(b.ConstBool(true), func() { f.Branch(breakTo) }, nil)
				}
			}, nil)
		})
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			b.SetBytes(int64(len(m.Encode())))
			for b.Loop() {
				if _, err := validate.Module(m, validate.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestSpecialisedVectorsAreCheckedOnceTheyHaveLengths(t *testing.T) {
	m := assemble(t, "", strings.NewReplacer(
		"OpCapability Shader\n", "OpCapability Shader\nOpCapability LongVectorEXT\n",
		"%action =", "%length = OpSpecConstant %uint 2\n%t = OpTypeVectorIdEXT %float %length\n%action =",
		"OpReturn", "%x = OpCompositeConstruct %t %f1 %f1\nOpReturn",
	).Replace(readFile(t, "testdata/base.spvasm")))
	x, err := validate.ForExecution(m)
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range []uint64{2, 3} {
		if err := validate.Specialized(x, func(spirv.ID) uint64 { return n }); (err == nil) != (n == 2) {
			t.Errorf("two constituents for %d components give %v", n, err)
		}
	}
}
