package check

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// matrix is transfer for an operation on fragments, in the subgroup that starts at lane first.
func (s *poisonState) matrix(w *interp.Wave, in *ir.Instr, first uint32, lanes []uint32) {
	size, base := int(s.f.SubgroupSize), uint32(w.Base())
	result := s.spread(in, first, lanes, func(_ int, v ir.Value, lane uint32) poison { return s.get(v, base+lane) })
	for _, lane := range lanes {
		for i, v := range in.Results {
			p := result[i*size+int(lane-first)]
			if in.Op == ir.OpMatMul {
				p = p.smear(ir.B32)
			}
			s.set(w, v, base+lane, p)
		}
	}
}

// spread returns, for each element of the result, what get gives for all the elements that it depends on.
func (s *poisonState) spread(in *ir.Instr, first uint32, lanes []uint32, get func(operand int, v ir.Value, lane uint32) poison) []poison {
	size := int(s.f.SubgroupSize)
	elements := func(operand int, fragment []ir.Value, shape ir.Shape, transposed bool) []poison {
		all := make([]poison, len(fragment)*size)
		for _, lane := range lanes {
			for i, v := range fragment {
				all[i*size+int(lane-first)] = get(operand, v, lane)
			}
		}
		if clear(all[shape.Elements():]); transposed {
			ir.TransposeElements(all, slices.Clone(all), shape)
		}
		return all
	}
	if in.Op == ir.OpTranspose {
		return elements(0, in.Args, in.Shape(), true)
	}
	p, operands := in.Product(), s.f.Operands(in)
	rows, columns := make([]poison, p.M), make([]poison, p.N)
	for e, x := range elements(0, operands[0], p.Shapes()[0], p.Factors[0].Transposed)[:p.M*p.K] {
		rows[e%p.M] = rows[e%p.M].or(x)
	}
	for e, x := range elements(1, operands[1], p.Shapes()[1], p.Factors[1].Transposed)[:p.K*p.N] {
		columns[e/p.K] = columns[e/p.K].or(x)
	}
	result := elements(2, operands[2], in.Shape(), false)
	for e, x := range result[:p.M*p.N] {
		result[e] = x.or(rows[e%p.M]).or(columns[e/p.M])
	}
	return result
}

// markProduct is markOverflow for a product of matrices. Its operands have passed on their marks already.
func (s *overflowState) markProduct(w *interp.Wave, in *ir.Instr) {
	const infinite, notANumber = 1, 2
	factors, size, base := in.Product().Factors, s.f.SubgroupSize, uint32(w.Base())
	formats := [3]ir.Format{factors[0].Format, factors[1].Format, ir.Float32}
	classify := func(operand int, v ir.Value, lane uint32) (p poison) {
		if x := float64(math.Float32frombits(formats[operand].Widen(uint32(w.Get(v, lane))))); math.IsNaN(x) {
			p.bits = notANumber
		} else if math.IsInf(x, 0) {
			p.bits = infinite
		}
		return p
	}
	for first, lanes := range clusters(w.Lanes(), size) {
		var operands []poison
		for _, lane := range lanes {
			for i, v := range in.Results {
				result := classify(2, v, lane).bits
				if result == 0 || s.get(v, base+lane).bits != 0 {
					continue
				}
				if operands == nil {
					operands = s.spread(in, first, lanes, classify)
				}
				switch given := operands[uint32(i)*size+lane-first].bits; {
				case given == 0:
					s.set(w, v, base+lane, poison{ir.B32.Mask(), origin{value: v, address: uint32(overflows)}})
				case given == infinite && result == notANumber:
					s.set(w, v, base+lane, poison{ir.B32.Mask(), origin{value: v, address: uint32(cancelsInfinities)}})
				}
			}
		}
	}
}
