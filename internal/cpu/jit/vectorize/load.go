package vectorize

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

func (c *compiler) load(in *ir.Instr) {
	a := c.newAccess(in, len(in.Results))
	var words [][]word
	switch {
	case a.Space == ir.Private:
		words = c.loadPrivate(a)
	case a.Size == 8 && a.Flags&ir.Atomic != 0:
		words = c.loadIndivisible(a)
	case c.isMirrored(a):
		words = c.loadMirrored(a)
	default:
		words = c.loadShared(a)
	}
	for _, v := range in.Results {
		x := new(value)
		for half := range c.halves(v) {
			x.words[half], words = words[0], words[1:]
			if c.shape.Uniform(v) {
				w := x.words[half][c.busyPart()]
				if !a.isUniform() || a.Space == ir.Private {
					w = c.firstLane(w) // the wave is one lane
				}
				x.words[half] = []word{c.settle(v, w)}
			}
		}
		c.values[v] = x
	}
}

// busyPart returns the first part that may have an active lane.
func (c *compiler) busyPart() (part int) {
	for c.active[part].bits == 0 {
		part++
	}
	return part
}

// isMirrored reports whether a load is of a fixed place in memory that never changes.
func (c *compiler) isMirrored(a *access) bool {
	_, fixed := c.f.Constant(a.in.Args[ir.ArgRegion])
	constantAddress := a.isUniform() && a.index[0] == word{} && a.offset[0] == word{} && a.Disp < maxReach
	return fixed && constantAddress && a.Flags&ir.Invariant != 0 && a.Size >= 4
}

// loadMirrored reads the host's copy, which is zero where the load is out of
// bounds. That is pure, and so can leave loops; only the fault stays behind.
func (c *compiler) loadMirrored(a *access) [][]word {
	region, _ := c.f.Constant(a.in.Args[ir.ArgRegion])
	if a.checked() {
		c.findRegion(a)
		c.confine(a, a.offset, 0)
		c.join(a)
	}
	var words [][]word
	for n, v := range a.in.Results {
		for half := range c.halves(v) {
			at := c.mirror(Mirror{Region: ir.RegionID(region), Address: a.Disp + uint32(n)*uint32(a.Size), Size: a.Size, Half: uint8(half)})
			w := inVector(c.FixedBroadcast(at))
			if c.steering[v] {
				w = word{base: c.Fixed(mir.Scalar, at)}
			}
			words = append(words, c.eachPart(func(int) word { return w }))
		}
	}
	return words
}

// loadShared loads from a buffer or from workgroup memory.
func (c *compiler) loadShared(a *access) (words [][]word) {
	c.findRegion(a)
	if a.bytes == 12 && a.Size == 4 && a.Stride%16 == 0 && a.Disp%16 == 0 && !a.isUniform() && a.index[0] != (word{}) {
		a.bytes = 16 // a vec3 with padding, which is faster to read with it
		a.distrust()
	}
	scalar := func(v ir.Value, part int) bool {
		return a.index[part].isScalar() && a.offset[part].isScalar() && (c.steering[v] || a.Size < 4)
	}
	read := func(places []placement) [][]word {
		halves := c.halves(a.in.Result())
		words := make([][]word, len(a.in.Results)*halves)
		for n := range words {
			words[n] = make([]word, len(places))
		}
		for part := range places {
			if places[part].lanes == 0 {
				continue
			}
			wantsScalar := func(n int) bool { return scalar(a.in.Results[n/halves], part) }
			for n, w := range c.loadPart(a, &places[part], c.active[part], len(words), wantsScalar) {
				words[n][part] = w
			}
		}
		return words
	}

	c.expect(a, func(v ir.Value, part int) mir.Class {
		if scalar(v, part) {
			return mir.Scalar
		}
		return mir.Vector
	})
	if q := c.queueOf(a); q != nil {
		c.Cold(c.dequeue(a, q), func() { c.deliver(a, read(c.scattered(a))) })
		return c.join(a)
	}
	c.eachPath(a, func(places []placement) {
		if a.hasOnePath() {
			words = read(places)
			return
		}
		c.deliver(a, read(places))
	})
	if words == nil {
		return c.join(a)
	}
	return words
}

