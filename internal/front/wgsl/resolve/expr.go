package resolve

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/builtin"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// expr resolves an expression, which may give a reference.
func (r *resolver) expr(x syntax.Expr) *tree.Expr {
	switch x := x.(type) {
	case *syntax.Literal:
		return r.literal(x.Span, r.literalValue(x))
	case *syntax.Ident:
		return r.name(x)
	case *syntax.Unary:
		return r.unary(x)
	case *syntax.Binary:
		return r.binary(x)
	case *syntax.Index:
		return r.index(x)
	case *syntax.Member:
		return r.member(x)
	}
	call := x.(*syntax.Call)
	e := r.call(call)
	if e.Type == types.Void {
		r.Failf(call.Span, "'%s' does not return a value", call.Callee.Name)
	}
	return e
}

// value resolves an expression and applies the load rule.
func (r *resolver) value(x syntax.Expr) *tree.Expr { return r.load(r.expr(x)) }

func (r *resolver) load(e *tree.Expr) *tree.Expr {
	if e.Type.Kind != types.KindReference {
		return e
	}
	if !e.Type.Elem.IsConstructible() {
		r.cannotCopy(e, "read")
	}
	return r.exprs.New(tree.Expr{Span: e.Span, Op: op.Load, Phase: tree.Run, Type: e.Type.Elem, Args: r.operands.List(e)})
}

func (r *resolver) cannotCopy(reference *tree.Expr, verb string) {
	t := reference.Type.Elem
	p := r.Errorf(reference.Span, "cannot %s %s as a whole%s", verb, t, unsized(t))
	if t.Kind == types.KindAtomic {
		p.Message = fmt.Sprintf("cannot %s %s directly", verb, t)
		p.Hint("pass &%s to atomicLoad, atomicStore or another atomic function", r.Slice(reference.Span))
	} else {
		p.Hint("a pointer to it is written &%s", r.Slice(reference.Span))
	}
	p.Abandon()
}

func (r *resolver) condition(x syntax.Expr) *tree.Expr {
	return r.coerce(r.value(x), types.Bool, "the condition")
}

// integer resolves an integer scalar, which stays abstract if it is.
func (r *resolver) integer(x syntax.Expr, what string) *tree.Expr {
	e := r.value(x)
	if !e.Type.IsInteger() {
		r.Failf(e.Span, "%s must be i32 or u32, not %s", what, e.Type)
	}
	return e
}

// early checks that e can be evaluated by the given phase.
func (r *resolver) early(e *tree.Expr, phase tree.Phase, what string) *tree.Expr {
	if e.Phase <= phase {
		return e
	}
	p := r.Errorf(e.Span, "%s must be %s", what, []string{"a constant expression", "a constant or override expression"}[phase])
	e.Walk(func(part *tree.Expr) {
		if part.Op == op.Variable && part.Phase > phase && p.Related == nil {
			p.Also(part.Variable.Span, "'%s' is not a const", part.Variable.Name)
		}
	})
	p.Abandon()
	return nil
}

func (r *resolver) literal(at report.Span, v constant.Value) *tree.Expr {
	return r.exprs.New(tree.Expr{Span: at, Op: op.Constant, Type: v.Type, Value: r.values.New(v)})
}

func (r *resolver) literalValue(x *syntax.Literal) constant.Value {
	text := r.Slice(x.Span)
	suffix := text[len(text)-1]
	switch x.Kind {
	case syntax.KeyTrue, syntax.KeyFalse:
		return constant.Bool(x.Kind == syntax.KeyTrue)
	case syntax.IntLiteral:
		t, digits := types.AbstractInt, text
		switch suffix {
		case 'i':
			t, digits = types.Int, text[:len(text)-1]
		case 'u':
			t, digits = types.Uint, text[:len(text)-1]
		}
		n, err := strconv.ParseInt(digits, 0, 64)
		if err != nil || constant.Int(t, n).Int() != n {
			r.Failf(x.Span, "%s does not fit in %s", text, t)
		}
		return constant.Int(t, n)
	}
	return r.floatLiteral(x.Span, text)
}

func (r *resolver) floatLiteral(at report.Span, text string) constant.Value {
	t, digits, hex := types.AbstractFloat, text, len(text) > 1 && text[1]|0x20 == 'x'
	switch last := len(text) - 1; {
	case hex && !strings.ContainsAny(text, "pP"):
		digits += "p0" // a last f is a digit here
	case text[last] == 'f':
		t, digits = types.Float, text[:last]
	case text[last] == 'h':
		r.need(halfFloats, at, "f16")
		t, digits = types.Half, text[:last]
	}
	number, err := strconv.ParseFloat(digits, 64)
	v, overflow := constant.Float(t, number)
	if err != nil || overflow != nil {
		r.Failf(at, "%s does not fit in %s", text, t)
	} else if hex && v.Float() != number {
		r.Failf(at, "%s cannot hold %s exactly", t, text)
	}
	return v
}

