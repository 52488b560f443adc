package interp

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// label is a place further on in the code where lanes can wait. Lanes that jump
// to it while others have work in between are parked in its mask, and the wave
// goes on at the nearest label that may have lanes. That is maximal reconvergence.
type label struct {
	index   int  // in the stack, and of its mask
	parked  bool // some code so far parks lanes here
	gathers bool // the end of a loop, where later code may have parked lanes already
	joins   bool // the wave may arrive with no lanes, or find some waiting

	arrivals []int // ops that jump to it
}

func (l *label) mayHaveLanes() bool { return l.parked || l.gathers }

func (c *compiler) openLabel() *label {
	l := &label{index: len(c.stack)}
	c.stack = append(c.stack, l)
	c.labels = max(c.labels, len(c.stack))
	return l
}

// closeLabel places the innermost label here.
func (c *compiler) closeLabel() {
	l := c.stack[len(c.stack)-1]
	c.stack = c.stack[:l.index]
	c.land(l.arrivals)
	if l.parked || l.joins {
		c.emit(join, nil).n = uint32(l.index)
		c.skip()
	}
}

// land makes ops jump here.
func (c *compiler) land(ops []int) {
	for _, pc := range ops {
		c.code[pc].target = int32(c.pc())
	}
}

// skip makes the last op jump to where the wave goes when it has no active lanes.
func (c *compiler) skip() {
	for _, l := range slices.Backward(c.stack) {
		if l.mayHaveLanes() {
			l.joins = true
			l.arrivals = append(l.arrivals, c.pc()-1)
			return
		}
	}
}

// clearTo reports whether no lanes can be waiting at the labels inside l.
func (c *compiler) clearTo(l *label) bool {
	return !slices.ContainsFunc(c.stack[l.index+1:], (*label).mayHaveLanes)
}

// goTo sends the active lanes to l.
func (c *compiler) goTo(l *label, terminator *ir.Instr) {
	if c.clearTo(l) {
		c.emit(jump, nil)
		l.arrivals = append(l.arrivals, c.pc()-1)
		return
	}
	l.parked = true
	c.emit(park, terminator).n = uint32(l.index)
	c.skip()
}

func (c *compiler) construct(in *ir.Instr, tail bool) {
	c.before(in)
	for _, v := range in.Results {
		c.define(v, c.shapes.Uniform(v))
	}
	t := c.constructs[in]
	t.end = c.openLabel()
	switch in.Op {
	case ir.OpIf:
		c.branch(in, t.end, tail)
	case ir.OpBlock:
		c.body(in.Body, tail)
		c.closeLabel()
	case ir.OpLoop:
		c.loop(in, t)
		c.closeLabel()
	}
}

// idle reports whether all that an arm of the If in does is give its results.
func idle(in *ir.Instr, arm []*ir.Instr) bool { return arm[0].Op == ir.OpExit && arm[0].Target == in }

// branch compiles an If. An arm that leaves a loop goes first, so that the
// other finds no lanes waiting and can repeat directly.
func (c *compiler) branch(in *ir.Instr, end *label, tail bool) {
	first, second, sense := in.Body, in.Else, true
	if idle(in, first) || !idle(in, second) && (second[0].Op == ir.OpExit || first[len(first)-1].Op == ir.OpRepeat) {
		first, second, sense = second, first, false
	}
	otherwise := end
	if idle(in, second) && (c.watch == nil || !c.watch(second[0]).InTurn) {
		c.setResults(second[0])
	} else {
		otherwise = c.openLabel()
	}

	cond := c.use(in.Args[0])
	test := []int{c.pc()}
	c.emit(branchKernel(cond.class, sense), in, cond).n = uint32(otherwise.index)
	otherwise.parked = cond.class != scalar
	c.body(first, false)
	c.closeLabel()
	c.land(test) // after the join, as nothing is parked if no lane took the first arm
	if otherwise != end {
		c.body(second, tail)
		c.closeLabel()
	}
}

func (c *compiler) setResults(exit *ir.Instr) {
	c.before(exit)
	for i, v := range exit.Args {
		c.move(c.places[exit.Target.Results[i]], c.use(v))
	}
}

func (c *compiler) exit(in *ir.Instr) {
	c.setResults(in)
	c.goTo(c.constructs[in.Target].end, in)
}

func (c *compiler) loop(in *ir.Instr, t *construct) {
	t.end.gathers = true
	t.again, t.depth = c.openLabel(), len(c.open)
	for i, v := range in.Params {
		from := c.use(in.Args[i])
		param := c.define(v, c.shapes.Uniform(v))
		c.move(param, from)
		// Other lanes may still read a scalar after some have repeated.
		if param.class == scalar {
			param = c.newRegister(scalar, c.pc()-1)
		}
		t.next = append(t.next, param)
	}
	if c.countsTrips(t) {
		c.emit(enterLoop, in).n = uint32(t.depth)
	}
	t.span = &span{first: c.pc()}
	for _, v := range in.Params {
		c.virtuals[c.places[v].at].since = t.span.first
	}
	c.open = append(c.open, t.span)
	c.loops = max(c.loops, len(c.open))

	c.after(in)
	c.body(in.Body, true)
	c.closeLabel()
	if t.again.parked {
		for i, v := range in.Params {
			c.move(c.places[v], t.next[i])
		}
		c.backEdge(in, t)
	}

	t.span.last = c.pc() - 1
	for _, v := range in.Params {
		c.touch(c.places[v], t.span.last)
	}
	c.open = c.open[:t.depth]
}

// countsTrips reports whether waves must agree on the iteration of loop that they meet in.
func (c *compiler) countsTrips(loop *construct) bool { return c.polls && loop.barrier }

func (c *compiler) backEdge(loop *ir.Instr, t *construct) {
	if c.countsTrips(t) {
		c.emit(countTrip, loop).n = uint32(t.depth)
	}
	run := repeat
	if t.polls {
		run = repeatLater
	}
	c.emit(run, loop).target = int32(t.span.first)
}

func (c *compiler) repeat(in *ir.Instr, tail bool) {
	c.before(in)
	loop := in.Target
	t := c.constructs[loop]
	direct := c.clearTo(t.again) && !t.again.parked

	// The moves are simultaneous, so parameters that change places are saved first.
	from := make([]reg, len(in.Args))
	for i, v := range in.Args {
		from[i] = c.use(v)
		if v != loop.Params[i] && c.f.Def(v) == loop {
			from[i] = c.compute(moveKernel(from[i].class, from[i].class), nil, from[i].class, from[i])
		}
	}
	for i, v := range loop.Params {
		switch {
		case !direct:
			c.move(t.next[i], from[i])
		case !tail || !c.coalesce(c.places[v], from[i], in.Args[i], t.span):
			c.move(c.places[v], from[i])
		}
	}
	if direct {
		c.backEdge(loop, t)
	} else {
		t.again.parked = true
		c.goTo(t.again, in)
	}
}

// coalesce tries to have the next value of a parameter computed in place.
func (c *compiler) coalesce(param, next reg, value ir.Value, loop *span) bool {
	p, n := &c.virtuals[param.at], &c.virtuals[next.at]
	if param == next || p.class != n.class || n.pinned || n.alias != 0 || n.first < loop.first {
		return false
	}
	// Arithmetic reads each lane's operands before it writes that lane.
	if p.end() > n.first || p.end() == n.first && !c.f.Def(value).Op.IsArithmetic() {
		return false
	}
	n.alias = param.at
	return true
}
