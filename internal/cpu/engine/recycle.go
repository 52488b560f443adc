package engine

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/alloc"
)

// maxRecycled bounds the bytes that a heap keeps after they are freed, and
// maxRecycledBlocks the search among them.
const (
	maxRecycled       = 64 << 20
	maxRecycledBlocks = 32
)

// A recycler keeps the latest blocks that were freed. WebGPU's libraries free and allocate
// the same sizes for every operation, and the faults on new pages take several times
// as long as clearing old ones, and often longer than the operation.
type recycler struct {
	blocks [][]byte // the oldest first
	bytes  int
}

// take returns a block of the given size with its old contents, or nil.
func (r *recycler) take(size int) []byte {
	for i, block := range slices.Backward(r.blocks) {
		if len(block) == size {
			r.blocks, r.bytes = slices.Delete(r.blocks, i, i+1), r.bytes-size
			return block
		}
	}
	return nil
}

// give takes a block that alloc.Map returned.
func (r *recycler) give(block []byte) {
	if len(block) > maxRecycled {
		alloc.Unmap(block)
		return
	}
	r.blocks, r.bytes = append(r.blocks, block), r.bytes+len(block)
	for r.bytes > maxRecycled || len(r.blocks) > maxRecycledBlocks {
		r.dropOldest()
	}
}

func (r *recycler) dropOldest() {
	alloc.Unmap(r.blocks[0])
	r.blocks, r.bytes = r.blocks[1:], r.bytes-len(r.blocks[0])
}

func (r *recycler) dropAll() {
	for len(r.blocks) > 0 {
		r.dropOldest()
	}
}
