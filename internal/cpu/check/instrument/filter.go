package instrument

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
)

// The filter proves from barriers alone that a memory has no race. It asks one
// question at up to three levels, each with a plane of its own:
//
//	level       agents        in one interval between
//	device      workgroups    the start and the end of the dispatch
//	workgroup   subgroups     barriers of their workgroup
//	subgroup    invocations   barriers of their subgroup
//
// Did several agents touch a granule in one interval, other than by all reading it
// or all using atomics? Where no barrier of some level orders the memory, that level
// is merged into the one above, whose agents are then smaller. Most memory has one.
//
// A cell holds the interval and the agent of its last access, and flags for all the
// accesses of that interval. An access loads it, updates it and stores it. Lanes of
// one vector may share a cell, so each then loads it again, and adds what it misses.
//
// Threads share the device level's cells with no lock, so one may overwrite another's
// update. Flags are only ever set, and each invocation adds up the values of those
// that it sets. If the total is the sum of the flags at the end, none was lost.

// The low bits of a cell. Above them are the agent and then the interval.
const (
	Modified = 1 << iota // by a write, atomic or not
	plain                // not only atomics have touched it
	several              // agents have touched it
	touched

	conflict   = Modified | plain | several
	FlagMask   = conflict | touched
	agentShift = 4
	epochShift = 16
)

// MostInvocations is how many a cell can tell apart, counting each workgroup's up to a power of two.
const MostInvocations = 1 << (32 - agentShift)

// InvocationBits returns how many bits a local index takes.
func InvocationBits(f *ir.Func) uint32 { return uint32(bits.Len(uint(f.Invocations() - 1))) }

// The checksum is the sum of a word in each of many cache lines, so that threads seldom want the same one.
const (
	ChecksumStride = 64
	ChecksumBytes  = 16 * ChecksumStride
)

// level is the meaning of one plane.
type level struct {
	scope     ir.Scope // that holds all its agents
	agentMask uint32   // the bits that tell agents apart
	epoch     ir.Var   // counts the barriers that end its intervals, below the device level
}

type filterState struct {
	levels   map[Memory][]level
	distinct []Memory // the keys of levels, in order
	quiet    map[*ir.Instr]bool
	fenced   ir.Classes // that every active invocation has released since its last access
	sum      ir.Var
}

func (p *pass) prepareFilter() {
	var barriers []*ir.Instr
	ir.Walk(p.F.Body, func(in *ir.Instr) {
		if in.Op == ir.OpBarrier || in.Op == ir.OpSubgroupBarrier || in.Op == ir.OpFence {
			barriers = append(barriers, in)
		}
	})
	p.levels, p.sum = make(map[Memory][]level), p.F.NewVar(ir.B32)
	p.kernel.Shadows = make([]Shadow, len(p.Memories))
	for id, m := range p.Memories {
		levels, known := p.levels[m]
		if !known {
			levels = p.chooseLevels(m, barriers)
			p.levels[m], p.distinct = levels, append(p.distinct, m)
		}
		if m.Mode == Unwritten && !m.Marked || m.Local && len(levels) == 0 {
			continue
		}
		s := p.declareShadow(ir.RegionID(id), m, len(levels))
		if s.Summed = len(levels) > 0 && p.isSummed(levels[0]); s.Summed && p.kernel.Checksum == 0 {
			p.kernel.Checksum = p.F.AddRegion(ir.Region{Name: "checksum", Size: ChecksumBytes})
		}
		p.kernel.Shadows[id] = s
	}
}

func (p *pass) isSummed(l level) bool { return l.scope == ir.ScopeDevice && !p.Huge }

// chooseLevels returns those of a memory, from the widest down.
func (p *pass) chooseLevels(m Memory, barriers []*ir.Instr) (levels []level) {
	widest := ir.ScopeDevice
	if m.Local {
		widest = ir.ScopeWorkgroup
	}
	if m.Mode != Filtered || !m.Plain && m.NarrowestAtomic >= widest {
		return nil
	}
	var fenced ir.Classes
	byWorkgroup, bySubgroup := m.Local || p.Huge || m.NarrowestAtomic < ir.ScopeDevice, false
	for _, in := range barriers {
		if fenced |= released(in); in.Op == ir.OpBarrier {
			byWorkgroup = byWorkgroup || p.model.Orders(in, fenced, m.Usage)
		} else if in.Op == ir.OpSubgroupBarrier {
			bySubgroup = bySubgroup || p.model.Orders(in, 0, m.Usage)
		}
	}
	all, lanes := ^uint32(FlagMask), (p.F.SubgroupSize-1)<<agentShift
	local := uint32(1<<InvocationBits(p.F)-1) << agentShift
	switch {
	case m.Local:
	case p.Huge || !byWorkgroup && !bySubgroup:
		levels = append(levels, level{scope: ir.ScopeDevice, agentMask: all})
	default:
		levels = append(levels, level{scope: ir.ScopeDevice, agentMask: all &^ local})
	}
	switch {
	case bySubgroup && local&^lanes == 0:
		return append(levels, level{ir.ScopeSubgroup, lanes, p.F.NewVar(ir.B32)})
	case bySubgroup:
		return append(levels, level{ir.ScopeWorkgroup, local &^ lanes, p.F.NewVar(ir.B32)}, level{ir.ScopeSubgroup, lanes, p.F.NewVar(ir.B32)})
	case byWorkgroup && local != 0:
		return append(levels, level{ir.ScopeWorkgroup, local, p.F.NewVar(ir.B32)})
	}
	return levels
}

