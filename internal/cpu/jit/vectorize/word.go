package vectorize

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// word is 32 bits in each lane of one part. It is either a vector register, or
// affine, with lane i being
//
//	base + add + offsets[i] + scale×rows[i]
//
// modulo 2³², where base and scale are scalar registers and any term may be
// absent. The zero word is the constant 0.
type word struct {
	vec     mir.Reg
	base    mir.Reg
	scale   mir.Reg
	add     uint32
	align   uint8 // low bits of base that are zero
	offsets *target.Lanes
	rows    *target.Lanes
}

func constant(x uint32) word { return word{add: x} }

func inVector(r mir.Reg) word { return word{vec: r} }

func (w word) isAffine() bool { return w.vec == 0 }

// isConstant reports whether every lane is known, though they may differ.
func (w word) isConstant() bool { return w.vec|w.base|w.scale == 0 }

// isScalar reports whether w is affine and the same in all lanes.
func (w word) isScalar() bool { return w.vec|w.scale == 0 && w.offsets == nil }

// isNumber reports whether w is add in all lanes.
func (w word) isNumber() bool { return w.isScalar() && w.base == 0 }

// offset returns the constant term of lane i.
func (w word) offset(i int) uint32 {
	if w.offsets == nil {
		return w.add
	}
	return w.add + w.offsets[i]
}

// lanes returns the constant word that lane gives.
func (c *compiler) lanes(lane func(i int) uint32) word {
	var x target.Lanes
	w, differ := word{add: lane(0)}, uint32(0)
	for i := 1; i < c.Width; i++ {
		x[i] = lane(i) - w.add
		differ |= x[i]
	}
	if differ != 0 {
		w.offsets = new(x)
	}
	return w
}

// combine returns op of the constant terms of a and b.
func (c *compiler) combine(op ir.Op, a, b word) word {
	if a.offsets == nil && b.offsets == nil {
		return constant(eval(op, a.add, b.add))
	}
	return c.lanes(func(i int) uint32 { return eval(op, a.offset(i), b.offset(i)) })
}

func eval(op ir.Op, a, b uint32) uint32 {
	return uint32(ir.Eval(op, ir.B32, ir.B32, uint64(a), uint64(b), 0))
}

// vector returns w in a vector register.
func (c *compiler) vector(w word) mir.Reg {
	switch {
	case w.vec != 0:
		return w.vec
	case w.isScalar() && w.base != 0:
		return c.Broadcast(c.scalar(w).Reg)
	}
	x := c.Constant(c.Each(w.offset))
	if w.scale != 0 {
		x = c.Binary(ir.OpAdd, x, c.Binary(ir.OpMul, c.Broadcast(w.scale), c.Constant(w.rows)))
	}
	if w.base != 0 {
		x = c.Binary(ir.OpAdd, c.Broadcast(w.base), x)
	}
	return x
}

// scalar returns w, which is the same in all lanes, as a scalar.
func (c *compiler) scalar(w word) target.Operand {
	switch {
	case w.vec != 0:
		return target.R(c.first(w.vec))
	case w.base == 0:
		return target.I(int32(w.add))
	case w.add == 0:
		return target.R(w.base)
	}
	return target.R(c.Scalar(ir.OpAdd, 4, target.R(w.base), target.I(int32(w.add))))
}

// first returns the first lane of x as a scalar.
func (c *compiler) first(x mir.Reg) mir.Reg { return c.Extract(x, 0) }

// lane returns the scalar word that an affine w has in lane i.
func (c *compiler) lane(w word, i int) word {
	result := word{base: w.base, align: w.align, add: w.offset(i)}
	if w.scale != 0 {
		result = c.binary(ir.OpAdd, result, c.binary(ir.OpMul, word{base: w.scale}, constant(w.rows[i])))
	}
	return result
}

// firstLane returns the word with lane 0 of w in every lane.
func (c *compiler) firstLane(w word) word {
	if w.vec != 0 {
		return inVector(c.BroadcastLane(w.vec, 0))
	}
	return c.lane(w, 0)
}

// binary returns an operation from two B32 to a B32.
func (c *compiler) binary(op ir.Op, a, b word) word {
	if op.IsCommutative() && a.isConstant() && !b.isNumber() {
		a, b = b, a
	}
	switch {
	case a.isConstant() && b.isConstant():
		return c.combine(op, a, b)
	case op.IsFloat():
	case b.isNumber() && b.add == op.Identity() && op != ir.OpUMulHi && op != ir.OpSMulHi:
		return a
	case a.isAffine() && b.isAffine():
		if w, ok := c.affine(op, a, b); ok {
			return w
		}
	}
	switch {
	case b.isNumber() && isShift(op):
		return inVector(c.Shift(op, c.vector(a), b.add))
	case b.isNumber() && op == ir.OpMul && bits.OnesCount32(b.add) == 1:
		return inVector(c.Shift(ir.OpShl, c.vector(a), uint32(bits.TrailingZeros32(b.add))))
	}
	return inVector(c.Binary(op, c.vector(a), c.vector(b)))
}

func isShift(op ir.Op) bool { return op >= ir.OpShl && op <= ir.OpSar }

// affine returns op of two affine words, if that is affine too.
func (c *compiler) affine(op ir.Op, a, b word) (word, bool) {
	switch {
	case op == ir.OpAdd || op == ir.OpSub:
		return c.sum(op, a, b)
	case op == ir.OpShl && b.isNumber():
		return c.product(a, 1<<(b.add&31)), true
	case op == ir.OpMul && b.isNumber():
		return c.product(a, b.add), true
	case a.isScalar() && b.isScalar():
		if w, ok := c.bitwise(op, a, b); ok && b.isNumber() {
			return w, true
		}
		return c.scalarOp(op, a, b), true
	case op == ir.OpShl && b.isScalar():
		return c.stretch(a, c.scalarOp(op, constant(1), b))
	case op == ir.OpMul && b.isScalar():
		return c.stretch(a, b)
	case op == ir.OpMul && a.isScalar():
		return c.stretch(b, a)
	}
	return c.bitwise(op, a, b)
}

