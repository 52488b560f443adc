package driver

import (
	"math"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

// clearValue is a VkClearValue: the bits of four channels, or of depth and then stencil.
type clearValue = [4]uint32

func clearTexel(format texel.Format, aspect uint32, value clearValue) []byte {
	bytes := make([]byte, format.Size())
	if aspect == vk.ImageAspectStencilBit {
		value[0] = value[1]
	}
	var floats [4]float64
	for i, field := range format.Fields() {
		floats[i] = float64(math.Float32frombits(value[i]))
		if field.Bits == 64 {
			field.Set(bytes, uint64(value[0])|uint64(value[1])<<32)
		} else {
			field.Set(bytes, uint64(value[i]))
		}
	}
	if !format.Numeric().IsInteger() {
		format.Pack(bytes, floats)
	}
	return bytes
}

func (b *CommandBuffer) clearImage(name string, image vk.Image, value clearValue, ranges []vk.ImageSubresourceRange) {
	for _, r := range ranges {
		for _, p := range get[Image](image).planesOf(r.AspectMask) {
			for i := range remaining(r.LevelCount, r.BaseMipLevel, p.Levels) {
				b.add(&fill{name, p.level(r.BaseMipLevel+i, r.BaseArrayLayer, r.LayerCount), clearTexel(p.Format, p.aspect, value), false})
			}
		}
	}
}

func (b *CommandBuffer) CmdClearColorImage(image vk.Image, _ uint32, color *clearValue, ranges []vk.ImageSubresourceRange) {
	b.clearImage("vkCmdClearColorImage", image, *color, ranges)
}

func (b *CommandBuffer) CmdClearDepthStencilImage(image vk.Image, _ uint32, value *vk.ClearDepthStencilValue, ranges []vk.ImageSubresourceRange) {
	b.clearImage("vkCmdClearDepthStencilImage", image, clearValue{math.Float32bits(value.Depth), value.Stencil}, ranges)
}
