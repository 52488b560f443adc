package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// A matrix operation reads its operands from tiles in the thread's memory, where a
// column is consecutive and any element can be broadcast. A fragment has more
// vectors than there are registers, so each of its values goes to the tile as soon
// as it is defined, if that is in the same segment. A tile is then also filled
// once for all the products that share it, and outside the loops that do not change it.

// layout says how a fragment becomes a tile.
type layout struct {
	shape  ir.Shape  // of the fragment
	format ir.Format // that the elements are widened from
	// packing says along which axis four bytes make a word, in place of widening.
	packing    packing
	flipped    bool // the top bit of each byte
	transposed bool // the tile holds the transpose of those words
}

type packing uint8

const (
	unpacked packing = iota
	downColumns
	alongRows
)

// words returns the shape of the tile, if it is not transposed.
func (l layout) words() ir.Shape {
	switch l.packing {
	case downColumns:
		l.shape.Rows /= 4
	case alongRows:
		l.shape.Columns /= 4
	}
	return l.shape
}

// reworked reports whether it takes a second pass to make the tile.
func (l layout) reworked() bool { return l.transposed || l.packing == alongRows }

type tile struct {
	layout
	fragment []ir.Value
	late     []int // the positions in it of the values that are stored only when the tile is read
	// staged is where the values go, and at is the tile. They differ if it is reworked.
	staged, at mir.Mem

	first, last *ir.Instr // that define values, if any does early
	reader      *ir.Instr // the last
	pinned      bool      // a loop reads it that does not fill it
}

// tiles are those of the current segment.
type tiles struct {
	operands map[*ir.Instr][]*tile
	homes    map[ir.Value][]home
	carried  map[ir.Value]ir.Value // see planCarries
	spare    map[int][]mir.Mem     // by size
}

// home is a place of a value in a tile.
type home struct {
	*tile
	position int
}

// planTiles gives the matrix operations of instrs their tiles. Early says that no other wave runs in between.
func (c *compiler) planTiles(instrs []*ir.Instr, early bool) {
	c.tiles.operands, c.tiles.homes, c.tiles.carried = nil, nil, nil
	if !c.contents(instrs...).matrix {
		return
	}
	if c.tiles.spare == nil {
		c.tiles.spare = make(map[int][]mir.Mem)
	}
	p := tilePlanner{compiler: c, early: early, places: make(map[*ir.Instr]instrPlace), made: make(map[ir.Value][]*tile)}
	c.tiles.operands, c.tiles.homes = make(map[*ir.Instr][]*tile), make(map[ir.Value][]home)
	p.visit(instrs, nil)

	// A linear scan shares memory between tiles, to keep them in the cache.
	slices.SortStableFunc(p.all, func(x, y *tile) int { return p.begin(x) - p.begin(y) })
	var live []*tile
	for _, t := range p.all {
		live = slices.DeleteFunc(live, func(old *tile) bool {
			over := !old.pinned && p.places[old.reader].order < p.begin(t)
			if over {
				c.release(old)
			}
			return over
		})
		if t.staged = c.takeRoom(t.shape); t.reworked() {
			t.at = c.takeRoom(t.shape)
		} else {
			t.at = t.staged
		}
		live = append(live, t)
	}
	for _, t := range live {
		c.release(t)
	}
}

type tilePlanner struct {
	*compiler
	early  bool
	places map[*ir.Instr]instrPlace
	made   map[ir.Value][]*tile // those with no late value, by their first
	all    []*tile
}

type instrPlace struct {
	order int
	loop  *ir.Instr // the innermost around it
}

func (p *tilePlanner) begin(t *tile) int {
	if t.first == nil {
		return p.places[t.reader].order
	}
	return p.places[t.first].order
}

