package mir

import "slices"

// maxCopies is the most cold sections that one instruction is copied into.
const maxCopies = 12

// section is the hot code, which is number zero, or a cold section. They are numbered as they begin.
type section struct {
	begin  int32 // its place in the order
	parent int32
	sunk   int32 // heads the list of the nodes that go to its start
}

// link is part of a list of numbers. Zero is the empty list.
type link struct{ item, next int32 }

// hot stands for any list of sections that includes the hot code, beside which the others do not matter.
const hot = -1

// sinker moves each pure instruction that only cold sections need to the start of
// each of them. Above all those are the masks and vectors of conditions and
// addresses that scalar code has found to be regular.
type sinker struct {
	*Builder
	links     paged[link]
	order     []int32 // of the nodes; zero where one has gone
	sections  []section
	sectionOf []int32 // by place in the order
	current   int32   // section, at the end of the order
	size      int     // of the code
}

func newSinker(b *Builder, size int) *sinker {
	s := &sinker{Builder: b, order: make([]int32, 0, size), sections: []section{{begin: -1}}, sectionOf: make([]int32, 0, size), size: size}
	s.links.add(link{})
	return s
}

func (s *sinker) push(head *int32, item int32) { *head = s.links.add(link{item, *head}) }

// add appends a node to the order.
func (s *sinker) add(i int32) {
	switch s.instr(i).Op {
	case OpColdBegin:
		s.sections = append(s.sections, section{begin: int32(len(s.order)), parent: s.current})
		s.current = int32(len(s.sections) - 1)
	case OpColdEnd:
		s.current = s.sections[s.current].parent
	}
	s.order, s.sectionOf = append(s.order, i), append(s.sectionOf, s.current)
}

func (s *sinker) sink() {
	users := make([]int32, s.regs.len) // the sections that read each register
	var targets []int32
	for at, i := range slices.Backward(s.order) {
		in := s.instr(i)
		targets = targets[:0]
		movable := users[in.Dst] != hot && s.reg(in.Dst).pure && in.Op != OpFixed
		for u := users[in.Dst]; movable && u != 0; u = s.links.at(u).next {
			to := s.links.at(u).item
			for int(s.sections[s.sections[to].parent].begin) >= at { // no further in than it must: the section may hold a loop
				to = s.sections[to].parent
			}
			if !slices.Contains(targets, to) {
				targets = append(targets, to)
			}
			movable = int(s.sections[to].begin) >= at && len(targets) <= maxCopies
		}
		if movable {
			s.order[at], s.size = 0, s.size-1+len(targets)
		} else {
			targets = append(targets[:0], s.sectionOf[at])
		}
		for _, to := range targets {
			for _, r := range in.reads() {
				switch head := &users[r]; {
				case r <= Context || *head == hot:
				case to == 0:
					*head = hot
				case s.links.at(*head).item != to:
					s.push(head, to)
				}
			}
			if movable {
				s.push(&s.sections[to].sunk, i)
			}
		}
	}
}

func (s *sinker) code() *Code {
	c := &Code{Instrs: make([]Instr, 0, s.size), NumLabels: len(s.flow.sources), regs: s.regs, reads: make([]uint8, s.regs.len)}
	var open []int32
	var waiting int32
	for at, i := range s.order {
		in := s.instr(i)
		if in.Op != OpLabel && in.Op != OpBind { // the phis of the section's label must be live first
			for ; waiting != 0; waiting = s.links.at(waiting).next {
				open = c.finish(s.instr(s.links.at(waiting).item), open)
			}
		}
		if in.Op == OpColdBegin {
			waiting = s.sections[s.sectionOf[at]].sunk
		}
		if in.Op != OpNop {
			open = c.finish(in, open)
		}
	}
	return c
}
