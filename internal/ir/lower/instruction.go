package lower

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// siteAt declares a site for the instruction at place, in the current copy of its function.
func (l *lowerer) siteAt(place int) ir.SiteID {
	site := ir.Site{Position: l.ix.Position(place), Instruction: place}
	if f := l.frame; f != nil && place >= f.Start {
		site.Function, site.Caller = f.name, f.caller
	}
	return l.f.AddSite(site)
}

// statement lowers the instruction at place, which is in a block but does not end it.
func (l *lowerer) statement(place int) {
	in := &l.ix.Module.Instructions[place]
	switch in.Op {
	case spirv.OpNop, spirv.OpLine, spirv.OpNoLine, spirv.OpSelectionMerge, spirv.OpLoopMerge:
		return
	}
	l.place = place
	l.b.Site = l.siteAt(place)
	site, emitted := l.b.Site, len(l.b.Body)
	if l.marking == nil {
		l.values[place] = l.instruction(in)
	} else {
		l.values[place] = l.markedInstruction(in)
	}
	if !l.options.Check && l.marking == nil && len(l.b.Body) == emitted && int(site) == len(l.f.Sites)-1 {
		l.f.Sites, l.b.Site = l.f.Sites[:site], site-1 // nothing refers to it
	}
	l.spend(0)
}

// instruction lowers in, by its class in the grammar.
func (l *lowerer) instruction(in *spirv.Instruction) value {
	t := l.typeOf(in.Type)
	l.require(t)
	if in.Op > spirv.OpTypeCooperativeMatrixKHR && in.Op <= spirv.OpCooperativeMatrixLengthKHR {
		return l.cooperative(t, in)
	} else if t.Kind == types.CooperativeMatrix {
		l.checkTangled(t, in)
	}
	switch in.Op.Class() {
	case spirv.ClassArithmetic, spirv.ClassBit:
		return l.arithmeticInstruction(t, in)
	case spirv.ClassRelationalAndLogical:
		return l.relationalInstruction(t, in)
	case spirv.ClassConversion:
		return l.conversionInstruction(t, in)
	case spirv.ClassComposite:
		return l.compositeInstruction(t, in)
	case spirv.ClassMemory:
		return l.memoryInstruction(t, in)
	case spirv.ClassImage:
		return l.image(in)
	case spirv.ClassAtomic:
		return l.atomic(t, in)
	case spirv.ClassDerivative:
		return l.derivative(t, in)
	case spirv.ClassNonUniform, spirv.ClassGroup:
		return l.subgroup(t, in)
	}
	switch in.Op {
	case spirv.OpUndef:
		return l.constant(in)
	case spirv.OpPhi:
		return l.load(l.phi(l.place))
	case spirv.OpFunctionCall:
		return l.call(in)
	case spirv.OpExtInst, spirv.OpExtInstWithForwardRefsKHR:
		return l.extendedInstruction(in)
	case spirv.OpControlBarrier, spirv.OpMemoryBarrier:
		l.barrier(in)
	case spirv.OpReadClockKHR:
		return l.readClock(t)
	case spirv.OpExpectKHR:
		return l.operand(in, 0)
	case spirv.OpAssumeTrueKHR:
		l.check(diag.UndefinedResult, l.b.Not(l.scalarOperand(in, 0)), "the condition of an OpAssumeTrueKHR is false")
	default:
		return l.unsupported(in)
	}
	return value{}
}

func (l *lowerer) unsupported(in *spirv.Instruction) value {
	l.refuse("%v", in.Op)
	return value{}
}

func (l *lowerer) extendedInstruction(in *spirv.Instruction) value {
	switch set, number := l.ix.ExtInst(in); {
	case set == spirv.SetGLSL:
		return l.glsl(in)
	case set == spirv.SetDebugPrintf:
		l.printf(in)
	case !set.NonSemantic() && set != spirv.SetDebugInfo && set != spirv.SetOpenCLDebugInfo:
		l.refuse("the instruction %s of %v", set.Format(number), set)
	}
	return value{}
}

// unary applies op to each part of in's operand, given the operand's scalar type.
func (l *lowerer) unary(t *typ, in *spirv.Instruction, op func(spirv.Op, *typ, ir.Value) ir.Value) value {
	x := l.operand(in, 0)
	return l.mapParts(t, func(i int) ir.Value { return op(in.Op, x.typ.Scalar(), x.parts[i]) })
}

// binary applies op to each pair of parts, given the first operand's scalar type.
func (l *lowerer) binary(t *typ, in *spirv.Instruction, op func(spirv.Op, *typ, ir.Value, ir.Value) ir.Value) value {
	x, y := l.operand(in, 0), l.operand(in, 1)
	return l.mapParts(t, func(i int) ir.Value { return op(in.Op, x.typ.Scalar(), x.parts[i], y.part(i)) })
}

