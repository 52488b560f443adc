package randprog

import (
	"math"

	"github.com/x448/float16"

	"github.com/lockstep/lockstep/spirv"
)

// A kind is a scalar type. Integers are unsigned, and operations give them signs.
type kind uint8

const (
	u8 kind = iota
	u16
	u32
	u64
	f16
	f32
	f64
	boolean
	numKinds
)

func (k kind) width() int    { return [...]int{8, 16, 32, 64, 16, 32, 64, 1}[k] }
func (k kind) isFloat() bool { return k >= f16 && k <= f64 }

// A value is in scope where it is listed. A uniform one is the same throughout a workgroup.
type value struct {
	id      spirv.ID
	kind    kind
	uniform bool
}

const maxLiveValues = 40

func (g *generator) declareTypes() {
	g.kinds = []kind{u32, u32, u32, f32, boolean}
	capabilities := [...]spirv.Capability{
		u8: spirv.CapabilityInt8, u16: spirv.CapabilityInt16, u64: spirv.CapabilityInt64,
		f16: spirv.CapabilityFloat16, f64: spirv.CapabilityFloat64,
	}
	for k, capability := range capabilities {
		// Lavapipe 26.2 crashes in its own generated code on some programs that use float16.
		if capability != 0 && g.oneIn(3) && (kind(k) != f16 || !g.Portable) {
			g.b.Capability(capability)
			g.kinds = append(g.kinds, kind(k))
		}
	}
	for _, k := range g.kinds {
		switch {
		case k == boolean:
			g.types[k] = g.b.Bool()
		case k.isFloat():
			g.types[k] = g.b.Float(k.width())
		default:
			g.types[k] = g.b.Uint(k.width())
		}
	}
}

func (g *generator) vector(n int) spirv.ID { return g.b.Vector(g.types[u32], n) }

func (g *generator) anyKind() kind { return choose(g, g.kinds...) }

func (g *generator) kindWhere(accept func(kind) bool) kind {
	for {
		if k := g.anyKind(); accept(k) {
			return k
		}
	}
}

func (g *generator) integerKind() kind { return g.kindWhere(func(k kind) bool { return k <= u64 }) }

func (g *generator) word(n uint32) spirv.ID { return g.b.ConstUint(n) }

func (g *generator) integer(k kind, bits uint64) spirv.ID { return g.b.Constant(g.types[k], bits) }

func (g *generator) float(k kind, x float64) spirv.ID {
	switch k {
	case f16:
		return g.integer(k, uint64(float16.Fromfloat32(float32(x)).Bits()))
	case f32:
		return g.b.ConstFloat(float32(x))
	}
	return g.integer(k, math.Float64bits(x))
}

func (g *generator) constant(k kind) spirv.ID {
	switch {
	case k == boolean:
		return g.b.ConstBool(g.oneIn(2))
	case !k.isFloat():
		return g.integer(k, g.randomBits(k.width()))
	case g.Portable || g.oneIn(2):
		return g.float(k, float64(g.rng.IntN(65)-32)/4)
	}
	return g.float(k, math.Ldexp(g.rng.NormFloat64(), choose(g, 0, 0, 8, 31, 63, -20, -130)))
}

// op applies an operation whose result has the type of its first operand.
func (g *generator) op(op spirv.Op, operands ...spirv.ID) spirv.ID {
	return g.f.Op(op, g.b.TypeOf(operands[0]), operands...)
}

func (g *generator) glsl(op spirv.GLSLOp, operands ...spirv.ID) spirv.ID {
	return g.f.GLSL(op, g.b.TypeOf(operands[0]), operands...)
}

// with applies an operation to a 32-bit integer and a constant.
func (g *generator) with(op spirv.Op, x spirv.ID, c uint32) spirv.ID { return g.op(op, x, g.word(c)) }

func (g *generator) test(op spirv.Op, operands ...spirv.ID) spirv.ID {
	return g.f.Op(op, g.types[boolean], operands...)
}

func (g *generator) either(cond, a, b spirv.ID) spirv.ID {
	return g.f.Op(spirv.OpSelect, g.b.TypeOf(a), cond, a, b)
}

