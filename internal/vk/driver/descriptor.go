package driver

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/vk"
)

// descriptor is of any type. The zero one is null, or has not been written.
type descriptor struct {
	bufferRange
	format  lockstep.Format // of a texel buffer
	view    *ImageView
	sampler *Sampler
}

// DescriptorSet is a VkDescriptorSet, or what has been pushed in place of one.
type DescriptorSet struct {
	object
	layout *SetLayout

	// An application may update what a dispatch does not use, while another thread runs that.
	mu          sync.Mutex
	descriptors []descriptor
	bytes       []byte
	// For each binding, the count up to the last descriptor that has been written. A
	// dispatch looks no further, so a large table costs only as much as is filled.
	filled []int
}

// DescriptorPool is a VkDescriptorPool. It never runs out.
type DescriptorPool struct {
	object
	sets map[vk.DescriptorSet]struct{}
}

func (d *Device) CreateDescriptorPool(_ *vk.DescriptorPoolCreateInfo, handle *vk.DescriptorPool) vk.Result {
	register(handle, &DescriptorPool{sets: map[vk.DescriptorSet]struct{}{}})
	return vk.Success
}

func (d *Device) DestroyDescriptorPool(handle vk.DescriptorPool) {
	if handle != 0 {
		d.ResetDescriptorPool(handle, 0)
		unregister[DescriptorPool](handle)
	}
}

func (d *Device) ResetDescriptorPool(handle vk.DescriptorPool, _ uint32) vk.Result {
	pool := get[DescriptorPool](handle)
	for set := range pool.sets {
		unregister[DescriptorSet](set)
	}
	clear(pool.sets)
	return vk.Success
}

// setSize takes the count of the layout's variable binding, if it has one.
func (l *SetLayout) setSize(variableCount int) (descriptors, bytes int) {
	descriptors, bytes = l.descriptors, l.bytes
	if b := l.variable(); b != nil && b.isInline() {
		bytes = b.first + variableCount
	} else if b != nil {
		descriptors = b.first + variableCount
	}
	return descriptors, bytes
}

func newSet(l *SetLayout, variableCount int) *DescriptorSet {
	descriptors, bytes := l.setSize(variableCount)
	s := &DescriptorSet{layout: l, descriptors: make([]descriptor, descriptors), bytes: make([]byte, bytes), filled: make([]int, len(l.bindings))}
	for _, b := range l.bindings {
		for i := 0; i < len(b.immutable) && b.first+i < descriptors; i++ {
			s.descriptors[b.first+i].sampler = b.immutable[i]
			s.filled[b.index]++
		}
	}
	return s
}

func (d *Device) AllocateDescriptorSets(info *vk.DescriptorSetAllocateInfo, first *vk.DescriptorSet) vk.Result {
	pool, sets := get[DescriptorPool](info.DescriptorPool), slice(first, info.DescriptorSetCount)
	counts := make([]uint32, len(sets))
	if v := vk.Find[vk.DescriptorSetVariableDescriptorCountAllocateInfo](info.PNext); v != nil {
		copy(counts, slice(v.PDescriptorCounts, v.DescriptorSetCount))
	}
	clear(sets)
	layouts := slice(info.PSetLayouts, info.DescriptorSetCount)
	for i, layout := range layouts { // first, as a failure must leave no set
		if descriptors, bytes := get[SetLayout](layout).setSize(int(counts[i])); !fitsHost[descriptor](descriptors) || !fitsHost[byte](bytes) {
			return vk.ErrorOutOfHostMemory
		}
	}
	for i, layout := range layouts {
		register(&sets[i], newSet(get[SetLayout](layout), int(counts[i])))
		pool.sets[sets[i]] = struct{}{}
	}
	return vk.Success
}

func (d *Device) FreeDescriptorSets(pool vk.DescriptorPool, sets []vk.DescriptorSet) vk.Result {
	for _, set := range sets {
		unregister[DescriptorSet](set)
		delete(get[DescriptorPool](pool).sets, set)
	}
	return vk.Success
}

// locate returns a binding, and the index in the set of count of its elements. Those
// may run on into the next bindings, as Vulkan allows.
func (s *DescriptorSet) locate(binding, element, count uint32) (*setBinding, int) {
	b, size := s.layout.find(binding), len(s.descriptors)
	if b == nil {
		refuse("the descriptor set has no binding %d", binding)
	}
	if b.isInline() {
		size = len(s.bytes)
	}
	if b.first+int(element)+int(count) > size {
		refuse("%d elements from number %d do not fit in binding %d", count, element, binding)
	}
	return b, b.first + int(element)
}

// markFilled follows a write that starts in b and ends before the descriptor of an index.
func (s *DescriptorSet) markFilled(b *setBinding, end int) {
	for i := b.index; i < len(s.filled); i++ {
		if next := &s.layout.bindings[i]; !next.isInline() {
			if s.filled[i] = max(s.filled[i], min(end-next.first, next.count)); end <= next.first+next.count {
				return
			}
		}
	}
}

