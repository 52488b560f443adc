package instrument

import "github.com/lockstep/lockstep/internal/ir"

// Poison is the bits of a value that are unset or undefined. As in MemorySanitizer, a
// value that can have any gets a shadow value with those bits set, and each Workgroup
// and Private region gets a shadow region. That holds the bits that are *not* poison,
// so that it starts unset. The rules (transfer.go) are the interpreter's, bit for bit.
//
// Most kernels never read unset memory or make an undefined value at all. Unless
// Options.Propagate is set, the code checks just that, and needs next to no shadow values.

type poisonState struct {
	choices
	steered map[*ir.Instr]ir.Var // by join: whether poison has decided one of its branches
	shadows map[ir.Value]ir.Value
	smeared map[ir.Value]ir.Value // by shadow: the Bool that all its bits equal
	defined map[ir.Value]ir.Value // by region: its shadow region
	carried map[*ir.Instr]carried

	// pending holds, by size, the and of the defined bits that the next check will demand.
	pending [4 + 1]ir.Value
}

// carried is the positions of a construct's parameters and results that have shadows.
type carried struct{ params, results []int }

func (p *pass) preparePoison() {
	if p.Propagate {
		p.choices = findChoices(p.F)
	} else {
		p.poisonable = Poisonable(p.F, func(*ir.Instr) bool { return false })
	}
	p.shadows, p.smeared, p.defined = make(map[ir.Value]ir.Value), make(map[ir.Value]ir.Value), make(map[ir.Value]ir.Value)
	p.carried, p.steered = make(map[*ir.Instr]carried), make(map[*ir.Instr]ir.Var)
}

// shadow returns the poison of v.
func (p *pass) shadow(v ir.Value) ir.Value {
	if s, ok := p.shadows[v]; ok {
		return s
	}
	if p.F.Def(v).Op == ir.OpUndef {
		return p.F.Const(p.F.Type(v), p.F.Type(v).Mask())
	}
	return p.F.Const(p.F.Type(v), 0)
}

// definedRegion returns the shadow of a Workgroup or Private region.
func (p *pass) definedRegion(region ir.Value) ir.Value {
	if p.defined[region] == 0 {
		id, _ := p.F.Constant(region)
		r := p.F.Regions[id]
		r.Name = "defined bits of " + r.Name
		p.defined[region] = p.U32(uint32(p.F.AddRegion(r)))
	}
	return p.defined[region]
}

// demand raises an alarm where a shadow has any bit set.
func (p *pass) demand(shadow ir.Value) {
	if !p.isClean(shadow) {
		p.trap(Trap{Reason: Poison}, p.any(shadow))
	}
}

// demandDefined is demand for what was loaded from a shadow region. One check serves many.
func (p *pass) demandDefined(bits ir.Value, size uint8) {
	if size == 8 {
		bits, size = p.fold(ir.OpAnd, bits), 4
	}
	if earlier := p.pending[size]; earlier != 0 {
		bits = p.Op(ir.OpAnd, earlier, bits)
	}
	p.pending[size] = bits
}

// flushPoison must come before the active lanes change.
func (p *pass) flushPoison() {
	for size, bits := range p.pending {
		if bits != 0 {
			p.trap(Trap{Reason: Poison}, p.with(ir.OpNe, bits, uint32(1<<(8*size)-1)))
		}
	}
	clear(p.pending[:])
}

// enterPoison comes before a construct.
func (p *pass) enterPoison(in *ir.Instr) {
	if p.flushPoison(); p.assigned[in] != nil {
		p.steered[in] = p.F.NewVar(ir.Bool)
		p.Set(p.steered[in], p.Bool(false))
	}
	if join := p.joins[in]; join != nil {
		p.Set(p.steered[join], p.or(p.Get(p.steered[join]), p.shadow(in.Args[0])))
	} else if in.Op == ir.OpIf {
		p.demand(p.shadow(in.Args[0]))
	}
	carry := func(values *[]ir.Value) (positions []int) {
		for i, v := range *values {
			if p.poisonable[v] {
				p.shadows[v] = p.F.NewValue(p.F.Type(v), in)
				*values, positions = append(*values, p.shadows[v]), append(positions, i)
			}
		}
		return positions
	}
	p.carried[in] = carried{carry(&in.Params), carry(&in.Results)}
	p.appendShadows(in, p.carried[in].params)
}

