package opt

import "github.com/lockstep/lockstep/internal/ir"

// This file is the part of legalize that does 64-bit integer arithmetic on pairs of B32.

type pair struct{ low, high ir.Value }

func (e *editor) unpack(v ir.Value) pair {
	if low, high, ok := e.operands(v, ir.OpPack); ok {
		return pair{low, high}
	}
	if bits, ok := e.F.Constant(v); ok {
		return pair{e.U32(uint32(bits)), e.U32(uint32(bits >> 32))}
	}
	return pair{e.Op(ir.OpLow, v), e.Op(ir.OpHigh, v)}
}

func (e *editor) pack(p pair) ir.Value { return e.Op(ir.OpPack, p.low, p.high) }

func (e *editor) extend(v ir.Value) pair { return pair{v, e.U32(0)} }

// expandWide expands an instruction whose first operand is a B64 integer.
func (e *editor) expandWide(in *ir.Instr) ir.Value {
	op, a := in.Op, e.unpack(in.Args[0])
	switch {
	case op == ir.OpSToF, op == ir.OpUToF:
		return e.wideToFloat(op, e.F.Type(in.Result()), a)
	case op >= ir.OpShl && op <= ir.OpSar:
		return e.pack(e.shiftWide(op, a, in.Args[1]))
	case op.IsComparison():
		return e.compareWide(op, a, e.unpack(in.Args[1]))
	}
	return e.pack(e.binaryWide(op, a, e.unpack(in.Args[1])))
}

func (e *editor) binaryWide(op ir.Op, a, b pair) pair {
	switch op {
	case ir.OpAdd:
		return e.addWide(a, b)
	case ir.OpSub:
		return e.subtractWide(a, b)
	case ir.OpMul:
		return e.multiplyWide(a, b)
	case ir.OpUMulHi:
		return e.highProduct(a, b)
	case ir.OpSMulHi:
		excess := e.addWide(e.halves(ir.OpAnd, a, e.signOf(b)), e.halves(ir.OpAnd, b, e.signOf(a)))
		return e.subtractWide(e.highProduct(a, b), excess)
	case ir.OpUMin:
		return e.choose(e.compareWide(ir.OpULt, a, b), a, b)
	case ir.OpUMax:
		return e.choose(e.compareWide(ir.OpULt, a, b), b, a)
	case ir.OpSMin:
		return e.choose(e.compareWide(ir.OpSLt, a, b), a, b)
	case ir.OpSMax:
		return e.choose(e.compareWide(ir.OpSLt, a, b), b, a)
	case ir.OpUDiv, ir.OpURem:
		if e.is(b.high, 0) {
			return e.divideByWord(op == ir.OpURem, a, b.low)
		}
		return e.divideWide(op == ir.OpURem, a, b)
	case ir.OpSDiv, ir.OpSRem:
		aSign, bSign := e.signOf(a), e.signOf(b)
		magnitude := e.divideWide(op == ir.OpSRem, e.negateIf(a, aSign), e.negateIf(b, bSign))
		if op == ir.OpSDiv {
			aSign = e.halves(ir.OpXor, aSign, bSign)
		}
		return e.negateIf(magnitude, aSign)
	}
	return e.halves(op, a, b)
}

func (e *editor) halves(op ir.Op, a, b pair) pair {
	return pair{e.Op(op, a.low, b.low), e.Op(op, a.high, b.high)}
}

func (e *editor) choose(cond ir.Value, a, b pair) pair {
	return pair{e.Op(ir.OpSelect, cond, a.low, b.low), e.Op(ir.OpSelect, cond, a.high, b.high)}
}

// signOf returns -1 where a is negative, and else 0.
func (e *editor) signOf(a pair) pair {
	sign := e.with(ir.OpSar, a.high, 31)
	return pair{sign, sign}
}

func (e *editor) negateIf(a, sign pair) pair {
	return e.subtractWide(e.halves(ir.OpXor, a, sign), sign)
}

// below returns 1 where a < b, and else 0.
func (e *editor) below(a, b ir.Value) ir.Value {
	return e.Op(ir.OpSelect, e.Op(ir.OpULt, a, b), e.U32(1), e.U32(0))
}

func (e *editor) addWide(a, b pair) pair {
	sum := e.halves(ir.OpAdd, a, b)
	return pair{sum.low, e.Op(ir.OpAdd, sum.high, e.below(sum.low, b.low))}
}

