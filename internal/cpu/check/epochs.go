package check

import (
	"iter"

	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// epochs is the screen's time for one memory on one thread, as stamps. They only ever grow.
type epochs struct {
	now        uint64
	since      uint64   // the first after the last workgroup barrier
	bySubgroup []uint64 // the first after the last barrier of each subgroup
}

func (e *epochs) start(mem *memory, group uint64) {
	if mem.local {
		e.now++
	} else {
		e.now = (group + 1) << mem.epochBits
	}
	e.since = e.now
}

// advance reports whether it could start an epoch. One that cannot be counted goes on, which can only raise a doubt.
func (e *epochs) advance(mem *memory) bool {
	if !mem.local && (e.now+1)>>mem.epochBits != e.now>>mem.epochBits {
		return false
	}
	e.now++
	return true
}

// subgroupBarrier tells the screen of one.
func (m *monitor) subgroupBarrier(w *interp.Wave, in *ir.Instr) {
	for i, mem := range m.memories {
		if e := &m.shadows[i].epochs; !mem.recorded && m.plan.orders(in, 0, mem.classes, mem.sharing) && e.advance(mem) {
			for subgroup := range m.wholeSubgroups(w) {
				e.bySubgroup[subgroup] = e.now
			}
		}
	}
}

// wholeSubgroups yields those in which every invocation is active.
func (m *monitor) wholeSubgroups(w *interp.Wave) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		size := m.f.SubgroupSize
		for lanes := w.Lanes(); len(lanes) > 0; {
			first := uint32(w.Base()) + lanes[0]
			n := min(size, uint32(len(m.everyone))-first)
			if first&(size-1) != 0 || int(n) > len(lanes) || lanes[n-1]-lanes[0] != n-1 {
				n = 1
			} else if !yield(first / size) {
				return
			}
			lanes = lanes[n:]
		}
	}
}
