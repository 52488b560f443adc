package emit

import (
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// A subgroup matrix is a cooperative one (SPV_KHR_cooperative_matrix).

func (e *emitter) componentType(t *types.Type) spirv.ID {
	if !t.Form.Bytes {
		return e.typeOf(t.Elem)
	}
	if e.b.Capability(spirv.CapabilityInt8); t.Elem == types.Int {
		return e.b.Int(8)
	}
	return e.b.Uint(8)
}

func (e *emitter) subgroupMatrixType(t *types.Type) spirv.ID {
	e.require(spirv.CapabilityCooperativeMatrixKHR, spirv.Version1_3, e.position)
	e.b.Extension("SPV_KHR_cooperative_matrix")
	e.cooperates = true
	return e.b.Unique(spirv.OpTypeCooperativeMatrixKHR, 0, spirv.Words(e.componentType(t),
		e.uint(uint64(spirv.ScopeSubgroup)), e.uint(uint64(t.Form.Rows)), e.uint(uint64(t.Form.Columns)), e.uint(uint64(t.Form.Use)))...)
}

func (f *function) subgroupMatrix(x *tree.Expr, args []spirv.ID) spirv.ID {
	t := x.Type
	switch f.at(x.Span); x.Op {
	case op.MatrixFill:
		if t.Form.Bytes && t.Elem == types.Int {
			clamped := f.glsl(spirv.GLSLSClamp, t.Elem, args[0], f.number(t.Elem, -128), f.number(t.Elem, 127))
			args[0] = f.Op(spirv.OpSConvert, f.componentType(t), clamped)
		} else if t.Form.Bytes {
			args[0] = f.Op(spirv.OpUConvert, f.componentType(t), f.min(t.Elem, args[0], f.uint(255)))
		}
		return f.construct(t, args[0])
	case op.MatrixMultiply, op.MatrixMultiplyAccumulate:
		var signed spirv.CooperativeMatrixOperands // a bit for each operand, and one for the result
		for i, each := range []*types.Type{x.Args[0].Type, x.Args[1].Type, t, t} {
			if each.Elem == types.Int {
				signed |= spirv.CooperativeMatrixOperandsMatrixASignedComponentsKHR << i
			}
		}
		return f.Emit(spirv.OpCooperativeMatrixMulAddKHR, f.typeOf(t), append(spirv.Words(args...), uint32(signed))...)
	}
	return f.op(opcode(op.Add+x.Op-op.MatrixAdd, t.Elem), t, args...)
}

// matrixAccess emits a load or a store. The guard against one that leaves its array is harden's.
func (f *function) matrixAccess(x *tree.Expr) spirv.ID {
	array, offset := f.place(x.Args[0]), f.value(x.Args[1])
	operands, code := []spirv.ID{0}, spirv.OpCooperativeMatrixLoadKHR
	var result spirv.ID
	if x.Op == op.MatrixStore {
		operands, code = append(operands, f.value(x.Args[2])), spirv.OpCooperativeMatrixStoreKHR
	} else {
		result = f.typeOf(x.Type)
	}
	last := len(x.Args) - 1
	layout, stride := f.uint(uint64(x.Args[last-1].Value.Bits())), f.value(x.Args[last])
	f.at(x.Span)
	if first := f.element(array, offset, types.Uint); !first.words {
		operands[0] = f.pointer(first)
	} else {
		words := types.Std430.Stride(array.typ) / types.Std430.Size(f.variable(array.global).word)
		operands[0], stride = f.wordPointer(first, 0), f.apply(op.Multiply, types.Uint, stride, f.uint(words))
	}
	return f.Op(code, result, append(operands, layout, stride)...)
}
