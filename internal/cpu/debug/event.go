package debug

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Event is an instruction that the active lanes of a wave have just run: a marker, an
// access, an OpReset or an OpShuffle. It is valid until the next one.
type Event struct {
	*ir.Instr
	*interp.Wave
	Probe uint32
	Group uint64
	Time  uint64 // counts the events of the workgroup, from 1
	run   uint64 // the Time of the first of a row of accesses from one site
}

// IsMarker reports whether in only says that its site is reached.
func (k *Kernel) IsMarker(in *ir.Instr) bool {
	return in.Op == ir.OpCheck && k.Func.Checks[in.Imm].Kind == lower.Marker
}

// IsStatement reports whether in marks the start of a statement.
func (k *Kernel) IsStatement(in *ir.Instr) bool {
	return k.IsMarker(in) && k.Marks[in.Site].Kind == lower.Statement
}

// IsVisible reports whether in is an access to the shader's memory, and not to lockstep's own.
func (k *Kernel) IsVisible(in *ir.Instr) bool {
	if !in.Op.IsAccess() {
		return false
	}
	region, known := k.Func.Constant(in.Args[ir.ArgRegion])
	_, layout := k.Contents(in.Site, ir.RegionID(region))
	return in.Access.Class != 0 || known && layout != nil
}

// Size returns how many bytes each lane of an access moves.
func Size(in *ir.Instr) uint64 { return uint64(in.Elements()) * uint64(in.Access.Size) }

// Address returns where a lane's access starts.
func (e *Event) Address(lane uint32) (ir.RegionID, uint64) {
	scaled := min(e.Get(e.Args[ir.ArgIndex], lane)*uint64(e.Access.Stride), math.MaxInt64)
	return ir.RegionID(e.Get(e.Args[ir.ArgRegion], lane)), scaled + e.Get(e.Args[ir.ArgOffset], lane) + uint64(e.Access.Disp)
}

// lane returns the lane of an invocation of the workgroup, if that is active.
func (e *Event) lane(index uint32) (lane uint32, active bool) {
	lane = index - uint32(e.Base())
	_, active = slices.BinarySearch(e.Lanes(), lane)
	return lane, active
}

func (e *Event) invocation(lane uint32) Invocation {
	return Invocation{e.Group, uint32(e.Base()) + lane}
}

// span is a range of bytes. Those of a buffer go by their addresses in the process,
// which are the same through every binding and in every lowering.
type span struct {
	space      ir.Space
	region     ir.RegionID // zero for a buffer
	start, end uint64
}

// spanOf returns the bytes from an address on, as far as their region has them.
func (k *Kernel) spanOf(space ir.Space, region ir.RegionID, address, size uint64) span {
	s := span{space: space, region: region}
	if space == ir.Buffer {
		s = bufferSpan(k.Job.Region(region))
	} else if int(region) < len(k.Func.Regions) {
		s.end = uint64(k.Func.Regions[region].Size)
	}
	limit := s.end - s.start
	s.start, s.end = s.start+min(address, limit), s.start+min(address+size, limit)
	return s
}

func bufferSpan(bytes []byte) span {
	start := uint64(uintptr(unsafe.Pointer(unsafe.SliceData(bytes))))
	return span{start: start, end: start + uint64(len(bytes))}
}

func (s span) overlaps(t span) bool {
	return s.space == t.space && s.region == t.region && max(s.start, t.start) < min(s.end, t.end)
}

// eachTouching calls visit with the lanes whose access overlaps s, in order. It passes over
// the failed attempts of an atomic that is a loop, which are not the shader's.
func (k *Kernel) eachTouching(e *Event, s span, visit func(lane uint32)) {
	if e.Access.Space != s.space {
		return
	}
	regions, indices, offsets := e.Vector(e.Args[ir.ArgRegion]), e.Vector(e.Args[ir.ArgIndex]), e.Vector(e.Args[ir.ArgOffset])
	stride, disp, size := uint64(e.Access.Stride), uint64(e.Access.Disp), Size(e.Instr)
	isAttempt := e.Op == ir.OpAtomic && k.Retries(e.Instr)
	var whole span
	for i, lane := range e.Lanes() {
		if i == 0 || regions.Lanes != nil {
			whole = k.spanOf(s.space, ir.RegionID(regions.At(lane)), 0, ir.MaxRegionSize)
			if regions.Lanes == nil && !whole.overlaps(s) {
				return
			}
		}
		if isAttempt && e.Get(e.Result(), lane) != e.Get(e.Args[ir.ArgData+1], lane) {
			continue
		}
		start := whole.start + min(uint64(indices.At(lane))*stride, ir.MaxRegionSize) + uint64(offsets.At(lane)) + disp
		if start < s.end && start+size > s.start && start < whole.end && whole.region == s.region {
			visit(lane)
		}
	}
}

// moment orders the accesses of a workgroup. Those of one event go by invocation.
type moment struct {
	time  uint64
	index uint32
}

var endOfTime = moment{time: math.MaxUint64}

func (m moment) before(n moment) bool {
	return m.time < n.time || m.time == n.time && m.index < n.index
}

// access is what one lane of an event did.
type access struct {
	*ir.Instr
	who       Invocation
	time, run uint64
	region    ir.RegionID
	address   uint64

	read, written [4 * 8]byte
}

func (e *Event) access(lane uint32) access {
	a := access{Instr: e.Instr, who: e.invocation(lane), time: e.Time, run: e.run}
	a.region, a.address = e.Address(lane)
	put := func(to []byte, i int, x uint64) { binary.LittleEndian.PutUint64(to[i*int(e.Access.Size):], x) }
	for i, v := range e.Results {
		put(a.read[:], i, e.Get(v, lane))
	}
	for i, v := range e.Args[ir.ArgData:] {
		put(a.written[:], i, e.Get(v, lane))
	}
	if e.Op == ir.OpAtomic {
		put(a.written[:], 0, e.Updated(e.Instr, lane))
	}
	return a
}

func (a *access) moment() moment { return moment{a.time, a.who.Index} }

func (a *access) bytesRead() []byte { return a.read[:Size(a.Instr)] }

func (a *access) bytesWritten() []byte { return a.written[:Size(a.Instr)] }

func (k *Kernel) spanOfAccess(a *access) span {
	return k.spanOf(a.Access.Space, a.region, a.address, Size(a.Instr))
}
