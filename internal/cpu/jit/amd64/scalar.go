package amd64

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// Operand is a scalar register or, without one, a constant. A register that
// holds 32 bits has zeros above them.
type Operand struct {
	Reg mir.Reg
	Imm int32
}

// R returns the operand r.
func R(r mir.Reg) Operand { return Operand{Reg: r} }

// I returns the operand x.
func I(x int32) Operand { return Operand{Imm: x} }

// Test is a comparison of two scalars of Size bytes.
type Test struct {
	Op   ir.Op // an integer comparison
	Not  bool
	Size uint8
	A, B Operand
}

// Negated returns the opposite test.
func (t Test) Negated() Test {
	t.Not = !t.Not
	return t
}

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

// conditions gives the condition of a comparison, and with its operands swapped.
var conditions = [...][2]mir.Mode{
	ir.OpEq: {equal, equal}, ir.OpNe: {notEqual, notEqual},
	ir.OpULt: {below, above}, ir.OpULe: {belowOrEqual, aboveOrEqual},
	ir.OpSLt: {less, greater}, ir.OpSLe: {lessOrEqual, greaterEqual},
}

func (m *Machine) compare(op mir.Op, t Test) mir.Instr {
	condition := conditions[t.Op][0]
	if t.A.Reg == 0 {
		t.A, t.B, condition = t.B, t.A, conditions[t.Op][1]
	}
	return mir.Instr{Op: op, Size: t.Size, Mode: condition ^ mir.Mode(bit(t.Not)), Src: [4]mir.Reg{m.InRegister(t.A), t.B.Reg}, Imm: t.B.Imm}
}

// Branch goes to target if t holds.
func (m *Machine) Branch(t Test, target mir.Label) {
	in := m.compare(opBranch, t)
	in.Label = target
	m.Emit(in)
}

// Truth returns 1 if t holds, else 0.
func (m *Machine) Truth(t Test) mir.Reg { return m.Pure(mir.Scalar, m.compare(opSet, t)) }

// Select returns x if t holds, else y, all 64 bits of either.
func (m *Machine) Select(t Test, x, y Operand) mir.Reg {
	in := m.compare(opSelect, t)
	in.Src[2], in.Src[3] = m.InRegister(x), m.InRegister(y)
	return m.Pure(mir.Scalar, in)
}

// InRegister returns a register that holds the 32 bits of x.
func (m *Machine) InRegister(x Operand) mir.Reg {
	if x.Reg != 0 {
		return x.Reg
	}
	return m.Pure(mir.Scalar, mir.Instr{Op: opConstant, Imm: x.Imm})
}

// Assign sets the scalar phi or variable dst.
func (m *Machine) Assign(dst mir.Reg, x Operand) {
	if x.Reg == 0 {
		m.Emit(mir.Instr{Op: opConstant, Dst: dst, Imm: x.Imm})
	} else {
		m.Move(dst, x.Reg)
	}
}

var scalarForms = [...]struct{ register, immediate mir.Op }{
	ir.OpAdd: {add, add}, ir.OpSub: {sub, sub}, ir.OpMul: {imul, imulImmediate},
	ir.OpAnd: {and, and}, ir.OpOr: {or, or}, ir.OpXor: {xor, xor},
	ir.OpShl: {shlx, shl}, ir.OpShr: {shrx, shr}, ir.OpSar: {sarx, sar},
}

