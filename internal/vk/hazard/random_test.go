package hazard

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/vk"
)

var sequences = flag.Int("sequences", 3000, "how many random sequences to compare with the oracle")

// trial gives one random sequence to a tracker and to the oracle.
type trial struct {
	*rand.Rand
	oracle
	tracker *Tracker
	memory  Memory
	queues  int
	step    int
	log     []string
	usual   Barrier // is given again and again

	signals  []signalled
	events   []eventSet
	observed []place // by the host
}

type signalled struct {
	*Signal
	scopes []place // its own, and those of the signals before it
}

type eventSet struct {
	*Event
	place
}

func pick[T any](r *trial, all ...T) T { return all[r.IntN(len(all))] }

// bytes returns some of six pieces, which straddle the tracker's blocks.
func (r *trial) bytes() (bits uint64, set interval.Set) {
	const piece = blockBytes * 2 / 3
	bits = pick(r, 1<<r.IntN(6), 3<<r.IntN(5), r.Uint64N(64), 63)
	for i := range 6 {
		set = set.Append(i*piece, (i+int(bits>>i&1))*piece)
	}
	return bits, set
}

func (r *trial) stages() uint64 {
	one := func() uint64 {
		return pick[uint64](r, 0, stIndirect, stVertex, stFragment, stCompute, stCompute, stCompute, stCopy, stClear, stTransfer, stTransfer, stTop, stBottom, stAll, stAll)
	}
	return one() | pick(r, 0, one())
}

func (r *trial) scope() Scope {
	return Scope{r.stages(), pick[uint64](r, 0, acRead, acWrite, acRead|acWrite, acAll, acAll, vk.Access2MemoryWriteBit, vk.Access2ShaderStorageReadBit,
		vk.Access2TransferReadBit|vk.Access2TransferWriteBit, vk.Access2UniformReadBit|vk.Access2IndirectCommandReadBit)}
}

func (r *trial) note(format string, args ...any) { r.log = append(r.log, fmt.Sprintf(format, args...)) }

// access makes one that the oracle finds no fault with, if it can, and asks the tracker of each that it tries.
func (r *trial) access(q *Queue) (got, want bool) {
	for try := 0; ; try++ {
		u := pick(r, IndirectRead, UniformRead, StorageRead, StorageRead, StorageWrite, StorageWrite, CopyRead, CopyWrite, ClearWrite)
		bits, bytes := r.bytes()
		a := &access{place: place{q.index, r.step, kinds[u].Stages}, usage: u, bytes: bits, atomic: (u == StorageRead || u == StorageWrite) && r.IntN(3) == 0}
		want = r.races(a)
		op := &operation{Side: Side{Usage: u}, atomic: a.atomic}
		got = len(r.memory.check(nil, bytes, op, func(e *entry) Lack { return q.lacks(e, u) })) > 0
		if got != want || !want || try == 8 && r.IntN(8) == 0 {
			r.note("queue %d: %+v", q.index, *a)
			r.accesses = append(r.accesses, a)
			return len(q.Run([]Access{{&r.memory, bytes, u, a.atomic, nil}})) > 0, want
		}
		if try == 8 {
			return false, false
		}
	}
}

func (r *trial) barrier(q *Queue, waits bool) (got, want bool) {
	from := eventSet{place: place{q.index, r.step, ^uint64(0)}}
	if waits {
		if from = pick(r, r.events...); from.queue != q.index {
			return false, false
		}
	}
	var barriers []Barrier
	var transition *access
	count := 1 + r.IntN(3)
	for i := range count {
		b := Barrier{Src: r.scope(), Dst: r.scope()}
		if i > 0 && r.IntN(2) == 0 {
			b.Src.Stages, b.Dst.Stages = barriers[0].Src.Stages, barriers[0].Dst.Stages
		}
		if r.IntN(4) == 0 {
			b = r.usual
		}
		d := &dependency{
			first: place{q.index, from.step, from.stages & withEarlier(b.Src.Stages)}, second: place{q.index, r.step, withLater(b.Dst.Stages)},
			src: b.Src, dst: b.Dst, bytes: 63, global: r.IntN(2) == 0,
		}
		if !d.global {
			b.Memory = &r.memory
			if d.bytes, b.Bytes = r.bytes(); i == count-1 && r.IntN(8) == 0 {
				b.Transition, transition = "transition", &access{place: d.second, usage: LayoutTransition, bytes: d.bytes, barrier: d}
			}
		}
		r.note("queue %d: %+v, transition %v", q.index, *d, b.Transition)
		barriers, r.dependencies = append(barriers, b), append(r.dependencies, d)
	}
	if transition != nil {
		want, r.accesses = r.races(transition), append(r.accesses, transition)
	}
	if waits {
		return len(q.WaitEvents([]*Event{from.Event}, barriers)) > 0, want
	}
	return len(q.Barrier(barriers)) > 0, want
}

func (r *trial) wait(scopes []place, second place) {
	for _, first := range scopes {
		r.dependencies = append(r.dependencies, &dependency{first: first, second: second, semaphore: true})
	}
}

func (r *trial) next() (got, want bool) {
	r.step++
	q := r.tracker.Queue(r.IntN(r.queues))
	switch n := r.IntN(22); {
	case n < 8:
		return r.access(q)
	case n < 16:
		return r.barrier(q, n >= 14 && len(r.events) > 0)
	case n == 16:
		stages := r.stages()
		r.events = append(r.events, eventSet{q.SetEvent(stages), place{q.index, r.step, withEarlier(stages)}})
	case n < 19 || len(r.signals) == 0:
		stages := r.stages()
		s := signalled{q.Signal(stages), []place{{q.index, r.step, withEarlier(stages)}}}
		for _, earlier := range r.signals {
			if earlier.scopes[0].queue == q.index {
				s.scopes = append(s.scopes, earlier.scopes[0])
			}
		}
		r.signals = append(r.signals, s)
		r.note("signal %v", s.scopes[0])
	case n == 19:
		s, stages := pick(r, r.signals...), r.stages()
		q.Wait(s.Signal, stages)
		r.wait(s.scopes, place{q.index, r.step, withLater(stages)})
		r.note("queue %d: step %d waits at %#x for %v", q.index, r.step, stages, s.scopes[0])
	case n == 20:
		s := pick(r, r.signals...)
		r.tracker.Observe(s.Signal)
		r.observed = append(r.observed, s.scopes...)
		r.note("the host waits for %v", s.scopes[0])
	default:
		q.End()
		q.Submit()
		q.Begin()
		r.wait(r.observed, place{q.index, r.step, withLater(stAll)})
		r.note("queue %d: step %d submits", q.index, r.step)
	}
	return false, false
}

func TestRandomSequencesAgreeWithTheOracle(t *testing.T) {
	hazards, accesses := 0, 0
	for seed := range *sequences {
		r := &trial{Rand: rand.New(rand.NewPCG(uint64(seed), 21)), tracker: New(), queues: 1 + seed%3}
		r.usual = Barrier{Src: r.scope(), Dst: r.scope()}
		for i := range r.queues {
			r.tracker.Queue(i).Submit()
		}
		for range 60 {
			got, want := r.next()
			if got != want {
				t.Fatalf("seed %d: the tracker says %v and the oracle %v of the last of\n%s", seed, got, want, strings.Join(r.log, "\n"))
			}
			if want {
				hazards++
				break
			}
		}
		accesses += len(r.accesses)
	}
	if hazards < *sequences/4 || accesses < 5**sequences {
		t.Errorf("the sequences are too plain: %d hazards and %d accesses", hazards, accesses)
	}
}
