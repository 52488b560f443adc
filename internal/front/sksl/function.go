package sksl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
)

// signature is one overload of a function of the program, or of an intrinsic.
type signature struct {
	params []parameter
	result typ
}

type parameter struct {
	typ
	qualifiers qualifiers // qualifierIn, qualifierOut and qualifierConst
}

type function struct {
	tree.Function
	signature
	defined bool
	calls   []callSite
	callers int // calls of it, while recursion is looked for
}

type callSite struct {
	report.Span
	callee *function
}

type overloads []*function

// declareFunction parses a prototype or a definition, from its parameters on.
func (c *compiler) declareFunction(result typ, name token) {
	s := signature{result: result}
	var names []token
	if c.current() == "void" && c.Slice(c.tokens[c.next+1].Span) == ")" {
		c.take()
	}
	c.list(func() {
		p, name := c.parameter()
		if s.params, names = append(s.params, p), append(names, name); len(names) > limits.SourceParameters {
			c.Refusef(diag.Limit, name.Span, "a function can have at most %d parameters", limits.SourceParameters)
		}
	})
	if result != voidType && !result.IsConstructible() {
		c.Failf(name.Span, "a function cannot return '%s'", result)
	}
	f := c.overload(name, s)
	if f.Name == "main" {
		c.checkMain(f)
	}
	if c.accept(";") {
		return
	}
	if f.defined {
		c.Errorf(name.Span, "'%s' is already defined with these parameters", f.Name).Also(f.Span, "it was first defined here").Abandon()
	}
	f.defined, f.Span, f.signature = true, name.Span, s
	c.define(f, names)
}

func (c *compiler) parameter() (parameter, token) {
	m := c.modifiers()
	c.permit(m, qualifierIn|qualifierOut|qualifierConst|qualifierReadOnly|qualifierWriteOnly, "a parameter")
	t, name := c.parseType(), c.peek()
	if name.kind == word {
		t = c.arrayOf(c.qualified(t, m, c.take()))
	} else {
		t = c.qualified(t, m, name)
	}
	p := parameter{t, m.qualifiers & (qualifierIn | qualifierOut | qualifierConst)}
	if p.qualifiers&qualifierOut == 0 {
		p.qualifiers |= qualifierIn
	}
	if !t.IsConstructible() && !(t.IsHandle() && p.qualifiers&qualifierOut == 0) {
		c.Failf(c.since(m.Span), "a value of type '%s' cannot be passed like this", t)
	}
	return p, name
}

// overload finds or adds the function with the given name and parameters.
func (c *compiler) overload(name token, s signature) *function {
	text := c.Slice(name.Span)
	entry := c.symbols[text]
	if entry == nil || entry.overloads == nil {
		entry = c.declare(name)
		entry.overloads = new(overloads)
	}
	for _, f := range *entry.overloads {
		if !slices.EqualFunc(f.params, s.params, func(a, b parameter) bool { return a.typ == b.typ }) {
			continue
		}
		if f.result != s.result || !slices.EqualFunc(f.params, s.params, func(a, b parameter) bool { return (a.qualifiers^b.qualifiers)&^qualifierConst == 0 }) {
			c.Errorf(name.Span, "'%s' differs from an earlier declaration only in its result or its qualifiers", text).Also(f.Span, "that is here").Abandon()
		}
		return f
	}
	if len(*entry.overloads) == limits.SourceOverloads {
		c.Refusef(diag.Limit, name.Span, "a function can have at most %d overloads", limits.SourceOverloads)
	}
	f := &function{Function: tree.Function{Span: name.Span, Name: text, Result: s.result.Type}, signature: s}
	*entry.overloads, c.functions = append(*entry.overloads, f), append(c.functions, f)
	return f
}

// define parses a function's body. A caller passes out parameters as pointers
// to variables of their own, and the others are copied so that they can be assigned.
func (c *compiler) define(f *function, names []token) {
	c.body = body{function: f}
	defer func() { c.body = body{} }()
	c.inScope(func() {
		for i, p := range f.params {
			at := names[i].Span
			v := c.newLocal(tree.Param, c.Slice(at), p.typ, at)
			f.Params = append(f.Params, v)
			argument := c.named(v, p.typ)
			switch {
			case p.qualifiers&qualifierOut != 0:
				v.Type, v.Relaxed = c.set.Pointer(types.Function, p.Type, types.ReadWrite), false
				argument.expr = operation(op.Dereference, c.set.Reference(types.Function, p.Type, types.ReadWrite), at, c.named(v, p.typ))
			case !p.IsHandle() && p.qualifiers&qualifierConst == 0:
				copied := c.variable(v.Name, p.typ, at)
				c.store(copied, argument, at)
				argument = copied
			}
			if names[i].kind == word {
				c.declare(names[i]).value = &argument
			}
		}
		c.expect("{")
		c.statements()
	})
	f.Body = append(c.variables, c.block...)
	if f.result != voidType && !c.Failed() && tree.BehaviorOf(f.Body...)&tree.Falls != 0 {
		c.Errorf(f.Span, "'%s' can end without returning a value", f.Name)
	}
}

