package check

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/front/glslang"
	"github.com/lockstep/lockstep/internal/ir/opt"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

// The kernels in testdata/hard synchronise by atomics, or touch memory sparsely. Each
// has the comments of a benchmark kernel, and races if its name says so.

func hardCases(t testing.TB) []string {
	testenv.Tool(t, "glslangValidator")
	paths, err := filepath.Glob("testdata/hard/*.comp")
	if len(paths) == 0 {
		t.Fatalf("no kernels: %v", err)
	}
	return paths
}

// loadHardCase reads one, and multiplies its size by a fraction.
func loadHardCase(t testing.TB, path string, times, over int) (*Kernel, *engine.Job) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	module, err := glslang.Compile(t.Context(), glslang.Input{File: path, Text: string(text), Version: spirv.Version1_5})
	if err != nil {
		t.Fatal(err)
	}
	w := &workload{testenv.ReadWorkload(t, path, times), module}
	w.Groups[0] /= uint32(over)
	for i, buffer := range w.Buffers {
		w.Buffers[i] = buffer[:len(buffer)/over]
	}
	f, job := w.lower(t, opt.Checker)
	return compileFor(bestISA(), f, Options{Rules: race.Rules{VulkanModel: strings.Contains(string(text), "use_vulkan_memory_model")}}), job
}

func TestHardCases(t *testing.T) {
	for _, path := range hardCases(t) {
		t.Run(testenv.Stem(path), func(t *testing.T) {
			k, job := loadHardCase(t, path, 1, 4)
			job.Threads = 1
			mustRun(t, k, cloneJob(*job))
			r, races := mustRun(t, k, *job), strings.HasPrefix(testenv.Stem(path), "racy")
			if len(r.Findings) > 0 != races || !races && (r.Replayed || r.Runs > 1) {
				t.Errorf("the second dispatch gives %+v", r)
			}
		})
	}
}

// BenchmarkCheckedHardCases times a kernel's first dispatch, with its compiling and its false alarms.
func BenchmarkCheckedHardCases(b *testing.B) {
	for _, path := range hardCases(b) {
		for _, times := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dx", testenv.Stem(path), times), func(b *testing.B) {
				k, job := loadHardCase(b, path, times, 1)
				for b.Loop() {
					b.StopTimer()
					fresh := cloneJob(*job)
					b.StartTimer()
					b.ReportMetric(float64(mustRun(b, Compile(k.f, k.options), fresh).Runs), "runs")
				}
			})
		}
	}
}
