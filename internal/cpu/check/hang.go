package check

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

const (
	// patience is how many iterations a workgroup makes before it is first looked at.
	patience = 1 << 12
	// bytesPerTick is how much memory may be hashed for each iteration that a workgroup has made.
	bytesPerTick = 256
)

// watchdog finds a workgroup in which no invocation can progress: each wave is
// blocked, or starts an iteration of a loop just as it started an earlier one. It
// looks for a short while each time the count of iterations doubles, as Brent's
// algorithm for cycles does.
type watchdog struct {
	ticks  uint64 // iterations of any loop, by any workgroup
	began  uint64 // ticks when the workgroup started
	opens  uint64 // when the present or the next look starts
	hashed uint64 // bytes, for this workgroup
	laps   []lap  // by loop

	hash      maphash.Hash
	sightings map[waveLoop]*sighting
	cycling   map[*interp.Wave]bool // has each wave that has looped during this look
	steering  map[int][]ir.Value    // by loop
}

// lap is the last time that a loop started an iteration.
type lap struct {
	tick       uint64
	invocation uint32
}

type waveLoop struct {
	wave *interp.Wave
	loop int
}

// sighting is the state of a wave at the top of a loop, as hashes.
type sighting struct {
	values  uint64
	memory  uint64 // when the values were last the same
	returns int
}

func newWatchdog(loops int) watchdog {
	return watchdog{
		laps:      make([]lap, loops),
		sightings: make(map[waveLoop]*sighting),
		cycling:   make(map[*interp.Wave]bool),
		steering:  make(map[int][]ir.Value),
	}
}

func (d *watchdog) reset() {
	d.began, d.hashed = d.ticks, 0
	d.lookAt(d.ticks + patience)
}

func (d *watchdog) lookAt(tick uint64) {
	d.opens = tick
	clear(d.sightings)
	clear(d.cycling)
}

// enter forgets an earlier run of a loop, since what is constant in it may have changed.
func (d *watchdog) enter(w *interp.Wave, loop int) {
	if len(d.sightings) > 0 {
		delete(d.sightings, waveLoop{w, loop})
	}
}

// lap runs at the top of every iteration.
func (m *monitor) lap(w *interp.Wave, loop int) {
	d := &m.watchdog
	d.ticks++
	d.laps[loop] = lap{d.ticks, w.First()}
	if d.ticks < d.opens {
		return
	}
	if age := d.opens - d.began; d.ticks < d.opens+age/8 {
		d.cycling[w] = d.cycling[w] || m.hasReturned(w, loop)
	} else {
		m.judge()
		d.lookAt(d.opens + age)
	}
}

// hasReturned reports whether w and all memory are as they were at an earlier iteration of a loop.
func (m *monitor) hasReturned(w *interp.Wave, loop int) bool {
	d := &m.watchdog
	if d.steering[loop] == nil {
		d.steering[loop] = steering(m.f, m.loops[loop].in)
	}
	d.hash.Reset()
	for _, lane := range w.Lanes() {
		maphash.WriteComparable(&d.hash, lane)
		for _, v := range d.steering[loop] {
			maphash.WriteComparable(&d.hash, w.Get(v, lane))
		}
	}
	values, s := d.hash.Sum64(), d.sightings[waveLoop{w, loop}]
	if s == nil {
		d.sightings[waveLoop{w, loop}] = &sighting{values: values}
		return false
	}
	if values != s.values || d.hashed > bytesPerTick*(d.ticks-d.began) {
		return false
	}
	before := s.memory
	s.memory = m.hashMemory(w)
	s.returns++
	return s.returns > 1 && s.memory == before
}

// hashMemory may see other threads write. That can only delay the verdict, which is given on one thread.
func (m *monitor) hashMemory(w *interp.Wave) uint64 {
	d := &m.watchdog
	d.hash.Reset()
	add := func(bytes []byte) {
		maphash.WriteComparable(&d.hash, maphash.Bytes(d.hash.Seed(), bytes))
		d.hashed += uint64(len(bytes))
	}
	shared, private := w.OwnMemory()
	add(shared)
	add(private)
	for _, mem := range m.memories {
		add(mem.bytes)
	}
	return d.hash.Sum64()
}

