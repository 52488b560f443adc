package target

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

// The conditions of macros. The lowest bit negates.
const (
	Equal mir.Mode = iota
	NotEqual
	Below
	AboveOrEqual
	BelowOrEqual
	Above
	Less
	GreaterOrEqual
	LessOrEqual
	Greater
)

// conditions gives the condition of a comparison, and with its operands swapped.
var conditions = [...][2]mir.Mode{
	ir.OpEq: {Equal, Equal}, ir.OpNe: {NotEqual, NotEqual},
	ir.OpULt: {Below, Above}, ir.OpULe: {BelowOrEqual, AboveOrEqual},
	ir.OpSLt: {Less, Greater}, ir.OpSLe: {LessOrEqual, GreaterOrEqual},
}

func (b *Builder) compare(op mir.Op, t Test) mir.Instr {
	condition := conditions[t.Op][0]
	if t.A.Reg == 0 {
		t.A, t.B, condition = t.B, t.A, conditions[t.Op][1]
	}
	if t.Not {
		condition ^= 1
	}
	return mir.Instr{Op: op, Size: t.Size, Mode: condition, Src: [4]mir.Reg{b.InRegister(t.A), t.B.Reg}, Imm: t.B.Imm}
}

// Branch goes to target if t holds.
func (b *Builder) Branch(t Test, target mir.Label) {
	in := b.compare(OpBranch, t)
	in.Label = target
	b.Emit(in)
}

// Truth returns 1 if t holds, else 0.
func (b *Builder) Truth(t Test) mir.Reg { return b.Pure(mir.Scalar, b.compare(OpSet, t)) }

// Select returns x if t holds, else y, all 64 bits of either.
func (b *Builder) Select(t Test, x, y Operand) mir.Reg {
	in := b.compare(OpSelect, t)
	in.Src[2], in.Src[3] = b.InRegister(x), b.InRegister(y)
	return b.Pure(mir.Scalar, in)
}

// InRegister returns a register that holds the 32 bits of x.
func (b *Builder) InRegister(x Operand) mir.Reg {
	if x.Reg != 0 {
		return x.Reg
	}
	return b.Pure(mir.Scalar, mir.Instr{Op: OpConstant, Imm: x.Imm})
}

// Assign sets the scalar phi or variable dst.
func (b *Builder) Assign(dst mir.Reg, x Operand) {
	if x.Reg == 0 {
		b.Emit(mir.Instr{Op: OpConstant, Dst: dst, Imm: x.Imm})
	} else {
		b.Move(dst, x.Reg)
	}
}

// Scalar returns t.Scalar(op, size, x, y), made of simpler operations where
// op is a minimum, a maximum, a high product or a product by a power of two.
// A constant is y if it can be. Other operations go to plain.
func Scalar(t Target, op ir.Op, size uint8, x, y Operand, plain func(op ir.Op, size uint8, x, y Operand) mir.Reg) mir.Reg {
	b := t.Base()
	if x.Reg == 0 && op.IsCommutative() {
		x, y = y, x
	}
	switch op {
	case ir.OpMul:
		if y.Reg == 0 && y.Imm > 0 && bits.OnesCount32(uint32(y.Imm)) == 1 {
			op, y = ir.OpShl, I(int32(bits.TrailingZeros32(uint32(y.Imm))))
		}
	case ir.OpUMin:
		return b.Select(Test{Op: ir.OpULt, Size: size, A: x, B: y}, x, y)
	case ir.OpUMax:
		return b.Select(Test{Op: ir.OpULt, Size: size, A: x, B: y}, y, x)
	case ir.OpSMin:
		return b.Select(Test{Op: ir.OpSLt, Size: size, A: x, B: y}, x, y)
	case ir.OpSMax:
		return b.Select(Test{Op: ir.OpSLt, Size: size, A: x, B: y}, y, x)
	case ir.OpUMulHi, ir.OpSMulHi:
		p, q := b.InRegister(x), b.InRegister(y)
		if op == ir.OpSMulHi {
			p, q = t.SignExtend(p), t.SignExtend(q)
		}
		return plain(ir.OpShr, 8, R(plain(ir.OpMul, 8, R(p), R(q))), I(32))
	}
	return plain(op, size, x, y)
}
