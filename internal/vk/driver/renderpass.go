package driver

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/vk"
)

// Nothing can be drawn, but Dawn and wgpu clear textures with empty render passes.
// So a pass clears and resolves its attachments.

// RenderPass is a VkRenderPass.
type RenderPass struct {
	object
	cleared   []uint32 // the aspects of each attachment that are cleared on loading
	subpasses []subpass
	// dependencies are checked as barriers on all memory, in the order of their subpasses.
	dependencies []pipelineBarrier
}

// subpass has indices of attachments, any of which may be vk.AttachmentUnused.
type subpass struct {
	colors, resolves []uint32
	depthStencil     uint32
}

// Framebuffer is a VkFramebuffer.
type Framebuffer struct {
	object
	views  []*ImageView
	layers uint32
}

// activePass is the render pass that a command buffer is in.
type activePass struct {
	subpasses []subpass // the current one and those after it
	views     []*ImageView
	area      vk.ClearRect
}

func (d *Device) CreateRenderPass2(info *vk.RenderPassCreateInfo2, handle *vk.RenderPass) vk.Result {
	p := &RenderPass{cleared: make([]uint32, info.AttachmentCount)}
	attachments := slice(info.PAttachments, info.AttachmentCount)
	// An attachment that no subpass uses is not loaded.
	use := func(r *vk.AttachmentReference2) uint32 {
		if r == nil || r.Attachment == vk.AttachmentUnused {
			return vk.AttachmentUnused
		}
		a := &attachments[r.Attachment]
		p.cleared[r.Attachment] = bool32(a.LoadOp == vk.AttachmentLoadOpClear)*(vk.ImageAspectColorBit|vk.ImageAspectDepthBit) |
			bool32(a.StencilLoadOp == vk.AttachmentLoadOpClear)*vk.ImageAspectStencilBit
		return r.Attachment
	}
	for _, s := range slice(info.PSubpasses, info.SubpassCount) {
		if r := vk.Find[vk.SubpassDescriptionDepthStencilResolve](s.PNext); r != nil && r.PDepthStencilResolveAttachment != nil {
			panic(errNotImplemented)
		}
		p.subpasses = append(p.subpasses, subpass{
			convert(slice(s.PColorAttachments, s.ColorAttachmentCount), use),
			convert(slice(s.PResolveAttachments, s.ColorAttachmentCount), use), use(s.PDepthStencilAttachment),
		})
	}
	dependencies := slices.SortedStableFunc(slices.Values(slice(info.PDependencies, info.DependencyCount)),
		func(a, b vk.SubpassDependency2) int { return cmp.Compare(a.DstSubpass, b.DstSubpass) })
	p.dependencies = convert(dependencies, func(s *vk.SubpassDependency2) pipelineBarrier {
		b := barrier{before: scope(uint64(s.SrcStageMask), uint64(s.SrcAccessMask)), after: scope(uint64(s.DstStageMask), uint64(s.DstAccessMask))}
		if m := vk.Find[vk.MemoryBarrier2](s.PNext); m != nil {
			b.before, b.after = scope(m.SrcStageMask, m.SrcAccessMask), scope(m.DstStageMask, m.DstAccessMask)
		}
		return pipelineBarrier{[]barrier{b}}
	})
	register(handle, p)
	return vk.Success
}

func (d *Device) DestroyRenderPass(handle vk.RenderPass) { unregister[RenderPass](handle) }

func (d *Device) GetRenderAreaGranularity(_ vk.RenderPass, granularity *vk.Extent2D) {
	*granularity = vk.Extent2D{Width: 1, Height: 1}
}

func (d *Device) GetRenderingAreaGranularity(_ *vk.RenderingAreaInfo, granularity *vk.Extent2D) {
	d.GetRenderAreaGranularity(0, granularity)
}

func viewsOf(first *vk.ImageView, count uint32) []*ImageView {
	return convert(slice(first, count), func(v *vk.ImageView) *ImageView { return get[ImageView](*v) })
}

func (d *Device) CreateFramebuffer(info *vk.FramebufferCreateInfo, handle *vk.Framebuffer) vk.Result {
	f := &Framebuffer{layers: info.Layers}
	if info.Flags&vk.FramebufferCreateImagelessBit == 0 {
		f.views = viewsOf(info.PAttachments, info.AttachmentCount)
	}
	register(handle, f)
	return vk.Success
}

