package check

import "github.com/lockstep/lockstep/internal/ir"

// screening is one access on its way through the screen.
type screening struct {
	cursor
	writes bool
	// bySubgroup says that a block must lie in one subgroup, whose barriers then hold for all of it.
	bySubgroup bool

	epochs     *epochs
	subgroup   cell // its size, in the place of an invocation
	mark       cell // the stamp and the uses
	groupShift uint
	addresses  uint64 // all of them, or-ed
	seen       uint64 // bit u is set if some cell has come to the uses u
	fresh      int64  // cells of pages that were zero
}

// screen records a batch, and reports whether it cannot be part of a race.
func (m *monitor) screen(b *batch, k *kind, at binding) bool {
	mem, epochs := at.memory, &m.shadows[at.memory.id].epochs
	s := screening{
		cursor: m.newCursor(mem, &mem.ledger, b), writes: k.writes, bySubgroup: m.subgroupBarriers,
		epochs: epochs, subgroup: cell(m.f.SubgroupSize) << laneShift,
		mark: cell(epochs.now)<<stampShift | k.use(ir.ScopeWorkgroup), groupShift: stampShift + mem.epochBits,
	}
	if !mem.local {
		s.mark |= k.use(ir.ScopeDevice) << everShift
	}
	aligned := s.batch(b, at.offset)
	if !aligned && !mem.local {
		s.touchAll(b, at.offset, k.writes) // a location may lie across two pages or entries
	}
	s.touched += s.fresh << mem.granule
	m.close(&s.cursor)
	if mem.otherHalf != nil {
		m.account(mem.otherHalf, b, at.offset, k.writes)
	}
	return mem.ignored || aligned && s.seen&conflicting == 0
}

func (s *screening) batch(b *batch, offset uint64) (aligned bool) {
	lanes, addresses := b.lanes, b.addresses
	if b.uniform && len(lanes) > 2 {
		lanes = []uint32{lanes[0], lanes[len(lanes)-1]} // no two are further apart
	}
	size, span := uint32(1)<<s.memory.granule, b.bytes()
	for len(lanes) > 0 {
		n := len(lanes)
		if span == size && consecutive(lanes, addresses, size) {
			at := offset + uint64(addresses[0])
			n = blockCells - int(at>>s.memory.granule%blockCells)
			first := cell(b.base+lanes[0]) << laneShift
			together := !s.bySubgroup || first^(first+(blockCells-1)<<laneShift) < s.subgroup
			if block := s.block(at); n == blockCells && together && block != nil && *block&split == 0 {
				if *block == 0 {
					s.fresh += blockCells
				}
				*block = s.update(*block, first)
				s.addresses |= at
				lanes, addresses = lanes[n:], addresses[n:]
				continue
			}
		}
		for part := uint32(0); part < span; part += size {
			switch at := offset + uint64(part); {
			case s.memory.local:
				s.scatterLocal(b.base, lanes[:n], addresses, at)
			case s.memory.packed:
				s.scatterBytes(b.base, lanes[:n], addresses, at)
			default:
				s.scatter(b.base, lanes[:n], addresses, at)
			}
		}
		lanes, addresses = lanes[n:], addresses[n:]
	}
	return s.addresses&uint64(size-1) == 0
}

// scatter records one location of a buffer for each lane.
func (s *screening) scatter(base uint32, lanes, addresses []uint32, offset uint64) {
	granule := s.memory.granule & 7
	for i, address := range addresses[:len(lanes)] {
		at := offset + uint64(address)
		index := at % pageSize >> granule
		s.addresses |= at
		if !s.at(at) || s.page.cells == nil || s.page.blocks[index/blockCells]&split == 0 {
			block := s.block(at)
			if block == nil {
				s.updateLoose(at, base+lanes[i])
				continue
			}
			if *block&split == 0 {
				s.page.split(block, index)
			}
		}
		c := &s.page.cells[index]
		if *c == 0 {
			s.fresh++
		}
		*c = s.update(*c, cell(base+lanes[i])<<laneShift)
	}
}

// updateLoose records a location that has no page.
func (s *screening) updateLoose(address uint64, invocation uint32) {
	e := s.enter(address, address+s.tree.locationBytes)
	e.setCell(s.memory, s.update(e.cell(s.memory), cell(invocation)<<laneShift))
}