func (p *tilePlanner) visit(body []*ir.Instr, loop *ir.Instr) {
	for _, in := range body {
		switch {
		case in.Op == ir.OpLoop:
			p.visit(in.Body, in)
		case in.Op.IsConstruct():
			p.visit(in.Body, loop)
			p.visit(in.Else, loop)
		default:
			p.places[in] = instrPlace{len(p.places), loop}
		}
		if in.Op == ir.OpTranspose {
			p.add(in, in.Args, layout{shape: in.Shape(), format: ir.Int32, transposed: true})
		} else if in.Op == ir.OpMatMul {
			fragments := p.f.Operands(in)
			for i, l := range p.layouts(in.Product()) {
				p.add(in, fragments[i], l)
			}
		}
	}
}

// add finds or makes the tile of an operand of in.
func (p *tilePlanner) add(in *ir.Instr, fragment []ir.Value, l layout) {
	known := p.made[fragment[0]]
	var t *tile
	if i := slices.IndexFunc(known, func(t *tile) bool { return t.layout == l && slices.Equal(t.fragment, fragment) }); i >= 0 {
		t = known[i]
	} else if t = p.newTile(fragment, l); t.late == nil {
		p.made[fragment[0]] = append(known, t)
	}
	t.reader, t.pinned = in, t.pinned || t.first != nil && p.places[t.first].loop != p.places[in].loop
	p.tiles.operands[in] = append(p.tiles.operands[in], t)
}

func (p *tilePlanner) newTile(fragment []ir.Value, l layout) *tile {
	t := &tile{layout: l, fragment: fragment}
	p.all = append(p.all, t)
	for i, v := range fragment {
		def := p.f.Def(v)
		place, here := p.places[def]
		if !here || !p.early {
			t.late = append(t.late, i)
			continue
		}
		p.tiles.homes[v] = append(p.tiles.homes[v], home{t, i})
		if t.first == nil || place.order < p.places[t.first].order {
			t.first = def
		}
		if t.last == nil || place.order > p.places[t.last].order {
			t.last = def
		}
	}
	return t
}

