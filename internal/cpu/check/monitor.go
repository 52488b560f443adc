package check

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// monitor watches the workgroups that one thread replays.
type monitor struct {
	*replay
	engine.Worker
	observer
	stop     *atomic.Uint32
	group    uint64
	running  bool // whether that has not finished
	finished uint64
	findings findings

	wave     *interp.Wave // that is at an access
	poison   poisonState
	steering steeringState
	watchdog watchdog

	overflowed *overflowState // nil unless the replay follows NaNs and infinities
	wait       func()
	reliance   *finding // on a later workgroup, for which this one has waited
}

func (r *replay) newMonitor() *monitor {
	m := &monitor{replay: r, poison: newPoisonState(r.f), steering: newSteeringState(), watchdog: newWatchdog(len(r.loops))}
	m.Worker, m.observer = r.program.NewWorker(m), r.newObserver(m.race)
	if r.followsOverflow {
		m.overflowed = newOverflowState(r.f)
	}
	r.monitors = append(r.monitors, m)
	if r.waited && m.detector != nil && r.monitors[0].detector != nil {
		m.detector.Join(r.monitors[0].detector)
	}
	return m
}

// Begin implements engine.Worker.
func (m *monitor) Begin(job *engine.Job, stop *atomic.Uint32) {
	m.stop = stop
	m.Worker.Begin(job, stop)
}

// Run implements engine.Worker.
func (m *monitor) Run(first, end uint64) {
	for m.group = m.first + first; m.group < min(m.first+end, m.job.NumGroups()); m.group++ {
		if m.only != nil && !m.only[m.group] {
			continue
		}
		m.running = true
		m.steering.reset()
		if m.poison.reset(); m.overflowed != nil {
			m.overflowed.reset()
		}
		if m.watchdog.reset(m.waited); m.detector != nil {
			m.detector.Start(m.group)
		}
		if m.Worker.Run(m.group, m.group+1); m.stop.Load() != 0 {
			return
		}
		if m.reliance != nil {
			m.findings.add(m.reliance)
		}
		m.running, m.reliance = false, nil
		if m.finished++; m.only != nil && m.hasFindings() {
			m.stop.Store(1)
			return
		}
	}
}

// Before implements interp.Monitor.
func (m *monitor) Before(w *interp.Wave, id uint32) {
	p := &m.probes[id]
	if p.overflow {
		m.passOverflow(w, p.in)
	}
	if p.in.Op.IsAccess() {
		m.access(w, p)
		return
	}
	if p.poison {
		m.propagate(w, p.in)
	}
	switch op := p.in.Op; {
	case op == ir.OpLoop:
		m.enterLoop(w, p.loop)
	case (op == ir.OpFence || op == ir.OpSubgroupBarrier) && m.detects(w):
		m.order(p.in, uint32(w.Base()), w.Lanes())
	}
}

// After implements interp.Monitor.
func (m *monitor) After(w *interp.Wave, id uint32) {
	switch p := &m.probes[id]; {
	case p.in.Op == ir.OpLoop:
		m.iterate(w, p.loop)
	case p.in.Op.IsArithmetic():
		m.overflowed.markOverflow(w, p.in)
	case p.in.Op == ir.OpMatMul:
		m.overflowed.markProduct(w, p.in)
	case m.detects(w):
		m.atomic(new(m.accessOf(w, p.in)), p.kind, func(lane uint32) bool {
			return w.Get(p.in.Result(), lane) != w.Get(p.in.Args[ir.ArgData+1], lane)
		})
	}
}

// Barrier implements interp.Monitor.
func (m *monitor) Barrier(in *ir.Instr) {
	if m.detector != nil {
		m.order(in, 0, nil)
	}
}

// Diverged implements interp.Monitor.
func (m *monitor) Diverged(w *interp.Wave, in *ir.Instr) {
	absentee, cause := w.Absentee()
	m.findings.add(m.divergence(in, m.invocation(w.First()), m.invocation(uint32(absentee)), cause))
}

func (m *monitor) invocation(index uint32) race.Invocation {
	return race.Invocation{Group: m.group, Index: index}
}

// detects reports whether the race detector is to hear of what w does next. It stops the replay at the limit on memory.
func (m *monitor) detects(w *interp.Wave) bool {
	if m.detector != nil && !m.guard.allows(len(w.Lanes()), m.options.MemoryLimit) {
		m.detector = nil
		m.overflow.Store(true)
		m.stop.Store(1)
	}
	return m.detector != nil
}

func (m *monitor) accessOf(w *interp.Wave, in *ir.Instr) access {
	m.wave = w
	return access{in, uint32(w.Base()), w.Lanes(), w.Vector(in.Args[ir.ArgRegion]), w.Vector(in.Args[ir.ArgIndex]), w.Vector(in.Args[ir.ArgOffset])}
}

// access runs before a load, a store or an atomic. What an atomic does is known only afterwards.
func (m *monitor) access(w *interp.Wave, p *probe) {
	if p.poison && m.poison.mayReach(p) && m.poison.hasAny(p.in.Args[:ir.ArgData]) {
		defer m.steerAccess(w, p.in)
	}
	poison := p.poison && m.beginAccess(w, p)
	shared := p.kind != nil && !p.kind.Atomic && (p.kind.Region == 0 || m.memories.bindings[p.kind.Region].isWritten()) && m.detects(w)
	tracked := m.tracker != nil && p.in.Access.Space == ir.Buffer && (p.kind.Region == 0 || m.memories.bindings[p.kind.Region].isTracked())
	if !poison && !shared && !tracked {
		return
	}
	a := m.accessOf(w, p.in)
	for b := range m.batches(&a) {
		if poison {
			m.movePoison(b)
		}
		if tracked {
			m.track(b, p.kind)
		}
		if !shared {
			continue
		}
		m.confirm(b, p.kind)
		switch located := m.locate(b, p.kind); {
		case located == nil:
		case p.kind.Writes && located.Memory.Recorded && !(len(b.lanes) == len(a.lanes) && b.ascends()):
			// Storing early lets a later lane see whether it writes the same.
			m.detector.Access(located, func(nth int) { copy(m.target(nth), m.data(nth, new([instrument.WidestAccess]byte))) })
		default:
			m.detector.Access(located, nil)
		}
	}
}

// ascends reports whether each lane's bytes come after those of the one before.
func (b *batch) ascends() bool {
	for i := 1; i < len(b.addresses); i++ {
		if uint64(b.addresses[i]) < uint64(b.addresses[i-1])+uint64(b.bytes()) {
			return false
		}
	}
	return true
}

// target returns the bytes that one lane of the present batch touches.
func (m *monitor) target(nth int) []byte {
	b := &m.batch
	return m.wave.Memory(b.in.Access.Space, b.region)[b.addresses[nth]:][:b.bytes()]
}

// data returns the bytes that one lane of the present batch stores, in buffer.
func (m *monitor) data(nth int, buffer *[instrument.WidestAccess]byte) []byte {
	b := &m.batch
	for k := range b.elements {
		binary.LittleEndian.PutUint64(buffer[k*uint32(b.in.Access.Size):], m.wave.Get(b.in.Args[ir.ArgData+k], b.lanes[nth]))
	}
	return buffer[:b.bytes()]
}
