package engine

import (
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/ir"
)

// Trap is a call to the host by some lanes of a wave. It is valid until that returns.
type Trap struct {
	Check  *ir.Instr
	Group  uint64
	Base   uint32   // the local index of lane 0
	Lanes  []uint32 // in increasing order
	Values [4]Vector
}

// Vector is a B32 in each lane.
type Vector struct {
	Lanes   []uint32 // nil if all have the same
	Uniform uint32
}

// At returns the value of one lane.
func (v *Vector) At(lane uint32) uint32 {
	if v.Lanes == nil {
		return v.Uniform
	}
	return v.Lanes[lane]
}

// Extent says how far a dispatch has got, in the batches of workgroups that threads claim.
type Extent struct {
	Started   atomic.Uint64 // which is what has been added to Job.Progress
	Finished  atomic.Uint64
	abandoned atomic.Uint64 // inverted, so that zero is none
}

// Reset prepares for another dispatch.
func (e *Extent) Reset() { *e = Extent{} }

// Abandoned returns the start of the first batch that was stopped, or a number past every workgroup.
func (e *Extent) Abandoned() uint64 { return ^e.abandoned.Load() }

func (e *Extent) add(first, end uint64, finished bool) {
	if e.Started.Add(end - first); finished {
		e.Finished.Add(end - first)
		return
	}
	for old := e.abandoned.Load(); old < ^first && !e.abandoned.CompareAndSwap(old, ^first); {
		old = e.abandoned.Load()
	}
}
