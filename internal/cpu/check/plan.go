package check

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// plan is what is known of a kernel before it runs.
type plan struct {
	f       *ir.Func
	options Options

	probes   []probe
	watches  map[*ir.Instr]interp.Watch
	kinds    []kind
	granules []uint // by kind: the least granuleOf its accesses
	loops    []loop

	poisonable []bool // by value
	// acquires has bit s set if something can receive a release at scope s.
	acquires uint8
	// releases says that something has release semantics.
	releases bool
	// exports says that a workgroup may release to others.
	exports bool
	// releasesToSubgroup says that something releases at subgroup scope.
	releasesToSubgroup bool
	// narrowestDomain is the least scope that an availability or visibility chain can pass through.
	narrowestDomain ir.Scope
	// subgroupBarriers says that there are any.
	subgroupBarriers bool
}

// probe is an instruction that monitors hear of.
type probe struct {
	in        *ir.Instr
	poison    bool // whether poison can pass through it
	undefined bool // whether an argument is an OpUndef
	shared    bool // whether it is an access that may race
	kind      uint32
	failed    uint32 // the kind of a compare-exchange that writes nothing
	loop      int    // in plan.loops
}

// loop is a Loop, and the index of the one around it or -1.
type loop struct {
	in     *ir.Instr
	parent int
}

// kind is what the memory model needs to know of the accesses of one site.
type kind struct {
	site   ir.SiteID
	space  ir.Space
	region ir.RegionID // zero if it is not constant
	class  ir.Classes

	reads, writes bool
	atomic        bool
	private       bool
	// scope is how far a write is made available, or a read sees, by itself. It
	// is also the scope of an atomic.
	scope ir.Scope
}

// conflicts reports whether two accesses to one location must be ordered, if
// apart is the least scope that holds both invocations.
func (k *kind) conflicts(other *kind, apart ir.Scope) bool {
	return (k.writes || other.writes) && !(k.atomic && other.atomic && min(k.scope, other.scope) >= apart)
}

func newPlan(f *ir.Func, o Options) *plan {
	p := &plan{f: f, options: o, watches: make(map[*ir.Instr]interp.Watch), poisonable: make([]bool, f.NumValues())}
	b := planner{plan: p, numbers: make(map[kind]uint32)}
	p.narrowestDomain = ir.ScopeWorkgroup
	ir.Walk(f.Body, b.survey)
	if b.chains { // what they have done is passed on only inside a domain
		p.acquires |= 1<<p.narrowestDomain | 1<<ir.ScopeWorkgroup
	}
	b.quiet = b.quietLoads()
	b.body(f.Body, -1)
	return p
}

func (p *plan) watch(in *ir.Instr) interp.Watch { return p.watches[in] }

type planner struct {
	*plan
	numbers  map[kind]uint32 // of p.kinds
	quiet    map[*ir.Instr]bool
	poisoned bool // whether the kernel has any source of poison
	chains   bool // whether anything has MakeAvailable or MakeVisible semantics
}

func (b *planner) survey(in *ir.Instr) {
	for _, v := range in.Args {
		if b.f.Def(v).Op == ir.OpUndef {
			b.poisonable[v], b.poisoned = true, true
		}
	}
	b.poisoned = b.poisoned || makesPoison(in)
	a := in.Access
	if a == nil {
		return
	}
	if in.Op.IsAccess() && a.Space != ir.Private {
		n := b.number(b.classify(in))
		b.granules[n] = min(b.granules[n], b.granuleOf(in))
	}
	if a.Semantics&ir.Acquire != 0 || a.Flags&ir.Atomic != 0 {
		b.acquires |= 1 << a.Scope
	}
	if in.Op == ir.OpBarrier || in.Op == ir.OpSubgroupBarrier {
		b.acquires |= 1 << executionScope(in)
	}
	b.subgroupBarriers = b.subgroupBarriers || in.Op == ir.OpSubgroupBarrier
	chains := b.semantics(a)&(ir.MakeAvailable|ir.MakeVisible) != 0
	b.chains = b.chains || chains
	if a.Scope == ir.ScopeSubgroup && (chains || in.Op.IsAccess()) {
		b.narrowestDomain = ir.ScopeSubgroup
	}
	if a.Semantics&ir.Release != 0 {
		b.releases = true
		b.exports = b.exports || a.Scope == ir.ScopeDevice
		b.releasesToSubgroup = b.releasesToSubgroup || a.Scope == ir.ScopeSubgroup
	}
}

func executionScope(barrier *ir.Instr) ir.Scope {
	if barrier.Op == ir.OpSubgroupBarrier {
		return ir.ScopeSubgroup
	}
	return ir.ScopeWorkgroup
}

// makesPoison reports whether in can give poison that none of its operands had.
func makesPoison(in *ir.Instr) bool {
	return in.Op == ir.OpTaint || in.Op == ir.OpReset || in.Op.IsAccess() && in.Access.Space != ir.Buffer
}

