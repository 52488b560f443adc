package resolve

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// inferType finds the type that a constructor without template arguments makes.
// The zero shape stands for an array.
func (r *resolver) inferType(x *syntax.Call, s shape, args []*tree.Expr) *types.Type {
	common := types.AbstractInt
	if len(args) == 0 && (s.rows == 0 || s.columns != 0) {
		r.Failf(x.Span, "'%s' needs arguments or a template list", x.Callee.Name)
	}
	for i, arg := range args {
		t := arg.Type
		if s.rows != 0 {
			t = t.Scalar()
		}
		if i == 0 || r.converts(common, t) {
			common = t
		} else if !r.converts(t, common) {
			r.Failf(arg.Span, "the arguments of '%s' have no common type: this is %s, after %s", x.Callee.Name, t, common)
		}
	}
	switch {
	case s.columns != 0 && common == types.AbstractInt:
		return s.of(types.AbstractFloat)
	case s.rows != 0:
		return r.shapeOf(s, common, x.Span)
	case !common.IsConstructible():
		r.Failf(args[0].Span, "%s cannot be an element of an array", common)
	}
	return r.checkLimits(r.set.Array(common, len(args), nil), x.Span)
}

// construct resolves a value constructor of type t.
func (r *resolver) construct(t *types.Type, at report.Span, args []*tree.Expr) *tree.Expr {
	switch {
	case !t.IsConstructible():
		r.Failf(at, "cannot construct %s%s", t, unsized(t))
	case len(args) == 0:
		return r.literal(at, constant.Zero(t))
	case t.Kind == types.KindSubgroupMatrix:
		return r.fillMatrix(t, at, args)
	case t.Kind <= types.KindMatrix && len(args) == 1 && sameShape(t, args[0].Type):
		// Even an identity is an operation, since its result is not a variable.
		return r.fold(tree.Expr{Span: at, Op: op.Convert, Type: t, Args: args})
	case t.IsScalar():
		r.Failf(at, "%s takes one scalar, not %s", t, typeList(args))
	case t.Kind == types.KindVector:
		return r.constructVector(t, at, args)
	case t.Kind == types.KindMatrix && len(args) == t.Count*t.Elem.Count && args[0].Type.IsScalar():
		var columns []*tree.Expr
		for scalars := range slices.Chunk(args, t.Elem.Count) {
			columns = append(columns, r.constructVector(t.Elem, at, scalars))
		}
		args = columns
	case t.Kind == types.KindMatrix && len(args) != t.Count:
		r.Failf(at, "%s takes %d columns or %d scalars, not %s", t, t.Count, t.Scalars(), typeList(args))
	case len(args) != t.Count:
		r.Failf(at, "%s takes %s, not %d", t, count(t.Count, t.Count, "argument"), len(args))
	}
	known := true
	for i, arg := range args {
		if !r.converts(arg.Type, t.At(i)) {
			r.mismatch(arg, t.At(i), fmt.Sprintf("argument %d of %s", i+1, t))
		}
		args[i] = r.convert(arg, t.At(i))
		known = known && arg.Value != nil
	}
	if known && t.Scalars() > limits.ConstantScalars {
		r.Refusef(diag.Limit, at, "a constant can hold at most %d scalars", limits.ConstantScalars)
	}
	return r.fold(tree.Expr{Span: at, Op: op.Construct, Type: t, Args: args})
}

func sameShape(a, b *types.Type) bool {
	return a.IsScalar() && b.IsScalar() || a.Kind == b.Kind && a.Count == b.Count && sameShape(a.Elem, b.Elem)
}

func (r *resolver) constructVector(t *types.Type, at report.Span, args []*tree.Expr) *tree.Expr {
	components := 0
	for i, arg := range args {
		part := types.Vector(t.Elem, arg.Type.Width())
		if !r.converts(arg.Type, part) {
			r.mismatch(arg, part, fmt.Sprintf("argument %d of %s", i+1, t))
		}
		args[i] = r.convert(arg, part)
		components += part.Width()
	}
	e := tree.Expr{Span: at, Op: op.Construct, Type: t, Args: args}
	if components == 1 {
		e.Op = op.Splat
	} else if components != t.Count {
		r.Failf(at, "%s takes %d components, not %d", t, t.Count, components)
	}
	return r.fold(e)
}
