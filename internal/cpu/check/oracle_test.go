package check

import (
	"maps"
	"slices"
	"testing"
	"unsafe"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// The oracle keeps every operation of a run, and applies the definitions in the
// Vulkan memory model to every pair. It shares no code with the checker. It
// takes the flags of accesses as the Vulkan model does.

// operation is a dynamic instance of an access, a fence or a barrier in one invocation.
type operation struct {
	*ir.Access
	site  ir.SiteID
	who   oracleInvocation
	index int // in the trace

	reads, writes bool
	cell          oracleCell // the first byte
	size          int
	sequence      []*operation // the writes whose release sequences an atomic reads from

	fence     bool
	instance  int // of a control barrier, from 1
	execution ir.Scope
}

type oracleInvocation struct {
	group      uint64
	invocation uint32
}

type oracleCell struct {
	region  uint64
	group   uint64 // of workgroup memory
	address uint64
}

type oracle struct {
	engine.Worker
	f      *ir.Func
	strict bool
	instrs []*ir.Instr

	group     uint64
	trace     []*operation
	programs  map[oracleInvocation][]*operation
	sequences map[oracleCell][]*operation
	barriers  int
	before    map[knowledge]map[oracleInvocation]int
}

type knowledge struct {
	of    *operation
	class ir.Classes
}

// pair is two places that race, the lesser first.
type pair [2]int

func pairOf(a, b int) pair { return pair{min(a, b), max(a, b)} }

// oracleRaces returns the lines that race when job runs on one thread.
func oracleRaces(t *testing.T, f *ir.Func, job engine.Job, strict bool) map[pair]bool {
	o := &oracle{
		f: f, strict: strict, programs: make(map[oracleInvocation][]*operation),
		sequences: make(map[oracleCell][]*operation), before: make(map[knowledge]map[oracleInvocation]int),
	}
	o.Worker = interp.Instrument(f, func(in *ir.Instr) interp.Watch {
		o.instrs = append(o.instrs, in)
		w := interp.Watch{Probe: uint32(len(o.instrs) - 1), After: in.Op.IsAccess() && in.Access.Space != ir.Private}
		if in.Op == ir.OpFence || in.Op == ir.OpSubgroupBarrier {
			w.Before = interp.Always
		}
		return w
	}).NewWorker(o)
	job.Threads = 1
	pool := engine.Pool{NewWorker: func() engine.Worker { return o }}
	serious := func(fault engine.Fault) bool { return !ir.IsAdvisory(fault.Kind) }
	if faults, err := pool.Run(t.Context(), &job); err != nil || slices.ContainsFunc(faults, serious) {
		t.Fatal(faults, err)
	}
	return o.races()
}

func (o *oracle) Run(first, end uint64) {
	for o.group = first; o.group < end; o.group++ {
		o.Worker.Run(o.group, o.group+1)
	}
}

func (o *oracle) add(in *ir.Instr, invocation int) *operation {
	op := &operation{Access: in.Access, site: in.Site, who: oracleInvocation{o.group, uint32(invocation)}, index: len(o.trace)}
	o.trace, o.programs[op.who] = append(o.trace, op), append(o.programs[op.who], op)
	return op
}

func (o *oracle) Before(w *interp.Wave, probe uint32) {
	o.barriers++
	for _, lane := range w.Lanes() {
		op := o.add(o.instrs[probe], w.Base()+int(lane))
		if op.fence = true; o.instrs[probe].Op == ir.OpSubgroupBarrier {
			op.instance, op.execution = o.barriers, ir.ScopeSubgroup
		}
	}
}

func (o *oracle) Barrier(in *ir.Instr) {
	o.barriers++
	for invocation := range o.f.Invocations() {
		op := o.add(in, invocation)
		op.fence, op.instance, op.execution = true, o.barriers, ir.ScopeWorkgroup
	}
}

func (o *oracle) Diverged(*interp.Wave, *ir.Instr) { panic("a barrier diverges") }

func (o *oracle) After(w *interp.Wave, probe uint32) {
	in := o.instrs[probe]
	for _, lane := range w.Lanes() {
		op := o.add(in, w.Base()+int(lane))
		op.reads, op.writes = in.Op != ir.OpStore, in.Op != ir.OpLoad
		if in.Op == ir.OpAtomic && ir.Op(in.Imm) == ir.CompareExchange {
			op.writes = w.Get(in.Result(), lane) == w.Get(in.Args[ir.ArgData+1], lane)
		}
		if op.size = int(op.Size) * len(in.Results); in.Op == ir.OpStore {
			op.size = int(op.Size) * len(in.Args[ir.ArgData:])
		}
		op.cell.region = w.Get(in.Args[ir.ArgRegion], lane)
		op.cell.address = w.Get(in.Args[ir.ArgIndex], lane)*uint64(op.Stride) + w.Get(in.Args[ir.ArgOffset], lane) + uint64(op.Disp)
		if op.Space == ir.Workgroup {
			op.cell.group = o.group
		} else { // buffers may overlap
			bytes := w.Memory(op.Space, ir.RegionID(op.cell.region))
			op.cell = oracleCell{address: uint64(uintptr(unsafe.Pointer(&bytes[op.cell.address])))}
		}
		if op.atomic() && op.reads {
			op.sequence = slices.Clone(o.sequences[op.cell])
		}
		for i := 0; op.writes && i < op.size; i++ {
			delete(o.sequences, oracleCell{op.cell.region, op.cell.group, (op.cell.address + uint64(i)) &^ 3})
		}
		if op.atomic() && op.writes {
			o.sequences[op.cell] = append(slices.Clone(op.sequence), op)
		}
	}
}

func (op *operation) atomic() bool { return op.Flags&ir.Atomic != 0 }

// apart returns the least scope whose instance holds both.
func (o *oracle) apart(a, b *operation) ir.Scope {
	switch {
	case a.who.group != b.who.group:
		return ir.ScopeDevice
	case a.who.invocation/o.f.SubgroupSize != b.who.invocation/o.f.SubgroupSize:
		return ir.ScopeWorkgroup
	}
	return ir.ScopeSubgroup
}

func (o *oracle) inScope(a, b *operation) bool { return min(a.Scope, b.Scope) >= o.apart(a, b) }

// upTo returns the operations that are program-ordered before op, and op.
func (o *oracle) upTo(op *operation) []*operation {
	program := o.programs[op.who]
	return program[:slices.Index(program, op)+1]
}

// releasesFor returns the operations with class in their semantics that synchronize-with b.
func (o *oracle) releasesFor(b *operation, class ir.Classes) (releases []*operation) {
	acquires := b.Semantics&ir.Acquire != 0 && b.Classes&class != 0 && (b.fence || b.reads)
	lenient := b.instance != 0 && !o.strict
	offer := func(a *operation, inScope bool) {
		if a.Semantics&ir.Release != 0 && a.Classes&class != 0 && a.Scope >= o.apart(a, b) && inScope {
			releases = append(releases, a)
		}
	}
	for _, y := range o.upTo(b) {
		if acquires && (y == b || b.fence && b.Classes&y.Class != 0) {
			for _, x := range y.sequence {
				for _, a := range o.upTo(x) {
					if o.inScope(x, y) && (a == x || a.fence && a.Classes&x.Class != 0) {
						offer(a, o.inScope(a, b))
					}
				}
			}
		}
		if y.instance == 0 || !(acquires && b.fence || lenient && y == b) {
			continue
		}
		first, end := max(0, y.index-o.f.Invocations()), min(len(o.trace), y.index+o.f.Invocations())
		for _, c := range o.trace[first:end] {
			if c.instance != y.instance || o.apart(c, b) > y.execution {
				continue
			}
			for _, a := range o.upTo(c) {
				if a.fence {
					offer(a, acquires && o.inScope(a, b) || lenient && y == b)
				}
			}
		}
	}
	return releases
}

// happensBefore returns, for each invocation, the index of its last release that
// inter-thread-happens-before op for a class.
func (o *oracle) happensBefore(op *operation, class ir.Classes) map[oracleInvocation]int {
	if known, ok := o.before[knowledge{op, class}]; ok {
		return known
	}
	known := maps.Clone(o.inherited(op, class))
	if op.fence || op.atomic() {
		seen := make(map[*operation]bool)
		for _, a := range o.releasesFor(op, class) {
			if seen[a] {
				continue
			}
			seen[a] = true
			known[a.who] = max(known[a.who], a.index+1)
			for who, index := range o.released(a, op, class) {
				known[who] = max(known[who], index)
			}
		}
	}
	o.before[knowledge{op, class}] = known
	return known
}

func (o *oracle) inherited(op *operation, class ir.Classes) map[oracleInvocation]int {
	if earlier := o.upTo(op); len(earlier) > 1 {
		return o.happensBefore(earlier[len(earlier)-2], class)
	}
	return map[oracleInvocation]int{}
}

// released returns what a passes on to b. The invocations at one barrier would
// each wait to hear from the others, so there it is only what a acquired earlier.
func (o *oracle) released(a, b *operation, class ir.Classes) map[oracleInvocation]int {
	if a.instance == 0 || a.instance != b.instance {
		return o.happensBefore(a, class)
	}
	key := knowledge{a, ^class}
	if o.before[key] == nil {
		instance := a.instance
		a.instance = 0
		saved, had := o.before[knowledge{a, class}]
		delete(o.before, knowledge{a, class})
		o.before[key] = o.happensBefore(a, class)
		delete(o.before, knowledge{a, class})
		if a.instance = instance; had {
			o.before[knowledge{a, class}] = saved
		}
	}
	return o.before[key]
}

// precedes reports whether a is b or happens before it, for a class.
func (o *oracle) precedes(a, b *operation, class ir.Classes) bool {
	if a.who == b.who {
		return a.index <= b.index
	}
	return o.happensBefore(b, class)[a.who] > a.index
}

// link is an operation of an availability or visibility chain, with the scope of its domain.
type link struct {
	*operation
	scope ir.Scope
}

// chains returns the operations that carry an access as far as the domain of a
// scope: the ends of its availability chains or the starts of its visibility chains.
func (o *oracle) chains(access *operation, semantics ir.Semantics, scope ir.Scope) (ends []*operation) {
	links := []link{{access, ir.ScopeInvocation}}
	if access.Flags&(ir.Atomic|ir.Coherent) != 0 {
		links[0].scope = access.Scope
	}
	for i := 0; i < len(links); i++ {
		near := links[i]
		if near.scope >= scope {
			ends = append(ends, near.operation)
			continue
		}
		for _, far := range o.trace {
			if far.Semantics&semantics == 0 || far.Classes&access.Class == 0 || far.Scope <= near.scope ||
				far.who != near.who && o.apart(near.operation, far) > near.scope || slices.Contains(links, link{far, far.Scope}) {
				continue
			}
			first, second, done := near.operation, far, far.fence || far.writes // a failed exchange releases nothing
			if semantics == ir.MakeVisible {
				first, second, done = second, first, true
			}
			if done && o.precedes(first, second, access.Class) {
				links = append(links, link{far, far.Scope})
			}
		}
	}
	return ends
}

// race reports whether x and the later y, which share a byte, are a data race.
func (o *oracle) race(x, y *operation) bool {
	switch {
	case x.who == y.who, !x.writes && !y.writes, x.atomic() && y.atomic() && o.inScope(x, y):
		return false
	case x.Flags&(ir.Atomic|ir.NonPrivate) == 0, y.Flags&(ir.Atomic|ir.NonPrivate) == 0, !o.precedes(x, y, y.Class):
		return true
	case !x.writes:
		return false
	}
	visible := []*operation{y}
	if y.reads {
		visible = o.chains(y, ir.MakeVisible, o.apart(x, y))
	}
	return !slices.ContainsFunc(o.chains(x, ir.MakeAvailable, o.apart(x, y)), func(a *operation) bool {
		return slices.ContainsFunc(visible, func(v *operation) bool { return o.precedes(a, v, y.Class) })
	})
}

func (o *oracle) races() map[pair]bool {
	races := make(map[pair]bool)
	touched := make(map[oracleCell][]*operation)
	for _, y := range o.trace {
		for i := range y.size {
			cell := y.cell
			cell.address += uint64(i)
			for _, x := range touched[cell] {
				if (x.writes || y.writes) && o.race(x, y) {
					races[pairOf(lineOf(o.f.Sites[x.site]), lineOf(o.f.Sites[y.site]))] = true
				}
			}
			touched[cell] = append(touched[cell], y)
		}
	}
	return races
}

// lineOf numbers the places of programs that have no source.
func lineOf(s ir.Site) int { return s.Instruction + 1 }
