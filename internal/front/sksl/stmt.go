package sksl

import (
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
)

// statements parses up to and including a closing brace.
func (c *compiler) statements() {
	for !c.accept("}") {
		c.inside()
		c.recovering(c.statement)
	}
}

// inside fails at the end of the file, once for all the blocks that are open.
func (c *compiler) inside() {
	if c.peek().kind != endOfFile {
		return
	}
	if c.Failed() {
		report.Abandon()
	}
	c.unexpected("'}'")
}

// branch parses a statement with a scope and a block of its own. Braces around
// it do not count as a level of nesting.
func (c *compiler) branch(block []tree.Stmt) []tree.Stmt {
	parse := c.statement
	if c.accept("{") {
		parse = c.statements
	}
	return c.nested(block, func() { c.inScope(parse) })
}

func (c *compiler) statement() {
	c.descend(&c.statementDepth, limits.StatementNesting, "statements")
	switch at := c.peek().Span; {
	case c.accept(";"):
	case c.accept("{"):
		c.inScope(c.statements)
	case c.accept("if"):
		s := &tree.If{Span: at, Condition: c.coerce(c.parenthesized(), boolType).expr}
		if s.Then = c.branch(nil); c.accept("else") {
			s.Else = c.branch(nil)
		}
		c.emit(s)
	case c.accept("for"):
		c.inScope(func() { c.forLoop(at) })
	case c.accept("while"):
		c.emit(&tree.Loop{Span: at, Body: c.loopBody(c.leaveUnless(c.parenthesized))})
	case c.accept("do"):
		c.doLoop(at)
	case c.accept("switch"):
		c.inScope(func() { c.switchStatement(at) })
	case c.accept("break"):
		c.jump(&tree.Break{Span: at}, c.canBreak, "a loop or a switch")
	case c.accept("continue"):
		c.jump(&tree.Continue{Span: at}, c.canContinue, "a loop")
	case c.accept("return"):
		c.returnStatement(at)
	case c.accept("discard"):
		c.refuseKind(at, "a fragment program")
	default:
		c.simpleStatement()
	}
	c.statementDepth--
}

func (c *compiler) parenthesized() value {
	c.expect("(")
	v := c.expression()
	c.expect(")")
	return v
}

// simpleStatement parses a declaration or an expression, and the semicolon.
func (c *compiler) simpleStatement() {
	switch {
	case c.current() == "struct":
		c.structure(modifiers{}, c.declareLocal)
	case c.atDeclaration():
		m := c.modifiers()
		c.permit(m, qualifierConst, "a local variable")
		t := c.declaredType()
		c.declarators(m, t, c.name(), c.declareLocal)
	default:
		c.expression()
		c.expect(";")
	}
}

// atDeclaration tells "T x" and "T[2] x" from "T(x)" and "T[2](x, y)".
func (c *compiler) atDeclaration() bool {
	if c.peek().kind != word {
		return qualifierNamed(c.current()) != 0 || c.current() == "layout" || isPrecision(c.current())
	}
	i := c.next + 1
	if _, isType := c.typeNamed(c.current()); !isType {
		return c.tokens[i].kind == word
	}
	for open := 0; c.tokens[i].kind != endOfFile && (open > 0 || c.Slice(c.tokens[i].Span) == "["); i++ {
		switch c.Slice(c.tokens[i].Span) {
		case "[":
			open++
		case "]":
			open--
		case ";":
			return true
		}
	}
	return c.Slice(c.tokens[i].Span) != "("
}

func (c *compiler) declareLocal(m modifiers, t typ, name token, initial *value) value {
	if !t.IsConstructible() {
		c.Failf(name.Span, "a local variable cannot have the type '%s'", t)
	}
	v := c.variable(c.Slice(name.Span), t, name.Span)
	if initial != nil {
		c.store(v, *initial, c.since(name.Span))
	}
	if m.qualifiers&qualifierConst != 0 {
		return c.readOnly(v)
	}
	return v
}

