// Package sksl compiles compute programs in Skia's shading language to SPIR-V.
//
// SkSL declares everything before its use, so one pass parses, checks and builds
// the tree that package emit takes. A tree's expressions have no side effects,
// so each operation becomes a statement that names its result:
//
//	a[i++] += x * 2;   →   t1 = i; t2 = t1 + 1; i = t2; t3 = x; t4 = t3 * 2; …
//
// Like Skia, it adds no guards: package harden does that on request.
package sksl

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/emit"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// Compile compiles text, the content of the file called name, to the given
// version of SPIR-V, or to 1.3 if that is zero. Its error is a *diag.Error.
func Compile(name, text string, version spirv.Version) (*spirv.Module, error) {
	log, err := report.Open(name, text)
	if err != nil {
		return nil, err
	}
	c := newCompiler(log)
	if c.Try(c.scan) {
		c.Try(c.program)
	}
	if c.Failed() {
		return nil, c.Err()
	}
	m, _ := emit.Module(c.List, &c.module, emit.Options{Version: cmp.Or(version, spirv.Version1_3), Language: spirv.SourceLanguageUnknown})
	return m, c.Err()
}

type compiler struct {
	*report.List
	tokens []token
	next   int // index of the current token

	set     types.Set
	module  tree.Module
	symbols map[string]*symbol // the innermost of each name
	scope   scope
	budget  int // of statements that may still be made

	globals
	functions []*function
	body      // of the function being compiled

	libraryFunctions map[string]overloads // nil until they are needed

	statementDepth, expressionDepth int
}

func newCompiler(log *report.List) *compiler {
	return &compiler{List: log, symbols: map[string]*symbol{}, budget: limits.SourceExpansion + 4*len(log.Text)}
}

// symbol is what a name stands for. With none of the three, its declaration had an error.
type symbol struct {
	report.Span
	value     *value
	typ       *typ
	overloads *overloads

	depth    int
	shadowed *symbol
}

type scope struct {
	depth int
	names []string // declared in it
}

// inScope runs parse with a scope of its own.
func (c *compiler) inScope(parse func()) {
	outer := c.scope
	c.scope = scope{depth: outer.depth + 1}
	defer func() {
		for _, name := range c.scope.names {
			c.symbols[name] = c.symbols[name].shadowed
		}
		c.scope = outer
	}()
	parse()
}

// declare adds a name to the scope, for the caller to give a meaning.
func (c *compiler) declare(name token) *symbol {
	text := c.Slice(name.Span)
	s := &symbol{Span: name.Span, depth: c.scope.depth, shadowed: c.symbols[text]}
	if _, isType := builtinType(text); isType {
		c.Failf(name.Span, "'%s' is the name of a type", text)
	}
	if old := s.shadowed; old != nil && old.depth == s.depth {
		c.Errorf(name.Span, "'%s' is already defined", text).Also(old.Span, "it was first defined here").Abandon()
	}
	c.symbols[text], c.scope.names = s, append(c.scope.names, text)
	return s
}

// descend counts one level of nesting, for the caller to take back.
func (c *compiler) descend(depth *int, most int, what string) {
	if *depth++; *depth > most {
		c.Refusef(diag.Limit, c.peek().Span, "%s nest deeper than the limit of %d", what, most)
	}
}

// recovering runs parse, and if that fails skips the declaration or statement
// that it began, so that the next is checked too.
func (c *compiler) recovering(parse func()) {
	start, block, statements, expressions := c.next, c.block, c.statementDepth, c.expressionDepth
	if c.Try(parse) {
		return
	}
	if c.Stopped() {
		report.Abandon()
	}
	c.next, c.block, c.statementDepth, c.expressionDepth = start, block, statements, expressions
	c.skipConstruct()
}

// refuseKind abandons a program that is not a compute program.
func (c *compiler) refuseKind(at report.Span, kind string) {
	c.Refusef(diag.Unsupported, at, "'%s' makes this %s, and only compute programs are supported", c.Slice(at), kind)
}
