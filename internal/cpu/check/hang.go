package check

import (
	"fmt"
	"hash/maphash"

	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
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
	ticks  uint64      // iterations of any loop, by any workgroup
	began  uint64      // ticks when the workgroup started
	opens  uint64      // when the present or the next look starts
	hashed uint64      // bytes, for this workgroup
	latest []iteration // by loop

	hash      maphash.Hash
	snapshots map[waveLoop]*snapshot
	cycling   map[*interp.Wave]bool // has each wave that has looped during this look
	steering  map[int][]ir.Value    // by loop

	// A wave is idle if it goes round a passive wait, whatever else changes meanwhile,
	// such as a count of its spins. That is no proof of a hang.
	idle     map[*interp.Wave]bool
	awaiting map[waveLoop]uint64 // a hash of the wait's parameters, and of the workgroup's own memory
	restless bool                // whether a wave has begun such a wait during this look
}

// iteration is the last time that a loop started an iteration.
type iteration struct {
	tick       uint64
	invocation uint32
}

type waveLoop struct {
	wave *interp.Wave
	loop int
}

// snapshot is the state of a wave at the top of a loop, as hashes.
type snapshot struct {
	values  uint64
	memory  uint64 // when the values first came back
	returns int
}

func newWatchdog(loops int) watchdog {
	return watchdog{
		latest:    make([]iteration, loops),
		snapshots: make(map[waveLoop]*snapshot),
		cycling:   make(map[*interp.Wave]bool),
		idle:      make(map[*interp.Wave]bool),
		awaiting:  make(map[waveLoop]uint64),
		steering:  make(map[int][]ir.Value),
	}
}

// reset looks sooner if workgroups are known to wait for each other.
func (d *watchdog) reset(waits bool) {
	d.began, d.hashed = d.ticks, 0
	if waits {
		d.lookAt(d.ticks + patience/32)
	} else {
		d.lookAt(d.ticks + patience)
	}
}

func (d *watchdog) lookAt(tick uint64) {
	d.opens, d.restless = tick, false
	clear(d.idle)
	clear(d.awaiting)
	clear(d.snapshots)
	clear(d.cycling)
}

// enterLoop forgets an earlier run of a loop, since what is constant in it may have changed.
func (m *monitor) enterLoop(w *interp.Wave, loop int) {
	if d := &m.watchdog; len(d.snapshots) > 0 {
		delete(d.snapshots, waveLoop{w, loop})
		d.restless = d.restless || m.waits()[m.loops[loop].in].Passive
	}
}

// iterate runs at the top of every iteration.
func (m *monitor) iterate(w *interp.Wave, loop int) {
	d := &m.watchdog
	d.ticks++
	d.latest[loop] = iteration{d.ticks, w.First()}
	// A replay has several threads only if the dispatch is known to end.
	if d.ticks < d.opens || m.job.Threads > 1 {
		return
	}
	if age := d.opens - d.began; d.ticks < d.opens+age/8 {
		d.cycling[w] = d.cycling[w] || m.hasReturned(w, loop)
		d.idle[w] = d.idle[w] || m.isIdle(w, loop)
	} else {
		m.judgeLoops(age)
	}
}

// hasReturned reports whether w and all memory are as they were at an earlier iteration of a loop.
func (m *monitor) hasReturned(w *interp.Wave, loop int) bool {
	d := &m.watchdog
	if d.steering[loop] == nil {
		d.steering[loop] = instrument.Steering(m.loops[loop].in)
	}
	values, s := d.hashValues(w, d.steering[loop]), d.snapshots[waveLoop{w, loop}]
	if s == nil {
		d.snapshots[waveLoop{w, loop}] = &snapshot{values: values}
		return false
	}
	if values != s.values || !d.canHash() {
		return false
	}
	if s.returns++; s.returns == 1 {
		s.memory = m.hashMemory(w, m.memories.all)
		return false
	}
	return m.hashMemory(w, m.memories.all) == s.memory
}

func (m *monitor) isIdle(w *interp.Wave, loop int) bool {
	d, wait := &m.watchdog, m.waits()[m.loops[loop].in]
	if !wait.Passive || !d.canHash() {
		return false
	}
	values := d.hashValues(w, wait.Params) ^ m.hashMemory(w, nil)
	first, known := d.awaiting[waveLoop{w, loop}]
	if !known {
		d.awaiting[waveLoop{w, loop}] = values
	}
	return known && values == first
}

func (d *watchdog) hashValues(w *interp.Wave, values []ir.Value) uint64 {
	d.hash.Reset()
	for _, lane := range w.Lanes() {
		maphash.WriteComparable(&d.hash, lane)
		for _, v := range values {
			maphash.WriteComparable(&d.hash, w.Get(v, lane))
		}
	}
	return d.hash.Sum64()
}

func (d *watchdog) canHash() bool { return d.hashed <= bytesPerTick*(d.ticks-d.began) }

// hashMemory takes in the workgroup's own, and those of some buffers that are written.
func (m *monitor) hashMemory(w *interp.Wave, buffers []*memory) uint64 {
	d := &m.watchdog
	d.hash.Reset()
	add := func(bytes []byte) {
		maphash.WriteComparable(&d.hash, maphash.Bytes(d.hash.Seed(), bytes))
		d.hashed += uint64(len(bytes))
	}
	shared, private := w.OwnMemory()
	add(shared)
	add(private)
	for _, mem := range buffers {
		if mem.Written {
			add(mem.bytes)
		}
	}
	return d.hash.Sum64()
}

// judgeLoops ends a look that opened at some age, and the dispatch if no workgroup can get further.
func (m *monitor) judgeLoops(age uint64) {
	d := &m.watchdog
	cycles, idles := true, !d.restless
	for w, cycling := range d.cycling {
		cycles, idles = cycles && cycling, idles && d.idle[w]
	}
	switch stuck := m.stuckLoops(d.opens); {
	case (cycles || idles) && m.awaitOthers(stuck):
	case cycles:
		m.findings.add(m.blameLimit(m.hang(stuck, true)))
		m.stop.Store(1)
	default:
		d.lookAt(d.opens + age)
		m.shareLongPoll(stuck, age)
	}
}

// stuckLoops returns the outermost loops that have started an iteration after the given tick.
func (m *monitor) stuckLoops(since uint64) []int {
	var stuck []int
	covered := make([]bool, len(m.loops)) // by such a loop, perhaps itself
	for i, l := range m.loops {
		covered[i] = l.parent >= 0 && covered[l.parent]
		if !covered[i] && m.watchdog.latest[i].tick > since {
			stuck, covered[i] = append(stuck, i), true
		}
	}
	return stuck
}

// addTimeout says where an unfinished dispatch stood: in the earliest workgroup
// that had been looping for long, if any had.
func (r *replay) addTimeout(finished uint64) {
	var first *monitor
	for _, m := range r.monitors {
		if w := &m.watchdog; m.running && w.ticks-w.began >= patience && (first == nil || m.group < first.group) {
			first = m
		}
	}
	switch {
	case finished == r.job.NumGroups():
	case first == nil:
		r.report.add(outOfTime(fmt.Sprintf("only %d of %d workgroups have finished at the timeout", finished, r.job.NumGroups())))
	default:
		w := &first.watchdog
		r.report.add(first.hang(first.stuckLoops(w.began+(w.ticks-w.began)/2), false))
	}
}
