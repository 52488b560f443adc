package uniformity

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// Polling returns the loops that may be waiting for another invocation, which an
// engine must let run. Such a loop watches memory, and whether it ends depends on
// what it reads, for what it saw may get there through any other memory.
//
// A loop watches with a read that is Observed. A fence with no barrier beside it
// counts too: spinning on a plain shared variable is a race, but works on GPUs.
// WGSL makes every writable buffer coherent, so a read that is no more than that
// does not count if a counter of the loop is in its address: that is a scan.
func Polling(f *ir.Func) map[*ir.Instr]bool {
	w := watchers{used: make([]bool, f.NumValues()), counts: make([]*ir.Instr, f.NumValues())}
	ir.Walk(f.Body, func(in *ir.Instr) {
		for i, v := range in.Args {
			w.used[v] = true
			if in.Op == ir.OpRepeat && f.Def(v).Op == ir.OpAdd && f.Def(v).Args[0] == in.Target.Params[i] {
				if step, known := f.Constant(f.Def(v).Args[1]); known && step != 0 {
					w.counts[in.Target.Params[i]] = in.Target
				}
			}
		}
	})
	if w.visit(f.Body, nil); len(w.loops) == 0 {
		return nil
	}
	reads := make(map[*ir.Instr]bool)
	for _, loop := range w.outermost {
		ir.Walk(loop.Body, func(in *ir.Instr) {
			if in.Op.IsAccess() && in.Access.Flags&ir.Invariant == 0 {
				reads[in] = true
			}
		})
	}
	depends, polling := dependence(f, func(in *ir.Instr) bool { return reads[in] }), make(map[*ir.Instr]bool)
	for _, loop := range w.loops {
		if depends.Split(loop) || depends.Leaks(loop) {
			polling[loop] = true
		}
	}
	return polling
}

// watchers finds the loops that watch memory.
type watchers struct {
	used             []bool      // by value
	counts           []*ir.Instr // by value: the loop in each iteration of which it moves on
	loops, outermost []*ir.Instr
}

// holds is a set of things that a body has, at any depth.
type holds uint8

const (
	holdsObserver holds = 1 << iota
	holdsFence
	holdsBarrier
)

func (w *watchers) visit(body []*ir.Instr, loop *ir.Instr) (all holds) {
	for _, in := range body {
		moves := loop != nil && slices.ContainsFunc(in.Args, func(v ir.Value) bool { return w.counts[v] == loop })
		switch {
		case in.Op.IsConstruct():
			outside, around := len(w.outermost), loop
			if in.Op == ir.OpLoop {
				around = in
			}
			inner := w.visit(in.Body, around) | w.visit(in.Else, around)
			if in.Op == ir.OpLoop && (inner&holdsObserver != 0 || inner == holdsFence) {
				w.loops, w.outermost = append(w.loops, in), append(w.outermost[:outside], in)
				inner |= holdsObserver
			}
			all |= inner
		case in.Op.IsAccess() && in.Access.Flags&ir.Shadow != 0:
		case in.Op == ir.OpFence:
			all |= holdsFence
		case in.Op == ir.OpBarrier:
			all |= holdsBarrier
		case moves && (in.Op == ir.OpAdd || in.Op == ir.OpSub || in.Op == ir.OpMul || in.Op == ir.OpShl || in.Op == ir.OpUMin):
			w.counts[in.Result()] = loop
		case in.Op.IsAccess() && in.Access.Observed() && (!moves || in.Access.Flags&(ir.Atomic|ir.Volatile) != 0):
			for _, v := range in.Results {
				if w.used[v] {
					all |= holdsObserver
				}
			}
		}
	}
	return all
}

// WatchesBuffer reports whether a loop could see what another workgroup does meanwhile.
func WatchesBuffer(loop *ir.Instr) (watches bool) {
	ir.Walk(loop.Body, func(in *ir.Instr) {
		if a := in.Access; in.Op.IsAccess() && in.Op != ir.OpStore && a.Space == ir.Buffer && a.Observed() && a.Flags&ir.Shadow == 0 {
			watches = true
		}
	})
	return watches
}
