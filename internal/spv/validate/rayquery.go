package validate

import "github.com/lockstep/lockstep/spirv"

// rayQuerySignature returns the signature of an instruction of SPV_KHR_ray_query,
// whose first operand, the query, has its own rule.
func rayQuerySignature(op spirv.Op) (s signature, ok bool) {
	const intersection = int32Scalar | constant
	switch op {
	case spirv.OpRayQueryInitializeKHR, spirv.OpRayQueryTerminateKHR, spirv.OpRayQueryConfirmIntersectionKHR:
	case spirv.OpRayQueryGenerateIntersectionKHR:
		s = signature{0, 0, float32Scalar}
	case spirv.OpRayQueryProceedKHR, spirv.OpRayQueryGetIntersectionFrontFaceKHR, spirv.OpRayQueryGetIntersectionCandidateAABBOpaqueKHR:
		s = signature{boolean | scalar, 0, intersection}
	case spirv.OpRayQueryGetRayTMinKHR, spirv.OpRayQueryGetIntersectionTKHR:
		s = signature{float32Scalar, 0, intersection}
	case spirv.OpRayQueryGetIntersectionTypeKHR, spirv.OpRayQueryGetRayFlagsKHR, spirv.OpRayQueryGetIntersectionInstanceCustomIndexKHR,
		spirv.OpRayQueryGetIntersectionInstanceIdKHR, spirv.OpRayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR,
		spirv.OpRayQueryGetIntersectionGeometryIndexKHR, spirv.OpRayQueryGetIntersectionPrimitiveIndexKHR:
		s = signature{int32Scalar, 0, intersection}
	case spirv.OpRayQueryGetIntersectionBarycentricsKHR:
		s = signature{float | vector | two | bits32, 0, intersection}
	case spirv.OpRayQueryGetIntersectionObjectRayDirectionKHR, spirv.OpRayQueryGetIntersectionObjectRayOriginKHR,
		spirv.OpRayQueryGetWorldRayDirectionKHR, spirv.OpRayQueryGetWorldRayOriginKHR:
		s = signature{point, 0, intersection}
	case spirv.OpRayQueryGetIntersectionObjectToWorldKHR, spirv.OpRayQueryGetIntersectionWorldToObjectKHR:
		s = signature{float | matrix | bits32, 0, intersection}
	default:
		return s, false
	}
	return s, true
}

const point = float | vector | three | bits32

func (v *validator) checkRayQuery() {
	if v.wantPointer(0).elem.op != spirv.OpTypeRayQueryKHR {
		v.errorf("%v must point to a ray query", v.operand(0))
	}
	if v.result.is(matrix) && shapeOf(v.result) != (shape{rows: 3, columns: 4}) {
		v.errorf("the result must have four columns of three components")
	}
	if v.op == spirv.OpRayQueryInitializeKHR {
		v.wantDeclaredBy(1, spirv.OpTypeAccelerationStructureKHR)
		for i, p := range [...]pattern{int32Scalar, int32Scalar, point, float32Scalar, point, float32Scalar} {
			v.want(2+i, p)
		}
	}
}
