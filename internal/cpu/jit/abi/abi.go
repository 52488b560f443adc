// Package abi lays out the memory that generated code and the Go runtime share.
//
// Each thread has one block: a Context, then whatever the compiler reserved
// (region descriptors, workgroup and private memory, values saved across
// barriers), then one Frame for each coroutine.
package abi

import "unsafe"

// Context starts a thread's block. Every field that code reads is 64 bits wide,
// so that a spilled register can live there.
type Context struct {
	Vectors [32][16]uint32 // registers, saved during a host call
	Scalars [32]uint64
	Masks   [8]uint64

	Site   uint64  // the host call that code stopped for, counted from 1, or 0 at the end
	Resume uintptr // where code continues after it
	Stop   uintptr // of a uint32 that is polled on back edges

	Group     [3]uint64
	Groups    [3]uint64
	Remaining uint64 // workgroups to run, this one included

	Regions [2]Table // those of the dispatch, and those from ir.FirstAllocation on

	// Coroutines only.
	Frame    uintptr // of the one that is running, or runs first
	Arrived  uint64  // coroutines that wait at a barrier
	Barrier  uint64  // the dynamic instance that they wait at
	Released uint64  // barriers that all have passed
}

// Table is an array of descriptors that ends with an empty one.
type Table struct {
	First uintptr
	Last  uint64 // the index of the empty one
}

// Descriptor locates a region. It is laid out as engine.Span is.
type Descriptor struct {
	Base uintptr
	Size uint64
}

// Frame starts the memory of a coroutine; its spilled registers follow.
type Frame struct {
	Resume uintptr
	Next   uintptr // the frame that runs after this one
	First  uint64  // local index of its first lane
}

// Offsets and sizes.
const (
	Vectors   = int32(unsafe.Offsetof(Context{}.Vectors))
	Scalars   = int32(unsafe.Offsetof(Context{}.Scalars))
	Masks     = int32(unsafe.Offsetof(Context{}.Masks))
	Site      = int32(unsafe.Offsetof(Context{}.Site))
	Resume    = int32(unsafe.Offsetof(Context{}.Resume))
	Stop      = int32(unsafe.Offsetof(Context{}.Stop))
	Group     = int32(unsafe.Offsetof(Context{}.Group))
	Groups    = int32(unsafe.Offsetof(Context{}.Groups))
	Remaining = int32(unsafe.Offsetof(Context{}.Remaining))
	Regions   = int32(unsafe.Offsetof(Context{}.Regions))
	Running   = int32(unsafe.Offsetof(Context{}.Frame))
	Arrived   = int32(unsafe.Offsetof(Context{}.Arrived))
	Barrier   = int32(unsafe.Offsetof(Context{}.Barrier))
	Released  = int32(unsafe.Offsetof(Context{}.Released))

	ContextSize = int32(unsafe.Sizeof(Context{}))

	TableFirst = int32(unsafe.Offsetof(Table{}.First))
	TableLast  = int32(unsafe.Offsetof(Table{}.Last))
	TableSize  = int32(unsafe.Sizeof(Table{}))

	RegionBase     = int32(unsafe.Offsetof(Descriptor{}.Base))
	RegionSize     = int32(unsafe.Offsetof(Descriptor{}.Size))
	DescriptorSize = int32(unsafe.Sizeof(Descriptor{}))

	FrameResume = int32(unsafe.Offsetof(Frame{}.Resume))
	FrameNext   = int32(unsafe.Offsetof(Frame{}.Next))
	FrameFirst  = int32(unsafe.Offsetof(Frame{}.First))
	FrameSize   = int32(unsafe.Sizeof(Frame{}))
)

// Align is the alignment of a block, and of the vectors in it.
const Align = 64

// AlignUp rounds n up to a multiple of Align.
func AlignUp(n int) int { return (n + Align - 1) &^ (Align - 1) }
