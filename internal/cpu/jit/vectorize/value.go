package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// value is how an ir.Value is held. Each list has an entry for each part, or,
// for a uniform value, a single entry that is the same in all lanes, active or not.
type value struct {
	words  [2][]word    // the low words, and the high words of a B64
	masks  []mask       // of a Bool
	test   *target.Test // of a uniform Bool, in place of masks
	lookup *lookup      // another way to get a B32, if there is one
}

func uniform(w word) *value { return &value{words: [2][]word{{w}}} }

func partOf[T any](list []T, part int) T { return list[min(part, len(list)-1)] }

// halves returns the number of words in v.
func (c *compiler) halves(v ir.Value) int {
	if c.f.Type(v) == ir.B64 {
		return 2
	}
	return 1
}

// parts returns the length of the lists in the value of v.
func (c *compiler) parts(v ir.Value) int {
	if c.shape.Uniform(v) {
		return 1
	}
	return c.wave.parts
}

// word returns the low or high word of v in a part.
func (c *compiler) word(v ir.Value, half, part int) word {
	if x := c.values[v]; x != nil {
		return partOf(x.words[half], part)
	}
	switch def := c.f.Def(v); def.Op {
	case ir.OpConst:
		return constant(uint32(def.Imm >> (32 * half)))
	case ir.OpBuiltin:
		return partOf(c.builtin(ir.Builtin(def.Imm)).words[0], part)
	}
	return inVector(c.FixedLoad(c.slot(v, half, part)))
}

// words returns the low or high word of v in every part.
func (c *compiler) words(v ir.Value, half int) []word {
	return c.eachPart(func(part int) word { return c.word(v, half, part) })
}

func (c *compiler) eachPart(compute func(part int) word) []word {
	words := make([]word, c.wave.parts)
	for part := range words {
		words[part] = compute(part)
	}
	return words
}

// steeringWords is words, with a uniform v as a scalar.
func (c *compiler) steeringWords(v ir.Value) []word {
	words := c.words(v, 0)
	for part, w := range words {
		if w.vec != 0 && c.shape.Uniform(v) {
			words[part] = word{base: c.first(w.vec)}
		}
	}
	return words
}

// mask returns the Bool v in a part.
func (c *compiler) mask(v ir.Value, part int) mask {
	switch x := c.values[v]; {
	case x != nil && x.test != nil:
		m := c.compare(x.test.Op, operandWord(x.test.A), operandWord(x.test.B))
		if x.test.Not {
			return c.not(m)
		}
		return m
	case x != nil:
		return partOf(x.masks, part)
	}
	if bits, known := c.f.Constant(v); known {
		return mask{bits: uint32(bits) * c.AllLanes}
	}
	return c.inMask(c.VectorMask(c.FixedLoad(c.slot(v, 0, part))))
}

func operandWord(x target.Operand) word { return word{base: x.Reg, add: uint32(x.Imm)} }

// testOf returns the Bool v if it is a comparison of scalars.
func (c *compiler) testOf(v ir.Value) *target.Test {
	if x := c.values[v]; x != nil {
		return x.test
	}
	return nil
}

// branch goes to the label if the uniform Bool cond equals want.
func (c *compiler) branch(cond ir.Value, want bool, to mir.Label) {
	switch t := c.testOf(cond); {
	case t == nil:
		c.branchOnLanes([]mask{c.mask(cond, 0)}, want, to)
	case want:
		c.Branch(*t, to)
	default:
		c.Branch(t.Negated(), to)
	}
}

// define sets v to words that were computed for each part, of which only the
// first lane counts if v is uniform.
func (c *compiler) define(v ir.Value, halves ...[]word) {
	x := new(value)
	for half, words := range halves {
		if c.shape.Uniform(v) {
			words = []word{c.settle(v, c.firstLane(words[0]))}
		}
		x.words[half] = words
	}
	c.values[v] = x
}

// settle moves a word of the uniform v to a scalar register, if it is needed there.
func (c *compiler) settle(v ir.Value, w word) word {
	if w.vec != 0 && c.steering[v] {
		return word{base: c.first(w.vec)}
	}
	return w
}

// cell holds a parameter or a result of a construct: a register for each half of each part.
type cell struct {
	v    ir.Value
	regs []mir.Reg
	// interleaved says that the two registers of a part hold float64, and not its halves.
	interleaved bool
}

// newCell returns a cell of phis or of variables.
func (c *compiler) newCell(v ir.Value, newRegister func(mir.Class) mir.Reg) cell {
	class := mir.Vector
	switch {
	case c.f.Type(v) == ir.Bool:
		class = c.MaskClass
	case c.shape.Uniform(v) && c.steering[v]:
		class = mir.Scalar
	}
	regs := make([]mir.Reg, c.halves(v)*c.parts(v))
	for i := range regs {
		regs[i] = newRegister(class)
	}
	return cell{v: v, regs: regs}
}

