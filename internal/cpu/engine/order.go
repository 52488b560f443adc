package engine

import "math/bits"

// Order names an order in which to start things: 0 is from first to last, 1 is from
// last to first, and any other is scattered, and the same on every run.
type Order uint64

// At returns which of count things is the n-th to start.
func (o Order) At(n, count uint64) uint64 {
	switch o {
	case 0:
		return n
	case 1:
		return count - 1 - n
	}
	// Rounds of a bijection on a power of two, repeated until they land in range.
	width := uint(bits.Len64(count - 1))
	for {
		key := uint64(o)
		for range 3 {
			key = key*0x5851f42d4c957f2d + 0x14057b7ef767814f
			n = (n*(key>>16|1) + key>>32) & (1<<width - 1)
			n ^= n >> (width/2 + 1)
		}
		if n < count {
			return n
		}
	}
}
