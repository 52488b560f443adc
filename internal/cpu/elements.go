package cpu

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// element names what lies at an address for a finding. Texels are named here
// because the size of an image is known only from the memory of a dispatch.
func (v *variant) element(job *engine.Job, site ir.SiteID, region ir.RegionID, address uint64) string {
	if region >= ir.FirstAllocation {
		return fmt.Sprintf("byte %d of %s", address, allocationName(job, region))
	}
	name := v.Element(site, region, address)
	for _, b := range v.Bindings {
		if n := int(region) - int(b.Region); b.Params != 0 && n >= 0 && n < b.Count && address < uint64(len(job.Memory[region])) {
			name = texelName(&texel.ParamsOf(job.Memory[b.Params])[n], uint32(address)) + " of " + name
		}
	}
	if int(region) < len(job.Names) && job.Names[region] != "" {
		return fmt.Sprintf("%s in %q", name, job.Names[region])
	}
	return name
}

func allocationName(job *engine.Job, region ir.RegionID) string {
	switch a := job.Owner(region); {
	case a == nil:
		return "no allocation"
	case a.Name() != "":
		return fmt.Sprintf("%q", a.Name())
	default:
		return fmt.Sprintf("the allocation at %#x", Address(a))
	}
}

// texelName describes the texel at an address of an image.
func texelName(p *texel.Params, address uint32) string {
	at := p.Locate(address)
	name := fmt.Sprintf("texel (%d, %d)", at.X, at.Y)
	switch {
	case p[texel.ParamDepth] > 1:
		name = fmt.Sprintf("texel (%d, %d, %d)", at.X, at.Y, at.Z)
	case p[texel.ParamHeight] == 1:
		name = fmt.Sprintf("texel %d", at.X)
	}
	if p[texel.ParamSamples] > 1 {
		name = fmt.Sprintf("sample %d of %s", at.Sample, name)
	}
	if p[texel.ParamLayers] > 1 {
		name += fmt.Sprintf(" of layer %d", at.Layer)
	}
	if p[texel.ParamLevels] > 1 {
		name += fmt.Sprintf(" of level %d", at.Level)
	}
	return name
}
