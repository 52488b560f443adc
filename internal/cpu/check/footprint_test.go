package check

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/testing/randprog"
)

// owned returns a job whose buffers have each been copied to an allocation, at an offset, and that wants its footprint.
func owned(job engine.Job, offset int) engine.Job {
	job = cloneJob(job)
	job.Owners, job.Footprint = make([]*engine.Allocation, len(job.Memory)), new(engine.Footprint)
	for id, bytes := range job.Memory {
		if len(bytes) > 0 {
			job.Owners[id] = &engine.Allocation{Bytes: append(make([]byte, offset), bytes...), Slot: uint32(id)}
			job.Memory[id] = job.Owners[id].Bytes[offset:]
		}
	}
	return job
}

// touched is the bytes that a job has written, and those that it has only read, by slot.
type touched struct{ written, read map[uint32]interval.Set }

func touchedBy(job engine.Job) touched {
	t := touched{make(map[uint32]interval.Set), make(map[uint32]interval.Set)}
	for _, a := range *job.Footprint {
		if slot := a.Owner.Slot; a.Write {
			t.written[slot] = t.written[slot].Union(a.Bytes)
		} else {
			t.read[slot] = t.read[slot].Union(a.Bytes)
		}
	}
	for slot, bytes := range t.read {
		if t.read[slot] = bytes.Subtract(t.written[slot]); len(t.read[slot]) == 0 {
			delete(t.read, slot)
		}
	}
	return t
}

func TestFootprintsAgreeWithTheInterpreter(t *testing.T) {
	t.Parallel()
	for seed := range 60 * *scale {
		f, job := lowerRandom(t, seed, randprog.Options{Statements: 30})
		k := compile(f, Options{})
		for _, offset := range []int{0, 64} {
			got, want := owned(job, offset), owned(job, offset)
			mustRun(t, replayOnly(f, Options{}), want)
			if r := mustRun(t, k, got); r.Replayed || !reflect.DeepEqual(touchedBy(got), touchedBy(want)) {
				t.Fatalf("seed %d: got %+v, %v, want %v", seed, r, touchedBy(got), touchedBy(want))
			}
		}
	}
}

// A word of one buffer decides which of the other is written, in each of the ways that it can.
func TestFootprintIsKeptByAllThatDecidesIt(t *testing.T) {
	for name, body := range map[string]string{
		"an address": "store 2, vword, 0, 1 buffer stride=4",
		"a branch":   "vset:bool = ne vword, 0\nif L1 vset {\nstore 2, 1, 0, 1 buffer stride=4\n} else {\nstore 2, 0, 0, 1 buffer\n}",
		"a count":    "vn = loop L1 vi = 0 {\nvend:bool = eq vi, vword\nif L2 vend {\nexit L1 vi\n}\nvj = add vi, 1\nrepeat L1 vj\n}\nstore 2, vn, 0, 1 buffer stride=4",
		"an exit":    "block L1 {\nvset:bool = ne vword, 0\nif L2 vset {\nstore 2, 1, 0, 1 buffer stride=4\nexit L1\n}\nstore 2, 0, 0, 1 buffer\n}",
	} {
		k := compile(parse(t, "vleads:bool = eq vid, 0\nif L0 vleads {\nvword = load 1, 0, 0 buffer\n"+body+"\n}"), Options{})
		for _, word := range []int{0, 1, 0, 1} {
			job := owned(jobOf(1, []byte{byte(word), 0, 0, 0}, make([]byte, 8)), 0)
			if mustRun(t, k, job); !reflect.DeepEqual(touchedBy(job).written[2], interval.Of(4*word, 4*word+4)) {
				t.Errorf("%s: got %v for the word %d", name, touchedBy(job), word)
			}
		}
		if len(k.kept.byKey) != 2 {
			t.Errorf("%s: %d footprints are kept", name, len(k.kept.byKey))
		}
	}
}

