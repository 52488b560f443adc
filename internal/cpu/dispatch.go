package cpu

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/cpu/check"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Descriptor is one resource. The zero Descriptor is null: it reads as zero, and
// every access to it is out of bounds.
type Descriptor struct {
	Bytes []byte             // of a buffer, or those that View.Bounds gives
	Owner *engine.Allocation // that they lie in, unless they are the caller's
	Name  string             // that findings add to the shader's own

	View    texel.View // of an image or a texel buffer
	Swizzle [4]texel.Swizzle
	Sampler texel.Sampler
}

// Dispatch is one run of a pipeline, from Begin to End. It is then kept, so that
// the next allocates nothing.
type Dispatch struct {
	Groups, Base [3]uint32
	Push         []byte
	Progress     *atomic.Uint64
	Footprint    bool // is wanted of the checker
	Marked       bool // says that the marker of unset memory counts in the caller's bytes

	pipeline    *Pipeline
	epoch       engine.Epoch
	descriptors [][]Descriptor // by resource, then by index
	borrowed    [][]byte

	specialization *specialization
	params         [][]texel.Params // by variable
	variant        *variant         // that job.Memory is laid out for
	job            engine.Job
	footprint      engine.Footprint
	marked         []*engine.Allocation
}

// Result is what a dispatch has to say, apart from what it wrote.
type Result struct {
	Findings    []diag.Diagnostic
	Printed     []string
	Footprint   []Access
	CompileTime time.Duration
}

// Begin starts a dispatch, all of whose descriptors are null. An allocation that
// has not been freed by now stays mapped until End.
func (p *Pipeline) Begin() *Dispatch {
	d := p.idle.Get()
	if d == nil {
		d = &Dispatch{
			pipeline: p, descriptors: make([][]Descriptor, len(p.source.Needs.Resources)),
			specialization: p.newSpecialization(), params: make([][]texel.Params, len(p.variables)),
			job: engine.Job{Threads: p.options.Threads, Robust: p.options.Robust, Order: engine.Order(p.options.Order), Workers: &p.device.workers},
		}
	}
	d.job.Slots, d.epoch = p.device.Pin()
	return d
}

// Descriptor returns one to fill in, by the index of its resource in Source.Needs.
func (d *Dispatch) Descriptor(resource, index int) *Descriptor {
	array := &d.descriptors[resource]
	if missing := index + 1 - len(*array); missing > 0 {
		*array = append(*array, make([]Descriptor, missing)...)
	}
	return &(*array)[index]
}

// of returns the descriptors that a variable reaches.
func (d *Dispatch) of(v *variable) []Descriptor {
	all := d.descriptors[v.resource]
	if v.Count > 0 && v.Count < len(all) {
		return all[:v.Count]
	}
	return all
}

// Borrow gives the caller's bytes a device address, for this dispatch only.
func (d *Dispatch) Borrow(bytes []byte) uint64 {
	// The addresses of one buffer must be comparable, so it has one region.
	k := slices.IndexFunc(d.borrowed, func(b []byte) bool { return len(b) == len(bytes) && unsafe.SliceData(b) == unsafe.SliceData(bytes) })
	if k < 0 {
		k, d.borrowed = len(d.borrowed), append(d.borrowed, bytes)
	}
	return lower.DeviceAddress(k)
}

