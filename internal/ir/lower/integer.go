package lower

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// signExtend returns an integer part of type t as a signed B32 or B64.
func (l *lowerer) signExtend(t *typ, x ir.Value) ir.Value {
	if spare := 32 - int(t.Scalar().Width); spare > 0 {
		return l.with(ir.OpSar, l.with(ir.OpShl, x, uint64(spare)), uint64(spare))
	}
	return x
}

// wrap clears the bits of x above the width of t.
func (l *lowerer) wrap(t *typ, x ir.Value) ir.Value {
	if t = t.Scalar(); t.Width < 32 {
		return l.with(ir.OpAnd, x, t.Mask())
	}
	return x
}

// resize converts between B32 and B64.
func (l *lowerer) resize(x ir.Value, to ir.Type, signed bool) ir.Value {
	switch {
	case l.f.Type(x) == to:
		return x
	case to == ir.B32:
		return l.b.Op(ir.OpLow, x)
	case signed:
		return l.b.Op(ir.OpPack, x, l.with(ir.OpSar, x, 31))
	}
	return l.b.Op(ir.OpPack, x, l.b.U32(0))
}

// extend returns an integer part of type t as a B32 or B64 of the same value.
func (l *lowerer) extend(t *typ, x ir.Value, to ir.Type, signed bool) ir.Value {
	if signed {
		x = l.signExtend(t, x)
	}
	return l.resize(x, to, signed)
}

// count returns an unsigned integer as a B32, which is the largest if it does not fit.
func (l *lowerer) count(x ir.Value) ir.Value {
	if l.f.Type(x) == ir.B64 {
		return l.b.Op(ir.OpLow, l.with(ir.OpUMin, x, math.MaxUint32))
	}
	return x
}

// index returns a signed integer as a B32, which is the nearest if it does not fit.
func (l *lowerer) index(v value) ir.Value {
	x := l.signExtend(v.typ, v.parts[0])
	if v.typ.Width == 64 {
		return l.b.Op(ir.OpLow, l.clampSigned(x, math.MinInt32, math.MaxInt32))
	}
	return x
}

func (l *lowerer) clampSigned(x ir.Value, least, most int64) ir.Value {
	return l.with(ir.OpSMin, l.with(ir.OpSMax, x, uint64(least)), uint64(most))
}

func (l *lowerer) intUnary(op spirv.Op, t *typ, x ir.Value) ir.Value {
	switch op {
	case spirv.OpSNegate:
		return l.wrap(t, l.b.Op(ir.OpSub, l.bits(t, 0), x))
	case spirv.OpNot:
		return l.with(ir.OpXor, x, t.Mask())
	case spirv.OpLogicalNot:
		return l.b.Not(x)
	}
	return l.reverse(t, x)
}

func (l *lowerer) intBinary(op spirv.Op, t *typ, x, y ir.Value) ir.Value {
	b := l.b
	switch op {
	case spirv.OpIAdd:
		return l.wrap(t, b.Op(ir.OpAdd, x, y))
	case spirv.OpISub:
		return l.wrap(t, b.Op(ir.OpSub, x, y))
	case spirv.OpIMul:
		return l.wrap(t, b.Op(ir.OpMul, x, y))
	case spirv.OpBitwiseAnd, spirv.OpLogicalAnd:
		return b.Op(ir.OpAnd, x, y)
	case spirv.OpBitwiseOr, spirv.OpLogicalOr:
		return b.Op(ir.OpOr, x, y)
	case spirv.OpLogicalEqual:
		return b.Not(b.Op(ir.OpXor, x, y))
	}
	return b.Op(ir.OpXor, x, y)
}

func (l *lowerer) divide(op spirv.Op, t *typ, x, y ir.Value) ir.Value {
	b := l.b
	unsigned := op == spirv.OpUDiv || op == spirv.OpUMod
	if l.options.Check {
		l.check(diag.UndefinedResult, l.with(ir.OpEq, y, 0), "integer division by zero")
		if k, ok := l.f.Constant(y); !unsigned && (!ok || k == t.Mask()) {
			overflows := b.Op(ir.OpAnd, l.with(ir.OpEq, x, t.SignBit()), l.with(ir.OpEq, y, t.Mask()))
			l.check(diag.UndefinedResult, overflows, fmt.Sprintf("integer division overflows: the least %d-bit integer is divided by -1", t.Width))
		}
	}
	switch op {
	case spirv.OpUDiv:
		return b.Op(ir.OpUDiv, x, y)
	case spirv.OpUMod:
		return b.Op(ir.OpURem, x, y)
	}
	x, y = l.signExtend(t, x), l.signExtend(t, y)
	if op == spirv.OpSDiv {
		return l.wrap(t, b.Op(ir.OpSDiv, x, y))
	}
	r := b.Op(ir.OpSRem, x, y)
	if op == spirv.OpSMod { // takes the sign of the divisor
		opposed := b.Op(ir.OpAnd, l.with(ir.OpNe, r, 0), l.with(ir.OpSLt, b.Op(ir.OpXor, r, y), 0))
		r = l.choose(opposed, b.Op(ir.OpAdd, r, y), r)
	}
	if r = l.wrap(t, r); !l.options.Check {
		return r
	}
	negative := l.with(ir.OpSLt, b.Op(ir.OpOr, x, y), 0)
	return l.taint(r, negative, "a signed remainder of a negative operand, which Vulkan defines only with maintenance8")
}