// released returns the classes that a fence or barrier releases to the whole workgroup.
func released(in *ir.Instr) ir.Classes {
	if a := in.Access; a.Semantics&ir.Release != 0 && a.Scope >= ir.ScopeWorkgroup {
		return a.Classes
	}
	return 0
}

// advanceEpochs follows a fence or a barrier. An epoch that wraps around can only raise a false alarm.
func (p *pass) advanceEpochs(in *ir.Instr) {
	fenced, step := p.fenced, p.U32(1<<epochShift)
	if p.fenced |= released(in); in.Op == ir.OpFence {
		return
	}
	if in.Op == ir.OpSubgroupBarrier {
		fenced, step = 0, p.Op(ir.OpSelect, p.wholeSubgroup(), step, p.U32(0))
	}
	for _, m := range p.distinct {
		for _, l := range p.levels[m] {
			ends := l.scope == ir.ScopeSubgroup || l.scope == ir.ScopeWorkgroup && in.Op == ir.OpBarrier
			if ends && p.model.Orders(in, fenced, m.Usage) {
				p.Set(l.epoch, p.Op(ir.OpAdd, p.Get(l.epoch), step))
			}
		}
	}
}

// wholeSubgroup returns whether every invocation of the subgroup is active.
func (p *pass) wholeSubgroup() ir.Value {
	size := p.F.SubgroupSize
	active := p.AddResult(p.Emit(ir.OpReduce, ir.Reduction{Op: ir.OpAdd, Cluster: size}.Imm(), p.U32(1)), ir.B32)
	first := p.with(ir.OpAnd, p.F.Builtin(ir.LocalIndex), -size)
	return p.Op(ir.OpEq, active, p.with(ir.OpUMin, p.Op(ir.OpSub, p.U32(uint32(p.F.Invocations())), first), size))
}

// filter comes before an access to a buffer or to workgroup memory.
func (p *pass) filter(in *ir.Instr, k *race.Kind) {
	if p.fenced &^= ir.ClassWorkgroup; k.Space == ir.Buffer {
		p.fenced = 0
	}
	if k.Region == 0 {
		p.confine(in)
	}
	levels, planes := p.levels[p.Memories[k.Region]], p.kernel.Shadows[k.Region].Planes
	if p.quiet[in] {
		levels = nil
	}
	if len(levels) == 0 && planes[ReadPlane] == 0 && (planes[WritePlane] == 0 || !k.Writes) {
		return
	}
	p.eachCell(in, k, func(c cell) {
		for i, l := range levels {
			u := update{pass: p, level: l, access: c.access, at: c.planes[i], mine: p.signature(l, k)}
			u.run(k.Writes && (!k.Atomic || k.Scope < l.scope), func(cond ir.Value) { p.trap(Trap{Reason: MayRace, Region: k.Region}, cond) })
		}
		p.mark(c, k)
	})
}

func (p *pass) groupIndex() ir.Value {
	index := p.F.Builtin(ir.GroupZ)
	for _, axis := range []ir.Builtin{1, 0} {
		index = p.Op(ir.OpAdd, p.Op(ir.OpMul, index, p.F.Builtin(ir.GroupsX+axis)), p.F.Builtin(ir.GroupX+axis))
	}
	return index
}

// signature returns the cell that an access leaves if it is the first in its interval.
func (p *pass) signature(l level, k *race.Kind) ir.Value {
	flags := uint32(touched)
	if k.Writes {
		flags |= Modified
	}
	if !k.Atomic || k.Scope < l.scope {
		flags |= plain
	}
	local := p.with(ir.OpShl, p.F.Builtin(ir.LocalIndex), agentShift)
	var who ir.Value
	switch {
	case l.scope < ir.ScopeDevice:
		who = p.Op(ir.OpAdd, p.Get(l.epoch), local)
	case p.Huge:
		who = p.with(ir.OpShl, p.groupIndex(), agentShift)
	default:
		who = p.Op(ir.OpAdd, p.with(ir.OpShl, p.groupIndex(), agentShift+InvocationBits(p.F)), local)
	}
	return p.with(ir.OpOr, who, flags)
}

