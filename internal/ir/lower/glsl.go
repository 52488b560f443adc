package lower

import (
	"math"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/mathlib"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

func (l *lowerer) math() mathlib.Builder { return mathlib.Builder{Builder: l.b} }

// glsl lowers an instruction of GLSL.std.450.
func (l *lowerer) glsl(in *spirv.Instruction) value {
	t, op := l.typeOf(in.Type), spirv.GLSLOp(in.Operands[1])
	// Only what the expansions fuse themselves is fused, so that their formulas keep their symmetries.
	defer func(fusable []ir.Value) { l.fusable = fusable }(l.fusable)
	var args [3]value
	for i := range min(len(in.Operands)-2, len(args)) {
		args[i] = l.operand(in, 2+i)
	}
	switch op {
	case spirv.GLSLModf, spirv.GLSLModfStruct, spirv.GLSLFrexp, spirv.GLSLFrexpStruct:
		return l.splitFloat(op, t, args[0], args[1])
	case spirv.GLSLLdexp:
		return l.ldexp(t, args[0], args[1])
	case spirv.GLSLPackSnorm4x8, spirv.GLSLPackUnorm4x8, spirv.GLSLPackSnorm2x16, spirv.GLSLPackUnorm2x16, spirv.GLSLPackHalf2x16:
		return l.packWord(op, t, args[0])
	case spirv.GLSLUnpackSnorm4x8, spirv.GLSLUnpackUnorm4x8, spirv.GLSLUnpackSnorm2x16, spirv.GLSLUnpackUnorm2x16, spirv.GLSLUnpackHalf2x16:
		return l.unpackWord(op, t, args[0].parts[0])
	case spirv.GLSLPackDouble2x32, spirv.GLSLUnpackDouble2x32:
		return l.bitcast(t, args[0])
	case spirv.GLSLInterpolateAtCentroid, spirv.GLSLInterpolateAtSample, spirv.GLSLInterpolateAtOffset, spirv.GLSLIMix:
		l.refuse("GLSL.std.450 %v in a compute shader", op)
	}
	if t.Scalar().Kind == types.Int {
		return l.mapParts(t, func(i int) ir.Value { return l.intFunction(op, t.Scalar(), args, i) })
	}

	// A narrow float is computed in float32, and rounded once at the end.
	work := t.Scalar()
	if work.Width < 32 {
		work = float32Type
	}
	var wide [3][]ir.Value
	for n, arg := range args {
		if arg.typ != nil {
			wide[n] = l.mapParts(arg.typ, func(i int) ir.Value { return l.widen(arg.typ, arg.parts[i]) }).parts
		}
	}
	if results := l.geometric(op, work, wide[0], wide[1], wide[2]); results != nil {
		return l.mapParts(t, func(i int) ir.Value { return l.round(t, results[i]) })
	}
	return l.mapParts(t, func(i int) ir.Value {
		var x [3]ir.Value
		for n := range len(in.Operands) - 2 {
			x[n] = wide[n][i]
		}
		result := l.carefulFunction(op, t.Scalar(), x[0], x[1], x[2])
		if result == 0 {
			result = l.floatFunction(op, work, x[0], x[1], x[2])
		}
		return l.round(t, l.checkDomain(op, result, x[0], x[1], x[2]))
	})
}

// carefulFunction is floatFunction where float controls ask for more than the
// quickest expansion gives, at a zero or a NaN. Elsewhere it returns zero.
func (l *lowerer) carefulFunction(op spirv.GLSLOp, t *typ, x, y, z ir.Value) ir.Value {
	switch m := l.math(); {
	case op == spirv.GLSLFSign && !l.allows(t, spirv.FPFastMathModeNotNaN):
		return l.choose(l.isNaN(x), m.Float(x, 0), m.Sign(x))
	case l.allows(t, spirv.FPFastMathModeNSZ):
	case op == spirv.GLSLFMin:
		return m.NMin(x, y)
	case op == spirv.GLSLFMax:
		return m.NMax(x, y)
	case op == spirv.GLSLFClamp:
		return m.NMin(m.NMax(x, y), z)
	}
	return 0
}

// floatFunction returns one component of a function of floats of the scalar type t.
func (l *lowerer) floatFunction(op spirv.GLSLOp, t *typ, x, y, z ir.Value) ir.Value {
	b, m := l.b, l.math()
	switch op {
	case spirv.GLSLRound, spirv.GLSLRoundEven:
		return b.Op(ir.OpRoundEven, x)
	case spirv.GLSLTrunc:
		return b.Op(ir.OpTrunc, x)
	case spirv.GLSLFloor:
		return b.Op(ir.OpFloor, x)
	case spirv.GLSLCeil:
		return b.Op(ir.OpCeil, x)
	case spirv.GLSLFract:
		return l.fsub(t, x, b.Op(ir.OpFloor, x))
	case spirv.GLSLFAbs:
		return b.Op(ir.OpFAbs, x)
	case spirv.GLSLFSign:
		return m.Sign(x)
	case spirv.GLSLSqrt:
		return b.Op(ir.OpSqrt, x)
	case spirv.GLSLInverseSqrt:
		return m.InverseSqrt(x)
	case spirv.GLSLRadians:
		return l.fmul(t, x, m.Float(x, math.Pi/180))
	case spirv.GLSLDegrees:
		return l.fmul(t, x, m.Float(x, 180/math.Pi))
	case spirv.GLSLFMin:
		return m.Min(x, y)
	case spirv.GLSLFMax:
		return m.Max(x, y)
	case spirv.GLSLFClamp:
		return m.Min(m.Max(x, y), z)
	case spirv.GLSLNMin:
		return m.NMin(x, y)
	case spirv.GLSLNMax:
		return m.NMax(x, y)
	case spirv.GLSLNClamp:
		return m.NMin(m.NMax(x, y), z)
	case spirv.GLSLFma:
		return l.fma(t, x, y, z)
	case spirv.GLSLFMix:
		return l.mulAdd(t, y, z, l.fmul(t, x, l.fsub(t, m.Float(x, 1), z)))
	case spirv.GLSLStep:
		return l.choose(b.Op(ir.OpFLt, y, x), m.Float(x, 0), m.Float(x, 1))
	case spirv.GLSLSmoothStep:
		s := m.Min(m.Max(l.fdiv(t, l.fsub(t, z, x), l.fsub(t, y, x)), m.Float(x, 0)), m.Float(x, 1))
		return l.fmul(t, l.fmul(t, s, s), l.mulAdd(t, s, m.Float(x, -2), m.Float(x, 3)))
	}
	if t.Width != 32 {
		l.invalid("GLSL.std.450 %v takes floats of 16 or 32 bits", op)
	}
	return l.transcendental(op, x, y)
}

func (l *lowerer) transcendental(op spirv.GLSLOp, x, y ir.Value) ir.Value {
	switch m := l.math(); op {
	case spirv.GLSLSin:
		return m.Sin(x)
	case spirv.GLSLCos:
		return m.Cos(x)
	case spirv.GLSLTan:
		return m.Tan(x)
	case spirv.GLSLAsin:
		return m.Asin(x)
	case spirv.GLSLAcos:
		return m.Acos(x)
	case spirv.GLSLAtan:
		return m.Atan(x)
	case spirv.GLSLAtan2:
		return m.Atan2(x, y)
	case spirv.GLSLSinh:
		return m.Sinh(x)
	case spirv.GLSLCosh:
		return m.Cosh(x)
	case spirv.GLSLTanh:
		return m.Tanh(x)
	case spirv.GLSLAsinh:
		return m.Asinh(x)
	case spirv.GLSLAcosh:
		return m.Acosh(x)
	case spirv.GLSLAtanh:
		return m.Atanh(x)
	case spirv.GLSLPow:
		return m.Pow(x, y)
	case spirv.GLSLExp:
		return m.Exp(x)
	case spirv.GLSLExp2:
		return m.Exp2(x)
	case spirv.GLSLLog:
		return m.Log(x)
	case spirv.GLSLLog2:
		return m.Log2(x)
	}
	l.refuse("GLSL.std.450 %v", op)
	return 0
}

// checkDomain tells the checker where a function is outside its domain. Poles,
// such as log(0), are let be: every driver gives an infinity, and shaders rely on it.
func (l *lowerer) checkDomain(op spirv.GLSLOp, result, x, y, z ir.Value) ir.Value {
	if !l.options.Check {
		return result
	}
	b, zero, one := l.b, l.math().Float(x, 0), l.math().Float(x, 1)
	switch op {
	case spirv.GLSLSqrt, spirv.GLSLInverseSqrt, spirv.GLSLLog, spirv.GLSLLog2, spirv.GLSLPow:
		return l.taint(result, b.Op(ir.OpFLt, x, zero), op.String()+" of a negative number")
	case spirv.GLSLAsin, spirv.GLSLAcos, spirv.GLSLAtanh:
		return l.taint(result, b.Op(ir.OpFLt, one, b.Op(ir.OpFAbs, x)), op.String()+" of a number outside [-1, 1]")
	case spirv.GLSLAcosh:
		return l.taint(result, b.Op(ir.OpFLt, x, one), "Acosh of a number below 1")
	case spirv.GLSLAtan2:
		return l.taint(result, b.Op(ir.OpAnd, b.Op(ir.OpFEq, x, zero), b.Op(ir.OpFEq, y, zero)), "Atan2 of two zeros")
	case spirv.GLSLFClamp, spirv.GLSLNClamp:
		return l.taint(result, b.Op(ir.OpFLt, z, y), crossedClamp)
	case spirv.GLSLSmoothStep:
		if l.options.Strict { // drivers use the formula, and shaders rely on that
			return l.taint(result, b.Op(ir.OpFLe, y, x), "a smoothstep whose first edge is not below its second")
		}
	}
	return result
}

const crossedClamp = "a clamp whose minimum is above its maximum"

// intFunction returns component i of a function of integers, as the scalar type t.
func (l *lowerer) intFunction(op spirv.GLSLOp, t *typ, args [3]value, i int) ir.Value {
	b, m := l.b, l.math()
	least, most, below := ir.OpUMin, ir.OpUMax, ir.OpULt
	switch op {
	case spirv.GLSLSAbs, spirv.GLSLSSign, spirv.GLSLSMin, spirv.GLSLSMax, spirv.GLSLSClamp, spirv.GLSLFindSMsb:
		least, most, below = ir.OpSMin, ir.OpSMax, ir.OpSLt
	}
	arg := func(n int) ir.Value {
		if below == ir.OpSLt {
			return l.signExtend(args[n].typ.Scalar(), args[n].parts[i])
		}
		return args[n].parts[i]
	}
	x := arg(0)
	switch op {
	case spirv.GLSLSAbs:
		x = m.SAbs(x)
	case spirv.GLSLSSign:
		x = m.SSign(x)
	case spirv.GLSLUMin, spirv.GLSLSMin:
		x = b.Op(least, x, arg(1))
	case spirv.GLSLUMax, spirv.GLSLSMax:
		x = b.Op(most, x, arg(1))
	case spirv.GLSLUClamp, spirv.GLSLSClamp:
		low, high := arg(1), arg(2)
		if x = b.Op(least, b.Op(most, x, low), high); l.options.Check {
			x = l.taint(x, b.Op(below, high, low), crossedClamp)
		}
	case spirv.GLSLFindILsb:
		x = m.FindLSB(x)
	case spirv.GLSLFindUMsb:
		x = m.FindUMSB(x)
	case spirv.GLSLFindSMsb:
		x = m.FindSMSB(x)
	default:
		l.refuse("GLSL.std.450 %v", op)
	}
	return l.wrap(t, l.resize(x, held(t), true))
}

// splitFloat lowers Modf and Frexp, whose second result is stored through out or
// else is the second member of t.
func (l *lowerer) splitFloat(op spirv.GLSLOp, t *typ, x, out value) value {
	var second *typ
	if t.Kind == types.Struct {
		second = t.Members[1].Type
	} else {
		second = l.Types.Pointee(out.typ)
	}
	n := len(x.parts)
	parts := make([]ir.Value, 2*n)
	for i, part := range x.parts {
		var first, rest ir.Value
		if op == spirv.GLSLModf || op == spirv.GLSLModfStruct {
			first, rest = l.math().Modf(l.widen(x.typ, part))
			rest = l.round(x.typ, rest)
		} else {
			first, rest = l.math().Frexp(l.widen(x.typ, part))
			rest = l.wrap(second.Scalar(), l.resize(rest, held(second.Scalar()), true))
		}
		parts[i], parts[n+i] = l.round(x.typ, first), rest
	}
	if t.Kind == types.Struct {
		return pair(t, parts)
	}
	l.store(l.pointerOf(out), l.newValue(second, parts[n:]...))
	return l.newValue(t, parts[:n]...)
}

func (l *lowerer) ldexp(t *typ, x, exponent value) value {
	return l.mapParts(t, func(i int) ir.Value {
		return l.round(t, l.math().Ldexp(l.widen(t, x.parts[i]), l.indexAt(exponent, i)))
	})
}

// packedFormat returns the texel format that has the bits of a packed word.
func packedFormat(op spirv.GLSLOp) texel.Format {
	switch op {
	case spirv.GLSLPackSnorm4x8, spirv.GLSLUnpackSnorm4x8:
		return texel.R8G8B8A8SNorm
	case spirv.GLSLPackUnorm4x8, spirv.GLSLUnpackUnorm4x8:
		return texel.R8G8B8A8UNorm
	case spirv.GLSLPackSnorm2x16, spirv.GLSLUnpackSnorm2x16:
		return texel.R16G16SNorm
	case spirv.GLSLPackUnorm2x16, spirv.GLSLUnpackUnorm2x16:
		return texel.R16G16UNorm
	}
	return texel.R16G16SFloat
}

func (l *lowerer) packWord(op spirv.GLSLOp, t *typ, v value) value {
	return l.newValue(t, l.encodeTexel(packedFormat(op), v.parts)...)
}

func (l *lowerer) unpackWord(op spirv.GLSLOp, t *typ, word ir.Value) value {
	channels := l.decodeTexel(packedFormat(op), []ir.Value{word})
	if op == spirv.GLSLUnpackHalf2x16 && l.flushed.has(float16Type) {
		channels = []ir.Value{l.widen(float16Type, l.with(ir.OpAnd, word, 0xffff)), l.widen(float16Type, l.with(ir.OpShr, word, 16))}
	}
	return l.newValue(t, channels...)
}
