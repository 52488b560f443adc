package engine

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/ir"
)

// Allocation is memory that outlives dispatches.
type Allocation struct {
	Bytes []byte // outside Go's heap; not to be touched once the allocation is freed
	Slot  uint32 // which its device address names, for as long as it lives

	// Unset is nil if all of it counts as written. It is set before the first use.
	Unset *Unset
	Parts Parts

	// Shadow is the checker's state, or nil. The checker guards it, and the heap
	// releases it with the bytes.
	Shadow interface{ Release() }

	name  atomic.Pointer[string]
	freed atomic.Bool
}

// Name returns what findings call the allocation, or "".
func (a *Allocation) Name() string {
	if name := a.name.Load(); name != nil {
		return *name
	}
	return ""
}

// SetName may be called at any time.
func (a *Allocation) SetName(name string) { a.name.Store(&name) }

// Freed reports whether Heap.Free has been called.
func (a *Allocation) Freed() bool { return a.freed.Load() }

// Span locates an allocation for machine code. Its Size is zero once that is freed.
type Span struct {
	Base atomic.Uintptr
	Size atomic.Uint64
}

// Slots is the table that device addresses index. Its last slot is always empty,
// so that an index can be clamped to it. A Heap fills and empties the slots in
// place, and replaces the table when it is full.
type Slots struct {
	Spans  []Span
	owners []atomic.Pointer[Allocation]
}

// Owner returns the allocation that last had a slot, which may have been freed, or nil.
func (s *Slots) Owner(slot uint32) *Allocation {
	if s == nil || uint64(slot) >= uint64(len(s.owners)) {
		return nil
	}
	return s.owners[slot].Load()
}

// Bytes returns the memory of Spans, from which a kernel reads the sizes of allocations.
func (s *Slots) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&s.Spans[0])), len(s.Spans)*ir.SlotSize)
}

func (s *Slots) fill(a *Allocation) {
	s.owners[a.Slot].Store(a)
	if !a.Freed() {
		s.Spans[a.Slot].Base.Store(uintptr(unsafe.Pointer(&a.Bytes[0])))
		s.Spans[a.Slot].Size.Store(uint64(len(a.Bytes)))
	}
}

// NoSlots is the table of a heap that has never had an allocation.
var NoSlots = &Slots{Spans: make([]Span, 1)}

// quarantine is how many slots are freed after one before it is used again, so
// that a stale address finds nothing, rather than somebody else's bytes.
const quarantine = 4096

// Heap owns the allocations of a device. The zero Heap is empty, and it is safe
// for concurrent use.
//
// A dispatch may follow any address, so memory that is freed stays mapped until
// every dispatch that had started has ended: epoch-based reclamation.
type Heap struct {
	slots atomic.Pointer[Slots]

	mu     sync.Mutex
	used   uint32   // slots that have ever been filled
	vacant []uint32 // in the order of freeing
	epochs []epoch  // the current one last
	oldest Epoch    // the number of epochs[0]

	recycler *recycler // nil before the first allocation, and after FreeAll until the next
}

// Epoch names the time between two calls of Free.
type Epoch uint64

type epoch struct {
	dispatches int         // that began in it, and are running
	freed      *Allocation // at its end
}

// Allocate returns size zero bytes, which start on a page.
func (h *Heap) Allocate(size int) (*Allocation, error) {
	bytes, err := h.zeros(size)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	a := &Allocation{Bytes: bytes, Slot: h.used}
	switch {
	case len(h.vacant) > quarantine || len(h.vacant) > 0 && h.used == limits.Allocations:
		a.Slot, h.vacant = h.vacant[0], h.vacant[1:]
	case h.used == limits.Allocations:
		alloc.Unmap(bytes)
		return nil, diag.Errorf(diag.Limit, diag.Position{}, "the device has the limit of %d allocations", limits.Allocations)
	default:
		h.used++
	}
	h.table().fill(a)
	return a, nil
}

func (h *Heap) zeros(size int) ([]byte, error) {
	h.mu.Lock()
	if h.recycler == nil {
		h.recycler = new(recycler)
		runtime.AddCleanup(h, (*recycler).dropAll, h.recycler)
	}
	bytes := h.recycler.take(size)
	h.mu.Unlock()
	if bytes == nil {
		return alloc.Map(size)
	}
	clear(bytes)
	return bytes, nil
}

// table returns a table that has room for the slots in use.
func (h *Heap) table() *Slots {
	old := h.slots.Load()
	if old != nil && int(h.used) <= len(old.owners) {
		return old
	}
	if old == nil {
		h.epochs = make([]epoch, 1)
	}
	room := max(2*h.used, 16)
	larger := &Slots{Spans: make([]Span, room+1), owners: make([]atomic.Pointer[Allocation], room)}
	for slot := range h.used {
		if a := old.Owner(slot); a != nil {
			larger.fill(a)
		}
	}
	h.slots.Store(larger)
	return larger
}

// Free ends an allocation. Doing so again has no effect.
func (h *Heap) Free(a *Allocation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if a.freed.Swap(true) {
		return
	}
	h.slots.Load().Spans[a.Slot].Size.Store(0)
	h.epochs[len(h.epochs)-1].freed = a
	h.epochs = append(h.epochs, epoch{})
	h.reclaim()
}

// FreeAll ends every allocation.
func (h *Heap) FreeAll() {
	h.mu.Lock()
	if h.recycler != nil {
		h.recycler.dropAll()
		h.recycler = nil
	}
	h.mu.Unlock()
	if slots := h.slots.Load(); slots != nil {
		for slot := range slots.owners {
			if a := slots.owners[slot].Load(); a != nil {
				h.Free(a)
			}
		}
	}
}

// Pin returns the slots, and keeps all that they hold mapped until Unpin is given the epoch.
func (h *Heap) Pin() (*Slots, Epoch) {
	if h.slots.Load() == nil {
		return NoSlots, unpinned
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	last := len(h.epochs) - 1
	h.epochs[last].dispatches++
	return h.slots.Load(), h.oldest + Epoch(last)
}

// unpinned spares the lock to a device that only runs on its callers' bytes.
const unpinned = ^Epoch(0)

// Unpin ends a Pin.
func (h *Heap) Unpin(e Epoch) {
	if e == unpinned {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.epochs[e-h.oldest].dispatches--
	h.reclaim()
}

func (h *Heap) reclaim() {
	ended := 0
	for ; ended < len(h.epochs)-1 && h.epochs[ended].dispatches == 0; ended++ {
		a := h.epochs[ended].freed
		if a.Shadow != nil {
			a.Shadow.Release()
			a.Shadow = nil
		}
		if h.recycler == nil {
			alloc.Unmap(a.Bytes)
		} else {
			h.recycler.give(a.Bytes)
		}
		h.vacant = append(h.vacant, a.Slot)
	}
	h.epochs, h.oldest = slices.Delete(h.epochs, 0, ended), h.oldest+Epoch(ended)
}
