package check

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// Speculation asks what a branch on poison decides for one invocation. It is abstract
// interpretation on known bits, from the state that the invocation has at the branch. A
// test that is known goes one way, any other goes both, and paths merge where they reach
// the same label. It ends at the join: the first label that all paths are bound for.
//
//	for k := range count {
//		if unset { break }       // the join is the end of the loop
//		if i < n { out[i] = k }  // an effect, unless i ≥ n in this invocation
//	}
//
// Every execution that the unset bits could give is one of those paths. So if none has an
// effect, they can differ only in the bits that are unknown at the join. Nothing real is
// changed, and the faults of a path are not looked for.

// A loop is unrolled while the fuel lasts, an instruction to a unit, and then widened to a
// fixed point, which forgets its counter. The first try also widens a loop that no known test
// could end, since only the fuel would. If that then seems to have an effect, a second,
// with less fuel, does not. Nested fixed points can take exponential time, so past an overdraft
// the answer is an effect.
const firstFuel, secondFuel, overdraft = 1 << 20, 1 << 16, 1 << 22

// partial is a value of which some bits are unknown.
type partial struct{ value, unknown uint64 }

// merge returns what covers both.
func (a partial) merge(b partial) partial {
	return partial{a.value, a.unknown | b.unknown | (a.value ^ b.value)}
}

func (a partial) least() uint64    { return a.value &^ a.unknown }
func (a partial) greatest() uint64 { return a.value | a.unknown }

// label is where a terminator leads: to the end of a construct, or to the top of a loop.
type label struct {
	construct *ir.Instr
	repeats   bool
}

func labelOf(terminator *ir.Instr) label {
	return label{terminator.Target, terminator.Op == ir.OpRepeat}
}

// values returns those that its terminators set.
func (l label) values() []ir.Value {
	if l.repeats {
		return l.construct.Params
	}
	return l.construct.Results
}

// arrival covers the paths that have reached a label.
type arrival struct {
	label
	args   []partial
	stores overlay
}

// speculator serves the invocations of one monitor.
type speculator struct {
	m        *monitor
	nestings map[*ir.Instr]nesting
	// In SSA no two paths define the same value, so they share these. A value
	// that has not been defined in this try is as the invocation has it.
	values  []partial
	defined []uint64
	tries   uint64

	wave       *interp.Wave
	lane       uint32
	pending    []*arrival // one for each label that some path has reached and not passed
	fuel       int
	isHasty    bool    // whether this is the first try
	hasHurried bool    // whether that has widened a loop early
	isCounted  bool    // whether a known test could have ended this iteration of the innermost loop
	company    company // that a subgroup operation could have here
	speculation
}

// speculation is what the paths from a branch come to. If one has an effect, the rest means nothing.
type speculation struct {
	hasEffect bool
	join      *arrival       // which has no construct if no path gets as far
	shared    []sharedAccess // that could race
	meets     company        // in subgroup operations
}

// company is a set of a subgroup's lanes. Each includes those before it.
type company uint8

const (
	noLanes company = iota
	lanesAtBranch
	wholeSubgroup
)

// speculate follows both ways of a branch.
func (m *monitor) speculate(w *interp.Wave, lane uint32, branch *ir.Instr) speculation {
	if n := m.f.NumValues(); m.steering.speculator == nil {
		m.steering.speculator = &speculator{m: m, nestings: m.nestings(), values: make([]partial, n), defined: make([]uint64, n)}
	}
	s := m.steering.speculator
	s.wave, s.lane = w, lane
	if s.try(branch, firstFuel, true); s.hasEffect && s.hasHurried {
		s.try(branch, secondFuel, false)
	}
	return s.speculation
}

func (s *speculator) try(branch *ir.Instr, fuel int, isHasty bool) {
	s.tries++
	s.pending, s.fuel, s.isHasty, s.hasHurried = s.pending[:0], fuel, isHasty, false
	s.speculation = speculation{}
	if s.toJoin(branch); len(s.pending) > 0 {
		s.join = s.pending[0]
	} else {
		s.join = new(arrival)
	}
}

// toJoin works outwards from a branch. Only the labels of the constructs around it stay pending.
func (s *speculator) toJoin(branch *ir.Instr) {
	s.company = lanesAtBranch
	s.branch(branch, nil)
	s.company = wholeSubgroup
	for in := branch; len(s.pending) > 1 && !s.hasEffect; in = s.nestings[in].parent {
		if in.Op == ir.OpLoop {
			s.iterate(in)
		}
		if len(s.pending) > 1 {
			if a := s.take(label{construct: in}); a != nil {
				s.body(s.nestings[in].rest, s.pass(a))
			}
		}
	}
}

