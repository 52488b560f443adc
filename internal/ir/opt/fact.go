package opt

import (
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// A fact bounds a B32 or a Bool by an interval and by bits that are zero. The
// interval lies on the circle of 2^32 values, so that one fact serves signed
// and unsigned readings. The zero fact says nothing, and is all that is known of a B64.
type fact struct {
	start    uint32
	excluded uint32 // how many values are outside the interval
	zeros    uint32
}

// between returns the fact that a value is congruent to some integer from lo to hi.
func between(lo, hi int64) fact {
	if hi < lo || hi-lo >= math.MaxUint32 {
		return fact{}
	}
	f := fact{start: uint32(lo), excluded: ^uint32(hi - lo)}
	if top := uint64(f.start) + uint64(hi-lo); lo == hi {
		f.zeros = ^f.start
	} else if top <= math.MaxUint32 {
		f.zeros = ^lowBits(bits.Len64(top))
	}
	return f
}

func exactly(c uint32) fact { return fact{c, math.MaxUint32, ^c} }

func lowBits(n int) uint32 { return uint32(1<<min(n, 32) - 1) }

func (f fact) span() int64 { return int64(^f.excluded) }

func (f fact) constant() (uint32, bool) { return f.start, f.span() == 0 }

// is reports whether f allows only c.
func (f fact) is(c uint32) bool { return f.span() == 0 && f.start == c }

// alignment returns the number of low bits that are zero.
func (f fact) alignment() int { return bits.TrailingZeros32(^f.zeros) }

// with adds that the bits of zeros are zero.
func (f fact) with(zeros uint32) fact {
	f.zeros |= zeros
	return f.meet(between(0, int64(^f.zeros)))
}

// A view reads a B32 as an integer from its own value up.
type view int64

const (
	unsigned view = 0
	signed   view = math.MinInt32
)

func (v view) min() int64 { return int64(v) }
func (v view) max() int64 { return int64(v) + math.MaxUint32 }

// bounds returns the least and the greatest integer that f allows in view v.
func (f fact) bounds(v view) (lo, hi int64) {
	lo = int64(f.start-uint32(v)) + v.min()
	if hi = lo + f.span(); hi > v.max() {
		lo, hi = v.min(), v.max()
	}
	return lo, max(lo, hi&^int64(lowBits(min(f.alignment(), 31))))
}

func (f fact) nonNegative() bool {
	lo, _ := f.bounds(signed)
	return lo >= 0
}

// nearZero returns integer bounds of small magnitude that f is congruent to.
func (f fact) nearZero() (lo, hi int64) {
	lo = int64(int32(f.start))
	return lo, lo + f.span()
}

// meet returns a fact that holds where f and g both do. Where they cannot, any fact will do.
func (f fact) meet(g fact) fact {
	// Turn the circle so that f starts at zero.
	lo := int64(g.start - f.start)
	hi := lo + g.span()
	switch wraps := hi > math.MaxUint32; {
	case wraps && lo > f.span():
		lo, hi = 0, hi-1<<32
	case wraps && g.span() < f.span():
		g.zeros |= f.zeros
		return g
	case wraps, lo > f.span():
		lo, hi = 0, f.span()
	}
	both := between(int64(f.start)+lo, int64(f.start)+min(hi, f.span()))
	both.zeros |= f.zeros | g.zeros
	return both
}

// join returns a fact that holds where f or g does.
func (f fact) join(g fact) fact {
	var best fact
	for _, v := range [...]view{unsigned, signed} {
		fLo, fHi := f.bounds(v)
		gLo, gHi := g.bounds(v)
		if hull := between(min(fLo, gLo), max(fHi, gHi)); hull.span() < best.span() {
			best = hull
		}
	}
	return best.with(f.zeros & g.zeros)
}

func (f fact) plus(g fact) fact {
	lo := int64(f.start) + int64(g.start)
	zeros := lowBits(min(f.alignment(), g.alignment()))
	if ^f.zeros&^g.zeros == 0 { // no bit can be set in both, so nothing carries
		zeros = f.zeros & g.zeros
	}
	return between(lo, lo+f.span()+g.span()).with(zeros)
}

func (f fact) negated() fact {
	return between(-int64(f.start)-f.span(), -int64(f.start)).with(lowBits(f.alignment()))
}

func (f fact) times(g fact) fact {
	var product fact
	a, b := f.nearZero()
	c, d := g.nearZero()
	if bits.Len64(uint64(max(-a, b)))+bits.Len64(uint64(max(-c, d))) < 62 {
		product = between(min(a*c, a*d, b*c, b*d), max(a*c, a*d, b*c, b*d))
	}
	return product.with(lowBits(f.alignment() + g.alignment()))
}

// leafFact returns what is known of a constant or an input.
func leafFact(f *ir.Func, leaf *ir.Instr) fact {
	switch b := ir.Builtin(leaf.Imm); {
	case leaf.Op == ir.OpConst && f.Type(leaf.Result()) != ir.B64:
		return exactly(uint32(leaf.Imm))
	case leaf.Op != ir.OpBuiltin:
	case b == ir.LocalIndex:
		return between(0, int64(f.Invocations())-1)
	case b <= ir.LocalZ:
		return between(0, int64(f.Size[b-ir.LocalX])-1)
	case b <= ir.GroupZ:
		return between(0, int64(f.Groups[b-ir.GroupX])-1)
	}
	return fact{}
}

// infer returns what is known of the result of the arithmetic instruction in, given facts about its operands.
func infer(f *ir.Func, in *ir.Instr, args *[3]fact) fact {
	to, from := f.Type(in.Result()), f.Type(in.Args[0])
	if to == ir.B64 || from == ir.B64 {
		return fact{}
	}
	a, b, c := args[0], args[1], args[2]
	if n := len(in.Args); a.span() == 0 && (n < 2 || b.span() == 0) && (n < 3 || c.span() == 0) {
		return exactly(uint32(ir.Eval(in.Op, to, from, uint64(a.start), uint64(b.start), uint64(c.start))))
	}
	switch op := in.Op; {
	case op == ir.OpSelect && a.is(1):
		return b
	case op == ir.OpSelect && a.is(0):
		return c
	case op == ir.OpSelect:
		return b.join(c)
	case op >= ir.OpEq && op <= ir.OpSLe:
		return inferComparison(op, a, b)
	case op >= ir.OpAnd && op <= ir.OpSar:
		return inferBitwise(op, a.with(^uint32(to.Mask())), b)
	case isDivision(op):
		return inferDivision(op, a, b)
	}
	return inferArithmetic(in.Op, a, b)
}

// viewOf returns how an ordering operation reads its operands.
func viewOf(op ir.Op) view {
	if op == ir.OpSMin || op == ir.OpSMax || op == ir.OpSLt || op == ir.OpSLe {
		return signed
	}
	return unsigned
}

func inferArithmetic(op ir.Op, a, b fact) fact {
	aLo, aHi := a.bounds(viewOf(op))
	bLo, bHi := b.bounds(viewOf(op))
	switch op {
	case ir.OpAdd:
		return a.plus(b)
	case ir.OpSub:
		return a.plus(b.negated())
	case ir.OpMul:
		return a.times(b)
	case ir.OpUMulHi:
		return between(0, int64(uint64(aHi)*uint64(bHi)>>32))
	case ir.OpUMin, ir.OpSMin:
		return between(min(aLo, bLo), min(aHi, bHi)).with(a.zeros & b.zeros)
	case ir.OpUMax, ir.OpSMax:
		return between(max(aLo, bLo), max(aHi, bHi)).with(a.zeros & b.zeros)
	case ir.OpClz, ir.OpPopCount:
		return between(0, 32)
	case ir.OpToHalf, ir.OpHalfFMA:
		return between(0, math.MaxUint16)
	}
	return fact{}
}

func inferDivision(op ir.Op, a, b fact) fact {
	aLo, aHi := a.bounds(unsigned)
	bLo, bHi := b.bounds(unsigned)
	if (op == ir.OpSDiv || op == ir.OpSRem) && (!a.nonNegative() || !b.nonNegative()) {
		if op == ir.OpSRem && b.nonNegative() {
			return between(-max(bHi-1, 0), max(bHi-1, 0))
		}
		return fact{}
	}
	switch {
	case op == ir.OpURem || op == ir.OpSRem:
		return between(0, min(aHi, max(bHi-1, 0)))
	case bLo == 0:
		return between(0, aHi)
	}
	return between(aLo/bHi, aHi/bLo)
}

func inferBitwise(op ir.Op, a, b fact) fact {
	aLo, aHi := a.bounds(unsigned)
	bLo, bHi := b.bounds(unsigned)
	switch op {
	case ir.OpAnd:
		return between(0, min(aHi, bHi)).with(a.zeros | b.zeros)
	case ir.OpOr:
		return between(max(aLo, bLo), min(aHi+bHi, math.MaxUint32)).with(a.zeros & b.zeros)
	case ir.OpXor:
		return between(0, min(aHi+bHi, math.MaxUint32)).with(a.zeros & b.zeros)
	}
	if bHi > 31 {
		bLo, bHi = 0, 31
	}
	switch {
	case op == ir.OpShl && bLo == bHi:
		return a.times(exactly(1 << bLo)).with(a.zeros << bLo)
	case op == ir.OpShl:
		return a.times(between(1<<bLo, 1<<bHi)).with(lowBits(int(bLo)))
	case op == ir.OpSar:
		aLo, aHi = a.bounds(signed)
	case bLo == bHi:
		return between(aLo>>bLo, aHi>>bLo).with(a.zeros >> bLo)
	}
	return between(min(aLo>>bLo, aLo>>bHi), max(aHi>>bLo, aHi>>bHi))
}

func inferComparison(op ir.Op, a, b fact) fact {
	aLo, aHi := a.bounds(viewOf(op))
	bLo, bHi := b.bounds(viewOf(op))
	var always, never bool
	switch op {
	case ir.OpEq, ir.OpNe:
		if lo, _ := a.plus(b.negated()).bounds(unsigned); lo > 0 {
			always, never = op == ir.OpNe, op == ir.OpEq
		}
	case ir.OpULt, ir.OpSLt:
		always, never = aHi < bLo, aLo >= bHi
	default:
		always, never = aHi <= bLo, aLo > bHi
	}
	switch {
	case always:
		return exactly(1)
	case never:
		return exactly(0)
	}
	return between(0, 1)
}
