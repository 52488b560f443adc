package check

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// alarm is something that instrumented code has noticed at a site.
type alarm struct {
	kind         diag.Kind // of the finding that it may be
	site, second ir.SiteID
}

// endsRun reports whether a run is cut short by a, so that each dispatch must be replayed.
func (a alarm) endsRun() bool { return a.kind == diag.Hang || a.kind == "" }

// isExplained reports whether an earlier replay has followed a, and if so notes its findings. The kernel must be locked.
func (d *dispatch) isExplained(a alarm) bool {
	findings, explained := d.explained[a]
	for _, f := range findings {
		if !slices.ContainsFunc(d.recurring, func(g *diag.Diagnostic) bool { return g.ID == f.ID && g.Note == f.Note }) {
			d.recurring = append(d.recurring, f)
		}
	}
	return explained
}

// raise leaves an alarm for the replay, unless one has explained it. The kernel must be locked.
func (d *dispatch) raise(a alarm) {
	if !d.isExplained(a) && !slices.Contains(d.alarms, a) {
		d.alarms = append(d.alarms, a)
	}
}

// compiledRun is the state of a dispatch's runs of instrumented code.
type compiledRun struct {
	tuning    tuning
	wanted    instrument.Options
	alarms    []alarm            // that are left for the replay
	recurring []*diag.Diagnostic // the findings of those that need none
	// filtered says that some run has ended with a verdict on every memory, and so
	// that only those in tuning.traced can race.
	filtered bool
	racy     bool // whether one of those does
	stalled  bool
	cleared  bool // whether a replay of the suspects has found their poison harmless
	// written is what a whole run has written, if a replay may speculate.
	written map[*memory]interval.Set

	// The rest is of the latest run.
	variant   *variant
	run       engine.Job
	extent    engine.Extent
	serveTrap func(*engine.Trap) bool
	serveSpin func() bool
	spins     atomic.Uint64 // calls of that
	raised    []atomic.Bool // by trap
	suspects  suspects
	shadows
	tracer *tracer
}

// runCompiled runs instrumented code until that raises no alarm, or one that only a
// replay can settle. Then it has put the buffers back.
func (d *dispatch) runCompiled(ctx context.Context) (clean bool, err error) {
	d.mu.Lock()
	d.tuning.set(d.learnt)
	d.mu.Unlock()
	d.alarms, d.recurring, d.filtered, d.racy, d.stalled = d.alarms[:0], d.recurring[:0], false, false, false
	d.cleared = false
	d.extent.Reset()
	for again := !d.sharesReferences(); again; {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if ok, err := d.prepareRun(); !ok {
			return false, err
		}
		d.result.Runs++
		d.spins.Store(0)
		d.extent.Reset()
		start := time.Now()
		faults, err := d.variant.code.Run(ctx, &d.run)
		d.job.Compiling += d.run.Compiling
		finished := d.extent.Finished.Load() == d.job.NumGroups()
		if finished {
			err = nil
		}
		if again = d.review(faults, err == nil); d.exhausted.Load() {
			err = d.outOfMemory()
		}
		if finished && !again && err == nil && d.job.Footprint != nil && len(d.alarms) == 0 {
			if d.footprint.marked {
				d.noteMarking(time.Since(start) - d.run.Compiling)
			}
			again = d.readsUnset()
		}
		clean = err == nil && finished && !again && len(d.alarms) == 0
		if len(d.alarms) > 0 || !clean && err == nil {
			d.undo()
		}
		if finished && !again && err == nil && len(d.alarms) > 0 && d.hasPoison() {
			d.written = d.arena.writtenBytes()
			if again = d.clearSuspects(ctx); again {
				d.cleared = true
			}
		}
		if d.endRun(); err != nil {
			return false, err
		}
	}
	if d.result.Runs > 1 {
		d.keepTuning()
	}
	return clean, nil
}

// hasPoison reports whether a run of the kernel has met any.
func (d *dispatch) hasPoison() bool {
	return d.tuning.propagate || slices.ContainsFunc(d.alarms, func(a alarm) bool { return a.kind == diag.Uninitialized })
}

// prepareRun reports whether instrumented code can run the dispatch.
func (d *dispatch) prepareRun() (ok bool, err error) {
	d.chooseOptions()
	if d.variant, err = d.findVariant(); err != nil || d.variant.code == nil {
		return false, err
	}
	d.run = engine.Job{
		Groups: d.job.Groups, Base: d.job.Base, Memory: d.run.Memory, Slots: d.job.Slots, Workers: d.job.Workers,
		Threads: d.threads, Robust: d.job.Robust, Progress: d.job.Progress, Extent: &d.extent, Trap: d.serveTrap,
		Order: d.job.Order, MakesWay: d.serveSpin,
	}
	filtersBuffers := slices.ContainsFunc(d.wanted.Memories, func(m instrument.Memory) bool {
		return m.Mode == instrument.Filtered && !m.Local && m.Plain
	})
	if filtersBuffers && d.job.NumGroups() > instrument.MostInvocations {
		return false, nil
	}
	if d.wanted.Traces() {
		d.tracer = d.newTracer()
	}
	if d.tracer != nil || d.wanted.Huge && filtersBuffers {
		d.run.Threads = 1
	}
	d.raised = slices.Grow(d.raised[:0], len(d.variant.Traps))[:len(d.variant.Traps)]
	clear(d.raised)
	return d.placeShadows()
}

