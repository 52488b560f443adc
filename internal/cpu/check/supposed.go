package check

import (
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// Speculation takes Workgroup memory for the invocation's own. That is right only if its
// accesses would not race, so the race detector hears of them as if they were real.

// sharedAccess is one that speculation makes to Workgroup memory.
type sharedAccess struct {
	in *ir.Instr
	cell
}

// supposedWord is a word that an invocation has accessed at a site in speculation, and not since for real.
type supposedWord struct {
	kind             *race.Kind
	invocation, word uint32
}

// suppose tells the race detector what a lane might do, if the poison with some origin had it so.
func (m *monitor) suppose(w *interp.Wave, lane uint32, accesses []sharedAccess, cause origin) {
	blame := &poison{1, cause}
	for _, a := range accesses {
		b, kind := &m.batch, m.model.KindOf(a.in)
		*b = batch{in: a.in, region: a.region, base: uint32(w.Base()), lanes: []uint32{lane}, addresses: []uint32{a.address}, elements: uint32(a.in.Elements())}
		b.eachWord(kind, func(at supposedWord) { m.steering.supposed[at] = blame })
		if located := m.locate(b, kind); located != nil && m.detects(w) {
			m.detector.Access(located, nil)
		}
	}
}

// confirm comes before the race detector hears of a real access.
func (m *monitor) confirm(b *batch, kind *race.Kind) {
	if len(m.steering.supposed) > 0 && kind.Space == ir.Workgroup {
		b.eachWord(kind, func(at supposedWord) { delete(m.steering.supposed, at) })
	}
}

func (b *batch) eachWord(kind *race.Kind, visit func(supposedWord)) {
	for i, address := range b.addresses {
		for word := address / 4; 4*word < address+b.bytes(); word++ {
			visit(supposedWord{kind, b.base + b.lanes[i], word})
		}
	}
}

// blamesBranch reports whether one side of a race is only supposed, and then makes a finding of its cause.
func (m *monitor) blamesBranch(kind *race.Kind, invocation uint32, address uint64) bool {
	cause := m.steering.supposed[supposedWord{kind, invocation, uint32(address / 4)}]
	if cause != nil && cause.bits != 0 {
		m.poisoned(m.batch.in, m.invocation(invocation), cause.origin, wouldRace)
		cause.bits = 0 // so that it counts once
	}
	return cause != nil
}
