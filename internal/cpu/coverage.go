package cpu

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Code calls the host the first time that it takes each edge of a branch, and sets no
// flag itself: threads then only read the flags, and share their cache lines for free.

// Coverage hears of what has run. The public type of the same name implements it.
type Coverage interface {
	Add([]Point)
	// Generation changes when it has forgotten all that.
	Generation() uint64
}

// edges is which of a variant's have been taken.
type edges struct {
	taken []uint32    // a bit for each of lower.Result.Edges
	told  atomic.Bool // whether the Coverage knows of all those

	mu         sync.Mutex
	generation uint64
	outline    *outline
}

func (p *Pipeline) newEdges(r *lower.Result) *edges {
	e := &edges{taken: make([]uint32, (len(r.Edges)+31)/32), outline: newOutline(p.source.Index, p.source.Function, r.Edges)}
	p.options.Coverage.Add(e.outline.points(nil))
	return e
}

// begin readies a job to record its edges in a region.
func (e *edges) begin(c Coverage, job *engine.Job, region ir.RegionID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if generation := c.Generation(); generation != e.generation {
		e.generation = generation
		clear(e.taken)
		e.told.Store(false)
	}
	if job.Trap = e.take; region != 0 {
		job.Memory[region] = unsafe.Slice((*byte)(unsafe.Pointer(&e.taken[0])), 4*len(e.taken))
	}
}

func (e *edges) take(t *engine.Trap) bool {
	word, bits := &e.taken[t.Values[0].At(t.Lanes[0])], uint32(0)
	for _, lane := range t.Lanes {
		bits |= t.Values[1].At(lane)
	}
	if bits&^atomic.LoadUint32(word) != 0 {
		atomic.OrUint32(word, bits)
		e.told.Store(false)
	}
	return true
}

// end follows a dispatch that has run a workgroup.
func (e *edges) end(c Coverage) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.told.Swap(true) {
		c.Add(e.outline.points(func(edge int) bool { return atomic.LoadUint32(&e.taken[edge/32])>>(edge%32)&1 != 0 }))
	}
}
