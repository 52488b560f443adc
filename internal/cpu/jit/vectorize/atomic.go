package vectorize

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// One thread runs a whole workgroup, so only atomics on buffers need a lock.

func (c *compiler) atomic(in *ir.Instr) {
	a := c.newAccess(in, 1)
	v := in.Result()
	c.expect(a, func(ir.Value, int) mir.Class { return mir.Vector })
	c.findRegion(a)
	c.requireAligned(a)
	update := func() {
		if !c.combinedAtomic(a) && !c.vectorAtomic(a) {
			c.laneAtomics(a)
		}
	}
	if t := c.tallyOf(in); t != nil {
		c.placeFailure(a)
		c.attempt(func(shared mir.Label) {
			c.Branch(test(ir.OpEq, target.R(c.Fixed(mir.Scalar, field(t.Private))), target.I(0)), shared)
			update()
		})
	}
	a.locked = a.Space == ir.Buffer
	update()
	c.define(v, c.join(a)...)
}

// requireAligned leaves to the host an address that is misaligned in its region, which is a
// fault, and a buffer that is misaligned itself, where the processor might trap.
func (c *compiler) requireAligned(a *access) {
	low := constant(uint32(a.Size) - 1)
	if !a.owned {
		c.Branch(test(ir.OpNe, target.R(c.Scalar(ir.OpAnd, 4, target.R(a.start.Base), c.scalar(low))), target.I(0)), c.failure(a))
	}
	odd := make([]mask, c.wave.parts)
	for part, offset := range a.offset {
		w := c.binary(ir.OpAdd, offset, constant(a.Disp))
		if a.Stride&low.add != 0 {
			w = c.binary(ir.OpAdd, w, c.binary(ir.OpMul, a.index[part], constant(a.Stride)))
		}
		odd[part] = c.and(c.active[part], c.compare(ir.OpNe, c.binary(ir.OpAnd, w, low), word{}))
	}
	if !allEmpty(odd) {
		c.branchOnLanes(odd, true, c.failure(a))
	}
}

// isAssociative reports whether lanes can combine their operands before applying them.
func isAssociative(kind ir.Op) bool {
	return kind != ir.OpFAdd && kind != ir.Exchange && kind != ir.CompareExchange
}

// combinedAtomic does one atomic for a wave that has one address.
func (c *compiler) combinedAtomic(a *access) bool {
	kind, used := ir.Op(a.in.Imm), c.used[a.in.Result()]
	if !a.isUniform() || a.Size != 4 || !isAssociative(kind) || c.wave.size == 1 {
		return false
	}
	places, ok := c.checkedAffine(a, nil)
	if !ok {
		return false
	}
	p := &places[c.busyPart()]
	operands := c.words(a.in.Args[ir.ArgData], 0)
	var total target.Operand
	if kind == ir.OpAdd && isUniform(operands) {
		total = c.scalar(c.binary(ir.OpMul, c.countActive(), operands[0]))
	} else {
		total = target.R(c.first(c.reduceWave(kind, operands)))
	}
	old := c.modify(a, p.at(p.firstLane()), [2]target.Operand{total}, used)
	results := make([]word, len(operands))
	if used {
		for part, before := range c.scan(kind, c.fill(kind, operands), c.wave.size, true) {
			results[part] = c.binary(kind, word{base: old}, inVector(before))
		}
	}
	c.deliver(a, [][]word{results})
	return true
}

// countActive returns the number of active lanes.
func (c *compiler) countActive() (count word) {
	for chunk := range slices.Chunk(c.active, chunkLanes/c.Width) {
		n := c.laneBits(chunk)
		if n.isNumber() {
			n.add = uint32(bits.OnesCount32(n.add))
		} else {
			n = word{base: c.PopCount(c.scalar(n).Reg)}
		}
		count = c.binary(ir.OpAdd, count, n)
	}
	return count
}

