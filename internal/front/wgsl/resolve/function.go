package resolve

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// body is the state of the function that is being resolved.
type body struct {
	function *tree.Function
	locals   []symbol // by syntax.Var.Slot
	declared int      // how many of them have been reached
	nest     []*construct
	// incomplete says that a statement was dropped for an error, so that nothing
	// can be said about control flow.
	incomplete bool
}

// construct is a loop or switch around the current statement.
type construct struct {
	loop          bool
	firstContinue *syntax.Jump
	continuing    bool // its continuing block is being resolved
	bodyLocals    int  // how many locals come before that block
}

func (r *resolver) function(g *global, d *syntax.Function) {
	if len(d.Params) > limits.SourceParameters {
		r.Refusef(diag.Limit, d.Span, "a function can have at most %d parameters", limits.SourceParameters)
	}
	attributes := r.attributes(d.Attributes, "a function",
		"compute", "vertex", "fragment", "workgroup_size", "subgroup_size", "must_use", "diagnostic")
	f := &tree.Function{Span: d.Span, Name: d.Text, Result: types.Void, Locals: len(d.Locals)}
	r.symbols = append(r.symbols[:0], make([]symbol, len(d.Locals))...)
	r.body = body{function: f, locals: r.symbols, declared: len(d.Params)}
	f.Params = make([]*tree.Variable, 0, len(d.Params))
	for _, p := range d.Params {
		r.Try(func() { f.Params = append(f.Params, r.parameter(p)) })
	}
	if d.Result != nil {
		if f.Result = r.typeOf(d.Result); !f.Result.IsConstructible() {
			r.Failf(d.Result.Span, "a function cannot return %s", f.Result)
		}
	}
	if a := attributes.find("must_use"); a != nil && d.Result == nil {
		r.Errorf(a.Span, "@must_use is only for a function that returns a value")
	} else {
		g.mustUse = a != nil
	}
	if len(f.Params) == len(d.Params) {
		g.function = f
		r.Try(func() { r.entryPoint(g, d, attributes) })
	}
	f.Body = r.list(d.Body)
	if d.Result != nil && !r.body.incomplete && tree.BehaviorOf(f.Body...)&tree.Falls != 0 {
		r.Errorf(d.Body.Span, "'%s' can end without returning a value", d.Text)
	}
	r.program.Functions = append(r.program.Functions, f)
}

func (r *resolver) parameter(d *syntax.Var) *tree.Variable {
	t := r.typeOf(d.Type)
	if !t.IsConstructible() && !t.IsHandle() && t.Kind != types.KindPointer {
		r.Errorf(d.Type.Span, "a parameter cannot be of type %s", t).Hint("pass a pointer to it").Abandon()
	}
	v := r.variables.New(tree.Variable{Span: d.Span, Name: d.Text, Kind: tree.Param, Slot: d.Slot, Type: t})
	r.body.locals[d.Slot].variable = v
	return v
}

// filter puts a statement's filters in force, and returns those to restore.
func (r *resolver) filter(attributes []syntax.Attribute) [rules]Severity {
	outer := r.severities
	r.attributes(attributes, "a statement", "diagnostic")
	return outer
}

func (r *resolver) restore(severities [rules]Severity) { r.severities = severities }

// list resolves statements to a list of their own.
func (r *resolver) list(stmts ...syntax.Stmt) []tree.Stmt {
	list := r.stmts.Begin()
	r.statements(stmts...)
	return r.stmts.End(list)
}

// statements resolves statements, and adds them to the innermost list.
func (r *resolver) statements(stmts ...syntax.Stmt) {
	for _, s := range stmts {
		r.part(func() { r.statement(s) })
	}
}

// part resolves a piece of a function, and goes on after an error in it.
func (r *resolver) part(resolve func()) {
	depth := len(r.body.nest)
	if !r.Try(resolve) {
		r.body.nest, r.body.incomplete, r.unevaluated = r.body.nest[:depth], true, false
	}
}

func (r *resolver) statement(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Block:
		defer r.restore(r.filter(s.Attributes))
		r.statements(s.Stmts...)
	case *syntax.Var:
		r.body.declared = s.Slot + 1
		if r.body.locals[s.Slot] = r.local(s); s.Keyword != syntax.KeyConst {
			r.stmts.Push(tree.Declare{Variable: r.body.locals[s.Slot].variable})
		}
	case *syntax.Assert:
		r.assertion(s)
	case *syntax.Call:
		r.stmts.Push(r.callStatement(s))
	case *syntax.Assign:
		r.stmts.Push(r.assignment(s))
	case *syntax.If:
		r.stmts.Push(r.ifStatement(s))
	case *syntax.Switch:
		r.stmts.Push(r.switchStatement(s))
	case *syntax.Loop:
		r.stmts.Push(r.loop(s))
	case *syntax.Jump:
		if s.Keyword == syntax.KeyDiscard {
			r.restrict(s.Span, "discard", Fragment)
		} else {
			r.stmts.Push(r.jump(s))
		}
	}
}

