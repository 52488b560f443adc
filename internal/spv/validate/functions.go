package validate

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/spirv"
)

// functionType returns the type that f names as its own, which may be no function type.
func (v *validator) functionType(f *spirv.Function) *typ { return v.declared(f.Def.ID(1)) }

func (v *validator) checkFunction() {
	f := v.x.Function(v.inst.Result)
	t := v.functionType(f)
	if t.op != spirv.OpTypeFunction {
		v.errorf("%v must be an OpTypeFunction", v.operand(1))
		return
	}
	v.wantResultType(t.elem, "the return type of its function type")
	switch n := len(f.Parameters); {
	case n > t.arity():
		v.errorf("it has %d parameters, but its type %v has %d", n, t, t.arity())
		return
	case n < t.arity():
		// The specification asks for every one (OpFunction). But parameters take the
		// arguments in order (OpFunctionParameter), and the body cannot name the rest.
		v.tolerate(0, "it has %d parameters, but its type %v has %d; the other arguments are ignored", n, t, t.arity())
	}
	for i, parameter := range f.Parameters {
		if want := v.member(t, i+1); parameter.Type != want.id {
			v.errorf("the parameter %v has type %v, but its function type says %v", parameter.Result, parameter.Type, want)
		}
	}
	if imported := v.isImported(v.inst.Result); imported != (len(f.Blocks) == 0) {
		v.errorf("a function has either a body or Import linkage")
	} else if imported && !v.strict {
		v.errorf("%v is imported, so the module must be linked before it can run", v.inst.Result)
	}
	if len(f.Blocks) > 0 && len(f.Blocks[0].Body) > limits.LocalVariables && isVariable(f.Blocks[0].Body[limits.LocalVariables].Op) {
		v.limit("the number of local variables", limits.LocalVariables+1, limits.LocalVariables)
	}
}

func (v *validator) isImported(id spirv.ID) bool {
	for _, d := range v.x.Decorations(id) {
		if d.Kind == spirv.DecorationLinkageAttributes {
			return spirv.LinkageType(d.Operands[len(d.Operands)-1]) == spirv.LinkageTypeImport
		}
	}
	return false
}

func (v *validator) checkCall() {
	callee := v.x.Function(v.id(0))
	if callee == nil {
		v.errorf("%v is not a function", v.id(0))
		return
	}
	v.wantResultType(v.declared(callee.Def.Type), "the function's return type")
	signature := v.functionType(callee)
	if signature.op != spirv.OpTypeFunction {
		return // the fault is the callee's
	}
	if len(v.args)-1 != signature.arity() {
		v.errorf("%v takes %d arguments, not %d", v.id(0), signature.arity(), len(v.args)-1)
		return
	}
	for i := 1; i < len(v.args); i++ {
		v.wantType(i, v.member(signature, i), "the parameter's type")
		if t := v.arg(i); v.strict && v.isLogicalPointer(t) {
			v.checkPointerArgument(i, t.class)
		}
	}
}

// checkPointerArgument checks that a pointer can be passed (specification 2.16.1).
func (v *validator) checkPointerArgument(i int, class spirv.StorageClass) {
	op := v.opOf(v.id(i))
	switch whole := isVariable(op) || op == spirv.OpFunctionParameter; class {
	case spirv.StorageClassUniformConstant:
	case spirv.StorageClassStorageBuffer:
		v.needVariablePointers("passing a StorageBuffer pointer", class)
	case spirv.StorageClassFunction, spirv.StorageClassPrivate, spirv.StorageClassWorkgroup, spirv.StorageClassAtomicCounter,
		spirv.StorageClassTileImageEXT, spirv.StorageClassShaderRecordBufferKHR:
		if !whole {
			v.needVariablePointers("passing a pointer that is not a variable or a parameter", class)
		}
	default:
		v.errorf("%v is in %v storage, and such pointers cannot be passed", v.operand(i), class)
	}
}

func (v *validator) checkReturn() {
	t := v.declared(v.x.Functions[v.nodes[v.place].function-1].Def.Type)
	switch {
	case t.op == spirv.OpTypeVoid && v.op == spirv.OpReturnValue:
		v.errorf("the function returns no value")
	case v.op == spirv.OpReturnValue:
		v.wantType(0, t, "the function's return type")
	case t.op != spirv.OpTypeVoid:
		v.errorf("the function must return a value of type %v", t)
	}
}

// checkPhi checks a phi's values. Its parents are checked with the control flow.
func (v *validator) checkPhi() {
	v.checkHasValues()
	if v.strict && v.result.holds&holdsOpaque != 0 && v.has(spirv.CapabilityShader) {
		v.need("a phi of an image or a sampler", spirv.CapabilityBindlessTextureNV)
	}
	for i := 0; i < len(v.args); i += 2 {
		v.want(i, resultType)
	}
}

func (v *validator) checkConditional() {
	v.want(0, boolean|scalar)
	switch {
	case len(v.args) != 3 && len(v.args) != 5:
		v.errorf("there must be two branch weights, or none")
	case v.strict && v.args[1] == v.args[2] && v.version() >= spirv.Version1_6:
		v.errorf("from SPIR-V 1.6 on, the two targets must differ")
	}
}

func (v *validator) checkSwitch() {
	v.want(0, integer|scalar)
	words := v.x.LiteralWords(v.id(0))
	values := make([]uint64, 0, len(v.args)/2)
	for i := 2; i < len(v.args); i += words + 1 {
		values = append(values, spirv.DecodeNumber(v.args[i:i+words]))
	}
	v.limit("the number of cases", len(values), limits.SwitchCases)
	slices.Sort(values)
	for i := 1; i < len(values); i++ {
		if values[i] == values[i-1] {
			v.errorf("there are two cases for the value %d", values[i])
		}
	}
}

func (v *validator) checkMerge() {
	if !v.strict || v.op != spirv.OpLoopMerge {
		return
	}
	control := spirv.LoopControl(v.args[2])
	const unrolling = spirv.LoopControlUnroll | spirv.LoopControlPeelCount | spirv.LoopControlPartialCount
	if control&spirv.LoopControlDontUnroll != 0 && control&unrolling != 0 {
		v.errorf("DontUnroll contradicts %v", control&unrolling)
	}
	const before = spirv.LoopControlDependencyLength | spirv.LoopControlMinIterations | spirv.LoopControlMaxIterations
	if control&spirv.LoopControlIterationMultiple != 0 && v.args[3+bits.OnesCount32(uint32(control&before))] == 0 {
		v.errorf("IterationMultiple must be at least 1")
	}
}
