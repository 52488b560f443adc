package driver

import "github.com/lockstep/lockstep/internal/base/interval"

// This file carries the unset state through transfers.

func (b *box) markSet() { b.resource.memory.allocation.Unset.Remove(b.inMemory()) }

func (c *transfer) copyUnset() {
	unset := c.from.resource.memory.allocation.Unset.Within(c.from.inMemory())
	if c.to.markSet(); len(unset) == 0 {
		return
	}
	from, to := c.from.resource.offset+c.from.offset, c.to.resource.offset+c.to.offset
	var copied []interval.Range
	for row := range c.from.rows * c.from.slices {
		start := from + c.from.rowAt(row)
		copied = append(copied, unset.Intersect(interval.Of(start, start+c.from.width)).Shift(to+c.to.rowAt(row)-start)...)
	}
	c.to.resource.memory.allocation.Unset.Add(interval.Merge(copied))
}

// leastWeight is that below which a filter's tap is only an error of rounding.
const leastWeight = 1e-9

func (c *blit) carryUnset() {
	unset := c.from.resource.memory.allocation.Unset.Within(new(c.source()).inMemory())
	if c.to.markSet(); len(unset) == 0 {
		return
	}
	fromSize, toSize := c.fromFormat.Size(), c.toFormat.Size()
	xs, ys, zs := c.allTaps()
	c.to.spoil(toSize, func(row, column int) bool {
		for corner := range 8 {
			x, y, z := xs[column][corner&1], ys[row%c.to.rows][corner>>1&1], zs[row/c.to.rows][corner>>2]
			if x.weight*y.weight*z.weight > leastWeight && c.from.isAmong(unset, x.offset+y.offset+z.offset, fromSize) {
				return true
			}
		}
		return false
	})
}

func (c *resolve) carryUnset() {
	unset := c.from.resource.memory.allocation.Unset.Within(c.from.inMemory())
	if c.to.markSet(); len(unset) == 0 {
		return
	}
	size, samples := c.format.Size(), c.from.width/max(c.to.width, 1)
	used := samples
	if c.format.Numeric().IsInteger() {
		used = 1
	}
	c.to.spoil(size, func(row, column int) bool {
		for sample := range used {
			if c.from.isAmong(unset, c.from.rowAt(row)+(column*samples+sample)*size, size) {
				return true
			}
		}
		return false
	})
}

// isAmong reports whether all of the texel at an offset in the box is among some bytes of its
// memory. One that is unset only in part may have padding in a channel that nothing uses.
func (b *box) isAmong(bytes interval.Set, offset, size int) bool {
	start := b.resource.offset + b.offset + offset
	return bytes.Covers(start, start+size)
}

// spoil makes unset those of the box's texels, of some size, that a function picks.
func (b *box) spoil(size int, picks func(row, column int) bool) {
	var texels interval.Set
	for row := range b.rows * b.slices {
		start := b.resource.offset + b.offset + b.rowAt(row)
		for column := range b.width / size {
			if picks(row, column) {
				texels = texels.Append(start+column*size, start+(column+1)*size)
			}
		}
	}
	b.resource.memory.allocation.Unset.Spoil(texels)
}
