package check

import "sync/atomic"

// allowance is what the shadow of a dispatch's buffers may take beyond eight
// times the bytes that it touches. It lets pages be made before they fill.
const allowance = 32 << 20

// budget keeps the shadow of the buffers within that bound. Where it cannot pay
// for a page there are loose entries, and where it cannot pay for a history there
// are more passes. So it decides only time and space, never a verdict.
type budget struct {
	allowance   int64
	directories int64        // of the pages of all buffers
	touched     atomic.Int64 // bytes of the buffers that have a shadow
	spent       atomic.Int64 // on pages and entries

	// Only a run on one thread spends on these.
	records, sequences int64
}

// total leaves half a byte a byte for the allocator's rounding and for clocks.
func (b *budget) total() int64 { return b.allowance - b.directories + b.touched.Load()*15/2 }

// affords reports whether more may be spent than is needed, to save time.
// That gets only a share, so that a history is never left with nothing.
func (b *budget) affords(cost int64) bool {
	share := min(b.allowance*7/8-b.directories+b.touched.Load()*5, b.total()-b.records-b.sequences)
	return b.spent.Load()+cost <= share
}

// negligible reports whether so little is spent that even pages which stay nearly empty cost no time.
func (b *budget) negligible() bool { return b.spent.Load() < b.allowance/16 }

// forRecords returns how many bytes the records of a pass may take.
func (b *budget) forRecords() int64 {
	return max(b.total()-b.spent.Load()-b.sequences, b.allowance/8+b.touched.Load()/2)
}