// vectorAtomic loads, combines and stores workgroup memory, where no two lanes of a part share an address.
func (c *compiler) vectorAtomic(a *access) bool {
	kind := ir.Op(a.in.Imm)
	if !a.owned || a.Size != 4 || kind == ir.CompareExchange || !isUniform(a.offset) || a.Stride < 4 || a.Stride > 16 {
		return false
	}
	for _, w := range a.index {
		if w.vec|w.scale != 0 || w.offsets == nil || *w.offsets != *c.laneNumbers().offsets {
			return false
		}
	}
	places, ok := c.checkedAffine(a, nil)
	if !ok {
		return false
	}
	results, all := make([]word, len(places)), c.active
	for part := range places {
		if places[part].lanes == 0 {
			continue
		}
		results[part] = inVector(c.loadWords(a, &places[part], all[part], 1)[0])
		data := c.words(a.in.Args[ir.ArgData], 0)
		if kind != ir.Exchange {
			data[part] = c.binary(kind, results[part], data[part])
		}
		c.active = make([]mask, len(all))
		c.active[part] = all[part]
		c.write(a, slices.Clone(places), [][]word{data}, 4)
	}
	c.active = all
	c.deliver(a, [][]word{results})
	return true
}

// laneAtomics does the atomic of each active lane in turn.
func (c *compiler) laneAtomics(a *access) {
	if (a.locked || a.isUniform()) && c.wave.size > 1 {
		c.collidingAtomics(a)
		return
	}
	c.eachResult(a, func(at mir.Mem, operands [2]target.Operand) mir.Reg {
		return c.modify(a, at, operands, c.used[a.in.Result()])
	})
}

// eachResult is eachElement for an access with one result, which it delivers.
func (c *compiler) eachResult(a *access, compute func(at mir.Mem, operands [2]target.Operand) mir.Reg) {
	outputs := c.stageResult(a)
	c.eachElement(a, c.wave.size <= 32, func(l lane, at mir.Mem, operands [2]target.Operand) {
		c.setResult(a, outputs, l, compute(at, operands))
	})
	c.deliverStaged(a, outputs)
}

// stageResult returns an array for each half of the one result of a.
func (c *compiler) stageResult(a *access) []mir.Mem {
	outputs := make([]mir.Mem, c.halves(a.in.Result()))
	for half := range outputs {
		outputs[half] = c.stage(4 * c.Width * c.wave.parts)
	}
	return outputs
}

func (c *compiler) setResult(a *access, outputs []mir.Mem, l lane, x mir.Reg) {
	for half := 0; half < len(outputs) && c.used[a.in.Result()]; half++ {
		if half > 0 {
			x = c.Scalar(ir.OpShr, 8, target.R(x), target.I(32))
		}
		c.StoreScalar(l.of(outputs[half]), 4, target.R(x))
	}
}

func (c *compiler) deliverStaged(a *access, outputs []mir.Mem) {
	results := make([][]word, len(outputs))
	for half, array := range outputs {
		results[half] = c.eachPart(func(part int) word { return inVector(c.loadVector(array.Plus(int32(4 * c.Width * part)))) })
	}
	c.deliver(a, results)
}

// eachElement checks the addresses of a, and builds body for each active lane with its B32 or B64 operands.
func (c *compiler) eachElement(a *access, unroll bool, body func(l lane, at mir.Mem, operands [2]target.Operand)) {
	words, element := c.elements(a)
	c.eachLane(c.active, words, unroll, func(l lane, scalars []target.Operand) {
		at, operands := element(scalars)
		body(l, at, operands)
	})
}

// elements checks the addresses of a. It returns them, followed by the words of its
// operands, and what makes a place and B32 or B64 operands of one lane of those.
func (c *compiler) elements(a *access) (words [][]word, element func(scalars []target.Operand) (mir.Mem, [2]target.Operand)) {
	places := c.scattered(a)
	words = [][]word{c.eachPart(func(part int) word { return places[part].address })}
	for _, v := range a.in.Args[ir.ArgData:] {
		for half := range c.halves(v) {
			words = append(words, c.words(v, half))
		}
	}
	return words, func(scalars []target.Operand) (at mir.Mem, operands [2]target.Operand) {
		for n, halves := range slices.Collect(slices.Chunk(scalars[1:], int(a.Size+3)/4)) {
			if operands[n] = halves[0]; a.Size == 8 {
				high := c.Scalar(ir.OpShl, 8, halves[1], target.I(32))
				operands[n] = target.R(c.Scalar(ir.OpOr, 8, target.R(high), target.R(c.InRegister(halves[0]))))
			}
		}
		return places[0].start.Indexed(c.InRegister(scalars[0]), places[0].shift), operands
	}
}

