package opt

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
)

// legalize expands the operations that vector units lack, bit for bit and
// without branches. It assumes SSA. Afterwards there is no Taint or Undef, no
// division or remainder, no Clz, UToF or FToU, no SToF or FToS with a
// B64 integer, and no integer arithmetic or comparison on B64 (wide.go).
//
//	v1:b64 = and v0, 255L    =>    v2 = low v0
//	                               v3 = and v2, 255
//	                               v1:b64 = pack v3, 0
func legalize(e *editor) {
	e.rewrite(func(in *ir.Instr) bool {
		e.dropUndefs(in)
		if legal(e.F, in) {
			return true
		}
		e.replace(in.Result(), e.expand(in))
		return false
	})
}

func legal(f *ir.Func, in *ir.Instr) bool {
	switch op := in.Op; {
	case op == ir.OpTaint, isDivision(op), op == ir.OpClz, op == ir.OpUToF, op == ir.OpFToU:
		return false
	case op >= ir.OpAdd && op <= ir.OpSMax, op >= ir.OpEq && op <= ir.OpSLe, op == ir.OpSToF:
		return f.Type(in.Args[0]) != ir.B64
	case op == ir.OpFToS:
		return f.Type(in.Result()) != ir.B64
	}
	return true
}

func (e *editor) expand(in *ir.Instr) ir.Value {
	op, x, to := in.Op, in.Args[0], e.F.Type(in.Result())
	switch {
	case op == ir.OpTaint:
		return x
	case op == ir.OpFToU && to == ir.B32:
		return e.floatToUnsigned(x)
	case op == ir.OpFToU, op == ir.OpFToS:
		return e.pack(e.floatToWide(op, x))
	case e.F.Type(x) == ir.B64:
		return e.expandWide(in)
	case op == ir.OpUToF:
		return e.unsignedToFloat(to, x)
	case op == ir.OpClz:
		return e.leadingZeros(x)
	}
	d := in.Args[1]
	q := e.quotient(op == ir.OpSDiv || op == ir.OpSRem, x, d)
	if op == ir.OpUDiv || op == ir.OpSDiv {
		return q
	}
	return e.remainderOf(x, d, q)
}

const signBit = 1 << 31

// float returns a constant of either width.
func (e *editor) float(t ir.Type, x float64) ir.Value {
	if t == ir.B32 {
		return e.F32(float32(x))
	}
	return e.F64(x)
}

// quotient divides B32 values in float64. All that is slow depends on d alone,
// and so leaves any loop that does not change d.
func (e *editor) quotient(signed bool, x, d ir.Value) ir.Value {
	// Adding this leaves the nearest integer in the low bits.
	const integer = 0x1.8p52
	over := func(n float64, divisor ir.Value) ir.Value {
		return e.Op(ir.OpSelect, e.with(ir.OpEq, d, 0), e.F64(0), e.Op(ir.OpFDiv, e.F64(n), divisor))
	}
	if signed {
		// The bias outweighs rounding, so whole quotients are reached, and adds less than 1/d, so the next is not.
		product := e.Op(ir.OpFMul, e.Convert(ir.OpSToF, ir.B64, x), over(1+0x1p-40, e.Convert(ir.OpSToF, ir.B64, d)))
		return e.Op(ir.OpLow, e.Op(ir.OpFAdd, e.Op(ir.OpTrunc, product), e.F64(integer)))
	}
	// (x + ½ − d/2) / d is nearer to the quotient than to any other integer by 1/2d, which is far more than its error.
	divisor := e.unsignedToFloat(ir.B64, d)
	centred := e.Op(ir.OpFAdd, e.unsignedToFloat(ir.B64, x), e.Op(ir.OpFMA, divisor, e.F64(-0.5), e.F64(0.5)))
	return e.Op(ir.OpLow, e.Op(ir.OpFMA, centred, over(1, divisor), e.F64(integer)))
}

// above returns the float64 that is x units in the last place above a power of two.
func (e *editor) above(power float64, x ir.Value) ir.Value {
	return e.Op(ir.OpPack, x, e.U32(uint32(math.Float64bits(power)>>32)))
}

// whole returns the whole part of a float64 from 0 to below 2³², as a float and as a B32.
func (e *editor) whole(x ir.Value) (float, integer ir.Value) {
	float = e.Op(ir.OpTrunc, x)
	return float, e.Op(ir.OpLow, e.Op(ir.OpFAdd, float, e.F64(0x1p52)))
}

func (e *editor) unsignedToFloat(to ir.Type, x ir.Value) ir.Value {
	if to == ir.B64 {
		return e.Op(ir.OpFSub, e.above(0x1p52, x), e.F64(0x1p52))
	}
	high, low := e.Convert(ir.OpSToF, to, e.with(ir.OpShr, x, 16)), e.Convert(ir.OpSToF, to, e.with(ir.OpAnd, x, 0xffff))
	return e.Op(ir.OpFMA, high, e.F32(1<<16), low)
}

func (e *editor) floatToUnsigned(x ir.Value) ir.Value {
	t := e.F.Type(x)
	low := e.Convert(ir.OpFToS, ir.B32, e.Op(ir.OpFMax, x, e.float(t, 0)))
	if t == ir.B32 && e.ceiling(x, maxFloatLookback) < signBit {
		return low
	}
	high := e.with(ir.OpXor, e.Convert(ir.OpFToS, ir.B32, e.Op(ir.OpFSub, x, e.float(t, signBit))), signBit)
	return e.Op(ir.OpSelect, e.Op(ir.OpFLe, e.float(t, signBit), x), high, low)
}

// leadingZeros reads the exponent of x as a float, with the bit below the
// highest cleared so that rounding cannot carry. A set sign bit makes the count negative.
func (e *editor) leadingZeros(x ir.Value) ir.Value {
	float := e.Convert(ir.OpSToF, ir.B32, e.Op(ir.OpAnd, x, e.Not(e.with(ir.OpShr, x, 1))))
	count := e.Op(ir.OpSub, e.U32(127+31), e.with(ir.OpShr, float, 23))
	return e.with(ir.OpSMin, e.with(ir.OpSMax, count, 0), 32)
}
