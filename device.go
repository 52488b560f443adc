package lockstep

import (
	"context"

	"github.com/lockstep/lockstep/spirv"
)

// Device is an engine outside this package, such as a GPU from the vulkan
// package.
type Device interface {
	// Name is what Program.Engine returns.
	Name() string
	// SubgroupSizes returns the range that Kernel.SubgroupSize can ask for.
	SubgroupSizes() (smallest, largest int)
	// Compile is given only modules that are valid.
	Compile(ctx context.Context, kernel Kernel) (Pipeline, error)
}

// Kernel is what a Device compiles.
type Kernel struct {
	Module         *spirv.Module // not to be modified
	Interface      *Interface
	Specialization Specialization
	SubgroupSize   int // zero leaves it to the device
	Robust         bool
}

// Pipeline is a Kernel compiled by a Device. It is used concurrently.
type Pipeline interface {
	// Dispatch is given only dispatches that fit the kernel's Interface.
	Dispatch(ctx context.Context, d *Dispatch) (Result, error)
	Close() error
}
