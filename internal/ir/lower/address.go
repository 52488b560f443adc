package lower

import "github.com/lockstep/lockstep/internal/ir"

// The high word of a device address names a region, and the low word is an offset
// in it, so no arithmetic on an offset reaches other memory. Zero is null, the
// device's allocations come next, and from firstBorrowed on are the caller's
// bytes, which have an address only during one dispatch.
const firstBorrowed = 1 << 30

// AllocationAddress returns the address of the first byte of the allocation in a slot.
func AllocationAddress(slot uint32) uint64 { return uint64(slot+1) << 32 }

// DeviceAddress returns the address of the first byte of the k-th buffer given to NewMemory.
func DeviceAddress(k int) uint64 { return uint64(firstBorrowed+k) << 32 }

// addressedRegion returns the region of a device address.
func (l *lowerer) addressedRegion(address ir.Value) ir.Value {
	if l.firstAddressed == nil {
		l.firstAddressed = l.variables(uint32Type)
	}
	high := l.b.Op(ir.OpHigh, address)
	slot, k := l.with(ir.OpSub, high, 1), l.with(ir.OpSub, high, firstBorrowed)
	borrowed := l.add(l.with(ir.OpUMin, k, firstBorrowed), l.b.Get(l.firstAddressed.first)) // the sum stays below the allocations
	return l.choose(l.with(ir.OpULt, slot, firstBorrowed-1), l.with(ir.OpAdd, slot, uint64(ir.FirstAllocation)), borrowed)
}

// regionSize returns the bytes in a Buffer region of the dispatch. See Result.Measure.
func (l *lowerer) regionSize(region ir.Value) ir.Value {
	if l.result.sizes == 0 {
		l.result.sizes = l.addRegion(ir.Region{Name: "sizes"}, nil)
	}
	a, zero := ir.Access{Size: 4, Flags: ir.Invariant}, l.b.U32(0)
	at := ir.Address{Region: l.b.U32(uint32(l.result.sizes)), Index: zero, Offset: zero}
	if _, known := l.f.Constant(region); !known {
		region = l.b.Op(ir.OpUMin, region, l.b.Load(a, at, 1)[0])
	}
	a.Stride, a.Disp, at.Index = 4, 4, region
	return l.b.Load(a, at, 1)[0]
}

// addressedSize is regionSize for what addressedRegion gives.
func (l *lowerer) addressedSize(region ir.Value) ir.Value {
	if l.result.Slots == 0 {
		l.result.Slots = l.addRegion(ir.Region{Name: "allocations"}, nil)
	}
	table := l.b.U32(uint32(l.result.Slots))
	last := l.with(ir.OpSub, l.with(ir.OpUDiv, l.regionSize(table), ir.SlotSize), 1) // which is empty
	slot := l.b.Op(ir.OpUMin, l.with(ir.OpSub, region, uint64(ir.FirstAllocation)), last)
	access := ir.Access{Size: 4, Flags: ir.Invariant, Stride: ir.SlotSize, Disp: ir.SlotSizeOffset}
	return l.or(l.regionSize(region), l.b.Load(access, ir.Address{Region: table, Index: slot, Offset: l.b.U32(0)}, 1)[0])
}
