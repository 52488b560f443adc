package instrument

import (
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
)

// The shadow of a memory is flat: one or more planes, each an array with a cell for
// every granule. So the address of a cell has the same form as that of its bytes, and
// where those are a vector, so are the cells.
//
// A buffer also has a page table. Before an access it is looked up, and if the page
// is not ready the host commits its cells and, for a write, copies its bytes to the
// undo log. So the host knows which cells to read and clear afterwards.

// The sizes of a shadow.
const (
	CellBytes = 4
	PageShift = 14
	// WidestAccess is how far an access can reach past the page that it starts in.
	WidestAccess = 32
)

// The planes that a shadow can have are one for each level of the filter, and these.
const (
	ReadPlane = 3 + iota
	WritePlane
	MostPlanes
)

// PageState is an element of a page table.
type PageState uint32

// The states, in the order that a page goes through them.
const (
	Untouched PageState = iota
	Readable
	Writable
)

// Shadow describes the regions that shadow a region.
type Shadow struct {
	// Planes start as zeros, and are region zero where there is none. Every granule that
	// is written has a cell that is not zero in the first or in WritePlane.
	Planes [MostPlanes]ir.RegionID
	Pages  ir.RegionID // of a buffer
	// Summed says that the FlagMask bits of the first plane go into the checksum.
	Summed bool
}

// EntryIndex returns the place of a region in the directory, which tells the code where
// a shadow lies if its region is known only as it runs. That is arrays of words, so that
// lanes which agree on the region load from one place, which engines do quickly:
//
//   - Kernel.Bounds is zero until the host has filled in the entry, and then one more than the bytes that have a shadow.
//   - The regions of Kernel.Shadows[0] hold the indices in Kernel.Arena of the words where each part starts.
func EntryIndex(id ir.RegionID) uint32 { return uint32(id<<1 | id>>31) }

// cell is the place of one in each plane.
type cell struct {
	access ir.Access
	planes [MostPlanes]ir.Address
}

func (p *pass) declareShadow(id ir.RegionID, m Memory, levels int) (s Shadow) {
	plane := ir.Region{Name: "cells of " + p.F.Regions[id].Name}
	if m.Local {
		plane.Space, plane.Size = ir.Workgroup, (p.F.Regions[id].Size+1<<m.Granule-1)>>m.Granule*CellBytes
	} else {
		s.Pages = p.F.AddRegion(ir.Region{Name: "pages of " + p.F.Regions[id].Name})
	}
	for i := range s.Planes {
		if i < levels || i == ReadPlane && m.Marked || i == WritePlane && m.Mode != Unwritten && (m.Marked || levels == 0) {
			s.Planes[i] = p.F.AddRegion(plane)
		}
	}
	if id == 0 {
		p.kernel.Bounds, p.kernel.Arena = p.F.AddRegion(ir.Region{Name: "bounds"}), p.F.AddRegion(ir.Region{Name: "arena"})
	}
	return s
}

// eachCell builds use for each cell of an access.
func (p *pass) eachCell(in *ir.Instr, k *race.Kind, use func(cell)) {
	granule := uint32(p.Memories[k.Region].Granule)
	count := uint32(in.Elements()) * uint32(in.Access.Size) >> granule
	if offset := &in.Args[ir.ArgOffset]; race.Alignment(p.F, *offset) < uint(granule) {
		misaligned := p.with(ir.OpNe, p.with(ir.OpAnd, *offset, 1<<granule-1), 0)
		p.trap(Trap{Reason: Misaligned}, misaligned)
		*offset = p.Op(ir.OpSelect, misaligned, p.U32(outside), *offset)
	}
	if k.Region == 0 {
		p.eachCellInArena(in, k, count, use)
		return
	}
	s, a, at := p.kernel.Shadows[k.Region], in.Access, addressOf(in)
	if s.Pages != 0 {
		// If this wraps around, the access is out of bounds, and any page will do.
		address := p.with(ir.OpAdd, p.Op(ir.OpAdd, p.with(ir.OpMul, at.Index, a.Stride), at.Offset), a.Disp)
		p.commit(k, at.Region, address, shadowAccess(ir.Buffer, 4, 0), p.U32(uint32(s.Pages)), p.U32(0))
	}
	scale := func(bytes uint32) uint32 { return min(bytes>>granule, outside/CellBytes) * CellBytes }
	offset := p.with(ir.OpShr, at.Offset, granule)
	if 1<<granule < CellBytes {
		offset = p.with(ir.OpUMin, offset, outside/CellBytes)
	}
	offset = p.with(ir.OpMul, offset, CellBytes)
	for i := range count {
		c := cell{access: shadowAccess(a.Space, scale(a.Stride), scale(a.Disp)+i*CellBytes)}
		for n, plane := range s.Planes {
			if plane != 0 {
				c.planes[n] = ir.Address{Region: p.U32(uint32(plane)), Index: at.Index, Offset: offset}
			}
		}
		use(c)
	}
}

