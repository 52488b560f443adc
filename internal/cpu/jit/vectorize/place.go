package vectorize

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// placement gives the address of each lane of a part. Either every lane has a
// constant distance from the start of a row, or it is scattered: at start + address<<shift.
type placement struct {
	lanes uint32 // that may be active
	rows  [target.MaxWidth]*row
	disp  [target.MaxWidth]int32
	// strays says that all lanes are within the guard of any that is in bounds.
	strays bool

	scattered bool
	start     mir.Mem
	address   word
	shift     int
}

// row is a range of memory that some lanes of a wave lie in, and that is checked as one.
type row struct {
	index, offset word // their bases only
	indices       extent
	offsets       extent
	start         mir.Mem
	bytes         extent // from start, that may be read
}

// hasOneBase reports whether at most one register goes into the row's address.
func (r *row) hasOneBase() bool { return r.index.base == 0 || r.offset.base == 0 }

// extent is a closed range of integers, empty until it includes one.
type extent struct {
	lo, hi int64
	some   bool
}

func (e *extent) include(x int64) {
	if !e.some {
		*e = extent{x, x, true}
	}
	e.lo, e.hi = min(e.lo, x), max(e.hi, x)
}

func (e extent) length() int64 { return e.hi - e.lo }

// eachBit yields the positions of the set bits, lowest first.
func eachBit(set uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; set != 0 && yield(bits.TrailingZeros32(set)); set &= set - 1 {
		}
	}
}

func (p *placement) at(lane int) mir.Mem { return p.rows[lane].start.Plus(p.disp[lane]) }

func (p *placement) firstLane() int { return bits.TrailingZeros32(p.lanes) }

// spaced reports whether each aligned run of n lanes has addresses step apart.
func (p *placement) spaced(n int, step int32) bool {
	previous := -1
	for i := range eachBit(p.lanes) {
		if previous >= 0 && previous/n == i/n && (p.rows[i] != p.rows[previous] || p.disp[i]-p.disp[previous] != step*int32(i-previous)) {
			return false
		}
		previous = i
	}
	return !p.scattered
}

// same returns the lanes whose address is that of the given one.
func (p *placement) same(lane int) (lanes uint32) {
	for i := range eachBit(p.lanes) {
		if p.rows[i] == p.rows[lane] && p.disp[i] == p.disp[lane] {
			lanes |= 1 << i
		}
	}
	return lanes
}

// overlaps reports whether the given number of bytes at one lane's address may reach into another's.
func (p *placement) overlaps(bytes int32) bool {
	for i := range eachBit(p.lanes) {
		for j := range eachBit(p.lanes & (1<<i - 1)) {
			if distance := p.disp[i] - p.disp[j]; p.rows[i] == p.rows[j] && max(distance, -distance) < bytes {
				return true
			}
		}
	}
	return false
}

// distinct returns the number of different addresses.
func (p *placement) distinct() (n int) {
	for left := p.lanes; left != 0; n++ {
		left &^= p.same(bits.TrailingZeros32(left))
	}
	return n
}

// maxReach bounds the constant parts of an address, so that sums of them fit a displacement.
const maxReach = 1 << 28

// rowsOf returns the number of different multiples of its scale that w has.
func (c *compiler) rowsOf(w word) int {
	if w.scale == 0 {
		return 1
	}
	rows := *w.rows
	slices.Sort(rows[:c.Width])
	return len(slices.Compact(rows[:c.Width]))
}

// isPlaceable reports whether the addresses of the given lanes are affine, in few rows and within reach.
func (c *compiler) isPlaceable(a *access, lanes []mask) bool {
	if max(a.Disp, a.Stride) > maxReach {
		return false
	}
	for part, m := range lanes {
		index, offset := &a.index[part], &a.offset[part]
		if index.vec|offset.vec != 0 || c.rowsOf(*index)*c.rowsOf(*offset) > c.Width/4 {
			return false
		}
		for i := range eachBit(m.bits) {
			if !c.summandOf(index, i).inReach(a.Stride) || !c.summandOf(offset, i).inReach(1) {
				return false
			}
		}
	}
	return true
}

// placeAffine returns the placements of the given lanes, if they are placeable.
// Where a row is not wholly inside the region it goes to the label that outside returns.
func (c *compiler) placeAffine(a *access, lanes []mask, outside func() mir.Label) ([]placement, bool) {
	if !c.isPlaceable(a, lanes) {
		return nil, false
	}
	var rows []*row
	places, stride := make([]placement, len(lanes)), int64(a.Stride)
	for part := range places {
		p := &places[part]
		p.lanes = lanes[part].bits
		for i := range eachBit(p.lanes) {
			index, offset := c.summandOf(&a.index[part], i), c.summandOf(&a.offset[part], i)
			n := slices.IndexFunc(rows, func(r *row) bool { return r.index.base == index.base && r.offset.base == offset.base })
			if n < 0 {
				n, rows = len(rows), append(rows, &row{index: index.baseOnly(), offset: offset.baseOnly()})
			}
			r, disp := rows[n], index.term()*stride+offset.term()+int64(a.Disp)
			p.rows[i], p.disp[i] = r, int32(disp)
			r.indices.include(index.term())
			r.offsets.include(offset.term())
			r.bytes.include(disp)
			r.bytes.include(disp + int64(a.bytes))
		}
	}
	for part := range places {
		places[part].strays = a.owned && len(rows) == 1 && rows[0].hasOneBase() &&
			rows[0].indices.length()*stride+rows[0].offsets.length() < guard-4*target.MaxWidth
	}
	for _, r := range rows {
		c.locate(a, r, outside)
	}
	c.prefetch(a, rows)
	return places, true
}

