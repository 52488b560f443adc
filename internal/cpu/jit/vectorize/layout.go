package vectorize

import (
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// Layout gives offsets in a thread's memory.
type Layout struct {
	Descriptors int    // an abi.Descriptor for each of the function's regions
	Regions     []Home // by ir.RegionID, for Workgroup and Private regions
	Mirrors     []Mirror
	Tallies     []Tally
	Frames      int // after everything else

	staging int32
}

// Home is where a region lies. Word w of a Private region is, for lane i, at
// Offset + 4×(w×Pitch + i), where i counts from the start of the wave if the
// region is PerWave and else of the workgroup.
type Home struct {
	Offset  int
	Pitch   int
	PerWave bool
}

// Mirror is a word that the host copies before a dispatch from memory that does
// not change, so that code can read it with no check. It takes 8 bytes.
type Mirror struct {
	Region  ir.RegionID
	Address uint32 // of an element
	Size    uint8  // of the element, which is zero unless it is wholly in the region
	Half    uint8  // the word of it
	Offset  int32
}

const (
	// stagingSize holds the operands and results of any one instruction.
	stagingSize = 16 * 4 * MaxLanes
	// guard is how far inactive lanes may stray from workgroup memory.
	guard = 1024
)

// reserve returns the offset of size more bytes. Past the limit offsets are
// useless, and Compile fails.
func (c *compiler) reserve(size int) int32 {
	offset := c.kernel.Frames
	c.kernel.Frames += abi.AlignUp(size)
	return int32(min(offset, limits.ThreadBytes))
}

func (c *compiler) layOut() {
	k := c.kernel
	c.reserve(int(abi.ContextSize))
	k.Descriptors = int(c.reserve(len(c.f.Regions) * int(abi.DescriptorSize)))
	k.Regions = make([]Home, len(c.f.Regions))
	k.staging = c.reserve(stagingSize) // also the guard below workgroup memory
	for id, r := range c.f.Regions {
		if r.Space == ir.Workgroup {
			k.Regions[id].Offset = int(c.reserve(int(r.Size)))
		}
	}
	c.reserve(guard + abi.Align)
}

// mirror returns the place of m, which has no Offset yet.
func (c *compiler) mirror(m Mirror) mir.Mem {
	offset, ok := c.mirrors[m]
	if !ok {
		k := c.kernel
		if n := len(k.Mirrors); n%(abi.Align/8) == 0 {
			offset = c.reserve(abi.Align)
		} else {
			offset = k.Mirrors[n-1].Offset + 8
		}
		c.mirrors[m] = offset
		m.Offset = offset
		k.Mirrors = append(k.Mirrors, m)
	}
	return field(offset)
}

// clearWorkgroupMemory zeroes the regions that might be read before they are written.
func (c *compiler) clearWorkgroupMemory() {
	overwritten := c.overwrittenRegions()
	for id, r := range c.f.Regions {
		if r.Space == ir.Workgroup && !overwritten[id] {
			c.eachVector(field(int32(c.kernel.Regions[id].Offset)), abi.AlignUp(int(r.Size))/(4*c.Width), 4*c.Width, func(at mir.Mem) {
				c.Store(at, c.Splat(0))
			})
		}
	}
}

// eachVector builds body for count places, step bytes apart, in a loop if there are many.
func (c *compiler) eachVector(start mir.Mem, count, step int, body func(at mir.Mem)) {
	const unroll = 4
	looped := 0
	if count > 2*unroll {
		looped = count - count%unroll
		base := mir.At(c.Address(start), 0)
		c.count(looped*step, unroll*step, func(offset mir.Reg) {
			for i := range unroll {
				body(base.Indexed(offset, 0).Plus(int32(i * step)))
			}
		})
	}
	for i := looped; i < count; i++ {
		body(start.Plus(int32(i * step)))
	}
}

// count builds a loop that runs body for 0, step, … below end, and at least once.
func (c *compiler) count(end, step int, body func(i mir.Reg)) {
	head, i := c.NewLabel(), c.Variable(mir.Scalar)
	c.Assign(i, target.I(0))
	c.Loop(head, func() {
		c.Bind(i)
		body(i)
		c.Update(i, func() mir.Reg { return c.Scalar(ir.OpAdd, 4, target.R(i), target.I(int32(step))) })
		c.Branch(test(ir.OpULt, target.R(i), target.I(int32(end))), head)
	})
}
