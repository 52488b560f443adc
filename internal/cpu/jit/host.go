package jit

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/littleendian"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/vectorize"
	"github.com/lockstep/lockstep/internal/ir"
)

// operands is the instruction that the host is doing, for each lane.
type operands struct {
	active  [vectorize.MaxLanes]bool
	args    [ir.ArgData + 4]vectorize.Operand
	results [4]vectorize.Operand
}

// serve does the instruction that machine code stopped at, one lane at a time.
func (w *worker) serve(h *vectorize.HostCall, group uint64) {
	in, first := h.Instr, h.First(w)
	if in == nil { // this wave ended while others wait
		in = w.kernel.Calls[uint32(w.context.Barrier)-1].Instr
	}
	if in.Op == ir.OpBarrier {
		w.faults.Add(engine.Fault{Kind: diag.BarrierDivergence, Instr: in, Group: group, Invocation: uint32(first)})
		return
	}
	if w.operands == nil {
		w.operands = new(operands)
	}
	o := w.operands
	h.Active(w, &o.active)
	for n := range in.Args {
		h.Arg(w, n, &o.args[n])
	}
	for lane, active := range o.active[:h.Lanes] {
		switch {
		case in.Op == ir.OpCheck && active:
			fault := engine.Fault{Kind: w.f.Checks[in.Imm].Kind, Instr: in, Group: group, Invocation: uint32(first + lane)}
			for n := range in.Args[1:] {
				fault.Values[n] = o.args[n+1][0][lane]
			}
			w.report(&fault)
		case in.Op == ir.OpCheck:
		case active || in.Op == ir.OpLoad && in.Access.Space != ir.Private: // a uniform result is due in every lane
			if address, inside := w.access(in, first, lane); !inside && active {
				w.report(&engine.Fault{
					Kind: diag.OutOfBounds, Instr: in, Group: group, Invocation: uint32(first + lane),
					Region: ir.RegionID(o.args[ir.ArgRegion][0][lane]), Address: address,
				})
			}
		}
	}
	for n := range in.Results {
		h.SetResult(w, n, &o.results[n])
	}
}

func (w *worker) report(fault *engine.Fault) {
	if !w.job.Robust || fault.Kind != diag.OutOfBounds {
		w.faults.Add(*fault)
	}
}

// access does one lane of a load, store or atomic. If an element is out of bounds, it returns the address of the first.
func (w *worker) access(in *ir.Instr, first, lane int) (address uint64, inside bool) {
	a, o := in.Access, w.operands
	word := func(n int) uint64 { return uint64(o.args[n][0][lane]) }
	data := func(n int) uint64 { return (word(n) | uint64(o.args[n][1][lane])<<32) & a.ElementType().Mask() }
	address = word(ir.ArgIndex)*uint64(a.Stride) + word(ir.ArgOffset) + uint64(a.Disp)
	count := len(in.Results)
	if in.Op == ir.OpStore {
		count = len(in.Args) - ir.ArgData
	}
	inside = in.Op != ir.OpAtomic || address%uint64(a.Size) == 0
	for k := range count {
		element := w.element(a, ir.RegionID(word(ir.ArgRegion)), address, first+lane, lane)
		var x uint64
		if inside = inside && element != nil; inside {
			switch address += uint64(a.Size); in.Op {
			case ir.OpLoad:
				x = read(element, 0, a.Size)
			case ir.OpStore:
				write(element, data(ir.ArgData+k))
			default:
				x = modify(element, ir.Op(in.Imm), data(ir.ArgData), data(len(in.Args)-1))
			}
		}
		o.results[k][0][lane], o.results[k][1][lane] = uint32(x), uint32(x>>32)
	}
	return address, inside
}

