//go:build !linux

package engine

// Without a futex there is no gang, and every helper is a new goroutine.

func (c *crew) summon(int) int { return 0 }

func (c *crew) announceEnd() {}

func (c *crew) dismiss() {}
