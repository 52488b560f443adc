package check

import "github.com/lockstep/lockstep/internal/ir"

// sharing is what a barrier needs to order the accesses to some memory in a workgroup.
type sharing uint8

const (
	coherent   sharing = iota // a release and an acquire
	incoherent                // those, making writes available and visible
	private                   // none will do
)

func (k *kind) sharing() sharing {
	switch {
	case k.private:
		return private
	case k.scope < ir.ScopeWorkgroup:
		return incoherent
	}
	return coherent
}

// orders reports whether a barrier orders all accesses to some memory that are
// before it with all that are after it, among the invocations that meet there.
// Each has released the classes in fenced since its last access.
func (p *plan) orders(barrier *ir.Instr, fenced, classes ir.Classes, s sharing) bool {
	var own ir.Semantics
	if a := barrier.Access; a.Scope >= executionScope(barrier) && classes&^a.Classes == 0 {
		own = p.semantics(a)
	}
	if s == coherent {
		return (own&ir.Release != 0 || classes&^fenced == 0) && (own&ir.Acquire != 0 || !p.options.Strict)
	}
	return s == incoherent && own == ir.Acquire|ir.Release|ir.MakeAvailable|ir.MakeVisible
}

// intervals divides a kernel at the barriers that order workgroup memory. Points
// with a path between them that passes no such barrier are in one interval.
type intervals struct {
	*plan
	sharing sharing
	parents []int             // a disjoint-set forest
	heads   map[*ir.Instr]int // where each loop starts
	ends    map[*ir.Instr]int // where each construct ends

	accesses []*ir.Instr
	places   []int // of the accesses
}

// quietLoads returns the loads of workgroup memory that cannot race, because
// nothing writes their region in their interval. Tiled kernels do little else.
func (p *plan) quietLoads() map[*ir.Instr]bool {
	s := intervals{plan: p, heads: make(map[*ir.Instr]int), ends: make(map[*ir.Instr]int)}
	for _, k := range p.kinds {
		if k.space == ir.Workgroup {
			s.sharing = max(s.sharing, k.sharing())
		}
	}
	s.body(p.f.Body, s.fresh())

	type target struct {
		interval int
		region   ir.RegionID // zero stands for any
	}
	written := make(map[target]bool)
	for i, in := range s.accesses {
		if in.Op != ir.OpLoad {
			written[target{s.find(s.places[i]), p.classify(in).region}] = true
		}
	}
	quiet := make(map[*ir.Instr]bool)
	for i, in := range s.accesses {
		interval, region := s.find(s.places[i]), p.classify(in).region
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
		case in.Op == ir.OpBarrier && s.orders(in, 0, ir.ClassWorkgroup, s.sharing):
			here = s.fresh()
		case in.Op.IsAccess() && in.Access.Space == ir.Workgroup:
			s.accesses, s.places = append(s.accesses, in), append(s.places, here)
		}
	}
}
