package sksl

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
)

// expression parses operands with commas between them, and gives the last.
func (c *compiler) expression() value {
	v := c.assignment()
	for c.accept(",") {
		v = c.assignment()
	}
	return v
}

func (c *compiler) assignment() value {
	c.descend(&c.expressionDepth, limits.ExpressionNesting, "expressions")
	v := c.conditional()
	text, assigns := strings.CutSuffix(c.current(), "=")
	if o := operatorNamed(text); assigns && (text == "" || o.assigns) {
		c.take()
		c.checkWritable(v)
		right := c.load(c.assignment())
		at := c.since(v.span())
		if text != "" {
			right = c.binary(o, c.load(v), right, at)
		}
		v = c.store(v, right, at).spanning(at)
	}
	c.expressionDepth--
	return v
}

func (c *compiler) conditional() value {
	condition := c.operators(1)
	if !c.accept("?") {
		return condition
	}
	condition = c.coerce(condition, boolType)
	var yes, no arm
	yes.block = c.nested(nil, func() { yes.value = c.expression() })
	c.expect(":")
	no.block = c.nested(nil, func() { no.value = c.assignment() })
	return c.choose(condition, yes, no, c.since(condition.span()))
}

// arm is an operand whose statements have not been placed yet.
type arm struct {
	value
	block []tree.Stmt
}

// choose evaluates one of two arms.
func (c *compiler) choose(condition value, yes, no arm, at report.Span) value {
	t, ok := common(yes.typ, no.typ)
	if !ok || !t.IsConstructible() {
		c.Failf(at, "cannot choose between '%s' and '%s'", yes.typ, no.typ)
	}
	if condition.isConstant() {
		if !condition.expr.Value.Bool() {
			yes = no
		}
		c.block = append(c.block, yes.block...)
		return c.coerce(yes.value, t).spanning(at)
	}
	if t.IsAbstract() {
		if t.Type = types.Int; max(yes.expr.Value.Int(), no.expr.Value.Int()) > math.MaxInt32 {
			t.Type = types.Uint
		}
	}
	if t.IsScalar() && len(yes.block)+len(no.block) == 0 && !yes.isReference() && !no.isReference() {
		return c.apply(op.Select, t, at, c.coerce(no.value, t), c.coerce(yes.value, t), condition)
	}
	result := c.variable("", t, at)
	c.emit(&tree.If{
		Span: at, Condition: condition.expr,
		Then: c.nested(yes.block, func() { c.store(result, yes.value, at) }),
		Else: c.nested(no.block, func() { c.store(result, no.value, at) }),
	})
	return c.load(result)
}

// operators parses binary operators of at least the given precedence.
func (c *compiler) operators(least int) value {
	left := c.unary()
	for o := operatorNamed(c.current()); o.precedence >= least; o = operatorNamed(c.current()) {
		c.take()
		left = c.load(left)
		if o.op != op.LogicalAnd && o.op != op.LogicalOr {
			right := c.load(c.operators(o.precedence + 1))
			left = c.binary(o, left, right, c.since(left.span()))
			continue
		}
		var yes arm
		yes.block = c.nested(nil, func() { yes.value = c.coerce(c.operators(o.precedence+1), boolType) })
		no := arm{value: constantValue(boolType, constant.Bool(o.op == op.LogicalOr), left.span())}
		if o.op == op.LogicalOr {
			yes, no = no, yes
		}
		left = c.choose(c.coerce(left, boolType), yes, no, c.since(left.span()))
	}
	return left
}

func (c *compiler) unary() value {
	first, text := c.peek(), c.current()
	switch text {
	case "+", "-", "!", "~", "++", "--":
		c.take()
		c.descend(&c.expressionDepth, limits.ExpressionNesting, "expressions")
		v := c.unary()
		c.expressionDepth--
		return c.prefix(text, v, c.since(first.Span))
	}
	for v := c.primary(); ; v = v.spanning(c.since(first.Span)) {
		switch text := c.current(); {
		case c.accept("["):
			i := c.expression()
			c.expect("]")
			v = c.index(v, i, c.since(first.Span))
		case c.accept("."):
			v = c.field(v, c.name())
		case c.accept("++"), c.accept("--"):
			v, _ = c.step(text, v, c.since(first.Span))
		default:
			return v
		}
	}
}

