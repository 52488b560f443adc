package driver

import (
	"sync/atomic"
	"time"
)

// longWork is the time from which work is not run on the application's thread.
const longWork = 50 * time.Millisecond

// pace is what a pipeline's latest dispatch took, from which the next is guessed.
type pace struct{ nanoseconds, groups atomic.Int64 }

func (c *dispatch) groupCount() float64 {
	return float64(c.groups[0]) * float64(c.groups[1]) * float64(c.groups[2])
}

func (c *dispatch) took(t time.Duration) {
	c.pipeline.pace.nanoseconds.Store(max(int64(t), 1))
	c.pipeline.pace.groups.Store(int64(c.groupCount()))
}

// expectedTime guesses the time of some commands' dispatches, up to longWork. A
// pipeline that has never run may be endless.
func expectedTime(commands []command) time.Duration {
	total := 0.0
	for _, c := range commands {
		if c, ok := c.(*dispatch); ok {
			t, groups := float64(c.pipeline.pace.nanoseconds.Load()), float64(c.pipeline.pace.groups.Load())
			if t == 0 {
				return longWork
			}
			if groups > 0 && c.indirect == nil {
				t *= c.groupCount() / groups
			}
			total += t
		}
	}
	return time.Duration(min(total, float64(longWork)))
}
