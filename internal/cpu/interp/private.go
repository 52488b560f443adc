package interp

import "github.com/lockstep/lockstep/internal/ir"

// Private memory keeps the lanes of each word together, so that an access at a
// uniform address is a move.

// privateRegion returns the words of a region, and its size in bytes for one lane.
func (w *Wave) privateRegion(id uint32) ([]uint32, uint64) {
	p := w.worker.program
	size := int(p.f.Regions[id].Size / 4)
	return w.private[p.offsets[id]*w.lanes:][:size*w.lanes], 4 * uint64(size)
}

func resetPrivate(w *Wave, o *op) {
	words, _ := w.privateRegion(uint32(o.in.Imm))
	if w.count == w.lanes {
		clear(words)
		return
	}
	for ; len(words) > 0; words = words[w.lanes:] {
		fillLanes(w, words, 0)
	}
}

// privateRows returns the words from the address of an access on, if that is
// uniform and count of them are in bounds.
func (w *Wave) privateRows(o *op, count int) ([]uint32, bool) {
	if o.r[ir.ArgIndex].class != scalar || o.r[ir.ArgOffset].class != scalar {
		return nil, false
	}
	words, size := w.privateRegion(*scalarAt[uint32](w, o.r[ir.ArgRegion]))
	at := w.address(o, 0)
	if at+4*uint64(count) > size {
		return nil, false
	}
	return words[int(at/4)*w.lanes:], true
}

func loadPrivate(w *Wave, o *op) {
	results := o.r[ir.ArgData:][:len(o.in.Results)]
	if rows, ok := w.privateRows(o, len(results)); ok {
		for k, r := range results {
			copy(lanesOf[uint32](w, r)[w.first:w.end], rows[k*w.lanes+w.first:])
		}
		return
	}
	words, size := w.privateRegion(*scalarAt[uint32](w, o.r[ir.ArgRegion]))
	var outside strays
	for _, l := range w.Lanes() {
		lane := int(l)
		at := w.address(o, lane)
		for _, r := range results {
			var x uint32
			if at+4 <= size {
				x = words[int(at/4)*w.lanes+lane]
			} else {
				outside.add(lane, at)
			}
			*element[uint32](w, r, lane) = x
			at += 4
		}
	}
	w.report(o, &outside)
}

func storePrivate(w *Wave, o *op) {
	data := o.r[ir.ArgData:len(o.in.Args)]
	if rows, ok := w.privateRows(o, len(data)); ok {
		for k, r := range data {
			if r.class == scalar {
				fillLanes(w, rows[k*w.lanes:], *scalarAt[uint32](w, r))
			} else {
				copyLanes(w, rows[k*w.lanes:], lanesOf[uint32](w, r))
			}
		}
		return
	}
	words, size := w.privateRegion(*scalarAt[uint32](w, o.r[ir.ArgRegion]))
	var outside strays
	for _, l := range w.Lanes() {
		lane := int(l)
		at := w.address(o, lane)
		for _, r := range data {
			if at+4 <= size {
				words[int(at/4)*w.lanes+lane] = *element[uint32](w, r, lane)
			} else {
				outside.add(lane, at)
			}
			at += 4
		}
	}
	w.report(o, &outside)
}
