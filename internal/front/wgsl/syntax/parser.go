package syntax

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/base/slab"
	"github.com/lockstep/lockstep/internal/front/report"
)

type parser struct {
	log    *report.List
	tokens []token
	at     int

	statementDepth, expressionDepth int
	tallest                         int // the greatest height among the operands of the current postfix expression

	symbols  map[string]Symbol
	visible  []*Var   // by Symbol
	shadowed []shadow // one for each local declaration in scope
	scope    int      // where the innermost scope starts in shadowed
	locals   []*Var   // of the current function
	uses     []*Ident // of the current module-scope declaration

	memory
}

// memory holds the nodes and lists of which a file has many.
type memory struct {
	idents   slab.Of[Ident]
	literals slab.Of[Literal]
	calls    slab.Of[Call]
	unaries  slab.Of[Unary]
	binaries slab.Of[Binary]
	indices  slab.Of[Index]
	members  slab.Of[Member]
	vars     slab.Of[Var]
	blocks   slab.Of[Block]
	assigns  slab.Of[Assign]

	useLists       slab.Of[*Ident]
	varLists       slab.Stack[*Var]
	attributeLists slab.Stack[Attribute]
	exprs          slab.Stack[Expr]
	stmts          slab.Stack[Stmt]
}

type shadow struct{ by, hidden *Var }

// Parse parses log's file. After an error the result is incomplete.
func Parse(log *report.List) *File {
	const bytesPerSymbol = 128 // a guess, which spares the map most of its growing
	p := parser{log: log, symbols: make(map[string]Symbol, len(log.Text)/bytesPerSymbol)}
	file := new(File)
	if !log.Try(func() { p.tokens = lex(log) }) {
		return file
	}
	for p.peek() != EOF && !log.Stopped() {
		start := p.at
		if !log.Try(func() { p.global(file) }) {
			p.closeScope(0, 0)
			p.statementDepth = 0
			p.skipStatement(start)
		}
	}
	file.Symbols = len(p.symbols)
	return file
}

func (p *parser) peek() Token       { return p.tokens[p.at].kind }
func (p *parser) span() report.Span { return p.tokens[p.at].Span }

// last returns the span of the token just taken.
func (p *parser) last() report.Span { return p.tokens[p.at-1].Span }

func (p *parser) next() token {
	p.at++
	return p.tokens[p.at-1]
}

func (p *parser) accept(kind Token) bool {
	if p.peek() != kind {
		return false
	}
	p.at++
	return true
}

// expect takes a token of the given kind; where completes "expected ')' ...".
func (p *parser) expect(kind Token, where string) {
	if !p.accept(kind) {
		p.unexpected("'" + kind.String() + "' " + where).Abandon()
	}
}

func (p *parser) unexpected(want string) *report.Problem {
	switch p.peek() {
	case EOF:
		return p.log.Errorf(p.last(), "expected %s, but the file ends here", want)
	case Stray:
		p.strayCharacter().Abandon()
	}
	return p.log.Errorf(p.span(), "expected %s, found '%s'", want, p.log.Slice(p.span()))
}

func (p *parser) strayCharacter() *report.Problem {
	r, _ := utf8.DecodeRuneInString(p.log.Slice(p.span()))
	problem := p.log.Errorf(p.span(), "unexpected character %#U", r)
	switch r {
	case '#':
		problem.Hint("WGSL has no preprocessor")
	case '?':
		problem.Hint("WGSL has no conditional operator: use select(if_false, if_true, condition)")
	}
	return problem
}

// semicolon ends a statement. A missing one is shown where it belongs, and at
// the end of a line it is assumed, so that the next line is still checked.
func (p *parser) semicolon() {
	if p.accept(Semicolon) {
		return
	}
	end := report.Span{Start: p.last().End, End: p.last().End}
	if p.peek() == Stray || p.peek() != EOF && p.log.Position(end).Line == p.log.Position(p.span()).Line {
		p.unexpected("';'").Abandon()
	}
	p.log.Errorf(end, "expected ';'")
}

// skipStatement recovers from an error by moving past the statement or
// declaration that begins at token start.
func (p *parser) skipStatement(start int) {
	failed, braces, inHeader := p.at, 0, p.tokens[start].kind == KeyFor
	p.expressionDepth = 0
	for p.at = start; p.peek() != EOF; {
		if p.peek() == RightBrace && braces == 0 && p.at > start {
			return
		}
		switch p.next().kind {
		case LeftBrace:
			braces++
		case RightBrace:
			if braces--; braces <= 0 && p.at >= failed && p.peek() != KeyElse {
				return
			}
		case Semicolon:
			if braces == 0 && p.at >= failed && !inHeader {
				return
			}
		}
	}
}

// list parses items separated by commas, with an optional last one, up to end.
func (p *parser) list(end Token, where string, item func()) {
	for !p.accept(end) {
		item()
		if !p.accept(Comma) && p.peek() != end {
			p.unexpected("',' or '" + end.String() + "' " + where).Abandon()
		}
	}
}

// word takes a context-dependent name, which may be a keyword.
func (p *parser) word(what string) Name {
	if p.peek() != Identifier && p.peek() < KeyAlias {
		p.unexpected(what).Abandon()
	}
	s := p.next().Span
	return Name{s, p.log.Slice(s)}
}

// name takes an identifier.
func (p *parser) name(what string) Name {
	if p.peek() != Identifier {
		p.unexpected(what).Abandon()
	}
	return p.word(what)
}

// newName takes an identifier that is being declared. Uses need no such check,
// since a name that cannot be declared cannot be found.
func (p *parser) newName(what string) Name {
	name := p.name(what)
	if isReserved(name.Text) {
		p.log.Errorf(name.Span, "'%s' is a reserved word", name.Text)
	} else if strings.HasPrefix(name.Text, "__") {
		p.log.Errorf(name.Span, "a name cannot start with two underscores")
	}
	return name
}

func (p *parser) symbol(name string) Symbol {
	s, known := p.symbols[name]
	if !known {
		s = Symbol(len(p.visible))
		p.symbols[name], p.visible = s, append(p.visible, nil)
	}
	return s
}

// openScope starts a scope, and returns the arguments for closeScope.
func (p *parser) openScope() (start, outer int) {
	outer, p.scope = p.scope, len(p.shadowed)
	return p.scope, outer
}

func (p *parser) closeScope(start, outer int) {
	for _, s := range slices.Backward(p.shadowed[start:]) {
		p.visible[s.by.symbol] = s.hidden
	}
	p.shadowed, p.scope = p.shadowed[:start], outer
}

func (p *parser) declare(v *Var) {
	v.symbol = p.symbol(v.Text)
	hidden := p.visible[v.symbol]
	if hidden != nil && p.scope < len(p.shadowed) && hidden.Slot >= p.shadowed[p.scope].by.Slot {
		p.log.Errorf(v.Span, "'%s' is already declared in this scope", v.Text).Also(hidden.Span, "first declared here")
	}
	v.Slot = len(p.locals)
	p.locals = append(p.locals, v)
	p.shadowed = append(p.shadowed, shadow{v, hidden})
	p.visible[v.symbol] = v
}