// element returns the bytes of an element, or nil if it is out of bounds.
func (w *worker) element(a *ir.Access, id ir.RegionID, address uint64, invocation, lane int) []byte {
	if a.Space != ir.Private {
		if memory := w.region(id); address <= ir.MaxRegionSize && address+uint64(a.Size) <= uint64(len(memory)) {
			return memory[address:][:a.Size]
		}
		return nil
	}
	if address >= uint64(w.f.Regions[id].Size) {
		return nil
	}
	home := w.kernel.Regions[id]
	if home.PerWave {
		invocation = lane
	}
	return w.block[home.Offset+int(address)*home.Pitch+4*invocation:][:4]
}

// read returns the element of the given size at address, or zero if it is not wholly in memory.
// An aligned load or store is atomic by itself.
func read(memory []byte, address uint64, size uint8) uint64 {
	if address+uint64(size) > uint64(len(memory)) {
		return 0
	}
	return littleendian.Load(memory[address:], int(size))
}

func write(element []byte, x uint64) { littleendian.Store(element, len(element), x) }

// unaligned stands in for the processor where an element is aligned in its buffer, but the buffer is not.
var unaligned sync.Mutex

// modify does an atomic of the given kind, and returns the old value.
func modify(element []byte, kind ir.Op, x, expected uint64) uint64 {
	p, t := unsafe.Pointer(&element[0]), ir.B32
	if len(element) == 8 {
		t = ir.B64
	}
	locked := uintptr(p)%uintptr(len(element)) != 0
	if locked {
		unaligned.Lock()
		defer unaligned.Unlock()
	}
	for {
		old := read(element, 0, uint8(len(element)))
		next := x
		switch {
		case kind == ir.CompareExchange && old != expected:
			return old
		case kind != ir.CompareExchange && kind != ir.Exchange:
			next = ir.Eval(kind, t, t, old, x, 0)
		}
		if locked {
			write(element, next)
			return old
		}
		if len(element) == 2 && swapHalfWord(p, uint32(old), uint32(next)) ||
			len(element) == 4 && atomic.CompareAndSwapUint32((*uint32)(p), uint32(old), uint32(next)) ||
			t == ir.B64 && atomic.CompareAndSwapUint64((*uint64)(p), old, next) {
			return old
		}
	}
}

// swapHalfWord is a compare-and-swap of two bytes, which Go lacks. It swaps the
// aligned word around them, which is in the same page, and may fail spuriously.
func swapHalfWord(p unsafe.Pointer, old, next uint32) bool {
	before := min(uintptr(p)&3, 2)
	word, shift := (*uint32)(unsafe.Add(p, -int(before))), 8*before
	rest := atomic.LoadUint32(word) &^ (0xffff << shift)
	return atomic.CompareAndSwapUint32(word, rest|old<<shift, rest|next<<shift)
}

// storage returns the words of a register of the stopped code.
func (w *worker) storage(l mir.Location) unsafe.Pointer {
	c, disp := w.context, int(l.Mem.Disp)
	switch {
	case l.Mem.Kind == mir.Pool:
		return unsafe.Pointer(&w.kernel.Bytes[disp])
	case l.Mem.Kind == mir.Direct:
		return unsafe.Pointer(&w.block[disp])
	case l.Mem.Kind == mir.Frame && w.kernel.Coroutines == 0:
		return unsafe.Pointer(&w.block[w.kernel.Frames+disp])
	case l.Mem.Kind == mir.Frame:
		return unsafe.Pointer(&w.block[int(c.Frame-addressOf(w.block))+disp])
	case l.Class == mir.Scalar:
		return unsafe.Pointer(&c.Scalars[l.Number])
	case l.Class == mir.Mask:
		return unsafe.Pointer(&c.Masks[l.Number])
	}
	return unsafe.Pointer(&c.Vectors[l.Number])
}

// Words implements vectorize.Registers.
func (w *worker) Words(r mir.Reg) []uint32 {
	l := w.kernel.Operands[r]
	if !l.Used {
		return nil
	}
	return unsafe.Slice((*uint32)(w.storage(l)), [...]int{mir.Scalar: 2, mir.Vector: w.kernel.Width, mir.Mask: 1}[l.Class])
}
