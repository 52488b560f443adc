package race

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// Rules say which memory model applies.
type Rules struct {
	// VulkanModel says that the module uses the Vulkan memory model, not GLSL450.
	VulkanModel bool
	// Strict also reports the idioms that are formally races and work everywhere.
	// docs/checking.md lists them.
	Strict bool
	// References has, by region, the first region of the same descriptor. It may be short.
	References []ir.RegionID
}

// reference returns what a strict check tells a region's accesses apart by, or zero.
func (r *Rules) reference(id ir.RegionID) ir.RegionID {
	if r.Strict && int(id) < len(r.References) {
		return r.References[id]
	}
	return 0
}

// Distinct reports whether a strict check takes two regions for different references.
func (r *Rules) Distinct(a, b ir.RegionID) bool { return distinct(r.reference(a), r.reference(b)) }

func distinct(a, b ir.RegionID) bool { return a != b && a != 0 && b != 0 }

// Model is what the memory model makes of a kernel before it runs.
type Model struct {
	Rules
	Kinds []*Kind
	// Releases says that something has release semantics.
	Releases bool
	// Fenced has the classes that some barrier, fence or atomic orders.
	Fenced ir.Classes

	f     *ir.Func
	kinds map[Traits]*Kind
	// acquires has bit s set if something can receive a release at scope s.
	acquires uint8
	// exports says that a workgroup may release to others.
	exports bool
	// releasesToSubgroup says that something releases at subgroup scope.
	releasesToSubgroup bool
	// narrowestDomain is the least scope that an availability or visibility chain can pass through.
	narrowestDomain ir.Scope
}

// Kind is the accesses of one site that the memory model cannot tell apart.
type Kind struct {
	Traits
	// Granule is log₂ of the largest aligned pieces that they touch only whole, if they are aligned at all.
	Granule uint
	// Invariant says that they claim to read memory that does not change.
	Invariant bool

	ID        uint32 // its index in Model.Kinds
	reference ir.RegionID
	failed    *Kind // of a compare-exchange: what it is when it writes nothing
}

// Traits are what tells kinds apart.
type Traits struct {
	Site   ir.SiteID
	Space  ir.Space
	Region ir.RegionID // zero if it is not constant
	Class  ir.Classes

	Reads, Writes bool
	Atomic        bool
	Private       bool
	// Scope is how far a write is made available, or a read sees, by itself. It
	// is also the scope of an atomic.
	Scope    ir.Scope
	compares bool
}

// Crosses reports whether two kinds go through different references, so that nothing orders a write.
func (k *Kind) Crosses(other *Kind) bool { return distinct(k.reference, other.reference) }

// conflicts reports whether two accesses to one location must be ordered, if
// apart is the least scope that holds both invocations.
func (k *Kind) conflicts(other *Kind, apart ir.Scope) bool {
	return (k.Writes || other.Writes) && !(k.Atomic && other.Atomic && min(k.Scope, other.Scope) >= apart && !k.Crosses(other))
}

// NewModel studies f.
func NewModel(f *ir.Func, rules Rules) *Model {
	m := &Model{Rules: rules, f: f, kinds: make(map[Traits]*Kind), narrowestDomain: ir.ScopeWorkgroup}
	chains := false
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Access != nil {
			m.survey(in)
			chains = chains || m.isChainLink(in.Access)
		}
	})
	if chains { // what they have done is passed on only inside a domain
		m.acquires |= 1<<m.narrowestDomain | 1<<ir.ScopeWorkgroup
	}
	return m
}

func (m *Model) isChainLink(a *ir.Access) bool {
	return m.semantics(a)&(ir.MakeAvailable|ir.MakeVisible) != 0
}

func (m *Model) survey(in *ir.Instr) {
	a := in.Access
	m.Fenced |= a.Classes
	if in.Op.IsAccess() && a.Space != ir.Private {
		k := m.intern(m.traitsOf(in))
		k.Granule, k.Invariant = min(k.Granule, m.granuleOf(in)), k.Invariant && a.Flags&ir.Invariant != 0
		if failed := k.Traits; k.compares {
			failed.Writes, failed.compares = false, false
			k.failed = m.intern(failed)
		}
	}
	if a.Semantics&ir.Acquire != 0 || a.Flags&ir.Atomic != 0 {
		m.acquires |= 1 << a.Scope
	}
	if in.Op == ir.OpBarrier || in.Op == ir.OpSubgroupBarrier {
		m.acquires |= 1 << executionScope(in)
	}
	if a.Scope == ir.ScopeSubgroup && (m.isChainLink(a) || in.Op.IsAccess()) {
		m.narrowestDomain = ir.ScopeSubgroup
	}
	if a.Semantics&ir.Release != 0 {
		m.Releases = true
		m.exports = m.exports || a.Scope == ir.ScopeDevice
		m.releasesToSubgroup = m.releasesToSubgroup || a.Scope == ir.ScopeSubgroup
	}
}

func executionScope(barrier *ir.Instr) ir.Scope {
	if barrier.Op == ir.OpSubgroupBarrier {
		return ir.ScopeSubgroup
	}
	return ir.ScopeWorkgroup
}

// WidestGranule is that of a vector of four words.
const WidestGranule = 4

func (m *Model) intern(t Traits) *Kind {
	if m.kinds[t] == nil {
		m.kinds[t] = &Kind{Traits: t, Granule: WidestGranule, Invariant: true, ID: uint32(len(m.Kinds)), reference: m.reference(t.Region)}
		m.Kinds = append(m.Kinds, m.kinds[t])
	}
	return m.kinds[t]
}

// KindOf returns that of an access of the kernel or of its clone, which is nil for Private memory.
func (m *Model) KindOf(in *ir.Instr) *Kind { return m.kinds[m.traitsOf(in)] }

