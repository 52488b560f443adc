package check

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep/internal/ir"
)

// sequences holds what the release sequence of each atomic object passes on, as a
// list of messages. Lists are never modified, and equal ones are mostly stored once.
// So an object takes only its own entry if it relays what others have released, or
// if many invocations release alike. A list that is no longer wanted stays until the next census.
type sequences struct {
	tally *tally
	group uint64            // the one that is running
	lists map[*memory]*tree // of a head and a sender, by object

	postings  []posting // the first is none
	survivors uint32    // how many of those the last census left
	weight    int64     // the bytes that it found in them
	forgetful bool      // whether any head has been forgotten

	// These find the equal of what has been stored since the last census.
	numbers map[posting]uint32
	domains map[domains]*domains
}

// posting is a message, and the rest of its list.
type posting struct {
	view     view
	audience audience
	own      uint32
	group    uint32 // of the sender, unless that does not matter
	next     uint32
}

const (
	listBytes    = 6
	postingBytes = int64(unsafe.Sizeof(posting{}))
	domainsBytes = int64(unsafe.Sizeof(domains{}))
	// mapOverhead is about how many times the size of its keys a map takes, at most.
	mapOverhead = 3

	// forgotten is the head of a list that was dropped in the hope that nobody would read it.
	forgotten = math.MaxUint32
)

func (e entry) sender() uint32              { return uint32(binary.LittleEndian.Uint16(e[4:])) }
func (e entry) setSender(invocation uint32) { binary.LittleEndian.PutUint16(e[4:], uint16(invocation)) }

// location is the place of an atomic object.
type location struct {
	memory  *memory
	address uint64
}

// lasts reports whether later workgroups can acquire what is released through m at some scope.
func (m *memory) lasts(scope ir.Scope) bool { return scope == ir.ScopeDevice && !m.local }

func newSequences(t *tally) sequences {
	return sequences{
		tally: t, lists: make(map[*memory]*tree), postings: make([]posting, 1),
		numbers: make(map[posting]uint32), domains: make(map[domains]*domains),
	}
}

func (s *sequences) find(at location) entry {
	t := s.lists[at.memory]
	if t == nil {
		return nil
	}
	l := t.leaf(at.address)
	return l.find(at.address)
}

func (s *sequences) forgot(at location) bool {
	if !s.forgetful {
		return false
	}
	e := s.find(at)
	return e != nil && e.head() == forgotten
}

// current returns a list without the messages for finished workgroups, which are at its front.
func (s *sequences) current(mem *memory, n uint32) uint32 {
	for n != 0 && !mem.lasts(s.postings[n].audience.scope) && s.postings[n].group != uint32(s.group) {
		n = s.postings[n].next
	}
	return n
}

// get appends to box what an object passes on to the running workgroup, which must not
// be forgotten. If any of that has accesses of the sender's own, it also says who that is.
func (s *sequences) get(box []message, at location) (_ []message, sender invocations) {
	e := s.find(at)
	if e == nil {
		return box, sender
	}
	for n := s.current(at.memory, e.head()); n != 0; n = s.postings[n].next {
		p := &s.postings[n]
		if box = append(box, message{p.audience, allClasses, p.own, p.view}); p.own != 0 {
			sender = invocations{uint64(p.group), e.sender(), e.sender() + 1}
		}
	}
	return box, sender
}

// set is the inverse of get, for a sender of the running workgroup.
func (s *sequences) set(at location, box []message, sender uint32) {
	var head uint32
	for _, lasting := range []bool{true, false} {
		for _, m := range slices.Backward(box) {
			if lasting != at.memory.lasts(m.audience.scope) {
				continue
			}
			p := posting{view: m.view, audience: m.audience, own: m.own, next: head}
			if !lasting || m.own != 0 {
				p.group = uint32(s.group)
			}
			head = s.number(p)
		}
	}
	t := s.lists[at.memory]
	if t == nil {
		t = new(tree)
		t.init(at.memory.size, listBytes)
		s.lists[at.memory] = t
	}
	e, cost := t.insert(at.address)
	e.setHead(head)
	e.setSender(sender)
	s.tally.add(cost)
}

// number finds or stores a posting.
func (s *sequences) number(p posting) uint32 {
	for c := range p.view.clocks() {
		c.settle()
	}
	if d := p.view.domains; d != nil {
		if p.view.domains = s.domains[*d]; p.view.domains == nil {
			p.view.domains, s.domains[*d] = d, d
			s.tally.add(mapOverhead * domainsBytes)
		}
	}
	n, ok := s.numbers[p]
	if !ok {
		n, s.postings = uint32(len(s.postings)), append(s.postings, p)
		s.numbers[p] = n
		s.tally.add((1 + mapOverhead) * postingBytes)
	}
	return n
}

// end ends the sequence of an object.
func (s *sequences) end(at location) { clear(s.find(at)) }

// overwrite ends those of the objects that a plain store touches.
func (s *sequences) overwrite(at location, size uint32) {
	end, step := at.address+uint64(size), uint64(1)<<at.memory.atomicShift
	for at.address &^= step - 1; at.address < end; at.address += step {
		s.end(at)
	}
}

// collect drops what nobody can receive, and starts a census with the rest. If
// forget is set, it also drops the lists that have not changed since the last one.
func (s *sequences) collect(c *census, forget bool) {
	postings, moved := make([]posting, 1), make([]uint32, len(s.postings))
	var move func(n uint32) uint32
	move = func(n uint32) uint32 {
		if p := s.postings[n]; n != 0 && moved[n] == 0 {
			p.next = move(p.next)
			moved[n], postings = uint32(len(postings)), append(postings, p)
			c.view(p.view)
		}
		return moved[n]
	}
	var entries int64
	for mem, t := range s.lists {
		entries += t.deleteFunc(func(e entry) bool {
			if e.head() == forgotten {
				return false
			}
			n := s.current(mem, e.head())
			if forget && n != 0 && n < s.survivors {
				n, s.forgetful = forgotten, true
			} else {
				n = move(n)
			}
			e.setHead(n)
			return n == 0
		})
	}
	c.bytes += int64(cap(postings))*postingBytes + int64(len(c.domains))*domainsBytes
	s.weight, c.bytes = c.bytes, c.bytes+entries
	s.postings, s.survivors = postings, uint32(len(postings))
	s.numbers, s.domains = make(map[posting]uint32), make(map[domains]*domains)
}
