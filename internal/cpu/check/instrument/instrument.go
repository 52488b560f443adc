// Package instrument adds to a kernel the code that notices when it may be doing
// something wrong. The result is ordinary IR, so every engine runs it.
//
// That code only detects. It never misses what the checker would report of the
// same execution, but it names nobody, and it may raise a false alarm. It calls
// the host through traps: OpChecks that the pass numbers after the kernel's own.
//
//	filter.go     compares each access with a shadow cell, to rule out races
//	cells.go      finds those cells, and has the host save a page before it is written
//	footprint.go  marks the bytes that are read and written
//	trace.go      tells the host of what the filter cannot judge
//	poison.go     follows unset and undefined bits in shadow values
//	choices.go    finds the branches that only pass poison on
//	loops.go      notices a loop that goes round in circles
//	polls.go      finds the loops that may wait for another workgroup
//	advisory.go   notices a NaN or an infinity that is written out
//
// Indices and pointers need nothing: lowering has emitted their checks.
package instrument

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
)

// Mode says how the races of a memory are looked for.
type Mode uint8

// The modes. In all but the first, what is written to a buffer can be undone.
const (
	Unwritten Mode = iota // not at all, since nothing writes it
	Unchecked             // not at all, since it is lockstep's own
	Filtered              // by the filter
	Traced                // by the host's race detector
)

// Memory describes all that a region overlaps.
type Memory struct {
	race.Usage
	Mode Mode
	// Marked says that the host wants to know which bytes are read and written.
	Marked bool
}

// Options are what the code depends on of a dispatch.
type Options struct {
	// Memories is by region. That of region zero is for the accesses whose region is not constant.
	Memories []Memory
	// Regions is no less than the number that a dispatch binds. The pass adds its own after those.
	Regions int
	// Propagate follows poison from where it arises to where it matters. Without it,
	// reading unset memory or making an undefined value is an alarm already.
	Propagate bool
	// Robustness has the classes of descriptor outside which a load does no harm.
	Robustness ir.Classes
	// Patience is how many iterations a loop may make without a change.
	Patience uint32
	// Huge says that the dispatch has more than MostInvocations, and runs on one thread.
	Huge bool
}

// Traces reports whether any memory is Traced.
func (o *Options) Traces() bool {
	return slices.ContainsFunc(o.Memories, func(m Memory) bool { return m.Mode == Traced })
}

// Equal reports whether the same code serves both.
func (o *Options) Equal(p *Options) bool {
	return o.Regions == p.Regions && o.Propagate == p.Propagate && o.Robustness == p.Robustness &&
		o.Patience == p.Patience && o.Huge == p.Huge && slices.Equal(o.Memories, p.Memories)
}

// Kernel is an instrumented function, with what the host must know to run it.
type Kernel struct {
	*ir.Func
	Shadows []Shadow // as Options.Memories
	Traps   []Trap   // by the Imm of an OpCheck, less FirstTrap
	// FirstTrap is the number of checks that the function had of its own.
	FirstTrap uint64

	// Checksum is a region of ChecksumBytes that starts as zeros, or zero if no Shadow is Summed.
	Checksum ir.RegionID
	// Bounds and Arena are zero if the region of every access is constant. See EntryIndex.
	Bounds, Arena ir.RegionID
}

// Trap is a call to the host.
type Trap struct {
	Reason Reason
	Site   ir.SiteID
	Region ir.RegionID // of the access that it is for, or zero if that is not constant
	Instr  *ir.Instr   // for Trace, of which only the operation and the counts of values are of use
	Kind   *race.Kind  // of that, if it is an access
}

// Reason says what a trap is for, and so what its values are.
type Reason uint8

// The reasons. The first four are requests, and the rest are alarms.
const (
	Bind        Reason = iota // (region): fill in its entry of the directory
	CommitRead                // (region, page): its cells are about to be used
	CommitWrite               // (region, page): and its bytes written
	Trace                     // (region, index, offset, whether a compare-exchange failed) of an access

	MayRace
	Contended  // another thread has updated a cell at the same moment
	Misaligned // the access is not one of whole cells, and so is left out
	Poison
	Stall
	NonFinite // other than the next
	MinusInfinity
)

