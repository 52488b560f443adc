package check

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// The checks between commands need the bytes of allocations that a dispatch has touched.
// Marking each one that is read can cost more than all the other checks together. But
// most kernels choose their addresses by a few parameters alone, and are dispatched again
// and again with the same. So footprints are kept, by all that they depend on.

const (
	// mostInputBytes bounds a buffer whose contents a footprint is kept by.
	mostInputBytes = 4 << 10
	// mostKeptBytes bounds the footprints that a kernel keeps.
	mostKeptBytes = 16 << 20
	// mostRanges is how many a footprint may have before it stops telling sites apart.
	mostRanges = 4096
	// markingPatience is how many times longer than needless marks have taken a compilation may take.
	markingPatience = 8
)

// touch is the bytes of an allocation that one kind of access has read or written.
type touch struct {
	memory int // its ID
	kind   *race.Kind
	writes bool
	start  int // of the memory in the allocation
	bytes  interval.Set
}

// footprints is those that a kernel keeps.
type footprints struct {
	byKey map[string][]touch
	bytes int
	// Code without marks is compiled only once that is likely to pay.
	wasted, compiling time.Duration
}

// footprint is that of a dispatch.
type footprint struct {
	touches []touch
	known   bool   // whether it was kept, so that no run need find it
	marked  bool   // whether the code marks it all the same
	key     []byte // empty if it cannot be kept
}

// footprintInputs returns the regions whose contents decide a kernel's footprint.
func footprintInputs(f *ir.Func, model *race.Model) (regions []ir.RegionID) {
	for _, in := range instrument.FootprintInputs(f) {
		if id := model.KindOf(in).Region; f.Regions[id].Data == nil {
			regions = append(regions, id)
		}
	}
	slices.Sort(regions)
	return slices.Compact(regions)
}

