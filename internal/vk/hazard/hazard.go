// Package hazard finds the accesses of Vulkan commands that no dependency orders, by
// "Synchronization and Cache Control" and "Location-Ordered" in the specification:
//
//	write after read   needs an execution dependency
//	write after write  needs the first made available before the second
//	read after write   needs that, and then the write made visible to the read
//
// It is told of commands in the order in which they run, with the bytes that they
// really touch. Dependencies are kept as vector clocks, with a component for each stage
// of each queue, so one on all memory costs the same however much has gone before. One on
// a range is noted on the writes in that range.
//
//	scope.go    stages and types of access
//	order.go    clocks; semaphores, fences and the host
//	barrier.go  pipeline barriers, events and layout transitions
//	history.go  the accesses to each byte that a later one could conflict with
//	explain.go  the cause of a hazard and its cure, in words
package hazard

import (
	"sync"

	"github.com/lockstep/lockstep/internal/base/interval"
)

// MaxQueues is how many queues a Tracker has.
const MaxQueues = 4

// Tracker follows one device. It and all that belongs to it are safe for concurrent use.
type Tracker struct {
	mu     sync.Mutex
	now    uint64 // counts commands
	host   *Signal
	queues [MaxQueues]Queue
}

// New returns the tracker of a device that has done nothing.
func New() *Tracker {
	t := &Tracker{host: &Signal{}}
	for i := range t.queues {
		t.queues[i].tracker, t.queues[i].index = t, i
	}
	return t
}

// Queue returns one by its index.
func (t *Tracker) Queue(index int) *Queue { return &t.queues[index] }

// Access is the bytes of one memory that a command touches in one way.
type Access struct {
	Memory *Memory
	Bytes  interval.Set
	Usage  Usage
	Atomic bool
	// Source is the caller's account of the command, which a Hazard hands back.
	Source any
}

// Hazard is two accesses to the same bytes, without the dependency that they need.
type Hazard struct {
	Earlier, Later Side
	Memory         *Memory
	Bytes          interval.Range // the first run of them
	Lacks          Lack
}

// Side is one access of a Hazard.
type Side struct {
	Queue  int
	Usage  Usage
	Source any
}

// Lack is the first link that is missing from a dependency.
type Lack uint8

// The links, in their order.
const (
	Nothing Lack = iota
	Execution
	Availability
	Visibility
)

// Run is told of an action command, and returns a hazard for each pair of accesses that has one.
func (q *Queue) Run(accesses []Access) (found []Hazard) {
	t := q.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	t.now++
	operations := make([]*operation, len(accesses))
	for i, a := range accesses {
		op := &operation{Side{q.index, a.Usage, a.Source}, usages[a.Usage].stage.set(), t.now, a.Atomic}
		found, operations[i] = a.Memory.check(found, a.Bytes, op, func(e *entry) Lack { return q.lacks(e, a.Usage) }), op
	}
	// A command's own accesses are the checker's to judge, so they are recorded only now.
	settled := t.settled()
	for i, a := range accesses {
		a.Memory.record(entry{operation: operations[i], bytes: a.Bytes}, settled)
	}
	return found
}

// lacks judges an earlier access against one that the queue makes now.
func (q *Queue) lacks(e *entry, u Usage) Lack {
	s := usages[u].stage
	if lack := q.lacksForWrite(e, s); lack != Nothing || u.Writes() {
		return lack
	}
	if e.isIn(&q.before[s].flushed) || e.visible[q.index].has(u) || q.visible[u].hasAvailable(e) {
		return Nothing
	}
	return Visibility
}

// lacksForWrite judges an earlier access against a write that the queue makes now, in some stage.
func (q *Queue) lacksForWrite(e *entry, s stage) Lack {
	released := e.released()
	if e.Usage == LayoutTransition {
		released = e.stages
	}
	// A barrier of this queue whose second scope has the stage needs no chain to reach it.
	if e.Queue == q.index && released&s.set() != 0 {
		return Nothing
	}
	return q.before[s].lacksForWrite(e)
}