// outside is an address that no region has.
const outside = ir.MaxRegionSize + 1

func shadowAccess(space ir.Space, stride, disp uint32) ir.Access {
	return ir.Access{Space: space, Size: 4, Flags: ir.Shadow, Stride: stride, Disp: disp}
}

// commit readies the page of a region that holds address. Its page table starts at a word of another region.
func (p *pass) commit(k *race.Kind, region, address ir.Value, word ir.Access, table, first ir.Value) {
	reason, needed := CommitRead, Readable
	if k.Writes {
		reason, needed = CommitWrite, Writable
	}
	page := p.with(ir.OpShr, address, PageShift)
	state := p.Load(word, ir.Address{Region: table, Index: p.Op(ir.OpAdd, first, page), Offset: p.U32(0)}, 1)[0]
	p.trap(Trap{Reason: reason, Region: k.Region}, p.with(ir.OpULt, state, uint32(needed)), region, page)
}

// eachCellInArena is eachCell for an access whose region is not constant.
func (p *pass) eachCellInArena(in *ir.Instr, k *race.Kind, count uint32, use func(cell)) {
	a, at, arena := in.Access, addressOf(in), p.U32(uint32(p.kernel.Arena))
	index := p.Op(ir.OpOr, p.with(ir.OpShl, at.Region, 1), p.with(ir.OpShr, at.Region, 31))
	look := func(field ir.RegionID, a ir.Access) []ir.Value {
		return p.Load(a, ir.Address{Region: p.U32(uint32(field)), Index: index, Offset: p.U32(0)}, 1)
	}
	directory, word := &p.kernel.Shadows[0], shadowAccess(ir.Buffer, 4, 0)
	word.Flags |= ir.Clustered // since lanes mostly follow one pointer
	acquire := word
	acquire.Flags, acquire.Scope, acquire.Semantics = acquire.Flags|ir.Atomic, ir.ScopeDevice, ir.Acquire
	first := look(p.kernel.Bounds, acquire)
	bound := p.Choose(p.with(ir.OpEq, first[0], 0), func() []ir.Value {
		p.trap(Trap{Reason: Bind}, p.Bool(true), at.Region)
		return look(p.kernel.Bounds, acquire)
	}, func() []ir.Value { return first })[0]
	// The host may have no room for the shadow, and then the access must do nothing.
	in.Args[ir.ArgRegion] = p.Op(ir.OpSelect, p.with(ir.OpEq, bound, 0), p.U32(0), at.Region)

	limit := func(v ir.Value) ir.Value { return p.with(ir.OpUMin, v, ir.MaxRegionSize) }
	address := limit(p.with(ir.OpMul, p.with(ir.OpUMin, at.Index, ir.MaxRegionSize/max(min(a.Stride, ir.MaxRegionSize), 1)+1), min(a.Stride, ir.MaxRegionSize)))
	address = limit(p.with(ir.OpAdd, limit(p.Op(ir.OpAdd, address, limit(at.Offset))), min(a.Disp, ir.MaxRegionSize)))
	granule := uint32(p.Memories[0].Granule)
	inside := func(i uint32) ir.Value { return p.Op(ir.OpULt, p.with(ir.OpAdd, address, i<<granule+1), bound) }
	p.If(inside(0), func() {
		p.commit(k, at.Region, address, word, arena, look(directory.Pages, word)[0])
		c := cell{access: word}
		for n, plane := range directory.Planes {
			if plane != 0 {
				index := p.Op(ir.OpAdd, look(plane, word)[0], p.with(ir.OpShr, address, granule))
				c.planes[n] = ir.Address{Region: arena, Index: index, Offset: p.U32(0)}
			}
		}
		use(c)
		for i := uint32(1); i < count; i++ {
			c.access.Disp += CellBytes
			p.If(inside(i), func() { use(c) }, nil)
		}
	}, nil)
}

// confine keeps an access whose region is not constant out of those that the pass has added.
func (p *pass) confine(in *ir.Instr) {
	region := &in.Args[ir.ArgRegion]
	added := p.with(ir.OpULt, p.with(ir.OpSub, *region, uint32(p.Regions)), uint32(ir.FirstAllocation)-uint32(p.Regions))
	*region = p.Op(ir.OpSelect, added, p.U32(0), *region)
}
