package engine

import (
	"runtime"
	"sync/atomic"
	"time"
)

// gang is the goroutines that help with one dispatch after another, of any kernel.
// New goroutines would do, but Go's scheduler wakes one thread at a time, each
// from the one before; on 16 cores that is a third of a millisecond. The gang
// sleeps on one signal, and is at work in a tenth of that.
var gang struct {
	crew atomic.Pointer[crew] // the one that it serves
	size atomic.Int32
	bell signal // that there is a crew to serve
	end  signal // that its helpers have finished
}

// patience is how long the gang outlives the last dispatch.
const patience = 100 * time.Millisecond

// summon has up to n of the gang call c.help, and returns how many. That is none
// if the gang is serving another crew.
func (c *crew) summon(n int) int {
	if !gang.crew.CompareAndSwap(nil, c) {
		return 0
	}
	n = min(n, runtime.NumCPU()-1) // each holds a thread, which Go never frees
	gang.bell.raise(n)
	for size := int(gang.size.Load()); size < n; size = int(gang.size.Load()) {
		if inBubble() {
			return size
		}
		gang.size.Add(1)
		go serve()
	}
	return n
}

// inBubble reports whether the caller runs under testing/synctest, whose clock has
// no monotonic reading. A bubble cannot end before the goroutines that it started,
// and dispatches outside it could keep those of the gang alive for ever.
func inBubble() bool {
	now := time.Now()
	return now == now.Round(0)
}

// announceEnd follows the end of c.busy.
func (c *crew) announceEnd() {
	if gang.crew.Load() == c {
		gang.end.raise(1)
	}
}

// dismiss frees the gang, if it was serving c, once no helper is busy. Only that one
// crew waits on a futex: a thread for each of many would exceed Go's limit.
func (c *crew) dismiss() {
	if gang.crew.Load() != c {
		return
	}
	for seen := gang.end.count(); !c.busy.ended(); seen = gang.end.count() {
		gang.end.await(seen, time.Hour)
	}
	gang.crew.Store(nil)
}

// serve is the life of one of the gang.
func serve() {
	for {
		rung := gang.bell.count()
		helpIfSummoned()
		if !gang.bell.await(rung, patience) {
			break
		}
	}
	gang.size.Add(-1)
	helpIfSummoned() // by a crew that has just counted this goroutine
}

func helpIfSummoned() {
	if c := gang.crew.Load(); c != nil {
		c.help()
	}
}
