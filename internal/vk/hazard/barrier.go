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
		if b := &barriers[i]; b.Memory != nil {
			found = q.dependOnRange(found, events, b)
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

func (q *Queue) dependOnRange(found []Hazard, events []*Event, b *Barrier) []Hazard {
	g := q.groupOf(b)
	var scoped clock
	addWrites(&scoped, events, b.Src)
	releases := func(e *entry) bool { return e.Usage.Writes() && e.Usage != LayoutTransition && e.isIn(&scoped) }
	second, visible := release{secondScope(b.Dst.Stages), q.tracker.now}, b.Dst.usages()|g.dst.usages()
	if b.Transition == nil {
		b.Memory.update(b.Bytes, effect{q.index, b.Src.usages(), visible, second.stages}, q.tracker.settled(), func(e *entry) bool {
			if !releases(e) && !g.first.hasAvailable(e) {
				return false
			}
			if releases(e) && second.stages&^e.released() != 0 {
				e.releases = append(slices.Clip(e.releases), second)
			}
			e.visible[q.index] |= visible
			return true
		})
		return found
	}
	transition := entry{operation: &operation{Side{q.index, LayoutTransition, b.Transition}, second.stages, second.time, false}, bytes: b.Bytes}
	transition.visible[q.index] = visible
	found = b.Memory.check(found, b.Bytes, transition.operation, func(e *entry) Lack {
		if releases(e) || e.Usage == LayoutTransition && e.Queue == q.index { // those of one queue run in order
			return Nothing
		}
		// Even in the wait for an earlier event, it follows what precedes all commands.
		if q.before[top].lacksForWrite(e) == Nothing {
			return Nothing
		}
		return g.first.lacksForWrite(e)
	})
	b.Memory.record(transition, q.tracker.settled())
	return found
}
