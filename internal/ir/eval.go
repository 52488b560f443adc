package ir

import (
	"math"
	"math/bits"

	"github.com/x448/float16"
)

// Eval defines the arithmetic operations: it returns op of a, b and c, of which
// the first has type from, as a value of type to. Every engine gives these bits,
// NaN payloads aside.
func Eval(op Op, to, from Type, a, b, c uint64) uint64 {
	switch {
	case op == OpSelect:
		if a != 0 {
			return b
		}
		return c
	case op.IsFloat():
		return evalFloat(op, to, a, b, c)
	case op == OpHalfFMA:
		return uint64(HalfFMA(uint32(a), uint32(b), uint32(c)))
	case op.IsPacked():
		return uint64(Dot(op == OpSDot, uint32(a), uint32(b)) + uint32(c))
	case op.IsComparison():
		if compare(op, from, a, b) {
			return 1
		}
		return 0
	case op >= OpSToF:
		return convert(op, to, from, a, b) & to.Mask()
	}
	return evalInteger(op, to, a, b) & to.Mask()
}

func signed(t Type, x uint64) int64 {
	if t == B32 {
		return int64(int32(x))
	}
	return int64(x)
}

func toFloat(t Type, x uint64) float64 {
	if t == B32 {
		return float64(math.Float32frombits(uint32(x)))
	}
	return math.Float64frombits(x)
}

