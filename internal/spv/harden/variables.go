package harden

import "github.com/lockstep/lockstep/spirv"

// contents says what a type holds besides numbers and Booleans.
type contents uint8

const (
	pointers contents = 1 << iota
	handles           // images, samplers and other opaque types, which have no zero
)

// classifyTypes finds the contents of each type, in one pass since types
// come after their parts.
func (h *hardener) classifyTypes() {
	h.contents = map[spirv.ID]contents{}
	for i := range h.x.Module.Instructions {
		switch def := &h.x.Module.Instructions[i]; def.Op {
		case spirv.OpTypeBool, spirv.OpTypeInt, spirv.OpTypeFloat, spirv.OpTypeVector, spirv.OpTypeMatrix, spirv.OpTypeCooperativeMatrixKHR:
		case spirv.OpTypeArray, spirv.OpTypeStruct:
			for _, part := range def.IDs(h.x) {
				h.contents[def.Result] |= h.contents[part]
			}
		case spirv.OpTypePointer, spirv.OpTypeUntypedPointerKHR:
			h.contents[def.Result] = pointers
		case spirv.OpTypeForwardPointer:
			h.contents[def.ID(0)] = pointers
		case spirv.OpFunction:
			return
		default:
			if def.Op.IsType() {
				h.contents[def.Result] = handles
			}
		}
	}
}

// zeroVariables gives every function and private variable that has no
// initializer a null one, and makes the undefined constants null.
func (h *hardener) zeroVariables() {
	for i := range h.x.Module.Instructions {
		inst := &h.x.Module.Instructions[i]
		if inst.Op == spirv.OpFunction {
			break
		}
		if inst.Op == spirv.OpUndef && h.contents[inst.Type] == 0 {
			h.b.Def(inst.Result).Op = spirv.OpConstantNull
		} else if zero := h.initializer(inst, spirv.StorageClassPrivate); zero != 0 {
			h.b.SetInitializer(inst.Result, zero)
		}
	}
	for _, f := range h.b.Functions() {
		for v := range f.Variables() {
			if zero := h.initializer(v, spirv.StorageClassFunction); zero != 0 {
				v.Operands = append(v.Operands, uint32(zero))
			}
		}
	}
}

// initializer returns the zero that inst needs if it is an unset variable of the class.
func (h *hardener) initializer(inst *spirv.Instruction, class spirv.StorageClass) spirv.ID {
	if inst.Op != spirv.OpVariable || len(inst.Operands) > 1 || spirv.StorageClass(inst.Operands[0]) != class {
		return 0
	}
	typ := h.pointee(inst.Result)
	if h.contents[typ]&pointers != 0 {
		h.place = h.x.Place(inst.Result)
		h.refuse("it holds a pointer, which has no safe initial value")
	}
	if h.contents[typ] != 0 {
		return 0
	}
	return h.b.ConstNull(typ)
}

// defineUndefined replaces the undefined values that optimisers make of unset variables.
func (h *hardener) defineUndefined(inst *spirv.Instruction) {
	switch {
	case inst.Op == spirv.OpUndef && h.contents[inst.Type] == 0:
		inst.Op, inst.Operands = spirv.OpCopyObject, spirv.Words(h.b.ConstNull(inst.Type))
	case inst.Op == spirv.OpVectorShuffle:
		const undefined = 0xffffffff
		for i := 2; i < len(inst.Operands); i++ {
			if inst.Operands[i] == undefined {
				inst.Operands[i] = 0
			}
		}
	}
}
