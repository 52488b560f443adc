package sksl

import (
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/types"
)

type operator struct {
	text       string
	op         op.Op
	precedence int  // from 1, the loosest
	assigns    bool // it has a form that ends in =
}

var operators = [...]operator{
	{"||", op.LogicalOr, 1, false}, {"^^", op.Xor, 2, false}, {"&&", op.LogicalAnd, 3, false},
	{"|", op.Or, 4, true}, {"^", op.Xor, 5, true}, {"&", op.And, 6, true},
	{"==", op.Equal, 7, false}, {"!=", op.NotEqual, 7, false},
	{"<", op.Less, 8, false}, {"<=", op.LessEqual, 8, false}, {">", op.Greater, 8, false}, {">=", op.GreaterEqual, 8, false},
	{"<<", op.ShiftLeft, 9, true}, {">>", op.ShiftRight, 9, true},
	{"+", op.Add, 10, true}, {"-", op.Subtract, 10, true},
	{"*", op.Multiply, 11, true}, {"/", op.Divide, 11, true}, {"%", op.Remainder, 11, true},
}

func operatorNamed(text string) operator {
	for _, o := range operators {
		if o.text == text {
			return o
		}
	}
	return operator{}
}

// binary applies an operator that does not short-circuit to loaded operands.
func (c *compiler) binary(o operator, x, y value, at report.Span) value {
	require := func(ok bool) {
		if !ok {
			c.Failf(at, "'%s' cannot operate on '%s' and '%s'", o.text, x.typ, y.typ)
		}
	}
	switch {
	case o.text == "^^":
		require(x.typ == boolType && y.typ == boolType)
		return c.apply(o.op, boolType, at, x, y)
	case o.op == op.Equal || o.op == op.NotEqual:
		t, ok := common(x.typ, y.typ)
		require(ok && t.IsConstructible())
		return c.compare(o.op, c.coerce(x, t), c.coerce(y, t), at)
	}
	require(x.isNumeric() && y.isNumeric())
	scalar, ok := common(x.scalar(), y.scalar())
	shift := o.op == op.ShiftLeft || o.op == op.ShiftRight
	count := scalar
	if shift && !ok { // the two need not agree in sign
		scalar, count, ok = x.scalar(), y.scalar(), y.Scalar().IsInteger()
	}
	require(ok && (scalar.IsInteger() || o.op < op.Remainder || o.op.IsComparison()))
	shape, ok := resultShape(o.op, x.typ, y.typ)
	require(ok)
	x, y = c.coerce(x, x.of(scalar)), c.coerce(y, y.of(count))
	if o.op.IsComparison() {
		return c.apply(o.op, boolType, at, x, y)
	}
	if y.isConstant() && scalar.IsInteger() {
		c.checkRightOperand(o.op, y)
	}
	if shift && x.isConstant() && y.isConstant() && shape.IsScalar() && !x.IsAbstract() && o.op == op.ShiftLeft {
		return constantValue(x.typ, constant.Int(x.Type, x.expr.Value.Int()<<y.expr.Value.Int()), at) // SkSL lets bits fall off
	}
	return c.apply(o.op, shape.of(scalar), at, x, y)
}

// resultShape returns a type with the shape of the result of an operator on numbers.
func resultShape(o op.Op, x, y typ) (typ, bool) {
	switch {
	case o.IsComparison():
		return x, x.IsScalar() && y.IsScalar()
	case x.IsScalar():
		return y, true
	case y.IsScalar():
		return x, true
	case o != op.Multiply || !x.isMatrix() && !y.isMatrix():
		return x, x.of(floatType) == y.of(floatType)
	case !y.isMatrix():
		return x.at(0), x.Count == y.Count
	case !x.isMatrix():
		return x.vector(y.Count), x.Count == y.Elem.Count
	}
	return x.matrix(y.Count, x.Elem.Count), x.Count == y.Elem.Count
}

func (c *compiler) checkRightOperand(o op.Op, y value) {
	for i := range y.Width() {
		switch n := y.expr.Value.At(i).Int(); {
		case (o == op.Divide || o == op.Remainder) && n == 0:
			c.Failf(y.span(), "division by zero")
		case (o == op.ShiftLeft || o == op.ShiftRight) && (n < 0 || n > 31):
			c.Failf(y.span(), "cannot shift by %d bits", n)
		}
	}
}

