package interp

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/ir"
)

// unaligned stands in for the processor where an element is aligned in its
// buffer, but the caller's slice starts at an odd address.
var unaligned sync.Mutex

// fence orders all that the thread has done before all that it will do. Atomics are sequentially
// consistent without it, but a coherent flag is a plain access, which Arm would reorder.
// Go has no fence, so this is a release and then an acquire, which no processor may swap.
func fence(w *Wave, _ *op) {
	w.worker.fence.Store(0)
	w.worker.fence.Load()
}

func atomicLanes(w *Wave, o *op) { w.atomics(o, w.Lanes()) }

func (w *Wave) atomics(o *op, lanes []uint32) {
	a := o.in.Access
	u := update{kind: ir.Op(o.in.Imm), t: a.ElementType()}
	size := uint64(a.Size)
	var outside strays
	for _, l := range lanes {
		lane := int(l)
		u.operand = w.get(o.r[ir.ArgData], u.t, lane)
		if u.kind == ir.CompareExchange {
			u.expected = w.get(o.r[ir.ArgData+1], u.t, lane)
		}
		var old uint64
		switch bytes, at := w.region(o, lane), w.address(o, lane); {
		case at+size > uint64(len(bytes)) || at&(size-1) != 0:
			outside.add(lane, at)
		case a.Space == ir.Buffer:
			old = u.applyAtomically(unsafe.Pointer(&bytes[at]), size)
		default:
			old = u.apply(unsafe.Pointer(&bytes[at]), size)
		}
		w.set(o.r[regOld], u.t, lane, old)
	}
	w.report(o, &outside)
}

// update is one lane of an OpAtomic.
type update struct {
	kind              ir.Op
	t                 ir.Type
	operand, expected uint64
}

func (u *update) result(old uint64) uint64 {
	switch u.kind {
	case ir.OpAdd:
		return old + u.operand
	case ir.OpUMin:
		return min(old, u.operand)
	case ir.OpUMax:
		return max(old, u.operand)
	case ir.Exchange:
		return u.operand
	case ir.CompareExchange:
		return choose(old == u.expected, u.operand, old)
	}
	return ir.Eval(u.kind, u.t, u.t, old, u.operand, 0)
}

func (u *update) apply(p unsafe.Pointer, size uint64) (old uint64) {
	old = read(p, size)
	write(p, size, u.result(old))
	return old
}

func (u *update) applyAtomically(p unsafe.Pointer, size uint64) (old uint64) {
	switch {
	case !lockFree(p, size):
		unaligned.Lock()
		defer unaligned.Unlock()
		return u.apply(p, size)
	case size == 4 && u.kind == ir.OpAdd:
		return uint64(atomic.AddUint32((*uint32)(p), uint32(u.operand)) - uint32(u.operand))
	}
	for {
		old = loadAtomically(p, size)
		if size == 4 && atomic.CompareAndSwapUint32((*uint32)(p), uint32(old), uint32(u.result(old))) ||
			size == 8 && atomic.CompareAndSwapUint64((*uint64)(p), old, u.result(old)) {
			return old
		}
	}
}

func lockFree(p unsafe.Pointer, size uint64) bool {
	return size >= 4 && uint64(uintptr(p))&(size-1) == 0
}

func loadAtomically(p unsafe.Pointer, size uint64) uint64 {
	switch {
	case !lockFree(p, size):
		unaligned.Lock()
		defer unaligned.Unlock()
		return read(p, size)
	case size == 4:
		return uint64(atomic.LoadUint32((*uint32)(p)))
	}
	return atomic.LoadUint64((*uint64)(p))
}

func storeAtomically(p unsafe.Pointer, size, x uint64) {
	switch {
	case !lockFree(p, size):
		unaligned.Lock()
		defer unaligned.Unlock()
		write(p, size, x)
	case size == 4:
		atomic.StoreUint32((*uint32)(p), uint32(x))
	default:
		atomic.StoreUint64((*uint64)(p), x)
	}
}
