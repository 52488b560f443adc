package bench

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/vulkan"
)

// job is a program with its dispatch.
type job struct {
	program  *lockstep.Program
	dispatch *lockstep.Dispatch
}

func newJob(t testing.TB, path string, options lockstep.Options, d *lockstep.Dispatch) job {
	shader, err := lockstep.Load(t.Context(), path, lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return compileJob(t, shader, options, d)
}

func compileJob(t testing.TB, shader *lockstep.Shader, options lockstep.Options, d *lockstep.Dispatch) job {
	program, err := shader.Compile(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { program.Close() })
	return job{program, d}
}

func dispatchOf(w *testenv.Workload) *lockstep.Dispatch {
	d := &lockstep.Dispatch{Groups: w.Groups, Push: w.Push}
	for i, buffer := range w.Buffers {
		d.Bindings = append(d.Bindings, lockstep.Binding{Binding: uint32(i), Buffer: buffer})
	}
	return d
}

// sharedJob returns a kernel of the shared suite, so many times larger.
func sharedJob(t testing.TB, source string, scale int, options lockstep.Options) job {
	return newJob(t, strings.TrimSuffix(source, "comp")+"spv", options, dispatchOf(testenv.ReadWorkload(t, source, scale)))
}

func (j job) run(t testing.TB) time.Duration {
	result, err := j.program.Dispatch(t.Context(), j.dispatch)
	if err != nil || len(result.Findings) > 0 {
		t.Fatal(result.Findings, err)
	}
	return result.Time
}

// reportRatio runs the two in turn, and reports scale times the ratio of their median times.
func reportRatio(b *testing.B, unit string, scale float64, numerator, denominator job) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, j := range []job{numerator, denominator} {
			j.run(b) // refills the caches that the other has just used
			times[i] = append(times[i], j.run(b))
		}
	}
	b.ReportMetric(scale*testenv.Median(times[0])/testenv.Median(times[1]), unit)
	b.ReportMetric(testenv.Median(times[1]), "ns/op")
}

func openDriver(b *testing.B) lockstep.Options {
	device, err := vulkan.Open("")
	if err != nil {
		testenv.Missing(b, "a Vulkan driver")
	}
	b.Cleanup(func() { device.Close() })
	return lockstep.Options{Device: device}
}

func ownKernels() []string {
	paths, _ := filepath.Glob("kernels/*.comp")
	return paths
}

// optimized returns the path of what spirv-opt -O makes of a kernel.
func optimized(t testing.TB, source string) string {
	path := filepath.Join(t.TempDir(), "kernel.spv")
	for _, command := range [][]string{
		{testenv.Tool(t, "glslang"), "-V", "--target-env", "vulkan1.1", source, "-o", path},
		{testenv.Tool(t, "spirv-opt"), "-O", path, "-o", path},
	} {
		if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command[0], err, output)
		}
	}
	return path
}

func TestOwnKernelsGiveTheSameBitsOnEveryEngine(t *testing.T) {
	testenv.Tool(t, "glslang")
	if len(lockstep.ISAs()) == 0 {
		t.Skip("this CPU has only one engine")
	}
	for _, source := range ownKernels() {
		t.Run(testenv.Stem(source), func(t *testing.T) {
			results := func(options lockstep.Options) [][]byte {
				w := testenv.ReadWorkload(t, source, 1)
				w.Groups[0] = min(w.Groups[0], 24)
				newJob(t, source, options, dispatchOf(w)).run(t)
				return w.Buffers
			}
			want := results(lockstep.Options{Engine: lockstep.Interpreter})
			for _, isa := range lockstep.ISAs() {
				if !slices.EqualFunc(results(lockstep.Options{ISA: isa}), want, bytes.Equal) {
					t.Errorf("%s differs from the interpreter", isa)
				}
			}
		})
	}
}

// BenchmarkOwnKernels compares with the Vulkan driver, on glslang's code and on spirv-opt's.
func BenchmarkOwnKernels(b *testing.B) {
	driver := openDriver(b)
	for _, source := range ownKernels() {
		for _, form := range [][2]string{{"plain", source}, {"optimized", optimized(b, source)}} {
			b.Run(form[0]+"/"+testenv.Stem(source), func(b *testing.B) {
				d := dispatchOf(testenv.ReadWorkload(b, source, 1))
				reportRatio(b, "x-driver", 1, newJob(b, form[1], driver, d), newJob(b, form[1], lockstep.Options{}, d))
			})
		}
	}
}

// BenchmarkImage compares with the Vulkan driver on a blur of a megapixel.
func BenchmarkImage(b *testing.B) {
	const side = 1024
	format, _ := lockstep.ParseFormat("rgba8")
	d := &lockstep.Dispatch{Groups: [3]uint32{side / 16, side / 16, 1}}
	for binding := range uint32(2) {
		image := &lockstep.Image{Format: format, Width: side, Height: side, Data: make([]byte, side*side*format.Size())}
		rand.NewChaCha8([32]byte{}).Read(image.Data)
		d.Bindings = append(d.Bindings, lockstep.Binding{Binding: binding, Image: image})
	}
	reportRatio(b, "x-driver", 1, newJob(b, "kernels/blur.glsl", openDriver(b), d), newJob(b, "kernels/blur.glsl", lockstep.Options{}, d))
}

