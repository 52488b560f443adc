package lockstep

import (
	"context"

	"github.com/lockstep/lockstep/spirv"
)

// Device runs programs: a [CPU], or a GPU from the vulkan package.
type Device interface {
	// Name is what Program.Engine returns, unless the device is a CPU.
	Name() string
	// SubgroupSizes returns the range that Kernel.SubgroupSize can ask for.
	SubgroupSizes() (smallest, largest int)
	// Compile is given only modules that are valid.
	Compile(ctx context.Context, kernel Kernel) (Pipeline, error)
}

// Allocator is a Device that keeps memory between dispatches. Only such a device
// is given a Dispatch with Memory, Base, AllowNull, pitches or views.
type Allocator interface {
	Device
	// Allocate returns size zero bytes, which can hold any number of buffers and images.
	Allocate(size int) (Memory, error)
}

// Memory is bytes that stay on their device until they are freed. It
// is safe for concurrent use, but nothing orders a Read or a Write against a
// dispatch that is running.
type Memory interface {
	// Size returns the number of bytes.
	Size() int
	// Address returns the device address of the first byte, which never changes.
	Address() uint64
	// Bytes returns the memory itself, or nil if the host cannot reach it. It must
	// not be touched after Free.
	Bytes() []byte
	// Read copies from an offset, and Write to one.
	Read(ctx context.Context, offset int, into []byte) error
	Write(ctx context.Context, offset int, from []byte) error
	// SetName says what findings call the memory when its address reaches it.
	SetName(name string)
	// Free gives the memory back, once the dispatches that are running have ended.
	Free()
}

// Kernel is what a Device compiles.
type Kernel struct {
	Module         *spirv.Module // not to be modified
	Interface      *Interface
	Specialization Specialization
	SubgroupSize   int // zero leaves it to the device
	Robust         bool

	program *Program // whose analyses and options a CPU takes over
}

// Pipeline is a Kernel compiled by a Device. It is used concurrently.
type Pipeline interface {
	// Dispatch is given only dispatches that fit the kernel's Interface.
	Dispatch(ctx context.Context, d *Dispatch) (Result, error)
	Close() error
}