// Run runs the dispatch. If ctx ends first, it returns the cause with the findings so far.
func (d *Dispatch) Run(ctx context.Context) (result Result, err error) {
	if err := d.specialize(); err != nil {
		return result, err
	}
	v, compileTime, err := d.pipeline.variant(ctx, d.specialization)
	if result.CompileTime = compileTime; err != nil {
		return result, err
	}
	if err := d.place(v); err != nil {
		return result, err
	}
	job := &d.job
	job.Groups, job.Base, job.Progress, job.Compiling = d.Groups, d.Base, d.Progress, 0
	if coverage := d.pipeline.options.Coverage; coverage != nil && job.NumGroups() > 0 {
		v.edges.begin(coverage, job, v.Taken)
		defer v.edges.end(coverage)
	}
	if v.checker != nil {
		var checked check.Result
		if d.Marked {
			d.adoptMarked(v)
		}
		// The checker keeps the unset state up to date by the footprint.
		if job.Footprint = nil; d.Footprint || d.Marked || d.pipeline.device.hasUnset.Load() {
			job.Footprint = &d.footprint
		}
		if checked, err = v.checker.Run(ctx, job); d.Footprint {
			result.Footprint = d.accesses(v)
		}
		d.footprint = slices.Delete(d.footprint, 0, len(d.footprint))
		result.Findings = checked.Findings
		if err == nil && ctx.Err() != nil && diag.HasKind(result.Findings, diag.Hang) {
			err = context.Cause(ctx)
		}
		result.Findings = slices.DeleteFunc(d.appendLimits(result.Findings), diag.Diagnostic.IgnoredInSource)
	} else {
		var faults []engine.Fault
		if faults, err = v.kernel.Run(ctx, job); len(faults) > 0 {
			result.Findings = check.Explain(v.Func, job, faults, v.explain)
		}
	}
	if result.CompileTime += job.Compiling; v.Printf != 0 {
		result.Printed = v.printed(job, d.pipeline.options.NameInvocations)
		v.ClearPrints(job.Memory)
	}
	return result, err
}

// place puts the dispatch's bytes in the regions of a variant.
func (d *Dispatch) place(v *variant) error {
	job, regions := &d.job, len(v.Func.Regions)
	if d.variant != v {
		d.variant, job.Memory, job.Owners, job.Names = v, v.NewMemory(nil), make([]*engine.Allocation, regions), make([]string, regions)
	}
	memory := job.Memory[:regions]
	for i := range v.Bindings {
		b, variable := &v.Bindings[i], &d.pipeline.variables[v.variables[i]]
		if b.Params != 0 {
			memory[b.Params] = texel.ParamBytes(d.params[v.variables[i]])
		}
		descriptors := d.of(variable)
		for index := range descriptors {
			descriptor, region := &descriptors[index], b.Region+ir.RegionID(index)
			if !variable.suits(descriptor) {
				continue
			}
			memory[region], job.Owners[region], job.Names[region] = descriptor.Bytes, descriptor.Owner, descriptor.Name
			if size := uintptr(v.atomicSizes[region]); size != 0 && uintptr(unsafe.Pointer(unsafe.SliceData(descriptor.Bytes)))%size != 0 {
				return diag.Errorf(diag.Usage, diag.Position{}, "%s is used for atomics, so its bytes must start at a multiple of %d", v.Func.Regions[region].Name, size)
			}
		}
	}
	if v.PushConstants != 0 {
		memory[v.PushConstants] = d.Push
	}
	if v.Slots != 0 {
		memory[v.Slots] = job.Slots.Bytes()
	}
	job.Memory = append(memory, d.borrowed...)
	v.Measure(job.Memory)
	return nil
}

// End lets go of all that the dispatch was given. It must not be used afterwards.
func (d *Dispatch) End() {
	for i, array := range d.descriptors {
		clear(array)
		d.descriptors[i] = array[:0]
	}
	if v, job := d.variant, &d.job; v != nil {
		for i := range v.Bindings {
			clear(job.Memory[v.Bindings[i].Region:][:v.Bindings[i].Count])
		}
		clear(job.Memory[len(v.Func.Regions):])
		clear(job.Owners)
		job.Owners, d.marked = job.Owners[:len(v.Func.Regions)], nil
		clear(job.Names)
		job.Memory[v.PushConstants] = nil
	}
	clear(d.borrowed)
	d.borrowed, d.Push, d.Progress, d.job.Progress = d.borrowed[:0], nil, nil, nil
	d.pipeline.device.Unpin(d.epoch)
	d.pipeline.idle.Put(d)
}

func (v *variant) printed(job *engine.Job, named bool) []string {
	prints, dropped := v.Prints(job.Memory)
	lines := make([]string, len(prints))
	for i, print := range prints {
		if lines[i] = print.Text; named {
			n, size := print.Invocation, v.Func.Size
			lines[i] = job.InvocationName(v.Func, print.Group, [3]uint32{n % size[0], n / size[0] % size[1], n / size[0] / size[1]}) + ": " + print.Text
		}
	}
	if dropped > 0 {
		lines = append(lines, fmt.Sprintf("(%d more messages did not fit in the buffer)", dropped))
	}
	return lines
}
