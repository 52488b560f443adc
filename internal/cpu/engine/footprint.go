package engine

import (
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/ir"
)

// Footprint is the bytes of allocations that a dispatch has touched.
type Footprint []Access

// Access is the bytes of one allocation that a dispatch has touched in one way.
type Access struct {
	Owner  *Allocation
	Region ir.RegionID // through which it was reached
	Site   ir.SiteID   // of an instruction that did so
	// An update that both reads and writes is a Write.
	Write, Atomic bool
	Bytes         interval.Set // from the start of the allocation
}
