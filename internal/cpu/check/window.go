package check

import (
	"iter"
	"math"
	"slices"
)

// A history that outgrows the budget is judged in passes. Each runs the whole
// dispatch on one thread, and so sees the same execution, but keeps records only
// in a window of addresses. It starts with all that is left, and gives up the top
// of that whenever it has too many. The next pass takes over there, and reports
// only what came after the moment when it was given up.

// margin is how far an access can reach past the window that it starts in, in whole blocks.
const margin = (widestAccess + blockBytes - 1) / blockBytes * blockBytes

// countingPass is the one that also counts the bytes touched in buffers that nothing
// writes. A history often grows with those, and without them so would the number of
// passes. Counting takes time, so it waits until one pass has proved too few.
const countingPass = 1

// position is an address among all the memories of a dispatch.
type position uint64

const everywhere = position(math.MaxUint64 - margin)

func (m *memory) position(address uint64) position { return position(m.id)<<40 + position(address) }

// window is the part of the buffers that a pass judges.
type window struct {
	pass       int // from 0
	first, end position
	abandoned  []abandoned
	floor      uint32 // of the limit on records, since a single block cannot be divided
}

// abandoned is a range whose events have been judged up to a serial number.
type abandoned struct {
	first, end position
	serial     uint64
}

func (w *window) keeps(p position) bool { return w.first <= p && p < w.end+margin }

// judges reports whether it falls to this pass to report the races of an event that starts at p.
func (w *window) judges(p position, serial uint64) bool {
	return w.first <= p && p < w.end && !slices.ContainsFunc(w.abandoned, func(a abandoned) bool {
		return serial < a.serial && a.first <= p && p < a.end
	})
}

// advance moves to the next pass, and reports whether one is needed.
func (w *window) advance() bool {
	if w.end == everywhere {
		return false
	}
	w.pass, w.first, w.end, w.floor = w.pass+1, w.end, everywhere, 0
	w.abandoned = slices.DeleteFunc(w.abandoned, func(a abandoned) bool { return a.end <= w.first })
	return true
}

// fitWindow gives up an eighth of the records, if there are too many.
func (m *monitor) fitWindow() {
	w, h := &m.window, &m.bufferHistory
	m.budget.records = int64(h.used) * recordSize
	m.fitSpan()
	if h.live <= w.floor || int64(h.live)*recordSize <= m.budget.forRecords() {
		return
	}
	kept, cut := h.live/8*7, w.end+margin
	for at, head := range m.heads() {
		if at < w.first+blockBytes+margin || at < cut && h.live <= kept {
			break
		}
		cut = at &^ (blockBytes - 1)
		h.drop(head)
	}
	if end := cut - margin; end < w.end {
		m.cutHeads(cut)
		w.abandoned, w.end = append(w.abandoned, abandoned{end, w.end, m.serial}), end
	}
	w.floor = h.live + h.live/16
}

// heads yields those of the buffers that have records, from the highest down.
func (d *dispatch) heads() iter.Seq2[position, *uint32] {
	return func(yield func(position, *uint32) bool) {
		for _, mem := range slices.Backward(d.memories) {
			if mem.local {
				continue
			}
			offer := func(address uint64, head *uint32) bool { return *head == 0 || yield(mem.position(address), head) }
			for l := range mem.heads.leaves() {
				if !l.eachHead(offer) {
					return
				}
			}
		}
	}
}

// dropHistory frees that of the buffers, when no thread has any knowledge left.
func (d *dispatch) dropHistory() {
	d.bufferHistory, d.budget.records = history{}, 0
	d.budget.knowledge.Store(0)
	d.cutHeads(0)
}

// cutHeads frees those from a position on, whose records have been dropped.
func (d *dispatch) cutHeads(from position) {
	for _, mem := range d.memories {
		if !mem.local {
			address := uint64(from - min(from, mem.position(0)))
			d.budget.spent.Add(-mem.heads.cut(address, mem.heads.pageCost))
		}
	}
}