func (r *resolver) callStatement(s *syntax.Call) tree.Stmt {
	e := r.call(s)
	mustUse := e.Type != types.Void && !e.Op.IsAtomic()
	if e.Op == op.Call {
		mustUse = r.globals[s.Callee.Symbol].mustUse
	}
	if mustUse {
		r.Errorf(s.Span, "the result of '%s' must be used", s.Callee.Name).Hint("to drop it, write '_ = ' before the call")
	}
	return tree.Evaluate{Expr: e}
}

func (r *resolver) assignment(s *syntax.Assign) tree.Stmt {
	if s.Target == nil {
		e := r.value(s.Value)
		if e.Phase == tree.Compile {
			e = r.literal(e.Span, constant.Bool(false)) // it may be too large for any concrete type
		}
		return tree.Evaluate{Expr: e}
	}
	target := r.target(s.Target)
	var value *tree.Expr
	switch t := target.Type.Elem; s.Op {
	case syntax.Equal:
		value = r.value(s.Value)
	case syntax.PlusPlus, syntax.MinusMinus:
		if !t.IsInteger() {
			r.Failf(s.Span, "'%s' needs i32 or u32, not %s", s.Op, t)
		}
		step := syntax.Plus
		if s.Op == syntax.MinusMinus {
			step = syntax.Minus
		}
		value = r.operator(step, s.Span, r.load(target), r.literal(s.Span, constant.Int(t, 1)))
	default:
		value = r.operator(s.Op, s.Span, r.load(target), r.value(s.Value))
	}
	return r.assigns.New(tree.Assign{Span: s.Span, Target: target, Value: r.coerce(value, target.Type.Elem, "the assigned value")})
}

// target resolves the left side of an assignment.
func (r *resolver) target(x syntax.Expr) *tree.Expr {
	e := r.unswizzle(r.expr(x))
	t := e.Type
	switch {
	case t.Kind == types.KindPointer:
		r.Errorf(e.Span, "cannot assign to a pointer").Hint("to store through it, write *%s", r.Slice(e.Span)).Abandon()
	case t.Kind != types.KindReference:
		p := r.Errorf(e.Span, "cannot assign to a value of type %s", t)
		for e.Op == op.Index || e.Op == op.Member || e.Op == op.Swizzle {
			e = e.Args[0]
		}
		if e.Op == op.Variable && !e.Variable.Global {
			p.Also(e.Variable.Span, "'%s' is not a var, so it cannot change", e.Variable.Name)
		}
		p.Abandon()
	case t.Access == types.Read:
		p := r.Errorf(e.Span, "cannot assign to read-only %s memory", t.Space).Also(e.Root().Span, "declared here")
		if t.Space == types.Storage {
			p.Hint("its access mode must be read_write")
		}
		p.Abandon()
	case !t.Elem.IsConstructible():
		r.cannotCopy(e, "assign to")
	}
	return e
}

// unswizzle turns components that were read from a vector in memory back into a
// reference (language extension swizzle_assignment). It leaves the rest alone.
func (r *resolver) unswizzle(e *tree.Expr) *tree.Expr {
	if e.Op != op.Swizzle || e.Args[0].Op != op.Load {
		return e
	}
	if len(slices.Compact(slices.Sorted(slices.Values(e.Components())))) != e.Type.Count {
		r.Failf(e.Span, "cannot assign to the same component twice")
	}
	vector := e.Args[0].Args[0]
	return r.exprs.New(tree.Expr{Span: e.Span, Op: op.Swizzle, Phase: tree.Run, Type: r.partOf(vector, e.Type), Args: e.Args[0].Args, Picks: e.Picks})
}

func (r *resolver) ifStatement(s *syntax.If) tree.Stmt {
	defer r.restore(r.filter(s.Attributes))
	out := &tree.If{Span: s.Span}
	r.part(func() { out.Condition = r.condition(s.Condition) })
	out.Then = r.list(s.Then)
	if s.Else != nil {
		out.Else = r.list(s.Else)
	}
	return out
}

func (r *resolver) switchStatement(s *syntax.Switch) tree.Stmt {
	defer r.restore(r.filter(s.Attributes))
	out := &tree.Switch{Span: s.Span, Cases: make([]tree.Case, len(s.Clauses))}
	r.part(func() { r.selectors(s, out) })
	r.filter(s.BodyAttributes)
	r.body.nest = append(r.body.nest, &construct{})
	for i, clause := range s.Clauses {
		out.Cases[i].Body = r.list(clause.Body)
	}
	r.body.nest = r.body.nest[:len(r.body.nest)-1]
	return out
}

