package check

import "sync/atomic"

// allowance is what the shadow of a dispatch's buffers may take beyond eight
// times the bytes that it touches. It lets pages be made before they fill.
const allowance = 32 << 20

// budget keeps the shadow of the buffers within that bound. Where it cannot pay
// for a page there are entries, where it cannot pay for the screen there are halves
// or a history, where it cannot pay for a history there are more passes, and where it
// cannot pay for sequences there is a scout. So it decides only time and space, never a verdict.
type budget struct {
	allowance int64
	touched   atomic.Int64 // bytes of the buffers that have a ledger
	spent     atomic.Int64 // on ledgers and heads

	// Only a run on one thread spends on these.
	records, sequences, lastReaders int64
	// Nothing else can be freed for sequences, so room is kept for them: in the first
	// pass for all the bytes touched that may get one, and later for as many as it had.
	releasable, mostSequences int64
	// overrun is granted to records once clocks have passed the bound, since starving them would only cost time.
	overrun int64
}

// left keeps back half a byte a byte for the allocator's rounding.
func (b *budget) left() int64 {
	return b.allowance + b.touched.Load()*15/2 - b.spent.Load() - b.records - b.lastReaders - max(b.releasable*9/2, b.mostSequences)
}

// affords reports whether more may be spent than is needed, to save time.
// That gets only a share, since it is not taken back when a history or sequences need it.
func (b *budget) affords(cost int64) bool {
	share := b.allowance*7/8 + b.touched.Load()*5 - b.releasable*5/2
	return cost <= min(share-b.spent.Load(), b.left()-b.records/3)
}

// negligible reports whether so little is spent that even pages which stay nearly empty cost no time.
func (b *budget) negligible() bool { return b.spent.Load() < b.allowance/16 }

// forRecords returns how many bytes the records of a pass may take. Those that are
// dropped are reused but not freed, so a quarter is kept for heads that come later.
func (b *budget) forRecords() int64 { return max(b.left()+b.records, b.leastForRecords()) * 3 / 4 }

func (b *budget) leastForRecords() int64 { return b.allowance/8 + b.touched.Load()/2 + b.overrun }

// endPass must be called while the records of the pass still count.
func (b *budget) endPass() {
	if b.releasable = 0; b.left() < -b.leastForRecords() {
		b.overrun = b.mostSequences
	}
}

func (b *budget) spendOnSequences(cost int64) {
	b.sequences += cost
	b.mostSequences = max(b.mostSequences, b.sequences)
}

// unheard is the shadow that may be due for bytes that a thread has yet to tell the budget of.
const unheard = 8 * pageSize

// needsScout reports whether the budget is spent, and sequences have gone well
// beyond the room that is kept for them. Otherwise a scout could add more than it frees.
func (b *budget) needsScout() bool {
	return b.sequences > b.releasable*9/2+b.allowance/8+unheard && b.left() < 0
}

// fitScreen gives up a run in which cells have outgrown the budget. Single bytes,
// whose cells are the dearest, are then screened by halves. Failing that, the buffer
// with the smallest locations gets a history, which can be divided without limit.
func (m *monitor) fitScreen() {
	if m.window.pass > 0 || m.budget.left() >= 0 {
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
