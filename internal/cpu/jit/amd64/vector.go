package amd64

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

func (m *Machine) instr(op mir.Op, a, b mir.Reg, imm int32) mir.Instr {
	return mir.Instr{Op: op, Size: m.size, Src: [4]mir.Reg{a, b}, Imm: imm}
}

func (m *Machine) binary(op mir.Op, a, b mir.Reg) mir.Reg { return m.binaryImm(op, a, b, 0) }

func (m *Machine) binaryImm(op mir.Op, a, b mir.Reg, imm int32) mir.Reg {
	return m.Pure(mir.Vector, m.instr(op, a, b, imm))
}

func (m *Machine) unary(op mir.Op, x mir.Reg, imm int32) mir.Reg {
	if forms[op].layout == mr {
		return m.binaryImm(op, x, 0, imm)
	}
	return m.binaryImm(op, 0, x, imm)
}

var vectorForms = [...]struct {
	op  mir.Op
	imm int32
}{
	ir.OpAdd: {op: vpaddd}, ir.OpSub: {op: vpsubd}, ir.OpMul: {op: vpmulld},
	ir.OpAnd: {op: vpand}, ir.OpOr: {op: vpor}, ir.OpXor: {op: vpxor},
	ir.OpShl: {op: vpsllvd}, ir.OpShr: {op: vpsrlvd}, ir.OpSar: {op: vpsravd},
	ir.OpUMin: {op: vpminud}, ir.OpUMax: {op: vpmaxud}, ir.OpSMin: {op: vpminsd}, ir.OpSMax: {op: vpmaxsd},
	ir.OpFAdd: {op: vaddps}, ir.OpFSub: {op: vsubps}, ir.OpFMul: {op: vmulps}, ir.OpFDiv: {op: vdivps},
	ir.OpFMin: {op: vminps}, ir.OpFMax: {op: vmaxps}, ir.OpSqrt: {op: vsqrtps},
	// Bit 3 of a rounding mode suppresses the inexact exception.
	ir.OpRoundEven: {vroundps, 8}, ir.OpFloor: {vroundps, 9}, ir.OpCeil: {vroundps, 10}, ir.OpTrunc: {vroundps, 11},
	ir.OpSToF: {op: vcvtdq2ps},
}

const signBit = 1 << 31

// Binary implements target.Target.
func (m *Machine) Binary(op ir.Op, a, b mir.Reg) mir.Reg {
	switch op {
	case ir.OpShl, ir.OpShr, ir.OpSar:
		if counts := m.ConstantOf(b); counts == nil || slices.Max(counts[:]) > 31 {
			b = m.binary(vpand, b, m.Splat(31))
		}
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		if fused := m.fuseBitwise(op, a, b); fused != 0 {
			return fused
		}
	case ir.OpUMulHi:
		return m.mulHigh(vpmuludq, a, b)
	case ir.OpSMulHi:
		return m.mulHigh(vpmuldq, a, b)
	}
	return m.binary(vectorForms[op].op, a, b)
}

// Shift implements target.Target.
func (m *Machine) Shift(op ir.Op, x mir.Reg, count uint32) mir.Reg {
	return m.unary(vpslld+mir.Op(op-ir.OpShl), x, int32(count&31))
}

func (m *Machine) mulHigh(op mir.Op, a, b mir.Reg) mir.Reg {
	even := m.binary(op, a, b)
	odd := m.binary(op, m.unary(vpsrlq, a, 32), m.unary(vpsrlq, b, 32))
	return m.BlendBits(0xaaaa, odd, m.unary(vpsrlq, even, 32))
}

// Unary implements target.Target.
func (m *Machine) Unary(op ir.Op, x mir.Reg) mir.Reg {
	switch op {
	case ir.OpFNeg:
		return m.binary(vpxor, x, m.Splat(signBit))
	case ir.OpFAbs:
		return m.binary(vpand, x, m.Splat(signBit-1))
	case ir.OpFToS:
		if def := m.Def(x); def.Op == vminps && m.isBelow(def.Src[1], 1<<31) { // which it also gives for NaN
			return m.unary(vcvttps2dq, x, 0)
		}
		// The instruction gives the least integer for NaN and for both overflows.
		ordered, _ := m.Compare(ir.OpFEq, x, x)
		large, _ := m.Compare(ir.OpFLe, m.Splat(math.Float32bits(1<<31)), x)
		return m.Keep(ordered, m.Blend(large, m.Splat(signBit-1), m.unary(vcvttps2dq, x, 0)))
	case ir.OpToHalf:
		return m.unary(vpmovzxwd, m.unary(vcvtps2ph, x, 0), 0)
	case ir.OpFromHalf:
		return m.unary(vcvtph2ps, m.narrow(x, 2), 0)
	}
	return m.unary(vectorForms[op].op, x, vectorForms[op].imm)
}