func (c *compiler) jump(s tree.Stmt, allowed bool, where string) {
	if !allowed {
		c.Failf(s.Range(), "'%s' must be inside %s", c.Slice(s.Range()), where)
	}
	c.expect(";")
	c.emit(s)
}

func (c *compiler) returnStatement(at report.Span) {
	s, f := &tree.Return{Span: at}, c.function
	switch bare := c.current() == ";"; {
	case bare && f.result != voidType:
		c.Failf(at, "'%s' must return a value of type '%s'", f.Name, f.result)
	case !bare && f.result == voidType:
		c.Failf(at, "'%s' returns no value", f.Name)
	case !bare:
		s.Value = c.coerce(c.expression(), f.result).expr
	}
	c.expect(";")
	c.emit(s)
}

// leaveUnless returns the statements that test a loop's condition.
func (c *compiler) leaveUnless(parse func() value) []tree.Stmt {
	return c.nested(nil, func() {
		v := c.coerce(parse(), boolType)
		if !v.isConstant() || !v.expr.Value.Bool() {
			c.emit(&tree.If{Span: v.span(), Condition: c.apply(op.Not, boolType, v.span(), v).expr, Then: []tree.Stmt{&tree.Break{Span: v.span()}}})
		}
	})
}

func (c *compiler) loopBody(test []tree.Stmt) []tree.Stmt {
	defer func(b, k bool) { c.canBreak, c.canContinue = b, k }(c.canBreak, c.canContinue)
	c.canBreak, c.canContinue = true, true
	return c.branch(test)
}

func (c *compiler) forLoop(at report.Span) {
	if c.expect("("); !c.accept(";") {
		c.simpleStatement()
	}
	s := &tree.Loop{Span: at}
	if c.current() != ";" {
		s.Body = c.leaveUnless(c.expression)
	}
	if c.expect(";"); c.current() != ")" {
		s.Continuing = c.nested(nil, func() { c.expression() })
	}
	c.expect(")")
	s.Body = c.loopBody(s.Body)
	c.emit(s)
}

func (c *compiler) doLoop(at report.Span) {
	s := &tree.Loop{Span: at, Body: c.loopBody(nil)}
	c.expect("while")
	s.Continuing = c.nested(nil, func() {
		if v := c.coerce(c.parenthesized(), boolType); !v.isConstant() || !v.expr.Value.Bool() {
			s.Until = c.apply(op.Not, boolType, v.span(), v).expr
		}
	})
	c.expect(";")
	c.emit(s)
}

func (c *compiler) switchStatement(at report.Span) {
	selector := c.settle(c.parenthesized())
	if !selector.IsInteger() {
		c.Failf(selector.span(), "a switch selects by an integer, not '%s'", selector.typ)
	}
	defer func(b bool) { c.canBreak = b }(c.canBreak)
	c.canBreak = true
	const defaultLabel = 1 << 32
	s, labels := &tree.Switch{Span: at, Selector: selector.expr}, map[int64]report.Span{}
	var this tree.Case
	for c.expect("{"); !c.accept("}"); {
		first, label := c.peek(), int64(defaultLabel)
		if c.accept("case") {
			label = c.constantInt(c.coerce(c.conditional(), selector.typ), "a case")
			this.Values = append(this.Values, label)
		} else if this.Default = true; !c.accept("default") {
			c.unexpected("'case', 'default' or '}'")
		}
		if earlier, repeated := labels[label]; repeated {
			c.Errorf(c.since(first.Span), "the switch already has this case").Also(earlier, "it is here")
		}
		labels[label] = c.since(first.Span)
		c.checkOperandCount(len(labels), at)
		c.expect(":")
		this.Body = c.nested(nil, func() {
			for c.current() != "case" && c.current() != "default" && c.current() != "}" {
				c.inside()
				c.recovering(c.statement)
			}
		})
		if this.Fallthrough = c.current() != "}"; len(this.Body) > 0 || !this.Fallthrough {
			s.Cases, this = append(s.Cases, this), tree.Case{}
		}
	}
	if _, ok := labels[defaultLabel]; !ok {
		s.Cases = append(s.Cases, tree.Case{Default: true})
	}
	c.emit(s)
}
