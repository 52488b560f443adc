package vectorize

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

func (c *compiler) store(in *ir.Instr) {
	elements := in.Args[ir.ArgData:]
	a := c.newAccess(in, len(elements))
	var data [][]word // for each piece of size bytes, by part
	for _, v := range elements {
		for half := range c.halves(v) {
			data = append(data, c.words(v, half))
		}
	}
	if a.Space == ir.Private {
		c.storePrivate(a, data)
		return
	}
	size := min(int(a.Size), 4)
	if size < 4 && a.bytes%4 == 0 {
		data, size = c.packWords(data, size), 4
	}
	c.findRegion(a)
	if a.Size == 8 && a.Flags&ir.Atomic != 0 {
		c.storeIndivisible(a)
		return
	}
	onlyPath := false
	c.eachPath(a, func(places []placement) {
		if !allConstant(c.active) && !a.isUniform() && (!c.FastMasking && (!a.owned || size < 4) || places[0].scattered) {
			c.attempt(func(masked mir.Label) { c.writeIfAllActive(a, places, data, size, masked) })
		} else {
			onlyPath = a.hasOnePath()
		}
		if c.write(a, places, data, size); !onlyPath {
			c.Jump(a.done)
		}
	})
	if !onlyPath {
		c.join(a)
	}
}

// writeIfAllActive is a path for when no lane is masked after all, which is
// worth a test where masked stores are slow.
func (c *compiler) writeIfAllActive(a *access, places []placement, data [][]word, size int, masked mir.Label) {
	active := c.active
	all, missing := make([]mask, len(active)), make([]mask, len(active))
	for part, m := range active {
		all[part] = mask{bits: m.bits}
		missing[part] = c.and(all[part], c.not(m))
	}
	c.branchOnLanes(missing, true, masked)
	c.active = all
	c.write(a, slices.Clone(places), data, size)
	c.active = active
	c.Jump(a.done)
}

// packWords joins pieces of size bytes into whole words.
func (c *compiler) packWords(pieces [][]word, size int) (words [][]word) {
	for group := range slices.Chunk(pieces, 4/size) {
		words = append(words, c.eachPart(func(part int) (w word) {
			for k, piece := range group {
				w = c.binary(ir.OpOr, w, c.binary(ir.OpShl, c.bytesOf(piece[part], 0, size), constant(uint32(8*size*k))))
			}
			return w
		}))
	}
	return words
}

// write stores data, which is consecutive pieces of size bytes, in the active lanes.
func (c *compiler) write(a *access, places []placement, data [][]word, size int) {
	if first := &places[c.busyPart()]; a.isUniform() && !first.scattered && c.isUniformData(a) {
		for k, piece := range data {
			c.storeLane(first.at(first.firstLane()).Plus(int32(k*size)), piece[0], 0, size)
		}
		return
	}
	if places[0].scattered && !allConstant(c.active) {
		addresses := c.eachPart(func(part int) word { return places[part].address })
		c.scatter(c.active, places[0].start, addresses, places[0].shift, data, size)
		return
	}
	pieces := make([]word, len(data))
	for part := range places {
		p, active := &places[part], c.active[part]
		if p.lanes &= active.bits; p.lanes == 0 {
			continue
		}
		for k := range pieces {
			pieces[k] = data[k][part]
		}
		switch {
		case size == 4 && !p.scattered && c.writeVectors(a, p, active, pieces):
		case size < 4 && !p.scattered && c.writeNarrow(p, active, pieces, size):
		case active.isConstant():
			c.writeLanes(p, pieces, size)
		default:
			c.scatterRows(p, part, data, size)
		}
	}
}

func (c *compiler) isUniformData(a *access) bool {
	return a.Space != ir.Private && !slices.ContainsFunc(a.in.Args[ir.ArgData:], func(v ir.Value) bool { return !c.shape.Uniform(v) })
}

// storeLane stores size bytes of one lane of w.
func (c *compiler) storeLane(at mir.Mem, w word, lane, size int) {
	if w.vec != 0 && size == 4 {
		c.StorePiece(at, w.vec, 1, lane)
	} else {
		c.StoreScalar(at, uint8(size), c.extract(w, lane))
	}
}

