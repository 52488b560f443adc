package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// A product is compiled as the micro-kernel of a BLAS is (Goto and van de Geijn,
// 2008). A block of the result stays in registers while a loop over k adds to it
// the outer product of a column of A, in vectors, and a row of B, broadcast. So each
// sum has the order that the IR lays down, whatever the width of a vector.

// isWholeSubgroup is false where some of each subgroup is known to be inactive.
func (c *compiler) isWholeSubgroup() bool { return c.wave.size == int(c.f.SubgroupSize) }

func (c *compiler) matrix(in *ir.Instr) {
	switch {
	case !c.isWholeSubgroup():
		for _, v := range in.Results {
			c.define(v, make([]word, c.wave.parts))
		}
	case in.Op == ir.OpTranspose:
		c.readFragment(in, c.completeTiles(in)[0].at)
	default:
		c.multiply(in)
	}
}

// readFragment defines the results of in as the matrix at the given place.
func (c *compiler) readFragment(in *ir.Instr, at mir.Mem) {
	for i, v := range in.Results {
		c.define(v, c.eachPart(func(part int) word {
			element := i*c.wave.size + part*c.Width
			return c.unpadded(in, element, func() mir.Reg { return c.LoadLanes(at.Plus(int32(4*element)), c.Width) })
		}))
	}
}

// unpadded returns the vector of in's result that starts at an element, with zeros past the last.
func (c *compiler) unpadded(in *ir.Instr, element int, vector func() mir.Reg) word {
	lanes := min(in.Shape().Elements()-element, c.Width)
	if lanes <= 0 {
		return word{}
	}
	return c.blend(mask{bits: 1<<lanes - 1}, inVector(vector()), word{})
}

// takesBytes reports whether a product is done four terms at a time, by dot products.
func (c *compiler) takesBytes(p ir.Product) bool {
	return min(p.Factors[0].Format, p.Factors[1].Format) >= ir.Int8 && p.K%4 == 0 && int(c.f.SubgroupSize) >= c.Width
}

// sumsInPlace reports whether each vector of C lies in one column, so that it needs no tile.
func (c *compiler) sumsInPlace(p ir.Product) bool {
	return p.M%c.Width == 0 && int(c.f.SubgroupSize) >= c.Width
}

// layouts returns those of a product's tiles. Only A must have its columns consecutive.
func (c *compiler) layouts(p ir.Product) []layout {
	shapes := p.Shapes()
	var layouts []layout
	for i, f := range p.Factors {
		l := layout{shape: shapes[i], format: f.Format, transposed: i == 0 && f.Transposed}
		if c.takesBytes(p) {
			l.flipped = i == 1 && c.flips(p)
			if l.format, l.packing = ir.Uint8, alongRows; f.Transposed == (i == 0) {
				l.packing = downColumns
			}
		}
		layouts = append(layouts, l)
	}
	if !c.sumsInPlace(p) {
		layouts = append(layouts, layout{shape: shapes[2], format: ir.Int32})
	}
	return layouts
}

// blockShape returns the vectors in a column of the block that is kept in registers, and its columns.
// Two fused multiply-adds a cycle take eight sums to hide their latency, and more sums take fewer loads.
func (c *compiler) blockShape(vectors, columns int) (height, width int) {
	sums, tallest := 8, 2
	if c.Registers >= 24 {
		sums, tallest = 16, 4
	}
	evenly := func(n, most int) int {
		pieces := (n + most - 1) / most
		return (n + pieces - 1) / pieces
	}
	height = evenly(vectors, tallest)
	return height, evenly(columns, sums/height)
}

func (c *compiler) multiply(in *ir.Instr) {
	p, tiles, addend := in.Product(), c.completeTiles(in), c.f.Operands(in)[2]
	vectors := (p.M + c.Width - 1) / c.Width
	height, width := c.blockShape(vectors, p.N)
	results := make(map[int]mir.Reg) // by their first element
	for top := 0; top < vectors; top += height {
		for left := 0; left < p.N; left += width {
			b := block{top: top * c.Width, left: left, height: min(height, vectors-top), width: min(width, p.N-left)}
			elements := make([]int, b.height*b.width)
			for n := range elements {
				element := (left+n/b.height)*p.M + b.top + n%b.height*c.Width
				var x mir.Reg
				if c.sumsInPlace(p) {
					x = c.vector(c.word(addend[element/c.wave.size], 0, element%c.wave.size/c.Width))
				} else {
					x = c.LoadLanes(tiles[2].at.Plus(int32(4*element)), c.Width)
				}
				// The pinned copies keep a sum from sharing the place of a long-lived value, which may be memory.
				elements[n], b.sums = element, append(b.sums, c.Variable(mir.Vector))
				c.Move(b.sums[n], c.Pinned(x))
			}
			c.accumulate(p, tiles[0], tiles[1], b)
			for n, element := range elements {
				if to := c.tiles.carried[in.Results[element/c.wave.size]]; to != 0 {
					c.Store(c.slot(to, 0, element%c.wave.size/c.Width), b.sums[n])
				}
				results[element] = c.Copy(c.Pinned(b.sums[n]))
			}
		}
	}
	for i, v := range in.Results {
		c.define(v, c.eachPart(func(part int) word {
			first := i*c.wave.size + part*c.Width
			return c.unpadded(in, first, func() mir.Reg {
				var want target.Choices
				for lane := range min(c.Width, c.wave.size, p.M*p.N-first) {
					within := (first + lane) % p.M % c.Width
					want[lane] = target.Choice{From: results[first+lane-within], Lane: within}
				}
				return c.Pick(want)
			})
		}))
	}
}

