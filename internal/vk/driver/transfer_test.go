package driver

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

func layers(first, count uint32) vk.ImageSubresourceLayers {
	return vk.ImageSubresourceLayers{AspectMask: vk.ImageAspectColorBit, BaseArrayLayer: first, LayerCount: count}
}

func size(width, height, depth uint32) vk.Extent3D {
	return vk.Extent3D{Width: width, Height: height, Depth: depth}
}

func TestLargeFillsAndCopiesAreShared(t *testing.T) {
	r := newRig(t, "LOCKSTEP_THREADS=3")
	const n = 1<<19 + 7
	from, _ := r.buffer(make([]uint32, n)...)
	to, got := r.buffer(make([]uint32, n)...)
	r.run(func(b *CommandBuffer) {
		b.CmdFillBuffer(from, 4, vk.WholeSize, 0x04030201)
		b.CmdUpdateBuffer(from, 4*(n-1), []byte{5, 6, 7, 8})
		b.CmdCopyBuffer(from, to, []vk.BufferCopy{{SrcOffset: 1, Size: 4*n - 1}})
	})
	want := append(append([]byte{0, 0, 0}, bytes.Repeat([]byte{1, 2, 3, 4}, n-2)...), 5, 6, 7, 8, 0)
	if !bytes.Equal(lockstep.Bytes(got), want) {
		t.Error("the copy differs")
	}
}

func TestCopiesFollowPitchesLayersAndSlices(t *testing.T) {
	r := newRig(t)
	buffer, data := r.buffer(1, 2, 0, 0, 0, 0, 3, 4)
	array, inArray := r.image(texel.R32UInt, 3, 1, vk.ImageCreateInfo{ArrayLayers: 3})
	volume, _ := r.image(texel.R32UInt, 2, 2, vk.ImageCreateInfo{Extent: vk.Extent3D{Depth: 2}})
	r.run(func(b *CommandBuffer) {
		b.CmdCopyBufferToImage(buffer, array, 0, []vk.BufferImageCopy{{
			BufferRowLength: 3, BufferImageHeight: 2, ImageSubresource: layers(1, vk.RemainingArrayLayers), ImageOffset: vk.Offset3D{X: 1}, ImageExtent: size(2, 1, 1),
		}})
		b.CmdCopyImage(array, 0, volume, 0, []vk.ImageCopy{{
			SrcSubresource: layers(1, 2), SrcOffset: vk.Offset3D{X: 1}, DstSubresource: layers(0, 1), DstOffset: vk.Offset3D{Y: 1}, Extent: size(2, 1, 2),
		}})
		b.CmdCopyImageToBuffer(volume, 0, buffer, []vk.BufferImageCopy{{ImageSubresource: layers(0, 1), ImageExtent: size(2, 2, 2)}})
	})
	expectEqual(t, inArray, lockstep.Bytes([]uint32{0, 0, 0, 0, 1, 2, 0, 3, 4})...)
	expectEqual(t, data, 0, 0, 1, 2, 0, 0, 3, 4)
}

func TestBlits(t *testing.T) {
	for _, c := range []struct {
		filter uint32
		x0, x1 int32
		want   []float32
	}{
		{vk.FilterNearest, 0, 4, []float32{0, 0, 1, 1}},
		{vk.FilterLinear, 0, 4, []float32{0, 0.25, 0.75, 1}},
		{vk.FilterLinear, 4, 0, []float32{1, 0.75, 0.25, 0}},
		{vk.FilterLinear, 2, 3, []float32{0, 0, 0.5, 0}},
	} {
		r := newRig(t)
		from, texels := r.image(texel.R8UNorm, 2, 1, vk.ImageCreateInfo{})
		to, got := r.image(texel.R32SFloat, 4, 1, vk.ImageCreateInfo{})
		texels[1] = 255
		r.run(func(b *CommandBuffer) {
			b.CmdBlitImage(from, 0, to, 0, []vk.ImageBlit{{
				SrcSubresource: layers(0, 1), SrcOffsets: [2]vk.Offset3D{{}, {X: 2, Y: 1, Z: 1}},
				DstSubresource: layers(0, 1), DstOffsets: [2]vk.Offset3D{{X: c.x0}, {X: c.x1, Y: 1, Z: 1}},
			}}, c.filter)
		})
		expectEqual(t, got, lockstep.Bytes(c.want)...)
	}
}

