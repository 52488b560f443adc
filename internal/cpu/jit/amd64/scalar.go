package amd64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// Conditions, as x86 numbers them. The lowest bit negates.
const (
	below        mir.Mode = 0x2
	aboveOrEqual mir.Mode = 0x3
	equal        mir.Mode = 0x4
	notEqual     mir.Mode = 0x5
	belowOrEqual mir.Mode = 0x6
	above        mir.Mode = 0x7
	less         mir.Mode = 0xc
	greaterEqual mir.Mode = 0xd
	lessOrEqual  mir.Mode = 0xe
	greater      mir.Mode = 0xf
)

// conditions gives the number of each condition of a macro.
var conditions = [...]mir.Mode{
	target.Equal: equal, target.NotEqual: notEqual,
	target.Below: below, target.AboveOrEqual: aboveOrEqual, target.BelowOrEqual: belowOrEqual, target.Above: above,
	target.Less: less, target.GreaterOrEqual: greaterEqual, target.LessOrEqual: lessOrEqual, target.Greater: greater,
}

var scalarForms = [...]struct{ register, immediate mir.Op }{
	ir.OpAdd: {add, add}, ir.OpSub: {sub, sub}, ir.OpMul: {imul, imulImmediate},
	ir.OpAnd: {and, and}, ir.OpOr: {or, or}, ir.OpXor: {xor, xor},
	ir.OpShl: {shlx, shl}, ir.OpShr: {shrx, shr}, ir.OpSar: {sarx, sar},
}

// Scalar implements target.Target.
func (m *Machine) Scalar(op ir.Op, size uint8, a, b target.Operand) mir.Reg {
	return target.Scalar(m, op, size, a, b, m.scalarBinary)
}

func (m *Machine) scalarBinary(op ir.Op, size uint8, a, b target.Operand) mir.Reg {
	in := mir.Instr{Op: scalarForms[op].register, Size: size, Src: [4]mir.Reg{m.InRegister(a), b.Reg}}
	switch {
	case b.Reg == 0 && op == ir.OpMul:
		in.Op, in.Src, in.Imm = imulImmediate, [4]mir.Reg{0, in.Src[0]}, b.Imm
	case b.Reg == 0:
		in.Op, in.Imm = scalarForms[op].immediate, b.Imm
	case in.Op >= shlx && in.Op <= sarx: // the count is in vvvv
		in.Src[0], in.Src[1] = in.Src[1], in.Src[0]
	}
	return m.Pure(mir.Scalar, in)
}

func (m *Machine) scalarUnary(op mir.Op, size uint8, x mir.Reg) mir.Reg {
	return m.Pure(mir.Scalar, mir.Instr{Op: op, Size: size, Src: [4]mir.Reg{0, x}})
}

// SignExtend implements target.Target.
func (m *Machine) SignExtend(x mir.Reg) mir.Reg { return m.scalarUnary(movsxd, 8, x) }

// LowestBit implements target.Target.
func (m *Machine) LowestBit(x mir.Reg) mir.Reg { return m.scalarUnary(tzcnt, 4, x) }

// WithoutLowestBit implements target.Target.
func (m *Machine) WithoutLowestBit(x mir.Reg) mir.Reg { return m.scalarUnary(blsr, 4, x) }

// PopCount implements target.Target.
func (m *Machine) PopCount(x mir.Reg) mir.Reg { return m.scalarUnary(popcnt, 4, x) }

// ScalarFloatAdd implements target.Target.
func (m *Machine) ScalarFloatAdd(size uint8, a, b mir.Reg) mir.Reg {
	in, sum, out := vmovd, vaddps, vmovdStore
	if size == 8 {
		in, sum, out = vmovq, vaddpd, vmovqToScalar
	}
	a = m.Pure(mir.Vector, mir.Instr{Op: in, Size: 16, Src: [4]mir.Reg{0, a}})
	b = m.Pure(mir.Vector, mir.Instr{Op: in, Size: 16, Src: [4]mir.Reg{0, b}})
	total := m.Pure(mir.Vector, mir.Instr{Op: sum, Size: 16, Src: [4]mir.Reg{a, b}})
	return m.Pure(mir.Scalar, mir.Instr{Op: out, Size: 16, Src: [4]mir.Reg{total}})
}

// FixedScalar implements target.Target.
func (m *Machine) FixedScalar(mem mir.Mem) mir.Reg {
	return m.Pure(mir.Scalar, mir.Instr{Op: mov, Size: 8, Mem: mem})
}

// Address implements target.Target.
func (m *Machine) Address(mem mir.Mem) mir.Reg {
	return m.Pure(mir.Scalar, mir.Instr{Op: lea, Size: 8, Mem: mem})
}

// LoadScalar implements target.Target.
func (m *Machine) LoadScalar(mem mir.Mem, size uint8) mir.Reg {
	op := mov
	switch size {
	case 1:
		op = movzxb
	case 2:
		op = movzxw
	}
	return m.Value(mir.Scalar, mir.Instr{Op: op, Size: max(size, 4), Mem: mem})
}

// StoreScalar implements target.Target.
func (m *Machine) StoreScalar(mem mir.Mem, size uint8, x target.Operand) {
	if x.Reg == 0 && size == 4 {
		m.Write(mir.Instr{Op: movImmediate, Size: size, Mem: mem, Imm: x.Imm})
		return
	}
	op := movStore
	if size == 1 {
		op = movStoreByte
	}
	m.Write(mir.Instr{Op: op, Size: size, Mem: mem, Src: [4]mir.Reg{m.InRegister(x)}})
}

// Modify implements target.Target.
func (m *Machine) Modify(op ir.Op, mem mir.Mem, size uint8, x target.Operand, lock bool) bool {
	in := mir.Instr{Size: size, Mem: mem, Src: [4]mir.Reg{x.Reg}, Imm: x.Imm, Mode: mir.Mode(bit(lock)) * modeLock}
	switch op {
	case ir.OpAdd:
		in.Op = addStore
	case ir.OpOr:
		in.Op = orStore
	case ir.OpAnd:
		in.Op = andStore
	case ir.OpXor:
		in.Op = xorStore
	default:
		return false
	}
	m.Write(in)
	return true
}

// Exchange implements target.Target.
func (m *Machine) Exchange(mem mir.Mem, size uint8, x target.Operand, adding bool) mir.Reg {
	m.Forget()
	return m.Value(mir.Scalar, mir.Instr{
		Op: opExchange, Size: size, Mode: mir.Keep | mir.Mode(bit(adding))*modeAdding, Mem: mem, Src: [4]mir.Reg{m.InRegister(x)},
	})
}

// CompareSwap implements target.Target.
func (m *Machine) CompareSwap(mem mir.Mem, size uint8, x, expected target.Operand) mir.Reg {
	m.Forget()
	old := m.InRegister(expected)
	return m.Value(mir.Scalar, mir.Instr{
		Op: opCompareSwap, Size: size, Mode: mir.Keep, Mem: mem, Src: [4]mir.Reg{m.Pinned(m.InRegister(x)), old},
	})
}
