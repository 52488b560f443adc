package vectorize

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/jit/amd64"
	"github.com/lockstep/lockstep/internal/jit/mir"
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
		c.storeIndivisible(a, data)
		return
	}
	c.eachPath(a, false, func(places []placement, _ []word) {
		c.Scope(func() { c.write(a, places, data, size) })
		c.Jump(a.done)
	})
	c.join(a)
}

// packWords joins pieces of size bytes into whole words.
func (c *compiler) packWords(pieces [][]word, size int) (words [][]word) {
	for group := range slices.Chunk(pieces, 4/size) {
		words = append(words, c.eachPart(func(part int) (w word) {
			for k, piece := range group {
				w = c.binary(ir.OpOr, w, c.binary(ir.OpShl, c.field(piece[part], 0, size), constant(uint32(8*size*k))))
			}
			return w
		}))
	}
	return words
}

// write stores data, which is consecutive pieces of size bytes, in the active lanes.
func (c *compiler) write(a *access, places []placement, data [][]word, size int) {
	if first := &places[c.busyPart()]; a.isUniform() && first.vector == 0 && c.isUniformData(a) {
		for k, piece := range data {
			c.storeLane(first.at(first.firstLane()).Plus(int32(k*size)), piece[0], 0, size)
		}
		return
	}
	if places[0].vector != 0 && !allConstant(c.active) {
		addresses := c.eachPart(func(part int) word { return inVector(places[part].vector) })
		c.scatter(c.active, places[0].start, addresses, data, size)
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
		case size == 4 && p.vector == 0 && c.writeVectors(a, p, active, pieces):
		case len(data) == 1 && c.isFull(active) && p.spaced(c.Width, int32(size)):
			c.StoreNarrow(p.at(0), c.vector(pieces[0]), size)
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
	switch {
	case w.isAffine():
		c.StoreScalar(at, uint8(size), c.scalar(c.lane(w, lane)))
	case size == 4:
		c.StorePiece(at, w.vec, 1, lane)
	default:
		c.StoreScalar(at, uint8(size), amd64.R(c.Extract(w.vec, lane)))
	}
}

// writeVectors stores whole words with vector instructions, and reports whether the addresses allow that.
func (c *compiler) writeVectors(a *access, p *placement, active mask, words []word) bool {
	n, first := len(words), p.firstLane()
	// AVX2's masked store is slow on AMD's cores, so it is a last resort.
	cheapMasks := c.AVX512 || a.owned
	switch {
	case active.isConstant() && bits.OnesCount32(p.lanes) == 1:
		return false
	case n == 1 && p.spaced(c.Width, 4):
		c.writeWindow(a, p.at(first).Plus(int32(-4*first)), active, c.vector(words[0]))
		return true
	case !active.isConstant() && p.distinct() < bits.OnesCount32(p.lanes):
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
	if n%4 == 0 && active.isConstant() && !c.AVX512 {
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
		var want, wantMask amd64.Choices
		var lanes uint32
		for i := range eachBit(p.lanes) {
			for k, source := range words {
				if position, ok := c.position(w, p.rows[i], p.disp[i]+int32(4*k)); ok {
					want[position], wantMask[position].Lane = amd64.Choice{From: c.vector(source), Lane: i}, i
					lanes |= 1 << position
				}
			}
		}
		m := mask{bits: lanes}
		if !active.isConstant() {
			for position := range eachBit(lanes) {
				wantMask[position].From = c.MaskVector(active.reg)
			}
			m = c.and(m, mask{c.VectorMask(c.Pick(&wantMask)), active.inverted, c.AllLanes})
		}
		c.writeWindow(a, w.row.start.Plus(w.disp), m, c.Pick(&want))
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
	case a.owned && (!c.AVX512 || m.isConstant()): // a later load cannot be forwarded a masked store
		c.Store(at, c.vector(c.blend(m, inVector(x), inVector(c.Load(at)))))
	default:
		c.StoreMasked(at, c.maskRegister(m), x)
	}
}

// writeLanes stores each of a constant set of lanes by itself.
func (c *compiler) writeLanes(p *placement, pieces []word, size int) {
	var rows [][4]mir.Reg
	for k := 0; size == 4 && k+4 <= len(pieces) && bits.OnesCount32(p.lanes) > 1; k += 4 {
		rows = append(rows, c.Transpose([4]mir.Reg{c.vector(pieces[k]), c.vector(pieces[k+1]), c.vector(pieces[k+2]), c.vector(pieces[k+3])}))
	}
	for lane := range eachBit(p.lanes) {
		if p.vector == 0 && p.same(lane)>>lane != 1 {
			continue // a later lane overwrites it
		}
		at := c.laneAddress(p, lane)
		for n, r := range rows {
			c.StorePiece(at.Plus(int32(16*n)), r[lane%4], 4, lane/4)
		}
		for k := 4 * len(rows); k < len(pieces); k++ {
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
		c.scatter([]mask{c.and(c.active[part], inRow)}, mir.At(c.Address(r.start.Plus(int32(r.bytes.lo))), 0), addresses, pieces, size)
	}
}

// scatter stores each of the given lanes at start plus its address.
func (c *compiler) scatter(lanes []mask, start mir.Mem, addresses []word, data [][]word, size int) {
	before := c.temporary
	offsets := c.stageWords(addresses)
	pieces := make([]staged, len(data))
	for k, piece := range data {
		pieces[k] = c.stageWords(piece)
	}
	c.eachLane(lanes, false, func(l lane) {
		at := start.Indexed(c.InRegister(c.read(offsets, l)), 0)
		for k, piece := range pieces {
			c.StoreScalar(at.Plus(int32(k*size)), uint8(size), c.read(piece, l))
		}
	})
	c.temporary = before
}
