package driver

import (
	"math"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

// conversionCost is how many bytes could be copied in the time that converting one takes.
const conversionCost = 100

// blit scales and converts one layer, by "Image Copies With Scaling" in the specification.
type blit struct {
	from, to             box // from is the whole level, as filters read past the region
	fromFormat, toFormat texel.Format
	linear               bool
	// Along each axis, the centre of to's texel i is at start + i*step in from.
	start, step [3]float64
}

func (b *CommandBuffer) CmdBlitImage2(info *vk.BlitImageInfo2) {
	source, target := get[Image](info.SrcImage), get[Image](info.DstImage)
	for _, r := range slice(info.PRegions, info.RegionCount) {
		c := blit{linear: info.Filter == vk.FilterLinear}
		var low, size [3]int32
		for axis := range 3 {
			s0, s1 := coordinates(r.SrcOffsets[0])[axis], coordinates(r.SrcOffsets[1])[axis]
			d0, d1 := coordinates(r.DstOffsets[0])[axis], coordinates(r.DstOffsets[1])[axis]
			low[axis], size[axis] = min(d0, d1), max(d0-d1, d1-d0)
			c.step[axis] = float64(s1-s0) / float64(d1-d0)
			c.start[axis] = float64(s0) + (float64(low[axis]-d0)+0.5)*c.step[axis]
		}
		for _, from := range source.planesOf(r.SrcSubresource.AspectMask) {
			to, in, out := target.plane(from.aspect), r.SrcSubresource, r.DstSubresource
			for range remaining(in.LayerCount, in.BaseArrayLayer, from.Layers) {
				out.LayerCount = 1
				c.from, c.fromFormat, c.toFormat = from.level(in.MipLevel, in.BaseArrayLayer, 1), from.Format, to.Format
				c.to = to.region(out, vk.Offset3D{X: low[0], Y: low[1], Z: low[2]},
					vk.Extent3D{Width: uint32(size[0]), Height: uint32(size[1]), Depth: uint32(size[2])})
				b.add(new(c))
				in.BaseArrayLayer++
				out.BaseArrayLayer++
			}
		}
	}
}

func coordinates(o vk.Offset3D) [3]int32 { return [3]int32{o.X, o.Y, o.Z} }

// A tap is a texel that a filter reads along one axis: its offset in bytes, and its weight.
type tap struct {
	offset int
	weight float64
}

// taps returns those of each texel along an axis. The second may have no weight.
func (c *blit) taps(axis, count, limit, pitch int) [][2]tap {
	all := make([][2]tap, count)
	for i := range all {
		at, fraction := c.start[axis]+float64(i)*c.step[axis], 0.0
		if c.linear && limit > 1 {
			at -= 0.5
			fraction = at - math.Floor(at)
		}
		for j, weight := range [...]float64{1 - fraction, fraction} {
			all[i][j] = tap{min(max(int(math.Floor(at))+j, 0), limit-1) * pitch, weight}
		}
	}
	return all
}

func (c *blit) allTaps() (xs, ys, zs [][2]tap) {
	size := c.fromFormat.Size()
	return c.taps(0, c.to.width/c.toFormat.Size(), c.from.width/size, size),
		c.taps(1, c.to.rows, c.from.rows, c.from.rowPitch), c.taps(2, c.to.slices, c.from.slices, c.from.slicePitch)
}

// source returns the box around the texels that the filter reads.
func (c *blit) source() box {
	b, texelBytes := c.from, c.fromFormat.Size()
	reach := func(axis, count, limit, pitch int) int {
		low, high := limit, -1
		for _, pair := range c.taps(axis, count, limit, 1) {
			for _, t := range pair {
				if t.weight != 0 {
					low, high = min(low, t.offset), max(high, t.offset)
				}
			}
		}
		b.offset += low * pitch
		return max(high+1-low, 0)
	}
	b.width = reach(0, c.to.width/c.toFormat.Size(), b.width/texelBytes, texelBytes) * texelBytes
	b.rows = reach(1, c.to.rows, b.rows, b.rowPitch)
	b.slices = reach(2, c.to.slices, b.slices, b.slicePitch)
	return b
}

func (c *blit) run(q *Queue) {
	if c.to.volume() == 0 {
		return
	}
	from, to, toSize := c.from.bytes(), c.to.bytes(), c.toFormat.Size()
	xs, ys, zs := c.allTaps()
	q.device.share(c.to.rows*c.to.slices, conversionCost*c.to.volume(), func(row, end int) {
		for ; row < end; row++ {
			y, z, out := ys[row%c.to.rows], zs[row/c.to.rows], to[c.to.rowAt(row):]
			for i, x := range xs {
				if !c.linear && c.fromFormat == c.toFormat {
					copy(out[i*toSize:][:toSize], from[x[0].offset+y[0].offset+z[0].offset:])
					continue
				}
				var sum [4]float64
				for corner := range 8 {
					x, y, z := x[corner&1], y[corner>>1&1], z[corner>>2]
					accumulate(&sum, c.fromFormat, from[x.offset+y.offset+z.offset:], x.weight*y.weight*z.weight)
				}
				c.toFormat.Pack(out[i*toSize:], sum)
			}
		}
	})
}

func accumulate(sum *[4]float64, format texel.Format, bytes []byte, weight float64) {
	if weight != 0 {
		for channel, value := range format.Unpack(bytes) {
			sum[channel] += float64(weight * value)
		}
	}
}

// resolve takes the mean of each texel's samples, or the first of integers.
type resolve struct {
	from, to   box
	format     texel.Format
	attachment bool // of a render pass
}

func (b *CommandBuffer) CmdResolveImage2(info *vk.ResolveImageInfo2) {
	from, to := get[Image](info.SrcImage).plane(vk.ImageAspectColorBit), get[Image](info.DstImage).plane(vk.ImageAspectColorBit)
	for _, r := range slice(info.PRegions, info.RegionCount) {
		b.resolve(from.region(r.SrcSubresource, r.SrcOffset, r.Extent), to.region(r.DstSubresource, r.DstOffset, r.Extent), to.Format)
	}
}

func (b *CommandBuffer) resolve(from, to box, format texel.Format) {
	if from.slices != to.slices || from.width <= to.width {
		refuse("the source must have the destination's format and layers, and more samples")
	}
	b.add(&resolve{from, to, format, b.pass != nil})
}

func (c *resolve) run(q *Queue) {
	from, to, size, samples := c.from.bytes(), c.to.bytes(), c.format.Size(), c.from.width/max(c.to.width, 1)
	q.device.share(c.to.rows*c.to.slices, conversionCost*c.from.volume(), func(row, end int) {
		for ; row < end; row++ {
			for x := 0; x < c.to.width; x += size {
				in, out := from[c.from.rowAt(row)+x*samples:], to[c.to.rowAt(row)+x:][:size]
				if c.format.Numeric().IsInteger() {
					copy(out, in)
					continue
				}
				var sum [4]float64
				for sample := range samples {
					accumulate(&sum, c.format, in[sample*size:], 1/float64(samples))
				}
				c.format.Pack(out, sum)
			}
		}
	})
}
