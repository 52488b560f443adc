package hazard

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/interval"
)

// Barrier is a memory barrier, or with Memory, that of a buffer or an image.
type Barrier struct {
	Src, Dst Scope
	Memory   *Memory
	Bytes    interval.Set
	// Transition, if not nil, is the Source of a layout transition of those bytes.
	Transition any
}

// Event is the state of a queue as it set an event, or else what the host had seen as it did.
type Event struct {
	origin
	host *Signal
}

// origin is the point at which a first synchronisation scope ends.
type origin struct {
	queue  int
	time   uint64
	stages stageSet
	before *[stageCount]frontier
}

// group is the barriers of one command that have the same stages. They are one
// dependency, as all those of vkCmdPipelineBarrier are.
type group struct {
	src, dst Scope // with the accesses of those on all memory
	first    frontier
}

// Barrier is told of a pipeline barrier, and returns the hazards of its layout transitions.
func (q *Queue) Barrier(barriers []Barrier) []Hazard {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	return q.depend([]*Event{{origin: origin{q.index, q.tracker.now, allStages, &q.before}}}, barriers)
}

// SetEvent is told that the queue sets an event after some stages.
func (q *Queue) SetEvent(stages uint64) *Event {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	return &Event{origin: origin{q.index, q.tracker.now, firstScope(stages), new(q.before)}}
}

// SetEvent is told that the host sets an event.
func (t *Tracker) SetEvent() *Event { return &Event{host: t.Host()} }

// Signal returns what the host learns by finding the event set.
func (e *Event) Signal() *Signal {
	var f frontier
	e.addTo(&f, allStages)
	return &Signal{executed: f.executed}
}

// WaitEvents is Barrier with the first scopes of some events.
func (q *Queue) WaitEvents(events []*Event, barriers []Barrier) []Hazard {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	return q.depend(events, barriers)
}

// addTo adds what is in a first scope, or chains with it.
func (e *Event) addTo(f *frontier, stages stageSet) {
	if e.host != nil {
		f.wait(e.host)
		return
	}
	for s := range (stages & e.stages).all() {
		f.join(&e.before[s])
	}
	f.executed.add(e.queue, stages&e.stages, e.time)
}

// addWrites adds the writes that are in a first access scope.
func addWrites(c *clock, events []*Event, src Scope) {
	var stages stageSet
	for set, u := src.usages(), StorageWrite; u < LayoutTransition; u++ {
		if set.has(u) {
			stages |= usages[u].stage.set()
		}
	}
	for _, e := range events {
		c.add(e.queue, stages&e.stages, e.time)
	}
}

func (q *Queue) groupOf(b *Barrier) *group {
	i := slices.IndexFunc(q.groups, func(g group) bool { return g.src.Stages == b.Src.Stages && g.dst.Stages == b.Dst.Stages })
	if i < 0 {
		i, q.groups = len(q.groups), append(q.groups, group{src: Scope{Stages: b.Src.Stages}, dst: Scope{Stages: b.Dst.Stages}})
	}
	return &q.groups[i]
}

func (q *Queue) depend(events []*Event, barriers []Barrier) (found []Hazard) {
	q.tracker.now++
	q.groups = q.groups[:0]
	for i := range barriers {
		if b, g := &barriers[i], q.groupOf(&barriers[i]); b.Memory == nil {
			g.src.Access, g.dst.Access = g.src.Access|b.Src.Access, g.dst.Access|b.Dst.Access
		}
	}
	// The barriers of one command do not chain, so all first scopes are taken before any takes effect.
	for i := range q.groups {
		g := &q.groups[i]
		for _, e := range events {
			e.addTo(&g.first, firstScope(g.src.Stages))
		}
		addWrites(&g.first.available, events, g.src)
	}
	for i := range barriers {
		if b := &barriers[i]; b.Transition != nil {
			found = q.transition(found, events, b)
		}
	}
	for i := range barriers {
		if b := &barriers[i]; b.Memory != nil && b.Transition == nil {
			q.dependOnRange(events, b)
		}
	}
	for i := range q.groups {
		g := &q.groups[i]
		for s := range secondScope(g.dst.Stages).all() {
			q.before[s].join(&g.first)
		}
		for set, u := g.dst.usages(), Usage(0); !u.Writes(); u++ {
			if set.has(u) {
				q.visible[u].join(&g.first)
			}
		}
	}
	return found
}

// releasedBy returns whether a barrier's first access scope has a write.
func releasedBy(events []*Event, b *Barrier) func(*entry) bool {
	var scoped clock
	addWrites(&scoped, events, b.Src)
	return func(e *entry) bool { return e.Usage.Writes() && e.Usage != LayoutTransition && e.isIn(&scoped) }
}

func (q *Queue) effectOf(b *Barrier) effect {
	return effect{q.index, b.Src.usages(), b.Dst.usages() | q.groupOf(b).dst.usages(), secondScope(b.Dst.Stages)}
}

// dependOnRange makes the writes of a range available and visible.
func (q *Queue) dependOnRange(events []*Event, b *Barrier) {
	first, releases, f := &q.groupOf(b).first, releasedBy(events, b), q.effectOf(b)
	b.Memory.update(b.Bytes, f, q.tracker.settled(), func(e *entry) bool {
		if !releases(e) && !first.hasAvailable(e) {
			return false
		}
		if releases(e) && f.stages&^e.released() != 0 {
			e.releases = append(slices.Clip(e.releases), release{f.stages, q.tracker.now})
		}
		e.visible[q.index] |= f.visible
		return true
	})
}

// transition writes a range, after the barrier's availability operation and before its visibility operation.
func (q *Queue) transition(found []Hazard, events []*Event, b *Barrier) []Hazard {
	first, releases, f := &q.groupOf(b).first, releasedBy(events, b), q.effectOf(b)
	write := entry{operation: &operation{Side{q.index, LayoutTransition, b.Transition}, f.stages, q.tracker.now, false}, bytes: b.Bytes}
	write.visible[q.index] = f.visible
	found = b.Memory.check(found, b.Bytes, write.operation, func(e *entry) Lack {
		// The transitions of one queue run in order. Even one in the wait for an earlier event follows what precedes all commands.
		if releases(e) || e.Usage == LayoutTransition && e.Queue == q.index || q.lacksForWrite(e, top) == Nothing {
			return Nothing
		}
		return first.lacksForWrite(e)
	})
	b.Memory.record(write, q.tracker.settled())
	return found
}
