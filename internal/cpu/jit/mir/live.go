package mir

import (
	"cmp"
	"slices"
	"sort"
)

// span is a closed range of positions. Instruction i reads at 2i and writes at 2i+1.
type span struct{ from, to int32 }

// bundle is a set of registers that share one location.
type bundle struct {
	only   [1]span // its life, unless that has holes; zero if it is never mentioned
	list   int32   // or else, the index of its spans in lives.lists
	weight float32 // estimated executions of the reads and writes
	parent Reg     // the bundle that this one was merged into
	home   int32   // index plus one of the OpFixed that defines it
}

// lives has a bundle for each register. Few have holes, so the rest need no slice.
type lives struct {
	bundles []bundle
	lists   paged[[]span]
	// The instructions that are moves, and those that are switches, which spares two more passes over the code.
	moves, switches []int32
}

// spans returns those of r, sorted and disjoint.
func (l *lives) spans(r Reg) []span {
	switch b := &l.bundles[r]; {
	case b.list != 0:
		return *l.lists.at(b.list)
	case b.only[0].to != 0:
		return b.only[:]
	}
	return nil
}

// list returns the list of r, which is empty if it had none.
func (l *lives) list(r Reg) *[]span {
	b := &l.bundles[r]
	if b.list == 0 {
		b.list = l.lists.add(make([]span, 0, 4))
	}
	return l.lists.at(b.list)
}

// How much more often than its surroundings code is assumed to run.
const (
	loopFrequency = 8
	coldFrequency = 1.0 / 64
	maxFrequency  = 1e12
)

// writeCost is what writing a spilled register costs, in reads. The read that
// follows must wait for the store, while one of an invariant waits for nothing.
const writeCost = 4

// liveness finds where each register lives.
//
// A register lives from its first definition to its last mention, and to the
// end of any loop that mentions it and that it was defined before. For a phi
// the definition is its OpBind, and each assignment adds a span as far as the
// jump. The hole that this leaves, from the last read in a loop to the
// assignment for the next iteration, is what lets an accumulator stay in place.
func (c *Code) liveness() lives {
	bundles := make([]bundle, c.regs.len)
	l := lives{bundles: bundles}
	l.lists.add(nil)
	var loops []span
	var assigned []Reg // phis that wait for their jump
	frequencies := []float32{1}

	mention := func(r Reg, at int32) {
		s := &bundles[r].only[0]
		if s.to == 0 {
			s.from = at
		}
		if at >= s.to && len(loops) > 0 && loops[len(loops)-1].from > s.from {
			at = loops[sort.Search(len(loops), func(i int) bool { return loops[i].from > s.from })].to
		}
		s.to = max(s.to, at)
	}
	for i := range c.Instrs {
		in, at := &c.Instrs[i], int32(2*i)
		frequency := frequencies[len(frequencies)-1]
		for _, r := range in.reads() {
			if r > Context {
				mention(r, at)
				bundles[r].weight += frequency
			}
		}
		switch b := &bundles[in.Dst]; {
		case in.Dst == 0:
		case in.Op == OpFixed:
			mention(in.Dst, at+1)
			b.weight, b.home = -frequency, int32(i+1)
		case in.Op == OpBind:
			mention(in.Dst, at+1)
		case c.reg(in.Dst).phi:
			list := l.list(in.Dst)
			*list = append(*list, span{at + 1, at + 1})
			assigned = append(assigned, in.Dst)
			b.weight += writeCost * frequency
		default:
			mention(in.Dst, at+1)
			b.weight += writeCost * frequency
		}
		if in.Label != 0 && in.Dst == 0 {
			for _, r := range assigned {
				list := *l.list(r)
				list[len(list)-1].to = at + 1
			}
			assigned = assigned[:0]
		}
		switch in.Op {
		case OpMove:
			l.moves = append(l.moves, int32(i))
		case OpSwitch:
			l.switches = append(l.switches, int32(i))
		case OpLoopBegin:
			loops = append(loops, span{at, at + 2*in.Imm})
			frequencies = append(frequencies, min(frequency*loopFrequency, maxFrequency))
		case OpColdBegin:
			frequencies = append(frequencies, frequency*coldFrequency)
		case OpLoopEnd:
			loops = loops[:len(loops)-1]
			fallthrough
		case OpColdEnd:
			frequencies = frequencies[:len(frequencies)-1]
		}
	}
	for _, b := range bundles {
		if b.list != 0 && b.only[0].to != 0 {
			list := l.lists.at(b.list)
			*list = normalize(append(*list, b.only[0]))
		}
	}
	return l
}

// normalize sorts spans in place and joins those that touch.
func normalize(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	joined := spans[:1]
	for _, s := range spans[1:] {
		if last := &joined[len(joined)-1]; s.from <= last.to+1 {
			last.to = max(last.to, s.to)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func overlap(a, b []span) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].to < b[0].from:
			a = a[1:]
		case b[0].to < a[0].from:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}
