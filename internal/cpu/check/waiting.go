package check

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/ir/uniformity"
)

// Instrumented code runs each workgroup to its end, so one that waits for a later one
// stalls it. The replay then lets the later ones in, each with a monitor of its own,
// until all are finished or all stand still.
//
// A wait that counts or takes tickets never stands still, and nothing tells it from a long
// queue of work. So any loop that polls makes way in the end, but with no warning.

const (
	// longPoll is the iterations after which it does. By then a wait that stands still has been seen to.
	longPoll = 1 << 20
	// spinsDenied is about how often an engine offers to make way in as many.
	spinsDenied = longPoll >> 12
)

// makesWay implements engine.Job.MakesWay for instrumented code.
func (d *dispatch) makesWay() bool {
	if d.spins.Add(1) <= spinsDenied {
		return false
	}
	if t := d.tracer; t != nil { // which follows one workgroup at a time, and so leaves the rest to the replay
		t.found = cmp.Or(t.found, new(alarm))
	}
	return true
}

// shareLongPoll gives other workgroups a turn, if this one is in such a loop.
func (m *monitor) shareLongPoll(loops []int, age uint64) {
	polls := func(loop int) bool { return m.polling()[m.loops[loop].in] && m.watchesBuffer(loop) }
	if m.alone || age < longPoll && !m.outlasted || !slices.ContainsFunc(loops, polls) {
		return
	}
	// It may yet end by itself, so those that wait for it are in no hang.
	m.waited, m.outlasted, m.standstill.turns = true, true, 0
	if m.wait(); age >= longPoll {
		m.watchdog.reset(true)
	}
}

func (m *monitor) watchesBuffer(loop int) bool { return uniformity.WatchesBuffer(m.loops[loop].in) }

// standstill is what the waiting workgroups of a replay have last seen.
type standstill struct {
	seed             maphash.Seed
	memory, progress uint64
	turns            int // that have ended with those unchanged
}

// OnWait implements engine.Waiter.
func (m *monitor) OnWait(wait func()) { m.wait = wait }

// awaitOthers gives other workgroups a turn, if they could end the loops that this
// one is stuck in, and reports whether they could.
func (m *monitor) awaitOthers(stuck []int) bool {
	if m.alone || !slices.ContainsFunc(stuck, m.watchesBuffer) {
		return false
	}
	s, finished, running := &m.standstill, m.replay.finished(), 0
	for _, other := range m.monitors {
		if other.running {
			running++
		}
	}
	m.waited = true
	var memory uint64
	for _, mem := range m.memories.all {
		if mem.Written {
			memory = 31*memory + maphash.Bytes(s.seed, mem.bytes)
		}
	}
	if progress := 2*finished + uint64(running); memory != s.memory || progress != s.progress {
		s.memory, s.progress, s.turns = memory, progress, 0
	}
	// Later workgroups come in between two rounds.
	if s.turns++; s.turns > 2*running {
		return false
	}
	// Every earlier workgroup has finished, so the first to wait is waiting for a later one.
	if running == 1 {
		m.reliance = m.waitsForLater(stuck[0])
	}
	m.wait()
	m.watchdog.reset(true)
	return true
}

// waitsForLater is the finding for a workgroup that gets out of such a loop.
func (m *monitor) waitsForLater(loop int) *finding {
	who := m.invocation(m.watchdog.latest[loop].invocation)
	describe := func(r *report, f *finding) diag.Diagnostic {
		return r.diagnostic(f.site, "split the dispatch in two; this hangs on a GPU that cannot hold all the workgroups at once",
			"%s waits here for a later workgroup; Vulkan does not promise that it runs meanwhile, though lockstep holds up to %d at once",
			r.name(who), limits.ResidentWorkgroups)
	}
	return &finding{kind: diag.DeviceLimit, site: m.loops[loop].in.Site, group: m.group, describe: describe}
}

// blameLimit gives a hang another cure if there was no room for the workgroups that might have ended it.
func (m *monitor) blameLimit(hang *finding) *finding {
	if describe := hang.describe; m.waited && len(m.monitors) >= limits.ResidentWorkgroups {
		hang.describe = func(r *report, f *finding) diag.Diagnostic {
			d := describe(r, f)
			d.Help = fmt.Sprintf("at most %d workgroups can wait for each other: dispatch fewer, or split the dispatch in two", limits.ResidentWorkgroups)
			return d
		}
	}
	return hang
}
