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

func (s *speculator) load(in *ir.Instr, stores overlay) {
	a, at := in.Access, s.m.extentOf(in, s.get)
	s.hasEffect = a.Flags&ir.Atomic != 0
	for k, v := range in.Results {
		var x partial
		switch address := at.first + uint64(k)*uint64(a.Size); {
		case !at.isKnown || a.Observed():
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

// store is no effect if it only leaves poison at the join. No other invocation
// may look at plain Workgroup memory before that, as a barrier is an effect.
func (s *speculator) store(in *ir.Instr, stores *overlay) {
	switch a, at := in.Access, s.m.extentOf(in, s.get); {
	case at.isKnown && at.first >= at.regionSize && s.m.toleratesStrays(a): // it is dropped
	case !at.isKnown && a.Space == ir.Private:
		s.forget(stores, at.region, at.first, min(at.end, at.regionSize))
	case !at.isKnown || a.Space == ir.Buffer || a.Observed() || a.Space == ir.Workgroup && at.end > at.regionSize:
		s.hasEffect = true
	default:
		size := cellSize(a.Space)
		for k, v := range in.Args[ir.ArgData:] {
			x, address, mask := s.get(v), at.first+uint64(k)*uint64(a.Size), uint64(1)<<(8*size)-1
			for i := uint8(0); i < a.Size && address+uint64(a.Size) <= at.regionSize; i += size {
				stores.set(cell{at.region, uint32(address) + uint32(i)}, partial{x.value >> (8 * i) & mask, x.unknown >> (8 * i) & mask})
			}
		}
	}
}

// forget makes a range of a Private region unknown.
func (s *speculator) forget(stores *overlay, region ir.RegionID, first, end uint64) {
	for at := first &^ 3; at < end; at += 4 {
		if c := (cell{region, uint32(at)}); s.cell(*stores, c).unknown != ir.B32.Mask() {
			stores.set(c, partial{unknown: ir.B32.Mask()})
		}
		s.fuel--
	}
}