func fromFloat(t Type, x float64) uint64 {
	if t == B32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

func evalInteger(op Op, t Type, a, b uint64) uint64 {
	sa, sb := signed(t, a), signed(t, b)
	count := b & uint64(bits.Len64(t.Mask())-1)
	if b == 0 && op >= OpUDiv && op <= OpSRem {
		return 0
	}
	switch op {
	case OpAdd:
		return a + b
	case OpSub:
		return a - b
	case OpMul:
		return a * b
	case OpUMulHi:
		if t == B32 {
			return a * b >> 32
		}
		hi, _ := bits.Mul64(a, b)
		return hi
	case OpSMulHi:
		if t == B32 {
			return uint64(sa * sb >> 32)
		}
		hi, _ := bits.Mul64(a, b)
		return hi - uint64(sa>>63)&b - uint64(sb>>63)&a
	case OpUDiv:
		return a / b
	case OpSDiv:
		return uint64(sa / sb)
	case OpURem:
		return a % b
	case OpSRem:
		return uint64(sa % sb)
	case OpAnd:
		return a & b
	case OpOr:
		return a | b
	case OpXor:
		return a ^ b
	case OpShl:
		return a << count
	case OpShr:
		return a >> count
	case OpSar:
		return uint64(sa >> count)
	case OpUMin:
		return min(a, b)
	case OpUMax:
		return max(a, b)
	case OpSMin:
		return uint64(min(sa, sb))
	case OpSMax:
		return uint64(max(sa, sb))
	case OpClz:
		return uint64(bits.LeadingZeros32(uint32(a)))
	case OpPopCount:
		return uint64(bits.OnesCount64(a))
	}
	panic("ir: Eval of " + op.String())
}

// evalFloat computes in float64. Rounding that to float32 is innocuous for the
// four operations and the square root (Figueroa, 1995), but not for FMA.
func evalFloat(op Op, t Type, a, b, c uint64) uint64 {
	x, y := toFloat(t, a), toFloat(t, b)
	switch op {
	case OpFAdd:
		x += y
	case OpFSub:
		x -= y
	case OpFMul:
		x *= y
	case OpFDiv:
		x /= y
	case OpFMA:
		if t == B32 {
			return uint64(math.Float32bits(FMA32(float32(x), float32(y), float32(toFloat(t, c)))))
		}
		x = math.FMA(x, y, toFloat(t, c))
	case OpFMin, OpFMax:
		if op == OpFMin && x < y || op == OpFMax && x > y {
			return a
		}
		return b
	case OpFNeg:
		return a ^ (t.Mask()>>1 + 1)
	case OpFAbs:
		return a & (t.Mask() >> 1)
	case OpSqrt:
		x = math.Sqrt(x)
	case OpFloor:
		x = math.Floor(x)
	case OpCeil:
		x = math.Ceil(x)
	case OpTrunc:
		x = math.Trunc(x)
	case OpRoundEven:
		x = math.RoundToEven(x)
	}
	return fromFloat(t, x)
}

// FMA32 returns a×b + c, rounded once. The product is exact in float64, and the
// sum is rounded to odd there, which makes the second rounding harmless.
func FMA32(a, b, c float32) float32 {
	p, z := float64(float64(a)*float64(b)), float64(c)
	sum := p + z
	t := sum - p
	lost := (p - (sum - t)) + (z - t)
	raw := math.Float64bits(sum)
	if (lost > 0 || lost < 0) && raw&1 == 0 {
		if (lost > 0) == (sum > 0) {
			raw++
		} else {
			raw--
		}
	}
	return float32(math.Float64frombits(raw))
}

// HalfFMA is OpHalfFMA. The sum in float64 is too near the exact one to round
// otherwise, and rounding it to odd in float32 makes the last rounding harmless.
func HalfFMA(a, b, c uint32) uint32 {
	widen := func(x uint32) float64 { return float64(float16.Frombits(uint16(x)).Float32()) }
	const lost = 1<<(52-23) - 1
	sum := math.Float64bits(widen(a)*widen(b) + widen(c))
	odd := math.Float64frombits((sum | (sum&lost + lost)) &^ lost)
	return uint32(float16.Fromfloat32(float32(odd)).Bits())
}

// Dot returns the sum of the products of the bytes of a, which may be signed, with the signed bytes of b.
func Dot(signed bool, a, b uint32) (sum uint32) {
	for at := 0; at < 32; at += 8 {
		x := a >> at & 0xff
		if signed {
			x = uint32(int8(x))
		}
		sum += x * uint32(int8(b>>at))
	}
	return sum
}

func compare(op Op, t Type, a, b uint64) bool {
	switch op {
	case OpEq:
		return a == b
	case OpNe:
		return a != b
	case OpULt:
		return a < b
	case OpULe:
		return a <= b
	case OpSLt:
		return signed(t, a) < signed(t, b)
	case OpSLe:
		return signed(t, a) <= signed(t, b)
	case OpFEq:
		return toFloat(t, a) == toFloat(t, b)
	case OpFLt:
		return toFloat(t, a) < toFloat(t, b)
	}
	return toFloat(t, a) <= toFloat(t, b)
}

func convert(op Op, to, from Type, a, b uint64) uint64 {
	switch op {
	case OpSToF:
		if to == B32 {
			return uint64(math.Float32bits(float32(signed(from, a))))
		}
		return math.Float64bits(float64(signed(from, a)))
	case OpUToF:
		if to == B32 {
			return uint64(math.Float32bits(float32(a)))
		}
		return math.Float64bits(float64(a))
	case OpFToS:
		largest := to.Mask() >> 1
		switch x, limit := toFloat(from, a), float64(largest+1); {
		case x >= limit:
			return largest
		case x <= -limit:
			return largest + 1
		case !math.IsNaN(x):
			return uint64(int64(x))
		}
		return 0
	case OpFToU:
		switch x := toFloat(from, a); {
		case x >= float64(to.Mask()):
			return to.Mask()
		case x > 0:
			return uint64(x)
		}
		return 0
	case OpFWiden, OpFNarrow:
		return fromFloat(to, toFloat(from, a))
	case OpToHalf:
		return uint64(float16.Fromfloat32(math.Float32frombits(uint32(a))).Bits())
	case OpFromHalf:
		return uint64(math.Float32bits(float16.Frombits(uint16(a)).Float32()))
	case OpPack:
		return a | b<<32
	case OpHigh:
		return a >> 32
	}
	return a // OpLow
}
