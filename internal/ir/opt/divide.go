package opt

import (
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// divide turns division and remainder by constants into multiplications, after
// Granlund and Montgomery, "Division by Invariant Integers using Multiplication"
// (1994). It assumes SSA. A dividend that is small in all lanes needs only the
// low half of a product, which vector units give far more cheaply.
//
//	v1 = udiv local.index, 20    =>    v2 = mul local.index, 205
//	                                   v1 = shr v2, 12
func divide(e *editor) {
	byConstant := func(in *ir.Instr) bool {
		if !isDivision(in.Op) {
			return false
		}
		d, known := e.F.Constant(in.Args[1])
		// For a remainder, the high half of a 64-bit product takes more than divideByWord does.
		byWord := e.target == JIT && in.Op == ir.OpURem && e.F.Type(in.Args[1]) == ir.B64 && d <= math.MaxUint32 && !isPowerOfTwo(d)
		return known && d != 0 && !byWord
	}
	if !contains(e.F.Body, byConstant) {
		return
	}
	p := &e.prover
	p.prove(true, func(in *ir.Instr) (ir.Value, bool) {
		if !byConstant(in) {
			return 0, true
		}
		x, t := in.Args[0], e.F.Type(in.Args[0])
		d, _ := e.F.Constant(in.Args[1])
		largest := t.Mask()
		if t == ir.B32 {
			_, hi := p.fact(x).bounds(unsigned)
			largest = uint64(hi)
		}
		var q ir.Value
		if in.Op == ir.OpUDiv || in.Op == ir.OpURem {
			q = e.unsignedQuotient(x, d, largest)
		} else {
			q = e.signedQuotient(x, d)
		}
		if in.Op == ir.OpURem || in.Op == ir.OpSRem {
			q = e.Op(ir.OpSub, x, e.Op(ir.OpMul, q, in.Args[1]))
		}
		return q, false
	})
}

// divideNarrow is the part of ranges that divides 16-bit numbers in float32, for the JIT.
// (x + ½) / d is further from any integer than its error, and infinity has no low bits.
func (p *prover) divideNarrow(in *ir.Instr, x, d fact) ir.Value {
	const narrow = math.MaxUint16
	if in.Op != ir.OpUDiv && in.Op != ir.OpURem || p.target != JIT || ^(x.zeros&d.zeros) > narrow || d.span() == 0 ||
		p.F.Def(in.Args[0]).Op == ir.OpBuiltin { // whose coordinates the JIT knows by their legalized form
		return 0
	}
	dividend, divisor := in.Args[0], in.Args[1]
	ratio := p.Op(ir.OpFDiv, p.Op(ir.OpFAdd, p.Convert(ir.OpSToF, ir.B32, dividend), p.F32(0.5)), p.Convert(ir.OpSToF, ir.B32, divisor))
	q := p.with(ir.OpAnd, p.Op(ir.OpFAdd, p.Op(ir.OpTrunc, ratio), p.F32(0x1p23)), narrow)
	if in.Op == ir.OpUDiv {
		return q
	}
	return p.remainderOf(dividend, divisor, q)
}

// remainderOf returns x − q×d, or zero if d is.
func (e *editor) remainderOf(x, d, q ir.Value) ir.Value {
	return e.Op(ir.OpSelect, e.with(ir.OpEq, d, 0), e.U32(0), e.Op(ir.OpSub, x, e.Op(ir.OpMul, q, d)))
}

// with returns x op c, for a constant of x's type.
func (e *editor) with(op ir.Op, x ir.Value, c uint64) ir.Value {
	if op >= ir.OpShl && op <= ir.OpSar {
		return e.Op(op, x, e.U32(uint32(c)))
	}
	return e.Op(op, x, e.F.Const(e.F.Type(x), c))
}

// scaledQuotient returns the quotient and remainder of n × 2^w over d, for n < d.
func scaledQuotient(n, w, d uint64) (q, r uint64) {
	if w == 32 {
		return bits.Div64(0, n<<32, d)
	}
	return bits.Div64(n, 0, d)
}

// minSharedBits is how many factors of two a divisor must have for them to be
// shifted out first. The lanes of a vector then mostly share what is left.
const minSharedBits = 3

// unsignedQuotient returns x/d, for x up to largest. With m = ⌈2^s / d⌉ that is
// x×m >> s, if the excess m×d − 2^s times largest is less than 2^s.
func (e *editor) unsignedQuotient(x ir.Value, d, largest uint64) ir.Value {
	w, l := width(e.F.Type(x)), uint64(bits.Len64(d-1))
	if isPowerOfTwo(d) {
		return e.with(ir.OpShr, x, l)
	}
	if even := uint64(bits.TrailingZeros64(d)); even >= minSharedBits {
		return e.unsignedQuotient(e.with(ir.OpShr, x, even), d>>even, largest>>even)
	}
	for s := l; w == 32 && s < 32; s++ {
		if m := 1<<s/d + 1; (m*d-1<<s)*largest < 1<<s && m*largest <= math.MaxUint32 {
			return e.with(ir.OpShr, e.with(ir.OpMul, x, m), s)
		}
	}
	m, r := scaledQuotient(1<<(l-1), w, d)
	if d-r <= 1<<(l-1) || largest < 1<<(w-1) {
		return e.with(ir.OpShr, e.with(ir.OpUMulHi, x, m+1), l-1)
	}
	// The multiplier needs one bit more than the type has.
	m, _ = scaledQuotient(1<<l-d, w, d)
	high := e.with(ir.OpUMulHi, x, m+1)
	return e.with(ir.OpShr, e.Op(ir.OpAdd, high, e.with(ir.OpShr, e.Op(ir.OpSub, x, high), 1)), l-1)
}

func (e *editor) signedQuotient(x ir.Value, d uint64) ir.Value {
	t := e.F.Type(x)
	w := width(t)
	negative := d>>(w-1) != 0
	if negative {
		d = -d & t.Mask()
	}
	q, l := x, uint64(bits.Len64(d-1))
	switch sign := e.with(ir.OpSar, x, w-1); {
	case d == 1:
	case isPowerOfTwo(d):
		q = e.with(ir.OpSar, e.Op(ir.OpAdd, x, e.with(ir.OpShr, sign, w-l)), l)
	default:
		m, _ := scaledQuotient(1<<(l-1), w, d)
		q = e.Op(ir.OpSub, e.with(ir.OpSar, e.Op(ir.OpAdd, x, e.with(ir.OpSMulHi, x, m+1)), l-1), sign)
	}
	if negative {
		return e.Op(ir.OpSub, e.F.Const(t, 0), q)
	}
	return q
}
