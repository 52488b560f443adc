package check

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// parse returns a kernel of 64 invocations with two buffers, in which vid is the global id.
func parse(t testing.TB, body string) *ir.Func {
	t.Helper()
	f, err := ir.Parse("test", `func "main" size 64, 1, 1 subgroup 32
		region 1 "in" buffer
		region 2 "out" buffer
		fault 0 out-of-bounds "index {0:s} is not below {1}, nor is {2:f}"
		vfirst = mul group.x, 64
		vid = add vfirst, local.index
		`+body)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// A race in the last workgroup makes the checker run the others twice.
func TestRunningAgainLeavesNoTrace(t *testing.T) {
	const groups = 100
	f := parse(t, `
		vold = load 2, vid, 0 buffer size=1 stride=1
		vnew = add vold, 1
		store 2, vid, 0, vnew buffer size=1 stride=1
		vlast:bool = eq vid, 6399
		if L1 vlast {
			vracy = load 2, 0, 0 buffer size=1
		}`)
	var progress atomic.Uint64
	out := make([]byte, 64*groups)
	findings := mustCheck(t, f, engine.Job{Groups: [3]uint32{groups, 1, 1}, Memory: [][]byte{nil, nil, out}, Threads: 3, Progress: &progress}, Options{})
	if len(findings) != 1 || findings[0].ID != string(diag.DataRace) {
		t.Errorf("got %+v, want one race", findings)
	}
	if string(out) != strings.Repeat("\x01", len(out)) || progress.Load() != groups {
		t.Errorf("after %d workgroups, the buffer is %v", progress.Load(), out)
	}
}

func TestOnlyADeadlineIsAHang(t *testing.T) {
	k := compile(parse(t, "store 2, 0, 0, vid buffer flags=atomic scope=device"), Options{})
	job := engine.Job{Groups: [3]uint32{1 << 30, 1 << 10, 1}, Memory: [][]byte{nil, nil, make([]byte, 4)}}

	var r Result
	var err error
	if !testenv.WithGrowingDeadline(t, func(ctx context.Context) bool {
		r, err = k.Run(ctx, &job)
		return err == nil && len(r.Findings) == 1 && strings.Contains(r.Findings[0].Message, "of 1099511627776 workgroups")
	}) {
		t.Errorf("at a deadline: got %+v, %v", r, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	if r, err := k.Run(ctx, &job); !errors.Is(err, context.Canceled) || len(r.Findings) != 0 {
		t.Errorf("when cancelled: got %+v, %v", r, err)
	}
}

func TestExplain(t *testing.T) {
	f := parse(t, `
		vnegative = sub vid, 1
		vbad:bool = ule 63, vnegative
		check #0 vbad, vnegative, 63, 1.5f
		vlow:bool = ult local.index, 3
		if L1 vlow {
			barrier scope=workgroup
		}`)
	job := &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: make([][]byte, 3)}
	faults, err := interp.Compile(f).Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range Explain(f, job, faults, Options{}) {
		got = append(got, d.ID+": "+d.Message)
	}
	for _, want := range []string{
		"out-of-bounds: index -1 is not below 63, nor is 1.5, in invocation 0 of workgroup 0\n",
		"barrier-divergence: invocation 0 of workgroup 0 reaches a barrier that some of its workgroup does not\n",
	} {
		if !strings.Contains(strings.Join(got, "\n")+"\n", want) {
			t.Errorf("got %q, want %q among them", got, want)
		}
	}
}
