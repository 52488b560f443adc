package hlsl

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/spv/harden"
	"github.com/lockstep/lockstep/spirv"
)

// mender rewrites the instructions of glslang's module.
type mender struct {
	x *spirv.Index
	b *spirv.Builder
	f *spirv.FunctionBuilder

	products map[spirv.ID]bool // the values that productMark multiplies
	assigned map[spirv.ID]bool // the results of multiplying by assignmentMark
	strides  map[spirv.ID]restride
	// After the OpArrayLength of a GetDimensions, the second store is that of the stride.
	pending restride
	stores  int
}

// Mend returns a copy of the module that glslang made of Rewritten, without
// optimising, with HLSL's operations and layouts in place of GLSL's.
func (s *Source) Mend(x *spirv.Index) *spirv.Module {
	m := &mender{x: x, b: spirv.Rewrite(x), products: map[spirv.ID]bool{}, assigned: map[spirv.ID]bool{}}
	l := s.layOut(x)
	m.strides = l.strides
	for i := range x.Module.Instructions {
		switch inst := &x.Module.Instructions[i]; m.markOf(inst) {
		case productMark:
			m.products[inst.ID(0)] = true
		case assignmentMark:
			m.assigned[inst.Result] = true
		}
	}
	for _, m.f = range m.b.Functions() {
		isOurs := strings.HasPrefix(x.Name(m.f.ID), Prefix)
		m.f.Edit(func(inst *spirv.Instruction) {
			if isOurs && inst.Op == spirv.OpLine { // it has no line of the user's
				inst.Op, inst.Operands = spirv.OpNoLine, nil
			}
			m.mend(inst)
		})
	}
	harden.Builder(m.b, harden.Shifts, nil) // HLSL takes the low bits of a count, as WGSL does
	module := m.b.Module()
	l.apply(module)
	return module
}

// markOf returns the mark that inst multiplies its first operand by, or "".
func (m *mender) markOf(inst *spirv.Instruction) string {
	switch inst.Op {
	case spirv.OpIMul, spirv.OpFMul, spirv.OpVectorTimesScalar, spirv.OpMatrixTimesScalar:
		factor := m.x.Def(inst.ID(1))
		for isConversion(factor) || isReshaping(factor) {
			factor = m.x.Def(factor.ID(0))
		}
		if factor != nil && factor.Op == spirv.OpLoad {
			if name := m.x.Name(factor.ID(0)); name == productMark || name == assignmentMark {
				return name
			}
		}
	}
	return ""
}

func (m *mender) mend(inst *spirv.Instruction) {
	if m.markOf(inst) != "" {
		become(inst, spirv.OpCopyObject, inst.ID(0))
	}
	m.mendAssignment(inst)
	switch inst.Op {
	case spirv.OpSMod: // a remainder has the sign of the dividend; Vulkan leaves OpSRem of negative numbers undefined
		x, y := inst.ID(0), inst.ID(1)
		become(inst, spirv.OpISub, x, m.f.Op(spirv.OpIMul, inst.Type, m.f.Op(spirv.OpSDiv, inst.Type, x, y), y))
	case spirv.OpFMod:
		inst.Op = spirv.OpFRem
	case spirv.OpGroupNonUniformIAdd, spirv.OpGroupNonUniformFAdd, spirv.OpGroupNonUniformIMul, spirv.OpGroupNonUniformFMul,
		spirv.OpGroupNonUniformBallotBitCount:
		if spirv.GroupOperation(inst.Operands[1]) == spirv.GroupOperationInclusiveScan { // no WavePrefix counts its own lane
			inst.Operands[1] = uint32(spirv.GroupOperationExclusiveScan)
		}
	case spirv.OpMatrixTimesMatrix:
		if !m.products[inst.Result] {
			m.multiplyComponents(inst)
		}
	case spirv.OpAtomicIAdd, spirv.OpAtomicUMin, spirv.OpAtomicUMax, spirv.OpAtomicAnd, spirv.OpAtomicOr, spirv.OpAtomicXor, spirv.OpAtomicExchange:
		m.convertAtomicOperands(inst, 3)
	case spirv.OpAtomicCompareExchange:
		m.convertAtomicOperands(inst, 4)
	case spirv.OpArrayLength:
		block := m.x.Def(m.x.TypeDef(inst.ID(0)).ID(1))
		m.pending, m.stores = m.strides[block.ID(int(inst.Operands[1]))], 0
	case spirv.OpStore:
		m.mendStore(inst)
	case spirv.OpExtInst:
		if set, number := m.x.ExtInst(inst); set == spirv.SetGLSL {
			m.mendFunction(inst, spirv.GLSLOp(number))
		}
	}
}

func become(inst *spirv.Instruction, op spirv.Op, operands ...spirv.ID) {
	inst.Op, inst.Operands = op, spirv.Words(operands...)
}

// scalarOf returns the declaration of a scalar type, or of the scalars in a vector or a matrix.
func scalarOf(x *spirv.Index, typ spirv.ID) *spirv.Instruction {
	def := x.Def(typ)
	for def.Op == spirv.OpTypeVector || def.Op == spirv.OpTypeMatrix {
		def = x.Def(def.ID(0))
	}
	return def
}

