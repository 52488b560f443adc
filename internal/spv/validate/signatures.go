package validate

import "github.com/lockstep/lockstep/spirv"

// signatureOf returns the signature of an instruction whose types follow a
// regular rule. Some have a further rule in checkInstruction.
func signatureOf(op spirv.Op) (s signature, ok bool) {
	const (
		same     = resultType
		sameSize = integers | cooperative | resultCount | resultWidth
		index    = integer | scalar
		truth    = boolean | scalar
		column   = float | vector | resultComponent
		grid     = float | matrix | resultComponent
	)
	switch op {
	case spirv.OpFNegate, spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv:
		s = signature{floats | cooperative, same, same}
	case spirv.OpFRem, spirv.OpFMod, spirv.OpFmaKHR:
		s = signature{floats, same, same, same}
	case spirv.OpSNegate, spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpSDiv:
		s = signature{integers | cooperative, sameSize, sameSize}
	case spirv.OpSRem, spirv.OpSMod, spirv.OpBitwiseOr, spirv.OpBitwiseXor, spirv.OpBitwiseAnd, spirv.OpNot:
		s = signature{integers, sameSize, sameSize}
	case spirv.OpUDiv:
		s = signature{unsigneds | cooperative, same, same}
	case spirv.OpUMod:
		s = signature{unsigneds, same, same}
	case spirv.OpIAddCarry, spirv.OpISubBorrow, spirv.OpUMulExtended:
		s = signature{0, unsigneds, firstType}
	case spirv.OpSMulExtended:
		s = signature{0, integers, firstType}
	case spirv.OpDot:
		s = signature{float | scalar, column, firstType}
	case spirv.OpVectorTimesScalar:
		s = signature{float | vector, same, scalar | resultComponent}
	case spirv.OpMatrixTimesScalar:
		s = signature{matrix | cooperative, same, scalar | resultComponent}
	case spirv.OpVectorTimesMatrix:
		s = signature{float | vector, column, grid}
	case spirv.OpMatrixTimesVector:
		s = signature{float | vector, grid, column}
	case spirv.OpMatrixTimesMatrix, spirv.OpTranspose:
		s = signature{float | matrix, grid, grid}
	case spirv.OpOuterProduct:
		s = signature{float | matrix, column, column}
	case spirv.OpSDot, spirv.OpSUDot:
		s = signature{index, integers, integers | firstWidth}
	case spirv.OpUDot:
		s = signature{unsigned | scalar, integers, integers | firstWidth}
	case spirv.OpSDotAccSat, spirv.OpSUDotAccSat:
		s = signature{index, integers, integers | firstWidth, same}
	case spirv.OpUDotAccSat:
		s = signature{unsigned | scalar, integers, integers | firstWidth, same}

	case spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic:
		s = signature{integers, sameSize, integers | resultCount}
	case spirv.OpBitFieldInsert:
		s = signature{integers, same, same, index, index}
	case spirv.OpBitFieldSExtract, spirv.OpBitFieldUExtract, spirv.OpBitReverse:
		s = signature{integers, same, index, index}
	case spirv.OpBitCount, spirv.OpSatConvertSToU, spirv.OpSatConvertUToS:
		s = signature{integers, integers | resultCount}

	case spirv.OpAny, spirv.OpAll:
		s = signature{truth, boolean | vector}
	case spirv.OpLogicalEqual, spirv.OpLogicalNotEqual, spirv.OpLogicalOr, spirv.OpLogicalAnd, spirv.OpLogicalNot:
		s = signature{booleans, same, same}
	case spirv.OpIEqual, spirv.OpINotEqual, spirv.OpUGreaterThan, spirv.OpSGreaterThan, spirv.OpUGreaterThanEqual,
		spirv.OpSGreaterThanEqual, spirv.OpULessThan, spirv.OpSLessThan, spirv.OpULessThanEqual, spirv.OpSLessThanEqual:
		s = signature{booleans, integers | resultCount, integers | resultCount | firstWidth}
	case spirv.OpIsNan, spirv.OpIsInf, spirv.OpIsFinite, spirv.OpIsNormal, spirv.OpSignBitSet,
		spirv.OpLessOrGreater, spirv.OpOrdered, spirv.OpUnordered,
		spirv.OpFOrdEqual, spirv.OpFUnordEqual, spirv.OpFOrdNotEqual, spirv.OpFUnordNotEqual,
		spirv.OpFOrdLessThan, spirv.OpFUnordLessThan, spirv.OpFOrdGreaterThan, spirv.OpFUnordGreaterThan,
		spirv.OpFOrdLessThanEqual, spirv.OpFUnordLessThanEqual, spirv.OpFOrdGreaterThanEqual, spirv.OpFUnordGreaterThanEqual:
		s = signature{booleans, floats | resultCount, firstType}
	case spirv.OpSelect:
		s = signature{0, booleans, same, same}

	case spirv.OpConvertFToU:
		s = conversion(unsigneds, floats)
	case spirv.OpConvertFToS:
		s = conversion(integers, floats)
	case spirv.OpConvertSToF, spirv.OpConvertUToF:
		s = conversion(floats, integers)
	case spirv.OpUConvert:
		s = conversion(unsigneds, integers)
	case spirv.OpSConvert:
		s = conversion(integers, integers)
	case spirv.OpFConvert:
		s = conversion(floats, floats)
	case spirv.OpQuantizeToF16, spirv.OpDPdx, spirv.OpDPdy, spirv.OpFwidth, spirv.OpDPdxFine, spirv.OpDPdyFine,
		spirv.OpFwidthFine, spirv.OpDPdxCoarse, spirv.OpDPdyCoarse, spirv.OpFwidthCoarse:
		s = signature{floats | bits32, same}

	case spirv.OpVectorExtractDynamic:
		s = signature{scalar, vector | resultComponent, index}
	case spirv.OpVectorInsertDynamic:
		s = signature{vector, same, scalar | resultComponent, index}
	case spirv.OpVectorShuffle:
		s = signature{vector, vector | resultComponent, vector | resultComponent}
	case spirv.OpCopyObject:
		s = signature{0, same}

	case spirv.OpConstantTrue, spirv.OpConstantFalse, spirv.OpSpecConstantTrue, spirv.OpSpecConstantFalse, spirv.OpIsHelperInvocationEXT:
		s = signature{truth}
	case spirv.OpAssumeTrueKHR:
		s = signature{0, truth}
	case spirv.OpExpectKHR:
		s = signature{integers | boolean, same, same}
	case spirv.OpImageSparseTexelsResident:
		s = signature{truth, index}
	default:
		if s, ok = subgroupSignature(op); !ok {
			return rayQuerySignature(op)
		}
	}
	return s, true
}

