package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// mask is a Bool in each lane of one part. Without a register it is the constant bits.
type mask struct {
	reg      mir.Reg
	inverted bool   // the register holds the opposite
	bits     uint32 // the lanes that may be set
}

func (m mask) isConstant() bool { return m.reg == 0 }

func allConstant(masks []mask) bool {
	return !slices.ContainsFunc(masks, func(m mask) bool { return !m.isConstant() })
}

func allEmpty(masks []mask) bool {
	return !slices.ContainsFunc(masks, func(m mask) bool { return m.bits != 0 })
}

func (c *compiler) inMask(r mir.Reg) mask { return mask{reg: r, bits: c.AllLanes} }

func (c *compiler) isFull(m mask) bool { return m.isConstant() && m.bits == c.AllLanes }

// maskRegister returns a register that holds m itself.
func (c *compiler) maskRegister(m mask) mir.Reg {
	switch {
	case m.isConstant():
		return c.ConstantMask(m.bits)
	case m.inverted:
		return c.Xor(m.reg, c.ConstantMask(c.AllLanes))
	}
	return m.reg
}

func (c *compiler) not(m mask) mask {
	if m.isConstant() {
		return mask{bits: c.AllLanes &^ m.bits}
	}
	return mask{m.reg, !m.inverted, c.AllLanes}
}

func (c *compiler) and(a, b mask) mask {
	if a.isConstant() {
		a, b = b, a
	}
	bits := a.bits & b.bits
	switch {
	case a.isConstant() || bits == 0:
		return mask{bits: bits}
	case b.isConstant() && bits == a.bits:
		return a
	case b.isConstant():
		b.reg = c.ConstantMask(b.bits)
	}
	switch {
	case a.inverted && b.inverted:
		return mask{c.Or(a.reg, b.reg), true, bits}
	case a.inverted:
		return mask{c.AndNot(b.reg, a.reg), false, bits}
	case b.inverted:
		return mask{c.AndNot(a.reg, b.reg), false, bits}
	}
	return mask{c.And(a.reg, b.reg), false, bits}
}

func (c *compiler) or(a, b mask) mask {
	m := c.not(c.and(c.not(a), c.not(b)))
	m.bits &= a.bits | b.bits
	return m
}

func (c *compiler) xor(a, b mask) mask {
	if a.isConstant() {
		a, b = b, a
	}
	switch {
	case a.isConstant():
		return mask{bits: a.bits ^ b.bits}
	case c.isFull(b):
		return c.not(a)
	case b.isConstant():
		b.reg = c.ConstantMask(b.bits)
	}
	return mask{c.Xor(a.reg, b.reg), a.inverted != b.inverted, c.AllLanes}
}

// compare returns a comparison of B32.
func (c *compiler) compare(op ir.Op, a, b word) mask {
	if a.isConstant() && b.isConstant() {
		var m mask
		for i := range c.Width {
			m.bits |= uint32(ir.Eval(op, ir.Bool, ir.B32, uint64(a.offset(i)), uint64(b.offset(i)), 0)) << i
		}
		return m
	}
	r, inverted := c.Compare(op, c.vector(a), c.vector(b))
	return mask{r, inverted, c.AllLanes}
}

// blend returns x in the lanes of m, and y in the others.
func (c *compiler) blend(m mask, x, y word) word {
	if m.inverted {
		x, y = y, x
	}
	switch {
	case x == y || c.isFull(m):
		return x
	case m.bits == 0:
		return y
	case m.isConstant() && x.isAffine() && y.isAffine() && x.base == y.base && x.scale|y.scale == 0:
		w := c.lanes(func(i int) uint32 { return [2]word{y, x}[m.bits>>i&1].offset(i) })
		w.base, w.align = x.base, x.align
		return w
	case m.isConstant():
		return inVector(c.BlendBits(m.bits, c.vector(x), c.vector(y)))
	case y == constant(0):
		return inVector(c.Keep(m.reg, c.vector(x)))
	}
	return inVector(c.Blend(m.reg, c.vector(x), c.vector(y)))
}

// within returns the active lanes in which the Bool cond equals want.
func (c *compiler) within(cond ir.Value, want bool) []mask {
	masks := make([]mask, len(c.active))
	for part, active := range c.active {
		if active.bits == 0 {
			continue
		}
		m := c.mask(cond, part)
		if !want {
			m = c.not(m)
		}
		masks[part] = c.and(active, m)
	}
	return masks
}

// branchOnLanes goes to the label if some equals whether any lane of masks is set.
func (c *compiler) branchOnLanes(masks []mask, some bool, to mir.Label) {
	var union mask
	for _, m := range masks {
		if m.isConstant() && m.bits != 0 {
			union = m
			break
		}
		union = c.or(union, m)
	}
	switch {
	case union.isConstant():
		if (union.bits != 0) == some {
			c.Jump(to)
		}
	default:
		c.BranchOnLanes(union.reg, union.inverted, some, to)
	}
}

// laneBits returns a bit for each lane of masks, which have 32 lanes at most.
func (c *compiler) laneBits(masks []mask) (w word) {
	for part, m := range masks {
		bits := constant(m.bits)
		if !m.isConstant() {
			bits = word{base: c.MaskBits(m.reg)}
		}
		if m.inverted {
			bits = c.binary(ir.OpXor, bits, constant(c.AllLanes))
		}
		w = c.binary(ir.OpAdd, w, c.binary(ir.OpShl, bits, constant(uint32(part*c.Width))))
	}
	return w
}
