package check

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

// workload is a benchmark kernel with its dispatch.
type workload struct {
	*testenv.Workload
	module *spirv.Module
}

// loadWorkload reads a kernel, and makes its dispatch so many times larger.
func loadWorkload(b *testing.B, source string, scale int) *workload {
	code, err := os.ReadFile(strings.TrimSuffix(source, "comp") + "spv")
	if err != nil {
		b.Fatal(err)
	}
	w := &workload{Workload: testenv.ReadWorkload(b, source, scale)}
	if w.module, err = spirv.Decode(code); err != nil {
		b.Fatal(err)
	}
	return w
}

func (w *workload) lower(b testing.TB, target opt.Target) (*ir.Func, *engine.Job) {
	f, memory := lowerModule(b, w.module, 32, target, w.Buffers, w.Push)
	return f, &engine.Job{Groups: w.Groups, Memory: memory}
}

func eachKernel(b *testing.B, run func(*testing.B, *workload)) {
	for _, source := range testenv.Kernels(b) {
		b.Run(testenv.Stem(source), func(b *testing.B) { run(b, loadWorkload(b, source, 1)) })
	}
}

func BenchmarkChecked(b *testing.B) { eachKernel(b, benchmarkChecked) }

// BenchmarkCheckedTenfold runs the kernels that grow with their workgroups at ten times their size.
func BenchmarkCheckedTenfold(b *testing.B) {
	for _, source := range testenv.Kernels(b) {
		if testenv.Grows(source) {
			b.Run(testenv.Stem(source), func(b *testing.B) { benchmarkChecked(b, loadWorkload(b, source, 10)) })
		}
	}
}

func benchmarkChecked(b *testing.B, w *workload) {
	f, job := w.lower(b, opt.Checker)
	k := compileFor(bestISA(), f, Options{})
	mustRun(b, k, *job)
	for b.Loop() {
		if r := mustRun(b, k, *job); r.Replayed {
			b.Fatal(r)
		}
	}
}

func bestISA() jit.ISA { return append(jit.Available(), jit.None)[0] }

func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
