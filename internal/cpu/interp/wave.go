package interp

import (
	"math/bits"
	"unsafe"

	"github.com/lockstep/lockstep/internal/ir"
)

// blockLanes is how many lanes a kernel does between tests for its end.
// Registers are padded to a multiple of it.
const blockLanes = 8

// state says why a wave is not running.
type state uint8

const (
	running state = iota
	yielded
	atBarrier
	finished
)

// Wave is consecutive invocations of a workgroup that run in step.
type Wave struct {
	file  unsafe.Pointer // the start of registers
	pc    int32
	state state

	// The active lanes are within [first, end), which [lo, hi) rounds out to blocks.
	lo, hi     int
	first, end int
	count      int
	active     []uint64
	list       []uint32 // the active lanes if not all of the range is; empty until asked for

	waiting   []uint64 // a mask for each label
	parkers   []parker // by label
	trips     []uint32 // by depth of loop: iterations since the last barrier
	registers []byte
	private   []uint32 // by word and then by lane

	worker *worker
	base   int // the local index of lane 0
	lanes  int
}

// parker is the last op that parked lanes at a label and, unless it split them, the first of those lanes.
type parker struct{ pc, lane int32 }

func (k *worker) newWave(base int) *Wave {
	p := k.program
	w := &Wave{worker: k, base: base, lanes: min(p.lanes, p.f.Invocations()-base)}
	words := roundUp(w.lanes, 64) / 64
	w.active = make([]uint64, words)
	w.waiting = make([]uint64, words*p.labels)
	w.parkers = make([]parker, p.labels)
	w.list = make([]uint32, 0, w.lanes)
	w.trips = make([]uint32, p.loops)
	w.private = make([]uint32, p.privateSize*w.lanes)
	w.registers = make([]byte, roundUp(p.file.size, 64))
	w.file = unsafe.Pointer(&w.registers[0])

	p.file.fill(w.registers)
	w.setLocalIDs(p)
	w.start()
	for i := range p.prologue {
		p.prologue[i].run(w, &p.prologue[i])
	}
	return w
}

func (w *Wave) setLocalIDs(p *Program) {
	size := p.f.Size
	for lane := range w.lanes {
		i := uint32(w.base + lane)
		for b, id := range [...]uint32{ir.LocalIndex: i, i % size[0], i / size[0] % size[1], i / size[0] / size[1]} {
			if r := p.file.builtins[b]; r.at != 0 {
				*element[uint32](w, r, lane) = id
			}
		}
	}
}

// setBuiltins sets the three inputs from x on.
func (w *Wave) setBuiltins(x ir.Builtin, values [3]uint32) {
	for axis, value := range values {
		*scalarAt[uint32](w, w.worker.program.file.builtins[int(x)+axis]) = value
	}
}

// start makes every lane active at the first op.
func (w *Wave) start() {
	w.pc, w.state = 0, running
	clear(w.waiting)
	for i := range w.active {
		w.active[i] = ^uint64(0) >> max(0, 64*(i+1)-w.lanes)
	}
	w.refresh()
}

// run goes on until the wave finishes or has to wait.
func (w *Wave) run(code []op) {
	for w.state = running; w.state == running; {
		o := &code[w.pc]
		w.pc++
		o.run(w, o)
	}
}

// refresh works out what follows from the mask of active lanes, which is not empty.
func (w *Wave) refresh() {
	first, end, count := 0, 0, 0
	for i, word := range w.active {
		if word == 0 {
			continue
		}
		if count == 0 {
			first = 64*i + bits.TrailingZeros64(word)
		}
		end = 64*i + bits.Len64(word)
		count += bits.OnesCount64(word)
	}
	w.first, w.end, w.count = first, end, count
	w.lo, w.hi = first&^(blockLanes-1), roundUp(end, blockLanes)
	w.list = w.list[:0]
}

// dense reports whether the active lanes are consecutive.
func (w *Wave) dense() bool { return w.count == w.end-w.first }

// Lanes returns the active lanes in increasing order.
func (w *Wave) Lanes() []uint32 {
	if w.dense() {
		return w.worker.iota[w.first:w.end]
	}
	if len(w.list) == 0 {
		list, n := w.list[:w.count], 0
		for i, word := range w.active {
			for ; word != 0; word &= word - 1 {
				list[n] = uint32(64*i + bits.TrailingZeros64(word))
				n++
			}
		}
		w.list = list
	}
	return w.list
}

func (w *Wave) isActive(lane int) bool { return lane < w.lanes && w.active[lane/64]>>(lane%64)&1 != 0 }

// The accessors below check no bounds: the allocator sized the file for every
// register and lane that the code names.

func (w *Wave) at(r reg) unsafe.Pointer { return unsafe.Add(w.file, r.at) }

func scalarAt[T number](w *Wave, r reg) *T { return (*T)(unsafe.Add(w.file, r.at)) }

// element returns one lane of a register that is not a bit set.
func element[T number](w *Wave, r reg, lane int) *T {
	return (*T)(unsafe.Add(w.file, int(r.at)+lane*int(r.step)))
}

// block returns the lanes from i on of the vector at p.
func block[T number](p unsafe.Pointer, i int) *[blockLanes]T {
	return (*[blockLanes]T)(unsafe.Add(p, uintptr(i)*unsafe.Sizeof(T(0))))
}

// blockBits returns the lanes from i on of the bit set at p.
func blockBits(p unsafe.Pointer, i int) *uint8 { return (*uint8)(unsafe.Add(p, i>>3)) }

func lanesOf[T number](w *Wave, r reg) []T { return unsafe.Slice((*T)(w.at(r)), w.lanes) }

func (w *Wave) words(r reg) []uint64 { return unsafe.Slice((*uint64)(w.at(r)), len(w.active)) }

type number interface {
	uint8 | uint16 | uint32 | uint64 | int32 | int64 | float32 | float64
}

// get returns one lane of any register that holds a value of type t.
func (w *Wave) get(r reg, t ir.Type, lane int) uint64 {
	switch {
	case r.class == bitset:
		return uint64(*blockBits(w.at(r), lane)) >> (lane % 8) & 1
	case t == ir.B64:
		return *element[uint64](w, r, lane)
	}
	return uint64(*element[uint32](w, r, lane))
}

// set is the inverse of get.
func (w *Wave) set(r reg, t ir.Type, lane int, x uint64) {
	switch {
	case r.class == bitset:
		p := blockBits(w.at(r), lane)
		*p = *p&^(1<<(lane%8)) | uint8(x)<<(lane%8)
	case t == ir.B64:
		*element[uint64](w, r, lane) = x
	default:
		*element[uint32](w, r, lane) = uint32(x)
	}
}

// word returns the i-th 64 lanes of a Bool.
func (w *Wave) word(r reg, i int) uint64 {
	if r.class == scalar {
		return -uint64(*scalarAt[uint32](w, r))
	}
	return *(*uint64)(unsafe.Add(w.file, int(r.at)+8*i))
}