func (r *resolver) name(x *syntax.Ident) *tree.Expr {
	s, _ := r.lookup(x)
	if x.Local != nil {
		r.checkBypass(x)
	}
	if s.value != nil {
		return r.exprs.New(tree.Expr{Span: x.Span, Op: op.Constant, Type: s.value.Type, Value: s.value})
	}
	v := s.variable
	if v == nil {
		r.misuse(x, "a value")
	}
	e := r.exprs.New(tree.Expr{Span: x.Span, Op: op.Variable, Phase: tree.Run, Type: v.Type, Variable: v})
	switch {
	case v.Kind == tree.Override && v.Init != nil:
		e.Phase, e.Value = tree.Pipeline, v.Init.Value
	case v.Kind == tree.Override:
		e.Phase, e.Value = tree.Pipeline, v.Default
	case v.Kind == tree.Var && v.Space != types.Handle:
		e.Type = r.set.Reference(v.Space, v.Type, v.Access)
	}
	return e
}

func (r *resolver) unary(x *syntax.Unary) *tree.Expr {
	switch x.Op {
	case syntax.Star:
		pointer := r.value(x.X)
		if pointer.Type.Kind != types.KindPointer {
			r.Failf(x.Span, "cannot dereference %s, which is not a pointer", pointer.Type)
		}
		return r.dereference(pointer, x.Span)
	case syntax.And:
		e := r.expr(x.X)
		t := e.Type
		if t.Kind != types.KindReference {
			r.Errorf(x.Span, "cannot take the address of a value of type %s", t).Hint("only a var, or a part of one, has an address").Abandon()
		}
		if (e.Op == op.Index || e.Op == op.Member) && e.Args[0].Type.Elem.Kind == types.KindVector {
			r.Failf(x.Span, "cannot take the address of a component of a vector")
		}
		return r.exprs.New(tree.Expr{Span: x.Span, Op: op.AddressOf, Phase: tree.Run, Type: r.set.Pointer(t.Space, t.Elem, t.Access), Args: r.operands.List(e)})
	case syntax.Minus:
		return r.overload(r.library.Lookup(builtin.Negation), x.Span, r.operands.List(r.value(x.X)))
	}
	return r.operator(x.Op, x.Span, r.value(x.X))
}

func (r *resolver) dereference(pointer *tree.Expr, at report.Span) *tree.Expr {
	return r.exprs.New(tree.Expr{Span: at, Op: op.Dereference, Phase: tree.Run, Type: r.partOf(pointer, pointer.Type.Elem), Args: r.operands.List(pointer)})
}

// partOf returns the type of an expression for a part of whole: a reference if
// whole is in memory.
func (r *resolver) partOf(whole *tree.Expr, part *types.Type) *types.Type {
	if t := whole.Type; t.Kind == types.KindReference || t.Kind == types.KindPointer {
		return r.set.Reference(t.Space, part, t.Access)
	}
	return part
}

func (r *resolver) binary(x *syntax.Binary) *tree.Expr {
	left, outer := r.value(x.X), r.unevaluated
	decided := (x.Op == syntax.AndAnd || x.Op == syntax.OrOr) &&
		left.Type == types.Bool && left.Value != nil && left.Value.Bool() == (x.Op == syntax.OrOr)
	late := len(r.current.late)
	r.unevaluated = outer || decided && left.Phase == tree.Compile
	right := r.value(x.Y)
	r.unevaluated = outer
	e := r.operator(x.Op, x.Span, left, right)
	if decided && e.Phase == tree.Pipeline {
		e.Value, r.current.late = left.Value, r.current.late[:late]
	}
	return e
}

// composite resolves what is indexed, following a pointer, and gives its type
// as a value.
func (r *resolver) composite(x syntax.Expr) (*tree.Expr, *types.Type) {
	e := r.expr(x)
	if e.Type.Kind == types.KindPointer {
		e = r.dereference(e, e.Span)
	}
	if e.Type.Kind == types.KindReference {
		return e, e.Type.Elem
	}
	return e, e.Type
}

