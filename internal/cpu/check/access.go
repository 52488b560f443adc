package check

import (
	"iter"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// access is a load, a store or an atomic by the active lanes of a wave.
type access struct {
	in                    *ir.Instr
	base                  uint32 // the local index of lane 0
	lanes                 []uint32
	region, index, offset engine.Vector
}

// batch is lanes of an access that reach the same number of elements of one region.
type batch struct {
	in        *ir.Instr
	region    ir.RegionID
	base      uint32
	lanes     []uint32
	addresses []uint32 // for each of lanes
	uniform   bool     // whether those are all the same
	elements  uint32
}

func (b *batch) bytes() uint32 { return b.elements * uint32(b.in.Access.Size) }

// observer turns the accesses of one thread into batches, for its race detector.
type observer struct {
	d        *dispatch
	detector *race.Detector // nil if no memory is recorded
	guard    heapGuard

	batch     batch
	shared    race.Batch
	addresses []uint32
}

func (d *dispatch) newObserver(report func(race.Race)) observer {
	o := observer{d: d, addresses: make([]uint32, d.f.Invocations())}
	if classes := d.memories.recordedClasses(); classes != 0 {
		o.detector = race.NewDetector(d.model, classes, report)
	}
	return o
}

// batches yields the parts of an access that are in bounds.
func (o *observer) batches(a *access) iter.Seq[*batch] {
	return func(yield func(*batch) bool) {
		for lanes := a.lanes; len(lanes) > 0; lanes = lanes[len(o.batch.lanes):] {
			if b := o.nextBatch(a, lanes); b.elements > 0 && !yield(b) {
				return
			}
		}
	}
}

// nextBatch returns the longest batch that lanes starts with.
func (o *observer) nextBatch(a *access, lanes []uint32) *batch {
	region := a.region.At(lanes[0])
	if regions := a.region.Lanes; regions != nil {
		n := 1
		for n < len(lanes) && regions[lanes[n]] == region {
			n++
		}
		lanes = lanes[:n]
	}
	b := &o.batch
	*b = batch{in: a.in, region: ir.RegionID(region), base: a.base, elements: uint32(a.in.Elements())}
	b.uniform = a.index.Lanes == nil && a.offset.Lanes == nil
	size, n := regionSize(o.d.f, o.d.job, a.in.Access.Space, b.region), 0
	if bytes := uint64(b.bytes()); bytes <= size {
		n = a.fill(o.addresses, lanes, size-bytes)
	}
	if n == 0 {
		at := min(a.in.Access.Address(uint64(a.index.At(lanes[0])), uint64(a.offset.At(lanes[0]))), size)
		n, o.addresses[0], b.elements = 1, uint32(at), uint32((size-at)/uint64(a.in.Access.Size))
	}
	b.lanes, b.addresses = lanes[:n], o.addresses[:n]
	return b
}

func regionSize(f *ir.Func, job *engine.Job, space ir.Space, id ir.RegionID) uint64 {
	switch {
	case space == ir.Buffer:
		return uint64(len(job.Region(id)))
	case uint64(id) < uint64(len(f.Regions)) && f.Regions[id].Space == space:
		return uint64(f.Regions[id].Size)
	}
	return 0
}

// fill stores the addresses of lanes until one is past last, and returns how many it stored.
func (a *access) fill(addresses, lanes []uint32, last uint64) int {
	index, offset, stride, disp := a.index, a.offset, uint64(a.in.Access.Stride), uint64(a.in.Access.Disp)
	for i, lane := range lanes {
		at := uint64(index.At(lane))*stride + uint64(offset.At(lane)) + disp
		if at > last {
			return i
		}
		addresses[i] = uint32(at)
	}
	return len(lanes)
}

// locate returns a batch in the detector's terms, or nil if it cannot race or order anything.
func (o *observer) locate(b *batch, k *race.Kind) *race.Batch {
	at := o.d.memories.find(b.region)
	if !at.isWritten() || at.memory.unchecked {
		return nil
	}
	o.shared = race.Batch{Kind: k, Memory: &at.memory.Memory, Offset: at.offset, Base: b.base, Lanes: b.lanes, Addresses: b.addresses, Bytes: b.bytes()}
	return &o.shared
}

// atomic follows one. For a compare-exchange, failed says whether a lane wrote nothing.
func (o *observer) atomic(a *access, k *race.Kind, failed func(lane uint32) bool) {
	for b := range o.batches(a) {
		if shared := o.locate(b, k); shared != nil {
			o.detector.Atomic(shared, a.in.Access, failed)
		}
	}
	o.detector.EndAtomic(a.in.Access)
}

// order follows a fence, or a barrier of either size.
func (o *observer) order(in *ir.Instr, base uint32, lanes []uint32) {
	if in.Op == ir.OpBarrier {
		o.detector.Barrier(in)
	} else {
		o.detector.Fence(in, base, lanes)
	}
}
