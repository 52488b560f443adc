package lockstep

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/debug"
)

// The command's debugger and profiler work on the CPU's own form of a dispatch, which is no part of the API.
func init() {
	debug.Inspect = func(program, dispatch any, use func(*debug.Target) error) error {
		return program.(*Program).inspect(dispatch.(*Dispatch), use)
	}
}

func (p *Program) inspect(d *Dispatch, use func(*debug.Target) error) (err error) {
	defer diag.Recover(&err)
	pipeline, ok := p.pipeline.(*cpuPipeline)
	if !ok {
		return usagef("only a dispatch on the CPU can be looked into, and not one on %s", p.Engine())
	}
	if err := make(coverage, len(p.entry.needs.Resources)).check(p.entry.needs, d); err != nil {
		return err
	}
	run := pipeline.Begin()
	defer run.End()
	if err := pipeline.fill(run, d); err != nil {
		return err
	}
	target, err := run.Target()
	if err != nil {
		return err
	}
	return use(target)
}
