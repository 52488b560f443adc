package cpu

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/ir/opt"
	"github.com/lockstep/lockstep/spirv"
)

// variant is a pipeline's code for one specialization.
type variant struct {
	*lower.Result
	variables []int // for each of Bindings, its index in the pipeline's
	// atomicSizes holds, by region, the size of its largest atomic access.
	atomicSizes []uint8
	edges       *edges // nil without coverage
	updates     func() map[ir.SiteID]bool

	// A variant has a kernel or a checker.
	kernel  engine.Kernel
	checker *check.Kernel
	explain check.Options
}

// Debug holds the tools for looking into the compiler. The public type of the same
// name describes them.
type Debug struct {
	DisablePasses []string
	Dump          []string
	Output        io.Writer
	Verify        bool
	PerfMap       bool
	Specialize    Tiering
}

// Stages returns the names that Debug.Dump can have.
func Stages() []string { return append([]string{"lower", "ir", "asm", "all"}, opt.Passes()...) }

func (d *Debug) wants(stage string) bool {
	return d.Output != nil && (slices.Contains(d.Dump, stage) || slices.Contains(d.Dump, "all"))
}

func (d *Debug) dump(stage string, f *ir.Func) {
	if d.wants(stage) {
		fmt.Fprintf(d.Output, "; %s\n%s\n", stage, f)
	}
}

// lower returns a variant that has no code yet.
func (p *Pipeline) lower(how lower.Options) (*variant, error) {
	result, err := p.source.Module.Lower(how)
	if err != nil {
		return nil, err
	}
	v := &variant{Result: result, atomicSizes: atomicSizes(result.Func)}
	places := make(map[spirv.ID]int, len(p.variables))
	for i, each := range p.variables {
		places[each.Variables[0]] = i
	}
	for _, b := range result.Bindings {
		v.variables = append(v.variables, places[b.Variable])
	}
	return v, nil
}

func (p *Pipeline) compile(how lower.Options) (*variant, error) {
	o, index, start := &p.options, p.source.Index, time.Now()
	v, err := p.lower(how)
	if err != nil {
		return nil, err
	}
	if v.Func.Order = o.Order; o.Coverage != nil {
		v.edges = p.newEdges(v.Result)
	}
	v.explain = check.Options{
		Rules:       race.Rules{VulkanModel: index.MemoryModel == spirv.MemoryModelVulkan, Strict: o.Strict, References: references(v.Result)},
		MemoryLimit: o.CheckMemory, Once: o.ExplainOnce, Generate: o.generateInstrumented, Language: index.Language(),
		Element: v.element, Describe: p.excerpts.describe, Unchecked: v.Printf,
	}
	if o.RobustBuffers {
		v.explain.Robustness |= ir.ClassBuffer
	}
	if o.RobustImages {
		v.explain.Robustness |= ir.ClassImage
	}
	if o.Check {
		if err := o.optimize(v.Func, opt.Checker, nil); err != nil {
			return nil, err
		}
		v.updates = sync.OnceValue(func() map[ir.SiteID]bool { return updatesOf(v.Func) })
		v.checker = check.Compile(v.Func, v.explain)
		return v, nil
	}
	v.kernel, err = o.generate(v.Func, start, func() (*ir.Func, error) {
		again, err := p.source.Module.Lower(how)
		if err != nil {
			return nil, err
		}
		return again.Func, nil
	})
	return v, err
}

// close frees the variant's machine code.
func (v *variant) close() error {
	if v.checker != nil {
		return v.checker.Close()
	}
	if closer, ok := v.kernel.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// optimize runs the passes that a target wants.
func (o *Options) optimize(f *ir.Func, target opt.Target, known map[opt.Parameter]uint32) error {
	how := opt.Options{Target: target, Known: known, Disable: o.Debug.DisablePasses, Verify: o.Debug.Verify, Dump: o.Debug.dump}
	if err := opt.Run(f, how); err != nil {
		return err
	}
	o.Debug.dump("ir", f)
	return nil
}

// generate optimises f, whose compilation began at some time, and makes it ready to run.
// Machine code is an io.Closer, and calls remake for another f to make each of its versions.
func (o *Options) generate(f *ir.Func, start time.Time, remake func() (*ir.Func, error)) (engine.Kernel, error) {
	general, err := o.generateKnowing(f, nil)
	if err != nil || o.ISA == jit.None || o.Debug.Specialize == SpecializeNever {
		return general, err
	}
	vs := &versions{general: general, profiler: newProfiler(f), cost: max(time.Since(start), 1)}
	if o.Debug.Specialize == SpecializeAlways {
		vs.cost = 0
	}
	vs.compile = func(given profile) (_ engine.Kernel, err error) {
		defer diag.Recover(&err)
		again, err := remake()
		if err != nil {
			return nil, err
		}
		return o.generateKnowing(again, vs.assume(again, given))
	}
	return vs, nil
}

func (o *Options) generateInstrumented(f *ir.Func, remake func() *ir.Func) (engine.Kernel, error) {
	return o.generate(f, time.Now(), func() (*ir.Func, error) { return remake(), nil })
}

func (o *Options) generateKnowing(f *ir.Func, known map[opt.Parameter]uint32) (engine.Kernel, error) {
	guardEdges(f)
	if o.ISA == jit.None {
		if err := o.optimize(f, opt.Interpreter, known); err != nil {
			return nil, err
		}
		return interp.Compile(f), nil
	}
	if err := o.optimize(f, opt.JIT, known); err != nil {
		return nil, err
	}
	how := jit.Options{ISA: o.ISA, Verify: o.Debug.Verify, PerfMap: o.Debug.PerfMap}
	if o.Debug.wants("asm") {
		how.Dump = o.Debug.Output
	}
	return jit.Compile(f, how)
}

// references returns, for each region of a binding, the first region of the same descriptor.
func references(r *lower.Result) []ir.RegionID {
	all, first := make([]ir.RegionID, len(r.Func.Regions)), make(map[[3]uint32]ir.RegionID)
	for _, b := range r.Bindings {
		for i := range ir.RegionID(b.Count) {
			descriptor := [3]uint32{b.Set, b.Binding, uint32(i)}
			first[descriptor] = cmp.Or(first[descriptor], b.Region+i)
			all[b.Region+i] = first[descriptor]
		}
	}
	return all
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
