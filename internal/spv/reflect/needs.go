package reflect

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// Need is a Vulkan feature, and what in a module asks for it.
type Need struct{ Feature, Why string }

// Needs returns the features that a module's instructions ask for and that its
// capabilities do not tell, or do not tell apart, in order of first use.
func Needs(x *spirv.Index) []Need {
	n := needs{x: x, arrays: findDescriptorArrays(x)}
	for i := range x.Module.Instructions {
		n.instruction(&x.Module.Instructions[i])
	}
	return n.found
}

type needs struct {
	x      *spirv.Index
	arrays map[descriptorArray]ResourceKind
	found  []Need
}

func (n *needs) need(why, feature string) {
	if !slices.ContainsFunc(n.found, func(known Need) bool { return known.Feature == feature }) {
		n.found = append(n.found, Need{feature, why})
	}
}

func (n *needs) instruction(inst *spirv.Instruction) {
	switch class := inst.Op.Info().Class; {
	case inst.Op == spirv.OpExecutionMode || inst.Op == spirv.OpExecutionModeId:
		n.executionMode(spirv.ExecutionMode(inst.Operands[1]), inst.Operands[2:])
	case inst.Op == spirv.OpVariable && spirv.StorageClass(inst.Operands[0]) == spirv.StorageClassWorkgroup && len(inst.Operands) > 1:
		n.need("workgroup memory with an initialiser", "shaderZeroInitializeWorkgroupMemory")
	case inst.Op == spirv.OpExtInstWithForwardRefsKHR:
		n.need(inst.Op.String(), "shaderRelaxedExtendedInstruction")
	case class == spirv.ClassAtomic:
		n.atomic(inst)
	case class == spirv.ClassNonUniform || class == spirv.ClassGroup:
		n.subgroupOperation(inst)
	case class == spirv.ClassMemory && len(n.arrays) > 0:
		n.indexing(inst)
	}
}

func (n *needs) executionMode(mode spirv.ExecutionMode, operands []uint32) {
	switch why := mode.String(); mode {
	case spirv.ExecutionModeLocalSizeId:
		n.need(why, "maintenance4")
	case spirv.ExecutionModeSubgroupUniformControlFlowKHR:
		n.need(why, "shaderSubgroupUniformControlFlow")
	case spirv.ExecutionModeMaximallyReconvergesKHR:
		n.need(why, "shaderMaximalReconvergence")
	case spirv.ExecutionModeDenormPreserve, spirv.ExecutionModeDenormFlushToZero, spirv.ExecutionModeSignedZeroInfNanPreserve,
		spirv.ExecutionModeRoundingModeRTE, spirv.ExecutionModeRoundingModeRTZ:
		n.need(why, fmt.Sprintf("shader%sFloat%d", why, operands[0]))
	}
}

func (n *needs) atomic(inst *spirv.Instruction) {
	pointer := n.x.TypeDef(inst.ID(0))
	if pointer.Op != spirv.OpTypePointer {
		return
	}
	place := "Buffer"
	switch spirv.StorageClass(pointer.Operands[0]) {
	case spirv.StorageClassWorkgroup:
		place = "Shared"
	case spirv.StorageClassImage:
		place = "Image"
	}
	operation := "Atomics"
	switch inst.Op {
	case spirv.OpAtomicFAddEXT:
		operation = "AtomicAdd"
	case spirv.OpAtomicFMinEXT, spirv.OpAtomicFMaxEXT:
		operation = "AtomicMinMax"
	}
	switch t := n.x.Def(pointer.ID(1)); {
	case t.Op == spirv.OpTypeFloat:
		n.need(inst.Op.String(), fmt.Sprintf("shader%sFloat%d%s", place, t.Operands[0], operation))
	case t.Op == spirv.OpTypeInt && t.Operands[0] == 64:
		n.need(inst.Op.String(), "shader"+place+"Int64Atomics")
	}
}

func (n *needs) subgroupOperation(inst *spirv.Instruction) {
	why, t := inst.Op.String(), n.x.Def(inst.Type)
	switch inst.Op {
	case spirv.OpGroupNonUniformAllEqual:
		t = n.x.TypeDef(inst.ID(1))
	case spirv.OpGroupNonUniformBroadcast, spirv.OpGroupNonUniformQuadBroadcast:
		if n.x.Def(inst.ID(2)).Op.Info().Class != spirv.ClassConstantCreation {
			n.need(why, "subgroupBroadcastDynamicId")
		}
	case spirv.OpGroupNonUniformRotateKHR:
		if len(inst.Operands) > 3 {
			n.need(why, "shaderSubgroupRotateClustered")
		}
	}
	if t != nil && t.Op == spirv.OpTypeVector {
		t = n.x.Def(t.ID(0))
	}
	if t != nil && (t.Op == spirv.OpTypeInt && t.Operands[0] != 32 || t.Op == spirv.OpTypeFloat && t.Operands[0] == 16) {
		n.need(why, "shaderSubgroupExtendedTypes")
	}
}
