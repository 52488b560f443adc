package emit

import (
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// extended gives the functions that are one instruction of GLSL.std.450.
var extended = [op.Count]spirv.GLSLOp{
	op.Acos: spirv.GLSLAcos, op.Acosh: spirv.GLSLAcosh, op.Asin: spirv.GLSLAsin, op.Asinh: spirv.GLSLAsinh,
	op.Atan: spirv.GLSLAtan, op.Atan2: spirv.GLSLAtan2, op.Atanh: spirv.GLSLAtanh, op.Ceil: spirv.GLSLCeil,
	op.Cos: spirv.GLSLCos, op.Cosh: spirv.GLSLCosh, op.Degrees: spirv.GLSLDegrees, op.Exp: spirv.GLSLExp,
	op.Exp2: spirv.GLSLExp2, op.FirstTrailingBit: spirv.GLSLFindILsb, op.Floor: spirv.GLSLFloor, op.Fma: spirv.GLSLFma,
	op.Fract: spirv.GLSLFract, op.InverseSqrt: spirv.GLSLInverseSqrt, op.Ldexp: spirv.GLSLLdexp, op.Log: spirv.GLSLLog,
	op.Log2: spirv.GLSLLog2, op.Mix: spirv.GLSLFMix, op.Pow: spirv.GLSLPow, op.Radians: spirv.GLSLRadians,
	op.Round: spirv.GLSLRoundEven, op.Sin: spirv.GLSLSin, op.Sinh: spirv.GLSLSinh, op.Sqrt: spirv.GLSLSqrt,
	op.Step: spirv.GLSLStep, op.Tan: spirv.GLSLTan, op.Tanh: spirv.GLSLTanh, op.Trunc: spirv.GLSLTrunc,

	op.Cross: spirv.GLSLCross, op.Determinant: spirv.GLSLDeterminant, op.Distance: spirv.GLSLDistance,
	op.FaceForward: spirv.GLSLFaceForward, op.Frexp: spirv.GLSLFrexpStruct, op.Length: spirv.GLSLLength, op.Inverse: spirv.GLSLMatrixInverse,
	op.Modf: spirv.GLSLModfStruct, op.Normalize: spirv.GLSLNormalize, op.Reflect: spirv.GLSLReflect, op.Refract: spirv.GLSLRefract,

	op.Pack2x16Float: spirv.GLSLPackHalf2x16, op.Unpack2x16Float: spirv.GLSLUnpackHalf2x16,
	op.Pack2x16Snorm: spirv.GLSLPackSnorm2x16, op.Unpack2x16Snorm: spirv.GLSLUnpackSnorm2x16,
	op.Pack2x16Unorm: spirv.GLSLPackUnorm2x16, op.Unpack2x16Unorm: spirv.GLSLUnpackUnorm2x16,
	op.Pack4x8Snorm: spirv.GLSLPackSnorm4x8, op.Unpack4x8Snorm: spirv.GLSLUnpackSnorm4x8,
	op.Pack4x8Unorm: spirv.GLSLPackUnorm4x8, op.Unpack4x8Unorm: spirv.GLSLUnpackUnorm4x8,
}

// componentwise emits a function whose result has type t.
func (f *function) componentwise(o op.Op, t *types.Type, args []spirv.ID) spirv.ID {
	x := args[0]
	switch o {
	case op.Abs:
		if t.Scalar() == types.Uint {
			return x
		}
		return f.glsl(byScalar(t, spirv.GLSLFAbs, spirv.GLSLSAbs, 0), t, x)
	case op.Sign:
		return f.glsl(byScalar(t, spirv.GLSLFSign, spirv.GLSLSSign, 0), t, x)
	case op.Min:
		return f.min(t, x, args[1])
	case op.Max:
		return f.max(t, x, args[1])
	case op.Clamp:
		// SPIR-V's own is undefined if the bounds are the wrong way round.
		return f.min(t, f.max(t, x, args[1]), args[2])
	case op.Saturate:
		return f.saturate(t, x)
	case op.Smoothstep:
		// Likewise for its edges.
		s := f.saturate(t, f.apply(op.Divide, t, f.apply(op.Subtract, t, args[2], x), f.apply(op.Subtract, t, args[1], x)))
		rest := f.apply(op.Subtract, t, f.number(t, 3), f.apply(op.Multiply, t, f.number(t, 2), s))
		return f.apply(op.Multiply, t, s, f.apply(op.Multiply, t, s, rest))
	case op.Select:
		return f.op(spirv.OpSelect, t, args[2], args[1], x)
	case op.QuantizeToF16:
		return f.op(spirv.OpQuantizeToF16, t, x)
	case op.CountLeadingZeros:
		return f.apply(op.Subtract, t, f.number(t, 31), f.glsl(spirv.GLSLFindUMsb, t, x))
	case op.CountTrailingZeros:
		return f.glsl(spirv.GLSLUMin, t, f.glsl(spirv.GLSLFindILsb, t, x), f.number(t, 32))
	case op.CountOneBits:
		return f.op(spirv.OpBitCount, t, x)
	case op.FirstLeadingBit:
		return f.glsl(byScalar(t, 0, spirv.GLSLFindSMsb, spirv.GLSLFindUMsb), t, x)
	case op.ReverseBits:
		return f.op(spirv.OpBitReverse, t, x)
	case op.ExtractBits:
		return f.op(byScalar(t, 0, spirv.OpBitFieldSExtract, spirv.OpBitFieldUExtract), t, args...)
	case op.InsertBits:
		return f.op(spirv.OpBitFieldInsert, t, args...)
	}
	return f.glsl(extended[o], t, args...)
}

func (f *function) min(t *types.Type, a, b spirv.ID) spirv.ID {
	return f.glsl(byScalar(t, spirv.GLSLFMin, spirv.GLSLSMin, spirv.GLSLUMin), t, a, b)
}

func (f *function) max(t *types.Type, a, b spirv.ID) spirv.ID {
	return f.glsl(byScalar(t, spirv.GLSLFMax, spirv.GLSLSMax, spirv.GLSLUMax), t, a, b)
}

func (f *function) saturate(t *types.Type, x spirv.ID) spirv.ID {
	return f.glsl(spirv.GLSLNClamp, t, x, f.number(t, 0), f.number(t, 1))
}

func (f *function) geometry(x *tree.Expr, args []spirv.ID) spirv.ID {
	from := x.Args[0].Type
	switch {
	case (x.Op == op.All || x.Op == op.Any) && from.IsScalar():
		return args[0]
	case x.Op == op.All:
		return f.op(spirv.OpAll, x.Type, args...)
	case x.Op == op.Any:
		return f.op(spirv.OpAny, x.Type, args...)
	case x.Op == op.Transpose:
		return f.op(spirv.OpTranspose, x.Type, args...)
	case x.Op == op.Dot && x.Type.IsFloat():
		return f.op(spirv.OpDot, x.Type, args...)
	case x.Op == op.Dot:
		return f.reduce(op.Add, from, f.apply(op.Multiply, from, args...))
	}
	return f.glsl(extended[x.Op], x.Type, args...)
}

// reduce combines the components of a vector of type t.
func (f *function) reduce(o op.Op, t *types.Type, vector spirv.ID) spirv.ID {
	result := f.extract(t.Elem, vector, 0)
	for i := 1; i < t.Count; i++ {
		result = f.apply(o, t.Elem, result, f.extract(t.Elem, vector, i))
	}
	return result
}

// packing does the integer forms by shifts, which need no extension.
func (f *function) packing(x *tree.Expr, args []spirv.ID) spirv.ID {
	switch x.Op {
	case op.Dot4I8Packed, op.Dot4U8Packed:
		t := types.Vector(x.Type, 4)
		return f.reduce(op.Add, t, f.apply(op.Multiply, t, f.unpackBytes(t, args[0]), f.unpackBytes(t, args[1])))
	case op.Unpack4x8:
		return f.unpackBytes(x.Type, args[0])
	case op.Pack4x8, op.Pack4x8Clamp:
		t, words, bytes := x.Args[0].Type, types.Vector(types.Uint, 4), args[0]
		if x.Op == op.Pack4x8Clamp && t.Elem == types.Int {
			bytes = f.glsl(spirv.GLSLSClamp, t, bytes, f.number(t, -128), f.number(t, 127))
		} else if x.Op == op.Pack4x8Clamp {
			bytes = f.min(t, bytes, f.number(t, 255))
		}
		bytes = f.apply(op.And, words, bytes, f.number(words, 255))
		return f.reduce(op.Or, words, f.apply(op.ShiftLeft, words, bytes, f.shifts(0, 8, 16, 24)))
	}
	return f.glsl(extended[x.Op], x.Type, args...)
}

func (f *function) shifts(x, y, z, w uint64) spirv.ID {
	return f.b.ConstComposite(f.typeOf(types.Vector(types.Uint, 4)), f.uint(x), f.uint(y), f.uint(z), f.uint(w))
}

// unpackBytes extends the bytes of word to a vector of type t.
func (f *function) unpackBytes(t *types.Type, word spirv.ID) spirv.ID {
	atTop := f.apply(op.ShiftLeft, t, f.splat(word, types.Vector(types.Uint, 4)), f.shifts(24, 16, 8, 0))
	return f.apply(op.ShiftRight, t, atTop, f.shifts(24, 24, 24, 24))
}
