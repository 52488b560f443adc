// Package check runs a kernel on the interpreter and reports what it does wrong.
//
// Races are found in two steps. A screen runs on all cores and tries to prove,
// from barriers alone, that no two invocations conflict. It keeps one
// cell for a word, or for eight that consecutive lanes touch, and names nobody.
// Where the proof fails, the buffers are put back and the dispatch runs again
// with a history of that memory, which the Vulkan memory model judges by vector
// clocks. A buffer with a history is run on one thread, so a report does not
// depend on how threads interleave, and so can be run again for each part of a
// history that is too large to keep at once.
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
	"slices"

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
	return k.newDispatch(job, allowance).judge(ctx)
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
	inputs   []binding // the same, of the buffers that nothing can write
	monitors []*monitor

	budget        budget
	window        window
	bufferHistory history

	scouting    bool
	lastReaders objects // nil until there is a scout

	half     uint8 // the pages of single bytes that the screen is at, if it goes by halves
	attempts int
	report   *report // of the last attempt, and the passes since
	err      error   // of the last run
}

func (k *Kernel) newDispatch(job *engine.Job, allowance int64) *dispatch {
	d := &dispatch{Kernel: k, job: *job, budget: budget{allowance: allowance}, window: window{end: everywhere}}
	if job.Threads <= 0 {
		d.job.Threads = runtime.GOMAXPROCS(0)
	}
	d.job.Threads = int(min(uint64(d.job.Threads), job.NumGroups()))
	d.findMemories()
	return d
}

func (d *dispatch) judge(ctx context.Context) ([]diag.Diagnostic, error) {
	d.run(ctx)
	for d.prepareAnother() {
		d.run(ctx)
	}
	return d.conclude(ctx)
}

// run runs every workgroup once, unless a doubt or ctx stops it.
func (d *dispatch) run(ctx context.Context) {
	pool := engine.Pool{Batch: d.program.Batch(), NewWorker: func() engine.Worker {
		d.monitors = append(d.monitors, d.newMonitor())
		return d.monitors[len(d.monitors)-1]
	}}
	faults, err := pool.Run(ctx, &d.job)
	d.err = err
	if d.scouting {
		return // should time run out, the run that was given up has more to report
	}
	if d.window.pass > 0 {
		for _, m := range d.monitors {
			d.report.mergeRaces(&m.findings) // the first pass saw all the rest
		}
		return
	}
	d.attempts++
	d.report = newReport(d.f, &d.job, d.options)
	for _, m := range d.monitors {
		d.report.merge(&m.findings)
	}
	d.report.addFaults(faults)
}

// prepareAnother reports whether the last run left something to judge, and if so undoes it.
func (d *dispatch) prepareAnother() bool {
	if d.err != nil || !d.escalate() && !d.nextScout() && !d.nextHalf() && !d.nextPass() {
		return false
	}
	for _, m := range d.monitors {
		clear(m.orders[:]) // findings may keep the monitor
		if d.job.Progress != nil {
			d.job.Progress.Add(-m.claimed)
		}
	}
	d.monitors, d.budget.sequences = nil, 0
	d.bufferHistory, d.budget.records = history{}, 0
	return true
}

// escalate reports whether the last run left a doubt, and if so prepares a
// slower one that settles it.
func (d *dispatch) escalate() bool {
	if !slices.ContainsFunc(d.monitors, func(m *monitor) bool { return len(m.suspects) > 0 || m.stalled || m.cramped }) {
		return false
	}
	for _, m := range d.monitors {
		for _, mem := range m.suspects {
			mem.recorded = true
		}
		if m.stalled {
			d.job.Threads = 1
		}
		if m.cramped || d.half != 0 {
			d.half = evenPages
		}
	}
	for _, mem := range d.memories {
		mem.recorded = mem.recorded || d.attempts >= mostAttempts && !mem.ignored
	}
	d.startOver()
	return true
}

// nextHalf reports whether the last run screened only the first half of some buffer, and if so prepares for the second.
func (d *dispatch) nextHalf() bool {
	if d.half != evenPages {
		return false
	}
	d.half = oddPages
	d.startOver()
	return true
}

// startOver undoes a run, and forgets all that it learnt but the last readers.
func (d *dispatch) startOver() {
	d.budget, d.window = budget{allowance: d.budget.allowance, lastReaders: d.budget.lastReaders}, window{end: everywhere}
	serial := slices.ContainsFunc(d.memories, func(mem *memory) bool { return mem.recorded && !mem.local })
	var halved, atomics bool
	for _, mem := range d.memories {
		if mem.local {
			continue
		}
		mem.restore()
		mem.resetShadow()
		mem.releases, atomics = serial && mem.atomics && d.exports, atomics || mem.atomics
		if d.half != 0 && mem.packed && !mem.recorded {
			mem.halve(d.half)
			halved = true
		}
	}
	if !halved {
		d.half = 0
	}
	// Both halves must see one execution. Without atomics, any two agree up to a race, which one half then finds.
	if serial || halved && atomics {
		d.job.Threads = 1
	}
}

// nextPass reports whether the last run gave up part of the history, and if so
// prepares to judge that. It writes the same bytes, so what was preserved still serves.
func (d *dispatch) nextPass() bool {
	if !d.window.advance() {
		return false
	}
	for _, mem := range d.memories {
		if mem.settled = mem.local || !mem.recorded; !mem.local {
			mem.restore()
		}
	}
	for _, in := range d.inputs {
		if in.memory != nil && d.window.pass == countingPass {
			in.memory.recorded = true // so that its ledger has no cells
			in.memory.resetShadow()
		}
	}
	d.budget.endPass()
	d.cutHeads(0)
	return true
}

func (d *dispatch) conclude(ctx context.Context) ([]diag.Diagnostic, error) {
	if d.err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return d.report.diagnostics(), d.err
	}
	if f := d.timeout(); f != nil {
		d.report.add(f)
	}
	return d.report.diagnostics(), nil
}
