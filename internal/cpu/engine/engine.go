// Package engine is what the CPU engines have in common: the description of a
// dispatch, its faults, the memory that outlives it, and the spreading of workgroups over threads.
package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// Kernel is an ir.Func that is ready to run, from any number of goroutines at once.
type Kernel interface {
	// Run does one dispatch. If ctx ends first it returns the context's cause,
	// with the faults so far. Faults are in the order of MergeFaults.
	Run(ctx context.Context, job *Job) ([]Fault, error)
}

// Job is one dispatch.
type Job struct {
	Groups [3]uint32
	Base   [3]uint32 // the id of the first workgroup
	// Memory holds the bytes of each Buffer region by its ir.RegionID, tables of
	// constants included, and is nil for the regions of other spaces. It may be
	// longer than Func.Regions, by the caller's bytes that addresses reach.
	Memory [][]byte
	// Owners holds the allocation that each of Memory lies in, or nil for the
	// caller's own bytes. It may be shorter than Memory.
	Owners []*Allocation
	// Names holds what the caller calls each of Memory, or "". It may be shorter too.
	Names []string
	// Slots holds the regions from ir.FirstAllocation on, and may be nil.
	Slots *Slots
	// Workers, if set, lends the threads. Otherwise each is a new goroutine.
	Workers *Workers
	// Threads is the most threads to use; zero means all cores.
	Threads int
	// Order is that in which workgroups start. The JIT takes only zero.
	Order Order
	// MakesWay, if set, decides each time whether a workgroup that has spun for long gives later ones a turn.
	MakesWay func() bool
	// Robust says that accesses out of bounds, and checks of that kind, are no faults.
	Robust bool
	// Progress, if set, counts finished workgroups.
	Progress *atomic.Uint64
	// Compiling is added to by a kernel that makes code as it goes.
	Compiling time.Duration
	// Extent, if set, is told how far the dispatch gets.
	Extent *Extent
	// Footprint, if set, is added to by the checker.
	Footprint *Footprint
	// Trap serves the checks whose kind is ir.Trap, from any thread. It ends the dispatch by returning false.
	Trap func(*Trap) bool
}

// NumGroups returns the number of workgroups in the dispatch.
func (j *Job) NumGroups() uint64 {
	return uint64(j.Groups[0]) * uint64(j.Groups[1]) * uint64(j.Groups[2])
}

// GroupID returns the coordinates of the workgroup that starts n-th.
func (j *Job) GroupID(n uint64) [3]uint32 {
	if j.Order != 0 {
		n = j.Order.At(n, j.NumGroups())
	}
	x, y := uint64(j.Groups[0]), uint64(j.Groups[1])
	return [3]uint32{j.Base[0] + uint32(n%x), j.Base[1] + uint32(n/x%y), j.Base[2] + uint32(n/x/y)}
}

// Region returns the bytes of a Buffer region, which are none if there is no such region.
func (j *Job) Region(id ir.RegionID) []byte {
	if uint64(id) < uint64(len(j.Memory)) {
		return j.Memory[id]
	}
	if a := j.Owner(id); a != nil && !a.Freed() {
		return a.Bytes
	}
	return nil
}

// Owner returns the allocation that a Buffer region lies in, or nil. One that is
// reached by its address may have been freed.
func (j *Job) Owner(id ir.RegionID) *Allocation {
	switch {
	case id >= ir.FirstAllocation:
		return j.Slots.Owner(uint32(id - ir.FirstAllocation))
	case int(id) < len(j.Owners):
		return j.Owners[id]
	}
	return nil
}

// Fault is something that went wrong at one site, with the details of the
// lowest invocation that it happened to. A shader runs on past a fault, except
// that barrier divergence ends its workgroup.
type Fault struct {
	Kind       diag.Kind
	Instr      *ir.Instr // an access, an OpCheck or an OpBarrier
	Group      uint64    // as GroupID takes it
	Invocation uint32    // local index
	Count      uint64    // how often it happened, in lanes

	Region  ir.RegionID // of an access
	Address uint64      // of its first element that is outside
	Values  [4]uint32   // of an OpCheck
}
