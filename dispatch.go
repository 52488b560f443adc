package lockstep

import (
	"sync/atomic"
	"time"
	"unsafe"
)

// Dispatch is the work and the memory of one run of a Program. The caller's
// own bytes are read and written in place, and Memory stays on its device.
type Dispatch struct {
	// Groups counts the workgroups along each axis. As in Vulkan, a zero in
	// any axis runs none.
	Groups [3]uint32
	// Indirect, if set, has the three counts in its place, as uint32s from
	// IndirectOffset on. They are read as the dispatch starts.
	Indirect       Memory
	IndirectOffset int
	// Base is the id of the first workgroup.
	Base [3]uint32

	// Bindings must cover every resource that the entry point uses. Others
	// are ignored.
	Bindings []Binding
	// AllowNull lets descriptors be left out, or have no buffer or image. Those
	// read as zero, and an access to one is out of bounds. So it is with an image
	// in an array that the variable's type cannot read.
	AllowNull bool

	Push      []byte
	Addresses []Address
	// Progress, if set, is incremented as workgroups finish.
	Progress *atomic.Uint64
	// Footprint asks the checker for Result.Footprint.
	Footprint bool
	// Marked has the checker take what [MarkUnset] has left in the caller's bytes as unset.
	Marked bool
}

// Binding fills one descriptor.
type Binding struct {
	Set, Binding uint32
	Index        uint32 // in an array of descriptors

	// Buffer is for storage, uniform and texel buffers. For an offset or a
	// range, slice it. Bindings may overlap, and then see each other's writes.
	Buffer []byte
	// Memory, if set, holds the buffer in its place: Size bytes from Offset on, or
	// if Size is zero, all the rest.
	Memory       Memory
	Offset, Size int
	Format       Format // of a texel buffer

	Image   *Image
	View    View     // of Image; the zero value shows all of it, as it is
	Sampler *Sampler // alone, or with Image for a combined image sampler

	// Name, if set, is added to the shader's own name in findings.
	Name string
}

// Len returns the number of bytes in the binding's buffer.
func (b *Binding) Len() int {
	switch {
	case b.Memory == nil:
		return len(b.Buffer)
	case b.Size == 0:
		return b.Memory.Size() - b.Offset
	}
	return b.Size
}

// Address lets a shader reach the caller's bytes through device addresses. They
// have one only during the dispatch, so the engine writes it as that starts. Memory
// needs none of this: see its Address method.
type Address struct {
	Buffer []byte // all that the address reaches
	Offset int    // of the byte in Buffer that it points to
	// Into is the eight bytes that receive the address: part of a bound
	// buffer, of another Address's Buffer, or of the push constants.
	Into []byte
}

// Result is what a dispatch has to say, apart from what it wrote.
type Result struct {
	// Findings lists each misbehaviour once. Without Options.Check, it holds
	// only accesses outside a resource and barriers that some invocations missed.
	Findings []Finding
	// Printed holds the messages of DebugPrintf, by workgroup and invocation.
	Printed []string
	// Footprint is the bytes of Memory that the shader touched, if the Dispatch asked.
	Footprint []Access

	// CompileTime is what it took to specialise the program on image formats
	// and samplers that it had not met before, or on a block that is bound short.
	CompileTime time.Duration
	// Time is the wall time of all the other work of the dispatch.
	Time time.Duration
	// TransferTime is what it took to copy memory to a Device and back, and is
	// not part of Time.
	TransferTime time.Duration
	// GPUTime is what a Device's timestamps measured, or zero.
	GPUTime time.Duration
}

// Bytes returns the memory of values, not a copy, to be used as a buffer. T must
// hold no pointers, and be laid out as the shader's type is.
func Bytes[T any](values []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(element)))
}
