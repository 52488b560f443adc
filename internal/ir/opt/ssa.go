package opt

import (
	"slices"
	"sort"

	"github.com/lockstep/lockstep/internal/ir"
)

// buildSSA removes variables. It assumes nothing, and leaves no Var, Get or Set.
//
//	set #0 1                      v1 = if L1 c {
//	if L1 c { set #0 2 }    =>      exit L1 2
//	v1 = get #0                   } else { exit L1 1 }
//
// It works backwards from each Get, like Braun et al., "Simple and Efficient
// Construction of Static Single Assignment Form" (2013), so a construct gains
// a result or a parameter only for a variable that it sets and that is live.
// Numbering the instructions lets a search jump straight to the last Set.
//
// Every edge into a construct carries all of those, so a switch in which each
// case sets its own variable is quadratic. Variables that would take too many
// arguments go to memory instead (overflow.go).
func buildSSA(e *editor) {
	if len(e.F.Vars) == 0 {
		return
	}
	s := ssaBuilder{editor: e, variables: make([]variable, len(e.F.Vars)), merged: map[mergeKey]ir.Value{}, allowance: argumentAllowance}
	s.scan(e.F.Body, &scope{})
	values := make([]ir.Value, len(s.gets))
	for i, get := range s.gets {
		values[i] = s.read(ir.Var(get.in.Imm), get)
	}
	for i := 0; i < len(s.pending); i++ {
		s.supply(s.pending[i])
	}
	prologue := s.Nested(s.clearOverflow)
	e.rewrite(func(in *ir.Instr) bool {
		switch in.Op {
		case ir.OpGet:
			if s.variables[in.Imm].overflows {
				values[0] = s.loadVariable(ir.Var(in.Imm))
			}
			e.replace(in.Result(), e.resolve(values[0]))
			values = values[1:]
		case ir.OpSet:
			if s.variables[in.Imm].overflows {
				s.storeVariable(ir.Var(in.Imm), in.Args[0])
			}
		default:
			return true
		}
		return false
	})
	e.F.Body, e.F.Vars = slices.Insert(e.F.Body, 0, prologue...), nil
}

type ssaBuilder struct {
	*editor
	clock     int32
	open      []*span
	variables []variable
	gets      []point
	merged    map[mergeKey]ir.Value
	pending   []merge // in the order of their results and parameters
	allowance int     // of arguments, for variables that have used up their own credit
}

type variable struct {
	sets   []point // in program order
	credit int     // of arguments
	// It overflows if it lives in memory, at address.
	overflows bool
	address   uint32
}

// A point is an instruction, with its number in program order.
type point struct {
	in    *ir.Instr
	scope *scope
	time  int32
}

// A scope is a body, which begins after the instruction numbered start.
type scope struct {
	owner *span // nil for the function's body
	start int32
}

// A span is a construct, whose last instruction is numbered end.
type span struct {
	point
	end   int32
	depth int32
	// skip is a construct further out, or the outermost itself. They are spaced as in Myers,
	// "An Applicative Random-Access Stack" (1983), so that a search outwards takes logarithmic time.
	skip    *span
	exits   []point
	entries []point // of a loop: itself and its repeats
}

func newSpan(at point) *span {
	c, outer := &span{point: at}, at.scope.owner
	if c.skip = c; outer != nil {
		c.depth, c.skip = outer.depth+1, outer
		if far := outer.skip; outer.depth-far.depth == far.depth-far.skip.depth {
			c.skip = far.skip
		}
	}
	return c
}

// outermost returns the last construct from c outwards that has a property. It must
// hold of c, and of whatever lies between c and a construct of which it holds.
func (c *span) outermost(has func(*span) bool) *span {
	for outer := c.scope.owner; outer != nil && has(outer); outer = c.scope.owner {
		if has(c.skip) {
			outer = c.skip
		}
		c = outer
	}
	return c
}

