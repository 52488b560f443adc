package opt

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

func parse(t testing.TB, name, text string) *ir.Func {
	t.Helper()
	f, err := ir.Parse(name, text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func optimise(t testing.TB, f *ir.Func, o Options) *ir.Func {
	t.Helper()
	o.Verify = true
	if err := Run(f, o); err != nil {
		t.Fatal(err)
	}
	return f
}

var unoptimised = Options{Disable: []string{All}}

// interpret runs two workgroups of f on seeded buffers, and returns their bytes.
func interpret(t testing.TB, f *ir.Func) []byte {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 2))
	memory := make([][]byte, len(f.Regions))
	for id, r := range f.Regions {
		if memory[id] = r.Data; id > 0 && r.Space == ir.Buffer && r.Data == nil {
			for range 1024 {
				memory[id] = append(memory[id], byte(rng.IntN(12)), byte(rng.IntN(2)*rng.IntN(256)), 0, byte(rng.IntN(2)*rng.IntN(128)))
			}
		}
	}
	if _, err := interp.Compile(f).Run(t.Context(), &engine.Job{Groups: [3]uint32{2, 1, 1}, Memory: memory, Threads: 1}); err != nil {
		t.Fatal(err)
	}
	return slices.Concat(memory...)
}

// Each file of testdata has a line "; passes: NAME...", in which "jit" or
// "checker" sets the target, then an input, the separator and the result.
const separator = "\n; gives\n\n"

func TestGolden(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.ir")
	if err != nil || len(paths) == 0 {
		t.Fatal("no cases", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			input, _, _ := strings.Cut(string(text), separator)
			header, _, _ := strings.Cut(input, "\n")
			names := strings.Fields(header)
			o := Options{Disable: slices.DeleteFunc(Passes(), func(name string) bool { return slices.Contains(names, name) })}
			if slices.Contains(names, "jit") {
				o.Target = JIT
			} else if slices.Contains(names, "checker") {
				o.Target = Checker
			}
			f := optimise(t, parse(t, path, input), o)
			testenv.Golden(t, path, input+separator+f.String())
			if !bytes.Equal(interpret(t, f), interpret(t, optimise(t, parse(t, path, input), unoptimised))) {
				t.Error("the passes changed what the program computes")
			}
		})
	}
}

func TestUnknownPassIsRefused(t *testing.T) {
	err := Run(ir.NewFunc("main", [3]uint32{1, 1, 1}, 32), Options{Disable: []string{"ssa"}})
	if err == nil || !strings.Contains(err.Error(), `no optional pass is called "ssa"; there are simplify, dead, ranges`) {
		t.Errorf("got %v", err)
	}
}

func TestDumpSeesOnlyPassesThatRun(t *testing.T) {
	var seen []string
	o := Options{Target: JIT, Disable: []string{All}, Dump: func(pass string, _ *ir.Func) { seen = append(seen, pass) }}
	optimise(t, ir.NewFunc("main", [3]uint32{1, 1, 1}, 32), o)
	if want := []string{"lower", "ssa", "legalize"}; !slices.Equal(seen, want) {
		t.Errorf("got %v, want %v", seen, want)
	}
}
