package cpu

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/cpu/check"
	"github.com/lockstep/lockstep/internal/cpu/debug"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

// Target returns the dispatch for a debugger to run, in place of Run. It is valid until End.
func (d *Dispatch) Target() (*debug.Target, error) {
	e := &d.pipeline.excerpts
	return &debug.Target{Load: d.load, Explain: d.explain, Describe: e.describe, Line: func(file string, number int) (string, bool) {
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.line(file, number)
	}}, d.specialize()
}

func (d *Dispatch) load(marking lower.Marking) (*debug.Kernel, error) {
	how, passes := d.pipeline.lowering(d.specialization), opt.Options{Target: opt.Interpreter, Verify: d.pipeline.options.Debug.Verify}
	how.Edges = false
	if how.Check, how.Marking = false, marking; marking != lower.Unmarked {
		passes.Disable = []string{opt.All}
	}
	v, err := d.pipeline.lower(how)
	if err == nil {
		err = opt.Run(v.Func, passes)
	}
	if err == nil {
		err = d.place(v)
	}
	if err != nil {
		return nil, err
	}
	k := &debug.Kernel{Result: v.Result, Job: d.job, Images: map[ir.RegionID]texel.Layout{}}
	k.Job.Groups, k.Job.Base, k.Job.Progress = d.Groups, d.Base, d.Progress
	for i, b := range v.Bindings {
		for index, descriptor := range d.of(&d.pipeline.variables[v.variables[i]]) {
			if descriptor.View.Image.Format != 0 {
				k.Images[b.Region+ir.RegionID(index)] = descriptor.View.Shape()
			}
		}
	}
	return k, nil
}

func (d *Dispatch) explain(k *debug.Kernel, faults []engine.Fault) []diag.Diagnostic {
	p, v := d.pipeline, variant{Result: k.Result}
	return check.Explain(k.Func, &k.Job, faults, check.Options{Language: p.source.Index.Language(), Element: v.element, Describe: p.excerpts.describe})
}
