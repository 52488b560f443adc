// Package check runs a kernel and reports what it does wrong.
//
// A dispatch first runs as instrumented code (package instrument), on all cores
// and on the JIT where there is one. That code only raises alarms, and nearly always
// raises none. If it does, the buffers are put back from an undo log (shadow.go),
// and the dispatch runs again: with finer instrumentation if that may settle the
// alarm (compiled.go), and otherwise on the interpreter.
//
// That last run is the replay (replay.go), and it alone makes findings. It has the
// exact race detector (package race), the origin of each unset or undefined bit
// (poison.go), the other way of each branch on one (speculate.go), and a watchdog
// for hangs (hang.go).
//
// docs/internals/checker.md has the reasons.
package check

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/uniformity"
	"github.com/lockstep/lockstep/spirv"
)

// Options say how to judge a kernel and how to name its parts.
type Options struct {
	race.Rules
	// Generate optimises a function and makes it ready to run. It may call remake for
	// the function as it was, at any time. The result is closed if it is an io.Closer.
	Generate func(f *ir.Func, remake func() *ir.Func) (engine.Kernel, error)
	// MemoryLimit bounds the bytes that checking one dispatch takes. Zero means half of the machine's.
	MemoryLimit int64
	// Once repeats the findings of an earlier dispatch that raised the same alarms, and so spares a replay.
	Once bool
	// Robustness has the classes of descriptor outside which an access is only a warning.
	Robustness ir.Classes

	// Language is the one that cures are spelt in.
	Language spirv.SourceLanguage
	// Unchecked is a region that is lockstep's own and cannot race, or zero.
	Unchecked ir.RegionID
	// Element, if set, names what a site finds at an address of a Job's memory, such as "tile[3][17]".
	Element func(job *engine.Job, site ir.SiteID, region ir.RegionID, address uint64) string
	// Describe, if set, gives the place and the excerpt for a site.
	Describe func(ir.Site) diag.Note
}

// Kernel is an ir.Func that is ready to be checked, from any number of goroutines at once.
type Kernel struct {
	f       *ir.Func
	options Options
	model   *race.Model
	usage   regionUsage
	inputs  func() []ir.RegionID // of its footprint
	// A replay that tracks allocations may find poison in any load.
	plan, trackingPlan func() *plan
	overflowPlan       func() *plan // serves for either, and follows NaNs and infinities too
	polling            func() map[*ir.Instr]bool
	waits              func() map[*ir.Instr]instrument.Wait
	nestings           func() map[*ir.Instr]nesting
	idle               engine.Spares[dispatch]

	mu        sync.Mutex // guards the rest
	kept      footprints
	learnt    tuning
	variants  []*variant                    // the most recently used first
	explained map[alarm][]*diag.Diagnostic  // with Options.Once: what a replay made of each
	races     map[[2]place]*diag.Diagnostic // and the races that it found, in both orders
}

// Compile prepares f, from which no pass may have taken accesses. Code is made by
// the first dispatch that needs it, since it depends on which buffers overlap.
func Compile(f *ir.Func, o Options) *Kernel {
	o.MemoryLimit = cmp.Or(o.MemoryLimit, alloc.MachineMemory()/2)
	k := &Kernel{f: f, options: o, model: race.NewModel(f, o.Rules), learnt: firstTuning(f)}
	k.usage = usageOf(f, k.model)
	k.plan = sync.OnceValue(func() *plan { return newPlan(f, k.model, instrument.MakesPoison, nil) })
	mayBeUnset := func(in *ir.Instr) bool { return instrument.MakesPoison(in) || in.Op.IsAccess() }
	k.trackingPlan = sync.OnceValue(func() *plan { return newPlan(f, k.model, mayBeUnset, nil) })
	k.overflowPlan = sync.OnceValue(func() *plan { return newPlan(f, k.model, mayBeUnset, instrument.Computed(f)) })
	k.inputs = sync.OnceValue(func() []ir.RegionID { return footprintInputs(f, k.model) })
	k.polling = sync.OnceValue(func() map[*ir.Instr]bool { return uniformity.Polling(f) })
	k.waits = sync.OnceValue(func() map[*ir.Instr]instrument.Wait { return instrument.Waits(f) })
	k.nestings = sync.OnceValue(func() map[*ir.Instr]nesting { return findNestings(f) })
	if o.Once {
		k.explained, k.races = make(map[alarm][]*diag.Diagnostic), make(map[[2]place]*diag.Diagnostic)
	}
	return k
}

