package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// This file uses the abilities that only some targets have, and makes up for them on the others.

// loadSome reads the given lanes of a vector, and touches no others.
func (c *compiler) loadSome(at mir.Mem, lanes uint32) mir.Reg {
	if t, ok := c.Target.(target.MaskedMemory); ok {
		return t.LoadMasked(at, c.ConstantMask(lanes))
	}
	return c.LoadEach(lanes, 4, func(i int) mir.Mem { return at.Plus(int32(4 * i)) })
}

// storeSome writes the lanes m of x, and touches no others.
func (c *compiler) storeSome(at mir.Mem, m mask, x mir.Reg) {
	if t, ok := c.Target.(target.MaskedMemory); ok {
		t.StoreMasked(at, c.maskRegister(m), x)
		return
	}
	set := c.scalar(c.laneBits([]mask{m}))
	for i := range eachBit(m.bits) {
		skip := c.NewLabel()
		if !m.isConstant() {
			c.Branch(test(ir.OpEq, target.R(c.Scalar(ir.OpAnd, 4, set, target.I(1<<i))), target.I(0)), skip)
		}
		c.StorePiece(at.Plus(int32(4*i)), x, 1, i)
		c.Place(skip)
	}
}
