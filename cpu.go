package lockstep

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu"
)

// CPU is this machine's cores as an [Allocator]. It owns its memory, its helper
// threads and what the checker knows of that memory. The zero value is ready to
// use, and is safe for concurrent use.
//
// A program with no Device runs on a CPU that has no memory.
type CPU struct{ device cpu.Device }

var defaultCPU CPU

// Name returns "cpu".
func (*CPU) Name() string { return "cpu" }

// SubgroupSizes returns the range of Options.SubgroupSize.
func (*CPU) SubgroupSizes() (smallest, largest int) { return minSubgroupSize, maxSubgroupSize }

// Close frees all of the device's memory.
func (c *CPU) Close() error {
	c.device.FreeAll()
	return nil
}

// Compile is called by [Shader.Compile], and takes only the kernels that it makes.
func (c *CPU) Compile(ctx context.Context, kernel Kernel) (Pipeline, error) {
	p := kernel.program
	if p == nil {
		return nil, usagef("a CPU compiles only the kernels that Shader.Compile makes")
	}
	o, e := &p.options, &p.entry
	source := cpu.Source{Index: p.shader.index(), Text: p.shader.text, Module: e.module, Function: e.function, Needs: e.reflected}
	pipeline, err := c.device.Compile(ctx, source, cpu.Options{
		ISA: o.jitISA(), SubgroupSize: o.SubgroupSize, Threads: o.Threads, NameInvocations: o.NameInvocations,
		Robust: o.Robust, Check: o.Check, Strict: o.Strict, ExplainOnce: o.ExplainOnce, CheckMemory: o.CheckMemory, Debug: o.Debug.forCPU(),
		RobustBuffers: o.RobustBuffers, RobustImages: o.RobustImages, AdaptsToLimits: o.AdaptsToLimits, Order: o.Order, Coverage: o.Coverage.forCPU(),
	})
	if err != nil {
		return nil, err
	}
	return &cpuPipeline{pipeline, c, e.needs}, nil
}

func (d *Debug) forCPU() cpu.Debug {
	return cpu.Debug{
		DisablePasses: d.DisablePasses, Dump: d.Dump, Output: d.Output, Verify: d.Verify, PerfMap: d.PerfMap,
		Specialize: cpu.Tiering(d.Specialize),
	}
}

// cpuPipeline puts a Dispatch into the device's own terms.
type cpuPipeline struct {
	*cpu.Pipeline
	device *CPU
	needs  *Interface
}

// epoch lets time.Since stand for time.Now, which also reads the wall clock.
var epoch = time.Now()

func (p *cpuPipeline) Dispatch(ctx context.Context, d *Dispatch) (Result, error) {
	start := time.Since(epoch)
	run := p.Begin()
	err := p.fill(run, d)
	var result cpu.Result
	if err == nil {
		result, err = run.Run(ctx)
	}
	run.End()
	return Result{
		Findings: diag.Export[Finding](result.Findings...), Printed: result.Printed, Footprint: p.footprint(result.Footprint),
		CompileTime: result.CompileTime, Time: time.Since(epoch) - start - result.CompileTime,
	}, err
}

func (p *cpuPipeline) fill(run *cpu.Dispatch, d *Dispatch) error {
	run.Groups, run.Base, run.Push, run.Progress = d.Groups, d.Base, d.Push, d.Progress
	run.Footprint, run.Marked = d.Footprint, d.Marked
	for i := range d.Bindings {
		b := &d.Bindings[i]
		if resource := p.needs.filledBy(b); resource >= 0 {
			r := &p.needs.Resources[resource]
			if err := p.describe(run.Descriptor(resource, int(b.Index)), b, r); err != nil {
				return usagef("%s: %v", descriptorName(r, int(b.Index)), err)
			}
		}
	}
	for _, a := range d.Addresses {
		binary.LittleEndian.PutUint64(a.Into, run.Borrow(a.Buffer)+uint64(a.Offset))
	}
	return nil
}

// describe fills in a descriptor from a binding that fits its resource.
func (p *cpuPipeline) describe(d *cpu.Descriptor, b *Binding, r *Resource) (err error) {
	*d = cpu.Descriptor{Name: b.Name}
	if b.Sampler != nil {
		d.Sampler = b.Sampler.state()
	}
	switch {
	case b.isNull(r) || r.Kind == SamplerResource:
	case r.Kind.HasImage():
		if d.Bytes, d.Owner, err = p.device.bytes(b.Image.Data, b.Image.Memory, b.Image.Offset); err == nil {
			d.View, d.Swizzle = b.Image.view(&b.View), b.View.swizzle()
			start, end := d.View.Bounds()
			d.Bytes = d.Bytes[start:end]
		}
	default:
		if d.Bytes, d.Owner, err = p.device.bytes(b.Buffer, b.Memory, b.Offset); err == nil {
			d.Bytes = d.Bytes[:b.Len()]
		}
		if r.Kind.IsTexelBuffer() {
			d.View = (&Image{Format: b.Format, Width: b.Len() / b.Format.Size()}).view(&View{})
		}
	}
	return err
}