func (s signature) describe(name string) string {
	params := make([]string, len(s.params))
	for i, p := range s.params {
		if params[i] = p.typ.String(); p.qualifiers&qualifierOut != 0 {
			params[i] = "out " + params[i]
		}
	}
	return fmt.Sprintf("%v %s(%s)", s.result, name, strings.Join(params, ", "))
}

// cost ranks how well the arguments fit.
func (s signature) cost(args []arm) int {
	if len(args) != len(s.params) {
		return impossible
	}
	total := 0
	for i, p := range s.params {
		total = min(total+cost(args[i].typ, p.typ), impossible)
	}
	return total
}

// call parses the arguments of a function or an intrinsic, and calls the overload that fits best.
func (c *compiler) call(name token) value {
	text := c.Slice(name.Span)
	var candidates overloads
	if s := c.symbols[text]; s != nil && s.overloads != nil {
		candidates = *s.overloads
	} else if s != nil || !isIntrinsic(text) && c.library()[text] == nil {
		c.unknown(name, "function")
	}
	// Whether to load an argument is known only once all are parsed.
	var args []arm
	c.list(func() {
		var arg arm
		arg.block = c.nested(nil, func() { arg.value = c.assignment() })
		args = append(args, arg)
	})
	at := c.since(name.Span)
	in, best, least := c.findIntrinsic(text, args)
	var callee *function
	consider := func(functions overloads) {
		for _, f := range functions {
			if n := f.cost(args); n < least || n == least && callee == nil {
				callee, best, least = f, f.signature, n
			}
		}
	}
	if consider(candidates); least >= impossible {
		consider(c.library()[text])
	}
	if least >= impossible {
		c.noOverload(text, args, candidates, at)
	}
	values := make([]value, len(args))
	for i, p := range best.params {
		c.block, values[i] = append(c.block, args[i].block...), args[i].value
		if p.qualifiers&qualifierOut != 0 {
			c.checkWritable(values[i])
		} else if p.IsConstructible() && (callee != nil || in.op != op.WorkgroupUniformLoad) {
			values[i] = c.coerce(values[i], p.typ)
		}
	}
	if callee != nil {
		return c.callFunction(callee, values, at)
	}
	result := c.callIntrinsic(in, best.result, values, at).spanning(at)
	if result.isConstant() && result.IsScalar() && result.isNumeric() && !slices.ContainsFunc(args, func(a arm) bool { return a.precision != literal }) {
		result.precision = literal
	}
	return result
}

func (c *compiler) noOverload(name string, args []arm, candidates overloads, at report.Span) {
	given := make([]string, len(args))
	for i, arg := range args {
		given[i] = fmt.Sprint(arg.typ)
	}
	problem := c.Errorf(at, "no overload of '%s' takes (%s)", name, strings.Join(given, ", "))
	for _, f := range candidates[:min(len(candidates), 4)] {
		problem.Also(f.Span, "one is declared here")
	}
	if known := c.builtinSignatures(name); known != nil {
		problem.Hint("the built-in ones are %s", strings.Join(known, "; "))
	}
	problem.Abandon()
}

// callFunction copies inout arguments in, and out and inout ones back.
func (c *compiler) callFunction(f *function, args []value, at report.Span) value {
	if c.function == nil || f.Name == "main" {
		c.Failf(at, "'%s' cannot be called here", f.Name)
	}
	c.function.calls = append(c.function.calls, callSite{at, f})
	x, copies := operation(op.Call, f.Result, at, args...), make([]value, len(args))
	x.Function = &f.Function
	for i, p := range f.params {
		if p.qualifiers&qualifierOut == 0 {
			continue
		}
		if copies[i] = c.variable(c.Slice(args[i].span()), p.typ, args[i].span()); p.qualifiers&qualifierIn != 0 {
			c.store(copies[i], args[i], at)
		}
		x.Args[i] = operation(op.AddressOf, c.set.Pointer(types.Function, p.Type, types.ReadWrite), at, copies[i])
	}
	result := c.bind(f.result, x)
	for i, copied := range copies {
		if copied.expr != nil {
			c.store(args[i], copied, at)
		}
	}
	return result
}

// checkCalls finds calls of functions that have no body, and recursion. It peels
// off functions that nothing calls, which leaves only cycles and what they call.
func (c *compiler) checkCalls() {
	for _, f := range c.functions {
		for _, call := range f.calls {
			if call.callee.callers++; !call.callee.defined {
				c.Errorf(call.Span, "'%s' is declared but never defined", call.callee.Name)
			}
		}
	}
	free := slices.DeleteFunc(slices.Clone(c.functions), func(f *function) bool { return f.callers > 0 })
	for i := 0; i < len(free); i++ {
		for _, call := range free[i].calls {
			if call.callee.callers--; call.callee.callers == 0 {
				free = append(free, call.callee)
			}
		}
	}
	// Each one that is left has a caller that is left, so going from callee to caller ends in a cycle.
	callerOf := map[*function]*function{}
	var last *function
	for _, f := range c.functions {
		for _, call := range f.calls {
			if f.callers > 0 {
				callerOf[call.callee], last = f, f
			}
		}
	}
	for range callerOf {
		last = callerOf[last]
	}
	if last != nil {
		c.Errorf(last.Span, "'%s' calls itself, and SkSL has no recursion", last.Name)
	}
}
