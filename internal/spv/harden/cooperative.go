package harden

import (
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// guardMatrix turns a load or a store of a cooperative matrix into a call of a function
// that does it only if the whole matrix is inside its array. A load gives zeros otherwise.
func (h *hardener) guardMatrix(inst *spirv.Instruction) {
	matrix, layout := h.types.Of(inst.Type), 1
	if inst.Op == spirv.OpCooperativeMatrixStoreKHR {
		matrix, layout = h.types.OfValue(inst.ID(1)), 2
	}
	chain := *h.b.Def(inst.ID(0)) // whose indices are clamped by now
	if chain.Op != spirv.OpAccessChain && chain.Op != spirv.OpInBoundsAccessChain || h.b.Def(chain.ID(0)).Op != spirv.OpVariable ||
		len(inst.Operands) <= layout+1 {
		h.refuse("its pointer is not one typed access chain from a variable")
		return
	}
	length := h.lengthOfArray(&chain)
	if length == 0 {
		h.refuse("its pointer is not into an array of one dimension")
		return
	}

	u32, boolean := h.b.Uint(32), h.b.Bool()
	op := func(op spirv.Op, x, y spirv.ID) spirv.ID { return h.f.Op(op, u32, x, y) }
	number := func(id spirv.ID) spirv.ID { return h.unsigned(id, spirv.OpUConvert) }
	rows, columns := number(matrix.Decl.ID(2)), number(matrix.Decl.ID(3))
	byRows := h.f.Op(spirv.OpIEqual, boolean, number(inst.ID(layout)), h.b.ConstUint(uint32(spirv.CooperativeMatrixLayoutRowMajorKHR)))
	gaps := h.minusOne(h.f.Op(spirv.OpSelect, u32, byRows, rows, columns))

	// The rest is in elements of the array, and cannot overflow.
	element := h.pointee(inst.ID(0))
	unit := uint32(element.Scalars) * element.Scalar().Width
	bits := op(spirv.OpIMul, h.f.Op(spirv.OpSelect, u32, byRows, columns, rows), h.b.ConstUint(matrix.Elem.Width))
	line := op(spirv.OpUDiv, op(spirv.OpIAdd, bits, h.b.ConstUint(unit-1)), h.b.ConstUint(unit))
	room := op(spirv.OpISub, length, number(chain.ID(len(chain.Operands)-1)))
	widest := op(spirv.OpUDiv, op(spirv.OpISub, room, line), h.f.GLSL(spirv.GLSLUMax, u32, gaps, h.b.ConstUint(1)))
	stride := h.f.Op(spirv.OpSelect, u32, h.f.Op(spirv.OpIEqual, boolean, gaps, h.b.ConstUint(0)), gaps, number(inst.ID(layout+1)))
	inside := h.f.Op(spirv.OpLogicalAnd, boolean,
		h.f.Op(spirv.OpULessThanEqual, boolean, line, room), h.f.Op(spirv.OpULessThanEqual, boolean, stride, widest))
	h.outline(inst, inside, "matrix_if_inside", &chain)
}

// lengthOfArray returns that of the array whose element a chain selects, or zero if it has none or is a row of another.
func (h *hardener) lengthOfArray(chain *spirv.Instruction) spirv.ID {
	parent, array, t := types.None, types.None, h.pointee(chain.ID(0))
	for _, index := range chain.Operands[1:] {
		member, _ := h.constant(spirv.ID(index))
		parent, array = array, t
		t, _ = t.Child(int(member))
	}
	switch last := len(chain.Operands) - 1; {
	case array.Kind != types.Array || t.Scalars == 0:
		return 0
	case array.IsRuntimeArray() && parent.Kind == types.Struct:
		return h.runtimeLength(chain, 0, last, parent)
	case array.IsRuntimeArray():
		return 0
	case parent.Kind == types.Array && h.x != nil: // in GLSL a matrix often runs on into the next rows, which no guard here would allow
		return 0
	}
	return h.unsigned(array.Decl.ID(1), spirv.OpUConvert)
}

// clampMatrixIndex clamps an index into the components that an invocation holds.
func (h *hardener) clampMatrixIndex(index spirv.ID, t *types.Type) spirv.ID {
	length := h.f.Op(spirv.OpCooperativeMatrixLengthKHR, h.b.Uint(32), t.ID())
	return h.atMost(index, h.minusOne(length))
}
