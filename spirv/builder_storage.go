package spirv

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// A builder never moves an instruction. So nothing is copied as a module grows
// or when code is inserted, and a definition can be known by its address.

// pool is memory for instructions, in which each follows the last if it can.
type pool struct{ chunk []Instruction }

// put stores inst. The result has it alone, with the capacity of those to come.
func (p *pool) put(inst Instruction) []Instruction {
	const shortest, growth, longest = 8, 8, 512 // as in package slab
	if len(p.chunk) == cap(p.chunk) {
		p.chunk = make([]Instruction, 0, min(max(growth*cap(p.chunk), shortest), longest))
	}
	p.chunk = append(p.chunk, inst)
	return p.chunk[len(p.chunk)-1:]
}

// list is a sequence of instructions, as runs of neighbours in memory.
type list struct {
	earlier [][]Instruction
	last    []Instruction
}

// add appends a run, without copying it.
func (l *list) add(run []Instruction) {
	switch n := len(l.last); {
	case len(run) == 0:
	case n == 0:
		l.last = run
	case n+len(run) <= cap(l.last) && &l.last[:n+1][n] == &run[0]:
		l.last = l.last[:n+len(run)]
	default:
		l.earlier, l.last = append(l.earlier, l.last), run
	}
}

func (l *list) runs() iter.Seq[[]Instruction] {
	return func(yield func([]Instruction) bool) {
		for _, run := range l.earlier {
			if !yield(run) {
				return
			}
		}
		yield(l.last)
	}
}

func (l *list) all() iter.Seq[*Instruction] {
	return func(yield func(*Instruction) bool) {
		for run := range l.runs() {
			for i := range run {
				if !yield(&run[i]) {
					return
				}
			}
		}
	}
}

func (l *list) len() (n int) {
	for run := range l.runs() {
		n += len(run)
	}
	return n
}

func (l *list) appendTo(all []Instruction) []Instruction {
	for run := range l.runs() {
		all = append(all, run...)
	}
	return all
}

// instructionSet finds an instruction by all but its result. Unlike a map, it
// needs no second copy of the operands as a key.
type instructionSet struct {
	slots []setSlot // open addressing; at most three quarters are taken
	count int
	seed  uint64 // so that no input can be made to collide
}

type setSlot struct {
	hash uint64
	inst *Instruction
}

func newInstructionSet() instructionSet {
	return instructionSet{slots: make([]setSlot, 64), seed: rand.Uint64()}
}

// find returns the slot of such an instruction. If its inst is nil, there is
// none, and the caller must set it before it uses the set again.
func (s *instructionSet) find(op Op, typ ID, operands []uint32) *setSlot {
	if 4*s.count >= 3*len(s.slots) {
		s.grow()
	}
	hash := mix(s.seed, uint64(typ)<<16|uint64(op))
	for _, w := range operands {
		hash = mix(hash, uint64(w))
	}
	for i := hash; ; i++ {
		switch slot := &s.slots[i&uint64(len(s.slots)-1)]; {
		case slot.inst == nil:
			slot.hash = hash
			s.count++
			return slot
		case slot.hash == hash && slot.inst.Op == op && slot.inst.Type == typ && slices.Equal(slot.inst.Operands, operands):
			return slot
		}
	}
}

func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, 0x9e3779b97f4a7c15)
	return high ^ low
}

func (s *instructionSet) grow() {
	old := s.slots
	s.slots = make([]setSlot, 2*len(old))
	mask := uint64(len(s.slots) - 1)
	for _, slot := range old {
		if slot.inst == nil {
			continue
		}
		i := slot.hash & mask
		for s.slots[i].inst != nil {
			i = (i + 1) & mask
		}
		s.slots[i] = slot
	}
}
