package opt

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/testing/randprog"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

var programs = flag.Uint64("programs", 80, "how many random programs to optimise")

func lowered(t testing.TB, m *spirv.Module, o lower.Options) *lower.Result {
	t.Helper()
	index, err := spirv.NewIndex(m)
	if err != nil {
		t.Fatal(err)
	}
	module, err := lower.Specialize(index, nil)
	if err != nil {
		t.Fatal(err)
	}
	o.Entry = index.EntryPoints[0].Function
	result, err := module.Lower(o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// runProgram optimises and interprets p. It takes InBounds away first, so that a wrong one shows as a fault.
func runProgram(t *testing.T, p *randprog.Program, o Options) []byte {
	r := lowered(t, p.Module, lower.Options{SubgroupSize: uint32(p.SubgroupSize), Robust: true, Check: o.Target == Checker})
	optimise(t, r.Func, o)
	proved := map[*ir.Instr]bool{}
	ir.Walk(r.Func.Body, func(in *ir.Instr) {
		if in.Op.IsAccess() && in.Access.Flags&ir.InBounds != 0 {
			a := *in.Access
			a.Flags &^= ir.InBounds
			in.Access, in.Site, proved[in] = &a, r.Func.AddSite(ir.Site{}), true
		}
	})
	memory, buffers := r.NewMemory(nil), make([][]byte, len(p.Buffers))
	for i, contents := range p.Buffers {
		buffers[i] = slices.Clone(contents)
	}
	for _, b := range r.Bindings {
		memory[b.Region] = buffers[b.Binding]
	}
	if r.PushConstants != 0 {
		memory[r.PushConstants] = p.Push
	}
	r.Measure(memory)
	faults, err := interp.Compile(r.Func).Run(t.Context(), &engine.Job{Groups: p.Groups, Memory: memory, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range faults {
		if proved[fault.Instr] {
			t.Errorf("an access that was proved in bounds is not: %s", r.Func.Format(fault.Instr))
		}
	}
	return slices.Concat(buffers...)
}

// Every target's pipeline, with or without any one pass, must keep a program's meaning.
func TestRandomPrograms(t *testing.T) {
	for seed := range *programs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := randprog.Generate(seed, randprog.Options{OutOfBounds: seed%3 == 0})
			want := runProgram(t, p, unoptimised)
			without := []string{Passes()[seed%uint64(len(Passes()))]}
			for _, o := range []Options{{Target: Interpreter}, {Target: Checker}, {Target: JIT}, {Target: JIT, Disable: without}} {
				if !bytes.Equal(runProgram(t, p, o), want) {
					t.Errorf("target %d without %v gives other results", o.Target, o.Disable)
				}
			}
		})
	}
}

func TestOutputRepeatsAndParses(t *testing.T) {
	for seed := range uint64(9) {
		m := randprog.Generate(seed, randprog.Options{}).Module
		o := Options{Target: Target(seed % 3), Dump: func(pass string, f *ir.Func) {
			if pass != "lower" && pass != "hoist" {
				return
			}
			if again := parse(t, pass, f.Listing()); again.String() != f.String() {
				t.Errorf("seed %d: the text after %s does not survive parsing", seed, pass)
			}
		}}
		text := func() string { return optimise(t, lowered(t, m, lower.Options{Check: true}).Func, o).String() }
		if first, second := text(), text(); first != second {
			t.Errorf("seed %d: two runs differ", seed)
		}
	}
}

func benchmark(b *testing.B, m *spirv.Module) {
	instructions := 0
	for b.Loop() {
		b.StopTimer()
		f := lowered(b, m, lower.Options{}).Func
		ir.Walk(f.Body, func(*ir.Instr) { instructions++ })
		b.StartTimer()
		if err := Run(f, Options{Target: JIT}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(instructions/b.N), "instrs")
	b.ReportMetric(float64(b.Elapsed())/float64(instructions), "ns/instr")
}

func BenchmarkKernels(b *testing.B) {
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(b, "bench", "kernels"), "*.spv"))
	if err != nil {
		b.Fatal(err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		m, err := spirv.Decode(data)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(strings.TrimSuffix(filepath.Base(path), ".spv"), func(b *testing.B) { benchmark(b, m) })
	}
}

// The time for each instruction should not grow with the program.
func BenchmarkGrowth(b *testing.B) {
	for _, statements := range []int{80, 800, 8000} {
		m := randprog.Generate(1, randprog.Options{Statements: statements}).Module
		b.Run(fmt.Sprint(statements), func(b *testing.B) { benchmark(b, m) })
	}
}
