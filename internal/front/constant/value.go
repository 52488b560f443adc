// Package constant evaluates operations at compile time, by WGSL's rules:
// concrete integers wrap, floats are rounded to their type after every step,
// and a result that its type cannot hold is an error.
package constant

import (
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/lockstep/lockstep/internal/front/types"
)

// Value is a constant of a constructible type.
type Value struct {
	Type  *types.Type
	bits  uint64  // an int64, a float64, or 1 for true
	parts []Value // nil in a composite that is all zero, however large
}

// Zero returns the zero value of t.
func Zero(t *types.Type) Value { return Value{Type: t} }

// Bool returns true or false.
func Bool(b bool) Value {
	if b {
		return Value{Type: types.Bool, bits: 1}
	}
	return Zero(types.Bool)
}

// Int returns an integer of type t, wrapped to its width.
func Int(t *types.Type, n int64) Value {
	switch t {
	case types.Int:
		n = int64(int32(n))
	case types.Uint:
		n = int64(uint32(n))
	}
	return Value{Type: t, bits: uint64(n)}
}

// Float returns the number of type t nearest to x, or an error if x is out of its range.
func Float(t *types.Type, x float64) (Value, error) {
	var f folder
	v := f.narrow(t, x)
	return v, f.err
}

// FromBits returns the concrete scalar that is stored as bits, or an error if it
// is not finite.
func FromBits(t *types.Type, bits uint32) (Value, error) {
	var f folder
	v := f.fromBits(t, bits)
	return v, f.err
}

func (f *folder) fromBits(t *types.Type, bits uint32) Value {
	switch t {
	case types.Bool:
		return Bool(bits != 0)
	case types.Float:
		return f.float(t, float64(math.Float32frombits(bits)))
	case types.Half:
		return f.float(t, float64(float16.Frombits(uint16(bits)).Float32()))
	}
	return Int(t, int64(bits))
}

// Composite returns the value of type t made of parts, which it keeps.
func Composite(t *types.Type, parts []Value) Value {
	for _, part := range parts {
		if !part.IsZero() {
			return Value{Type: t, parts: parts}
		}
	}
	return Zero(t)
}

// Bool returns the value of a bool.
func (v Value) Bool() bool { return v.bits != 0 }

// Int returns the value of an integer.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns the value of any scalar.
func (v Value) Float() float64 {
	if v.Type.IsFloat() {
		return math.Float64frombits(v.bits)
	}
	return float64(v.Int())
}

// Bits returns a concrete scalar as it is stored in memory.
func (v Value) Bits() uint32 {
	switch v.Type {
	case types.Float:
		return math.Float32bits(float32(v.Float()))
	case types.Half:
		return uint32(float16.Fromfloat32(float32(v.Float())).Bits())
	}
	return uint32(v.bits)
}

// IsZero reports whether every bit of v is zero.
func (v Value) IsZero() bool { return v.bits == 0 && v.parts == nil }

// At returns the i'th part of a composite. A scalar is each of its own parts.
func (v Value) At(i int) Value {
	switch {
	case v.Type.IsScalar():
		return v
	case v.parts == nil:
		return Zero(v.Type.At(i))
	}
	return v.parts[i]
}

// String returns a scalar as a literal without suffix, and a composite as a constructor.
func (v Value) String() string {
	switch t := v.Type; {
	case t == types.Bool:
		return strconv.FormatBool(v.Bool())
	case t.IsInteger():
		return strconv.FormatInt(v.Int(), 10)
	case t == types.AbstractFloat:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case t.IsFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, 32)
	}
	parts := make([]string, len(v.parts))
	for i, part := range v.parts {
		parts[i] = part.String()
	}
	return v.Type.String() + "(" + strings.Join(parts, ", ") + ")"
}

// build returns the composite of type t whose i'th part is part(i).
func build(t *types.Type, part func(i int) Value) Value {
	parts := make([]Value, t.Count)
	for i := range parts {
		parts[i] = part(i)
	}
	return Composite(t, parts)
}

func largest(t *types.Type) float64 {
	switch t {
	case types.Half:
		return 65504
	case types.Float:
		return math.MaxFloat32
	}
	return math.MaxFloat64
}

// round returns the value of type t nearest to x, ties to even.
func round(t *types.Type, x float64) float64 {
	digits, leastExponent := 24, -125
	switch t {
	case types.AbstractFloat:
		return x
	case types.Float:
		if math.Abs(x) <= math.MaxFloat32 { // Go leaves the conversion of the rest open
			return float64(float32(x))
		}
	case types.Half:
		digits, leastExponent = 11, -13
	}
	_, exponent := math.Frexp(x)
	unit := max(exponent, leastExponent) - digits
	if x = math.Ldexp(math.RoundToEven(math.Ldexp(x, -unit)), unit); math.Abs(x) > largest(t) {
		return math.Inf(1)
	}
	return x
}
