package arm64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

var vectorForms = [ir.NumOps]mir.Op{
	ir.OpAdd: add, ir.OpSub: sub, ir.OpMul: mul, ir.OpAnd: and, ir.OpOr: orr, ir.OpXor: eor,
	ir.OpShl: ushl, ir.OpShr: ushl, ir.OpSar: sshl,
	ir.OpUMin: umin, ir.OpUMax: umax, ir.OpSMin: smin, ir.OpSMax: smax,
	ir.OpFAdd: fadd, ir.OpFSub: fsub, ir.OpFMul: fmul, ir.OpFDiv: fdiv, ir.OpFMA: fmla,
	ir.OpFNeg: fneg, ir.OpFAbs: fabs, ir.OpSqrt: fsqrt,
	ir.OpRoundEven: frintn, ir.OpFloor: frintm, ir.OpCeil: frintp, ir.OpTrunc: frintz,
	ir.OpSToF: scvtf, ir.OpFToS: fcvtzs,
}

// Binary implements target.Target.
func (m *Machine) Binary(op ir.Op, a, b mir.Reg) mir.Reg {
	switch op {
	case ir.OpShl, ir.OpShr, ir.OpSar:
		b = m.leftCounts(b, op != ir.OpShl)
	case ir.OpUMulHi:
		return m.vector(uzp2, 0, m.vector(umull, 0, a, b), m.vector(umull2, 0, a, b))
	case ir.OpSMulHi:
		return m.vector(uzp2, 0, m.vector(smull, 0, a, b), m.vector(smull2, 0, a, b))
	case ir.OpFMin, ir.OpFMax:
		return m.extreme(op, 4, a, b)
	case ir.OpFMul:
		return m.product(fmul, fmulLane, a, b, 0)
	}
	return m.vector(vectorForms[op], 0, a, b)
}

// leftCounts returns the counts of a shift as NEON takes them, which is negative to the right.
func (m *Machine) leftCounts(counts mir.Reg, right bool) mir.Reg {
	if known := m.ConstantOf(counts); known != nil {
		return m.Constant(m.Each(func(i int) uint32 {
			if right {
				return -(known[i] & 31)
			}
			return known[i] & 31
		}))
	}
	if counts = m.And(counts, m.Splat(31)); right {
		return m.vector(neg, 0, counts)
	}
	return counts
}

// extreme compares and selects, since Arm's minima and maxima treat NaN and -0 otherwise than the IR's.
func (m *Machine) extreme(op ir.Op, size uint8, a, b mir.Reg) mir.Reg {
	greater, less := a, b
	if op == ir.OpFMin {
		greater, less = b, a
	}
	return m.Blend(m.compute(mir.Vector, fcmgt, size, 0, greater, less), a, b)
}

// product returns a form that multiplies a and b, by element if either is a broadcast lane.
func (m *Machine) product(whole, byLane mir.Op, a, b, c mir.Reg) mir.Reg {
	for _, pair := range [...][2]mir.Reg{{a, b}, {b, a}} {
		if def := m.origin(pair[1]); def.Op == dupLane {
			lane := def.Imm >> laneField
			return m.vector(byLane, lane&1<<21|lane>>1<<11, pair[0], def.Src[0], c)
		}
	}
	return m.vector(whole, 0, a, b, c)
}

// FMA implements target.Target, with a negated factor folded into the instruction.
func (m *Machine) FMA(a, b, c mir.Reg) mir.Reg {
	a, negA := m.unnegated(a)
	b, negB := m.unnegated(b)
	if negA != negB {
		return m.product(fmls, fmlsLane, a, b, c)
	}
	return m.product(fmla, fmlaLane, a, b, c)
}

func (m *Machine) unnegated(x mir.Reg) (mir.Reg, bool) {
	if def := m.origin(x); def.Op == fneg && def.Size == 4 {
		return def.Src[0], true
	}
	return x, false
}

// Shift implements target.Target.
func (m *Machine) Shift(op ir.Op, x mir.Reg, count uint32) mir.Reg {
	switch n := int32(count & 31); {
	case n == 0:
		return x
	case op == ir.OpShl:
		return m.vector(shl, n<<16, x)
	case op == ir.OpShr:
		return m.vector(ushr, (32-n)<<16, x)
	default:
		return m.vector(sshr, (32-n)<<16, x)
	}
}

// Unary implements target.Target.
func (m *Machine) Unary(op ir.Op, x mir.Reg) mir.Reg {
	switch op {
	case ir.OpToHalf:
		return m.vector(uxtlHalf, 0, m.toHalves(x))
	case ir.OpFromHalf:
		return m.vector(fcvtlHalf, 0, m.narrow(x, 2))
	}
	return m.vector(vectorForms[op], 0, x)
}
