package uniformity

import "github.com/lockstep/lockstep/internal/ir"

// solver finds the least solution in linear time. One walk takes every value for
// uniform unless an operand is known to vary by then, and notes the uses that
// rely on that. Each is looked at once more if its value turns out to vary.
type solver struct {
	clock  int32
	open   []*flow
	uses   []use   // lists linked by index plus one
	latest []int32 // by value: the head of its list

	// What is yet to be followed up: values that vary, and Ifs whose conditions do.
	work      []ir.Value
	diverging []*ir.Instr
}

// use is an argument of an instruction.
type use struct {
	user      *ir.Instr
	arg, next int32
}

// flow is what is known of a construct.
type flow struct {
	in           *ir.Instr
	start        int32
	exit, repeat way
	ways         []*way // to constructs further out, that terminators in this one take
	split        bool
	deferred     bool
	repeats      bool // there are several Repeats, or the only one is in an inner loop
}

// way stands for all the Exits, or all the Repeats, of one construct.
type way struct {
	target *flow
	taken  int32 // the clock at the last of them, or zero
}

func (s *Info) solve(body []*ir.Instr) {
	if s.latest == nil {
		s.latest = make([]int32, len(s.varying))
	}
	s.uses = s.uses[:0]
	s.visit(body)
	for len(s.work)+len(s.diverging) > 0 {
		if top := len(s.diverging) - 1; top >= 0 {
			in := s.diverging[top]
			s.diverging = s.diverging[:top]
			s.split(s.flows[in])
			continue
		}
		v := s.work[len(s.work)-1]
		s.work = s.work[:len(s.work)-1]
		for u := s.latest[v]; u != 0; u = s.uses[u-1].next {
			s.pass(s.uses[u-1].user, int(s.uses[u-1].arg))
		}
	}
}

func (s *Info) visit(body []*ir.Instr) {
	for _, in := range body {
		s.define(in.Results)
		switch {
		case in.Op.IsConstruct():
			s.construct(in)
		case in.Op.IsTerminator():
			s.terminator(in)
			s.read(in, in.Args)
		case len(in.Results) == 0:
		case s.source(in):
			s.vary(in.Results...)
		default:
			s.read(in, s.operands(in))
		}
	}
}

// define forgets what an earlier solution said of values.
func (s *Info) define(values []ir.Value) {
	for _, v := range values {
		s.varying[v], s.latest[v] = false, 0
	}
}

// read passes on each of args that varies, and notes the use of each that may yet.
func (s *Info) read(in *ir.Instr, args []ir.Value) {
	for i, v := range args {
		switch {
		case !s.Uniform(v):
			if s.pass(in, i); !in.Op.IsConstruct() && !in.Op.IsTerminator() {
				return
			}
		case !s.f.Def(v).Op.IsLeaf():
			s.uses = append(s.uses, use{in, int32(i), s.latest[v]})
			s.latest[v] = int32(len(s.uses))
		}
	}
}

// pass draws the conclusion from argument i of in being varying.
func (s *Info) pass(in *ir.Instr, i int) {
	switch in.Op {
	case ir.OpIf:
		s.diverging = append(s.diverging, in)
	case ir.OpLoop:
		s.vary(in.Params[i])
	case ir.OpRepeat:
		s.vary(in.Target.Params[i])
	case ir.OpExit:
		s.vary(in.Target.Results[i])
	default:
		s.vary(in.Results...)
	}
}

func (s *Info) vary(values ...ir.Value) {
	for _, v := range values {
		if !s.varying[v] && s.latest[v] != 0 {
			s.work = append(s.work, v)
		}
		s.varying[v] = true
	}
}

func (s *Info) construct(in *ir.Instr) {
	s.clock++
	c := &flow{in: in, start: s.clock}
	c.exit.target, c.repeat.target = c, c
	s.flows[in] = c
	s.define(in.Params)
	s.read(in, in.Args)
	s.open = append(s.open, c)
	s.visit(in.Body)
	s.visit(in.Else)
	s.open = s.open[:len(s.open)-1]
}

// terminator adds its way to the constructs that it passes, as far as the first that has it already.
func (s *Info) terminator(in *ir.Instr) {
	depth := len(s.open) - 1
	target := s.open[depth]
	if target.in != in.Target {
		target = s.flows[in.Target]
	}
	w, looped := &target.exit, false
	if in.Op == ir.OpRepeat {
		w = &target.repeat
	}
	for ; s.open[depth] != target && s.open[depth].start > w.taken; depth-- {
		passed := s.open[depth]
		passed.ways, looped = append(passed.ways, w), looped || passed.in.Op == ir.OpLoop
	}
	if in.Op == ir.OpRepeat {
		target.repeats = looped || w.taken != 0
	}
	w.taken = s.clock
}

// split records that lanes part in c, so that only some may take each way out of it.
func (s *Info) split(c *flow) {
	if c.split {
		return
	}
	c.split = true
	s.vary(c.in.Results...)
	for _, w := range c.ways {
		target := w.target
		s.split(target)
		if w == &target.repeat && !target.deferred {
			if target.deferred = true; target.repeats {
				s.vary(target.in.Params...)
			}
		}
	}
}
