package engine

import (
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
	bell signal
}

// patience is how long the gang outlives the last dispatch.
const patience = 100 * time.Millisecond

// summon has n goroutines call c.help. They are new ones if the gang is serving
// another crew.
func (c *crew) summon(n int) {
	if !gang.crew.CompareAndSwap(nil, c) {
		for range n {
			go c.help()
		}
		return
	}
	gang.bell.raise(n)
	for int(gang.size.Load()) < n {
		gang.size.Add(1)
		go serve()
	}
}

// dismiss frees the gang, if it was serving c.
func (c *crew) dismiss() { gang.crew.CompareAndSwap(c, nil) }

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
