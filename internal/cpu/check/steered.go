package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// Idle lanes often branch on unset data or look it up in a table, and then store nothing.
// So where poison steers an invocation but no other could tell, it passes to what it has
// decided. If some of that matters in the end, the finding is at the place that it steered.

// steeringState is of one workgroup, so that findings do not depend on which thread has it.
type steeringState struct {
	speculator *speculator              // nil until a branch has poison
	joining    map[uint32]joining       // by invocation
	matters    map[*ir.Instr]bool       // the branches that have been reported
	supposed   map[supposedWord]*poison // with its cause
}

// joining is an invocation on its way from a branch on poison to the join.
type joining struct {
	*arrival
	cause origin
}

func newSteeringState() steeringState {
	return steeringState{joining: make(map[uint32]joining), matters: make(map[*ir.Instr]bool), supposed: make(map[supposedWord]*poison)}
}

func (s *steeringState) reset() {
	clear(s.joining)
	clear(s.matters)
	clear(s.supposed)
}

func (s *steeringState) isJoining(invocation uint32) bool {
	return s.joining[invocation].arrival != nil
}

// deciding returns the origin of what poison decides, when an invocation runs in.
func (o origin) deciding(in *ir.Instr, invocation uint32) origin {
	o.copied, o.witness = false, witness{isLost: true}
	if o.decided.site == 0 {
		o.decided = decision{in.Site, uint16(invocation), in.Op.IsAccess()}
	}
	return o
}

// steer runs before an If. One before the join needs nothing, as speculation has been both its ways.
func (m *monitor) steer(w *interp.Wave, branch *ir.Instr) {
	if !m.poison.has(branch.Args[0]) {
		return
	}
	w.Alert()
	for first, lanes := range clusters(w.Lanes(), m.f.SubgroupSize) {
		m.steerSubgroup(w, branch, first, lanes)
	}
}

// steerSubgroup does the active lanes of the one that starts at lane first.
//
// Speculation takes the result of a subgroup operation for unknown. That covers each lane
// that could take part, if they all speculate from this branch to the same join.
func (m *monitor) steerSubgroup(w *interp.Wave, branch *ir.Instr, first uint32, lanes []uint32) {
	type steeredLane struct {
		lane  uint32
		cause origin
		speculation
	}
	s, base := &m.steering, uint32(w.Base())
	var steered []steeredLane
	for _, lane := range lanes {
		p := m.poison.get(branch.Args[0], base+lane)
		if p.bits == 0 || s.isJoining(base+lane) {
			continue
		}
		// In a loop, a branch that matters would be speculated to the end in each iteration.
		paths := speculation{hasEffect: true}
		if !s.matters[branch] {
			paths = m.speculate(w, lane, branch)
		}
		s.matters[branch], steered = paths.hasEffect, append(steered, steeredLane{lane, p.origin, paths})
	}
	covered := noLanes
	if len(steered) == len(lanes) && !slices.ContainsFunc(steered, func(l steeredLane) bool { return l.hasEffect || l.join.label != steered[0].join.label }) {
		if covered = lanesAtBranch; len(lanes) == min(int(m.f.SubgroupSize), m.f.Invocations()-int(base+first)) {
			covered = wholeSubgroup
		}
	}
	for _, l := range steered {
		if who := base + l.lane; l.hasEffect || l.meets > covered {
			s.matters[branch] = true
			m.poisoned(branch, m.invocation(who), l.cause, decidesBranch)
		} else {
			s.joining[who] = joining{l.join, l.cause.deciding(branch, who)}
			m.suppose(w, l.lane, l.shared, s.joining[who].cause)
		}
	}
}

// join follows a terminator. In the lanes that have come to their joins, it poisons all that the branch could have changed.
func (m *monitor) join(w *interp.Wave, at label) {
	if len(m.steering.joining) == 0 {
		return
	}
	s := &m.poison
	for _, lane := range w.Lanes() {
		who := uint32(w.Base()) + lane
		j := m.steering.joining[who]
		if j.arrival == nil || j.label != at {
			continue
		}
		delete(m.steering.joining, who)
		for i, v := range at.values() {
			s.set(w, v, who, s.get(v, who).or(poison{j.args[i].unknown, j.cause}))
		}
		for c, x := range j.stores {
			s.regions[c.region].add(c.address, who, cellSize(s.f.Regions[c.region].Space), poison{x.unknown, j.cause})
		}
	}
}

// steerAccess follows what an access does with poison, in the lanes where that decides its address.
// Other invocations can tell if it changes their memory, or if garbage would take it astray.
func (m *monitor) steerAccess(w *interp.Wave, in *ir.Instr) {
	s, a := &m.poison, in.Access
	for _, lane := range w.Lanes() {
		who := uint32(w.Base()) + lane
		var p poison
		for _, v := range in.Args[:ir.ArgData] {
			p = p.or(s.get(v, who))
		}
		if p.bits == 0 {
			continue
		}
		// Before a join, garbage may have gone the other way.
		if instrument.HasEffect(in) || !m.steering.isJoining(who) && m.wouldStray(w, lane, in) {
			m.poisoned(in, m.invocation(who), p.origin, decidesAddress)
			continue
		}
		for _, v := range in.Results {
			s.set(w, v, who, poison{1<<(8*a.Size) - 1, p.deciding(in, who)})
		}
		if in.Op == ir.OpStore {
			for c := range m.extentOf(in, func(v ir.Value) partial { return s.partial(w, v, lane) }).words {
				s.regions[c.region].add(c.address, who, 4, poison{ir.B32.Mask(), p.deciding(in, who)})
			}
		}
	}
}
