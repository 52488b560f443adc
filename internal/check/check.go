// Package check runs a kernel on the interpreter and reports what it does wrong.
//
// Races are found in two steps. A screen runs on all cores and tries to prove,
// from workgroup barriers alone, that no two invocations conflict. It keeps one
// cell for a word, or for eight that consecutive lanes touch, and names nobody.
// Where the proof fails, the buffers are put back and the dispatch runs again
// with a history of that memory, which the Vulkan memory model judges by vector
// clocks. A buffer with a history is run on one thread, so a report does not
// depend on how threads interleave.
//
// Unset and undefined bits, here called poison, travel beside the values that
// can hold them, but only once a workgroup has made some.
//
// Stray indices and pointers are the OpChecks that lowering emits.
package check

import (
	"context"
	"errors"
	"runtime"

	"github.com/lockstep/lockstep/internal/diag"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/interp"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// mostAttempts is how many runs may each find one more memory that needs a
// history, before all memories get one.
const mostAttempts = 4

// Options say how to judge a kernel and how to name its parts.
type Options struct {
	// VulkanModel says that the module uses the Vulkan memory model, not GLSL450.
	VulkanModel bool
	// Strict also reports two idioms that are formally races and work everywhere:
	// a release before a barrier with no acquire after it, and buffers that one
	// workgroup shares without "coherent".
	Strict bool
	// Language is the one that cures are spelt in.
	Language spirv.SourceLanguage
	// Unchecked is a region that is lockstep's own and cannot race, or zero.
	Unchecked ir.RegionID
	// Element, if set, names what a site finds at an address of a Job's memory, such as "tile[3][17]".
	Element func(memory [][]byte, site ir.SiteID, region ir.RegionID, address uint64) string
	// Describe, if set, gives the place and the excerpt for a site.
	Describe func(ir.Site) diag.Note
}

// Kernel is an ir.Func that is ready to be checked, from any number of goroutines at once.
type Kernel struct {
	*plan
	program *interp.Program
}

// Compile prepares f, from which no pass may have taken accesses.
func Compile(f *ir.Func, o Options) *Kernel {
	p := newPlan(f, o)
	return &Kernel{p, interp.Instrument(f, p.watch)}
}

// Run does one dispatch and returns its findings, in the order of their places.
// If the deadline of ctx passes, that is a finding. If ctx ends otherwise, Run
// returns its cause too.
func (k *Kernel) Run(ctx context.Context, job *engine.Job) ([]diag.Diagnostic, error) {
	d := k.newDispatch(job)
	for attempt := 1; ; attempt++ {
		faults, err := d.run(ctx)
		if err == nil && d.escalate(attempt == mostAttempts) {
			continue
		}
		r := newReport(k.f, job, k.options)
		for _, m := range d.monitors {
			r.merge(&m.findings)
		}
		r.addFaults(faults)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			if f := d.timeout(); f != nil {
				r.add(f)
			}
			err = nil
		}
		return r.diagnostics(), err
	}
}

// Explain describes the faults of a dispatch that ran without the checker.
func Explain(f *ir.Func, job *engine.Job, faults []engine.Fault, o Options) []diag.Diagnostic {
	r := newReport(f, job, o)
	r.addFaults(faults)
	return r.diagnostics()
}

// dispatch is the state of one Run that its threads share.
type dispatch struct {
	*Kernel
	job      engine.Job
	memories []*memory
	bindings []binding // by region
	monitors []*monitor
	progress uint64 // of the job, when it began
}

func (k *Kernel) newDispatch(job *engine.Job) *dispatch {
	d := &dispatch{Kernel: k, job: *job}
	if job.Threads <= 0 {
		d.job.Threads = runtime.GOMAXPROCS(0)
	}
	d.job.Threads = int(min(uint64(d.job.Threads), job.NumGroups()))
	if job.Progress != nil {
		d.progress = job.Progress.Load()
	}
	d.findMemories()
	return d
}

func (d *dispatch) run(ctx context.Context) ([]engine.Fault, error) {
	d.monitors = nil
	pool := engine.Pool{Batch: d.program.Batch(), NewWorker: func() engine.Worker {
		d.monitors = append(d.monitors, d.newMonitor())
		return d.monitors[len(d.monitors)-1]
	}}
	return pool.Run(ctx, &d.job)
}

// escalate reports whether the last run left a doubt, and if so prepares a
// slower one that settles it.
func (d *dispatch) escalate(everything bool) bool {
	again := false
	for _, m := range d.monitors {
		for _, mem := range m.suspects {
			mem.recorded, again = true, true
		}
		if m.stalled {
			d.job.Threads, again = 1, true
		}
	}
	if !again {
		return false
	}
	for _, mem := range d.memories {
		mem.recorded = mem.recorded || everything
		if mem.recorded && !mem.local {
			d.job.Threads = 1
		}
		mem.restore()
	}
	if d.job.Progress != nil {
		d.job.Progress.Store(d.progress)
	}
	return true
}
