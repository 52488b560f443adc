package harden

import (
	"cmp"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// path is a pointer as one access chain from a root that is no chain, with the
// indices as they were before clamping.
type path struct {
	root    spirv.ID
	indices []uint32
	element bool        // the last index is into an array
	target  *types.Type // that the indices select
}

// unclamped is the source extension that MarkUnclamped declares.
const unclamped = "unclamped indices"

// MarkUnclamped records that a module lacks the Indices pass though its language
// asks for it, so that whatever runs the module must confine its accesses.
func MarkUnclamped(b *spirv.Builder) {
	b.Declare(spirv.Instruction{Op: spirv.OpSourceExtension, Operands: spirv.AppendString(nil, unclamped)})
}

// IsUnclamped reports whether a module has been through MarkUnclamped.
func IsUnclamped(x *spirv.Index) bool {
	for i := range x.Module.Instructions {
		if inst := &x.Module.Instructions[i]; inst.Op.Section() > spirv.SectionSources {
			break
		} else if inst.Op == spirv.OpSourceExtension {
			if name, _ := inst.StringAt(0); name == unclamped {
				return true
			}
		}
	}
	return false
}

// The Indices pass keeps every index inside its own array, matrix or vector, and
// refuses the pointers whose bounds the module does not tell.

func (h *hardener) clampAccess(inst *spirv.Instruction) {
	chain, _ := h.types.Chain(inst)
	h.clampChain(inst, h.pathOf(chain.Base), chain.Indices, false)
}

func (h *hardener) followCopy(inst *spirv.Instruction) {
	if h.paths != nil && h.types.Of(inst.Type).Kind == types.Pointer {
		h.paths[inst.Result] = h.pathOf(inst.ID(0))
	}
}

func (h *hardener) clampComponent(inst *spirv.Instruction) {
	last := len(inst.Operands) - 1
	inst.Operands[last] = uint32(h.clampInto(inst.ID(last), h.types.OfValue(inst.ID(0))))
}

func (h *hardener) refuseUnbounded(inst *spirv.Instruction) (refused bool) {
	reason := h.unbounded(inst)
	if reason != "" {
		h.refuse(reason)
	}
	return reason != ""
}

// unbounded says why no guard can confine the instruction, if none can.
func (h *hardener) unbounded(inst *spirv.Instruction) string {
	if h.types.Of(inst.Type).IsAddress() {
		return "a device address has no bounds"
	}
	switch inst.Op {
	case spirv.OpPtrEqual, spirv.OpPtrNotEqual:
		return ""
	case spirv.OpCopyMemorySized, spirv.OpRawAccessChainNV, spirv.OpUntypedPtrAccessChainKHR, spirv.OpUntypedInBoundsPtrAccessChainKHR:
		return "it reaches past the element that its pointer names"
	}
	if h.reinterprets(inst) {
		return "it takes memory for another type, whose bounds are not known"
	}
	if len(h.wild) == 0 {
		return ""
	}
	for _, id := range inst.IDs(h.x) {
		if reason := h.wild[id]; reason != "" {
			return reason
		}
	}
	return ""
}

// findWildPointers finds the pointers that no instruction can safely take. Few
// modules have any, and the rest are spared a walk over every operand.
func (h *hardener) findWildPointers() {
	h.wild = map[spirv.ID]string{}
	for i := range h.x.Module.Instructions {
		switch def := &h.x.Module.Instructions[i]; def.Op {
		case spirv.OpConstantNull, spirv.OpUndef:
			if h.types.Of(def.Type).Kind == types.Pointer {
				h.wild[def.Result] = "its pointer may be null or undefined"
			}
		}
	}
}

// reinterprets reports whether an instruction takes an untyped pointer for more than it is known to point to.
func (h *hardener) reinterprets(inst *spirv.Instruction) bool {
	exceeds := func(pointer spirv.ID, t *types.Type) bool {
		if !h.types.OfValue(pointer).IsUntyped() {
			return false
		}
		known := h.pointee(pointer)
		bits := func(t *types.Type) int { return t.Scalars * int(t.Scalar().Width) }
		return t != known && (max(t.Kind, known.Kind) > types.Vector || bits(t) == 0 || bits(t) > bits(known))
	}
	switch inst.Op {
	case spirv.OpUntypedAccessChainKHR, spirv.OpUntypedInBoundsAccessChainKHR:
		return h.types.Of(inst.ID(0)) != h.pointee(inst.ID(1))
	case spirv.OpStore:
		return exceeds(inst.ID(0), h.types.OfValue(inst.ID(1)))
	case spirv.OpAtomicStore:
		return exceeds(inst.ID(0), h.types.OfValue(inst.ID(3)))
	case spirv.OpCopyMemory:
		return h.pointee(inst.ID(0)) != h.pointee(inst.ID(1))
	}
	return (inst.Op == spirv.OpLoad || inst.Op.Class() == spirv.ClassAtomic) && exceeds(inst.ID(0), h.types.Of(inst.Type))
}

// pointee returns what a pointer points to. An untyped one has that from its
// variable and the access chains since, or else it is None.
func (h *hardener) pointee(pointer spirv.ID) *types.Type {
	def := h.b.Def(pointer)
	if t := h.types.Of(def.Type); !t.IsUntyped() {
		return h.types.Pointee(t)
	}
	if def.Op == spirv.OpUntypedVariableKHR {
		t, _ := h.types.Variable(def)
		return t
	}
	return cmp.Or(h.paths[pointer].target, types.None)
}

func (h *hardener) pathOf(pointer spirv.ID) path {
	if p, ok := h.paths[pointer]; ok {
		return p
	}
	return path{root: pointer, target: h.pointee(pointer)}
}

// clampPointerArithmetic turns a step from an array's element into an index of that array.
func (h *hardener) clampPointerArithmetic(inst *spirv.Instruction) {
	base, step := h.pathOf(inst.ID(0)), inst.ID(1)
	if _, most := h.span(step); most != 0 {
		if !base.element {
			h.refuse("the array that its pointer is in is not known here")
			return
		}
		last := len(base.indices) - 1
		sum := h.f.Op(spirv.OpIAdd, h.b.Uint(32), h.wrapped(spirv.ID(base.indices[last])), h.wrapped(step))
		base.indices = append(base.indices[:last:last], uint32(sum))
	}
	inst.Op = spirv.OpAccessChain
	h.clampChain(inst, base, inst.Operands[2:], true)
}

// wrapped returns a signed integer modulo 2^32.
func (h *hardener) wrapped(x spirv.ID) spirv.ID {
	if h.width(x) == 32 {
		return x
	}
	return h.f.Op(spirv.OpSConvert, h.b.Uint(32), x)
}

// clampChain makes inst the access chain of base and then indices, clamped. It
// starts again from base's root if asked to, or to find a runtime array's block.
func (h *hardener) clampChain(inst *spirv.Instruction, base path, indices []uint32, restart bool) {
	at := 0 // of the base, which follows its type in an untyped chain
	if h.types.Of(inst.Type).IsUntyped() {
		at = 1
	}
	var whole path
	if h.paths != nil {
		whole = path{root: base.root, indices: slices.Concat(base.indices, indices), element: base.element}
		if restart || base.target.IsRuntimeArray() {
			start := spirv.Words(h.pointee(whole.root).ID(), whole.root)
			inst.Operands = append(start[1-at:], whole.indices...)
		}
	}
	var parent *types.Type
	t := h.pointee(inst.ID(at))
	for i := at + 1; i < len(inst.Operands); i++ {
		index, next := inst.ID(i), t.Elem
		switch {
		case t.Kind == types.Struct:
			member, _ := h.constant(index)
			next = t.Members[member].Type
		case t.IsRuntimeArray():
			index = h.clampToRuntimeLength(inst, at, i, parent)
		case t.Kind == types.Vector || t.Kind == types.Matrix || t.Kind == types.Array:
			index = h.clampInto(index, t)
		case t.Kind == types.CooperativeMatrix:
			index = h.clampMatrixIndex(index, t)
		default:
			h.refuse("the length of its " + t.Decl.Op.String() + " is not known")
			return
		}
		inst.Operands[i], whole.element = uint32(index), t.Kind == types.Array
		parent, t = t, next
	}
	if whole.target = t; h.paths != nil {
		h.paths[inst.Result] = whole
	}
}

func (h *hardener) clampIndex(index spirv.ID, length uint64) spirv.ID {
	last := min(length-1, math.MaxInt32)
	sign := uint64(1) << (h.width(index) - 1)
	switch least, most := h.span(index); {
	case most <= last && most < sign:
		return index
	case least > last:
		return h.b.ConstUint(uint32(last))
	}
	return h.atMost(index, h.b.ConstUint(uint32(last)))
}

// clampInto clamps an index into a vector, a matrix or an array that has a length.
func (h *hardener) clampInto(index spirv.ID, t *types.Type) spirv.ID {
	if t.Len > 0 {
		return h.clampIndex(index, uint64(t.Len))
	}
	if _, most := h.span(index); most == 0 {
		return index
	}
	return h.atMost(index, h.minusOne(h.unsigned(t.Decl.ID(1), spirv.OpUConvert)))
}

// clampToRuntimeLength clamps operand i of a chain, whose operands from its base,
// which is at the given one, lead to a runtime array in a block.
func (h *hardener) clampToRuntimeLength(chain *spirv.Instruction, at, i int, block *types.Type) spirv.ID {
	index := chain.ID(i)
	if _, most := h.span(index); most == 0 {
		return index
	}
	if block == nil {
		h.refuse("only a runtime array that is reached through its block has a length")
		return index
	}
	return h.atMost(index, h.minusOne(h.f.GLSL(spirv.GLSLUMax, h.b.Uint(32), h.runtimeLength(chain, at, i, block), h.b.ConstUint(1))))
}

// runtimeLength returns that of the array that operand i of such a chain is an index into.
func (h *hardener) runtimeLength(chain *spirv.Instruction, at, i int, block *types.Type) spirv.ID {
	pointer := chain.ID(at)
	step, ask, to := spirv.OpAccessChain, spirv.OpArrayLength, h.types.Of(chain.Type)
	if to.IsUntyped() {
		step, ask = spirv.OpUntypedAccessChainKHR, spirv.OpUntypedArrayLengthKHR
	}
	if i > at+2 {
		typ := to.ID()
		if !to.IsUntyped() {
			typ = h.b.Pointer(to.Class, block.ID())
		}
		pointer = h.inheritNonUniform(h.f.Emit(step, typ, chain.Operands[:i-1]...), chain.Result)
	}
	operands := []uint32{uint32(block.ID()), uint32(pointer), uint32(len(block.Members) - 1)}
	return h.f.Emit(ask, h.b.Uint(32), operands[1-at:]...)
}
