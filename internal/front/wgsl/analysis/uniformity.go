package analysis

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/slab"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/resolve"
)

// This is the specification's "Uniformity Analysis". For each function it builds
// a graph in which a node stands for a value or a point of control flow, and has
// an edge to each node that must be uniform for it to be so. A requirement
// fails if it reaches a source of non-uniformity. What it reaches of the
// function's start and parameters goes into a summary for the callers.

// need says that something has to be uniform, and for the sake of which call.
type need struct {
	severity resolve.Severity
	origin   *tree.Expr // a call of a built-in function; nil if there is no need
}

// requirement is a need that a call has of a node.
type requirement struct {
	need
	node     node
	call     *tree.Expr
	argument *tree.Expr // nil if it is about control flow
}

// dependence says what the uniformity of a result depends on.
type dependence struct {
	nonUniform       bool
	values, contents []int // parameters
}

// summary is what callers need to know of a function.
type summary struct {
	callSite need
	result   dependence
	params   []parameterSummary
}

type parameterSummary struct {
	value, contents need
	after           dependence // of what a pointer to function memory points to
}

// scope is the set of invocations that are to agree.
type scope uint8

const (
	workgroup scope = iota // or a draw command
	subgroup
)

// graph is the analysis at one scope, of one function at a time.
type graph struct {
	log       *report.List
	program   *resolve.Program
	scope     scope
	summaries map[*tree.Function]*summary
	function  *tree.Function
	merges    int // of one variable at one join, in all the module

	digraph
	requirements []requirement
	start        node
	result       node
	params       []parameterNodes

	// By tree.Variable.Slot: the value of a let or parameter, and the present
	// contents of a var or of what a parameter points to.
	values, contents []node
	partial          []bool // a pointer that is to less than its whole root
	breaks           *join
	continues        *join

	walks int32   // calls of changed
	noted []int32 // by slot: the last of those calls to meet the variable

	slots    slab.Stack[int]
	joins    slab.Of[join]
	lists    slab.Of[node]
	cameFrom []node
}

type parameterNodes struct{ value, contents, after node }

// Uniformity reports barriers, derivatives and subgroup operations that not all
// invocations are sure to reach together.
func Uniformity(log *report.List, program *resolve.Program) {
	if !program.Collective {
		return
	}
	entries := map[*tree.Function]*resolve.EntryPoint{}
	for _, e := range program.EntryPoints {
		entries[e.Function] = e
	}
	scopes := []scope{workgroup}
	for call := range program.Severities {
		if call.Op.IsSubgroup() {
			scopes = []scope{workgroup, subgroup}
		}
	}
	g := graph{log: log, program: program}
	for _, g.scope = range scopes {
		g.summaries = make(map[*tree.Function]*summary, len(program.Functions))
		for _, f := range program.Functions {
			g.build(f, entries[f])
			g.summaries[f] = g.summarize()
		}
	}
}

// zeroed returns n zeros, in the memory of s if they fit.
func zeroed[T node | bool | int32](s []T, n int) []T { return append(s[:0], make([]T, n)...) }

func isLocalPointer(t *types.Type) bool {
	return t.Kind == types.KindPointer && t.Space == types.Function
}

func (g *graph) build(f *tree.Function, entry *resolve.EntryPoint) {
	g.reset()
	g.function, g.requirements, g.params = f, g.requirements[:0], g.params[:0]
	g.start, g.result = g.add(), g.add()
	g.values, g.contents, g.partial = zeroed(g.values, f.Locals), zeroed(g.contents, f.Locals), zeroed(g.partial, f.Locals)
	g.noted, g.walks = zeroed(g.noted, f.Locals), 0
	var inputs []tree.Input
	if entry != nil {
		inputs = entry.Inputs
	}
	for _, p := range f.Params {
		nodes := parameterNodes{g.add(), g.add(), g.add()}
		g.params = append(g.params, nodes)
		g.values[p.Slot], g.contents[p.Slot] = nodes.value, nodes.contents
		if entry == nil {
			continue
		}
		n := min(len(inputs), max(1, len(p.Type.Members)))
		if entry.Stage != resolve.Compute || slices.ContainsFunc(inputs[:n], g.varies) {
			g.values[p.Slot] = g.explained(builtinInput, p.Span, p.Name)
		}
		inputs = inputs[n:]
	}
	if g.statements(g.start, f.Body); tree.BehaviorOf(f.Body...)&tree.Falls != 0 {
		g.leave()
	}
}

