package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/jit/amd64"
	"github.com/lockstep/lockstep/internal/jit/mir"
)

// This file has what scatters and atomics need to work one lane at a time.

// lane numbers a lane of the wave: a constant, plus a register in a loop.
type lane struct {
	reg mir.Reg
	n   int
}

// of returns the lane's word in an array.
func (l lane) of(array mir.Mem) mir.Mem { return array.Indexed(l.reg, 2).Plus(int32(4 * l.n)) }

// staged is a word of each lane where scalar code can read it.
type staged struct {
	array  mir.Mem
	scalar amd64.Operand // in place of the array, if all lanes agree
}

func (c *compiler) stageWords(words []word) staged {
	if isUniform(words) {
		return staged{scalar: c.scalar(words[0])}
	}
	s := staged{array: c.stage(4 * c.Width * len(words))}
	for part, w := range words {
		c.Store(s.array.Plus(int32(4*c.Width*part)), c.vector(w))
	}
	return s
}

func (c *compiler) read(s staged, l lane) amd64.Operand {
	if s.array.Kind == mir.NoMem {
		return s.scalar
	}
	return amd64.R(c.LoadScalar(l.of(s.array), 4))
}

// eachLane builds body for each lane of masks in order, in a loop unless it may unroll.
func (c *compiler) eachLane(masks []mask, unroll bool, body func(lane)) {
	first := 0
	for chunk := range slices.Chunk(masks, 32/c.Width) {
		switch set := c.laneBits(chunk); {
		case set.isNumber() && (unroll || set.add&(set.add-1) == 0):
			for i := range eachBit(set.add) {
				c.Scope(func() { body(lane{n: first + i}) })
			}
		default:
			c.eachSetBit(c.scalar(set), func(i mir.Reg) { body(lane{i, first}) })
		}
		first += 32
	}
}

func (c *compiler) eachSetBit(set amd64.Operand, body func(position mir.Reg)) {
	head, done, left := c.NewLabel(), c.NewLabel(), c.Phi(mir.Scalar)
	c.Scope(func() {
		c.Branch(test(ir.OpEq, set, amd64.I(0)), done)
		c.Assign(left, set)
		c.Loop(head, func() {
			c.Bind(left)
			position, rest := c.LowestBit(left)
			body(position)
			c.Move(left, rest)
			c.Branch(test(ir.OpNe, amd64.R(rest), amd64.I(0)), head)
		})
	})
	c.Place(done)
}
