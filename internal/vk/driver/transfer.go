package driver

import (
	"cmp"
	"encoding/binary"
	"runtime"
	"slices"

	"github.com/lockstep/lockstep/internal/vk"
)

// extent is the size of a box. Its width is in bytes.
type extent struct{ width, rows, slices int }

func (e extent) volume() int { return e.width * e.rows * e.slices }

// A box is the bytes that a transfer touches in a buffer or an image: slices of
// rows. It lies inside its resource.
type box struct {
	resource *resource
	offset   int
	extent
	rowPitch, slicePitch int
}

// span returns the distance from the first byte to the end of the last.
func (b *box) span() int {
	if b.volume() == 0 {
		return 0
	}
	return (b.slices-1)*b.slicePitch + (b.rows-1)*b.rowPitch + b.width
}

// start returns the offset of the box in its memory.
func (b *box) start() int { return b.resource.offset + b.offset }

// bytes returns all of the span.
func (b *box) bytes() []byte {
	return b.resource.backing().Bytes()[b.start():][:b.span()]
}

// dense reports whether the box has no gaps.
func (b *box) dense() bool { return b.span() == b.volume() }

// rowAt returns the offset of a row, counting on through the slices.
func (b *box) rowAt(row int) int { return row/b.rows*b.slicePitch + row%b.rows*b.rowPitch }

func (r *resource) box(offset uint64, e extent, rowPitch, slicePitch int) box {
	b := box{r, int(offset), e, rowPitch, slicePitch}
	if size := uint64(r.size); offset > size || uint64(b.span()) > size-offset {
		refuse("%d bytes at offset %d do not fit in %v, which has %d", uint64(b.span()), offset, r, size)
	}
	return b
}

func (r *resource) byteRange(offset, size uint64) box {
	return r.box(offset, extent{int(size), 1, 1}, 0, 0)
}

// share divides n items, which cost as much as copying so many bytes, among the threads.
func (d *Device) share(n, bytes int, work func(from, to int)) {
	const worthAThread = 512 << 10
	parts := min(n, bytes/worthAThread)
	if parts > 1 {
		parts = min(parts, cmp.Or(d.journal.Threads, runtime.GOMAXPROCS(0)))
	}
	if parts <= 1 {
		work(0, n)
		return
	}
	panics := make(chan any, parts) // one on a helper would end the host
	do := func(i int) {
		defer func() { panics <- recover() }()
		work(n*i/parts, n*(i+1)/parts)
	}
	for i := 1; i < parts; i++ {
		go do(i)
	}
	do(0)
	var failure any
	for range parts {
		if recovered := <-panics; recovered != nil {
			failure = recovered
		}
	}
	if failure != nil {
		panic(failure)
	}
}

// transfer is one region of a copy between buffers and images.
type transfer struct {
	name     string // of the Vulkan command
	from, to box    // of one extent
}

func (c *transfer) run(q *Queue) {
	from, to := c.from.bytes(), c.to.bytes()
	if c.from.dense() && c.to.dense() {
		q.device.share(len(to), len(to), func(i, end int) { copy(to[i:end], from[i:end]) })
		return
	}
	q.device.share(c.to.rows*c.to.slices, c.to.volume(), func(row, end int) {
		for ; row < end; row++ {
			copy(to[c.to.rowAt(row):][:c.to.width], from[c.from.rowAt(row):])
		}
	})
}

func (b *CommandBuffer) transfer(name string, from, to box) {
	if from.extent != to.extent {
		refuse("the texels of the source and the destination differ in size")
	}
	b.add(b.transfers.put(transfer{name, from, to}))
}

// fill repeats a pattern, which divides the box's width.
type fill struct {
	name       string
	to         box
	pattern    []byte
	attachment bool // of a render pass
}

