package check

import (
	"cmp"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep/internal/ir"
)

// memory is bytes that something may write: a Workgroup region, or all the
// Buffer regions that overlap.
type memory struct {
	id    int
	local bool   // to a workgroup
	bytes []byte // of a buffer
	size  uint64

	classes     ir.Classes
	sharing     sharing
	narrowest   ir.Scope // of any access
	granule     uint     // log₂ of the bytes that the screen takes as one location
	atomicShift uint     // log₂ of what the address of every atomic object is a multiple of
	epochBits   uint     // of a stamp
	packed      bool     // whether scattered accesses get a packedCell
	laneGap     uint     // the bits of a cell's invocation that a packedCell leaves out
	written     bool
	atomics     bool // whether any reach it
	releases    bool // whether those can start sequences that a history needs
	ignored     bool
	recorded    bool // by a history, not the screen
	settled     bool // by the first pass

	// These shadow a buffer. Each monitor has its own pages for workgroup memory.
	ledger pagedTree
	heads  pagedTree // of the lists of its history, in the window

	// A buffer that is screened by halves has a ledger of alternate pages, and
	// leaves the rest to otherHalf, which has no cells.
	otherHalf *memory
	skipped   uint8 // bit 0 for even pages, and bit 1 for odd ones
}

// newMemory returns a memory that no access reaches yet. Without bytes, it is a workgroup's.
func newMemory(bytes []byte, size uint64) *memory {
	return &memory{local: bytes == nil, bytes: bytes, size: size, narrowest: ir.ScopeDevice, granule: widestGranule, atomicShift: widestGranule}
}

// binding says where a region lies. A region that nothing can write has no memory.
type binding struct {
	memory *memory
	offset uint64
}

func (d *dispatch) findMemories() {
	d.bindings = make([]binding, max(len(d.f.Regions), len(d.job.Memory)))
	var all []*memory
	for id, r := range d.f.Regions {
		if r.Space == ir.Workgroup {
			all = append(all, newMemory(nil, uint64(r.Size)))
			d.bindings[id].memory = all[len(all)-1]
		}
	}
	all = append(all, d.mergeBuffers()...)

	var anywhere [ir.Workgroup + 1][]int // the kinds whose region is not constant
	for i := range d.kinds {
		if k := &d.kinds[i]; k.region == 0 {
			anywhere[k.space] = append(anywhere[k.space], i)
		} else if int(k.region) < len(d.bindings) && d.bindings[k.region].memory != nil {
			d.bindings[k.region].memory.include(k, d.granules[i])
		}
	}
	for _, m := range all {
		space := ir.Buffer
		if m.local {
			space = ir.Workgroup
		}
		for _, i := range anywhere[space] {
			m.include(&d.kinds[i], d.granules[i])
		}
		if !m.written {
			continue
		}
		m.chooseCells(d.job.NumGroups(), d.f.Invocations())
		m.id = len(d.memories)
		d.memories = append(d.memories, m)
		if !m.local {
			m.resetShadow()
		}
	}
	d.inputs = make([]binding, len(d.bindings))
	for id, b := range d.bindings {
		if b.memory != nil && !b.memory.written {
			if d.bindings[id].memory = nil; !b.memory.local {
				d.inputs[id] = b
			}
		}
	}
	if m := d.bindings[d.options.Unchecked].memory; m != nil {
		m.ignored = true
	}
}

// mergeBuffers binds the Buffer regions, those that overlap to one memory.
func (d *dispatch) mergeBuffers() []*memory {
	start := func(bytes []byte) uint64 { return uint64(uintptr(unsafe.Pointer(&bytes[0]))) }
	var ids []int
	for id, bytes := range d.job.Memory {
		if len(bytes) > 0 && (id >= len(d.f.Regions) || d.f.Regions[id].Data == nil) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b int) int { return cmp.Compare(start(d.job.Memory[a]), start(d.job.Memory[b])) })

	var merged []*memory
	var m *memory
	for _, id := range ids {
		bytes := d.job.Memory[id]
		if m == nil || start(bytes) >= start(m.bytes)+m.size {
			m = newMemory(bytes, 0)
			merged = append(merged, m)
		}
		offset := start(bytes) - start(m.bytes)
		m.size = max(m.size, offset+uint64(len(bytes)))
		m.bytes = unsafe.Slice(&m.bytes[0], m.size) // slices that overlap are of one array
		m.granule = min(m.granule, uint(bits.TrailingZeros64(offset)))
		m.atomicShift = m.granule
		d.bindings[id] = binding{m, offset}
	}
	return merged
}

// include notes that accesses of kind k may reach m.
func (m *memory) include(k *kind, granule uint) {
	m.classes |= k.class
	m.sharing = max(m.sharing, k.sharing())
	m.narrowest = min(m.narrowest, k.scope)
	m.granule = min(m.granule, granule)
	if k.atomic {
		m.atomics, m.atomicShift = true, min(m.atomicShift, granule)
	}
	m.written = m.written || k.writes
}
