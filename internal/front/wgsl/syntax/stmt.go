package syntax

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/report"
)

func (p *parser) nestStatement() {
	if p.statementDepth++; p.statementDepth > limits.StatementNesting {
		p.log.Refusef(diag.Limit, p.last(), "statements are nested more than %d deep", limits.StatementNesting)
	}
}

func (p *parser) openBlock() *Block {
	b := p.blocks.New(Block{Attributes: p.attributes()})
	p.expect(LeftBrace, "to start a block")
	p.nestStatement()
	return b
}

func (p *parser) closeBlock(b *Block) {
	if p.peek() == EOF && p.log.Failed() {
		report.Abandon() // recovery ran off the end, or an inner block has said so
	}
	p.expect(RightBrace, "to end the block")
	b.Span = p.last()
	p.statementDepth--
}

func (p *parser) block() *Block { return p.restOfBlock(p.openBlock()) }

func (p *parser) restOfBlock(b *Block) *Block {
	defer p.closeScope(p.openScope())
	p.statements(b)
	p.closeBlock(b)
	return b
}

// statements parses up to a closing brace, 'continuing' or 'break if'.
func (p *parser) statements(b *Block) {
	all := p.stmts.Begin()
	for {
		switch kind := p.peek(); {
		case p.log.Stopped():
			report.Abandon()
		case kind == Semicolon:
			p.next()
			continue
		case kind == RightBrace, kind == EOF, kind == KeyContinuing, kind == KeyBreak && p.tokens[p.at+1].kind == KeyIf:
			b.Stmts = p.stmts.End(all)
			return
		}
		start, depth := p.at, p.statementDepth
		if !p.log.Try(func() { p.stmts.Push(p.statement()) }) && !p.log.Stopped() {
			p.statementDepth = depth
			p.skipStatement(start)
		}
	}
}

func (p *parser) statement() Stmt {
	attributes := p.attributes()
	switch p.peek() {
	case LeftBrace:
		b := p.openBlock()
		b.Attributes = attributes
		return p.restOfBlock(b)
	case KeyIf:
		return p.ifStatement(attributes)
	case KeySwitch:
		return p.switchStatement(attributes)
	case KeyLoop:
		return p.loop(&Loop{Span: p.next().Span, Attributes: attributes})
	case KeyFor:
		return p.forLoop(&Loop{Span: p.next().Span, Attributes: attributes})
	case KeyWhile:
		return &Loop{Span: p.next().Span, Attributes: attributes, Condition: p.expression(), Body: p.block()}
	}
	p.noAttributes(attributes)
	var s Stmt
	switch p.peek() {
	case KeyBreak, KeyContinue, KeyDiscard, KeyReturn:
		keyword := p.next()
		jump := &Jump{Span: keyword.Span, Keyword: keyword.kind}
		if keyword.kind == KeyReturn && p.peek() != Semicolon {
			jump.Value = p.expression()
		}
		s = jump
	case KeyConstAssert:
		s = p.assertion()
	default:
		s = p.simpleStatement()
	}
	p.semicolon()
	return s
}

// simpleStatement parses what may start a for loop.
func (p *parser) simpleStatement() Stmt {
	if kind := p.peek(); kind != KeyVar && kind != KeyLet && kind != KeyConst {
		return p.update()
	}
	v := p.variable()
	p.declare(v)
	return v
}

// update parses an assignment, increment, decrement or call.
func (p *parser) update() Stmt {
	start, first := p.span(), p.peek()
	switch first {
	case Underscore:
		p.next()
		p.expect(Equal, "after '_'")
		value := p.expression()
		return p.assigns.New(Assign{Span: start.To(p.last()), Op: Equal, Value: value})
	case Identifier, Star, And, LeftParen:
	case PlusPlus, MinusMinus:
		p.log.Failf(start, "'%s' goes after the variable in WGSL", first)
	default:
		p.unexpected("a statement").Abandon()
	}
	target, _ := p.unary()
	s := p.assigns.New(Assign{Op: p.peek(), Target: target})
	switch {
	case s.Op == PlusPlus, s.Op == MinusMinus:
		p.next()
	case s.Op == Equal:
		p.next()
		s.Value = p.expression()
	case PlusAssign <= s.Op && s.Op <= ShiftRightAssign:
		p.next()
		s.Op -= PlusAssign - Plus
		s.Value = p.expression()
	default:
		if call, ok := target.(*Call); ok && first == Identifier {
			return call
		}
		problem := p.unexpected("an assignment or a call")
		if _, ok := target.(*Ident); ok && p.peek() == Identifier {
			problem.Hint("declare a variable as 'var name: type'").Suggest(p.log.Slice(start), spellings[KeyAlias:])
		}
		problem.Abandon()
	}
	s.Span = start.To(p.last())
	return s
}

func (p *parser) ifStatement(attributes []Attribute) *If {
	s := &If{Span: p.next().Span, Attributes: attributes, Condition: p.expression(), Then: p.block()}
	switch {
	case !p.accept(KeyElse):
	case p.peek() == KeyIf:
		p.nestStatement()
		s.Else = p.ifStatement(nil)
		p.statementDepth--
	default:
		s.Else = p.block()
	}
	return s
}

func (p *parser) switchStatement(attributes []Attribute) *Switch {
	s := &Switch{Span: p.next().Span, Attributes: attributes, Selector: p.expression()}
	body := p.openBlock()
	s.BodyAttributes = body.Attributes
	for p.peek() != RightBrace {
		s.Clauses = append(s.Clauses, p.clause())
	}
	p.closeBlock(body)
	return s
}

func (p *parser) clause() Clause {
	var c Clause
	switch {
	case p.accept(KeyDefault):
		c.Defaults = append(c.Defaults, p.last())
	case p.accept(KeyCase):
		for more := true; more; more = p.accept(Comma) && p.peek() != Colon && p.peek() != LeftBrace && p.peek() != At {
			if p.accept(KeyDefault) {
				c.Defaults = append(c.Defaults, p.last())
			} else {
				c.Selectors = append(c.Selectors, p.expression())
			}
		}
	default:
		p.unexpected("'case' or 'default'").Abandon()
	}
	p.accept(Colon)
	c.Body = p.block()
	return c
}

func (p *parser) loop(s *Loop) *Loop {
	s.Body = p.openBlock()
	defer p.closeScope(p.openScope())
	p.statements(s.Body)
	if p.accept(KeyContinuing) {
		s.Continuing = p.openBlock()
		defer p.closeScope(p.openScope())
		p.statements(s.Continuing)
		if p.accept(KeyBreak) {
			p.next()
			s.BreakIf = p.expression()
			p.semicolon()
		}
		p.closeBlock(s.Continuing)
	}
	p.closeBlock(s.Body)
	return s
}

func (p *parser) forLoop(s *Loop) *Loop {
	defer p.closeScope(p.openScope())
	p.expect(LeftParen, "after 'for'")
	if p.peek() != Semicolon {
		s.Init = p.simpleStatement()
	}
	p.expect(Semicolon, "after the loop's initializer")
	if p.peek() != Semicolon {
		s.Condition = p.expression()
	}
	p.expect(Semicolon, "after the loop's condition")
	if p.peek() != RightParen {
		s.Update = p.update()
	}
	p.expect(RightParen, "after the loop's update")
	s.Body = p.block()
	return s
}
