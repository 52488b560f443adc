//go:build !linux

package engine

import "sync"

type countdown = sync.WaitGroup

// summon has n goroutines call c.help.
func (c *crew) summon(n int) {
	for range n {
		go c.help()
	}
}

func (c *crew) dismiss() {}
