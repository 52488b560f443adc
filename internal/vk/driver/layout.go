package driver

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/vk"
)

// SetLayout is a VkDescriptorSetLayout. A set is an array of descriptors, and
// another of bytes for its inline uniform blocks, both in the order of the bindings.
type SetLayout struct {
	object
	bindings                    []setBinding // by number
	descriptors, bytes, dynamic int          // how many a set has
}

type setBinding struct {
	number, kind uint32
	index        int  // in the layout
	first, count int  // of its descriptors or bytes
	firstDynamic int  // of its dynamic offsets
	variable     bool // the count is only the most that a set may have
	immutable    []*Sampler
}

func (b *setBinding) isInline() bool { return b.kind == vk.DescriptorTypeInlineUniformBlock }

func (b *setBinding) isDynamic() bool {
	return b.kind == vk.DescriptorTypeUniformBufferDynamic || b.kind == vk.DescriptorTypeStorageBufferDynamic
}

func (b *setBinding) hasSampler() bool {
	return b.kind == vk.DescriptorTypeSampler || b.kind == vk.DescriptorTypeCombinedImageSampler
}

func newSetLayout(info *vk.DescriptorSetLayoutCreateInfo) *SetLayout {
	l := &SetLayout{}
	var flags []uint32
	if f := vk.Find[vk.DescriptorSetLayoutBindingFlagsCreateInfo](info.PNext); f != nil {
		flags = slice(f.PBindingFlags, f.BindingCount)
	}
	for i, given := range slice(info.PBindings, info.BindingCount) {
		b := setBinding{number: given.Binding, kind: given.DescriptorType, count: int(given.DescriptorCount)}
		b.variable = i < len(flags) && flags[i]&vk.DescriptorBindingVariableDescriptorCountBit != 0
		if b.hasSampler() && given.PImmutableSamplers != nil {
			b.immutable = convert(slice(given.PImmutableSamplers, given.DescriptorCount), func(s *vk.Sampler) *Sampler { return get[Sampler](*s) })
		}
		l.bindings = append(l.bindings, b)
	}
	slices.SortFunc(l.bindings, func(a, b setBinding) int { return cmp.Compare(a.number, b.number) })
	for i := range l.bindings {
		b, total := &l.bindings[i], &l.descriptors
		if b.isInline() {
			total = &l.bytes
		}
		b.index, b.first, b.firstDynamic = i, *total, l.dynamic
		if *total += b.count; b.isDynamic() {
			l.dynamic += b.count
		}
	}
	return l
}

// find returns the binding of a number, or nil.
func (l *SetLayout) find(number uint32) *setBinding {
	if int(number) < len(l.bindings) && l.bindings[number].number == number {
		return &l.bindings[number]
	}
	if i, ok := slices.BinarySearchFunc(l.bindings, number, func(b setBinding, n uint32) int { return cmp.Compare(b.number, n) }); ok {
		return &l.bindings[i]
	}
	return nil
}

// equal reports whether a set of one layout is a set of the other.
func (l *SetLayout) equal(m *SetLayout) bool {
	return l == m || slices.EqualFunc(l.bindings, m.bindings, func(a, b setBinding) bool {
		return a.number == b.number && a.kind == b.kind && a.count == b.count && slices.Equal(a.immutable, b.immutable)
	})
}

// variable returns the binding whose count each set chooses, or nil.
func (l *SetLayout) variable() *setBinding {
	if n := len(l.bindings); n > 0 && l.bindings[n-1].variable {
		return &l.bindings[n-1]
	}
	return nil
}

func (d *Device) CreateDescriptorSetLayout(info *vk.DescriptorSetLayoutCreateInfo, handle *vk.DescriptorSetLayout) vk.Result {
	register(handle, newSetLayout(info))
	return vk.Success
}

func (d *Device) DestroyDescriptorSetLayout(handle vk.DescriptorSetLayout) {
	unregister[SetLayout](handle)
}

func (d *Device) GetDescriptorSetLayoutSupport(info *vk.DescriptorSetLayoutCreateInfo, out *vk.DescriptorSetLayoutSupport) {
	l := newSetLayout(info)
	out.Supported = bool32(l.descriptors <= maxInLayout)
	if v := vk.Find[vk.DescriptorSetVariableDescriptorCountLayoutSupport](out.PNext); v != nil {
		switch b := l.variable(); {
		case b == nil:
			v.MaxVariableDescriptorCount = 0
		case b.isInline():
			v.MaxVariableDescriptorCount = maxInlineBytes
		default:
			v.MaxVariableDescriptorCount = uint32(max(maxInLayout-b.first, 0))
		}
	}
}

// PipelineLayout is a VkPipelineLayout.
type PipelineLayout struct {
	object
	sets []*SetLayout
}

func (d *Device) CreatePipelineLayout(info *vk.PipelineLayoutCreateInfo, handle *vk.PipelineLayout) vk.Result {
	if info.SetLayoutCount > maxSets {
		refuse("%d descriptor sets are more than the limit of %d", info.SetLayoutCount, maxSets)
	}
	register(handle, &PipelineLayout{sets: convert(slice(info.PSetLayouts, info.SetLayoutCount), func(l *vk.DescriptorSetLayout) *SetLayout {
		return cmp.Or(optional[SetLayout](*l), &SetLayout{})
	})})
	return vk.Success
}

func (d *Device) DestroyPipelineLayout(handle vk.PipelineLayout) { unregister[PipelineLayout](handle) }