func (c *compiler) newCells(values []ir.Value, newRegister func(mir.Class) mir.Reg) []cell {
	cells := make([]cell, len(values))
	for i, v := range values {
		cells[i] = c.newCell(v, newRegister)
	}
	return cells
}

// newParams returns the phis of a loop. A float64 that is computed in each trip stays
// interleaved, as shuffling it would take longer than the arithmetic.
func (c *compiler) newParams(loop *ir.Instr) []cell {
	cells, repeats := c.newCells(loop.Params, c.Phi), c.constructs[loop].repeats
	for i, p := range cells {
		cells[i].interleaved = c.f.Type(p.v) == ir.B64 && c.Class(p.regs[0]) == mir.Vector && len(repeats) > 0 && c.f.Def(repeats[0].Args[i]).Op.IsFloat()
	}
	return cells
}

// source returns what register i of a cell gets of the value from.
func (c *compiler) source(to cell, i int, from ir.Value) target.Operand {
	parts := len(to.regs) / c.halves(to.v)
	half, part := i/parts, i%parts
	switch {
	case c.f.Type(from) == ir.Bool:
		return target.R(c.maskRegister(c.mask(from, part)))
	case to.interleaved:
		return target.R(c.Interleave(c.pair(from, part))[half])
	case c.Class(to.regs[i]) == mir.Scalar:
		return c.scalar(c.word(from, half, part))
	}
	return target.R(c.vector(c.word(from, half, part)))
}

// assign gives cells the values from, in all lanes and all at once, and then
// phis the masks. A jump must follow.
func (c *compiler) assign(cells []cell, from []ir.Value, phis ...mir.Reg) {
	var targets []mir.Reg
	var sources []target.Operand
	for n, to := range cells {
		for i, r := range to.regs {
			targets, sources = append(targets, r), append(sources, c.source(to, i, from[n]))
		}
	}
	for part, r := range phis {
		targets, sources = append(targets, r), append(sources, target.R(c.maskRegister(c.active[part])))
	}
	for i, x := range sources {
		if x.Reg != 0 && x.Reg != targets[i] && c.IsPhi(x.Reg) {
			sources[i].Reg = c.Copy(x.Reg) // it may be one of the targets
		}
	}
	for i, r := range targets {
		c.Assign(r, sources[i])
	}
}

// merge gives cells of variables the values from in the given lanes.
func (c *compiler) merge(cells []cell, from []ir.Value, lanes []mask) {
	for n, to := range cells {
		for i, r := range to.regs {
			x, active := c.source(to, i, from[n]), lanes[i%c.wave.parts]
			switch {
			case c.shape.Uniform(to.v):
				c.Assign(r, x)
			case active.bits == 0:
			case c.f.Type(to.v) == ir.Bool:
				set, clear := c.and(active, c.inMask(x.Reg)), c.not(active)
				c.Update(r, func() mir.Reg { return c.maskRegister(c.or(set, c.and(c.inMask(r), clear))) })
			default:
				c.Update(r, func() mir.Reg { return c.vector(c.blend(active, inVector(x.Reg), inVector(r))) })
			}
		}
	}
}

// zero gives cells of variables a first value.
func (c *compiler) zero(cells []cell) {
	for _, to := range cells {
		for _, r := range to.regs {
			switch c.Class(r) {
			case mir.Scalar:
				c.Assign(r, target.I(0))
			case mir.Vector:
				c.Move(r, c.Splat(0))
			case mir.Mask:
				c.Move(r, c.ConstantMask(0))
			}
		}
	}
}

// bind makes each cell the value that it stands for.
func (c *compiler) bind(cells []cell) {
	for _, from := range cells {
		if from.regs == nil {
			continue
		}
		x := new(value)
		parts := len(from.regs) / c.halves(from.v)
		for i, r := range from.regs {
			c.Bind(r)
			switch {
			case c.f.Type(from.v) == ir.Bool:
				x.masks = append(x.masks, c.inMask(r))
			case c.Class(r) == mir.Scalar:
				x.words[i/parts] = append(x.words[i/parts], word{base: r, align: c.alignment(from.v, 5)})
			default:
				x.words[i/parts] = append(x.words[i/parts], inVector(r))
			}
		}
		for part := 0; from.interleaved && part < parts; part++ {
			p := c.Separate([2]mir.Reg{from.regs[part], from.regs[parts+part]})
			x.words[0][part], x.words[1][part] = inVector(p[0]), inVector(p[1])
		}
		c.values[from.v] = x
	}
}
