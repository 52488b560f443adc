package syntax

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// Later stages recurse over expressions, so the height of each tree is limited
// here. Recursion in the parser is counted in p.expressionDepth, and the
// functions that build chains in a loop also return the height of their result.

func (p *parser) checkHeight(height int) int {
	if p.expressionDepth+height > limits.ExpressionNesting {
		p.log.Refusef(diag.Limit, p.last(), "the expression is nested more than %d deep", limits.ExpressionNesting)
	}
	p.tallest = max(p.tallest, height)
	return height
}

func (p *parser) expression() Expr {
	x, _ := p.binary(loosest)
	return x
}

func (p *parser) expressions(end Token, where string) []Expr {
	all := p.exprs.Begin()
	p.list(end, where, func() { p.exprs.Push(p.expression()) })
	return p.exprs.End(all)
}

// Levels of binary operators. WGSL orders only some of them; mayNest says which.
const (
	notBinary = iota
	loosest   // && ||
	relational
	bitwise
	shift
	additive
	multiplicative
)

func level(t Token) int {
	switch t {
	case AndAnd, OrOr:
		return loosest
	case Less, Greater, LessEqual, GreaterEqual, EqualEqual, NotEqual:
		return relational
	case And, Or, Xor:
		return bitwise
	case ShiftLeft, ShiftRight:
		return shift
	case Plus, Minus, MinusMinus:
		return additive
	case Star, Slash, Percent:
		return multiplicative
	}
	return notBinary
}

// mayNest reports whether an inner operation can be an operand of outer without
// parentheses (specification, "Operator Precedence and Associativity").
func mayNest(inner, outer Token) bool {
	switch level(outer) {
	case loosest:
		return inner == outer || level(inner) != loosest && level(inner) != bitwise
	case relational:
		return level(inner) >= shift
	case bitwise:
		return inner == outer
	case shift:
		return false
	}
	return true
}

// binary parses operators of at least the given level.
func (p *parser) binary(least int) (Expr, int) {
	start := p.span()
	x, height := p.unary()
	for level(p.peek()) >= least {
		operator := p.operator()
		p.checkNesting(x, start.Start, operator)
		right := p.span()
		y, other := p.binary(level(operator.kind) + 1)
		p.checkNesting(y, right.Start, operator)
		height = p.checkHeight(max(height, other) + 1)
		x = p.binaries.New(Binary{start.To(p.last()), operator.kind, x, y})
	}
	return x, height
}

// operator takes an operator. In an expression, -- is two minus signs.
func (p *parser) operator() token {
	if t := &p.tokens[p.at]; t.kind == MinusMinus {
		t.kind = Minus
		first := *t
		first.End--
		t.Start++
		return first
	}
	return p.next()
}

// checkNesting checks an operand whose text, with any parentheses, begins at start.
func (p *parser) checkNesting(operand Expr, start int32, outer token) {
	if b, ok := operand.(*Binary); ok && b.Start == start && !mayNest(b.Op, outer.kind) {
		p.log.Failf(outer.Span, "mixing '%s' and '%s' needs parentheses", b.Op, outer.kind)
	}
}

func (p *parser) unary() (x Expr, height int) {
	p.expressionDepth++
	p.checkHeight(0)
	switch p.peek() {
	case Minus, MinusMinus, Bang, Tilde, Star, And:
		operator := p.operator()
		x, height = p.unary()
		x = p.unaries.New(Unary{operator.To(p.last()), operator.kind, x})
		height++
	default:
		x, height = p.postfix()
	}
	p.expressionDepth--
	return x, p.checkHeight(height)
}

func (p *parser) postfix() (Expr, int) {
	start, outer := p.span(), p.tallest
	p.tallest = 0
	x := p.primary()
	for {
		height := p.checkHeight(p.tallest + 1)
		switch {
		case p.accept(LeftBracket):
			index := p.expression()
			p.expect(RightBracket, "after the index")
			x = p.indices.New(Index{start.To(p.last()), x, index})
		case p.accept(Period):
			name := p.name("the name of a member")
			x = p.members.New(Member{start.To(name.Span), x, name})
		default:
			p.tallest = outer
			return x, height
		}
	}
}

func (p *parser) primary() Expr {
	switch p.peek() {
	case IntLiteral, FloatLiteral, KeyTrue, KeyFalse:
		t := p.next()
		return p.literals.New(Literal{t.Span, t.kind})
	case LeftParen:
		p.next()
		x := p.expression()
		p.expect(RightParen, "to close the parenthesis")
		return x
	}
	name := p.ident("an expression")
	if !p.accept(LeftParen) {
		return name
	}
	args := p.expressions(RightParen, "after the argument")
	return p.calls.New(Call{name.To(p.last()), name, args})
}

func (p *parser) ident(what string) *Ident {
	name := p.name(what)
	s := p.symbol(name.Text)
	x := p.idents.New(Ident{Name: name.Text, Symbol: s, Local: p.visible[s]})
	x.Template = p.template()
	x.Span = name.To(p.last())
	if x.Local == nil {
		p.uses = append(p.uses, x)
	}
	return x
}

func (p *parser) template() []Expr {
	if !p.accept(TemplateStart) {
		return nil
	}
	if p.peek() == TemplateEnd {
		p.unexpected("a template argument").Abandon()
	}
	return p.expressions(TemplateEnd, "after the template argument")
}
