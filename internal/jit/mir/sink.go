package mir

import "slices"

// maxCopies is the most cold sections that one instruction is copied into.
const maxCopies = 12

// sink moves each pure instruction that only cold sections need to the start of
// each of them. Above all those are the masks and vectors of conditions and
// addresses that scalar code has found to be regular.
//
// A section is named by the index of its OpColdBegin plus one; zero is the hot code.
func (c *Code) sink() {
	sections, parents := c.sections()
	// The sections that use each register, last first, as lists linked by index.
	type use struct{ section, next int32 }
	uses, latest := make([]use, 1, 1+len(c.Instrs)), make([]int32, len(c.regs))

	moved := make(map[int32][]Instr) // backwards
	var targets []int32
	for i := int32(len(c.Instrs)) - 1; i >= 0; i-- {
		in := &c.Instrs[i]
		targets = targets[:0]
		movable := c.regs[in.Dst].pure && in.Op != OpFixed
		for u := latest[in.Dst]; movable && u != 0; u = uses[u].next {
			to := uses[u].section
			for parents[to] > i { // no further in than it must: the section may hold a loop
				to = parents[to]
			}
			if !slices.Contains(targets, to) {
				targets = append(targets, to)
			}
			movable = to > i && len(targets) <= maxCopies
		}
		if !movable {
			targets = append(targets[:0], sections[i])
		}
		for _, to := range targets {
			for _, r := range in.reads() {
				if r > Context && (latest[r] == 0 || uses[latest[r]].section != to) {
					uses, latest[r] = append(uses, use{to, latest[r]}), int32(len(uses))
				}
			}
			if movable {
				moved[to] = append(moved[to], *in)
			}
		}
		if movable {
			*in = Instr{}
		}
	}
	if len(moved) > 0 {
		c.insertAtSections(moved)
	}
}

func (c *Code) insertAtSections(reversed map[int32][]Instr) {
	size := len(c.Instrs)
	for _, list := range reversed {
		size += len(list)
	}
	instrs := make([]Instr, 0, size)
	var waiting []Instr
	for i, in := range c.Instrs {
		if in.Op != OpLabel && in.Op != OpBind { // the phis of the section's label must be live first
			for _, extra := range slices.Backward(waiting) {
				instrs = append(instrs, extra)
			}
			waiting = nil
		}
		if in.Op == OpColdBegin {
			waiting = reversed[int32(i+1)]
		}
		if in.Op != OpNop {
			instrs = append(instrs, in)
		}
	}
	c.Instrs = instrs
}

// sections returns the cold section of each instruction, and the one around each section.
func (c *Code) sections() (of, parents []int32) {
	of, parents = make([]int32, len(c.Instrs)), make([]int32, len(c.Instrs)+1)
	var current int32
	for i := range c.Instrs {
		switch c.Instrs[i].Op {
		case OpColdBegin:
			parents[i+1], current = current, int32(i+1)
		case OpColdEnd:
			current = parents[current]
		}
		of[i] = current
	}
	return of, parents
}
