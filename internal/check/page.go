package check

import (
	"bytes"
	"math/bits"
	"sync"
	"unsafe"
)

const (
	pageShift = 12
	pageSize  = 1 << pageShift

	// directoryBytes is what each page of a buffer takes, even untouched: a pointer and a slice.
	directoryBytes = 32
	// sparseness is how many times more than is touched a page may cover, and still be worth making.
	sparseness = 8

	lockShift = 8
	mostLocks = 1 << lockShift
)

// page is the shadow of pageSize bytes. Its parts are made when first needed.
type page struct {
	original []byte // of a buffer that has been written

	blocks, cells []cell       // of the screen
	packed        []packedCell // in place of those

	blockHeads, heads []uint32 // of the history
	touched           []uint64 // a bit for each word, in a buffer with a history
}

// pageBytes returns how many bytes the page that holds address covers.
func (m *memory) pageBytes(address uint64) uint64 { return min(pageSize, m.size-address&^(pageSize-1)) }

// pageCost returns the most that a page of a buffer takes, its records aside.
func (m *memory) pageCost() int64 {
	const header = int64(unsafe.Sizeof(page{}))
	cells := int64(pageSize >> m.granule)
	switch {
	case m.recorded:
		return header + pageSize + 4*(pageWords+pageWords/blockCells) + pageWords/8
	case m.packed:
		return header + pageSize + cells*int64(len(packedCell{}))
	}
	return header + pageSize + 8*(cells+cells/blockCells)
}

// pageLock guards the shadow of some of a buffer's pages.
type pageLock struct {
	sync.Mutex
	_ [56]byte // fills the cache line
}

// lockOf spreads pages that are neighbours, or a power of two apart.
func (m *memory) lockOf(number uint64) *pageLock {
	return &m.locks[(number^number>>lockShift^number>>(2*lockShift))%mostLocks]
}

func (m *memory) pageCount() uint64 { return (m.size + pageSize - 1) >> pageShift }

// cursor finds the shadow of the addresses of one batch.
type cursor struct {
	memory *memory
	pages  []*page
	budget *budget
	dense  bool // whether the batch looks like one of those that fill their pages

	lock    *pageLock // held
	page    *page     // nil if its locations are loose
	number  uint64
	touched int64 // bytes, for the first time
}

func (m *monitor) newCursor(mem *memory, b *batch) cursor {
	dense := true
	if a := b.addresses; len(a) > 1 {
		dense = max(a[0], a[1])-min(a[0], a[1]) <= sparseness*b.bytes()
	}
	return cursor{memory: mem, pages: m.shadows[mem.id].pages, budget: &m.budget, dense: dense}
}

// close unlocks c, and credits the budget with what it has touched. That is done
// seldom, since all threads share it.
func (m *monitor) close(c *cursor) {
	if c.lock == nil {
		return
	}
	c.lock.Unlock()
	if m.touched += c.touched; m.touched >= pageSize {
		m.budget.touched.Add(m.touched)
		m.touched = 0
	}
}

// at reports whether c has the page that holds address.
func (c *cursor) at(address uint64) bool { return c.page != nil && c.number == address>>pageShift }

// turnTo finds the page that holds address, or else room for its entry.
func (c *cursor) turnTo(address uint64) {
	c.number = address >> pageShift
	if c.memory.local {
		if c.pages[c.number] == nil {
			c.pages[c.number] = new(page)
		}
	} else if lock := c.memory.lockOf(c.number); lock != c.lock {
		if c.lock != nil {
			c.lock.Unlock()
		}
		c.lock = lock
		lock.Lock()
	}
	if c.page = c.pages[c.number]; c.page == nil {
		c.makeRoom()
	}
}

// preserve is called before the page is written, so that restore can undo that.
func (c *cursor) preserve() {
	if start := c.number << pageShift; c.page.original == nil && !c.memory.local {
		c.page.original = bytes.Clone(c.memory.bytes[start:][:c.memory.pageBytes(start)])
	}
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
		if !c.at(first) {
			c.turnTo(first)
		}
		if c.page == nil {
			c.entry(first)
			size := c.memory.locationBytes()
			first += size - first%size
			continue
		}
		if writes {
			c.preserve()
		}
		last := min(end-1, first|(4*64-1))
		c.touched += 4 * int64(c.page.mark(first, last))
		first = last + 1
	}
}

// mark sets the bits of touched from one address to another in the same
// element, and returns how many were clear.
func (p *page) mark(first, last uint64) int {
	if p.touched == nil {
		p.touched = make([]uint64, pageWords/64)
	}
	element := &p.touched[first%pageSize/4/64]
	fresh := (2<<(last/4%64) - 1<<(first/4%64)) &^ *element
	*element |= fresh
	return bits.OnesCount64(fresh)
}

// restore puts back the bytes that the dispatch began with.
func (m *memory) restore() {
	for number, p := range m.pages {
		if p != nil {
			m.putBack(uint64(number)<<pageShift, p.original)
		}
		for address, e := range m.entries(uint64(number)) {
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
