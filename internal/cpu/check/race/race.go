// Package race is an exact happens-before race detector for the Vulkan memory
// model. It is told of each access, fence and barrier of one thread's workgroups
// as they run, and reports every pair of sites that race in that execution.
//
// It follows the plan of FastTrack and ThreadSanitizer:
//
//  1. Each invocation has a vector clock (clock.go), which says which accesses of
//     the others happen before its next one.
//  2. Barriers and fences (order.go) and atomics (atomic.go) move clocks from a
//     release to an acquire. An atomic object holds them meanwhile (sequence.go).
//  3. Each word of memory has a history of earlier accesses (history.go). A new
//     access races with a conflicting one that its clock does not cover.
//
// Vulkan adds three things to that plan. Each storage class is ordered apart from
// the others, so each has clocks of its own. A release reaches only the
// invocations in its scope. And a write must also be made available and then
// visible (domains.go). Model (model.go) puts a kernel's accesses in those terms.
//
// A dispatch has millions of invocations, so whatever is alike is stored once:
// invocations that have synchronised alike share their clocks, and consecutive
// invocations that touch consecutive words share one record.
package race

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// Memory is bytes that are distinct from those of every other Memory.
type Memory struct {
	ID   int // small, and its own
	Size uint64
	Usage
	// Recorded says that its races are wanted. Otherwise only its atomics matter, for what they order.
	Recorded bool
}

// Batch is lanes of one access that touch the same number of bytes of one memory.
type Batch struct {
	Kind      *Kind
	Memory    *Memory
	Offset    uint64   // in Memory, of address zero
	Base      uint32   // the local index of lane zero
	Lanes     []uint32 // in increasing order
	Addresses []uint32 // for each of Lanes
	Bytes     uint32
}

// Invocation is one of a dispatch.
type Invocation struct {
	Group uint64
	Index uint32 // in its workgroup
}

// Race is an earlier access that nothing orders with one lane of the present batch.
type Race struct {
	Kind    *Kind // of the earlier access
	Who     Invocation
	Address uint64 // in the memory, of a byte that both touch
	Later   *Kind
	Nth     int // the position of the later access in its batch

	time   uint32
	viewer *agent
}

// HappensBefore reports whether the two are ordered in time after all, so that
// only privacy, availability or visibility is at fault.
func (r *Race) HappensBefore() bool {
	return r.viewer.happened.unknown(invocations{r.Who.Group, r.Who.Index, r.Who.Index + 1}, r.time) > r.Who.Index
}

// Detector follows the workgroups of one thread. Races between workgroups are
// found only if it sees all of them.
type Detector struct {
	*Model
	report   func(Race)
	group    uint64
	everyone []uint32 // the local indices

	orders  [3]*order // by storage class; nil if no recorded memory is of it
	shadows []*shadow // by memory

	bufferRecords, localRecords records
	// silentSince is a workgroup from which on no finished one has released to others.
	silentSince uint32
	reported    []uint32 // the kinds that the present access has been found to race with

	// Where workgroups wait for each other, that of another record may not have finished.
	interleaved bool
	host        *Detector // that has the shadows of buffers, if this one has joined it

	contended map[object]contention // see schedule.go
	scheduled bool
}

// NewDetector returns one for the recorded memories of some storage classes. It
// calls report once for each access and each kind of earlier access that races with it.
func NewDetector(m *Model, classes ir.Classes, report func(Race)) *Detector {
	d := &Detector{Model: m, report: report, everyone: make([]uint32, m.f.Invocations())}
	for i := range d.everyone {
		d.everyone[i] = uint32(i)
	}
	for c := range d.orders {
		if classes>>c&1 != 0 {
			d.orders[c] = newOrder(m, 1<<c)
		}
	}
	return d
}

// Join has a new detector follow a workgroup that takes turns with that of host, on one thread.
func (d *Detector) Join(host *Detector) { d.host, d.interleaved, host.interleaved = host, true, true }

func (d *Detector) orderOf(class ir.Classes) *order {
	return d.orders[bits.TrailingZeros8(uint8(class))]
}

// Start begins a workgroup.
func (d *Detector) Start(group uint64) {
	d.group = group
	d.localRecords.reset()
	clear(d.contended)
	for _, s := range d.shadows {
		if s != nil && s.Local {
			s.forgetAccesses()
		}
	}
	for _, o := range d.orders {
		if o != nil {
			d.silentSince = max(d.silentSince, o.silentSince)
			o.start(group)
		}
	}
}

// Fence is an OpFence or an OpSubgroupBarrier of some lanes.
func (d *Detector) Fence(in *ir.Instr, base uint32, lanes []uint32) {
	for _, o := range d.orders {
		switch {
		case o == nil:
		case in.Op == ir.OpFence:
			o.fence(in.Access, base, lanes)
		default:
			o.barrier(in, base, lanes)
		}
	}
}

// Barrier is an OpBarrier that the whole workgroup has reached.
func (d *Detector) Barrier(in *ir.Instr) {
	d.Fence(in, 0, d.everyone)
	clear(d.contended)
}

// Access is a load or store that is not atomic. If done is set, it is called with
// the position of each lane before the next is compared.
func (d *Detector) Access(b *Batch, done func(nth int)) {
	s := d.shadowOf(b.Memory)
	if b.Kind.Writes && s.hasSequences {
		for _, address := range b.Addresses {
			s.endSequences(b.Offset+uint64(address), b.Bytes)
		}
	}
	if !s.Recorded {
		return
	}
	e := d.newEvent(b, b.Kind, s)
	for i := 0; i < len(b.Lanes); i++ {
		e.moveTo(i)
		if done == nil && e.startsBlock() && d.rememberBlock(e) {
			i += blockWords - 1
			continue
		}
		if d.remember(&e); done != nil {
			done(i)
		}
	}
}

// Atomic is one that has just been done. For a compare-exchange, failed says
// whether a lane wrote nothing. EndAtomic must follow the last batch of the instruction.
func (d *Detector) Atomic(b *Batch, access *ir.Access, failed func(lane uint32) bool) {
	s := d.shadowOf(b.Memory)
	for i, lane := range b.Lanes {
		k, a := b.Kind, access
		if k.failed != nil && failed(lane) {
			if k = k.failed; a.Flags&ir.RelaxedIfUnequal != 0 {
				a = &ir.Access{Scope: a.Scope}
			}
		}
		at := object{s, b.Offset + uint64(b.Addresses[i])}
		hadSequence := at.hasSequence()
		for _, o := range d.orders {
			if o != nil && k.Reads {
				o.atomicRead(a, k.Class, at, b.Base+lane)
			}
		}
		if s.Recorded {
			e := d.newEvent(b, k, s)
			e.moveTo(i)
			d.remember(&e)
		}
		if !k.Reads && s.hasSequences {
			s.endSequences(at.address, 1) // only a write that also reads continues one
		}
		for _, o := range d.orders {
			if o != nil && k.Writes {
				o.atomicWrite(a, k, at, b.Base+lane)
			}
		}
		if d.contended != nil {
			d.noteAtomic(at, b.Base+lane, b.Kind.Writes, hadSequence || at.hasSequence())
		}
	}
}

// EndAtomic lets time pass, so that all the lanes of an atomic release at one time.
func (d *Detector) EndAtomic(a *ir.Access) {
	for _, o := range d.orders {
		if o != nil && o.does(a, ir.Release) {
			o.now++
		}
	}
}
