package engine

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Workers is a device's helper threads, which join one dispatch after another, of
// any kernel. New goroutines would do, but Go's scheduler wakes one thread at a
// time, each from the one before; on 16 cores that is a third of a millisecond.
// These sleep on one futex, and are at work in a tenth of that.
//
// The zero value has no threads yet. They start on demand and end when idle.
type Workers struct {
	current  atomic.Pointer[dispatch] // the one that they serve
	size     atomic.Int32
	affinity affinity
	started  event // a dispatch wants help
	finished event // its helpers are done
}

// idleTimeout is how long the helpers outlive the last dispatch.
const idleTimeout = 100 * time.Millisecond

// acquire has up to n helpers call d.help, and returns how many. That is none if
// they are serving another dispatch.
func (w *Workers) acquire(d *dispatch, n int) int {
	if w == nil || !w.current.CompareAndSwap(nil, d) {
		return 0
	}
	n = min(n, runtime.NumCPU()-1) // each holds a thread, which Go never frees
	w.affinity.avoidCaller()
	w.started.signal(n)
	for size := int(w.size.Load()); size < n; size = int(w.size.Load()) {
		if inBubble() {
			return size
		}
		w.size.Add(1)
		go w.serve()
	}
	return n
}

// inBubble reports whether the caller runs under testing/synctest, whose clock has
// no monotonic reading. A bubble cannot end before the goroutines that it started,
// and dispatches outside it could keep the helpers alive for ever.
func inBubble() bool {
	now := time.Now()
	return now == now.Round(0)
}

// signalFinished follows the end of d.busy.
func (w *Workers) signalFinished(d *dispatch) {
	if w != nil && w.current.Load() == d {
		w.finished.signal(1)
	}
}

// release frees the helpers, if they were serving d, once none is busy. Only that
// one dispatch waits on a futex: a thread for each of many would exceed Go's limit.
func (w *Workers) release(d *dispatch) {
	if w == nil || w.current.Load() != d {
		return
	}
	for seen := w.finished.count(); !d.busy.ended(); seen = w.finished.count() {
		w.finished.wait(seen, time.Hour)
	}
	w.current.Store(nil)
}

// serve is the life of one helper.
func (w *Workers) serve() {
	defer w.affinity.join()()
	for {
		seen := w.started.count()
		w.helpCurrent()
		if !w.started.wait(seen, idleTimeout) {
			break
		}
	}
	w.size.Add(-1)
	w.helpCurrent() // a dispatch may just have counted this goroutine
}

func (w *Workers) helpCurrent() {
	if d := w.current.Load(); d != nil {
		d.help()
	}
}
