package lockstep

import (
	"context"
	"math/bits"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// Program is a compiled entry point. It is safe for concurrent use.
type Program struct {
	shader      *Shader
	entry       entryPoint
	options     Options
	compileTime time.Duration

	pipeline Pipeline // of a Device; otherwise there are variants
	variants variants
	frames   engine.Spares[frame]
	closed   atomic.Bool
}

// Compile compiles one entry point. Code that uses images is specialised on
// their formats and samplers, so it is compiled by the first dispatch with each
// combination.
func (s *Shader) Compile(ctx context.Context, options Options) (_ *Program, err error) {
	defer diag.Recover(&err)
	if s, err = s.forPipeline(&options); err != nil {
		return nil, err
	}
	if n := options.SubgroupSize; n != 0 && (n < 4 || n > 128 || bits.OnesCount(uint(n)) != 1) {
		return nil, usagef("the subgroup size must be a power of two from 4 to 128, not %d", n)
	}
	if options.Threads > limits.Threads {
		return nil, diag.Errorf(diag.Limit, diag.Position{}, "%d threads are more than the limit of %d", options.Threads, limits.Threads)
	}
	if err := options.chooseEngine(); err != nil {
		return nil, err
	}
	start := time.Now()
	p := &Program{shader: s, options: options}
	if p.entry, err = s.specialize(options.Entry, options.Specialization); err != nil {
		return nil, err
	}
	switch {
	case options.Device != nil:
		p.pipeline, err = options.Device.Compile(ctx, Kernel{s.Module(), p.entry.needs, options.Specialization, options.SubgroupSize, options.Robust})
	case !p.dependsOnBindings():
		_, _, err = p.variantFor(newFrame(p.entry.needs))
	}
	if err != nil {
		return nil, err
	}
	p.compileTime = s.loadTime + time.Since(start)
	return p, nil
}

// Interface returns what the program needs, which the caller must not modify.
func (p *Program) Interface() *Interface { return p.entry.needs }

// Engine returns the name of what runs the program: "jit", "interp", or a
// Device's name.
func (p *Program) Engine() string {
	if p.options.Device != nil {
		return p.options.Device.Name()
	}
	return string(p.options.Engine)
}

// CompileTime returns the time from SPIR-V to executable code, validation
// included, without what dispatches report as their own.
func (p *Program) CompileTime() time.Duration { return p.compileTime }

// epoch lets time.Since stand for time.Now, which also reads the wall clock.
var epoch = time.Now()

// Dispatch runs the program once and waits for it.
//
// A shader that misbehaves still runs to its end: the error is nil, and the
// result has Findings. If ctx ends first, the error is its cause, and the
// result has the findings so far, with a "hang" under the checker if the cause
// is a deadline. It has them too if the checker ends at a limit.
func (p *Program) Dispatch(ctx context.Context, d *Dispatch) (result Result, err error) {
	defer diag.Recover(&err)
	start := time.Since(epoch)
	if p.closed.Load() {
		return result, usagef("the program is closed")
	}
	if high, low := bits.Mul64(uint64(d.Groups[0])*uint64(d.Groups[1]), uint64(d.Groups[2])); high != 0 || low > limits.Workgroups {
		return result, diag.Errorf(diag.Limit, diag.Position{}, "the dispatch has more than the limit of %d workgroups", limits.Workgroups)
	}
	f := p.frames.Get()
	if f == nil {
		f = newFrame(p.entry.needs)
	}
	switch err = f.gather(p.entry.needs, d); {
	case err != nil:
	case p.pipeline != nil:
		result, err = p.pipeline.Dispatch(ctx, d)
	default:
		result, err = p.run(ctx, f, d)
		result.Time = time.Since(epoch) - start - result.CompileTime
	}
	f.release()
	p.frames.Put(f)
	return result, err
}

// Close frees machine code and device objects now rather than when the program
// is collected. No dispatch may be running.
func (p *Program) Close() (err error) {
	defer diag.Recover(&err)
	switch {
	case p.closed.Swap(true):
		return nil
	case p.pipeline != nil:
		return p.pipeline.Close()
	}
	return p.variants.close()
}
