package harden

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// path is a pointer as one access chain from a root that is no chain, with the
// indices as they were before clamping.
type path struct {
	root    spirv.ID
	indices []uint32
	element bool // the last index is into an array
}

// The Indices pass keeps every index inside its own array, matrix or vector, and
// refuses the pointers whose bounds the module does not tell.

func (h *hardener) clampAccess(inst *spirv.Instruction) {
	h.clampChain(inst, h.pathOf(inst.ID(0)), inst.Operands[1:], false)
}

func (h *hardener) followCopy(inst *spirv.Instruction) {
	if h.paths != nil && h.b.Def(inst.Type).Op == spirv.OpTypePointer {
		h.paths[inst.Result] = h.pathOf(inst.ID(0))
	}
}

func (h *hardener) clampComponent(inst *spirv.Instruction) {
	last := len(inst.Operands) - 1
	inst.Operands[last] = uint32(h.clampIndex(inst.ID(last), uint64(h.numericOf(inst.ID(0)).count)))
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
	if t := h.x.Def(inst.Type); t != nil {
		switch {
		case t.Op == spirv.OpTypeUntypedPointerKHR:
			return untyped
		case t.Op == spirv.OpTypePointer && spirv.StorageClass(t.Operands[0]) == spirv.StorageClassPhysicalStorageBuffer:
			return "a device address has no bounds"
		}
	}
	switch inst.Op {
	case spirv.OpPtrEqual, spirv.OpPtrNotEqual:
		return ""
	case spirv.OpCooperativeMatrixLoadKHR, spirv.OpCooperativeMatrixStoreKHR, spirv.OpCopyMemorySized:
		return "it reaches past the element that its pointer names"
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
		case spirv.OpUntypedVariableKHR:
			h.wild[def.Result] = untyped
		case spirv.OpConstantNull, spirv.OpUndef:
			if op := h.x.Def(def.Type).Op; op == spirv.OpTypePointer || op == spirv.OpTypeUntypedPointerKHR {
				h.wild[def.Result] = "its pointer may be null or undefined"
			}
		}
	}
}

const untyped = "an untyped pointer has no bounds"

func (h *hardener) pathOf(pointer spirv.ID) path {
	if p, ok := h.paths[pointer]; ok {
		return p
	}
	return path{root: pointer}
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
	if h.numericOf(x).width == 32 {
		return x
	}
	return h.f.Op(spirv.OpSConvert, h.b.Uint(32), x)
}

// clampChain makes inst the access chain of base and then indices, clamped. It
// starts again from base's root if asked to, or to find a runtime array's block.
func (h *hardener) clampChain(inst *spirv.Instruction, base path, indices []uint32, restart bool) {
	var whole path
	if h.paths != nil {
		whole = path{base.root, slices.Concat(base.indices, indices), base.element}
		if restart || h.b.Def(h.pointee(inst.ID(0))).Op == spirv.OpTypeRuntimeArray {
			inst.Operands = append([]uint32{uint32(whole.root)}, whole.indices...)
		}
	}
	var parent spirv.ID
	typ := h.pointee(inst.ID(0))
	for i := 1; i < len(inst.Operands); i++ {
		def, index := h.b.Def(typ), inst.ID(i)
		next := def.ID(0)
		switch def.Op {
		case spirv.OpTypeStruct:
			member, _ := h.constant(index)
			next = def.ID(int(member))
		case spirv.OpTypeVector, spirv.OpTypeMatrix:
			index = h.clampIndex(index, uint64(def.Operands[1]))
		case spirv.OpTypeArray:
			index = h.clampToLength(index, def.ID(1))
		case spirv.OpTypeRuntimeArray:
			index = h.clampToRuntimeLength(inst, i, parent)
		default:
			h.refuse("the length of its " + def.Op.String() + " is not known")
		}
		inst.Operands[i] = uint32(index)
		whole.element = def.Op == spirv.OpTypeArray || def.Op == spirv.OpTypeRuntimeArray
		parent, typ = typ, next
	}
	if h.paths != nil {
		h.paths[inst.Result] = whole
	}
}

func (h *hardener) clampIndex(index spirv.ID, length uint64) spirv.ID {
	last := min(length-1, math.MaxInt32)
	sign := uint64(1) << (h.numericOf(index).width - 1)
	switch least, most := h.span(index); {
	case most <= last && most < sign:
		return index
	case least > last:
		return h.b.ConstUint(uint32(last))
	}
	return h.atMost(index, h.b.ConstUint(uint32(last)))
}

func (h *hardener) clampToLength(index, length spirv.ID) spirv.ID {
	if n, ok := h.constant(length); ok {
		return h.clampIndex(index, n)
	}
	if _, most := h.span(index); most == 0 {
		return index
	}
	return h.atMost(index, h.minusOne(h.unsigned(length, spirv.OpUConvert)))
}

// clampToRuntimeLength clamps operand i of a chain, whose earlier operands lead
// to a runtime array in a block of the given type.
func (h *hardener) clampToRuntimeLength(chain *spirv.Instruction, i int, block spirv.ID) spirv.ID {
	index, pointer := chain.ID(i), chain.ID(0)
	if _, most := h.span(index); most == 0 {
		return index
	}
	if block == 0 {
		h.refuse("only a runtime array that is reached through its block has a length")
		return index
	}
	if i > 2 {
		class := spirv.StorageClass(h.b.Def(chain.Type).Operands[0])
		pointer = h.f.Emit(spirv.OpAccessChain, h.b.Pointer(class, block), chain.Operands[:i-1]...)
		h.inheritNonUniform(pointer, chain.Result)
	}
	u32, member := h.b.Uint(32), len(h.b.Def(block).Operands)-1
	length := h.f.Emit(spirv.OpArrayLength, u32, uint32(pointer), uint32(member))
	return h.atMost(index, h.minusOne(h.f.GLSL(spirv.GLSLUMax, u32, length, h.b.ConstUint(1))))
}