// keep makes a value available to later statements, and often makes the result depend on it.
func (g *generator) keep(v value) {
	g.values = append(g.values, v)
	if !g.oneIn(3) {
		g.mix(v)
	}
}

func (g *generator) mix(v value) {
	g.f.Store(g.hash, g.op(spirv.OpIAdd, g.with(spirv.OpIMul, g.f.Load(g.hash), 31), g.digest(v)))
}

// digest returns 32 bits that depend on all of v but the payload of a NaN.
func (g *generator) digest(v value) spirv.ID {
	word := g.types[u32]
	switch v.kind {
	case u32:
		return v.id
	case boolean:
		return g.either(v.id, g.word(1), g.word(2))
	case u8, u16:
		return g.f.Op(spirv.OpUConvert, word, v.id)
	case u64:
		return g.foldHalves(v.id)
	}
	if g.Portable { // where the sign of a zero is not certain
		return g.f.Op(spirv.OpConvertFToS, word, g.op(spirv.OpFMul, v.id, g.float(v.kind, 4)))
	}
	x := g.either(g.test(spirv.OpIsNan, v.id), g.float(v.kind, 7), v.id)
	switch v.kind {
	case f16:
		x = g.f.Op(spirv.OpFConvert, g.types[f32], x)
	case f64:
		return g.foldHalves(x)
	}
	return g.f.Op(spirv.OpBitcast, word, x)
}

func (g *generator) foldHalves(x spirv.ID) spirv.ID {
	return g.foldWords(g.f.Op(spirv.OpBitcast, g.vector(2), x))
}

func (g *generator) foldWords(halves spirv.ID) spirv.ID {
	return g.op(spirv.OpISub, g.f.Extract(g.types[u32], halves, 0), g.with(spirv.OpIMul, g.f.Extract(g.types[u32], halves, 1), 5))
}

// uniformly returns what build makes from uniform values alone.
func (g *generator) uniformly(build func() spirv.ID) spirv.ID {
	before := g.onlyUniform
	g.onlyUniform = true
	defer func() { g.onlyUniform = before }()
	return build()
}

// pick returns a value of kind k, most often a recent one.
func (g *generator) pick(k kind) spirv.ID {
	if !g.oneIn(5) {
		for i, seen := len(g.values)-1, 0; i >= 0 && seen < maxLiveValues; i, seen = i-1, seen+1 {
			if v := g.values[i]; v.kind == k && (v.uniform || !g.onlyUniform) && g.oneIn(2) {
				return v.id
			}
		}
	}
	switch {
	case k == u32:
		return g.input()
	case k == boolean:
		return g.comparison()
	}
	return g.convert(u32, k, g.pick(u32))
}

// operand is pick, or quite often a constant.
func (g *generator) operand(k kind) spirv.ID {
	if g.oneIn(3) {
		return g.constant(k)
	}
	return g.pick(k)
}

func (g *generator) input() spirv.ID {
	sources := 10
	if g.onlyUniform {
		sources = 4
	}
	switch axis := choose[uint32](g, 0, 0, 1, 2); g.rng.IntN(sources) {
	case 0:
		return g.vectorInput(choose(g, spirv.BuiltInWorkgroupId, spirv.BuiltInNumWorkgroups), axis)
	case 1, 2:
		return g.pushConstant()
	case 3:
		return g.f.Load(g.element(g.source, g.with(spirv.OpBitwiseAnd, g.pushConstant(), sourceWords-1)))
	case 4, 5:
		return g.localIndex()
	case 6, 7:
		return g.vectorInput(choose(g, spirv.BuiltInLocalInvocationId, spirv.BuiltInGlobalInvocationId), axis)
	}
	return g.f.Load(g.element(g.source, g.with(spirv.OpBitwiseAnd, g.globalIndex(), sourceWords-1)))
}

// compute adds a value.
func (g *generator) compute() {
	k := g.anyKind()
	build := func() spirv.ID { return g.expression(k) }
	if g.oneIn(4) {
		g.keep(value{g.uniformly(build), k, true})
	} else {
		g.keep(value{id: build(), kind: k})
	}
}

