package cpu

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// Access is part of a dispatch's footprint, with the descriptor that it went through.
type Access struct {
	engine.Access
	Resource int    // in Source.Needs, or -1 for a device address
	Name     string // of the descriptor
	Offset   int    // of its first byte in the allocation
	Place    func() diag.Note
}

// TrackUnset makes all of a new allocation unset, and lets the host reach it.
func (d *Device) TrackUnset(a *engine.Allocation) {
	a.Unset = engine.NewUnset(a.Bytes)
	a.Unset.Expose(interval.Of(0, len(a.Bytes)))
	d.hasUnset.Store(true)
}

// accesses describes the footprint of the run that has just ended.
func (d *Dispatch) accesses(v *variant) (all []Access) {
	for _, a := range d.footprint {
		if slices.Contains(d.marked, a.Owner) {
			continue
		}
		access := Access{Access: a, Resource: -1, Place: func() diag.Note { return v.explain.Describe(v.Func.Sites[a.Site]) }}
		for k := range v.Bindings {
			if n := int(a.Region) - int(v.Bindings[k].Region); n >= 0 && n < v.Bindings[k].Count {
				access.Resource, access.Name = d.pipeline.variables[v.variables[k]].resource, d.job.Names[a.Region]
				access.Offset = addressOf(d.job.Memory[a.Region]) - addressOf(a.Owner.Bytes)
			}
		}
		if all = append(all, access); a.Write && a.Atomic && v.updates()[a.Site] {
			access.Write = false
			all = append(all, access)
		}
	}
	return all
}

// updatesOf returns the sites that both read and write.
func updatesOf(f *ir.Func) map[ir.SiteID]bool {
	sites := map[ir.SiteID]bool{}
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Op == ir.OpAtomic {
			sites[in.Site] = true
		}
	})
	return sites
}

func addressOf(bytes []byte) int { return int(uintptr(unsafe.Pointer(unsafe.SliceData(bytes)))) }

// adoptMarked gives the caller's bytes allocations for one dispatch, in which the words
// that hold the marker are unset. Bytes that overlap share one.
func (d *Dispatch) adoptMarked(v *variant) {
	job := &d.job
	job.Owners = append(job.Owners, make([]*engine.Allocation, len(d.borrowed))...)
	var regions []int
	add := func(first, count int) {
		for id := first; id < first+count; id++ {
			if job.Owners[id] == nil && len(job.Memory[id]) > 0 {
				regions = append(regions, id)
			}
		}
	}
	for _, b := range v.Bindings {
		add(int(b.Region), b.Count)
	}
	add(len(v.Func.Regions), len(d.borrowed))
	slices.SortFunc(regions, func(a, b int) int { return cmp.Compare(addressOf(job.Memory[a]), addressOf(job.Memory[b])) })
	var owner *engine.Allocation
	for _, id := range regions {
		bytes := job.Memory[id]
		if owner == nil || addressOf(bytes) >= addressOf(owner.Bytes)+len(owner.Bytes) {
			owner = &engine.Allocation{Bytes: bytes}
			d.marked = append(d.marked, owner)
		}
		size := max(len(owner.Bytes), addressOf(bytes)+len(bytes)-addressOf(owner.Bytes))
		owner.Bytes, job.Owners[id] = unsafe.Slice(&owner.Bytes[0], size), owner
	}
	for _, a := range d.marked {
		a.Unset = engine.MarkedUnset(a.Bytes)
	}
}
