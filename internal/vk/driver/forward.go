package driver

import (
	"unsafe"

	"github.com/lockstep/lockstep/internal/vk"
)

// The commands here restate their arguments for the newer form of themselves.

func convert[From, To any](all []From, f func(*From) To) []To {
	converted := make([]To, len(all))
	for i := range all {
		converted[i] = f(&all[i])
	}
	return converted
}

// array is convert for the pointer of a Vulkan structure, which is null if there is nothing.
func array[From, To any](all []From, f func(*From) To) *To {
	if len(all) == 0 {
		return nil
	}
	return &convert(all, f)[0]
}

func count[T any](all []T) uint32 { return uint32(len(all)) }

func (p *PhysicalDevice) GetPhysicalDeviceFeatures(out *vk.PhysicalDeviceFeatures) {
	var f vk.PhysicalDeviceFeatures2
	p.GetPhysicalDeviceFeatures2(&f)
	*out = f.Features
}

func (p *PhysicalDevice) GetPhysicalDeviceProperties(out *vk.PhysicalDeviceProperties) {
	var all vk.PhysicalDeviceProperties2
	p.GetPhysicalDeviceProperties2(&all)
	*out = all.Properties
}

func (p *PhysicalDevice) GetPhysicalDeviceMemoryProperties(out *vk.PhysicalDeviceMemoryProperties) {
	var m vk.PhysicalDeviceMemoryProperties2
	p.GetPhysicalDeviceMemoryProperties2(&m)
	*out = m.MemoryProperties
}

func (p *PhysicalDevice) GetPhysicalDeviceQueueFamilyProperties(count *uint32, out *vk.QueueFamilyProperties) {
	var only vk.QueueFamilyProperties2
	p.GetPhysicalDeviceQueueFamilyProperties2(new(uint32(1)), &only)
	enumerate(count, out, 1, func(_ int, f *vk.QueueFamilyProperties) { *f = only.QueueFamilyProperties })
}

func (p *PhysicalDevice) GetPhysicalDeviceFormatProperties(format uint32, out *vk.FormatProperties) {
	var f vk.FormatProperties2
	p.GetPhysicalDeviceFormatProperties2(format, &f)
	*out = f.FormatProperties
}

func (p *PhysicalDevice) GetPhysicalDeviceImageFormatProperties(format, kind, tiling, usage, flags uint32, out *vk.ImageFormatProperties) vk.Result {
	var f vk.ImageFormatProperties2
	result := p.GetPhysicalDeviceImageFormatProperties2(&vk.PhysicalDeviceImageFormatInfo2{Format: format, Type: kind, Tiling: tiling, Usage: usage, Flags: flags}, &f)
	*out = f.ImageFormatProperties
	return result
}

func (p *PhysicalDevice) GetPhysicalDeviceSparseImageFormatProperties(_, _, _, _, _ uint32, count *uint32, _ *vk.SparseImageFormatProperties) {
	p.GetPhysicalDeviceSparseImageFormatProperties2(nil, count, nil)
}

func (d *Device) GetImageSparseMemoryRequirements(_ vk.Image, count *uint32, _ *vk.SparseImageMemoryRequirements) {
	d.GetImageSparseMemoryRequirements2(nil, count, nil)
}

func (d *Device) GetDeviceQueue(family, index uint32, queue *vk.Queue) {
	d.GetDeviceQueue2(&vk.DeviceQueueInfo2{QueueFamilyIndex: family, QueueIndex: index}, queue)
}

func (d *Device) BindBufferMemory(buffer vk.Buffer, memory vk.DeviceMemory, offset uint64) vk.Result {
	return d.BindBufferMemory2([]vk.BindBufferMemoryInfo{{Buffer: buffer, Memory: memory, MemoryOffset: offset}})
}

func (d *Device) BindImageMemory(image vk.Image, memory vk.DeviceMemory, offset uint64) vk.Result {
	return d.BindImageMemory2([]vk.BindImageMemoryInfo{{Image: image, Memory: memory, MemoryOffset: offset}})
}

func (d *Device) GetBufferMemoryRequirements(buffer vk.Buffer, out *vk.MemoryRequirements) {
	var r vk.MemoryRequirements2
	d.GetBufferMemoryRequirements2(&vk.BufferMemoryRequirementsInfo2{Buffer: buffer}, &r)
	*out = r.MemoryRequirements
}

func (d *Device) GetImageMemoryRequirements(image vk.Image, out *vk.MemoryRequirements) {
	var r vk.MemoryRequirements2
	d.GetImageMemoryRequirements2(&vk.ImageMemoryRequirementsInfo2{Image: image}, &r)
	*out = r.MemoryRequirements
}

