package resolve

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/builtin"
)

// fold sets the phase of e, and evaluates it if its operands have values.
func (r *resolver) fold(e tree.Expr) *tree.Expr {
	if !e.Op.IsPure() {
		e.Phase = tree.Run
		return r.exprs.New(e)
	}
	known := true
	for _, arg := range e.Args {
		e.Phase = max(e.Phase, arg.Phase)
		known = known && arg.Value != nil
	}
	if constant.HasOperandRules(e.Op) && !r.checkOperands(&e) && e.Phase != tree.Compile || !known {
		return r.exprs.New(e)
	}
	v, err := r.evaluate(&e)
	if err != nil {
		r.rejectf(&e, "%v", err)
	}
	if e.Phase == tree.Compile {
		return r.literal(e.Span, v)
	}
	if err == nil {
		e.Value = r.values.New(v)
	}
	return r.exprs.New(e)
}

func (r *resolver) evaluate(e *tree.Expr) (constant.Value, error) {
	switch e.Op {
	case op.Member:
		return e.Args[0].Value.At(int(e.Field)), nil
	case op.Swizzle:
		parts := r.values.Make(e.Type.Count)
		for i, c := range e.Components() {
			parts[i] = e.Args[0].Value.At(int(c))
		}
		return constant.Composite(e.Type, parts), nil
	}
	r.evaluated = r.evaluated[:0]
	for _, arg := range e.Args {
		r.evaluated = append(r.evaluated, *arg.Value)
	}
	return constant.Eval(e.Op, e.Type, r.evaluated...)
}

// checkOperands applies the rules for operands that are known early, even if
// the others are not.
func (r *resolver) checkOperands(e *tree.Expr) bool {
	for _, phase := range []tree.Phase{tree.Compile, tree.Pipeline} {
		known := make([]*constant.Value, len(e.Args))
		for i, arg := range e.Args {
			if arg.Phase <= phase {
				known[i] = arg.Value
			}
		}
		if err := constant.CheckOperands(e.Op, e.Args[0].Type, known); err != nil {
			r.rejectf(&tree.Expr{Span: e.Span, Phase: phase}, "%v", err)
			return false
		}
	}
	return true
}

// converts reports whether a value of one type automatically becomes another
// (specification, "Conversion Rank").
func (r *resolver) converts(from, to *types.Type) bool {
	switch {
	case from == to:
		return true
	case from.Kind == types.KindPointer:
		return to.Kind == types.KindPointer && from.Space == to.Space && from.Access == to.Access && shrinks(from.Elem, to.Elem)
	case !from.IsAbstract():
		return false
	case from.Kind == types.KindStruct:
		return to.Kind == types.KindStruct && to.At(0).Scalar().IsFloat() && r.library.ConcreteResult(from, to.At(0).Scalar()) == to
	case from.IsScalar():
		return builtin.Converts(from, to)
	}
	return from.Kind == to.Kind && from.Count == to.Count && r.converts(from.Elem, to.Elem)
}

// shrinks reports whether a buffer can be passed as a smaller or unsized one.
func shrinks(from, to *types.Type) bool {
	return from.Kind == types.KindBuffer && to.Kind == types.KindBuffer && to.Length == nil && to.Count <= from.Count
}

// coerces is converts for all but an argument, which alone can shrink a buffer.
func (r *resolver) coerces(from, to *types.Type) bool {
	return from == to || to.Kind != types.KindPointer && r.converts(from, to)
}

// coerce applies the automatic conversion to t, or reports that what has another type.
func (r *resolver) coerce(e *tree.Expr, t *types.Type, what string) *tree.Expr {
	if !r.coerces(e.Type, t) {
		r.mismatch(e, t, what)
	}
	return r.convert(e, t)
}

func (r *resolver) mismatch(e *tree.Expr, t *types.Type, what string) {
	p := r.Errorf(e.Span, "%s must be %s, not %s", what, t, e.Type)
	if t.Kind <= types.KindVector && t.Scalar() != types.Bool && types.Vector(t.Scalar(), e.Type.Width()) == t && e.Type.Kind <= types.KindVector {
		p.Hint("WGSL converts only on request: write %s(...)", t)
	}
	p.Abandon()
}

type conversion struct {
	value *constant.Value
	to    *types.Type
}

// convert changes the scalars of e to make it a t.
func (r *resolver) convert(e *tree.Expr, t *types.Type) *tree.Expr {
	if e.Type == t {
		return e
	}
	if t.Kind != types.KindArray {
		return r.fold(tree.Expr{Span: e.Span, Op: op.Convert, Type: t, Args: r.operands.List(e)})
	}
	key := conversion{e.Value, t}
	if v := r.converted[key]; v != nil && e.Phase == tree.Compile {
		return r.exprs.New(tree.Expr{Span: e.Span, Op: op.Constant, Type: t, Value: v})
	}
	if !e.Value.IsZero() {
		// A few lines can name a huge constant, and a few more convert it often.
		if r.convertedScalars += t.Scalars(); r.convertedScalars > uint64(limits.SourceExpansion+4*len(r.Text)) {
			r.Refusef(diag.Limit, e.Span, "the constants expand to more than %d scalars beyond the size of the source", limits.SourceExpansion)
		}
	}
	e = r.fold(tree.Expr{Span: e.Span, Op: op.Convert, Type: t, Args: r.operands.List(e)})
	if !r.unevaluated {
		r.converted[key] = e.Value
	}
	return e
}

// concrete gives abstract numbers their default types.
func (r *resolver) concrete(e *tree.Expr) *tree.Expr { return r.convert(e, r.concreteType(e.Type)) }

func (r *resolver) concreteType(t *types.Type) *types.Type {
	switch scalar := t.Scalar(); {
	case !t.IsAbstract():
		return t
	case scalar.Kind == types.KindStruct:
		return r.set.WithScalar(t, r.library.ConcreteResult(scalar, types.Float))
	case scalar.IsFloat():
		return r.set.WithScalar(t, types.Float)
	}
	return r.set.WithScalar(t, types.Int)
}
