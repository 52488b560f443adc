package gpu

import (
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// withReconvergence returns the module to give the device. Maximal reconvergence
// promises all that subgroup-uniform control flow does and more, so a device
// that has only the former is asked for that instead.
func (p *physical) withReconvergence(x *spirv.Index) *spirv.Module {
	const weaker, stronger = "SPV_KHR_subgroup_uniform_control_flow", "SPV_KHR_maximal_reconvergence"
	if p.has["shaderSubgroupUniformControlFlow"] || !p.has["shaderMaximalReconvergence"] ||
		!slices.Contains(x.Extensions, weaker) || slices.Contains(x.Extensions, stronger) || !joinsOnlyAtConstructs(x) {
		return x.Module
	}
	m := *x.Module
	m.Instructions = slices.Clone(m.Instructions)
	for i := range m.Instructions {
		switch inst := &m.Instructions[i]; inst.Op {
		case spirv.OpExtension:
			if name, _ := inst.StringAt(0); name == weaker {
				inst.Operands = spirv.AppendString(nil, stronger)
			}
		case spirv.OpExecutionMode:
			if spirv.ExecutionMode(inst.Operands[1]) == spirv.ExecutionModeSubgroupUniformControlFlowKHR {
				inst.Operands = []uint32{inst.Operands[0], uint32(spirv.ExecutionModeMaximallyReconvergesKHR)}
			}
		}
	}
	return &m
}

// joinsOnlyAtConstructs checks the rules that SPV_KHR_maximal_reconvergence adds:
// paths meet only at loop headers, merge blocks, continue targets and cases, and
// a conditional branch has two different targets.
func joinsOnlyAtConstructs(x *spirv.Index) bool {
	mayJoin, predecessors := make([]bool, x.Module.Bound), make([]int, x.Module.Bound)
	var block spirv.ID
	for i := range x.Module.Instructions {
		switch inst := &x.Module.Instructions[i]; inst.Op {
		case spirv.OpLabel:
			block = inst.Result
		case spirv.OpLoopMerge:
			mayJoin[block], mayJoin[inst.ID(0)], mayJoin[inst.ID(1)] = true, true, true
		case spirv.OpSelectionMerge:
			mayJoin[inst.ID(0)] = true
		case spirv.OpBranch, spirv.OpBranchConditional, spirv.OpSwitch:
			if inst.Op == spirv.OpBranchConditional && inst.ID(1) == inst.ID(2) {
				return false
			}
			for _, target := range x.AppendSuccessors(nil, inst) {
				predecessors[target]++
				mayJoin[target] = mayJoin[target] || inst.Op == spirv.OpSwitch
			}
		}
	}
	for label, n := range predecessors {
		if n > 1 && !mayJoin[label] {
			return false
		}
	}
	return true
}
