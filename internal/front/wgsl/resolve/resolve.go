// Package resolve checks a parsed WGSL module and builds its typed tree. It
// binds module-scope names, types and folds expressions, and applies every rule
// of the specification but those of package analysis.
package resolve

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/slab"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/builtin"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// Program is a checked module.
type Program struct {
	tree.Module // without Entries, which the caller picks from EntryPoints

	EntryPoints []*EntryPoint
	// Severities holds the calls that need uniform control flow under a
	// filterable rule, with the severity in force there.
	Severities map[*tree.Expr]Severity
	// Collective says that some call needs uniform control flow.
	Collective bool
	// PassPointers holds the functions that give a pointer to another.
	PassPointers map[*tree.Function]bool
}

// global is a module-scope declaration and what is known of it.
type global struct {
	*syntax.Global
	symbol
	state progress
	uses  []*global

	// late holds the pipeline-creation errors, which count only if the entry
	// point that is compiled uses this declaration.
	late []*report.Problem
	// barred says, for each stage, why its entry points cannot use this declaration.
	barred [stages]restriction

	entry   bool
	mustUse bool
	visitor *EntryPoint // the last to have reached it
}

type progress uint8

const (
	unvisited progress = iota
	visiting
	visited
)

// symbol is the meaning of a declared name. One field is set, or none if the
// declaration has an error.
type symbol struct {
	typ      *types.Type
	value    *constant.Value
	variable *tree.Variable
	function *tree.Function
}

type resolver struct {
	*report.List
	program *Program
	set     types.Set
	library builtin.Library

	enabled    extension
	severities [rules]Severity

	globals   []*global                          // by syntax.Symbol
	order     []*global                          // as written
	builtins  []*builtin.Function                // by syntax.Symbol, once called
	operators [syntax.KeyAlias]*builtin.Function // by token, likewise
	pipeline  Pipeline
	specIDs   map[*syntax.Var]uint32
	named     map[*tree.Variable]*types.Length
	ports     map[*types.Type][]port // of the members of each structure
	// converted spares converting a large abstract constant at each use.
	converted        map[conversion]*constant.Value
	convertedScalars uint64

	current *global
	body    body
	// unevaluated is set in an operand that a constant && or || skips.
	unevaluated bool

	memory
}

// memory holds the nodes and lists of which a program has many.
type memory struct {
	exprs     slab.Of[tree.Expr]
	operands  slab.Of[*tree.Expr]
	values    slab.Of[constant.Value]
	variables slab.Of[tree.Variable]
	members   slab.Of[types.Member]
	portLists slab.Of[port]
	assigns   slab.Of[tree.Assign]
	stmts     slab.Stack[tree.Stmt]
	uses      slab.Stack[*global]
	symbols   []symbol         // for the locals of each function in turn
	evaluated []constant.Value // for the operands of each evaluation in turn
}

// Pipeline is what is known of the pipeline that a module is for.
type Pipeline struct {
	Overrides map[uint32]uint64 // the bits of their values, by id
	Final     bool              // the others keep their defaults
}

// Resolve checks file and reports to log. After an error the result is incomplete.
func Resolve(log *report.List, file *syntax.File, pipeline Pipeline) *Program {
	r := &resolver{
		List:      log,
		program:   &Program{Severities: map[*tree.Expr]Severity{}, PassPointers: map[*tree.Function]bool{}},
		globals:   make([]*global, file.Symbols),
		builtins:  make([]*builtin.Function, file.Symbols),
		pipeline:  pipeline,
		specIDs:   map[*syntax.Var]uint32{},
		named:     map[*tree.Variable]*types.Length{},
		ports:     make(map[*types.Type][]port, file.Structures),
		converted: map[conversion]*constant.Value{},
	}
	r.program.Lengths = map[*types.Length]*tree.Expr{}
	r.directives(file)
	r.declareGlobals(file.Globals)
	r.numberOverrides()
	for _, g := range r.order {
		r.require(g)
	}
	slices.SortFunc(r.program.EntryPoints, func(a, b *EntryPoint) int { return int(a.Function.Start - b.Function.Start) })
	for _, e := range r.program.EntryPoints {
		r.checkStaticUse(e)
	}
	return r.program
}

func (r *resolver) declareGlobals(all []syntax.Global) {
	globals := make([]global, len(all))
	r.order = make([]*global, len(all))
	for i := range all {
		g := &globals[i]
		g.Global, r.order[i] = &all[i], g
		if first := r.globals[g.Symbol]; first != nil {
			r.Errorf(g.Name.Span, "'%s' is already declared", g.Name.Text).Also(first.Name.Span, "first declared here")
		} else if g.Name.Text != "" {
			r.globals[g.Symbol] = g
		}
	}
}