// writeVectors stores whole words with vector instructions, and reports whether the addresses allow that.
func (c *compiler) writeVectors(a *access, p *placement, active mask, words []word) bool {
	n, first := len(words), p.firstLane()
	if t := c.interleaver(p, n); t != nil && active.isConstant() {
		vectors := make([]mir.Reg, n)
		for k, w := range words {
			vectors[k] = c.vector(w)
		}
		t.StoreInterleaved(p.at(0), vectors)
		return true
	}
	cheapMasks := c.FastMasking || a.owned
	switch {
	case active.isConstant() && bits.OnesCount32(p.lanes) == 1:
		return false
	case n == 1 && p.spaced(c.Width, 4):
		c.writeWindow(a, p.at(first).Plus(int32(-4*first)), active, c.vector(words[0]))
		return true
	case !active.isConstant() && p.overlaps(int32(4*n)): // which lane a word comes from would depend on the mask
		return false
	}
	for lanes := c.Width / 2; n == 1 && lanes >= 4 && c.isFull(active); lanes /= 2 {
		if p.spaced(lanes, 4) {
			for i := range c.Width / lanes {
				c.StorePiece(p.at(i*lanes), c.vector(words[0]), lanes, i)
			}
			return true
		}
	}
	if n%4 == 0 && active.isConstant() && !c.FastPick {
		return false
	}
	windows := c.cover(p, n, max(n, c.Width/4), func(w window) int32 { return w.disp })
	if a.owned {
		windows = c.alignedWindows(p, n, max(n, c.Width/4))
	}
	dense := len(windows)*c.Width == n*bits.OnesCount32(p.lanes)
	if windows == nil || active.isConstant() && !cheapMasks && !dense {
		return false
	}
	for _, w := range windows {
		var want, wantMask target.Choices
		var lanes uint32
		for i := range eachBit(p.lanes) {
			for k, source := range words {
				if position, ok := c.position(w, p.rows[i], p.disp[i]+int32(4*k)); ok {
					want[position], wantMask[position].Lane = target.Choice{From: c.vector(source), Lane: i}, i
					lanes |= 1 << position
				}
			}
		}
		c.writeWindow(a, w.row.start.Plus(w.disp), c.moveMask(active, wantMask, lanes), c.Pick(want))
	}
	return true
}

// writeWindow stores the lanes m of x.
func (c *compiler) writeWindow(a *access, at mir.Mem, m mask, x mir.Reg) {
	switch {
	case c.isFull(m):
		c.Store(at, x)
	case m.isConstant() && (m.bits == 0xf || m.bits == 0xff):
		c.StorePiece(at, x, bits.Len32(m.bits), 0)
	case a.owned && (!c.FastMasking || m.isConstant()): // a later load cannot be forwarded a masked store
		c.Store(at, c.vector(c.blend(m, inVector(x), inVector(c.loadVector(at)))))
	default:
		c.storeSome(at, m, x)
	}
}

// writeLanes stores each of a constant set of lanes by itself.
func (c *compiler) writeLanes(p *placement, pieces []word, size int) {
	var rows [][4]mir.Reg
	joins := size == 4 && bits.OnesCount32(p.lanes) > 1
	for k := 0; joins && k+4 <= len(pieces); k += 4 {
		rows = append(rows, c.Transpose([4]mir.Reg{c.vector(pieces[k]), c.vector(pieces[k+1]), c.vector(pieces[k+2]), c.vector(pieces[k+3])}))
	}
	for lane := range eachBit(p.lanes) {
		if !p.scattered && p.same(lane)>>lane != 1 {
			continue // a later lane overwrites it
		}
		at := c.laneAddress(p, lane)
		for n, r := range rows {
			c.StorePiece(at.Plus(int32(16*n)), r[lane%4], 4, lane/4)
		}
		k := 4 * len(rows)
		if joins && k+2 <= len(pieces) {
			c.StorePair(at.Plus(int32(4*k)), target.Pair{c.vector(pieces[k]), c.vector(pieces[k+1])}, lane)
			k += 2
		}
		for ; k < len(pieces); k++ {
			c.storeLane(at.Plus(int32(k*size)), pieces[k], lane, size)
		}
	}
}

// scatterRows stores the active lanes of one part with constant distances, a row at a time.
func (c *compiler) scatterRows(p *placement, part int, data [][]word, size int) {
	for left := p.lanes; left != 0; {
		r, inRow := p.rows[bits.TrailingZeros32(left)], mask{}
		for i := range eachBit(left) {
			if p.rows[i] == r {
				inRow.bits |= 1 << i
			}
		}
		left &^= inRow.bits
		addresses := []word{c.lanes(func(i int) uint32 { return uint32(p.disp[i] - int32(r.bytes.lo)) })}
		pieces := make([][]word, len(data))
		for k := range pieces {
			pieces[k] = data[k][part : part+1]
		}
		c.scatter([]mask{c.and(c.active[part], inRow)}, mir.At(c.Address(r.start.Plus(int32(r.bytes.lo))), 0), addresses, 0, pieces, size)
	}
}

// scatter stores each of the given lanes at start + address<<shift.
func (c *compiler) scatter(lanes []mask, start mir.Mem, addresses []word, shift int, data [][]word, size int) {
	c.eachLane(lanes, append([][]word{addresses}, data...), false, func(_ lane, operands []target.Operand) {
		at := start.Indexed(c.InRegister(operands[0]), shift)
		for k, piece := range operands[1:] {
			c.StoreScalar(at.Plus(int32(k*size)), uint8(size), piece)
		}
	})
}
