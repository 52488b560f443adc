package hazard

import (
	"cmp"
	"slices"
)

// clock is a set of operations: for each stage of each queue, those up to a time.
type clock [MaxQueues][stageCount]uint64

func (c *clock) join(other *clock) {
	for q := range c {
		if other[q][top] == 0 { // every scope has that stage, so it has nothing of this queue
			continue
		}
		for s, time := range &other[q] {
			c[q][s] = max(c[q][s], time)
		}
	}
}

func (c *clock) add(queue int, stages stageSet, time uint64) {
	for s := range (stages | top.set()).all() {
		c[queue][s] = max(c[queue][s], time)
	}
}

// has reports whether c holds an operation that counts as being in any of some stages.
func (c *clock) has(queue int, stages stageSet, time uint64) bool {
	for s := range stages.all() {
		if c[queue][s] >= time {
			return true
		}
	}
	return false
}

// frontier is what happens-before some point.
type frontier struct {
	executed  clock
	available clock // the writes that a barrier on all memory has made so
	flushed   clock // what a semaphore or the host has made available, and visible to every access
}

func (f *frontier) join(other *frontier) {
	f.executed.join(&other.executed)
	f.available.join(&other.available)
	f.flushed.join(&other.flushed)
}

func (f *frontier) wait(s *Signal) {
	f.executed.join(&s.executed)
	f.flushed.join(&s.executed)
}

// hasAvailable reports whether a write has been made available.
func (f *frontier) hasAvailable(e *entry) bool {
	if e.Usage == LayoutTransition {
		return e.isIn(&f.executed)
	}
	return e.isIn(&f.available) || e.isIn(&f.flushed) ||
		slices.ContainsFunc(e.releases, func(r release) bool { return f.executed.has(e.Queue, r.stages, r.time) })
}

// lacksForWrite judges an earlier access against a write at the frontier.
func (f *frontier) lacksForWrite(e *entry) Lack {
	switch {
	case !e.isIn(&f.executed):
		return Execution
	case e.Usage.Writes() && !f.hasAvailable(e):
		return Availability
	}
	return Nothing
}

// Queue is the state of a VkQueue.
type Queue struct {
	tracker *Tracker
	index   int

	before    [stageCount]frontier   // each stage of the next command
	visible   [StorageWrite]frontier // the barriers on all memory that have made writes visible to each read
	signalled clock                  // a signal operation follows all earlier ones
	batches   []*Signal              // what the host had seen as it submitted each that has not ended
	groups    []group
}

// Signal is what happens-before a signal operation. It never changes, and nil is nothing.
type Signal struct {
	executed clock
	serial   uint64 // of the host's, which only grow
}

// Submit is told of a batch as the host submits it, which makes all that the host has waited for visible.
func (q *Queue) Submit() {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	q.batches = append(q.batches, q.tracker.host)
}

// Begin is told as the oldest batch starts.
func (q *Queue) Begin() {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	q.wait(q.batches[0], allStages)
}

// End is told as the oldest batch ends.
func (q *Queue) End() {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	q.batches = q.batches[1:]
}

// Wait is a semaphore wait operation.
func (q *Queue) Wait(s *Signal, stages uint64) {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	if s != nil {
		q.wait(s, secondScope(stages))
	}
}

func (q *Queue) wait(s *Signal, stages stageSet) {
	for stage := range stages.all() {
		q.before[stage].wait(s)
	}
}

// Signal is the signal operation of a semaphore, or with all stages, of a fence.
func (q *Queue) Signal(stages uint64) *Signal {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	first := firstScope(stages)
	for s := range first.all() {
		q.signalled.join(&q.before[s].executed)
	}
	q.signalled.add(q.index, first, q.tracker.now)
	return &Signal{executed: q.signalled}
}

// Observe is told that the host has seen a signal, by waiting or by asking.
func (t *Tracker) Observe(s *Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s == nil {
		return
	}
	seen := t.host.executed
	if seen.join(&s.executed); seen != t.host.executed {
		t.host = &Signal{seen, t.host.serial + 1}
	}
}

// Host returns what happens-before a signal that the host gives now.
func (t *Tracker) Host() *Signal {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.host
}

// settled returns the operations that no command to come can conflict with.
func (t *Tracker) settled() *clock {
	oldest := t.host
	for i := range t.queues {
		if b := t.queues[i].batches; len(b) > 0 && b[0].serial < oldest.serial {
			oldest = b[0]
		}
	}
	return &oldest.executed
}

// Timeline is the latest signals of a semaphore. The zero Timeline has had none. It needs the caller's lock.
type Timeline struct{ points []point }

type point struct {
	value  uint64
	signal *Signal
}

// timelinePoints bounds a Timeline. A wait for an older value gets a later signal, which can only hide a hazard.
const timelinePoints = 1024

// Add notes a signal, whose value is above all before it.
func (t *Timeline) Add(value uint64, s *Signal) {
	if len(t.points) == timelinePoints {
		t.points = t.points[1:]
	}
	t.points = append(t.points, point{value, s})
}

// At returns the signal that ends a wait for a value.
func (t *Timeline) At(value uint64) *Signal {
	i, _ := slices.BinarySearchFunc(t.points, value, func(p point, value uint64) int { return cmp.Compare(p.value, value) })
	if i == len(t.points) {
		return nil
	}
	return t.points[i].signal
}
