package amd64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// fuseBitwise returns a bitwise operation as one instruction with those that give
// its operands, or zero. They stay only if something else needs them.
func (m *Machine) fuseBitwise(op ir.Op, a, b mir.Reg) mir.Reg {
	x, y := m.Def(a), m.Def(b)
	if x.Op == vpsrld && y.Op == vpslld {
		x, y = y, x
	}
	switch {
	case op == ir.OpAnd && x.Op == vpsrld && x.Imm%8 == 0 && m.isSplat(b, 0xff):
		const zeros = 0x80808000
		return m.binary(vpshufb, x.Src[1], m.Constant(m.Each(func(i int) uint32 { return zeros | uint32(i%4*4) + uint32(x.Imm/8) })))
	case !m.AVX512:
		return 0
	case op != ir.OpAnd && x.Op == vpslld && y.Op == vpsrld && x.Src[1] == y.Src[1] && x.Imm+y.Imm == 32:
		return m.unary(vprold, x.Src[1], x.Imm)
	case op == ir.OpAnd && m.ConstantOf(b) != nil: // the instruction would have to copy an operand that is likely to be shared
		return 0
	}
	for _, pair := range [...][2]mir.Reg{{a, b}, {b, a}} {
		if inner := m.Def(pair[0]); bitwiseOps[inner.Op] != 0 {
			// The columns of a truth table, in the order of the instruction's operands.
			const first, second, third = 0xf0, 0xcc, 0xaa
			table := ir.Eval(op, ir.B32, ir.B32, first, ir.Eval(bitwiseOps[inner.Op], ir.B32, ir.B32, second, third, 0), 0)
			return m.Pure(mir.Vector, mir.Instr{Op: vpternlogd, Size: m.size, Src: [4]mir.Reg{inner.Src[0], inner.Src[1], pair[1]}, Imm: int32(table)})
		}
	}
	return 0
}

var bitwiseOps = map[mir.Op]ir.Op{vpand: ir.OpAnd, vpor: ir.OpOr, vpxor: ir.OpXor}

func (m *Machine) isSplat(x mir.Reg, value uint32) bool {
	lanes := m.ConstantOf(x)
	return lanes != nil && *lanes == *m.Each(func(int) uint32 { return value })
}

// CountBits implements target.BitCounter.
func (m *Machine) CountBits(x mir.Reg) mir.Reg {
	if !m.popCount {
		return 0
	}
	return m.unary(vpopcntd, x, 0)
}