func conversion(to, from pattern) signature {
	return signature{to | cooperative, from | cooperative | resultCount}
}

// subgroupSignature is signatureOf for the instructions that exchange values
// between invocations. The operands that it skips are a scope and a group operation.
func subgroupSignature(op spirv.Op) (s signature, ok bool) {
	const (
		same  = resultType
		truth = boolean | scalar
		lane  = unsigned | scalar
	)
	switch op {
	case spirv.OpGroupNonUniformElect, spirv.OpGroupNonUniformAll, spirv.OpGroupNonUniformAny, spirv.OpGroupAll, spirv.OpGroupAny:
		s = signature{truth, 0, truth}
	case spirv.OpGroupNonUniformAllEqual:
		s = signature{truth, 0, plain}
	case spirv.OpGroupNonUniformBroadcast, spirv.OpGroupNonUniformBroadcastFirst, spirv.OpGroupNonUniformQuadBroadcast,
		spirv.OpGroupNonUniformShuffle, spirv.OpGroupNonUniformShuffleXor, spirv.OpGroupNonUniformShuffleUp,
		spirv.OpGroupNonUniformShuffleDown, spirv.OpGroupNonUniformRotateKHR:
		s = signature{plain, 0, same, lane, lane | constant}
	case spirv.OpGroupNonUniformQuadSwap:
		s = signature{plain, 0, same, lane | constant}
	case spirv.OpGroupNonUniformBallot:
		s = signature{ballot, 0, truth}
	case spirv.OpGroupNonUniformInverseBallot, spirv.OpGroupNonUniformBallotBitExtract:
		s = signature{truth, 0, ballot, lane}
	case spirv.OpGroupNonUniformBallotBitCount:
		s = signature{lane, 0, 0, ballot}
	case spirv.OpGroupNonUniformBallotFindLSB, spirv.OpGroupNonUniformBallotFindMSB:
		s = signature{lane, 0, ballot}
	case spirv.OpGroupNonUniformIAdd, spirv.OpGroupNonUniformIMul, spirv.OpGroupNonUniformSMin, spirv.OpGroupNonUniformSMax,
		spirv.OpGroupNonUniformBitwiseAnd, spirv.OpGroupNonUniformBitwiseOr, spirv.OpGroupNonUniformBitwiseXor,
		spirv.OpGroupIAdd, spirv.OpGroupSMin, spirv.OpGroupSMax, spirv.OpGroupUMin, spirv.OpGroupUMax,
		spirv.OpGroupIAddNonUniformAMD, spirv.OpGroupSMinNonUniformAMD, spirv.OpGroupSMaxNonUniformAMD,
		spirv.OpGroupUMinNonUniformAMD, spirv.OpGroupUMaxNonUniformAMD:
		s = signature{integers, 0, 0, same}
	case spirv.OpGroupNonUniformUMin, spirv.OpGroupNonUniformUMax:
		s = signature{unsigneds, 0, 0, same}
	case spirv.OpGroupNonUniformFAdd, spirv.OpGroupNonUniformFMul, spirv.OpGroupNonUniformFMin, spirv.OpGroupNonUniformFMax,
		spirv.OpGroupFAdd, spirv.OpGroupFMin, spirv.OpGroupFMax,
		spirv.OpGroupFAddNonUniformAMD, spirv.OpGroupFMinNonUniformAMD, spirv.OpGroupFMaxNonUniformAMD:
		s = signature{floats, 0, 0, same}
	case spirv.OpGroupNonUniformLogicalAnd, spirv.OpGroupNonUniformLogicalOr, spirv.OpGroupNonUniformLogicalXor:
		s = signature{booleans, 0, 0, same}
	case spirv.OpGroupBroadcast:
		s = signature{plain, 0, same, integers}
	case spirv.OpGroupNonUniformQuadAllKHR, spirv.OpGroupNonUniformQuadAnyKHR, spirv.OpSubgroupAllKHR, spirv.OpSubgroupAnyKHR:
		s = signature{truth, truth}
	case spirv.OpSubgroupAllEqualKHR:
		s = signature{truth, plain}
	case spirv.OpSubgroupBallotKHR:
		s = signature{integer | vector | four | bits32, truth}
	case spirv.OpSubgroupFirstInvocationKHR, spirv.OpSubgroupReadInvocationKHR:
		s = signature{plain, same, integer | scalar}
	case spirv.OpGroupNonUniformPartitionEXT:
		s = signature{ballot, plain}
	default:
		return s, false
	}
	return s, true
}

