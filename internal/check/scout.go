package check

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/internal/interp"
)

// Most releases are read soon or never, but a run cannot tell which. So when they
// outgrow the budget, it is given up for a scout: a run that keeps no history, and
// notes the last workgroup to read each atomic object. The runs after that see the
// same execution on one thread, and forget a release once that workgroup has ended.

const readerBytes = 4

func (e entry) reader() uint32         { return binary.LittleEndian.Uint32(e) }
func (e entry) setReader(group uint32) { binary.LittleEndian.PutUint32(e, group) }

// fitSequences gives up a run that needs a scout, and reports whether it may go on.
func (m *monitor) fitSequences() bool {
	if m.outgrown = m.lastReaders == nil && m.window.pass == 0 && m.budget.needsScout(); m.outgrown {
		m.stop.Store(1)
	}
	return !m.outgrown
}

// nextScout reports whether the last run needed a scout or was one, and if so prepares for what follows.
func (d *dispatch) nextScout() bool {
	switch {
	case d.scouting:
		d.scouting = false
	case len(d.monitors) == 1 && d.monitors[0].outgrown:
		d.scouting, d.lastReaders = true, make(objects)
	default:
		return false
	}
	d.startOver()
	return true
}

// scout notes the objects that an atomic has read.
func (m *monitor) scout(w *interp.Wave, p *probe) {
	if !m.kinds[p.kind].reads {
		return
	}
	for b := range m.batches(w, p.in) {
		at := m.bindings[b.region]
		if at.memory == nil || at.memory.local || at.memory.ignored {
			continue
		}
		for _, address := range b.addresses {
			e, cost := m.lastReaders.insert(location{at.memory, at.offset + uint64(address)}, readerBytes)
			e.setReader(uint32(m.group))
			m.budget.lastReaders += cost
		}
	}
}

// sweep forgets the releases that no workgroup from this one on will read. It looks
// at all of them, so it waits until they have grown by enough to pay for that.
func (s *sequences) sweep(lastReaders objects, group uint32) {
	if s.budget.sequences <= s.swept+s.swept/8 {
		return
	}
	for mem, t := range s.objects {
		for l := range t.leaves() {
			s.budget.spendOnSequences(l.deleteFunc(func(address uint64, e entry) bool {
				last := lastReaders.find(location{mem, address})
				unread := last == nil || last.reader() < group
				if unread {
					s.leave(e.sequence().sender)
				}
				return unread
			}))
		}
	}
	s.swept = s.budget.sequences
}
