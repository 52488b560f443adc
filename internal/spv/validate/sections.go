package validate

import "github.com/lockstep/lockstep/spirv"

// position is where in the module's structure the next instruction lies.
type position uint8

const (
	outsideFunctions position = iota
	amongParameters
	amongVariables // at the start of a function's first block
	amongPhis      // at the start of any other
	inBlock
	betweenBlocks
)

// outline is the state of a pass over the module's logical layout (specification 2.4).
type outline struct {
	section         spirv.Section
	position        position
	function, block int32
	memoryModels    int
	definitions     bool // a function with a body has been seen
}

func (v *validator) checkSections() {
	var o outline
	for place := range v.all {
		v.visit(place)
		if set, _ := v.x.ExtInst(v.inst); set.NonSemantic() || isLegacyDebugSet(set) {
			v.nodes[place].flags |= isNonSemantic
		}
		if o.position == outsideFunctions {
			v.placeGlobal(&o)
		} else {
			v.placeLocal(&o)
		}
		if v.halted {
			return // what follows would be misplaced only in consequence
		}
	}
	if o.memoryModels == 0 {
		v.moduleErrorf("the module has no OpMemoryModel")
	}
	if o.position != outsideFunctions {
		v.moduleErrorf("the module is truncated: its last function has no OpFunctionEnd")
		v.halted = true
	}
}

func isLegacyDebugSet(set spirv.ExtSet) bool {
	return set == spirv.SetDebugInfo || set == spirv.SetOpenCLDebugInfo
}

func isLine(op spirv.Op) bool { return op == spirv.OpLine || op == spirv.OpNoLine }

func isVariable(op spirv.Op) bool { return op == spirv.OpVariable || op == spirv.OpUntypedVariableKHR }

func isExtended(op spirv.Op) bool {
	return op == spirv.OpExtInst || op == spirv.OpExtInstWithForwardRefsKHR
}

var sectionNames = [...]string{
	spirv.SectionCapabilities:   "capabilities",
	spirv.SectionExtensions:     "extensions",
	spirv.SectionImports:        "imports",
	spirv.SectionMemoryModel:    "memory model",
	spirv.SectionEntryPoints:    "entry points",
	spirv.SectionExecutionModes: "execution modes",
	spirv.SectionSources:        "strings and sources",
	spirv.SectionNames:          "names",
	spirv.SectionProcesses:      "OpModuleProcessed instructions",
	spirv.SectionAnnotations:    "decorations",
	spirv.SectionGlobals:        "types, constants and global variables",
	spirv.SectionFunctions:      "functions",
}

func (v *validator) placeGlobal(o *outline) {
	section, nonSemantic := v.op.Section(), v.nodes[v.place].flags&isNonSemantic != 0
	switch {
	case v.op == spirv.OpFunction:
		o.position, o.block = amongParameters, 0
		o.function++
	case v.op.Class() == spirv.ClassGraph:
		v.unsupportedf("graphs are not supported")
	case section == spirv.SectionFunctions || isExtended(v.op) && !nonSemantic:
		v.haltf("it must be inside a function")
	case section < o.section && !isLine(v.op) && !nonSemantic:
		v.errorf("it belongs with the %s, which come before the %s", sectionNames[section], sectionNames[o.section])
	case v.op == spirv.OpMemoryModel:
		if o.memoryModels++; o.memoryModels > 1 {
			v.errorf("a module has only one memory model")
		}
	}
	o.section = max(o.section, section)
}

func (v *validator) placeLocal(o *outline) {
	switch op := v.op; {
	case isLine(op):
	case op == spirv.OpFunction:
		v.haltf("the function before it has no OpFunctionEnd")
	case op == spirv.OpFunctionParameter:
		if o.position != amongParameters {
			v.haltf("parameters must directly follow their OpFunction")
		}
	case op == spirv.OpLabel || op == spirv.OpFunctionEnd:
		v.placeBoundary(o)
	case op.Section() < spirv.SectionGlobals || op.IsType() || op.IsConstant() || op == spirv.OpTypeForwardPointer:
		v.haltf("it belongs with the %s, outside functions", sectionNames[op.Section()])
	case o.position == amongParameters || o.position == betweenBlocks:
		// Compilers put the scopes and lines of debug information anywhere in a function.
		set, _ := v.x.ExtInst(v.inst)
		if v.nodes[v.place].flags&isNonSemantic == 0 || v.strict && set != spirv.SetShaderDebugInfo && !isLegacyDebugSet(set) {
			v.haltf("it is not in a block: an OpLabel must come first")
		}
	default:
		v.placeInBlock(o)
	}
	v.nodes[v.place].function, v.nodes[v.place].block = o.function, o.block
}

func (v *validator) placeBoundary(o *outline) {
	switch {
	case o.position != amongParameters && o.position != betweenBlocks:
		v.haltf("the block before it does not end with a branch, a return or another terminator")
	case v.op == spirv.OpFunctionEnd:
		if o.block == 0 && o.definitions {
			v.errorf("a function with no body must come before those that have one")
		}
		o.position = outsideFunctions
	default:
		o.position, o.definitions = amongPhis, true
		if o.block++; o.block == 1 {
			o.position = amongVariables
		}
	}
}

func (v *validator) placeInBlock(o *outline) {
	next := spirv.OpNop
	if v.place+1 < len(v.all) {
		next = v.all[v.place+1].Op
	}
	switch set, _ := v.x.ExtInst(v.inst); {
	case v.op == spirv.OpPhi:
		if o.position != amongPhis {
			v.errorf("phis must come first in their block, which cannot be the function's first")
		}
		return
	case isVariable(v.op):
		if o.position != amongVariables {
			v.errorf("a function's variables must come first in its first block")
		}
		return
	case isLegacyDebugSet(set):
		return
	case v.op == spirv.OpLoopMerge && next != spirv.OpBranch && next != spirv.OpBranchConditional:
		v.haltf("an OpBranch or OpBranchConditional must directly follow it")
	case v.op == spirv.OpSelectionMerge && next != spirv.OpBranchConditional && next != spirv.OpSwitch:
		v.haltf("an OpBranchConditional or OpSwitch must directly follow it")
	}
	o.position = inBlock
	if v.op.IsTerminator() {
		o.position = betweenBlocks
	}
}
