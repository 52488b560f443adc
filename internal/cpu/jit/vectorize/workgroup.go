package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// This file compiles the control flow of the whole workgroup. It is scalar:
// uniform parameters and results live in registers, and the segments have
// already put the varying ones in their slots.

func (c *compiler) steps(steps []step) {
	for _, s := range steps {
		c.segment(s.segment)
		c.fence(s.fence)
		switch in := s.control; {
		case in == nil:
		case in.Op == ir.OpExit:
			fr := c.frameOf(in.Target)
			c.assign(fr.results, in.Args)
			c.Jump(fr.end)
		case in.Op == ir.OpRepeat:
			fr := c.frameOf(in.Target)
			c.assign(fr.params, in.Args)
			c.Repeat(fr.head, c.finished)
		default:
			c.workgroupConstruct(s)
		}
	}
}

func (c *compiler) workgroupConstruct(s step) {
	in := s.control
	fr := &frame{in: in, end: c.NewLabel(), results: c.uniformCells(in.Results)}
	c.open(fr)
	switch in.Op {
	case ir.OpIf:
		otherwise := c.NewLabel()
		c.branch(in.Args[0], false, otherwise)
		c.steps(s.body)
		c.Place(otherwise)
		c.steps(s.alt)
	case ir.OpBlock:
		c.steps(s.body)
	case ir.OpLoop:
		fr.head, fr.params = c.NewLabel(), c.uniformCells(in.Params)
		c.assign(fr.params, in.Args)
		c.Loop(fr.head, func() {
			c.bind(fr.params)
			c.Island(func() { c.steps(s.body) })
		})
	}
	c.frames = c.frames[:len(c.frames)-1]
	c.Place(fr.end)
	c.bind(fr.results)
}

// uniformCells returns cells for those of values that are uniform over the
// workgroup, and empty ones for the rest.
func (c *compiler) uniformCells(values []ir.Value) []cell {
	cells := make([]cell, len(values))
	for i, v := range values {
		if c.group.Uniform(v) {
			cells[i] = c.newCell(v, c.Phi)
		}
	}
	return cells
}

// slot returns where the current wave keeps one word of v between segments.
func (c *compiler) slot(v ir.Value, half, part int) mir.Mem {
	if param, ok := c.aliases[v]; ok {
		v = param
	}
	size := 4 * c.paddedInvocations()
	offset := c.slots[v]
	if offset == 0 {
		if free := len(c.freeSlots) - 1; free >= 0 && c.f.Type(v) != ir.B64 {
			offset, c.freeSlots = c.freeSlots[free], c.freeSlots[:free]
		} else {
			offset = c.reserve(size * c.halves(v))
		}
		c.slots[v] = offset
	}
	return field(offset+int32(half*size+4*c.Width*part)).Indexed(c.wave.first.base, 2)
}

// paddedInvocations is the size of a workgroup in whole waves of any width, plus
// a vector if that keeps consecutive slots out of the same cache sets.
func (c *compiler) paddedInvocations() int {
	widest := max(c.Width, min(MaxLanes, ceilPowerOfTwo(c.f.Invocations())))
	n := (c.f.Invocations() + widest - 1) / widest * widest
	if n%256 == 0 {
		n += 16
	}
	return n
}

// save writes the values from to the slots of to, all at once.
func (c *compiler) save(to, from []ir.Value) {
	var data []mir.Reg
	for _, v := range from {
		for half := range c.halves(v) {
			for part := range c.wave.parts {
				if c.f.Type(v) == ir.Bool {
					data = append(data, c.MaskVector(c.maskRegister(c.mask(v, part))))
				} else {
					data = append(data, c.vector(c.word(v, half, part)))
				}
			}
		}
	}
	own := mask{bits: c.AllLanes}
	if c.wave.first.base != 0 && c.wave.size < c.Width {
		own.bits = 1<<c.wave.size - 1 // the other lanes are the next wave's
	}
	for _, v := range to {
		for half := range c.halves(v) {
			for part := range c.wave.parts {
				c.writeWindow(&access{owned: true}, c.slot(v, half, part), own, data[0])
				data = data[1:]
			}
		}
	}
}
