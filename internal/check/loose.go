package check

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
)

// loose is the shadow of a page that is touched too little to be worth a whole
// one: an entry for each location, in the order of their addresses.
// What lies beyond its length is all zeros.
type loose []byte

// entry is the offset of a location in its page, its original bytes, and then
// its cell, or the head of its records if the memory has a history.
type entry []byte

const (
	offsetBytes = 2
	// firstEntries is how many get room at once, if the budget allows.
	firstEntries = 16
)

func (e entry) offset() uint64 { return uint64(binary.LittleEndian.Uint16(e)) }

func (e entry) original(m *memory) []byte { return e[offsetBytes:][:m.locationBytes()] }

func (e entry) head() uint32        { return binary.LittleEndian.Uint32(e[len(e)-4:]) }
func (e entry) setHead(head uint32) { binary.LittleEndian.PutUint32(e[len(e)-4:], head) }

func (e entry) cell(m *memory) cell {
	if m.packed {
		return (*packedCell)(e[offsetBytes+1:]).get(m.laneGap)
	}
	return cell(binary.LittleEndian.Uint64(e[len(e)-8:]))
}

func (e entry) setCell(m *memory, c cell) {
	if m.packed {
		(*packedCell)(e[offsetBytes+1:]).set(c, m.laneGap)
	} else {
		binary.LittleEndian.PutUint64(e[len(e)-8:], uint64(c))
	}
}

// locationBytes returns how much of m an entry stands for.
func (m *memory) locationBytes() uint64 {
	if m.recorded {
		return 4
	}
	return 1 << m.granule
}

func (m *memory) entryBytes() int {
	shadow := 8
	switch {
	case m.recorded:
		shadow = 4
	case m.packed:
		shadow = len(packedCell{})
	}
	return offsetBytes + int(m.locationBytes()) + shadow
}

// entries yields those of a page, with their addresses.
func (m *memory) entries(number uint64) iter.Seq2[uint64, entry] {
	return func(yield func(uint64, entry) bool) {
		for e := range slices.Chunk(entry(m.loose[number]), m.entryBytes()) {
			if !yield(number<<pageShift+e.offset(), e) {
				return
			}
		}
	}
}

// search returns where the entry for an offset is or belongs, in bytes.
func (l loose) search(offset uint64, width int) int {
	if len(l) == 0 || entry(l[len(l)-width:]).offset() < offset {
		return len(l)
	}
	return width * sort.Search(len(l)/width, func(i int) bool { return entry(l[i*width:]).offset() >= offset })
}

// entry returns the one for an address that c has turned to and found no page for.
func (c *cursor) entry(address uint64) entry {
	mem := c.memory
	l, width, size := &mem.loose[c.number], mem.entryBytes(), mem.locationBytes()
	address &^= size - 1
	rest := (*l)[l.search(address%pageSize, width):]
	e := entry(rest[:width])
	if len(rest) > 0 {
		if e.offset() == address%pageSize {
			return e
		}
		copy(rest[width:len(rest)+width], rest)
		clear(e)
	}
	*l = (*l)[:len(*l)+width]
	binary.LittleEndian.PutUint16(e, uint16(address%pageSize))
	copy(e.original(mem), mem.bytes[address:])
	c.touched += int64(size)
	return e
}

// makeRoom gives the place that c has turned to a page, or else room for one more entry.
func (c *cursor) makeRoom() {
	mem := c.memory
	l, width := &mem.loose[c.number], mem.entryBytes()
	if len(*l)+width <= cap(*l) {
		return
	}
	had := int64(cap(*l))
	filling := c.dense || uint64(len(*l)/width)*mem.locationBytes() >= pageSize/sparseness
	if cost := mem.pageCost() - had; cost <= 0 || (filling || c.budget.negligible()) && c.budget.affords(cost) {
		c.page = mem.gather(c.number)
		c.budget.spent.Add(cost)
		return
	}
	spare := max(len(*l), firstEntries*width)
	if !c.budget.affords(int64(spare)) {
		spare = len(*l) / 16
	}
	*l = append(slices.Grow(loose(nil), len(*l)+width+spare), *l...)
	c.budget.spent.Add(int64(cap(*l)) - had)
}

// gather makes a page, in place of its entries.
func (m *memory) gather(number uint64) *page {
	p := new(page)
	if len(m.loose[number]) > 0 {
		start := number << pageShift
		p.original = make([]byte, m.pageBytes(start))
		// Only the gaps are read, since another thread may be writing the rest.
		done := start
		for at, e := range m.entries(number) {
			copy(p.original[done-start:], m.bytes[done:at])
			done = at + uint64(copy(p.original[at-start:], e.original(m)))
			if m.recorded {
				p.mark(at, at)
				*p.wordHead(m, at, nil) = e.head()
			} else if c := e.cell(m); c != 0 {
				p.setCell(m, at, c)
			}
		}
		copy(p.original[done-start:], m.bytes[done:])
	}
	m.pages[number], m.loose[number] = p, nil
	return p
}
