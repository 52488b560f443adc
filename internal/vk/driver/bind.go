package driver

import (
	"github.com/lockstep/lockstep/internal/vk"
)

// bound is the state of a command buffer that a dispatch takes as it is recorded.
type bound struct {
	pipeline *Pipeline
	sets     [maxSets]boundSet
	push     [maxPushBytes]byte
}

type boundSet struct {
	*DescriptorSet
	offsets []uint32 // of its dynamic descriptors
}

func (b *CommandBuffer) CmdBindPipeline(_ uint32, pipeline vk.Pipeline) {
	b.bound.pipeline = get[Pipeline](pipeline)
}

func (b *CommandBuffer) CmdBindDescriptorSets2(info *vk.BindDescriptorSetsInfo) {
	if info.StageFlags&vk.ShaderStageComputeBit == 0 {
		return
	}
	if uint64(info.FirstSet)+uint64(info.DescriptorSetCount) > maxSets {
		refuse("a pipeline can have no more than %d descriptor sets", maxSets)
	}
	offsets := b.offsets.clone(slice(info.PDynamicOffsets, info.DynamicOffsetCount))
	for i, handle := range slice(info.PDescriptorSets, info.DescriptorSetCount) {
		s := boundSet{DescriptorSet: optional[DescriptorSet](handle)}
		if s.DescriptorSet != nil {
			if len(offsets) < s.layout.dynamic {
				refuse("the sets have more dynamic descriptors than the %d offsets", info.DynamicOffsetCount)
			}
			s.offsets, offsets = offsets[:s.layout.dynamic], offsets[s.layout.dynamic:]
		}
		b.bound.sets[int(info.FirstSet)+i] = s
	}
}

func (b *CommandBuffer) CmdPushConstants2(info *vk.PushConstantsInfo) {
	if uint64(info.Offset)+uint64(info.Size) > maxPushBytes {
		refuse("%d bytes at offset %d are past the limit of %d", info.Size, info.Offset, maxPushBytes)
	}
	if info.StageFlags&vk.ShaderStageComputeBit != 0 {
		copy(b.bound.push[info.Offset:], slice((*byte)(info.PValues), info.Size))
	}
}

// pushSet binds a copy of the set that has been pushed so far, which earlier dispatches keep.
func (b *CommandBuffer) pushSet(layout vk.PipelineLayout, index uint32) *DescriptorSet {
	layouts := get[PipelineLayout](layout).sets
	if int(index) >= len(layouts) {
		refuse("the pipeline layout has no set %d", index)
	}
	s := newSet(layouts[index], 0)
	if old := b.bound.sets[index].DescriptorSet; old != nil && old.layout.equal(s.layout) {
		copy(s.descriptors, old.descriptors)
		copy(s.filled, old.filled)
	}
	b.bound.sets[index] = boundSet{DescriptorSet: s}
	return s
}

func (b *CommandBuffer) CmdPushDescriptorSet2(info *vk.PushDescriptorSetInfo) {
	if info.StageFlags&vk.ShaderStageComputeBit != 0 {
		s := b.pushSet(info.Layout, info.Set)
		for _, w := range slice(info.PDescriptorWrites, info.DescriptorWriteCount) {
			s.apply(&w)
		}
	}
}

func (b *CommandBuffer) CmdPushDescriptorSetWithTemplate2(info *vk.PushDescriptorSetWithTemplateInfo) {
	if t := get[UpdateTemplate](info.DescriptorUpdateTemplate); !t.forGraphics {
		t.apply(b.pushSet(info.Layout, info.Set), info.PData)
	}
}