func (g *graph) varies(input tree.Input) bool {
	switch input {
	case tree.WorkgroupID, tree.NumWorkgroups, tree.SubgroupSize, tree.NumSubgroups:
		return false
	}
	return input != tree.SubgroupID || g.scope != subgroup
}

// leave notes what the parameters point to when the function returns.
func (g *graph) leave() {
	for i, p := range g.params {
		g.link(p.after, g.contents[i])
	}
}

func (g *graph) summarize() *summary {
	s := &summary{params: make([]parameterSummary, len(g.params))}
	g.cameFrom = zeroed(g.cameFrom, len(g.nodes))
	cameFrom := g.cameFrom
	slices.SortStableFunc(g.requirements, func(a, b requirement) int { return int(a.severity) - int(b.severity) })
	for _, r := range g.requirements {
		if source := g.search(r.node, cameFrom); source != 0 {
			g.report(r, source, cameFrom)
		}
		pass := func(n node, to *need) {
			if cameFrom[n] != 0 && to.origin == nil {
				*to = r.need
			}
		}
		pass(g.start, &s.callSite)
		for i, p := range g.params {
			pass(p.value, &s.params[i].value)
			pass(p.contents, &s.params[i].contents)
		}
	}
	s.result = g.dependenceOf(g.result, cameFrom)
	for i, p := range g.params {
		if !isLocalPointer(g.function.Params[i].Type) {
			continue
		}
		s.params[i].after.contents = []int{i}
		for n := range g.successors(p.after) {
			if n != p.contents {
				s.params[i].after = g.dependenceOf(p.after, cameFrom)
				break
			}
		}
	}
	return s
}

func (g *graph) dependenceOf(n node, cameFrom []node) dependence {
	clear(cameFrom)
	d := dependence{nonUniform: g.search(n, cameFrom) != 0}
	for i, p := range g.params {
		if cameFrom[p.value] != 0 {
			d.values = append(d.values, i)
		}
		if cameFrom[p.contents] != 0 {
			d.contents = append(d.contents, i)
		}
	}
	return d
}

// calleeName returns the name that the source has for what a call calls.
func (g *graph) calleeName(call *tree.Expr) string {
	text := g.log.Slice(call.Span)
	return text[:strings.IndexAny(text, "(</ \t\r\n")]
}

func (g *graph) report(r requirement, source node, cameFrom []node) {
	name, among := g.calleeName(r.call), [...]string{"", " within a subgroup"}[g.scope]
	var p *report.Problem
	if r.argument != nil {
		p = g.log.Draft(r.argument.Span, "this argument of '%s' must be uniform%s", name, among)
	} else {
		p = g.log.Draft(r.call.Span, "'%s' must only be called from control flow that is uniform%s", name, among)
	}
	if r.origin != r.call {
		p.Also(r.origin.Span, "that is because it leads to this call of '%s'", g.calleeName(r.origin))
	}
	// The condition closest to the source is the one that reads it.
	for n := source; n != r.node; {
		if n = cameFrom[n] - 1; g.explain(n).reason == condition {
			p.Also(g.explain(n).at, "control flow depends on this condition")
			break
		}
	}
	s := g.explain(source)
	p.Also(s.at, [...]string{
		mutableMemory: "'%s' can be written, so what is read from it may differ between invocations",
		builtinInput:  "'%s' differs between invocations",
		callResult:    "the result of '%s' may differ between invocations",
		callEffect:    "what '%s' stores through this pointer may differ between invocations",
	}[s.reason], s.name)
	switch {
	case r.origin.Op.IsMatrix():
		p.ID = "chromium.subgroup_matrix_uniformity"
	case r.origin.Op.IsSubgroup():
		p.ID = "subgroup_uniformity"
	case r.origin.Op == op.Derivative:
		p.ID = "derivative_uniformity"
	}
	if p.ID != "" {
		p.Hint("if it is known to be safe, write 'diagnostic(off, %s);' at the top of the file", p.ID)
	}
	p.Warning = r.severity != resolve.Error
	g.log.Add(p)
}
