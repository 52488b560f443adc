package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// The memory model orders a write before another invocation's access, and two atomics
// with each other, only if both go through the same reference: on a device, the same
// descriptor (Vulkan, "Location-Ordered"). Drivers do not care, so only a strict check does.

// sharesReferences reports whether a strict check must replay the dispatch, because
// several descriptors reach a memory that the filter would take to be ordered.
func (d *dispatch) sharesReferences() bool {
	if !d.options.Strict {
		return false
	}
	bindings := d.memories.bindings
	return slices.ContainsFunc(d.memories.buffers, func(id ir.RegionID) bool {
		mem := bindings[id].memory
		if mem == nil || !d.usage.has(id) || !mem.Atomics && mem.Classes&d.model.Fenced == 0 {
			return false
		}
		return slices.ContainsFunc(d.memories.buffers, func(other ir.RegionID) bool {
			return bindings[other].memory == mem && d.usage.has(other) && d.options.Distinct(id, other)
		})
	})
}
