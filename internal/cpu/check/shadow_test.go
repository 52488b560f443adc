package check

import (
	"bytes"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/front/glslang"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
	"github.com/lockstep/lockstep/internal/testing/randprog"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

// hardCase is a kernel in testdata/shadow, whose shadow is hard to keep small. It
// has the comments of a benchmark kernel, one for the bytes that it touches, and
// one for the runs that it may take if those are many. It races if its name says so.
type hardCase struct {
	kernel   *Kernel
	job      *engine.Job
	touched  int
	mostRuns int
	races    bool
}

func hardCases(t testing.TB) []string {
	testenv.Tool(t, "glslangValidator")
	paths, err := filepath.Glob("testdata/shadow/*.comp")
	if len(paths) == 0 {
		t.Fatalf("no kernels: %v", err)
	}
	return paths
}

// loadHardCase reads one, and multiplies its size by a fraction.
func loadHardCase(t testing.TB, path string, times, over int) *hardCase {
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
	c := &hardCase{mostRuns: 10, races: strings.HasPrefix(testenv.Stem(path), "racy")}
	_, touches, _ := strings.Cut(string(text), "// touches:")
	if _, err := fmt.Sscan(touches, &c.touched); err != nil {
		t.Fatal(err)
	}
	if _, runs, found := strings.Cut(string(text), "// runs:"); found {
		if _, err := fmt.Sscan(runs, &c.mostRuns); err != nil {
			t.Fatal(err)
		}
	}
	f, job := w.lower(t, opt.Checker)
	c.kernel = Compile(f, Options{VulkanModel: strings.Contains(string(text), "use_vulkan_memory_model")})
	c.job, c.touched = job, c.touched*times/over
	return c
}

// measurement is what came of a dispatch.
type measurement struct {
	findings []diag.Diagnostic
	heap     int // the most that was live, at the end of a run or as the shadow grew
	runs     int
	divided  bool
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// onlooker looks at a monitor before each instruction that it hears of.
type onlooker struct {
	*monitor
	look func(*monitor)
}

func (o onlooker) Before(w *interp.Wave, id uint32) {
	o.look(o.monitor)
	o.monitor.Before(w, id)
}

// measure is Kernel.Run on a copy of the job, with another allowance.
func (c *hardCase) measure(t testing.TB, allowance int64) (m measurement) {
	job, k := cloneJob(*c.job), *c.kernel
	before, most := liveHeap(), int64(0)
	weigh := func() { m.heap = max(m.heap, liveHeap()-before) }
	k.newWorker = func(watcher interp.Monitor) engine.Worker {
		return k.program.NewWorker(onlooker{watcher.(*monitor), func(mon *monitor) {
			// Only a run with a history gives anything back before its end, and then it has one thread.
			if spent := mon.budget.spent.Load() + mon.budget.records + int64(mon.tally); mon.job.Threads == 1 && spent > most+most/32+slack {
				most = spent
				weigh()
			}
		}})
	}
	d := k.newDispatch(&job, allowance)
	for again := true; again; again = d.prepareAnother() {
		d.run(t.Context())
		weigh()
		m.runs++
	}
	var err error
	if m.findings, err = d.conclude(t.Context()); err != nil || len(m.findings) > 0 != c.races {
		t.Fatal(m.findings, err)
	}
	m.divided = d.report.divided
	runtime.KeepAlive(c)
	return m
}

var times = regexp.MustCompile(`(\d+) times\)$`)

// agrees reports whether findings are those of a run with no bound. If races were
// divided into spans, each may name other accesses at its places, and have a lower count.
func agrees(got, want []diag.Diagnostic, divided bool) bool {
	count := func(d diag.Diagnostic) (n int) {
		if found := times.FindStringSubmatch(d.Message); found != nil {
			n, _ = strconv.Atoi(found[1])
		}
		return n
	}
	return slices.EqualFunc(got, want, func(a, b diag.Diagnostic) bool {
		if !divided || a.ID != string(diag.DataRace) {
			return reflect.DeepEqual(a, b)
		}
		return a.Position == b.Position && maps.Equal(racesIn([]diag.Diagnostic{a}), racesIn([]diag.Diagnostic{b})) && count(a) <= count(b)
	})
}

func TestShadowKeepsToItsBound(t *testing.T) {
	const (
		small   = 64 << 10  // as the allowance, so that it hides nothing
		threads = 128 << 10 // their registers and the like
	)
	for _, path := range hardCases(t) {
		t.Run(testenv.Stem(path), func(t *testing.T) {
			c := loadHardCase(t, path, 1, 4)
			c.job.Threads = 1
			m := c.measure(t, small)
			if most := 8*c.touched + small + threads; m.heap > most || m.runs > c.mostRuns {
				t.Errorf("%d bytes of shadow in %d runs, want at most %d in %d", m.heap, m.runs, most, c.mostRuns)
			}
			if !c.races {
				return
			}
			if want := c.measure(t, 1<<40).findings; !agrees(m.findings, want, m.divided) {
				t.Errorf("got %+v, but with no bound %+v", m.findings, want)
			}
		})
	}
}

// With next to no allowance, small programs too get loose entries and many passes.
func TestBudgetChangesNoReport(t *testing.T) {
	divided := 0
	compare := func(seed uint64, f *ir.Func, job engine.Job, o Options) {
		t.Helper()
		roomy := cloneJob(job)
		want := mustCheck(t, f, roomy, o)
		o.Describe = describeByInstruction
		d := Compile(f, o).newDispatch(&job, []int64{0, 1 << 10, 11 << 10}[seed%3])
		if got, err := d.judge(t.Context()); err != nil || !agrees(got, want, d.report.divided) {
			t.Fatalf("seed %d: got %+v, %v, want %+v", seed, got, err, want)
		}
		if !reflect.DeepEqual(job.Memory, roomy.Memory) {
			t.Fatalf("seed %d: the budget changed the result", seed)
		}
		divided += min(d.window.pass, 1)
	}
	for seed := range 1000 * *scale {
		f, job := newLitmus(seed)
		compare(seed, f, job, Options{VulkanModel: true, Strict: seed%2 == 0})
	}
	for seed := range 30 * *scale {
		f, job := lowerRandom(t, seed, randprog.Options{DropBarrier: true, OutOfBounds: seed%2 == 0})
		job.Threads = 1
		compare(seed, f, job, Options{})
	}
	if divided < 50 {
		t.Errorf("only %d programs took several passes", divided)
	}
}

// Pages are gathered from entries while other threads write them, and then a race undoes it all.
func TestGatheredPagesKeepTheirPast(t *testing.T) {
	const size = 1 << 17
	for _, width := range []int{1, 2, 4, 8} {
		last := size/width - 1
		f := parse(t, fmt.Sprintf(`
			vmixed = mul vid, 389
			vat = and vmixed, %[2]d
			vold:%[3]s = load 2, vat, 0 buffer size=%[1]d stride=%[1]d
			vnew:%[3]s = add vold, vold
			store 2, vat, 0, vnew buffer size=%[1]d stride=%[1]d
			vlast:bool = eq vid, %[2]d
			if L1 vlast {
				vracy:%[3]s = load 2, 0, 0 buffer size=%[1]d
			}`, width, last, []string{"b32", "b64"}[width/8]))
		out := bytes.Repeat([]byte{3}, size)
		job := engine.Job{Groups: [3]uint32{uint32(last+1) / 64, 1, 1}, Memory: [][]byte{nil, nil, out}, Threads: 3}
		findings, err := Compile(f, Options{}).newDispatch(&job, 0).judge(t.Context())
		if err != nil || len(findings) != 1 || bytes.Count(out, []byte{6}) != size {
			t.Errorf("%d bytes: got %+v, %v, and %d bytes doubled once", width, findings, err, bytes.Count(out, []byte{6}))
		}
	}
}

// Every fourth byte is doubled. The last workgroup also doubles consecutive bytes
// across the edge of a page, and its last invocation reads two that may lie across another.
func TestHalvesScreenEveryPage(t *testing.T) {
	const size, edge = 1 << 18, 1<<18 + pageSize
	want := append(bytes.Repeat([]byte{6, 3, 3, 3}, size/4), bytes.Repeat([]byte{3}, 2*pageSize)...)
	copy(want[edge-32:], bytes.Repeat([]byte{6}, 64))
	for _, test := range []struct{ at, threads, races int }{
		{pageSize + 1, 1, 0}, {2*pageSize - 2, 3, 0}, {0, 1, 1}, {pageSize - 1, 1, 1}, {2*pageSize - 1, 3, 1}, {edge - 2, 1, 1}, {edge, 1, 1},
	} {
		f := parse(t, fmt.Sprintf(`
			vold = load 2, vid, 0 buffer size=1 stride=4
			vnew = add vold, vold
			store 2, vid, 0, vnew buffer size=1 stride=4
			vlate:bool = ule %d, vid
			if L1 vlate {
				vsingle = load 2, local.index, %d buffer size=1 stride=1
				vdouble = add vsingle, vsingle
				store 2, local.index, %[2]d, vdouble buffer size=1 stride=1
				vlast:bool = eq local.index, 63
				if L2 vlast {
					va, vb = load 2, 0, %[3]d buffer size=1
				}
			}`, size/4-64, edge-32, test.at))
		out := bytes.Repeat([]byte{3}, len(want))
		job := engine.Job{Groups: [3]uint32{size / 4 / 64, 1, 1}, Memory: [][]byte{nil, nil, out}, Threads: test.threads}
		d := Compile(f, Options{}).newDispatch(&job, 32<<10)
		if findings, err := d.judge(t.Context()); err != nil || len(findings) != test.races || !bytes.Equal(out, want) {
			t.Errorf("%+v: got %+v, %v, and the right result: %v", test, findings, err, bytes.Equal(out, want))
		}
		// Several threads can owe so small a budget more than it has.
		if test.threads == 1 && test.races == 0 && d.half != oddPages {
			t.Errorf("%+v: not screened by halves", test)
		}
	}
}

// The workgroups of so large a dispatch would take too long, so only two are run.
func TestPackedCellsTellWorkgroupsApart(t *testing.T) {
	for _, groups := range []uint64{1 << 23, 1<<30 - 1} {
		job := engine.Job{Groups: [3]uint32{uint32(groups), 1, 1}, Memory: [][]byte{nil, nil, make([]byte, 64)}}
		d := Compile(parse(t, "v = xor local.index, 21\nstore 2, v, 0, v buffer size=1 stride=1"), Options{}).newDispatch(&job, allowance)
		m := d.newMonitor()
		m.Begin(&job, new(atomic.Uint32))
		if m.Run(0, 1); !d.memories[0].packed || len(m.suspects) > 0 {
			t.Errorf("%d workgroups: the first is doubted, or its cells are not packed", groups)
		}
		// Its stamp differs from the first's only in the highest bit.
		far := uint64(1) << (bits.Len64(groups-1) - 1)
		if m.Run(far, far+1); len(m.suspects) == 0 {
			t.Errorf("%d workgroups: a race passes the screen", groups)
		}
	}
}

// BenchmarkCheckedHardCases also reports the live heap and the number of runs.
// The heap over the bytes touched is measured again without the allowance.
func BenchmarkCheckedHardCases(b *testing.B) {
	for _, path := range hardCases(b) {
		for _, times := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dx", testenv.Stem(path), times), func(b *testing.B) {
				c := loadHardCase(b, path, times, 1)
				for b.Loop() {
					b.StopTimer()
					job := cloneJob(*c.job)
					b.StartTimer()
					if _, err := c.kernel.Run(b.Context(), &job); err != nil {
						b.Fatal(err)
					}
				}
				m, bare := c.measure(b, allowance), c.measure(b, 0)
				if m.heap > 8*c.touched+allowance {
					b.Errorf("%d bytes of shadow for %d touched", m.heap, c.touched)
				}
				b.ReportMetric(float64(m.runs), "runs")
				b.ReportMetric(float64(m.heap)/(1<<20), "shadow-MiB")
				b.ReportMetric(float64(c.touched)/(1<<20), "touched-MiB")
				b.ReportMetric(float64(bare.heap)/float64(c.touched), "bare-shadow/byte")
				b.ReportMetric(float64(bare.runs), "bare-runs")
			})
		}
	}
}
