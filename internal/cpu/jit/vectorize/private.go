package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// Private memory interleaves the words of the invocations, so an element that a
// whole part indexes is one vector.

// home returns where a Private region lies, choosing that at its first use.
func (c *compiler) home(region ir.RegionID) Home {
	h := &c.kernel.Regions[region]
	if h.Pitch == 0 {
		h.Pitch, h.PerWave = c.paddedInvocations(), !c.shared[region]
		if h.PerWave {
			h.Pitch = c.wave.parts * c.Width
		}
		h.Offset = int(c.reserve(int(c.f.Regions[region].Size) * h.Pitch))
	}
	return *h
}

// column returns the position of each lane of a part in a word of h.
func (c *compiler) column(h Home, part int) word {
	w := c.lanes(func(i int) uint32 { return uint32(4 * (part*c.Width + i)) })
	if h.PerWave {
		return w
	}
	return c.binary(ir.OpAdd, w, c.binary(ir.OpMul, c.wave.first, constant(4)))
}

// eachPrivateWord checks a private access, and then calls use with an access
// in bounds, and its placements, for each word that it touches.
func (c *compiler) eachPrivateWord(a *access, use func(k int, one *access, places []placement)) {
	region, _ := c.f.Constant(a.in.Args[ir.ArgRegion])
	h := c.home(ir.RegionID(region))
	a.size = target.I(int32(c.f.Regions[region].Size))
	addresses, _ := c.addresses(a)
	addresses = c.confine(a, addresses, 0)
	c.placeFailure(a)

	one := access{in: a.in, bytes: 4, owned: true, index: make([]word, len(addresses))}
	one.Space, one.Size, one.Flags = ir.Private, 4, ir.InBounds
	one.offset = c.eachPart(func(part int) word {
		return c.binary(ir.OpAdd, c.binary(ir.OpMul, addresses[part], constant(uint32(h.Pitch))), c.column(h, part))
	})
	for k := range a.bytes / 4 {
		one.start = field(int32(h.Offset + (int(a.Disp)+4*k)*h.Pitch))
		places, ok := c.placeAffine(&one, c.active, nil)
		if !ok {
			places = c.scattered(&one)
		}
		use(k, &one, places)
	}
}

func (c *compiler) loadPrivate(a *access) [][]word {
	c.expect(a, func(ir.Value, int) mir.Class { return mir.Vector })
	words := make([][]word, len(a.in.Results))
	c.eachPrivateWord(a, func(k int, one *access, places []placement) {
		words[k] = c.eachPart(func(part int) word {
			if places[part].lanes == 0 {
				return word{}
			}
			return c.loadPart(one, &places[part], c.active[part], 1, func(int) bool { return false })[0]
		})
	})
	if !a.mayFail {
		return words
	}
	c.deliver(a, words)
	return c.join(a)
}

func (c *compiler) storePrivate(a *access, data [][]word) {
	c.eachPrivateWord(a, func(k int, one *access, places []placement) { c.write(one, places, data[k:k+1], 4) })
	if a.mayFail {
		c.join(a)
	}
}

func (c *compiler) reset(region ir.RegionID) {
	h := c.home(region)
	owned := &access{owned: true}
	for part, active := range c.active {
		if active.bits == 0 {
			continue
		}
		start := field(int32(h.Offset + 4*c.Width*part))
		if !h.PerWave {
			start = start.Indexed(c.wave.first.base, 2)
		}
		c.eachVector(start, int(c.f.Regions[region].Size/4), 4*h.Pitch, func(at mir.Mem) {
			c.Forget()
			c.writeWindow(owned, at, active, c.Splat(0))
		})
	}
}
