package arm64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// doubles is a pair with its words interleaved: lanes 0 and 1, then lanes 2 and 3.
// The shuffles between one operation and the next cancel.
type doubles = [2]mir.Reg

// Interleave implements target.Target.
func (m *Machine) Interleave(p target.Pair) doubles {
	if low, high := m.origin(p[0]), m.origin(p[1]); low.Op == uzp1 && high.Op == uzp2 && low.Src == high.Src {
		return doubles{low.Src[0], low.Src[1]}
	}
	return doubles{m.vector(zip1, 0, p[0], p[1]), m.vector(zip2, 0, p[0], p[1])}
}

// Separate implements target.Target.
func (m *Machine) Separate(d doubles) target.Pair {
	return target.Pair{m.vector(uzp1, 0, d[0], d[1]), m.vector(uzp2, 0, d[0], d[1])}
}

// each returns a form on the 64-bit lanes of its operands.
func (m *Machine) each(op mir.Op, a, b, c doubles) doubles {
	return doubles{m.compute(mir.Vector, op, 8, 0, a[0], b[0], c[0]), m.compute(mir.Vector, op, 8, 0, a[1], b[1], c[1])}
}

// Float64 implements target.Target.
func (m *Machine) Float64(op ir.Op, args [3]target.Pair) target.Pair {
	var x [3]doubles
	for i := range op.Arity() {
		x[i] = m.Interleave(args[i])
	}
	if op == ir.OpFMin || op == ir.OpFMax {
		return m.Separate(doubles{m.extreme(op, 8, x[0][0], x[1][0]), m.extreme(op, 8, x[0][1], x[1][1])})
	}
	return m.Separate(m.each(vectorForms[op], x[0], x[1], x[2]))
}

// Widen implements target.Target.
func (m *Machine) Widen(op ir.Op, x mir.Reg) target.Pair {
	if op == ir.OpFWiden {
		return m.Separate(doubles{m.vector(fcvtl, 0, x), m.vector(fcvtl2, 0, x)})
	}
	return m.Separate(m.each(scvtf, doubles{m.vector(sxtl, 0, x), m.vector(sxtl2, 0, x)}, doubles{}, doubles{}))
}

// Narrow implements target.Target.
func (m *Machine) Narrow(op ir.Op, p target.Pair) mir.Reg {
	d, low, high := m.Interleave(p), fcvtn, fcvtn2
	if op == ir.OpFToS {
		d, low, high = m.each(fcvtzs, d, doubles{}, doubles{}), sqxtn, sqxtn2
	}
	return m.vector(high, 0, d[1], 0, m.vector(low, 0, d[0]))
}
