package driver

import (
	"iter"
	"unsafe"
)

// A batch holds the calls that C has accepted for a command buffer without
// entering Go. The library's record.h writes it, and says why.
type batch struct {
	room   *room
	blocks [][]uint64 // all but the last are cut to what they hold
}

// room is the addresses of the free part of a batch's last block.
type room struct{ next, end uintptr }

// callHeader comes before the arguments of each call, and size includes both.
type callHeader struct{ number, size uint32 }

const leastBlock, largestBlock = 512, 1 << 17 // words

func (b *batch) last() *[]uint64 { return &b.blocks[len(b.blocks)-1] }

// open drops any calls, and lets C write from the start of the largest block.
func (b *batch) open() {
	if b.blocks == nil {
		b.blocks = append(b.blocks, make([]uint64, leastBlock))
	}
	b.blocks[0] = *b.last()
	clear(b.blocks[1:])
	b.blocks = b.blocks[:1]
	b.offer()
}

func (b *batch) offer() {
	block := b.last()
	*block = (*block)[:cap(*block)]
	start := uintptr(unsafe.Pointer(&(*block)[0]))
	*b.room = room{start, start + 8*uintptr(len(*block))}
}

// close cuts the last block to what it holds, and takes it from C.
func (b *batch) close() {
	if b.room.next != 0 {
		block := b.last()
		*block = (*block)[:len(*block)-int(b.room.end-b.room.next)/8]
		*b.room = room{}
	}
}

// extend gives C a new block.
func (b *batch) extend() {
	b.close()
	b.blocks = append(b.blocks, make([]uint64, min(2*cap(*b.last()), largestBlock)))
	b.offer()
}

// drain yields the number and arguments of each call in a closed batch, and empties it.
func (b *batch) drain() iter.Seq2[uint32, unsafe.Pointer] {
	return func(yield func(uint32, unsafe.Pointer) bool) {
		for i, block := range b.blocks {
			b.blocks[i] = block[:0]
			for len(block) > 0 {
				call := (*callHeader)(unsafe.Pointer(&block[0]))
				if !yield(call.number, unsafe.Pointer(&block[1])) {
					return
				}
				block = block[call.size/8:]
			}
		}
	}
}
