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
		return ByteName(job.Owner(region), int(address))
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

// ByteName names a byte of an allocation, which may be nil.
func ByteName(a *engine.Allocation, offset int) string {
	name, start := PartName(a, offset)
	return fmt.Sprintf("byte %d of %s", offset-start, name)
}

// PartName returns what findings call the part of an allocation that holds a byte, and where that starts.
func PartName(a *engine.Allocation, offset int) (name string, start int) {
	if a == nil {
		return "no allocation", 0
	}
	switch part := a.Parts.At(min(offset, len(a.Bytes)-1)); {
	case part.Name != "":
		return fmt.Sprintf("%q", part.Name), part.Start
	case a.Name() != "":
		return fmt.Sprintf("%q", a.Name()), 0
	default:
		return fmt.Sprintf("the allocation at %#x", Address(a)), 0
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
