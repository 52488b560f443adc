package vectorize

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// This file handles addresses that are not affine, as far as the compiler can tell.

// addresses returns where each lane of a is: at a.start + Disp + address<<shift.
// Unless the access is in bounds they saturate, so that none wraps back into the region.
func (c *compiler) addresses(a *access) (addresses []word, shift int) {
	if bits.OnesCount32(a.Stride) == 1 && a.Stride <= 8 && isUniform(a.offset) && a.offset[0] == (word{}) && a.Space != ir.Private {
		return a.index, bits.TrailingZeros32(a.Stride)
	}
	const limit = ir.MaxRegionSize
	return c.eachPart(func(part int) word {
		index, offset := a.index[part], a.offset[part]
		if !a.checked() {
			return c.binary(ir.OpAdd, c.binary(ir.OpMul, index, constant(a.Stride)), offset)
		}
		if index == constant(0) {
			return offset
		}
		if a.Stride > 1 {
			index = c.binary(ir.OpMul, c.binary(ir.OpUMin, index, constant(limit/a.Stride+1)), constant(a.Stride))
		}
		if offset == constant(0) {
			return index
		}
		return c.binary(ir.OpAdd, c.binary(ir.OpUMin, index, constant(limit)), c.binary(ir.OpUMin, offset, constant(limit)))
	}), 0
}

// confine returns addresses with zero in the inactive lanes, except that a scalar
// stays one, and goes to the host unless they are all inside the region.
func (c *compiler) confine(a *access, addresses []word, shift int) []word {
	safe := c.eachPart(func(part int) word {
		if w := addresses[part]; !w.isScalar() {
			return c.blend(c.active[part], w, word{})
		}
		return addresses[part]
	})
	reach := int64(a.Disp) + int64(a.bytes)
	switch {
	case !a.checked():
		return safe
	case reach > ir.MaxRegionSize:
		c.Jump(c.failure(a))
		return safe
	case isUniform(safe) && safe[0] == word{}:
		c.Branch(test(ir.OpULt, a.size, c.scalar(constant(uint32(reach)))), c.failure(a))
		return safe
	}
	last := c.binary(ir.OpSar, c.binary(ir.OpSub, operandWord(a.size), constant(uint32(reach))), constant(uint32(shift)))
	count := c.binary(ir.OpSMax, c.binary(ir.OpAdd, last, constant(1)), word{})
	if isUniform(safe) {
		c.Branch(test(ir.OpULe, c.scalar(count), c.scalar(safe[0])), c.failure(a))
		return safe
	}
	var largest word
	for _, w := range safe {
		largest = c.binary(ir.OpUMax, w, largest)
	}
	c.branchOnLanes([]mask{c.compare(ir.OpULe, count, largest)}, true, c.failure(a))
	return safe
}

// scattered checks any addresses, and returns their placements.
func (c *compiler) scattered(a *access) []placement {
	places := c.confined(a)
	c.placeFailure(a)
	return places
}

// confined is scattered, without the code for a failed check.
func (c *compiler) confined(a *access) []placement {
	addresses, shift := c.addresses(a)
	addresses = c.confine(a, addresses, shift)
	places, start := make([]placement, len(addresses)), a.start.Plus(int32(a.Disp&ir.MaxRegionSize))
	for part, w := range addresses {
		places[part] = placement{lanes: c.active[part].bits, start: start, scattered: true, address: w, shift: shift}
	}
	return places
}

// laneAddress returns the address of a lane of any placement.
func (c *compiler) laneAddress(p *placement, lane int) mir.Mem {
	if !p.scattered {
		return p.at(lane)
	}
	return p.start.Indexed(c.InRegister(c.extract(p.address, lane)), p.shift)
}

// guessable reports whether an address that is not affine is worth testing at
// run time for being so, and would then be placeable. One that was just read
// from memory seldom is so.
func (c *compiler) guessable(a *access) bool {
	inVectors := func(words []word) bool { return !slices.ContainsFunc(words, word.isAffine) }
	inReach := a.Disp <= maxReach && (!isUniform(a.offset) || c.summandOf(&a.offset[0], 0).inReach(1))
	return inReach && c.wave.size >= c.Width && (inVectors(a.index) && a.Stride <= 16 || inVectors(a.offset)) &&
		(a.Flags&ir.Clustered != 0 || !c.isErratic(a.in.Args[ir.ArgIndex]) && !c.isErratic(a.in.Args[ir.ArgOffset]))
}

// isErratic reports whether v comes, by arithmetic alone, from memory or from another iteration.
func (c *compiler) isErratic(v ir.Value) bool { return c.erratic[v] && !c.shape.Uniform(v) }

