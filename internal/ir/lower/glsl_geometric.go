package lower

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// geometric returns the parts of a function that takes whole vectors or
// matrices of the scalar type t, or nil if op works on each component alone.
func (l *lowerer) geometric(op spirv.GLSLOp, t *typ, x, y, z []ir.Value) []ir.Value {
	b, m := l.b, l.math()
	each := func(part func(i int) ir.Value) []ir.Value { return collect(len(x), part) }
	switch op {
	case spirv.GLSLLength:
		return []ir.Value{l.length(t, x)}
	case spirv.GLSLDistance:
		return []ir.Value{l.length(t, each(func(i int) ir.Value { return l.fsub(t, x[i], y[i]) }))}
	case spirv.GLSLNormalize:
		if len(x) == 1 {
			return []ir.Value{m.Sign(x[0])}
		}
		scale := m.InverseSqrt(l.dot(t, x, x))
		return each(func(i int) ir.Value { return l.fmul(t, x[i], scale) })
	case spirv.GLSLCross:
		return each(func(i int) ir.Value {
			j, k := (i+1)%3, (i+2)%3
			return l.crossTerm(t, x[j], y[k], y[j], x[k])
		})
	case spirv.GLSLFaceForward:
		facing := b.Op(ir.OpFLt, l.dot(t, z, y), m.Float(x[0], 0))
		return each(func(i int) ir.Value { return l.choose(facing, x[i], l.fneg(t, x[i])) })
	case spirv.GLSLReflect:
		scale := l.fmul(t, l.dot(t, y, x), m.Float(x[0], -2))
		return each(func(i int) ir.Value { return l.mulAdd(t, scale, y[i], x[i]) })
	case spirv.GLSLRefract:
		return l.refract(t, x, y, l.round(t, z[0])) // eta may have another width
	case spirv.GLSLDeterminant:
		minors := l.newMinors(t, x)
		return []ir.Value{minors.of(minors.all, minors.all)}
	case spirv.GLSLMatrixInverse:
		return l.newMinors(t, x).inverse()
	}
	return nil
}

func collect(n int, part func(i int) ir.Value) []ir.Value {
	parts := make([]ir.Value, n)
	for i := range parts {
		parts[i] = part(i)
	}
	return parts
}

func (l *lowerer) length(t *typ, x []ir.Value) ir.Value {
	if len(x) == 1 {
		return l.b.Op(ir.OpFAbs, x[0])
	}
	return l.b.Op(ir.OpSqrt, l.dot(t, x, x))
}

// crossTerm returns a×b − c×d. It is never fused, so that equal products
// cancel: the cross product of a vector with itself is zero.
func (l *lowerer) crossTerm(t *typ, a, b, c, d ir.Value) ir.Value {
	return l.fsub(t, l.fmul(t, a, b), l.fmul(t, c, d))
}

func (l *lowerer) refract(t *typ, incident, normal []ir.Value, eta ir.Value) []ir.Value {
	zero, one := l.math().Float(eta, 0), l.math().Float(eta, 1)
	cosine := l.dot(t, normal, incident)
	k := l.mulAdd(t, l.fmul(t, eta, eta), l.mulAdd(t, cosine, cosine, l.fneg(t, one)), one)
	scale := l.fneg(t, l.mulAdd(t, eta, cosine, l.b.Op(ir.OpSqrt, k)))
	reflected := l.b.Op(ir.OpFLt, k, zero)
	return collect(len(normal), func(i int) ir.Value {
		return l.choose(reflected, zero, l.mulAdd(t, scale, normal[i], l.fmul(t, eta, incident[i])))
	})
}

// minors computes the minors of a square matrix by Laplace expansion, each once.
// Rows and columns are sets of bits.
type minors struct {
	*lowerer
	t     *typ
	parts []ir.Value
	n     int
	all   uint
	known [16][16]ir.Value
}

func (l *lowerer) newMinors(t *typ, parts []ir.Value) *minors {
	n := 2
	for n*n < len(parts) {
		n++
	}
	return &minors{lowerer: l, t: t, parts: parts, n: n, all: 1<<n - 1}
}

func (m *minors) of(rows, columns uint) ir.Value {
	column, others := m.parts[m.n*bits.TrailingZeros(columns):], columns&(columns-1)
	if others == 0 {
		return column[bits.TrailingZeros(rows)]
	}
	if m.known[rows][columns] != 0 {
		return m.known[rows][columns]
	}
	var factors, cofactors []ir.Value
	for row := range m.n {
		if rows>>row&1 != 0 {
			factors, cofactors = append(factors, column[row]), append(cofactors, m.of(rows&^(1<<row), others))
		}
	}
	sum := m.crossTerm(m.t, factors[0], cofactors[0], factors[1], cofactors[1])
	for i := 2; i < len(factors); i++ {
		sum = m.mulAdd(m.t, m.alternate(factors[i], i), cofactors[i], sum)
	}
	m.known[rows][columns] = sum
	return sum
}

// alternate returns x×(−1)^n.
func (m *minors) alternate(x ir.Value, n int) ir.Value {
	if n%2 == 0 {
		return x
	}
	return m.fneg(m.t, x)
}

// inverse returns the adjugate over the determinant.
func (m *minors) inverse() []ir.Value {
	determinant := m.of(m.all, m.all)
	scale := m.fdiv(m.t, m.math().Float(determinant, 1), determinant)
	if m.options.Check {
		scale = m.taint(scale, m.b.Op(ir.OpFEq, determinant, m.math().Float(determinant, 0)), "the inverse of a singular matrix")
	}
	return collect(len(m.parts), func(i int) ir.Value {
		column, row := i/m.n, i%m.n
		return m.fmul(m.t, m.of(m.all&^(1<<column), m.all&^(1<<row)), m.alternate(scale, row+column))
	})
}
