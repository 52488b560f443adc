package resolve

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/builtin"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// builtinNames lists the built-in functions.
func builtinNames() []string {
	return slices.Concat(builtin.Names(), []string{"bitcast", "bufferView", "bufferArrayView"}, matrixFunctions)
}

func (r *resolver) call(x *syntax.Call) *tree.Expr {
	if len(x.Args) > limits.SourceArguments {
		r.Refusef(diag.Limit, x.Span, "a call can have at most %d arguments", limits.SourceArguments)
	}
	name := x.Callee
	s, declared := r.lookup(name)
	if !declared {
		if e := r.predeclaredCall(x); e != nil {
			return e
		}
	}
	switch {
	case s.function != nil:
		return r.userCall(x, r.globals[name.Symbol])
	case s.typ == nil:
		r.misuse(name, "a function or a type")
	}
	return r.construct(s.typ, x.Span, r.arguments(x))
}

// predeclaredCall returns nil if the callee is not predeclared.
func (r *resolver) predeclaredCall(x *syntax.Call) *tree.Expr {
	name := x.Callee
	if f := r.builtins[name.Symbol]; f != nil {
		return r.builtinCall(x, f)
	}
	if s, suffix := parseShape(name.Name); name.Template == nil && (s.rows != 0 && suffix == "" || name.Name == "array") {
		args := r.arguments(x)
		return r.construct(r.inferType(x, s, args), x.Span, args)
	}
	if t := r.predeclaredType(name); t != nil {
		return r.construct(t, x.Span, r.arguments(x))
	}
	switch name.Name {
	case "print":
		return r.print(x)
	case "bitcast":
		return r.bitcast(x)
	case "bufferView":
		return r.bufferView(x, 2)
	case "bufferArrayView":
		return r.bufferView(x, 3)
	}
	f := r.library.Lookup(name.Name)
	if f == nil {
		return r.matrixCall(x)
	}
	r.builtins[name.Symbol] = f
	return r.builtinCall(x, f)
}

func (r *resolver) builtinCall(x *syntax.Call, f *builtin.Function) *tree.Expr {
	r.arity(x.Callee, 0, 0)
	e := r.overload(f, x.Span, r.arguments(x))
	r.checkBuiltin(e, f.Name)
	return e
}

func (r *resolver) arguments(x *syntax.Call) []*tree.Expr {
	args := r.operands.Make(len(x.Args))
	for i, arg := range x.Args {
		args[i] = r.value(arg)
	}
	return args
}

func (r *resolver) exactArguments(x *syntax.Call, n int) []*tree.Expr {
	if len(x.Args) != n {
		p := r.Errorf(x.Span, "'%s' takes %s, not %d", x.Callee.Name, count(n, n, "argument"), len(x.Args))
		if g := r.globals[x.Callee.Symbol]; g != nil {
			p.Also(g.Name.Span, "declared here")
		}
		p.Abandon()
	}
	return r.arguments(x)
}

func (r *resolver) userCall(x *syntax.Call, callee *global) *tree.Expr {
	f := callee.function
	if callee.entry {
		r.Failf(x.Callee.Span, "'%s' is an entry point, so it cannot be called", f.Name)
	}
	args := r.exactArguments(x, len(f.Params))
	for i, param := range f.Params {
		if !r.converts(args[i].Type, param.Type) {
			r.mismatch(args[i], param.Type, fmt.Sprintf("the argument for '%s'", param.Name))
		}
		if param.Type.Kind == types.KindPointer {
			r.program.PassPointers[r.body.function] = true
		} else {
			args[i] = r.convert(args[i], param.Type)
		}
	}
	return r.exprs.New(tree.Expr{Span: x.Span, Op: op.Call, Phase: tree.Run, Type: f.Result, Args: args, Function: f})
}

