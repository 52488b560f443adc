package sksl

import (
	"math"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
)

// value is a checked expression: a constant, a name for a result that earlier
// statements have computed, or a reference. None has an effect of its own, so a
// value can be used any number of times.
type value struct {
	typ
	expr *tree.Expr
}

func (v value) span() report.Span { return v.expr.Span }
func (v value) isReference() bool { return v.expr.Type.Kind == types.KindReference }
func (v value) isConstant() bool  { return v.expr.Op == op.Constant }

// spanning returns v as the expression with the given text.
func (v value) spanning(at report.Span) value {
	v.expr = new(*v.expr)
	v.expr.Span = at
	return v
}

// body is the state of a function being compiled.
type body struct {
	function  *function
	block     []tree.Stmt // being built
	variables []tree.Stmt // go first, so that no branch can skip a declaration

	canBreak, canContinue bool
}

// spend accounts for one operation. Comparing large types makes many of little source.
func (c *compiler) spend(at report.Span) {
	if c.budget--; c.budget < 0 {
		c.Refusef(diag.Limit, at, "the program expands to more than %d operations beyond the size of the source", limits.SourceExpansion)
	}
}

func (c *compiler) emit(s tree.Stmt) {
	c.spend(s.Range())
	c.block = append(c.block, s)
}

// nested returns block with the statements that build emits, which then go nowhere else.
func (c *compiler) nested(block []tree.Stmt, build func()) []tree.Stmt {
	outer := c.block
	c.block = block
	build()
	block, c.block = c.block, outer
	return block
}

func (c *compiler) newLocal(kind tree.VariableKind, name string, t typ, at report.Span) *tree.Variable {
	v := &tree.Variable{Span: at, Name: name, Kind: kind, Type: t.Type, Relaxed: t.precision == relaxed, Access: types.ReadWrite}
	if f := c.function; f != nil { // without one, the statement is never used
		v.Slot, f.Locals = f.Locals, f.Locals+1
	}
	return v
}

// variable returns a reference to a new local variable.
func (c *compiler) variable(name string, t typ, at report.Span) value {
	v := c.newLocal(tree.Var, name, t, at)
	c.variables = append(c.variables, tree.Declare{Variable: v})
	return c.named(v, t)
}

// named returns the value of a parameter, let or texture, or a reference to a variable.
func (c *compiler) named(v *tree.Variable, t typ) value {
	x := &tree.Expr{Span: v.Span, Op: op.Variable, Phase: tree.Run, Type: v.Type, Variable: v}
	if v.Kind == tree.Var && !t.IsHandle() {
		x.Type = c.set.Reference(v.Space, v.Type, v.Access)
	}
	return value{t, x}
}

// readOnly returns v, which is a reference, without the right to write.
func (c *compiler) readOnly(v value) value {
	v = v.spanning(v.span())
	v.expr.Type = c.set.Reference(v.expr.Type.Space, v.Type, types.Read)
	return v
}

func constantValue(t typ, k constant.Value, at report.Span) value {
	return value{t, &tree.Expr{Span: at, Op: op.Constant, Type: t.Type, Value: &k}}
}

// number returns x as a constant of the scalar of t.
func number(t typ, x float64, at report.Span) value {
	k, _ := constant.Float(types.AbstractFloat, x)
	k, _ = constant.Eval(op.Convert, t.Scalar(), k)
	return constantValue(t.scalar(), k, at)
}

func operation(o op.Op, t *types.Type, at report.Span, args ...value) *tree.Expr {
	x := &tree.Expr{Span: at, Op: o, Phase: tree.Run, Type: t, Args: make([]*tree.Expr, len(args))}
	for i, arg := range args {
		x.Args[i] = arg.expr
	}
	return x
}

// bind evaluates x now, and returns a name for its result.
func (c *compiler) bind(t typ, x *tree.Expr) value {
	if t == voidType {
		c.emit(tree.Evaluate{Expr: x})
		return value{t, x}
	}
	v := c.newLocal(tree.Let, "", t, x.Span)
	v.Init = x
	c.emit(tree.Declare{Variable: v})
	return c.named(v, t)
}

// apply returns the result, of type t, of an operation on loaded values. If
// they are constants so is the result, unless it is one that only a run can
// give, such as infinity.
func (c *compiler) apply(o op.Op, t typ, at report.Span, args ...value) value {
	var known []constant.Value
	for _, arg := range args {
		if arg.isConstant() {
			known = append(known, *arg.expr.Value)
		}
	}
	if o.IsPure() && len(known) == len(args) && t.Scalars() <= limits.ConstantScalars {
		k, err := constant.Eval(o, t.Type, known...)
		if err == nil {
			return constantValue(t, k, at)
		}
		if t.IsAbstract() || args[0].IsAbstract() {
			c.Failf(at, "%v", err)
		}
	}
	return c.bind(t, operation(o, t.Type, at, args...))
}

