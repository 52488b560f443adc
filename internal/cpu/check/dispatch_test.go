package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

func eachEngine(t *testing.T, test func(t *testing.T, isa jit.ISA)) {
	for _, isa := range append(jit.Available(), jit.None) {
		t.Run(fmt.Sprint(isa), func(t *testing.T) { test(t, isa) })
	}
}

func jobOf(groups uint32, in, out []byte) engine.Job {
	return engine.Job{Groups: [3]uint32{groups, 1, 1}, Memory: [][]byte{nil, in, out}}
}

// heapOf returns the slots of a heap with some allocations of one size.
func heapOf(t testing.TB, count, size int) *engine.Slots {
	heap := new(engine.Heap)
	for range count {
		if _, err := heap.Allocate(size); err != nil {
			t.Fatal(err)
		}
	}
	slots, epoch := heap.Pin()
	t.Cleanup(func() {
		heap.Unpin(epoch)
		heap.FreeAll()
	})
	return slots
}

// throughAddress adds one to a word for each invocation, in the allocation in the slot that vslot names.
const throughAddress = `
	vregion = or vslot, 0x80000000
	vold = load vregion, local.index, 0 buffer stride=4
	vnew = add vold, 1
	store vregion, local.index, 0, vnew buffer stride=4`

func TestWarmDispatchAllocatesNothing(t *testing.T) {
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		for _, body := range []string{"v = load 1, vid, 0 buffer stride=4\nstore 2, vid, 0, v buffer stride=4", "vslot = add group.x, 7" + throughAddress} {
			k, job := compileFor(isa, parse(t, body), Options{}), jobOf(1, make([]byte, 256), make([]byte, 256))
			job.Slots = heapOf(t, 100, 256)
			if n := testing.AllocsPerRun(20, func() {
				if r, err := k.Run(context.Background(), &job); err != nil || r.Replayed {
					t.Fatal(r, err)
				}
			}); n > 0 {
				t.Errorf("%v allocations for\n%s", n, body)
			}
		}
	})
}

func BenchmarkOneWorkgroup(b *testing.B) {
	for _, allocations := range []int{10, 10_000} {
		b.Run(fmt.Sprint(allocations, "-allocations"), func(b *testing.B) {
			k, job := compileFor(bestISA(), parse(b, "vslot = add group.x, 7"+throughAddress), Options{}), jobOf(1, nil, nil)
			job.Slots = heapOf(b, allocations, 256)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := k.Run(context.Background(), &job); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// Each workgroup has an allocation, but for the last, which may take the first's. They
// need more shadow than there is room for at first. The first is also bound.
func TestAllocationsAreChecked(t *testing.T) {
	const groups = 5
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		for _, test := range []struct {
			body  string
			races bool
			first byte
		}{
			{"vslot = urem group.x, 5" + throughAddress, false, 1},
			{"vslot = urem group.x, 4" + throughAddress, true, 2},
			{"vslot = urem group.x, 5" + throughAddress + "\nv = load 1, 0, 0 buffer", true, 1},
		} {
			slots := heapOf(t, groups, 32<<20)
			job := jobOf(groups, slots.Owner(0).Bytes[8:], nil)
			job.Slots, job.Owners = slots, []*engine.Allocation{nil, slots.Owner(0)}
			r := mustRun(t, compileFor(isa, parse(t, test.body), Options{}), job)
			if first, second := slots.Owner(0).Bytes[0], slots.Owner(1).Bytes[0]; r.Replayed != test.races || len(r.Findings) > 0 != test.races || first != test.first || second != 1 {
				t.Errorf("got %+v, and counts of %d and %d, for\n%s", r, first, second, test.body)
			}
		}
	})
}

// The host counts in the odd words while a dispatch races on the even ones.
func TestUndoLeavesTheHostsBytes(t *testing.T) {
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		out, runs := make([]byte, 512), byte(0)
		k := compileFor(isa, parse(t, "store 2, local.index, 0, vid buffer stride=8"), Options{})
		generate := k.options.Generate
		k.options.Generate = func(f *ir.Func, remake func() *ir.Func) (engine.Kernel, error) {
			code, err := generate(f, remake)
			return andThen{code, func() { out[4], runs = out[4]+1, runs+1 }}, err
		}
		if r := mustRun(t, k, jobOf(2, nil, out)); !r.Replayed || out[4] != runs {
			t.Errorf("got %+v, and the host's count is %d, not %d", r, out[4], runs)
		}
	})
}

