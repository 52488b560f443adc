package race

import "github.com/lockstep/lockstep/internal/ir"

// object is the place of an atomic object.
type object struct {
	*shadow
	address uint64
}

// sequence is what the release sequence of an object passes on to an atomic that reads it.
type sequence struct {
	messages []message
	group    uint32 // of the invocation that added to it last
	sender   uint32
}

// outlastsWorkgroup reports whether later workgroups can acquire what is released through s at some scope.
func (s *shadow) outlastsWorkgroup(scope ir.Scope) bool { return scope == ir.ScopeDevice && !s.Local }

// slot returns where the object's sequence is kept, or nil if its page has none.
func (at object) slot() **sequence {
	if p := at.pages[at.address/pageBytes]; p != nil && p.sequences != nil {
		return &p.sequences[at.address%pageBytes>>at.AtomicGranule]
	}
	return nil
}

// released appends to messages what an object passes on to a workgroup. If any of
// that has accesses of the sender's own, it also says who that is.
func (at object) released(messages []message, group uint64) (_ []message, sender invocations) {
	slot := at.slot()
	if slot == nil || *slot == nil {
		return messages, sender
	}
	s := *slot
	for _, m := range s.messages {
		if s.group != uint32(group) && !at.outlastsWorkgroup(m.audience.scope) {
			continue
		}
		if messages = append(messages, m); m.own != 0 {
			sender = invocations{uint64(s.group), s.sender, s.sender + 1}
		}
	}
	return messages, sender
}

// setReleased is the inverse of released.
func (at object) setReleased(messages []message, sender invocations) {
	if p := at.page(at.address); p.sequences == nil {
		p.sequences, at.hasSequences = make([]*sequence, pageBytes>>at.AtomicGranule), true
	}
	slot := at.slot()
	if *slot == nil {
		*slot = new(sequence)
	}
	for _, m := range messages {
		for c := range m.view.clocks() {
			c.settle()
		}
	}
	**slot = sequence{append((*slot).messages[:0], messages...), uint32(sender.group), sender.first}
}

// endSequences ends those of the objects that a store touches.
func (s *shadow) endSequences(address uint64, bytes uint32) {
	end, step := address+uint64(bytes), uint64(1)<<s.AtomicGranule
	for address &^= step - 1; address < end; address += step {
		if slot := (object{s, address}).slot(); slot != nil {
			*slot = nil
		}
	}
}
