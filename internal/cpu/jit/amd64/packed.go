package amd64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// Packed implements target.PackedArithmetic.
func (m *Machine) Packed(op ir.Op, a, b, c mir.Reg) mir.Reg {
	switch {
	case op == ir.OpHalfFMA && m.AVX512:
		return m.halfFMA(a, b, c)
	case op == ir.OpHalfFMA:
		return 0
	case !m.vnni:
		return m.dotOfWords(op == ir.OpSDot, a, b, c)
	case op == ir.OpUSDot:
		return m.ternary(vpdpbusd, a, b, c)
	}
	// Flipping the top bit of a signed byte gives an unsigned one that is 128 more.
	tops := m.Splat(0x80808080)
	return m.binary(vpsubd, m.ternary(vpdpbusd, m.binary(vpxor, a, tops), b, c), m.ternary(vpdpbusd, tops, b, m.Splat(0)))
}

// halfFMA rounds the sum to odd, which is whichever of rounding it down and up gives an odd number. The product is exact.
func (m *Machine) halfFMA(a, b, c mir.Reg) mir.Reg {
	sum := m.instr(vaddps, m.binary(vmulps, m.Unary(ir.OpFromHalf, a), m.Unary(ir.OpFromHalf, b)), m.Unary(ir.OpFromHalf, c), 0)
	sum.Mode = modeDown
	down := m.Pure(mir.Vector, sum)
	sum.Mode = modeUp
	up := m.Pure(mir.Vector, sum)
	return m.Unary(ir.OpToHalf, m.Blend(m.Pure(mir.Mask, m.instr(vptestmd, down, m.Splat(1), 0)), down, up))
}

// dotOfWords multiplies the even bytes and then the odd ones, each extended to 16 bits.
func (m *Machine) dotOfWords(signed bool, a, b, c mir.Reg) mir.Reg {
	extend := func(x mir.Reg, signed bool) (even, odd mir.Reg) {
		if signed {
			return m.unary(vpsraw, m.unary(vpsllw, x, 8), 8), m.unary(vpsraw, x, 8)
		}
		low := m.Splat(0x00ff00ff)
		return m.binary(vpand, x, low), m.binary(vpand, m.unary(vpsrld, x, 8), low)
	}
	evenA, oddA := extend(a, signed)
	evenB, oddB := extend(b, true)
	return m.binary(vpaddd, m.binary(vpaddd, m.binary(vpmaddwd, evenA, evenB), m.binary(vpmaddwd, oddA, oddB)), c)
}
