package randprog

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/spirv"
)

// A sample is a module in binary, with its size in instructions once calls are inlined.
type sample struct {
	binary []byte
	size   int
}

// sampleOf returns what generate makes of about the given size, which must grow in step with its n.
func sampleOf(t testing.TB, generate func(n int) *spirv.Module, size int) sample {
	n := 200
	for range 2 { // the second estimate corrects for what does not grow
		n = n * size / inlinedSize(t, generate(n))
	}
	m := generate(n)
	return sample{m.Encode(), inlinedSize(t, m)}
}

func inlinedSize(t testing.TB, m *spirv.Module) int {
	index, err := spirv.NewIndex(m)
	if err != nil {
		t.Fatal(err)
	}
	var sizeOf func(function spirv.ID) int
	sizeOf = func(function spirv.ID) (size int) {
		for _, block := range index.Function(function).Blocks {
			size += 1 + len(block.Body)
			for _, in := range block.Body {
				if in.Op == spirv.OpFunctionCall {
					size += sizeOf(in.ID(0))
				}
			}
		}
		return size
	}
	return sizeOf(index.EntryPoints[0].Function)
}

func (s sample) compile(t testing.TB) {
	shader, err := lockstep.Parse(t.Context(), "sample.spv", s.binary, lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	program, err := shader.Compile(t.Context(), lockstep.Options{})
	if err != nil {
		t.Fatal(err)
	}
	program.Close()
}

// eachFamily calls run with the generator of each family, and of random programs.
func eachFamily(run func(name string, generate func(n int) *spirv.Module)) {
	run("random", func(n int) *spirv.Module { return Generate(1, Options{Statements: n}).Module })
	for _, f := range families {
		run(f.name, f.module)
	}
}

// BenchmarkCompile gives the time for each instruction at three sizes, and its growth from the second to the third.
// The sizes take turns at the same amount of work, and the best turn of each counts.
func BenchmarkCompile(b *testing.B) {
	sizes, labels := [...]int{1_000, 10_000, 100_000}, [...]string{"1e3", "1e4", "1e5"}
	eachFamily(func(name string, generate func(int) *spirv.Module) {
		b.Run(name, func(b *testing.B) {
			var samples [len(sizes)]sample
			var times [len(sizes)][]float64
			for i, size := range sizes {
				samples[i] = sampleOf(b, generate, size)
			}
			for b.Loop() {
				for i, s := range samples {
					runtime.GC()
					start, repeats := time.Now(), sizes[len(sizes)-1]/sizes[i]
					for range repeats {
						s.compile(b)
					}
					times[i] = append(times[i], float64(time.Since(start))/float64(repeats*s.size))
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, label := range labels {
				b.ReportMetric(slices.Min(times[i]), "ns/instr@"+label)
			}
			b.ReportMetric(slices.Min(times[2])/slices.Min(times[1]), "growth")
		})
	})
}

// Most work that grows too fast also allocates, and that can be counted exactly.
func TestAllocationGrowsLinearly(t *testing.T) {
	const mostGrowth = 1.5
	eachFamily(func(name string, generate func(int) *spirv.Module) {
		bytesEach := func(size int) float64 {
			s := sampleOf(t, generate, size)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			s.compile(t)
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc-before.TotalAlloc) / float64(s.size)
		}
		if small, large := bytesEach(3_000), bytesEach(24_000); large > mostGrowth*small {
			t.Errorf("%s: the bytes for each instruction grow from %.0f to %.0f", name, small, large)
		}
	})
}
