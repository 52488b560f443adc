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

// mirror is a run of the caller's bytes with one VkBuffer. Slices that overlap
// share a mirror, so that they see each other's writes as they do on the CPU.
type mirror struct {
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

func mergeMirrors(pieces []mirror) (merged []*mirror) {
	slices.SortFunc(pieces, func(a, b mirror) int { return cmp.Compare(address(a.host), address(b.host)) })
	var last *mirror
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

// locate returns the mirror that holds b, and b's offset in it.
func (j *job) locate(b []byte) (*mirror, int) {
	s := j.mirrors[sort.Search(len(j.mirrors), func(i int) bool { return address(j.mirrors[i].host) > address(b) })-1]
	return s, int(address(b) - address(s.host))
}

// createBuffers makes every buffer and, if the module can follow device
// addresses, writes those where the dispatch wants them.
func (j *job) createBuffers(addressed bool) (err error) {
	var pieces []mirror
	for _, b := range j.bindings {
		if kind := b.resource.Kind; (kind.IsBlock() || kind.IsTexelBuffer()) && b.Memory == nil && !b.isNull() {
			pieces = append(pieces, mirror{host: b.Buffer, usage: bufferUsages[kind], written: b.resource.Writable})
		}
	}
	addresses := slices.DeleteFunc(slices.Clone(j.work.Addresses), func(a lockstep.Address) bool { return !addressed || len(a.Buffer) == 0 })
	for _, a := range addresses {
		pieces = append(pieces, mirror{host: a.Buffer, usage: vk.BufferUsageShaderDeviceAddressBit | vk.BufferUsageStorageBufferBit, written: true})
	}
	j.mirrors = mergeMirrors(pieces)
	for _, s := range j.mirrors {
		if s.buffer, _, err = j.newBuffer(&j.objects, len(s.host), s.usage, 0, vk.MemoryPropertyDeviceLocalBit); err != nil {
			return err
		}
		j.addTransfer(&transfer{host: s.host, written: &s.written, record: func(at place, up bool) {
			j.copyBuffer(at, place{s.buffer, 0}, len(s.host), up)
		}})
	}
	for _, a := range addresses {
		s, offset := j.locate(a.Buffer)
		base := vk.GetBufferDeviceAddress(j.handle, &vk.BufferDeviceAddressInfo{Buffer: s.buffer})
		binary.LittleEndian.PutUint64(a.Into, base+uint64(offset+a.Offset))
	}
	return nil
}

// place is a byte of a buffer.
type place struct {
	buffer vk.Buffer
	offset uint64
}

// copyBuffer records a copy up from source to target, or back down.
func (l *logical) copyBuffer(source, target place, size int, up bool) {
	if !up {
		source, target = target, source
	}
	vk.CmdCopyBuffer(l.commands, source.buffer, target.buffer, 1, &vk.BufferCopy{SrcOffset: source.offset, DstOffset: target.offset, Size: uint64(size)})
}

// place returns where a descriptor's bytes start, which must be a multiple of a limit.
func (j *job) place(b binding, alignment uint64, limit string) (buffer vk.Buffer, _ uint64, _ error) {
	offset := b.Offset
	if b.Memory == nil {
		var s *mirror
		s, offset = j.locate(b.Buffer)
		buffer = s.buffer
	} else if m, err := j.own(b.Memory); err != nil {
		return 0, 0, err
	} else {
		buffer = m.buffer
	}
	if uint64(offset)%alignment != 0 {
		return 0, 0, diag.Errorf(diag.Limit, diag.Position{}, "%v starts %d bytes into a buffer that it shares, and %s needs a multiple of %d (%s)",
			b.resource, offset, j.Name, alignment, limit)
	}
	return buffer, uint64(offset), nil
}

func (j *job) bufferDescriptor(b binding) (*vk.DescriptorBufferInfo, error) {
	if b.isNull() {
		return &vk.DescriptorBufferInfo{Range: vk.WholeSize}, nil
	}
	kind, size := "Storage", b.Len()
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
	if b.isNull() {
		return new(vk.BufferView), nil
	}
	if err := j.checkFormat(b, b.Format); err != nil {
		return nil, err
	}
	buffer, offset, err := j.place(b, j.limits.MinTexelBufferOffsetAlignment, "minTexelBufferOffsetAlignment")
	if err != nil {
		return nil, err
	}
	return j.newBufferView(buffer, offset, b.Len()/b.Format.Size(), b.Format)
}

func (j *job) newBufferView(buffer vk.Buffer, offset uint64, texels int, format lockstep.Format) (*vk.BufferView, error) {
	if err := j.exceeds(texels, "texels in a buffer", j.limits.MaxTexelBufferElements, "maxTexelBufferElements"); err != nil {
		return nil, err
	}
	view, err := create(j.logical, &j.objects, "a buffer view", vk.CreateBufferView, vk.DestroyBufferView,
		vk.BufferViewCreateInfo{Buffer: buffer, Format: uint32(format), Offset: offset, Range: uint64(texels * format.Size())})
	return &view, err
}
