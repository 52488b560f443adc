package check

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// This file gives instrumented code the regions that it has added, and serves its
// requests for more of them.

// vectorWords pads a table, so that an engine can read a whole vector from any of its words.
const vectorWords = 16

// shadows is where those of a run lie.
type shadows struct {
	arena     *arena
	checksums []uint32
	directory directory
	tables    [][]uint32 // by region: its page table, if accesses name it
	room      int        // how much of the arena the directory can reach

	cramped   atomic.Bool // that is too little
	exhausted atomic.Bool // the run has passed the limit on memory
}

// directory is the arrays that instrument.EntryIndex describes.
type directory struct {
	bounds, pages []uint32
	planes        [instrument.MostPlanes][]uint32
}

// layoutOf returns the parts that the memory of a region needs. If any access can reach it, that is all that one wants.
func (d *dispatch) layoutOf(id int) instrument.Shadow {
	if d.variant.Arena != 0 && !d.memories.bindings[id].memory.unchecked {
		id = 0
	}
	return d.variant.Shadows[id]
}

// eachShadow calls visit for each buffer that accesses name and that has a shadow.
func (d *dispatch) eachShadow(visit func(id int, b binding, granule uint, s instrument.Shadow)) {
	for id, s := range d.variant.Shadows {
		if id != 0 && s.Pages != 0 {
			visit(id, d.memories.bindings[id], d.wanted.Memories[id].Granule, s)
		}
	}
}

// placeShadows fills in d.run.Memory. It reports whether each shadow fits in a region.
func (d *dispatch) placeShadows() (fits bool, err error) {
	v := d.variant
	size, fits, entries := spaceFor(instrument.ChecksumBytes/4), true, uint64(0)
	d.eachShadow(func(id int, b binding, granule uint, s instrument.Shadow) {
		bytes := uint64(len(d.job.Memory[id]))
		fits = fits && cellsIn(bytes, granule)*instrument.CellBytes <= ir.MaxRegionSize
		if size += spaceFor(pagesIn(bytes) + vectorWords); !b.memory.shadow.counted {
			size, b.memory.shadow.counted = size+spaceForShadow(b.memory, granule, d.layoutOf(id)), true
		}
	})
	if v.Arena != 0 {
		entries = 2 * uint64(v.options.Regions)
		if d.job.Slots != nil {
			entries = max(entries, 2*uint64(len(d.job.Slots.Spans)))
		}
		entries += vectorWords
		// The last try has all the room that a region can.
		size += (2 + instrument.MostPlanes) * spaceFor(entries)
		fits = fits && size < ir.MaxRegionSize && d.tuning.arenaRoom/4 < ir.MaxRegionSize
		size = min(size+d.tuning.arenaRoom, ir.MaxRegionSize)
	}
	if fits {
		d.arena, err = takeArena(size, d.options.MemoryLimit)
	}
	if !fits || err != nil {
		d.endRun()
		return false, err
	}

	memory := slices.Grow(d.run.Memory[:0], len(v.Regions))[:len(v.Regions)]
	copy(memory, d.job.Memory)
	d.tables = slices.Grow(d.tables[:0], len(d.f.Regions))[:len(d.f.Regions)]
	d.run.Memory, d.room, d.checksums = memory, size, d.arena.carve(instrument.ChecksumBytes/4)
	if v.Checksum != 0 {
		memory[v.Checksum] = asBytes(d.checksums)
	}
	d.eachShadow(func(id int, b binding, granule uint, s instrument.Shadow) {
		if b.memory.shadow.pages == nil {
			d.arena.giveShadow(b.memory, granule, d.layoutOf(id))
		}
		bytes := uint64(len(d.job.Memory[id]))
		d.tables[id] = d.arena.carve(pagesIn(bytes) + vectorWords)
		memory[s.Pages] = asBytes(d.tables[id])
		for i, plane := range s.Planes {
			if plane != 0 {
				memory[plane] = asBytes(b.memory.shadow.planes[i][b.offset>>granule:][:cellsIn(bytes, granule)])
			}
		}
	})
	if v.Arena != 0 {
		field := func(id ir.RegionID) (words []uint32) {
			if id != 0 {
				words = d.arena.carve(entries)
				memory[id] = asBytes(words)
			}
			return words
		}
		d.directory.bounds, d.directory.pages, memory[v.Arena] = field(v.Bounds), field(v.Shadows[0].Pages), d.arena.bytes[:size]
		for i, plane := range v.Shadows[0].Planes {
			d.directory.planes[i] = field(plane)
		}
	}
	return true, nil
}