func TestKeptFootprintAllocatesNothing(t *testing.T) {
	k := compile(parse(t, "v = load 1, vid, 0 buffer stride=4\nstore 2, vid, 0, v buffer stride=4"), Options{})
	job := owned(jobOf(1, make([]byte, 256), make([]byte, 256)), 64)
	for len(k.variants) < 2 { // until it has code without marks
		mustRun(t, k, job)
	}
	if n := testing.AllocsPerRun(20, func() {
		*job.Footprint = (*job.Footprint)[:0]
		if _, err := k.Run(context.Background(), &job); err != nil || len(*job.Footprint) != 2 {
			t.Fatal(err, job.Footprint)
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestFootprintThroughAddresses(t *testing.T) {
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		job := jobOf(2, nil, nil)
		job.Slots, job.Footprint = heapOf(t, 4, 4096), new(engine.Footprint)
		mustRun(t, compileFor(isa, parse(t, "v = load 0x80000000, 3, 0 buffer stride=4\nvslot = add group.x, 2"+throughAddress), Options{}), job)
		want := touched{map[uint32]interval.Set{2: interval.Of(0, 256), 3: interval.Of(0, 256)}, map[uint32]interval.Set{0: interval.Of(12, 16)}}
		if got := touchedBy(job); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

// Both buffers start unset, but for the first half of the input.
func TestUnsetBytesOfAllocations(t *testing.T) {
	const read = "v = load 1, vid, 0 buffer stride=4\n"
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		for name, test := range map[string]struct {
			body     string
			finding  string
			replayed bool
			unset    interval.Set // of the output, afterwards
		}{
			"set half":      {"vi = and vid, 31\nv = load 1, vi, 0 buffer stride=4\nvsum = add v, 1\nstore 2, vid, 0, vsum buffer stride=4", "", false, nil},
			"copy":          {read + "store 2, vid, 0, v buffer stride=4", "", true, interval.Of(128, 256)},
			"sum":           {read + "vsum = add v, 1\nstore 2, vid, 0, vsum buffer stride=4", "is written out", true, nil},
			"branch":        {read + "vzero:bool = eq v, 0\nif L1 vzero {\nfence scope=device\n}", "decides a branch", true, interval.Of(0, 256)},
			"counter":       {"v = atomic add 2, 0, 0, 1 buffer flags=atomic scope=device", "is written out", true, interval.Of(4, 256)},
			"in place":      {"v = load 2, vid, 0 buffer stride=4\nvsum = add v, 1\nstore 2, vid, 0, vsum buffer stride=4", "is written out", true, nil},
			"written first": {"store 2, vid, 0, 1 buffer stride=4\nv = load 2, vid, 0 buffer stride=4\nvsum = add v, 1\nstore 2, vid, 0, vsum buffer stride=4", "", false, nil},
		} {
			job := owned(jobOf(1, make([]byte, 256), make([]byte, 256)), 0)
			for _, a := range job.Owners[1:] {
				a.Unset = engine.NewUnset(a.Bytes)
				a.Unset.Expose(interval.Of(0, 256))
			}
			clear(job.Memory[1][:128])
			r := mustRun(t, compileFor(isa, parse(t, test.body), Options{}), job)
			found := len(r.Findings) == 1 && strings.Contains(r.Findings[0].Message, test.finding)
			if unset := job.Owners[2].Unset.Within(interval.Of(0, 256)); found != (test.finding != "") || r.Replayed != test.replayed || !reflect.DeepEqual(unset, test.unset) {
				t.Errorf("%s: got %+v, and %v unset", name, r, unset)
			}
		}
	})
}

// What the host has written is learnt from the bytes as they were before the dispatch.
func TestUpdatingTheHostsBytesInPlace(t *testing.T) {
	job := owned(jobOf(1, nil, make([]byte, 256)), 0)
	a := job.Owners[2]
	a.Unset = engine.NewUnset(a.Bytes)
	a.Unset.Expose(interval.Of(0, 256))
	clear(a.Bytes)
	k := compile(parse(t, "v = load 2, vid, 0 buffer stride=4\nvsum = add v, 1\nstore 2, vid, 0, vsum buffer stride=4"), Options{})
	if r := mustRun(t, k, job); r.Replayed || a.Bytes[0] != 1 {
		t.Errorf("got %+v and %v", r, a.Bytes)
	}
}