// Result is what came of a dispatch.
type Result struct {
	Findings []diag.Diagnostic // in the order of their places
	// Runs counts those of instrumented code, and Replayed says whether the interpreter ran too.
	Runs     int
	Replayed bool
}

// dispatch is the state of one Run. It is kept, so that the next allocates nothing.
type dispatch struct {
	*Kernel
	job       *engine.Job
	threads   int
	memories  memoryMap
	result    Result
	footprint footprint
	compiledRun
}

// Run does one dispatch. If the deadline of ctx passes, that is a finding. If ctx
// ends otherwise, Run returns its cause too.
func (k *Kernel) Run(ctx context.Context, job *engine.Job) (Result, error) {
	if job.NumGroups() == 0 {
		return Result{}, nil
	}
	d := k.idle.Get()
	if d == nil {
		d = &dispatch{Kernel: k}
		d.serveTrap, d.serveSpin = d.trap, d.makesWay
	}
	d.job, d.result = job, Result{}
	d.threads = int(min(uint64(cmp.Or(max(job.Threads, 0), runtime.GOMAXPROCS(0))), job.NumGroups()))
	if d.threads > 1 && len(k.waits()) > 0 { // another thread could end a wait for a later workgroup unnoticed
		d.threads = 1
	}
	d.memories.bind(k, job)
	d.recallFootprint()
	err := d.judge(ctx)
	result := d.result
	d.memories.release()
	d.job, d.result, d.written = nil, Result{}, nil
	k.idle.Put(d)
	return result, err
}

func (d *dispatch) judge(ctx context.Context) error {
	clean, err := d.runCompiled(ctx)
	switch {
	case clean:
		d.publishFootprint()
		for _, f := range d.recurring {
			d.result.Findings = append(d.result.Findings, *f)
		}
		return nil
	case ctx.Err() != nil:
		return d.interrupted(ctx)
	case err != nil:
		return err
	}
	r := d.newReplay()
	if err = r.run(ctx); err != nil && errors.Is(err, context.Cause(ctx)) && isDeadline(ctx) {
		r.addTimeout(r.finished())
		d.result.Findings = r.report.diagnostics()
		return nil
	}
	if d.result.Findings = r.report.diagnostics(); err == nil {
		d.stalled = d.stalled && !r.waited
		d.remember(r.report)
	}
	return err
}

func isDeadline(ctx context.Context) bool { return errors.Is(ctx.Err(), context.DeadlineExceeded) }

// grace is how long the interpreter may run after ctx has ended, to say what the dispatch had come to.
const grace = 500 * time.Millisecond

// interrupted follows a run of instrumented code that ctx stopped.
func (d *dispatch) interrupted(ctx context.Context) error {
	overtime, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	r, finished := d.newReplay(), d.extent.Finished.Load()
	if finished == d.job.NumGroups() { // and undone
		finished = 0
	}
	switch {
	case len(d.alarms) > 0:
		_ = r.run(overtime) // which is expected not to finish
	case isDeadline(ctx) && d.extent.Abandoned() < d.job.NumGroups():
		r.findLoop(overtime, d.extent.Abandoned())
	}
	if !isDeadline(ctx) {
		d.result.Findings = r.report.diagnostics()
		return context.Cause(ctx)
	}
	r.addTimeout(finished)
	d.result.Findings = r.report.diagnostics()
	return nil
}

// remember notes what a whole replay has made of the alarms.
func (d *dispatch) remember(r *report) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.options.Once {
		d.explainAlarms(r)
	}
	// A loop that the replay saw end may be a long one that changes only memory.
	if d.stalled {
		d.learnt.patience = min(d.tuning.patience, 1<<27) << 4
	}
}

// Explain describes the faults of a dispatch that ran without the checker.
func Explain(f *ir.Func, job *engine.Job, faults []engine.Fault, o Options) []diag.Diagnostic {
	r := newReport(f, job, o)
	r.addFaults(faults)
	return r.diagnostics()
}