// shift takes its count modulo the width, as GPUs do.
func (l *lowerer) shift(op spirv.Op, t *typ, x, y ir.Value) ir.Value {
	n := l.resize(y, ir.B32, false)
	if t.Width < 32 {
		n = l.with(ir.OpAnd, n, uint64(t.Width-1))
	}
	switch op {
	case spirv.OpShiftLeftLogical:
		x = l.wrap(t, l.b.Op(ir.OpShl, x, n))
	case spirv.OpShiftRightLogical:
		x = l.b.Op(ir.OpShr, x, n)
	default:
		x = l.wrap(t, l.b.Op(ir.OpSar, l.signExtend(t, x), n))
	}
	if !l.options.Check {
		return x
	}
	oversized := l.b.Op(ir.OpULe, l.f.Const(l.f.Type(y), uint64(t.Width)), y)
	return l.taint(x, oversized, fmt.Sprintf("a %d-bit integer is shifted by %[1]d bits or more", t.Width))
}

func (l *lowerer) intCompare(op spirv.Op, t *typ, x, y ir.Value) ir.Value {
	b := l.b
	switch op {
	case spirv.OpUGreaterThan, spirv.OpUGreaterThanEqual, spirv.OpSGreaterThan, spirv.OpSGreaterThanEqual:
		x, y = y, x
	}
	switch op {
	case spirv.OpIEqual:
		return b.Op(ir.OpEq, x, y)
	case spirv.OpINotEqual:
		return b.Op(ir.OpNe, x, y)
	case spirv.OpULessThan, spirv.OpUGreaterThan:
		return b.Op(ir.OpULt, x, y)
	case spirv.OpULessThanEqual, spirv.OpUGreaterThanEqual:
		return b.Op(ir.OpULe, x, y)
	case spirv.OpSLessThan, spirv.OpSGreaterThan:
		return b.Op(ir.OpSLt, l.signExtend(t, x), l.signExtend(t, y))
	}
	return b.Op(ir.OpSLe, l.signExtend(t, x), l.signExtend(t, y))
}

// extended lowers the four operations whose result is a low and a high half.
func (l *lowerer) extended(t *typ, in *spirv.Instruction) value {
	x, y := l.operand(in, 0), l.operand(in, 1)
	n := len(x.parts)
	parts := make([]ir.Value, 2*n)
	for i := range n {
		parts[i], parts[n+i] = l.halves(in.Op, x.typ.Scalar(), x.parts[i], y.parts[i])
	}
	return pair(t, parts)
}

func (l *lowerer) halves(op spirv.Op, t *typ, x, y ir.Value) (low, high ir.Value) {
	b := l.b
	switch op {
	case spirv.OpIAddCarry:
		low = l.wrap(t, b.Op(ir.OpAdd, x, y))
		return low, l.choose(b.Op(ir.OpULt, low, x), l.bits(t, 1), l.bits(t, 0))
	case spirv.OpISubBorrow:
		return l.wrap(t, b.Op(ir.OpSub, x, y)), l.choose(b.Op(ir.OpULt, x, y), l.bits(t, 1), l.bits(t, 0))
	}
	upper := ir.OpUMulHi
	if op == spirv.OpSMulExtended {
		upper, x, y = ir.OpSMulHi, l.signExtend(t, x), l.signExtend(t, y)
	}
	low = b.Op(ir.OpMul, x, y)
	if t.Width < 32 {
		return l.wrap(t, low), l.wrap(t, l.with(ir.OpShr, low, uint64(t.Width)))
	}
	return low, b.Op(upper, x, y)
}

// reverse swaps neighbouring bits, then pairs, and so on up to halves.
func (l *lowerer) reverse(t *typ, x ir.Value) ir.Value {
	for n := uint64(1); n < uint64(t.Width); n *= 2 {
		lower := math.MaxUint64 / (uint64(1)<<n + 1) & t.Mask()
		x = l.b.Op(ir.OpOr, l.with(ir.OpShl, l.with(ir.OpAnd, x, lower), n), l.with(ir.OpAnd, l.with(ir.OpShr, x, n), lower))
	}
	return x
}