func (d *Device) GetImageSubresourceLayout(image vk.Image, subresource *vk.ImageSubresource, out *vk.SubresourceLayout) {
	var l vk.SubresourceLayout2
	d.GetImageSubresourceLayout2(image, &vk.ImageSubresource2{ImageSubresource: *subresource}, &l)
	*out = l.SubresourceLayout
}

func (q *Queue) QueueSubmit(infos []vk.SubmitInfo, fence vk.Fence) vk.Result {
	return q.QueueSubmit2(convert(infos, func(s *vk.SubmitInfo) vk.SubmitInfo2 {
		var waitValues, signalValues []uint64
		if t := vk.Find[vk.TimelineSemaphoreSubmitInfo](s.PNext); t != nil {
			waitValues, signalValues = slice(t.PWaitSemaphoreValues, t.WaitSemaphoreValueCount), slice(t.PSignalSemaphoreValues, t.SignalSemaphoreValueCount)
		}
		return vk.SubmitInfo2{
			WaitSemaphoreInfoCount: s.WaitSemaphoreCount, SignalSemaphoreInfoCount: s.SignalSemaphoreCount, CommandBufferInfoCount: s.CommandBufferCount,
			PWaitSemaphoreInfos:   semaphoreInfos(slice(s.PWaitSemaphores, s.WaitSemaphoreCount), waitValues, slice(s.PWaitDstStageMask, s.WaitSemaphoreCount)),
			PSignalSemaphoreInfos: semaphoreInfos(slice(s.PSignalSemaphores, s.SignalSemaphoreCount), signalValues, nil),
			PCommandBufferInfos: array(slice(s.PCommandBuffers, s.CommandBufferCount), func(b *vk.CommandBuffer) vk.CommandBufferSubmitInfo {
				return vk.CommandBufferSubmitInfo{CommandBuffer: *b}
			}),
		}
	}), fence)
}

func semaphoreInfos(semaphores []vk.Semaphore, values []uint64, stages []uint32) *vk.SemaphoreSubmitInfo {
	all := make([]vk.SemaphoreSubmitInfo, len(semaphores))
	for i, s := range semaphores {
		all[i] = vk.SemaphoreSubmitInfo{Semaphore: s, StageMask: vk.PipelineStage2AllCommandsBit}
		if i < len(values) {
			all[i].Value = values[i]
		}
		if i < len(stages) {
			all[i].StageMask = uint64(stages[i])
		}
	}
	return unsafe.SliceData(all)
}

// oldDependency holds the structures of a VkDependencyInfo, from one command to the next.
type oldDependency struct {
	info    vk.DependencyInfo
	memory  []vk.MemoryBarrier2
	buffers []vk.BufferMemoryBarrier2
	images  []vk.ImageMemoryBarrier2
}

func (o *oldDependency) restate(before, after uint32, memory []vk.MemoryBarrier, buffers []vk.BufferMemoryBarrier, images []vk.ImageMemoryBarrier) *vk.DependencyInfo {
	src, dst := uint64(before), uint64(after)
	o.memory, o.buffers, o.images = o.memory[:0], o.buffers[:0], o.images[:0]
	if len(memory)+len(buffers)+len(images) == 0 { // it still orders execution
		o.memory = append(o.memory, vk.MemoryBarrier2{SrcStageMask: src, DstStageMask: dst})
	}
	for _, m := range memory {
		o.memory = append(o.memory, vk.MemoryBarrier2{SrcStageMask: src, SrcAccessMask: uint64(m.SrcAccessMask), DstStageMask: dst, DstAccessMask: uint64(m.DstAccessMask)})
	}
	for _, m := range buffers {
		o.buffers = append(o.buffers, vk.BufferMemoryBarrier2{
			SrcStageMask: src, SrcAccessMask: uint64(m.SrcAccessMask), DstStageMask: dst, DstAccessMask: uint64(m.DstAccessMask),
			Buffer: m.Buffer, Offset: m.Offset, Size: m.Size,
		})
	}
	for _, m := range images {
		o.images = append(o.images, vk.ImageMemoryBarrier2{
			SrcStageMask: src, SrcAccessMask: uint64(m.SrcAccessMask), DstStageMask: dst, DstAccessMask: uint64(m.DstAccessMask),
			Image: m.Image, SubresourceRange: m.SubresourceRange, OldLayout: m.OldLayout, NewLayout: m.NewLayout,
		})
	}
	o.info = vk.DependencyInfo{
		MemoryBarrierCount: count(o.memory), PMemoryBarriers: unsafe.SliceData(o.memory),
		BufferMemoryBarrierCount: count(o.buffers), PBufferMemoryBarriers: unsafe.SliceData(o.buffers),
		ImageMemoryBarrierCount: count(o.images), PImageMemoryBarriers: unsafe.SliceData(o.images),
	}
	return &o.info
}