func (e *editor) subtractWide(a, b pair) pair {
	difference := e.halves(ir.OpSub, a, b)
	return pair{difference.low, e.Op(ir.OpSub, difference.high, e.below(a.low, b.low))}
}

func (e *editor) product(a, b ir.Value) pair {
	return pair{e.Op(ir.OpMul, a, b), e.Op(ir.OpUMulHi, a, b)}
}

func (e *editor) multiplyWide(a, b pair) pair {
	p := e.product(a.low, b.low)
	cross := e.Op(ir.OpAdd, e.Op(ir.OpMul, a.low, b.high), e.Op(ir.OpMul, a.high, b.low))
	return pair{p.low, e.Op(ir.OpAdd, p.high, cross)}
}

// highProduct is long multiplication, in which no partial sum overflows a pair.
func (e *editor) highProduct(a, b pair) pair {
	first := e.addWide(e.product(a.high, b.low), e.extend(e.Op(ir.OpUMulHi, a.low, b.low)))
	second := e.addWide(e.product(a.low, b.high), e.extend(first.low))
	return e.addWide(e.addWide(e.product(a.high, b.high), e.extend(first.high)), e.extend(second.high))
}

func (e *editor) compareWide(op ir.Op, a, b pair) ir.Value {
	lowOp, highOp := ir.OpULt, ir.OpULt
	switch op {
	case ir.OpEq:
		return e.Op(ir.OpAnd, e.Op(op, a.low, b.low), e.Op(op, a.high, b.high))
	case ir.OpNe:
		return e.Op(ir.OpOr, e.Op(op, a.low, b.low), e.Op(op, a.high, b.high))
	case ir.OpULe, ir.OpSLe:
		lowOp = ir.OpULe
	}
	if viewOf(op) == signed {
		highOp = ir.OpSLt
	}
	tie := e.Op(ir.OpAnd, e.Op(ir.OpEq, a.high, b.high), e.Op(lowOp, a.low, b.low))
	return e.Op(ir.OpOr, e.Op(highOp, a.high, b.high), tie)
}

// shiftWide moves the bits that cross between halves in two steps, since a count of 32 would be taken as 0.
func (e *editor) shiftWide(op ir.Op, a pair, count ir.Value) pair {
	far := e.with(ir.OpNe, e.with(ir.OpAnd, count, 32), 0)
	if op == ir.OpShl {
		low := e.Op(op, a.low, count)
		crossing := e.Op(ir.OpShr, e.with(ir.OpShr, a.low, 1), e.Not(count))
		return e.choose(far, pair{e.U32(0), low}, pair{low, e.Op(ir.OpOr, e.Op(op, a.high, count), crossing)})
	}
	high, fill := e.Op(op, a.high, count), e.U32(0)
	if op == ir.OpSar {
		fill = e.signOf(a).high
	}
	crossing := e.Op(ir.OpShl, e.with(ir.OpShl, a.high, 1), e.Not(count))
	return e.choose(far, pair{high, fill}, pair{e.Op(ir.OpOr, e.Op(ir.OpShr, a.low, count), crossing), high})
}

// divideWide subtracts two estimates from float64, each low by under 2^-49 of
// itself. The first leaves a quotient below 2^16, and the second at most 1.
func (e *editor) divideWide(wantRemainder bool, a, d pair) pair {
	zero := e.extend(e.U32(0))
	reciprocal := e.Op(ir.OpFDiv, e.F64(1-0x1p-50), e.wideToFloat(ir.OpUToF, ir.B64, d))
	estimate := func(x pair) ir.Value { return e.Op(ir.OpFMul, e.wideToFloat(ir.OpUToF, ir.B64, x), reciprocal) }
	first := e.wholePair(estimate(a))
	rest := e.subtractWide(a, e.multiplyWide(first, d))
	_, second := e.whole(estimate(rest))
	rest = e.subtractWide(rest, e.multiplyWide(e.extend(second), d))
	var result pair
	if done := e.compareWide(ir.OpULt, rest, d); wantRemainder {
		result = e.choose(done, rest, e.subtractWide(rest, d))
	} else {
		result = e.addWide(first, e.extend(e.Op(ir.OpSelect, done, second, e.with(ir.OpAdd, second, 1))))
	}
	return e.choose(e.compareWide(ir.OpEq, d, zero), zero, result)
}