func (m *mender) mendFunction(inst *spirv.Instruction, op spirv.GLSLOp) {
	const first = 2 // after the set and the instruction
	scalar := scalarOf(m.x, inst.Type)
	switch op {
	case spirv.GLSLFMin: // the other operand, if one is NaN
		inst.Operands[1] = uint32(spirv.GLSLNMin)
	case spirv.GLSLFMax:
		inst.Operands[1] = uint32(spirv.GLSLNMax)
	case spirv.GLSLFClamp:
		inst.Operands[1] = uint32(spirv.GLSLNClamp)
	case spirv.GLSLSAbs:
		if scalar.Op == spirv.OpTypeInt && scalar.Operands[1] == 0 {
			become(inst, spirv.OpCopyObject, inst.ID(first))
		}
	case spirv.GLSLFma:
		if scalar.Op == spirv.OpTypeInt {
			become(inst, spirv.OpIAdd, m.f.Op(spirv.OpIMul, inst.Type, inst.ID(first), inst.ID(first+1)), inst.ID(first+2))
		}
	case spirv.GLSLLdexp: // whose exponent is a float
		become(inst, spirv.OpFMul, inst.ID(first), m.f.GLSL(spirv.GLSLExp2, inst.Type, inst.ID(first+1)))
	}
}

func (m *mender) multiplyComponents(inst *spirv.Instruction) {
	matrix := m.x.Def(inst.Type)
	column, columns := matrix.ID(0), make([]spirv.ID, matrix.Operands[1])
	for i := range columns {
		columns[i] = m.f.Op(spirv.OpFMul, column, m.f.Extract(column, inst.ID(0), uint32(i)), m.f.Extract(column, inst.ID(1), uint32(i)))
	}
	become(inst, spirv.OpCompositeConstruct, columns...)
}

// convertAtomicOperands mends the methods of RWByteAddressBuffer, whose words
// are unsigned, for signed values. Those make Min and Max signed too, except a
// literal that is not negative.
func (m *mender) convertAtomicOperands(inst *spirv.Instruction, first int) {
	word := m.x.TypeDef(inst.ID(0))
	if word.Op != spirv.OpTypePointer {
		return
	}
	word = m.x.Def(word.ID(1))
	for i := first; i < len(inst.Operands); i++ {
		value := inst.ID(i)
		if t := m.x.TypeDef(value); t == nil || t == word || t.Op != spirv.OpTypeInt {
			continue
		}
		inst.Operands[i] = uint32(m.f.Op(spirv.OpBitcast, word.Result, value))
		switch bits, isLiteral := m.x.Constant(value); {
		case isLiteral && int32(bits) >= 0:
		case inst.Op == spirv.OpAtomicUMin:
			inst.Op = spirv.OpAtomicSMin
		case inst.Op == spirv.OpAtomicUMax:
			inst.Op = spirv.OpAtomicSMax
		}
	}
	if inst.Type != word.Result {
		become(inst, spirv.OpBitcast, m.f.Emit(inst.Op, word.Result, inst.Operands...))
	}
}

// mendStore makes GetDimensions tell the stride that a structured buffer now has.
func (m *mender) mendStore(inst *spirv.Instruction) {
	if m.stores++; m.stores != 2 || m.pending.from == m.pending.to {
		return
	}
	if stride, ok := m.x.Constant(inst.ID(1)); ok && stride == uint64(m.pending.from) {
		inst.Operands[1] = uint32(m.b.Constant(m.x.TypeOf(inst.ID(1)), uint64(m.pending.to)))
	}
}

// NeedsLegalizing reports whether a module keeps resources in variables or
// passes them to functions, which HLSL allows and Vulkan does not.
func NeedsLegalizing(x *spirv.Index) bool {
	holdsResource := map[spirv.ID]bool{}
	for i := range x.Module.Instructions {
		switch inst := &x.Module.Instructions[i]; inst.Op {
		case spirv.OpTypeImage, spirv.OpTypeSampler, spirv.OpTypeSampledImage, spirv.OpTypeRuntimeArray:
			holdsResource[inst.Result] = true
		case spirv.OpTypeArray, spirv.OpTypeStruct:
			holdsResource[inst.Result] = slices.ContainsFunc(inst.Operands, func(id uint32) bool { return holdsResource[spirv.ID(id)] })
		case spirv.OpVariable, spirv.OpFunctionParameter:
			pointer := x.Def(inst.Type)
			if pointer.Op != spirv.OpTypePointer {
				if holdsResource[inst.Type] {
					return true
				}
				continue
			}
			class := spirv.StorageClass(pointer.Operands[0])
			isLocal := class == spirv.StorageClassFunction || class == spirv.StorageClassPrivate
			if isLocal && holdsResource[pointer.ID(1)] || !isLocal && inst.Op == spirv.OpFunctionParameter {
				return true
			}
		}
	}
	return false
}
