package arm64

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// comparisons are the forms that compare with the operands swapped.
var comparisons = [...]mir.Op{
	ir.OpEq: cmeq, ir.OpNe: cmeq, ir.OpULt: cmhi, ir.OpULe: cmhs, ir.OpSLt: cmgt, ir.OpSLe: cmge,
	ir.OpFEq: fcmeq, ir.OpFLt: fcmgt, ir.OpFLe: fcmge,
}

// Compare implements target.Target.
func (m *Machine) Compare(op ir.Op, a, b mir.Reg) (mask mir.Reg, inverted bool) {
	return m.vector(comparisons[op], 0, b, a), op == ir.OpNe
}

// Compare64 implements target.Target.
func (m *Machine) Compare64(op ir.Op, a, b target.Pair) mir.Reg {
	return m.Separate(m.each(comparisons[op], m.Interleave(b), m.Interleave(a), doubles{}))[0]
}

// ConstantMask implements target.Target.
func (m *Machine) ConstantMask(bits uint32) mir.Reg {
	return m.Constant(m.Each(func(i int) uint32 { return -(bits >> i & 1) }))
}

// And implements target.Target.
func (m *Machine) And(a, b mir.Reg) mir.Reg { return m.vector(and, 0, a, b) }

// AndNot implements target.Target.
func (m *Machine) AndNot(a, b mir.Reg) mir.Reg { return m.vector(bic, 0, a, b) }

// Or implements target.Target.
func (m *Machine) Or(a, b mir.Reg) mir.Reg { return m.vector(orr, 0, a, b) }

// Xor implements target.Target.
func (m *Machine) Xor(a, b mir.Reg) mir.Reg { return m.vector(eor, 0, a, b) }

// Blend implements target.Target.
func (m *Machine) Blend(mask, x, y mir.Reg) mir.Reg { return m.vector(opBlend, 0, x, y, mask) }

// BlendBits implements target.Target.
func (m *Machine) BlendBits(set uint32, x, y mir.Reg) mir.Reg {
	if set &= m.AllLanes; bits.OnesCount32(set) > width/2 {
		set, x, y = set^m.AllLanes, y, x
	}
	switch lane := bits.TrailingZeros32(set); {
	case set == 0 || x == y:
		return y
	case set == 1<<lane:
		return m.insert(y, lane, target.Choice{From: x, Lane: lane})
	}
	return m.Blend(m.ConstantMask(set), x, y)
}

// Keep implements target.Target.
func (m *Machine) Keep(mask, x mir.Reg) mir.Reg { return m.And(mask, x) }

// MaskVector implements target.Target.
func (m *Machine) MaskVector(mask mir.Reg) mir.Reg { return mask }

// VectorMask implements target.Target.
func (m *Machine) VectorMask(x mir.Reg) mir.Reg { return x }

// MaskBits implements target.Target.
func (m *Machine) MaskBits(mask mir.Reg) mir.Reg {
	weights := m.Constant(m.Each(func(i int) uint32 { return 1 << i }))
	return m.Extract(m.vector(addv, 0, m.And(mask, weights)), 0)
}

// BranchOnLanes implements target.Target. A pairwise step leaves two lanes,
// which fit a scalar, and is faster than one across the vector.
func (m *Machine) BranchOnLanes(mask mir.Reg, inverted, some bool, to mir.Label) {
	pairwise, none := umaxp, target.I(0)
	if inverted {
		pairwise, none = uminp, target.I(-1)
	}
	lanes := m.compute(mir.Scalar, fmovToScalar, 8, 0, m.vector(pairwise, 0, mask, mask))
	m.Branch(target.Test{Op: ir.OpEq, Not: some, Size: 8, A: target.R(lanes), B: none}, to)
}
