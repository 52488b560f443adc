package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// access is a memory operation that is being compiled.
//
// It has several paths, which meet at done with their results in phis: some for
// addresses that are affine or turn out to be so at run time, one for any
// addresses, and the host's, for when a bounds check fails.
type access struct {
	in *ir.Instr
	ir.Access
	bytes         int // that each lane touches
	index, offset []word
	presumed      bool // their regular form rests on premises

	start mir.Mem
	size  target.Operand
	// owned memory is this thread's and has guards around it, so it is harmless
	// to read beside the active lanes, and to write back what was read.
	owned  bool
	locked bool // other threads may be updating the same memory

	results [][]mir.Reg // phis for each word of each result, by part
	done    mir.Label
	slow    mir.Label // of a host's path that is yet to be emitted, or zero
	mayFail bool      // there is a host's path
}

func (c *compiler) newAccess(in *ir.Instr, elements int) *access {
	c.Forget()
	a := &access{
		in: in, Access: *in.Access, bytes: elements * int(in.Access.Size), done: c.NewLabel(),
		index: c.steeringWords(in.Args[ir.ArgIndex]), offset: c.steeringWords(in.Args[ir.ArgOffset]),
	}
	if a.Stride == 0 {
		clear(a.index)
	}
	if c.wave.ragged {
		a.Flags &^= ir.InBounds
	}
	return a
}

func (a *access) checked() bool { return a.Flags&ir.InBounds == 0 }

// distrust has the access checked after all, as code will touch a little more
// than was proved to be in bounds. The guards allow that in owned memory.
func (a *access) distrust() {
	if !a.owned {
		a.Flags &^= ir.InBounds
	}
}

// hasOnePath reports, once the checks are made, whether the access is straight-line code.
func (a *access) hasOnePath() bool { return !a.mayFail && allAffine(a.index) && allAffine(a.offset) }

// isUniform reports whether the whole wave has one address.
func (a *access) isUniform() bool { return isUniform(a.index) && isUniform(a.offset) }

func isUniform(words []word) bool {
	return words[0].isScalar() && !slices.ContainsFunc(words, func(w word) bool { return w != words[0] })
}

// expect makes the phis of the results. class gives the register file of each part of a result.
func (c *compiler) expect(a *access, class func(v ir.Value, part int) mir.Class) {
	for _, v := range a.in.Results {
		for range c.halves(v) {
			regs := make([]mir.Reg, c.wave.parts)
			for part := range regs {
				regs[part] = c.Phi(class(v, part))
			}
			a.results = append(a.results, regs)
		}
	}
}

// failure returns the label of the host's path.
func (c *compiler) failure(a *access) mir.Label {
	if a.slow == 0 {
		a.slow, a.mayFail = c.NewLabel(), true
	}
	return a.slow
}

// placeFailure emits the host's path. It comes right after the last check, so
// that it keeps no operand alive for longer than the fast path does.
func (c *compiler) placeFailure(a *access) {
	if a.slow != 0 {
		c.Cold(a.slow, func() {
			if (c.f.Robust || a.Flags&ir.Discardable != 0) && a.in.Op != ir.OpAtomic && a.Flags&ir.Atomic == 0 && a.Space != ir.Private {
				c.robustAccess(a)
				return
			}
			c.callHost(a.in, nil, a.results)
			c.Jump(a.done)
		})
		a.slow = 0
	}
}

// deliver ends a path with the words of its results, in the order of a.results.
// A word that is the zero word was not computed, as no lane of its part is active.
func (c *compiler) deliver(a *access, words [][]word) {
	sources := make([]target.Operand, 0, len(words)*c.wave.parts)
	for n, regs := range a.results {
		for part, r := range regs {
			if c.Class(r) == mir.Scalar {
				sources = append(sources, c.scalar(words[n][part]))
			} else {
				sources = append(sources, target.R(c.vector(words[n][part])))
			}
		}
	}
	for _, regs := range a.results {
		for _, r := range regs {
			c.Assign(r, sources[0])
			sources = sources[1:]
		}
	}
	c.Jump(a.done)
}

// join is where the paths meet. It returns the words of the results.
func (c *compiler) join(a *access) [][]word {
	c.placeFailure(a)
	c.Place(a.done)
	words := make([][]word, len(a.results))
	for n, regs := range a.results {
		words[n] = c.eachPart(func(part int) word {
			if c.Bind(regs[part]); c.Class(regs[part]) == mir.Scalar {
				return word{base: regs[part]}
			}
			return inVector(regs[part])
		})
	}
	return words
}

// access compiles a load, a store or an atomic. If its lanes may be in different
// regions, a loop serves those of one region at a time.
func (c *compiler) access(in *ir.Instr) {
	compile := [...]func(*ir.Instr){c.load, c.store, c.atomic}[in.Op-ir.OpLoad]
	region := in.Args[ir.ArgRegion]
	regions := c.steeringWords(region)
	if isUniform(regions) {
		compile(in)
		return
	}
	entry, held := c.active, c.values[region]
	head, done, left, results := c.NewLabel(), c.NewLabel(), c.newMasks(c.Phi), c.newCells(in.Results, c.Variable)
	c.zero(results)
	c.assign(nil, nil, left...)
	c.Loop(head, func() {
		c.activate(left, entry)
		id := word{base: c.first(c.reduceWave(ir.OpUMax, regions))}
		others := make([]mask, len(regions))
		for part, waiting := range c.active {
			same := c.compare(ir.OpEq, regions[part], id)
			c.active[part], others[part] = c.and(waiting, same), c.and(waiting, c.not(same))
		}
		c.values[region] = uniform(id)
		compile(in)
		c.merge(results, in.Results, c.active)
		c.active = others
		c.branchOnLanes(others, false, done)
		c.assign(nil, nil, left...)
		c.Jump(head)
	})
	c.Place(done)
	c.bind(results)
	c.active, c.values[region] = entry, held
}

