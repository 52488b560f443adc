package check

import (
	"encoding/binary"
	"slices"
)

// The head of a word's list of records is an entry of its own, or lies in a page.
// There the words of a block share one until they differ.

func (e entry) head() uint32        { return binary.LittleEndian.Uint32(e) }
func (e entry) setHead(head uint32) { binary.LittleEndian.PutUint32(e, head) }

// blockHead returns the head of the block that holds address.
func (p *page) blockHead(mem *memory, address uint64) *uint32 {
	if p.blockHeads == nil {
		p.blockHeads = make([]uint32, (mem.pageBytes(address)+blockBytes-1)/blockBytes)
	}
	return &p.blockHeads[address%pageSize/blockBytes]
}

// wordHead returns the head of the word that holds address, and so splits its block.
func (p *page) wordHead(mem *memory, address uint64, h *history) *uint32 {
	word := address % pageSize / 4
	if block := p.blockHead(mem, address); *block != splitHead {
		if p.heads == nil {
			p.heads = make([]uint32, len(p.blockHeads)*blockCells)
		}
		heads := p.heads[word&^(blockCells-1):][:blockCells]
		heads[0], *block = *block, splitHead
		for j := uint16(1); j < blockCells; j++ {
			heads[j] = h.forWord(heads[0], j)
		}
	}
	return &p.heads[word]
}

// findHead returns the head of the list that has the word at address, and which word
// of its block that is if the list is the block's. It makes nothing.
func (c *cursor) findHead(address uint64) (head, word uint32) {
	var p *page
	if c.memory.local {
		p = c.pages[address>>pageShift]
	} else {
		l := c.tree.leaf(address)
		if e := l.find(address &^ 3); e != nil {
			return e.head(), 0
		}
		p = l.page
	}
	if p == nil || p.blockHeads == nil {
		return 0, 0
	}
	if head = p.blockHeads[address%pageSize/blockBytes]; head != splitHead {
		return head, uint32(address % blockBytes / 4)
	}
	return p.heads[address%pageSize/4], 0
}

// gatherHeads returns a page that can stand for the entries of l.
func (m *memory) gatherHeads(l leaf) *page {
	p := new(page)
	for at, e := range l.entries() {
		*p.wordHead(m, at, nil) = e.head()
	}
	return p
}

// eachHead calls visit with those of l from the highest down, until that returns false.
func (l *leaf) eachHead(visit func(address uint64, head *uint32) bool) bool {
	p := l.page
	if p == nil {
		var head uint32
		for i := len(l.loose) - l.stride; i >= 0; i -= l.stride {
			e := l.entryAt(i)
			head = e.head()
			more := visit(l.address(i), &head)
			if e.setHead(head); !more {
				return false
			}
		}
		return true
	}
	for block := range slices.Backward(p.blockHeads) {
		heads := p.blockHeads[block:][:1]
		if heads[0] == splitHead {
			heads = p.heads[block*blockCells:][:blockCells]
		}
		for j := range slices.Backward(heads) {
			if !visit(l.start+uint64(block*blockBytes+4*j), &heads[j]) {
				return false
			}
		}
	}
	return true
}