func (c *compiler) primary() value {
	first, text := c.peek(), c.current()
	switch {
	case first.kind == numeral:
		return c.literal(c.take())
	case c.accept("true"), c.accept("false"):
		return constantValue(boolType, constant.Bool(text == "true"), first.Span)
	case c.accept("("):
		v := c.expression()
		c.expect(")")
		return v.spanning(c.since(first.Span))
	case first.kind != word:
		c.unexpected("an expression")
	}
	if _, isType := c.typeNamed(text); isType {
		t := c.parseType()
		c.expect("(")
		var args []value
		c.list(func() { args = append(args, c.load(c.assignment())) })
		return c.construct(t, args, c.since(first.Span)).spanning(c.since(first.Span))
	}
	c.take()
	if c.accept("(") {
		return c.call(first)
	}
	if s := c.symbols[text]; s != nil && s.value != nil {
		return s.value.spanning(first.Span)
	}
	return c.input(first).spanning(first.Span)
}

// unknown reports a name that is not what its place calls for.
func (c *compiler) unknown(name token, what string) {
	text := c.Slice(name.Span)
	switch s := c.symbols[text]; {
	case s == nil:
	case s.value == nil && s.typ == nil && s.overloads == nil:
		report.Abandon()
	default:
		c.Failf(name.Span, "'%s' is not a %s", text, what)
	}
	switch text {
	case "shader", "colorFilter", "blender":
		c.refuseKind(name.Span, "a runtime effect")
	case "sk_FragCoord", "sk_FragColor", "sk_Clockwise", "sk_LastFragColor", "sk_SecondaryFragColor", "sk_SampleMask", "sk_SampleMaskIn",
		"dFdx", "dFdy", "fwidth", "subpassInput", "subpassInputMS":
		c.refuseKind(name.Span, "a fragment program")
	case "sk_Position", "sk_PointSize", "sk_VertexID", "sk_InstanceID":
		c.refuseKind(name.Span, "a vertex program")
	case "sampler", "sampler2DRect", "samplerExternalOES", "sk_Caps":
		c.Refusef(diag.Unsupported, name.Span, "'%s' is not supported", text)
	}
	c.Errorf(name.Span, "unknown %s '%s'", what, text).Suggest(text, c.knownNames(what)).Abandon()
}

// knownNames lists what a misspelt type, function or variable might have meant.
func (c *compiler) knownNames(what string) (names []string) {
	for name, s := range c.symbols {
		if s != nil {
			names = append(names, name)
		}
	}
	if slices.Sort(names); what == "variable" {
		for _, in := range inputs {
			names = append(names, in.name)
		}
		return names
	}
	for _, s := range scalars {
		names = append(names, s.name, s.name+"2", s.name+"3", s.name+"4")
	}
	if what == "function" {
		for _, in := range intrinsics {
			names = append(names, in.name)
		}
		names = append(names, slices.Sorted(maps.Keys(c.library()))...)
	}
	return append(names, "atomicUint", "sampler2D", "texture2D")
}

func (c *compiler) literal(t token) value {
	text := strings.ToLower(c.Slice(t.Span))
	if digits, unsigned := strings.CutSuffix(text, "u"); strings.HasPrefix(text, "0x") || strings.Trim(digits, "0123456789") == "" {
		n, err := strconv.ParseUint(digits, 0, 32)
		switch {
		case err != nil || strings.Contains(text, "_"):
			c.Failf(t.Span, "'%s' is not a 32-bit integer", c.Slice(t.Span))
		case unsigned:
			return constantValue(uintType, constant.Int(types.Uint, int64(n)), t.Span)
		}
		return constantValue(typ{types.AbstractInt, literal}, constant.Int(types.AbstractInt, int64(n)), t.Span)
	}
	x, err := strconv.ParseFloat(text, 32)
	if err != nil || strings.Contains(text, "_") {
		problem := c.Errorf(t.Span, "'%s' is not a number that a float can hold", c.Slice(t.Span))
		if strings.HasSuffix(text, "f") {
			problem.Hint("floats have no suffix in SkSL")
		}
		problem.Abandon()
	}
	return number(typ{types.Float, literal}, x, t.Span)
}

