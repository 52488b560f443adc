package race

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// The history of a word keeps, for each kind of access, enough of them to tell
// whether any races with a later one. FastTrack keeps only the last write, which
// finds a race on each word that has one. This finds every pair of sites.
//
// An access is compared with the records of the kinds that it conflicts with. It is
// then added, and drops the records of its own kind that happen before it: whatever
// races with those later races with it too.

// event is an access by one invocation, or those of blockWords to the words of a block.
type event struct {
	*Batch
	kind    *Kind
	shadow  *shadow
	records *records
	order   *order

	nth        int // in the batch
	invocation uint32
	address    uint64

	block bool   // whether it is those of a block
	word  uint32 // if it is one of those, which
}

func (d *Detector) newEvent(b *Batch, k *Kind, s *shadow) event {
	return event{Batch: b, kind: k, shadow: s, records: s.records, order: d.orderOf(k.Class)}
}

func (e *event) moveTo(nth int) {
	e.nth, e.invocation, e.address = nth, e.Base+e.Lanes[nth], e.Offset+uint64(e.Addresses[nth])
}

// ofWord returns the event of one invocation, among those of a block.
func (e *event) ofWord(j uint32) event {
	one := *e
	one.moveTo(e.nth + int(j))
	one.block, one.word = false, j
	return one
}

// startsBlock reports whether consecutive invocations from that of e on touch the words of a block.
func (e *event) startsBlock() bool {
	lanes, addresses := e.Lanes[e.nth:], e.Addresses[e.nth:]
	if e.address%blockBytes != 0 || e.Bytes != 4 || len(lanes) < blockWords || lanes[blockWords-1]-lanes[0] != blockWords-1 {
		return false
	}
	for j, address := range addresses[:blockWords] {
		if address-addresses[0] != 4*uint32(j) {
			return false
		}
	}
	return true
}

// remember compares an event with the history of each of its words, and adds it.
func (d *Detector) remember(e *event) {
	d.reported = d.reported[:0]
	for at, end := e.address, e.address+uint64(e.Bytes); at < end; at = at&^3 + 4 {
		head, bytes := e.shadow.wordHead(at), uint8(1<<min(end-at, 4)-1)<<(at%4)&wholeWord
		d.compare(e, *head, at&^3, bytes)
		d.add(e, head, bytes)
	}
}

// rememberBlock is remember for an event that starts a block. It reports whether that was not split.
func (d *Detector) rememberBlock(e event) bool {
	head := e.shadow.blockHead(e.address)
	if *head == split {
		return false
	}
	e.block = true
	if *head != 0 && d.mayRace(&e, *head) {
		for j := range uint32(blockWords) {
			one := e.ofWord(j)
			d.reported = d.reported[:0]
			d.compare(&one, *head, one.address, wholeWord)
		}
	}
	d.add(&e, head, wholeWord)
	return true
}

// mayRace reports whether the invocations of a block need to be compared one by one.
func (d *Detector) mayRace(e *event, head uint32) bool {
	h := e.records
	for ; head != 0; head = h.record(head).other {
		if !d.Kinds[h.record(head).kind()].conflicts(e.kind, ir.ScopeDevice) {
			continue
		}
		for r := range h.ofKind(head) {
			if !d.follows(e, r, true) {
				return true
			}
		}
	}
	return false
}

// compare reports the first race of e with each kind in a list.
func (d *Detector) compare(e *event, head uint32, word uint64, bytes uint8) {
	h := e.records
	for ; head != 0; head = h.record(head).other {
		if !d.Kinds[h.record(head).kind()].conflicts(e.kind, ir.ScopeDevice) {
			continue
		}
		for r := range h.ofKind(head) {
			if r.bytes()&bytes == 0 {
				continue
			}
			if other, found := d.unordered(e, r, true); found {
				if !slices.Contains(d.reported, r.kind()) {
					d.reported = append(d.reported, r.kind())
					address := word + uint64(bits.TrailingZeros8(bytes&r.bytes()))
					d.report(Race{d.Kinds[r.kind()], Invocation{uint64(r.group), other}, address, e.kind, e.nth, r.time, e.order.agents[e.invocation]})
				}
				break
			}
		}
	}
}

// follows reports whether no access in r is unordered with e.
func (d *Detector) follows(e *event, r *record, onlyConflicts bool) bool {
	ordered := func(e *event) bool {
		_, found := d.unordered(e, r, onlyConflicts)
		return !found
	}
	if !e.block {
		return ordered(e)
	}
	if e.order.alike(e.invocation, blockWords) && ordered(e) {
		return true
	}
	for j := range uint32(blockWords) {
		if one := e.ofWord(j); !ordered(&one) {
			return false
		}
	}
	return true
}