// compare gives one Boolean for two values of any one type.
func (c *compiler) compare(o op.Op, x, y value, at report.Span) value {
	all, both := op.All, op.And
	if o == op.NotEqual {
		all, both = op.Any, op.Or
	}
	c.spend(at)
	switch {
	case x.IsScalar():
		return c.apply(o, boolType, at, x, y)
	case x.Kind == types.KindVector:
		return c.apply(all, boolType, at, c.apply(o, x.of(boolType), at, x, y))
	}
	result := c.compare(o, c.part(x, 0), c.part(y, 0), at)
	for i := 1; i < x.Count; i++ {
		result = c.apply(both, boolType, at, result, c.compare(o, c.part(x, i), c.part(y, i), at))
	}
	return result
}

func (c *compiler) prefix(text string, v value, at report.Span) value {
	if text == "++" || text == "--" {
		_, after := c.step(text, v, at)
		return after
	}
	switch v = c.load(v); {
	case text == "+" && v.isNumeric():
		return v.spanning(at)
	case text == "-" && v.isNumeric():
		return c.apply(op.Negate, v.typ, at, v)
	case text == "!" && v.typ == boolType:
		return c.apply(op.Not, v.typ, at, v)
	case text != "~" || !v.isNumeric() || !v.Scalar().IsInteger():
		c.Failf(at, "'%s' cannot operate on '%s'", text, v.typ)
	}
	return c.apply(op.Complement, v.typ, at, v)
}

// step applies ++ or --.
func (c *compiler) step(text string, target value, at report.Span) (before, after value) {
	if c.checkWritable(target); !target.isNumeric() {
		c.Failf(at, "'%s' cannot operate on '%s'", text, target.typ)
	}
	before = c.load(target)
	return before, c.store(target, c.binary(operatorNamed(text[:1]), before, number(target.typ, 1, at), at), at)
}

// construct calls a type's constructor with loaded arguments.
func (c *compiler) construct(t typ, args []value, at report.Span) value {
	switch {
	case !t.IsConstructible():
		c.Failf(at, "a value of type '%s' cannot be constructed", t)
	case !t.isBasic() && len(args) != t.Count:
		c.Failf(at, "'%s' takes %d arguments, not %d", t, t.Count, len(args))
	case !t.isBasic():
		c.checkOperandCount(len(args), at)
		return c.compose(t, at, func(i int) value { return c.coerce(args[i], t.at(i)) })
	}
	var scalars []value
	for _, arg := range args {
		if !arg.isBasic() {
			c.Failf(arg.span(), "'%s' cannot be made of '%s'", t, arg.typ)
		}
		if len(args) == 1 && arg.of(floatType) == t.of(floatType) {
			return c.convert(arg, t)
		}
		if len(args) == 1 && arg.isMatrix() && t.isMatrix() {
			return c.resize(arg, t, at)
		}
		scalars = c.appendScalars(scalars, arg, t.scalar())
	}
	switch {
	case len(scalars) == 1 && t.isMatrix():
		return c.matrix(t, at, func(column, row int) value { return diagonal(column, row, scalars[0]) })
	case len(scalars) == 1:
		return c.apply(op.Splat, t, at, scalars[0])
	case uint64(len(scalars)) != t.Scalars():
		c.Failf(at, "'%s' is made of %d scalars, not %d", t, t.Scalars(), len(scalars))
	case t.isMatrix():
		return c.matrix(t, at, func(column, row int) value { return scalars[column*t.Elem.Count+row] })
	}
	return c.apply(op.Construct, t, at, scalars...)
}

func (c *compiler) appendScalars(scalars []value, v value, t typ) []value {
	if v.IsScalar() {
		return append(scalars, c.convert(v, t))
	}
	for i := range v.Count {
		scalars = c.appendScalars(scalars, c.part(v, i), t)
	}
	return scalars
}

func (c *compiler) matrix(t typ, at report.Span, element func(column, row int) value) value {
	return c.compose(t, at, func(column int) value {
		return c.compose(t.at(0), at, func(row int) value { return element(column, row) })
	})
}

func diagonal(column, row int, x value) value {
	if column == row {
		return x
	}
	return number(x.typ, 0, x.span())
}

// resize cuts a matrix down, or fills it out from the identity.
func (c *compiler) resize(m value, t typ, at report.Span) value {
	return c.matrix(t, at, func(column, row int) value {
		if column < m.Count && row < m.Elem.Count {
			return c.part(c.part(m, column), row)
		}
		return diagonal(column, row, number(t, 1, at))
	})
}