func (c *compiler) index(whole, i value, at report.Span) value {
	if whole.Kind < types.KindVector || whole.Kind > types.KindArray {
		c.Failf(whole.span(), "a value of type '%s' cannot be indexed", whole.typ)
	}
	if i = c.settle(i); !i.IsInteger() {
		c.Failf(i.span(), "an index must be an integer, not '%s'", i.typ)
	}
	if i.isConstant() {
		n := i.expr.Value.Int()
		if n < 0 || whole.Count > 0 && n >= int64(whole.Count) {
			c.Failf(i.span(), "index %d is out of range for '%s'", n, whole.typ)
		}
		if whole.Count > 0 {
			return c.part(whole, int(n))
		}
	}
	if swizzle := whole.expr; swizzle.Op == op.Swizzle {
		picks := c.compose(intType.vector(whole.Count), at, func(k int) value { return number(intType, float64(swizzle.Picks[k]), at) })
		whole.expr, i = swizzle.Args[0], c.index(picks, i, at)
	}
	return c.derive(whole, whole.at(0), operation(op.Index, whole.Elem, at, whole, i))
}

func (c *compiler) field(whole value, name token) value {
	text := c.Slice(name.Span)
	if whole.Kind <= types.KindVector {
		return c.swizzle(whole, name)
	}
	i := whole.MemberIndex(text)
	if i < 0 {
		var names []string
		for _, m := range whole.Members {
			names = append(names, m.Name)
		}
		c.Errorf(name.Span, "'%s' has no field '%s'", whole.typ, text).Suggest(text, names).Abandon()
	}
	return c.part(whole, i)
}

// swizzle selects components, which may be the constants 0 and 1.
func (c *compiler) swizzle(whole value, name token) value {
	const letters = "xyzwrgbastpqLTRB"
	text, at := c.Slice(name.Span), whole.span().To(name.Span)
	var picks []uint8
	set, seen, plain := -1, 0, !whole.IsScalar()
	for _, letter := range text {
		i := strings.IndexRune(letters, letter)
		switch {
		case letter == '0' || letter == '1':
			picks, plain = append(picks, 0), false
			continue
		case i < 0 || i%4 >= whole.Width():
			c.Failf(name.Span, "'%s' has no component '%c'", whole.typ, letter)
		case set >= 0 && i/4 != set:
			c.Failf(name.Span, "the swizzle '%s' mixes sets of component names", text)
		}
		picks, plain = append(picks, uint8(i%4)), plain && seen>>(i%4)&1 == 0
		set, seen = i/4, seen|1<<(i%4)
	}
	switch {
	case len(picks) > 4 || set < 0:
		c.Failf(name.Span, "a swizzle has up to four components, and at least one of its operand")
	case len(picks) == 1:
		return c.part(whole, int(picks[0]))
	case plain && !whole.isConstant():
		if inner := whole.expr; inner.Op == op.Swizzle {
			for i, pick := range picks {
				picks[i] = inner.Picks[pick]
			}
			whole.expr = inner.Args[0]
		}
		t := whole.vector(len(picks))
		x := operation(op.Swizzle, t.Type, at, whole)
		copy(x.Picks[:], picks)
		return c.derive(whole, t, x)
	}
	whole = c.settle(whole)
	return c.compose(whole.vector(len(picks)), at, func(i int) value {
		if isDigit(text[i]) {
			return number(whole.typ, float64(text[i]-'0'), at)
		}
		return c.part(whole, int(picks[i]))
	})
}