// recallFootprint starts that of a dispatch, with the one that an earlier had if they must be alike.
func (d *dispatch) recallFootprint() {
	p := &d.footprint
	p.touches, p.known, p.marked, p.key = p.touches[:0], false, d.job.Footprint != nil, p.key[:0]
	if d.job.Footprint == nil || d.usage.isDynamic() {
		return
	}
	for _, id := range d.inputs() {
		if b := d.memories.bindings[id]; len(d.job.Memory[id]) > mostInputBytes || b.isWritten() {
			p.key = p.key[:0]
			return
		}
		p.key = append(p.key, d.job.Memory[id]...)
	}
	word := binary.LittleEndian.AppendUint32
	for axis := range d.job.Groups {
		p.key = word(word(p.key, d.job.Groups[axis]), d.job.Base[axis])
	}
	for id, b := range d.memories.bindings[:len(d.job.Memory)] {
		if p.key = word(p.key, uint32(len(d.job.Memory[id]))); b.isTracked() {
			p.key = word(word(p.key, uint32(b.memory.ID)), uint32(b.offset))
		} else {
			p.key = word(p.key, ^uint32(0))
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var kept []touch
	kept, p.known = d.kept.byKey[string(p.key)]
	p.marked = !p.known || d.kept.wasted*markingPatience < d.kept.compiling
	for i := range kept {
		if t, start := &kept[i], d.memories.all[kept[i].memory].start(); t.start != start {
			t.start, t.bytes = start, t.bytes.Shift(start-t.start)
		}
	}
	p.touches = append(p.touches, kept...)
}

// noteMarking follows a run with marks that has taken some time.
func (d *dispatch) noteMarking(took time.Duration) {
	if !d.footprint.known {
		d.readMarks()
		d.keepFootprint()
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kept.wasted += took
}

// keepFootprint follows a run that has found it, and done nothing to cast doubt on it.
func (d *dispatch) keepFootprint() {
	p := &d.footprint
	if len(p.key) == 0 {
		return
	}
	size := len(p.key)
	for _, t := range p.touches {
		size += 64 + 16*cap(t.bytes)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.kept.bytes += size; d.kept.byKey == nil || d.kept.bytes > mostKeptBytes {
		d.kept.byKey, d.kept.bytes = make(map[string][]touch), size
	}
	d.kept.byKey[string(p.key)] = slices.Clone(p.touches)
}

// readMarks finds the footprint of a run of instrumented code.
func (d *dispatch) readMarks() {
	pages := d.arena.dirty
	slices.SortFunc(pages, func(a, b page) int {
		return cmp.Or(cmp.Compare(a.memory.ID, b.memory.ID), cmp.Compare(a.number, b.number))
	})
	d.footprint.touches = d.footprint.touches[:0]
	for len(pages) > 0 {
		n := 1
		for n < len(pages) && pages[n].memory == pages[0].memory {
			n++
		}
		if pages[0].memory.owner != nil {
			d.readPlane(pages[:n], instrument.ReadPlane)
			d.readPlane(pages[:n], instrument.WritePlane)
		}
		pages = pages[n:]
	}
}

// readPlane adds the touches that one plane has in some pages of a memory.
func (d *dispatch) readPlane(pages []page, plane int) {
	mem, touches, ranges := pages[0].memory, &d.footprint.touches, 0
	s, first, start := &mem.shadow, len(*touches), mem.start()
	for _, p := range pages {
		cells := s.cellsOf(s.planes[plane], p.number)
		for i, end := 0, 0; i < len(cells); i = end {
			end = i + runLength(cells[i:])
			for ranges > mostRanges && !mem.Atomics && cells[i] != 0 && end < len(cells) && cells[end] != 0 {
				end++
			}
			if cells[i] == 0 {
				continue
			}
			k := d.model.Kinds[cells[i]-1]
			n := slices.IndexFunc((*touches)[first:], func(t touch) bool {
				return t.kind == k || ranges > mostRanges && t.kind.Atomic == k.Atomic && t.kind.Writes == k.Writes
			})
			if ranges++; n < 0 {
				n, *touches = len(*touches)-first, append(*touches, touch{mem.ID, k, plane == instrument.WritePlane, start, nil})
			}
			t, at := &(*touches)[first+n], int(p.number*pageBytes)
			t.bytes = t.bytes.Append(start+at+i<<s.granule, start+min(at+end<<s.granule, int(mem.Size)))
		}
	}
}

// runLength returns how many cells equal the first. Runs are mostly long, so it compares blocks while it can.
func runLength(cells []uint32) int {
	const block = 64
	n := 1
	for ; n < len(cells) && cells[n] == cells[0]; n++ {
		for n%block == 0 && n+block < len(cells) && bytes.Equal(asBytes(cells[n:n+block]), asBytes(cells[n+1:n+block+1])) {
			n += block
		}
	}
	return n
}

// readsUnset reports whether the run has read bytes that were unset, for which it may
// have to be undone. If it has been undone and they were not, it must run again.
func (d *dispatch) readsUnset() (again bool) {
	for _, t := range d.footprint.touches {
		unset := d.memories.all[t.memory].owner.Unset
		if t.writes || !unset.Overlaps(t.bytes) {
			continue
		}
		// The host's writes are told by what the bytes hold, which the run may have changed.
		if slices.ContainsFunc(d.footprint.touches, func(w touch) bool { return w.writes && w.memory == t.memory && w.bytes.Overlaps(t.bytes) }) {
			d.mu.Lock()
			explained := d.isExplained(unsetAlarm(t.kind))
			d.mu.Unlock()
			if explained {
				continue
			}
			d.undo()
			again = true
		}
		if len(unset.Within(t.bytes)) > 0 {
			d.mu.Lock()
			d.raise(unsetAlarm(t.kind))
			d.mu.Unlock()
		}
	}
	return again && len(d.alarms) == 0
}

func unsetAlarm(k *race.Kind) alarm { return alarm{diag.Uninitialized, k.Site, k.Site} }

// publishFootprint gives the job its footprint, and notes that what was written is set.
func (d *dispatch) publishFootprint() {
	for _, t := range d.footprint.touches {
		mem := d.memories.all[t.memory]
		if t.writes {
			mem.owner.Unset.Remove(t.bytes)
		}
		if t.writes == t.kind.Writes {
			*d.job.Footprint = append(*d.job.Footprint, engine.Access{
				Owner: mem.owner, Region: cmp.Or(t.kind.Region, mem.region), Site: t.kind.Site, Write: t.writes, Atomic: t.kind.Atomic, Bytes: t.bytes,
			})
		}
	}
	clear(d.footprint.touches)
}
