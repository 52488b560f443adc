// Package analysis applies the two rules of WGSL that concern whole programs:
// pointer arguments must not alias, and collective operations must be in
// uniform control flow.
package analysis

import (
	"math/big"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/resolve"
)

// effects says which memory a function and its callees access (specification,
// "Alias Analysis").
type effects struct {
	reads, writes big.Int        // sets of module-scope variables, by slot
	params        []types.Access // through each parameter
}

func (e *effects) note(root *tree.Variable, access types.Access) {
	switch {
	case root.Kind == tree.Param:
		e.params[root.Slot] |= access
	case root.Global && access&types.Write != 0:
		e.writes.SetBit(&e.writes, root.Slot, 1)
	case root.Global && access != 0:
		e.reads.SetBit(&e.reads, root.Slot, 1)
	}
}

// Aliases reports calls that can reach one variable by two names, and write by one.
func Aliases(log *report.List, program *resolve.Program) {
	if len(program.PassPointers) == 0 {
		return
	}
	all := make(map[*tree.Function]*effects, len(program.Functions))
	checked := map[*tree.Expr]bool{} // the target of a compound assignment is walked twice
	for _, f := range program.Functions {
		own := &effects{params: make([]types.Access, len(f.Params))}
		all[f] = own
		tree.Walk(f.Body, func(s tree.Stmt) {
			if s, ok := s.(*tree.Assign); ok {
				own.note(s.Target.Root(), types.Write)
			}
		}, func(x *tree.Expr) {
			switch {
			case x.Op == op.Load, x.Op == op.AtomicLoad, x.Op == op.WorkgroupUniformLoad, x.Op == op.MatrixLoad:
				own.note(x.Args[0].Root(), types.Read)
			case x.Op.IsAtomic(), x.Op == op.MatrixStore:
				own.note(x.Args[0].Root(), types.Write)
			case x.Op == op.Call && !checked[x]:
				checked[x] = true
				checkCall(log, x, own, all[x.Function])
			}
		})
	}
}

func checkCall(log *report.List, call *tree.Expr, caller, callee *effects) {
	caller.reads.Or(&caller.reads, &callee.reads)
	caller.writes.Or(&caller.writes, &callee.writes)
	for i, arg := range call.Args {
		access := callee.params[i]
		if access == 0 {
			continue
		}
		root := arg.Root()
		caller.note(root, access)
		if root.Global && (callee.writes.Bit(root.Slot) != 0 || access&types.Write != 0 && callee.reads.Bit(root.Slot) != 0) {
			log.Errorf(arg.Span, "this points into '%s', which '%s' also uses by name, and one of the two uses is a write", root.Name, call.Function.Name).
				Hint("WGSL does not allow such aliasing")
		}
		for j, other := range call.Args[:i] {
			if callee.params[j] != 0 && (access|callee.params[j])&types.Write != 0 && other.Root() == root {
				log.Errorf(arg.Span, "two arguments point into '%s', and '%s' writes through one of them", root.Name, call.Function.Name).
					Also(other.Span, "the other one").Hint("WGSL does not allow such aliasing")
				break
			}
		}
	}
}
