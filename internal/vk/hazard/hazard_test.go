package hazard

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/internal/base/interval"
)

var writeToRead = []Barrier{{Src: Scope{stCompute, acWrite}, Dst: Scope{stCompute, acRead}}}

// pingPong runs dispatches that each read what the one before wrote, with nothing for the host to wait for.
func pingPong(q *Queue, m *Memory, n int) (hazards int) {
	for i := range n {
		from, to := interval.Of(i%2*256, i%2*256+256), interval.Of(256-i%2*256, 512-i%2*256)
		hazards += len(q.Run([]Access{{Memory: m, Bytes: from, Usage: StorageRead}, {Memory: m, Bytes: to, Usage: StorageWrite}}))
		q.Barrier(writeToRead)
	}
	return hazards
}

func TestHistoryDoesNotGrow(t *testing.T) {
	tracker, m := New(), new(Memory)
	q := tracker.Queue(0)
	if hazards := pingPong(q, m, 1000); hazards != 0 || len(m.blocks[0].entries) > 4 {
		t.Errorf("%d hazards and %d entries", hazards, len(m.blocks[0].entries))
	}
	for i := range 1000 {
		tracker.Observe(q.Signal(stAll))
		q.Submit()
		q.Begin()
		q.Run([]Access{{Memory: m, Bytes: interval.Of(4*i, 4*i+4), Usage: ClearWrite}})
		q.End()
	}
	if len(m.blocks[0].entries) != 1 {
		t.Errorf("%d entries are kept of what the host has waited for", len(m.blocks[0].entries))
	}
}

func TestAWaitAfterASubmissionDoesNotOrderIt(t *testing.T) {
	tracker, write := New(), []Access{{Memory: new(Memory), Bytes: interval.Of(8, 3*blockBytes), Usage: CopyWrite}}
	q := tracker.Queue(0)
	q.Submit()
	q.Submit()
	q.Begin()
	q.Run(write)
	q.End()
	tracker.Observe(q.Signal(stAll))
	q.Begin()
	if found := q.Run(write); len(found) != 1 || found[0].Bytes != write[0].Bytes[0] || found[0].Name() != "write after write" {
		t.Errorf("found %+v", found)
	}
}

func TestTimeline(t *testing.T) {
	var line Timeline
	a, b := new(Signal), new(Signal)
	line.Add(2, a)
	line.Add(5, b)
	if line.At(2) != a || line.At(3) != b || line.At(6) != nil {
		t.Error("a wait must end at the first signal that reaches its value")
	}
}

// appending runs dispatches that each write the next piece of a buffer, with a barrier on all of it.
func appending(q *Queue, m *Memory, n int) (hazards int) {
	barrier := []Barrier{{Src: writeToRead[0].Src, Dst: writeToRead[0].Dst, Memory: m, Bytes: interval.Of(0, 256*n)}}
	for i := range n {
		hazards += len(q.Run([]Access{{Memory: m, Bytes: interval.Of(256*i, 256*i+256), Usage: StorageWrite}}))
		q.Barrier(barrier)
	}
	return hazards
}

func BenchmarkCommands(b *testing.B) {
	for name, run := range map[string]func(*Queue, *Memory, int) int{"ping-pong": pingPong, "appending": appending} {
		for _, n := range []int{1000, 100_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					run(New().Queue(0), new(Memory), n)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/dispatch")
			})
		}
	}
}