// findRegion sets where the access's region lies.
func (c *compiler) findRegion(a *access) {
	id := c.steeringWords(a.in.Args[ir.ArgRegion])[0]
	if id.isNumber() && int64(id.add) < int64(len(c.f.Regions)) {
		if r := c.f.Regions[id.add]; r.Space == ir.Workgroup {
			a.start, a.size, a.owned = field(int32(c.kernel.Regions[id.add].Offset)), target.I(int32(r.Size)), true
			return
		}
		descriptor := field(int32(c.kernel.Descriptors) + int32(id.add)*abi.DescriptorSize)
		a.start = mir.At(c.Fixed(mir.Scalar, descriptor.Plus(abi.RegionBase)), 0)
		a.size = target.R(c.Fixed(mir.Scalar, descriptor.Plus(abi.RegionSize)))
		return
	}
	a.Flags &^= ir.InBounds
	// The top bit of the number picks a table, and the rest index it.
	number := c.scalar(id)
	which := c.Scalar(ir.OpMul, 4, target.R(c.Scalar(ir.OpShr, 4, number, target.I(31))), target.I(abi.TableSize))
	tables := field(abi.Regions).Indexed(which, 0)
	index := c.Scalar(ir.OpAnd, 4, number, target.I(int32(ir.FirstAllocation-1)))
	entry := c.Scalar(ir.OpUMin, 4, target.R(index), target.R(c.FixedScalar(tables.Plus(abi.TableLast))))
	table := mir.At(c.FixedScalar(tables.Plus(abi.TableFirst)), 0)
	descriptor := table.Indexed(c.Scalar(ir.OpMul, 8, target.R(entry), target.I(abi.DescriptorSize)), 0)
	a.start = mir.At(c.FixedScalar(descriptor.Plus(abi.RegionBase)), 0)
	a.size = target.R(c.FixedScalar(descriptor.Plus(abi.RegionSize)))
}

// eachPath calls use with the placements of each path that the access needs.
// use must end in a jump to done.
func (c *compiler) eachPath(a *access, use func(places []placement)) {
	if places, ok := c.checkedAffine(a, use); ok {
		use(places)
		return
	}
	if irregular, ok := c.regularPath(a, use); ok {
		// Rows may be narrow or odd, and then it is not so rare.
		c.Cold(irregular, func() { c.varyingPaths(a, a.presumed, use) })
	} else {
		c.varyingPaths(a, true, use)
	}
}

// isFilter reports whether in loads a texel and its neighbour, which the next lane likely takes too.
func isFilter(in *ir.Instr) bool {
	return in.Op == ir.OpLoad && in.Access.Class == ir.ClassImage && len(in.Results)*int(in.Access.Size) > int(in.Access.Stride)
}

// varyingPaths is eachPath for addresses in vectors, with or without guesses.
func (c *compiler) varyingPaths(a *access, guess bool, use func(places []placement)) {
	switch {
	case !guess || !c.guessable(a):
	case a.in.Op == ir.OpLoad && a.Size <= 4 && (a.bytes == int(a.Size) || isFilter(a.in)) && a.Stride == uint32(a.Size) && isUniform(a.offset):
		for windows := 1; windows <= 2; windows++ {
			c.attempt(func(wrong mir.Label) { c.deliver(a, c.loadNearby(a, windows, wrong)) })
		}
	case !isFilter(a.in):
		c.attempt(func(wrong mir.Label) { use(c.guessConsecutive(a, wrong)) })
	}
	use(c.scattered(a))
}

// checkedAffine returns the placements of an access whose addresses are affine, after checking them.
// If useOther is not nil, it may be given a path of its own, as by eachPath.
func (c *compiler) checkedAffine(a *access, useOther func(places []placement)) ([]placement, bool) {
	// Inactive lanes often stray from a workgroup array, as in "if (t >= d) x = a[t-d]".
	// The guards allow that, once the active lanes have been checked one by one. They
	// stray from a buffer along a stencil's edges, where the host would be too slow.
	var stray mir.Label
	places, ok := c.placeAffine(a, c.active, func() mir.Label {
		if (a.owned || a.canLoadByLane()) && !allConstant(c.active) && stray == 0 {
			stray = c.NewLabel()
		}
		if stray != 0 {
			return stray
		}
		return c.failure(a)
	})
	if !ok {
		return nil, false
	}
	if stray == 0 {
		c.placeFailure(a)
		return places, true
	}
	inside := c.NewLabel()
	c.Cold(stray, func() {
		switch {
		case !a.owned:
			c.eachResult(a, func(at mir.Mem, _ [2]target.Operand) mir.Reg { return c.LoadScalar(at, a.Size) })
		case places[0].strays:
			addresses, shift := c.addresses(a)
			c.confine(a, addresses, shift)
			c.Jump(inside)
		case useOther != nil:
			useOther(c.confined(a))
		default:
			c.Jump(c.failure(a))
		}
	})
	c.placeFailure(a)
	c.Place(inside)
	return places, true
}

// canLoadByLane reports whether a is a load that eachResult can do. That leaves
// inactive lanes arbitrary, where a uniform result is due too, and the upper bits
// of a narrow one are taken to be zero.
func (a *access) canLoadByLane() bool {
	return a.in.Op == ir.OpLoad && len(a.in.Results) == 1 && a.Size >= 4 && a.variesInEachPart()
}

// variesInEachPart reports whether no part is known to have one address for all its lanes.
func (a *access) variesInEachPart() bool {
	for part := range a.index {
		if a.index[part].isScalar() && a.offset[part].isScalar() {
			return false
		}
	}
	return true
}