// room returns the bytes for a matrix, and for what whole vectors and blocks reach beyond it.
func (c *compiler) room(s ir.Shape) int {
	return 4 * (s.Rows*roundUp(s.Columns, c.Width) + 3*s.Columns + MaxLanes)
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

func (c *compiler) takeRoom(s ir.Shape) mir.Mem {
	size := c.room(s)
	if spare := c.tiles.spare[size]; len(spare) > 0 {
		c.tiles.spare[size] = spare[:len(spare)-1]
		return spare[len(spare)-1]
	}
	return field(c.reserve(size))
}

func (c *compiler) release(t *tile) {
	size := c.room(t.shape)
	if c.tiles.spare[size] = append(c.tiles.spare[size], t.staged); t.reworked() {
		c.tiles.spare[size] = append(c.tiles.spare[size], t.at)
	}
}

// fillTiles stores the results of in to the tiles that they belong to.
func (c *compiler) fillTiles(in *ir.Instr) {
	if c.tiles.homes == nil || !c.isWholeSubgroup() {
		return
	}
	var full []*tile
	for _, v := range in.Results {
		for _, h := range c.tiles.homes[v] {
			if c.stageValue(h); h.last == in && h.late == nil && !slices.Contains(full, h.tile) {
				full = append(full, h.tile)
			}
		}
	}
	for _, t := range full {
		c.rework(t)
	}
}

// completeTiles returns the tiles of a matrix operation, ready to read.
func (c *compiler) completeTiles(in *ir.Instr) []*tile {
	for _, t := range c.tiles.operands[in] {
		for _, position := range t.late {
			c.stageValue(home{t, position})
		}
		if t.late != nil {
			c.rework(t)
		}
	}
	c.Forget()
	return c.tiles.operands[in]
}

func (c *compiler) stageValue(h home) {
	for part := range c.wave.parts {
		w, element := c.word(h.fragment[h.position], 0, part), int32(h.position*c.wave.size+part*c.Width)
		if h.flipped {
			w = c.binary(ir.OpXor, w, constant(0x80))
		}
		switch {
		case h.packing == downColumns:
			c.StoreNarrow(h.staged.Plus(element), c.vector(w), 1)
		case c.wave.size < c.Width:
			c.StorePiece(h.staged.Plus(4*element), c.vector(c.widened(h.format, w)), c.wave.size, 0)
		default:
			c.Store(h.staged.Plus(4*element), c.vector(c.widened(h.format, w)))
		}
	}
}

// widened is ir.Format.Widen.
func (c *compiler) widened(f ir.Format, w word) word {
	switch f {
	case ir.Float16:
		return inVector(c.Unary(ir.OpFromHalf, c.vector(w)))
	case ir.BFloat16:
		return c.binary(ir.OpShl, w, constant(16))
	case ir.Int8:
		return c.binary(ir.OpSar, c.binary(ir.OpShl, w, constant(24)), constant(24))
	case ir.Uint8:
		return c.binary(ir.OpAnd, w, constant(0xff))
	}
	return w
}

// rework makes a tile of what was staged. Where columns are not whole vectors, a
// store runs on into the next column, and the order of the stores sees to it that a later one mends that.
func (c *compiler) rework(t *tile) {
	switch s := t.words(); {
	case t.transposed:
		for j := roundUp(s.Columns, c.Width) - c.Width; j >= 0; j -= c.Width {
			c.stepThrough((s.Rows+3)/4, []cursor{{t.staged.Plus(int32(4 * j * s.Rows)), 16}, {t.at.Plus(int32(4 * j)), 16 * s.Columns}}, func(at []mir.Mem) {
				var quads [4]mir.Reg
				for r := range quads {
					quads[r] = c.LoadPieces(4, func(i int) mir.Mem { return at[0].Plus(int32(4 * (4*i + r) * s.Rows)) })
				}
				for i, row := range c.Transpose(quads) {
					c.Store(at[1].Plus(int32(4*i*s.Columns)), row)
				}
			})
		}
	case t.packing == alongRows:
		c.stepThrough(s.Columns, []cursor{{t.staged, 16 * s.Rows}, {t.at, 4 * s.Rows}}, func(at []mir.Mem) {
			for i := 0; i < s.Rows; i += c.Width {
				var packed word
				for k := range 4 {
					bytes := inVector(c.LoadLanes(at[0].Plus(int32(4*(k*s.Rows+i))), c.Width))
					packed = c.binary(ir.OpOr, packed, c.binary(ir.OpShl, bytes, constant(uint32(8*k))))
				}
				c.Store(at[1].Plus(int32(4*i)), c.vector(packed))
			}
		})
	}
}

// cursor is a place that moves by some bytes in each step of a loop.
type cursor struct {
	start mir.Mem
	step  int
}

// stepThrough builds a loop of n steps, whose body gets the place of each cursor.
func (c *compiler) stepThrough(n int, cursors []cursor, body func(at []mir.Mem)) {
	at := make([]mir.Mem, len(cursors))
	if c.Forget(); n == 1 {
		for i, each := range cursors {
			at[i] = each.start
		}
		body(at)
		return
	}
	for i, each := range cursors {
		at[i] = mir.At(c.Variable(mir.Scalar), 0)
		c.Move(at[i].Base, c.Address(each.start))
	}
	head, end := c.NewLabel(), c.Address(cursors[0].start.Plus(int32(n*cursors[0].step)))
	c.Loop(head, func() {
		for _, place := range at {
			c.Bind(place.Base)
		}
		body(at)
		for i, place := range at {
			c.Update(place.Base, func() mir.Reg { return c.Scalar(ir.OpAdd, 8, target.R(place.Base), target.I(int32(cursors[i].step))) })
		}
		c.Branch(target.Test{Op: ir.OpNe, Size: 8, A: target.R(at[0].Base), B: target.R(end)}, head)
	})
	c.Forget()
}