func (c *compiler) laneNumbers() word { return c.lanes(func(i int) uint32 { return uint32(i) }) }

// guess is an access rewritten to have a single varying term, which advances
// by step from one lane to the next if the elements are consecutive.
type guess struct {
	access
	term []word
	step uint32
}

func (c *compiler) newGuess(a *access) *guess {
	g := &guess{access: *a, term: a.index, step: max(1, uint32(a.bytes)/max(a.Stride, 1))}
	g.Flags &^= ir.InBounds // lane 0 may be inactive
	if !isUniform(a.offset) {
		g.term, _ = c.addresses(a)
		g.Stride, g.step, g.offset = 1, uint32(a.bytes), make([]word, len(a.offset))
	}
	return g
}

// consecutive returns the placements of elements in a row that have, in the given lane of
// each part, the element that the access has there, and each lane's distance from
// their first. It goes to wrong unless they are in bounds.
func (c *compiler) consecutive(g *guess, anchor int, wrong mir.Label) (places []placement, distances []word) {
	g.index, distances = make([]word, len(g.term)), make([]word, len(g.term))
	for part, w := range g.term {
		x := c.vector(w)
		first := c.binary(ir.OpSub, inVector(c.BroadcastLane(x, anchor)), constant(uint32(anchor)*g.step))
		distances[part] = c.binary(ir.OpSub, inVector(x), first)
		g.index[part] = c.lanes(func(i int) uint32 { return uint32(i-anchor) * g.step })
		g.index[part].base = c.Extract(x, anchor)
	}
	whole := slices.Repeat([]mask{{bits: c.AllLanes}}, len(g.term))
	places, _ = c.placeAffine(&g.access, whole, func() mir.Label { return wrong })
	return places, distances
}

// require goes to wrong unless each active lane is at most limit.
func (c *compiler) require(words []word, limit uint32, wrong mir.Label) {
	var union word
	for part, w := range words {
		union = c.binary(ir.OpOr, c.blend(c.active[part], w, word{}), union)
	}
	c.branchOnLanes([]mask{c.compare(ir.OpNe, c.binary(ir.OpAnd, union, constant(^limit)), word{})}, true, wrong)
}

// guessConsecutive returns the placements of an access whose lanes are
// consecutive at run time, and goes to wrong if they are not.
func (c *compiler) guessConsecutive(a *access, wrong mir.Label) []placement {
	g := c.newGuess(a)
	places, distances := c.consecutive(g, 0, wrong)
	steps := c.binary(ir.OpMul, c.laneNumbers(), constant(g.step))
	c.require(c.eachPart(func(part int) word { return c.binary(ir.OpXor, distances[part], steps) }), 0, wrong)
	return places
}

// loadNearby loads elements that are within a vector's length after lane 0's, as
// they are when an index is clamped or scaled. With two windows they may also
// be that near before the last lane's, as when a part straddles two rows.
func (c *compiler) loadNearby(a *access, windows int, wrong mir.Label) [][]word {
	g, perWord := c.newGuess(a), 4/uint32(a.Size)
	g.bytes, g.step = 4+a.bytes-int(a.Size), perWord
	limit := uint32(c.Width)*perWord - 1
	places, distances := c.consecutive(g, 0, wrong)
	var ends []placement
	var back []word
	if windows == 1 {
		c.require(distances, limit, wrong)
	} else {
		ends, back = c.consecutive(g, c.Width-1, wrong)
		c.require(c.eachPart(func(part int) word { return c.binary(ir.OpUMin, distances[part], back[part]) }), limit, wrong)
	}
	results := make([][]word, len(a.in.Results))
	for k := range results {
		load := func(p *placement, distance word) word {
			place := c.binary(ir.OpShr, distance, constant(uint32(bits.TrailingZeros32(perWord))))
			w := inVector(c.Permute(c.loadVector(p.at(0).Plus(int32(k)*int32(a.Size))), c.vector(place)))
			if a.Size < 4 { // a shift takes its count modulo 32
				w = c.bytesOf(c.binary(ir.OpShr, w, c.binary(ir.OpMul, distance, constant(8*uint32(a.Size)))), 0, int(a.Size))
			}
			return w
		}
		results[k] = c.eachPart(func(part int) word {
			w := load(&places[part], distances[part])
			if windows == 1 {
				return w
			}
			return c.blend(c.compare(ir.OpULe, distances[part], constant(limit)), w, load(&ends[part], back[part]))
		})
	}
	return results
}

// attempt builds a path that may give up by going to its label, and else must end in a jump.
func (c *compiler) attempt(path func(wrong mir.Label)) {
	wrong := c.NewLabel()
	path(wrong)
	c.Place(wrong)
}
