package check

import (
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// Idle lanes often branch on unset data or look it up in a table, and then store nothing.
// So where poison steers an invocation but no other could tell, it passes to what it has
// decided. If some of that matters in the end, the finding is at the place that it steered.

// joining is an invocation on its way from a branch on poison to the join.
type joining struct {
	*arrival
	cause origin
}

// steering returns the origin of what poison decides at in.
func (o origin) steering(in *ir.Instr) origin {
	o.copied, o.witness = false, witness{isLost: true}
	if o.steered == 0 {
		o.steered, o.steeredAddress = in.Site, in.Op.IsAccess()
	}
	return o
}

// steer runs before an If. One before the join needs nothing, as speculation has been both its ways.
func (m *monitor) steer(w *interp.Wave, branch *ir.Instr) {
	s := &m.poison
	if !s.has(branch.Args[0]) {
		return
	}
	w.Alert()
	for _, lane := range w.Lanes() {
		who := uint32(w.Base()) + lane
		p := s.get(branch.Args[0], who)
		if p.bits == 0 || s.isJoining(who) {
			continue
		}
		paths := m.speculate(w, lane, branch, true)
		isDoubtful := paths.hasEffect && paths.hasWidened
		if isDoubtful {
			if m.findings.has(m.keyOfPoison(branch, p.origin)) {
				continue
			}
			paths = m.speculate(w, lane, branch, false)
		}
		if !paths.hasEffect {
			s.joining[who] = joining{paths.join, p.steering(branch)}
		} else if f := m.poisoned(branch, m.invocation(who), p.origin, decidesBranch); isDoubtful {
			f.count-- // or the count would depend on the threads, each of which is thorough until it has a finding
		}
	}
}

func (s *poisonState) isJoining(invocation uint32) bool { return s.joining[invocation].arrival != nil }

// join follows a terminator. In the lanes that have come to their joins, it poisons all that the branch could have changed.
func (s *poisonState) join(w *interp.Wave, at label) {
	if len(s.joining) == 0 {
		return
	}
	for _, lane := range w.Lanes() {
		who := uint32(w.Base()) + lane
		j := s.joining[who]
		if j.arrival == nil || j.label != at {
			continue
		}
		delete(s.joining, who)
		for i, v := range at.values() {
			s.set(w, v, who, s.get(v, who).or(poison{j.args[i].unknown, j.cause}))
		}
		for c, x := range j.stores {
			s.regions[c.region].add(c.address, who, cellSize(s.f.Regions[c.region].Space), poison{x.unknown, j.cause})
		}
	}
}

// extent is the bytes that one lane of an access could reach.
type extent struct {
	region                 ir.RegionID
	first, end, regionSize uint64
	isKnown                bool // whether there is only one address
}

func (m *monitor) extentOf(in *ir.Instr, get func(ir.Value) partial) extent {
	a, region, index, offset := in.Access, get(in.Args[ir.ArgRegion]), get(in.Args[ir.ArgIndex]), get(in.Args[ir.ArgOffset])
	e := extent{
		region:  ir.RegionID(region.value),
		first:   a.Address(index.least(), offset.least()),
		end:     a.Address(index.greatest(), offset.greatest()) + uint64(in.Elements())*uint64(a.Size),
		isKnown: region.unknown|index.unknown|offset.unknown == 0,
	}
	e.regionSize = regionSize(m.f, &m.job, a.Space, e.region)
	return e
}

// toleratesStrays reports whether an access may rightly leave its region.
func (m *monitor) toleratesStrays(a *ir.Access) bool {
	return m.job.Robust || a.Flags&ir.Discardable != 0
}

// steerAccess follows what an access does with poison, in the lanes where that decides its address.
// Other invocations can tell if it changes their memory, or if garbage would take it astray.
func (m *monitor) steerAccess(w *interp.Wave, in *ir.Instr) {
	s, a := &m.poison, in.Access
	isOwn := a.Space == ir.Private || in.Op == ir.OpLoad && a.Flags&ir.Atomic == 0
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
		if !isOwn || a.Flags&ir.InBounds == 0 && !s.isJoining(who) && m.wouldStray(w, lane, in) {
			m.poisoned(in, m.invocation(who), p.origin, decidesAddress)
			continue
		}
		for _, v := range in.Results {
			s.set(w, v, who, poison{1<<(8*a.Size) - 1, p.steering(in)})
		}
		if in.Op == ir.OpStore {
			at := m.extentOf(in, func(v ir.Value) partial { return s.partial(w, v, lane) })
			for word := at.first &^ 3; word < min(at.end, at.regionSize); word += 4 {
				s.regions[at.region].add(uint32(word), who, 4, poison{ir.B32.Mask(), p.steering(in)})
			}
		}
	}
}
