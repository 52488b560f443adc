package vectorize

import (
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
	unroll := 2 - depth%2
	cursors := []cursor{{x.at.Plus(int32(4 * b.top)), 4 * p.M * unroll}, {y.at.Plus(int32(across * b.left)), down * unroll}}
	c.stepThrough(depth/unroll, cursors, func(at []mir.Mem) {
		for _, sum := range b.sums {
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
					sum := b.sums[j*b.height+i]
					c.Update(sum, func() mir.Reg { return c.addTerm(p, vector, factor, sum) })
				}
			}
		}
	})
}

// addTerm returns sum + x×y, for words of the tiles of p.
func (c *compiler) addTerm(p ir.Product, x, y, sum mir.Reg) mir.Reg {
	a, b := p.Factors[0].Format, p.Factors[1].Format
	wx, wy, z := inVector(x), inVector(y), inVector(sum)
	switch {
	case a.IsFloat():
		return c.FMA(x, y, sum)
	case !c.takesBytes(p):
		z = c.binary(ir.OpAdd, z, c.binary(ir.OpMul, wx, wy))
	case a == ir.Int8 && b == ir.Int8:
		z = c.packed(ir.OpSDot, wx, wy, z)
	case b == ir.Int8:
		z = c.packed(ir.OpUSDot, wx, wy, z)
	case a == ir.Int8:
		z = c.packed(ir.OpUSDot, wy, wx, z)
	default: // flipping the top bit of an unsigned byte gives a signed one that is 128 less
		tops := constant(0x80808080)
		z = c.binary(ir.OpSub, c.packed(ir.OpUSDot, wy, c.binary(ir.OpXor, wx, tops), z), c.packed(ir.OpUSDot, wy, tops, word{}))
	}
	return c.vector(z)
}
