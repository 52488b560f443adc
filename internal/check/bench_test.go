package check

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/interp"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/opt"
	"github.com/lockstep/lockstep/internal/testenv"
	"github.com/lockstep/lockstep/spirv"
)

// workload is a benchmark kernel with the dispatch that its comments ask for.
type workload struct {
	module  *spirv.Module
	groups  [3]uint32
	push    uint32
	buffers [][]byte
}

// loadWorkload reads a kernel, and makes its buffers so many times larger.
func loadWorkload(b *testing.B, name string, scale int) *workload {
	stem := filepath.Join(testenv.Shared(b, "bench", "kernels"), name)
	source, err := os.ReadFile(stem + ".comp")
	if err != nil {
		b.Fatal(err)
	}
	code, err := os.ReadFile(stem + ".spv")
	if err != nil {
		b.Fatal(err)
	}
	w := new(workload)
	if w.module, err = spirv.Decode(code); err != nil {
		b.Fatal(err)
	}
	for line := range strings.Lines(string(source)) {
		fmt.Sscanf(line, "// groups: %d,%d,%d", &w.groups[0], &w.groups[1], &w.groups[2])
		fmt.Sscanf(line, "// push: %d", &w.push)
		var binding, words int
		var element, contents string
		if n, _ := fmt.Sscanf(line, "// buffer %d: %s %d %s", &binding, &element, &words, &contents); n == 4 {
			w.buffers = append(w.buffers, newBuffer(words*scale, element, contents))
		}
	}
	return w
}

func newBuffer(words int, element, contents string) []byte {
	r, buffer := rand.New(rand.NewPCG(1, 0)), make([]byte, 4*words)
	for i := 0; contents == "random" && i < words; i++ {
		word := r.Uint32()
		if element == "f32" {
			word = math.Float32bits(r.Float32())
		}
		binary.LittleEndian.PutUint32(buffer[4*i:], word)
	}
	return buffer
}

func (w *workload) lower(b *testing.B, target opt.Target) (*ir.Func, *engine.Job) {
	f, memory := lowerModule(b, w.module, 32, target, w.buffers, binary.LittleEndian.AppendUint32(nil, w.push))
	return f, &engine.Job{Groups: w.groups, Memory: memory}
}

func eachKernel(b *testing.B, run func(*testing.B, *workload)) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(b, "bench", "kernels"), "*.comp"))
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".comp")
		b.Run(name, func(b *testing.B) { run(b, loadWorkload(b, name, 1)) })
	}
}

// BenchmarkUnchecked is the interpreter alone, to set BenchmarkChecked against.
func BenchmarkUnchecked(b *testing.B) {
	eachKernel(b, func(b *testing.B, w *workload) {
		f, job := w.lower(b, opt.Interpreter)
		k := interp.Compile(f)
		for b.Loop() {
			if faults, err := k.Run(b.Context(), job); err != nil || len(faults) > 0 {
				b.Fatal(faults, err)
			}
		}
	})
}

func BenchmarkChecked(b *testing.B) { eachKernel(b, benchmarkChecked) }

// BenchmarkCheckedTenfold runs the kernels that grow with their workgroups at ten times their size.
func BenchmarkCheckedTenfold(b *testing.B) {
	for _, kernel := range []struct {
		name       string
		axis, push uint32 // the axis that grows, and the factor for the push constant
	}{
		{"bitonic", 0, 1}, {"bounds", 0, 1}, {"escape", 1, 1}, {"histogram", 0, 10}, {"matvec_q4", 0, 1},
		{"reduce", 0, 1}, {"saxpy", 0, 10}, {"scan", 0, 1}, {"softmax", 0, 1}, {"stencil", 1, 1},
	} {
		b.Run(kernel.name, func(b *testing.B) {
			w := loadWorkload(b, kernel.name, 10)
			w.groups[kernel.axis] *= 10
			w.push *= kernel.push
			benchmarkChecked(b, w)
		})
	}
}

// benchmarkChecked also reports all that a run allocates, over the bytes of its buffers.
func benchmarkChecked(b *testing.B, w *workload) {
	f, job := w.lower(b, opt.Checker)
	k := Compile(f, Options{})
	total := allocated(func() {
		for b.Loop() {
			if findings, err := k.Run(b.Context(), job); err != nil || len(findings) > 0 {
				b.Fatal(findings, err)
			}
		}
	})
	size := 0
	for _, buffer := range w.buffers {
		size += len(buffer)
	}
	b.ReportMetric(float64(total)/float64(b.N)/float64(size), "shadow/byte")
}

func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
