package driver

import (
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// This file carries the unset state through transfers.

func (b *box) unset() *engine.Unset { return b.resource.memory.allocation.Unset }

func (b *box) markSet() { b.unset().Remove(b.inMemory()) }

func (c *transfer) copyUnset() {
	unset := c.from.unset().Within(c.from.inMemory())
	if c.to.markSet(); len(unset) == 0 {
		return
	}
	from, to := c.from.start(), c.to.start()
	var copied []interval.Range
	for row := range c.from.rows * c.from.slices {
		start := from + c.from.rowAt(row)
		copied = append(copied, unset.Intersect(interval.Of(start, start+c.from.width)).Shift(to+c.to.rowAt(row)-start)...)
	}
	c.to.unset().Add(interval.Merge(copied))
}

// leastWeight is that below which a filter's tap is only an error of rounding.
const leastWeight = 1e-9

func (c *blit) carryUnset() {
	unset := c.from.unset().Within(new(c.source()).inMemory())
	if c.to.markSet(); len(unset) == 0 {
		return
	}
	fromSize, toSize := c.fromFormat.Size(), c.toFormat.Size()
	xs, ys, zs := c.allTaps()
	c.to.markUnset(toSize, func(row, column int) bool {
		for corner := range 8 {
			x, y, z := xs[column][corner&1], ys[row%c.to.rows][corner>>1&1], zs[row/c.to.rows][corner>>2]
			if x.weight*y.weight*z.weight > leastWeight && c.from.texelIsIn(unset, x.offset+y.offset+z.offset, fromSize) {
				return true
			}
		}
		return false
	})
}

func (c *resolve) carryUnset() {
	unset := c.from.unset().Within(c.from.inMemory())
	if c.to.markSet(); len(unset) == 0 {
		return
	}
	size, samples := c.format.Size(), c.from.width/max(c.to.width, 1)
	used := samples
	if c.format.Numeric().IsInteger() {
		used = 1
	}
	c.to.markUnset(size, func(row, column int) bool {
		for sample := range used {
			if c.from.texelIsIn(unset, c.from.rowAt(row)+(column*samples+sample)*size, size) {
				return true
			}
		}
		return false
	})
}

// texelIsIn reports whether all of the texel at an offset in the box is among some bytes of its
// memory. One that is unset only in part may have padding in a channel that nothing uses.
func (b *box) texelIsIn(bytes interval.Set, offset, size int) bool {
	start := b.start() + offset
	return bytes.Covers(start, start+size)
}

// markUnset makes unset those of the box's texels, of some size, that a function picks.
func (b *box) markUnset(size int, picks func(row, column int) bool) {
	var texels interval.Set
	for row := range b.rows * b.slices {
		start := b.start() + b.rowAt(row)
		for column := range b.width / size {
			if picks(row, column) {
				texels = texels.Append(start+column*size, start+(column+1)*size)
			}
		}
	}
	b.unset().Spoil(texels)
}
