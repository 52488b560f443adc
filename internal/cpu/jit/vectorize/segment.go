package vectorize

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// wave describes the invocations that run together.
type wave struct {
	size  int  // a power of two; less than a vector if the subgroup or the workgroup is
	parts int  // vectors
	first word // the local index of lane 0
	entry []mask
	// ragged says that some lanes may lie past the workgroup, where nothing proved of inputs holds.
	ragged bool
	locals [ir.GroupX]*value
}

func ceilPowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// waveStart returns the word of first, which holds a multiple of size.
func waveStart(first mir.Reg, size int) word {
	return word{base: first, align: uint8(bits.TrailingZeros(uint(size)))}
}

// segment compiles the loop over the waves of s.
func (c *compiler) segment(s *segment) {
	if len(s.instrs)+len(s.to) == 0 {
		return
	}
	instrs := slices.Concat(s.recomputed, s.instrs)
	for _, v := range s.restored {
		c.values[v] = nil
		c.shape.Assume(v, false)
	}
	n := s.limit.invocations
	size := c.waveSize(instrs, n)
	c.shape.Update(instrs, size)
	c.planTiles(instrs, true)
	to, from := c.planCarries(s)
	c.assumed, c.steady = s.limit.exact, !writesWorkgroupMemory(s.instrs)

	body := func(first word) {
		c.startWave(size, n, first)
		for _, in := range s.recomputed {
			c.instruction(in)
		}
		for i, in := range s.instrs {
			c.run(s.instrs[i : i+1])
			for _, v := range in.Results {
				if _, saved := c.slots[v]; saved {
					c.save([]ir.Value{v}, []ir.Value{v})
				}
			}
		}
		c.save(to, from)
	}
	c.Island(func() {
		if n <= size {
			body(word{})
			return
		}
		done := c.NewLabel()
		c.count(n, size, func(first mir.Reg) {
			w := waveStart(first, size)
			body(w)
			if bound := s.limit.bound; bound != 0 {
				next := c.scalar(c.binary(ir.OpAdd, w, constant(uint32(size))))
				c.Branch(test(ir.OpULe, c.scalar(c.word(bound, 0, 0)), next), done)
			}
		})
		c.Place(done)
	})
	for _, v := range s.released {
		if c.f.Type(v) != ir.B64 {
			c.freeSlots = append(c.freeSlots, c.slots[v])
		}
	}
}

func writesWorkgroupMemory(instrs []*ir.Instr) (writes bool) {
	ir.Walk(instrs, func(in *ir.Instr) {
		writes = writes || (in.Op == ir.OpStore || in.Op == ir.OpAtomic) && in.Access.Space == ir.Workgroup
	})
	return writes
}

// startWave begins code for size lanes from first on, of which those below n exist.
func (c *compiler) startWave(size, n int, first word) {
	c.wave = wave{size: size, parts: max(1, size/c.Width), first: first, ragged: first.base != 0 && n%size != 0}
	c.wave.entry = make([]mask, c.wave.parts)
	c.defineLocals()
	for part := range c.wave.entry {
		lanes := min(size, n) - part*c.Width
		m := mask{bits: 1<<min(max(lanes, 0), c.Width) - 1}
		if c.wave.ragged {
			m = c.and(m, c.compare(ir.OpSLt, c.wave.locals[ir.LocalIndex].words[0][part], constant(uint32(n))))
		}
		c.wave.entry[part] = m
	}
	c.active = c.wave.entry
}

// defineLocals computes the coordinates of each lane. What is not used is removed later.
func (c *compiler) defineLocals() {
	for b := range c.wave.locals {
		c.wave.locals[b] = &value{words: [2][]word{make([]word, c.wave.parts)}}
	}
	size := c.f.Size
	for part := range c.wave.parts {
		index := c.binary(ir.OpAdd, c.wave.first, c.lanes(func(i int) uint32 { return uint32(part*c.Width + i) }))
		x, y, z := index, word{}, word{}
		if size[1]*size[2] > 1 {
			y, x = c.divide(index, size[0])
		}
		if size[2] > 1 {
			z, y = c.divide(y, size[1])
		}
		for b, w := range [...]word{ir.LocalIndex: index, ir.LocalX: x, ir.LocalY: y, ir.LocalZ: z} {
			c.wave.locals[b].words[0][part] = w
		}
	}
	for b, v := range c.wave.locals {
		if c.shape.UniformBuiltin(ir.Builtin(b)) {
			v.words[0] = []word{c.firstLane(v.words[0][0])}
		}
	}
}

// divide returns the quotient and remainder of a small w by d.
func (c *compiler) divide(w word, d uint32) (quotient, remainder word) {
	if bits.OnesCount32(d) == 1 {
		return c.binary(ir.OpShr, w, constant(uint32(bits.TrailingZeros32(d)))), c.binary(ir.OpAnd, w, constant(d-1))
	}
	dividend := w
	if high, _, ok := c.split(w, min(w.align, uint8(bits.TrailingZeros32(d)))); ok && !w.isConstant() {
		dividend = high // the lanes differ only in bits that cannot change the quotient
	}
	quotient = c.binary(ir.OpUMulHi, dividend, constant(uint32(1<<32/uint64(d)+1)))
	return quotient, c.binary(ir.OpSub, w, c.binary(ir.OpMul, quotient, constant(d)))
}

// builtin returns the value of an input.
func (c *compiler) builtin(b ir.Builtin) *value {
	switch {
	case b >= ir.GroupsX:
		return uniform(word{base: c.Fixed(mir.Scalar, field(abi.Groups+8*int32(b-ir.GroupsX)))})
	case b >= ir.GroupX:
		return uniform(word{base: c.Fixed(mir.Scalar, field(abi.Group+8*int32(b-ir.GroupX)))})
	case c.group.UniformBuiltin(b): // an axis of length 1, which is known outside any wave too
		return uniform(constant(0))
	}
	return c.wave.locals[b]
}
