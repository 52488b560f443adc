package check

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/internal/base/interval"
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
	isKnown := at.isKnown && (a.Space == ir.Private || a.Flags&ir.Volatile == 0)
	if isKnown && a.Space == ir.Workgroup && !s.m.quiet[in] {
		isKnown = s.suppose(in, at)
	}
	for k, v := range in.Results {
		var x partial
		switch address := at.first + uint64(k)*uint64(a.Size); {
		case !isKnown:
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

// loadBuffer knows only the bytes that the dispatch leaves alone, as nothing shows whether a load of others would race.
func (s *speculator) loadBuffer(region ir.RegionID, address uint64, size uint8) (x partial) {
	at := s.m.memories.find(region)
	first := int(at.offset + address)
	if at.isWritten() && (s.m.written == nil || s.m.written[at.memory].Overlaps(interval.Of(first, first+int(size)))) {
		return partial{unknown: 1<<(8*size) - 1}
	}
	if s.m.tracker != nil && at.isTracked() && at.memory.owner.Unset != nil {
		x.unknown = s.m.tracker.load(at.memory, uint64(first), size)
	}
	var bytes [8]byte
	copy(bytes[:size], s.wave.Memory(ir.Buffer, region)[address:])
	x.value = binary.LittleEndian.Uint64(bytes[:])
	return x
}

// suppose notes an access to Workgroup memory, and reports whether the race detector can judge it.
func (s *speculator) suppose(in *ir.Instr, at extent) bool {
	if at.end > at.regionSize || !s.m.memories.find(at.region).memory.Recorded {
		return false
	}
	s.shared = append(s.shared, sharedAccess{in, cell{at.region, uint32(at.first)}})
	return true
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
	case a.Space == ir.Workgroup && at.isKnown && !a.Observed() && s.suppose(in, at):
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
