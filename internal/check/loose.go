package check

import "iter"

// mostEntries is how many the widest location has.
const mostEntries = 1 << widestGranule / 4

// entry is the shadow of a location whose page is touched too little to be worth one of its own.
type entry struct {
	original [4]byte
	// head is that of the word's records if the memory has a history. If not, it
	// and high are the halves of a cell, which in one piece would need padding.
	head, high uint32
}

func (e *entry) cell() cell     { return cell(e.high)<<32 | cell(e.head) }
func (e *entry) setCell(c cell) { e.head, e.high = uint32(c), uint32(c>>32) }

// entryBytes returns how much of m an entry stands for.
func (m *memory) entryBytes() uint64 {
	if m.recorded {
		return 4
	}
	return 1 << min(m.granule, 2)
}

// keyOf leaves out the bits of an address that its shard implies.
func keyOf(address uint64) uint32 {
	return uint32(address>>(pageShift+shardShift)<<pageShift|address%pageSize) + 1
}

// addressOf is the inverse of keyOf.
func addressOf(key uint32, shard uint64) uint64 {
	high := uint64(key-1) >> pageShift << shardShift
	return (high|shardOf(high|shard))<<pageShift | uint64(key-1)%pageSize
}

// entries yields those of a shard, with their addresses.
func (m *memory) entries(shard uint64) iter.Seq2[uint64, *entry] {
	return func(yield func(uint64, *entry) bool) {
		for key, e := range m.shards[shard].loose.all() {
			if !yield(addressOf(key, shard), e) {
				return
			}
		}
	}
}

// entry returns the one for an address that c has turned to and found no page for.
func (c *cursor) entry(address uint64) *entry {
	size := c.memory.entryBytes()
	address &^= size - 1
	e, fresh := c.shard.loose.insert(keyOf(address))
	if fresh {
		copy(e.original[:size], c.memory.bytes[address:])
		c.touched += int64(size)
	}
	return e
}

// regrow makes room for entries in the shard, after moving out the pages that can now be paid for.
func (c *cursor) regrow() {
	s, shard := c.shard, shardOf(c.number)
	counts := make([]uint16, c.memory.size>>(pageShift+shardShift)+1) // by page of the shard
	for key := range s.loose.all() {
		counts[(key-1)>>pageShift]++
	}
	left := s.loose.count
	for i, count := range counts {
		if count > 0 && c.budget.buyPage(c.memory.pageCost(), s.loose.bytes(int(count))) {
			start := addressOf(uint32(i)<<pageShift+1, shard)
			c.memory.gather(s.newPage(start>>pageShift), start, &s.loose)
			left, counts[i] = left-int(count), 0
		}
	}
	c.budget.spent.Add(s.loose.regrow(left, func(key uint32) bool { return counts[(key-1)>>pageShift] > 0 }))
}

// gather fills the new page at start from its entries.
func (m *memory) gather(p *page, start uint64, loose *table[entry]) {
	p.original = make([]byte, m.pageBytes(start))
	size := m.entryBytes()
	for offset := uint64(0); offset < uint64(len(p.original)); offset += size {
		at := start + offset
		e := loose.get(keyOf(at))
		if e == nil {
			// The others are not read, since another thread may be writing them.
			copy(p.original[offset:], m.bytes[at:min(at+size, m.size)])
			continue
		}
		copy(p.original[offset:], e.original[:size])
		if m.recorded {
			p.mark(at, at)
			*p.wordHead(m, at, nil) = e.head
		} else if e.cell() != 0 {
			p.setCell(m, at, e.cell())
		}
	}
}