// operator applies a binary operator, or ! or ~.
func (r *resolver) operator(t syntax.Token, at report.Span, args ...*tree.Expr) *tree.Expr {
	if r.operators[t] == nil {
		r.operators[t] = r.library.Lookup(t.String())
	}
	return r.overload(r.operators[t], at, r.operands.List(args...))
}

func (r *resolver) overload(f *builtin.Function, at report.Span, args []*tree.Expr) *tree.Expr {
	given := make([]*types.Type, 0, builtin.MaxArguments)
	folded := f.Op.IsPure()
	for _, arg := range args {
		given = append(given, arg.Type)
		folded = folded && arg.Phase == tree.Compile
	}
	o := f.Resolve(given, folded)
	if o == nil {
		r.noOverload(f, at, args, slices.Clone(given))
	}
	for i, arg := range args {
		args[i] = r.convert(arg, o.Params[i])
	}
	return r.fold(tree.Expr{Span: at, Op: f.Op, Type: o.Result, Args: args, Roles: o.Roles})
}

// shownCandidates is how many overloads an error lists.
const shownCandidates = 8

func (r *resolver) noOverload(f *builtin.Function, at report.Span, args []*tree.Expr, given []*types.Type) {
	lines := f.Candidates(given)
	if extra := len(lines) - shownCandidates; extra > 1 {
		lines = append(lines[:shownCandidates], fmt.Sprintf("and %d more", extra))
	}
	r.Errorf(at, "no overload of '%s' takes %s", f.Name, typeList(args)).
		Hint("the candidates are:\n%s", strings.Join(lines, "\n")).Abandon()
}

func typeList(args []*tree.Expr) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Type.String()
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// checkBuiltin applies the rules for a call that its signature cannot state.
func (r *resolver) checkBuiltin(e *tree.Expr, name string) {
	switch {
	case e.Op == op.Derivative:
		r.restrict(e.Span, name, Fragment)
		r.program.Severities[e], r.program.Collective = r.severities[derivativeUniformity], true
	case e.Op.IsSubgroup():
		r.need(subgroups, e.Span, name)
		r.restrict(e.Span, name, Compute, Fragment)
		r.program.Severities[e], r.program.Collective = r.severities[subgroupUniformity], true
	case e.Op.IsBarrier():
		r.restrict(e.Span, name, Compute)
		r.program.Collective = true
	}
	const largestSubgroup = 128
	switch e.Op {
	case op.SubgroupBroadcast:
		r.constantWithin(e.Args[1], 0, largestSubgroup-1, "the id")
	case op.QuadBroadcast:
		r.constantWithin(e.Args[1], 0, 3, "the id")
	case op.SubgroupShuffle, op.SubgroupShuffleUp, op.SubgroupShuffleDown, op.SubgroupShuffleXor:
		r.within(e.Args[1], 0, largestSubgroup-1, "the second argument")
	}
	for i, role := range e.Roles {
		switch role {
		case op.RoleOffset:
			r.constantWithin(e.Args[i], -8, 7, "the offset")
		case op.RoleComponent:
			r.constantWithin(e.Args[i], 0, 3, "the component")
		}
	}
}

func (r *resolver) constantWithin(e *tree.Expr, least, most int64, what string) {
	r.within(r.early(e, tree.Compile, what), least, most, what)
}

// within checks the range of each integer in e, if their values are known.
func (r *resolver) within(e *tree.Expr, least, most int64, what string) {
	for i := 0; e.Value != nil && i < e.Type.Width(); i++ {
		if n := e.Value.At(i).Int(); n < least || n > most {
			r.rejectf(e, "%s must be from %d to %d, not %d", what, least, most, n)
		}
	}
}

