package interp

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// patience is how many turns the waves of a workgroup take before the thread
// makes way, in case it waits for one that has no core.
const patience = 256

// worker runs one workgroup at a time.
type worker struct {
	matrices matrices
	program  *Program
	waves    []*Wave
	iota     []uint32 // every lane
	shared   []byte   // all workgroup memory

	// memory holds the bytes of each region by space and then by id.
	memory [ir.Workgroup + 1][][]byte

	job       *engine.Job
	stop      *atomic.Uint32
	group     uint64
	abandoned bool
	monitor   Monitor
	alert     bool
	wait      func() // nil under a monitor, which knows better when to call it
	spins     int    // of this workgroup, in loops that poll
	faults    engine.Faults
	trap      engine.Trap
	fence     atomic.Uint32
}

func (p *Program) newWorker() *worker {
	k := &worker{program: p, iota: make([]uint32, p.lanes), shared: make([]byte, p.sharedSize)}
	for lane := range k.iota {
		k.iota[lane] = uint32(lane)
	}
	k.memory[ir.Workgroup] = make([][]byte, len(p.f.Regions))
	for id, r := range p.f.Regions {
		if r.Space == ir.Workgroup {
			k.memory[ir.Workgroup][id] = k.shared[p.offsets[id]:][:r.Size]
		}
	}
	count := uint64(roundUp(p.f.Invocations(), p.lanes) / p.lanes)
	for n := range count {
		k.waves = append(k.waves, k.newWave(p.lanes*int(engine.Order(p.f.Order).At(n, count))))
	}
	return k
}

// OnWait implements engine.Waiter.
func (k *worker) OnWait(wait func()) { k.wait = wait }

// Begin implements engine.Worker.
func (k *worker) Begin(job *engine.Job, stop *atomic.Uint32) {
	k.job, k.stop, k.memory[ir.Buffer] = job, stop, job.Memory
	for _, w := range k.waves {
		w.setBuiltins(ir.GroupsX, job.Groups)
	}
}

// End implements engine.Worker.
func (k *worker) End() *engine.Faults {
	k.job, k.memory[ir.Buffer] = nil, nil
	return &k.faults
}

// Run implements engine.Worker.
func (k *worker) Run(first, end uint64) {
	for k.group = first; k.group < end && k.stop.Load() == 0; k.group++ {
		clear(k.shared)
		id := k.job.GroupID(k.group)
		for _, w := range k.waves {
			w.setBuiltins(ir.GroupX, id)
			w.start()
		}
		k.abandoned, k.alert, k.spins = false, false, 0
		for k.advance() && k.release() {
		}
	}
}

// advance runs the waves in turn until each has finished or is at a barrier. It
// reports false if the workgroup was abandoned.
func (k *worker) advance() bool {
	for turn := 1; ; turn++ {
		busy := false
		for _, w := range k.waves {
			if w.state > yielded {
				continue
			}
			w.run(k.program.code)
			if k.abandoned {
				return false
			}
			busy = busy || w.state == yielded
		}
		if !busy {
			return true
		}
		if turn%patience == 0 {
			runtime.Gosched()
		}
	}
}

// release lets the waves past the barrier that they wait at, and reports whether there is one.
func (k *worker) release() bool {
	i := slices.IndexFunc(k.waves, func(w *Wave) bool { return w.state == atBarrier })
	if i < 0 {
		return false
	}
	leader := k.waves[i]
	o := &k.program.code[leader.pc-1]
	for _, w := range k.waves {
		if !w.meets(leader, o.n) {
			leader.diverge(o)
			return false
		}
	}
	for _, w := range k.waves {
		w.state = running
		clear(w.trips)
	}
	if k.monitor != nil {
		k.monitor.Barrier(o.in)
	}
	return true
}
