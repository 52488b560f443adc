package validate

import "github.com/lockstep/lockstep/spirv"

func (v *validator) checkImport() {
	if name, _ := v.inst.StringAt(0); v.x.ExtSet(v.inst.Result) == spirv.SetUnknown {
		v.errorf("the extended instruction set %q is unknown", abridge(name))
	}
}

func (v *validator) checkExtended() {
	set, number := v.x.ExtInst(v.inst)
	if v.op == spirv.OpExtInstWithForwardRefsKHR && !set.NonSemantic() {
		v.errorf("only non-semantic instructions can refer forward")
	}
	info := set.Info(number)
	if info == nil {
		if set == spirv.SetShaderDebugInfo && v.strict {
			v.checkDebugPlace(spirv.DebugOp(number))
		}
		return // a non-semantic instruction, which can have any ids as operands
	}
	v.info, v.args = info, v.args[2:]
	switch set {
	case spirv.SetGLSL:
		v.need("it", info.Capabilities...)
		if v.checkSignature(glslSignature(spirv.GLSLOp(number))); !v.failed {
			v.checkGLSL(spirv.GLSLOp(number))
		}
	case spirv.SetAMDTrinaryMinMax:
		op := spirv.TrinaryOp(number)
		isFloat := op == spirv.TrinaryFMin3AMD || op == spirv.TrinaryFMax3AMD || op == spirv.TrinaryFMid3AMD
		v.checkSignature(signature{pick(isFloat, floats, integers), resultType, resultType, resultType})
	case spirv.SetShaderDebugInfo:
		if v.strict {
			v.checkDebugInfo(spirv.DebugOp(number))
		}
	case spirv.SetDebugPrintf:
		if v.opOf(v.id(0)) != spirv.OpString {
			v.errorf("%v must be an OpString", v.operand(0))
		}
	case spirv.SetDebugBreak:
	default:
		v.unchecked("the operand types of " + set.String() + " instructions")
	}
}

// checkGLSL checks what the signatures of GLSL.std.450 cannot say.
func (v *validator) checkGLSL(op spirv.GLSLOp) {
	x := v.arg(0)
	switch op {
	case spirv.GLSLIMix:
		v.errorf("the instruction is reserved")
	case spirv.GLSLDeterminant, spirv.GLSLMatrixInverse:
		if x.count != x.elem.count {
			v.errorf("%v has type %v, but must be square", v.operand(0), x)
		}
	case spirv.GLSLModf:
		if v.wantWritable(1).elem != x {
			v.errorf("%v must point to the result type, %v", v.operand(1), x)
		}
	case spirv.GLSLFrexp:
		v.checkExponent(x, v.wantWritable(1).elem)
	case spirv.GLSLModfStruct:
		v.checkWideResult()
	case spirv.GLSLFrexpStruct:
		significand, exponent := v.pair()
		v.wantType(0, significand, "the type of the result's first member")
		v.checkExponent(x, exponent)
	case spirv.GLSLInterpolateAtCentroid, spirv.GLSLInterpolateAtSample, spirv.GLSLInterpolateAtOffset:
		if x.class != spirv.StorageClassInput || x.elem != v.result {
			v.errorf("%v must be an Input pointer to the result type", v.operand(0))
		}
	}
}

func (v *validator) checkExponent(x, exponent *typ) {
	want := integers | bits32 | pick(v.x.HasExtension("SPV_AMD_gpu_shader_int16"), bits16, 0)
	if !exponent.is(want) || exponent.count != x.count {
		v.errorf("the exponent has type %v, but must be %v with as many components as %v", exponent, want, x)
	}
}