// granuleOf takes an offset that it knows nothing of to be a multiple of the element's size.
func (m *Model) granuleOf(in *ir.Instr) uint {
	a := in.Access
	offset := max(Alignment(m.f, in.Args[ir.ArgOffset]), uint(bits.TrailingZeros8(a.Size)))
	if c, known := m.f.Constant(in.Args[ir.ArgOffset]); known {
		offset = uint(bits.TrailingZeros64(c))
	}
	return min(offset, uint(bits.TrailingZeros32(uint32(in.Elements())*uint32(a.Size)|a.Stride|a.Disp)))
}

// Alignment returns how many low bits of v are plainly zero.
func Alignment(f *ir.Func, v ir.Value) uint {
	var of func(v ir.Value, depth int) uint
	of = func(v ir.Value, depth int) uint {
		switch def := f.Def(v); {
		case def.Op == ir.OpConst:
			return uint(bits.TrailingZeros32(uint32(def.Imm)))
		case depth == 0:
		case def.Op == ir.OpAdd, def.Op == ir.OpSub, def.Op == ir.OpOr:
			return min(of(def.Args[0], depth-1), of(def.Args[1], depth-1))
		case def.Op == ir.OpMul:
			return of(def.Args[0], depth-1) + of(def.Args[1], depth-1)
		case def.Op == ir.OpShl:
			if count, known := f.Constant(def.Args[1]); known {
				return of(def.Args[0], depth-1) + uint(count%32)
			}
		}
		return 0
	}
	return of(v, 4)
}

// traitsOf puts an access in the terms of the Vulkan memory model, whichever the module uses.
func (m *Model) traitsOf(in *ir.Instr) Traits {
	a := in.Access
	t := Traits{
		Site: in.Site, Space: a.Space, Class: a.Class,
		Reads: in.Op != ir.OpStore, Writes: in.Op != ir.OpLoad, Atomic: a.Flags&ir.Atomic != 0,
		compares: in.Op == ir.OpAtomic && ir.Op(in.Imm) == ir.CompareExchange,
	}
	if region, known := m.f.Constant(in.Args[ir.ArgRegion]); known && region < uint64(len(m.f.Regions)) {
		t.Region = ir.RegionID(region)
	}
	switch {
	case a.Space == ir.Workgroup:
		t.Class = ir.ClassWorkgroup
	case a.Class != ir.ClassImage:
		t.Class = ir.ClassBuffer
	}
	switch {
	case t.Atomic, m.VulkanModel && a.Flags&ir.Coherent != 0:
		t.Scope = a.Scope
	case m.VulkanModel:
		t.Private = a.Flags&ir.NonPrivate == 0
	case a.Flags&(ir.Coherent|ir.Volatile) != 0:
		t.Scope = ir.ScopeDevice
	case a.Space == ir.Workgroup || !m.Strict:
		t.Scope = ir.ScopeWorkgroup
	default:
		t.Private = true
	}
	return t
}

// semantics returns those of a, which make nothing available or visible under GLSL450.
func (m *Model) semantics(a *ir.Access) ir.Semantics {
	if m.VulkanModel {
		return a.Semantics
	}
	return a.Semantics & (ir.Acquire | ir.Release)
}

// Usage sums up the kinds of access that may reach a memory.
type Usage struct {
	Local   bool // to a workgroup
	Classes ir.Classes
	Written bool
	Private bool // whether any is, which nothing orders
	// Narrowest is the least scope of any, and NarrowestAtomic of any atomic.
	Narrowest, NarrowestAtomic ir.Scope
	Atomics, Plain             bool // whether there are any of each
	// Granule is log₂ of the largest aligned pieces that all touch only whole.
	Granule uint
	// AtomicGranule is the same for the atomics.
	AtomicGranule uint
}

// Unused is the Usage of a memory that no access reaches.
var Unused = Usage{Narrowest: ir.ScopeDevice, NarrowestAtomic: ir.ScopeDevice, Granule: WidestGranule, AtomicGranule: WidestGranule}

// Usage returns that of a memory which only k reaches.
func (k *Kind) Usage() Usage {
	u := Usage{k.Space == ir.Workgroup, k.Class, k.Writes, k.Private, k.Scope, ir.ScopeDevice, k.Atomic, !k.Atomic, k.Granule, WidestGranule}
	if k.Atomic {
		u.NarrowestAtomic, u.AtomicGranule = k.Scope, k.Granule
	}
	return u
}

// With returns the usage of a memory that is used in both ways.
func (u Usage) With(v Usage) Usage {
	return Usage{
		u.Local || v.Local, u.Classes | v.Classes, u.Written || v.Written, u.Private || v.Private,
		min(u.Narrowest, v.Narrowest), min(u.NarrowestAtomic, v.NarrowestAtomic),
		u.Atomics || v.Atomics, u.Plain || v.Plain, min(u.Granule, v.Granule), min(u.AtomicGranule, v.AtomicGranule),
	}
}

// Orders reports whether a barrier orders all accesses to a memory that are
// before it with all that are after it, among the invocations that meet there.
// Each has released the classes in fenced since its last access.
func (m *Model) Orders(barrier *ir.Instr, fenced ir.Classes, u Usage) bool {
	var own ir.Semantics
	if a := barrier.Access; a.Scope >= executionScope(barrier) && u.Classes&^a.Classes == 0 {
		own = m.semantics(a)
	}
	switch {
	case u.Private:
		return false
	case u.Narrowest < ir.ScopeWorkgroup:
		return own == ir.Acquire|ir.Release|ir.MakeAvailable|ir.MakeVisible
	}
	return (own&ir.Release != 0 || u.Classes&^fenced == 0) && (own&ir.Acquire != 0 || !m.Strict)
}
