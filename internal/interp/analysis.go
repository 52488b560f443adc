package interp

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/shape"
)

// construct is what the compiler knows of an If, Block or Loop.
type construct struct {
	exits    bool // some terminator leaves it
	barrier  bool // inside
	observes bool // has a read whose result another invocation may be about to change
	polls    bool // is a loop that may be waiting for that

	end *label

	// The rest is for loops.
	again *label
	span  *span
	depth int
	next  []reg // where lanes that wait at again leave the parameters
}

type analysis struct {
	used       []bool // by value
	constructs map[*ir.Instr]*construct
	observers  []*ir.Instr // the loops that observe
}

// analyze describes each construct of f, and reports whether any polls.
func analyze(f *ir.Func) (constructs map[*ir.Instr]*construct, polls bool) {
	a := analysis{used: make([]bool, f.NumValues()), constructs: make(map[*ir.Instr]*construct)}
	ir.Walk(f.Body, func(in *ir.Instr) {
		for _, v := range in.Args {
			a.used[v] = true
		}
	})
	a.body(f.Body, &construct{})
	if len(a.observers) == 0 {
		return a.constructs, false
	}

	// What a loop observes may reach its exit through any other memory.
	memory := shape.Dependence(f, func(in *ir.Instr) bool {
		return in.Op.IsAccess() && in.Access.Flags&ir.Invariant == 0
	})
	for _, loop := range a.observers {
		if memory.Split(loop) || memory.Leaks(loop) {
			a.constructs[loop].polls, polls = true, true
		}
	}
	return a.constructs, polls
}

func (a *analysis) body(body []*ir.Instr, parent *construct) {
	for _, in := range body {
		switch {
		case in.Op.IsConstruct():
			c := new(construct)
			a.constructs[in] = c
			a.body(in.Body, c)
			a.body(in.Else, c)
			if in.Op == ir.OpLoop && c.observes {
				a.observers = append(a.observers, in)
			}
			parent.barrier = parent.barrier || c.barrier
			parent.observes = parent.observes || c.observes
		case in.Op == ir.OpExit:
			a.constructs[in.Target].exits = true
		case in.Op == ir.OpBarrier:
			parent.barrier = true
		case in.Op.IsAccess() && in.Access.Observed():
			for _, v := range in.Results {
				parent.observes = parent.observes || a.used[v]
			}
		}
	}
}
