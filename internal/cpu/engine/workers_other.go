//go:build !linux

package engine

// Workers keeps no threads where there is no futex: every helper is a new goroutine.
type Workers struct{}

func (*Workers) acquire(*dispatch, int) int { return 0 }

func (*Workers) signalFinished(*dispatch) {}

func (*Workers) release(*dispatch) {}