// body runs one path until it has reached its labels.
func (s *speculator) body(body []*ir.Instr, stores overlay) {
	for _, in := range body {
		if s.fuel--; s.fuel < -overdraft {
			s.hasEffect = true
		}
		switch op := in.Op; {
		case s.hasEffect:
			return
		case op.IsConstruct():
			a := s.construct(in, stores)
			if a == nil {
				return
			}
			stores = s.pass(a)
		case op.IsTerminator():
			s.arrive(labelOf(in), in.Args, stores)
		case op.IsArithmetic(), op == ir.OpTaint:
			s.set(in.Result(), s.evaluate(in))
		case op == ir.OpStore:
			s.store(in, &stores)
		case op.IsSubgroup() && op != ir.OpSubgroupBarrier:
			s.meets = s.company
			for _, v := range in.Results {
				s.set(v, partial{unknown: ir.B32.Mask()})
			}
		case instrument.HasEffect(in):
			s.hasEffect = true
		case op == ir.OpLoad:
			s.load(in, stores)
		case op == ir.OpReset:
			size := uint64(s.m.f.Regions[in.Imm].Size)
			s.forget(&stores, extent{region: ir.RegionID(in.Imm), end: size, regionSize: size})
		}
	}
}

// construct returns what reaches the end of one, or nil.
func (s *speculator) construct(in *ir.Instr, stores overlay) *arrival {
	switch in.Op {
	case ir.OpIf:
		s.branch(in, stores)
	case ir.OpBlock:
		s.body(in.Body, stores)
	case ir.OpLoop:
		s.arrive(label{in, true}, in.Args, stores)
		s.iterate(in)
	}
	return s.take(label{construct: in})
}

func (s *speculator) branch(in *ir.Instr, stores overlay) {
	cond := s.get(in.Args[0])
	s.isCounted = s.isCounted || cond.unknown == 0 && s.defined[in.Args[0]] == s.tries && s.nestings[in].endsLoop
	switch {
	case cond.unknown != 0:
		s.body(in.Body, s.clone(stores))
		s.body(in.Else, stores)
	case cond.value != 0:
		s.body(in.Body, stores)
	default:
		s.body(in.Else, stores)
	}
}

// iterate runs a loop until no path repeats it with anything new.
func (s *speculator) iterate(loop *ir.Instr) {
	top, outer := label{loop, true}, s.isCounted
	var seen *arrival // since the widening began
	s.isCounted = true
	for a := s.take(top); a != nil && s.m.stop.Load() == 0; a = s.take(top) {
		if seen != nil && !s.merge(seen, a) {
			break
		}
		if hurries := s.isHasty && !s.isCounted; seen == nil && (hurries || s.fuel <= 0) {
			seen, s.hasHurried = a, s.hasHurried || hurries
		}
		if s.isCounted = false; seen != nil {
			a = &arrival{top, seen.args, s.clone(seen.stores)}
		}
		s.body(loop.Body, s.pass(a))
	}
	s.isCounted = outer
}

// arrive ends a path at a label.
func (s *speculator) arrive(at label, args []ir.Value, stores overlay) {
	a := &arrival{at, make([]partial, len(args)), stores}
	for i, v := range args {
		a.args[i] = s.get(v)
	}
	if earlier := s.take(at); earlier != nil {
		s.merge(a, earlier)
	}
	s.pending = append(s.pending, a)
}

// take removes what is pending at a label, and returns it or nil.
func (s *speculator) take(at label) *arrival {
	for i, a := range slices.Backward(s.pending) {
		if a.label == at {
			s.pending = slices.Delete(s.pending, i, i+1)
			return a
		}
	}
	return nil
}

// pass starts the path that goes on from a label.
func (s *speculator) pass(a *arrival) overlay {
	for i, v := range a.values() {
		s.set(v, a.args[i])
	}
	return a.stores
}

// merge makes a cover b too, and reports whether that has changed it.
func (s *speculator) merge(a, b *arrival) (changed bool) {
	cover := func(x, y partial) partial {
		both := x.merge(y)
		changed = changed || both != x
		return both
	}
	for i, x := range a.args {
		a.args[i] = cover(x, b.args[i])
	}
	for at, x := range a.stores {
		a.stores[at] = cover(x, s.cell(b.stores, at))
	}
	for at, y := range b.stores {
		a.stores.set(at, cover(s.cell(a.stores, at), y))
	}
	s.fuel -= len(a.stores) / cellsToAUnit
	return changed
}

func (s *speculator) clone(stores overlay) overlay {
	s.fuel -= len(stores) / cellsToAUnit
	return maps.Clone(stores)
}

func (s *speculator) get(v ir.Value) partial {
	if s.defined[v] == s.tries {
		return s.values[v]
	}
	// Some path from the branch reads it, so its register is live.
	return s.m.poison.partial(s.wave, v, s.lane)
}

func (s *speculator) set(v ir.Value, x partial) { s.values[v], s.defined[v] = x, s.tries }

// evaluate returns the result of arithmetic or an OpTaint.
func (s *speculator) evaluate(in *ir.Instr) partial {
	var x, unknown [3]uint64
	for i, v := range in.Args {
		arg := s.get(v)
		x[i], unknown[i] = arg.value, arg.unknown
	}
	result := partial{value: evaluate(s.m.f, in, x)}
	if in.Op == ir.OpTaint || unknown != [3]uint64{} {
		result.unknown = s.m.poison.result(in, [3]poison{{bits: unknown[0]}, {bits: unknown[1]}, {bits: unknown[2]}}, x).bits
	}
	return result
}