// glslSignature returns the signature of an instruction of GLSL.std.450.
func glslSignature(op spirv.GLSLOp) signature {
	const (
		same     = resultType
		sameSize = integers | resultCount | resultWidth
	)
	switch op {
	case spirv.GLSLRadians, spirv.GLSLDegrees, spirv.GLSLSin, spirv.GLSLCos, spirv.GLSLTan, spirv.GLSLAsin, spirv.GLSLAcos,
		spirv.GLSLAtan, spirv.GLSLSinh, spirv.GLSLCosh, spirv.GLSLTanh, spirv.GLSLAsinh, spirv.GLSLAcosh, spirv.GLSLAtanh,
		spirv.GLSLAtan2, spirv.GLSLPow, spirv.GLSLExp, spirv.GLSLLog, spirv.GLSLExp2, spirv.GLSLLog2:
		return signature{floats | bits16 | bits32, same, same}
	case spirv.GLSLSAbs, spirv.GLSLSSign, spirv.GLSLUMin, spirv.GLSLSMin, spirv.GLSLUMax, spirv.GLSLSMax,
		spirv.GLSLUClamp, spirv.GLSLSClamp, spirv.GLSLFindILsb, spirv.GLSLIMix:
		return signature{integers, sameSize, sameSize, sameSize}
	case spirv.GLSLFindSMsb, spirv.GLSLFindUMsb:
		return signature{integers | bits32, sameSize}
	case spirv.GLSLDeterminant:
		return signature{float | scalar, matrix | resultComponent}
	case spirv.GLSLMatrixInverse:
		return signature{matrix, same}
	case spirv.GLSLModf, spirv.GLSLFrexp:
		return signature{floats, same}
	case spirv.GLSLModfStruct, spirv.GLSLFrexpStruct:
		return signature{0, floats}
	case spirv.GLSLLdexp:
		return signature{floats, same, integers | resultCount}
	case spirv.GLSLPackSnorm4x8, spirv.GLSLPackUnorm4x8:
		return signature{int32Scalar, float | vector | four | bits32}
	case spirv.GLSLPackSnorm2x16, spirv.GLSLPackUnorm2x16, spirv.GLSLPackHalf2x16:
		return signature{int32Scalar, float | vector | two | bits32}
	case spirv.GLSLPackDouble2x32:
		return signature{float | scalar | bits64, integer | vector | two | bits32}
	case spirv.GLSLUnpackSnorm4x8, spirv.GLSLUnpackUnorm4x8:
		return signature{float | vector | four | bits32, int32Scalar}
	case spirv.GLSLUnpackSnorm2x16, spirv.GLSLUnpackUnorm2x16, spirv.GLSLUnpackHalf2x16:
		return signature{float | vector | two | bits32, int32Scalar}
	case spirv.GLSLUnpackDouble2x32:
		return signature{integer | vector | two | bits32, float | scalar | bits64}
	case spirv.GLSLLength, spirv.GLSLDistance:
		return signature{float | scalar, floats | resultComponent, firstType}
	case spirv.GLSLCross:
		return signature{float | vector | three, same, same}
	case spirv.GLSLRefract:
		return signature{floats, same, same, float | scalar}
	case spirv.GLSLInterpolateAtCentroid, spirv.GLSLInterpolateAtSample:
		return signature{floats | bits32, 0, int32Scalar}
	case spirv.GLSLInterpolateAtOffset:
		return signature{floats | bits32, 0, float | vector | two | bits32}
	}
	return signature{floats, same, same, same}
}
