package cpu

import (
	"encoding/binary"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

// A profile is what the optimiser could use of a dispatch: the numbers of
// workgroups, then the values of parameters, then the sizes of buffers.
type profile []int64

// unknown stands in a profile for a number that may be any.
const unknown = -1

// covers reports whether code that assumes p can run a dispatch with the profile q.
func (p profile) covers(q profile) bool {
	return slices.EqualFunc(p, q, func(x, y int64) bool { return x == y || x == unknown })
}

// widen makes p cover q.
func (p profile) widen(q profile) {
	for i := range p {
		if p[i] != q[i] {
			p[i] = unknown
		}
	}
}

// profiler says what the profiles of a kernel hold.
type profiler struct {
	parameters []opt.Parameter
	buffers    []ir.RegionID
}

// mostSizes bounds the buffers whose sizes are compared before each dispatch.
const mostSizes = 32

// newProfiler studies a kernel that has been optimised.
func newProfiler(f *ir.Func) profiler {
	p := profiler{parameters: opt.Parameters(f)}
	ir.Walk(f.Body, func(in *ir.Instr) {
		if !in.Op.IsAccess() || in.Access.Space != ir.Buffer || in.Access.Flags&ir.InBounds != 0 || len(p.buffers) == mostSizes {
			return
		}
		if id, fixed := f.Constant(in.Args[ir.ArgRegion]); fixed && id < uint64(len(f.Regions)) && !slices.Contains(p.buffers, ir.RegionID(id)) {
			p.buffers = append(p.buffers, ir.RegionID(id))
		}
	})
	return p
}

// appendProfile appends the profile of a job.
func (p *profiler) appendProfile(to profile, job *engine.Job) profile {
	for axis, count := range job.Groups {
		if job.Base[axis] != 0 {
			count = 0 // which tells the optimiser nothing of the ids
		}
		to = append(to, int64(count))
	}
	for _, parameter := range p.parameters {
		to = append(to, int64(binary.LittleEndian.Uint32(job.Memory[parameter.Region][parameter.Address:])))
	}
	for _, id := range p.buffers {
		to = append(to, int64(min(len(job.Memory[id]), ir.MaxRegionSize)))
	}
	return to
}

// assume tells a newly lowered kernel what a profile says, and returns the parameters that are known.
func (p *profiler) assume(f *ir.Func, given profile) map[opt.Parameter]uint32 {
	groups, values, sizes := given[:len(f.Groups)], given[len(f.Groups):], given[len(f.Groups)+len(p.parameters):]
	for axis, count := range groups {
		f.Groups[axis] = uint32(max(count, 0))
	}
	known := make(map[opt.Parameter]uint32)
	for i, parameter := range p.parameters {
		if values[i] != unknown {
			known[parameter] = uint32(values[i])
		}
	}
	for i, id := range p.buffers {
		f.Regions[id].Size = max(f.Regions[id].Size, uint32(max(sizes[i], 0)))
	}
	return known
}
