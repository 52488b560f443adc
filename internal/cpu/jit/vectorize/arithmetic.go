package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

func (c *compiler) arithmetic(in *ir.Instr) {
	v := in.Result()
	uniform := c.shape.Uniform(v)
	// A uniform result of varying operands, such as the subgroup id, is right in lane 0.
	narrowed := uniform && slices.ContainsFunc(in.Args, func(arg ir.Value) bool { return !c.shape.Uniform(arg) })
	x := new(value)
	if c.f.Type(v) == ir.Bool {
		if uniform {
			x.test = c.scalarTest(in)
		}
		for part := 0; x.test == nil && part < c.parts(v); part++ {
			x.masks = append(x.masks, c.predicate(in, part, narrowed))
		}
		c.values[v] = x
		return
	}
	parts, halves := c.parts(v), c.halves(v)
	words := make([]word, parts*halves)
	x.lookup = c.lookupOf(in)
	for part := range parts {
		var result [2]word
		if x.lookup != nil && x.lookup.pays {
			result[0] = inVector(c.Permute(c.Constant(x.lookup.table), c.vector(c.word(x.lookup.index, 0, part))))
		} else {
			result = c.number(in, part)
		}
		for half, w := range result[:halves] {
			if narrowed {
				w = c.firstLane(w)
			}
			if uniform {
				w = c.settle(v, w)
			}
			words[half*parts+part] = w
		}
	}
	x.words = [2][]word{words[:parts], words[parts:]}
	c.values[v] = x
}

// scalarTest returns the uniform Bool that in computes, if scalar registers can do that.
func (c *compiler) scalarTest(in *ir.Instr) *target.Test {
	switch in.Op {
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		a, b := c.testOf(in.Args[0]), c.testOf(in.Args[1])
		if bits, known := c.f.Constant(in.Args[1]); a != nil && known && bits == 1 && in.Op == ir.OpXor {
			return new(a.Negated())
		}
		if a == nil || b == nil {
			return nil
		}
		return new(test(ir.OpNe, target.R(c.Scalar(in.Op, 4, target.R(c.Truth(*a)), target.R(c.Truth(*b)))), target.I(0)))
	case ir.OpEq, ir.OpNe, ir.OpULt, ir.OpULe, ir.OpSLt, ir.OpSLe:
		a, b := c.word(in.Args[0], 0, 0), c.word(in.Args[1], 0, 0)
		if a.isAffine() && b.isAffine() && !(a.isConstant() && b.isConstant()) {
			return new(test(in.Op, c.scalar(c.lane(a, 0)), c.scalar(c.lane(b, 0))))
		}
	}
	return nil
}

// predicate returns one part of a Bool result.
func (c *compiler) predicate(in *ir.Instr, part int, narrowed bool) mask {
	arg := func(i int) mask { return c.mask(in.Args[i], part) }
	switch in.Op {
	case ir.OpAnd:
		return c.and(arg(0), arg(1))
	case ir.OpOr:
		return c.or(arg(0), arg(1))
	case ir.OpXor:
		return c.xor(arg(0), arg(1))
	case ir.OpSelect:
		return c.or(c.and(arg(0), arg(1)), c.and(c.not(arg(0)), arg(2)))
	}
	if c.f.Type(in.Args[0]) == ir.B64 {
		return c.inMask(c.Compare64(in.Op, c.pair(in.Args[0], part), c.pair(in.Args[1], part)))
	}
	a, b := c.word(in.Args[0], 0, part), c.word(in.Args[1], 0, part)
	if narrowed {
		a = c.firstLane(a)
	}
	return c.compare(in.Op, a, b)
}

func (c *compiler) pair(v ir.Value, part int) target.Pair {
	return target.Pair{c.vector(c.word(v, 0, part)), c.vector(c.word(v, 1, part))}
}

func pairWords(p target.Pair) [2]word { return [2]word{inVector(p[0]), inVector(p[1])} }

// number returns one part of a B32 or B64 result.
func (c *compiler) number(in *ir.Instr, part int) (result [2]word) {
	arg := func(i int) word { return c.word(in.Args[i], 0, part) }
	wideIn, wideOut := c.f.Type(in.Args[0]) == ir.B64, c.f.Type(in.Result()) == ir.B64
	switch op := in.Op; {
	case op == ir.OpSelect:
		for half := range c.halves(in.Result()) {
			result[half] = c.choose(in.Args[0], part, c.word(in.Args[1], half, part), c.word(in.Args[2], half, part))
		}
	case op == ir.OpPack:
		return [2]word{arg(0), arg(1)}
	case op == ir.OpLow || op == ir.OpHigh:
		result[0] = c.word(in.Args[0], int(op-ir.OpLow), part)
	case wideIn && wideOut:
		var args [3]target.Pair
		for i, v := range in.Args {
			args[i] = c.pair(v, part)
		}
		return pairWords(c.Float64(op, args))
	case wideOut:
		return pairWords(c.Widen(op, c.vector(arg(0))))
	case wideIn:
		result[0] = inVector(c.Narrow(op, c.pair(in.Args[0], part)))
	case op == ir.OpFMA:
		result[0] = inVector(c.FMA(c.vector(arg(0)), c.vector(arg(1)), c.vector(arg(2))))
	case op.IsPacked():
		result[0] = c.packed(op, arg(0), arg(1), arg(2))
	case op.Arity() == 2:
		result[0] = c.binary(op, arg(0), arg(1))
	case arg(0).isConstant():
		result[0] = c.combine(op, arg(0), word{})
	case op == ir.OpPopCount:
		result[0] = c.countBits(arg(0))
	default:
		result[0] = inVector(c.Unary(op, c.vector(arg(0))))
	}
	return result
}

// choose returns x where cond holds, else y.
func (c *compiler) choose(cond ir.Value, part int, x, y word) word {
	t := c.testOf(cond)
	if t == nil || x.vec|x.scale|y.vec|y.scale != 0 || x.offsets != y.offsets {
		return c.blend(c.mask(cond, part), x, y)
	}
	offsets := x.offsets
	x.offsets, y.offsets = nil, nil
	return word{base: c.Select(*t, c.scalar(x), c.scalar(y)), align: min(x.zeros(), y.zeros()), offsets: offsets}
}