// summand is one lane of an index or an offset. Unlike a word, it is small enough for Go to keep in registers.
type summand struct {
	base  mir.Reg
	add   uint32
	align uint8
}

func (c *compiler) summandOf(w *word, lane int) summand {
	if w.scale == 0 {
		return summand{w.base, w.offset(lane), w.align}
	}
	x := c.lane(*w, lane)
	return summand{x.base, x.add, x.align}
}

func (w summand) baseOnly() word { return word{base: w.base, align: w.align} }

// term returns the constant: signed beside a base, and else the whole unsigned value.
func (w summand) term() int64 {
	if w.base != 0 {
		return int64(int32(w.add))
	}
	return int64(w.add)
}

// inReach reports whether the term, times stride, is within maxReach.
func (w summand) inReach(stride uint32) bool {
	return max(w.term(), -w.term())*int64(stride) <= maxReach
}

// locate sets the start of a row, and checks it.
//
// A base plus a lane's constant wraps at 2³², so neither means much alone. In
// bounds, the base is taken as signed. Otherwise the least constant is added
// first, giving the true value of the lowest lane; if another lane wraps from
// there, the row reaches past 2³² and fails the check.
func (c *compiler) locate(a *access, r *row, outside func() mir.Label) {
	var bias int64 // bytes that the registers hold of the lanes' constants
	signed := !a.checked() || a.owned && r.hasOneBase()
	widen := func(w word, least, stride int64) mir.Reg {
		if w.base == 0 {
			return 0
		}
		if a.checked() {
			w.add = uint32(least)
			bias += least * stride
		}
		if signed {
			return c.SignExtend(c.scalar(w).Reg)
		}
		return c.scalar(w).Reg
	}
	stride := int64(a.Stride)
	position, shift := widen(r.index, r.indices.lo, stride), 0
	offset := widen(r.offset, r.offsets.lo, 1)
	switch {
	case position == 0:
		position = offset
	case offset == 0 && stride <= 8 && stride&(stride-1) == 0:
		shift = bits.TrailingZeros64(uint64(stride))
	default:
		position = c.Scalar(ir.OpMul, 8, target.R(position), target.I(int32(stride)))
		if offset != 0 {
			position = c.Scalar(ir.OpAdd, 8, target.R(position), target.R(offset))
		}
	}
	r.start = a.start.Indexed(position, shift).Plus(int32(-bias))
	if !a.checked() {
		return
	}

	reach := int32(r.bytes.hi - bias)
	switch {
	case a.size.Reg == 0 && reach > a.size.Imm:
		c.Jump(outside())
	case position == 0 && a.size.Reg != 0:
		c.Branch(test(ir.OpULt, a.size, target.I(reach)), outside())
	case position == 0:
	case a.size.Reg == 0:
		c.Branch(target.Test{Op: ir.OpULt, Size: 8, A: target.I((a.size.Imm - reach) >> shift), B: target.R(position)}, outside())
	default:
		last := c.Scalar(ir.OpSub, 8, a.size, target.I(reach))
		if shift != 0 {
			last = c.Scalar(ir.OpSar, 8, target.R(last), target.I(int32(shift)))
		}
		c.Branch(target.Test{Op: ir.OpSLt, Size: 8, A: target.R(last), B: target.R(position)}, outside())
	}
}

// window is a vector's worth of memory in a row.
type window struct {
	row  *row
	disp int32
}

// position returns which word of w is at disp in row r, if any is.
func (c *compiler) position(w window, r *row, disp int32) (int, bool) {
	distance := disp - w.disp
	return int(distance / 4), r == w.row && distance >= 0 && distance < int32(4*c.Width) && distance%4 == 0
}

// cover returns windows that hold the given number of words at each address,
// or nil if that takes more than limit. place may move each window back.
func (c *compiler) cover(p *placement, words, limit int, place func(w window) int32) []window {
	var windows []window
	for !p.scattered {
		var next window
		for i := range eachBit(p.lanes) {
			for k := range int32(words) {
				r, disp := p.rows[i], p.disp[i]+4*k
				if (next.row == nil || next.row == r && disp < next.disp) && !slices.ContainsFunc(windows, func(w window) bool {
					_, inside := c.position(w, r, disp)
					return inside
				}) {
					next = window{r, disp}
				}
			}
		}
		if next.row == nil {
			return windows
		}
		if len(windows) == limit {
			break
		}
		next.disp = place(next)
		windows = append(windows, next)
	}
	return nil
}

// alignedWindows is cover for owned memory. It prefers windows at multiples of
// their size, as those are what earlier stores can be forwarded to.
func (c *compiler) alignedWindows(p *placement, words, limit int) []window {
	tight := c.cover(p, words, limit, func(w window) int32 { return w.disp })
	if tight == nil {
		return nil
	}
	if aligned := c.cover(p, words, len(tight), func(w window) int32 { return w.disp - w.disp&int32(4*c.Width-4) }); aligned != nil {
		return aligned
	}
	return tight
}
