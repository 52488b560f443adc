// Package engine is what the CPU engines have in common: the description of a
// dispatch, its faults, and the spreading of workgroups over threads.
package engine

import (
	"context"
	"sync/atomic"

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
	// Memory holds the bytes of each Buffer region by its ir.RegionID, tables of
	// constants included, and is nil for the regions of other spaces. It may be
	// longer than Func.Regions.
	Memory [][]byte
	// Threads is the most threads to use; zero means all cores.
	Threads int
	// Robust says that accesses out of bounds, and checks of that kind, are no faults.
	Robust bool
	// Progress, if set, counts finished workgroups.
	Progress *atomic.Uint64
}

// NumGroups returns the number of workgroups in the dispatch.
func (j *Job) NumGroups() uint64 {
	return uint64(j.Groups[0]) * uint64(j.Groups[1]) * uint64(j.Groups[2])
}

// GroupID returns the coordinates of the workgroup that starts n-th.
func (j *Job) GroupID(n uint64) [3]uint32 {
	x, y := uint64(j.Groups[0]), uint64(j.Groups[1])
	return [3]uint32{uint32(n % x), uint32(n / x % y), uint32(n / x / y)}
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
