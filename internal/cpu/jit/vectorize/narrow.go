package vectorize

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// writeNarrow stores elements of one or two bytes as vectors of them, and reports whether the addresses allow that.
func (c *compiler) writeNarrow(p *placement, active mask, pieces []word, size int) bool {
	masked, canMask := c.Target.(target.MaskedNarrowStorer)
	canMask = canMask && c.FastMasking
	type span struct {
		window
		want, from target.Choices // each element, and the lane that it belongs to
		lanes      uint32
	}
	var spans []span
	if p.overlaps(int32(size*len(pieces))) || bits.OnesCount32(p.lanes) == 1 {
		return false
	}
	for i := range eachBit(p.lanes) {
		for k, piece := range pieces {
			disp := p.disp[i] + int32(k*size)
			n := slices.IndexFunc(spans, func(s span) bool {
				return s.row == p.rows[i] && disp >= s.disp && int(disp-s.disp) < c.Width*size && int(disp-s.disp)%size == 0
			})
			if n < 0 {
				if n = len(spans); n == max(len(pieces), c.Width/4) {
					return false
				}
				spans = append(spans, span{window: window{p.rows[i], disp}})
			}
			s, position := &spans[n], int(disp-spans[n].disp)/size
			s.want[position], s.from[position].Lane = target.Choice{From: c.vector(piece), Lane: i}, i
			s.lanes |= 1 << position
		}
	}
	if !canMask && (!active.isConstant() || slices.ContainsFunc(spans, func(s span) bool { return s.lanes != c.AllLanes })) {
		return false
	}
	for _, s := range spans {
		if at, m := s.row.start.Plus(s.disp), c.moveMask(active, s.from, s.lanes); c.isFull(m) {
			c.StoreNarrow(at, c.Pick(s.want), size)
		} else {
			masked.StoreNarrowMasked(at, c.maskRegister(m), c.Pick(s.want), size)
		}
	}
	return true
}

// moveMask returns the mask that has, in each of the given lanes, the lane of active that from names.
func (c *compiler) moveMask(active mask, from target.Choices, lanes uint32) mask {
	m, moves := mask{bits: lanes}, false
	if active.isConstant() {
		return m
	}
	for i := range eachBit(lanes) {
		from[i].From, moves = c.MaskVector(active.reg), moves || from[i].Lane != i
	}
	if moves {
		active = mask{c.VectorMask(c.Pick(from)), active.inverted, c.AllLanes}
	}
	return c.and(m, active)
}
