package jit

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/vectorize"
	"github.com/lockstep/lockstep/internal/ir"
)

// worker is the memory of one thread, and the Go side of the code that runs in it.
//
// Machine code holds addresses that the collector cannot see. They stay valid
// because Go's heap does not move, and the worker refers to all that they point into.
type worker struct {
	f      *ir.Func
	kernel *vectorize.Kernel
	code   *code

	block       []byte
	context     *abi.Context // at the start of block
	descriptors []abi.Descriptor
	tallies     [][]byte // by region: the copy that stands in for it, if any

	job      *engine.Job
	stop     *atomic.Uint32
	faults   engine.Faults
	trap     engine.Trap
	wait     func()
	operands *operands // made by the first host call
}

// allocate returns size zero bytes, aligned to abi.Align. Tests put guard pages around them.
var allocate = alloc.Bytes

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// at returns the T at an offset of the worker's block.
func at[T any](w *worker, offset int) *T { return (*T)(unsafe.Pointer(&w.block[offset])) }

func newWorker(f *ir.Func, k *vectorize.Kernel, code *code) *worker {
	w := &worker{f: f, kernel: k, code: code, block: allocate(k.Frames + max(k.Coroutines, 1)*k.FrameSize)}
	w.tallies = make([][]byte, len(f.Regions))
	w.context = at[abi.Context](w, 0)
	return w
}

// region returns the bytes of a Buffer or Workgroup region.
func (w *worker) region(id ir.RegionID) []byte {
	if int(id) < len(w.f.Regions) && w.f.Regions[id].Space == ir.Workgroup {
		return w.block[w.kernel.Regions[id].Offset:][:w.f.Regions[id].Size]
	}
	if int(id) < len(w.tallies) && len(w.tallies[id]) > 0 {
		return w.tallies[id]
	}
	return w.job.Region(id)
}

// Begin implements engine.Worker.
func (w *worker) Begin(job *engine.Job, stop *atomic.Uint32) {
	w.job, w.stop = job, stop
	w.beginTallies()
	count := max(len(job.Memory), len(w.f.Regions))
	w.descriptors = w.descriptors[:0]
	for id := range ir.RegionID(count + 1) {
		bytes := w.region(id)
		w.descriptors = append(w.descriptors, abi.Descriptor{Base: addressOf(bytes), Size: uint64(min(len(bytes), ir.MaxRegionSize))})
	}
	copy(unsafe.Slice(at[abi.Descriptor](w, w.kernel.Descriptors), len(w.f.Regions)), w.descriptors)
	for _, m := range w.kernel.Mirrors {
		x := read(w.region(m.Region), uint64(m.Address), m.Size)
		*at[uint64](w, int(m.Offset)) = uint64(uint32(x >> (32 * m.Half)))
	}
	c := w.context
	c.Stop = uintptr(unsafe.Pointer(stop))
	slots := cmp.Or(job.Slots, engine.NoSlots).Spans
	c.Regions[0] = abi.Table{First: uintptr(unsafe.Pointer(&w.descriptors[0])), Last: uint64(count)}
	c.Regions[1] = abi.Table{First: uintptr(unsafe.Pointer(&slots[0])), Last: uint64(len(slots) - 1)}
	for axis, n := range job.Groups {
		c.Groups[axis] = uint64(n)
	}
}

// End implements engine.Worker.
func (w *worker) End() *engine.Faults {
	w.endTallies()
	w.job = nil
	return &w.faults
}

// Run implements engine.Worker.
func (w *worker) Run(first, end uint64) {
	// Code that steps from one workgroup to the next takes each axis to start at zero.
	if w.kernel.Coroutines == 0 && w.job.Base == [3]uint32{} {
		w.execute(first, end-first)
		return
	}
	for group := first; group < end && w.stop.Load() == 0; group++ {
		if w.kernel.Coroutines > 0 {
			w.resetCoroutines()
		}
		w.execute(group, 1)
	}
}

func (w *worker) resetCoroutines() {
	k := w.kernel
	for id, r := range w.f.Regions {
		if r.Space == ir.Workgroup {
			clear(w.region(ir.RegionID(id)))
		}
	}
	frame := func(i int) int { return k.Frames + i%k.Coroutines*k.FrameSize }
	for i := range k.Coroutines {
		*at[abi.Frame](w, frame(i)) = abi.Frame{
			Resume: w.code.address(k.Start), Next: addressOf(w.block[frame(i+1):]), First: uint64(i * k.WaveSize),
		}
	}
	w.context.Frame, w.context.Arrived = addressOf(w.block[frame(0):]), 0
}

// execute runs count workgroups from first on, and serves their host calls.
func (w *worker) execute(first, count uint64) {
	c := w.context
	for axis, id := range w.job.GroupID(first) {
		c.Group[axis] = uint64(id)
	}
	c.Remaining = count
	call(w.code.address(w.kernel.Start), addressOf(w.block))
	for c.Site != 0 {
		if h, group := w.kernel.Calls[c.Site-1], first+count-c.Remaining; w.isTrap(h.Instr) {
			w.serveTrap(h, group)
		} else {
			w.serve(h, group)
		}
		call(w.code.address(w.kernel.Continue), addressOf(w.block))
	}
	runtime.KeepAlive(w)
}
