package jit

import (
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

// newWalkCase is a kernel whose lanes each go along a row, as those do that the
// JIT reads ahead for. Rows may be ragged, clamped, left early or written on the
// way, and often run off the end of their memory.
func newWalkCase(seed uint64) (*ir.Func, [][]byte) {
	r := rand.New(rand.NewPCG(seed, 8))
	f := ir.NewFunc("walk", pick(r, [3]uint32{8, 1, 1}, [3]uint32{21, 1, 1}, [3]uint32{64, 1, 1}, [3]uint32{8, 8, 1}, [3]uint32{16, 4, 1}), 32)
	c := &accessCase{Builder: ir.NewBuilder(f), r: r, count: pick(r, 1, 1, 2), size: pick[uint32](r, 20, 1024, 4096, 16384)}
	c.access = ir.Access{Space: pick(r, ir.Buffer, ir.Buffer, ir.Workgroup), Size: 4, Stride: pick(r, 4, 4*uint32(c.count)), Disp: pick[uint32](r, 0, 0, 4, 60)}
	for range local - 1 {
		f.AddRegion(ir.Region{})
	}
	f.AddRegion(ir.Region{Space: ir.Workgroup, Size: c.size})
	self, region := f.Builtin(ir.LocalIndex), c.U32(target)
	if c.access.Space == ir.Workgroup {
		region = c.U32(local)
		c.copy(true)
		c.barrier()
	}

	const ownPitch = 64 // longer than any walk
	writes := r.IntN(6) == 0
	first := pick(r, c.word(enabled, self), c.Op(ir.OpAdd, c.Op(ir.OpMul, c.expression(0).v, c.uniform().v), c.uniform().v))
	if writes {
		first = c.Op(ir.OpMul, self, c.U32(ownPitch))
	}
	step := c.U32(4 * uint32(c.count) / c.access.Stride)
	ragged := c.Op(ir.OpAnd, pick(r, self, c.word(enabled, self)), c.U32(15))
	length := c.Op(ir.OpUMin, pick(r, c.uniform().v, ragged, c.Op(ir.OpAdd, ragged, c.uniform().v)), c.U32(30))
	bound, rounds := c.Op(ir.OpMul, c.uniform().v, c.U32(8)), pick[uint32](r, 1, 1, 2)
	hash, trip, round := f.NewVar(ir.B32), f.NewVar(ir.B32), f.NewVar(ir.B32)

	visit := func(loop *ir.Instr) {
		advance := c.Op(ir.OpMul, c.Get(trip), step)
		at := ir.Address{Region: region, Index: c.Op(ir.OpAdd, first, advance), Offset: c.U32(0)}
		switch n := r.IntN(4); {
		case writes:
		case n == 0:
			at.Index = c.Op(ir.OpUMin, at.Index, bound)
		case n == 1:
			at.Index, at.Offset = first, c.Op(ir.OpMul, advance, c.U32(c.access.Stride))
		}
		c.Site = f.AddSite(ir.Site{})
		for _, x := range c.Load(c.access, at, c.count) {
			c.Set(hash, c.Op(ir.OpAdd, c.Op(ir.OpMul, c.Get(hash), c.U32(31)), x))
		}
		if writes {
			at.Index, c.Site = c.Op(ir.OpAdd, at.Index, step), f.AddSite(ir.Site{})
			c.Store(c.access, at, c.Get(hash))
		}
		if r.IntN(4) == 0 {
			c.If(c.Op(ir.OpEq, c.Op(ir.OpAnd, c.Get(hash), c.U32(15)), c.U32(1)), func() { c.Exit(loop) }, nil)
		}
	}
	repeat := func(counter ir.Var, end ir.Value, body func(loop *ir.Instr)) {
		c.Set(counter, c.U32(0))
		c.Loop(func(loop *ir.Instr) {
			c.If(c.Op(ir.OpULt, c.Get(counter), end), nil, func() { c.Exit(loop) })
			body(loop)
			c.Set(counter, c.Op(ir.OpAdd, c.Get(counter), c.U32(1)))
		})
	}
	c.If(pick(r, c.Bool(true), c.Op(ir.OpNe, ragged, c.U32(3)), c.Op(ir.OpULt, self, c.uniform().v)), func() {
		repeat(round, c.U32(rounds), func(*ir.Instr) {
			repeat(trip, length, func(loop *ir.Instr) {
				for range pick(r, 1, 1, 2, 5) {
					visit(loop)
				}
			})
		})
	}, nil)
	c.Store(ir.Access{Size: 4, Stride: 4}, ir.Address{Region: c.U32(output), Index: self, Offset: c.U32(0)}, c.Get(hash))
	f.Body = c.Body

	starts, contents := make([]uint32, f.Invocations()), make([]uint32, c.size/4)
	reach := pick(r, c.size/16, c.size/4)
	for i := range starts {
		starts[i] = r.Uint32N(reach)
	}
	for i := range contents {
		contents[i] = r.Uint32()
	}
	return f, [][]byte{numbers: wordBytes(c.numbers), enabled: wordBytes(starts), output: make([]byte, 4*len(starts)), target: wordBytes(contents), other: nil}
}

func TestWalksMatchTheInterpreter(t *testing.T) {
	compareWithInterpreter(t, newWalkCase, *accessCount/2)
}