// loadPart returns the n words of the results in one part; scalar says which are wanted as scalars.
func (c *compiler) loadPart(a *access, p *placement, active mask, n int, scalar func(n int) bool) []word {
	words := make([]word, n)
	size := min(int(a.Size), 4)
	if p.spaced(c.Width, 0) || p.scattered && p.address.isScalar() { // the result is due in inactive lanes too
		for k := range words {
			at := c.laneAddress(p, p.firstLane()).Plus(int32(k * size))
			if scalar(k) || size < 4 {
				words[k] = word{base: c.LoadScalar(at, uint8(size))}
			} else {
				words[k] = inVector(c.LoadBroadcast(at))
			}
		}
		return words
	}
	switch found := c.loadFromTable(a, p); {
	case found != 0:
		words[0] = inVector(found)
	case a.bytes%4 == 0:
		whole := c.loadWords(a, p, active, a.bytes/4)
		for k := range words {
			words[k] = c.bytesOf(inVector(whole[k*size/4]), k*size%4, size)
		}
	case n == 1 && p.lanes == c.AllLanes && p.spaced(c.Width, int32(size)):
		words[0] = inVector(c.LoadNarrow(p.at(0), size))
	default:
		for k := range words {
			words[k] = c.loadField(a, p, active, int32(k*size))
		}
	}
	return words
}

// loadField reads the narrow element at disp from each address. Where the row has
// a whole word around each, it reads those, which can be done a vector at a time.
func (c *compiler) loadField(a *access, p *placement, active mask, disp int32) word {
	size := int32(a.Size)
	around, shifts := *p, target.Lanes{}
	for i := range eachBit(p.lanes) {
		if p.scattered || !a.owned && p.rows[i].bytes.length() < 4 {
			return inVector(c.LoadEach(p.lanes, int(size), func(i int) mir.Mem { return c.laneAddress(p, i).Plus(disp) }))
		}
		at, row := p.disp[i]+disp, p.rows[i].bytes
		start := max(at-(at-int32(row.lo))%4, at+size-4)
		if !a.owned {
			start = min(start, int32(row.hi)-4)
		}
		around.disp[i], shifts[i] = start, uint32(8*(at-start))
	}
	w := c.binary(ir.OpShr, inVector(c.loadWords(a, &around, active, 1)[0]), c.lanes(func(i int) uint32 { return shifts[i] }))
	return c.bytesOf(w, 0, int(size))
}

func (c *compiler) loadVector(at mir.Mem) mir.Reg { return c.LoadLanes(at, c.Width) }

// bytesOf returns size bytes of w from the given one on.
func (c *compiler) bytesOf(w word, from, size int) word {
	w = c.binary(ir.OpShr, w, constant(uint32(8*from)))
	if from+size < 4 {
		w = c.binary(ir.OpAnd, w, constant(1<<(8*size)-1))
	}
	return w
}

// gathers reports whether scattered addresses are read with the gather instruction.
func (c *compiler) gathers(a *access) bool {
	return c.FastGather && (a.bytes == 4 || a.bytes == 8)
}

// loadWords returns n consecutive words from each address, by the cheapest means that the addresses allow.
func (c *compiler) loadWords(a *access, p *placement, active mask, n int) []mir.Reg {
	words := make([]mir.Reg, n)
	if t := c.interleaver(p, n); t != nil {
		t.LoadInterleaved(p.at(0), words)
		return words
	}
	if !p.scattered {
		if n == 1 {
			// One permute is cheaper than inserting three pieces.
			if c.FastPick && p.spaced(4, 4) && !p.spaced(c.Width/2, 4) && c.loadWindows(a, p, words, 2) {
				return words
			}
			if words[0] = c.loadConsecutive(a, p); words[0] != 0 {
				return words
			}
		}
		// Two broadcasts are cheaper than a permute. A transpose may be cheaper than many.
		limit := max(n, 2)
		if c.FastPick {
			limit = max(n, 4)
		}
		if distinct := p.distinct(); distinct > 2 && (c.FastPick || n < 4) && c.loadWindows(a, p, words, min(limit, n*distinct/2)) {
			return words
		} else if distinct <= 4 && (n < 4 || distinct <= 2) {
			for k := range words {
				words[k] = c.loadBroadcasts(p, int32(4*k))
			}
			return words
		}
	}
	k := 0
	for ; k+4 <= n || k+3 == n && a.owned; k += 4 {
		copy(words[k:], c.loadTransposed(p, int32(4*k)))
	}
	gather := p.scattered && c.gathers(a)
	if k+2 <= n && !gather && 2*bits.OnesCount32(p.lanes) > c.Width {
		pair := c.LoadPairs(func(lane int) mir.Mem { return c.readableAddress(p, lane).Plus(int32(4 * k)) })
		k += copy(words[k:], pair[:])
	}
	for ; k < n; k++ {
		if gather {
			words[k] = c.Target.(target.Gatherer).Gather(p.start.Plus(int32(4*k)), c.vector(p.address), p.shift, c.maskRegister(active))
		} else {
			words[k] = c.LoadEach(p.lanes, 4, func(i int) mir.Mem { return c.laneAddress(p, i).Plus(int32(4 * k)) })
		}
	}
	return words
}

