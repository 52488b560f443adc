package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// step is a segment, and then optionally control flow of the whole workgroup:
// a terminator, or a construct whose bodies are steps again.
type step struct {
	*segment
	fence     ir.Semantics // of the barrier that ends the segment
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
	cost     []uint8    // of recomputing each value
	user     []*segment // of each Private region
	loop     *ir.Instr
	failed   bool
}

// plan is the steps of a workgroup, and what runs once before the first one.
type plan struct {
	preamble *segment
	steps    []step
}

// plan returns nil if some barrier is not known to be reached by all invocations
// together, or if a subgroup might wait for another.
func (c *compiler) plan() *plan {
	p := c.newPlanner(make([]uint8, c.f.NumValues()))
	p.findCosts()
	result := p.plan(nil)
	if result == nil {
		return nil
	}
	if preamble := p.extractPreamble(); preamble != nil {
		c.describe(c.f.Body)
		return c.newPlanner(p.cost).plan(preamble)
	}
	return result
}

func (c *compiler) newPlanner(cost []uint8) *planner {
	n := c.f.NumValues()
	clear(c.slots)
	return &planner{compiler: c, origin: make([]*segment, n), seen: make([]*segment, n), cost: cost, user: make([]*segment, len(c.f.Regions))}
}

func (p *planner) plan(preamble []*ir.Instr) *plan {
	p.loop = new(ir.Instr) // stands for the loop over workgroups, seen from outside
	result := &plan{preamble: p.segment(preamble, nil, nil)}
	p.loop = nil
	if result.steps = p.cut(p.f.Body); p.failed {
		return nil
	}
	p.findReleases()
	for _, s := range p.segments {
		s.limit = p.findLimit(s)
		if p.contents(s.instrs...).waits && s.limit.invocations > int(p.f.SubgroupSize) {
			return nil
		}
	}
	return result
}

func (p *planner) cut(body []*ir.Instr) (steps []step) {
	start := 0
	for i, in := range body {
		info := p.constructs[in]
		switch {
		case in.Op == ir.OpBarrier:
			// With nothing but arithmetic up to the terminator, the cut there does as well.
			if rest := body[i+1:]; len(rest) > 0 && rest[len(rest)-1].Op.IsTerminator() && allArithmetic(rest[:len(rest)-1]) && p.ordering(in) == 0 {
				continue
			}
			steps = append(steps, step{segment: p.segment(body[start:i], nil, nil), fence: p.ordering(in)})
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
	s.instrs = slices.DeleteFunc(slices.Clone(instrs), func(in *ir.Instr) bool {
		return in.Op == ir.OpBarrier || in.Op == ir.OpFence && p.ordering(in) == 0
	})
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
		switch def := p.f.Def(v); {
		case p.group.Uniform(v) || from[i] == v:
		case def == p.f.Def(from[i]) && i < len(def.Results) && def.Results[i] == v && len(p.constructs[def].exits) == 1:
			p.aliases[v] = from[i]
		default:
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
	if p.cost[v] <= maxRecomputed {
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

// findCosts sets how many operations give each value from inputs and uniform
// values, or more than maxRecomputed.
func (p *planner) findCosts() {
	ir.Walk(p.f.Body, func(in *ir.Instr) {
		total := maxRecomputed + 1
		if isInteger(in.Op) {
			total = 1
			for _, arg := range in.Args {
				total += int(p.cost[arg])
			}
		}
		for _, values := range [...][]ir.Value{in.Params, in.Results} {
			for _, v := range values {
				if !p.group.Uniform(v) {
					p.cost[v] = uint8(min(total, maxRecomputed+1))
				}
			}
		}
	})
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
