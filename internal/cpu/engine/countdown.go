package engine

import (
	"sync"
	"sync/atomic"
)

// countdown is a sync.WaitGroup for one waiter. Unlike that, it can be polled,
// and counted down from outside the synctest bubble that the waiter is in.
type countdown struct {
	left atomic.Int32
	gate sync.Mutex // locked until none is left
}

// maxSpins is about how many loads take as long as sleeping and being woken.
const maxSpins = 1 << 16

// start counts from n, which is positive.
func (c *countdown) start(n int) {
	c.gate.Lock()
	c.left.Store(int32(n))
}

// subtract reports whether taking n ended the count.
func (c *countdown) subtract(n int32) bool {
	if n == 0 || c.left.Add(-n) > 0 {
		return false
	}
	c.gate.Unlock()
	return true
}

func (c *countdown) ended() bool { return c.left.Load() == 0 }

func (c *countdown) wait() {
	for spins := 0; spins < maxSpins && !c.ended(); spins++ {
	}
	c.gate.Lock()
	defer c.gate.Unlock()
}
