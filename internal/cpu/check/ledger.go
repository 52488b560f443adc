package check

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// The ledger of a buffer has each location that the dispatch has touched, and what
// that held before. It is what the budget counts and what undoes a run, so no pass
// can do without it. Until the buffer has a history, it has the screen's cells too.
//
// An entry is the original bytes of a location, and then any cell.

// resetShadow gives a buffer an empty ledger and no heads.
func (m *memory) resetShadow() {
	cells := int64(pageSize >> m.granule)
	cellBytes, rest := 8, 8*(cells+cells/blockCells)
	switch {
	case m.recorded:
		cellBytes, rest = 0, pageSize/8
	case m.packed:
		cellBytes, rest = len(packedCell{}), cells*int64(len(packedCell{}))
	}
	m.ledger = pagedTree{locationBytes: 1 << m.granule, pageCost: pageHeader + pageSize + rest, gather: m.gatherLedger}
	m.ledger.init(m.size, 1<<m.granule+cellBytes)
	m.heads = pagedTree{locationBytes: 4, pageCost: pageHeader + 4*(pageWords+pageWords/blockCells), gather: m.gatherHeads}
	m.heads.init(m.size, 4)
	m.otherHalf, m.skipped = nil, 0
}

const (
	evenPages = 1 << iota
	oddPages
)

// halve makes an empty ledger keep cells only for its even or its odd pages.
func (m *memory) halve(screened uint8) {
	other := &memory{bytes: m.bytes, size: m.size, recorded: true}
	other.resetShadow()
	m.otherHalf, m.skipped, other.skipped = other, screened^(evenPages|oddPages), screened
}

func (m *memory) skips(address uint64) bool { return m.skipped>>(address>>pageShift&1)&1 != 0 }

func (e entry) original(m *memory) []byte { return e[:1<<m.granule] }

func (e entry) cell(m *memory) cell {
	if m.packed {
		return (*packedCell)(e[1:]).get(m.laneGap)
	}
	return cell(binary.LittleEndian.Uint64(e[len(e)-8:]))
}

func (e entry) setCell(m *memory, c cell) {
	if m.packed {
		(*packedCell)(e[1:]).set(c, m.laneGap)
	} else {
		binary.LittleEndian.PutUint64(e[len(e)-8:], uint64(c))
	}
}

// enter returns the entry of the location that holds first, which c has turned to
// and found no page for. Only the bytes from there up to end count as touched.
func (c *cursor) enter(first, end uint64) entry {
	start := first &^ (c.tree.locationBytes - 1)
	e, fresh := c.leaf.insert(start)
	if fresh {
		copy(e.original(c.memory), c.memory.bytes[start:])
		c.touched += int64(min(end, start+c.tree.locationBytes) - first)
	}
	return e
}

// gatherLedger returns a page that can stand for the entries of l.
func (m *memory) gatherLedger(l leaf) *page {
	p := new(page)
	if len(l.loose) == 0 {
		return p
	}
	p.original = make([]byte, m.pageBytes(l.start))
	// Only the gaps are read, since another thread may be writing the rest.
	done := l.start
	for at, e := range l.entries() {
		copy(p.original[done-l.start:], m.bytes[done:at])
		done = at + uint64(copy(p.original[at-l.start:], e.original(m)))
		if m.recorded {
			p.mark(at, done-1)
		} else if c := e.cell(m); c != 0 {
			p.setCell(m, at, c)
		}
	}
	copy(p.original[done-l.start:], m.bytes[done:])
	return p
}

// preserve is called before the page is written, so that restore can undo that.
func (c *cursor) preserve() {
	if start := c.number << pageShift; c.page.original == nil && !c.memory.local {
		c.page.original = bytes.Clone(c.memory.bytes[start:][:c.memory.pageBytes(start)])
	}
}

// account counts and preserves the bytes of a batch in a ledger that has no cells.
func (m *monitor) account(mem *memory, b *batch, offset uint64, writes bool) {
	c := m.newCursor(mem, &mem.ledger, b)
	c.touchAll(b, offset, writes)
	m.close(&c)
}

// touchAll counts and preserves the bytes of a batch in a buffer, as the screen does on its way.
func (c *cursor) touchAll(b *batch, offset uint64, writes bool) {
	span := b.bytes()
	for rest := b.addresses; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n] >= rest[n-1] && rest[n]-rest[n-1] <= span {
			n++
		}
		c.touch(offset+uint64(rest[0]), offset+uint64(rest[n-1])+uint64(span), writes)
		rest = rest[n:]
	}
}

func (c *cursor) touch(first, end uint64, writes bool) {
	for first < end {
		if c.memory.skips(first) {
			first += pageSize - first%pageSize
			continue
		}
		if !c.at(first) {
			c.turnTo(first)
		}
		if c.page == nil {
			c.enter(first, end)
			first += c.tree.locationBytes - first%c.tree.locationBytes
			continue
		}
		if writes {
			c.preserve()
		}
		last := min(end-1, first|63)
		c.touched += int64(c.page.mark(first, last))
		first = last + 1
	}
}

// mark sets the bits of touched from one address to another in the same
// element, and returns how many were clear.
func (p *page) mark(first, last uint64) int {
	if p.touched == nil {
		p.touched = make([]uint64, pageSize/64)
	}
	element := &p.touched[first%pageSize/64]
	fresh := (2<<(last%64) - 1<<(first%64)) &^ *element
	*element |= fresh
	return bits.OnesCount64(fresh)
}

// restore puts back the bytes that the dispatch began with.
func (m *memory) restore() {
	if m.otherHalf != nil {
		m.otherHalf.restore()
	}
	for l := range m.ledger.leaves() {
		if l.page != nil {
			m.putBack(l.start, l.page.original)
		}
		for address, e := range l.entries() {
			m.putBack(address, e.original(m))
		}
	}
}

// putBack leaves alone what has not changed, since a buffer that is only read need not be writable.
func (m *memory) putBack(address uint64, original []byte) {
	original = original[:min(uint64(len(original)), m.size-address)]
	if !bytes.HasPrefix(m.bytes[address:], original) {
		copy(m.bytes[address:], original)
	}
}
