package validate

import (
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// checkModeTargets checks that execution modes are for entry points, and
// reports whether a constant gives the workgroup size in their stead.
func (v *validator) checkModeTargets() (sized bool) {
	for place := range v.all {
		switch inst := &v.all[place]; inst.Op {
		case spirv.OpExecutionMode, spirv.OpExecutionModeId:
			if !slices.ContainsFunc(v.x.EntryPoints, func(e spirv.EntryPoint) bool { return e.Function == inst.ID(0) }) {
				v.visit(place)
				v.errorf("%v is not an entry point", inst.ID(0))
			}
		case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
			b, found := v.x.Decoration(inst.Result, spirv.DecorationBuiltIn)
			sized = sized || found && spirv.BuiltIn(b) == spirv.BuiltInWorkgroupSize
		}
	}
	return sized
}

// modeKey identifies a mode that an entry point can have only once.
type modeKey struct {
	kind  spirv.ExecutionMode
	width uint32 // or type, for the modes that apply to one kind of float
}

func (e *entryCheck) checkModes(sized bool) {
	seen := map[modeKey]bool{}
	for _, mode := range e.entry.Modes {
		e.visit(mode.Place)
		key := modeKey{kind: mode.Kind}
		if appliesToFloats(mode.Kind) {
			key.width = mode.Operands[0]
		}
		if seen[key] {
			e.errorf("the entry point already has the mode %v", mode.Kind)
		}
		seen[key] = true
		if spirv.KindExecutionMode.Enumerant(uint32(mode.Kind)).TakesIDs() != (e.op == spirv.OpExecutionModeId) && (e.strict || len(mode.Operands) > 0) {
			e.errorf("OpExecutionModeId is for the modes whose operands are ids, and only those")
		} else {
			e.checkMode(mode)
		}
	}
	literal, byID := seen[modeKey{kind: spirv.ExecutionModeLocalSize}], seen[modeKey{kind: spirv.ExecutionModeLocalSizeId}]
	if e.hosted && e.compute() && !sized && !literal && !byID && !seen[modeKey{kind: spirv.ExecutionModeTileShadingRateQCOM}] {
		e.visit(e.entry.Place)
		e.violate(10685, "a compute shader needs a workgroup size: the mode LocalSize or LocalSizeId, or a WorkgroupSize constant")
	}
	for _, mode := range e.entry.Modes {
		switch e.visit(mode.Place); {
		case !sized && (mode.Kind == spirv.ExecutionModeLocalSize || mode.Kind == spirv.ExecutionModeLocalSizeId):
			e.checkLocalSize(mode, seen)
		case e.strict && e.fastMath && mode.Kind == spirv.ExecutionModeSignedZeroInfNanPreserve:
			e.errorf("it cannot go with FPFastMathDefault")
		}
	}
}

func appliesToFloats(mode spirv.ExecutionMode) bool {
	return mode >= spirv.ExecutionModeDenormPreserve && mode <= spirv.ExecutionModeRoundingModeRTZ || mode == spirv.ExecutionModeFPFastMathDefault ||
		mode >= spirv.ExecutionModeRoundingModeRTPINTEL && mode <= spirv.ExecutionModeFloatingPointModeIEEEINTEL
}

func (e *entryCheck) checkMode(mode spirv.Mode) {
	const first = 2 // the word of the mode's first operand
	switch mode.Kind {
	case spirv.ExecutionModeLocalSize, spirv.ExecutionModeLocalSizeId:
		if e.entry.Model < spirv.ExecutionModelGLCompute {
			e.errorf("%v shaders have no workgroups", e.entry.Model)
		}
		if mode.Kind == spirv.ExecutionModeLocalSizeId {
			if e.vulkan && e.opts.Target.APIVersion < 13 && !e.opts.AllowLocalSizeID {
				e.errorf("LocalSizeId needs Vulkan 1.3 or the maintenance4 feature")
			}
			for i := range mode.Operands {
				e.want(first+i, integer|scalar|constant)
			}
		}
	case spirv.ExecutionModeFPFastMathDefault:
		e.fastMath = true
		e.checkFastMathDefault(first)
	case spirv.ExecutionModeDerivativeGroupQuadsKHR, spirv.ExecutionModeDerivativeGroupLinearKHR:
		e.derivatives = true
	case spirv.ExecutionModeMaximallyReconvergesKHR:
		e.reconverges = true
	default:
		if e.strict && e.compute() && isForOtherModels(mode.Kind) {
			e.errorf("%v does not apply to a compute shader", mode.Kind)
		}
	}
}

func isForOtherModels(mode spirv.ExecutionMode) bool {
	switch mode {
	case spirv.ExecutionModeXfb:
		return false
	case spirv.ExecutionModeLocalSizeHintId, spirv.ExecutionModePostDepthCoverage, spirv.ExecutionModeStencilRefReplacingEXT,
		spirv.ExecutionModeRequireFullQuadsKHR, spirv.ExecutionModeOutputLinesEXT, spirv.ExecutionModeOutputTrianglesEXT,
		spirv.ExecutionModeOutputPrimitivesEXT:
		return true
	}
	return mode <= spirv.ExecutionModeContractionOff
}

func (e *entryCheck) checkFastMathDefault(i int) {
	if !e.declared(e.id(i)).is(float | scalar) {
		e.errorf("%v must be a scalar floating-point type", e.id(i))
	}
	value, _ := e.setting(i + 1)
	mode := spirv.FPFastMathMode(value)
	if mode&spirv.FPFastMathModeFast != 0 || mode >= 2*spirv.FPFastMathModeAllowTransform {
		e.errorf("%v is not a valid default", mode)
	}
	e.checkFastMath(mode)
}

func (e *entryCheck) checkLocalSize(mode spirv.Mode, seen map[modeKey]bool) {
	var size [3]uint32
	for i, operand := range mode.Operands {
		if size[i] = operand; mode.Kind == spirv.ExecutionModeLocalSizeId {
			n, known := e.integer(spirv.ID(operand))
			if !known {
				return
			}
			size[i] = uint32(n)
		}
	}
	switch {
	case slices.Contains(size[:], 0):
		e.errorf("the workgroup size cannot be zero")
	case seen[modeKey{kind: spirv.ExecutionModeDerivativeGroupQuadsKHR}] && (size[0]|size[1])%2 != 0:
		e.violate(10151, "with DerivativeGroupQuadsKHR, the workgroup's width and height must be even")
	case seen[modeKey{kind: spirv.ExecutionModeDerivativeGroupLinearKHR}] && size[0]*size[1]*size[2]%4 != 0:
		e.violate(10152, "with DerivativeGroupLinearKHR, the workgroup's size must be a multiple of 4")
	}
}