// lowBits returns a value of type t with its n lowest bits set, for any n.
func (l *lowerer) lowBits(t *typ, n ir.Value) ir.Value {
	some := l.with(ir.OpSub, l.b.Op(ir.OpShl, l.bits(t, 1), n), 1)
	return l.choose(l.with(ir.OpULt, n, uint64(t.Width)), some, l.bits(t, t.Mask()))
}

func (l *lowerer) bitField(t *typ, in *spirv.Instruction) value {
	b, s, last := l.b, t.Scalar(), len(in.Operands)-1
	base := l.operand(in, 0)
	offset, n := l.count(l.scalarOperand(in, last-1)), l.count(l.scalarOperand(in, last))
	mask, outside := l.lowBits(s, n), b.Bool(false)
	if width := b.U32(s.Width); l.options.Check {
		outside = l.or(b.Op(ir.OpULt, width, n), b.Op(ir.OpULt, b.Op(ir.OpSub, width, n), offset))
	}
	return l.mapParts(t, func(i int) ir.Value {
		x := base.parts[i]
		if in.Op == spirv.OpBitFieldInsert {
			// The checker follows each unset bit through these operations, as it could not through exclusive ors.
			kept := b.Op(ir.OpAnd, x, b.Not(b.Op(ir.OpShl, mask, offset)))
			x = b.Op(ir.OpOr, kept, b.Op(ir.OpShl, b.Op(ir.OpAnd, l.operand(in, 1).parts[i], mask), offset))
		} else {
			x = b.Op(ir.OpAnd, b.Op(ir.OpShr, x, offset), mask)
		}
		if in.Op == spirv.OpBitFieldSExtract {
			sign := b.Op(ir.OpXor, mask, l.with(ir.OpShr, mask, 1))
			x = b.Op(ir.OpSub, b.Op(ir.OpXor, x, sign), sign)
		}
		return l.taint(l.wrap(s, x), outside, "a bit field's offset and count reach past the end of the integer")
	})
}

// intDot lowers the six integer dot products.
func (l *lowerer) intDot(t *typ, in *spirv.Instruction) value {
	op := in.Op
	signed := op != spirv.OpUDot && op != spirv.OpUDotAccSat
	bothSigned := op == spirv.OpSDot || op == spirv.OpSDotAccSat
	x, y, sum := l.operand(in, 0), l.operand(in, 1), l.bits(t, 0)
	if len(x.parts) == 1 || len(x.parts) == 4 && x.typ.Scalar().Width == 8 {
		sum = l.resize(l.byteDot(l.bitcast(uint32Type, x).parts[0], l.bitcast(uint32Type, y).parts[0], signed, bothSigned), held(t), true)
	} else {
		for i := range x.parts {
			sum = l.add(sum, l.b.Op(ir.OpMul, l.extend(x.typ, x.parts[i], held(t), signed), l.extend(y.typ, y.parts[i], held(t), bothSigned)))
		}
	}
	if sum = l.wrap(t, sum); op >= spirv.OpSDotAccSat {
		sum = l.saturatingAdd(t, sum, l.scalarOperand(in, 2), signed)
	}
	return l.newValue(t, sum)
}

// byteDot returns the dot product of the four bytes of x and y. Those of y are signed only if those of x are.
func (l *lowerer) byteDot(x, y ir.Value, signed, bothSigned bool) ir.Value {
	b := l.b
	switch {
	case bothSigned:
		return b.Op(ir.OpSDot, x, y, b.U32(0))
	case signed:
		return b.Op(ir.OpUSDot, y, x, b.U32(0))
	}
	// Flipping the top bit of an unsigned byte gives a signed one that is 128 less.
	const tops = 0x80808080
	return b.Op(ir.OpSub, b.Op(ir.OpUSDot, x, l.with(ir.OpXor, y, tops), b.U32(0)), b.Op(ir.OpUSDot, x, b.U32(tops), b.U32(0)))
}

func (l *lowerer) saturatingAdd(t *typ, x, y ir.Value, signed bool) ir.Value {
	b := l.b
	if !signed {
		return b.Op(ir.OpAdd, x, b.Op(ir.OpUMin, y, l.with(ir.OpXor, x, t.Mask())))
	}
	sum := l.wrap(t, b.Op(ir.OpAdd, x, y))
	flipped := b.Op(ir.OpAnd, b.Op(ir.OpXor, sum, x), b.Op(ir.OpXor, sum, y))
	bound := l.with(ir.OpAdd, l.with(ir.OpShr, x, uint64(t.Width-1)), t.Mask()>>1)
	return l.choose(l.with(ir.OpULt, flipped, t.SignBit()), sum, bound)
}
