package instrument

import "github.com/lockstep/lockstep/internal/ir"

func (p *pass) isClean(shadow ir.Value) bool {
	bits, known := p.F.Constant(shadow)
	return known && bits == 0
}

// or and the next three build nothing for a shadow that is known to be clean.
func (p *pass) or(a, b ir.Value) ir.Value {
	switch {
	case p.isClean(a):
		return b
	case p.isClean(b):
		return a
	}
	return p.Op(ir.OpOr, a, b)
}

func (p *pass) and(shadow, mask ir.Value) ir.Value {
	if p.isClean(shadow) {
		return shadow
	}
	return p.Op(ir.OpAnd, shadow, mask)
}

// any returns whether any bit of a shadow is set.
func (p *pass) any(shadow ir.Value) ir.Value {
	switch {
	case p.F.Type(shadow) == ir.Bool:
		return shadow
	case p.smeared[shadow] != 0:
		return p.smeared[shadow]
	}
	return p.with(ir.OpNe, shadow, 0)
}

// smear returns the shadow of a value of type t whose every bit depends on all of some others.
func (p *pass) smear(t ir.Type, shadows ...ir.Value) ir.Value {
	var byType [ir.B64 + 1]ir.Value
	for _, s := range shadows {
		if earlier := byType[p.F.Type(s)]; earlier != 0 {
			s = p.or(earlier, s)
		}
		byType[p.F.Type(s)] = s
	}
	poisoned := p.Bool(false)
	for _, s := range byType {
		if s != 0 {
			poisoned = p.or(poisoned, p.any(s))
		}
	}
	if t == ir.Bool {
		return poisoned
	}
	s := p.Op(ir.OpSelect, poisoned, p.F.Const(t, t.Mask()), p.F.Const(t, 0))
	p.smeared[s] = poisoned
	return s
}

// transfer returns the shadow of the result of arithmetic or an OpTaint.
func (p *pass) transfer(in *ir.Instr) ir.Value {
	t, x := p.F.Type(in.Result()), in.Args
	s := make([]ir.Value, len(x))
	for i, v := range x {
		s[i] = p.shadow(v)
	}
	isZero := func(v ir.Value) ir.Value { return p.Not(p.any(v)) }
	switch in.Op {
	case ir.OpTaint:
		return p.or(s[0], p.smear(t, x[1], s[1]))
	case ir.OpSelect:
		chosen := p.Op(ir.OpSelect, x[0], s[1], s[2])
		if p.isClean(s[0]) {
			return chosen
		}
		return p.Op(ir.OpSelect, s[0], p.or(p.or(s[1], s[2]), p.smear(t, p.Op(ir.OpXor, x[1], x[2]))), chosen)
	case ir.OpAnd:
		return p.or(p.and(s[0], p.or(x[1], s[1])), p.and(s[1], x[0]))
	case ir.OpOr:
		return p.or(p.and(s[0], p.or(p.Not(x[1]), s[1])), p.and(s[1], p.Not(x[0])))
	case ir.OpXor:
		return p.or(s[0], s[1])
	case ir.OpEq, ir.OpNe:
		either := p.or(s[0], s[1])
		return p.and(p.any(either), isZero(p.Op(ir.OpAnd, p.Op(ir.OpXor, x[0], x[1]), p.Not(either))))
	case ir.OpULt, ir.OpULe, ir.OpSLt, ir.OpSLe:
		return p.acrossExtremes(in, s)
	case ir.OpAdd, ir.OpSub:
		return p.or(p.or(s[0], s[1]), p.acrossExtremes(in, s))
	case ir.OpMul:
		either, zero := p.or(s[0], s[1]), p.F.Const(t, 0)
		carried := p.or(either, p.Op(ir.OpSub, zero, either))
		return p.Op(ir.OpSelect, p.or(isZero(p.or(s[0], x[0])), isZero(p.or(s[1], x[1]))), zero, carried)
	case ir.OpShl, ir.OpShr, ir.OpSar:
		return p.or(p.Op(in.Op, s[0], x[1]), p.smear(t, s[1]))
	case ir.OpLow, ir.OpHigh, ir.OpPack:
		return p.Op(in.Op, s...)
	case ir.OpHalfFMA:
		return p.and(p.smear(t, p.and(p.or(p.or(s[0], s[1]), s[2]), p.U32(0xffff))), p.U32(0xffff))
	case ir.OpToHalf:
		return p.and(p.smear(t, s[0]), p.U32(0xffff))
	case ir.OpFromHalf:
		return p.smear(t, p.and(s[0], p.U32(0xffff)))
	}
	return p.smear(t, s...)
}

// acrossExtremes returns the bits in which the least and the greatest result of a sum, a difference or a comparison differ.
func (p *pass) acrossExtremes(in *ir.Instr, shadows []ir.Value) ir.Value {
	least0, greatest0 := p.extremes(in.Op, in.Args[0], shadows[0])
	least1, greatest1 := p.extremes(in.Op, in.Args[1], shadows[1])
	if in.Op == ir.OpAdd {
		least1, greatest1 = greatest1, least1
	}
	return p.Op(ir.OpXor, p.Op(in.Op, least0, greatest1), p.Op(in.Op, greatest0, least1))
}

// extremes returns those that an operand x could have, in the order that op gives numbers.
func (p *pass) extremes(op ir.Op, x, shadow ir.Value) (least, greatest ir.Value) {
	if p.isClean(shadow) {
		return x, x
	}
	t := p.F.Type(x)
	greatest = p.Op(ir.OpXor, p.Op(ir.OpOr, x, shadow), p.Op(ir.OpAnd, shadow, p.F.Const(t, op.SignBit(t))))
	return p.Op(ir.OpXor, greatest, shadow), greatest
}

// acrossLanes gives shadows to the results of a subgroup operation, by doing the like to those of its operands.
func (p *pass) acrossLanes(in *ir.Instr) {
	s := p.shadow(in.Args[0])
	var twin *ir.Instr
	switch in.Op {
	case ir.OpBallot:
		twin = p.Emit(in.Op, 0, s)
	case ir.OpShuffle:
		twin = p.Emit(in.Op, 0, s, in.Args[1])
	default:
		twin = p.Emit(in.Op, ir.Reduction{Op: ir.OpOr, Cluster: in.Reduction().Cluster}.Imm(), p.smear(ir.B32, s))
	}
	for _, v := range in.Results {
		p.shadows[v] = p.AddResult(twin, ir.B32)
	}
	if in.Op == ir.OpShuffle {
		p.shadows[in.Result()] = p.or(twin.Result(), p.smear(ir.B32, p.shadow(in.Args[1])))
	}
}
