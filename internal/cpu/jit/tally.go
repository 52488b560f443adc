package jit

import (
	"encoding/binary"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/vectorize"
	"github.com/lockstep/lockstep/internal/ir"
)

// maxTally is the largest buffer that each thread copies.
const maxTally = 1 << 20

// beginTallies gives the worker its own copy of each tally where that pays, and
// where no other binding could see the difference.
func (w *worker) beginTallies() {
	invocations := w.job.NumGroups() * uint64(w.f.Invocations())
	for _, t := range w.kernel.Tallies {
		shared, own := w.job.Memory[t.Region], w.tallies[t.Region][:0]
		*at[uint64](w, int(t.Private)) = 0
		if len(shared) <= maxTally && uint64(len(shared)) <= invocations && len(shared)%4 == 0 && !w.isAliased(t) {
			own = slices.Grow(own, len(shared))
			for range len(shared) / 4 {
				own = binary.LittleEndian.AppendUint32(own, t.Op.Identity())
			}
			*at[uint64](w, int(t.Private)) = 1
		}
		w.tallies[t.Region] = own
	}
}

// isAliased reports whether another region overlaps that of t.
func (w *worker) isAliased(t vectorize.Tally) bool {
	shared := w.job.Memory[t.Region]
	end := func(b []byte) uintptr { return addressOf(b) + uintptr(len(b)) }
	for id, other := range w.job.Memory {
		if ir.RegionID(id) != t.Region && addressOf(other) < end(shared) && addressOf(shared) < end(other) {
			return true
		}
	}
	return false
}

// endTallies combines the worker's copies into the caller's buffers.
func (w *worker) endTallies() {
	for _, t := range w.kernel.Tallies {
		shared, own := w.job.Memory[t.Region], w.tallies[t.Region]
		for i := 0; i < len(own); i += 4 {
			if x := binary.LittleEndian.Uint32(own[i:]); x != t.Op.Identity() {
				modify(shared[i:i+4], t.Op, uint64(x), 0)
			}
		}
	}
}
