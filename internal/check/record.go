package check

import (
	"math"
	"unsafe"
)

// record is accesses of one kind to a word, by consecutive invocations at one time.
// In the list of a block it stands for each word of that, with invocations that
// are one greater from word to word.
type record struct {
	tag        uint32 // the kind, above a bit for each byte of the word
	group      uint32
	time       uint32
	first, end uint16
	older      uint32 // the next record of this kind
	other      uint32 // in the first of a kind, the first of the next kind
}

const recordSize = int64(unsafe.Sizeof(record{}))

func (r *record) kind() uint32 { return r.tag >> 4 }
func (r *record) bytes() uint8 { return uint8(r.tag & wholeWord) }

const (
	wholeWord  = 1<<4 - 1
	pageWords  = pageSize / 4
	blockBytes = 4 * blockCells

	// splitHead is the head of a block whose words have their own.
	splitHead = math.MaxUint32

	chunkShift = 8
)

// history holds lists of records, each known by its head.
type history struct {
	chunks []*[1 << chunkShift]record // so that growing copies nothing
	used   uint32                     // record zero is none
	live   uint32
	free   uint32 // chained by older
}

func (h *history) reset() { h.used, h.live, h.free = 0, 0, 0 }

func (h *history) record(n uint32) *record { return &h.chunks[n>>chunkShift][n&(1<<chunkShift-1)] }

func (h *history) add(r record) uint32 {
	n := h.free
	if n != 0 {
		h.free = h.record(n).older
	} else {
		h.used++
		if n = h.used; int(n>>chunkShift) == len(h.chunks) {
			h.chunks = append(h.chunks, new([1 << chunkShift]record))
		}
	}
	h.live++
	*h.record(n) = r
	return n
}

// remove takes out the record that link names, from among those of its kind.
func (h *history) remove(link *uint32) {
	n := *link
	r := h.record(n)
	*link, r.older, h.free = r.older, h.free, n
	h.live--
}

// drop empties a list.
func (h *history) drop(head *uint32) {
	for *head != 0 {
		other := h.record(*head).other
		for *head != 0 {
			h.remove(head)
		}
		*head = other
	}
}

func (h *history) length(head uint32) (length uint32) {
	for ; head != 0; head = h.record(head).other {
		for n := head; n != 0; n = h.record(n).older {
			length++
		}
	}
	return length
}

// forWord returns a copy of the list of a block, for one of its words.
func (h *history) forWord(head uint32, word uint16) (copied uint32) {
	for other := &copied; head != 0; head = h.record(head).other {
		for n, link := head, other; n != 0; n = h.record(n).older {
			r := h.record(n)
			*link = h.add(record{tag: r.tag, group: r.group, time: r.time, first: r.first + word, end: r.end + word})
			link = &h.record(*link).older
		}
		other = &h.record(*other).other
	}
	return copied
}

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
