package arm64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

var scalarForms = [...]struct{ register, immediate mir.Op }{
	ir.OpAdd: {addReg, addImm}, ir.OpSub: {subReg, subImm}, ir.OpMul: {register: mulReg},
	ir.OpAnd: {andReg, andImm}, ir.OpOr: {orrReg, orrImm}, ir.OpXor: {eorReg, eorImm},
	ir.OpShl: {lslv, ubfm}, ir.OpShr: {lsrv, ubfm}, ir.OpSar: {asrv, sbfm},
}

// Scalar implements target.Target.
func (m *Machine) Scalar(op ir.Op, size uint8, a, b target.Operand) mir.Reg {
	return target.Scalar(m, op, size, a, b, m.scalarBinary)
}

func (m *Machine) scalarBinary(op ir.Op, size uint8, a, b target.Operand) mir.Reg {
	x := m.InRegister(a)
	if b.Reg == 0 {
		if op, imm, ok := withImmediate(op, size, b.Imm); ok {
			return m.compute(mir.Scalar, scalarForms[op].immediate, size, imm, x)
		}
		if b.Reg = m.InRegister(b); size == 8 && b.Imm < 0 {
			b.Reg = m.compute(mir.Scalar, opSigned, size, b.Imm)
		}
	}
	return m.compute(mir.Scalar, scalarForms[op].register, size, 0, x, b.Reg)
}

// withImmediate returns the operation and the fields that apply op to the constant x, if any do.
func withImmediate(op ir.Op, size uint8, x int32) (_ ir.Op, imm int32, ok bool) {
	top := 8*int32(size) - 1
	switch op {
	case ir.OpAdd, ir.OpSub:
		if x < 0 {
			op = ir.OpAdd + ir.OpSub - op
		}
		imm, ok = arithmeticImmediate(max(int64(x), -int64(x)))
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		imm, ok = logicalImmediate(uint64(x), size)
	case ir.OpShl:
		imm, ok = bitfield(size, -x&top, top-x&top), true
	case ir.OpShr, ir.OpSar:
		imm, ok = bitfield(size, x&top, top), true
	}
	return op, imm, ok
}

// SignExtend implements target.Target.
func (m *Machine) SignExtend(x mir.Reg) mir.Reg {
	return m.compute(mir.Scalar, sbfm, 8, bitfield(8, 0, 31), x)
}

// LowestBit implements target.Target.
func (m *Machine) LowestBit(x mir.Reg) mir.Reg {
	return m.compute(mir.Scalar, clz, 4, 0, m.compute(mir.Scalar, rbit, 4, 0, x))
}

// WithoutLowestBit implements target.Target.
func (m *Machine) WithoutLowestBit(x mir.Reg) mir.Reg {
	return m.compute(mir.Scalar, andReg, 4, 0, x, m.Scalar(ir.OpSub, 4, target.R(x), target.I(1)))
}

// PopCount implements target.Target.
func (m *Machine) PopCount(x mir.Reg) mir.Reg {
	return m.Extract(m.vector(addvBytes, 0, m.vector(cnt, 0, m.vector(fmovFromScalar, 0, x))), 0)
}

// ScalarFloatAdd implements target.Target.
func (m *Machine) ScalarFloatAdd(size uint8, a, b mir.Reg) mir.Reg {
	sum := m.compute(mir.Vector, fadd, size, 0, m.vector(fmovFromScalar, 0, a), m.vector(fmovFromScalar, 0, b))
	return m.compute(mir.Scalar, fmovToScalar, 8, 0, sum) // the second lane of a float32 sum is 0 + 0
}