// load returns the value behind a reference, and any other value as it is.
func (c *compiler) load(v value) value {
	switch {
	case v.typ == voidType:
		c.Failf(v.span(), "the expression has no value")
	case !v.isReference():
		return v
	case v.HasAtomic():
		c.Errorf(v.span(), "a value of type '%s' cannot be copied", v.typ).Hint("read an atomic with atomicLoad").Abandon()
	case !v.IsConstructible():
		c.Failf(v.span(), "a value of type '%s' has no size, so it cannot be copied", v.typ)
	case v.expr.Type.Access&types.Read == 0:
		c.Failf(v.span(), "'%s' is writeonly", c.Slice(v.span()))
	}
	return c.bind(v.typ, operation(op.Load, v.Type, v.span(), v))
}

func (c *compiler) checkWritable(target value) {
	switch {
	case !target.isReference() || !target.IsConstructible():
		c.Failf(target.span(), "cannot assign to '%s'", c.Slice(target.span()))
	case target.expr.Type.Access&types.Write == 0:
		c.Failf(target.span(), "cannot assign to '%s', which is read-only", c.Slice(target.span()))
	}
}

// store assigns v to target, and returns it with the target's type.
func (c *compiler) store(target, v value, at report.Span) value {
	c.checkWritable(target)
	v = c.coerce(v, target.typ)
	c.emit(&tree.Assign{Span: at, Target: target.expr, Value: v.expr})
	return v
}

// coerce loads v and converts it implicitly.
func (c *compiler) coerce(v value, to typ) value {
	if v = c.load(v); cost(v.typ, to) >= impossible {
		c.Failf(v.span(), "expected '%s', but found '%s'", to, v.typ)
	}
	if v.Type == types.AbstractInt && to.IsInteger() && !to.IsAbstract() {
		if n := v.expr.Value.Int(); constant.Int(to.Type, n).Int() != n {
			c.Failf(v.span(), "%d is out of range for '%s'", n, to)
		}
	}
	return c.convert(v, to)
}

// convert gives a loaded value another scalar type or precision.
func (c *compiler) convert(v value, to typ) value {
	switch {
	case v.Type == to.Type || v.IsHandle():
		return value{to, v.expr}
	case v.Type == types.AbstractInt && to.IsInteger():
		return constantValue(to, constant.Int(to.Type, v.expr.Value.Int()), v.span())
	}
	return c.apply(op.Convert, to, v.span(), v)
}

// settle loads v, and gives a literal a type of its own.
func (c *compiler) settle(v value) value {
	if v.Type == types.AbstractInt && v.expr.Value.Int() > 1<<31-1 {
		return c.coerce(v, uintType)
	}
	return c.coerce(v, v.settled())
}

func (c *compiler) constantInt(v value, what string) int64 {
	if !v.isConstant() || !v.IsInteger() {
		c.Failf(v.span(), "%s must be a constant integer", what)
	}
	return v.expr.Value.Int()
}

// derive returns the result of selecting, by x, a part of whole that has type t.
func (c *compiler) derive(whole value, t typ, x *tree.Expr) value {
	if !whole.isReference() {
		return c.bind(t, x)
	}
	x.Type = c.set.Reference(whole.expr.Type.Space, t.Type, whole.expr.Type.Access)
	return value{t, x}
}

// part returns a member, element, column or component, or a reference to one.
func (c *compiler) part(whole value, i int) value {
	switch {
	case whole.IsScalar():
		return whole
	case whole.isConstant():
		return constantValue(whole.at(i), whole.expr.Value.At(i), whole.span())
	case whole.expr.Op == op.Swizzle:
		i, whole.expr = int(whole.expr.Picks[i]), whole.expr.Args[0]
	}
	t := whole.at(i)
	if i > math.MaxUint16 { // an element that Field cannot number
		return c.derive(whole, t, operation(op.Index, t.Type, whole.span(), whole, number(uintType, float64(i), whole.span())))
	}
	x := operation(op.Member, t.Type, whole.span(), whole)
	x.Field = uint16(i)
	return c.derive(whole, t, x)
}

// compose builds a composite from its parts.
func (c *compiler) compose(t typ, at report.Span, part func(i int) value) value {
	parts := make([]value, t.Count)
	for i := range parts {
		parts[i] = part(i)
	}
	return c.apply(op.Construct, t, at, parts...)
}

func (c *compiler) checkOperandCount(n int, at report.Span) {
	if n > limits.SourceOperands {
		c.Refusef(diag.Limit, at, "a constructor or a switch can have at most %d arguments or cases", limits.SourceOperands)
	}
}
