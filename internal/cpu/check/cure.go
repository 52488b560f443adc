package check

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// cure returns the usual one for a kind of finding other than a race.
func cure(kind diag.Kind) string {
	return map[diag.Kind]string{
		diag.OutOfBounds:       "compare the index with the length before the access, or bind a larger resource",
		diag.Uninitialized:     "set the variable on every path that leads here",
		diag.BarrierDivergence: "every invocation of a workgroup must reach each barrier in the same iteration: keep idle ones going, and guard only their work",
		diag.InvalidPointer:    "follow a pointer only where it is known to point at an aligned element of a bound buffer",
		diag.UndefinedResult:   "test or clamp the operands first, so that the operation is defined for every value that reaches it",
		diag.Hang:              "check the loop's condition; an invocation must not wait for one in its own subgroup or past a barrier",
	}[kind]
}

const matrixDivergenceCure = "every invocation that shares a matrix must reach each operation on it: keep idle ones going, and guard only their work"

const nonUniformCure = "put the index in nonuniformEXT() or NonUniformResourceIndex(); without that, many GPUs use one lane's descriptor for all"

const noImageCure = "bind an image there whose format holds the variable's floats or integers, or use another index"

const unsetWorkgroupCure = "workgroup memory starts unset: store to every element that will be read, and then wait at a barrier"

const unsetBufferCure = "new memory is unset: fill it, copy to it or write it from the host first, or read only what has been written"

// barrierFor spells, in the shader's language, a workgroup barrier that orders a storage class.
func (k *Kernel) barrierFor(class ir.Classes) string {
	type names = map[ir.Classes]string
	switch language := k.options.Language; {
	case language == spirv.SourceLanguageWGSL:
		return names{ir.ClassWorkgroup: "workgroupBarrier()", ir.ClassBuffer: "storageBarrier()", ir.ClassImage: "textureBarrier()"}[class]
	case language == spirv.SourceLanguageHLSL, language == spirv.SourceLanguageSlang:
		return cmp.Or(names{ir.ClassWorkgroup: "GroupMemoryBarrierWithGroupSync()"}[class], "DeviceMemoryBarrierWithGroupSync()")
	case language != spirv.SourceLanguageGLSL && language != spirv.SourceLanguageESSL:
		return "a control barrier with AcquireRelease and " +
			names{ir.ClassWorkgroup: "WorkgroupMemory", ir.ClassBuffer: "UniformMemory", ir.ClassImage: "ImageMemory"}[class] + " semantics"
	case class == ir.ClassWorkgroup:
		return "barrier()"
	}
	return "barrier() with " + names{ir.ClassBuffer: "memoryBarrierBuffer()", ir.ClassImage: "memoryBarrierImage()"}[class] + " on both sides"
}

func (c *dataRace) cure(f *finding) string {
	x, y, k := c.earlier, c.later, c.kernel
	barrier := k.barrierFor(y.Class)
	switch {
	case x.Crosses(y.Kind) && (c.happensBefore || x.Atomic && y.Atomic):
		return "reach the memory through one binding: the memory model does not order accesses through two"
	case x.Atomic && y.Atomic:
		return "give both atomics a scope that holds both invocations"
	case c.happensBefore && k.options.VulkanModel:
		return "declare the memory coherent at a scope that holds both invocations, or make it nonprivate and release it with MakeAvailable and acquire it with MakeVisible"
	case c.happensBefore && k.options.Language == spirv.SourceLanguageHLSL:
		return "declare the buffer or texture globallycoherent"
	case c.happensBefore:
		return "declare the buffer or image coherent"
	case x.region != y.region && x.region != 0 && y.region != 0:
		return "bind separate memory to the two, or keep each invocation to its own elements"
	case !f.differs:
		return "two writes race even if their values are equal: let one invocation write, or store atomically"
	case (x.Atomic || y.Atomic) && c.apart == ir.ScopeDevice:
		return "make both accesses atomic, or split the dispatch in two"
	case x.Atomic || y.Atomic:
		return "make both accesses atomic, or put " + barrier + " between them"
	case x.Kind == y.Kind:
		return "give each invocation its own element, or use an atomic; between iterations of a loop, add a barrier"
	case c.apart == ir.ScopeDevice && k.hasBufferAtomics() && k.options.Language != spirv.SourceLanguageWGSL:
		return "an atomic orders this memory between workgroups only with a release before it and an acquire after it, " +
			"both at device scope and for this storage class; a barrier that orders the class extends that to the rest of each workgroup"
	case c.apart == ir.ScopeDevice:
		return "no barrier orders workgroups: give each its own elements, use atomics, or split the dispatch in two"
	case k.f.Sites[x.Site].Position.Line == k.f.Sites[y.Site].Position.Line && k.f.Sites[x.Site].Position.Line != 0:
		return "update a shared element with an atomic; to work in place, read first, wait at " + barrier + ", and then write"
	case y.Class != ir.ClassWorkgroup:
		return "put " + barrier + " between the two; a barrier for workgroup memory does not order buffers or images"
	case c.apart == ir.ScopeSubgroup:
		return "put " + barrier + " between the two; even the lanes of one subgroup do not run in step without a barrier"
	}
	return "put " + barrier + " between the two"
}

func (k *Kernel) hasBufferAtomics() bool {
	return slices.ContainsFunc(k.model.Kinds, func(kind *race.Kind) bool {
		return kind.Atomic && kind.Space == ir.Buffer && (kind.Region == 0 || kind.Region != k.options.Unchecked)
	})
}