// write takes the structures of the descriptors, or their bytes, from data.
func (s *DescriptorSet) write(e *vk.DescriptorUpdateTemplateEntry, data unsafe.Pointer) {
	b, first := s.locate(e.DstBinding, e.DstArrayElement, e.DescriptorCount)
	if data == nil {
		refuse("a write to binding %d has no descriptors", e.DstBinding)
	}
	if b.isInline() {
		copy(s.bytes[first:], unsafe.Slice((*byte)(unsafe.Add(data, e.Offset)), e.DescriptorCount))
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.markFilled(b, first+int(e.DescriptorCount))
	for i := range int(e.DescriptorCount) {
		d, given := &s.descriptors[first+i], unsafe.Add(data, e.Offset+uintptr(i)*e.Stride)
		switch payloadOf(e.DescriptorType) {
		case bufferInfo:
			info := (*vk.DescriptorBufferInfo)(given)
			if *d = (descriptor{}); info.Buffer != 0 {
				d.bufferRange = get[Buffer](info.Buffer).part(info.Offset, info.Range)
			}
		case bufferView:
			*d = descriptor{}
			if v := optional[BufferView](*(*vk.BufferView)(given)); v != nil {
				d.bufferRange, d.format = v.bufferRange, v.format
			}
		case imageInfo:
			info := (*vk.DescriptorImageInfo)(given)
			if b.hasSampler() && b.immutable == nil {
				d.sampler = optional[Sampler](info.Sampler)
			}
			if b.kind != vk.DescriptorTypeSampler {
				d.view = optional[ImageView](info.ImageView)
			}
		}
	}
}

// payload is what a descriptor is written from.
type payload uint8

const (
	imageInfo payload = iota
	bufferView
	bufferInfo
	inlineBytes
)

func payloadOf(kind uint32) payload {
	switch kind {
	case vk.DescriptorTypeUniformTexelBuffer, vk.DescriptorTypeStorageTexelBuffer:
		return bufferView
	case vk.DescriptorTypeUniformBuffer, vk.DescriptorTypeStorageBuffer, vk.DescriptorTypeUniformBufferDynamic, vk.DescriptorTypeStorageBufferDynamic:
		return bufferInfo
	case vk.DescriptorTypeInlineUniformBlock:
		return inlineBytes
	}
	return imageInfo
}

func (s *DescriptorSet) apply(w *vk.WriteDescriptorSet) {
	e := vk.DescriptorUpdateTemplateEntry{DstBinding: w.DstBinding, DstArrayElement: w.DstArrayElement, DescriptorCount: w.DescriptorCount, DescriptorType: w.DescriptorType}
	var data unsafe.Pointer
	switch payloadOf(w.DescriptorType) {
	case imageInfo:
		data, e.Stride = unsafe.Pointer(w.PImageInfo), unsafe.Sizeof(*w.PImageInfo)
	case bufferView:
		data, e.Stride = unsafe.Pointer(w.PTexelBufferView), unsafe.Sizeof(*w.PTexelBufferView)
	case bufferInfo:
		data, e.Stride = unsafe.Pointer(w.PBufferInfo), unsafe.Sizeof(*w.PBufferInfo)
	case inlineBytes:
		if block := vk.Find[vk.WriteDescriptorSetInlineUniformBlock](w.PNext); block != nil {
			data = block.PData
		}
	}
	if w.DescriptorCount > 0 {
		s.write(&e, data)
	}
}

func (d *Device) UpdateDescriptorSets(writes []vk.WriteDescriptorSet, copies []vk.CopyDescriptorSet) {
	for i := range writes {
		get[DescriptorSet](writes[i].DstSet).apply(&writes[i])
	}
	for _, c := range copies {
		source, target := get[DescriptorSet](c.SrcSet), get[DescriptorSet](c.DstSet)
		_, from := source.locate(c.SrcBinding, c.SrcArrayElement, c.DescriptorCount)
		b, to := target.locate(c.DstBinding, c.DstArrayElement, c.DescriptorCount)
		if b.isInline() {
			copy(target.bytes[to:], source.bytes[from:][:c.DescriptorCount])
			continue
		}
		target.mu.Lock()
		target.markFilled(b, to+int(c.DescriptorCount))
		for i, copied := range source.descriptors[from:][:c.DescriptorCount] {
			if b.immutable != nil {
				copied.sampler = target.descriptors[to+i].sampler
			}
			target.descriptors[to+i] = copied
		}
		target.mu.Unlock()
	}
}

// UpdateTemplate is a VkDescriptorUpdateTemplate.
type UpdateTemplate struct {
	object
	entries     []vk.DescriptorUpdateTemplateEntry
	forGraphics bool // it pushes descriptors that no dispatch sees
}

func (d *Device) CreateDescriptorUpdateTemplate(info *vk.DescriptorUpdateTemplateCreateInfo, handle *vk.DescriptorUpdateTemplate) vk.Result {
	register(handle, &UpdateTemplate{
		entries: slices.Clone(slice(info.PDescriptorUpdateEntries, info.DescriptorUpdateEntryCount)), forGraphics: stagesOf(info.PipelineBindPoint) == 0,
	})
	return vk.Success
}

func (d *Device) DestroyDescriptorUpdateTemplate(handle vk.DescriptorUpdateTemplate) {
	unregister[UpdateTemplate](handle)
}

func (t *UpdateTemplate) apply(s *DescriptorSet, data unsafe.Pointer) {
	for i := range t.entries {
		s.write(&t.entries[i], data)
	}
}

func (d *Device) UpdateDescriptorSetWithTemplate(set vk.DescriptorSet, template vk.DescriptorUpdateTemplate, data unsafe.Pointer) {
	get[UpdateTemplate](template).apply(get[DescriptorSet](set), data)
}
