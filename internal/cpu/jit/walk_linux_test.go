package jit

import (
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

// walkCase is a kernel whose lanes each go along a row, as those do that the
// JIT reads ahead for. Rows may be ragged, clamped, left early or written on the
// way, and often run off the end of their memory or wrap round to its start.
type walkCase struct {
	accessCase
	self, region ir.Value
	hash         ir.Var // of all that a lane has read
	writes       bool
}

func newWalkCase(seed uint64) (*ir.Func, [][]byte) {
	r := rand.New(rand.NewPCG(seed, 8))
	shape := pick(r, [3]uint32{8, 1, 1}, [3]uint32{21, 1, 1}, [3]uint32{64, 1, 1}, [3]uint32{100, 1, 1}, [3]uint32{8, 8, 1}, [3]uint32{16, 4, 1})
	f := ir.NewFunc("walk", shape, pick[uint32](r, 8, 32, 64))
	c := &walkCase{self: f.Builtin(ir.LocalIndex), hash: f.NewVar(ir.B32), writes: r.IntN(6) == 0}
	c.accessCase = accessCase{Builder: ir.NewBuilder(f), r: r, count: pick(r, 1, 1, 2), size: pick[uint32](r, 20, 1024, 4096, 16384)}
	c.access = ir.Access{Space: pick(r, ir.Buffer, ir.Buffer, ir.Workgroup), Size: 4, Stride: pick(r, 4, 4*uint32(c.count)), Disp: pick[uint32](r, 0, 0, 4, 60)}
	for range local - 1 {
		f.AddRegion(ir.Region{})
	}
	f.AddRegion(ir.Region{Space: ir.Workgroup, Size: c.size})
	f.Regions[other].Size = 4 * tableWords
	c.region = c.U32(subject)
	switch {
	case c.access.Space == ir.Workgroup:
		c.region = c.U32(local)
		c.copy(true)
		c.barrier()
	case !c.writes && r.IntN(3) == 0:
		c.makeUniformBuffer()
	}

	for range pick(r, 1, 1, 2) {
		c.walk()
	}
	c.Store(ir.Access{Size: 4, Stride: 4}, ir.Address{Region: c.U32(output), Index: c.self, Offset: c.U32(0)}, c.Get(c.hash))
	f.Body = c.Body

	words := func(n uint32, limit uint32) []byte {
		list := make([]uint32, n)
		for i := range list {
			list[i] = r.Uint32N(limit)
		}
		return wordBytes(list)
	}
	n := uint32(f.Invocations())
	return f, [][]byte{
		numbers: wordBytes(c.numbers), enabled: words(n, pick(r, c.size/16, c.size/4)), output: make([]byte, 4*n),
		subject: words(c.size/4, 1<<32-1), other: words(tableWords, 1<<32-1),
	}
}

// walk builds a loop along the rows, inside one that starts it again.
func (c *walkCase) walk() {
	const ownPitch = 64 // longer than any walk
	r := c.r
	first := pick(r, c.word(enabled, c.self), c.Op(ir.OpAdd, c.Op(ir.OpMul, c.expression(0).v, c.uniform().v), c.uniform().v))
	switch {
	case c.writes:
		first = c.Op(ir.OpMul, c.self, c.U32(ownPitch))
	case r.IntN(8) == 0:
		first = c.Op(ir.OpSub, first, c.U32(5))
	}
	ragged := c.Op(ir.OpAnd, pick(r, c.self, c.word(enabled, c.self)), c.U32(15))
	length := c.Op(ir.OpUMin, pick(r, c.uniform().v, ragged, c.Op(ir.OpAdd, ragged, c.uniform().v)), c.U32(30))
	bound := pick(r, c.Op(ir.OpMul, c.uniform().v, c.U32(8)), c.Op(ir.OpAdd, first, ragged))

	// The counter starts at zero or in the row, and may meet an end that all rows share.
	step := c.U32(4 * uint32(c.count) / c.access.Stride)
	start := pick(r, c.U32(0), first)
	end := c.Op(ir.OpAdd, start, c.Op(ir.OpMul, length, step))
	if start == first && !c.writes && r.IntN(2) == 0 {
		first = c.Op(ir.OpAdd, c.Op(ir.OpMul, c.self, c.U32(pick[uint32](r, 4, 5))), c.Op(ir.OpAnd, c.uniform().v, c.U32(63)))
		start, end = first, c.U32(4*uint32(c.F.Invocations())+20)
	}
	c.If(pick(r, c.Bool(true), c.Op(ir.OpNe, ragged, c.U32(3)), c.Op(ir.OpULt, c.self, c.uniform().v)), func() {
		c.repeat(c.U32(0), c.U32(pick[uint32](r, 1, 1, 2)), c.U32(1), func(outer *ir.Instr, _ ir.Value) {
			c.repeat(start, end, step, func(loop *ir.Instr, counter ir.Value) {
				for range pick(r, 1, 1, 2, 5) {
					if start == first {
						c.visit(ir.Address{Region: c.region, Index: counter, Offset: c.U32(0)}, bound, step)
					} else if r.IntN(3) > 0 || c.writes {
						c.visit(ir.Address{Region: c.region, Index: c.Op(ir.OpAdd, first, counter), Offset: c.U32(0)}, bound, step)
					} else {
						c.visit(ir.Address{Region: c.region, Index: first, Offset: c.Op(ir.OpMul, counter, c.U32(c.access.Stride))}, bound, step)
					}
					c.distract(pick(r, loop, loop, outer))
				}
			})
		})
	}, nil)
}

func (c *walkCase) repeat(start, end, step ir.Value, body func(loop *ir.Instr, counter ir.Value)) {
	counter := c.F.NewVar(ir.B32)
	c.Set(counter, start)
	c.Loop(func(loop *ir.Instr) {
		c.If(c.Op(ir.OpULt, c.Get(counter), end), nil, func() { c.Exit(loop) })
		body(loop, c.Get(counter))
		c.Set(counter, c.Op(ir.OpAdd, c.Get(counter), step))
	})
}

func (c *walkCase) mix(x ir.Value) {
	c.Set(c.hash, c.Op(ir.OpAdd, c.Op(ir.OpMul, c.Get(c.hash), c.U32(31)), x))
}

// visit reads one place of a row, and may write the next.
func (c *walkCase) visit(at ir.Address, bound, step ir.Value) {
	if !c.writes {
		at.Index = pick(c.r, at.Index, at.Index, at.Index, c.Op(ir.OpUMin, at.Index, bound), c.Op(ir.OpUMin, bound, at.Index))
	}
	c.Site = c.F.AddSite(ir.Site{})
	for _, x := range c.Load(c.access, at, c.count) {
		if c.r.IntN(4) == 0 {
			x = c.lookUp(x)
		}
		c.mix(x)
	}
	if c.writes {
		at.Index, c.Site = c.Op(ir.OpAdd, at.Index, step), c.F.AddSite(ir.Site{})
		c.Store(c.access, at, c.Get(c.hash))
	}
}

// distract may have some lanes leave a loop or part for a while, or have all of them talk.
func (c *walkCase) distract(loop *ir.Instr) {
	some := func(mask uint32) ir.Value { return c.Op(ir.OpEq, c.Op(ir.OpAnd, c.Get(c.hash), c.U32(mask)), c.U32(1)) }
	switch c.r.IntN(12) {
	case 0, 1, 2:
		c.If(some(15), func() { c.Exit(loop) }, nil)
	case 3:
		c.If(some(1), func() { c.mix(c.lookUp(c.Get(c.hash))) }, nil)
	case 4:
		sum := ir.Reduction{Op: ir.OpAdd, Cluster: c.F.SubgroupSize}
		c.mix(c.AddResult(c.Emit(ir.OpReduce, sum.Imm(), c.Get(c.hash)), ir.B32))
	}
}

func TestWalksMatchTheInterpreter(t *testing.T) {
	compareWithInterpreter(t, newWalkCase, *accessCount/2)
}
