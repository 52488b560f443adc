package jit_test

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/internal/testing/randprog"
	"github.com/lockstep/lockstep/spirv"
)

var (
	moreSeeds  = flag.String("seeds", "", "a `pattern` of more shaders to mutate")
	saveMutant = flag.String("save", "", "a `file` that gets each mutant before it runs, as a fault ends the process")
)

// seedShaders returns the paths of shaders with what random programs lack: images, matrices, pointers and more.
func seedShaders(t testing.TB) (paths []string) {
	for _, pattern := range []string{
		"testdata/mutants/*", "../../ir/lower/testdata/every.spvasm", "../../../testdata/*.spvasm", "../../../examples/*.wgsl",
		"../../front/wgsl/testdata/kernels/*.wgsl", *moreSeeds,
	} {
		found, err := filepath.Glob(pattern)
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, found...)
	}
	return paths
}

// FuzzMutants requires of any module that validates that it is refused with a
// reason, or runs without touching memory that is not its own.
//
// An even origin is a random program and an odd one a shader from the tree. Each
// step makes one change that leaves the module valid.
func FuzzMutants(f *testing.F) {
	if jit.Best() == jit.None {
		f.Skip("this CPU has no JIT")
	}
	paths := seedShaders(f)
	for i := range 2 * min(len(paths), 32) {
		f.Add(uint32(i), uint32(i), []byte{})
		f.Add(uint32(i), uint32(i+1), []byte("twenty steps from it"))
	}
	f.Fuzz(func(t *testing.T, origin, circumstances uint32, steps []byte) {
		var m *spirv.Module
		if n := origin / 2; origin%2 == 0 {
			m = randprog.Generate(uint64(n), randprog.Options{Statements: 2 + int(n%24), OutOfBounds: n%3 == 0}).Module
		} else if shader, err := lockstep.Load(t.Context(), paths[int(n)%len(paths)], lockstep.LoadOptions{}); err != nil {
			t.Fatal(err)
		} else {
			m = shader.Module()
		}
		const mostSteps = 32
		for i, step := range steps[:min(len(steps), mostSteps)] {
			m = validMutant(rand.New(rand.NewPCG(uint64(origin), uint64(i)<<8|uint64(step))), m)
		}
		if *saveMutant != "" {
			if err := os.WriteFile(*saveMutant, m.Encode(), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		runGuarded(t, rand.New(rand.NewPCG(uint64(circumstances), 0)), m)
	})
}

// validMutant returns a valid mutant of m, or m if a few tries find none.
func validMutant(rng *rand.Rand, m *spirv.Module) *spirv.Module {
	for range 4 {
		mutant := randprog.Mutate(rng, m)
		if _, err := validate.ForExecution(mutant); err == nil {
			return mutant
		}
	}
	return m
}

// refused reports whether there is an error, which must be the input's fault and not lockstep's.
func refused(t *testing.T, err error) bool {
	t.Helper()
	if e, ok := errors.AsType[*lockstep.Error](err); err != nil && (!ok || e.Class == lockstep.Internal) {
		t.Fatalf("%+v", err)
	}
	return err != nil
}

func runGuarded(t *testing.T, rng *rand.Rand, m *spirv.Module) {
	shader, err := lockstep.NewShader(m, "")
	if refused(t, err) || len(shader.EntryPoints()) == 0 {
		return
	}
	common := lockstep.Options{
		Entry: shader.EntryPoints()[0], SubgroupSize: 4 << rng.IntN(6), Threads: 1 + rng.IntN(2),
		Robust: rng.IntN(2) == 0, Debug: lockstep.Debug{Verify: true},
	}
	var engines []lockstep.Options
	for _, isa := range lockstep.ISAs() {
		engines = append(engines, common)
		engines[len(engines)-1].ISA = isa
	}
	if rng.IntN(4) == 0 {
		common.Engine, common.Check = lockstep.Interpreter, rng.IntN(2) == 0
		engines = append(engines, common)
	}
	jit.GuardThreads(t, rng.IntN(2) == 0)
	for _, options := range engines {
		program, err := shader.Compile(t.Context(), options)
		if refused(t, err) {
			return
		}
		defer program.Close()
		d := guardedDispatch(t, rng, program.Interface())
		if d == nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := program.Dispatch(ctx, d); !errors.Is(err, context.DeadlineExceeded) {
			refused(t, err)
		}
	}
}

// guardedDispatch binds everything, with some buffers too short and some full of
// wild indices. It returns nil if the shader needs too much.
func guardedDispatch(t *testing.T, rng *rand.Rand, needs *lockstep.Interface) *lockstep.Dispatch {
	const mostBytes, mostDescriptors = 1 << 20, 64
	large := func(r lockstep.Resource) bool {
		return r.Count > mostDescriptors || r.Type != nil && r.Type.Size > mostBytes
	}
	if len(needs.Resources) > mostDescriptors || slices.ContainsFunc(needs.Resources, large) || needs.Push != nil && large(*needs.Push) {
		return nil
	}
	set, err := data.Bind(data.Request{Auto: true, Seed: rng.Uint64()}, needs)
	if refused(t, err) {
		return nil
	}
	guarded := func(content []byte, size int) []byte {
		memory := jit.Guarded(t, size, rng.IntN(4) > 0)
		copy(memory, content)
		for i, wild := 0, rng.IntN(3) == 0; wild && i < min(size, mostBytes); i += 1 + rng.IntN(8) {
			memory[i] = byte(rng.Uint32())
		}
		return memory
	}
	d := set.Dispatch([3]uint32{1 + rng.Uint32N(3), 1 + rng.Uint32N(2), 1})
	for i := range d.Bindings {
		switch b := &d.Bindings[i]; {
		case b.Image != nil:
			b.Image.Data = guarded(b.Image.Data, len(b.Image.Data))
		case b.Buffer != nil:
			n := len(b.Buffer)
			b.Buffer = guarded(b.Buffer, [...]int{n, n, n, rng.IntN(n+1) &^ 7, rng.IntN(n + 1), min(n, rng.IntN(70))}[rng.IntN(6)])
		}
	}
	d.Push = guarded(d.Push, len(d.Push))
	return d
}
