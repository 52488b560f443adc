package driver

import (
	"testing"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

// unsetImage is a row of texels in mapped memory, of which the host has written the first bytes.
func (r *rig) unsetImage(format texel.Format, width, samples uint32, written int) vk.Image {
	image := create(r, r.CreateImage, vk.ImageCreateInfo{ImageType: vk.ImageType2D, Format: uint32(format), Extent: size(width, 1, 1), Samples: samples})
	memory := create(r, r.AllocateMemory, vk.MemoryAllocateInfo{AllocationSize: 8 * resourceAlignment})
	r.ok(r.BindImageMemory(image, memory, resourceAlignment))
	var mapped unsafe.Pointer
	r.ok(r.MapMemory(memory, resourceAlignment, vk.WholeSize, 0, &mapped))
	clear(unsafe.Slice((*byte)(mapped), written))
	return image
}

// use has a shader compute with the first word of one of an image's texels, after a command that writes them.
func (r *rig) use(image vk.Image, x int32, command func(*CommandBuffer)) {
	buffer, _ := r.buffer(1, 1)
	k := r.onBuffer(increment, buffer)
	r.run(func(b *CommandBuffer) {
		command(b)
		memoryBarrier(b, transferStage, transferWrite, transferStage, vk.Access2TransferReadBit)
		b.CmdCopyImageToBuffer(image, 0, buffer, []vk.BufferImageCopy{{ImageSubresource: layers(0, 1), ImageOffset: vk.Offset3D{X: x}, ImageExtent: size(1, 1, 1)}})
		memoryBarrier(b, transferStage, transferWrite, shaderStage, shaderRead)
		k.once(b)
	})
}

func TestBlitsAndResolvesCarryUnsetTexels(t *testing.T) {
	// Two texels become four, and the second of the two is unset.
	blit := func(filter uint32, written int, lastSet int32) func(*rig, bool) {
		return func(r *rig, correct bool) {
			from, to := r.unsetImage(texel.R32G32SFloat, 2, 1, written), r.unsetImage(texel.R16G16UNorm, 4, 1, 16)
			r.use(to, when(correct, lastSet, lastSet+1), func(b *CommandBuffer) {
				b.CmdBlitImage(from, 0, to, 0, []vk.ImageBlit{{
					SrcSubresource: layers(0, 1), SrcOffsets: [2]vk.Offset3D{{}, {X: 2, Y: 1, Z: 1}},
					DstSubresource: layers(0, 1), DstOffsets: [2]vk.Offset3D{{}, {X: 4, Y: 1, Z: 1}},
				}}, filter)
			})
		}
	}
	resolve := func(format texel.Format, samplesUsed int) func(*rig, bool) {
		return func(r *rig, correct bool) {
			from, to := r.unsetImage(format, 2, 4, 16+4*when(correct, samplesUsed, samplesUsed-1)), r.unsetImage(format, 2, 1, 0)
			r.use(to, 1, func(b *CommandBuffer) {
				b.CmdResolveImage(from, 0, to, 0, []vk.ImageResolve{{SrcSubresource: layers(0, 1), DstSubresource: layers(0, 1), Extent: size(2, 1, 1)}})
			})
		}
	}
	for name, scene := range map[string]func(*rig, bool){
		"nearest":          blit(vk.FilterNearest, 8, 1),
		"linear":           blit(vk.FilterLinear, 8, 0),
		"an unset channel": blit(vk.FilterNearest, 4, 1),
		"mean":             resolve(texel.R32SFloat, 4),
		"first sample":     resolve(texel.R32UInt, 1),
	} {
		t.Run(name, func(t *testing.T) { scenes(t, map[string]func(*rig, bool){"[uninitialized]": scene}) })
	}
}
