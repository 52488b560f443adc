// Package check runs a kernel on the interpreter and reports what it does wrong.
//
// Races are found in two steps. A screen runs on all cores and tries to prove,
// from barriers alone, that no two invocations conflict. It keeps one
// cell for a word, or for eight that consecutive lanes touch, and names nobody.
// Where the proof fails, the buffers are put back and the dispatch runs again
// with a history of that memory, which the Vulkan memory model judges by vector
// clocks. A buffer with a history is run on one thread, so a report does not
// depend on how threads interleave. A history that is too large to keep at once
// is judged in passes over the same execution: by windows of addresses, and by
// spans of invocations.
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

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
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
	// Strict also reports the idioms that are formally races and work everywhere.
	// docs/checking.md lists them.
	Strict bool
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
	*plan
	program   *interp.Program
	newWorker func(interp.Monitor) engine.Worker
}

// Compile prepares f, from which no pass may have taken accesses.
func Compile(f *ir.Func, o Options) *Kernel {
	p := newPlan(f, o)
	program := interp.Instrument(f, p.watch)
	return &Kernel{p, program, program.NewWorker}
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
	span          span
	mindful       bool // whether a release has been read after it was forgotten
	bufferHistory history

	half     uint8 // the pages of single bytes that the screen is at, if it goes by halves
	attempts int
	report   *report // of the last attempt, and the passes since
	races    *report // of the present span; the same, if that is the whole dispatch
	err      error   // of the last run
}

func (k *Kernel) newDispatch(job *engine.Job, allowance int64) *dispatch {
	d := &dispatch{Kernel: k, job: *job, budget: budget{allowance: allowance, slack: slack}, window: window{end: everywhere}}
	d.span = span{invocations: interval{0, job.NumGroups() * uint64(k.f.Invocations())}, times: always}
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
	if d.window.pass > 0 {
		for _, m := range d.monitors {
			d.races.mergeRaces(&m.findings) // the first pass saw all the rest
		}
		return
	}
	d.attempts++
	d.report = newReport(d.f, &d.job, d.options)
	d.races = d.report
	for _, m := range d.monitors {
		d.report.merge(&m.findings)
	}
	d.report.addFaults(faults)
}

// prepareAnother reports whether the last run left something to judge, and if so undoes it.
func (d *dispatch) prepareAnother() bool {
	if d.err != nil || !d.escalate() && !d.nextHalf() && !d.nextPass() && !d.nextSpan() {
		return false
	}
	for _, m := range d.monitors {
		m.forget() // findings may keep the monitor
		if d.job.Progress != nil {
			d.job.Progress.Add(-m.claimed)
		}
	}
	d.monitors = nil
	return true
}

// escalate reports whether the last run left a doubt, and if so prepares a
// slower one that settles it.
func (d *dispatch) escalate() bool {
	needsOneThread := func(m *monitor) bool { return m.stalled || m.outgrown != nil && len(d.monitors) > 1 }
	if !slices.ContainsFunc(d.monitors, func(m *monitor) bool { return len(m.suspects) > 0 || m.cramped || needsOneThread(m) }) {
		return false
	}
	for _, m := range d.monitors {
		for _, mem := range m.suspects {
			mem.recorded = true
		}
		if needsOneThread(m) {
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

// startOver undoes a first pass, and forgets all that it learnt.
func (d *dispatch) startOver() {
	d.budget, d.window, d.bufferHistory = budget{allowance: d.budget.allowance, slack: d.budget.slack}, window{end: everywhere}, history{}
	if slices.ContainsFunc(d.memories, func(mem *memory) bool { return mem.recorded && !mem.local }) {
		d.job.Threads = 1
	}
	ordered := slices.ContainsFunc(d.memories, func(mem *memory) bool { return mem.recorded })
	var halved, atomics bool
	for _, mem := range d.memories {
		if mem.local {
			continue
		}
		mem.restore()
		mem.resetShadow()
		mem.releases, atomics = ordered && d.job.Threads == 1 && mem.atomics && d.releases, atomics || mem.atomics
		if d.half != 0 && mem.packed && !mem.recorded {
			mem.halve(d.half)
			halved = true
		}
	}
	if !halved {
		d.half = 0
	}
	// Both halves must see one execution. Without atomics, any two agree up to a race, which one half then finds.
	if halved && atomics {
		d.job.Threads = 1
	}
}

// nextPass reports whether the last run gave up part of its window, and if so prepares to judge that.
func (d *dispatch) nextPass() bool {
	if len(d.monitors) != 1 || d.monitors[0].outgrown != nil || !d.window.advance() {
		return false
	}
	d.budget.releasable, d.budget.reserved = 0, d.monitors[0].mostKnown*5/4
	d.preparePass()
	return true
}

// preparePass undoes a run for a later pass. That writes the same bytes, so what was preserved still serves.
func (d *dispatch) preparePass() {
	for _, mem := range d.memories {
		// Workgroup memory is judged whole, in the first window of each span.
		if mem.settled = !mem.recorded || mem.local && d.window.first > 0; !mem.local {
			mem.restore()
		}
	}
	for _, in := range d.inputs {
		if in.memory != nil && d.window.pass == countingPass {
			in.memory.recorded = true // so that its ledger has no cells
			in.memory.resetShadow()
		}
	}
	d.dropHistory()
}

func (d *dispatch) conclude(ctx context.Context) ([]diag.Diagnostic, error) {
	if d.races != d.report {
		d.report.absorb(d.races)
	}
	if d.err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return d.report.diagnostics(), d.err
	}
	if f := d.timeout(); f != nil {
		d.report.add(f)
	}
	return d.report.diagnostics(), nil
}
