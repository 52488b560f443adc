package hlsl

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// glslang converts the x of i *= x to the type of i first, so that i *= 0.5 gives
// zero. The text multiplies x by assignmentMark, which tells that conversion from
// a cast, and the module then computes in the type of x. Spelling out i = i * x
// would evaluate i twice, and read it before x has had its side effects.

// markAssignment marks the right side of the assignment at i, and reports whether it had to.
func (s *Source) markAssignment(i int) bool {
	ts := s.tokens
	end := ts.until(i+1, "; , :")
	if end == i+1 || ts.until(i+1, "; , : ?") < end {
		end = ts.until(i+1, "; ,")
	}
	if end <= i+1 || !s.mayBeInteger(i) {
		return false
	}
	ts.wrap(i+1, end, "((", ") * "+assignmentMark+")")
	return true
}

// mayBeInteger goes by the names in the place that ends before i, from the last to the first.
func (s *Source) mayBeInteger(i int) (may bool) {
	ts := s.tokens
	for at := i - 1; at >= 0; at-- {
		switch name, isMember := ts[at].text, ts.is(at-1, ". ::"); {
		case ts.is(at, "]"):
			at = min(at, ts[at].partner)
		case ts.is(at, ") . ::"):
		case !ts.isName(at):
			return may
		case s.exempt[name] && !s.integers[name] && (!isMember || strings.Trim(name, "xyzwrgba") != ""): // which is no swizzle
			return false
		case !isMember:
			return may || s.integers[name]
		default:
			may = may || s.integers[name]
		}
	}
	return may
}

// isExempt reports whether a type must not meet the mark. glslang converts nothing to
// or from 16 bits unasked, and the mark would round a literal for a double to a float.
func (s *Source) isExempt(typ string) bool {
	return strings.HasPrefix(typ, "double") || s.options.Enable16BitTypes && (strings.HasPrefix(typ, "half") || strings.HasPrefix(typ, "min"))
}

// floatOperations has the counterpart of each operation of an assignment to an integer.
var floatOperations = map[spirv.Op]spirv.Op{
	spirv.OpIAdd: spirv.OpFAdd, spirv.OpISub: spirv.OpFSub, spirv.OpIMul: spirv.OpFMul,
	spirv.OpSDiv: spirv.OpFDiv, spirv.OpUDiv: spirv.OpFDiv, spirv.OpSMod: spirv.OpFRem, spirv.OpUMod: spirv.OpFRem,
}

// unsignedOperations has those whose result depends on the sign.
var unsignedOperations = map[spirv.Op]spirv.Op{spirv.OpSDiv: spirv.OpUDiv, spirv.OpSMod: spirv.OpUMod}

// mendAssignment makes inst compute in the type of its right side, if it is the
// operation of a marked assignment and that type ranks higher.
func (m *mender) mendAssignment(inst *spirv.Instruction) {
	op, isOperation := floatOperations[inst.Op]
	if !isOperation {
		return
	}
	right := inst.ID(1)
	for def := m.x.Def(right); isConversion(def) || isReshaping(def); def = m.x.Def(right) {
		right = def.ID(0)
	}
	if !m.assigned[right] {
		return
	}
	from, to := scalarOf(m.x, inst.Type), scalarOf(m.x, m.x.TypeOf(right))
	widen, narrow := spirv.OpConvertUToF, spirv.OpConvertFToU
	switch {
	case to.Op == spirv.OpTypeFloat && isSigned(from):
		widen, narrow = spirv.OpConvertSToF, spirv.OpConvertFToS
	case to.Op == spirv.OpTypeFloat:
	case !isSigned(to) && to.Operands[0] == from.Operands[0] && unsignedOperations[inst.Op] != 0:
		op, widen, narrow = unsignedOperations[inst.Op], spirv.OpBitcast, spirv.OpBitcast
	default:
		return
	}
	wide := m.withScalar(inst.Type, to.Result)
	become(inst, narrow, m.f.Op(op, wide, m.f.Op(widen, wide, inst.ID(0)), m.unconverted(inst.ID(1), to.Result)))
}

func isSigned(scalar *spirv.Instruction) bool {
	return scalar.Op == spirv.OpTypeInt && scalar.Operands[1] != 0
}

func isConversion(def *spirv.Instruction) bool {
	return def != nil && slices.Contains([]spirv.Op{
		spirv.OpConvertFToS, spirv.OpConvertFToU, spirv.OpConvertSToF, spirv.OpSConvert, spirv.OpUConvert, spirv.OpBitcast,
	}, def.Op)
}

// isReshaping reports whether def may widen a scalar to a vector, or cut a vector short.
func isReshaping(def *spirv.Instruction) bool {
	return def != nil && (def.Op == spirv.OpCompositeConstruct || def.Op == spirv.OpCompositeExtract)
}

// unconverted repeats the steps from a marked value to id, but for its conversion.
func (m *mender) unconverted(id, scalar spirv.ID) spirv.ID {
	def := m.x.Def(id)
	switch {
	case isConversion(def):
		return m.unconverted(def.ID(0), scalar)
	case !isReshaping(def):
		return id
	case def.Op == spirv.OpCompositeExtract:
		return m.f.Extract(scalar, m.unconverted(def.ID(0), scalar), def.Operands[1:]...)
	}
	parts := make([]spirv.ID, len(def.Operands))
	for i := range parts {
		parts[i] = m.unconverted(def.ID(i), scalar)
	}
	return m.f.Op(def.Op, m.withScalar(def.Type, scalar), parts...)
}

// withScalar returns a scalar or vector type with other components.
func (m *mender) withScalar(typ, scalar spirv.ID) spirv.ID {
	if def := m.x.Def(typ); def.Op == spirv.OpTypeVector {
		return m.b.Vector(scalar, int(def.Operands[1]))
	}
	return scalar
}
