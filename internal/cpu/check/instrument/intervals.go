package instrument

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
)

// intervals divides a kernel at the barriers that order workgroup memory. Points
// with a path between them that passes no such barrier are in one interval.
type intervals struct {
	model   *race.Model
	usage   race.Usage        // of all workgroup memory
	parents []int             // a disjoint-set forest
	heads   map[*ir.Instr]int // where each loop starts
	ends    map[*ir.Instr]int // where each construct ends

	accesses []*ir.Instr
	places   []int // of the accesses
}

// QuietLoads returns the loads of workgroup memory that cannot race, because
// nothing writes their region in their interval. Tiled kernels do little else.
func QuietLoads(f *ir.Func, model *race.Model) map[*ir.Instr]bool {
	s := intervals{model: model, usage: race.Unused, heads: make(map[*ir.Instr]int), ends: make(map[*ir.Instr]int)}
	for _, k := range model.Kinds {
		if k.Space == ir.Workgroup {
			s.usage = s.usage.With(k.Usage())
		}
	}
	s.body(f.Body, s.fresh())

	type target struct {
		interval int
		region   ir.RegionID // zero stands for any
	}
	written := make(map[target]bool)
	for i, in := range s.accesses {
		if in.Op != ir.OpLoad {
			written[target{s.find(s.places[i]), model.KindOf(in).Region}] = true
		}
	}
	quiet := make(map[*ir.Instr]bool)
	for i, in := range s.accesses {
		interval, region := s.find(s.places[i]), model.KindOf(in).Region
		quiet[in] = region != 0 && !written[target{interval, region}] && !written[target{interval, 0}]
	}
	return quiet
}

func (s *intervals) fresh() int {
	s.parents = append(s.parents, len(s.parents))
	return len(s.parents) - 1
}

func (s *intervals) find(i int) int {
	for s.parents[i] != i {
		s.parents[i] = s.parents[s.parents[i]]
		i = s.parents[i]
	}
	return i
}

func (s *intervals) body(body []*ir.Instr, here int) {
	for _, in := range body {
		switch {
		case in.Op.IsConstruct():
			s.heads[in], s.ends[in] = here, s.fresh()
			s.body(in.Body, here)
			s.body(in.Else, here)
			here = s.ends[in]
		case in.Op == ir.OpExit:
			s.parents[s.find(here)] = s.find(s.ends[in.Target])
		case in.Op == ir.OpRepeat:
			s.parents[s.find(here)] = s.find(s.heads[in.Target])
		case in.Op == ir.OpBarrier && s.model.Orders(in, 0, s.usage):
			here = s.fresh()
		case in.Op.IsAccess() && in.Access.Space == ir.Workgroup:
			s.accesses, s.places = append(s.accesses, in), append(s.places, here)
		}
	}
}

// findCoveredLoads takes as quiet each load of a body that a plain store to the same
// bytes is sure to accompany, as in x[i] += y. Whatever races with the one races with the other.
func (p *pass) findCoveredLoads(body []*ir.Instr) {
	type target struct {
		at                  ir.Address
		stride, disp, bytes uint32
	}
	targetOf := func(in *ir.Instr) target {
		return target{addressOf(in), in.Access.Stride, in.Access.Disp, uint32(in.Elements()) * uint32(in.Access.Size)}
	}
	var stored map[target]bool
	for _, in := range slices.Backward(body) {
		switch {
		case in.Op == ir.OpStore && in.Access.Flags&ir.Atomic == 0:
			if stored == nil {
				stored = make(map[target]bool)
			}
			stored[targetOf(in)] = true
		case in.Op == ir.OpLoad && stored[targetOf(in)]:
			p.quiet[in] = true
		case in.Op.IsConstruct() || in.Op == ir.OpBarrier || in.Op == ir.OpSubgroupBarrier:
			stored = nil
		}
	}
}
