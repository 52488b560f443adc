package check

import "sync/atomic"

// allowance is what the shadow of a dispatch's buffers may take beyond eight
// times the bytes that it touches. It lets pages be made before they fill.
const allowance = 32 << 20

// slack covers the shadow that may be due for bytes that a thread has yet to tell the budget of.
const slack = 8 * pageSize

// budget keeps the shadow of the buffers within that bound. Where it cannot pay
// for a page there are entries, where it cannot pay for the screen there are halves
// or a history, and where it cannot pay for a history there are windows and then
// spans. So it decides time and space, and never which races are found.
type budget struct {
	allowance int64
	slack     int64        // what knowledge and undivided records may take before anything is done about them
	touched   atomic.Int64 // bytes of the buffers that have a ledger
	spent     atomic.Int64 // on ledgers and heads
	knowledge atomic.Int64 // the quotas of all threads

	// Only a run on one thread changes the rest.
	records int64
	// Nothing else can be freed for knowledge, so room is kept for it: in the first
	// pass for all the bytes touched that may be atomic objects, and later as reserved.
	releasable, reserved int64
}

// spare keeps back half a byte a byte for the allocator's rounding.
func (b *budget) spare() int64 {
	return b.allowance + b.touched.Load()*15/2 - b.spent.Load() - b.records
}

func (b *budget) kept() int64 { return max(b.releasable*9/2, b.reserved) }
func (b *budget) left() int64 { return b.spare() - max(b.kept(), b.knowledge.Load()) }

// affords reports whether more may be spent than is needed, to save time.
// That gets only a share, since it is not taken back when a history needs it.
func (b *budget) affords(cost int64) bool {
	share := b.allowance*7/8 + b.touched.Load()*5 - b.releasable*5/2
	return cost <= min(share-b.spent.Load(), b.left()-b.records/3)
}

// negligible reports whether so little is spent that even pages which stay nearly empty cost no time.
func (b *budget) negligible() bool { return b.spent.Load() < b.allowance/16 }

// forRecords returns how many bytes the records of a pass may take. Those that are
// dropped are reused but not freed, so a quarter is kept for heads that come later.
func (b *budget) forRecords() int64 { return max(b.left()+b.records, b.least()) * 3 / 4 }

// least is what a history may take however little is left.
func (b *budget) least() int64 { return b.allowance/8 + b.touched.Load()/2 }

// renew replaces a thread's quota, given the bytes that it knows.
func (b *budget) renew(quota, known int64) int64 {
	free := b.spare() - b.knowledge.Load() + quota - known
	renewed := known + max(min(known, free/2), known/8)
	b.knowledge.Add(renewed - quota)
	return renewed
}

// crowded reports whether messages that take so many bytes are worth the risk of forgetting some.
func (b *budget) crowded(messages int64) bool {
	return messages > b.allowance/4+b.touched.Load()+b.slack
}

// overdrawn reports whether records or knowledge have passed the bound.
func (b *budget) overdrawn() bool {
	knowledge := b.knowledge.Load()
	return b.spare() < knowledge && b.records+knowledge > b.least()+b.slack
}

// divide returns the room for a span, and keeps half of it from the records. The last must have been dropped.
func (b *budget) divide() int64 {
	room := max(b.spare(), b.least()+b.slack)
	b.releasable, b.reserved = 0, room/2
	return room
}

// fitScreen gives up a run in which cells have outgrown the budget. Single bytes,
// whose cells are the dearest, are then screened by halves. Failing that, the buffer
// with the smallest locations gets a history, which can be divided without limit.
func (m *monitor) fitScreen() {
	if m.window.pass > 0 || m.budget.spare() >= m.budget.kept() {
		return
	}
	var dearest *memory
	for _, mem := range m.memories {
		if !mem.local && !mem.recorded && !mem.ignored && (dearest == nil || mem.granule < dearest.granule) {
			dearest = mem
		}
	}
	switch {
	case dearest == nil:
	case dearest.packed && dearest.otherHalf == nil:
		m.cramped = true
		m.stop.Store(1)
	default:
		m.doubt(dearest)
	}
}
