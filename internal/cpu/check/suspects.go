package check

import (
	"context"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Instrumented code raises an alarm for poison that only the replay can clear, and idle
// lanes are mostly in a few workgroups at the edge of the data. With no race and no atomic,
// a workgroup does the same whatever the others do. So only those few are replayed, and if
// they have no finding, the instrumented code runs again and ignores its poison.

// mostSuspects bounds the workgroups that are remembered.
const mostSuspects = 1 << 16

// suspects is the workgroups in which a run has raised an alarm for poison.
type suspects struct {
	mu     sync.Mutex
	groups map[uint64]bool
}

func (s *suspects) add(group uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups == nil {
		s.groups = make(map[uint64]bool)
	}
	if len(s.groups) < mostSuspects {
		s.groups[group] = true
	}
}

// clearSuspects follows a run that has finished and been undone. It reports whether all its alarms were false.
func (d *dispatch) clearSuspects(ctx context.Context) bool {
	count := len(d.suspects.groups)
	isOther := func(a alarm) bool { return a.kind != diag.Uninitialized || a.second != 0 }
	if d.cleared || count == 0 || count == mostSuspects || uint64(count) > d.job.NumGroups()/2 ||
		slices.ContainsFunc(d.alarms, isOther) || d.tracer != nil || d.hasAtomics() {
		return false
	}
	r := d.newReplay()
	r.only, r.job.Progress, r.job.Threads, r.alone = d.suspects.groups, nil, min(d.threads, count), true
	if r.tracker != nil {
		r.job.Threads = 1
	}
	r.record(make([]bool, len(d.f.Regions)))
	d.result.Replayed = true
	_, err := r.runMonitors(ctx) // whose faults the run has raised
	d.arena.undo()               // they write what they did in that
	return err == nil && !r.overflow.Load() && !slices.ContainsFunc(r.monitors, (*monitor).hasFindings)
}

func (m *monitor) hasFindings() bool { return len(m.findings.list) > 0 }