func (r *resolver) index(x *syntax.Index) *tree.Expr {
	whole, t := r.composite(x.X)
	if t.Kind != types.KindVector && t.Kind != types.KindMatrix && t.Kind != types.KindArray {
		r.Failf(whole.Span, "cannot index %s", t)
	}
	i := r.concrete(r.integer(x.Index, "an index"))
	if t.IsAbstract() && i.Phase != tree.Compile {
		whole = r.concrete(whole)
		t = whole.Type
	}
	e := tree.Expr{Span: x.Span, Op: op.Index, Type: r.partOf(whole, t.Elem), Args: r.operands.List(whole, i)}
	if whole.Op == op.Swizzle && whole.Args[0].Op == op.Load && i.Phase == tree.Run {
		return r.indexSwizzle(whole, i, x.Span)
	} else if i.Value == nil {
		return r.fold(e)
	}
	n, bound, at := i.Value.Int(), int64(t.Count), *i
	if length := r.program.Lengths[t.Length]; length != nil && length.Value != nil && n >= 0 {
		bound, at.Phase = length.Value.Int(), tree.Pipeline
	}
	switch {
	case n < 0 || bound > 0 && n >= bound:
		r.rejectf(&at, "index %d is out of bounds for %s", n, t)
	case whole.Op == op.Swizzle && i.Phase == tree.Compile:
		return r.components(whole, []uint8{uint8(n)}, x.Span)
	}
	return r.fold(e)
}

// indexSwizzle turns v.zx[i] into v[vec2(2, 0)[i]], which can be assigned to.
func (r *resolver) indexSwizzle(swizzle, i *tree.Expr, at report.Span) *tree.Expr {
	var picks []constant.Value
	for _, c := range swizzle.Components() {
		picks = append(picks, constant.Int(types.Uint, int64(c)))
	}
	table, vector := r.literal(at, constant.Composite(types.Vector(types.Uint, len(picks)), picks)), swizzle.Args[0].Args[0]
	i = r.fold(tree.Expr{Span: at, Op: op.Index, Type: types.Uint, Args: r.operands.List(table, i)})
	return r.fold(tree.Expr{Span: at, Op: op.Index, Type: r.partOf(vector, swizzle.Type.Elem), Args: r.operands.List(vector, i)})
}

func (r *resolver) member(x *syntax.Member) *tree.Expr {
	whole, t := r.composite(x.X)
	if t.Kind == types.KindVector {
		return r.components(whole, r.swizzle(make([]uint8, 0, 4), x.Name, t), x.Span)
	}
	i := t.MemberIndex(x.Name.Text)
	if i < 0 {
		var names []string
		for _, m := range t.Members {
			names = append(names, m.Name)
		}
		r.Errorf(x.Name.Span, "%s has no member '%s'", t, x.Name.Text).Suggest(x.Name.Text, names).Abandon()
	}
	return r.field(whole, i, t.At(i), x.Span)
}

func (r *resolver) field(whole *tree.Expr, i int, part *types.Type, at report.Span) *tree.Expr {
	return r.fold(tree.Expr{Span: at, Op: op.Member, Field: uint16(i), Type: r.partOf(whole, part), Args: r.operands.List(whole)})
}

// swizzle appends the components that a name selects from a t.
func (r *resolver) swizzle(picks []uint8, name syntax.Name, t *types.Type) []uint8 {
	letters := "xyzw"
	if strings.Contains("rgba", name.Text[:1]) {
		letters = "rgba"
	}
	for _, letter := range name.Text {
		i := strings.IndexRune(letters[:t.Count], letter)
		if i < 0 || len(picks) == 4 {
			r.Errorf(name.Span, "%s has no member '%s'", t, name.Text).
				Hint("a swizzle is 1 to 4 letters, all from %s or all from %s", "xyzw"[:t.Count], "rgba"[:t.Count]).Abandon()
		}
		picks = append(picks, uint8(i))
	}
	return picks
}

// components selects from a vector. A selection from a swizzle is made from
// what that selects from, so that it can still be assigned to.
func (r *resolver) components(vector *tree.Expr, picks []uint8, at report.Span) *tree.Expr {
	if vector.Op == op.Swizzle {
		for i, pick := range picks {
			picks[i] = vector.Picks[pick]
		}
		if vector = vector.Args[0]; vector.Op == op.Load {
			vector = vector.Args[0]
		}
	}
	scalar := vector.Type.Elem.Scalar()
	if len(picks) == 1 {
		return r.field(vector, int(picks[0]), scalar, at)
	}
	e := tree.Expr{Span: at, Op: op.Swizzle, Type: types.Vector(scalar, len(picks)), Args: r.operands.List(r.load(vector))}
	copy(e.Picks[:], picks)
	return r.fold(e)
}
