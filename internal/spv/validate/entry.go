package validate

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/spirv"
)

// summary is what entry points need to know of a function that they reach.
// Places are zero where there is none.
type summary struct {
	calls, variables []int32 // the places of one call to each callee, and of the global variables that it uses
	fragmentOnly     int32   // an instruction that only fragment or ray shaders can have
	derivative       int32   // one that needs neighbouring invocations
	uncontracted     int32   // one decorated NoContraction
	irregular        int32   // see flow.irregularJoin
	visitedBy        int32   // one more than the last entry point to reach it
	active           bool    // it is being visited, so a call to it is recursion
}

// summarize fills in a function's summary. seenIn holds, by place, one more
// than the last function to use the id there.
func (v *validator) summarize(index int, seenIn []int32) {
	f, s := &v.x.Functions[index], &v.summaries[index]
	for place := f.Start; place < f.End; place++ {
		if v.nodes[place].flags&(isNonSemantic|isUnchecked) != 0 {
			continue
		}
		for _, def := range v.operandsOf(place) {
			if seenIn[def] == int32(index+1) || v.nodes[def].function != 0 {
				continue
			}
			seenIn[def] = int32(index + 1)
			if op := v.all[def].Op; isVariable(op) {
				s.variables = append(s.variables, def)
			} else if op == spirv.OpFunction && v.all[place].Op == spirv.OpFunctionCall {
				s.calls = append(s.calls, int32(place))
			}
		}
		switch inst := &v.all[place]; {
		case v.isForOtherStages(inst):
			s.fragmentOnly = int32(place)
		case inst.Op.Class() == spirv.ClassDerivative || inst.Op == spirv.OpImageQueryLod || accessOf(inst.Op)&implicitLod != 0:
			s.derivative = int32(place)
		case v.strict && v.has(spirv.CapabilityFloatControls2) && v.x.HasDecoration(inst.Result, spirv.DecorationNoContraction):
			s.uncontracted = int32(place)
		}
	}
}

func (v *validator) isForOtherStages(inst *spirv.Instruction) bool {
	switch inst.Op {
	case spirv.OpKill, spirv.OpTerminateInvocation, spirv.OpDemoteToHelperInvocation, spirv.OpIsHelperInvocationEXT,
		spirv.OpBeginInvocationInterlockEXT, spirv.OpEndInvocationInterlockEXT,
		spirv.OpEmitVertex, spirv.OpEndPrimitive, spirv.OpEmitStreamVertex, spirv.OpEndStreamPrimitive,
		spirv.OpEmitMeshTasksEXT, spirv.OpSetMeshOutputsEXT, spirv.OpTraceRayKHR, spirv.OpExecuteCallableKHR,
		spirv.OpReportIntersectionKHR, spirv.OpIgnoreIntersectionKHR, spirv.OpTerminateRayKHR:
		return true
	case spirv.OpImageRead:
		t := v.typeOf(inst.ID(0))
		return t.op == spirv.OpTypeImage && imageOf(t).dim == spirv.DimSubpassData
	}
	set, number := v.x.ExtInst(inst)
	return set == spirv.SetGLSL && spirv.GLSLOp(number) >= spirv.GLSLInterpolateAtCentroid && spirv.GLSLOp(number) <= spirv.GLSLInterpolateAtOffset
}

// entryCheck is the state of checking one entry point.
type entryCheck struct {
	*validator
	entry  *spirv.EntryPoint
	number int32   // one more than its index
	marks  []int32 // by place: number if the interface lists the variable there, -number once it has been seen in use
	used   []int32 // the places of the global variables that it uses

	derivatives, reconverges, fastMath bool // what its execution modes ask for
}

