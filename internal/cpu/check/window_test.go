package check

import (
	"bytes"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

const (
	sprawlBytes = 4 * pageSize
	aliasRegion = 3
)

// sprawling is a few accesses of any width, near the edge of a page, through either of two bindings.
func (g *litmus) sprawling() {
	for range 1 + g.r.IntN(3) {
		g.Site = g.F.AddSite(ir.Site{Instruction: len(g.F.Sites)})
		a := ir.Access{Class: ir.ClassBuffer, Flags: ir.Coherent | ir.NonPrivate, Size: 4, Stride: 4}
		a.Scope, a.Disp = pick(g, ir.ScopeDevice, ir.ScopeWorkgroup), pageSize*(1+g.r.Uint32N(2))-blockBytes*g.r.Uint32N(4)
		count := 1
		if g.r.IntN(8) >= g.care {
			a.Size, count = 1<<g.r.IntN(4), 1+g.r.IntN(4)
			a.Stride, a.Disp = uint32(a.Size)*(1+g.r.Uint32N(4)), a.Disp-uint32(a.Size)*g.r.Uint32N(4)
		}
		local := g.F.Builtin(ir.LocalIndex)
		global := g.Op(ir.OpAdd, local, g.Op(ir.OpMul, g.F.Builtin(ir.GroupX), g.U32(16)))
		index := []ir.Value{local, global, global, g.Op(ir.OpXor, global, g.U32(1<<g.r.IntN(5)))}[g.r.IntN(4)]
		at := ir.Address{Region: g.U32(pick[uint32](g, 1, aliasRegion)), Index: index, Offset: g.U32(0)}
		if g.r.IntN(2) == 0 {
			g.Load(a, at, count)
			continue
		}
		value := []ir.Value{global, g.U32(7)}[g.r.IntN(2)]
		if a.Size == 8 {
			value = g.F.Const(ir.B64, g.r.Uint64N(2))
		}
		g.Store(a, at, slices.Repeat([]ir.Value{value}, count)...)
	}
}

// newSprawl returns a litmus program, and a way to make fresh memory for it.
func newSprawl(seed uint64) (*ir.Func, func() *engine.Job) {
	f, job := buildLitmus(seed, (*litmus).sprawling)
	f.AddRegion(ir.Region{Name: "alias"})
	return f, func() *engine.Job {
		buffer := bytes.Repeat([]byte{0, 0, 0, 0, 1, 2, 3, 4}, sprawlBytes/8)
		return &engine.Job{Groups: job.Groups, Threads: 1, Memory: [][]byte{nil, buffer, nil, buffer[[]int{0, 32, 4, 6}[seed%4]:]}}
	}
}

// grantPages makes some pages of each buffer, which a budget that forces passes could not pay for.
func grantPages(d *dispatch, numbers []uint64) {
	for _, mem := range d.memories {
		for _, number := range numbers {
			for _, t := range []*pagedTree{&mem.ledger, &mem.heads} {
				if !mem.local {
					c := cursor{memory: mem, tree: t, budget: &budget{allowance: allowance}, dense: true}
					c.turnTo(number << pageShift)
					c.leaf.Unlock()
					d.budget.spent.Add(c.budget.spent.Load())
				}
			}
		}
	}
}

// forms returns which of the ways to keep a history d has used.
func forms(d *dispatch) map[string]bool {
	used := make(map[string]bool)
	for _, mem := range d.memories {
		for l := range mem.heads.leaves() {
			if p := l.page; p == nil {
				used["loose entries"] = used["loose entries"] || len(l.loose) > 0
			} else {
				used["lists of words"] = used["lists of words"] || p.heads != nil
				used["lists of blocks"] = used["lists of blocks"] || slices.ContainsFunc(p.blockHeads, func(h uint32) bool { return h != 0 && h != splitHead })
			}
		}
	}
	used["both pages and entries"] = used["loose entries"] && used["lists of words"]
	used["over four passes"] = d.window.pass >= 4
	return used
}

func TestPassesMatchTheOracle(t *testing.T) {
	t.Parallel()
	covered := make(map[string]int) // by passes that gave up part of their window
	for seed := range 400 * *scale {
		f, newJob := newSprawl(seed)
		k := Compile(f, Options{VulkanModel: true, Describe: describeByInstruction})
		want, err := k.Run(t.Context(), newJob())
		unchecked := newJob()
		if races := oracleRaces(t, f, *unchecked, false); err != nil || !maps.Equal(racesIn(want), races) {
			t.Fatalf("seed %d: got races %v, %v, want %v in\n%s", seed, racesIn(want), err, races, f)
		}
		for _, pages := range [][]uint64{nil, {1}, {0, 1, 2, 3}} {
			job := newJob()
			d := k.newDispatch(job, 0)
			for again := true; again; again = d.prepareAnother() {
				grantPages(d, pages)
				d.run(t.Context())
				for form, used := range forms(d) {
					if used && d.window.end != everywhere {
						covered[form]++
					}
				}
			}
			if got, err := d.conclude(t.Context()); err != nil || !agrees(got, want, d.report.divided) {
				t.Fatalf("seed %d, pages %v: got %+v, %v, want %+v in\n%s", seed, pages, got, err, want, f)
			}
			if !reflect.DeepEqual(job.Memory, unchecked.Memory) {
				t.Fatalf("seed %d, pages %v: checking changed the result", seed, pages)
			}
		}
	}
	t.Log(covered)
	for _, form := range []string{"loose entries", "lists of words", "lists of blocks", "both pages and entries", "over four passes"} {
		if covered[form] < 100 {
			t.Errorf("only %d passes had %s", covered[form], form)
		}
	}
}

// crossedStores is a kernel whose workgroups race on every word. The last one then runs a tail.
func crossedStores(t *testing.T, tail string) (*Kernel, *engine.Job) {
	f := parse(t, `
		vat = and vid, 255
		vmixed = xor vat, 21
		store 2, vmixed, 0, vid buffer stride=4
		vlast:bool = eq group.x, 7
		if L1 vlast {
			`+tail+`
		}`)
	job := &engine.Job{Groups: [3]uint32{8, 1, 1}, Memory: [][]byte{nil, nil, make([]byte, 1024)}, Threads: 3}
	return Compile(f, Options{}), job
}

func TestPassesStopAtTheSameHang(t *testing.T) {
	k, job := crossedStores(t, "loop L2 {\nrepeat L2\n}")
	roomy := cloneJob(*job)
	want, _ := k.Run(t.Context(), &roomy)
	d := k.newDispatch(job, 0)
	got, err := d.judge(t.Context())
	if err != nil || d.window.pass == 0 || len(got) != 2 || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(job.Memory, roomy.Memory) {
		t.Errorf("after %d passes, got %+v, %v, want a race and a hang as in %+v", d.window.pass+1, got, err, want)
	}
}

func TestTimeoutAdmitsWhatWasNotJudged(t *testing.T) {
	expired, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	for name, test := range map[string]struct {
		interrupt func(*dispatch)
		want      string
	}{
		"in the first pass":      {func(d *dispatch) { d.monitors[0].finished-- }, "only 7 of 8 workgroups have finished at the timeout; " + unjudged},
		"as the first pass ends": {func(*dispatch) {}, "at the timeout, " + unjudged},
		"in a later pass":        {func(d *dispatch) { d.prepareAnother(); d.run(expired) }, "at the timeout, " + unjudged},
	} {
		k, job := crossedStores(t, "")
		d := k.newDispatch(job, 0)
		for d.run(t.Context()); d.window.end == everywhere && d.prepareAnother(); {
			d.run(t.Context())
		}
		test.interrupt(d)
		d.err = expired.Err()
		findings, err := d.conclude(expired)
		if err != nil || !slices.ContainsFunc(findings, func(f diag.Diagnostic) bool { return f.Message == test.want }) {
			t.Errorf("%s: got %+v, %v, want %q", name, findings, err, test.want)
		}
	}
}

// Other dispatches may be adding to the same counter.
func TestRunningAgainTakesBackOnlyItsOwnProgress(t *testing.T) {
	const others = 1000
	k, job := crossedStores(t, "")
	job.Progress = new(atomic.Uint64)
	d, runs := k.newDispatch(job, 0), uint64(0)
	for again := true; again; again = d.prepareAnother() {
		d.run(t.Context())
		job.Progress.Add(others)
		runs++
	}
	if got, want := job.Progress.Load(), runs*others+job.NumGroups(); got != want || runs < 3 {
		t.Errorf("after %d runs the count is %d, want %d", runs, got, want)
	}
}