// require resolves g after all that it uses. Only this function recurses from
// one declaration to another, so that long chains of them need little stack.
func (r *resolver) require(g *global) {
	if g.state != unvisited {
		return
	}
	g.state = visiting
	uses := r.uses.Begin()
	for _, use := range g.Uses {
		used := r.globals[use.Symbol]
		switch {
		case used == nil:
		case used.state == visiting:
			r.reportCycle(g, used, use)
		default:
			r.require(used)
			r.uses.Push(used)
		}
	}
	g.uses = r.uses.End(uses)
	r.current, r.body, r.unevaluated = g, body{}, false
	outer := r.severities
	r.Try(func() { r.declaration(g) })
	g.state, r.severities = visited, outer
}

func (r *resolver) reportCycle(user, used *global, at *syntax.Ident) {
	p := r.Errorf(at.Span, "'%s' depends on itself", used.Name.Text)
	if user != used {
		p.Also(used.Name.Span, "'%s' uses '%s', directly or not", used.Name.Text, user.Name.Text)
	}
	if _, ok := used.Decl.(*syntax.Function); ok {
		p.Hint("WGSL does not allow recursion")
	}
}

func (r *resolver) declaration(g *global) {
	switch d := g.Decl.(type) {
	case *syntax.Alias:
		g.typ = r.typeOf(d.Type)
	case *syntax.Struct:
		g.typ = r.structure(d)
	case *syntax.Function:
		r.function(g, d)
	case *syntax.Assert:
		r.assertion(d)
	case *syntax.Var:
		if d.Keyword == syntax.KeyConst {
			r.attributes(d.Attributes, "a const")
			g.value = r.constDeclaration(d)
			return
		}
		declare := r.globalVar
		if d.Keyword == syntax.KeyOverride {
			declare = r.override
		}
		g.variable = declare(d)
		g.variable.Global, g.variable.Slot = true, len(r.program.Globals)
		r.program.Globals = append(r.program.Globals, g.variable)
	}
}

// lookup returns what the program declares x to be. If that declaration has an
// error, the use is abandoned without a second message.
func (r *resolver) lookup(x *syntax.Ident) (s symbol, declared bool) {
	if x.Local != nil {
		s = r.body.locals[x.Local.Slot]
	} else if g := r.globals[x.Symbol]; g != nil {
		s = g.symbol
	} else {
		return s, false
	}
	if s == (symbol{}) {
		report.Abandon()
	}
	if x.Template != nil {
		r.Failf(x.Span, "'%s' takes no template arguments", x.Name)
	}
	return s, true
}

// misuse reports that x is not the kind of thing that is wanted.
func (r *resolver) misuse(x *syntax.Ident, wanted string) {
	s, declared := r.lookup(x)
	var is string
	switch {
	case s.typ != nil, !declared && slices.Contains(predeclaredTypes(), x.Name):
		is = "a type"
	case s.function != nil, !declared && slices.Contains(builtinNames(), x.Name):
		is = "a function"
	case s.value != nil:
		is = "a constant"
	case declared:
		is = "a variable"
	case x.Name == "binding_array", x.Name == "f64", x.Name == "i64", x.Name == "u64":
		r.Refusef(diag.Unsupported, x.Span, "'%s' is a vendor's extension of WGSL, and is not supported", x.Name)
	case translate(x.Name) != "":
		r.Errorf(x.Span, "unknown name '%s'", x.Name).Hint("in WGSL that is %s", translate(x.Name)).Abandon()
	default:
		r.Errorf(x.Span, "unknown name '%s'", x.Name).Suggest(x.Name, r.namesInSight(x)).Abandon()
	}
	p := r.Errorf(x.Span, "expected %s, but '%s' is %s", wanted, x.Name, is)
	if x.Local != nil {
		p.Also(x.Local.Span, "declared here")
	} else if declared {
		p.Also(r.globals[x.Symbol].Name.Span, "declared here")
	}
	p.Abandon()
}

// namesInSight lists what x might have been meant to name, the closest first.
func (r *resolver) namesInSight(x *syntax.Ident) []string {
	var names []string
	if f, ok := r.current.Decl.(*syntax.Function); ok {
		for _, local := range slices.Backward(f.Locals) {
			if local.Start < x.Start {
				names = append(names, local.Text)
			}
		}
	}
	for _, g := range r.order {
		names = append(names, g.Name.Text)
	}
	return slices.Concat(names, predeclaredTypes(), builtinNames())
}

// PipelineCreation is the ID of the warnings that are errors once a pipeline is
// created with the overrides as they are.
const PipelineCreation = "pipeline-creation"

// lateErrorf records an error that WGSL gives when a pipeline is created.
func (r *resolver) lateErrorf(at report.Span, format string, args ...any) *report.Problem {
	p := r.Draft(at, format, args...)
	p.Warning, p.ID = true, PipelineCreation
	r.current.late = append(r.current.late, p)
	return p
}

// rejectf reports a bad value, at once or when the pipeline is created,
// according to when e's value is known.
func (r *resolver) rejectf(e *tree.Expr, format string, args ...any) {
	switch {
	case r.unevaluated:
	case e.Phase == tree.Compile:
		r.Failf(e.Span, format, args...)
	default:
		r.lateErrorf(e.Span, format, args...)
	}
}