// loadConsecutive reads one word a lane, if the lanes or runs of them are consecutive.
func (c *compiler) loadConsecutive(a *access, p *placement) mir.Reg {
	if first := p.firstLane(); p.spaced(c.Width, 4) {
		return c.loadWindow(a, window{p.rows[first], p.disp[first] - int32(4*first)})
	}
	for lanes := c.Width / 2; lanes >= 4 && p.lanes == c.AllLanes; lanes /= 2 {
		if p.spaced(lanes, 4) {
			return c.LoadPieces(lanes, func(i int) mir.Mem { return p.at(i * lanes) })
		}
	}
	return 0
}

// loadWindow reads as much of w as is in its row.
func (c *compiler) loadWindow(a *access, w window) mir.Reg {
	var lanes uint32
	for i := range c.Width {
		if at := int64(w.disp) + int64(4*i); a.owned || at >= w.row.bytes.lo && at+4 <= w.row.bytes.hi {
			lanes |= 1 << i
		}
	}
	at := w.row.start.Plus(w.disp)
	if c.steady && a.Space == ir.Workgroup && a.owned && !a.checked() && at.Index == 0 {
		return c.Fixed(mir.Vector, at) // all waves read it, so it may stay in a register
	}
	switch lanes {
	case c.AllLanes, 0xff, 0xf:
		return c.LoadLanes(at, bits.Len32(lanes))
	}
	return c.loadSome(at, lanes)
}

// loadWindows fills words by permuting whole vectors, unless that takes more than limit of them.
func (c *compiler) loadWindows(a *access, p *placement, words []mir.Reg, limit int) bool {
	var windows []window
	if a.owned {
		windows = c.alignedWindows(p, len(words), limit)
	} else {
		windows = c.cover(p, len(words), limit, func(w window) int32 {
			// Moving back from the end of the row spares a masked load.
			excess := (max(int64(w.disp)+int64(4*c.Width)-w.row.bytes.hi, 0) + 3) &^ 3
			if int64(w.disp)-excess < w.row.bytes.lo {
				return w.disp
			}
			return w.disp - int32(excess)
		})
	}
	if windows == nil {
		return false
	}
	loaded := make([]mir.Reg, len(windows))
	for n, w := range windows {
		loaded[n] = c.loadWindow(a, w)
	}
	wants := make([]target.Choices, len(words))
	for k := range wants {
		for i := range eachBit(p.lanes) {
			for n := 0; wants[k][i].From == 0; n++ {
				if position, ok := c.position(windows[n], p.rows[i], p.disp[i]+int32(4*k)); ok {
					wants[k][i] = target.Choice{From: loaded[n], Lane: position}
				}
			}
		}
	}
	for k := 0; c.FastPick && len(loaded) > 2 && k+1 < len(wants); k += 2 {
		for pair := range slices.Chunk(loaded, 2) {
			c.pickTogether(wants[k:k+2], pair)
		}
	}
	for k := range words {
		words[k] = c.Pick(wants[k])
	}
	return true
}

// pickTogether collects in one vector all that wants take from sources, if it
// fits, and has them take it from there. That is one stage of a butterfly.
func (c *compiler) pickTogether(wants []target.Choices, sources []mir.Reg) {
	var together target.Choices
	taken := together[:0]
	for _, want := range wants {
		for _, choice := range want[:c.Width] {
			if slices.Contains(sources, choice.From) && !slices.Contains(taken, choice) {
				if len(taken) == c.Width {
					return
				}
				taken = append(taken, choice)
			}
		}
	}
	if len(sources) < 2 || len(taken) == 0 {
		return
	}
	from := c.Pick(together)
	for k := range wants {
		for i, choice := range wants[k][:c.Width] {
			if lane := slices.Index(taken, choice); lane >= 0 {
				wants[k][i] = target.Choice{From: from, Lane: lane}
			}
		}
	}
}

// loadBroadcasts reads each different address once.
func (c *compiler) loadBroadcasts(p *placement, disp int32) (result mir.Reg) {
	for left := p.lanes; left != 0; {
		lane := bits.TrailingZeros32(left)
		x := c.LoadBroadcast(p.at(lane).Plus(disp))
		if result != 0 {
			x = c.BlendBits(p.same(lane), x, result)
		}
		result, left = x, left&^p.same(lane)
	}
	return result
}

// loadTransposed reads four words from each address at once.
func (c *compiler) loadTransposed(p *placement, disp int32) []mir.Reg {
	var rows [4]mir.Reg
	for r := range rows {
		rows[r] = c.LoadPieces(4, func(quad int) mir.Mem { return c.readableAddress(p, 4*quad+r).Plus(disp) })
	}
	columns := c.Transpose(rows)
	return columns[:]
}

// readableAddress returns the address of a lane, or that of another if the lane has none.
func (c *compiler) readableAddress(p *placement, lane int) mir.Mem {
	if p.lanes>>lane&1 == 0 {
		lane = p.firstLane()
	}
	return c.laneAddress(p, lane)
}