// apply returns what the atomic a leaves in place of old.
func (c *compiler) apply(a *access, old mir.Reg, operands [2]target.Operand) target.Operand {
	switch kind, x := ir.Op(a.in.Imm), operands[0]; kind {
	case ir.Exchange:
		return x
	case ir.CompareExchange:
		return target.R(c.Select(target.Test{Op: ir.OpEq, Size: max(a.Size, 4), A: target.R(old), B: operands[1]}, x, target.R(old)))
	case ir.OpFAdd:
		return target.R(c.ScalarFloatAdd(a.Size, old, c.InRegister(x)))
	default:
		return target.R(c.Scalar(kind, a.Size, target.R(old), x))
	}
}

// modify does one atomic, and returns the old value if it is used.
func (c *compiler) modify(a *access, at mir.Mem, operands [2]target.Operand, used bool) mir.Reg {
	kind, x := ir.Op(a.in.Imm), operands[0]
	switch {
	case !used && c.Modify(kind, at, a.Size, x, a.locked):
		return 0
	case !a.locked:
		old := c.LoadScalar(at, a.Size)
		c.StoreScalar(at, a.Size, c.apply(a, old, operands))
		return old
	case kind == ir.OpAdd || kind == ir.Exchange:
		return c.Exchange(at, a.Size, x, kind == ir.OpAdd)
	case kind == ir.CompareExchange:
		return c.CompareSwap(at, a.Size, x, operands[1])
	}

	// Leaving memory alone when nothing changes keeps a contended minimum in every cache.
	head, done, result := c.NewLabel(), c.NewLabel(), c.Variable(mir.Scalar)
	c.Loop(head, func() {
		c.Move(result, c.LoadScalar(at, a.Size))
		old := c.Copy(result)
		next := c.apply(a, old, operands)
		c.Branch(target.Test{Op: ir.OpEq, Size: a.Size, A: target.R(old), B: next}, done)
		c.Branch(target.Test{Op: ir.OpNe, Size: a.Size, A: target.R(old), B: target.R(c.CompareSwap(at, a.Size, next, target.R(old)))}, head)
	})
	c.Place(done)
	c.Bind(result)
	return result
}

// loadIndivisible compiles an atomic load of 8 bytes, which must not go as two words.
func (c *compiler) loadIndivisible(a *access) [][]word {
	c.expect(a, func(ir.Value, int) mir.Class { return mir.Vector })
	c.findRegion(a)
	if !c.shape.Uniform(a.in.Result()) {
		c.eachResult(a, func(at mir.Mem, _ [2]target.Operand) mir.Reg { return c.LoadScalar(at, 8) })
		return c.join(a)
	}
	p := &c.scattered(a)[c.busyPart()]
	x := c.LoadScalar(c.laneAddress(p, p.firstLane()), 8)
	var halves [][]word
	for _, half := range []mir.Reg{c.Scalar(ir.OpOr, 4, target.R(x), target.I(0)), c.Scalar(ir.OpShr, 8, target.R(x), target.I(32))} {
		halves = append(halves, c.eachPart(func(int) word { return word{base: half} }))
	}
	c.deliver(a, halves)
	return c.join(a)
}

// storeIndivisible compiles an atomic store of 8 bytes.
func (c *compiler) storeIndivisible(a *access) {
	c.eachElement(a, false, func(_ lane, at mir.Mem, operands [2]target.Operand) { c.StoreScalar(at, 8, operands[0]) })
	c.join(a)
}
