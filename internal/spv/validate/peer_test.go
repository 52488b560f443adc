package validate_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/front/source"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

var (
	mutants    = flag.Int("mutants", 200, "how many mutants to compare with spirv-val")
	seed       = flag.Uint64("seed", 1, "seed of the mutants")
	allShaders = flag.Bool("all", false, "compare on every GLSL shader of the Amber corpus, not a sample")
	more       = flag.String("modules", "", "a `glob` of binaries to mutate in place of the Tint corpus")
)

func target(t testing.TB, name string) validate.Options {
	t.Helper()
	parsed, err := spirv.ParseTarget(name)
	if err != nil {
		t.Fatal(err)
	}
	return validate.Options{Target: parsed}
}

// peerVerdict returns what spirv-val says against a module, which is "" for a valid one.
func peerVerdict(t *testing.T, m *spirv.Module, env string) string {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "spirv-val"), "--target-env", env, "-")
	cmd.Stdin = bytes.NewReader(m.Encode())
	out, err := cmd.CombinedOutput()
	if err == nil {
		return ""
	}
	return fmt.Sprintf("%v: %s", err, out)
}

// eachTintModule calls f with each compute module of every nth file of the corpus.
func eachTintModule(t *testing.T, nth int, f func(*spirv.Module)) {
	t.Helper()
	seen := 0
	err := filepath.WalkDir(testenv.Shared(t, "corpus", "tint"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".expected.spvasm") {
			return err
		}
		if seen++; seen%nth != 0 {
			return nil
		}
		content, err := os.ReadFile(path)
		for _, text := range strings.Split(string(content), "; SPIR-V\n")[1:] {
			if strings.Contains(text, "OpEntryPoint GLCompute") {
				f(assemble(t, path, text))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func assemble(t testing.TB, name, text string) *spirv.Module {
	t.Helper()
	m, err := spirv.Assemble(text, spirv.AssembleOptions{File: name})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestTintCorpusIsValid(t *testing.T) {
	vulkan := target(t, "vulkan1.1")
	eachTintModule(t, 1, func(m *spirv.Module) {
		if warnings, err := validate.Module(m, vulkan); err != nil || len(warnings) > 0 {
			t.Errorf("%s: %v, with warnings %v", m.File, err, warnings)
		}
		if _, err := validate.ForExecution(m); err != nil {
			t.Errorf("for execution: %v", err)
		}
	})
}

// mutate returns a copy of m with one instruction dropped, moved or changed, and says how.
func mutate(random *rand.Rand, m *spirv.Module) (*spirv.Module, string) {
	mutant := *m
	mutant.Instructions = slices.Clone(m.Instructions)
	all := mutant.Instructions
	at := random.IntN(len(all))
	for all[at].Op.Class() == spirv.ClassDebug {
		at = random.IntN(len(all))
	}
	inst := &all[at]
	before := fmt.Sprint(at, *inst)
	inst.Operands = slices.Clone(inst.Operands)
	operands := slices.Collect(inst.Walk(nil))
	switch choice := random.IntN(16); {
	case choice >= 14:
		first := slices.IndexFunc(all, func(inst spirv.Instruction) bool { return inst.Op.Section() >= spirv.OpDecorate.Section() })
		added := randomDecoration(random, inst)
		mutant.Instructions = slices.Insert(all, first, added)
		return &mutant, fmt.Sprint("decorated ", before, " with ", added)
	case choice >= 12:
		inst.Op = lookalike(random, inst.Op)
	case choice == 0:
		mutant.Instructions = slices.Delete(all, at, at+1)
		return &mutant, "dropped " + before
	case choice == 1 && at > 0:
		all[at-1], all[at] = all[at], all[at-1]
		return &mutant, "moved up " + before
	case choice == 2:
		if op := inst.Op + spirv.Op(random.IntN(7)) - 3; op.Info() != nil && op.Info().HasType == (inst.Type != 0) && op.Info().HasResult == (inst.Result != 0) {
			inst.Op = op
		}
	case choice == 3 && inst.Type != 0:
		inst.Type = similarID(random, all, inst.Type)
	case len(operands) > 0:
		switch o := operands[random.IntN(len(operands))]; {
		case o.Kind.IsID():
			o.Words[0] = uint32(similarID(random, all, o.ID()))
		case o.Kind.IsMask():
			o.Words[0] ^= 1 << random.IntN(12)
		case o.Kind.IsEnum():
			o.Words[0] = randomEnumerant(random, o.Kind)
		case o.Kind != spirv.KindLiteralString && random.IntN(2) == 0:
			o.Words[0] ^= 1 << random.IntN(16)
		case o.Kind != spirv.KindLiteralString:
			o.Words[0] += uint32(random.IntN(9)) - 4
		}
	}
	return &mutant, fmt.Sprint(before, " became ", *inst)
}

// randomEnumerant picks from the core's values as often as from those of extensions.
func randomEnumerant(random *rand.Rand, kind spirv.OperandKind) uint32 {
	for {
		if value := random.Uint32N([]uint32{80, 6500}[random.IntN(2)]); kind.Enumerant(value) != nil {
			return value
		}
	}
}

// randomDecoration decorates the result of target, or a member if it is a structure.
func randomDecoration(random *rand.Rand, target *spirv.Instruction) spirv.Instruction {
	inst := spirv.Instruction{Op: spirv.OpDecorate, Operands: []uint32{uint32(target.Result)}}
	if target.Op == spirv.OpTypeStruct && random.IntN(2) == 0 {
		inst.Op, inst.Operands = spirv.OpMemberDecorate, append(inst.Operands, 0)
	}
	kind := randomEnumerant(random, spirv.KindDecoration)
	inst.Operands = append(inst.Operands, kind)
	for range spirv.KindDecoration.Enumerant(kind).Parameters {
		inst.Operands = append(inst.Operands, random.Uint32N(5))
	}
	return inst
}

// lookalike picks a core opcode with the same kinds of operands, if it finds one.
func lookalike(random *rand.Rand, op spirv.Op) spirv.Op {
	info := op.Info()
	for range 200 {
		other := spirv.Op(random.IntN(404))
		if o := other.Info(); o != nil && o.HasType == info.HasType && o.HasResult == info.HasResult &&
			slices.EqualFunc(o.Operands, info.Operands, func(a, b spirv.OperandInfo) bool { return a.Kind == b.Kind && a.Quantifier == b.Quantifier }) {
			return other
		}
	}
	return op
}

// similarID mostly picks another id of the same sort, since any other is refused at once.
func similarID(random *rand.Rand, all []spirv.Instruction, id spirv.ID) spirv.ID {
	old := all[max(slices.IndexFunc(all, func(inst spirv.Instruction) bool { return inst.Result == id }), 0)]
	for tries := 0; ; tries++ {
		other := all[random.IntN(len(all))]
		similar := other.Op.IsType() == old.Op.IsType() && (other.Type == 0) == (old.Type == 0) && (other.Op == spirv.OpLabel) == (old.Op == spirv.OpLabel)
		if other.Result != 0 && (similar || tries > 200) {
			return other.Result
		}
	}
}

func environmentOf(m *spirv.Module) string {
	switch {
	case m.Version <= spirv.Version1_3:
		return "vulkan1.1"
	case m.Version <= spirv.Version1_5:
		return "vulkan1.2"
	}
	return "vulkan1.3"
}

// The specification is stricter than spirv-val in places, and so is lockstep,
// which is why a few valid mutants may be refused.
func TestMutantsGetPeersVerdict(t *testing.T) {
	var modules []*spirv.Module
	paths, _ := filepath.Glob(*more)
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		if m, err := spirv.Decode(content); err == nil {
			m.File, modules = path, append(modules, m)
		}
	}
	if modules == nil {
		eachTintModule(t, max(1, 3000 / *mutants), func(m *spirv.Module) { modules = append(modules, m) })
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	var missed, refused int
	for range *mutants {
		original := modules[random.IntN(len(modules))]
		m, change := mutate(random, original)
		for bytes.Equal(m.Encode(), original.Encode()) {
			m, change = mutate(random, original)
		}
		env := []string{environmentOf(m), environmentOf(m), "vulkan1.4", "spv1.6"}[random.IntN(4)]
		_, ours := validate.Module(m, target(t, env))
		switch theirs := peerVerdict(t, m, env); {
		case ours == nil && theirs != "":
			missed++
			t.Logf("missed in %s for %s, %s: %s", m.File, env, change, theirs)
		case ours != nil && theirs == "":
			refused++
			t.Logf("refused for %s, %s: %v", env, change, ours)
		}
	}
	if missed*200 > *mutants || refused*100 > *mutants {
		t.Errorf("of %d mutants, %d invalid ones were accepted and %d valid ones refused", *mutants, missed, refused)
	}
}

var (
	amberShader = regexp.MustCompile(`(?ms)^[ \t]*SHADER compute \S+ (GLSL|SPIRV-ASM)(?: TARGET_ENV (\S+))?[ \t]*\n(.*?)^[ \t]*END\b`)
	vkShader    = regexp.MustCompile(`(?ms)^\[compute shader( spirv)?\]()\n(.*?)(?:^\[[a-z ]+\]$|\z)`)
)

// eachAmberShader calls f with the assembly shaders of the Amber corpus and,
// unless the flag asks for all, a sample of those in GLSL, which are slow to compile.
func eachAmberShader(t *testing.T, f func(*spirv.Module)) {
	t.Helper()
	testenv.Tool(t, "glslang")
	seen := 0
	err := filepath.WalkDir(testenv.Shared(t, "corpus", "amber"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		text := textfile.Decode(content)
		for _, match := range append(amberShader.FindAllStringSubmatch(text, -1), vkShader.FindAllStringSubmatch(text, -1)...) {
			shader := source.Shader{Language: source.Assembly, File: path, Text: match[3]}
			if match[1] == "" || match[1] == "GLSL" {
				if seen++; seen%25 != 0 && !*allShaders {
					continue
				}
				shader.Language = source.GLSL
			}
			named, _ := spirv.ParseTarget(match[2]) // without one, the version is worked out
			if m, err := shader.Compile(t.Context(), source.Options{Version: named.Version}); err != nil {
				t.Logf("skipped: %v", err)
			} else {
				f(m)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAmberShadersGetPeersVerdict(t *testing.T) {
	shaders, invalid := 0, 0
	eachAmberShader(t, func(m *spirv.Module) {
		shaders++
		for _, env := range []string{environmentOf(m), "spv1.6"} {
			_, ours := validate.Module(m, target(t, env))
			theirs := peerVerdict(t, m, env)
			if (ours == nil) != (theirs == "") {
				t.Errorf("%s for %s: we say %v, and spirv-val says %q", m.File, env, ours, theirs)
			}
			if theirs != "" {
				invalid++
			}
		}
		_, err := validate.ForExecution(m)
		if e, failed := errors.AsType[*diag.Error](err); failed && e.Class != diag.Unsupported {
			t.Errorf("for execution: %v", err)
		}
	})
	t.Logf("%d shaders; %d verdicts of invalid", shaders, invalid)
}
