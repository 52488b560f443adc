package check

import "github.com/lockstep/lockstep/internal/ir"

// nesting is where a construct stands, which a speculator needs to start in the middle of a function.
type nesting struct {
	parent   *ir.Instr
	rest     []*ir.Instr // of its body
	depth    int
	endsLoop bool // whether it is an If with an arm that leaves or repeats the innermost loop
}

func findNestings(f *ir.Func) map[*ir.Instr]nesting {
	nestings := make(map[*ir.Instr]nesting)
	var visit func(body []*ir.Instr, parent *ir.Instr, loopDepth int)
	visit = func(body []*ir.Instr, parent *ir.Instr, loopDepth int) {
		around := nestings[parent]
		for i, in := range body {
			switch {
			case in.Op.IsConstruct():
				nestings[in] = nesting{parent: parent, rest: body[i+1:], depth: around.depth + 1}
				if in.Op == ir.OpLoop {
					visit(in.Body, in, around.depth+1)
				} else {
					visit(in.Body, in, loopDepth)
					visit(in.Else, in, loopDepth)
				}
			case in.Op.IsTerminator() && parent.Op == ir.OpIf && nestings[in.Target].depth <= loopDepth:
				around.endsLoop = true
				nestings[parent] = around
			}
		}
	}
	visit(f.Body, nil, 0)
	return nestings
}
