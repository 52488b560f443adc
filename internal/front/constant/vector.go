package constant

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/types"
)

func (f *folder) geometry(o op.Op, t *types.Type, args []Value) Value {
	x := args[0]
	switch o {
	case op.All, op.Any:
		for i := range x.Type.Width() {
			if x.At(i).Bool() == (o == op.Any) {
				return x.At(i)
			}
		}
		return x.At(0)
	case op.Dot:
		return f.dot(x, args[1])
	case op.Length:
		return f.length(x)
	case op.Distance:
		return f.length(f.sub(x, args[1]))
	case op.Normalize:
		return f.apply(op.Divide, x, f.length(x))
	case op.Cross:
		return build(t, func(i int) Value {
			j, k := (i+1)%3, (i+2)%3
			return f.sub(f.mul(x.At(j), args[1].At(k)), f.mul(x.At(k), args[1].At(j)))
		})
	case op.FaceForward:
		if f.dot(args[1], args[2]).Float() < 0 {
			return x
		}
		return f.apply(op.Negate, x)
	case op.Reflect:
		d := f.dot(args[1], x)
		return f.sub(x, f.mul(args[1], f.add(d, d)))
	case op.Refract:
		return f.refract(x, args[1], args[2])
	case op.Transpose:
		return build(t, func(i int) Value { return row(x, i) })
	case op.Determinant:
		return f.minor(x, []int{0, 1, 2, 3}[:x.Type.Count])
	case op.Inverse:
		return f.inverse(x)
	case op.Modf:
		whole := f.apply(op.Trunc, x)
		return Composite(t, []Value{f.sub(x, whole), whole})
	}
	return f.frexp(t, x)
}

func (f *folder) dot(a, b Value) Value {
	sum := f.mul(a.At(0), b.At(0))
	for i := 1; i < a.Type.Width(); i++ {
		sum = f.add(sum, f.mul(a.At(i), b.At(i)))
	}
	return sum
}

func (f *folder) length(x Value) Value {
	if x.Type.IsScalar() {
		return f.apply(op.Abs, x)
	}
	return f.apply(op.Sqrt, f.dot(x, x))
}

func (f *folder) refract(incident, normal, eta Value) Value {
	one, d := f.float(eta.Type, 1), f.dot(normal, incident)
	k := f.sub(one, f.mul(f.mul(eta, eta), f.sub(one, f.mul(d, d))))
	if k.Float() < 0 {
		return Zero(incident.Type)
	}
	return f.sub(f.mul(incident, eta), f.mul(normal, f.add(f.mul(eta, d), f.apply(op.Sqrt, k))))
}

func (f *folder) frexp(t *types.Type, x Value) Value {
	var exponents [4]int
	fraction := each(x.Type, func(i int) Value {
		var m float64
		m, exponents[i] = math.Frexp(x.At(i).Float())
		return f.float(x.Type.Scalar(), m)
	})
	exponent := each(t.At(1), func(i int) Value { return Int(t.At(1).Scalar(), int64(exponents[i])) })
	return Composite(t, []Value{fraction, exponent})
}

func row(m Value, i int) Value {
	return build(types.Vector(m.Type.Scalar(), m.Type.Count), func(j int) Value { return m.At(j).At(i) })
}

// minor returns the determinant of the given rows of the last columns of m.
func (f *folder) minor(m Value, rows []int) Value {
	column := m.At(m.Type.Count - len(rows))
	if len(rows) == 1 {
		return column.At(rows[0])
	}
	sum := Zero(m.Type.Scalar())
	for i, r := range rows {
		term := f.mul(column.At(r), f.minor(m, slices.Concat(rows[:i], rows[i+1:])))
		sum = f.apply([]op.Op{op.Add, op.Subtract}[i%2], sum, term)
	}
	return sum
}

// inverse follows Cramer's rule: each element is the determinant of m with one
// column replaced by one of the identity, over that of m.
func (f *folder) inverse(m Value) Value {
	t, rows := m.Type, []int{0, 1, 2, 3}[:m.Type.Count]
	whole := f.minor(m, rows)
	return build(t, func(column int) Value {
		unit := build(t.Elem, func(row int) Value { return f.convert(t.Scalar(), Bool(row == column)) })
		return build(t.Elem, func(row int) Value {
			replaced := build(t, func(i int) Value {
				if i == row {
					return unit
				}
				return m.At(i)
			})
			return f.apply(op.Divide, f.minor(replaced, rows), whole)
		})
	})
}

func (f *folder) product(t *types.Type, a, b Value) Value {
	return build(t, func(i int) Value {
		switch {
		case b.Type.Kind == types.KindVector:
			return f.dot(row(a, i), b)
		case a.Type.Kind == types.KindVector:
			return f.dot(a, b.At(i))
		}
		return f.product(t.Elem, a, b.At(i))
	})
}

func (f *folder) packing(o op.Op, t *types.Type, args []Value) Value {
	x := args[0]
	if o <= op.Dot4U8Packed {
		bytes := types.Vector(t, 4)
		return f.dot(f.packing(op.Unpack4x8, bytes, args), f.packing(op.Unpack4x8, bytes, args[1:]))
	}
	if o >= op.Unpack2x16Float {
		width := 32 / t.Count
		return build(t, func(i int) Value { return f.unpackField(o, t.Elem, x.Bits()<<(32-width*(i+1)), width) })
	}
	var word int64
	width := 32 / x.Type.Count
	for i := range x.Type.Count {
		word |= f.packField(o, x.At(i), width) & (1<<width - 1) << (width * i)
	}
	return Int(t, word)
}

func (f *folder) packField(o op.Op, x Value, width int) int64 {
	switch o {
	case op.Pack2x16Float:
		return int64(f.float(types.Half, x.Float()).Bits())
	case op.Pack2x16Snorm, op.Pack4x8Snorm:
		return int64(math.Floor(0.5 + float64(int(1)<<(width-1)-1)*min(max(x.Float(), -1), 1)))
	case op.Pack2x16Unorm, op.Pack4x8Unorm:
		return int64(math.Floor(0.5 + float64(int(1)<<width-1)*min(max(x.Float(), 0), 1)))
	case op.Pack4x8Clamp:
		if x.Type == types.Int {
			return min(max(x.Int(), -128), 127)
		}
		return min(x.Int(), 255)
	}
	return x.Int()
}

// unpackField decodes the top width bits of word.
func (f *folder) unpackField(o op.Op, t *types.Type, word uint32, width int) Value {
	signed, unsigned := int32(word)>>(32-width), word>>(32-width)
	switch {
	case o == op.Unpack2x16Float:
		return f.float(t, f.fromBits(types.Half, unsigned).Float())
	case o == op.Unpack2x16Snorm, o == op.Unpack4x8Snorm:
		return f.float(t, max(float64(signed)/float64(int(1)<<(width-1)-1), -1))
	case t.IsFloat():
		return f.float(t, float64(unsigned)/float64(int(1)<<width-1))
	case t == types.Int:
		return Int(t, int64(signed))
	}
	return Int(t, int64(unsigned))
}
