package lockstep

import (
	"context"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/cpu"
	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// Allocate returns size zero bytes that start on a page, and that the host can reach.
func (c *CPU) Allocate(size int) (_ Memory, err error) {
	defer export(&err)
	switch {
	case size <= 0:
		return nil, usagef("memory cannot have a size of %d", size)
	case size > limits.BufferBytes:
		return nil, diag.Errorf(diag.Limit, diag.Position{}, "%d bytes are more than the limit of %d for one allocation", size, limits.BufferBytes)
	}
	a, err := c.device.Allocate(size)
	if err != nil {
		return nil, err
	}
	return cpuMemory{a, c}, nil
}

// bytes returns the caller's own bytes, or if there is memory, its bytes from an offset on.
func (c *CPU) bytes(own []byte, memory Memory, offset int) ([]byte, *engine.Allocation, error) {
	switch m, ok := memory.(cpuMemory); {
	case memory == nil:
		return own, nil, nil
	case !ok || m.device != c:
		return nil, nil, usagef("the memory is of another device")
	case m.allocation.Freed():
		return nil, nil, usagef("the memory has been freed")
	default:
		return m.allocation.Bytes[offset:], m.allocation, nil
	}
}

// cpuMemory is a value, so that the Memory in a footprint equals the one that Allocate returned.
type cpuMemory struct {
	allocation *engine.Allocation
	device     *CPU
}

func (m cpuMemory) Size() int           { return len(m.allocation.Bytes) }
func (m cpuMemory) Address() uint64     { return cpu.Address(m.allocation) }
func (m cpuMemory) SetName(name string) { m.allocation.SetName(name) }
func (m cpuMemory) Free()               { m.device.device.Free(m.allocation) }

// Allocation is for the Vulkan driver, whose transfers and mappings change the unset state.
func (m cpuMemory) Allocation() *engine.Allocation { return m.allocation }

func (m cpuMemory) Bytes() []byte {
	bytes, _, _ := m.device.bytes(nil, m, 0)
	return bytes
}

func (m cpuMemory) Read(_ context.Context, offset int, into []byte) error {
	return m.access(offset, len(into), func(bytes []byte) { copy(into, bytes) })
}

func (m cpuMemory) Write(_ context.Context, offset int, from []byte) error {
	return m.access(offset, len(from), func(bytes []byte) {
		m.allocation.Unset.Remove(interval.Of(offset, offset+copy(bytes, from)))
	})
}

// access calls use with the bytes from an offset on, which stay mapped meanwhile.
func (m cpuMemory) access(offset, size int, use func([]byte)) (err error) {
	defer export(&err)
	if err := checkRange(m, offset, size); err != nil {
		return err
	}
	_, epoch := m.device.device.Pin()
	defer m.device.device.Unpin(epoch)
	bytes, _, err := m.device.bytes(nil, m, offset)
	if err == nil {
		use(bytes)
	}
	return err
}
