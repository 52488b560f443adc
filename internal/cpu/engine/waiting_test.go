package engine_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// parse returns a kernel with subgroups of four, a buffer and some workgroup memory.
func parse(t *testing.T, size int, body string) *ir.Func {
	t.Helper()
	f, err := ir.Parse("test", fmt.Sprintf(`func "main" size %d, 1, 1 subgroup 4
		region 1 "out" buffer
		region 2 "shared" workgroup size=64
		%s`, size, body))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func newJob(groups uint32, out []byte) *engine.Job {
	return &engine.Job{Groups: [3]uint32{groups, 1, 1}, Memory: [][]byte{nil, out, nil}}
}

func wordsOf(bytes []byte) []uint32 {
	words := make([]uint32, len(bytes)/4)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(bytes[4*i:])
	}
	return words
}

// spin is a loop that makes an engine run each subgroup by itself.
const spin = `
	loop L9 {
		vspin = load 2, 15, 0 workgroup stride=4 flags=atomic
		vspun:bool = eq vspin, 0
		if L10 vspun {
			exit L9
		}
		repeat L9
	}`

func TestSubgroupsWaitForEachOtherInDifferentBranches(t *testing.T) {
	eachEngine(t, testSubgroupsWaitForEachOtherInDifferentBranches)
}

func testSubgroupsWaitForEachOtherInDifferentBranches(t *testing.T, e backend) {
	f := parse(t, 8, `
		vfirst:bool = ult local.index, 4
		if L1 vfirst {
			vgot = loop L2 {
				vflag = load 2, 0, 0 workgroup flags=atomic
				vset:bool = ne vflag, 0
				if L3 vset {
					exit L2 vflag
				}
				repeat L2
			}
			store 1, local.index, 0, vgot buffer stride=4
		} else {
			store 2, 0, 0, 9 workgroup flags=atomic
		}`)
	out := make([]byte, 16)
	e.mustRun(t, f, newJob(1, out))
	if got := wordsOf(out); !slices.Equal(got, []uint32{9, 9, 9, 9}) {
		t.Errorf("got %v", got)
	}
}

func TestLookBack(t *testing.T) { eachEngine(t, testLookBack) }

func testLookBack(t *testing.T, e backend) {
	f := parse(t, 1, `
		vsum = loop L1 {
			vseen = load 1, group.x, 0 buffer stride=4 flags=atomic
			vready:bool = ne vseen, 0
			if L2 vready {
				exit L1 vseen
			}
			repeat L1
		}
		vnext = add vsum, 1
		store 1, group.x, 4, vnext buffer stride=4 flags=atomic`)
	const groups = 300
	for threads := 1; threads <= 4; threads++ {
		job := newJob(groups, make([]byte, 4*groups+4))
		job.Memory[1][0], job.Threads = 1, threads
		e.mustRun(t, f, job)
		if got := wordsOf(job.Memory[1])[groups]; got != groups+1 {
			t.Errorf("%d threads: the last sum is %d", threads, got)
		}
	}
}

func TestBarrierDivergence(t *testing.T) { eachEngine(t, testBarrierDivergence) }

func testBarrierDivergence(t *testing.T, e backend) {
	for _, test := range []struct {
		name, body string
		diverges   bool
	}{
		{"everyone", "barrier", false},
		{"a subgroup skips it", "v:bool = ult local.index, 4\nif L1 v {\nbarrier\n}", true},
		{"a lane skips it", "v:bool = ult local.index, 7\nif L1 v {\nbarrier\n}", true},
		{"two barriers", "v:bool = ult local.index, 4\nif L1 v {\nbarrier\n} else {\nbarrier\n}", true},
		{"two iterations", `
			vmine = shr local.index, 2
			loop L1 vi = 0 {
				vnow:bool = eq vi, vmine
				if L2 vnow {
					barrier
				}
				vnext = add vi, 1
				vdone:bool = eq vnext, 2
				if L3 vdone {
					exit L1
				}
				repeat L1 vnext
			}`, true},
	} {
		for _, prefix := range []string{"", spin + "\n"} {
			out := make([]byte, 4)
			faults := e.run(t, parse(t, 8, prefix+test.body+"\nstore 1, 0, 0, 1 buffer"), newJob(1, out))
			if !test.diverges {
				if len(faults) != 0 || out[0] != 1 {
					t.Errorf("%s: got %+v and %v", test.name, faults, out)
				}
			} else if len(faults) != 1 || faults[0].Kind != diag.BarrierDivergence || faults[0].Instr.Op != ir.OpBarrier {
				t.Errorf("%s: got %+v, want a barrier that diverges", test.name, faults)
			}
		}
	}
}

func TestAnyLoopCanBeCancelled(t *testing.T) { eachEngine(t, testAnyLoopCanBeCancelled) }

func testAnyLoopCanBeCancelled(t *testing.T, e backend) {
	for _, body := range []string{"loop L1 {\nrepeat L1\n}", "store 2, 15, 0, 1 workgroup stride=4" + spin} {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		if _, err := e.compile(t, parse(t, 8, body)).Run(ctx, newJob(5, nil)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAtomicsAreAtomicInAnySlice(t *testing.T) { eachEngine(t, testAtomicsAreAtomicInAnySlice) }

func testAtomicsAreAtomicInAnySlice(t *testing.T, e backend) {
	f := parse(t, 16, `
		vone:b64 = pack 1, 1
		va = atomic add 1, 0, 0, 1 buffer flags=atomic
		vb = atomic fadd 1, 0, 4, 1f buffer flags=atomic
		vc:b64 = atomic add 1, 0, 8, vone buffer size=8 flags=atomic`)
	const groups, total = 4096, 4096 * 16
	for shift := range 5 {
		job := newJob(groups, make([]byte, 24)[shift:][:16])
		job.Threads = 4
		e.mustRun(t, f, job)
		if got, want := wordsOf(job.Memory[1]), []uint32{total, 0x47800000, total, total}; !slices.Equal(got, want) {
			t.Errorf("at byte %d: got %#x, want %#x", shift, got, want)
		}
	}
}

func TestDispatchingAgainAllocatesNothing(t *testing.T) {
	eachEngine(t, testDispatchingAgainAllocatesNothing)
}

func testDispatchingAgainAllocatesNothing(t *testing.T, e backend) {
	k := e.compile(t, parse(t, 8, spin+"\nbarrier\nstore 1, local.index, 0, group.x buffer stride=4"))
	job := newJob(3, make([]byte, 32))
	job.Threads = 1
	// The least of several, as the runtime allocates too, now and then.
	least := 1.0
	for range 20 {
		least = min(least, testing.AllocsPerRun(1, func() {
			if faults, err := k.Run(context.Background(), job); len(faults) > 0 || err != nil {
				t.Fatal(faults, err)
			}
		}))
	}
	if least != 0 {
		t.Error("a dispatch allocates")
	}
}
