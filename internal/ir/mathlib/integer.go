package mathlib

import "github.com/lockstep/lockstep/internal/ir"

// The searches take an integer of either width, and give a B32 that is -1 if
// there is no such bit.

// FindLSB returns the position of the lowest set bit.
func (b Builder) FindLSB(x ir.Value) ir.Value {
	return b.FindUMSB(b.Op(ir.OpAnd, x, b.negate(x)))
}

// FindUMSB returns the position of the highest set bit.
func (b Builder) FindUMSB(x ir.Value) ir.Value {
	if b.F.Type(x) == ir.B64 {
		// Setting bit 5 adds 32 to a position, and leaves -1 as it is.
		high := b.Op(ir.OpOr, b.FindUMSB(b.Op(ir.OpHigh, x)), b.U32(32))
		return b.Op(ir.OpSMax, high, b.FindUMSB(b.Op(ir.OpLow, x)))
	}
	return b.Op(ir.OpSub, b.U32(31), b.Op(ir.OpClz, x))
}

// FindSMSB returns the position of the highest bit that differs from the sign.
func (b Builder) FindSMSB(x ir.Value) ir.Value {
	return b.FindUMSB(b.Op(ir.OpXor, x, b.Op(ir.OpSar, x, b.U32(63)))) // the count is modulo the width
}

// SAbs returns the magnitude of a signed integer of either width.
func (b Builder) SAbs(x ir.Value) ir.Value { return b.Op(ir.OpSMax, x, b.negate(x)) }

// SSign returns -1, 0 or 1 for a signed integer of either width.
func (b Builder) SSign(x ir.Value) ir.Value {
	t := b.F.Type(x)
	return b.Op(ir.OpSMin, b.Op(ir.OpSMax, x, b.F.Const(t, t.Mask())), b.F.Const(t, 1))
}

func (b Builder) negate(x ir.Value) ir.Value { return b.Op(ir.OpSub, b.F.Const(b.F.Type(x), 0), x) }
