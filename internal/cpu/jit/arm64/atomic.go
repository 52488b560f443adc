package arm64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// Every atomic here is relaxed. The vectorizer orders those of a whole wave with one Fence.

// Fence implements target.Fencer, by the standard mapping of C++'s fences.
func (m *Machine) Fence(semantics ir.Semantics) {
	op := dmbLoads
	if semantics&ir.Release != 0 {
		op = dmbAll
	}
	m.Write(mir.Instr{Op: op})
}

// atomic appends an update at mem. It always has a result register: a fence for
// loads does not order the read of one that discards it.
func (m *Machine) atomic(op mir.Op, mem mir.Mem, size uint8, x, expected mir.Reg) mir.Reg {
	in := mir.Instr{Op: op, Size: size, Mode: mir.Keep, Src: [4]mir.Reg{m.exactly(mem).Base, x, expected}}
	for i, r := range in.Src {
		if op >= numForms && r != 0 { // a loop of exclusive accesses needs the scratch registers itself
			in.Src[i] = m.Pinned(r)
		}
	}
	m.Forget()
	return m.Value(mir.Scalar, in)
}

// Modify implements target.Target.
func (m *Machine) Modify(op ir.Op, mem mir.Mem, size uint8, x target.Operand, lock bool) bool {
	switch {
	case op == ir.OpAdd && !lock:
		m.store(mem, size, m.Scalar(op, size, target.R(m.LoadScalar(mem, size)), x))
	case op == ir.OpAdd:
		m.Exchange(mem, size, x, true)
	case !lock || !m.Atomics:
		return false
	case op == ir.OpOr:
		m.atomic(ldset, mem, size, m.InRegister(x), 0)
	case op == ir.OpXor:
		m.atomic(ldeor, mem, size, m.InRegister(x), 0)
	case op == ir.OpAnd:
		m.atomic(ldclr, mem, size, m.Scalar(ir.OpXor, size, target.R(m.InRegister(x)), target.I(-1)), 0)
	default:
		return false
	}
	return true
}

// either returns an atomic instruction if the processor has those, and else its macro.
func (m *Machine) either(instruction, macro mir.Op) mir.Op {
	if m.Atomics {
		return instruction
	}
	return macro
}

// Exchange implements target.Target.
func (m *Machine) Exchange(mem mir.Mem, size uint8, x target.Operand, adding bool) mir.Reg {
	op := m.either(swp, opExclusiveSwap)
	if adding {
		op = m.either(ldadd, opExclusiveAdd)
	}
	return m.atomic(op, mem, size, m.InRegister(x), 0)
}

// CompareSwap implements target.Target.
func (m *Machine) CompareSwap(mem mir.Mem, size uint8, x, expected target.Operand) mir.Reg {
	return m.atomic(m.either(cas, opExclusiveCompareSwap), mem, size, m.InRegister(x), m.InRegister(expected))
}

// exclusive emits an atomic as a loop around an exclusive load and store. Its operands are in registers.
func (a *assembler) exclusive(in *mir.Instr) {
	at, x, start := a.source(in.Src[0]), a.source(in.Src[1]), len(a.code)
	old, sum, failed := scalarScratch[0], scalarScratch[1], scalarScratch[2]
	a.encode(ldxr, in.Size, old, at, 0, 0)
	switch in.Op {
	case opExclusiveAdd:
		a.encode(addReg, in.Size, sum, old, x, 0)
		x = sum
	case opExclusiveCompareSwap:
		a.encode(cmpReg, in.Size, 0, old, a.source(in.Src[2]), 0)
		a.skip(when(ne), 3)
	}
	a.encode(stxr, in.Size, x, at, failed, 0)
	a.skip(whenZero(4, failed).negated(), (start-len(a.code))/4)
	a.commit(in.Dst, old)
}
