package race

const (
	pageBytes = 4096
	// A block is words that share one history while consecutive invocations use them alike.
	blockWords = 8
	blockBytes = 4 * blockWords

	// split is the head of a block whose words have histories of their own.
	split = ^uint32(0)
)

// shadow is a detector's state for one memory: a flat table of pages, each made when it is first touched.
type shadow struct {
	Memory
	pages        []*page
	records      *records
	hasSequences bool
}

// page holds the heads of the histories of pageBytes, and their release sequences.
type page struct {
	blocks    [pageBytes / blockBytes]uint32
	words     *[pageBytes / 4]uint32 // of the blocks that are split
	sequences []*sequence            // by granule
}

func (d *Detector) shadowOf(m *Memory) *shadow {
	if d.host != nil && !m.Local {
		return d.host.shadowOf(m)
	}
	for len(d.shadows) <= m.ID {
		d.shadows = append(d.shadows, nil)
	}
	if d.shadows[m.ID] == nil {
		s := &shadow{Memory: *m, pages: make([]*page, m.Size/pageBytes+1), records: &d.bufferRecords}
		if m.Local {
			s.records = &d.localRecords
		}
		d.shadows[m.ID] = s
	}
	return d.shadows[m.ID]
}

func (s *shadow) page(address uint64) *page {
	p := &s.pages[address/pageBytes]
	if *p == nil {
		*p = new(page)
	}
	return *p
}

func (s *shadow) forgetAccesses() {
	for _, p := range s.pages {
		if p != nil {
			clear(p.blocks[:])
		}
	}
}

// blockHead returns the head of the block that holds address.
func (s *shadow) blockHead(address uint64) *uint32 {
	return &s.page(address).blocks[address%pageBytes/blockBytes]
}

// wordHead returns the head of the word that holds address, and so splits its block.
func (s *shadow) wordHead(address uint64) *uint32 {
	p, word := s.page(address), address%pageBytes/4
	if block := &p.blocks[word/blockWords]; *block != split {
		if p.words == nil {
			p.words = new([pageBytes / 4]uint32)
		}
		heads := p.words[word&^(blockWords-1):][:blockWords]
		heads[0], *block = *block, split
		for j := uint16(1); j < blockWords; j++ {
			heads[j] = s.records.forWord(heads[0], j)
		}
	}
	return &p.words[word]
}
