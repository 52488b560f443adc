package lower

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// widthSet is a set of the widths 16, 32 and 64, each of which is one bit.
type widthSet uint32

// has is false of the other encodings, to which no float control applies.
func (s widthSet) has(t *typ) bool { return uint32(s)&t.Width != 0 && t.Encoding == types.IEEE754 }

// floats is the entry point's float controls. The IR rounds to nearest and
// keeps denormals, so the other modes are expansions.
type floats struct {
	flushed   widthSet // denormals are flushed to zero
	truncated widthSet // results are rounded toward zero
	preserved widthSet // signed zeros, infinities and NaNs matter
	// defaults has the FPFastMathDefault of each width. If there is any, the other widths have no flags.
	defaults map[uint32]spirv.FPFastMathMode

	fusable []ir.Value // the multiplies, additions and subtractions that fuse may contract
}

// allows reports whether the current instruction, on the scalar type t, has a fast math flag
// (Vulkan, "Precision and Operation of SPIR-V Instructions").
func (l *lowerer) allows(t *typ, flag spirv.FPFastMathMode) bool {
	id := l.ix.Module.Instructions[l.place].Result
	mode, decorated := l.ix.Decoration(id, spirv.DecorationFPFastMathMode)
	switch contraction := flag == spirv.FPFastMathModeAllowContract; {
	case contraction && l.ix.HasDecoration(id, spirv.DecorationNoContraction):
		return false
	case decorated:
		return spirv.FPFastMathMode(mode)&(flag|spirv.FPFastMathModeFast) != 0
	case l.defaults != nil:
		return l.defaults[t.Width]&flag != 0
	default:
		return contraction || !l.preserved.has(t)
	}
}

// native reports whether the IR's arithmetic is that of the scalar type t.
func (l *lowerer) native(t *typ) bool { return t.Width >= 32 && !(l.flushed | l.truncated).has(t) }

// contracts reports whether the current instruction may be fused with another.
func (l *lowerer) contracts(t *typ) bool {
	return l.native(t) && l.allows(t, spirv.FPFastMathModeAllowContract)
}

// In what follows, t is a float type or a vector or matrix of one, and operands
// and results are held as the parts of a value are.

// widen returns x as the IR computes with it: a float32, or else a float64.
func (l *lowerer) widen(t *typ, x ir.Value) ir.Value {
	t = t.Scalar()
	if x = l.flush(t, x); t.Width < 32 {
		return l.decode(t, x)
	}
	return x
}

// round returns a float32 or float64 as a part of type t.
func (l *lowerer) round(t *typ, x ir.Value) ir.Value {
	t = t.Scalar()
	mode := spirv.FPRoundingModeRTE
	if l.truncated.has(t) {
		mode = spirv.FPRoundingModeRTZ
	}
	return l.flush(t, l.narrow(t, x, mode))
}

// exponentMask returns the bits of infinity.
func exponentMask(t *typ) uint64 {
	switch t.Width {
	case 16:
		return 0x7c00
	case 32:
		return 0x7f800000
	}
	return 0x7ff << 52
}

func (l *lowerer) flush(t *typ, x ir.Value) ir.Value {
	if !l.flushed.has(t) {
		return x
	}
	return l.flushDenormal(t, x)
}

func (l *lowerer) flushDenormal(t *typ, x ir.Value) ir.Value {
	tiny := l.with(ir.OpEq, l.with(ir.OpAnd, x, exponentMask(t)), 0)
	return l.choose(tiny, l.with(ir.OpAnd, x, t.SignBit()), x)
}

// arithmetic returns x op y, for one of the four operations, correctly rounded.
// Going through float32 changes no float16 result (Figueroa, 1995).
func (l *lowerer) arithmetic(op ir.Op, t *typ, x, y ir.Value) ir.Value {
	t = t.Scalar()
	x, y = l.widen(t, x), l.widen(t, y)
	if l.truncated.has(t) {
		return l.round(t, l.towardZero(op, x, y))
	}
	result := l.round(t, l.b.Op(op, x, y))
	if op != ir.OpFDiv && l.contracts(t) {
		l.fusable = append(l.fusable, result)
	}
	return result
}

func (l *lowerer) fadd(t *typ, x, y ir.Value) ir.Value { return l.arithmetic(ir.OpFAdd, t, x, y) }
func (l *lowerer) fsub(t *typ, x, y ir.Value) ir.Value { return l.arithmetic(ir.OpFSub, t, x, y) }
func (l *lowerer) fmul(t *typ, x, y ir.Value) ir.Value { return l.arithmetic(ir.OpFMul, t, x, y) }
func (l *lowerer) fdiv(t *typ, x, y ir.Value) ir.Value { return l.arithmetic(ir.OpFDiv, t, x, y) }

func (l *lowerer) fneg(t *typ, x ir.Value) ir.Value {
	t = t.Scalar()
	if x = l.flush(t, x); t.Width < 32 {
		return l.with(ir.OpXor, x, t.SignBit())
	}
	return l.b.Op(ir.OpFNeg, x)
}