func (b *planner) number(k kind) uint32 {
	n, ok := b.numbers[k]
	if !ok {
		n = uint32(len(b.kinds))
		b.kinds, b.granules = append(b.kinds, k), append(b.granules, widestGranule)
		b.numbers[k] = n
	}
	return n
}

// widestGranule is that of a vector of four words.
const widestGranule = 4

// granuleOf returns log₂ of the largest aligned pieces that an access touches only whole.
func (p *plan) granuleOf(in *ir.Instr) uint {
	a := in.Access
	element := bits.TrailingZeros8(a.Size)
	offset, known := p.f.Constant(in.Args[ir.ArgOffset])
	if !known {
		return uint(element)
	}
	return uint(max(element, bits.TrailingZeros32(elementsOf(in)*uint32(a.Size)|a.Stride|a.Disp|uint32(offset))))
}

// classify puts an access in the terms of the Vulkan memory model, whichever the module uses.
func (p *plan) classify(in *ir.Instr) kind {
	a := in.Access
	k := kind{
		site: in.Site, space: a.Space, class: a.Class,
		reads: in.Op != ir.OpStore, writes: in.Op != ir.OpLoad, atomic: a.Flags&ir.Atomic != 0,
	}
	if region, known := p.f.Constant(in.Args[ir.ArgRegion]); known {
		k.region = ir.RegionID(region)
	}
	switch {
	case a.Space == ir.Workgroup:
		k.class = ir.ClassWorkgroup
	case a.Class != ir.ClassImage:
		k.class = ir.ClassBuffer
	}
	switch {
	case k.atomic:
		k.scope = a.Scope
	case p.options.VulkanModel && a.Flags&ir.Coherent != 0:
		k.scope = a.Scope
	case p.options.VulkanModel:
		k.private = a.Flags&ir.NonPrivate == 0
	case a.Flags&(ir.Coherent|ir.Volatile) != 0:
		k.scope = ir.ScopeDevice
	case a.Space == ir.Workgroup || !p.options.Strict:
		k.scope = ir.ScopeWorkgroup
	default:
		k.private = true
	}
	return k
}

// semantics returns those of a, which make nothing available or visible under GLSL450.
func (p *plan) semantics(a *ir.Access) ir.Semantics {
	if p.options.VulkanModel {
		return a.Semantics
	}
	return a.Semantics & (ir.Acquire | ir.Release)
}

func (b *planner) body(body []*ir.Instr, inLoop int) {
	for _, in := range body {
		inner := inLoop
		if in.Op == ir.OpLoop {
			inner = len(b.loops)
			b.loops = append(b.loops, loop{in, inLoop})
		}
		if in.Op.IsConstruct() {
			// What flows into these is not known yet, and they are few.
			b.mark(in.Params, b.poisoned)
			b.mark(in.Results, b.poisoned)
		}
		b.instruction(in)
		b.body(in.Body, inner)
		b.body(in.Else, inner)
	}
}

func (b *planner) mark(values []ir.Value, poisonable bool) {
	for _, v := range values {
		b.poisonable[v] = b.poisonable[v] || poisonable
	}
}

func (b *planner) instruction(in *ir.Instr) {
	p := probe{in: in, poison: makesPoison(in) || slices.ContainsFunc(in.Args, func(v ir.Value) bool { return b.poisonable[v] })}
	if in.Op == ir.OpLoop || in.Op.IsTerminator() {
		p.poison = b.poisoned && len(in.Args) > 0
	}
	if !in.Op.IsAccess() || in.Access.Space != ir.Buffer {
		b.mark(in.Results, p.poison)
	}
	w := interp.Watch{Probe: uint32(len(b.probes))}
	if p.poison {
		w.Before = interp.OnAlert
	}
	if in.Op.IsAccess() && in.Access.Space != ir.Private {
		k := b.classify(in)
		p.kind = b.number(k)
		if isCompareExchange(in) {
			k.writes = false
			p.failed = b.number(k)
		}
		p.shared = !b.quiet[in] && b.mayBeWritten(in)
		w.After = in.Access.Flags&ir.Atomic != 0
	}
	if in.Op == ir.OpLoop {
		p.loop, w.After = len(b.loops)-1, true
	}
	p.undefined = slices.ContainsFunc(in.Args, func(v ir.Value) bool { return b.f.Def(v).Op == ir.OpUndef })
	if p.undefined || p.shared || makesPoison(in) || in.Op == ir.OpLoop || in.Op == ir.OpFence || in.Op == ir.OpSubgroupBarrier {
		w.Before = interp.Always
	}
	if w.Before != interp.Never || w.After {
		b.probes = append(b.probes, p)
		b.watches[in] = w
	}
}

// mayBeWritten reports whether the memory of an access is more than a table of constants.
func (b *planner) mayBeWritten(in *ir.Instr) bool {
	region, known := b.f.Constant(in.Args[ir.ArgRegion])
	return !known || region >= uint64(len(b.f.Regions)) || b.f.Regions[region].Data == nil
}
