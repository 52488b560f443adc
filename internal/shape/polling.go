package shape

import "github.com/lockstep/lockstep/internal/ir"

// Polling returns the loops that may be waiting for another invocation, which an
// engine must let run. Such a loop watches memory, and whether it ends depends on
// what it reads, for what it saw may get there through any other memory.
//
// A loop watches with a read that is Observed. A fence with no barrier beside it
// counts too: spinning on a plain shared variable is a race, but works on GPUs.
func Polling(f *ir.Func) map[*ir.Instr]bool {
	w := watchers{used: make([]bool, f.NumValues())}
	ir.Walk(f.Body, func(in *ir.Instr) {
		for _, v := range in.Args {
			w.used[v] = true
		}
	})
	if w.visit(f.Body); len(w.loops) == 0 {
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
	used             []bool // by value
	loops, outermost []*ir.Instr
}

// holds is a set of things that a body has, at any depth.
type holds uint8

const (
	holdsObserver holds = 1 << iota
	holdsFence
	holdsBarrier
)

func (w *watchers) visit(body []*ir.Instr) (all holds) {
	for _, in := range body {
		switch {
		case in.Op.IsConstruct():
			outside := len(w.outermost)
			inner := w.visit(in.Body) | w.visit(in.Else)
			if in.Op == ir.OpLoop && (inner&holdsObserver != 0 || inner == holdsFence) {
				w.loops, w.outermost = append(w.loops, in), append(w.outermost[:outside], in)
				inner |= holdsObserver
			}
			all |= inner
		case in.Op == ir.OpFence:
			all |= holdsFence
		case in.Op == ir.OpBarrier:
			all |= holdsBarrier
		case in.Op.IsAccess() && in.Access.Observed():
			for _, v := range in.Results {
				if w.used[v] {
					all |= holdsObserver
				}
			}
		}
	}
	return all
}
