package check

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/diag"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// runCrowded runs a dispatch that has no allowance as if its sequences had all but
// outgrown the budget, which those of a small program never do.
func runCrowded(ctx context.Context, d *dispatch) {
	if d.lastReaders == nil && d.window.pass == 0 {
		d.budget.spendOnSequences(unheard)
	}
	d.run(ctx)
}

// releasesKept returns how many objects have a sequence at the end of a run.
func releasesKept(d *dispatch) (n int) {
	for _, m := range d.monitors {
		if o := m.orderOf(ir.ClassBuffer); o != nil {
			for _, s := range o.lasting.senders[1:] {
				n += s.users
			}
		}
	}
	return n
}

// Other tests hold the reports of these programs to the oracle.
func TestScoutChangesNoReport(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		program      func(uint64) (*ir.Func, engine.Job)
		seeds, least uint64
	}{"relays": {newRelay, 400, 200}, "litmus": {newLitmus, 1000, 5}} {
		var forgetful uint64
		for seed := range test.seeds * *scale {
			f, job := test.program(seed)
			job.Threads = 1
			k, roomyJob := Compile(f, Options{VulkanModel: true, Describe: describeByInstruction}), cloneJob(job)
			roomy, d := k.newDispatch(&roomyJob, allowance), k.newDispatch(&job, 0)
			want, err := roomy.judge(t.Context())
			if err != nil || roomy.lastReaders != nil {
				t.Fatalf("%s, seed %d: got %v, or a needless scout", name, seed, err)
			}
			for again := true; again; again = d.prepareAnother() {
				runCrowded(t.Context(), d)
			}
			if got, err := d.conclude(t.Context()); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, seed %d: got %+v, %v, want %+v in\n%s", name, seed, got, err, want, f)
			}
			if !reflect.DeepEqual(job.Memory, roomyJob.Memory) {
				t.Fatalf("%s, seed %d: the scout changed the result", name, seed)
			}
			if releasesKept(d) < releasesKept(roomy) {
				forgetful++
			}
		}
		if t.Log(name, forgetful); forgetful < test.least {
			t.Errorf("%s: only %d programs forgot a release", name, forgetful)
		}
	}
}

// A scout judges nothing, so even one that finishes must not pass for a check.
func TestTimeoutAsTheScoutEnds(t *testing.T) {
	expired, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	f := parse(t, `
		store 2, 0, 0, vid buffer flags=coherent
		store 1, group.x, 0, 1 buffer stride=4 flags=atomic scope=device semantics=release orders=buffer`)
	job := engine.Job{Groups: [3]uint32{8, 1, 1}, Memory: [][]byte{nil, make([]byte, 32), make([]byte, 4)}, Threads: 1}
	d := Compile(f, Options{}).newDispatch(&job, 0)
	for runCrowded(t.Context(), d); !d.scouting; runCrowded(t.Context(), d) {
		if !d.prepareAnother() {
			t.Fatal("no scout")
		}
	}
	d.err = expired.Err()
	findings, err := d.conclude(expired)
	admits := slices.ContainsFunc(findings, func(f diag.Diagnostic) bool { return f.Message == "at the timeout, "+unjudged })
	if err != nil || len(findings) != 2 || !admits {
		t.Errorf("got %+v, %v, want the race found before the scout, and a timeout", findings, err)
	}
}
