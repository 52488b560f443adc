package check

import (
	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// Known bits cannot tell whether an address could really stray: clamp(x, 0, n-1) has no
// more of them than x. So poison also carries a witness: the value that it would have
// if every unset byte held garbage. An address whose witness strays is a true finding.

// garbage is large as an integer of any width, signed or not, and as a float.
const garbage = 0x7f7f7f7f7f7f7f7f

type witness struct {
	// isLost says that it has come another way than by moves and arithmetic.
	isLost bool
	// change is its difference from garbage, so that the zero witness is that of fresh poison.
	change uint64
}

// witnessed returns the witness of x, which has the poison p.
func (p poison) witnessed(x uint64) uint64 { return x&^p.bits | (garbage^p.change)&p.bits }

func evaluateWitness(f *ir.Func, in *ir.Instr, p [3]poison, x [3]uint64) witness {
	for i := range in.Args {
		if p[i].bits != 0 && p[i].isLost {
			return witness{isLost: true}
		}
		x[i] = p[i].witnessed(x[i])
	}
	if in.Op == ir.OpTaint && x[1] != 0 {
		return witness{}
	}
	return witness{change: garbage ^ evaluate(f, in, x)}
}

// evaluate returns the result of arithmetic or an OpTaint.
func evaluate(f *ir.Func, in *ir.Instr, x [3]uint64) uint64 {
	if in.Op == ir.OpTaint {
		return x[0]
	}
	return ir.Eval(in.Op, f.Type(in.Result()), f.Type(in.Args[0]), x[0], x[1], x[2])
}

// wouldStray reports whether garbage would take one lane's access out of its region.
func (m *monitor) wouldStray(w *interp.Wave, lane uint32, in *ir.Instr) bool {
	if instrument.IsHarmlessAnywhere(m.f, in, m.options.Robustness) {
		return false
	}
	isLost := false
	at := m.extentOf(in, func(v ir.Value) partial {
		p := m.poison.get(v, uint32(w.Base())+lane)
		isLost = isLost || p.bits != 0 && p.isLost
		return partial{value: p.witnessed(w.Get(v, lane))}
	})
	return !isLost && at.end > at.regionSize && !m.toleratesStrays(in.Access)
}
