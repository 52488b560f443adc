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

	pipeline Pipeline
	scratch  engine.Spares[scratch]
	closed   atomic.Bool
}

// Compile compiles one entry point. Code that uses images is specialised on
// their formats and samplers, so it is compiled by the first dispatch with each
// combination. If ctx ends first, the error is its cause.
func (s *Shader) Compile(ctx context.Context, options Options) (_ *Program, err error) {
	defer export(&err)
	defer diag.Recover(&err)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if s, err = s.forPipeline(&options); err != nil {
		return nil, err
	}
	if n := options.SubgroupSize; n != 0 && (n < minSubgroupSize || n > maxSubgroupSize || bits.OnesCount(uint(n)) != 1) {
		return nil, usagef("the subgroup size must be a power of two from %d to %d, not %d", minSubgroupSize, maxSubgroupSize, n)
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
	if options.Device == nil {
		p.options.Device = &defaultCPU
	}
	p.pipeline, err = p.options.Device.Compile(ctx, Kernel{s.Module(), p.entry.needs, options.Specialization, options.SubgroupSize, options.Robust, p})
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
	if !p.options.onCPU() {
		return p.options.Device.Name()
	}
	return string(p.options.Engine)
}

// CompileTime returns the time from SPIR-V to executable code, validation
// included, without what dispatches report as their own.
func (p *Program) CompileTime() time.Duration { return p.compileTime }

// Dispatch runs the program once and waits for it.
//
// A shader that misbehaves still runs to its end: the error is nil, and the
// result has Findings. If ctx ends first, the error is its cause, and the
// result has the findings so far, with a "hang" under the checker if the cause
// is a deadline. It has them too if the checker ends at a limit.
func (p *Program) Dispatch(ctx context.Context, d *Dispatch) (result Result, err error) {
	defer export(&err)
	defer diag.Recover(&err)
	switch _, allocates := p.options.Device.(Allocator); {
	case p.closed.Load():
		return result, usagef("the program is closed")
	case d == nil:
		return result, usagef("there is no dispatch to run")
	case !allocates && d.needsAllocator():
		return result, diag.Errorf(diag.Unsupported, diag.Position{},
			"the engine %s has no memory of its own, based dispatches, null descriptors, pitches or views", p.Engine())
	}
	s := p.scratch.Get()
	if s == nil {
		s = &scratch{coverage: make(coverage, len(p.entry.needs.Resources))}
	}
	defer p.scratch.Put(s)
	if d.Indirect != nil {
		defer func() { s.direct = Dispatch{} }()
		direct, err := s.resolve(ctx, d)
		if err != nil {
			return result, err
		}
		if result.Findings = p.unsetCounts(d, direct.Groups); result.Findings != nil {
			return result, nil
		}
		d = direct
	}
	if err := s.check(p.entry.needs, d); err != nil {
		return result, err
	}
	return p.pipeline.Dispatch(ctx, d)
}

// scratch is what one dispatch works in, kept so that the next allocates nothing.
type scratch struct {
	coverage
	direct Dispatch
}

// resolve reads the counts of an indirect dispatch, so that every device gets
// counts that it can hold to its limits.
func (s *scratch) resolve(ctx context.Context, d *Dispatch) (*Dispatch, error) {
	s.direct = *d
	s.direct.Indirect = nil
	return &s.direct, d.Indirect.Read(ctx, d.IndirectOffset, Bytes(s.direct.Groups[:]))
}

// Close frees machine code and device objects now rather than when the program
// is collected. No dispatch may be running.
func (p *Program) Close() (err error) {
	defer export(&err)
	defer diag.Recover(&err)
	if p.closed.Swap(true) {
		return nil
	}
	return p.pipeline.Close()
}
