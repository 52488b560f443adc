package debug

import (
	"context"
	"iter"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Instrumented is a kernel that reports some of its instructions.
type Instrumented struct {
	*interp.Program
	Watched []*ir.Instr // by Event.Probe
}

// Instrument prepares k to report the instructions that wanted picks, none of which is a construct.
func (k *Kernel) Instrument(wanted func(*ir.Instr) bool) *Instrumented {
	p, probes := new(Instrumented), map[*ir.Instr]interp.Watch{}
	ir.Walk(k.Func.Body, func(in *ir.Instr) {
		if wanted(in) {
			probes[in], p.Watched = interp.Watch{Probe: uint32(len(p.Watched)), After: true}, append(p.Watched, in)
		}
	})
	p.Program = interp.Instrument(k.Func, func(in *ir.Instr) interp.Watch { return probes[in] })
	return p
}

// NewWorker returns a worker that calls visit with each event.
func (p *Instrumented) NewWorker(visit func(*Event)) engine.Worker {
	m := &monitor{watched: p.Watched, visit: visit}
	m.Worker = p.Program.NewWorker(m)
	return m
}

// monitor turns probes into events.
type monitor struct {
	engine.Worker
	watched []*ir.Instr
	visit   func(*Event)
	event   Event
}

func (m *monitor) Run(first, end uint64) {
	for group := first; group < end; group++ {
		m.event.Group, m.event.Time = group, 0
		m.Worker.Run(group, group+1)
	}
}

func (m *monitor) After(w *interp.Wave, probe uint32) {
	e := &m.event
	if e.Time == 0 || !e.Op.IsAccess() || e.Site != m.watched[probe].Site || e.Wave != w {
		e.run = e.Time + 1
	}
	e.Instr, e.Wave, e.Probe, e.Time = m.watched[probe], w, probe, e.Time+1
	m.visit(e)
}

func (*monitor) Before(*interp.Wave, uint32)      {}
func (*monitor) Barrier(*ir.Instr)                {}
func (*monitor) Diverged(*interp.Wave, *ir.Instr) {}

// runner runs one lowering of the kernel.
type runner struct {
	*Kernel
	worker engine.Worker
	visit  func(*Event) // nil while events are not wanted
}

func newRunner(k *Kernel, wanted func(*ir.Instr) bool) *runner {
	r := &runner{Kernel: k}
	r.worker = k.Instrument(wanted).NewWorker(func(e *Event) {
		if r.visit != nil {
			r.visit(e)
		}
	})
	return r
}

// Replay runs the workgroups of a dispatch in any order, each on the memory that it
// would find in a run on one thread. Its own Kernel is the one with marks.
type Replay struct {
	*Kernel
	target *Target
	ctx    context.Context
	stop   atomic.Uint32

	// Workgroups that nobody looks into run as optimised code, which reports only its stores to buffers.
	marked, plain *runner
	outline

	writable           [][]byte
	next               uint64 // the workgroup that memory is ready for, or spoilt
	initial, revisited snapshot
	cost               uint64 // workgroups run as optimised code
}

// spoilt is where a Replay stands after it has left a workgroup half done.
const spoilt = math.MaxUint64

// snapshot is the writable memory before a workgroup.
type snapshot struct {
	group  uint64
	copies [][]byte
}

// NewReplay prepares a target. Once ctx has ended, no more events come.
func NewReplay(ctx context.Context, t *Target) (*Replay, error) {
	marked, err := t.Load(lower.Values)
	if err != nil {
		return nil, err
	}
	plain, err := t.Load(lower.Unmarked)
	if err != nil {
		return nil, err
	}
	r := &Replay{Kernel: marked, target: t, ctx: ctx, outline: newOutline(marked), writable: plain.writableMemory()}
	r.marked = newRunner(marked, func(in *ir.Instr) bool {
		return marked.IsMarker(in) || marked.IsVisible(in) || in.Op == ir.OpReset || in.Op == ir.OpShuffle
	})
	r.plain = newRunner(plain, plain.writesBuffer)
	r.save(&r.initial)
	return r, nil
}

// Close puts memory back as it was. It returns why the replay was cut short, if it was.
func (r *Replay) Close() error {
	r.restore(&r.initial)
	return context.Cause(r.ctx)
}

func (k *Kernel) writesBuffer(in *ir.Instr) bool {
	return k.IsVisible(in) && in.Op != ir.OpLoad && in.Access.Space == ir.Buffer
}

func (k *Kernel) writableMemory() (memory [][]byte) {
	written := make([]bool, len(k.Job.Memory))
	anywhere := false
	ir.Walk(k.Func.Body, func(in *ir.Instr) {
		if !k.writesBuffer(in) {
			return
		}
		if region, known := k.Func.Constant(in.Args[ir.ArgRegion]); known && region < uint64(len(written)) {
			written[region] = true
		} else {
			anywhere = true
		}
	})
	for region, bytes := range k.Job.Memory {
		if written[region] || anywhere && ir.RegionID(region) != k.Printf {
			memory = append(memory, bytes)
		}
	}
	return memory
}

// isWritable reports whether some store of the kernel could reach s.
func (r *Replay) isWritable(s span) bool {
	return slices.ContainsFunc(r.writable, func(bytes []byte) bool { return s.overlaps(bufferSpan(bytes)) })
}

func (r *Replay) save(s *snapshot) {
	s.group = r.next
	for i, bytes := range r.writable {
		if i == len(s.copies) {
			s.copies = append(s.copies, alloc.Bytes(len(bytes)))
		}
		copy(s.copies[i], bytes)
	}
}

func (r *Replay) restore(s *snapshot) {
	r.next = s.group
	for i, bytes := range r.writable {
		copy(bytes, s.copies[i])
	}
}

// seek readies memory for a workgroup. One that it has to go back for is likely to be wanted again.
func (r *Replay) seek(group uint64) {
	back := r.next > group
	switch {
	case back && r.revisited.group > 0 && r.revisited.group <= group:
		r.restore(&r.revisited)
	case back:
		r.restore(&r.initial)
	}
	if r.next < group {
		if r.run(r.plain, group, nil); back && r.next == group {
			r.save(&r.revisited)
		}
	}
}

// run goes on to the start of the workgroup end, unless yield returns false first.
func (r *Replay) run(k *runner, end uint64, yield func(*Event) bool) {
	r.stop.Store(0)
	defer context.AfterFunc(r.ctx, func() { r.stop.Store(1) })()
	if k.visit = nil; yield != nil {
		k.visit = func(e *Event) {
			if !yield(e) {
				k.visit = nil
				r.stop.Store(1)
			}
		}
	}
	k.worker.Begin(&k.Job, &r.stop)
	for ; r.next < end && r.stop.Load() == 0 && r.ctx.Err() == nil; r.next++ {
		if k.worker.Run(r.next, r.next+1); k == r.plain {
			r.cost++
		}
	}
	engine.MergeFaults(k.worker.End()) // the run that follows the replay reports them
	if r.next < end || r.stop.Load() != 0 {
		r.next = spoilt
	}
}

// events runs the workgroups from first up to end with marks.
func (r *Replay) events(first, end uint64) iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		r.seek(first)
		r.run(r.marked, end, yield)
	}
}

// stores runs the workgroups up to end quickly. Its events are those of r.plain.
func (r *Replay) stores(end uint64) iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		r.seek(0)
		r.run(r.plain, end, yield)
	}
}

func (r *Replay) placeOf(site ir.SiteID) Place { return r.target.PlaceOf(r.Func.Sites[site]) }
