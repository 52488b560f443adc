package lockstep

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/cpu/check"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/spirv"
)

// variant is a program compiled for one set of formats, samplers and lengths of
// descriptor arrays. Push constants and uniform buffers are nearly always as long as
// their blocks, which spares checks and branches; another variant serves if one is not.
type variant struct {
	*lower.Result
	key       string
	resources []int // for each of Bindings, its index in the interface
	// atomicSizes holds, by region, the size of its largest atomic access.
	atomicSizes []uint8

	// A variant has a kernel or a checker.
	kernel  engine.Kernel
	checker *check.Kernel
	explain check.Options
}

// mostVariants keeps a caller that animates a sampler's LOD from filling memory.
const mostVariants = 256

type variants struct {
	mu    sync.Mutex
	byKey map[string]*variant
}

func (vs *variants) close() error {
	var errs []error
	for _, v := range vs.byKey {
		if closer, ok := v.kernel.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	vs.byKey = nil
	return errors.Join(errs...)
}

func isSpecializedOn(r *Resource) bool { return !r.Kind.IsBlock() || r.Count == 0 }

func (p *Program) dependsOnBindings() bool {
	return slices.ContainsFunc(p.entry.needs.Resources, func(r Resource) bool { return isSpecializedOn(&r) })
}

// appendKey appends all that code depends on of the frame's descriptors.
func (f *frame) appendKey(key []byte, needs *Interface) []byte {
	word := binary.LittleEndian.AppendUint32
	for i, bound := range f.descriptors {
		r := &needs.Resources[i]
		if !isSpecializedOn(r) {
			continue
		}
		key = word(key, uint32(len(bound)))
		for _, b := range bound {
			if r.Kind.HasTexels() {
				key = word(key, uint32(b.texels(r).Format))
			}
			if s := b.Sampler; r.Kind.HasSampler() {
				key = append(key, byte(s.MagFilter), byte(s.MinFilter), byte(s.MipFilter), byte(s.Border), byte(s.CompareOp))
				key = append(key, byte(s.Address[0]), byte(s.Address[1]), byte(s.Address[2]), 0)
				if s.Unnormalized {
					key[len(key)-1] = 1
				}
				key = word(word(word(key, math.Float32bits(s.LODBias)), math.Float32bits(s.MinLOD)), math.Float32bits(s.MaxLOD))
			}
		}
	}
	if f.short {
		key = append(key, 1)
	}
	return key
}

// variantFor returns the code for a frame's descriptors, and how long it took
// to get if it was not at hand.
func (p *Program) variantFor(f *frame) (*variant, time.Duration, error) {
	f.short = f.short || p.options.Check // the checker takes no size on trust, so one variant serves
	f.key = f.appendKey(f.key[:0], p.entry.needs)
	if f.variant != nil && f.variant.key == string(f.key) {
		return f.variant, 0, nil
	}
	p.variants.mu.Lock()
	defer p.variants.mu.Unlock()
	if v := p.variants.byKey[string(f.key)]; v != nil {
		return v, 0, nil
	}
	start := time.Now()
	v, err := p.compileVariant(f)
	if err != nil {
		return nil, 0, err
	}
	if p.variants.byKey == nil || len(p.variants.byKey) >= mostVariants {
		p.variants.byKey = map[string]*variant{}
	}
	p.variants.byKey[v.key] = v
	return v, time.Since(start), nil
}

func (p *Program) compileVariant(f *frame) (*variant, error) {
	o, needs := &p.options, p.entry.needs
	how := lower.Options{Entry: p.entry.function, SubgroupSize: uint32(o.SubgroupSize), Check: o.Check, Strict: o.Strict, Robust: o.Robust}
	f.describe(&how, needs)
	result, err := p.entry.module.Lower(how)
	if err != nil {
		return nil, err
	}
	v := &variant{Result: result, key: string(f.key), atomicSizes: atomicSizes(result.Func)}
	for _, b := range result.Bindings {
		v.resources = append(v.resources, needs.Find(b.Set, b.Binding))
	}
	v.explain = check.Options{
		Strict: o.Strict, Language: p.shader.index().Language(), VulkanModel: p.shader.index().MemoryModel == spirv.MemoryModelVulkan,
		Element: v.element, Describe: p.shader.excerpts.describe, Unchecked: result.Printf,
	}
	if err := o.optimize(result.Func); err != nil {
		return nil, err
	}
	if o.Check {
		v.checker = check.Compile(result.Func, v.explain)
		return v, nil
	}
	v.kernel, err = o.generate(result.Func)
	return v, err
}

// describe tells lowering what appendKey tells the cache.
func (f *frame) describe(how *lower.Options, needs *Interface) {
	sureSize := func(r *Resource) uint32 {
		if f.short || r.Type.Size > limits.BufferBytes {
			return 0
		}
		return uint32(r.Type.Size)
	}
	if needs.Push != nil {
		how.PushSize = sureSize(needs.Push)
	}
	how.Bound = map[spirv.ID]lower.Bound{}
	for i, descriptors := range f.descriptors {
		r := &needs.Resources[i]
		bound := lower.Bound{Count: len(descriptors)}
		if r.Kind == UniformBuffer {
			bound.Size = sureSize(r)
		}
		for _, b := range descriptors {
			if r.Kind.HasTexels() {
				bound.Formats = append(bound.Formats, b.texels(r).Format)
			}
			if r.Kind.HasSampler() {
				bound.Samplers = append(bound.Samplers, b.Sampler.state())
			}
		}
		for _, variable := range r.Variables {
			how.Bound[variable] = bound
		}
	}
}

func atomicSizes(f *ir.Func) []uint8 {
	sizes := make([]uint8, len(f.Regions))
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Op != ir.OpAtomic {
			return
		}
		if region, known := f.Constant(in.Args[ir.ArgRegion]); known && region < uint64(len(sizes)) {
			sizes[region] = max(sizes[region], in.Access.Size)
		}
	})
	return sizes
}

// run does a dispatch on the CPU.
func (p *Program) run(ctx context.Context, f *frame, d *Dispatch) (result Result, err error) {
	v, compileTime, err := p.variantFor(f)
	if err != nil {
		return result, err
	}
	result.CompileTime = compileTime
	if err := f.place(v, p.entry.needs, d); err != nil {
		return result, err
	}
	job := &f.job
	job.Groups, job.Threads, job.Robust, job.Progress = d.Groups, p.options.Threads, p.options.Robust, d.Progress
	if v.checker != nil {
		result.Findings, err = v.checker.Run(ctx, job)
		if err == nil && ctx.Err() != nil && diag.HasKind(result.Findings, diag.Hang) {
			err = context.Cause(ctx)
		}
		result.Findings = slices.DeleteFunc(result.Findings, diag.Diagnostic.IgnoredInSource)
	} else {
		var faults []engine.Fault
		if faults, err = v.kernel.Run(ctx, job); len(faults) > 0 {
			result.Findings = check.Explain(v.Func, job, faults, v.explain)
		}
	}
	if v.Printf != 0 {
		result.Printed = v.printed(job.Memory)
	}
	return result, err
}

func (v *variant) printed(memory [][]byte) []string {
	prints, dropped := v.Prints(memory)
	lines := make([]string, len(prints))
	for i, print := range prints {
		lines[i] = print.Text
	}
	if dropped > 0 {
		lines = append(lines, fmt.Sprintf("(%d more messages did not fit in the buffer)", dropped))
	}
	return lines
}
