package lower

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// This file converts between float32 and the floats that are narrower: float16,
// bfloat16 (SPV_KHR_bfloat16) and the two of eight bits (SPV_EXT_float8).

// float8 is the form of an 8-bit float.
type float8 struct {
	fraction, bias uint64
	largest        uint64 // the bits of the largest finite value; the next are infinity or NaN
}

var float8s = [...]float8{types.Float8E4M3: {3, 7, 0x7e}, types.Float8E5M2: {2, 15, 0x7b}}

const float8NaN = 0x7f

// decode returns a narrow float as a float32, exactly.
func (l *lowerer) decode(t *typ, x ir.Value) ir.Value {
	b := l.b
	switch t.Encoding {
	case types.BFloat16:
		return l.with(ir.OpShl, x, 16)
	case types.Float8E5M2:
		x = l.with(ir.OpShl, x, 8)
	case types.Float8E4M3:
		// With a zero above its exponent it is a float16 256 times too small, even if it is denormal.
		magnitude := l.with(ir.OpAnd, x, 0x7f)
		half := l.or(l.with(ir.OpShl, magnitude, 7), l.with(ir.OpShl, l.with(ir.OpAnd, x, 0x80), 8))
		return l.choose(l.with(ir.OpEq, magnitude, float8NaN), b.F32(float32(math.NaN())), b.Op(ir.OpFMul, b.Op(ir.OpFromHalf, half), b.F32(256)))
	}
	return b.Op(ir.OpFromHalf, x)
}

// encode returns the narrow float that is nearest to a float32, with ties to even.
func (l *lowerer) encode(t *typ, x ir.Value) ir.Value {
	b := l.b
	switch t.Encoding {
	case types.IEEE754:
		return b.Op(ir.OpToHalf, x)
	case types.BFloat16:
		const quiet = 0x40
		return l.choose(l.isNaN(x), l.with(ir.OpOr, l.with(ir.OpShr, x, 16), quiet), l.roundedShift(x, 16))
	}
	f, magnitude := float8s[t.Encoding], l.with(ir.OpAnd, x, math.MaxInt32)
	normal := l.with(ir.OpSub, l.roundedShift(magnitude, 23-f.fraction), (127-f.bias)<<f.fraction)
	// Adding a float whose last place is the least denormal leaves their number in its low bits.
	leastNormal := (128 - f.bias) << 23
	magic := leastNormal + (23-f.fraction)<<23
	denormal := l.with(ir.OpSub, l.with(ir.OpFAdd, magnitude, magic), magic)
	bits := l.with(ir.OpUMin, l.choose(l.with(ir.OpULt, magnitude, leastNormal), denormal, normal), f.largest+1)
	return l.choose(l.isNaN(x), b.U32(float8NaN), l.or(bits, l.with(ir.OpShl, l.with(ir.OpShr, x, 31), 7)))
}

// roundedShift returns x >> n, rounded to the nearest integer with ties to even.
func (l *lowerer) roundedShift(x ir.Value, n uint64) ir.Value {
	odd := l.with(ir.OpAnd, l.with(ir.OpShr, x, n), 1)
	return l.with(ir.OpShr, l.add(l.with(ir.OpAdd, x, 1<<(n-1)-1), odd), n)
}

// saturate brings a float32 or float64 into the finite range of the 8-bit float
// type t, if the conversion asks for that. NaN stays.
func (l *lowerer) saturate(t *typ, in *spirv.Instruction, x ir.Value) ir.Value {
	if t.Width != 8 || !l.ix.HasDecoration(in.Result, spirv.DecorationSaturatedToLargestFloat8NormalConversionEXT) {
		return x
	}
	largest := l.decode(t, l.b.U32(uint32(float8s[t.Encoding].largest)))
	if l.f.Type(x) == ir.B64 {
		largest = l.b.Op(ir.OpFWiden, largest)
	}
	return l.b.Op(ir.OpFMax, l.b.Op(ir.OpFNeg, largest), l.b.Op(ir.OpFMin, largest, x))
}
