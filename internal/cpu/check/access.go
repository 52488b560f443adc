package check

import (
	"iter"

	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// widestAccess is the bytes of a vector of four 64-bit elements.
const widestAccess = 32

// batch is lanes of an access that reach the same number of elements of one region.
type batch struct {
	wave      *interp.Wave
	in        *ir.Instr
	region    ir.RegionID
	base      uint32 // the local index of lane 0
	lanes     []uint32
	addresses []uint32 // for each of lanes
	uniform   bool     // whether those are all the same
	elements  uint32
}

func (b *batch) bytes() uint32 { return b.elements * uint32(b.in.Access.Size) }

func elementsOf(in *ir.Instr) uint32 {
	if in.Op == ir.OpStore {
		return uint32(len(in.Args) - ir.ArgData)
	}
	return uint32(len(in.Results))
}

// batches yields the parts of an access that are in bounds.
func (m *monitor) batches(w *interp.Wave, in *ir.Instr) iter.Seq[*batch] {
	return func(yield func(*batch) bool) {
		for lanes := w.Lanes(); len(lanes) > 0; lanes = lanes[len(m.batch.lanes):] {
			if b := m.nextBatch(w, in, lanes); b.elements > 0 && !yield(b) {
				return
			}
		}
	}
}

// nextBatch returns the longest batch that lanes starts with.
func (m *monitor) nextBatch(w *interp.Wave, in *ir.Instr, lanes []uint32) *batch {
	regions, region := w.Vector(in.Args[ir.ArgRegion])
	if regions != nil {
		region = regions[lanes[0]]
		n := 1
		for n < len(lanes) && regions[lanes[n]] == region {
			n++
		}
		lanes = lanes[:n]
	}
	a, b := in.Access, &m.batch
	*b = batch{wave: w, in: in, region: ir.RegionID(region), base: uint32(w.Base()), elements: elementsOf(in)}
	var size uint64
	if a.Space == ir.Private {
		size = uint64(m.f.Regions[region].Size)
	} else {
		size = uint64(len(w.Memory(a.Space, b.region)))
	}

	t := termsOf(w, in)
	b.uniform = t.index == nil && t.offset == nil
	n := 0
	if span := uint64(b.bytes()); span <= size {
		n = t.fill(m.addresses, lanes, size-span)
	}
	if n == 0 {
		at := min(t.address(lanes[0]), size)
		n, m.addresses[0], b.elements = 1, uint32(at), uint32((size-at)/uint64(a.Size))
	}
	b.lanes, b.addresses = lanes[:n], m.addresses[:n]
	return b
}

// terms is the parts of an address. Those that are uniform are nil, and added to start.
type terms struct {
	start, stride uint64
	index, offset []uint32
}

func termsOf(w *interp.Wave, in *ir.Instr) terms {
	indices, index := w.Vector(in.Args[ir.ArgIndex])
	offsets, offset := w.Vector(in.Args[ir.ArgOffset])
	stride := uint64(in.Access.Stride)
	return terms{uint64(index)*stride + uint64(offset) + uint64(in.Access.Disp), stride, indices, offsets}
}

func (t *terms) address(lane uint32) uint64 {
	at := t.start
	if t.index != nil {
		at += uint64(t.index[lane]) * t.stride
	}
	if t.offset != nil {
		at += uint64(t.offset[lane])
	}
	return at
}

// fill stores the addresses of lanes until one is past last, and returns how many it stored.
func (t *terms) fill(addresses, lanes []uint32, last uint64) int {
	addresses = addresses[:len(lanes)]
	if start, stride, index := t.start, t.stride, t.index; index != nil && t.offset == nil {
		for i, lane := range lanes {
			at := start + uint64(index[lane])*stride
			if at > last {
				return i
			}
			addresses[i] = uint32(at)
		}
		return len(lanes)
	}
	if t.index == nil && t.offset == nil && t.start <= last {
		for i := range addresses {
			addresses[i] = uint32(t.start)
		}
		return len(lanes)
	}
	for i, lane := range lanes {
		at := t.address(lane)
		if at > last {
			return i
		}
		addresses[i] = uint32(at)
	}
	return len(lanes)
}

// access runs before a load, a store or an atomic.
func (m *monitor) access(w *interp.Wave, p *probe) {
	in := p.in
	poison := p.poison && m.beginAccess(w, p)
	shared := p.shared
	if shared && m.window.pass == countingPass {
		m.countInputs(w, in)
	}
	if regions, region := w.Vector(in.Args[ir.ArgRegion]); shared && regions == nil {
		shared = uint64(region) < uint64(len(m.bindings)) && m.bindings[region].memory != nil
	}
	if !poison && !shared {
		return
	}
	for b := range m.batches(w, in) {
		if poison {
			m.movePoison(b)
		}
		if at := m.bindings[b.region]; shared && at.memory != nil {
			m.fenced[m.waveIndex(w)] &^= at.memory.classes
			m.track(b, p.kind, at)
		}
	}
}

// countInputs credits the budget with what an access reads of buffers that nothing writes.
func (m *monitor) countInputs(w *interp.Wave, in *ir.Instr) {
	for b := range m.batches(w, in) {
		if at := m.inputs[b.region]; at.memory != nil {
			m.account(at.memory, b, at.offset, false)
		}
	}
}

// track shows a batch to the screen or the history of its memory.
func (m *monitor) track(b *batch, kind uint32, at binding) {
	mem, k := at.memory, &m.kinds[kind]
	m.fitKnowledge()
	if k.writes && !k.atomic && mem.atomics && m.sequences.lists[mem] != nil {
		for _, address := range b.addresses {
			m.sequences.overwrite(location{mem, at.offset + uint64(address)}, b.bytes())
		}
	}
	switch {
	case mem.settled:
	case mem.recorded:
		m.record(b, kind, at)
	case !m.screen(b, k, at):
		m.doubt(mem)
	}
	m.serial += uint64(len(b.lanes))
}

// afterAtomic orders an atomic after what it acquires, and among what it releases.
func (m *monitor) afterAtomic(w *interp.Wave, p *probe) {
	in := p.in
	m.lastAtomic = in.Site
	for b := range m.batches(w, in) {
		bound := m.bindings[b.region]
		if bound.memory == nil || bound.memory.ignored {
			continue
		}
		for i, lane := range b.lanes {
			kind, a := p.kind, in.Access
			if isCompareExchange(in) && w.Get(in.Result(), lane) != w.Get(in.Args[ir.ArgData+1], lane) {
				if kind = p.failed; a.Flags&ir.RelaxedIfUnequal != 0 {
					a = &ir.Access{Scope: a.Scope}
				}
			}
			k, at := &m.kinds[kind], location{bound.memory, bound.offset + uint64(b.addresses[i])}
			if k.reads && m.sequences.forgot(at) {
				m.giveUp(true)
				return
			}
			for _, o := range m.orders {
				if o != nil && k.reads {
					o.atomicRead(a, k.class, at, b.base+lane)
				}
			}
			if bound.memory.recorded && !bound.memory.settled {
				c := m.newCursor(bound.memory, &bound.memory.heads, b)
				e := m.newEvent(b, kind, &c)
				e.moveTo(i, m.serial)
				m.remember(&e)
				m.close(&c)
			}
			if !k.reads {
				m.sequences.end(at) // only a write that also reads continues it
			}
			for _, o := range m.orders {
				if o != nil && k.writes {
					o.atomicWrite(a, k, at, b.base+lane)
				}
			}
		}
		m.serial += uint64(len(b.lanes))
	}
	for _, o := range m.orders {
		if o != nil {
			o.endAtomic(in.Access)
		}
	}
}

func isCompareExchange(in *ir.Instr) bool {
	return in.Op == ir.OpAtomic && ir.Op(in.Imm) == ir.CompareExchange
}
