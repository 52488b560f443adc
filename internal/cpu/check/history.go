package check

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/internal/ir"
)

// A history keeps, for each word and each kind of access, enough of them to tell
// whether any races with a later one. So every pair of places that race is found.
// While consecutive invocations touch the words of a block, those share one list.

// event is an access by one invocation, or those of blockCells to the words of a block.
type event struct {
	*batch
	kind    uint32
	at      binding
	cursor  *cursor
	order   *order
	history *history

	serial     uint64
	lane       uint32
	invocation uint32
	address    uint32 // in its region

	block bool   // whether it is those of a block
	word  uint32 // if it is one of those, which
}

func (m *monitor) newEvent(b *batch, kind uint32, c *cursor) event {
	e := event{batch: b, kind: kind, at: m.bindings[b.region], cursor: c, order: m.orderOf(m.kinds[kind].class), history: &m.bufferHistory}
	if c.memory.local {
		e.history = &m.localHistory
	}
	return e
}

// moveTo makes e the i-th of its batch, whose first has a serial number.
func (e *event) moveTo(i int, serial uint64) {
	e.serial, e.lane, e.invocation, e.address = serial+uint64(i), e.lanes[i], e.base+e.lanes[i], e.addresses[i]
}

// ofWord returns the event of one invocation, among those of a block.
func (e *event) ofWord(j uint32) event {
	one := *e
	one.serial, one.lane, one.invocation, one.address = e.serial+uint64(j), e.lane+j, e.invocation+j, e.address+4*j
	one.block, one.word = false, j
	return one
}

func (e *event) start() uint64 { return e.at.offset + uint64(e.address) }

// data returns the bytes that a store writes, in buffer.
func (e *event) data(buffer *[widestAccess]byte) []byte {
	size := uint32(e.in.Access.Size)
	for k := range e.elements {
		binary.LittleEndian.PutUint64(buffer[k*size:], e.wave.Get(e.in.Args[ir.ArgData+k], e.lane))
	}
	return buffer[:e.bytes()]
}

// record shows a batch to the history of its memory.
func (m *monitor) record(b *batch, kind uint32, at binding) {
	mem, k := at.memory, &m.kinds[kind]
	if !mem.local {
		if m.window.pass == 0 {
			m.account(mem, b, at.offset, k.writes)
		}
		m.fitWindow()
	}
	if k.atomic || m.outgrown != nil {
		return // what an atomic does is known only afterwards
	}
	// Storing early lets a later lane see whether it writes the same.
	early := k.writes && !(len(b.lanes) == len(b.wave.Lanes()) && b.ascends())
	c := m.newCursor(mem, &mem.heads, b)
	defer m.close(&c)
	e := m.newEvent(b, kind, &c)
	for i := 0; i < len(b.lanes); i++ {
		start := at.offset + uint64(b.addresses[i])
		if !m.keeps(mem, start) && !m.keeps(mem, start+uint64(b.bytes())-1) {
			continue
		}
		e.moveTo(i, m.serial)
		if start%blockBytes == 0 && b.bytes() == 4 && !early && consecutive(b.lanes[i:], b.addresses[i:], 4) && m.rememberBlock(e) {
			i += blockCells - 1
			continue
		}
		m.remember(&e)
		if early {
			copy(b.wave.Memory(k.space, b.region)[e.address:], e.data(new([widestAccess]byte)))
		}
	}
}

// ascends reports whether each lane's bytes come after those of the one before.
func (b *batch) ascends() bool {
	for i := 1; i < len(b.addresses); i++ {
		if uint64(b.addresses[i]) < uint64(b.addresses[i-1])+uint64(b.bytes()) {
			return false
		}
	}
	return true
}

func (m *monitor) keeps(mem *memory, address uint64) bool {
	return mem.local || m.window.keeps(mem.position(address))
}

func (m *monitor) judges(e *event) bool {
	return e.at.memory.local || m.window.judges(e.at.memory.position(e.start()), e.serial)
}

// remember compares an event with the history of its bytes, and adds it if it is in the span.
func (m *monitor) remember(e *event) {
	mem, c, remembered := e.at.memory, e.cursor, e.order.part.has(e.invocation, e.order.now)
	if !remembered && e.history.live == 0 {
		return
	}
	judged := m.judges(e)
	m.blamed = m.blamed[:0]
	for at, end := e.start(), e.start()+uint64(e.bytes()); at < end; at = at&^3 + 4 {
		if !m.keeps(mem, at) {
			continue
		}
		bytes := uint8(1<<min(end-at, 4)-1) << (at % 4) & wholeWord
		if !remembered {
			if one := *e; judged {
				var head uint32
				head, one.word = c.findHead(at)
				m.compare(&one, head, at&^3, bytes)
			}
			continue
		}
		if !c.at(at) {
			c.turnTo(at)
		}
		if c.page != nil {
			m.rememberWord(e, c.page.wordHead(mem, at, e.history), at&^3, bytes, judged)
			continue
		}
		loose, _ := c.leaf.insert(at &^ 3)
		head := loose.head()
		m.rememberWord(e, &head, at&^3, bytes, judged)
		loose.setHead(head)
	}
}

func (m *monitor) rememberWord(e *event, head *uint32, word uint64, bytes uint8, judged bool) {
	if judged {
		m.compare(e, *head, word, bytes)
	}
	m.add(e, head, bytes)
}

