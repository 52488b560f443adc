package engine

import "sync"

// Spares keeps the state of finished dispatches for the next ones. Unlike a
// sync.Pool it dies with its owner. The runtime keeps a used sync.Pool, and so
// whatever embeds it, alive through the next collection; a process that compiles
// many programs then has each cycle's garbage count as live, and its heap grows
// without bound.
type Spares[T any] struct {
	mutex sync.Mutex
	list  []*T
}

// Get returns a spare, or nil.
func (s *Spares[T]) Get() (spare *T) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if last := len(s.list) - 1; last >= 0 {
		spare, s.list[last], s.list = s.list[last], nil, s.list[:last]
	}
	return spare
}

// Put keeps spare.
func (s *Spares[T]) Put(spare *T) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.list = append(s.list, spare)
}
