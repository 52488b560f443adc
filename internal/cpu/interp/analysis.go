package interp

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/uniformity"
)

// construct is what the compiler knows of an If, Block or Loop.
type construct struct {
	exits   bool // some terminator leaves it
	barrier bool // inside
	polls   bool // is a loop that may be waiting for another invocation

	end *label

	// The rest is for loops.
	again *label
	span  *span
	depth int
	next  []reg // where lanes that wait at again leave the parameters
}

// analyze describes each construct of f, and reports whether any polls.
func analyze(f *ir.Func) (constructs map[*ir.Instr]*construct, polls bool) {
	constructs = make(map[*ir.Instr]*construct)
	polling := uniformity.Polling(f)
	var visit func(body []*ir.Instr, parent *construct)
	visit = func(body []*ir.Instr, parent *construct) {
		for _, in := range body {
			switch {
			case in.Op.IsConstruct():
				c := &construct{polls: polling[in]}
				constructs[in] = c
				visit(in.Body, c)
				visit(in.Else, c)
				parent.barrier = parent.barrier || c.barrier
			case in.Op == ir.OpExit:
				constructs[in.Target].exits = true
			case in.Op == ir.OpBarrier:
				parent.barrier = true
			}
		}
	}
	visit(f.Body, &construct{})
	return constructs, len(polling) > 0
}
