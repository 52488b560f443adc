package engine

import (
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWorkersEndAndStartAgain(t *testing.T) {
	for range 2 {
		meet(t, 4)
		awaitIdleTimeout()
	}
}

func awaitIdleTimeout() {
	for testWorkers.size.Load() > 0 {
		time.Sleep(idleTimeout / 10)
	}
}

func TestWorkersAreFewerThanCores(t *testing.T) {
	meet(t, runtime.NumCPU()+50)
	if size := int(testWorkers.size.Load()); size >= runtime.NumCPU() {
		t.Errorf("%d helpers hold a thread each, on %d cores", size, runtime.NumCPU())
	}
}

// A bubble would wait for the helpers that it started as long as anything else dispatches.
func TestABubbleStartsNoWorkers(t *testing.T) {
	awaitIdleTimeout()
	synctest.Test(t, func(t *testing.T) {
		meet(t, 4)
		if size := testWorkers.size.Load(); size != 0 {
			t.Errorf("there are %d helpers", size)
		}
	})
}

func TestDispatchesThatWaitHoldNoThreads(t *testing.T) {
	threads := pprof.Lookup("threadcreate")
	before, dispatches := threads.Count(), 200+4*runtime.GOMAXPROCS(0)
	var callers, waiting sync.WaitGroup
	release := make(chan struct{})
	waiting.Add(dispatches)
	for range dispatches {
		helped := make(chan struct{})
		var created atomic.Int32
		pool := &Pool{NewWorker: func() Worker {
			if created.Add(1) == 1 { // the caller
				return &recorder{each: func(uint64, *atomic.Uint32) { <-helped; waiting.Done() }}
			}
			return &recorder{each: func(uint64, *atomic.Uint32) { close(helped); <-release }}
		}}
		callers.Go(func() { pool.Run(t.Context(), &Job{Groups: [3]uint32{2, 1, 1}, Threads: 2, Workers: &testWorkers}) })
	}
	waiting.Wait()
	if made := threads.Count() - before; made > dispatches/2 {
		t.Errorf("%d dispatches took %d threads", dispatches, made)
	}
	close(release)
	callers.Wait()
}

// Users' tests may dispatch inside a bubble, while the helpers live outside it.
func TestWorkersServeABubble(t *testing.T) {
	meet(t, 4)
	synctest.Test(t, func(t *testing.T) { meet(t, 6) })
}

func TestASecondDispatchHasHelpersOfItsOwn(t *testing.T) {
	pool := newPool(1, func(group uint64, _ *atomic.Uint32) {
		if group == 0 {
			meet(t, 3)
		}
	})
	if _, err := pool.Run(t.Context(), &Job{Groups: [3]uint32{2, 1, 1}, Threads: 2, Workers: &testWorkers}); err != nil {
		t.Error(err)
	}
}
