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

const (
	// margin is how far an access can reach past the window that it starts in, in whole blocks.
	margin = (widestAccess + blockBytes - 1) / blockBytes * blockBytes
	// patientPasses is how many keep to the budget. Each later one doubles it, so
	// that a few words read by very many invocations cannot take quadratic time.
	patientPasses = 16
)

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

// fitWindow gives up about an eighth of the records, if there are too many.
func (m *monitor) fitWindow() {
	const samples = 1 << 10
	w, h := &m.window, &m.bufferHistory
	m.budget.records = int64(h.used) * recordSize
	doublings := max(0, w.pass+1-patientPasses)
	if h.live <= w.floor || (int64(h.live)*recordSize)>>doublings <= m.budget.forRecords() {
		return
	}
	var sample []position
	step, seen := h.live/samples+1, uint32(0)
	for at, head := range m.heads(w.first) {
		for seen += h.length(*head); seen >= step; seen -= step {
			sample = append(sample, at)
		}
	}
	if end := sample[len(sample)*7/8]&^(blockBytes-1) + blockBytes; end < w.end {
		w.abandoned = append(w.abandoned, abandoned{end, w.end, m.serial})
		for _, head := range m.heads(end + margin) {
			h.drop(head)
		}
		w.end = end
	}
	w.floor = h.live + h.live/16
}

// heads yields those of the buffers that have records, in order from a position on.
func (d *dispatch) heads(from position) iter.Seq2[position, *uint32] {
	return func(yield func(position, *uint32) bool) {
		for _, mem := range d.memories {
			offer := func(address uint64, head *uint32) bool {
				at := mem.position(address)
				return *head == 0 || at < from || yield(at, head)
			}
			for i := 0; mem.recorded && i < len(mem.pages); i++ {
				if mem.position(uint64(i+1)<<pageShift) > from && !mem.eachHead(uint64(i), offer) {
					return
				}
			}
		}
	}
}

// eachHead calls visit with the heads of one page, until that returns false.
func (m *memory) eachHead(number uint64, visit func(address uint64, head *uint32) bool) bool {
	p := m.pages[number]
	if p == nil {
		var head uint32
		for address, e := range m.entries(number) {
			head = e.head()
			more := visit(address, &head)
			if e.setHead(head); !more {
				return false
			}
		}
		return true
	}
	for block := range p.blockHeads {
		heads := p.blockHeads[block:][:1]
		if heads[0] == splitHead {
			heads = p.heads[block*blockCells:][:blockCells]
		}
		for j := range heads {
			if !visit(number<<pageShift+uint64(block*blockBytes+4*j), &heads[j]) {
				return false
			}
		}
	}
	return true
}
