package validate

import "github.com/lockstep/lockstep/spirv"

// checkNumber checks the unused bits of a narrow literal (specification 2.2.1).
func (v *validator) checkNumber() {
	t := v.result
	if !v.strict || t.width >= 32 {
		return
	}
	unused := 32 - t.width
	want := pick(t.is(signed), uint32(int32(v.args[0]<<unused)>>unused), v.args[0]<<unused>>unused)
	if v.args[0] != want {
		v.errorf("the bits above the value's %d must be %s", t.width, pick(t.is(signed), "copies of its sign", "zero"))
	}
}

func (v *validator) checkNull() {
	if v.result.holds&holdsNoNull != 0 {
		v.errorf("%v has no null value", v.result)
	}
}

func (v *validator) checkHasValues() {
	if t := v.result; t.op == spirv.OpTypeVoid || t.op == spirv.OpTypeFunction || !v.strict && v.op != spirv.OpUndef && t.holds&holdsRuntimeArray != 0 {
		v.errorf("%v has no values", t)
	}
}

func (v *validator) checkConstantComposite() {
	for i := range v.args {
		switch op := v.opOf(v.id(i)); {
		case !op.IsConstant() && op != spirv.OpUndef:
			v.errorf("%v must be a constant or OpUndef", v.operand(i))
		case v.strict && op.IsSpecConstant() && !v.op.IsSpecConstant():
			v.errorf("%v is a specialisation constant, so the composite must be one too", v.operand(i))
		}
	}
	v.checkConstituents(v.op == spirv.OpConstantCompositeReplicateEXT || v.op == spirv.OpSpecConstantCompositeReplicateEXT)
}

// checkSpecConstantOp applies the rules of the operation inside.
func (v *validator) checkSpecConstantOp() {
	op := spirv.Op(v.args[0])
	switch op {
	case spirv.OpConvertFToS, spirv.OpConvertSToF, spirv.OpConvertFToU, spirv.OpConvertUToF, spirv.OpConvertPtrToU,
		spirv.OpConvertUToPtr, spirv.OpGenericCastToPtr, spirv.OpPtrCastToGeneric, spirv.OpBitcast,
		spirv.OpFNegate, spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv, spirv.OpFRem, spirv.OpFMod,
		spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
		v.need(op.String()+" in a specialisation constant", spirv.CapabilityKernel)
	case spirv.OpCooperativeMatrixLengthKHR, spirv.OpCooperativeMatrixLengthNV:
	default:
		for _, place := range v.operandsOf(v.place) {
			if def := &v.all[place]; !def.Op.IsConstant() && def.Op != spirv.OpUndef {
				v.errorf("%v must be a constant or OpUndef", def.Result)
			}
		}
	}
	v.op, v.info, v.args = op, op.Info(), v.args[1:]
	v.checkInstruction()
}
