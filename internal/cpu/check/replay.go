package check

import (
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// replay is a run of a dispatch on the interpreter, under monitors.
type replay struct {
	*dispatch
	*plan
	job      engine.Job
	first    uint64          // workgroup
	only     map[uint64]bool // if set, the workgroups to run, and only up to a finding
	monitors []*monitor
	report   *report
	tracker  *tracker    // if the footprint is wanted
	overflow atomic.Bool // whether the race detector has passed the limit on memory

	followsOverflow bool
	alone           bool // whether no workgroup may make way for later ones
	waited          bool // whether one has
	outlasted       bool // whether one has for no reason but the length of a loop
	standstill      standstill
}

func (d *dispatch) newReplay() *replay {
	r := &replay{dispatch: d, job: *d.job, report: newReport(d.f, d.job, d.options), standstill: standstill{seed: maphash.MakeSeed()}}
	if d.job.Footprint != nil {
		r.tracker = newTracker()
	}
	// Instrumented code that did not get to the end says nothing of the rest.
	r.followsOverflow = d.result.Runs == 0 || d.stalled || slices.ContainsFunc(d.alarms, func(a alarm) bool { return a.kind == diag.NonFinite })
	switch {
	case r.followsOverflow:
		r.plan = d.overflowPlan()
	case r.tracker != nil:
		r.plan = d.trackingPlan()
	default:
		r.plan = d.plan()
	}
	return r
}

// run replays the whole dispatch.
//
// It need not be the execution that the instrumented code saw: racing accesses and
// atomics may come in another order. If that can decide a branch or an address, what
// that code proved of the other memories no longer holds, and a workgroup may hang.
func (r *replay) run(ctx context.Context) error {
	steered := slices.ContainsFunc(r.steeringReads, func(k *race.Kind) bool {
		return k.Region == 0 || r.memories.bindings[k.Region].isWritten()
	})
	mayRace := r.tuning.traced
	for id := range mayRace {
		mayRace[id] = !r.filtered || r.racy && (steered || mayRace[id])
	}
	r.record(mayRace)
	recordsBuffer := slices.ContainsFunc(r.memories.all, func(mem *memory) bool { return mem.Recorded && !mem.Local })
	// A report must not depend on how threads interleave.
	if r.job.Threads = r.threads; mayRace[0] || recordsBuffer || r.tracker != nil || steered && r.hasAtomics() {
		r.job.Threads = 1
	}
	r.result.Replayed = true
	faults, err := r.runMonitors(ctx)
	faults = slices.DeleteFunc(faults, func(f engine.Fault) bool { return ir.IsAdvisory(f.Kind) })
	for _, m := range r.monitors {
		r.report.merge(&m.findings)
	}
	if r.tracker != nil {
		r.tracker.publish(r.dispatch)
	}
	if r.report.addFaults(faults); r.overflow.Load() {
		return r.outOfMemory()
	}
	return err
}

func (k *Kernel) hasAtomics() bool {
	return slices.ContainsFunc(k.model.Kinds, func(k *race.Kind) bool { return k.Atomic })
}

// record has the race detector record some regions. If there is poison, it adds those that speculation may share.
func (r *replay) record(regions []bool) {
	if r.hasPoison() {
		for id, region := range r.f.Regions {
			regions[id] = regions[id] || region.Space == ir.Workgroup
		}
	}
	r.markRecorded(regions)
}

// findLoop runs from a workgroup on, only to see in which loop that stands when ctx ends.
func (r *replay) findLoop(ctx context.Context, first uint64) {
	r.markRecorded(make([]bool, len(r.f.Regions)))
	r.first, r.job.Threads, r.job.Progress, r.alone = first, 1, nil, true
	_, _ = r.runMonitors(ctx) // the buffers are not as they were, so its findings mean nothing
}

func (r *replay) runMonitors(ctx context.Context) ([]engine.Fault, error) {
	pool := engine.Pool{Batch: r.program.Batch(), NewWorker: func() engine.Worker { return r.newMonitor() }}
	return pool.Run(ctx, &r.job)
}

func (r *replay) finished() (groups uint64) {
	for _, m := range r.monitors {
		groups += m.finished
	}
	return groups
}
