package interp

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// Monitor watches the workgroups that one thread runs. During a call it can
// read the arguments of the instruction, unless that is a loop or a terminator,
// and after it the results, or the parameters of a loop. Before an If it can
// read any value that some path from there will.
type Monitor interface {
	Before(w *Wave, probe uint32)
	After(w *Wave, probe uint32)
	// Barrier is called once, when the whole workgroup has arrived.
	Barrier(in *ir.Instr)
	// Diverged is called when w is at a barrier that its Absentee is not.
	Diverged(w *Wave, in *ir.Instr)
}

// Watch says when a Monitor hears of an instruction.
type Watch struct {
	Probe  uint32 // passed to the Monitor
	Before When
	After  bool // of an access; of a loop, it means at the top of every iteration
	// InTurn keeps the Exit of an If's arm that does nothing else from being shown early:
	// for all the lanes that enter the If, before the other arm.
	InTurn bool
}

// When is a condition for calling a Monitor.
type When uint8

// The conditions.
const (
	Never When = iota
	// OnAlert means once Wave.Alert has been called in the workgroup.
	OnAlert
	Always
)

// Instrument is like Compile, for running under monitors.
func Instrument(f *ir.Func, watch func(*ir.Instr) Watch) *Program { return compile(f, watch) }

// NewWorker returns a worker that reports to m.
func (p *Program) NewWorker(m Monitor) engine.Worker {
	k := p.newWorker()
	k.monitor = m
	return k
}

// before emits the call of Monitor.Before, if there is one.
func (c *compiler) before(in *ir.Instr) {
	if c.watch == nil {
		return
	}
	switch watch := c.watch(in); watch.Before {
	case OnAlert:
		c.probe(callOnAlert, in, watch.Probe)
	case Always:
		c.probe(callBefore, in, watch.Probe)
	}
}

// after emits the call of Monitor.After, if there is one.
func (c *compiler) after(in *ir.Instr) {
	if c.watch == nil {
		return
	}
	if watch := c.watch(in); watch.After {
		defined := in.Results
		if in.Op == ir.OpLoop {
			defined = in.Params
		}
		for _, v := range defined {
			c.touch(c.use(v), c.pc())
		}
		c.probe(callAfter, in, watch.Probe)
	}
}

func (c *compiler) probe(run kernel, in *ir.Instr, probe uint32) {
	if in.Op != ir.OpLoop && !in.Op.IsTerminator() {
		for _, v := range in.Args {
			c.touch(c.use(v), c.pc())
		}
	}
	c.emit(run, in).n = probe
}

func callOnAlert(w *Wave, o *op) {
	if w.worker.alert {
		w.worker.monitor.Before(w, o.n)
	}
}

func callBefore(w *Wave, o *op) { w.worker.monitor.Before(w, o.n) }

func callAfter(w *Wave, o *op) { w.worker.monitor.After(w, o.n) }

// Alert turns on the probes that are OnAlert, until the workgroup ends.
func (w *Wave) Alert() { w.worker.alert = true }

// Base returns the local index of lane 0.
func (w *Wave) Base() int { return w.base }

// First returns the local index of the first active lane.
func (w *Wave) First() uint32 { return uint32(w.base + w.first) }

// Get returns one lane of a value.
func (w *Wave) Get(v ir.Value, lane uint32) uint64 {
	p := w.worker.program
	return w.get(p.places[v], p.f.Type(v), int(lane))
}

// Vector returns a B32.
func (w *Wave) Vector(v ir.Value) engine.Vector { return w.vector(w.worker.program.places[v]) }

func (w *Wave) vector(r reg) engine.Vector {
	if r.class == scalar {
		return engine.Vector{Uniform: *scalarAt[uint32](w, r)}
	}
	return engine.Vector{Lanes: lanesOf[uint32](w, r)}
}

// Any reports whether a Bool holds in some active lane.
func (w *Wave) Any(v ir.Value) bool { return w.any(w.worker.program.places[v]) }

// Memory returns the bytes of a Buffer or Workgroup region, which are none if there is no such.
func (w *Wave) Memory(space ir.Space, id ir.RegionID) []byte {
	if regions := w.worker.memory[space]; uint64(id) < uint64(len(regions)) {
		return regions[id]
	}
	if space == ir.Buffer {
		return w.worker.job.Region(id)
	}
	return nil
}

// Absentee returns the local index of an invocation that is not at the barrier
// with w, and the If or terminator that took it elsewhere. If it is in another
// wave, that is the barrier where it waits, or nil if it has finished.
func (w *Wave) Absentee() (invocation int, cause *ir.Instr) {
	k := w.worker
	code := k.program.code
	for label, last := range slices.Backward(w.parkers) {
		for i, word := range w.waitingAt(uint32(label)) {
			if word == 0 {
				continue
			}
			if cause = code[last.pc].in; cause.Op == ir.OpIf {
				return w.base + 64*i + bits.TrailingZeros64(word), cause
			}
			return w.base + int(last.lane), cause
		}
	}
	other := k.waves[slices.IndexFunc(k.waves, func(other *Wave) bool { return !other.meets(w, code[w.pc-1].n) })]
	if other.state == atBarrier {
		cause = code[other.pc-1].in
	}
	return other.base, cause
}

// OwnMemory returns all the memory of the workgroup, and all the Private memory of the wave.
func (w *Wave) OwnMemory() (shared, private []byte) {
	return w.worker.shared, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(w.private))), 4*len(w.private))
}