// isBelow reports whether x is a constant whose floats are all less than limit.
func (m *Machine) isBelow(x mir.Reg, limit float32) bool {
	lanes := m.ConstantOf(x)
	return lanes != nil && !slices.ContainsFunc(lanes[:], func(bits uint32) bool { return !(math.Float32frombits(bits) < limit) })
}

// narrow packs the low size bytes of each lane at the start of the vector.
func (m *Machine) narrow(x mir.Reg, size int) mir.Reg {
	if def := m.Def(x); def.Op == vpmovzxwd && size == 2 {
		return def.Src[1] // so a chain of float16 operations only converts
	}
	if m.AVX512 && size == 2 {
		if packed := m.pickHalves(x); packed != 0 {
			return packed
		}
	}
	if m.AVX512 {
		return m.unary([...]mir.Op{1: vpmovdb, 2: vpmovdw}[size], x, 0)
	}
	if size == 1 {
		return m.Permute(m.binary(vpshufb, x, m.Splat(0x0c080400)), m.Splat64(0, 4))
	}
	return m.unary(vpermq, m.binary(vpshufb, x, m.Splat64(0x05040100, 0x0d0c0908)), 0b1000)
}

// FMA implements target.Target.
func (m *Machine) FMA(a, b, c mir.Reg) mir.Reg { return m.fma(vfmadd231ps, signBit, a, b, c) }

// fma folds negations of the operands into op. Those flip the sign bit of each
// high word, and the bits lowSign of each low word.
func (m *Machine) fma(op mir.Op, lowSign uint32, a, b, c mir.Reg) mir.Reg {
	x, negated := [3]mir.Reg{a, b, c}, [3]bool{}
	for i := range negated {
		if def := m.Def(x[i]); def.Op == vpxor && m.Def(def.Src[1]).Op == mir.OpFixed && def.Src[1] == m.Splat64(lowSign, signBit) {
			x[i], negated[i] = def.Src[0], true
		}
	}
	return m.ternary(op+mir.Op(4*bit(negated[0] != negated[1])+2*bit(negated[2])), x[0], x[1], x[2])
}

func (m *Machine) ternary(op mir.Op, a, b, c mir.Reg) mir.Reg {
	return m.Pure(mir.Vector, mir.Instr{Op: op, Size: m.size, Src: [4]mir.Reg{a, b, c}})
}

// Broadcast implements target.Target.
func (m *Machine) Broadcast(x mir.Reg) mir.Reg {
	if m.AVX512 {
		return m.unary(vpbroadcastdScalar, x, 0)
	}
	return m.BroadcastLane(m.Pure(mir.Vector, mir.Instr{Op: vmovd, Size: 16, Src: [4]mir.Reg{0, x}}), 0)
}

// BroadcastLane implements target.Target.
func (m *Machine) BroadcastLane(x mir.Reg, lane int) mir.Reg {
	if lane == 0 {
		return m.unary(vpbroadcastd, x, 0)
	}
	return m.Permute(x, m.Splat(uint32(lane)))
}

// Extract returns a lane of x. It moves two at a time, for when the other is
// wanted too. Going through memory would be fewer instructions, but those loads
// wait for every earlier store whose address is unknown where Speculative Store
// Bypass is disabled, as in many virtual machines.
func (m *Machine) Extract(x mir.Reg, lane int) mir.Reg {
	if lane >= 4 {
		x = m.unary(vextractf128, x, int32(lane/4))
	}
	if lane%4 == 0 {
		return m.Pure(mir.Scalar, mir.Instr{Op: vmovdStore, Size: 16, Src: [4]mir.Reg{x}})
	}
	in := mir.Instr{Op: vmovqToScalar, Size: 16, Src: [4]mir.Reg{x}}
	if lane%4 >= 2 {
		in.Op, in.Imm = vpextrq, 1
	}
	pair := m.Pure(mir.Scalar, in)
	if lane%2 == 0 {
		return m.scalarUnary(mov, 4, pair)
	}
	return m.Scalar(ir.OpShr, 8, target.R(pair), target.I(32))
}
