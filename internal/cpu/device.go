// Package cpu is the device that runs kernels on this machine's cores.
//
// A Device owns allocations and helper threads. A Pipeline is an entry point on a
// device, with a cache of variants: code for one combination of formats, samplers
// and lengths of descriptor arrays. A Dispatch gathers descriptors, finds the
// variant for them, puts their bytes in its regions, and runs it on the
// interpreter, the JIT or the checker, which are the packages below this one.
package cpu

import (
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Device is ready to use as its zero value, and is safe for concurrent use.
type Device struct {
	engine.Heap
	workers  engine.Workers
	hasUnset atomic.Bool
}

// Address returns the device address of an allocation's first byte.
func Address(a *engine.Allocation) uint64 { return lower.AllocationAddress(a.Slot) }