// selectors resolves the selector and the cases' values to one type.
func (r *resolver) selectors(s *syntax.Switch, out *tree.Switch) {
	all := []*tree.Expr{r.integer(s.Selector, "the selector")}
	var defaults []report.Span
	for i, clause := range s.Clauses {
		out.Cases[i].Default = clause.Defaults != nil
		defaults = append(defaults, clause.Defaults...)
		for _, x := range clause.Selectors {
			all = append(all, r.early(r.integer(x, "a case"), tree.Compile, "a case"))
		}
	}
	switch {
	case len(all) > limits.SourceOperands:
		r.Refusef(diag.Limit, s.Span, "a switch can have at most %d selectors", limits.SourceOperands)
	case len(defaults) == 0:
		r.Failf(s.Span, "a switch needs a default clause")
	case len(defaults) > 1:
		r.Errorf(defaults[1], "the switch already has a default clause").Also(defaults[0], "here").Abandon()
	}
	r.unifyIntegers(all, "a case")
	out.Selector, all = all[0], all[1:]
	seen := map[int64]report.Span{}
	for i, clause := range s.Clauses {
		for _, e := range all[:len(clause.Selectors)] {
			if first, ok := seen[e.Value.Int()]; ok {
				r.Errorf(e.Span, "the switch already has a case for %s", e.Value).Also(first, "here")
			}
			seen[e.Value.Int()] = e.Span
			out.Cases[i].Values = append(out.Cases[i].Values, e.Value.Int())
		}
		all = all[len(clause.Selectors):]
	}
}

// unifyIntegers converts integers to the type of the first concrete one.
func (r *resolver) unifyIntegers(all []*tree.Expr, what string) {
	t := types.Int
	if i := slices.IndexFunc(all, func(e *tree.Expr) bool { return !e.Type.IsAbstract() }); i >= 0 {
		t = all[i].Type
	}
	for i, e := range all {
		all[i] = r.coerce(e, t, what)
	}
}

// loop adds the initializer of a for loop to the innermost list, and returns the rest.
func (r *resolver) loop(s *syntax.Loop) tree.Stmt {
	defer r.restore(r.filter(s.Attributes))
	if s.Init != nil {
		r.statements(s.Init)
	}
	l := &tree.Loop{Span: s.Span}
	if s.Condition != nil {
		r.part(func() { l.While = r.condition(s.Condition) })
	}
	if s.Update != nil {
		l.Continuing = r.list(s.Update)
	}
	c := &construct{loop: true}
	r.body.nest = append(r.body.nest, c)
	r.filter(s.Body.Attributes)
	l.Body = r.list(s.Body.Stmts...)
	if s.Continuing != nil {
		c.continuing, c.bodyLocals = true, r.body.declared
		r.filter(s.Continuing.Attributes)
		l.Continuing = r.list(s.Continuing.Stmts...)
		if s.BreakIf != nil {
			l.Until = r.condition(s.BreakIf)
		}
	}
	r.body.nest = r.body.nest[:len(r.body.nest)-1]
	if !r.body.incomplete && l.While == nil && tree.BehaviorOf(l) == 0 {
		r.Failf(s.Span, "the loop can never end")
	}
	return l
}

func (r *resolver) jump(s *syntax.Jump) tree.Stmt {
	for _, c := range slices.Backward(r.body.nest) {
		switch {
		case c.continuing && s.Keyword == syntax.KeyBreak:
			r.Errorf(s.Span, "cannot break out of a continuing block").Hint("end the block with 'break if CONDITION;'").Abandon()
		case c.continuing:
			r.Failf(s.Span, "cannot %s from a continuing block", s.Keyword)
		case s.Keyword == syntax.KeyBreak:
			return &tree.Break{Span: s.Span}
		case s.Keyword == syntax.KeyContinue && c.loop:
			c.firstContinue = cmp.Or(c.firstContinue, s)
			return &tree.Continue{Span: s.Span}
		}
	}
	f := r.body.function
	switch {
	case s.Keyword == syntax.KeyBreak:
		r.Failf(s.Span, "break must be in a loop or a switch")
	case s.Keyword == syntax.KeyContinue:
		r.Failf(s.Span, "continue must be in a loop")
	case s.Value == nil && f.Result != types.Void:
		r.Failf(s.Span, "'%s' must return a value of type %s", f.Name, f.Result)
	case s.Value == nil:
		return &tree.Return{Span: s.Span}
	case f.Result == types.Void:
		r.Failf(s.Value.Range(), "'%s' has no return type, so it cannot return a value", f.Name)
	}
	return &tree.Return{Span: s.Span, Value: r.coerce(r.value(s.Value), f.Result, "the returned value")}
}

// checkBypass refuses a use in a continuing block of a declaration that a
// continue statement can skip.
func (r *resolver) checkBypass(x *syntax.Ident) {
	for _, c := range r.body.nest {
		if c.continuing && c.firstContinue != nil && c.firstContinue.Start < x.Local.Start && x.Local.Slot < c.bodyLocals {
			r.Errorf(c.firstContinue.Span, "continue skips the declaration of '%s'", x.Name).
				Also(x.Local.Span, "declared here").Also(x.Span, "and used in the continuing block here").Abandon()
		}
	}
}