// zeros returns how many low bits of a scalar word are zero.
func (w word) zeros() uint8 {
	n := uint8(bits.TrailingZeros32(w.add))
	if w.base != 0 {
		n = min(n, w.align)
	}
	return n
}

// scalarOp computes op of two scalar words in a scalar register.
func (c *compiler) scalarOp(op ir.Op, a, b word) word {
	if a.isNumber() && b.isNumber() {
		return constant(eval(op, a.add, b.add))
	}
	var align uint8
	switch x, y := a.zeros(), b.zeros(); op {
	case ir.OpMul:
		align = min(x+y, 32)
	case ir.OpAnd:
		align = max(x, y)
	case ir.OpShl:
		align = x
	case ir.OpShr, ir.OpSar:
		if b.isNumber() {
			align = x - min(x, uint8(b.add&31))
		}
	case ir.OpUMulHi, ir.OpSMulHi:
	default:
		align = min(x, y)
	}
	if isShift(op) && b.isNumber() {
		b.add &= 31
	}
	return word{base: c.Scalar(op, 4, c.scalar(a), c.scalar(b)), align: align}
}

// baseOnly returns the base of w as a word.
func (w word) baseOnly() word { return word{base: w.base, align: w.align} }

func (c *compiler) sum(op ir.Op, a, b word) (word, bool) {
	if a.scale != 0 && b.scale != 0 && a.scale != b.scale {
		return word{}, false
	}
	w := a
	if b.offsets == nil {
		w.add = eval(op, a.add, b.add)
	} else {
		terms := c.combine(op, a, b)
		w.add, w.offsets = terms.add, terms.offsets
	}
	switch {
	case b.base == 0:
	case a.base == 0 && op == ir.OpAdd:
		w.base, w.align = b.base, b.align
	case a.base == b.base && op == ir.OpSub:
		w.base = 0
	default:
		base := c.scalarOp(op, a.baseOnly(), b.baseOnly())
		w.base, w.align = base.base, base.align
	}
	if b.scale != 0 {
		w = c.withRows(w, b.scale, c.combine(op, word{offsets: a.rows}, word{offsets: b.rows}))
	}
	return w, true
}

// withRows returns w with the term scale×rows in place of its own.
func (c *compiler) withRows(w word, scale mir.Reg, rows word) word {
	w.scale, w.rows = 0, nil
	if rows.offsets != nil {
		w.scale, w.rows = scale, c.Each(rows.offset)
		return w
	}
	w, _ = c.sum(ir.OpAdd, w, c.product(word{base: scale}, rows.add))
	return w
}

func (c *compiler) product(a word, factor uint32) word {
	w := c.combine(ir.OpMul, a, constant(factor))
	switch {
	case factor == 0:
		return w
	case factor == 1:
		return a
	case a.base != 0:
		base := c.scalarOp(ir.OpMul, a.baseOnly(), constant(factor))
		w.base, w.align = base.base, base.align
	}
	if a.scale != 0 {
		w = c.withRows(w, a.scale, c.combine(ir.OpMul, word{offsets: a.rows}, constant(factor)))
	}
	return w
}

// stretch returns a times a scalar that is not a number, as a row index is by a pitch.
func (c *compiler) stretch(a, factor word) (word, bool) {
	if a.scale != 0 {
		return word{}, false
	}
	var w word
	if a.base != 0 {
		w = c.scalarOp(ir.OpMul, a.baseOnly(), factor)
	}
	return c.withRows(w, c.scalar(factor).Reg, word{add: a.add, offsets: a.offsets}), true
}

// split writes w as a scalar with n zero bits at the bottom, and a constant
// below 2ⁿ for each lane. Bitwise operations work on the two separately.
func (c *compiler) split(w word, n uint8) (high, low word, ok bool) {
	if w.vec|w.scale != 0 || w.base != 0 && w.align < n {
		return high, low, false
	}
	mask := uint32(1)<<n - 1
	high = word{base: w.base, align: w.align, add: w.offset(0) &^ mask}
	for i := 1; i < c.Width && w.offsets != nil; i++ {
		if w.offset(i)&^mask != high.add {
			return high, low, false
		}
	}
	return high, word{add: w.add - high.add, offsets: w.offsets}, true
}

func (c *compiler) bitwise(op ir.Op, a, b word) (word, bool) {
	shift := (op == ir.OpShr || op == ir.OpSar) && b.isNumber()
	if !shift && op != ir.OpAnd && op != ir.OpOr && op != ir.OpXor {
		return word{}, false
	}
	if op == ir.OpAnd && b.isNumber() && a.scale == 0 && uint64(b.add)>>a.align == 0 {
		return c.combine(op, a, b), true
	}
	n := uint8(31)
	for _, w := range [...]word{a, b} {
		if w.base != 0 {
			n = min(n, w.align)
		}
	}
	highA, lowA, okA := c.split(a, n)
	highB, lowB, okB := c.split(b, n)
	if shift {
		highB, lowB = b, b
	}
	if !okA || !okB {
		return word{}, false
	}
	var high word
	switch {
	case op == ir.OpAnd && highB.isNumber() && highB.add == 0:
	case op == ir.OpAnd && highB.isNumber() && highB.add == ^uint32(0)<<n, !shift && highB.isNumber() && highB.add == 0:
		high = highA
	default:
		high = c.scalarOp(op, highA, highB)
	}
	return c.sum(ir.OpAdd, high, c.combine(op, lowA, lowB))
}
