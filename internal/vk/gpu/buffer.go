package gpu

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/vk"
)

// span is a run of the caller's bytes with one VkBuffer. Slices that overlap
// share a span, so that they see each other's writes as they do on the CPU.
type span struct {
	host    []byte
	usage   uint32
	written bool
	buffer  vk.Buffer
}

// address is only compared: the heap does not move, and these slices are on it.
func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

var bufferUsages = [...]uint32{
	lockstep.UniformTexelBuffer: vk.BufferUsageUniformTexelBufferBit,
	lockstep.StorageTexelBuffer: vk.BufferUsageStorageTexelBufferBit,
	lockstep.UniformBuffer:      vk.BufferUsageUniformBufferBit,
	lockstep.StorageBuffer:      vk.BufferUsageStorageBufferBit,
}

func mergeSpans(pieces []span) (merged []*span) {
	slices.SortFunc(pieces, func(a, b span) int { return cmp.Compare(address(a.host), address(b.host)) })
	var last *span
	for _, piece := range pieces {
		if last == nil || address(piece.host) >= address(last.host)+uintptr(len(last.host)) {
			last = &piece
			merged = append(merged, last)
			continue
		}
		end := int(address(piece.host)-address(last.host)) + len(piece.host)
		last.host = unsafe.Slice(&last.host[0], max(len(last.host), end))
		last.usage, last.written = last.usage|piece.usage, last.written || piece.written
	}
	return merged
}

// locate returns the span that holds b, and b's offset in it.
func (j *job) locate(b []byte) (*span, int) {
	s := j.spans[sort.Search(len(j.spans), func(i int) bool { return address(j.spans[i].host) > address(b) })-1]
	return s, int(address(b) - address(s.host))
}

// createBuffers makes every buffer and, if the module can follow device
// addresses, writes those where the dispatch wants them.
func (j *job) createBuffers(addressed bool) (err error) {
	var pieces []span
	for _, b := range j.bindings {
		if kind := b.resource.Kind; kind.IsBlock() || kind.IsTexelBuffer() {
			if len(b.Buffer) == 0 {
				return diag.Errorf(diag.Unsupported, diag.Position{}, "%v is empty, which Vulkan does not allow", b.resource)
			}
			pieces = append(pieces, span{host: b.Buffer, usage: bufferUsages[kind], written: b.resource.Writable})
		}
	}
	addresses := slices.DeleteFunc(slices.Clone(j.work.Addresses), func(a lockstep.Address) bool { return !addressed || len(a.Buffer) == 0 })
	for _, a := range addresses {
		pieces = append(pieces, span{host: a.Buffer, usage: vk.BufferUsageShaderDeviceAddressBit | vk.BufferUsageStorageBufferBit, written: true})
	}
	j.spans = mergeSpans(pieces)
	for _, s := range j.spans {
		if s.buffer, _, err = j.newBuffer(&j.objects, len(s.host), s.usage, 0, vk.MemoryPropertyDeviceLocalBit); err != nil {
			return err
		}
		j.addTransfer(&transfer{host: s.host, written: &s.written, record: func(offset uint64, up bool) {
			j.copyBuffer(s.buffer, offset, len(s.host), up)
		}})
	}
	for _, a := range addresses {
		s, offset := j.locate(a.Buffer)
		base := vk.GetBufferDeviceAddress(j.handle, &vk.BufferDeviceAddressInfo{Buffer: s.buffer})
		binary.LittleEndian.PutUint64(a.Into, base+uint64(offset+a.Offset))
	}
	return nil
}

// copyBuffer records a copy between staging, at offset, and all of a buffer.
func (j *job) copyBuffer(buffer vk.Buffer, offset uint64, size int, up bool) {
	if up {
		vk.CmdCopyBuffer(j.commands, j.staging, buffer, 1, &vk.BufferCopy{SrcOffset: offset, Size: uint64(size)})
	} else {
		vk.CmdCopyBuffer(j.commands, buffer, j.staging, 1, &vk.BufferCopy{DstOffset: offset, Size: uint64(size)})
	}
}

// place is locate for a descriptor, whose offset must be a multiple of a limit.
func (j *job) place(b binding, alignment uint64, limit string) (vk.Buffer, uint64, error) {
	s, offset := j.locate(b.Buffer)
	if uint64(offset)%alignment != 0 {
		return 0, 0, diag.Errorf(diag.Limit, diag.Position{}, "%v starts %d bytes into a buffer that it shares, and %s needs a multiple of %d (%s)",
			b.resource, offset, j.Name, alignment, limit)
	}
	return s.buffer, uint64(offset), nil
}

func (j *job) bufferDescriptor(b binding) (*vk.DescriptorBufferInfo, error) {
	kind, size := "Storage", len(b.Buffer)
	alignment, most := j.limits.MinStorageBufferOffsetAlignment, j.limits.MaxStorageBufferRange
	if b.resource.Kind == lockstep.UniformBuffer {
		kind, alignment, most = "Uniform", j.limits.MinUniformBufferOffsetAlignment, j.limits.MaxUniformBufferRange
		size = min(size, max(b.resource.Type.Size, int(most))) // the shader cannot reach what is past its block
	}
	buffer, offset, err := j.place(b, alignment, "min"+kind+"BufferOffsetAlignment")
	return &vk.DescriptorBufferInfo{Buffer: buffer, Offset: offset, Range: uint64(size)},
		cmp.Or(err, j.exceeds(size, "bytes in "+b.resource.String(), most, "max"+kind+"BufferRange"))
}

func (j *job) texelBufferDescriptor(b binding) (*vk.BufferView, error) {
	format := cmp.Or(b.Format, lockstep.Format(b.resource.Image.Format))
	needed := uint32(vk.FormatFeatureUniformTexelBufferBit)
	if b.resource.Kind == lockstep.StorageTexelBuffer {
		needed = vk.FormatFeatureStorageTexelBufferBit
	}
	if j.formatProperties(format).BufferFeatures&needed == 0 {
		return nil, j.lacks("the format %v for %v", format, b.resource)
	}
	buffer, offset, err := j.place(b, j.limits.MinTexelBufferOffsetAlignment, "minTexelBufferOffsetAlignment")
	if err != nil {
		return nil, err
	}
	return j.newBufferView(buffer, offset, len(b.Buffer)/format.Size(), format)
}

func (j *job) newBufferView(buffer vk.Buffer, offset uint64, texels int, format lockstep.Format) (*vk.BufferView, error) {
	if texels == 0 {
		return nil, diag.Errorf(diag.Unsupported, diag.Position{}, "a texel buffer is empty, which Vulkan does not allow")
	}
	if err := j.exceeds(texels, "texels in a buffer", j.limits.MaxTexelBufferElements, "maxTexelBufferElements"); err != nil {
		return nil, err
	}
	view, err := create(j.logical, &j.objects, "a buffer view", vk.CreateBufferView, vk.DestroyBufferView,
		vk.BufferViewCreateInfo{Buffer: buffer, Format: uint32(format), Offset: offset, Range: uint64(texels * format.Size())})
	return &view, err
}

func (p *physical) formatProperties(format lockstep.Format) (properties vk.FormatProperties) {
	vk.GetPhysicalDeviceFormatProperties(p.handle, uint32(format), &properties)
	return properties
}
