package check

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// starved returns a dispatch whose budget is next to nothing, so that a small program outgrows it.
func starved(k *Kernel, job *engine.Job, allowance, slack int64) *dispatch {
	d := k.newDispatch(job, allowance)
	d.budget.slack = slack
	return d
}

func isLimit(err error) bool {
	e, ok := errors.AsType[*diag.Error](err)
	return ok && e.Class == diag.Limit
}

// Other tests hold the reports of these programs to the oracle.
func TestSpansFindTheSameRaces(t *testing.T) {
	t.Parallel()
	fresh := func(program func(uint64) (*ir.Func, engine.Job)) func(uint64) (*ir.Func, func() *engine.Job) {
		return func(seed uint64) (*ir.Func, func() *engine.Job) {
			f, job := program(seed)
			job.Threads = 1
			return f, func() *engine.Job { return new(cloneJob(job)) }
		}
	}
	covered := make(map[string]int) // by programs that were judged to the end
	for name, test := range map[string]struct {
		program func(uint64) (*ir.Func, func() *engine.Job)
		seeds   uint64
	}{"relay": {fresh(newRelay), 1000}, "litmus": {fresh(newLitmus), 2000}, "sprawl": {newSprawl, 100}} {
		for seed := range test.seeds * *scale {
			f, newJob := test.program(seed)
			k := Compile(f, Options{VulkanModel: true, Strict: seed%5 == 0, Describe: describeByInstruction})
			job, roomy := newJob(), newJob()
			want, err := k.Run(t.Context(), roomy)
			if err != nil {
				t.Fatal(err)
			}
			d, used := starved(k, job, []int64{0, 4 << 10, 16 << 10}[seed%3], 200<<(seed/4%5)), make(map[string]bool)
			for again := true; again; again = d.prepareAnother() {
				d.run(t.Context())
				if m := d.monitors[0]; m.outgrown == nil {
					used["spans"] = used["spans"] || d.report.divided
					used["spans of time"] = used["spans of time"] || d.span.times != always
					used["windows in a span"] = used["windows in a span"] || d.report.divided && d.window.first > 0
					used["forgetting"] = used["forgetting"] || m.sequences.forgetful
				}
			}
			got, err := d.conclude(t.Context())
			if isLimit(err) {
				for race := range racesIn(got) {
					if !racesIn(want)[race] {
						t.Fatalf("%s, seed %d: a false race %v before a refusal, in\n%s", name, seed, race, f)
					}
				}
				continue
			}
			if err != nil || !agrees(got, want, d.report.divided) || !reflect.DeepEqual(job.Memory, roomy.Memory) {
				t.Fatalf("%s, seed %d: got %+v, %v, want %+v and the same result in\n%s", name, seed, got, err, want, f)
			}
			used["forgetting too much"] = d.mindful
			for way, was := range used {
				if was {
					covered[way]++
				}
			}
		}
	}
	t.Log(covered)
	for _, way := range []string{"spans", "spans of time", "windows in a span", "forgetting", "forgetting too much"} {
		if covered[way] < 10 {
			t.Errorf("only %d programs had %s", covered[way], way)
		}
	}
}

// flagged is a kernel whose invocations all race on one word, and then release to their own.
func flagged(t *testing.T) (*Kernel, *engine.Job) {
	f := parse(t, `
		store 2, 0, 0, vid buffer flags=coherent
		store 1, vid, 0, 1 buffer stride=4 flags=atomic scope=device semantics=release orders=buffer
		vflag = load 1, 0, 0 buffer stride=4 flags=atomic scope=device semantics=acquire orders=buffer`)
	return Compile(f, Options{}), &engine.Job{Groups: [3]uint32{4, 1, 1}, Memory: [][]byte{nil, make([]byte, 1024), make([]byte, 4)}, Threads: 1}
}

func TestSpansAdmitThatCountsMayFallShort(t *testing.T) {
	k, job := flagged(t)
	findings, err := starved(k, job, 0, 2<<10).judge(t.Context())
	if err != nil || len(findings) != 1 || !strings.Contains(findings[0].Message, "(at least ") {
		t.Errorf("got %+v, %v", findings, err)
	}
}

func TestWhatCannotBeDividedIsRefused(t *testing.T) {
	f := parse(t, `
		store 2, 0, 0, vid buffer flags=coherent
		store 1, vid, 0, 1 buffer stride=4 flags=atomic scope=device semantics=release orders=buffer
		store 2, 0, 0, vid buffer flags=coherent`)
	_, job := flagged(t)
	findings, err := starved(Compile(f, Options{}), job, 0, 0).judge(t.Context())
	if !isLimit(err) || !strings.Contains(err.Error(), "eight times the bytes touched") || len(findings) == 0 {
		t.Fatalf("got %+v, %v", findings, err)
	}
	atomic := f.Body[slices.IndexFunc(f.Body, func(in *ir.Instr) bool { return in.Op.IsAccess() && in.Access.Flags&ir.Atomic != 0 })]
	if got, want := diag.Of(err)[0].Position, f.Sites[atomic.Site].Position; got != want {
		t.Errorf("refused at %v, not at the atomic, %v", got, want)
	}
}

// Whichever run is the last to end, the races of the spans after it are unknown.
func TestTimeoutBetweenSpans(t *testing.T) {
	expired, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	for runs := 2; ; runs++ {
		k, job := flagged(t)
		d := starved(k, job, 0, 2<<10)
		d.run(t.Context())
		for range runs - 1 {
			d.prepareAnother()
			d.run(t.Context())
		}
		d.err = expired.Err()
		findings, err := d.conclude(expired)
		admits := slices.ContainsFunc(findings, func(f diag.Diagnostic) bool { return f.Message == "at the timeout, "+unjudged })
		d.err = nil
		more := d.prepareAnother()
		if err != nil || admits != more || !diag.HasKind(findings, diag.DataRace) {
			t.Fatalf("after %d runs, with more to come: %v, got %+v, %v", runs, more, findings, err)
		}
		if !more {
			if !d.report.divided {
				t.Error("there were no spans")
			}
			return
		}
	}
}