// block is a part of a product's result.
type block struct {
	top, left     int // its first row and column
	height, width int // in vectors and in columns
	sums          []mir.Reg
}

// accumulate adds to the variables of a block its part of the product of x and y.
func (c *compiler) accumulate(p ir.Product, x, y *tile, b block) {
	depth := p.K
	if c.takesBytes(p) {
		depth /= 4
	}
	down, across := 4, 4*depth // bytes between the rows of y, and between its columns
	if p.Factors[1].Transposed {
		down, across = 4*p.N, 4
	}
	// Flipping adds the same to each byte of y, which one more column of sums makes up for.
	var excess []mir.Reg
	for i := 0; y.flipped && i < b.height; i++ {
		excess = append(excess, c.Variable(mir.Vector))
		c.Move(excess[i], c.Splat(0))
	}
	unroll := 2 - depth%2
	cursors := []cursor{{x.at.Plus(int32(4 * b.top)), 4 * p.M * unroll}, {y.at.Plus(int32(across * b.left)), down * unroll}}
	c.stepThrough(depth/unroll, cursors, func(at []mir.Mem) {
		for _, sum := range slices.Concat(b.sums, excess) {
			c.Bind(sum)
		}
		for k := range unroll {
			column := make([]mir.Reg, b.height)
			for i := range column {
				column[i] = c.LoadLanes(at[0].Plus(int32(4*(k*p.M+i*c.Width))), c.Width)
			}
			for j := range b.width {
				factor := c.LoadBroadcast(at[1].Plus(int32(k*down + j*across)))
				for i, vector := range column {
					c.addTerm(p, b.sums[j*b.height+i], vector, factor)
				}
			}
			for i, sum := range excess {
				c.addTerm(p, sum, column[i], c.Splat(0x80808080))
			}
		}
	})
	for n := 0; excess != nil && n < len(b.sums); n++ {
		c.Update(b.sums[n], func() mir.Reg { return c.Binary(ir.OpSub, b.sums[n], excess[n%b.height]) })
	}
}

// flips reports whether the bytes of B are to be taken with the other signedness, for want of a dot product of
// their own. With its top bit flipped, an unsigned byte is a signed one that is 128 less, and the other way round.
func (c *compiler) flips(p ir.Product) bool {
	a, b := p.Factors[0].Format, p.Factors[1].Format
	return c.takesBytes(p) && a == b && (a == ir.Uint8 || c.MixedDot && !c.SignedDot)
}

// addTerm adds x×y to the variable sum, for words of the tiles of p.
func (c *compiler) addTerm(p ir.Product, sum, x, y mir.Reg) {
	op, native := ir.OpUSDot, c.MixedDot
	switch a, b := p.Factors[0].Format, p.Factors[1].Format; {
	case a.IsFloat():
		c.Update(sum, func() mir.Reg { return c.FMA(x, y, sum) })
		return
	case !c.takesBytes(p):
		c.Update(sum, func() mir.Reg { return c.Binary(ir.OpAdd, sum, c.Binary(ir.OpMul, x, y)) })
		return
	case a == b && !c.flips(p):
		op, native = ir.OpSDot, c.SignedDot
	case a == ir.Int8:
		x, y = y, x
	}
	if native {
		c.Update(sum, func() mir.Reg { return c.vector(c.packed(op, inVector(x), inVector(y), inVector(sum))) })
		return
	}
	// Apart from the update, the work of unpacking x and y is shared with the other terms.
	term := c.vector(c.packed(op, inVector(x), inVector(y), word{}))
	c.Update(sum, func() mir.Reg { return c.Binary(ir.OpAdd, sum, term) })
}

// planCarries finds the results of products that can go from registers straight to the
// slots that s passes them on in, as the sums of a loop over tiles do. It returns the rest of s.to and s.from.
func (c *compiler) planCarries(s *segment) (to, from []ir.Value) {
	if c.tiles.operands == nil || c.f.Invocations()%int(c.f.SubgroupSize) != 0 {
		return s.to, s.from
	}
	readers, products := make(map[ir.Value]int), make(map[*ir.Instr]bool)
	for _, v := range s.from {
		readers[v]++
	}
	ir.Walk(slices.Concat(s.recomputed, s.instrs), func(in *ir.Instr) {
		for _, v := range in.Args {
			readers[v]++
		}
	})
	for _, in := range s.instrs {
		products[in] = in.Op == ir.OpMatMul && c.sumsInPlace(in.Product())
	}
	c.tiles.carried = make(map[ir.Value]ir.Value)
	for i, v := range s.from {
		// The old value in the slot must be read only as the addend that this sum started from.
		first := v
		for def := c.f.Def(v); products[def] && readers[first] == 1; def = c.f.Def(first) {
			first = c.f.Operands(def)[2][slices.Index(def.Results, first)]
		}
		if first == s.to[i] && readers[first] == 1 {
			c.tiles.carried[v] = first
		} else {
			to, from = append(to, s.to[i]), append(from, v)
		}
	}
	return to, from
}
