package lockstep

import (
	"encoding/binary"
	"fmt"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
)

// element names what lies at an address for a finding. Texels are named here
// because the size of an image is known only from the memory of a dispatch.
func (v *variant) element(memory [][]byte, site ir.SiteID, region ir.RegionID, address uint64) string {
	name := v.Element(site, region, address)
	for _, b := range v.Bindings {
		if n := int(region) - int(b.Region); b.Params != 0 && n >= 0 && n < b.Count && address < uint64(len(memory[region])) {
			param := func(p texel.Param) uint32 {
				return binary.LittleEndian.Uint32(memory[b.Params][n*texel.ParamsSize+4*int(p):])
			}
			return texelName(param, address, uint64(len(memory[region]))) + " of " + name
		}
	}
	return name
}

// texelName describes the texel at an address of an image of so many bytes.
func texelName(param func(texel.Param) uint32, address, size uint64) string {
	l := texel.Layout{
		Format: texel.R8UInt, // a byte a texel, so that its offsets count them
		Width:  param(texel.ParamWidth), Height: param(texel.ParamHeight), Depth: param(texel.ParamDepth),
		Layers: param(texel.ParamLayers), Levels: param(texel.ParamLevels), Samples: param(texel.ParamSamples),
	}
	index, level := uint32(address/(size/uint64(l.Texels()))), uint32(0)
	for level+1 < l.Levels && int(index) >= l.LevelOffset(level+1) {
		level++
	}
	index -= uint32(l.LevelOffset(level))
	take := func(count uint32) (digit uint32) {
		digit, index = index%count, index/count
		return digit
	}
	extent := l.Extent(level)
	sample, x, y, z := take(l.Samples), take(extent[0]), take(extent[1]), take(extent[2])

	name := fmt.Sprintf("texel (%d, %d)", x, y)
	switch {
	case l.Depth > 1:
		name = fmt.Sprintf("texel (%d, %d, %d)", x, y, z)
	case l.Height == 1:
		name = fmt.Sprintf("texel %d", x)
	}
	if l.Samples > 1 {
		name = fmt.Sprintf("sample %d of %s", sample, name)
	}
	if l.Layers > 1 {
		name += fmt.Sprintf(" of layer %d", index)
	}
	if l.Levels > 1 {
		name += fmt.Sprintf(" of level %d", level)
	}
	return name
}