func (c *fill) run(q *Queue) {
	to, size := c.to.bytes(), len(c.pattern)
	if c.to.dense() {
		q.device.share(len(to)/size, len(to), func(i, end int) { repeat(to[i*size:end*size], c.pattern) })
		return
	}
	q.device.share(c.to.rows*c.to.slices, c.to.volume(), func(row, end int) {
		for ; row < end; row++ {
			repeat(to[c.to.rowAt(row):][:c.to.width], c.pattern)
		}
	})
}

func repeat(to, pattern []byte) {
	if slices.Max(pattern) == 0 {
		clear(to)
		return
	}
	// The piece that is copied doubles while it fits in the nearest cache.
	for done, piece := copy(to, pattern), 0; done < len(to); done += copy(to[done:], to[:piece]) {
		if piece < 8<<10 {
			piece = done
		}
	}
}

// update writes bytes that were given as it was recorded.
type update struct {
	to   box
	data []byte
}

func (c *update) run(*Queue) { copy(c.to.bytes(), c.data) }

func (b *CommandBuffer) CmdUpdateBuffer(buffer vk.Buffer, offset uint64, data []byte) {
	b.add(&update{get[Buffer](buffer).byteRange(offset, uint64(len(data))), b.bytes.clone(data)})
}

func (b *CommandBuffer) CmdFillBuffer(buffer vk.Buffer, offset, size uint64, word uint32) {
	to := get[Buffer](buffer)
	if size == vk.WholeSize {
		size = uint64(to.part(offset, size).size)
	}
	b.add(&fill{"vkCmdFillBuffer", to.byteRange(offset, size&^3), binary.LittleEndian.AppendUint32(nil, word), false})
}

func (b *CommandBuffer) CmdCopyBuffer2(info *vk.CopyBufferInfo2) {
	from, to := get[Buffer](info.SrcBuffer), get[Buffer](info.DstBuffer)
	for _, r := range slice(info.PRegions, info.RegionCount) {
		b.transfer("vkCmdCopyBuffer", from.byteRange(r.SrcOffset, r.Size), to.byteRange(r.DstOffset, r.Size))
	}
}

// boxesOf returns the two sides of a copy between a buffer and an image.
func boxesOf(buffer vk.Buffer, image vk.Image, r *vk.BufferImageCopy2) (inBuffer, inImage box) {
	p := get[Image](image).plane(r.ImageSubresource.AspectMask)
	inImage = p.region(r.ImageSubresource, r.ImageOffset, r.ImageExtent)
	rowPitch := int(cmp.Or(r.BufferRowLength, r.ImageExtent.Width)) * p.Format.Size()
	slicePitch := int(cmp.Or(r.BufferImageHeight, r.ImageExtent.Height)) * rowPitch
	return get[Buffer](buffer).box(r.BufferOffset, inImage.extent, rowPitch, slicePitch), inImage
}

func (b *CommandBuffer) CmdCopyBufferToImage2(info *vk.CopyBufferToImageInfo2) {
	for _, r := range slice(info.PRegions, info.RegionCount) {
		from, to := boxesOf(info.SrcBuffer, info.DstImage, &r)
		b.transfer("vkCmdCopyBufferToImage", from, to)
	}
}

func (b *CommandBuffer) CmdCopyImageToBuffer2(info *vk.CopyImageToBufferInfo2) {
	for _, r := range slice(info.PRegions, info.RegionCount) {
		to, from := boxesOf(info.DstBuffer, info.SrcImage, &r)
		b.transfer("vkCmdCopyImageToBuffer", from, to)
	}
}

func (b *CommandBuffer) CmdCopyImage2(info *vk.CopyImageInfo2) {
	source, target := get[Image](info.SrcImage), get[Image](info.DstImage)
	for _, r := range slice(info.PRegions, info.RegionCount) {
		for _, from := range source.planesOf(r.SrcSubresource.AspectMask) {
			b.transfer("vkCmdCopyImage", from.region(r.SrcSubresource, r.SrcOffset, r.Extent),
				target.plane(from.aspect).region(r.DstSubresource, r.DstOffset, r.Extent))
		}
	}
}
