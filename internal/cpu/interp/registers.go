package interp

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/internal/ir"
)

// class is the layout of a register.
type class uint8

const (
	scalar   class = iota // one value of any type; a Bool is a uint32 of 0 or 1
	bitset                // a bit a lane
	vector32              // a uint32 a lane
	vector64              // a uint64 a lane
	numClasses
)

func vectorOf(t ir.Type) class {
	return [...]class{ir.Bool: bitset, ir.B32: vector32, ir.B64: vector64}[t]
}

// reg is an operand. Until registers are allocated, at is the number of a virtual one.
type reg struct {
	at    uint32 // byte offset in the file
	class class
	step  uint8 // bytes from one lane's value to the next; zero for a scalar
}

// virtual is a register before allocation, live from op first to op last.
type virtual struct {
	class       class
	pinned      bool // live for ever
	first, last int
	// since is where the value is set anew in every iteration of the loops around.
	// It differs from first for the parameter of a loop.
	since int
	loop  *span  // the latest loop that reads it in every iteration
	alias uint32 // the register that it was merged into, or zero
	at    uint32
}

// span is the ops of a loop.
type span struct{ first, last int }

func (v *virtual) end() int {
	if v.loop != nil {
		return max(v.last, v.loop.last)
	}
	return v.last
}

// registerFile is the layout of a wave's registers.
type registerFile struct {
	size      int
	constants []constant
	builtins  [ir.NumBuiltins]reg // at is zero for those that are not used
}

type constant struct {
	reg  reg
	bits uint64
}

func (r *registerFile) fill(file []byte) {
	for _, c := range r.constants {
		binary.LittleEndian.PutUint64(file[c.reg.at:], c.bits)
	}
}

// allocator gives registers their places by a linear scan. Code runs in the
// order that it is laid out in whichever way lanes branch, so a register that is
// dead by that order is dead in every lane.
type allocator struct {
	virtuals []virtual // the first is no register
	open     []*span   // the loops around the next op, outermost first
}

func (a *allocator) newRegister(c class, first int) reg {
	a.virtuals = append(a.virtuals, virtual{class: c, first: first, last: first, since: first})
	return reg{at: uint32(len(a.virtuals) - 1), class: c, step: [numClasses]uint8{vector32: 4, vector64: 8}[c]}
}

func (a *allocator) newPinned(c class) reg {
	r := a.newRegister(c, 0)
	a.virtuals[r.at].pinned = true
	return r
}

// touch records that the op at pc reads or writes r.
func (a *allocator) touch(r reg, pc int) {
	v := &a.virtuals[r.at]
	v.last = max(v.last, pc)
	for i := len(a.open) - 1; i >= 0 && a.open[i].first > v.since; i-- {
		v.loop = a.open[i]
	}
}

// allocate places every virtual register and returns the size of the file.
func (a *allocator) allocate(ops, lanes int) (size int) {
	lanes = roundUp(lanes, blockLanes)
	sizes := [numClasses]int{scalar: 8, bitset: roundUp(lanes, 64) / 8, vector32: 4 * lanes, vector64: 8 * lanes}
	size = 8 // offset zero is no register
	grow := func(c class) uint32 {
		at := roundUp(size, min(64, sizes[c]&-sizes[c]))
		size = at + sizes[c]
		return uint32(at)
	}

	// Registers are chained by the op where they start, and the one where they end.
	starts, ends := make([]uint32, ops+1), make([]uint32, ops+1)
	next := make([]uint32, len(a.virtuals))
	for id := len(a.virtuals) - 1; id > 0; id-- {
		switch v := &a.virtuals[id]; {
		case v.pinned:
			v.at = grow(v.class)
		case v.alias == 0:
			next[id], starts[v.first] = starts[v.first], uint32(id)
		}
	}
	var free [numClasses][]uint32
	for pc := range starts {
		for id := starts[pc]; id != 0; {
			v, following := &a.virtuals[id], next[id]
			if n := len(free[v.class]); n > 0 {
				v.at, free[v.class] = free[v.class][n-1], free[v.class][:n-1]
			} else {
				v.at = grow(v.class)
			}
			next[id], ends[v.end()] = ends[v.end()], id
			id = following
		}
		for id := ends[pc]; id != 0; id = next[id] {
			v := &a.virtuals[id]
			free[v.class] = append(free[v.class], v.at)
		}
	}
	return size
}

// resolve replaces a virtual register by its place.
func (a *allocator) resolve(r *reg) {
	v := &a.virtuals[r.at]
	for v.alias != 0 {
		v = &a.virtuals[v.alias]
	}
	r.at = v.at
}
