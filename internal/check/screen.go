package check

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// cell sums up the accesses to a location. From the low end:
//
//	4 bits   the uses by invocations in the latest epoch
//	4 bits   the uses by workgroups, ever
//	1 bit    split
//	12 bits  the invocation that was first in that epoch
//	43 bits  the stamp: the workgroup, from 1, and then its epoch
//
// An epoch ends at a barrier that orders the memory. The cell of a block stands
// for blockCells locations that consecutive invocations used alike, and names
// the first; once that is untrue it is split.
type cell uint64

const (
	readPlainly cell = 1 << iota
	writtenAtomically
	writtenPlainly
	bySeveral

	useBits    = 4
	useMask    = 1<<useBits - 1
	split      = 1 << (2 * useBits)
	laneShift  = 2*useBits + 1
	laneMask   = (1<<12 - 1) << laneShift
	stampShift = laneShift + 12

	// conflicting has bit u set if the uses u can be a race.
	conflicting = 1<<(bySeveral|readPlainly|writtenAtomically) | 0xf<<(bySeveral|writtenPlainly)

	blockCells = 8
)

// use returns what an access is to invocations that are only in scope apart with it.
func (k *kind) use(apart ir.Scope) cell {
	switch atomic := k.atomic && k.scope >= apart; {
	case atomic && k.writes:
		return writtenAtomically
	case atomic:
		return 0
	case k.writes:
		return writtenPlainly
	}
	return readPlainly
}

// epochBits returns how much of a stamp is left for the epoch.
func epochBits(groups uint64) uint { return uint(max(0, 64-stampShift-bits.Len64(groups))) }

// screening is one access on its way through the screen.
type screening struct {
	memory *memory
	pages  pageTable
	writes bool

	mark       cell // the stamp and the uses
	groupShift uint
	seen       uint64 // bit u is set if some cell has come to the uses u

	page   *page // locked
	number uint64
}

// screen records a batch, and reports whether it cannot be part of a race.
func (m *monitor) screen(b *batch, k *kind, at binding) bool {
	mem, shadow := at.memory, &m.shadows[at.memory.id]
	s := screening{
		memory: mem, pages: shadow.pages, writes: k.writes,
		mark: cell(shadow.epoch)<<stampShift | k.use(ir.ScopeWorkgroup), groupShift: stampShift + m.epochBits,
	}
	if !mem.local {
		s.mark |= cell(m.group+1)<<s.groupShift | k.use(ir.ScopeDevice)<<useBits
	}
	aligned := s.batch(b, at.offset)
	if s.page != nil {
		s.page.mu.Unlock()
	}
	return mem.ignored || aligned && s.seen&uint64(conflicting) == 0
}

func (s *screening) batch(b *batch, offset uint64) (aligned bool) {
	lanes, addresses := b.lanes, b.addresses
	if b.uniform && len(lanes) > 2 {
		lanes = lanes[:2]
	}
	granule := s.memory.granule & 3
	size, span := uint64(1)<<granule, uint64(b.bytes())
	var misaligned uint64
	for i := 0; i < len(lanes); i++ {
		at, lane := offset+uint64(addresses[i]), cell(b.base+lanes[i])<<laneShift
		misaligned |= at
		if span == size && at&(blockCells*size-1) == 0 && consecutive(lanes[i:], addresses[i:], uint32(size)) {
			if block := s.block(at); *block&split == 0 {
				*block = s.update(*block, lane)
				i += blockCells - 1
				continue
			}
		}
		for end, at := at+span, at&^(size-1); at < end; at += size {
			block := s.block(at)
			index := at & (pageSize - 1) >> granule
			if *block&split == 0 {
				s.split(block, index)
			}
			c := &s.page.cells[index]
			*c = s.update(*c, lane)
		}
	}
	return misaligned&(size-1) == 0
}

// consecutive reports whether the first blockCells lanes are neighbours, and so are their elements.
func consecutive(lanes, addresses []uint32, size uint32) bool {
	if len(lanes) < blockCells || lanes[blockCells-1]-lanes[0] != blockCells-1 {
		return false
	}
	a := addresses[:blockCells]
	return a[1]-a[0] == size && a[2]-a[1] == size && a[3]-a[2] == size && a[4]-a[3] == size &&
		a[5]-a[4] == size && a[6]-a[5] == size && a[7]-a[6] == size
}

// block returns the cell of the block that holds address.
func (s *screening) block(address uint64) *cell {
	if s.page == nil || s.number != address>>pageShift {
		s.turnTo(address)
	}
	block := &s.page.blocks[address&(pageSize-1)>>(s.memory.granule&3)/blockCells]
	if s.memory.local && (*block^s.mark)>>stampShift != 0 {
		*block = 0 // no other workgroup can care for its past
	}
	return block
}

func (s *screening) turnTo(address uint64) {
	if s.page != nil {
		s.page.mu.Unlock()
	}
	s.page, s.number = s.pages.page(address), address>>pageShift
	s.page.mu.Lock()
	if s.page.blocks == nil {
		s.page.blocks = make([]cell, (s.memory.pageBytes(address)-1)>>s.memory.granule/blockCells+1)
	}
	if s.writes {
		s.memory.preserve(s.page, address)
	}
}

// split gives each location of a block, among them index, a cell of its own.
func (s *screening) split(block *cell, index uint64) {
	if s.page.cells == nil {
		s.page.cells = make([]cell, len(s.page.blocks)*blockCells)
	}
	cells := (*[blockCells]cell)(s.page.cells[index&^(blockCells-1):])
	if *block == 0 {
		*cells = [blockCells]cell{}
	} else {
		for j := range cells {
			cells[j] = *block + cell(j)<<laneShift
		}
	}
	*block = s.mark | split
}

func (s *screening) update(c, lane cell) cell {
	switch changed := c ^ s.mark; {
	case c == 0:
		return s.mark | lane
	case changed>>stampShift != 0:
		c = c&(useMask<<useBits) | s.mark | lane
		if changed>>(s.groupShift&63) != 0 {
			c |= bySeveral << useBits
		}
	case c&laneMask != lane:
		c |= s.mark | bySeveral
	default:
		c |= s.mark
	}
	s.seen |= 1<<(c&useMask) | 1<<(c>>useBits&useMask)
	return c
}
