package vectorize

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// Two more things hide an affine index, and are presumed away on the regular path.
// A shift or a mask keeps it affine only if its base is aligned, as an offset in a
// push constant nearly always is. And a counter that comes out of a split construct
// is a vector, though the lanes that go on together have mostly left together.

// takesBits reports whether def is a right shift by a constant, or keeps constant bits.
func (c *compiler) takesBits(def *ir.Instr) bool {
	if def.Op != ir.OpShr && def.Op != ir.OpAnd {
		return false
	}
	_, known := c.f.Constant(def.Args[1])
	return known
}

// regularBits returns x shifted right or masked by k, and goes to irregular where that is not affine.
func (c *compiler) regularBits(op ir.Op, x []word, k uint32, irregular mir.Label) []word {
	apply := func(part int) word { return c.binary(op, x[part], constant(k)) }
	if !haveBounds(x) || x[0].base == 0 || slices.ContainsFunc(x, func(w word) bool { return w.base != x[0].base }) {
		return c.eachPart(apply)
	}
	if bits.OnesCount32(x[0].offset(1)-x[0].offset(0)) > 1 { // as in a division by a constant, which is seldom aligned
		return c.eachPart(apply)
	}
	// No carry may pass from the lanes' constants into the bits that op looks at.
	affected, spread := uint8(k&31), uint8(0)
	if op == ir.OpAnd {
		affected = uint8(bits.Len32(k))
	}
	for _, w := range x {
		for i := range c.Width {
			spread = max(spread, uint8(bits.Len32(w.offset(i)^w.offset(0))))
		}
	}
	if need := min(affected, spread, 31); x[0].align < need {
		low := c.scalarOp(ir.OpAnd, x[0].baseOnly(), constant(1<<need-1))
		c.Branch(test(ir.OpNe, c.scalar(low), c.scalar(word{})), irregular)
		x = slices.Clone(x)
		for part := range x {
			x[part].align = need
		}
	}
	if op == ir.OpAnd || x[0].align >= spread || x[0].align < affected {
		return c.eachPart(apply)
	}
	least, _ := c.bounds(ir.OpULt, x, c.active, irregular)
	least.add &^= 1<<affected - 1
	high := c.scalarOp(op, least, constant(k))
	return c.eachPart(func(part int) word {
		return c.binary(ir.OpAdd, high, c.lanes(func(i int) uint32 { return (x[part].offset(i) - least.add) >> affected }))
	})
}

// laneSteps returns the constants by which the lanes of v would differ if no construct were split, or nil.
func (c *compiler) laneSteps(v ir.Value, depth int) []word {
	def := c.f.Def(v)
	switch x := c.values[v]; {
	case c.shape.Uniform(v):
		return make([]word, c.wave.parts)
	case def.Op.IsLeaf() || x != nil && len(x.words[0]) == c.wave.parts && haveBounds(x.words[0]):
		if words := c.words(v, 0); haveBounds(words) {
			return c.eachPart(func(part int) word { return word{add: words[part].add - words[0].add, offsets: words[part].offsets} })
		}
	case depth == 0:
	case def.Op == ir.OpAdd && c.shape.Uniform(def.Args[1]):
		return c.laneSteps(def.Args[0], depth-1)
	case def.Op == ir.OpAdd && c.shape.Uniform(def.Args[0]):
		return c.laneSteps(def.Args[1], depth-1)
	case def.Op.IsConstruct():
		i, isParam := c.param(def, v)
		if exits := c.constructs[def].exits; !isParam && len(exits) > 0 && len(exits) <= 2 {
			first, last := c.laneSteps(exits[0].Args[i], depth-1), c.laneSteps(exits[len(exits)-1].Args[i], depth-1)
			if first != nil && last != nil {
				return first
			}
		} else if isParam && c.step(def, i) != 0 && c.shape.Uniform(c.step(def, i)) {
			return c.laneSteps(def.Args[i], depth-1)
		}
	}
	return nil
}

// counterCoordinate presumes that the active lanes of v differ by just the given steps.
func (c *compiler) counterCoordinate(v ir.Value, steps []word) coordinate {
	words, k := c.words(v, 0), coordinate{v: v}
	starts := c.eachPart(func(part int) word { return c.binary(ir.OpSub, words[part], steps[part]) })
	start := word{base: c.first(c.reduceWave(ir.OpUMax, starts))}
	for part, w := range starts {
		k.differs = c.or(k.differs, c.and(c.active[part], c.compare(ir.OpNe, w, start)))
		k.words = append(k.words, c.binary(ir.OpAdd, start, steps[part]))
	}
	return k
}