func (b *CommandBuffer) CmdPipelineBarrier(before, after, _ uint32, memory []vk.MemoryBarrier, buffers []vk.BufferMemoryBarrier, images []vk.ImageMemoryBarrier) {
	b.CmdPipelineBarrier2(b.old.restate(before, after, memory, buffers, images))
}

func (b *CommandBuffer) CmdSetEvent(event vk.Event, stages uint32) {
	b.CmdSetEvent2(event, b.old.restate(stages, 0, nil, nil, nil))
}

func (b *CommandBuffer) CmdResetEvent(event vk.Event, stages uint32) {
	b.CmdResetEvent2(event, uint64(stages))
}

func (b *CommandBuffer) CmdWaitEvents(events []vk.Event, before, after uint32, memory []vk.MemoryBarrier, buffers []vk.BufferMemoryBarrier, images []vk.ImageMemoryBarrier) {
	b.waitEvents(events, b.old.restate(before, after, memory, buffers, images))
}

func (b *CommandBuffer) CmdWriteTimestamp(stage uint32, pool vk.QueryPool, index uint32) {
	b.CmdWriteTimestamp2(uint64(stage), pool, index)
}

func (b *CommandBuffer) CmdDispatch(x, y, z uint32) { b.CmdDispatchBase(0, 0, 0, x, y, z) }

func (b *CommandBuffer) CmdCopyBuffer(from, to vk.Buffer, regions []vk.BufferCopy) {
	for _, r := range regions {
		b.CmdCopyBuffer2(&vk.CopyBufferInfo2{
			SrcBuffer: from, DstBuffer: to, RegionCount: 1, PRegions: &vk.BufferCopy2{SrcOffset: r.SrcOffset, DstOffset: r.DstOffset, Size: r.Size},
		})
	}
}

func bufferImageCopy2(r *vk.BufferImageCopy) vk.BufferImageCopy2 {
	return vk.BufferImageCopy2{
		BufferOffset: r.BufferOffset, BufferRowLength: r.BufferRowLength, BufferImageHeight: r.BufferImageHeight,
		ImageSubresource: r.ImageSubresource, ImageOffset: r.ImageOffset, ImageExtent: r.ImageExtent,
	}
}

func (b *CommandBuffer) CmdCopyBufferToImage(from vk.Buffer, to vk.Image, _ uint32, regions []vk.BufferImageCopy) {
	b.CmdCopyBufferToImage2(&vk.CopyBufferToImageInfo2{SrcBuffer: from, DstImage: to, RegionCount: count(regions), PRegions: array(regions, bufferImageCopy2)})
}

func (b *CommandBuffer) CmdCopyImageToBuffer(from vk.Image, _ uint32, to vk.Buffer, regions []vk.BufferImageCopy) {
	b.CmdCopyImageToBuffer2(&vk.CopyImageToBufferInfo2{SrcImage: from, DstBuffer: to, RegionCount: count(regions), PRegions: array(regions, bufferImageCopy2)})
}

func (b *CommandBuffer) CmdCopyImage(from vk.Image, _ uint32, to vk.Image, _ uint32, regions []vk.ImageCopy) {
	b.CmdCopyImage2(&vk.CopyImageInfo2{SrcImage: from, DstImage: to, RegionCount: count(regions), PRegions: array(regions, func(r *vk.ImageCopy) vk.ImageCopy2 {
		return vk.ImageCopy2{SrcSubresource: r.SrcSubresource, SrcOffset: r.SrcOffset, DstSubresource: r.DstSubresource, DstOffset: r.DstOffset, Extent: r.Extent}
	})})
}

func (b *CommandBuffer) CmdResolveImage(from vk.Image, _ uint32, to vk.Image, _ uint32, regions []vk.ImageResolve) {
	b.CmdResolveImage2(&vk.ResolveImageInfo2{SrcImage: from, DstImage: to, RegionCount: count(regions), PRegions: array(regions, func(r *vk.ImageResolve) vk.ImageResolve2 {
		return vk.ImageResolve2{SrcSubresource: r.SrcSubresource, SrcOffset: r.SrcOffset, DstSubresource: r.DstSubresource, DstOffset: r.DstOffset, Extent: r.Extent}
	})})
}