// trap serves a call from instrumented code, and reports whether the run should go on.
func (d *dispatch) trap(t *engine.Trap) bool {
	if t.Check.Imm < d.variant.FirstTrap {
		return d.job.Trap(t)
	}
	id := t.Check.Imm - d.variant.FirstTrap
	switch trap := &d.variant.Traps[id]; trap.Reason {
	case instrument.Bind:
		return d.bindRegions(t)
	case instrument.CommitRead:
		return d.commitPages(t, trap.Region == 0, instrument.Readable)
	case instrument.CommitWrite:
		return d.commitPages(t, trap.Region == 0, instrument.Writable)
	case instrument.Trace:
		return d.tracer.trace(t, trap)
	default:
		if !d.raised[id].Load() {
			d.raised[id].Store(true)
		}
		if trap.Reason == instrument.Poison && d.variant.options.Propagate {
			d.suspects.add(t.Group)
		}
		return trap.Reason != instrument.Stall && trap.Reason != instrument.Misaligned
	}
}

// review sorts out what a run has raised. It reports whether another, with the tuning
// or the threads that it has changed, may settle some of that.
func (d *dispatch) review(faults []engine.Fault, ended bool) (again bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.spins.Load() > spinsDenied { // it may need turns, which a replay on several threads does not give
		d.threads = 1
	}
	// An alarm of the filter stands only if the race detector bears it out.
	if d.racy = d.tracer != nil && d.tracer.found != nil; d.racy {
		d.raise(*d.tracer.found)
		return false
	}
	d.alarms = d.alarms[:0]
	whole, contended := ended, false
	for _, f := range faults {
		d.raise(alarm{kind: f.Kind, site: f.Instr.Site})
		whole = whole && f.Kind != diag.BarrierDivergence
	}
	for id, trap := range d.variant.Traps {
		switch reason := trap.Reason; {
		case !d.raised[id].Load():
		case reason == instrument.MayRace:
			d.raise(alarm{kind: diag.DataRace, site: trap.Site})
			d.tuning.traced[d.representative(trap.Region)], again = true, true
		case reason == instrument.Contended:
			contended = true
		case reason == instrument.Misaligned:
			d.tuning.unaligned, again, whole = true, true, false
		case reason == instrument.Poison && !d.variant.options.Propagate:
			d.tuning.propagate, again = true, true
			d.raise(alarm{kind: diag.Uninitialized})
		case reason == instrument.Poison && !d.cleared:
			d.raise(alarm{kind: diag.Uninitialized, site: trap.Site})
		case reason == instrument.NonFinite:
			d.raise(alarm{kind: diag.NonFinite, site: trap.Site})
		case reason == instrument.MinusInfinity:
			d.raise(alarm{kind: diag.NonFinite, site: trap.Site, second: trap.Site})
		case reason == instrument.Stall:
			// It may be waiting for a thread that has no core.
			d.stalled, contended, whole = d.run.Threads == 1, true, false
			d.raise(alarm{kind: diag.Hang, site: trap.Site})
		}
	}
	if d.cramped.Load() {
		d.tuning.arenaRoom, again, whole = 4*d.tuning.arenaRoom, true, false
	}
	if d.run.Threads > 1 && ended && (contended || whole && d.checksum() != d.arena.sweep(&d.run, sumFlags)) {
		d.threads, again, whole = 1, true, false
	}
	if d.hasWrittenInput() {
		d.tuning.writesInputs, again, whole = true, true, false
	}
	d.filtered = d.filtered || whole
	return again
}

// representative returns the region under which the tuning knows another.
func (d *dispatch) representative(id ir.RegionID) ir.RegionID {
	if d.usage.isDynamic() && d.f.Regions[id].Space == ir.Buffer {
		return 0
	}
	return id
}

func (d *dispatch) undo() {
	d.arena.undo()
	if d.job.Progress != nil {
		d.job.Progress.Add(-d.extent.Started.Swap(0))
	}
}

func (d *dispatch) endRun() {
	d.releaseShadows()
	clear(d.run.Memory)
	clear(d.suspects.groups)
	d.run, d.tracer = engine.Job{Memory: d.run.Memory}, nil
}

// keepTuning spares later dispatches the runs that this one has wasted. Tracing is
// slow, so memory in which it has found a new race stays with the filter.
func (d *dispatch) keepTuning() {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := &d.learnt
	t.propagate, t.unaligned = t.propagate || d.tuning.propagate, t.unaligned || d.tuning.unaligned
	t.writesInputs, t.arenaRoom = t.writesInputs || d.tuning.writesInputs, max(t.arenaRoom, d.tuning.arenaRoom)
	for id, traced := range d.tuning.traced {
		t.traced[id] = t.traced[id] || traced && !d.racy
	}
}
