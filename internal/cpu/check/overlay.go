package check

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/internal/ir"
)

// This file is memory as a speculator sees it.

// overlay is the Private and Workgroup memory that a path has written.
type overlay map[cell]partial

// cell is a word of a Private region or a byte of a Workgroup one, whose neighbour may be another invocation's.
type cell struct {
	region  ir.RegionID
	address uint32
}

func cellSize(space ir.Space) uint8 {
	if space == ir.Private {
		return 4
	}
	return 1
}

// cellsToAUnit is how many are copied or merged for a unit of fuel.
const cellsToAUnit = 8

func (o *overlay) set(at cell, x partial) {
	if *o == nil {
		*o = make(overlay)
	}
	(*o)[at] = x
}

// cell returns one as a path has it.
func (s *speculator) cell(stores overlay, at cell) partial {
	if x, written := stores[at]; written {
		return x
	}
	invocation, u, space := uint32(s.wave.Base())+s.lane, s.m.poison.regions[at.region], s.m.f.Regions[at.region].Space
	unknown := u.bits(u.index(at.address, invocation), cellSize(space))
	if space == ir.Private {
		return partial{uint64(s.wave.PrivateWord(invocation, at.region, int(at.address/4))), unknown}
	}
	return partial{uint64(s.wave.Memory(space, at.region)[at.address]), unknown}
}

// extent is the bytes that one lane of an access could reach.
type extent struct {
	region                 ir.RegionID
	first, end, regionSize uint64
	isKnown                bool // whether there is only one address
}

func (m *monitor) extentOf(in *ir.Instr, get func(ir.Value) partial) extent {
	a, region, index, offset := in.Access, get(in.Args[ir.ArgRegion]), get(in.Args[ir.ArgIndex]), get(in.Args[ir.ArgOffset])
	e := extent{
		region:  ir.RegionID(region.value),
		first:   a.Address(index.least(), offset.least()),
		end:     a.Address(index.greatest(), offset.greatest()) + uint64(in.Elements())*uint64(a.Size),
		isKnown: region.unknown|index.unknown|offset.unknown == 0,
	}
	e.regionSize = regionSize(m.f, &m.job, a.Space, e.region)
	return e
}

// words yields the cells of an extent in a Private region.
func (e extent) words(yield func(cell) bool) {
	for at := e.first &^ 3; at < min(e.end, e.regionSize) && yield(cell{e.region, uint32(at)}); at += 4 {
	}
}

// toleratesStrays reports whether an access may rightly leave its region.
func (m *monitor) toleratesStrays(a *ir.Access) bool {
	return m.job.Robust || a.Flags&ir.Discardable != 0
}

func (s *speculator) load(in *ir.Instr, stores overlay) {
	a, at := in.Access, s.m.extentOf(in, s.get)
	for k, v := range in.Results {
		var x partial
		switch address := at.first + uint64(k)*uint64(a.Size); {
		case !at.isKnown || a.Flags&ir.Volatile != 0 && a.Space != ir.Private:
			x.unknown = 1<<(8*a.Size) - 1
		case address+uint64(a.Size) > at.regionSize: // which reads as zero
		case a.Space == ir.Buffer:
			x = s.loadBuffer(at.region, address, a.Size)
		default:
			for i := uint8(0); i < a.Size; i += cellSize(a.Space) {
				part := s.cell(stores, cell{at.region, uint32(address) + uint32(i)})
				x.value, x.unknown = x.value|part.value<<(8*i), x.unknown|part.unknown<<(8*i)
			}
		}
		s.set(v, x)
	}
}

func (s *speculator) loadBuffer(region ir.RegionID, address uint64, size uint8) (x partial) {
	var bytes [8]byte
	copy(bytes[:size], s.wave.Memory(ir.Buffer, region)[address:])
	if at := s.m.memories.find(region); s.m.tracker != nil && at.isTracked() && at.memory.owner.Unset != nil {
		x.unknown = s.m.tracker.load(at.memory, at.offset+address, size)
	}
	x.value = binary.LittleEndian.Uint64(bytes[:])
	return x
}

// sharedStore is one that a path makes to Workgroup memory.
type sharedStore struct {
	in *ir.Instr
	cell
}

func (s *speculator) store(in *ir.Instr, stores *overlay) {
	a, at := in.Access, s.m.extentOf(in, s.get)
	switch {
	case at.isKnown && at.first >= at.regionSize && s.m.toleratesStrays(a): // it is dropped
		return
	case a.Space == ir.Private && !at.isKnown:
		s.forget(stores, at)
		return
	case a.Space == ir.Private:
	case a.Space == ir.Workgroup && at.isKnown && at.end <= at.regionSize && !a.Observed() && s.m.memories.find(at.region).memory.Recorded:
		s.sharedStores = append(s.sharedStores, sharedStore{in, cell{at.region, uint32(at.first)}})
	default:
		s.hasEffect = true
		return
	}
	size := cellSize(a.Space)
	for k, v := range in.Args[ir.ArgData:] {
		x, address, mask := s.get(v), at.first+uint64(k)*uint64(a.Size), uint64(1)<<(8*size)-1
		for i := uint8(0); i < a.Size && address < at.regionSize; i += size {
			stores.set(cell{at.region, uint32(address) + uint32(i)}, partial{x.value >> (8 * i) & mask, x.unknown >> (8 * i) & mask})
		}
	}
}

// forget makes part of a Private region unknown.
func (s *speculator) forget(stores *overlay, part extent) {
	for c := range part.words {
		if s.fuel--; s.cell(*stores, c).unknown != ir.B32.Mask() {
			stores.set(c, partial{unknown: ir.B32.Mask()})
		}
	}
}
