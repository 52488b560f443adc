package check

import (
	"github.com/lockstep/lockstep/internal/ir"
)

// mostRecords bounds a history in which a race has been found. Past it, new
// accesses are compared with the old but not kept.
const mostRecords = 1 << 21

// record is accesses of one kind to a word, by consecutive invocations at one time.
type record struct {
	kind       uint32
	group      uint32
	time       uint32
	first, end uint16
	bytes      uint8  // of the word, a bit each
	older      uint32 // the next record of this kind
	other      uint32 // in the first of a kind, the first of the next kind
}

func (r *record) who() invocations {
	return invocations{uint64(r.group), uint32(r.first), uint32(r.end)}
}

// history keeps, for each word and each kind of access, enough of them to tell
// whether any races with a later one. So every pair of places that race is found.
type history struct {
	chunks [][]record // so that growing copies nothing
	used   uint32     // record zero is none
	free   uint32     // chained by older
	raced  bool
}

const chunkShift = 8

func (h *history) record(n uint32) *record { return &h.chunks[n>>chunkShift][n&(1<<chunkShift-1)] }

func (h *history) add(r record) uint32 {
	n := h.free
	if n != 0 {
		h.free = h.record(n).older
	} else {
		h.used++
		if n = h.used; int(n>>chunkShift) == len(h.chunks) {
			h.chunks = append(h.chunks, make([]record, 1<<chunkShift))
		}
	}
	*h.record(n) = r
	return n
}

// event is an access by one invocation.
type event struct {
	*batch
	kind       uint32
	lane       uint32
	invocation uint32
	address    uint32 // in its region
	at         binding
	order      *order
	history    *history
}

func (m *monitor) newEvent(b *batch, i int, kind uint32) event {
	e := event{
		batch: b, kind: kind, lane: b.lanes[i], invocation: b.base + b.lanes[i], address: b.addresses[i],
		at: m.bindings[b.region], order: m.orderOf(m.kinds[kind].class), history: &m.bufferHistory,
	}
	if e.at.memory.local {
		e.history = &m.localHistory
	}
	return e
}

// remember compares an event with the history of its bytes, and adds it.
func (m *monitor) remember(e *event) {
	mem := e.at.memory
	pages := m.shadows[mem.id].pages
	m.blamed = m.blamed[:0]
	for at, left := e.at.offset+uint64(e.address), uint64(e.bytes()); left > 0; {
		p := pages.page(at)
		if p.heads == nil {
			p.heads = make([]uint32, (mem.pageBytes(at)+3)/4)
		}
		n := min(left, 4-at%4)
		m.rememberWord(e, &p.heads[at&(pageSize-1)/4], at&^3, (1<<n-1)<<(at%4))
		at, left = at+n, left-n
	}
}

func (m *monitor) rememberWord(e *event, head *uint32, word uint64, bytes uint8) {
	h, y := e.history, &m.kinds[e.kind]
	var own *record
	for n := *head; n != 0; n = h.record(n).other {
		first := h.record(n)
		if first.kind == e.kind {
			own = first
		}
		if m.kinds[first.kind].conflicts(y, ir.ScopeDevice) {
			m.compare(e, n, word, bytes)
		}
	}
	if h.raced && h.used > mostRecords {
		return
	}
	r := record{
		kind: e.kind, group: uint32(m.group), time: e.order.now,
		first: uint16(e.invocation), end: uint16(e.invocation + 1), bytes: bytes,
	}
	if own == nil {
		r.other = *head
		*head = h.add(r)
	} else {
		m.supersede(e, own, r)
	}
}

// compare reports the first race of e with the records from n on.
func (m *monitor) compare(e *event, n uint32, word uint64, bytes uint8) {
	for ; n != 0; n = e.history.record(n).older {
		r := e.history.record(n)
		if r.bytes&bytes == 0 {
			continue
		}
		if other, found := m.unordered(e, r, true); found {
			e.history.raced = true
			m.race(e, r, other, word, bytes)
			return
		}
	}
}

// unordered returns an invocation whose access in r is not ordered before e.
// If onlyConflicts is set, it must also be one that needs to be.
func (m *monitor) unordered(e *event, r *record, onlyConflicts bool) (invocation uint32, found bool) {
	x, y, me := &m.kinds[r.kind], &m.kinds[e.kind], e.invocation
	who, viewer := r.who(), e.order.agents[me]
	search := func(first, end uint32, apart ir.Scope) bool {
		part := invocations{who.group, max(first, who.first), min(end, who.end)}
		if part.first >= part.end || onlyConflicts && !x.conflicts(y, apart) {
			return false
		}
		invocation = viewer.clockFor(x, y, apart).unknown(e.order.depth, part, r.time)
		return invocation < part.end
	}
	switch size := m.f.SubgroupSize; {
	case r.group != uint32(m.group):
		found = search(0, who.end, ir.ScopeDevice)
	case who.first != me || who.end != me+1:
		subgroup := me &^ (size - 1)
		found = search(0, subgroup, ir.ScopeWorkgroup) || search(subgroup, me, ir.ScopeSubgroup) ||
			search(me+1, subgroup+size, ir.ScopeSubgroup) || search(subgroup+size, who.end, ir.ScopeWorkgroup)
	}
	return invocation, found
}

// supersede makes r, the record of e, the first of its kind, and drops older
// ones that cannot race with anything that r does not.
func (m *monitor) supersede(e *event, first *record, r record) {
	h := e.history
	switch {
	case first.group != r.group && !m.exports && r.bytes&^first.bytes == 0:
		return // nothing can ever be ordered after that one
	case first.group == r.group && first.time == r.time && first.bytes == r.bytes && first.first <= r.first && r.first <= first.end:
		first.end = max(first.end, r.end)
	case m.trim(e, first, &r):
		r.older, r.other = first.older, first.other
		*first = r
	default:
		r.older, r.other = h.add(*first), first.other
		*first = r
	}
	for link := &first.older; *link != 0; {
		n := *link
		switch old := h.record(n); {
		case m.trim(e, old, &r):
			*link, old.older, h.free = old.older, h.free, n
		case old.group != r.group:
			return // the many records of other workgroups are not worth a search
		default:
			link = &old.older
		}
	}
}

// trim takes from old what r makes needless, and reports whether that is all of it.
func (m *monitor) trim(e *event, old, r *record) bool {
	switch {
	case old.bytes&^r.bytes != 0:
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
	k, mem := &m.kinds[r.kind], e.at.memory
	if mem.sharing == private || k.writes && k.scope >= apart && mem.narrowest < apart {
		return false
	}
	_, found := m.unordered(e, old, false)
	return !found
}