// steering returns the parameters of a loop that reach a branch or an access
// inside it. A count of spins is not among them.
func steering(f *ir.Func, loop *ir.Instr) []ir.Value {
	sources := make(map[ir.Value][]ir.Value)
	flow := func(to, from []ir.Value) {
		for i, v := range to {
			sources[v] = append(sources[v], from[i])
		}
	}
	var work []ir.Value
	ir.Walk(loop.Body, func(in *ir.Instr) {
		switch {
		case in.Op == ir.OpIf || in.Op.IsAccess():
			work = append(work, in.Args...)
		case in.Op == ir.OpLoop:
			flow(in.Params, in.Args)
		case in.Op == ir.OpRepeat:
			flow(in.Target.Params, in.Args)
		case in.Op == ir.OpExit:
			flow(in.Target.Results, in.Args)
		default:
			for _, v := range in.Results {
				sources[v] = in.Args
			}
		}
	})
	reached := make([]bool, f.NumValues())
	for i := 0; i < len(work); i++ {
		if v := work[i]; !reached[v] {
			reached[v] = true
			work = append(work, sources[v]...)
		}
	}
	return slices.DeleteFunc(append([]ir.Value{}, loop.Params...), func(v ir.Value) bool { return !reached[v] })
}

// judge ends a look, and the dispatch if the workgroup can get no further.
func (m *monitor) judge() {
	d := &m.watchdog
	for _, cycling := range d.cycling {
		if !cycling {
			return
		}
	}
	if m.job.Threads == 1 {
		m.findings.add(m.hang(m.stuckLoops(d.opens), true))
		m.stop.Store(1)
		return
	}
	// It may rightly be waiting for an earlier workgroup. If none is running, a
	// run on one thread gives the verdict.
	if !slices.ContainsFunc(m.monitors, func(other *monitor) bool { return other.running.Load() < m.group }) {
		m.stalled = true
		m.stop.Store(1)
	}
}

// stuckLoops returns the outermost loops that have started an iteration after the given tick.
func (m *monitor) stuckLoops(since uint64) []int {
	var stuck []int
	covered := make([]bool, len(m.loops)) // by such a loop, perhaps itself
	for i, l := range m.loops {
		covered[i] = l.parent >= 0 && covered[l.parent]
		if !covered[i] && m.watchdog.laps[i].tick > since {
			stuck, covered[i] = append(stuck, i), true
		}
	}
	return stuck
}

// timeout describes what was left to do when time ran out, or returns nil if nothing was.
func (d *dispatch) timeout() *finding {
	var finished uint64
	for _, m := range d.monitors {
		finished += m.finished
	}
	ended, lastPass := finished == d.job.NumGroups(), d.window.end == everywhere && d.half != evenPages && d.lastSpan()
	switch {
	case ended && lastPass:
		return nil
	case ended || d.window.pass > 0: // the first pass came to an end, so no loop is to blame
		return outOfTime("at the timeout, " + unjudged)
	case lastPass:
		return d.standing(finished)
	}
	return withUnjudged(d.standing(finished))
}

// standing describes where an unfinished dispatch stood: in the earliest
// workgroup that had been looping for long, if any had.
func (d *dispatch) standing(finished uint64) *finding {
	var first *monitor
	for _, m := range d.monitors {
		w := &m.watchdog
		if m.running.Load() == m.group && w.ticks-w.began >= patience && (first == nil || m.group < first.group) {
			first = m
		}
	}
	if first == nil {
		return outOfTime(fmt.Sprintf("only %d of %d workgroups have finished at the timeout", finished, d.job.NumGroups()))
	}
	w := &first.watchdog
	return first.hang(first.stuckLoops(w.began+(w.ticks-w.began)/2), false)
}
