package interp

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// The kernels of control flow. See label.

func finish(w *Wave, _ *op) { w.state = finished }

func jump(w *Wave, o *op) { w.pc = o.target }

// branchKernel returns the kernel that goes on with the lanes whose condition
// equals sense and parks the others at label n, or jumps if there are none.
func branchKernel(cond class, sense bool) kernel {
	switch {
	case cond == scalar && sense:
		return jumpUnless
	case cond == scalar:
		return jumpIf
	case sense:
		return func(w *Wave, o *op) { w.split(o, 0) }
	}
	return func(w *Wave, o *op) { w.split(o, ^uint64(0)) }
}

func jumpIf(w *Wave, o *op) {
	if *scalarAt[uint32](w, o.r[0]) != 0 {
		w.pc = o.target
	}
}

func jumpUnless(w *Wave, o *op) {
	if *scalarAt[uint32](w, o.r[0]) == 0 {
		w.pc = o.target
	}
}

func (w *Wave) waitingAt(label uint32) []uint64 {
	return w.waiting[int(label)*len(w.active):][:len(w.active)]
}

func (w *Wave) split(o *op, invert uint64) {
	cond := w.words(o.r[0])
	var taken, left uint64
	for i, active := range w.active {
		taken |= active & (cond[i] ^ invert)
		left |= active &^ (cond[i] ^ invert)
	}
	switch {
	case taken == 0:
		w.pc = o.target
	case left != 0:
		w.parkers[o.n].pc = w.pc - 1
		waiting := w.waitingAt(o.n)
		for i, active := range w.active {
			waiting[i] = active &^ (cond[i] ^ invert)
			w.active[i] = active & (cond[i] ^ invert)
		}
		w.refresh()
	}
}

func park(w *Wave, o *op) {
	w.parkers[o.n] = parker{w.pc - 1, int32(w.first)}
	waiting := w.waitingAt(o.n)
	for i, active := range w.active {
		waiting[i] |= active
		w.active[i] = 0
	}
	w.count = 0
	w.pc = o.target
}

func join(w *Wave, o *op) {
	var arrived uint64
	waiting := w.waitingAt(o.n)
	for i, lanes := range waiting {
		arrived |= lanes
		w.active[i] |= lanes
		waiting[i] = 0
	}
	switch {
	case arrived != 0:
		w.refresh()
	case w.count == 0:
		w.pc = o.target
	}
}

func repeat(w *Wave, o *op) {
	w.pc = o.target
	if w.worker.stop.Load() != 0 {
		w.abandon()
	}
}

// repeatLater lets the other waves run first, as one of them may be what the loop waits for.
func repeatLater(w *Wave, o *op) {
	k := w.worker
	if k.spins++; k.spins >= 4*patience*len(k.waves) && k.wait != nil {
		k.spins = 0
		k.wait()
	}
	w.state = yielded
	repeat(w, o)
}

func enterLoop(w *Wave, o *op) { w.trips[o.n] = 0 }

func countTrip(w *Wave, o *op) { w.trips[o.n]++ }

// abandon ends the whole workgroup.
func (w *Wave) abandon() {
	w.state = finished
	w.worker.abandoned = true
}

// barrier is inside n loops.
func barrier(w *Wave, o *op) {
	switch {
	case w.count != w.lanes:
		w.diverge(o)
	case len(w.worker.waves) > 1:
		w.state = atBarrier
	case w.worker.monitor != nil:
		w.worker.monitor.Barrier(o.in)
	}
}

// diverge ends a workgroup of which only some invocations are at a barrier.
func (w *Wave) diverge(o *op) {
	defer w.abandon()
	if m := w.worker.monitor; m != nil {
		m.Diverged(w, o.in)
		return
	}
	count, lowest := w.count, w
	for _, other := range w.worker.waves {
		if other != w && other.meets(w, o.n) {
			count += other.count
			if other.base < lowest.base {
				lowest = other
			}
		}
	}
	lowest.fault(engine.Fault{Kind: diag.BarrierDivergence, Instr: o.in, Count: uint64(count)}, lowest.first)
}

// meets reports whether w waits at the dynamic instance of the barrier, inside
// so many loops, that other has just reached.
func (w *Wave) meets(other *Wave, loops uint32) bool {
	for depth := range loops {
		if w.trips[depth] != other.trips[depth] {
			return false
		}
	}
	return w.state == atBarrier && w.pc == other.pc
}

// fault records f, which happened to lane and no lower one.
func (w *Wave) fault(f engine.Fault, lane int) {
	f.Group, f.Invocation = w.worker.group, uint32(w.base+lane)
	w.worker.faults.Add(f)
}

// any reports whether a Bool holds in some active lane.
func (w *Wave) any(r reg) bool {
	var lanes uint64
	for i, active := range w.active {
		lanes |= active & w.word(r, i)
	}
	return lanes != 0
}

func check(w *Wave, o *op) {
	if w.any(o.r[0]) {
		w.failCheck(o)
	}
}

func trap(w *Wave, o *op) {
	if !w.any(o.r[0]) {
		return
	}
	k := w.worker
	k.trap = engine.Trap{Check: o.in, Group: k.group, Base: uint32(w.base), Lanes: k.trap.Lanes[:0]}
	for i, active := range w.active {
		for lanes := active & w.word(o.r[0], i); lanes != 0; lanes &= lanes - 1 {
			k.trap.Lanes = append(k.trap.Lanes, uint32(64*i+bits.TrailingZeros64(lanes)))
		}
	}
	for i := range o.in.Args[1:] {
		k.trap.Values[i] = w.vector(o.r[1+i])
	}
	if !k.job.Trap(&k.trap) {
		k.stop.Store(1)
	}
}

func (w *Wave) failCheck(o *op) {
	f := engine.Fault{Kind: w.worker.program.f.Checks[o.in.Imm].Kind, Instr: o.in}
	if f.Kind == diag.OutOfBounds && w.worker.job.Robust {
		return
	}
	lane := 0
	for i, active := range w.active {
		failed := active & w.word(o.r[0], i)
		if f.Count == 0 {
			lane = 64*i + bits.TrailingZeros64(failed)
		}
		f.Count += uint64(bits.OnesCount64(failed))
	}
	for i := range o.in.Args[1:] {
		f.Values[i] = *element[uint32](w, o.r[1+i], lane)
	}
	w.fault(f, lane)
}