// Run returns an instrumented copy of f, which has variables again. It returns nil
// if f has something that only the interpreter can check.
func Run(f *ir.Func, model *race.Model, o Options) *Kernel {
	f = f.Clone()
	p := &pass{Builder: ir.NewBuilder(f), Options: o, model: model, kernel: &Kernel{Func: f, FirstTrap: uint64(len(f.Checks))}}
	p.traces = o.Traces()
	p.quiet = QuietLoads(f, model)
	p.steering = circularLoops(f)
	p.computed = Computed(f)
	p.preparePoison()
	for len(f.Regions) < o.Regions {
		f.AddRegion(ir.Region{Name: "addressed"})
	}
	p.prepareFilter()
	f.Body = p.Nested(func() {
		p.body(f.Body)
		p.publishChecksum()
	})
	if p.unsupported {
		return nil
	}
	return p.kernel
}

type pass struct {
	*ir.Builder
	Options
	model       *race.Model
	kernel      *Kernel
	traces      bool
	unsupported bool
	steering    map[*ir.Instr][]ir.Value // of the loops that may go round in circles
	computed    map[ir.Value]bool

	filterState
	poisonState
}

// body appends the instructions of a body, each with its instrumentation.
func (p *pass) body(body []*ir.Instr) {
	p.fenced = 0
	p.findCoveredLoads(body)
	for _, in := range body {
		p.Site = in.Site
		switch op := in.Op; {
		case op == ir.OpCheck && ir.IsAdvisory(p.F.KindOf(in)):
			p.advise(in)
		case op.IsConstruct():
			p.construct(in)
		case op.IsTerminator():
			p.passPoison(in)
			p.keep(in)
		case op.IsAccess():
			p.access(in)
		case op == ir.OpBarrier, op == ir.OpSubgroupBarrier, op == ir.OpFence:
			p.flushPoison()
			p.keep(in)
			p.advanceEpochs(in)
			p.traceOrdering(in)
		case op.IsArithmetic(), op.IsSubgroup(), op == ir.OpTaint, op == ir.OpCheck, op == ir.OpReset:
			p.keep(in)
			p.propagate(in)
		default:
			p.unsupported = true
		}
	}
	p.flushPoison()
}

func (p *pass) keep(in *ir.Instr) { p.Body = append(p.Body, in) }

func (p *pass) construct(in *ir.Instr) {
	p.enterPoison(in)
	watch := p.watchLoop(in)
	p.keep(in)
	in.Body = p.Nested(func() {
		watch()
		p.body(in.Body)
	})
	in.Else = p.Nested(func() { p.body(in.Else) })
	p.leavePoison(in)
	p.fenced = 0
}

func (p *pass) access(in *ir.Instr) {
	kind, a := p.model.KindOf(in), *in.Access
	// What was proved holds only until a pass changes what inactive lanes compute.
	isHarmless := IsHarmlessAnywhere(p.F, in, p.Robustness)
	if a.Flags&ir.InBounds != 0 {
		a.Flags &^= ir.InBounds
	} else if in.Op == ir.OpLoad && a.Space == ir.Buffer {
		a.Flags |= ir.Kept
	}
	in.Access = &a
	if kind != nil && kind.Region == 0 && a.Space == ir.Workgroup {
		p.unsupported = true
		return
	}
	p.accessPoison(in, isHarmless)
	if kind == nil {
		p.keep(in)
		return
	}
	original := addressOf(in)
	p.filter(in, kind)
	p.keep(in)
	p.traceAccess(in, kind, original)
}

func addressOf(in *ir.Instr) ir.Address {
	return ir.Address{Region: in.Args[ir.ArgRegion], Index: in.Args[ir.ArgIndex], Offset: in.Args[ir.ArgOffset]}
}

// trap calls the host for the invocations in which a condition holds.
func (p *pass) trap(t Trap, cond ir.Value, values ...ir.Value) {
	t.Site = p.Site
	p.kernel.Traps = append(p.kernel.Traps, t)
	p.Emit(ir.OpCheck, p.F.AddCheck(ir.Check{Kind: ir.Trap}), append([]ir.Value{cond}, values...)...)
}

// with applies an operation to a value and a constant of its type.
func (p *pass) with(op ir.Op, v ir.Value, constant uint32) ir.Value {
	t := p.F.Type(v)
	if op == ir.OpShl || op == ir.OpShr {
		t = ir.B32
	}
	return p.Op(op, v, p.F.Const(t, uint64(constant)))
}
