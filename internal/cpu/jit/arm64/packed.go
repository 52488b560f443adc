package arm64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// Packed implements target.PackedArithmetic.
func (m *Machine) Packed(op ir.Op, a, b, c mir.Reg) mir.Reg {
	switch {
	case op == ir.OpHalfFMA && m.Half:
		return m.vector(uxtlHalf, 0, m.vector(fmlaHalf, 0, m.narrow(a, 2), m.narrow(b, 2), m.narrow(c, 2)))
	case op == ir.OpSDot && m.Dot:
		return m.vector(sdot, 0, a, b, c)
	case op == ir.OpUSDot && m.MixedDot:
		return m.vector(usdot, 0, a, b, c)
	case op == ir.OpUSDot && m.Dot:
		// Flipping the top bit of an unsigned byte gives a signed one that is 128 less.
		tops := m.Splat(0x80808080)
		return m.vector(sub, 0, m.vector(sdot, 0, m.vector(eor, 0, a, tops), b, c), m.vector(sdot, 0, tops, b, m.Splat(0)))
	}
	return 0
}

// toHalves returns x as packed float16. If x is an operation on two of those, it
// is done in half precision: float32 has enough bits that rounding twice gives the same.
func (m *Machine) toHalves(x mir.Reg) mir.Reg {
	if def := m.Def(x); m.Half && def.Op >= fadd && def.Op <= fdiv && def.Size == 4 {
		if a, b := m.Def(def.Src[0]), m.Def(def.Src[1]); a.Op == fcvtlHalf && b.Op == fcvtlHalf {
			return m.vector(faddHalf+def.Op-fadd, 0, a.Src[0], b.Src[0])
		}
	}
	return m.vector(fcvtnHalf, 0, x)
}

// narrow packs the low size bytes of each lane at the start of the vector.
func (m *Machine) narrow(x mir.Reg, size int) mir.Reg {
	if def := m.Def(x); def.Op == uxtlHalf {
		x = def.Src[0]
	} else {
		x = m.vector(xtnHalf, 0, x)
	}
	if size == 1 {
		return m.vector(xtnByte, 0, x)
	}
	return x
}

// CountBits implements target.BitCounter. The product sums the counts of four bytes in the highest.
func (m *Machine) CountBits(x mir.Reg) mir.Reg {
	return m.Shift(ir.OpShr, m.Binary(ir.OpMul, m.vector(cnt, 0, x), m.Splat(0x01010101)), 24)
}
