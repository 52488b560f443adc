package check

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep/internal/ir"
)

// sequences holds what each atomic object of the buffers releases to all
// workgroups. That may last as long as the dispatch, and no pass can do without it.
// So a release is kept in three parts, of which only the first is the object's own:
// a sequence, its sender, and their lineage.
type sequences struct {
	objects objects  // of sequences
	senders []sender // the first is none
	free    []uint32
	budget  *budget
	swept   int64 // what the budget had spent on sequences after the last sweep

	alone  lineage  // of the releases that know of no earlier workgroup
	heard  []uint32 // by local index, the sender that it last read from
	latest uint32   // the last sender that was not alone
}

// sequence is a sender's view from a workgroup, and the accesses of one invocation up to a time.
type sequence struct {
	sender, group, time uint32
	invocation          uint16
}

const sequenceBytes = 14

func (e entry) sequence() sequence {
	le := binary.LittleEndian
	return sequence{le.Uint32(e), le.Uint32(e[4:]), le.Uint32(e[8:]), le.Uint16(e[12:])}
}

func (e entry) setSequence(q sequence) {
	le := binary.LittleEndian
	le.AppendUint16(le.AppendUint32(le.AppendUint32(le.AppendUint32(e[:0], q.sender), q.group), q.time), q.invocation)
}

// sender is what releases know of their own workgroup. It does not say which that
// is, so all that have synchronised alike share one.
type sender struct {
	own     view       // as if of workgroup 0
	flushed flushTimes // or atRelease
	lineage *lineage
	users   int // sequences
}

// atRelease stands for the time of the sequence.
const atRelease = ^uint32(0)

// bytes allows for the spare capacity of senders.
func (s *sender) bytes() int64 { return int64(unsafe.Sizeof(*s))*5/4 + s.own.growthFrom(view{}) }

// lineage is what releases know of earlier workgroups. Workgroups run in order, so
// along a chain that only grows at the end: the view of the latest link, cut off at
// the workgroup of any other, is that one's too.
type lineage struct {
	view    view      // of the latest release
	group   uint32    // which made it
	senders [4]uint32 // its sender, and those before
	users   int       // senders
	bytes   int64     // an estimate, since clocks share their nodes
}

func newSequences(invocations int, b *budget) sequences {
	return sequences{objects: make(objects), senders: make([]sender, 1), heard: make([]uint32, invocations), budget: b}
}

func (s *sequences) find(at location) entry {
	if e := s.objects.find(at); e != nil && e.sequence().sender != 0 {
		return e
	}
	return nil
}

// get returns the release that an object passes on to an invocation, and who made it.
func (s *sequences) get(at location, reader uint32) (r release, who invocations, ok bool) {
	e := s.find(at)
	if e == nil {
		return r, who, false
	}
	q := e.sequence()
	from := &s.senders[q.sender]
	l := from.lineage
	if l != &s.alone {
		s.heard[reader] = q.sender
	}
	r = release{time: q.time, flushed: from.flushed.replace(atRelease, q.time), view: l.view}
	if q.group != l.group || q.sender != l.senders[0] {
		own := from.own.each(func(c *clock) *clock { return c.moved(0, q.group) })
		if r.view = own; l != &s.alone {
			r.view = l.view.each(func(c *clock) *clock { return c.before(q.group) })
			r.view.join(&own)
		}
	}
	return r, invocations{uint64(q.group), uint32(q.invocation), uint32(q.invocation) + 1}, true
}

// set is the inverse of get, as far as other workgroups can tell.
func (s *sequences) set(at location, r release, who invocations) {
	group := uint32(who.group)
	r.view.domains = r.view.domains.sharedIn(ir.ScopeDevice)
	for c := range r.view.pairs(view{}) {
		c.settle()
	}
	if r.time != 0 {
		r.flushed = r.flushed.replace(r.time, atRelease)
	}
	l := s.lineageOf(r.view, group, s.heard[who.first], s.latest)
	n := s.senderOf(l, &r, group)
	if l != &s.alone {
		s.latest = n
		grown := max(r.view.growthFrom(l.view), -l.bytes)
		l.bytes += grown
		s.budget.spendOnSequences(grown)
	}
	l.view, l.group = r.view, group
	s.senders[n].users++

	e, cost := s.objects.insert(at, sequenceBytes)
	s.budget.spendOnSequences(cost)
	s.leave(e.sequence().sender)
	e.setSequence(sequence{n, group, r.time, uint16(who.first)})
}

// lineageOf returns one that a view from a workgroup continues: that of one of some senders, or a new one.
func (s *sequences) lineageOf(v view, group uint32, senders ...uint32) *lineage {
	if v.agrees(view{}, group) {
		return &s.alone
	}
	for _, n := range senders {
		if l := s.senders[n].lineage; l != nil && l != &s.alone && v.agrees(l.view, l.group) {
			return l
		}
	}
	s.budget.spendOnSequences(int64(unsafe.Sizeof(lineage{})))
	return new(lineage)
}

// senderOf finds or makes the sender of a release from a workgroup, and puts it first in its lineage.
func (s *sequences) senderOf(l *lineage, r *release, group uint32) (n uint32) {
	i := slices.IndexFunc(l.senders[:], func(n uint32) bool {
		old := &s.senders[n]
		return old.lineage == l && old.flushed == r.flushed && r.view.knowsAlike(group, old.own, 0)
	})
	if i >= 0 {
		n = l.senders[i]
	} else {
		if i = len(l.senders) - 1; len(s.free) > 0 {
			n, s.free = s.free[len(s.free)-1], s.free[:len(s.free)-1]
		} else {
			n, s.senders = uint32(len(s.senders)), append(s.senders, sender{})
		}
		s.senders[n] = sender{own: r.view.each(func(c *clock) *clock { return c.moved(group, 0) }), flushed: r.flushed, lineage: l}
		l.users++
		s.budget.spendOnSequences(s.senders[n].bytes())
	}
	copy(l.senders[1:], l.senders[:i])
	l.senders[0] = n
	return n
}

// end forgets what an object releases.
func (s *sequences) end(at location) {
	if e := s.find(at); e != nil {
		s.leave(e.sequence().sender)
		clear(e)
	}
}

// leave takes a user from a sender, if there is one.
func (s *sequences) leave(n uint32) {
	from := &s.senders[n]
	if from.users--; n == 0 || from.users > 0 {
		return
	}
	freed, l := from.bytes(), from.lineage
	if l.users--; l.users == 0 && l != &s.alone {
		freed += l.bytes + int64(unsafe.Sizeof(*l))
	}
	s.budget.spendOnSequences(-freed)
	*from, s.free = sender{}, append(s.free, n)
}
