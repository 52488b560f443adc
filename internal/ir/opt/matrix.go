package opt

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// absorbTransposes has a product take a factor from before its transposition. An
// engine lays the factors out anew in any case, and may want just that order.
//
//	v3, v4 = transpose 2x4 v1, v2
//	v9 = matmul 2x2x4 f16 f16 v5, v6, v3, v4, v7   =>   v9 = matmul 2x2x4 f16 f16.t v5, v6, v1, v2, v7
func (s *simplifier) absorbTransposes(in *ir.Instr) {
	p, fragments := in.Product(), s.F.Operands(in)
	for i := range p.Factors {
		def := s.F.Def(fragments[i][0])
		if def.Op == ir.OpTranspose && def.Shape().Transposed() == p.Shapes()[i] && slices.Equal(def.Results, fragments[i]) {
			copy(fragments[i], def.Args)
			p.Factors[i].Transposed = !p.Factors[i].Transposed
		}
	}
	in.Imm = p.Imm()
}
