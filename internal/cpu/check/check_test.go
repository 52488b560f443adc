package check

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// parse returns a kernel of 64 invocations with two buffers, in which vid is the global id.
func parse(t *testing.T, body string) *ir.Func {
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

func TestShadowIsSmall(t *testing.T) {
	const size = 1 << 22
	for _, test := range []struct {
		name, body string
		element    uint32
		most       float64 // bytes of shadow for each byte of a buffer
	}{
		{"read only", "v = load 1, vid, 0 buffer stride=4", 4, 0.05},
		{"consecutive words", "store 2, vid, 0, vid buffer stride=4", 4, 1.5},
		{"scattered words", "v = xor vid, 21\nstore 2, v, 0, vid buffer stride=4", 4, 3.5},
		{"consecutive vectors", "store 2, vid, 0, vid, vid, vid, vid buffer stride=16", 16, 1.2},
		{"consecutive bytes", "store 2, vid, 0, vid buffer size=1 stride=1", 1, 2.5},
		{"scattered bytes", "v = xor vid, 21\nstore 2, v, 0, vid buffer size=1 stride=1", 1, 7.5},
	} {
		k := Compile(parse(t, test.body), Options{})
		job := engine.Job{Groups: [3]uint32{size / test.element / 64, 1, 1}, Memory: [][]byte{nil, make([]byte, size), make([]byte, size)}, Threads: 2}
		bytes := allocated(func() {
			if findings, err := k.Run(t.Context(), &job); err != nil || len(findings) > 0 {
				t.Fatal(findings, err)
			}
		})
		if ratio := float64(bytes) / size; ratio > test.most {
			t.Errorf("%s: %.2f bytes of shadow a byte, want at most %v", test.name, ratio, test.most)
		}
	}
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
	k := Compile(parse(t, "store 2, 0, 0, vid buffer flags=atomic scope=device"), Options{})
	job := engine.Job{Groups: [3]uint32{1 << 30, 1, 1}, Memory: [][]byte{nil, nil, make([]byte, 4)}}

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if findings, err := k.Run(ctx, &job); err != nil || len(findings) != 1 || !strings.Contains(findings[0].Message, "of 1073741824 workgroups") {
		t.Errorf("at a deadline: got %+v, %v", findings, err)
	}

	ctx, cancel = context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	if findings, err := k.Run(ctx, &job); !errors.Is(err, context.Canceled) || len(findings) != 0 {
		t.Errorf("when cancelled: got %+v, %v", findings, err)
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

// Time has 32 bits, which the fences of a whole dispatch could use up.
func TestEachWorkgroupHasItsOwnTime(t *testing.T) {
	job := engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: [][]byte{nil, nil, make([]byte, 256)}}
	d := Compile(parse(t, `
		store 2, vid, 0, vid buffer stride=4
		barrier scope=workgroup semantics=acquire|release orders=buffer
		vother = xor vid, 33
		v = load 2, vother, 0 buffer stride=4`), Options{}).newDispatch(&job, allowance)
	d.memories[0].recorded = true
	m := d.newMonitor()
	m.orderOf(ir.ClassBuffer).now = math.MaxUint32
	m.Begin(&job, new(atomic.Uint32))
	if m.Run(0, 1); len(m.findings.list) > 0 {
		t.Error("a false alarm when the time wraps around")
	}
}

func TestUntouchedBytesHaveNoShadow(t *testing.T) {
	k := Compile(parse(t, "store 2, vid, 0, vid buffer stride=4194304"), Options{})
	job := engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: [][]byte{nil, nil, make([]byte, 256<<20)}}
	bytes := allocated(func() {
		if findings, err := k.newDispatch(&job, 0).judge(t.Context()); err != nil || len(findings) > 0 {
			t.Fatal(findings, err)
		}
	})
	if bytes > 64<<10 {
		t.Errorf("64 words take %d bytes", bytes)
	}
}