func (g *generator) expression(k kind) spirv.ID {
	switch {
	case g.oneIn(10):
		return g.either(g.pick(boolean), g.operand(k), g.operand(k))
	case k == boolean:
		return g.condition()
	case g.oneIn(6):
		from := g.kindWhere(func(k kind) bool { return k != boolean })
		return g.convert(from, k, g.pick(from))
	case k.isFloat():
		return g.floatExpression(k)
	case (k == u32 || !g.Portable) && g.oneIn(5):
		return g.bitExpression(k)
	}
	return g.integerExpression(k)
}

func (g *generator) condition() spirv.ID {
	switch g.rng.IntN(6) {
	case 0:
		op := choose(g, spirv.OpLogicalAnd, spirv.OpLogicalOr, spirv.OpLogicalEqual, spirv.OpLogicalNotEqual)
		return g.op(op, g.pick(boolean), g.operand(boolean))
	case 1:
		return g.op(spirv.OpLogicalNot, g.pick(boolean))
	case 2:
		k := g.kindWhere(kind.isFloat)
		return g.test(spirv.OpFOrdEqual+spirv.Op(g.rng.IntN(12)), g.pick(k), g.operand(k))
	case 3:
		k := g.integerKind()
		return g.test(g.integerComparison(), g.pick(k), g.operand(k))
	}
	return g.comparison()
}

func (g *generator) integerComparison() spirv.Op { return spirv.OpIEqual + spirv.Op(g.rng.IntN(10)) }

// comparison returns a test that is likely to go both ways.
func (g *generator) comparison() spirv.ID {
	if !g.onlyUniform && g.oneIn(3) {
		return g.test(g.integerComparison(), g.localIndex(), g.word(g.rng.Uint32N(g.invocations+1)))
	}
	mask := choose[uint32](g, 1, 3, 7, 12)
	return g.test(g.integerComparison(), g.with(spirv.OpBitwiseAnd, g.pick(u32), mask), g.word(g.rng.Uint32N(mask+1)))
}

func (g *generator) integerExpression(k kind) spirv.ID {
	a, b := g.pick(k), g.operand(k)
	if g.oneIn(8) {
		a, b = b, a
	}
	switch g.rng.IntN(10) {
	case 0:
		op := choose(g, spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic)
		return g.op(op, a, g.op(spirv.OpBitwiseAnd, b, g.integer(k, uint64(k.width()-1))))
	case 1, 2:
		return g.division(k, a, b)
	case 3:
		return g.glsl(choose(g, spirv.GLSLUMin, spirv.GLSLUMax, spirv.GLSLSMin, spirv.GLSLSMax), a, b)
	case 4:
		return g.op(choose(g, spirv.OpNot, spirv.OpSNegate), a)
	case 5:
		op := choose(g, spirv.OpIAddCarry, spirv.OpISubBorrow, spirv.OpUMulExtended, spirv.OpSMulExtended)
		return g.f.Extract(g.types[k], g.f.Op(op, g.b.Struct(g.types[k], g.types[k]), a, b), choose[uint32](g, 0, 1, 1))
	}
	op := choose(g, spirv.OpIAdd, spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpBitwiseAnd, spirv.OpBitwiseOr, spirv.OpBitwiseXor)
	return g.op(op, a, b)
}

// division keeps the divisor from 0 and -1, and the operands of a signed
// remainder from being negative, which Vulkan leaves undefined.
func (g *generator) division(k kind, a, b spirv.ID) spirv.ID {
	op := choose(g, spirv.OpUDiv, spirv.OpUMod, spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod)
	if k == u64 && (op == spirv.OpUDiv || op == spirv.OpUMod) && g.oneIn(2) { // by one word, as in modular arithmetic
		return g.op(op, a, g.f.Op(spirv.OpUConvert, g.types[k], g.glsl(spirv.GLSLUMax, g.operand(u32), g.word(1))))
	}
	if op == spirv.OpSRem || op == spirv.OpSMod {
		positive := g.integer(k, 1<<(k.width()-1)-1)
		a, b = g.op(spirv.OpBitwiseAnd, a, positive), g.op(spirv.OpBitwiseAnd, b, positive)
	}
	unsafe := g.test(spirv.OpULessThan, g.op(spirv.OpIAdd, b, g.integer(k, 1)), g.integer(k, 2))
	return g.op(op, a, g.either(unsafe, g.integer(k, 7), b))
}

