package lower

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// Result is a kernel, with what a dispatch must put in its regions. A region
// that the kernel does not use is zero.
type Result struct {
	Func          *ir.Func
	Bindings      []Binding // in the order of first use
	PushConstants ir.RegionID
	Printf        ir.RegionID
	Slots         ir.RegionID // the table of the device's allocations
	Edges         []Edge
	Taken         ir.RegionID // a word for each of Edges, which no instruction here reads

	// These are for a debugger, as Options.Marking asks.
	Marks     map[ir.SiteID]Mark
	Variables map[ir.RegionID]Variable
	module    *Module

	sizes    ir.RegionID            // see Measure
	contents []*shape               // by region; nil where it has no type
	aliases  map[ir.SiteID]variable // the workgroup block that an access goes through, as all share a region
	formats  []format               // of DebugPrintf
}

// Binding is a resource variable. Variables with the same set and binding have
// regions of their own, which are to be given the same bytes.
type Binding struct {
	Variable     spirv.ID
	Set, Binding uint32
	Region       ir.RegionID // of the first descriptor; the others follow
	Count        int         // of descriptors
	// Params is zero but for images and samplers. It holds the texel.Params of each descriptor in turn.
	Params ir.RegionID
}

// NewMemory returns the regions of one dispatch. The caller fills in those of
// the bindings and push constants, and then calls Measure.
func (r *Result) NewMemory(addressed [][]byte) [][]byte {
	memory := make([][]byte, len(r.Func.Regions), len(r.Func.Regions)+len(addressed))
	for i := range memory {
		memory[i] = r.Func.Regions[i].Data
	}
	if r.Printf != 0 {
		memory[r.Printf] = make([]byte, limits.PrintfBytes)
	}
	if r.Slots != 0 {
		memory[r.Slots] = make([]byte, ir.SlotSize) // of a device that has none
	}
	return append(memory, addressed...)
}

// Measure fills the region from which the kernel learns the others' sizes: a
// word for their number, one for each, and a zero for all that are past them.
func (r *Result) Measure(memory [][]byte) {
	if r.sizes == 0 {
		return
	}
	table := append(memory[r.sizes][:0], make([]byte, 4*(len(memory)+2))...) // reusing the last dispatch's
	binary.LittleEndian.PutUint32(table, uint32(len(memory)))
	for i, bytes := range memory {
		binary.LittleEndian.PutUint32(table[4*(i+1):], uint32(len(bytes)))
	}
	memory[r.sizes] = table
}

// variable is what gives names to the bytes of a region.
type variable struct {
	name  string
	shape *shape
}

// Element names the scalar that a site finds at an address of a region, such as
// "tile[3][17]". An address past the end continues the last array.
func (r *Result) Element(site ir.SiteID, region ir.RegionID, address uint64) string {
	if int(region) >= len(r.Func.Regions) {
		return fmt.Sprintf("byte %d of addressed buffer %d", address, int(region)-len(r.Func.Regions))
	}
	name, contents := r.Contents(site, region)
	if contents == nil {
		return name
	}
	path := pathTo(contents, address)
	if member, named := strings.CutPrefix(path, "."); named && contents.Type.Kind == types.Struct && name == contents.Type.Name {
		return member // the members of a block without an instance name stand alone
	}
	return name + path
}

// Contents returns the variable that a site finds in a region. Its layout is nil where the bytes have no type.
func (r *Result) Contents(site ir.SiteID, region ir.RegionID) (name string, layout *types.Layout) {
	if int(region) >= len(r.Func.Regions) {
		return "", nil
	}
	if v, aliased := r.aliases[site]; aliased && r.Func.Regions[region].Space == ir.Workgroup {
		return v.name, v.shape
	}
	if int(region) < len(r.contents) {
		layout = r.contents[region]
	}
	return r.Func.Regions[region].Name, layout
}