func (v *validator) checkEntryPoints() {
	entries := v.x.EntryPoints
	if len(entries) == 0 && !v.has(spirv.CapabilityLinkage) {
		v.moduleErrorf("the module has no OpEntryPoint, which it needs unless it has the Linkage capability")
	}
	if len(entries) > limits.EntryPoints {
		v.visit(entries[limits.EntryPoints].Place)
		v.limit("the number of entry points", len(entries), limits.EntryPoints)
		return
	}
	marks := make([]int32, len(v.all))
	for i := range v.x.Functions {
		v.summarize(i, marks)
	}
	for _, entry := range entries {
		if v.strict && marks[v.x.Place(entry.Function)] != 0 {
			v.visit(entry.Place)
			v.errorf("%v is an entry point, so it cannot also be called", entry.Function)
		}
	}
	clear(marks)
	sized := v.checkModeTargets()
	for i := range entries {
		e := entryCheck{validator: v, entry: &entries[i], number: int32(i + 1), marks: marks}
		if e.checkDeclaration(entries[:i]) {
			e.checkModes(sized)
			e.checkInterface()
			e.walk(v.x.FunctionIndex(e.entry.Function))
			e.checkVariables()
		}
	}
}

func (e *entryCheck) compute() bool { return e.entry.Model == spirv.ExecutionModelGLCompute }

// takesArguments goes by the function's type, since it may declare fewer parameters.
func (v *validator) takesArguments(f *spirv.Function) bool {
	t := v.functionType(f)
	return t.op == spirv.OpTypeFunction && t.arity() > 0
}

func (e *entryCheck) checkDeclaration(earlier []spirv.EntryPoint) bool {
	e.visit(e.entry.Place)
	f := e.x.Function(e.entry.Function)
	switch {
	case f == nil:
		e.errorf("%v is not a function", e.entry.Function)
	case e.declared(f.Def.Type).op != spirv.OpTypeVoid || e.takesArguments(f) && e.entry.Model != spirv.ExecutionModelKernel:
		e.violate(4633, "an entry point returns void and has no parameters")
	case slices.ContainsFunc(earlier, func(other spirv.EntryPoint) bool { return other.Model == e.entry.Model && other.Name == e.entry.Name }):
		e.errorf("there is already a %v entry point named %q", e.entry.Model, abridge(e.entry.Name))
	case e.strict && e.x.HasDecoration(e.entry.Function, spirv.DecorationLinkageAttributes):
		e.errorf("an entry point cannot have linkage")
	case !e.compute():
		e.unchecked("the rules of the " + e.entry.Model.String() + " stage: its built-ins, interface, execution modes and the instructions that it allows")
	}
	return f != nil
}

func (e *entryCheck) checkInterface() {
	e.visit(e.entry.Place)
	var builtIns []uint32
	for _, id := range e.entry.Interface {
		place := e.x.Place(id)
		switch {
		case !isVariable(e.all[place].Op) || e.nodes[place].function != 0:
			e.errorf("%v is in the interface, but is not a global variable", id)
		case e.marks[place] == e.number:
			if e.strict && e.version() >= spirv.Version1_4 {
				e.errorf("%v is in the interface twice", id)
			}
		case e.vulkan && e.nodes[place].typ.class == spirv.StorageClassInput:
			if b, found := e.x.Decoration(id, spirv.DecorationBuiltIn); found && slices.Contains(builtIns, b) {
				e.violate(9658, "two variables in the interface are the built-in %v", spirv.BuiltIn(b))
			} else if found {
				builtIns = append(builtIns, b)
			}
		}
		e.marks[place] = e.number
	}
}

// walk visits the functions that the entry point reaches, depth first and
// without recursing, since calls can nest as deep as there are functions.
func (e *entryCheck) walk(root int) {
	type frame struct {
		*summary
		next int
	}
	stack := []frame{{summary: e.enter(root)}}
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if top.next == len(top.calls) {
			top.active, stack = false, stack[:len(stack)-1]
			continue
		}
		call := int(top.calls[top.next])
		top.next++
		switch callee := e.x.FunctionIndex(e.all[call].ID(0)); {
		case e.summaries[callee].active && e.hosted:
			e.visit(call)
			e.violate(4634, "the call is recursive, which shaders cannot be")
		case e.summaries[callee].visitedBy != e.number:
			stack = append(stack, frame{summary: e.enter(callee)})
		}
	}
}