type andThen struct {
	engine.Kernel
	after func()
}

func (k andThen) Run(ctx context.Context, job *engine.Job) ([]engine.Fault, error) {
	defer k.after()
	return k.Kernel.Run(ctx, job)
}

// One pair of workgroups, which two threads run at about the same time, shares a word.
func TestThreadsLoseNoRace(t *testing.T) {
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		k := compileFor(isa, parse(t, `
			varrived = atomic add 1, 0, 0, 1 buffer flags=atomic scope=device
			loop L1 vspins = 0 {
				vcount = load 1, 0, 0 buffer flags=atomic scope=device
				vnext = add vspins, 1
				vmet:bool = ule 128, vcount
				vtired:bool = ule 2000, vspins
				vgo:bool = or vmet, vtired
				if L2 vgo {
					exit L1
				}
				repeat L1 vnext
			}
			vleads:bool = eq local.index, 0
			if L3 vleads {
				v = load 2, 0, 0 buffer
				vsecond:bool = eq group.x, 1
				if L4 vsecond {
					store 2, 0, 0, v buffer
				}
			}`), Options{})
		for range 50 * *scale {
			if r := mustRun(t, k, jobOf(2, make([]byte, 4), make([]byte, 4))); len(r.Findings) != 1 {
				t.Fatalf("got %+v", r)
			}
		}
	})
}

func TestOnceSparesTheReplay(t *testing.T) {
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		f := parse(t, `
			vwhich = load 1, 0, 0 buffer
			vraces:bool = eq vwhich, 0
			if L1 vraces {
				store 2, 0, 0, vid buffer
			} else {
				store 2, vid, 0, vid buffer stride=4
			}`)
		k := compileFor(isa, f, Options{Once: true})
		for i, step := range []struct {
			which    byte
			replayed bool
		}{{0, true}, {0, false}, {1, true}, {0, false}, {1, false}} {
			out := make([]byte, 16)
			r := mustRun(t, k, jobOf(2, []byte{step.which, 0, 0, 0}, out))
			if kind := []diag.Kind{diag.DataRace, diag.OutOfBounds}[step.which]; len(r.Findings) != 1 || r.Findings[0].ID != string(kind) || r.Replayed != step.replayed || step.which == 1 && out[4] != 1 {
				t.Errorf("dispatch %d: got %+v and %v", i, r, out)
			}
		}
	})
}

// The second store races with itself each time, and is the later access of every race. The first joins in on demand.
func TestOnceExplainsANewRaceInTheSameMemory(t *testing.T) {
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		k := compileFor(isa, parse(t, `
			vwho = load 1, 0, 0 buffer
			vjoins:bool = eq vid, vwho
			if L1 vjoins {
				store 2, 0, 0, 7 buffer
			}
			store 2, 0, 0, vid buffer`), Options{Once: true})
		const nobody = 255
		for i, step := range []struct {
			who      byte
			findings int
			replayed bool
		}{{nobody, 1, true}, {nobody, 1, false}, {0, 2, true}, {0, 2, false}, {nobody, 1, false}, {64, 2, false}} {
			job := jobOf(2, []byte{step.who, 0, 0, 0}, make([]byte, 4))
			job.Threads = 1
			if r := mustRun(t, k, job); len(r.Findings) != step.findings || r.Replayed != step.replayed {
				t.Errorf("dispatch %d: got %+v", i, r)
			}
		}
	})
}

// The first dispatch races in one buffer, and has a false alarm in the other. In the second that alarm is true.
func TestOnceForgetsAFalseAlarm(t *testing.T) {
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		k := compileFor(isa, parse(t, `
			vwhich = load 1, 0, 0 buffer
			vreleases:bool = eq vwhich, 0
			vwrites:bool = eq vid, 0
			vreads:bool = eq vid, 64
			if L1 vwrites {
				store 2, 0, 0, 1 buffer flags=coherent|nonprivate scope=device class=buffer
				if L2 vreleases {
					vold = atomic add 2, 0, 4, 1 buffer flags=atomic|nonprivate scope=device semantics=release orders=buffer class=buffer
				}
			}
			if L3 vreads {
				vflag = atomic add 2, 0, 4, 0 buffer flags=atomic|nonprivate scope=device semantics=acquire orders=buffer class=buffer
				store 2, 0, 0, 2 buffer flags=coherent|nonprivate scope=device class=buffer
			}
			if L4 vreleases {
				store 1, 0, 4, vid buffer
			}`), Options{Once: true})
		for i, step := range []struct {
			which    byte
			buffer   string
			replayed bool
		}{{0, "of in", true}, {0, "of in", false}, {1, "of out", true}} {
			job := jobOf(2, []byte{step.which, 0, 0, 0, 0, 0, 0, 0}, make([]byte, 8))
			job.Threads = 1
			if r := mustRun(t, k, job); len(r.Findings) != 1 || !strings.Contains(r.Findings[0].Message, step.buffer) || r.Replayed != step.replayed {
				t.Errorf("dispatch %d: got %+v", i, r)
			}
		}
	})
}

