package syntax

import "slices"

// global parses one directive or module-scope declaration into file.
func (p *parser) global(file *File) {
	switch p.peek() {
	case Semicolon:
		p.next()
		return
	case KeyEnable, KeyRequires, KeyDiagnostic:
		p.directive(file)
		return
	}
	p.uses, p.locals = p.uses[:0], p.locals[:0]
	var g Global
	attributes := p.attributes()
	switch p.peek() {
	case KeyFn:
		f := p.function(attributes)
		g.Decl, g.Name = f, f.Name
	case KeyVar, KeyOverride, KeyConst:
		v := p.variable()
		p.semicolon()
		v.Attributes = attributes
		g.Decl, g.Name = v, v.Name
	case KeyStruct:
		p.noAttributes(attributes)
		s := p.structure()
		file.Structures++
		g.Decl, g.Name = s, s.Name
	case KeyAlias:
		p.noAttributes(attributes)
		p.next()
		g.Name = p.newName("the name of the alias")
		p.expect(Equal, "after the name of the alias")
		g.Decl = &Alias{g.Name, p.ident("a type")}
		p.semicolon()
	case KeyConstAssert:
		p.noAttributes(attributes)
		g.Decl = p.assertion()
		p.semicolon()
	case KeyLet:
		p.log.Errorf(p.span(), "'let' is only allowed inside a function").Hint("use 'const'").Abandon()
	default:
		p.unexpected("a declaration").Suggest(p.log.Slice(p.span()), spellings[KeyAlias:]).Abandon()
	}
	g.Symbol, g.Uses = p.symbol(g.Name.Text), p.useLists.List(p.uses...)
	file.Globals = append(file.Globals, g)
}

func (p *parser) directive(file *File) {
	keyword := p.next()
	if len(file.Globals) > 0 {
		p.log.Errorf(keyword.Span, "directives must come before all declarations")
	}
	if keyword.kind == KeyDiagnostic {
		file.Filters = append(file.Filters, p.filter())
		p.semicolon()
		return
	}
	names := &file.Enables
	if keyword.kind == KeyRequires {
		names = &file.Requires
	}
	for more := true; more; more = p.accept(Comma) && p.peek() != Semicolon {
		*names = append(*names, p.word("the name of an extension"))
	}
	p.semicolon()
}

func (p *parser) filter() Filter {
	p.expect(LeftParen, "after 'diagnostic'")
	f := Filter{Severity: p.word("a severity")}
	p.expect(Comma, "after the severity")
	f.Rule = p.word("the name of a rule")
	if p.accept(Period) {
		second := p.word("the name of a rule")
		f.Rule = Name{f.Rule.To(second.Span), f.Rule.Text + "." + second.Text}
	}
	p.accept(Comma)
	p.expect(RightParen, "after the rule")
	return f
}

func (p *parser) attributes() []Attribute {
	if p.peek() != At {
		return nil
	}
	all := p.attributeLists.Begin()
	for p.accept(At) {
		a := Attribute{Name: p.word("the name of an attribute")}
		switch {
		case a.Text == "diagnostic":
			a.Filter = p.filter()
		case !p.accept(LeftParen):
		case p.peek() == RightParen:
			p.unexpected("an argument").Abandon()
		case a.Text == "builtin" || a.Text == "interpolate":
			p.list(RightParen, "in the attribute", func() { a.Words = append(a.Words, p.word("a name")) })
		default:
			a.Args = p.expressions(RightParen, "in the attribute")
		}
		p.attributeLists.Push(a)
	}
	return p.attributeLists.End(all)
}

func (p *parser) noAttributes(attributes []Attribute) {
	if len(attributes) > 0 {
		p.log.Errorf(attributes[0].Span, "@%s is not allowed here", attributes[0].Text)
	}
}

// variable parses a var, let, const or override, without its semicolon.
func (p *parser) variable() *Var {
	v := p.vars.New(Var{Keyword: p.next().kind})
	if v.Keyword == KeyVar {
		v.Template = p.template()
	}
	v.Name = p.newName("a name")
	if p.accept(Colon) {
		v.Type = p.ident("a type")
	}
	if p.accept(Equal) {
		v.Init = p.expression()
	} else if v.Keyword == KeyLet || v.Keyword == KeyConst {
		p.unexpected("'=' and the value of '" + v.Text + "'").Abandon()
	}
	return v
}

// field parses a parameter or a member.
func (p *parser) field(what string) *Var {
	v := p.vars.New(Var{Attributes: p.attributes()})
	v.Name = p.newName(what)
	p.expect(Colon, "and a type")
	v.Type = p.ident("a type")
	return v
}

func (p *parser) fields(end Token, what, where string) []*Var {
	all := p.varLists.Begin()
	p.list(end, where, func() { p.varLists.Push(p.field(what)) })
	return p.varLists.End(all)
}

func (p *parser) structure() *Struct {
	p.next()
	s := &Struct{Name: p.newName("the name of the structure")}
	p.expect(LeftBrace, "after the name of the structure")
	s.Members = p.fields(RightBrace, "the name of a member", "after the member")
	if len(s.Members) == 0 {
		p.log.Errorf(s.Span, "a structure needs at least one member")
	}
	return s
}

func (p *parser) function(attributes []Attribute) *Function {
	p.next()
	f := &Function{Name: p.newName("the name of the function"), Attributes: attributes}
	p.expect(LeftParen, "after the name of the function")
	f.Params = p.fields(RightParen, "the name of a parameter", "after the parameter")
	if p.accept(Arrow) {
		f.ResultAttributes = p.attributes()
		f.Result = p.ident("the return type")
	}
	// Parameters share the scope of the body, and are not visible before it.
	f.Body = p.openBlock()
	defer p.closeScope(p.openScope())
	for _, param := range f.Params {
		p.declare(param)
	}
	p.statements(f.Body)
	p.closeBlock(f.Body)
	f.Locals = slices.Clone(p.locals)
	return f
}

func (p *parser) assertion() *Assert {
	p.next()
	condition := p.expression()
	return &Assert{condition.Range(), condition}
}
