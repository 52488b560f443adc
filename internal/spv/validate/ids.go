package validate

import "github.com/lockstep/lockstep/spirv"

// role is what an id operand must name.
type role uint8

const (
	valueRole   role = iota // a value defined earlier
	labelRole               // a block of the same function
	earlierRole             // anything defined earlier; the instruction's own rule says what
	anyRole                 // anything, earlier or later
	typeRole                // a type defined earlier, or a pointer type announced earlier
)

// firstVendorOp is where the opcodes of extensions begin.
const firstVendorOp = 4096

// checkOperands checks that each id names the right kind of thing and that
// each opcode and enumerant is enabled, and records which ids each instruction uses.
func (v *validator) checkOperands() {
	v.uses = make([]int32, 0, 2*len(v.all))
	for place := range v.all {
		v.visit(place)
		if v.info.HasType && (v.result == v.none || v.x.Place(v.inst.Type) > place) {
			v.haltf("the result type %v is not a type that is declared earlier", v.inst.Type)
		}
		v.checkOpcodeEnabled()
		v.checkEachOperand()
		v.nodes[place+1].uses = int32(len(v.uses))
		if v.op == spirv.OpTypeForwardPointer && v.opOf(v.id(0)) == spirv.OpTypePointer {
			v.nodeOf(v.id(0)).flags |= isForwardable
		}
	}
}

func (v *validator) checkEachOperand() {
	if v.inst.OnlyIDs() {
		for i, id := range v.args {
			v.checkUse(i, spirv.ID(id))
		}
		return
	}
	for o := range v.inst.Walk(v.x) {
		if o.Kind.IsID() {
			v.checkUse(o.Index, o.ID())
		} else if o.Kind.IsEnum() {
			v.checkEnumerantsEnabled(o)
		}
	}
}

func (v *validator) checkUse(i int, id spirv.ID) {
	place := v.x.Place(id)
	if place < 0 {
		v.brokenf("%v is not defined", id)
		return
	}
	v.uses = append(v.uses, int32(place))
	def, user, role := &v.nodes[place], &v.nodes[v.place], v.roleOf(i)
	switch {
	case role == labelRole:
		if v.all[place].Op != spirv.OpLabel || def.function != user.function {
			v.brokenf("%v is not the label of a block in this function", id)
		}
	case place >= v.place && role != anyRole && (role != typeRole || def.flags&isForwardable == 0):
		v.brokenf("%v is used before it is defined", id)
	case def.function != 0 && user.function != 0 && def.function != user.function:
		v.brokenf("%v belongs to another function", id)
	case role == typeRole && def.flags&isType == 0:
		v.brokenf("%v is not a type", id)
	case role == valueRole && def.flags&isValue == 0:
		v.brokenf("%v is not a value: it is the result of %v", id, v.all[place].Op)
	case def.flags&isNonSemantic != 0 && user.flags&isNonSemantic == 0 && user.function != 0:
		v.brokenf("%v is non-semantic, so only non-semantic instructions can use it", id)
	}
}

// brokenf reports a bad id. Inside a block the other instructions can still be
// checked; anywhere else too much depends on it.
func (v *validator) brokenf(format string, args ...any) {
	v.errorf(format, args...)
	n := &v.nodes[v.place]
	n.flags |= isUnchecked
	if class := v.info.Class; n.block == 0 && class != spirv.ClassDebug || class == spirv.ClassControlFlow {
		v.halted = true
	}
}

// roleOf returns the role of the id at word i of the current instruction's operands.
func (v *validator) roleOf(i int) role {
	switch v.op {
	case spirv.OpBranch, spirv.OpSelectionMerge, spirv.OpLoopMerge:
		return labelRole
	case spirv.OpBranchConditional, spirv.OpSwitch:
		return pick(i == 0, valueRole, labelRole)
	case spirv.OpPhi:
		return pick(i%2 == 0, anyRole, labelRole)
	case spirv.OpFunctionCall:
		return pick(i == 0, anyRole, valueRole)
	case spirv.OpGroupDecorate, spirv.OpGroupMemberDecorate:
		return pick(i == 0, earlierRole, anyRole)
	case spirv.OpExtInst:
		return v.extendedRole(i)
	case spirv.OpName, spirv.OpMemberName, spirv.OpTypeForwardPointer, spirv.OpExtInstWithForwardRefsKHR,
		spirv.OpConstantFunctionPointerINTEL, spirv.OpCooperativeMatrixPerElementOpNV, spirv.OpCooperativeMatrixReduceNV,
		spirv.OpCooperativeMatrixLoadTensorNV:
		return anyRole
	case spirv.OpTypeVector, spirv.OpTypeMatrix, spirv.OpTypeImage, spirv.OpTypeSampledImage, spirv.OpTypeRuntimeArray,
		spirv.OpTypeStruct, spirv.OpTypePointer, spirv.OpTypeFunction, spirv.OpFunction, spirv.OpCooperativeMatrixLengthKHR:
		return typeRole
	case spirv.OpTypeArray, spirv.OpTypeVectorIdEXT, spirv.OpTypeCooperativeMatrixKHR, spirv.OpUntypedAccessChainKHR, spirv.OpUntypedInBoundsAccessChainKHR,
		spirv.OpUntypedPtrAccessChainKHR, spirv.OpUntypedInBoundsPtrAccessChainKHR, spirv.OpUntypedArrayLengthKHR:
		return pick(i == 0, typeRole, valueRole)
	case spirv.OpUntypedVariableKHR:
		return pick(i == 1, typeRole, valueRole)
	case spirv.OpSpecConstantOp, spirv.OpSizeOf, spirv.OpLine, spirv.OpSource:
		return earlierRole
	}
	switch v.info.Class {
	case spirv.ClassAnnotation, spirv.ClassModeSetting, spirv.ClassDeviceSideEnqueue:
		return anyRole
	}
	return pick(v.op < firstVendorOp, valueRole, earlierRole)
}

func (v *validator) extendedRole(i int) role {
	switch {
	case v.nodes[v.place].flags&isNonSemantic == 0:
		return pick(i == 0, earlierRole, valueRole)
	case !v.strict || isLegacyDebugSet(v.x.ExtSet(v.id(0))):
		return anyRole
	}
	return earlierRole
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
