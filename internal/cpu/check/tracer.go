package check

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// tracer shows the race detector what instrumented code reports, from one thread.
type tracer struct {
	*dispatch
	observer
	started bool
	group   uint64
	known   map[alarm]bool // the races of this run that a replay has explained
	found   *alarm         // the first race that no replay has explained, or a zero alarm for one that the interpreter may have
}

func (d *dispatch) newTracer() *tracer {
	t := &tracer{dispatch: d, known: make(map[alarm]bool)}
	t.observer = d.newObserver(func(r race.Race) {
		a := alarm{diag.DataRace, r.Later.Site, r.Kind.Site}
		if t.found != nil || t.known[a] {
			return
		}
		if t.known[a] = d.isKnownRace(a.site, a.second); !t.known[a] {
			t.found = new(a)
		}
	})
	// Invocations that wait for each other have put their atomics in order.
	if t.detector != nil && len(d.polling()) == 0 {
		t.detector.WatchSchedule()
	}
	return t
}

// trace reports whether the run should go on.
func (t *tracer) trace(call *engine.Trap, trap *instrument.Trap) bool {
	if t.found != nil {
		return false
	}
	if !t.guard.allows(len(call.Lanes), t.options.MemoryLimit) {
		t.exhausted.Store(true)
		return false
	}
	if !t.started || t.group != call.Group {
		t.started, t.group = true, call.Group
		t.detector.Start(call.Group)
	}
	in := trap.Instr
	if trap.Kind == nil {
		t.order(in, call.Base, call.Lanes)
		return true
	}
	a := access{in, call.Base, call.Lanes, call.Values[0], call.Values[1], call.Values[2]}
	if trap.Kind.Atomic {
		t.atomic(&a, trap.Kind, func(lane uint32) bool { return call.Values[3].At(lane) != 0 })
		if t.detector.DependsOnSchedule() {
			t.found = new(alarm)
		}
		return t.found == nil
	}
	for b := range t.batches(&a) {
		if shared := t.locate(b, trap.Kind); shared != nil {
			t.detector.Access(shared, nil)
		}
	}
	return t.found == nil
}