// leavePoison follows a construct.
func (p *pass) leavePoison(in *ir.Instr) {
	a := p.assigned[in]
	if a == nil {
		return
	}
	steered := p.Get(p.steered[in])
	for _, v := range a.results {
		p.shadows[v] = p.or(p.shadow(v), p.smear(p.F.Type(v), steered))
	}
	p.If(steered, func() {
		for _, w := range a.words {
			p.demand(p.or(p.shadow(w.index), p.shadow(w.offset)))
			at := ir.Address{Region: p.definedRegion(p.U32(uint32(w.region))), Index: w.index, Offset: w.offset}
			p.Store(ir.Access{Space: ir.Private, Size: 4, Stride: w.stride, Disp: w.disp, Flags: ir.Discardable}, at, p.U32(0))
		}
		for _, id := range a.arrays {
			p.unset(id)
		}
	}, nil)
}

// unset makes poison of all of a Private region.
func (p *pass) unset(id ir.RegionID) {
	shadow, _ := p.F.Constant(p.definedRegion(p.U32(uint32(id))))
	p.Emit(ir.OpReset, shadow)
}

// passPoison comes before a terminator.
func (p *pass) passPoison(in *ir.Instr) {
	if p.flushPoison(); in.Op == ir.OpRepeat {
		p.appendShadows(in, p.carried[in.Target].params)
	} else {
		p.appendShadows(in, p.carried[in.Target].results)
	}
}

func (p *pass) appendShadows(in *ir.Instr, positions []int) {
	for _, i := range positions {
		in.Args = append(in.Args, p.shadow(in.Args[i]))
	}
}

// propagate follows an instruction that is neither an access nor control flow.
func (p *pass) propagate(in *ir.Instr) {
	switch {
	case in.Op == ir.OpReset:
		p.unset(ir.RegionID(in.Imm))
	case in.Op == ir.OpCheck:
		p.demand(p.and(p.shadow(in.Args[0]), in.Args[0]))
	case in.Op == ir.OpTaint && !p.Propagate:
		p.demand(p.or(in.Args[1], p.shadow(in.Args[1])))
		p.shadows[in.Result()] = p.shadow(in.Args[0])
	case !p.poisonable[in.Result()]:
	case in.Op.IsMatrix():
		p.matrix(in)
	case in.Op.IsSubgroup():
		p.acrossLanes(in)
	default:
		p.shadows[in.Result()] = p.transfer(in)
	}
}

// IsHarmlessAnywhere reports whether in is a load that is no fault at any address that it can have.
func IsHarmlessAnywhere(f *ir.Func, in *ir.Instr, robustness ir.Classes) bool {
	_, isDescriptor := f.Constant(in.Args[ir.ArgRegion]) // and surely no device address
	a := in.Access
	return in.Op == ir.OpLoad && !HasEffect(in) && (f.Robust || a.Flags&(ir.InBounds|ir.Discardable) != 0 || isDescriptor && a.Class&robustness != 0)
}

// accessPoison comes before an access. A harmless one passes on the poison of its address.
func (p *pass) accessPoison(in *ir.Instr, isHarmless bool) {
	a := *in.Access
	replaces := in.Op == ir.OpStore || in.Op == ir.OpAtomic && ir.Op(in.Imm) == ir.Exchange
	// Other atomics mix the poison of lanes, which is rare enough to leave to the interpreter.
	follows := p.Propagate && (replaces || in.Op == ir.OpLoad)
	looksUp, t := follows && isHarmless, a.ElementType()
	all, steered := p.F.Const(t, 1<<(8*a.Size)-1), p.F.Const(t, 0)
	for i, v := range in.Args {
		if looksUp {
			steered = p.or(steered, p.and(p.smear(t, p.shadow(v)), all))
		} else if i < ir.ArgData || a.Space == ir.Buffer || !follows {
			p.demand(p.shadow(v))
		}
	}
	for _, v := range in.Results {
		p.shadows[v] = steered
	}
	if a.Space == ir.Buffer {
		return
	}
	at := addressOf(in)
	at.Region, a.Flags, a.Semantics = p.definedRegion(at.Region), 0, 0
	if in.Access.Observed() {
		a.Flags = ir.Shadow
	}
	if len(in.Results) > 0 {
		for i, defined := range p.Load(a, at, len(in.Results)) {
			if follows {
				p.shadows[in.Results[i]] = p.or(steered, p.Op(ir.OpXor, defined, all))
			} else {
				p.demandDefined(defined, a.Size)
			}
		}
	}
	if replaces {
		var defined []ir.Value
		for _, v := range in.Args[ir.ArgData:] {
			defined = append(defined, p.Not(p.shadow(v)))
		}
		p.Store(a, at, defined...)
	}
}
