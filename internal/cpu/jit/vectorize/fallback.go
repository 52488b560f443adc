package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// This file uses the abilities that only some targets have, and makes up for them on the others.

// interleaver returns the target if it can access records of n words at p in one instruction, and else nil.
func (c *compiler) interleaver(p *placement, n int) target.Interleaver {
	t, ok := c.Target.(target.Interleaver)
	if !ok || n < 2 || n > 4 || p.lanes != c.AllLanes || !p.spaced(c.Width, int32(4*n)) {
		return nil
	}
	return t
}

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

// packed returns an operation of which ir.Op.IsPacked holds.
func (c *compiler) packed(op ir.Op, x, y, z word) word {
	if t, ok := c.Target.(target.PackedArithmetic); ok {
		if result := t.Packed(op, c.vector(x), c.vector(y), c.vector(z)); result != 0 {
			return inVector(result)
		}
	}
	if op == ir.OpHalfFMA {
		return c.halfFMA(x, y, z)
	}
	for k := range 4 {
		signed := func(w word) word {
			return c.binary(ir.OpSar, c.binary(ir.OpShl, w, constant(uint32(24-8*k))), constant(24))
		}
		factor := c.bytesOf(x, k, 1)
		if op == ir.OpSDot {
			factor = signed(x)
		}
		z = c.binary(ir.OpAdd, z, c.binary(ir.OpMul, factor, signed(y)))
	}
	return z
}

// countBits returns ir.OpPopCount.
func (c *compiler) countBits(x word) word {
	if x.isScalar() {
		return word{base: c.PopCount(c.InRegister(c.scalar(x)))}
	}
	if t, ok := c.Target.(target.BitCounter); ok {
		if result := t.CountBits(c.vector(x)); result != 0 {
			return inVector(result)
		}
	}
	with := func(op ir.Op, w word, k uint32) word { return c.binary(op, w, constant(k)) }
	x = inVector(c.vector(x))
	x = c.binary(ir.OpSub, x, with(ir.OpAnd, with(ir.OpShr, x, 1), 0x55555555))
	x = c.binary(ir.OpAdd, with(ir.OpAnd, x, 0x33333333), with(ir.OpAnd, with(ir.OpShr, x, 2), 0x33333333))
	x = with(ir.OpAnd, c.binary(ir.OpAdd, x, with(ir.OpShr, x, 4)), 0x0f0f0f0f)
	return with(ir.OpShr, with(ir.OpMul, x, 0x01010101), 24)
}

// halfFMA rounds the float32 sum to odd, so that rounding it again is harmless. The product is exact.
func (c *compiler) halfFMA(x, y, z word) word {
	unary := func(op ir.Op, w word) word { return inVector(c.Unary(op, c.vector(w))) }
	product, term := c.binary(ir.OpFMul, unary(ir.OpFromHalf, x), unary(ir.OpFromHalf, y)), unary(ir.OpFromHalf, z)
	sum := c.binary(ir.OpFAdd, product, term)
	// Of Dekker's two ways round, one gives what the sum lost, and the other nothing of the opposite sign.
	dekker := func(small, large word) word { return c.binary(ir.OpFSub, small, c.binary(ir.OpFSub, sum, large)) }
	lost := c.binary(ir.OpFAdd, dekker(product, term), dekker(term, product))
	truncated := c.binary(ir.OpAdd, sum, c.binary(ir.OpSar, c.binary(ir.OpXor, lost, sum), constant(31)))
	inexact := c.compare(ir.OpFLt, constant(0), unary(ir.OpFAbs, lost))
	return unary(ir.OpToHalf, c.blend(inexact, c.binary(ir.OpOr, truncated, constant(1)), sum))
}
