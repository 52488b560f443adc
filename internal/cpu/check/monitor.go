package check

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// monitor checks the workgroups of one thread.
type monitor struct {
	*dispatch
	engine.Worker
	stop     *atomic.Uint32
	group    uint64
	running  atomic.Uint64 // group, for other threads to see; the greatest number when idle
	claimed  uint64        // workgroups, all of which the pool counts as progress
	finished uint64        // of those
	findings findings

	everyone  []uint32 // the local indices
	batch     batch
	addresses []uint32

	shadows  []shadow     // by memory
	fenced   []ir.Classes // by wave: released since its last access
	suspects []*memory    // that the screen could not clear
	touched  int64        // bytes that the budget is yet to hear of
	cramped  bool         // the budget cannot pay for the cells of all single bytes at once
	outgrown *outgrowth   // nor for the history of the span

	orders       [3]*order // by class, where a history needs it
	sequences    sequences
	localHistory history
	serial       uint64   // counts accesses, a lane at a time, alike in every pass
	silentSince  uint32   // no finished workgroup from this one on has released to others
	blamed       []uint32 // the kinds that the present event has been found to race with

	tally     tally
	quota     int64 // for that
	known     int64 // at the last census
	mostKnown int64 // the most that a census has found
	censuses  int

	lastAtomic ir.SiteID // which takes the blame if knowledge cannot be kept within the budget

	poison   poisonState
	watchdog watchdog
	stalled  bool // the workgroup seems to hang, but other threads were running
}

// shadow is one thread's state for a memory.
type shadow struct {
	pages  []*page // its own, of workgroup memory
	epochs epochs
}

func (d *dispatch) newMonitor() *monitor {
	n := d.f.Invocations()
	m := &monitor{
		dispatch:  d,
		everyone:  make([]uint32, n),
		addresses: make([]uint32, n),
		shadows:   make([]shadow, len(d.memories)),
		fenced:    make([]ir.Classes, d.program.Waves()),
		poison:    newPoisonState(d.f),
		watchdog:  newWatchdog(len(d.loops)),
	}
	m.Worker, m.sequences = d.newWorker(m), newSequences(&m.tally)
	m.running.Store(math.MaxUint64)
	for i := range m.everyone {
		m.everyone[i] = uint32(i)
	}
	for i, mem := range d.memories {
		m.shadows[i].epochs.bySubgroup = make([]uint64, (uint32(n)-1)/d.f.SubgroupSize+1)
		if mem.local {
			m.shadows[i].pages = make([]*page, (mem.size+pageSize-1)>>pageShift)
		}
		for c := range m.orders {
			if mem.recorded && !mem.settled && mem.classes>>c&1 != 0 && m.orders[c] == nil {
				m.orders[c] = newOrder(d.plan, 1<<c, &m.sequences)
			}
		}
	}
	return m
}

func (m *monitor) orderOf(class ir.Classes) *order {
	return m.orders[bits.TrailingZeros8(uint8(class))]
}

// Begin implements engine.Worker.
func (m *monitor) Begin(job *engine.Job, stop *atomic.Uint32) {
	m.stop = stop
	m.Worker.Begin(job, stop)
}

// Run implements engine.Worker.
func (m *monitor) Run(first, end uint64) {
	m.claimed += end - first
	for group := first; group < end && m.stop.Load() == 0; group++ {
		m.start(group)
		m.Worker.Run(group, group+1)
		if m.noteTime(); m.stop.Load() != 0 {
			return
		}
		m.finished++
	}
	m.running.Store(math.MaxUint64)
}

func (m *monitor) start(group uint64) {
	m.group = group
	m.running.Store(group)
	m.poison.reset()
	m.watchdog.reset()
	clear(m.fenced)
	m.localHistory.reset()
	for i, mem := range m.memories {
		shadow := &m.shadows[i]
		shadow.epochs.start(mem, group)
		for j := 0; mem.local && mem.recorded && j < len(shadow.pages); j++ {
			if p := shadow.pages[j]; p != nil {
				clear(p.blockHeads)
			}
		}
	}
	for _, o := range m.orders {
		if o != nil {
			m.silentSince = max(m.silentSince, o.silentSince)
			o.start(group, m.span.part(group, uint64(len(m.everyone))))
		}
	}
	m.sequences.group = group
}

// forget drops what the thread knows, and so stops it from judging any history.
func (m *monitor) forget() {
	clear(m.orders[:])
	m.sequences, m.tally = sequences{}, 0
}

// Before implements interp.Monitor.
func (m *monitor) Before(w *interp.Wave, id uint32) {
	p := &m.probes[id]
	if p.in.Op.IsAccess() {
		m.access(w, p)
		return
	}
	if p.poison {
		m.propagate(w, p.in)
	}
	switch p.in.Op {
	case ir.OpLoop:
		m.watchdog.enter(w, p.loop)
	case ir.OpFence, ir.OpSubgroupBarrier:
		m.fence(w, p.in)
	}
}

// After implements interp.Monitor.
func (m *monitor) After(w *interp.Wave, id uint32) {
	switch p := &m.probes[id]; {
	case p.in.Op == ir.OpLoop:
		m.lap(w, p.loop)
	case m.orders != [len(m.orders)]*order{}:
		m.afterAtomic(w, p)
	}
}

func (m *monitor) fence(w *interp.Wave, in *ir.Instr) {
	a := in.Access
	if w.Whole() && a.Semantics&ir.Release != 0 && a.Scope >= ir.ScopeWorkgroup {
		m.fenced[m.waveIndex(w)] |= a.Classes
	}
	if in.Op == ir.OpSubgroupBarrier {
		m.subgroupBarrier(w, in)
	}
	for _, o := range m.orders {
		switch {
		case o == nil:
		case in.Op == ir.OpFence:
			o.fence(a, uint32(w.Base()), w.Lanes())
		default:
			o.barrier(in, uint32(w.Base()), w.Lanes())
		}
	}
}

func (m *monitor) waveIndex(w *interp.Wave) int {
	return w.Base() >> bits.TrailingZeros32(m.f.SubgroupSize)
}

// Barrier implements interp.Monitor.
func (m *monitor) Barrier(in *ir.Instr) {
	fenced := allClasses
	for _, classes := range m.fenced {
		fenced &= classes
	}
	for i, mem := range m.memories {
		if e := &m.shadows[i].epochs; m.plan.orders(in, fenced, mem.classes, mem.sharing) && e.advance(mem) {
			e.since = e.now
		}
	}
	for _, o := range m.orders {
		if o != nil {
			o.barrier(in, 0, m.everyone)
		}
	}
}

// Diverged implements interp.Monitor.
func (m *monitor) Diverged(w *interp.Wave, in *ir.Instr) {
	absentee, cause := w.Absentee()
	m.findings.add(m.divergence(in, actor{m.group, w.First()}, actor{m.group, uint32(absentee)}, cause))
}

func (m *monitor) actor(w *interp.Wave, lane uint32) actor {
	return actor{m.group, uint32(w.Base()) + lane}
}

// doubt gives up a run in which the screen cannot clear mem.
func (m *monitor) doubt(mem *memory) {
	if !slices.Contains(m.suspects, mem) {
		m.suspects = append(m.suspects, mem)
	}
	m.stop.Store(1)
}