func (l *lowerer) arithmeticInstruction(t *typ, in *spirv.Instruction) value {
	switch in.Op {
	case spirv.OpSNegate, spirv.OpNot, spirv.OpBitReverse:
		return l.unary(t, in, l.intUnary)
	case spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpBitwiseAnd, spirv.OpBitwiseOr, spirv.OpBitwiseXor:
		return l.binary(t, in, l.intBinary)
	case spirv.OpUDiv, spirv.OpSDiv, spirv.OpUMod, spirv.OpSRem, spirv.OpSMod:
		return l.binary(t, in, l.divide)
	case spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic:
		return l.binary(t, in, l.shift)
	case spirv.OpIAddCarry, spirv.OpISubBorrow, spirv.OpUMulExtended, spirv.OpSMulExtended:
		return l.extended(t, in)
	case spirv.OpBitFieldInsert, spirv.OpBitFieldSExtract, spirv.OpBitFieldUExtract:
		return l.bitField(t, in)
	case spirv.OpBitCount:
		return l.convert(t, in)
	case spirv.OpSDot, spirv.OpUDot, spirv.OpSUDot, spirv.OpSDotAccSat, spirv.OpUDotAccSat, spirv.OpSUDotAccSat:
		return l.intDot(t, in)
	case spirv.OpFNegate:
		return l.unary(t, in, l.floatUnary)
	case spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv, spirv.OpFRem, spirv.OpFMod,
		spirv.OpVectorTimesScalar, spirv.OpMatrixTimesScalar:
		if t.Scalar().Kind == types.Int { // only of a cooperative matrix
			return l.binary(t, in, func(_ spirv.Op, t *typ, x, y ir.Value) ir.Value { return l.intBinary(spirv.OpIMul, t, x, y) })
		}
		return l.binary(t, in, l.floatBinary)
	case spirv.OpFmaKHR:
		x, y, z := l.operand(in, 0), l.operand(in, 1), l.operand(in, 2)
		return l.mapParts(t, func(i int) ir.Value { return l.fma(t, x.parts[i], y.parts[i], z.parts[i]) })
	case spirv.OpDot, spirv.OpOuterProduct, spirv.OpVectorTimesMatrix, spirv.OpMatrixTimesVector, spirv.OpMatrixTimesMatrix:
		return l.product(t, in)
	}
	return l.unsupported(in)
}

func (l *lowerer) relationalInstruction(t *typ, in *spirv.Instruction) value {
	switch op := in.Op; {
	case op == spirv.OpAny:
		return l.newValue(t, l.reduceParts(ir.OpOr, l.operand(in, 0).parts))
	case op == spirv.OpAll:
		return l.newValue(t, l.reduceParts(ir.OpAnd, l.operand(in, 0).parts))
	case op == spirv.OpIsNan || op == spirv.OpIsInf:
		return l.unary(t, in, l.floatUnary)
	case op == spirv.OpLogicalNot:
		return l.unary(t, in, l.intUnary)
	case op == spirv.OpSelect:
		return l.selectValue(t, in)
	case op >= spirv.OpLogicalEqual && op <= spirv.OpLogicalAnd:
		return l.binary(t, in, l.intBinary)
	case op >= spirv.OpIEqual && op <= spirv.OpSLessThanEqual:
		return l.binary(t, in, l.intCompare)
	case op >= spirv.OpFOrdEqual && op <= spirv.OpFUnordGreaterThanEqual:
		return l.binary(t, in, l.floatCompare)
	}
	return l.unsupported(in)
}

func (l *lowerer) conversionInstruction(t *typ, in *spirv.Instruction) value {
	switch in.Op {
	case spirv.OpConvertFToU, spirv.OpConvertFToS, spirv.OpConvertSToF, spirv.OpConvertUToF,
		spirv.OpUConvert, spirv.OpSConvert, spirv.OpFConvert:
		return l.convert(t, in)
	case spirv.OpQuantizeToF16:
		return l.unary(t, in, l.floatUnary)
	case spirv.OpConvertPtrToU, spirv.OpConvertUToPtr:
		return l.convertAddress(t, l.operand(in, 0))
	case spirv.OpBitcast:
		return l.bitcast(t, l.operand(in, 0))
	}
	return l.unsupported(in)
}

func (l *lowerer) compositeInstruction(t *typ, in *spirv.Instruction) value {
	switch in.Op {
	case spirv.OpVectorExtractDynamic:
		return l.extractDynamic(t, in)
	case spirv.OpVectorInsertDynamic:
		return l.insertDynamic(t, in)
	case spirv.OpVectorShuffle:
		return l.shuffle(t, in)
	case spirv.OpCompositeConstruct:
		return l.construct(t, in)
	case spirv.OpCompositeConstructReplicateEXT:
		return l.replicate(t, l.operand(in, 0))
	case spirv.OpCompositeExtract:
		return l.extract(l.operand(in, 0), in.Operands[1:])
	case spirv.OpCompositeInsert:
		return l.flatten(l.insert(l.operand(in, 1), l.operand(in, 0), in.Operands[2:]))
	case spirv.OpCopyObject, spirv.OpCopyLogical:
		return l.retype(t, l.operand(in, 0))
	case spirv.OpTranspose:
		return l.transpose(t, l.operand(in, 0))
	}
	return l.unsupported(in)
}

func (l *lowerer) memoryInstruction(t *typ, in *spirv.Instruction) value {
	switch in.Op {
	case spirv.OpVariable:
		return value{typ: t, ptr: l.declare(in)}
	case spirv.OpLoad:
		return l.loadInstruction(t, in)
	case spirv.OpStore:
		l.storeInstruction(in)
	case spirv.OpCopyMemory, spirv.OpCopyMemorySized:
		l.copyInstruction(in)
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpPtrAccessChain,
		spirv.OpUntypedAccessChainKHR, spirv.OpUntypedInBoundsAccessChainKHR, spirv.OpUntypedPtrAccessChainKHR, spirv.OpUntypedInBoundsPtrAccessChainKHR:
		return l.accessChain(t, in)
	case spirv.OpRawAccessChainNV:
		return l.rawAccessChain(t, in)
	case spirv.OpArrayLength, spirv.OpUntypedArrayLengthKHR:
		return l.arrayLengthOf(t, in)
	case spirv.OpPtrEqual, spirv.OpPtrNotEqual, spirv.OpPtrDiff:
		return l.comparePointers(t, in)
	case spirv.OpImageTexelPointer:
		return l.image(in)
	default:
		return l.unsupported(in)
	}
	return value{}
}
