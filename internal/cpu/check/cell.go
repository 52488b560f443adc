package check

import (
	"encoding/binary"
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// cell sums up the accesses to a location. From the low end:
//
//	4 bits   the uses by invocations in the latest interval
//	2 bits   bySubgroups and forgetful, in that interval
//	4 bits   the uses by workgroups, ever
//	1 bit    split
//	12 bits  the invocation that was first among those uses
//	41 bits  the stamp of the last access: the workgroup, from 1, and then its epoch
//
// An epoch ends at any barrier that orders the memory, and an interval at one of
// the whole workgroup. The cell of a block stands for blockCells locations that
// consecutive invocations used alike, and names the first; once that is untrue it is split.
type cell uint64

const (
	readPlainly cell = 1 << iota
	writtenAtomically
	writtenPlainly
	bySeveral
	bySubgroups // several of them
	forgetful   // of uses before a subgroup barrier, which conflict with any other subgroup's

	everShift    = 6
	intervalMask = 1<<everShift - 1
	everMask     = 0xf << everShift
	usesOnly     = (bySeveral - 1) * (1<<everShift | 1)
	split        = 1 << (everShift + 4)
	laneShift    = everShift + 5
	laneMask     = (1<<12 - 1) << laneShift
	stampShift   = laneShift + 12

	blockCells = 8
)

// conflicting has bit u set if the uses u can be a race.
var conflicting = func() (set uint64) {
	for u := range cell(intervalMask + 1) {
		has := func(bits cell) bool { return u&bits == bits }
		if has(bySeveral|writtenPlainly) || has(bySeveral|readPlainly|writtenAtomically) || has(bySubgroups|forgetful) {
			set |= 1 << u
		}
	}
	return set
}()

// use returns what an access is to invocations that are only in scope apart with it.
func (k *kind) use(apart ir.Scope) cell {
	switch atomic := k.atomic && k.scope >= apart; {
	case atomic && k.writes:
		return writtenAtomically
	case atomic:
		return 0
	case k.writes:
		return writtenPlainly
	}
	return readPlainly
}

// packedCell is a cell with a shorter stamp, and no more bits for the invocation than
// it needs. A page of a buffer whose single bytes are scattered has these and no
// blocks, which keeps it under eight bytes a byte.
type packedCell [6]byte

func (p *packedCell) get(gap uint) cell {
	c := cell(binary.LittleEndian.Uint32(p[:])) | cell(binary.LittleEndian.Uint16(p[4:]))<<32
	low := cell(1<<stampShift-1) >> (gap & 63)
	return c&low | c&^low<<(gap&63)
}

func (p *packedCell) set(c cell, gap uint) {
	const low = 1<<stampShift - 1
	c = c&low | c&^low>>(gap&63)
	binary.LittleEndian.PutUint32(p[:], uint32(c))
	binary.LittleEndian.PutUint16(p[4:], uint16(c>>32))
}

// chooseCells decides whether m has packed cells, and how much of a stamp is left for the epoch.
func (m *memory) chooseCells(groups uint64, invocations int) {
	used, width := stampShift+bits.Len64(groups), 64
	gap := stampShift - laneShift - bits.Len(uint(invocations-1))
	if packed := 8*len(packedCell{}) + gap; !m.local && m.granule == 0 && used <= packed {
		m.packed, m.laneGap, width = true, uint(gap), packed
	}
	m.epochBits = uint(max(0, width-used))
}

// unshared reports whether c knows of no invocation or epoch but those of mine.
func (c cell) unshared(mine cell) bool { return c == 0 || (c^mine)&^usesOnly == 0 }

// saturated reports whether no access with a mark can add anything to c.
func (c cell) saturated(mark cell) bool {
	return (c^mark)>>stampShift == 0 && (mark|bySubgroups)&^c == 0
}

// update returns c after an access by an invocation, given in the place that it has in a cell.
func (s *screening) update(c, lane cell) cell {
	if mine := s.mark | lane; c.unshared(mine) {
		return c | mine
	}
	return s.share(c, lane)
}

func (s *screening) share(c, lane cell) cell {
	if (c^s.mark)>>stampShift != 0 {
		c = s.age(c, lane)
	}
	if apart := (c ^ lane) & laneMask; apart >= s.subgroup {
		c |= bySeveral | bySubgroups
	} else if apart != 0 {
		c |= bySeveral
	}
	c |= s.mark
	s.seen |= 1<<(c&intervalMask) | 1<<(c&everMask>>everShift)
	return c
}

// age returns what still matters of a cell from another epoch, without its stamp.
func (s *screening) age(c, lane cell) cell {
	switch {
	case !s.memory.local && (c^s.mark)>>(s.groupShift&63) != 0:
		return c&everMask | bySeveral<<everShift | lane
	case uint64(c>>stampShift) < s.epochs.since:
		return c&everMask | lane
	case s.canForget(c, lane):
		return c&everMask | forgetful | lane
	}
	return c & (1<<stampShift - 1)
}

// canForget reports whether a subgroup barrier has ordered all the uses of c in
// this interval before the present one. Those that any other subgroup could still
// share are kept, so that forgetting never raises a doubt.
func (s *screening) canForget(c, lane cell) bool {
	return c&bySubgroups == 0 && (c^lane)&laneMask < s.subgroup &&
		uint64(c>>stampShift) < s.epochs.bySubgroup[lane/s.subgroup] &&
		conflicting>>((c|s.mark)&intervalMask|bySubgroups|bySeveral)&1 != 0
}