// update is the change that an access makes to one cell.
type update struct {
	*pass
	level
	access ir.Access
	at     ir.Address
	mine   ir.Value
}

// intervalMask returns the bits in which the cells of one interval agree.
func (u *update) intervalMask() uint32 {
	switch u.scope {
	case ir.ScopeDevice:
		return touched
	case ir.ScopeWorkgroup:
		return touched | ^uint32(1<<epochShift-1)
	}
	return ^(u.agentMask | conflict) // which include the number of the subgroup
}

func (u *update) load() ir.Value { return u.Load(u.access, u.at, 1)[0] }

// differs returns whether a cell is unlike the access's own in some bits.
func (u *update) differs(c ir.Value, mask uint32) ir.Value {
	return u.with(ir.OpNe, u.with(ir.OpAnd, u.Op(ir.OpXor, c, u.mine), mask), 0)
}

// after returns what a cell becomes.
func (u *update) after(old ir.Value) ir.Value {
	stale, shared := u.differs(old, u.intervalMask()), u.differs(old, u.agentMask)
	flags := u.Op(ir.OpOr, u.with(ir.OpAnd, old, conflict), u.Op(ir.OpSelect, shared, u.U32(several), u.U32(0)))
	return u.Op(ir.OpOr, u.mine, u.Op(ir.OpSelect, stale, u.U32(0), flags))
}

// adds returns whether next says more than old, which is of the same interval or zero.
func (u *update) adds(next, old ir.Value) ir.Value {
	return u.with(ir.OpNe, u.with(ir.OpAnd, u.Op(ir.OpXor, next, old), FlagMask), 0)
}

// run builds the update. An exclusive access conflicts with any other agent's.
func (u *update) run(exclusive bool, alarm func(cond ir.Value)) {
	old := u.load()
	if exclusive {
		seen := u.store(old, u.mine, true)
		alarm(u.Op(ir.OpOr,
			u.Op(ir.OpAnd, u.Not(u.differs(old, u.intervalMask())), u.differs(old, u.agentMask|several)),
			u.Op(ir.OpAnd, u.with(ir.OpNe, seen, 0), u.differs(seen, u.agentMask))))
		return
	}
	next := u.after(old)
	change := func() {
		seen := u.store(old, next, false)
		again := u.after(seen)
		alarm(u.with(ir.OpEq, u.with(ir.OpAnd, again, conflict), conflict))
		u.If(u.adds(again, seen), func() { u.store(seen, again, false) }, nil)
	}
	if u.scope == ir.ScopeDevice {
		u.If(u.adds(next, old), change, nil) // a cell that many threads read soon stops changing
	} else {
		change()
	}
}

// store replaces old by next, and returns what the cell then holds. Out of bounds, that is zero.
func (u *update) store(old, next ir.Value, exclusive bool) ir.Value {
	u.Store(u.access, u.at, next)
	seen := u.load()
	if !u.isSummed(u.level) {
		return seen
	}
	// Each lane stores its own index, so of those that share the cell only one finds its own.
	gain := u.Op(ir.OpSub, u.with(ir.OpAnd, next, FlagMask), u.with(ir.OpAnd, old, FlagMask))
	u.Set(u.sum, u.Op(ir.OpAdd, u.Get(u.sum), u.Op(ir.OpSelect, u.Op(ir.OpEq, seen, next), gain, u.U32(0))))
	if !exclusive {
		foreign := u.with(ir.OpNe, u.with(ir.OpShr, u.Op(ir.OpXor, seen, next), agentShift+InvocationBits(u.F)), 0)
		u.trap(Trap{Reason: Contended}, u.Op(ir.OpAnd, foreign, u.with(ir.OpNe, seen, 0)))
	}
	return seen
}

// publishChecksum ends the kernel.
func (p *pass) publishChecksum() {
	if p.kernel.Checksum == 0 {
		return
	}
	// A thread takes about this many workgroups at a time.
	line := p.with(ir.OpAnd, p.with(ir.OpShr, p.groupIndex(), 16-InvocationBits(p.F)), ChecksumBytes/ChecksumStride-1)
	a := shadowAccess(ir.Buffer, ChecksumStride, 0)
	a.Scope = ir.ScopeDevice
	p.Atomic(ir.OpAdd, a, ir.Address{Region: p.U32(uint32(p.kernel.Checksum)), Index: line, Offset: p.U32(0)}, p.Get(p.sum))
}
