package check

import (
	"hash/maphash"
	"slices"

	"github.com/lockstep/lockstep/internal/interp"
)

const (
	// firstSample is how many iterations a workgroup makes before its state is looked at.
	firstSample = 1 << 12
	// bytesPerLap sets the iterations between samples, so that hashing costs little.
	bytesPerLap = 16
)

// watchdog finds a workgroup that has come back to a state it was in, by
// Brent's algorithm on samples taken at the ends of iterations.
type watchdog struct {
	ticks uint64 // iterations of any loop, by any workgroup
	began uint64 // ticks when the workgroup started
	next  uint64 // when to take a sample
	laps  []lap  // by loop

	hash    maphash.Hash
	state   uint64 // the sample that others are compared with
	since   uint64 // when that was taken
	returns int    // to it
	buffers uint64 // their hash at the first return
}

// lap is the last time that a loop was repeated.
type lap struct {
	tick       uint64
	invocation uint32
}

func (d *watchdog) reset() {
	d.began, d.since, d.next = d.ticks, d.ticks, d.ticks+firstSample
}

func (m *monitor) lap(w *interp.Wave, loop int) {
	d := &m.watchdog
	d.ticks++
	d.laps[loop] = lap{d.ticks, w.First()}
	if d.ticks < d.next {
		return
	}
	d.next = d.ticks + uint64(max(firstSample/4, w.StateSize()/bytesPerLap))
	d.hash.Reset()
	w.HashState(&d.hash)
	switch state := d.hash.Sum64(); {
	case d.since > d.began && state == d.state && d.returns < 2:
		m.returned()
	case d.ticks-d.began >= 2*(d.since-d.began):
		d.state, d.since, d.returns = state, d.ticks, 0
	}
}

// returned handles a workgroup that can only get further if a buffer changes.
func (m *monitor) returned() {
	d := &m.watchdog
	if m.job.Threads > 1 {
		// It may rightly be waiting for an earlier one. If there is none, a run on
		// one thread gives the verdict.
		if !slices.ContainsFunc(m.monitors, func(other *monitor) bool { return other.running.Load() < m.group }) {
			m.stalled = true
			m.stop.Store(1)
		}
		return
	}
	d.hash.Reset()
	for _, mem := range m.memories {
		d.hash.Write(mem.bytes)
	}
	buffers := d.hash.Sum64()
	if d.returns++; d.returns == 2 && buffers == d.buffers {
		m.findings.add(m.hang(m.stuckLoops(d.since), true))
		m.stop.Store(1)
	}
	d.buffers = buffers
}

// stuckLoops returns the outermost loops that have been repeated after the given tick.
func (m *monitor) stuckLoops(since uint64) []int {
	var stuck []int
	covered := make([]bool, len(m.loops)) // by a repeated loop, perhaps itself
	for i, l := range m.loops {
		covered[i] = l.parent >= 0 && covered[l.parent]
		if !covered[i] && m.watchdog.laps[i].tick > since {
			stuck, covered[i] = append(stuck, i), true
		}
	}
	return stuck
}

// timeout describes where the dispatch stood when its time ran out: in the
// earliest workgroup that had been looping for long, if any had.
func (d *dispatch) timeout() *finding {
	var first *monitor
	var finished uint64
	for _, m := range d.monitors {
		finished += m.finished
		w := &m.watchdog
		if m.running.Load() == m.group && w.ticks-w.began >= firstSample && (first == nil || m.group < first.group) {
			first = m
		}
	}
	if first == nil {
		return d.unfinished(finished)
	}
	w := &first.watchdog
	return first.hang(first.stuckLoops(w.began+(w.ticks-w.began)/2), false)
}