func (d *Device) DestroyFramebuffer(handle vk.Framebuffer) { unregister[Framebuffer](handle) }

func (b *CommandBuffer) CmdBeginRenderPass2(info *vk.RenderPassBeginInfo, _ *vk.SubpassBeginInfo) {
	pass, f := get[RenderPass](info.RenderPass), get[Framebuffer](info.Framebuffer)
	b.pass = &activePass{pass.subpasses, f.views, vk.ClearRect{Rect: info.RenderArea, LayerCount: f.layers}}
	if late := vk.Find[vk.RenderPassAttachmentBeginInfo](info.PNext); late != nil && late.AttachmentCount > 0 {
		b.pass.views = viewsOf(late.PAttachments, late.AttachmentCount)
	}
	for i := range pass.dependencies {
		b.add(&pass.dependencies[i])
	}
	for i, aspects := range pass.cleared {
		if i < int(info.ClearValueCount) {
			b.clearView("vkCmdBeginRenderPass", b.pass.views[i], aspects, b.pass.area, slice(info.PClearValues, info.ClearValueCount)[i])
		}
	}
}

func (b *CommandBuffer) clearView(name string, v *ImageView, aspects uint32, area vk.ClearRect, value clearValue) {
	for _, p := range v.image.planes {
		format := p.Format
		if p.aspect == vk.ImageAspectColorBit {
			format = v.format
		}
		if p.aspect&aspects != 0 {
			b.add(&fill{name, v.area(p, area), clearTexel(format, p.aspect, value), true})
		}
	}
}

// area returns a rectangle of a view's layers, which are slices if the image has three dimensions.
func (v *ImageView) area(p plane, r vk.ClearRect) box {
	first := v.subresources.BaseArrayLayer + r.BaseArrayLayer
	layers := vk.ImageSubresourceLayers{MipLevel: v.subresources.BaseMipLevel, BaseArrayLayer: first, LayerCount: r.LayerCount}
	at := vk.Offset3D{X: r.Rect.Offset.X, Y: r.Rect.Offset.Y}
	if p.volume {
		at.Z, layers.BaseArrayLayer, layers.LayerCount = int32(first), 0, 1
	}
	return p.region(layers, at, vk.Extent3D{Width: r.Rect.Extent.Width, Height: r.Rect.Extent.Height, Depth: r.LayerCount})
}

func (b *CommandBuffer) subpass() *subpass {
	if b.pass == nil || len(b.pass.subpasses) == 0 {
		refuse("it is implemented only in a render pass that began in the same command buffer")
	}
	return &b.pass.subpasses[0]
}

func (b *CommandBuffer) CmdClearAttachments(attachments []vk.ClearAttachment, areas []vk.ClearRect) {
	for _, a := range attachments {
		index := b.subpass().depthStencil
		if a.AspectMask == vk.ImageAspectColorBit {
			index = b.subpass().colors[a.ColorAttachment]
		}
		for _, area := range areas {
			if index != vk.AttachmentUnused {
				b.clearView("vkCmdClearAttachments", b.pass.views[index], a.AspectMask, area, a.ClearValue)
			}
		}
	}
}

func (b *CommandBuffer) CmdNextSubpass2(*vk.SubpassBeginInfo, *vk.SubpassEndInfo) {
	s := b.subpass()
	for i, target := range s.resolves {
		if target != vk.AttachmentUnused && s.colors[i] != vk.AttachmentUnused {
			from, to := b.pass.views[s.colors[i]], b.pass.views[target]
			b.resolve(from.area(from.image.planes[0], b.pass.area), to.area(to.image.planes[0], b.pass.area), to.format)
		}
	}
	b.pass.subpasses = b.pass.subpasses[1:]
}

func (b *CommandBuffer) CmdEndRenderPass2(*vk.SubpassEndInfo) {
	b.CmdNextSubpass2(nil, nil)
	b.pass = nil
}

func (d *Device) CreateGraphicsPipelines(_ vk.PipelineCache, _ []vk.GraphicsPipelineCreateInfo, pipelines []vk.Pipeline) vk.Result {
	clear(pipelines)
	panic(errNotImplemented)
}