// Scalar returns an integer operation of two operands of the given size, other than a division.
func (m *Machine) Scalar(op ir.Op, size uint8, a, b Operand) mir.Reg {
	if a.Reg == 0 && op.IsCommutative() {
		a, b = b, a
	}
	if op == ir.OpMul && b.Reg == 0 && bits.OnesCount32(uint32(b.Imm)) == 1 && b.Imm > 0 {
		op, b = ir.OpShl, I(int32(bits.TrailingZeros32(uint32(b.Imm))))
	}
	switch op {
	case ir.OpUMin:
		return m.Select(Test{Op: ir.OpULt, Size: size, A: a, B: b}, a, b)
	case ir.OpUMax:
		return m.Select(Test{Op: ir.OpULt, Size: size, A: a, B: b}, b, a)
	case ir.OpSMin:
		return m.Select(Test{Op: ir.OpSLt, Size: size, A: a, B: b}, a, b)
	case ir.OpSMax:
		return m.Select(Test{Op: ir.OpSLt, Size: size, A: a, B: b}, b, a)
	case ir.OpUMulHi, ir.OpSMulHi:
		x, y := m.InRegister(a), m.InRegister(b)
		if op == ir.OpSMulHi {
			x, y = m.SignExtend(x), m.SignExtend(y)
		}
		return m.Scalar(ir.OpShr, 8, R(m.Scalar(ir.OpMul, 8, R(x), R(y))), I(32))
	}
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

// SignExtend returns the 32 bits of x as 64.
func (m *Machine) SignExtend(x mir.Reg) mir.Reg { return m.scalarUnary(movsxd, 8, x) }

// LowestBit returns the position of the lowest set bit of x.
func (m *Machine) LowestBit(x mir.Reg) mir.Reg { return m.scalarUnary(tzcnt, 4, x) }

// WithoutLowestBit returns x with that bit cleared.
func (m *Machine) WithoutLowestBit(x mir.Reg) mir.Reg { return m.scalarUnary(blsr, 4, x) }

// PopCount returns the number of set bits in x.
func (m *Machine) PopCount(x mir.Reg) mir.Reg { return m.scalarUnary(popcnt, 4, x) }

// ScalarFloatAdd returns the sum of the floats of the given size whose bits are in a and b.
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

// FixedScalar reads 8 bytes that do not change, and that can always be read.
func (m *Machine) FixedScalar(mem mir.Mem) mir.Reg {
	return m.Pure(mir.Scalar, mir.Instr{Op: mov, Size: 8, Mem: mem})
}

// Address returns the address of mem.
func (m *Machine) Address(mem mir.Mem) mir.Reg {
	return m.Pure(mir.Scalar, mir.Instr{Op: lea, Size: 8, Mem: mem})
}

// LoadScalar reads size bytes.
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

// StoreScalar writes size bytes.
func (m *Machine) StoreScalar(mem mir.Mem, size uint8, x Operand) {
	if x.Reg == 0 && size == 4 {
		m.store(mir.Instr{Op: movImmediate, Size: size, Mem: mem, Imm: x.Imm})
		return
	}
	op := movStore
	if size == 1 {
		op = movStoreByte
	}
	m.store(mir.Instr{Op: op, Size: size, Mem: mem, Src: [4]mir.Reg{m.InRegister(x)}})
}

// Modify combines x into memory by op, atomically if lock is set, and reports
// whether one instruction can do that.
func (m *Machine) Modify(op ir.Op, mem mir.Mem, size uint8, x Operand, lock bool) bool {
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
	m.store(in)
	return true
}

// Exchange atomically stores x, or adds it, and returns the old value.
func (m *Machine) Exchange(mem mir.Mem, size uint8, x Operand, adding bool) mir.Reg {
	m.Forget()
	return m.Value(mir.Scalar, mir.Instr{
		Op: opExchange, Size: size, Mode: mir.Keep | mir.Mode(bit(adding))*modeAdding, Mem: mem, Src: [4]mir.Reg{m.InRegister(x)},
	})
}

// CompareSwap atomically stores x if memory holds expected, and returns the old value.
func (m *Machine) CompareSwap(mem mir.Mem, size uint8, x, expected Operand) mir.Reg {
	m.Forget()
	old := m.InRegister(expected)
	return m.Value(mir.Scalar, mir.Instr{
		Op: opCompareSwap, Size: size, Mode: mir.Keep, Mem: mem, Src: [4]mir.Reg{m.Pinned(m.InRegister(x)), old},
	})
}
