package mir

import "math/bits"

// occupancy holds the positions at which each machine register of a class is taken.
//
// The first level has a bit for each position, and each further level a bit for
// each word below that is not zero, so a span of any length is tested in a few
// words. Those of all registers lie side by side, as they are tested together.
type occupancy struct {
	registers int
	levels    [][]uint64 // by word, and then by register
}

func newOccupancy(registers, positions int) occupancy {
	o := occupancy{registers: registers}
	for words := positions; len(o.levels) == 0 || words > 1; {
		words = words/64 + 1
		o.levels = append(o.levels, make([]uint64, words*registers))
	}
	return o
}

// firstFree returns the first register that is free throughout spans, or -1.
func (o *occupancy) firstFree(spans []span) int {
	free := uint64(1)<<o.registers - 1
	for _, s := range spans {
		for level := 0; s.from <= s.to && free != 0; level++ {
			first, last := s.from/64, s.to/64
			free = o.clearIn(free, level, first, s.bitsIn(first))
			if last != first {
				free = o.clearIn(free, level, last, s.bitsIn(last))
			}
			s = span{first + 1, last - 1}
		}
	}
	if free == 0 {
		return -1
	}
	return bits.TrailingZeros64(free)
}

// clearIn returns those of a set of registers that have no bit of mask in a word.
func (o *occupancy) clearIn(registers uint64, level int, word int32, mask uint64) uint64 {
	var taken uint64
	for register, x := range o.levels[level][int(word)*o.registers:][:o.registers] {
		x &= mask
		taken |= (x | -x) >> 63 << (register & 63) // a branch here could not be predicted
	}
	return registers &^ taken
}

// take adds spans to a register. Its spans are disjoint, which bounds the words that all calls touch.
func (o *occupancy) take(register int, spans ...span) {
	for _, s := range spans {
		for _, level := range o.levels {
			for word := s.from / 64; word <= s.to/64; word++ {
				level[int(word)*o.registers+register] |= s.bitsIn(word)
			}
			s = span{s.from / 64, s.to / 64}
		}
	}
}

// bitsIn returns the part of s that lies in a word, which it must touch.
func (s span) bitsIn(word int32) uint64 {
	const all = ^uint64(0)
	return all << (max(s.from-64*word, 0) & 63) & (all >> (max(64*word+63-s.to, 0) & 63))
}
