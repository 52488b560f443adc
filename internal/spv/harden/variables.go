package harden

import (
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// hasZero reports whether a type holds only numbers and Booleans.
func (h *hardener) hasZero(id spirv.ID) bool {
	return h.types.Of(id).Holds&(types.HoldsPointer|types.HoldsOpaque) == 0
}

// zeroVariables gives every function and private variable that has no
// initializer a null one, and makes the undefined constants null.
func (h *hardener) zeroVariables() {
	for i := range h.x.Module.Instructions {
		inst := &h.x.Module.Instructions[i]
		if inst.Op == spirv.OpFunction {
			break
		}
		if inst.Op == spirv.OpUndef && h.hasZero(inst.Type) {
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
	t := h.pointee(inst.Result)
	if t.Holds&types.HoldsPointer != 0 {
		h.place = h.x.Place(inst.Result)
		h.refuse("it holds a pointer, which has no safe initial value")
	}
	if !h.hasZero(t.ID()) {
		return 0
	}
	return h.b.ConstNull(t.ID())
}

// defineUndefined replaces the undefined values that optimisers make of unset variables.
func (h *hardener) defineUndefined(inst *spirv.Instruction) {
	switch {
	case inst.Op == spirv.OpUndef && h.hasZero(inst.Type):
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