// bitExpression makes the operations that Vulkan has only for 32 bits, but with maintenance9.
func (g *generator) bitExpression(k kind) spirv.ID {
	a := g.pick(k)
	field := func() spirv.ID { return g.with(spirv.OpBitwiseAnd, g.operand(u32), uint32(k.width()/2-1)) }
	switch g.rng.IntN(4) {
	case 0:
		return g.op(choose(g, spirv.OpBitCount, spirv.OpBitReverse), a)
	case 1:
		if k == u32 {
			return g.glsl(choose(g, spirv.GLSLFindILsb, spirv.GLSLFindUMsb, spirv.GLSLFindSMsb), a)
		}
	case 2:
		return g.op(spirv.OpBitFieldInsert, a, g.operand(k), field(), field())
	}
	return g.op(choose(g, spirv.OpBitFieldUExtract, spirv.OpBitFieldSExtract), a, field(), field())
}

func (g *generator) clamp(k kind, x spirv.ID, lo, hi float64) spirv.ID {
	return g.glsl(spirv.GLSLNMin, g.glsl(spirv.GLSLNMax, x, g.float(k, lo)), g.float(k, hi))
}

// tame returns, for a portable program, a quarter from -8 to 8: sums and products of those are exact.
func (g *generator) tame(k kind, x spirv.ID) spirv.ID {
	if !g.Portable {
		return x
	}
	quarters := g.glsl(spirv.GLSLFloor, g.op(spirv.OpFMul, g.clamp(k, x, -8, 8), g.float(k, 4)))
	return g.op(spirv.OpFMul, quarters, g.float(k, 0.25))
}

func (g *generator) floatExpression(k kind) spirv.ID {
	a, b := g.pick(k), g.operand(k)
	forms := 10
	if g.Portable {
		forms = 7
	}
	switch g.rng.IntN(forms) {
	case 0:
		return g.glsl(choose(g, spirv.GLSLFloor, spirv.GLSLCeil, spirv.GLSLTrunc, spirv.GLSLRoundEven, spirv.GLSLFAbs), a)
	case 1:
		return g.glsl(choose(g, spirv.GLSLNMin, spirv.GLSLNMax), g.op(spirv.OpFNegate, a), b)
	case 2:
		return g.tame(k, g.glsl(spirv.GLSLFma, a, b, g.operand(k)))
	case 3:
		return g.tame(k, g.op(spirv.OpFAdd, g.op(spirv.OpFMul, a, b), g.operand(k)))
	case 7:
		return g.op(spirv.OpFDiv, a, b)
	case 8:
		length := g.op(spirv.OpFAdd, g.op(spirv.OpFMul, a, a), g.float(k, 0.5))
		return g.glsl(choose(g, spirv.GLSLSqrt, spirv.GLSLInverseSqrt), length)
	case 9:
		if k != f64 {
			return g.glsl(choose(g, spirv.GLSLExp2, spirv.GLSLLog, spirv.GLSLSin), g.clamp(k, a, 0.125, 12))
		}
	}
	return g.tame(k, g.op(choose(g, spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul), a, b))
}

func (g *generator) convert(from, to kind, x spirv.ID) spirv.ID {
	typ, signed := g.types[to], g.oneIn(2)
	switch {
	case from == to:
		return x
	case from.isFloat() && to.isFloat():
		return g.f.Op(spirv.OpFConvert, typ, x)
	case from.isFloat():
		limit := min(math.Ldexp(0.9375, to.width()-1), [...]float64{f16: 30000, f32: 1e19, f64: 1e19}[from])
		if signed {
			return g.f.Op(spirv.OpConvertFToS, typ, g.clamp(from, x, -limit, limit))
		}
		return g.f.Op(spirv.OpConvertFToU, typ, g.clamp(from, x, 0, 2*limit))
	case !to.isFloat():
		return g.f.Op(choose(g, spirv.OpUConvert, spirv.OpSConvert), typ, x)
	case g.Portable:
		x = g.op(spirv.OpBitwiseAnd, x, g.integer(from, 7))
	case from.width() == to.width() && g.oneIn(4):
		return g.f.Op(spirv.OpBitcast, typ, x)
	}
	return g.f.Op(choose(g, spirv.OpConvertUToF, spirv.OpConvertSToF), typ, x)
}
