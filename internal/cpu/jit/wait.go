package jit

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/uniformity"
)

// spinsPerTurn is how often a loop polls a buffer before other workgroups get a turn.
const spinsPerTurn = 1 << 12

var waiting = ir.Check{Kind: ir.Trap, Message: "waiting"}

// countSpins has each loop that may be waiting for another workgroup call the host now and then.
func countSpins(f *ir.Func) {
	polling := uniformity.Polling(f)
	if len(polling) == 0 {
		return
	}
	b, counts := ir.NewBuilder(f), make(map[*ir.Instr]ir.Value)
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Op == ir.OpRepeat && counts[in.Target] != 0 {
			in.Args = append(in.Args, counts[in.Target])
		}
		if !polling[in] || !uniformity.WatchesBuffer(in) {
			return
		}
		spins := f.NewValue(ir.B32, in)
		in.Params, in.Args, b.Site = append(in.Params, spins), append(in.Args, b.U32(0)), in.Site
		in.Body = append(b.Nested(func() {
			counts[in] = b.Op(ir.OpAdd, spins, b.U32(1))
			b.Emit(ir.OpCheck, f.AddCheck(waiting), b.Op(ir.OpEq, b.Op(ir.OpAnd, counts[in], b.U32(spinsPerTurn-1)), b.U32(0)))
		}), in.Body...)
	})
}

// OnWait implements engine.Waiter.
func (w *worker) OnWait(wait func()) { w.wait = wait }
