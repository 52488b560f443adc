package check

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// This file is the replay's side of instrument.Choices.

// joining is an invocation on its way from a branch to the end of a construct.
type joining struct {
	join       *ir.Instr
	invocation uint32
}

// steer keeps the poison of a branch's condition until its join.
func (s *poisonState) steer(w *interp.Wave, branch, join *ir.Instr) {
	if !s.has(branch.Args[0]) {
		return
	}
	w.Alert()
	for _, lane := range w.Lanes() {
		who := joining{join, uint32(w.Base()) + lane}
		if p := s.get(branch.Args[0], who.invocation); p.bits != 0 && s.steered[who].bits == 0 {
			p.branch = cmp.Or(p.branch, branch.Site)
			s.steered[who] = p
		}
	}
}

// join passes that poison on, as lanes leave a construct.
func (s *poisonState) join(w *interp.Wave, construct *ir.Instr, a *instrument.Assigned) {
	if a == nil || len(s.steered) == 0 {
		return
	}
	for _, lane := range w.Lanes() {
		invocation := uint32(w.Base()) + lane
		p := s.steered[joining{construct, invocation}].smear(ir.B32)
		if p.bits == 0 {
			continue
		}
		delete(s.steered, joining{construct, invocation})
		for _, v := range a.Results {
			s.set(w, v, invocation, s.get(v, invocation).or(p.smear(s.f.Type(v))))
		}
		for _, word := range a.Words {
			u, address := s.regions[word.Region], w.Get(word.Index, lane)*uint64(word.Stride)+w.Get(word.Offset, lane)+uint64(word.Disp)
			if address < uint64(s.f.Regions[word.Region].Size) {
				u.store(u.index(uint32(address), invocation), 4, p)
			}
		}
		for _, id := range a.Arrays {
			s.regions[id].unsetLanes(uint32(w.Base()), []uint32{lane})
			s.regions[id].steered[invocation] = p.origin
		}
	}
}