// rememberBlock is remember for the invocations from that of e on, and the
// block that starts at its address. It reports whether that has a list to take them.
func (m *monitor) rememberBlock(e event) bool {
	c, start, o := e.cursor, e.start(), e.order
	if !o.part.has(e.invocation, o.now) || !o.part.has(e.invocation+blockCells-1, o.now) {
		return false
	}
	if !c.at(start) {
		if c.turnTo(start); c.page == nil {
			return false
		}
	}
	head := c.page.blockHead(c.memory, start)
	if *head == splitHead {
		return false
	}
	e.block = true
	if *head != 0 && m.judges(&e) && m.mayRace(&e, *head) {
		for j := range uint32(blockCells) {
			one := e.ofWord(j)
			m.blamed = m.blamed[:0]
			m.compare(&one, *head, one.start(), wholeWord)
		}
	}
	m.add(&e, head, wholeWord)
	return true
}

// mayRace reports whether the invocations of a block need to be compared one by one.
func (m *monitor) mayRace(e *event, head uint32) bool {
	h := e.history
	for ; head != 0; head = h.record(head).other {
		if !m.kinds[h.record(head).kind()].conflicts(&m.kinds[e.kind], ir.ScopeDevice) {
			continue
		}
		for r := range h.ofKind(head) {
			if !m.follows(e, r, true) {
				return true
			}
		}
	}
	return false
}

// compare reports the first race of e with each kind in a list.
func (m *monitor) compare(e *event, head uint32, word uint64, bytes uint8) {
	h := e.history
	for ; head != 0; head = h.record(head).other {
		if !m.kinds[h.record(head).kind()].conflicts(&m.kinds[e.kind], ir.ScopeDevice) {
			continue
		}
		for r := range h.ofKind(head) {
			if r.bytes()&bytes == 0 {
				continue
			}
			if other, found := m.unordered(e, r, true); found {
				m.race(e, r, other, word, bytes)
				break
			}
		}
	}
}

// follows reports whether no access in r is unordered with e.
func (m *monitor) follows(e *event, r *record, onlyConflicts bool) bool {
	ordered := func(e *event) bool {
		_, found := m.unordered(e, r, onlyConflicts)
		return !found
	}
	if !e.block {
		return ordered(e)
	}
	if e.order.alike(e.invocation, blockCells) && ordered(e) {
		return true
	}
	for j := range uint32(blockCells) {
		if one := e.ofWord(j); !ordered(&one) {
			return false
		}
	}
	return true
}

// unordered returns an invocation whose access in r is not ordered before e.
// If onlyConflicts is set, it must also be one that needs to be. The invocations of
// a block must be alike, and for them it may find one that touched another word.
func (m *monitor) unordered(e *event, r *record, onlyConflicts bool) (invocation uint32, found bool) {
	x, y, me := &m.kinds[r.kind()], &m.kinds[e.kind], e.invocation
	who, viewer := invocations{uint64(r.group), uint32(r.first) + e.word, uint32(r.end) + e.word}, e.order.agents[me]
	if who == (invocations{m.group, me, me + 1}) {
		return 0, false
	}
	next := me + 1
	if e.block {
		who.end, next = who.end+blockCells-1, me
	}
	search := func(first, end uint32, apart ir.Scope) bool {
		part := invocations{who.group, max(first, who.first), min(end, who.end)}
		if part.first >= part.end || onlyConflicts && !x.conflicts(y, apart) {
			return false
		}
		invocation = viewer.clockFor(x, y, apart).unknown(part, r.time)
		return invocation < part.end
	}
	if r.group != uint32(m.group) {
		found = search(0, who.end, ir.ScopeDevice)
	} else {
		size := m.f.SubgroupSize
		subgroup := me &^ (size - 1)
		found = search(0, subgroup, ir.ScopeWorkgroup) || search(subgroup, me, ir.ScopeSubgroup) ||
			search(next, subgroup+size, ir.ScopeSubgroup) || search(subgroup+size, who.end, ir.ScopeWorkgroup)
	}
	return invocation, found
}

// add puts e in a list.
func (m *monitor) add(e *event, head *uint32, bytes uint8) {
	h := e.history
	r := record{
		tag: e.kind<<4 | uint32(bytes), group: uint32(m.group), time: e.order.now,
		first: uint16(e.invocation), end: uint16(e.invocation + 1),
	}
	for n := *head; n != 0; n = h.record(n).other {
		if first := h.record(n); first.kind() == e.kind {
			m.supersede(e, first, r)
			return
		}
	}
	r.other = *head
	*head = h.add(r)
}

// supersede makes r, the record of e, the first of its kind, and drops older
// ones that cannot race with anything that r does not.
func (m *monitor) supersede(e *event, first *record, r record) {
	h := e.history
	switch {
	case first.group != r.group && !m.exports && r.bytes()&^first.bytes() == 0:
		return // nothing can ever be ordered after that one
	case first.group == r.group && first.time == r.time && first.tag == r.tag && first.first <= r.first && r.first <= first.end:
		first.end = max(first.end, r.end)
	case m.trim(e, first, &r):
		r.older, r.other = first.older, first.other
		*first = r
	default:
		r.older, r.other = h.demote(*first, first.group != r.group), first.other
		*first = r
	}
	for link := &first.older; *link != 0; {
		switch old := h.record(*link); {
		case m.trim(e, old, &r):
			if old.other > 0 {
				old.group, old.other = old.group-1, old.other-1
			} else {
				h.remove(link)
			}
		case old.group != r.group:
			// Nothing can be ordered after a silent workgroup, so it hides what is older.
			for old.group >= m.silentSince && old.older != 0 && h.record(old.older).bytes()&^old.bytes() == 0 {
				h.remove(&old.older)
			}
			return // the many records of other workgroups are not worth a search
		default:
			link = &old.older
		}
	}
}

// trim takes from old what r makes needless, and reports whether that is all of it.
func (m *monitor) trim(e *event, old, r *record) bool {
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
	k, mem := &m.kinds[e.kind], e.at.memory
	if mem.sharing == private || k.writes && k.scope >= apart && mem.narrowest < apart {
		return false
	}
	return m.follows(e, old, false)
}