// A merge is the result or parameter that carries a variable.
type merge struct {
	span     *span
	variable ir.Var
	op       ir.Op // of the terminators that supply it
	value    ir.Value
}

// A mergeKey names a parameter by the time when its loop begins, and a result by the negative of that.
type mergeKey struct {
	time     int32
	variable ir.Var
}

func (s *ssaBuilder) scan(body []*ir.Instr, inside *scope) {
	for _, in := range body {
		s.clock++
		here := point{in, inside, s.clock}
		switch in.Op {
		case ir.OpGet:
			s.gets = append(s.gets, here)
			s.variables[in.Imm].credit += argumentsPerAccess
		case ir.OpSet:
			v := &s.variables[in.Imm]
			v.sets, v.credit = append(v.sets, here), v.credit+argumentsPerAccess
		case ir.OpExit:
			target := s.open[in.Target.Imm]
			target.exits = append(target.exits, here)
		case ir.OpRepeat:
			target := s.open[in.Target.Imm]
			target.entries = append(target.entries, here)
		case ir.OpIf, ir.OpBlock, ir.OpLoop:
			c := newSpan(here)
			if in.Op == ir.OpLoop {
				c.entries = append(c.entries, here)
			}
			in.Imm, s.open = uint64(len(s.open)), append(s.open, c)
			s.scan(in.Body, &scope{c, s.clock})
			s.scan(in.Else, &scope{c, s.clock})
			c.end, s.open = s.clock, s.open[:in.Imm]
		}
	}
}

// read returns what v holds just before at.
func (s *ssaBuilder) read(v ir.Var, at point) ir.Value {
	sets := s.variables[v].sets
	for next := len(sets); ; {
		if next > 0 && sets[next-1].time >= at.time {
			next = sort.Search(next, func(i int) bool { return sets[i].time >= at.time })
		}
		if next > 0 && sets[next-1].time > at.scope.start {
			return s.after(v, sets[next-1], at.scope)
		}
		owner := at.scope.owner
		if owner == nil {
			return s.F.Const(s.F.Vars[v], 0)
		}
		keeps := func(c *span) bool {
			return (next == 0 || sets[next-1].time < c.time) && (next == len(sets) || sets[next].time > c.end)
		}
		switch {
		case keeps(owner):
			owner = owner.outermost(keeps)
		case owner.in.Op == ir.OpLoop: // whose one body has no earlier Set, so it has a later one
			return s.merge(owner, v, ir.OpRepeat)
		}
		at = owner.point
	}
}

// after returns what v holds after the instruction of outer that is or contains set.
func (s *ssaBuilder) after(v ir.Var, set point, outer *scope) ir.Value {
	if set.scope == outer {
		return set.in.Args[0]
	}
	c := set.scope.owner.outermost(func(c *span) bool { return c.time > outer.start })
	return s.merge(c, v, ir.OpExit)
}

func (s *ssaBuilder) merge(c *span, v ir.Var, op ir.Op) ir.Value {
	key := mergeKey{c.time, v}
	if op == ir.OpExit {
		key.time = -c.time
	}
	value, ok := s.merged[key]
	if !ok {
		value = s.F.NewValue(s.F.Vars[v], c.in)
		s.merged[key], s.pending = value, append(s.pending, merge{c, v, op, value})
	}
	return value
}

// supply adds m to its construct, and passes the variable along every edge into it.
func (s *ssaBuilder) supply(m merge) {
	list, edges := &m.span.in.Results, m.span.exits
	if m.op == ir.OpRepeat {
		list, edges = &m.span.in.Params, m.span.entries
	}
	if !s.afford(m.variable, len(edges)) {
		s.replace(m.value, s.F.Const(s.F.Type(m.value), 0)) // only other merges use it, which are now dead
		return
	}
	*list = append(*list, m.value)
	for _, edge := range edges {
		edge.in.Args = append(edge.in.Args, s.read(m.variable, edge))
	}
}
