package constant

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/types"
)

func (f *folder) integer(o op.Op, t *types.Type, args []Value) Value {
	a, b := args[0].Int(), args[min(1, len(args)-1)].Int()
	switch o {
	case op.Add, op.Subtract, op.Multiply:
		return f.arithmetic(o, t, a, b)
	case op.Negate:
		return f.arithmetic(op.Subtract, t, 0, a)
	case op.Divide, op.Remainder:
		return f.divide(o, t, a, b)
	case op.ShiftLeft:
		if n := Int(t, a<<b); n.Int()>>b == a {
			return n
		}
		return f.fail(t, "%d << %d does not fit in %s", a, b, t)
	case op.ShiftRight:
		return Int(t, a>>b)
	case op.Complement:
		return Int(t, ^a)
	case op.And:
		return Int(t, a&b)
	case op.Or:
		return Int(t, a|b)
	case op.Xor:
		return Int(t, a^b)
	case op.Abs:
		return Int(t, max(a, -a))
	case op.Sign:
		return Int(t, min(max(a, -1), 1))
	case op.Min:
		return Int(t, min(a, b))
	case op.Max:
		return Int(t, max(a, b))
	case op.Clamp:
		return Int(t, min(max(a, b), args[2].Int()))
	}
	return Int(t, bitFunction(o, t, args))
}

func (f *folder) arithmetic(o op.Op, t *types.Type, a, b int64) Value {
	n, sign, exact := a+b, "+", (*big.Int).Add
	switch o {
	case op.Subtract:
		n, sign, exact = a-b, "-", (*big.Int).Sub
	case op.Multiply:
		n, sign, exact = a*b, "*", (*big.Int).Mul
	}
	small := a == int64(int32(a)) && b == int64(int32(b))
	if t == types.AbstractInt && !small && !exact(new(big.Int), big.NewInt(a), big.NewInt(b)).IsInt64() {
		return f.fail(t, "%d %s %d does not fit in %s", a, sign, b, t)
	}
	return Int(t, n)
}

func (f *folder) divide(o op.Op, t *types.Type, a, b int64) Value {
	switch {
	case b == 0:
		return f.fail(t, "integer division by zero")
	case b == -1 && a != 0 && Int(t, -a).Int() == a:
		return f.fail(t, "%d / -1 does not fit in %s", a, t)
	case o == op.Divide:
		return Int(t, a/b)
	}
	return Int(t, a%b)
}

func bitFunction(o op.Op, t *types.Type, args []Value) int64 {
	a := args[0].Int()
	x := uint32(a)
	switch o {
	case op.CountLeadingZeros:
		return int64(bits.LeadingZeros32(x))
	case op.CountTrailingZeros:
		return int64(bits.TrailingZeros32(x))
	case op.CountOneBits:
		return int64(bits.OnesCount32(x))
	case op.ReverseBits:
		return int64(bits.Reverse32(x))
	case op.FirstLeadingBit:
		return int64(bits.Len64(uint64(max(a, ^a)))) - 1
	case op.FirstTrailingBit:
		return int64(bits.Len32(x&-x)) - 1
	}
	offset := min(args[len(args)-2].Int(), 32)
	count := min(args[len(args)-1].Int(), 32-offset)
	if o == op.InsertBits {
		mask := (int64(1)<<count - 1) << offset
		return a&^mask | args[1].Int()<<offset&mask
	}
	if t == types.Int {
		return a >> offset << (64 - count) >> (64 - count)
	}
	return a >> offset & (1<<count - 1)
}

// unaryFunctions holds the functions of one float that are rounded just once.
var unaryFunctions = [op.Count]func(float64) float64{
	op.Abs: math.Abs, op.Ceil: math.Ceil, op.Floor: math.Floor, op.Round: math.RoundToEven, op.Trunc: math.Trunc,
	op.Acos: math.Acos, op.Acosh: math.Acosh, op.Asin: math.Asin, op.Asinh: math.Asinh, op.Atan: math.Atan, op.Atanh: math.Atanh,
	op.Cos: math.Cos, op.Cosh: math.Cosh, op.Sin: math.Sin, op.Sinh: math.Sinh, op.Tan: math.Tan, op.Tanh: math.Tanh,
	op.Exp: math.Exp, op.Exp2: math.Exp2, op.Log: math.Log, op.Log2: math.Log2, op.Sqrt: math.Sqrt,
	op.Negate:      func(x float64) float64 { return -x },
	op.Degrees:     func(x float64) float64 { return x * (180 / math.Pi) },
	op.Radians:     func(x float64) float64 { return x * (math.Pi / 180) },
	op.Fract:       func(x float64) float64 { return x - math.Floor(x) },
	op.InverseSqrt: func(x float64) float64 { return 1 / math.Sqrt(x) },
	op.Saturate:    func(x float64) float64 { return min(max(x, 0), 1) },
	op.Sign: func(x float64) float64 {
		if x == 0 {
			return 0
		}
		return math.Copysign(1, x)
	},
}

func (f *folder) real(o op.Op, t *types.Type, args []Value) Value {
	a := args[0].Float()
	switch {
	case unaryFunctions[o] != nil:
		return f.float(t, unaryFunctions[o](a))
	case o == op.QuantizeToF16:
		return f.float(t, f.float(types.Half, a).Float())
	case len(args) == 2:
		return f.float(t, binaryFunction(o, a, args[1].Float()))
	}
	x, y, z := args[0], args[1], args[2]
	number := func(n float64) Value { return f.float(t, n) }
	switch o {
	case op.Clamp:
		return number(min(max(a, y.Float()), z.Float()))
	case op.Fma:
		return f.add(f.mul(x, y), z)
	case op.Mix:
		return f.add(f.mul(x, f.sub(number(1), z)), f.mul(y, z))
	}
	// What is left is op.Smoothstep.
	s := f.apply(op.Saturate, f.apply(op.Divide, f.sub(z, x), f.sub(y, x)))
	return f.mul(f.mul(s, s), f.sub(number(3), f.mul(number(2), s)))
}

func binaryFunction(o op.Op, a, b float64) float64 {
	switch o {
	case op.Add:
		return a + b
	case op.Subtract:
		return a - b
	case op.Multiply:
		return a * b
	case op.Divide:
		return a / b
	case op.Remainder:
		return math.Mod(a, b)
	case op.Min:
		return min(a, b)
	case op.Max:
		return max(a, b)
	case op.Atan2:
		return math.Atan2(a, b)
	case op.Ldexp:
		return math.Ldexp(a, int(min(max(b, -4096), 4096)))
	case op.Step:
		return Bool(a <= b).Float()
	}
	// What is left is op.Pow, whose domain is that of exp2(b * log2(a)).
	if a < 0 || a == 0 && b <= 0 {
		return math.NaN()
	}
	return math.Pow(a, b)
}

// apply evaluates an operation whose result has the type of its first operand.
func (f *folder) apply(o op.Op, args ...Value) Value { return f.eval(o, args[0].Type, args) }

func (f *folder) add(a, b Value) Value { return f.apply(op.Add, a, b) }
func (f *folder) sub(a, b Value) Value { return f.apply(op.Subtract, a, b) }
func (f *folder) mul(a, b Value) Value { return f.apply(op.Multiply, a, b) }