func TestClearsAndResolves(t *testing.T) {
	r := newRig(t)
	depthStencil, planes := r.image(texel.D16UNormS8UInt, 2, 1, vk.ImageCreateInfo{})
	signed, levels := r.image(texel.R8SInt, 2, 1, vk.ImageCreateInfo{MipLevels: 2})
	multisampled, samples := r.image(texel.R8UNorm, 1, 1, vk.ImageCreateInfo{Samples: 4})
	resolved, mean := r.image(texel.R8UNorm, 1, 1, vk.ImageCreateInfo{})
	copy(samples, []byte{10, 20, 30, 60})
	r.run(func(b *CommandBuffer) {
		b.CmdClearDepthStencilImage(depthStencil, 0, &vk.ClearDepthStencilValue{Depth: 1, Stencil: 7},
			[]vk.ImageSubresourceRange{{AspectMask: vk.ImageAspectDepthBit | vk.ImageAspectStencilBit, LevelCount: 1, LayerCount: 1}})
		b.CmdClearColorImage(signed, 0, &clearValue{1<<32 - 2}, []vk.ImageSubresourceRange{{BaseMipLevel: 1, LevelCount: 1, LayerCount: 1}})
		b.CmdResolveImage(multisampled, 0, resolved, 0, []vk.ImageResolve{{SrcSubresource: layers(0, 1), DstSubresource: layers(0, 1), Extent: size(1, 1, 1)}})
	})
	expectEqual(t, planes, 255, 255, 255, 255, 7, 7)
	expectEqual(t, levels, 0, 0, 254)
	expectEqual(t, mean, 30)
}

func TestAnEmptyRenderPassClearsItsArea(t *testing.T) {
	r := newRig(t)
	image, texels := r.image(texel.R8UNorm, 3, 2, vk.ImageCreateInfo{})
	view := create(r, r.CreateImageView, vk.ImageViewCreateInfo{Image: image, Format: uint32(texel.R8UNorm), SubresourceRange: vk.ImageSubresourceRange{LevelCount: 1, LayerCount: 1}})
	pass := create(r, r.CreateRenderPass, vk.RenderPassCreateInfo{
		AttachmentCount: 1, PAttachments: &vk.AttachmentDescription{LoadOp: vk.AttachmentLoadOpClear},
		SubpassCount: 1, PSubpasses: &vk.SubpassDescription{ColorAttachmentCount: 1, PColorAttachments: &vk.AttachmentReference{}},
	})
	framebuffer := create(r, r.CreateFramebuffer, vk.FramebufferCreateInfo{AttachmentCount: 1, PAttachments: &view, Layers: 1})
	r.run(func(b *CommandBuffer) {
		area := vk.Rect2D{Offset: vk.Offset2D{X: 1}, Extent: vk.Extent2D{Width: 2, Height: 2}}
		b.CmdBeginRenderPass(&vk.RenderPassBeginInfo{RenderPass: pass, Framebuffer: framebuffer, RenderArea: area, ClearValueCount: 1, PClearValues: &clearValue{math.Float32bits(1)}}, 0)
		b.CmdEndRenderPass()
	})
	expectEqual(t, texels, 0, 255, 255, 0, 255, 255)
}

func TestMistakesAreRefusedWithTheirReason(t *testing.T) {
	r := newRig(t)
	buffer, _ := r.buffer(0, 0)
	image, _ := r.image(texel.R8UNorm, 2, 2, vk.ImageCreateInfo{})
	stale := create(r, r.CreateBuffer, vk.BufferCreateInfo{Size: 4})
	r.DestroyBuffer(stale)
	create(r, r.CreateBuffer, vk.BufferCreateInfo{Size: 4}) // in the same slot
	b := get[CommandBuffer](r.record(func(*CommandBuffer) {}))
	toImage := func(region vk.BufferImageCopy) func() {
		return func() { b.CmdCopyBufferToImage(buffer, image, 0, []vk.BufferImageCopy{region}) }
	}
	for want, command := range map[string]func(){
		"not the handle of a live Buffer": func() { b.CmdFillBuffer(stale, 0, 4, 0) },
		"not the handle of a live Image":  func() { r.DestroyImage(vk.Image(buffer)) },
		"8 bytes at offset 4 do not fit":  func() { b.CmdFillBuffer(buffer, 4, 8, 0) },
		"18446744073709551612 bytes at":   func() { b.CmdCopyBuffer(buffer, buffer, []vk.BufferCopy{{Size: 1<<64 - 4}}) },
		"texels at (-1, 0, 0) do not fit": toImage(vk.BufferImageCopy{ImageSubresource: layers(0, 1), ImageOffset: vk.Offset3D{X: -1}, ImageExtent: size(1, 1, 1)}),
		"from number 1 do not fit":        toImage(vk.BufferImageCopy{ImageSubresource: layers(1, 1)}),
		"11 bytes at offset 0 do not fit": toImage(vk.BufferImageCopy{ImageSubresource: layers(0, 1), BufferRowLength: 9, ImageExtent: size(2, 2, 1)}),
		"do not fit at offset 68":         func() { r.BindBufferMemory(buffer, r.lastMemory, 68) },
		"lockstep has no compressed":      func() { r.CreateImage(&vk.ImageCreateInfo{Format: vk.FormatBc1RgbUnormBlock}, nil) },
		"4 bytes at offset 256 are past":  func() { b.CmdPushConstants(0, 0, 256, make([]byte, 4)) },
		"the descriptor set has no binding": func() {
			r.UpdateDescriptorSets([]vk.WriteDescriptorSet{r.onBuffer(increment, buffer).write(1, storage, buffer, 4)}, nil)
		},
	} {
		if got := refused(command); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
