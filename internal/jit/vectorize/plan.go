package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// step is a segment, and then optionally control flow of the whole workgroup:
// a terminator, or a construct whose bodies are steps again.
type step struct {
	*segment
	control   *ir.Instr
	body, alt []step
}

// segment is code that each wave runs to its end before the next wave starts.
type segment struct {
	instrs []*ir.Instr
	// The varying values that the step's control passes on, and the parameters or results that they become.
	from, to []ir.Value

	recomputed []*ir.Instr // cheap varying values of earlier segments
	restored   []ir.Value  // the other ones, which are read from slots
	saves      bool        // whether a later segment reads a value of this one
	released   []ir.Value  // whose slots are free after it

	limit limit
	loop  *ir.Instr // the innermost loop of the workgroup around it
}

// maxRecomputed is the most operations spent on computing a value again to spare saving it.
const maxRecomputed = 16

// planner cuts a function into steps.
type planner struct {
	*compiler
	segments []*segment
	origin   []*segment // of each value; nil for parameters and results of steps
	seen     []*segment // the last segment that was found to need each value
	cost     []int8     // of recomputing each value, plus one
	user     []*segment // of each Private region
	loop     *ir.Instr
	failed   bool
}

// plan fails if some barrier is not known to be reached by all invocations
// together, or if a subgroup might wait for another.
func (c *compiler) plan() ([]step, bool) {
	n := c.f.NumValues()
	p := planner{compiler: c, origin: make([]*segment, n), seen: make([]*segment, n), cost: make([]int8, n), user: make([]*segment, len(c.f.Regions))}
	steps := p.cut(c.f.Body)
	if p.failed {
		return nil, false
	}
	p.findReleases()
	for _, s := range p.segments {
		s.limit = c.findLimit(s)
		if c.contents(s.instrs...).waits && s.limit.invocations > int(c.f.SubgroupSize) {
			clear(c.slots)
			return nil, false
		}
	}
	return steps, true
}

func (p *planner) cut(body []*ir.Instr) (steps []step) {
	start := 0
	for i, in := range body {
		info := p.constructs[in]
		switch {
		case in.Op == ir.OpBarrier:
			// With nothing but arithmetic up to the terminator, the cut there does as well.
			if rest := body[i+1:]; len(rest) > 0 && rest[len(rest)-1].Op.IsTerminator() && allArithmetic(rest[:len(rest)-1]) {
				continue
			}
			steps = append(steps, step{segment: p.segment(body[start:i], nil, nil)})
		case in.Op == ir.OpExit:
			steps = append(steps, step{segment: p.segment(body[start:i], in.Args, in.Target.Results), control: in})
		case in.Op == ir.OpRepeat:
			steps = append(steps, step{segment: p.segment(body[start:i], in.Args, in.Target.Params), control: in})
		case info != nil && (info.barrier || info.escapes):
			p.failed = p.failed || p.group.Split(in)
			s, outer := step{segment: p.segment(body[start:i], in.Args, in.Params), control: in}, p.loop
			if in.Op == ir.OpLoop {
				p.loop = in
			}
			s.body, s.alt = p.cut(in.Body), p.cut(in.Else)
			p.loop = outer
			steps = append(steps, s)
		default:
			continue
		}
		start = i + 1
	}
	if start < len(body) {
		steps = append(steps, step{segment: p.segment(body[start:], nil, nil)})
	}
	return steps
}

func allArithmetic(instrs []*ir.Instr) bool {
	return !slices.ContainsFunc(instrs, func(in *ir.Instr) bool { return !in.Op.IsArithmetic() && in.Op != ir.OpFence })
}

// segment makes the segment of instrs, after which from is assigned to to.
func (p *planner) segment(instrs []*ir.Instr, from, to []ir.Value) *segment {
	s := &segment{loop: p.loop}
	p.segments = append(p.segments, s)
	s.instrs = slices.DeleteFunc(slices.Clone(instrs), func(in *ir.Instr) bool { return in.Op == ir.OpBarrier || in.Op == ir.OpFence })
	ir.Walk(s.instrs, func(in *ir.Instr) {
		for _, v := range in.Args {
			p.need(s, v)
		}
		for _, v := range in.Params {
			p.origin[v] = s
		}
		for _, v := range in.Results {
			p.origin[v] = s
		}
		p.notePrivate(s, in)
	})
	for i, v := range to {
		if !p.group.Uniform(v) && from[i] != v {
			s.from, s.to = append(s.from, from[i]), append(s.to, v)
			p.need(s, from[i])
		}
	}
	return s
}

func (p *planner) notePrivate(s *segment, in *ir.Instr) {
	region := in.Imm
	if in.Op.IsAccess() && in.Access.Space == ir.Private {
		region, _ = p.f.Constant(in.Args[ir.ArgRegion])
	} else if in.Op != ir.OpReset {
		return
	}
	p.shared[region] = p.shared[region] || p.user[region] != nil && p.user[region] != s
	p.user[region] = s
}

// need makes v available in s.
func (p *planner) need(s *segment, v ir.Value) {
	def := p.f.Def(v)
	if p.origin[v] == s || p.seen[v] == s || def.Op.IsLeaf() || p.group.Uniform(v) {
		return
	}
	p.seen[v] = s
	if p.recomputing(v, maxRecomputed) <= maxRecomputed {
		for _, arg := range def.Args {
			p.need(s, arg)
		}
		s.recomputed = append(s.recomputed, def)
		return
	}
	s.restored = append(s.restored, v)
	if origin := p.origin[v]; origin != nil {
		origin.saves = true
		p.slots[v] = 0
	}
}

// recomputing returns how many operations give v from inputs and uniform
// values, or more than maxRecomputed.
func (p *planner) recomputing(v ir.Value, depth int) int {
	def := p.f.Def(v)
	switch {
	case def.Op.IsLeaf() || p.group.Uniform(v):
		return 0
	case !isInteger(def.Op) || depth == 0:
		return maxRecomputed + 1
	case p.cost[v] == 0:
		total := 1
		for _, arg := range def.Args {
			total += p.recomputing(arg, depth-1)
		}
		p.cost[v] = int8(min(total, maxRecomputed+1) + 1)
	}
	return int(p.cost[v] - 1)
}

// findReleases frees each slot after its last reader, unless that is in a loop
// that the writer is not in.
func (p *planner) findReleases() {
	for _, s := range p.segments {
		for _, v := range s.restored {
			if origin := p.origin[v]; origin == nil || origin.loop != s.loop {
				p.seen[v] = nil
			}
		}
	}
	for _, s := range p.segments {
		for _, v := range s.restored {
			if p.seen[v] == s {
				s.released = append(s.released, v)
			}
		}
	}
}