// bindRegions fills in the entries of the directory that some lanes want.
func (d *dispatch) bindRegions(t *engine.Trap) bool {
	for _, lane := range t.Lanes {
		id := ir.RegionID(t.Values[0].At(lane))
		i := instrument.EntryIndex(id)
		if uint64(i) < uint64(len(d.directory.bounds)) && atomic.LoadUint32(&d.directory.bounds[i]) == 0 && !d.bindRegion(id, i) {
			d.cramped.Store(true)
			return false
		}
	}
	return true
}

func (d *dispatch) bindRegion(id ir.RegionID, entry uint32) bool {
	a, b, size := d.arena, d.memories.find(id), uint64(len(d.job.Region(id)))
	a.mu.Lock()
	defer a.mu.Unlock()
	switch mem := b.memory; {
	case d.directory.bounds[entry] != 0:
		return true
	case mem == nil || mem.unchecked || !mem.Written && mem.owner == nil:
		size = 0
	default:
		s, granule, needed := d.variant.Shadows[0], d.wanted.Memories[0].Granule, spaceFor(pagesIn(size))
		if mem.shadow.pages == nil {
			needed += spaceForShadow(mem, granule, s)
		}
		if a.used+needed > d.room {
			return false
		}
		if mem.shadow.pages == nil {
			a.giveShadow(mem, granule, s)
		}
		a.set(&d.directory.pages[entry], a.indexOf(a.carve(pagesIn(size))))
		for i, plane := range mem.shadow.planes {
			if plane != nil {
				a.set(&d.directory.planes[i][entry], a.indexOf(plane[b.offset>>granule:]))
			}
		}
	}
	a.set(&d.directory.bounds[entry], uint32(size)+1)
	return true
}

// commitPages brings the pages that some lanes want to a state.
func (d *dispatch) commitPages(t *engine.Trap, dynamic bool, state instrument.PageState) bool {
	for i, lane := range t.Lanes {
		id, page := ir.RegionID(t.Values[0].At(lane)), uint64(t.Values[1].At(lane))
		if i > 0 && t.Values[0].At(t.Lanes[i-1]) == uint32(id) && t.Values[1].At(t.Lanes[i-1]) == uint32(page) {
			continue
		}
		word := d.pageState(id, page, dynamic)
		if word == nil || atomic.LoadUint32(word) >= uint32(state) {
			continue
		}
		b := d.memories.find(id)
		first := b.offset + page*pageBytes
		if !d.arena.commit(b.memory, first, first+pageBytes+instrument.WidestAccess, state) {
			d.exhausted.Store(true)
		}
		d.arena.raise(word, uint32(state))
	}
	return !d.exhausted.Load()
}

// pageState returns the word that the code looks up for a page of a region, or nil if there is no such page.
func (d *dispatch) pageState(id ir.RegionID, page uint64, dynamic bool) *uint32 {
	switch {
	case dynamic:
		d.arena.mu.Lock()
		defer d.arena.mu.Unlock()
		return (*uint32)(unsafe.Pointer(&d.arena.bytes[4*(uint64(d.directory.pages[instrument.EntryIndex(id)])+page)]))
	case page < uint64(len(d.tables[id])):
		return &d.tables[id][page]
	}
	return nil
}

// checksum returns the sum that the invocations have added up.
func (d *dispatch) checksum() (sum uint32) {
	for i := 0; i < len(d.checksums); i += instrument.ChecksumStride / 4 {
		sum += d.checksums[i]
	}
	return sum
}

func (d *dispatch) releaseShadows() {
	if d.arena != nil {
		clear(d.checksums)
		d.arena.release(&d.run)
	}
	for _, mem := range d.memories.all {
		mem.shadow = memoryShadow{}
	}
	d.arena, d.checksums = nil, nil
	d.cramped.Store(false)
	d.exhausted.Store(false)
}
