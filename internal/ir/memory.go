package ir

// Space says who shares a region.
type Space uint8

// The spaces.
const (
	// Buffer memory belongs to the caller: storage and uniform buffers, push
	// constants, images. Any two such regions may overlap.
	Buffer Space = iota
	// Workgroup regions are distinct, and zero when a workgroup starts.
	Workgroup
	// Private regions belong to one invocation and hold 32-bit words: every
	// access has Size 4, an aligned address and a constant region. An OpReset
	// comes before the first.
	Private
)

// RegionID indexes Func.Regions. Only device addresses reach the other Buffer
// regions: any that a dispatch binds after those, and the device's allocations.
// Every other number is an empty region.
type RegionID uint32

// FirstAllocation is the region of the allocation in slot zero. The others follow.
const FirstAllocation RegionID = 1 << 31

// The table of a device's slots has SlotSize bytes for each, with the size of its
// allocation at SlotSizeOffset.
const SlotSize, SlotSizeOffset = 16, 8

// MaxRegionSize bounds the bytes of a region, so that addresses fit in an int32.
const MaxRegionSize = 1<<31 - 1

// Region is a range of bytes that no access can leave.
type Region struct {
	Name  string
	Space Space
	Size  uint32 // of Workgroup and Private regions; a dispatch sizes the others, to at least this
	Data  []byte // the contents of a Buffer region that is a table of constants
}

// Access describes a memory operation, whose first three arguments are the B32
// values region, index and offset. Its element k lies at byte
//
//	index×Stride + offset + Disp + k×Size
//
// computed exactly from unsigned terms, so that a wild index cannot wrap back
// into the region. An element that is not wholly inside reads as zero or is not
// written, and is an out-of-bounds fault unless the dispatch is robust.
//
// Barriers and fences use only Scope, Semantics and Classes.
type Access struct {
	Space  Space
	Size   uint8 // of an element: 1, 2 or 4 bytes of a B32 (loads extend with zeros), or 8 of a B64
	Flags  Flags
	Stride uint32
	Disp   uint32

	Scope     Scope // of an atomic, a fence, or the availability of a Coherent access
	Semantics Semantics
	Classes   Classes // that an atomic or fence orders
	Class     Classes // that this access belongs to
}

// The positions of a memory operation's arguments.
const (
	ArgRegion = iota
	ArgIndex
	ArgOffset
	ArgData // the first of the values to store or combine
)

// Elements returns how many an access moves.
func (in *Instr) Elements() int {
	if in.Op == OpStore {
		return len(in.Args) - ArgData
	}
	return len(in.Results)
}

// Address returns the byte at which an access begins, or else some number past every region.
func (a *Access) Address(index, offset uint64) uint64 {
	return min(index*uint64(a.Stride), MaxRegionSize+1) + offset + uint64(a.Disp)
}

// ConstantAddress returns where an access begins, if that is a constant that some region could hold.
func (f *Func) ConstantAddress(in *Instr) (address uint64, known bool) {
	index, knowsIndex := f.Constant(in.Args[ArgIndex])
	offset, knowsOffset := f.Constant(in.Args[ArgOffset])
	if !knowsIndex || !knowsOffset {
		return 0, false
	}
	address = in.Access.Address(index, offset)
	return address, address <= MaxRegionSize
}

// Flags qualify an access.
type Flags uint16

// The flags.
const (
	// Atomic is set on every OpAtomic, and on atomic loads and stores.
	Atomic Flags = 1 << iota
	// Volatile accesses are never merged, moved or removed.
	Volatile
	// Coherent accesses are made available or visible at Scope.
	Coherent
	// NonPrivate accesses are ordered by barriers. Only the Vulkan memory model leaves it out.
	NonPrivate
	// Invariant loads read memory that nothing changes during the dispatch.
	Invariant
	// InBounds is set by passes that prove every lane inside the region,
	// whether or not it is active.
	InBounds
	// RelaxedIfUnequal says that a compare-exchange that writes nothing acquires nothing.
	RelaxedIfUnequal
	// Kept loads stay even if nothing uses them, for their faults.
	Kept
	// Shadow accesses are the checker's. Lanes see each other's with no barrier, so they are
	// Observed, but no other access shares their memory and none waits for another thread.
	Shadow
	// Discardable accesses are no fault outside their region: the program has asked for that, or may
	// never use the zero that a load gives.
	Discardable
	// Clustered is a hint: the lanes' addresses are likely to be equal or consecutive, however they were computed.
	Clustered
)

// Observed reports whether another invocation may be watching the access as it
// happens, so that it must be done where and as often as written. All workgroup
// memory is coherent, so there that says nothing.
func (a *Access) Observed() bool {
	return a.Flags&(Atomic|Volatile|Shadow) != 0 || a.Flags&Coherent != 0 && a.Space == Buffer
}

// AcrossWorkgroups returns the Acquire and Release of an access, a fence or a barrier, if another workgroup
// could tell. One thread runs a whole workgroup, so the processor need be told of no others.
func (in *Instr) AcrossWorkgroups() Semantics {
	a := in.Access
	switch {
	case a == nil || a.Scope != ScopeDevice:
		return 0
	case in.Op.IsAccess() && a.Space != Buffer, !in.Op.IsAccess() && a.Classes&^ClassWorkgroup == 0:
		return 0
	}
	return a.Semantics & (Acquire | Release)
}

// Scope is a set of invocations, in increasing order of size.
type Scope uint8

// The scopes. QueueFamily is ScopeDevice, as one dispatch cannot tell them apart.
const (
	ScopeInvocation Scope = iota
	ScopeSubgroup
	ScopeWorkgroup
	ScopeDevice
)

// Semantics is the ordering of an atomic or a fence.
type Semantics uint8

// The semantics.
const (
	Acquire Semantics = 1 << iota
	Release
	MakeAvailable
	MakeVisible
)

// Classes is a set of the storage classes that the memory model orders separately.
type Classes uint8

// The classes.
const (
	ClassBuffer Classes = 1 << iota
	ClassWorkgroup
	ClassImage
)
