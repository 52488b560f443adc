package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// matrix is transfer for an operation on fragments, in the subgroup that starts at lane first.
func (s *poisonState) matrix(w *interp.Wave, in *ir.Instr, first uint32, lanes []uint32) {
	size, base := int(s.f.SubgroupSize), uint32(w.Base())+first
	elements := func(fragment []ir.Value, shape ir.Shape, transposed bool) []poison {
		all := make([]poison, len(fragment)*size)
		for _, lane := range lanes {
			for i, v := range fragment {
				all[i*size+int(lane-first)] = s.get(v, base+lane-first)
			}
		}
		if clear(all[shape.Elements():]); transposed {
			ir.TransposeElements(all, slices.Clone(all), shape)
		}
		return all
	}
	var result []poison
	if in.Op == ir.OpTranspose {
		result = elements(in.Args, in.Shape(), true)
	} else {
		p, operands := in.Product(), s.f.Operands(in)
		rows, columns := make([]poison, p.M), make([]poison, p.N)
		for e, x := range elements(operands[0], p.Shapes()[0], p.Factors[0].Transposed)[:p.M*p.K] {
			rows[e%p.M] = rows[e%p.M].or(x)
		}
		for e, x := range elements(operands[1], p.Shapes()[1], p.Factors[1].Transposed)[:p.K*p.N] {
			columns[e/p.K] = columns[e/p.K].or(x)
		}
		result = elements(operands[2], in.Shape(), false)
		for e, x := range result[:p.M*p.N] {
			result[e] = x.or(rows[e%p.M]).or(columns[e/p.M]).smear(ir.B32)
		}
	}
	for _, lane := range lanes {
		for i, v := range in.Results {
			s.set(w, v, base+lane-first, result[i*size+int(lane-first)])
		}
	}
}