func (r *resolver) bitcast(x *syntax.Call) *tree.Expr {
	r.arity(x.Callee, 1, 1)
	t := r.typeOf(x.Callee.Template[0])
	arg := r.exactArguments(x, 1)[0]
	if arg.Type.Scalar() == types.AbstractInt && t.Scalar() == types.Uint && arg.Type.Kind <= types.KindVector {
		// Unlike an i32, a u32 can take the numbers from 2^31 on.
		if unsigned, err := constant.Eval(op.Convert, types.Vector(types.Uint, arg.Type.Width()), *arg.Value); err == nil {
			arg = r.literal(arg.Span, unsigned)
		}
	}
	arg = r.concrete(arg)
	isNumeric := func(t *types.Type) bool { return t.Kind <= types.KindVector && t.Scalar() != types.Bool }
	if !isNumeric(t) || !isNumeric(arg.Type) || types.Std430.Size(t) != types.Std430.Size(arg.Type) {
		r.Errorf(x.Span, "cannot bitcast %s to %s", arg.Type, t).Hint("both must be numbers, or vectors of them, of the same size").Abandon()
	}
	return r.fold(tree.Expr{Span: x.Span, Op: op.Bitcast, Type: t, Args: r.operands.List(arg)})
}

// bufferView resolves bufferView, which has two arguments, and bufferArrayView.
func (r *resolver) bufferView(x *syntax.Call, arguments int) *tree.Expr {
	r.arity(x.Callee, 1, 1)
	t, at := r.typeOf(x.Callee.Template[0]), x.Callee.Template[0].Range()
	args := r.exactArguments(x, arguments)
	pointer := args[0].Type
	switch {
	case pointer.Kind != types.KindPointer || pointer.Elem.Kind != types.KindBuffer:
		r.Failf(args[0].Span, "the first argument must be a pointer to a buffer, not %s", pointer)
	case !t.IsHostShareable() || t.HasAtomic() || t.Kind == types.KindBuffer || t.Length != nil:
		r.Failf(at, "a buffer cannot be viewed as %s", t)
	case arguments == 3 && !t.IsRuntimeSized():
		r.Failf(at, "bufferArrayView needs a runtime-sized type, not %s", t)
	}
	for i, arg := range args[1:] {
		if !arg.Type.IsInteger() {
			r.Failf(arg.Span, "an offset or size must be i32 or u32, not %s", arg.Type)
		}
		r.within(arg, 0, math.MaxUint32, "an offset or size")
		args[1+i] = r.convert(arg, types.Uint)
	}
	r.checkView(t, pointer.Elem, args[1:], x.Span)
	r.program.HalfViews = r.program.HalfViews || t.HasHalf()
	return r.exprs.New(tree.Expr{Span: x.Span, Op: op.BufferView, Phase: tree.Run, Type: r.set.Pointer(pointer.Space, t, pointer.Access), Args: args})
}

// checkView checks the offset and size of a view, as far as they are known.
func (r *resolver) checkView(t, buffer *types.Type, bounds []*tree.Expr, at report.Span) {
	head, stride := types.Std430.Split(t)
	end := &tree.Expr{Span: at} // says when the end of the view is known
	var start, size uint64 = 0, head + stride
	if offset := bounds[0]; offset.Value != nil {
		if start, end.Phase = uint64(offset.Value.Int()), offset.Phase; start%types.Std430.Align(t) != 0 {
			r.rejectf(offset, "the offset must be a multiple of %d, the alignment of %s", types.Std430.Align(t), t)
		}
	}
	if given := bounds[len(bounds)-1]; len(bounds) == 2 && given.Value != nil {
		if size, end.Phase = uint64(given.Value.Int()), max(end.Phase, given.Phase); size < head+stride || (size-head)%stride != 0 {
			r.rejectf(given, "the size must be %d plus a positive multiple of %d", head, stride)
		}
	}
	available := uint64(buffer.Count)
	if length := r.program.Lengths[buffer.Length]; length != nil && length.Value != nil {
		available, end.Phase = uint64(length.Value.Int()), tree.Pipeline
	}
	if available != 0 && start+size > available {
		r.rejectf(end, "the view ends at byte %d, past the end of %s", start+size, buffer)
	}
}
