package amd64

import (
	"math"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// Float64 instructions want the words of a pair interleaved, which takes two
// shuffles each way. The shuffles between one operation and the next cancel.

// doubles is a Pair interleaved: lanes 0 and 1 of every four, then lanes 2 and 3.
type doubles = [2]mir.Reg

// The vshufps selectors of the even and the odd words.
const evenWords, oddWords = 0x88, 0xdd

// isSeparated reports whether p comes straight from Separate.
func (m *Machine) isSeparated(p target.Pair) bool {
	low, high := m.Def(p[0]), m.Def(p[1])
	return low.Op == vshufps && high.Op == vshufps && low.Imm == evenWords && high.Imm == oddWords && low.Src == high.Src
}

// Interleave implements target.Target.
func (m *Machine) Interleave(p target.Pair) doubles {
	if m.isSeparated(p) {
		from := m.Def(p[0]).Src
		return doubles{from[0], from[1]}
	}
	if low, high := m.ConstantOf(p[0]), m.ConstantOf(p[1]); low != nil && high != nil {
		var d doubles
		for h := range d {
			d[h] = m.Constant(m.Each(func(i int) uint32 { return [2]*target.Lanes{low, high}[i%2][m.halvesOrder(h*m.Width/2+i/2)] }))
		}
		return d
	}
	return doubles{m.binary(vunpcklps, p[0], p[1]), m.binary(vunpckhps, p[0], p[1])}
}

// Separate implements target.Target.
func (m *Machine) Separate(d doubles) target.Pair {
	return target.Pair{m.binaryImm(vshufps, d[0], d[1], evenWords), m.binaryImm(vshufps, d[0], d[1], oddWords)}
}

// Float64 implements target.Target.
func (m *Machine) Float64(op ir.Op, args [3]target.Pair) target.Pair {
	var x [3]doubles
	for i := range op.Arity() {
		x[i] = m.Interleave(args[i])
	}
	var result doubles
	for h := range result {
		switch {
		case op == ir.OpFNeg:
			result[h] = m.binary(vpxor, x[0][h], m.Splat64(0, signBit))
		case op == ir.OpFAbs:
			result[h] = m.binary(vpand, x[0][h], m.Splat64(math.MaxUint32, signBit-1))
		case op == ir.OpFMA:
			result[h] = m.fma(vfmadd231pd, 0, x[0][h], x[1][h], x[2][h])
		case op.Arity() == 1:
			result[h] = m.unary(vectorForms[op].op+1, x[0][h], vectorForms[op].imm)
		default:
			result[h] = m.binary(vectorForms[op].op+1, x[0][h], x[1][h])
		}
	}
	return m.Separate(result)
}

// Compare64 implements target.Target.
func (m *Machine) Compare64(op ir.Op, a, b target.Pair) mir.Reg {
	x, y := m.Interleave(a), m.Interleave(b)
	var wide doubles
	for h := range wide {
		wide[h] = m.Pure(m.MaskClass, m.instr(vcmppd, x[h], y[h], predicates[op]))
		if m.AVX512 {
			wide[h] = m.unary(vpmovm2q, wide[h], 0)
		}
	}
	return m.VectorMask(m.Separate(wide)[0])
}

// halvesOrder returns the lane whose B64 is number i of the two interleaved vectors.
func (m *Machine) halvesOrder(i int) int {
	h, n := i/(m.Width/2), i%(m.Width/2)
	return n/2*4 + h*2 + n%2
}

// Widen implements target.Target.
func (m *Machine) Widen(op ir.Op, x mir.Reg) target.Pair {
	convert, upper := vcvtps2pd, vextractf128
	if op == ir.OpSToF {
		convert = vcvtdq2pd
	}
	if m.AVX512 {
		upper = vextractf32x8
	}
	x = m.Permute(x, m.Constant(m.Each(func(i int) uint32 { return uint32(m.halvesOrder(i)) })))
	return m.Separate(doubles{m.unary(convert, x, 0), m.unary(convert, m.unary(upper, x, 1), 0)})
}

// Narrow implements target.Target.
func (m *Machine) Narrow(op ir.Op, p target.Pair) mir.Reg {
	d := m.Interleave(p)
	for h, x := range d {
		if op == ir.OpFNarrow {
			d[h] = m.unary(vcvtpd2ps, x, 0)
			continue
		}
		// vminpd gives its second operand for NaN, and too small a value converts to the least integer.
		largest := math.Float64bits(math.MaxInt32)
		d[h] = m.unary(vcvttpd2dq, m.binary(vminpd, x, m.Splat64(uint32(largest), uint32(largest>>32))), 0)
	}
	var order target.Lanes
	for i := range m.Width {
		order[m.halvesOrder(i)] = uint32(i)
	}
	x := m.Permute(m.binaryImm(m.insertHalf(), d[0], d[1], 1), m.Constant(&order))
	if op == ir.OpFToS {
		x = m.Keep(m.Compare64(ir.OpFEq, p, p), x)
	}
	return x
}

func (m *Machine) insertHalf() mir.Op {
	if m.AVX512 {
		return vinsertf32x8
	}
	return vinsertf128
}
