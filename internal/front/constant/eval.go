package constant

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/types"
)

// folder keeps the first error of an evaluation, so that formulas can be
// written as formulas. After an error, values are well typed but meaningless.
type folder struct{ err error }

func (f *folder) fail(t *types.Type, format string, args ...any) Value {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
	return Zero(t)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func (f *folder) float(t *types.Type, x float64) Value {
	rounded := round(t, x)
	switch {
	case math.IsNaN(x):
		return f.fail(t, "the result is not a number")
	case !isFinite(x):
		return f.fail(t, "the result is infinite")
	case !isFinite(rounded):
		return f.fail(t, "%g does not fit in %s", x, t)
	}
	return Value{Type: t, bits: math.Float64bits(rounded)}
}

// narrow is float for a conversion, which must not round down to the largest
// finite number either. WGSL allows both; browsers refuse.
func (f *folder) narrow(t *types.Type, x float64) Value {
	if isFinite(x) && math.Abs(x) > largest(t) {
		return f.fail(t, "%g does not fit in %s", x, t)
	}
	return f.float(t, x)
}

// Eval applies a pure operation, other than op.Member and op.Swizzle, to
// well-typed operands; t is the type of its result. op.Convert also converts
// arrays and structures. Eval does not repeat the checks of CheckOperands.
func Eval(o op.Op, t *types.Type, args ...Value) (Value, error) {
	var f folder
	v := f.eval(o, t, args)
	return v, f.err
}

func (f *folder) eval(o op.Op, t *types.Type, args []Value) Value {
	switch {
	case o == op.Index:
		if i := args[1].Int(); i < 0 || i >= int64(args[0].Type.Count) {
			return f.fail(t, "index %d is out of bounds for %s", i, args[0].Type)
		}
		return args[0].At(int(args[1].Int()))
	case o == op.Construct:
		return construct(t, args)
	case o == op.Splat:
		return build(t, args[0].At)
	case o == op.Convert && args[0].IsZero():
		return Zero(t)
	case o == op.Bitcast:
		return f.bitcast(t, args[0])
	case o == op.Multiply && isLinearAlgebra(args[0].Type, args[1].Type):
		return f.product(t, args[0], args[1])
	case o >= op.Dot4I8Packed:
		return f.packing(o, t, args)
	case o >= op.All:
		return f.geometry(o, t, args)
	case t.IsScalar():
		return f.scalar(o, t, args)
	}
	parts := make([]Value, len(args))
	return build(t, func(i int) Value {
		for j, arg := range args {
			parts[j] = arg.At(i)
		}
		return f.eval(o, t.At(i), parts)
	})
}

func isLinearAlgebra(a, b *types.Type) bool {
	return (a.Kind == types.KindMatrix || b.Kind == types.KindMatrix) && !a.IsScalar() && !b.IsScalar()
}

func construct(t *types.Type, args []Value) Value {
	parts := make([]Value, 0, t.Count)
	if t.Kind != types.KindVector {
		return Composite(t, append(parts, args...))
	}
	for _, arg := range args {
		for i := range arg.Type.Width() {
			parts = append(parts, arg.At(i))
		}
	}
	return Composite(t, parts)
}

func (f *folder) scalar(o op.Op, t *types.Type, args []Value) Value {
	switch x := args[0]; {
	case o == op.Convert:
		return f.convert(t, x)
	case o == op.Select:
		return args[args[2].bits]
	case o.IsComparison():
		return Bool(compare(o, x, args[1]))
	case t == types.Bool:
		return Bool(logical(o, x.Bool(), args[len(args)-1].Bool()))
	case t.IsInteger():
		return f.integer(o, t, args)
	}
	return f.real(o, t, args)
}

func compare(o op.Op, a, b Value) bool {
	less, equal := a.Int() < b.Int(), a.Int() == b.Int()
	if a.Type.IsFloat() {
		less, equal = a.Float() < b.Float(), a.Float() == b.Float()
	}
	switch o {
	case op.Equal:
		return equal
	case op.NotEqual:
		return !equal
	case op.Less:
		return less
	case op.LessEqual:
		return less || equal
	case op.Greater:
		return !less && !equal
	}
	return !less
}

func logical(o op.Op, a, b bool) bool {
	switch o {
	case op.Not:
		return !a
	case op.And, op.LogicalAnd:
		return a && b
	case op.Xor:
		return a != b
	}
	return a || b
}

// convert follows "Value Constructor Built-in Functions" and "Floating Point Conversion".
func (f *folder) convert(t *types.Type, x Value) Value {
	switch {
	case t == types.Bool:
		return Bool(x.Float() != 0)
	case t.IsFloat():
		return f.narrow(t, x.Float())
	case x.Type.IsFloat():
		// The bounds are the last values that both types hold.
		low, high := float64(math.MinInt32), float64(math.MaxInt32)
		if t == types.Uint {
			low, high = 0, math.MaxUint32
		}
		if x.Type == types.Float {
			high = float64(math.Nextafter32(float32(high), 0))
		}
		return Int(t, int64(min(max(x.Float(), low), high)))
	case x.Type == types.AbstractInt && Int(t, x.Int()).Int() != x.Int():
		return f.fail(t, "%d does not fit in %s", x.Int(), t)
	}
	return Int(t, x.Int())
}

func (f *folder) bitcast(t *types.Type, x Value) Value {
	var halves []uint16
	for i := range x.Type.Width() {
		bits := x.At(i).Bits()
		if halves = append(halves, uint16(bits)); !x.Type.HasHalf() {
			halves = append(halves, uint16(bits>>16))
		}
	}
	return each(t, func(i int) Value {
		if t.HasHalf() {
			return f.fromBits(types.Half, uint32(halves[i]))
		}
		return f.fromBits(t.Scalar(), uint32(halves[2*i])|uint32(halves[2*i+1])<<16)
	})
}

// each builds a scalar or a vector from its components.
func each(t *types.Type, component func(i int) Value) Value {
	if t.IsScalar() {
		return component(0)
	}
	return build(t, component)
}

// CheckOperands applies the rules that hold when only some operands of an
// operation are known, such as that a divisor is not zero. An unknown operand is
// nil, and first is the type of the first.
func CheckOperands(o op.Op, first *types.Type, args []*Value) error {
	var f folder
	width := 1
	for _, arg := range args {
		if arg != nil {
			width = max(width, arg.Type.Width())
		}
	}
	for i := range width {
		var known [4]Value
		for j, arg := range args {
			if arg != nil {
				known[j] = arg.At(i)
			}
		}
		f.checkScalars(o, first.Scalar(), known)
	}
	return f.err
}

// HasOperandRules reports whether CheckOperands applies to o.
func HasOperandRules(o op.Op) bool {
	switch o {
	case op.Divide, op.Remainder, op.ShiftLeft, op.ShiftRight, op.Clamp, op.Smoothstep, op.ExtractBits, op.InsertBits, op.Ldexp:
		return true
	}
	return false
}

// checkScalars takes the zero Value, which has no type, for an unknown operand.
func (f *folder) checkScalars(o op.Op, t *types.Type, args [4]Value) {
	a, b, c := args[0], args[1], args[2]
	if o == op.InsertBits {
		b, c = c, args[3]
	}
	if b.Type == nil {
		return
	}
	switch o {
	case op.Divide, op.Remainder:
		if t.IsInteger() && b.Int() == 0 {
			f.fail(t, "integer division by zero")
		}
	case op.ShiftLeft, op.ShiftRight:
		if !t.IsAbstract() && b.Int() >= 32 {
			f.fail(t, "cannot shift %s by %d bits", t, b.Int())
		}
	case op.Clamp:
		if c.Type != nil && compare(op.Greater, b, c) {
			f.fail(t, "the low bound %s is greater than the high bound %s", b, c)
		}
	case op.Smoothstep:
		if a.Type != nil && a.Float() == b.Float() {
			f.fail(t, "both edges are %s", b)
		}
	case op.ExtractBits, op.InsertBits:
		if c.Type != nil && b.Int()+c.Int() > 32 {
			f.fail(t, "offset %d and count %d add up to more than 32 bits", b.Int(), c.Int())
		}
	case op.Ldexp:
		if most := largestExponent(t); b.Int() > most {
			f.fail(t, "the exponent %d is greater than %d", b.Int(), most)
		}
	}
}

func largestExponent(t *types.Type) int64 {
	switch t {
	case types.Half:
		return 16
	case types.Float:
		return 128
	}
	return 1024
}
