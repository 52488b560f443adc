package driver

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/internal/vk/hazard"
)

// Memory is a VkDeviceMemory.
type Memory struct {
	object
	lockstep.Memory
	allocation *engine.Allocation
	freed      atomic.Bool
	buffers    liveBuffers
	history    hazard.Memory
}

func (d *Device) AllocateMemory(info *vk.MemoryAllocateInfo, handle *vk.DeviceMemory) vk.Result {
	if info.AllocationSize > maxAllocation {
		return vk.ErrorOutOfDeviceMemory
	}
	memory, err := d.cpu.Allocate(int(info.AllocationSize))
	if err != nil {
		return vk.ErrorOutOfDeviceMemory
	}
	m := &Memory{Memory: memory, allocation: memory.(interface{ Allocation() *engine.Allocation }).Allocation()}
	if d.checker != nil {
		m.allocation.Unset = engine.NewUnset(m.Bytes())
		d.checker.memories.Store(m.Address(), m)
	}
	register(handle, m)
	return vk.Success
}

// fitsHost bounds an array whose length the application chooses. Go ends the process if it cannot have one.
func fitsHost[T any](length int) bool { return length <= maxAllocation/int(unsafe.Sizeof(*new(T))) }

func (d *Device) FreeMemory(handle vk.DeviceMemory) {
	if m := unregister[Memory](handle); m != nil {
		if m.freed.Store(true); d.checker != nil {
			d.checker.memories.Delete(m.Address())
		}
		d.retire(m.Free)
	}
}

func (d *Device) MapMemory(memory vk.DeviceMemory, offset, size uint64, _ uint32, data *unsafe.Pointer) vk.Result {
	m := get[Memory](memory)
	bytes := m.Bytes()
	if offset >= uint64(len(bytes)) {
		return vk.ErrorMemoryMapFailed
	}
	if mapped := interval.Of(int(offset), int(offset+min(size, uint64(len(bytes))-offset))); !m.allocation.Unset.Exposed(mapped) {
		// What a running command writes is not yet known to be set.
		d.checker.running.Lock()
		defer d.checker.running.Unlock()
		m.allocation.Unset.Expose(mapped)
	}
	*data = unsafe.Pointer(&bytes[offset])
	return vk.Success
}

// Memory is always mapped, coherent and committed.

func (d *Device) UnmapMemory(vk.DeviceMemory)                                   {}
func (d *Device) FlushMappedMemoryRanges([]vk.MappedMemoryRange) vk.Result      { return vk.Success }
func (d *Device) InvalidateMappedMemoryRanges([]vk.MappedMemoryRange) vk.Result { return vk.Success }

func (d *Device) GetDeviceMemoryCommitment(memory vk.DeviceMemory, size *uint64) {
	*size = uint64(len(get[Memory](memory).Bytes()))
}

// resource is what buffers and images share: size bytes, at an offset in some memory.
type resource struct {
	object
	memory       *Memory
	offset, size int
	isImage      bool
}

func (r *resource) String() string {
	return cmp.Or(r.debugName(), "a buffer or image")
}

func (r *resource) requirements(out *vk.MemoryRequirements2) {
	out.MemoryRequirements = vk.MemoryRequirements{Size: uint64(r.size), Alignment: resourceAlignment, MemoryTypeBits: 1}
	answer[vk.MemoryDedicatedRequirements](out.PNext, &vk.MemoryDedicatedRequirements{})
}

func (r *resource) bind(memory vk.DeviceMemory, offset uint64, chain unsafe.Pointer) {
	m := get[Memory](memory)
	if room := uint64(len(m.Bytes())); offset > room || uint64(r.size) > room-offset {
		refuse("%v has %d bytes, which do not fit at offset %d of memory that has %d", r, r.size, offset, room)
	}
	r.memory, r.offset = m, int(offset)
	if status := vk.Find[vk.BindMemoryStatus](chain); status != nil {
		*status.PResult = vk.Success
	}
}

func (r *resource) hasMemory() bool { return r.memory != nil && !r.memory.freed.Load() }

// backing returns the memory, for a command that is about to use it.
func (r *resource) backing() lockstep.Memory {
	if !r.hasMemory() {
		refuse("%v is used, but has no memory or its memory has been freed", r)
	}
	return r.memory.Memory
}

// Buffer is a VkBuffer.
type Buffer struct{ resource }

func (d *Device) CreateBuffer(info *vk.BufferCreateInfo, handle *vk.Buffer) vk.Result {
	if info.Size > maxAllocation {
		return vk.ErrorOutOfDeviceMemory
	}
	register(handle, &Buffer{resource{size: int(info.Size)}})
	return vk.Success
}

func (d *Device) DestroyBuffer(handle vk.Buffer) {
	b := unregister[Buffer](handle)
	if d.addressed.remove(b); b != nil && b.memory != nil {
		b.memory.buffers.remove(b)
	}
}

func (d *Device) GetBufferMemoryRequirements2(info *vk.BufferMemoryRequirementsInfo2, out *vk.MemoryRequirements2) {
	get[Buffer](info.Buffer).requirements(out)
}

func (d *Device) GetDeviceBufferMemoryRequirements(info *vk.DeviceBufferMemoryRequirements, out *vk.MemoryRequirements2) {
	(&resource{size: int(info.PCreateInfo.Size)}).requirements(out)
}

func (d *Device) BindBufferMemory2(infos []vk.BindBufferMemoryInfo) vk.Result {
	for _, info := range infos {
		b := get[Buffer](info.Buffer)
		if b.bind(info.Memory, info.MemoryOffset, info.PNext); d.checker != nil {
			b.memory.buffers.add(b)
			nameMemory(b)
		}
	}
	return vk.Success
}

func (d *Device) GetBufferDeviceAddress(info *vk.BufferDeviceAddressInfo) uint64 {
	b := get[Buffer](info.Buffer)
	address := b.backing().Address() + uint64(b.offset)
	d.addressed.add(b, address)
	nameMemory(b)
	return address
}

// Addresses cannot be captured and replayed.

func (d *Device) GetBufferOpaqueCaptureAddress(*vk.BufferDeviceAddressInfo) uint64 { return 0 }
func (d *Device) GetDeviceMemoryOpaqueCaptureAddress(*vk.DeviceMemoryOpaqueCaptureAddressInfo) uint64 {
	return 0
}

// bufferRange is part of a buffer.
type bufferRange struct {
	buffer       *Buffer
	offset, size int
}

// part takes vk.WholeSize for all that follows the offset. A range that passes the
// buffer's end is cut there, so that a shader's accesses are what is judged.
func (b *Buffer) part(offset, size uint64) bufferRange {
	offset = min(offset, uint64(b.size))
	return bufferRange{b, int(offset), int(min(size, uint64(b.size)-offset))}
}

// BufferView is a VkBufferView.
type BufferView struct {
	object
	bufferRange
	format lockstep.Format
}

func (d *Device) CreateBufferView(info *vk.BufferViewCreateInfo, handle *vk.BufferView) vk.Result {
	v := &BufferView{bufferRange: get[Buffer](info.Buffer).part(info.Offset, info.Range), format: lockstep.Format(formatOf(info.Format))}
	v.size -= v.size % v.format.Size()
	register(handle, v)
	return vk.Success
}

func (d *Device) DestroyBufferView(handle vk.BufferView) { unregister[BufferView](handle) }