func (b *CommandBuffer) CmdBlitImage(from vk.Image, _ uint32, to vk.Image, _ uint32, regions []vk.ImageBlit, filter uint32) {
	b.CmdBlitImage2(&vk.BlitImageInfo2{SrcImage: from, DstImage: to, Filter: filter, RegionCount: count(regions), PRegions: array(regions, func(r *vk.ImageBlit) vk.ImageBlit2 {
		return vk.ImageBlit2{SrcSubresource: r.SrcSubresource, SrcOffsets: r.SrcOffsets, DstSubresource: r.DstSubresource, DstOffsets: r.DstOffsets}
	})})
}

func (d *Device) CreateRenderPass(info *vk.RenderPassCreateInfo, handle *vk.RenderPass) vk.Result {
	references := func(first *vk.AttachmentReference, count uint32) *vk.AttachmentReference2 {
		return array(slice(first, count), func(r *vk.AttachmentReference) vk.AttachmentReference2 {
			return vk.AttachmentReference2{Attachment: r.Attachment}
		})
	}
	return d.CreateRenderPass2(&vk.RenderPassCreateInfo2{
		AttachmentCount: info.AttachmentCount, SubpassCount: info.SubpassCount, DependencyCount: info.DependencyCount,
		PDependencies: array(slice(info.PDependencies, info.DependencyCount), func(s *vk.SubpassDependency) vk.SubpassDependency2 {
			return vk.SubpassDependency2{
				DstSubpass: s.DstSubpass, SrcStageMask: s.SrcStageMask, DstStageMask: s.DstStageMask, SrcAccessMask: s.SrcAccessMask, DstAccessMask: s.DstAccessMask,
			}
		}),
		PAttachments: array(slice(info.PAttachments, info.AttachmentCount), func(a *vk.AttachmentDescription) vk.AttachmentDescription2 {
			return vk.AttachmentDescription2{LoadOp: a.LoadOp, StencilLoadOp: a.StencilLoadOp}
		}),
		PSubpasses: array(slice(info.PSubpasses, info.SubpassCount), func(s *vk.SubpassDescription) vk.SubpassDescription2 {
			return vk.SubpassDescription2{
				ColorAttachmentCount: s.ColorAttachmentCount, PColorAttachments: references(s.PColorAttachments, s.ColorAttachmentCount),
				PResolveAttachments: references(s.PResolveAttachments, s.ColorAttachmentCount), PDepthStencilAttachment: references(s.PDepthStencilAttachment, 1),
			}
		}),
	}, handle)
}

func (b *CommandBuffer) CmdBeginRenderPass(info *vk.RenderPassBeginInfo, _ uint32) {
	b.CmdBeginRenderPass2(info, nil)
}

func (b *CommandBuffer) CmdNextSubpass(uint32) { b.CmdNextSubpass2(nil, nil) }
func (b *CommandBuffer) CmdEndRenderPass()     { b.CmdEndRenderPass2(nil) }

// stagesOf returns what the newer commands take in place of a bind point.
func stagesOf(bindPoint uint32) uint32 {
	return bool32(bindPoint == vk.PipelineBindPointCompute) * vk.ShaderStageComputeBit
}

func (b *CommandBuffer) CmdBindDescriptorSets(bindPoint uint32, layout vk.PipelineLayout, first uint32, sets []vk.DescriptorSet, offsets []uint32) {
	b.CmdBindDescriptorSets2(&vk.BindDescriptorSetsInfo{
		StageFlags: stagesOf(bindPoint), Layout: layout, FirstSet: first, DescriptorSetCount: count(sets), PDescriptorSets: unsafe.SliceData(sets),
		DynamicOffsetCount: count(offsets), PDynamicOffsets: unsafe.SliceData(offsets),
	})
}

func (b *CommandBuffer) CmdPushConstants(layout vk.PipelineLayout, stages, offset uint32, values []byte) {
	b.CmdPushConstants2(&vk.PushConstantsInfo{Layout: layout, StageFlags: stages, Offset: offset, Size: count(values), PValues: unsafe.Pointer(unsafe.SliceData(values))})
}

func (b *CommandBuffer) CmdPushDescriptorSet(bindPoint uint32, layout vk.PipelineLayout, set uint32, writes []vk.WriteDescriptorSet) {
	b.CmdPushDescriptorSet2(&vk.PushDescriptorSetInfo{
		StageFlags: stagesOf(bindPoint), Layout: layout, Set: set, DescriptorWriteCount: count(writes), PDescriptorWrites: unsafe.SliceData(writes),
	})
}

func (b *CommandBuffer) CmdPushDescriptorSetWithTemplate(template vk.DescriptorUpdateTemplate, layout vk.PipelineLayout, set uint32, data unsafe.Pointer) {
	b.CmdPushDescriptorSetWithTemplate2(&vk.PushDescriptorSetWithTemplateInfo{DescriptorUpdateTemplate: template, Layout: layout, Set: set, PData: data})
}
