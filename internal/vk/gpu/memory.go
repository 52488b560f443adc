package gpu

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/spv/features"
	"github.com/lockstep/lockstep/internal/vk"
)

// memory is a lockstep.Memory: a buffer on the resident logical device, which is
// the one that memory persists on. An image in it is copied to a VkImage and back
// around each dispatch, without leaving the GPU, so that any memory can hold any
// image as it can on the CPU.
type memory struct {
	device  *Device
	size    int
	address uint64

	// These belong to whoever has been lent the resident device.
	buffer  vk.Buffer // zero once it is freed
	objects cleanups
}

const everyBufferUsage = vk.BufferUsageUniformTexelBufferBit | vk.BufferUsageStorageTexelBufferBit |
	vk.BufferUsageUniformBufferBit | vk.BufferUsageStorageBufferBit

func usagef(format string, args ...any) error {
	return diag.Errorf(diag.Usage, diag.Position{}, format, args...)
}

// residentFeatures returns all that any kernel may need, since kernels that share
// memory must share a logical device.
func (p *physical) residentFeatures() string {
	n := p.newNeeds()
	for _, name := range features.Implemented {
		n.want(name)
	}
	for _, s := range featureStructs[vk.CoreFeatureStructs:] {
		for _, name := range s.Features {
			n.want(name)
		}
	}
	n.want("samplerMirrorClampToEdge")
	return n.features()
}

// Allocate implements lockstep.Allocator.
func (d *Device) Allocate(size int) (_ lockstep.Memory, err error) {
	if size <= 0 {
		return nil, usagef("memory cannot have a size of %d", size)
	}
	ctx := context.Background()
	l, err := d.acquireResident(ctx)
	if err != nil {
		return nil, err
	}
	m, usage := &memory{device: d, size: size}, uint32(everyBufferUsage)
	if d.has["bufferDeviceAddress"] {
		usage |= vk.BufferUsageShaderDeviceAddressBit
	}
	if m.buffer, _, err = l.newBuffer(&m.objects, roundUp(size, 4), usage, 0, vk.MemoryPropertyDeviceLocalBit); err == nil {
		_, err = l.submit(ctx, func() {
			vk.CmdFillBuffer(l.commands, m.buffer, 0, vk.WholeSize, 0)
			l.barrier()
		})
	}
	if err != nil {
		d.release(l, m.objects)
		return nil, err
	}
	if d.has["bufferDeviceAddress"] {
		m.address = vk.GetBufferDeviceAddress(l.handle, &vk.BufferDeviceAddressInfo{Buffer: m.buffer})
	}
	l.memories[m] = true
	d.release(l, nil)
	return m, nil
}

func (m *memory) Size() int       { return m.size }
func (m *memory) Address() uint64 { return m.address }
func (m *memory) Bytes() []byte   { return nil }
func (m *memory) SetName(string)  {} // a GPU has no findings

// Free takes effect once the resident device is not lent.
func (m *memory) Free() {
	d := m.device
	d.mu.Lock()
	defer d.mu.Unlock()
	d.freed = append(d.freed, m)
	d.tidy()
}

func (m *memory) destroy(l *logical) {
	m.objects.run()
	m.buffer = 0
	delete(l.memories, m)
}

func (m *memory) Read(ctx context.Context, offset int, into []byte) error {
	return m.copy(ctx, offset, into, false)
}

func (m *memory) Write(ctx context.Context, offset int, from []byte) error {
	return m.copy(ctx, offset, from, true)
}

// stagingPiece bounds the staging buffer that a Read or a Write makes.
const stagingPiece = 64 << 20

func (m *memory) copy(ctx context.Context, offset int, host []byte, up bool) error {
	if offset < 0 || offset > m.size || len(host) > m.size-offset {
		return usagef("%d bytes from offset %d are not within memory of %d bytes", len(host), offset, m.size)
	}
	l, err := m.device.acquireResident(ctx)
	if err != nil {
		return err
	}
	defer m.device.release(l, nil)
	if _, err := l.own(m); err != nil {
		return err
	}
	if err := l.reserveStaging(min(len(host), stagingPiece)); err != nil {
		return err
	}
	for piece := range slices.Chunk(host, stagingPiece) {
		if up {
			copy(l.stagingBytes, piece)
		}
		if _, err := l.submit(ctx, func() {
			l.copyBuffer(place{l.staging, 0}, place{m.buffer, uint64(offset)}, len(piece), up)
			l.barrier()
		}); err != nil {
			return err
		}
		if offset += len(piece); !up {
			copy(piece, l.stagingBytes)
		}
	}
	return nil
}

// own returns memory as that of l, unless it cannot be used there.
func (l *logical) own(given lockstep.Memory) (*memory, error) {
	switch m, ok := given.(*memory); {
	case !ok || m.device.physical != l.physical:
		return nil, usagef("the memory is of another device")
	case m.buffer == 0:
		return nil, usagef("the memory has been freed")
	default:
		return m, nil
	}
}

// usesMemory reports whether a dispatch can reach any memory that persists.
func (k *kernel) usesMemory(bindings []binding) bool {
	return k.Interface.UsesAddresses && k.device.hasResident() ||
		slices.ContainsFunc(bindings, func(b binding) bool { return b.Memory != nil || b.Image != nil && b.Image.Memory != nil })
}
