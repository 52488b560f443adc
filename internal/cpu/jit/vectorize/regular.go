package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// Two things commonly turn an index that is nearly always affine into a vector.
// WebGPU clamps every index, and stencils clamp theirs at the edges. And a flat
// id is divided by a width, into a row that is the same for the wave and a
// column that counts up. An index is regular when no clamp changes a lane and
// the wave lies in one row, which a few tests can tell.

// maxRegularDepth bounds the operations between an index and its affine inputs.
const maxRegularDepth = 8

// coordinate is a quotient, a remainder or a counter, and what it is when regular.
type coordinate struct {
	v       ir.Value
	words   []word
	differs mask // in some part
}

// premises are what a regular index rests on, besides its clamps.
type premises struct {
	coordinates []coordinate
	aligned     bool // the operand of a shift or a mask
}

// clamped returns the operands of a minimum or maximum of a varying value and a uniform bound.
func (c *compiler) clamped(def *ir.Instr) (x, bound ir.Value, ok bool) {
	if def.Op < ir.OpUMin || def.Op > ir.OpSMax {
		return 0, 0, false
	}
	x, bound = def.Args[0], def.Args[1]
	if c.shape.Uniform(x) {
		x, bound = bound, x
	}
	return x, bound, c.shape.Uniform(bound)
}

func isLinear(op ir.Op) bool {
	return op == ir.OpAdd || op == ir.OpSub || op == ir.OpMul || op == ir.OpShl
}

func allAffine(words []word) bool {
	return !slices.ContainsFunc(words, func(w word) bool { return !w.isAffine() })
}

// mayBeRegular reports whether v is affine when it is regular, and adds its premises to found. If that is nil, there may be none.
func (c *compiler) mayBeRegular(v ir.Value, depth int, found *premises) bool {
	def := c.f.Def(v)
	switch {
	case c.shape.Uniform(v):
		return true
	case def.Op.IsLeaf():
		return allAffine(c.words(v, 0))
	case c.values[v] == nil || depth == 0: // from a slot, so its operands are gone
		return false
	case allAffine(c.values[v].words[0]):
		return true
	}
	if x, _, ok := c.clamped(def); ok {
		return c.mayBeRegular(x, depth-1, found)
	}
	if isLinear(def.Op) {
		scales := c.shape.Uniform(def.Args[1]) || def.Op == ir.OpMul && c.shape.Uniform(def.Args[0])
		return (scales || def.Op == ir.OpAdd || def.Op == ir.OpSub) &&
			c.mayBeRegular(def.Args[0], depth-1, found) && c.mayBeRegular(def.Args[1], depth-1, found)
	}
	switch divisions := c.divisions[v]; {
	case found == nil:
		return false
	case slices.ContainsFunc(found.coordinates, func(known coordinate) bool { return known.v == v }):
	case def.Op.IsConstruct():
		steps := c.laneSteps(v, maxRegularDepth)
		if steps == nil {
			return false
		}
		found.coordinates = append(found.coordinates, c.counterCoordinate(v, steps))
	case divisions == 0:
		found.aligned = true
		return c.takesBits(def) && c.mayBeRegular(def.Args[0], depth-1, found)
	case c.isErratic(v):
		return false
	default: // only a remainder has more after its division, and only that of the id itself counts up
		found.coordinates = append(found.coordinates, c.newCoordinate(v, def.Op != ir.OpLow && divisions == 1))
	}
	return true
}

func (c *compiler) newCoordinate(v ir.Value, counts bool) coordinate {
	words, k := c.words(v, 0), coordinate{v: v}
	first := c.firstLane(words[0])
	for part, w := range words {
		var steps word
		if counts {
			steps = c.lanes(func(i int) uint32 { return uint32(part*c.Width + i) })
		}
		k.differs = c.or(k.differs, c.and(c.active[part], c.compare(ir.OpNe, w, c.binary(ir.OpAdd, first, steps))))
		k.words = append(k.words, c.binary(ir.OpAdd, operandWord(c.extract(words[0], 0)), steps))
	}
	return k
}

// regular returns v for when it is regular, and goes to irregular if it is not.
func (c *compiler) regular(v ir.Value, coordinates []coordinate, irregular mir.Label) []word {
	def, words := c.f.Def(v), c.steeringWords(v)
	if allAffine(words) {
		return words
	}
	if i := slices.IndexFunc(coordinates, func(k coordinate) bool { return k.v == v }); i >= 0 {
		return coordinates[i].words
	}
	a, b := c.regular(def.Args[0], coordinates, irregular), c.regular(def.Args[1], coordinates, irregular)
	if c.takesBits(def) {
		return c.regularBits(def.Op, a, b[0].add, irregular)
	}
	x, _, isClamp := c.clamped(def)
	if !isClamp || !haveBounds(a) || !haveBounds(b) || isUniform(a) && isUniform(b) {
		return c.eachPart(func(part int) word { return c.binary(def.Op, a[part], b[part]) })
	}
	if x != def.Args[0] {
		a, b = b, a
	}
	order, low, high := ir.OpULe, a, b
	if def.Op >= ir.OpSMin {
		order = ir.OpSLe
	}
	if def.Op == ir.OpUMax || def.Op == ir.OpSMax {
		low, high = high, low
	}
	c.requireOrder(order, low, high, irregular)
	return a
}

// regularPath builds the path for when the address of a is regular, if it can
// be, and returns where that goes when it is not.
func (c *compiler) regularPath(a *access, use func(places []placement)) (irregular mir.Label, ok bool) {
	index, offset := a.in.Args[ir.ArgIndex], a.in.Args[ir.ArgOffset]
	var found premises
	if a.Stride == 0 || allAffine(a.index) && allAffine(a.offset) ||
		!c.mayBeRegular(index, maxRegularDepth, &found) || !c.mayBeRegular(offset, maxRegularDepth, &found) {
		return 0, false
	}
	var differs mask
	coordinates := found.coordinates
	for _, k := range coordinates {
		differs = c.or(differs, k.differs)
	}
	irregular = c.NewLabel()
	c.branchOnLanes([]mask{differs}, true, irregular)
	plain := *a
	plain.index, plain.offset = c.regular(index, coordinates, irregular), c.regular(offset, coordinates, irregular)
	if a.presumed = found.aligned || len(coordinates) > 0; len(coordinates) > 0 {
		plain.Flags &^= ir.InBounds // inactive lanes may be in another row, so these are not their addresses
	}
	places, ok := c.placeAffine(&plain, c.active, func() mir.Label { return irregular })
	if ok {
		use(places)
	} else {
		c.Place(irregular)
	}
	return irregular, ok
}
