package jit

import (
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/jit/vectorize"
	"github.com/lockstep/lockstep/internal/ir"
)

func (w *worker) isTrap(in *ir.Instr) bool {
	return in != nil && in.Op == ir.OpCheck && w.f.Checks[in.Imm].Kind == ir.Trap
}

// serveTrap passes the call that machine code stopped at to the job.
func (w *worker) serveTrap(h *vectorize.HostCall, group uint64) {
	if w.f.Checks[h.Instr.Imm] == waiting {
		w.wait()
		return
	}
	if w.operands == nil {
		w.operands = new(operands)
	}
	o, t := w.operands, &w.trap
	*t = engine.Trap{Check: h.Instr, Group: group, Base: uint32(h.First(w)), Lanes: t.Lanes[:0]}
	h.Active(w, &o.active)
	for lane, active := range o.active[:h.Lanes] {
		if active {
			t.Lanes = append(t.Lanes, uint32(lane))
		}
	}
	for n := range h.Instr.Args[1:] {
		h.Arg(w, 1+n, &o.args[n])
		t.Values[n].Lanes = o.args[n][0][:]
	}
	if !w.job.Trap(t) {
		w.stop.Store(1)
	}
}
