package vectorize

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// A wave that does subgroup operations is exactly one subgroup, or all that
// there is of one. Its lanes past that are never active.

func (c *compiler) subgroup(in *ir.Instr) {
	switch in.Op {
	case ir.OpBallot:
		lanes := c.within(in.Args[0], true)
		for n, v := range in.Results {
			from := min(n*32/c.Width, len(lanes))
			c.values[v] = uniform(c.laneBits(lanes[from:min(from+32/c.Width, len(lanes))]))
		}
	case ir.OpShuffle:
		c.define(in.Result(), c.shuffle(c.fill(ir.OpOr, c.words(in.Args[0], 0)), c.words(in.Args[1], 0)))
	case ir.OpReduce:
		r := in.Reduction()
		x := c.fill(r.Op, c.words(in.Args[0], 0))
		for part := 0; int(r.Cluster) > c.wave.size && part < len(x); part++ {
			x[part] = c.Binary(r.Op, x[part], c.Splat(r.Op.Identity())) // absent lanes turn a sum of -0 into 0
		}
		c.define(in.Result(), vectors(c.reduce(r.Op, x, min(int(r.Cluster), c.wave.size))))
	case ir.OpScan, ir.OpScanExclusive:
		op := in.Reduction().Op
		c.define(in.Result(), vectors(c.scan(op, c.fill(op, c.words(in.Args[0], 0)), c.wave.size, in.Op == ir.OpScanExclusive)))
	}
	// A result that is uniform over the workgroup stays in a register for later
	// segments, by when the slots and the memory that it comes from may have changed.
	for _, v := range in.Results {
		if w := c.word(v, 0, 0); c.used[v] && c.group.Uniform(v) && !w.isConstant() {
			c.Anchor(max(w.vec, w.base))
		}
	}
}

func vectors(regs []mir.Reg) []word {
	words := make([]word, len(regs))
	for part, r := range regs {
		words[part] = inVector(r)
	}
	return words
}

// fill returns words with the identity of op in the inactive lanes.
func (c *compiler) fill(op ir.Op, words []word) []mir.Reg {
	x := make([]mir.Reg, len(words))
	for part, w := range words {
		x[part] = c.vector(c.blend(c.active[part], w, constant(op.Identity())))
	}
	return x
}

// rearrange returns in each lane of a part the lane of x that from names, or other if there is none.
func (c *compiler) rearrange(x []mir.Reg, part int, other func() mir.Reg, from func(lane int) int) mir.Reg {
	var want target.Choices
	for i := range c.Width {
		if n := from(part*c.Width + i); n >= 0 && n < len(x)*c.Width {
			want[i] = target.Choice{From: x[n/c.Width], Lane: n % c.Width}
		} else {
			want[i] = target.Choice{From: other(), Lane: i}
		}
	}
	return c.Pick(want)
}

// reduce is the butterfly of ir.OpReduce. Parts that it makes equal share their instructions.
func (c *compiler) reduce(op ir.Op, x []mir.Reg, cluster int) []mir.Reg {
	for d := cluster / 2; d > 0; d /= 2 {
		next := make([]mir.Reg, len(x))
		for part := range x {
			partner := c.rearrange(x, part, nil, func(lane int) int { return lane ^ d })
			next[part] = c.Binary(op, min(x[part], partner), max(x[part], partner))
		}
		x = next
	}
	return x
}

// reduceWave returns op of the active lanes of words, in lane 0 at least.
func (c *compiler) reduceWave(op ir.Op, words []word) mir.Reg {
	return c.reduce(op, c.fill(op, words), c.wave.size)[0]
}

// scan is ir.OpScan over the first size lanes, or ir.OpScanExclusive.
func (c *compiler) scan(op ir.Op, x []mir.Reg, size int, exclusive bool) []mir.Reg {
	identity := func() mir.Reg { return c.Splat(op.Identity()) }
	for d := 1; d < size; d *= 2 {
		next := make([]mir.Reg, len(x))
		for part := range x {
			next[part] = x[part]
			if untouched := d - part*c.Width; untouched < c.Width {
				before := c.rearrange(x, part, identity, func(lane int) int { return lane - d })
				next[part] = c.Binary(op, before, x[part])
				if op == ir.OpFAdd && untouched > 0 { // adding 0 would change -0
					next[part] = c.BlendBits(1<<untouched-1, x[part], next[part])
				}
			}
		}
		x = next
	}
	if !exclusive {
		return x
	}
	shifted := make([]mir.Reg, len(x))
	for part := range x {
		shifted[part] = c.rearrange(x, part, identity, func(lane int) int { return lane - 1 })
	}
	return shifted
}

// shuffle returns in each lane the lane of x that lanes names, or zero.
func (c *compiler) shuffle(x []mir.Reg, lanes []word) []word {
	zero := func() mir.Reg { return c.Splat(0) }
	var table mir.Mem
	if len(x) > c.Width && slices.ContainsFunc(lanes, func(w word) bool { return !w.isConstant() }) {
		// A load for each lane is less work than a permute of each part.
		table = c.stage(4 * c.Width * (len(x) + 1))
		for n, r := range append(slices.Clip(x), zero()) {
			c.Store(table.Plus(int32(4*c.Width*n)), r)
		}
	}
	return c.eachPart(func(part int) word {
		index := lanes[part]
		if index.isConstant() {
			return inVector(c.rearrange(x, part, zero, func(lane int) int { return int(int32(index.offset(lane % c.Width))) }))
		}
		if table.Kind != mir.NoMem {
			return c.loadIndexed(table, c.binary(ir.OpUMin, index, constant(uint32(len(x)*c.Width))))
		}
		var result word
		source := c.binary(ir.OpShr, index, constant(uint32(bits.TrailingZeros(uint(c.Width)))))
		for n, r := range x {
			result = c.blend(c.compare(ir.OpEq, source, constant(uint32(n))), inVector(c.Permute(r, c.vector(index))), result)
		}
		return result
	})
}

// loadIndexed returns in each lane the word of table that index names.
func (c *compiler) loadIndexed(table mir.Mem, index word) word {
	at := func(lane int) mir.Mem { return table.Indexed(c.InRegister(c.extract(index, lane)), 2) }
	if index.isScalar() {
		return inVector(c.LoadBroadcast(at(0)))
	}
	return inVector(c.LoadEach(c.AllLanes, 4, at))
}
