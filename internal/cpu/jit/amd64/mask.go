package amd64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// predicates are the immediates of vcmpps, vpcmpd and vpcmpud.
var predicates = [...]int32{
	ir.OpEq: 0, ir.OpULt: 1, ir.OpULe: 2, ir.OpNe: 4, ir.OpSLt: 1, ir.OpSLe: 2,
	ir.OpFEq: 0, ir.OpFLt: 1, ir.OpFLe: 2,
}

// mirrored gives the predicate of vcmpps for its operands swapped.
var mirrored = [...]int32{0, 0xe, 0xd}

// Compare implements target.Target.
func (m *Machine) Compare(op ir.Op, a, b mir.Reg) (mask mir.Reg, inverted bool) {
	switch {
	case op >= ir.OpFEq:
		return m.Pure(m.MaskClass, m.instr(vcmpps, a, b, predicates[op])), false
	case m.AVX512 && (op == ir.OpULt || op == ir.OpULe):
		return m.Pure(mir.Mask, m.instr(vpcmpud, a, b, predicates[op])), false
	case m.AVX512:
		return m.Pure(mir.Mask, m.instr(vpcmpd, a, b, predicates[op])), false
	}
	switch op {
	case ir.OpULt:
		return m.binary(vpcmpeqd, m.binary(vpmaxud, a, b), a), true
	case ir.OpULe:
		return m.binary(vpcmpeqd, m.binary(vpminud, a, b), a), false
	case ir.OpSLt:
		return m.binary(vpcmpgtd, b, a), false
	case ir.OpSLe:
		return m.binary(vpcmpgtd, a, b), true
	}
	return m.binary(vpcmpeqd, a, b), op == ir.OpNe
}

// ConstantMask implements target.Target.
func (m *Machine) ConstantMask(bits uint32) mir.Reg {
	if m.AVX512 {
		return m.Fixed(mir.Mask, m.PoolEntry(&target.Lanes{bits}))
	}
	return m.Constant(m.Each(func(i int) uint32 { return -(bits >> i & 1) }))
}

func (m *Machine) logic(vector, mask mir.Op, a, b mir.Reg) mir.Reg {
	if m.AVX512 {
		return m.Pure(mir.Mask, mir.Instr{Op: mask, Size: 32, Src: [4]mir.Reg{a, b}})
	}
	return m.binary(vector, a, b)
}

// And implements target.Target.
func (m *Machine) And(a, b mir.Reg) mir.Reg { return m.logic(vpand, kandw, a, b) }

// AndNot implements target.Target.
func (m *Machine) AndNot(a, b mir.Reg) mir.Reg { return m.logic(vpandn, kandnw, b, a) }

// Or implements target.Target.
func (m *Machine) Or(a, b mir.Reg) mir.Reg { return m.logic(vpor, korw, a, b) }

// Xor implements target.Target.
func (m *Machine) Xor(a, b mir.Reg) mir.Reg { return m.logic(vpxor, kxorw, a, b) }

// Blend implements target.Target.
func (m *Machine) Blend(mask, x, y mir.Reg) mir.Reg {
	if m.AVX512 {
		return m.Pure(mir.Vector, mir.Instr{Op: vpblendmd, Size: m.size, Src: [4]mir.Reg{y, x, 0, mask}})
	}
	return m.Pure(mir.Vector, mir.Instr{Op: vblendvps, Size: m.size, Src: [4]mir.Reg{y, x, mask}})
}

// BlendBits implements target.Target.
func (m *Machine) BlendBits(bits uint32, x, y mir.Reg) mir.Reg {
	switch bits &= m.AllLanes; {
	case bits == 0 || x == y:
		return y
	case bits == m.AllLanes:
		return x
	case m.AVX512:
		return m.Blend(m.ConstantMask(bits), x, y)
	}
	return m.binaryImm(vpblendd, y, x, int32(bits))
}

// Keep implements target.Target.
func (m *Machine) Keep(mask, x mir.Reg) mir.Reg {
	if m.AVX512 {
		return m.Pure(mir.Vector, mir.Instr{Op: vmovups, Size: m.size, Mode: modeZero, Src: [4]mir.Reg{0, x, 0, mask}})
	}
	return m.binary(vpand, mask, x)
}

// MaskVector implements target.Target.
func (m *Machine) MaskVector(mask mir.Reg) mir.Reg {
	if m.AVX512 {
		return m.unary(vpmovm2d, mask, 0)
	}
	return mask
}

// VectorMask implements target.Target.
func (m *Machine) VectorMask(x mir.Reg) mir.Reg {
	if m.AVX512 {
		return m.Pure(mir.Mask, m.instr(vptestmd, x, x, 0))
	}
	return x
}

// MaskBits implements target.Target.
func (m *Machine) MaskBits(mask mir.Reg) mir.Reg {
	if m.AVX512 {
		return m.Pure(mir.Scalar, mir.Instr{Op: kmovwToScalar, Src: [4]mir.Reg{0, mask}})
	}
	return m.Pure(mir.Scalar, m.instr(vmovmskps, 0, mask, 0))
}

// BranchOnLanes implements target.Target.
func (m *Machine) BranchOnLanes(mask mir.Reg, inverted, some bool, to mir.Label) {
	// The test sets ZF if mask&within is empty, and CF if ^mask&within is.
	none, within := equal, mask
	if inverted {
		none, within = below, m.ConstantMask(m.AllLanes)
	}
	m.Emit(mir.Instr{Op: opBranchMask, Size: m.size, Mode: none ^ mir.Mode(bit(some)), Src: [4]mir.Reg{mask, within}, Label: to})
}
