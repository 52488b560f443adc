package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

const (
	// maxParts is the most vectors that are interleaved by choice. More of them
	// hide latency and share scalar work, but need registers and compile time.
	maxParts = 4
	// maxInterleaved bounds instructions times parts.
	maxInterleaved = 3000
	// minChain is the length of a chain of dependent float operations whose latency is worth hiding.
	minChain = 12
	// maxDivergence is the deepest nest of varying branches in which four parts pay. Each level
	// holds masks for each part, and they soon fill the registers.
	maxDivergence = 4
)

// waveSize chooses how many of n invocations run instrs together.
func (c *compiler) waveSize(instrs []*ir.Instr, n int) int {
	contents := c.contents(instrs...)
	if c.oneWave {
		return ceilPowerOfTwo(n)
	}
	if contents.subgroup || contents.waits {
		return min(int(c.f.SubgroupSize), ceilPowerOfTwo(n))
	}
	parts := maxParts
	if !contents.loops && c.longestChain(instrs) < minChain {
		parts = 32 / c.Width // the processor overlaps one wave with the next by itself
	}
	parts = min(parts, c.partsForRows(instrs))
	live := c.pressure(instrs)
	switch {
	case live > c.Registers+c.Registers/2:
		parts, live = 2, 0 // most of it is in memory anyway
	case contents.filters && !contents.loops:
		parts, live = 2, 0 // one would wait for each tap's address in turn, and four would spill those addresses
	case contents.loops && c.divergence(instrs) > maxDivergence:
		parts = min(parts, 2)
	}
	for parts > 1 && (parts*live > c.Registers+c.Registers/4 || parts*contents.size > maxInterleaved) {
		parts /= 2
	}
	size := min(parts*c.Width, ceilPowerOfTwo(n))
	for size > c.Width && n%size != 0 && (n > size || n <= size*3/4) {
		size /= 2
	}
	return size
}

// divergence returns the depth to which instrs nest branches on varying conditions.
func (c *compiler) divergence(instrs []*ir.Instr) (deepest int) {
	for _, in := range instrs {
		if in.Op.IsConstruct() {
			depth := max(c.divergence(in.Body), c.divergence(in.Else))
			if in.Op == ir.OpIf && !c.group.Uniform(in.Args[0]) {
				depth++
			}
			deepest = max(deepest, depth)
		}
	}
	return deepest
}

// longestChain returns the most float operations of instrs that depend on each other.
func (c *compiler) longestChain(instrs []*ir.Instr) (longest int) {
	lengths := c.notes.cleared(c.f)
	ir.Walk(instrs, func(in *ir.Instr) {
		if in.Op.IsFloat() {
			var n int32
			for _, v := range in.Args {
				n = max(n, lengths.get(v))
			}
			lengths.set(in.Result(), n+1)
			longest = max(longest, int(n+1))
		}
	})
	return longest
}

// partsForRows limits the wave where a loop has each lane read its own row of a
// matrix. Rows tend to lie a power of two apart, so they compete for one set of the
// cache, and the lines of many evict each other. Reading ahead needs each line less often.
func (c *compiler) partsForRows(instrs []*ir.Instr) int {
	parts := MaxLanes / c.Width
	ir.Walk(instrs, func(loop *ir.Instr) {
		if loop.Op != ir.OpLoop || c.contents(loop.Body...).loops {
			return
		}
		walks := c.findWalks(loop)
		ir.Walk(loop.Body, func(in *ir.Instr) {
			switch {
			case slices.ContainsFunc(walks, func(w walk) bool { return w.load == in }):
				parts = min(parts, maxWalkers/c.Width)
			case in.Op == ir.OpLoad && in.Access.Space == ir.Buffer && c.spread(in.Args[ir.ArgIndex], maxSpreadDepth) >= minRowLength:
				parts = 1
			}
		})
	})
	return parts
}

const (
	// minRowLength is the least distance, in elements, that counts as another row.
	minRowLength = 256
	// maxWalkers is the most lanes that read ahead together, by choice.
	maxWalkers     = 32
	maxSpreadDepth = 6
)

// spread estimates how much v grows from one lane to the next.
func (c *compiler) spread(v ir.Value, depth int) uint64 {
	def := c.f.Def(v)
	switch {
	case def.Op == ir.OpBuiltin && ir.Builtin(def.Imm) <= ir.LocalX:
		return 1
	case depth == 0 || c.group.Uniform(v) || !isLinear(def.Op) && (def.Op < ir.OpUMin || def.Op > ir.OpSMax):
		return 0
	}
	spread := max(c.spread(def.Args[0], depth-1), c.spread(def.Args[1], depth-1))
	switch factor, known := c.f.Constant(def.Args[1]); {
	case def.Op != ir.OpMul && def.Op != ir.OpShl:
	case !known:
		spread *= minRowLength
	case def.Op == ir.OpMul:
		spread *= factor
	default:
		spread <<= factor & 31
	}
	return min(spread, minRowLength)
}

// pressure estimates the vector registers that one part needs where it matters:
// in the innermost loops, or else anywhere.
func (c *compiler) pressure(instrs []*ir.Instr) int {
	most := 0
	ir.Walk(instrs, func(in *ir.Instr) {
		if in.Op == ir.OpLoop && !c.contents(in.Body...).loops {
			most = max(most, c.mostLive(in.Body, in.Params), 1)
		}
	})
	if most == 0 {
		return c.mostLive(instrs, nil)
	}
	return most
}

// mostLive returns the most varying data that is live at once in body. What
// comes from outside does not count, since it can be read from memory.
func (c *compiler) mostLive(body []*ir.Instr, params []ir.Value) int {
	const dead, alive = 1, 2 // of the values that count
	states := c.notes.cleared(c.f)
	for _, v := range params {
		states.set(v, dead)
	}
	order := make([]*ir.Instr, 0, c.contents(body...).size)
	ir.Walk(body, func(in *ir.Instr) {
		order = append(order, in)
		for _, v := range in.Results {
			if !c.group.Uniform(v) && !(c.steering[v] && isInteger(in.Op)) {
				states.set(v, dead)
			}
		}
	})
	live, most := 0, 0
	for i := len(order) - 1; i >= 0; i-- {
		for _, v := range order[i].Results {
			if states.get(v) == alive {
				live -= c.halves(v)
			}
		}
		for _, v := range order[i].Args {
			if states.get(v) == dead && !c.group.Uniform(v) {
				states.set(v, alive)
				live += c.halves(v)
			}
		}
		most = max(most, live)
	}
	return most
}
