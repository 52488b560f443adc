package lockstep

import (
	"context"

	"github.com/lockstep/lockstep/internal/diag"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// This file stands in for internal/check until that lands.

type checkOptions struct {
	Strict, VulkanModel bool
	Element             func(ir.RegionID, uint64) string
	Describe            func(ir.Site) diag.Note
	Unchecked           ir.RegionID
}

type checkKernel struct{}

func checkCompile(*ir.Func, checkOptions) *checkKernel { return new(checkKernel) }

func (*checkKernel) Run(context.Context, *engine.Job) ([]Finding, error) {
	return nil, diag.Errorf(diag.Unsupported, diag.Position{}, "the checker is not built yet")
}

func checkExplain(f *ir.Func, _ *engine.Job, faults []engine.Fault, o checkOptions) (findings []Finding) {
	for _, fault := range faults {
		d := Finding{Note: o.Describe(f.Sites[fault.Instr.Site]), ID: string(fault.Kind)}
		d.Message = string(fault.Kind) + " " + o.Element(fault.Region, fault.Address)
		findings = append(findings, d)
	}
	return findings
}
