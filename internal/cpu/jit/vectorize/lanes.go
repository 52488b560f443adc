package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// This file has what scatters and atomics need to work one lane at a time.

// lane numbers a lane of the wave: a constant, plus a register in a loop.
type lane struct {
	reg mir.Reg
	n   int
}

// of returns the lane's word in an array.
func (l lane) of(array mir.Mem) mir.Mem { return array.Indexed(l.reg, 2).Plus(int32(4 * l.n)) }

// stage reserves size bytes that last until the end of the instruction.
func (c *compiler) stage(size int) mir.Mem {
	c.temporary += int32(size)
	return field(c.kernel.staging + c.temporary - int32(size))
}

// extract returns one lane of w.
func (c *compiler) extract(w word, lane int) target.Operand {
	if w.isAffine() {
		return c.scalar(c.lane(w, lane))
	}
	return target.R(c.Extract(w.vec, lane))
}

// eachLane builds body for each lane of masks in order, and gives it that lane
// of each operand. Constant masks are unrolled if unroll is set. A loop reads
// the operands from copies in memory.
func (c *compiler) eachLane(masks []mask, operands [][]word, unroll bool, body func(l lane, operands []target.Operand)) {
	if allConstant(masks) && (unroll || c.wave.size == 1) {
		scalars := make([]target.Operand, len(operands))
		for part, m := range masks {
			for i := range eachBit(m.bits) {
				for n, words := range operands {
					scalars[n] = c.extract(words[part], i)
				}
				body(lane{n: part*c.Width + i}, scalars)
			}
		}
		return
	}

	before := c.temporary
	read := c.stageLanes(operands)
	c.eachChunk(masks, func(first int, set target.Operand) {
		c.eachSetBit(set, func(i mir.Reg) { body(lane{i, first}, read(lane{i, first})) })
	})
	c.temporary = before
}

// stageLanes copies operands to memory, and returns what reads a lane of each.
func (c *compiler) stageLanes(operands [][]word) (read func(l lane) []target.Operand) {
	uniform, arrays := make([]target.Operand, len(operands)), make([]mir.Mem, len(operands))
	for n, words := range operands {
		if isUniform(words) {
			uniform[n] = c.scalar(words[0])
			continue
		}
		arrays[n] = c.stage(4 * c.Width * len(words))
		for part, w := range words {
			c.Store(arrays[n].Plus(int32(4*c.Width*part)), c.vector(w))
		}
	}
	return func(l lane) []target.Operand {
		scalars := slices.Clone(uniform)
		for n, array := range arrays {
			if array.Kind != mir.NoMem {
				scalars[n] = target.R(c.LoadScalar(l.of(array), 4))
			}
		}
		return scalars
	}
}

// chunkLanes is how many lanes have their bits in one scalar.
const chunkLanes = 32

// eachChunk calls use with the bits of masks, from the lane first on.
func (c *compiler) eachChunk(masks []mask, use func(first int, set target.Operand)) {
	for n, chunk := range slices.Collect(slices.Chunk(masks, chunkLanes/c.Width)) {
		use(n*chunkLanes, c.scalar(c.laneBits(chunk)))
	}
}

func (c *compiler) eachSetBit(set target.Operand, body func(position mir.Reg)) {
	head, done, left := c.NewLabel(), c.NewLabel(), c.Variable(mir.Scalar)
	c.Branch(test(ir.OpEq, set, target.I(0)), done)
	c.Assign(left, set)
	c.Loop(head, func() {
		c.Bind(left)
		body(c.LowestBit(left))
		c.Update(left, func() mir.Reg { return c.WithoutLowestBit(left) })
		c.Branch(test(ir.OpNe, target.R(left), target.I(0)), head)
	})
	c.Place(done)
}