// wholePair returns the whole part of a float64 from 0 to below 2⁶⁴.
func (e *editor) wholePair(x ir.Value) pair {
	taken, high := e.whole(e.Op(ir.OpFMul, x, e.F64(0x1p-32)))
	_, low := e.whole(e.Op(ir.OpFMA, taken, e.F64(-0x1p32), x))
	return pair{low, high}
}

// divideByWord is divideWide for a divisor of 32 bits, as in modular arithmetic. The first
// estimate then leaves under 2³³, which a fused multiply-add gives exactly. With ½ added,
// that over d is further from any integer than its error.
func (e *editor) divideByWord(wantRemainder bool, a pair, d ir.Value) pair {
	zero, divisor := e.extend(e.U32(0)), e.unsignedToFloat(ir.B64, d)
	reciprocal, negated := e.Op(ir.OpFDiv, e.F64(1-0x1p-50), divisor), e.Op(ir.OpFNeg, divisor)
	high, low := e.Op(ir.OpFSub, e.above(0x1p84, a.high), e.F64(0x1p84)), e.unsignedToFloat(ir.B64, a.low)
	first := e.Op(ir.OpTrunc, e.Op(ir.OpFMul, e.Op(ir.OpFAdd, high, low), reciprocal))
	rest := e.Op(ir.OpFAdd, e.Op(ir.OpFMA, first, negated, high), low)
	taken, second := e.whole(e.Op(ir.OpFMA, rest, reciprocal, e.Op(ir.OpFMul, reciprocal, e.F64(0.5))))
	result := e.extend(e.Op(ir.OpLow, e.Op(ir.OpFMA, taken, negated, e.Op(ir.OpFAdd, rest, e.F64(0x1p52)))))
	if !wantRemainder {
		result = e.addWide(e.wholePair(first), e.extend(second))
	}
	return e.choose(e.with(ir.OpEq, d, 0), zero, result)
}

func (e *editor) wideToFloat(op ir.Op, to ir.Type, a pair) ir.Value {
	if op == ir.OpUToF && to == ir.B64 {
		return e.Op(ir.OpFAdd, e.Op(ir.OpFSub, e.above(0x1p84, a.high), e.F64(0x1p84+0x1p52)), e.above(0x1p52, a.low))
	}
	var high, large ir.Value
	if op == ir.OpSToF {
		high = e.Convert(op, ir.B64, a.high)
		large = e.Op(ir.OpULe, e.U32(1<<22), e.with(ir.OpAdd, a.high, 1<<21))
	} else {
		high = e.unsignedToFloat(ir.B64, a.high)
		large = e.Op(ir.OpULe, e.U32(1<<21), a.high)
	}
	if to == ir.B64 {
		return e.Op(ir.OpFMA, high, e.F64(1<<32), e.unsignedToFloat(ir.B64, a.low))
	}
	// Past 2^53, round to odd at bit 11, so that the float64 is exact and only the narrowing rounds.
	const lost = 1<<11 - 1
	odd := e.Op(ir.OpAnd, e.Op(ir.OpOr, a.low, e.with(ir.OpAdd, e.with(ir.OpAnd, a.low, lost), lost)), e.Not(e.U32(lost)))
	low := e.unsignedToFloat(ir.B64, e.Op(ir.OpSelect, large, odd, a.low))
	return e.Op(ir.OpFNarrow, e.Op(ir.OpFMA, high, e.F64(1<<32), low))
}

// floatToWide converts the high half and then what is left. Where the first saturates, so does the second.
func (e *editor) floatToWide(op ir.Op, x ir.Value) pair {
	if e.F.Type(x) == ir.B32 {
		x = e.Op(ir.OpFWiden, x)
	}
	x = e.Op(ir.OpTrunc, x)
	scaled := e.Op(ir.OpFMul, x, e.F64(0x1p-32))
	var high, taken ir.Value
	if op == ir.OpFToS {
		high = e.Convert(op, ir.B32, e.Op(ir.OpFloor, scaled))
		taken = e.Convert(ir.OpSToF, ir.B64, high)
	} else {
		high = e.floatToUnsigned(scaled)
		taken = e.unsignedToFloat(ir.B64, high)
	}
	return pair{e.floatToUnsigned(e.Op(ir.OpFMA, taken, e.F64(-0x1p32), x)), high}
}
