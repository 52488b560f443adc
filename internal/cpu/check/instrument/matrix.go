package instrument

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// matrix gives shadows to the results of an operation on fragments. An element of a
// product depends on a row of A, a column of B and an element of C, and two
// products of integers count how many of those are poison.
func (p *pass) matrix(in *ir.Instr) {
	each := func(fragment []ir.Value, f func(ir.Value) ir.Value) []ir.Value {
		mapped := slices.Clone(fragment)
		for i, v := range fragment {
			mapped[i] = f(v)
		}
		return mapped
	}
	var shadows []ir.Value
	if in.Op == ir.OpTranspose {
		shadows = p.Transpose(in.Shape(), each(in.Args, p.shadow))
	} else {
		flag := func(v ir.Value) ir.Value { return p.with(ir.OpUMin, p.shadow(v), 1) }
		one := func(ir.Value) ir.Value { return p.U32(1) }
		product, operands := in.Product(), p.F.Operands(in)
		product.Factors[0].Format, product.Factors[1].Format = ir.Uint8, ir.Int8
		counts := each(operands[2], flag)
		counts = p.MatMul(product, each(operands[0], flag), each(operands[1], one), counts)
		counts = p.MatMul(product, each(operands[0], one), each(operands[1], flag), counts)
		shadows = each(counts, func(count ir.Value) ir.Value { return p.smear(ir.B32, count) })
	}
	for i, v := range in.Results {
		p.shadows[v] = shadows[i]
	}
}