func (e *entryCheck) enter(function int) *summary {
	s := &e.summaries[function]
	s.visitedBy, s.active = e.number, true
	e.forbid(s.fragmentOnly, e.compute(), "a compute shader cannot have this instruction")
	e.forbid(s.derivative, e.compute() && !e.derivatives,
		"in a compute shader it needs the execution mode DerivativeGroupQuadsKHR or DerivativeGroupLinearKHR")
	e.forbid(s.irregular, e.reconverges,
		"under MaximallyReconvergesKHR, a branch's targets must differ, and paths can join only at loop headers, merge blocks, continue targets and cases")
	e.forbid(s.uncontracted, e.fastMath, "under FPFastMathDefault, it cannot be decorated NoContraction")
	for _, place := range s.variables {
		if e.marks[place] == -e.number {
			continue
		}
		class := e.nodes[place].typ.class
		if e.marks[place] != e.number && e.strict && (isInterface(class) || e.version() >= spirv.Version1_4) {
			e.visit(e.entry.Place)
			e.errorf("%v is used, so it must be in the interface", e.all[place].Result)
		}
		e.marks[place], e.used = -e.number, append(e.used, place)
	}
	return s
}

func (e *entryCheck) forbid(place int32, applies bool, message string) {
	if place != 0 && applies {
		e.visit(int(place))
		e.errorf("%s", message)
	}
}

// checkVariables checks the global variables that the entry point uses.
func (e *entryCheck) checkVariables() {
	pushConstants := 0
	for _, place := range e.used {
		e.visit(int(place))
		switch class := e.result.class; {
		case class == spirv.StorageClassPushConstant:
			if pushConstants++; pushConstants > 1 && e.vulkan && !e.has(spirv.CapabilityPushConstantBanksNV) {
				e.violate(6674, "%q already uses another block of push constants", abridge(e.entry.Name))
			}
		case !e.compute() || !e.hosted:
		case class == spirv.StorageClassOutput:
			e.violate(4644, "a compute shader cannot use Output variables")
		case class == spirv.StorageClassInput:
			if b, found := e.x.Decoration(e.inst.Result, spirv.DecorationBuiltIn); found && isGraphicsBuiltIn(spirv.BuiltIn(b)) {
				e.errorf("a compute shader cannot use the built-in %v", spirv.BuiltIn(b))
			}
		}
	}
	if e.strict {
		e.checkWorkgroupBlocks()
	}
}

// checkWorkgroupBlocks applies the rules of SPV_KHR_workgroup_memory_explicit_layout,
// under which all Workgroup blocks share the same memory.
func (e *entryCheck) checkWorkgroupBlocks() {
	e.visit(e.entry.Place)
	var variables, blocks, aliased int
	for _, id := range e.entry.Interface {
		if def := e.x.Def(id); isVariable(def.Op) && e.typeOf(id).class == spirv.StorageClassWorkgroup {
			variables++
			blocks += pick(e.x.HasDecoration(e.dataType(def).id, spirv.DecorationBlock), 1, 0)
			aliased += pick(e.x.HasDecoration(id, spirv.DecorationAliased), 1, 0)
		}
	}
	if blocks > 0 {
		e.need("a block in Workgroup storage", spirv.CapabilityWorkgroupMemoryExplicitLayoutKHR)
	}
	switch {
	case blocks == 0 || e.has(spirv.CapabilityUntypedPointersKHR):
	case blocks != variables:
		e.errorf("if one of its Workgroup variables is a block, all must be")
	case blocks > 1 && aliased != blocks:
		e.errorf("it has several Workgroup blocks, so all must be decorated Aliased")
	}
}
