package check

import (
	"bytes"
	"math/bits"
	"sync"
)

const (
	pageShift = 12
	pageSize  = 1 << pageShift

	shardShift = 8
	mostShards = 1 << shardShift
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
	const header = 192 // with its place in a map
	cells := int64(pageSize >> m.granule)
	switch {
	case m.recorded:
		return header + pageSize + 4*(pageWords+pageWords/blockCells) + pageWords/8
	case m.packed:
		return header + pageSize + cells*int64(len(packedCell{}))
	}
	return header + pageSize + 8*(cells+cells/blockCells)
}

// shard holds the shadow of some of a buffer's pages, under one lock. Each has
// either a page or loose entries, and nothing at all until it is touched.
type shard struct {
	mu    sync.Mutex
	pages map[uint64]*page // by number
	loose table[entry]
	_     [16]byte // fills the cache line
}

func newShards(size uint64) []shard {
	return make([]shard, min(mostShards, (size+pageSize-1)>>pageShift))
}

// shardOf spreads pages that are neighbours, or a power of two apart.
func shardOf(number uint64) uint64 {
	return (number ^ number>>shardShift ^ number>>(2*shardShift)) % mostShards
}

// cursor finds the shadow of the addresses of one batch.
type cursor struct {
	memory *memory
	own    []*page // of workgroup memory
	budget *budget

	shard   *shard // locked
	page    *page  // nil if its locations are loose
	number  uint64
	touched int64 // bytes, for the first time
}

func (m *monitor) newCursor(mem *memory) cursor {
	return cursor{memory: mem, own: m.shadows[mem.id].pages, budget: &m.budget}
}

// close unlocks c, and credits the budget with what it has touched. That is done
// seldom, since all threads share it.
func (m *monitor) close(c *cursor) {
	if c.shard == nil {
		return
	}
	c.shard.mu.Unlock()
	if m.touched += c.touched; m.touched >= pageSize {
		m.budget.touched.Add(m.touched)
		m.touched = 0
	}
}

// at reports whether c has the page that holds address.
func (c *cursor) at(address uint64) bool { return c.page != nil && c.number == address>>pageShift }

// turnTo finds the page that holds address, or else room for its entries.
func (c *cursor) turnTo(address uint64) {
	mem := c.memory
	c.number = address >> pageShift
	if mem.local {
		if c.own[c.number] == nil {
			c.own[c.number] = new(page)
		}
		c.page = c.own[c.number]
		return
	}
	s := &mem.shards[shardOf(c.number)]
	if s != c.shard {
		if c.shard != nil {
			c.shard.mu.Unlock()
		}
		c.shard = s
		s.mu.Lock()
	}
	switch c.page = s.pages[c.number]; {
	case c.page != nil:
	case s.loose.count == 0 && c.budget.buyPage(mem.pageCost(), 0):
		c.page = s.newPage(c.number)
	case s.loose.full():
		c.regrow()
		c.page = s.pages[c.number]
	}
}

func (s *shard) newPage(number uint64) *page {
	if s.pages == nil {
		s.pages = make(map[uint64]*page)
	}
	s.pages[number] = new(page)
	return s.pages[number]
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
			size := c.memory.entryBytes()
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
	for i := range m.shards {
		for number, p := range m.shards[i].pages {
			m.putBack(number<<pageShift, p.original)
		}
		for address, e := range m.entries(uint64(i)) {
			m.putBack(address, e.original[:m.entryBytes()])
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
