package resolve

import (
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// print resolves the one function that lockstep adds to WGSL.
func (r *resolver) print(x *syntax.Call) *tree.Expr {
	const most = 64
	r.need(printing, x.Callee.Span, "'print' is lockstep's own, and")
	r.arity(x.Callee, 0, 0)
	if len(x.Args) > most {
		r.Failf(x.Span, "'print' takes at most %d arguments, not %d", most, len(x.Args))
	}
	args := r.arguments(x)
	for i, arg := range args {
		labelled := *r.concrete(arg)
		if !labelled.Type.IsScalar() && labelled.Type.Kind != types.KindVector {
			r.Failf(arg.Span, "'print' takes scalars and vectors, not %s", labelled.Type)
		}
		labelled.Span = x.Args[i].Range()
		args[i] = r.exprs.New(labelled)
	}
	return r.exprs.New(tree.Expr{Span: x.Span, Op: op.Print, Phase: tree.Run, Type: types.Void, Args: args})
}