// scatterLocal is scatter for workgroup memory.
func (s *screening) scatterLocal(base uint32, lanes, addresses []uint32, offset uint64) {
	// A block is ready if it was split in this interval.
	ready, granule, number := cell(s.epochs.since)<<stampShift|split, s.memory.granule&7, ^uint64(0)
	var blocks, cells []cell
	var all uint64
	for i, address := range addresses[:len(lanes)] {
		at := offset + uint64(address)
		index := at & (pageSize - 1) >> granule
		if at>>pageShift != number || blocks[index/blockCells] != ready {
			if block := s.block(at); *block&split == 0 {
				s.page.split(block, index)
				*block = ready
			}
			number, blocks, cells = s.number, s.page.blocks, s.page.cells
		}
		switch c, mine := cells[index], s.mark|cell(base+lanes[i])<<laneShift; {
		case c.unshared(mine):
			cells[index] = c | mine
		case !c.saturated(s.mark):
			cells[index] = s.share(c, mine&laneMask)
		}
		all |= at
	}
	s.addresses |= all
}

// scatterBytes is scatter for packed cells.
func (s *screening) scatterBytes(base uint32, lanes, addresses []uint32, offset uint64) {
	for i, address := range addresses[:len(lanes)] {
		at := offset + uint64(address)
		if !s.at(at) {
			if s.memory.skips(at) {
				continue
			}
			s.open(at)
		}
		if s.page == nil {
			s.updateLoose(at, base+lanes[i])
			continue
		}
		if s.page.packed == nil {
			s.page.pack(s.memory, at)
		}
		packed := &s.page.packed[at&(pageSize-1)]
		c := packed.get(s.memory.laneGap)
		if c == 0 {
			s.fresh++
		}
		packed.set(s.update(c, cell(base+lanes[i])<<laneShift), s.memory.laneGap)
	}
}

// pack replaces the blocks of the page that holds address.
func (p *page) pack(mem *memory, address uint64) {
	p.packed = make([]packedCell, mem.pageBytes(address))
	for i := range min(len(p.packed), blockCells*len(p.blocks)) {
		if block := p.blocks[i/blockCells]; block != 0 {
			p.packed[i].set(block+cell(i%blockCells)<<laneShift, mem.laneGap)
		}
	}
	p.blocks = nil
}

// setCell gives a location of a buffer its cell.
func (p *page) setCell(mem *memory, address uint64, c cell) {
	index := address % pageSize >> mem.granule
	if mem.packed {
		if p.packed == nil {
			p.pack(mem, address)
		}
		p.packed[index].set(c, mem.laneGap)
		return
	}
	if p.blocks == nil {
		p.makeBlocks(mem, address)
	}
	if block := &p.blocks[index/blockCells]; *block&split == 0 {
		p.split(block, index)
	}
	p.cells[index] = c
}

func (p *page) makeBlocks(mem *memory, address uint64) {
	p.blocks = make([]cell, (mem.pageBytes(address)-1)>>mem.granule/blockCells+1)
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

// block returns the cell of the block that holds address, or nil if its page is packed or there is none.
func (s *screening) block(address uint64) *cell {
	if !s.at(address) {
		if s.memory.skips(address) {
			return nil
		}
		if s.open(address); s.page == nil {
			return nil
		}
	}
	if s.page.blocks == nil {
		if s.page.packed != nil {
			return nil
		}
		s.page.makeBlocks(s.memory, address)
	}
	block := &s.page.blocks[address&(pageSize-1)>>(s.memory.granule&7)/blockCells]
	if s.memory.local && uint64(*block>>stampShift) < s.epochs.since {
		*block = 0 // no other workgroup can care for its past
	}
	return block
}

func (s *screening) open(address uint64) {
	if s.turnTo(address); s.writes && s.page != nil {
		s.preserve()
	}
}

// split gives each location of a block, among them index, a cell of its own.
func (p *page) split(block *cell, index uint64) {
	if p.cells == nil {
		p.cells = make([]cell, len(p.blocks)*blockCells)
	}
	cells := (*[blockCells]cell)(p.cells[index&^(blockCells-1):])
	if *block == 0 {
		*cells = [blockCells]cell{}
	} else {
		for j := range cells {
			cells[j] = *block + cell(j)<<laneShift
		}
	}
	*block = split
}