// fma returns x×y + z, rounded once.
func (l *lowerer) fma(t *typ, x, y, z ir.Value) ir.Value {
	switch t = t.Scalar(); {
	case t.Width == 64 && l.truncated.has(t):
		return l.round(t, l.truncatedFMA(l.widen(t, x), l.widen(t, y), l.widen(t, z)))
	case t.Width == 16 && t.Encoding == types.IEEE754 && !l.truncated.has(t):
		return l.flush(t, l.b.Op(ir.OpHalfFMA, l.flush(t, x), l.flush(t, y), l.flush(t, z)))
	case t.Width < 32 || l.truncated.has(t):
		return l.round(t, l.toOdd(l.truncatedSum(l.b.Op(ir.OpFMul, l.doubled(t, x), l.doubled(t, y)), l.doubled(t, z))))
	}
	return l.round(t, l.b.Op(ir.OpFMA, l.widen(t, x), l.widen(t, y), l.widen(t, z)))
}

// mulAdd returns x×y + z, fused if the instruction allows it.
func (l *lowerer) mulAdd(t *typ, x, y, z ir.Value) ir.Value {
	if l.contracts(t.Scalar()) {
		return l.fma(t, x, y, z)
	}
	return l.fadd(t, l.fmul(t, x, y), z)
}

// dot returns the sum of the products of xs and ys, from first to last.
func (l *lowerer) dot(t *typ, xs, ys []ir.Value) ir.Value {
	sum := l.fmul(t, xs[0], ys[0])
	for i := 1; i < len(xs); i++ {
		sum = l.mulAdd(t, xs[i], ys[i], sum)
	}
	return sum
}

// remainder returns x − y×whole(x/y), from which Vulkan derives the precision of OpFRem and OpFMod.
func (l *lowerer) remainder(whole ir.Op, t *typ, x, y ir.Value) ir.Value {
	b := l.b
	x, y = l.widen(t, x), l.widen(t, y)
	return l.round(t, b.Op(ir.OpFSub, x, b.Op(ir.OpFMul, y, b.Op(whole, b.Op(ir.OpFDiv, x, y)))))
}

// isNaN takes a float32 or a float64.
func (l *lowerer) isNaN(x ir.Value) ir.Value { return l.b.Not(l.b.Op(ir.OpFEq, x, x)) }

// extreme returns OpFMin or OpFMax of x and y, or the other if one is NaN.
func (l *lowerer) extreme(op ir.Op, t *typ, x, y ir.Value) ir.Value {
	wx, wy := l.widen(t, x), l.widen(t, y)
	if op == ir.OpFMax {
		return l.choose(l.or(l.b.Op(ir.OpFLt, wx, wy), l.isNaN(wx)), y, x)
	}
	return l.choose(l.or(l.b.Op(ir.OpFLt, wy, wx), l.isNaN(wx)), y, x)
}

func (l *lowerer) floatBinary(op spirv.Op, t *typ, x, y ir.Value) ir.Value {
	switch op {
	case spirv.OpFAdd:
		return l.fadd(t, x, y)
	case spirv.OpFSub:
		return l.fsub(t, x, y)
	case spirv.OpFDiv:
		return l.fdiv(t, x, y)
	case spirv.OpFRem:
		return l.remainder(ir.OpTrunc, t, x, y)
	case spirv.OpFMod:
		return l.remainder(ir.OpFloor, t, x, y)
	}
	return l.fmul(t, x, y)
}

// floatCompare lowers each unordered comparison as the negation of an ordered one.
func (l *lowerer) floatCompare(op spirv.Op, t *typ, x, y ir.Value) ir.Value {
	b := l.b
	x, y = l.widen(t, x), l.widen(t, y)
	switch op {
	case spirv.OpFOrdEqual:
		return b.Op(ir.OpFEq, x, y)
	case spirv.OpFUnordNotEqual:
		return b.Not(b.Op(ir.OpFEq, x, y))
	case spirv.OpFOrdNotEqual:
		return l.differ(x, y)
	case spirv.OpFUnordEqual:
		return b.Not(l.differ(x, y))
	case spirv.OpFOrdLessThan:
		return b.Op(ir.OpFLt, x, y)
	case spirv.OpFUnordGreaterThanEqual:
		return b.Not(b.Op(ir.OpFLt, x, y))
	case spirv.OpFOrdGreaterThan:
		return b.Op(ir.OpFLt, y, x)
	case spirv.OpFUnordLessThanEqual:
		return b.Not(b.Op(ir.OpFLt, y, x))
	case spirv.OpFOrdLessThanEqual:
		return b.Op(ir.OpFLe, x, y)
	case spirv.OpFUnordGreaterThan:
		return b.Not(b.Op(ir.OpFLe, x, y))
	case spirv.OpFOrdGreaterThanEqual:
		return b.Op(ir.OpFLe, y, x)
	}
	return b.Not(b.Op(ir.OpFLe, y, x)) // OpFUnordLessThan
}

func (l *lowerer) floatUnary(op spirv.Op, t *typ, x ir.Value) ir.Value {
	switch op {
	case spirv.OpIsNan:
		return l.isNaN(l.widen(t, x))
	case spirv.OpIsInf:
		if t.Encoding != types.IEEE754 {
			t, x = float32Type, l.widen(t, x)
		}
		return l.with(ir.OpEq, l.with(ir.OpAnd, x, t.Mask()>>1), exponentMask(t))
	case spirv.OpQuantizeToF16:
		return l.b.Op(ir.OpFromHalf, l.flushDenormal(float16Type, l.b.Op(ir.OpToHalf, x)))
	}
	return l.fneg(t, x)
}
