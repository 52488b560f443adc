package engine

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// recorder is a worker that calls each for its workgroups, and faults in every one.
type recorder struct {
	each   func(group uint64, stop *atomic.Uint32)
	stop   *atomic.Uint32
	faults Faults
}

func (r *recorder) Begin(_ *Job, stop *atomic.Uint32) { r.stop = stop }

func (r *recorder) End() *Faults { return &r.faults }

func (r *recorder) Run(first, end uint64) {
	for group := first; group < end; group++ {
		r.each(group, r.stop)
		r.faults.Add(Fault{Kind: diag.OutOfBounds, Instr: &ir.Instr{}, Group: group})
	}
}

var testWorkers Workers

func newPool(batch uint64, each func(uint64, *atomic.Uint32)) *Pool {
	return &Pool{Batch: batch, NewWorker: func() Worker { return &recorder{each: each} }}
}

func TestEachWorkgroupRunsOnce(t *testing.T) {
	var runs [3 * 5 * 7]int
	pool := newPool(4, func(group uint64, _ *atomic.Uint32) { runs[group]++ })
	for round := 1; round <= 500; round++ {
		var progress atomic.Uint64
		faults, err := pool.Run(t.Context(), &Job{Workers: &testWorkers, Groups: [3]uint32{3, 5, 7}, Threads: round % 9, Progress: &progress})
		if err != nil || len(faults) != 1 || faults[0].Group != 0 || int(faults[0].Count) != len(runs) || int(progress.Load()) != len(runs) {
			t.Fatalf("round %d: faults %+v, progress %d, error %v", round, faults, progress.Load(), err)
		}
		for group, n := range runs {
			if n != round {
				t.Fatalf("workgroup %d ran %d times in %d rounds", group, n, round)
			}
		}
	}
}

func TestCancellingStopsEveryWorker(t *testing.T) {
	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	pool := newPool(1, func(_ uint64, stop *atomic.Uint32) {
		for cancel(cause); stop.Load() == 0; {
		}
	})
	if _, err := pool.Run(ctx, &Job{Workers: &testWorkers, Groups: [3]uint32{1 << 30, 1, 1}, Threads: 3}); err != cause {
		t.Errorf("got %v, want %v", err, cause)
	}
}

// meet runs a dispatch that ends only if it has n threads at once.
func meet(t *testing.T, n int) {
	var arrived atomic.Int32
	pool := newPool(1, func(uint64, *atomic.Uint32) {
		for arrived.Add(1); int(arrived.Load()) < n; {
			runtime.Gosched()
		}
	})
	faults, err := pool.Run(t.Context(), &Job{Workers: &testWorkers, Groups: [3]uint32{uint32(n), 1, 1}, Threads: n})
	if err != nil || len(faults) != 1 || int(faults[0].Count) != n {
		t.Errorf("%d threads: faults %+v, error %v", n, faults, err)
	}
}

func TestEveryThreadTakesPart(t *testing.T) {
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for round := range 200 {
				meet(t, 1+round%7)
			}
		})
	}
	callers.Wait()
}

func TestHelpersCostNoAllocation(t *testing.T) {
	pool := &Pool{NewWorker: func() Worker { return new(idler) }}
	job := &Job{Workers: &testWorkers, Groups: [3]uint32{1 << 12, 1, 1}, Threads: runtime.NumCPU() + 3}
	least := 1.0 // of several, as the runtime allocates goroutines until it has some to reuse
	for range 20 {
		least = min(least, testing.AllocsPerRun(1, func() {
			pool.Run(context.Background(), job)
			runtime.Gosched()
		}))
	}
	if least != 0 {
		t.Error("a dispatch allocates")
	}
}

// idler is a worker that does nothing.
type idler struct{ recorder }

func (*idler) Run(_, _ uint64) {}