// BenchmarkSmallDispatch compares a whole call for one workgroup with just the driver's submit and wait.
func BenchmarkSmallDispatch(b *testing.B) {
	const batch = 1000
	d := &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{
		{Binding: 0, Buffer: lockstep.Bytes([]float32{1})}, {Binding: 1, Buffer: make([]byte, 4*64)},
	}}
	driver, ours := newJob(b, "../examples/scale.wgsl", openDriver(b), d), newJob(b, "../examples/scale.wgsl", lockstep.Options{}, d)
	theirs, whole := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
	for b.Loop() {
		theirs = min(theirs, driver.run(b))
		start := time.Now()
		for range batch {
			ours.run(b)
		}
		whole = min(whole, time.Since(start)/batch)
	}
	b.ReportMetric(float64(theirs)/float64(whole), "x-driver")
	b.ReportMetric(float64(whole), "ns/op")
}

// BenchmarkTenfold reports the time for an element at ten times the size over
// that at the usual size, and all the memory that compiling and dispatching allocate.
func BenchmarkTenfold(b *testing.B) {
	for _, source := range slices.DeleteFunc(testenv.Kernels(b), func(path string) bool {
		return !testenv.Grows(path) || testenv.Stem(path) == "escape" // its further rows escape at once
	}) {
		b.Run(testenv.Stem(source), func(b *testing.B) {
			d := dispatchOf(testenv.ReadWorkload(b, source, 10))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			large := newJob(b, strings.TrimSuffix(source, "comp")+"spv", lockstep.Options{}, d)
			large.run(b)
			runtime.ReadMemStats(&after)
			reportRatio(b, "x-per-element", 0.1, large, sharedJob(b, source, 1, lockstep.Options{}))
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/(1<<20), "MiB-extra")
		})
	}
}

// BenchmarkThreads reports the speed on all cores over that on one, for kernels
// bound by arithmetic. The ceiling is what the hardware gives: the same ratio when
// each core runs whole dispatches of its own, and none waits for another.
func BenchmarkThreads(b *testing.B) {
	for _, c := range []struct {
		name  string
		scale int
	}{
		{"escape", 1}, // its further rows escape at once
		{"matmul_blocked", 1}, {"matmul_blocked", 10}, {"matmul_tiled", 1}, {"matmul_tiled", 10}, {"nbody", 1}, {"nbody", 10},
	} {
		b.Run(fmt.Sprintf("%s/%dx", c.name, c.scale), func(b *testing.B) {
			source := testenv.Shared(b, "bench", "kernels", c.name+".comp")
			alone := make([]job, runtime.GOMAXPROCS(0))
			for i := range alone {
				alone[i] = sharedJob(b, source, c.scale, lockstep.Options{Threads: 1})
			}
			shared := []job{sharedJob(b, source, c.scale, lockstep.Options{})}
			var speedups, ceilings []float64
			unhelped, dispatches := 0, 0
			for b.Loop() {
				one := throughput(b, alone[:1])
				speedups = append(speedups, throughput(b, shared)/one)
				ceilings = append(ceilings, throughput(b, alone)/one)
				for range 20 {
					if dispatches++; shared[0].run(b).Seconds()*one > 0.85 {
						unhelped++
					}
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(testenv.Median(speedups), "x-one-thread")
			b.ReportMetric(testenv.Median(ceilings), "x-ceiling")
			b.ReportMetric(100*float64(unhelped)/float64(dispatches), "%-as-slow-as-one")
		})
	}
}

// throughput runs the jobs side by side, over and over, and returns their dispatches
// a second. It counts only those that run wholly while every job is running.
func throughput(b *testing.B, jobs []job) (sum float64) {
	const window = 20 * time.Millisecond
	var starting, measuring atomic.Int32
	starting.Store(int32(len(jobs)))
	measuring.Store(int32(len(jobs)))
	rates := make([]float64, len(jobs))
	var group sync.WaitGroup
	for i, j := range jobs {
		dispatch := func() {
			if _, err := j.program.Dispatch(b.Context(), j.dispatch); err != nil {
				b.Error(err)
			}
		}
		group.Go(func() {
			dispatch()
			for starting.Add(-1); starting.Load() > 0; {
				dispatch()
			}
			start, count := time.Now(), 0
			for ; time.Since(start) < window; count++ {
				dispatch()
			}
			rates[i] = float64(count) / time.Since(start).Seconds()
			for measuring.Add(-1); measuring.Load() > 0; {
				dispatch()
			}
		})
	}
	group.Wait()
	for _, rate := range rates {
		sum += rate
	}
	return sum
}
