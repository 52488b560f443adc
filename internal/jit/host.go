package jit

import (
	"encoding/binary"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/diag"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/jit/mir"
	"github.com/lockstep/lockstep/internal/jit/vectorize"
)

// serve does the instruction that machine code stopped at, one lane at a time.
func (w *worker) serve(h *vectorize.HostCall, group uint64) {
	in, first := h.Instr, h.First(w)
	if in == nil { // this wave ended while others wait
		in = w.kernel.Calls[uint32(w.context.Barrier)-1].Instr
	}
	fault := engine.Fault{Instr: in, Group: group}
	if in.Op == ir.OpBarrier {
		fault.Kind, fault.Invocation = diag.BarrierDivergence, uint32(first)
		w.faults.Add(fault)
		return
	}
	var results [4][128]uint64
	for lane := range h.Lanes {
		fault.Invocation = uint32(first + lane)
		switch active := h.Active(w, lane); {
		case in.Op == ir.OpCheck && active:
			fault.Kind = w.f.Checks[in.Imm].Kind
			for n := range in.Args[1:] {
				fault.Values[n] = uint32(h.Arg(w, n+1, lane))
			}
			w.report(fault)
		case in.Op == ir.OpCheck:
		case active || in.Op == ir.OpLoad && in.Access.Space != ir.Private: // a uniform result is due in every lane
			for n, x := range w.access(h, lane, active, fault) {
				results[n][lane] = x
			}
		}
	}
	// Results may overwrite the registers of operands, so they come last.
	for n := range in.Results {
		for lane := range h.Lanes {
			h.SetResult(w, n, lane, results[n][lane])
		}
	}
}

func (w *worker) report(fault engine.Fault) {
	if !w.job.Robust || fault.Kind != diag.OutOfBounds {
		w.faults.Add(fault)
	}
}

// access does one lane of a load, store or atomic, and returns what it read.
func (w *worker) access(h *vectorize.HostCall, lane int, active bool, fault engine.Fault) (results [4]uint64) {
	in, a := h.Instr, h.Instr.Access
	arg := func(n int) uint64 { return h.Arg(w, n, lane) }
	fault.Kind, fault.Region = diag.OutOfBounds, ir.RegionID(arg(ir.ArgRegion))
	address := arg(ir.ArgIndex)*uint64(a.Stride) + arg(ir.ArgOffset) + uint64(a.Disp)
	count := len(in.Results)
	if in.Op == ir.OpStore {
		count = len(in.Args) - ir.ArgData
	}
	for k := range count {
		element := w.element(a, fault.Region, address, int(fault.Invocation), lane)
		switch {
		case element == nil || in.Op == ir.OpAtomic && address%uint64(a.Size) != 0:
			if fault.Address = address; active {
				w.report(fault)
			}
			return results
		case in.Op == ir.OpLoad:
			results[k] = read(element, 0, a.Size)
		case in.Op == ir.OpStore:
			write(element, arg(ir.ArgData+k))
		default:
			results[k] = modify(element, ir.Op(in.Imm), arg(ir.ArgData), arg(len(in.Args)-1))
		}
		address += uint64(a.Size)
	}
	return results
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
// On x86 an aligned load or store is atomic by itself.
func read(memory []byte, address uint64, size uint8) uint64 {
	if address+uint64(size) > uint64(len(memory)) {
		return 0
	}
	switch memory = memory[address:]; size {
	case 1:
		return uint64(memory[0])
	case 2:
		return uint64(binary.LittleEndian.Uint16(memory))
	case 4:
		return uint64(binary.LittleEndian.Uint32(memory))
	}
	return binary.LittleEndian.Uint64(memory)
}

func write(element []byte, x uint64) {
	switch len(element) {
	case 1:
		element[0] = byte(x)
	case 2:
		binary.LittleEndian.PutUint16(element, uint16(x))
	case 4:
		binary.LittleEndian.PutUint32(element, uint32(x))
	default:
		binary.LittleEndian.PutUint64(element, x)
	}
}

// modify does an atomic of the given kind, and returns the old value.
func modify(element []byte, kind ir.Op, x, expected uint64) uint64 {
	p, t := unsafe.Pointer(&element[0]), ir.B32
	if len(element) == 8 {
		t = ir.B64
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
		if t == ir.B32 && atomic.CompareAndSwapUint32((*uint32)(p), uint32(old), uint32(next)) ||
			t == ir.B64 && atomic.CompareAndSwapUint64((*uint64)(p), old, next) {
			return old
		}
	}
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

// Get implements vectorize.Registers.
func (w *worker) Get(r mir.Reg, lane int) uint32 {
	l := w.kernel.Locations[r]
	switch l.Class {
	case mir.Scalar:
		lane = 0
	case mir.Mask:
		return *(*uint32)(w.storage(l)) >> lane & 1
	}
	return *(*uint32)(unsafe.Add(w.storage(l), 4*lane))
}

// Set implements vectorize.Registers.
func (w *worker) Set(r mir.Reg, lane int, x uint32) {
	switch l := w.kernel.Locations[r]; {
	case !l.Used:
	case l.Class == mir.Scalar:
		*(*uint64)(w.storage(l)) = uint64(x)
	default:
		*(*uint32)(unsafe.Add(w.storage(l), 4*lane)) = x
	}
}
