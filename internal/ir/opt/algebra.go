package opt

import (
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// reduce takes one step of algebra: it returns a value equal to x, or else may
// change x to a form that is cheaper or canonical. In canonical form a constant
// is on the right, a constant term is outermost, and a negation is inside the
// comparison that it negates.
func (s *simplifier) reduce(x *expr) ir.Value {
	if v := s.fold(x); v != 0 {
		return v
	}
	a, b := x.args[0], x.args[1]
	if x.op.IsCommutative() && s.rank(a) > s.rank(b) {
		x.args[0], x.args[1] = b, a
		return 0
	}
	switch op := x.op; {
	case op == ir.OpSelect:
		return s.reduceSelect(x)
	case op.IsFloat():
		return s.reduceFloat(x)
	case op >= ir.OpEq && op <= ir.OpSLe:
		return s.reduceComparison(x)
	case op == ir.OpFLt || op == ir.OpFLe:
		return s.reduceFloatComparison(x)
	case op >= ir.OpSToF:
		return s.reduceConversion(x)
	case op > ir.OpSMax:
		return 0
	}
	if s.target != Checker && x.t == ir.B32 && s.reduceField(x) {
		return 0
	}
	if c, ok := s.F.Constant(b); ok {
		return s.reduceWithConstant(x, c)
	}
	return s.reduceInteger(x)
}

// rank orders the operands of commutative operations.
func (s *simplifier) rank(v ir.Value) int {
	if s.F.Def(v).Op == ir.OpConst {
		return math.MaxInt
	}
	return int(v)
}

func (s *simplifier) fold(x *expr) ir.Value {
	var known [3]uint64
	for i, v := range x.args[:x.op.Arity()] {
		var ok bool
		if known[i], ok = s.F.Constant(v); !ok {
			return 0
		}
	}
	return s.F.Const(x.t, ir.Eval(x.op, x.t, s.F.Type(x.args[0]), known[0], known[1], known[2]))
}

// absorb returns v as the result of an operation whose other operands do not
// matter, except for the checker, which must see if they are unset.
func (s *simplifier) absorb(v ir.Value) ir.Value {
	if s.target == Checker {
		return 0
	}
	return v
}

// become changes x to another binary operation, and returns no value.
func (x *expr) become(op ir.Op, a, b ir.Value) ir.Value {
	x.op, x.args = op, [3]ir.Value{a, b}
	return 0
}

// operands returns those of v if it is the result of the binary operation op.
func (e *editor) operands(v ir.Value, op ir.Op) (a, b ir.Value, ok bool) {
	if def := e.F.Def(v); def.Op == op {
		return def.Args[0], def.Args[1], true
	}
	return 0, 0, false
}

// split returns the operands of v if it is op of a value and a constant, and else v and zero.
func (e *editor) split(v ir.Value, op ir.Op) (a ir.Value, c uint64, ok bool) {
	if a, b, ok := e.operands(v, op); ok {
		if c, ok := e.F.Constant(b); ok {
			return a, c, true
		}
	}
	return v, 0, false
}

// negated returns the operand of v if v is the complement of a Bool.
func (e *editor) negated(v ir.Value) (ir.Value, bool) {
	if a, c, _ := e.split(v, ir.OpXor); c == 1 {
		return a, true
	}
	return v, false
}

func (s *simplifier) not(v ir.Value) ir.Value { return s.build(ir.OpXor, v, s.Bool(true)) }

func width(t ir.Type) uint64 { return uint64(bits.Len64(t.Mask())) }

func isPowerOfTwo(c uint64) bool { return bits.OnesCount64(c) == 1 }

func (e *editor) log2(c uint64) ir.Value { return e.U32(uint32(bits.TrailingZeros64(c))) }

// neutral reports whether a op c is a for every a.
func neutral(op ir.Op, t ir.Type, c uint64) bool {
	switch op {
	case ir.OpAdd, ir.OpSub, ir.OpOr, ir.OpXor, ir.OpUMax:
		return c == 0
	case ir.OpShl, ir.OpShr, ir.OpSar:
		return c%width(t) == 0
	case ir.OpMul, ir.OpUDiv, ir.OpSDiv:
		return c == 1
	case ir.OpAnd, ir.OpUMin:
		return c == t.Mask()
	}
	return false
}

// absorbing reports whether a op c is c for every a.
func absorbing(op ir.Op, t ir.Type, c uint64) bool {
	switch op {
	case ir.OpOr, ir.OpUMax:
		return c == t.Mask()
	case ir.OpMul, ir.OpUMulHi, ir.OpSMulHi, ir.OpUDiv, ir.OpSDiv, ir.OpURem, ir.OpSRem, ir.OpAnd, ir.OpUMin:
		return c == 0
	}
	return false
}

func associative(op ir.Op) bool {
	return op == ir.OpAdd || op == ir.OpMul || op >= ir.OpAnd && op <= ir.OpXor || op >= ir.OpUMin && op <= ir.OpSMax
}

// reduceWithConstant simplifies an integer operation whose second operand is c.
func (s *simplifier) reduceWithConstant(x *expr, c uint64) ir.Value {
	op, t, a := x.op, x.t, x.args[0]
	if neutral(op, t, c) {
		return a
	}
	if absorbing(op, t, c) {
		return s.absorb(x.args[1])
	}
	if inner, d, ok := s.split(a, op); ok && associative(op) {
		return x.become(op, inner, s.F.Const(t, ir.Eval(op, t, t, d, c, 0)))
	}
	if inner, d, ok := s.split(a, ir.OpAdd); ok && (op == ir.OpMul || op == ir.OpShl) {
		return x.become(ir.OpAdd, s.build(op, inner, x.args[1]), s.F.Const(t, ir.Eval(op, t, t, d, c, 0)))
	}
	if inner, d, ok := s.split(a, ir.OpAdd); ok && op == ir.OpAnd && bits.TrailingZeros64(d) >= bits.Len64(c) {
		return x.become(op, inner, x.args[1])
	}
	switch {
	case op == ir.OpSub:
		return x.become(ir.OpAdd, a, s.F.Const(t, -c))
	case op == ir.OpMul && isPowerOfTwo(c):
		return x.become(ir.OpShl, a, s.log2(c))
	case op == ir.OpUDiv && isPowerOfTwo(c):
		return x.become(ir.OpShr, a, s.log2(c))
	case op == ir.OpURem && isPowerOfTwo(c):
		return x.become(ir.OpAnd, a, s.F.Const(t, c-1))
	case op >= ir.OpShl && op <= ir.OpSar:
		return s.reduceShift(x, c%width(t))
	case op == ir.OpXor && t == ir.Bool:
		if def := s.F.Def(a); def.Op >= ir.OpEq && def.Op <= ir.OpSLe {
			return x.become(complement(def.Op), def.Args[1], def.Args[0])
		}
	}
	return 0
}

// complement returns the integer comparison that, with its operands swapped, is the negation of op.
func complement(op ir.Op) ir.Op {
	return [...]ir.Op{ir.OpNe, ir.OpEq, ir.OpULe, ir.OpULt, ir.OpSLe, ir.OpSLt}[op-ir.OpEq]
}

func (s *simplifier) reduceShift(x *expr, count uint64) ir.Value {
	a, w := x.args[0], width(x.t)
	if inner, d, ok := s.split(a, x.op); ok {
		if total := count + d%w; total < w || x.op == ir.OpSar {
			return x.become(x.op, inner, s.U32(uint32(min(total, w-1))))
		}
		return s.absorb(s.F.Const(x.t, 0))
	}
	if inner, d, ok := s.split(a, ir.OpShl); ok && x.op == ir.OpShr && d == count {
		return x.become(ir.OpAnd, inner, s.F.Const(x.t, x.t.Mask()>>count))
	}
	if inner, d, ok := s.split(a, ir.OpShr); ok && x.op == ir.OpShl && d == count {
		return x.become(ir.OpAnd, inner, s.F.Const(x.t, x.t.Mask()<<count))
	}
	return x.become(x.op, a, s.U32(uint32(count)))
}

// reduceInteger simplifies an integer operation whose second operand is no constant.
func (s *simplifier) reduceInteger(x *expr) ir.Value {
	a, b := x.args[0], x.args[1]
	if a == b {
		switch x.op {
		case ir.OpAnd, ir.OpOr, ir.OpUMin, ir.OpUMax, ir.OpSMin, ir.OpSMax:
			return a
		case ir.OpSub, ir.OpXor:
			return s.absorb(s.F.Const(x.t, 0))
		}
	}
	if x.op != ir.OpAdd && x.op != ir.OpSub {
		return 0
	}
	if x.op == ir.OpSub {
		if v := s.cancel(a, b); v != 0 {
			return v
		}
	}
	for _, pair := range [...][2]ir.Value{{a, b}, {b, a}} { // an index that is put together from its quotient and remainder
		if whole, part, _ := s.operands(pair[0], ir.OpSub); x.op == ir.OpAdd && part == pair[1] && s.target != Checker {
			return whole
		}
	}
	p, c, leftTerm := s.split(a, ir.OpAdd)
	q, d, rightTerm := s.split(b, ir.OpAdd)
	if !leftTerm && !rightTerm {
		return 0
	}
	term := s.F.Const(x.t, ir.Eval(x.op, x.t, x.t, c, d, 0))
	if minuend, ok := s.F.Constant(a); ok {
		return x.become(ir.OpSub, s.F.Const(x.t, minuend-d), q)
	}
	return x.become(ir.OpAdd, s.build(x.op, p, q), term)
}

// cancel returns a - b without a subtraction, if b is a part of a. Facts cannot see that the difference is never negative.
func (s *simplifier) cancel(a, b ir.Value) ir.Value {
	if x, mask, ok := s.split(b, ir.OpAnd); ok {
		rest := func() ir.Value { return s.build(ir.OpAnd, x, s.F.Const(s.F.Type(x), ^mask)) }
		if a == x {
			return rest()
		}
		if half, count, _ := s.split(a, ir.OpShl); half == x && count == 1 {
			return s.build(ir.OpAdd, x, rest())
		}
	}
	if op, d := s.remainder(a, b); op != 0 {
		return s.build(op, a, s.F.Const(s.F.Type(a), d))
	}
	switch p, q, _ := s.operands(a, ir.OpAdd); b {
	case p:
		return s.absorb(q)
	case q:
		return s.absorb(p)
	}
	return 0
}

// remainder returns the operation and the constant divisor d, if b is a / d × d. That is how WGSL compilers write a % d.
func (s *simplifier) remainder(a, b ir.Value) (op ir.Op, d uint64) {
	quotient, d, ok := s.split(b, ir.OpMul)
	if !ok {
		quotient, d, ok = s.split(b, ir.OpShl)
		d = 1 << d
	}
	switch def := s.F.Def(quotient); {
	case !ok || d == 0 || !isDivision(def.Op) || def.Args[0] != a || !s.is(def.Args[1], d):
	case def.Op == ir.OpUDiv:
		return ir.OpURem, d
	case def.Op == ir.OpSDiv:
		return ir.OpSRem, d
	}
	return 0, 0
}

func (s *simplifier) reduceComparison(x *expr) ir.Value {
	a, b := x.args[0], x.args[1]
	switch {
	case a == b:
		return s.absorb(s.Bool(x.op == ir.OpEq || x.op == ir.OpULe || x.op == ir.OpSLe))
	case x.op == ir.OpULt && s.is(b, 0):
		return s.absorb(s.Bool(false))
	case x.op == ir.OpULe && s.is(a, 0):
		return s.absorb(s.Bool(true))
	case (x.op == ir.OpULe || x.op == ir.OpSLe) && s.makeStrict(x):
		return 0
	}
	// Lowering keeps booleans in memory and in vectors of lanes as integers.
	c, ok := s.F.Constant(b)
	def := s.F.Def(a)
	if !ok || def.Op != ir.OpSelect {
		return 0
	}
	p, pKnown := s.F.Constant(def.Args[1])
	q, qKnown := s.F.Constant(def.Args[2])
	if pKnown && qKnown {
		outcome := func(n uint64) ir.Value { return s.F.Const(ir.Bool, ir.Eval(x.op, ir.Bool, s.F.Type(a), n, c, 0)) }
		x.op, x.args = ir.OpSelect, [3]ir.Value{def.Args[0], outcome(p), outcome(q)}
	}
	return 0
}

// makeStrict turns ≤ into <, if an operand is a constant that can move by one.
func (s *simplifier) makeStrict(x *expr) bool {
	a, b, t := x.args[0], x.args[1], s.F.Type(x.args[0])
	strict, greatest := ir.OpULt, t.Mask()
	if x.op == ir.OpSLe {
		strict, greatest = ir.OpSLt, t.Mask()>>1
	}
	if c, ok := s.F.Constant(b); ok && c != greatest {
		x.become(strict, a, s.F.Const(t, c+1))
	} else if c, ok := s.F.Constant(a); ok && (c-1)&t.Mask() != greatest {
		x.become(strict, s.F.Const(t, c-1), b)
	}
	return x.op == strict
}

func (s *simplifier) reduceSelect(x *expr) ir.Value {
	cond, a, b := x.args[0], x.args[1], x.args[2]
	if c, ok := s.F.Constant(cond); ok {
		return x.args[2-c]
	}
	if inner, ok := s.negated(cond); ok {
		x.args = [3]ir.Value{inner, b, a}
		return 0
	}
	switch {
	case a == b:
		return s.absorb(a)
	case x.t != ir.Bool:
	case s.is(a, 1) && s.is(b, 0):
		return cond
	case s.target == Checker: // a select passes on only the operand that it picks
	case a == cond || s.is(a, 1):
		return x.become(ir.OpOr, cond, b)
	case b == cond || s.is(b, 0):
		return x.become(ir.OpAnd, cond, a)
	case s.is(a, 0) || a == s.not(cond):
		return x.become(ir.OpAnd, s.not(cond), b)
	case s.is(b, 1) || b == s.not(cond):
		return x.become(ir.OpOr, s.not(cond), a)
	}
	return 0
}

func (s *simplifier) reduceConversion(x *expr) ir.Value {
	def := s.F.Def(x.args[0])
	switch {
	case x.op == ir.OpFromHalf && s.target != Checker:
		x.args[0] = s.unmasked(x.args[0], math.MaxUint16)
	case x.op == ir.OpLow && def.Op == ir.OpPack:
		return s.absorb(def.Args[0])
	case x.op == ir.OpHigh && def.Op == ir.OpPack:
		return s.absorb(def.Args[1])
	case x.op == ir.OpPack && def.Op == ir.OpLow:
		if high := s.F.Def(x.args[1]); high.Op == ir.OpHigh && high.Args[0] == def.Args[0] {
			return def.Args[0]
		}
	}
	return 0
}