func TestMemoryLimit(t *testing.T) {
	const size, limit = 32 << 20, 4 << 20
	const release = "store 2, vat, 0, 0 buffer stride=4\nfence scope=device semantics=release orders=buffer\n"
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		for name, test := range map[string]struct {
			body    string
			groups  uint32
			refused bool
		}{
			"dense":     {"store 2, vid, 0, vid buffer stride=4", size / 256, true},
			"sparse":    {"v = and vid, 7\nstore 2, v, 0, vid buffer stride=4194304", 1, false},
			"only read": {"v = load 2, vid, 0 buffer stride=4", size / 256, false},
			"histories": {"vmixed = mul vid, 389\nvat = and vmixed, 262143\n" + strings.Repeat(release, 4), 1 << 14, true},
		} {
			job := jobOf(test.groups, nil, make([]byte, size))
			// The limit is on the growth of the heap, so earlier tests' garbage would be room to grow into.
			// What has a cleanup takes two collections.
			runtime.GC()
			runtime.GC()
			_, err := compileFor(isa, parse(t, test.body), Options{MemoryLimit: limit}).Run(t.Context(), &job)
			e, _ := errors.AsType[*diag.Error](err)
			if refused := e != nil && e.Class == diag.Limit && strings.Contains(e.Error(), "limit of 4 MiB"); refused != test.refused || !refused && err != nil {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}

// The loop counts, so only the timeout ends it, and only a late workgroup enters it.
func TestTimeoutNamesTheLoop(t *testing.T) {
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		k := compileFor(isa, parse(t, `
			vlate:bool = eq group.x, 99
			if L1 vlate {
				loop L2 vi = 0 {
					v = load 1, 0, 0 buffer flags=volatile
					vodd = or vi, 1
					vdone:bool = eq vodd, v
					if L3 vdone {
						exit L2
					}
					vnext = add vi, 1
					repeat L2 vnext
				}
			}`), Options{})
		job := jobOf(1, make([]byte, 4), nil)
		mustRun(t, k, job)
		job.Groups[0] = 100
		var r Result
		var err error
		if !testenv.WithGrowingDeadline(t, func(ctx context.Context) bool {
			r, err = k.Run(ctx, &job)
			return err == nil && len(r.Findings) == 1 && strings.Contains(r.Findings[0].Message, "workgroup 99 is still in this loop")
		}) {
			t.Errorf("got %+v, %v", r, err)
		}
	})
}

// Other dispatches may be adding to the same counter.
func TestRunningAgainTakesBackOnlyItsOwnProgress(t *testing.T) {
	const others, groups = 1000, 8
	job := jobOf(groups, nil, make([]byte, 4))
	job.Progress = new(atomic.Uint64)
	job.Progress.Store(others)
	if r := mustRun(t, compile(parse(t, "store 2, 0, 0, vid buffer"), Options{}), job); !r.Replayed || job.Progress.Load() != others+groups {
		t.Errorf("after %+v the count is %d", r, job.Progress.Load())
	}
}

func TestMisalignedAccessesAreDoneOnce(t *testing.T) {
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		k := compileFor(isa, parse(t, `
			voffset = load 1, 0, 0 buffer
			vold = load 2, vid, voffset buffer stride=4
			vnew = add vold, 0x01010101
			store 2, vid, voffset, vnew buffer stride=4`), Options{})
		out := make([]byte, 258)
		if r := mustRun(t, k, jobOf(1, []byte{1, 0, 0, 0}, out)); r.Replayed || bytes.Count(out[1:257], []byte{1}) != 256 {
			t.Errorf("got %+v and %v", r, out)
		}
	})
}