// unordered returns an invocation whose access in r is not ordered before e.
// If onlyConflicts is set, it must also be one that needs to be. The invocations of
// a block must be alike, and for them it may find one that touched another word.
func (d *Detector) unordered(e *event, r *record, onlyConflicts bool) (invocation uint32, found bool) {
	x, y, me := d.Kinds[r.kind()], e.kind, e.invocation
	who, viewer := invocations{uint64(r.group), uint32(r.first) + e.word, uint32(r.end) + e.word}, e.order.agents[me]
	if who == (invocations{d.group, me, me + 1}) {
		return 0, false
	}
	next := me + 1
	if e.block {
		who.end, next = who.end+blockWords-1, me
	}
	search := func(first, end uint32, apart ir.Scope) bool {
		part := invocations{who.group, max(first, who.first), min(end, who.end)}
		if part.first >= part.end || onlyConflicts && !x.conflicts(y, apart) {
			return false
		}
		if invocation = part.first; x.Writes && x.Crosses(y) {
			return true
		}
		invocation = viewer.clockFor(x, y, apart).unknown(part, r.time)
		return invocation < part.end
	}
	if r.group != uint32(d.group) {
		found = search(0, who.end, ir.ScopeDevice)
	} else {
		size := d.f.SubgroupSize
		subgroup := me &^ (size - 1)
		found = search(0, subgroup, ir.ScopeWorkgroup) || search(subgroup, me, ir.ScopeSubgroup) ||
			search(next, subgroup+size, ir.ScopeSubgroup) || search(subgroup+size, who.end, ir.ScopeWorkgroup)
	}
	return invocation, found
}

// add puts e in a list.
func (d *Detector) add(e *event, head *uint32, bytes uint8) {
	h := e.records
	r := record{
		tag: e.kind.ID<<4 | uint32(bytes), group: uint32(d.group), time: e.order.now,
		first: uint16(e.invocation), end: uint16(e.invocation + 1),
	}
	for n := *head; n != 0; n = h.record(n).other {
		if first := h.record(n); first.kind() == e.kind.ID {
			d.supersede(e, first, r)
			return
		}
	}
	r.other = *head
	*head = h.add(r)
}

// supersede makes r, the record of e, the first of its kind, and drops older
// ones that cannot race with anything that r does not.
func (d *Detector) supersede(e *event, first *record, r record) {
	h := e.records
	switch {
	case first.group != r.group && !d.exports && !d.interleaved && r.bytes()&^first.bytes() == 0:
		return // nothing can ever be ordered after that one
	case first.group == r.group && first.time == r.time && first.tag == r.tag && first.first <= r.first && r.first <= first.end:
		first.end = max(first.end, r.end)
	case d.trim(e, first, &r):
		r.older, r.other = first.older, first.other
		*first = r
	default:
		r.older, r.other = h.demote(*first, first.group != r.group && !d.interleaved), first.other
		*first = r
	}
	for link := &first.older; *link != 0; {
		switch old := h.record(*link); {
		case d.trim(e, old, &r):
			if old.other > 0 {
				old.group, old.other = old.group-1, old.other-1
			} else {
				h.remove(link)
			}
		case old.group != r.group:
			// Nothing can be ordered after a silent workgroup, so it hides what is older.
			for !d.interleaved && old.group >= d.silentSince && old.older != 0 && h.record(old.older).bytes()&^old.bytes() == 0 {
				h.remove(&old.older)
			}
			return // the many records of other workgroups are not worth a search
		default:
			link = &old.older
		}
	}
}

// trim takes from old what r makes needless, and reports whether that is all of it.
func (d *Detector) trim(e *event, old, r *record) bool {
	switch {
	case old.bytes()&^r.bytes() != 0:
		return false
	case old.group == r.group && old.first == r.first:
		old.first++
		return old.first == old.end
	case old.group == r.group && old.time == r.time:
		return false
	}
	apart := ir.ScopeWorkgroup
	if old.group != r.group {
		apart = ir.ScopeDevice
	}
	// An access of narrow scope can be ordered after r and not after what came before r.
	k, mem := e.kind, e.shadow
	if mem.Private || k.Writes && k.Scope >= apart && mem.Narrowest < apart {
		return false
	}
	return d.follows(e, old, false)
}
