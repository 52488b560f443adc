package lower

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// convert lowers the instructions that take a number of one type and give one of another.
func (l *lowerer) convert(t *typ, in *spirv.Instruction) value {
	v := l.operand(in, 0)
	from, to := v.typ.Scalar(), t.Scalar()
	mode, directed := l.ix.Decoration(in.Result, spirv.DecorationFPRoundingMode)
	if directed && in.Op != spirv.OpFConvert {
		l.refuse("the decoration FPRoundingMode on %v", in.Op)
	}
	return l.mapParts(t, func(i int) ir.Value {
		switch x := v.parts[i]; in.Op {
		case spirv.OpUConvert, spirv.OpSConvert:
			return l.wrap(to, l.extend(from, x, held(to), in.Op == spirv.OpSConvert))
		case spirv.OpConvertUToF, spirv.OpConvertSToF:
			return l.round(to, l.saturate(to, in, l.intToFloat(to, from, x, in.Op == spirv.OpConvertSToF)))
		case spirv.OpConvertFToU, spirv.OpConvertFToS:
			return l.floatToInt(to, l.widen(from, x), in.Op == spirv.OpConvertFToS)
		case spirv.OpBitCount:
			return l.resize(l.popCount(x), held(to), false)
		default:
			if x = l.saturate(to, in, l.widen(from, x)); directed {
				return l.flush(to, l.narrow(to, x, spirv.FPRoundingMode(mode)))
			}
			return l.round(to, x)
		}
	})
}

// popCount returns a B32.
func (l *lowerer) popCount(x ir.Value) ir.Value {
	b := l.b
	if l.f.Type(x) == ir.B64 {
		return b.Op(ir.OpAdd, l.popCount(b.Op(ir.OpLow, x)), l.popCount(b.Op(ir.OpHigh, x)))
	}
	return b.Op(ir.OpPopCount, x)
}

// intToFloat returns a float32 or float64 to round to the type to. Going through float32
// is exact for every integer that float16 can reach, and is how bfloat16 is defined.
func (l *lowerer) intToFloat(to, from *typ, x ir.Value, signed bool) ir.Value {
	b, op := l.b, ir.OpUToF
	if signed {
		op, x = ir.OpSToF, l.signExtend(from, x)
	}
	switch {
	case !l.truncated.has(to):
		return b.Convert(op, held(to), x)
	case from.Width < 64:
		return b.Convert(op, ir.B64, x)
	}
	high := b.Op(ir.OpFMul, b.Convert(op, ir.B64, b.Op(ir.OpHigh, x)), b.F64(1<<32))
	return l.towardZero(ir.OpFAdd, high, b.Convert(ir.OpUToF, ir.B64, b.Op(ir.OpLow, x)))
}

// floatToInt saturates, and gives zero for NaN.
func (l *lowerer) floatToInt(to *typ, x ir.Value, signed bool) ir.Value {
	b := l.b
	var n ir.Value
	least, past, name := 0.0, math.Ldexp(1, int(to.Width)), "an unsigned"
	if signed {
		least, past, name = -past/2, past/2, "a signed"
		if n = b.Convert(ir.OpFToS, held(to), x); to.Width < 32 {
			n = l.wrap(to, l.clampSigned(n, int64(least), int64(past)-1))
		}
	} else if n = b.Convert(ir.OpFToU, held(to), x); to.Width < 32 {
		n = l.with(ir.OpUMin, n, to.Mask())
	}
	if !l.options.Check {
		return n
	}
	low, high := b.F64(least), b.F64(past)
	if l.f.Type(x) == ir.B32 {
		low, high = b.F32(float32(least)), b.F32(float32(past))
	}
	fits := b.Op(ir.OpAnd, b.Op(ir.OpFLe, low, b.Op(ir.OpTrunc, x)), b.Op(ir.OpFLt, x, high))
	return l.taint(n, b.Not(fits), fmt.Sprintf("a float is converted to %s %d-bit integer that cannot hold it", name, to.Width))
}

// bitcast regroups bits, with the lower components in the lower bits.
func (l *lowerer) bitcast(t *typ, v value) value {
	from, to := v.typ.Scalar(), t.Scalar()
	if from.Width == 0 || to.Width == 0 {
		l.refuse("OpBitcast of a logical pointer")
	}
	parts := l.partsOf(v)
	if from.Width == to.Width {
		return value{typ: t, parts: parts}
	}
	if from.Width == 64 {
		halves := make([]ir.Value, 0, 2*len(parts))
		for _, x := range parts {
			halves = append(halves, l.b.Op(ir.OpLow, x), l.b.Op(ir.OpHigh, x))
		}
		from, parts = uint32Type, halves
	}
	if l.options.Check && from.Width < 32 {
		// An unset narrow value is unset in its whole word, which must not reach its neighbours.
		parts = l.mapParts(v.typ, func(i int) ir.Value { return l.with(ir.OpAnd, parts[i], from.Mask()) }).parts
	}
	// field returns the bits from at, up to a word of them.
	field := func(at, width uint32) ir.Value {
		x := l.with(ir.OpShr, parts[at/from.Width], uint64(at%from.Width))
		for have := from.Width; have < width; have += from.Width {
			x = l.b.Op(ir.OpOr, x, l.with(ir.OpShl, parts[(at+have)/from.Width], uint64(have)))
		}
		return x
	}
	return l.mapParts(t, func(i int) ir.Value {
		at := uint32(i) * to.Width
		if to.Width == 64 {
			return l.b.Op(ir.OpPack, field(at, 32), field(at+32, 32))
		}
		return l.wrap(to, field(at, to.Width))
	})
}
