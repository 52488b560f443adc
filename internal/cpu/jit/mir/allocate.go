package mir

import (
	"cmp"
	"math"
	"slices"
)

// Target is what the allocator needs to know of a machine.
type Target struct {
	Registers [NumClasses][]uint8 // that may be allocated, best first
	SlotSize  [NumClasses]int32   // a power of two
	FrameBase int32               // bytes of a frame that come before the slots
	// Tied returns the operands of in that should share a register with its Dst, best first.
	Tied func(in *Instr) [3]Reg
}

// Location is where a register lives: in a machine register, or in memory.
type Location struct {
	Mem    Mem // a slot of the Frame, or what an OpFixed reads
	Number uint8
	Class  Class
	Used   bool
}

// InMemory reports whether the register was spilled.
func (l Location) InMemory() bool { return l.Mem.Kind != NoMem }

// Allocation gives every register one location for its whole life.
type Allocation struct {
	Locations []Location
	FrameSize int32
}

// maxSpans bounds the cost of trying to merge two bundles.
const maxSpans = 32

// Allocate merges registers that are copied to each other where their lives do
// not overlap, and then gives machine registers to the bundles in order of uses
// for their length. Lives are never split: x86 reads an operand from memory
// nearly for free, and the target keeps scratch registers for the rest.
func Allocate(c *Code, t *Target) *Allocation {
	a := allocator{code: c, target: t, lives: c.liveness()}
	a.Locations = make([]Location, c.regs.len)
	a.coalesce()
	a.assignSlots(a.assignRegisters())
	for r := range a.Locations {
		a.Locations[r] = a.Locations[a.find(Reg(r))]
	}
	return &a.Allocation
}

type allocator struct {
	Allocation
	code   *Code
	target *Target
	lives
}

func (a *allocator) find(r Reg) Reg {
	root := r
	for a.bundles[root].parent != 0 {
		root = a.bundles[root].parent
	}
	if root != r {
		a.bundles[r].parent = root
	}
	return root
}

func (a *allocator) coalesce() {
	// Backwards, so that a loop's back edge is served before its entry.
	for _, i := range slices.Backward(a.moves) {
		in := &a.code.Instrs[i]
		a.merge(in.Dst, in.Src[0])
	}
	for i := range a.code.Instrs {
		if in := &a.code.Instrs[i]; in.Op >= FirstTargetOp && in.Dst != 0 {
			for _, r := range a.target.Tied(in) {
				if r > Context && a.merge(in.Dst, r) {
					break
				}
			}
		}
	}
}

func (a *allocator) merge(x, y Reg) bool {
	x, y = a.find(x), a.find(y)
	if x == y {
		return true
	}
	p, q := &a.bundles[x], &a.bundles[y]
	from, to := a.spans(x), a.spans(y)
	if p.home != 0 || q.home != 0 || a.code.reg(x).pinned || a.code.reg(y).pinned ||
		a.code.Class(x) != a.code.Class(y) || len(from)+len(to) > maxSpans || overlap(from, to) {
		return false
	}
	if len(from) == 1 && len(to) == 1 && to[0].to+1 == from[0].from {
		to[0].to = from[0].to
	} else {
		list := a.list(y)
		*list = normalize(append(append((*list)[:0], to...), from...))
	}
	q.weight += p.weight
	*p = bundle{parent: y}
	return true
}

// assignRegisters returns the bundles that got none and need a slot.
func (a *allocator) assignRegisters() (spilled []Reg) {
	// A key is a priority, whose bits sort as positive floats do, above a register.
	keys := make([]uint64, 0, len(a.bundles))
	for r := range a.bundles {
		spans := a.spans(Reg(r))
		if spans == nil {
			continue
		}
		length := int32(0)
		for _, s := range spans {
			length += s.to - s.from + 1
		}
		priority := max(a.bundles[r].weight, 0) / float32(math.Sqrt(float64(length)))
		if a.code.reg(Reg(r)).pinned {
			priority = math.MaxFloat32
		}
		keys = append(keys, uint64(math.Float32bits(priority))<<32|uint64(r))
	}

	busy := a.occupancy()
	for _, key := range slices.Backward(sortByHighWord(keys)) {
		r := Reg(uint32(key))
		b, class := &a.bundles[r], a.code.Class(r)
		l := &a.Locations[r]
		l.Class, l.Used = class, true
		i := -1
		if b.home == 0 || b.weight > 0 {
			i = busy[class].firstFree(a.spans(r))
		}
		switch {
		case i >= 0:
			busy[class].take(i, a.spans(r)...)
			l.Number = a.target.Registers[class][i]
		case b.home != 0:
			l.Mem = a.code.Instrs[b.home-1].Mem
		default:
			spilled = append(spilled, r)
		}
	}
	return spilled
}

// sortByHighWord returns keys in a stable order of their upper 32 bits, in linear time. It overwrites keys.
func sortByHighWord(keys []uint64) []uint64 {
	spare := make([]uint64, len(keys))
	for shift := 32; shift < 64; shift += 8 {
		var starts [256]int32
		for _, key := range keys {
			starts[uint8(key>>shift)]++
		}
		total := int32(0)
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, key := range keys {
			digit := uint8(key >> shift)
			spare[starts[digit]] = key
			starts[digit]++
		}
		keys, spare = spare, keys
	}
	return keys
}

// occupancy returns the positions where machine registers are taken from the start.
func (a *allocator) occupancy() (busy [NumClasses]occupancy) {
	for class, registers := range a.target.Registers {
		busy[class] = newOccupancy(len(registers), 2*len(a.code.Instrs))
		for _, i := range a.switches {
			for register := range registers {
				busy[class].take(register, span{2 * i, 2 * i})
			}
		}
	}
	return busy
}

// assignSlots reuses the slots of bundles that have died, to keep frames in the cache.
func (a *allocator) assignSlots(spilled []Reg) {
	first := func(r Reg) int32 { return a.spans(r)[0].from }
	last := func(r Reg) int32 { return a.spans(r)[len(a.spans(r))-1].to }
	dying := slices.Clone(spilled)
	slices.SortFunc(spilled, func(x, y Reg) int { return cmp.Compare(first(x), first(y)) })
	slices.SortFunc(dying, func(x, y Reg) int { return cmp.Compare(last(x), last(y)) })

	a.FrameSize = a.target.FrameBase
	var free [NumClasses][]int32
	for _, r := range spilled {
		for ; last(dying[0]) < first(r); dying = dying[1:] {
			l := a.Locations[dying[0]]
			free[l.Class] = append(free[l.Class], l.Mem.Disp)
		}
		l := &a.Locations[r]
		l.Mem.Kind = Frame
		if list := free[l.Class]; len(list) > 0 {
			l.Mem.Disp, free[l.Class] = list[len(list)-1], list[:len(list)-1]
			continue
		}
		size := a.target.SlotSize[l.Class]
		l.Mem.Disp = (a.FrameSize + size - 1) &^ (size - 1)
		a.FrameSize = l.Mem.Disp + size
	}
}
