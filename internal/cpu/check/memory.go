package check

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// regionUsage says how a kernel uses each region.
type regionUsage struct {
	// of is by region. That of region zero is of the accesses to buffers whose region is not constant.
	of []race.Usage
	// constant says that a region is only read as memory that does not change, as push constants are.
	constant []bool
}

func usageOf(f *ir.Func, model *race.Model) regionUsage {
	u := regionUsage{slices.Repeat([]race.Usage{race.Unused}, len(f.Regions)), make([]bool, len(f.Regions))}
	anyLocal := race.Unused
	for _, k := range model.Kinds {
		if k.Region == 0 && k.Space == ir.Workgroup {
			anyLocal = anyLocal.With(k.Usage())
			continue
		}
		u.constant[k.Region] = k.Invariant && (u.constant[k.Region] || !u.has(k.Region))
		u.of[k.Region] = u.of[k.Region].With(k.Usage())
	}
	for id, r := range f.Regions {
		if r.Space == ir.Workgroup {
			u.of[id] = u.of[id].With(anyLocal)
		}
	}
	return u
}

// has reports whether some access names a region.
func (u *regionUsage) has(id ir.RegionID) bool { return int(id) < len(u.of) && u.of[id].Classes != 0 }

// isDynamic reports whether some access could reach any buffer, by an address or an array of descriptors.
func (u *regionUsage) isDynamic() bool { return u.has(0) }

// memory is a Workgroup region, or all the Buffer regions that overlap.
type memory struct {
	race.Memory
	bytes     []byte // of a buffer
	unchecked bool
	shadow    memoryShadow
	// If its footprint is wanted, it lies in owner, and region reaches it.
	owner  *engine.Allocation
	region ir.RegionID
}

// start returns where it lies in its owner.
func (m *memory) start() int { return int(start(m.bytes) - start(m.owner.Bytes)) }

// binding says where a region lies. One that no access reaches has no memory.
type binding struct {
	memory *memory
	offset uint64
}

func (b binding) isWritten() bool { return b.memory != nil && b.memory.Written }
func (b binding) isTracked() bool { return b.memory != nil && b.memory.owner != nil }

// memoryMap finds the memories of a dispatch.
type memoryMap struct {
	usage    *regionUsage
	job      *engine.Job
	bindings []binding // by region
	buffers  []ir.RegionID
	// recordsBuffers says that the races of every buffer are wanted.
	recordsBuffers bool

	// Allocations are added as addresses reach them, under the lock.
	mu          sync.Mutex
	all         []*memory // and past its length, those to reuse
	allocations map[*engine.Allocation]*memory
}

func (m *memoryMap) add(bytes []byte, size uint64, usage race.Usage) *memory {
	n := len(m.all)
	if m.all = slices.Grow(m.all, 1)[:n+1]; m.all[n] == nil {
		m.all[n] = new(memory)
	}
	*m.all[n] = memory{Memory: race.Memory{ID: n, Size: size, Usage: usage}, bytes: bytes}
	return m.all[n]
}

func (m *memoryMap) bind(k *Kernel, job *engine.Job) {
	regions := k.f.Regions
	m.usage, m.job, m.buffers = &k.usage, job, m.buffers[:0]
	m.bindings = slices.Grow(m.bindings[:0], max(len(regions), len(job.Memory)))[:max(len(regions), len(job.Memory))]
	for i := range m.bindings {
		switch id := ir.RegionID(i); {
		case i < len(regions) && regions[i].Space == ir.Workgroup:
			m.bindings[i].memory = m.add(nil, uint64(regions[i].Size), m.usage.of[i])
		case i < len(regions) && regions[i].Data != nil, len(job.Region(id)) == 0:
		case m.usage.has(id) || m.usage.isDynamic():
			m.buffers = append(m.buffers, id)
		}
	}
	m.mergeBuffers()
	if mem := m.bindings[k.options.Unchecked].memory; mem != nil {
		mem.unchecked = true
	}
}

// extent returns the bytes whose shadow is kept with a region's. An address could reach all its allocation.
func (m *memoryMap) extent(id ir.RegionID) (bytes []byte, owner *engine.Allocation) {
	if owner = m.job.Owner(id); owner != nil && m.usage.isDynamic() {
		return owner.Bytes, owner
	}
	return m.job.Memory[id], nil
}

func start(bytes []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(bytes)))) }

// mergeBuffers binds the Buffer regions, those that overlap to one memory.
func (m *memoryMap) mergeBuffers() {
	slices.SortFunc(m.buffers, func(a, b ir.RegionID) int {
		x, _ := m.extent(a)
		y, _ := m.extent(b)
		return cmp.Compare(start(x), start(y))
	})
	var mem *memory
	for _, id := range m.buffers {
		bytes, owner := m.extent(id)
		if mem == nil || start(bytes) >= start(mem.bytes)+mem.Size {
			mem = m.add(bytes, 0, race.Unused)
			m.track(mem, id)
		}
		mem.Size = max(mem.Size, start(bytes)-start(mem.bytes)+uint64(len(bytes)))
		mem.bytes = unsafe.Slice(&mem.bytes[0], mem.Size) // slices that overlap are of one array
		if m.usage.has(id) {
			mem.Usage = mem.With(m.usage.of[id])
		}
		if owner != nil || !m.usage.has(id) || !m.usage.constant[id] {
			mem.Usage = mem.With(m.usage.of[0])
		}
		offset := start(m.job.Memory[id]) - start(mem.bytes)
		alignment := uint(bits.TrailingZeros64(offset))
		mem.Granule, mem.AtomicGranule = min(mem.Granule, alignment), min(mem.AtomicGranule, alignment)
		if m.bindings[id] = (binding{mem, offset}); owner != nil {
			m.setAllocation(owner, mem)
		}
	}
}

func (m *memoryMap) track(mem *memory, id ir.RegionID) {
	if m.job.Footprint != nil {
		mem.owner, mem.region = m.job.Owner(id), id
	}
}

func (m *memoryMap) setAllocation(a *engine.Allocation, mem *memory) {
	if m.allocations == nil {
		m.allocations = make(map[*engine.Allocation]*memory)
	}
	m.allocations[a] = mem
}

// find returns where a region lies. It may be called from several threads.
func (m *memoryMap) find(id ir.RegionID) binding {
	if uint64(id) < uint64(len(m.bindings)) {
		return m.bindings[id]
	}
	owner := m.job.Owner(id)
	m.mu.Lock()
	defer m.mu.Unlock()
	// One that is freed while the dispatch runs keeps its memory.
	if bytes := m.job.Region(id); m.allocations[owner] == nil && len(bytes) > 0 {
		mem := m.add(bytes, uint64(len(bytes)), m.usage.of[0])
		mem.Recorded = m.recordsBuffers && mem.Written
		m.track(mem, id)
		m.setAllocation(owner, mem)
	}
	return binding{memory: m.allocations[owner]}
}

// release lets go of the dispatch's bytes.
func (m *memoryMap) release() {
	for _, mem := range m.all {
		mem.bytes, mem.owner = nil, nil
	}
	clear(m.bindings)
	clear(m.allocations)
	m.all, m.job = m.all[:0], nil
}

// recordedClasses returns the storage classes of the memories whose races are wanted.
func (m *memoryMap) recordedClasses() (classes ir.Classes) {
	if m.recordsBuffers && m.usage.of[0].Written {
		classes = m.usage.of[0].Classes
	}
	for _, mem := range m.all {
		if mem.Recorded {
			classes |= mem.Classes
		}
	}
	return classes
}
