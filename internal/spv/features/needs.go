package features

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/spv/reflect"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// needs finds the features that a module's instructions ask for and that its
// capabilities do not tell, or do not tell apart.
type needs struct {
	x      *spirv.Index
	types  *types.Table
	arrays map[descriptorArray]reflect.ResourceKind
	found  []Need // in order of first use
}

func instructionNeeds(x *spirv.Index) []Need {
	n := needs{x: x, types: types.NewTable(x, x.Constant)}
	n.findDescriptorArrays()
	for i := range x.Module.Instructions {
		n.instruction(&x.Module.Instructions[i])
	}
	return n.found
}

func (n *needs) need(why, feature string) {
	if !slices.ContainsFunc(n.found, func(known Need) bool { return known.AnyOf[0] == feature }) {
		n.found = append(n.found, Need{why, []string{feature}})
	}
}

func (n *needs) instruction(inst *spirv.Instruction) {
	switch class := inst.Op.Info().Class; {
	case inst.Op == spirv.OpExecutionMode || inst.Op == spirv.OpExecutionModeId:
		n.executionMode(spirv.ExecutionMode(inst.Operands[1]), inst.Operands[2:])
	case inst.Op == spirv.OpVariable || inst.Op == spirv.OpUntypedVariableKHR:
		if _, initializer := n.types.Variable(inst); initializer != 0 && n.types.Of(inst.Type).Class == spirv.StorageClassWorkgroup {
			n.need("workgroup memory with an initialiser", "shaderZeroInitializeWorkgroupMemory")
		}
	case inst.Op >= spirv.OpBitFieldInsert && inst.Op <= spirv.OpBitCount:
		if n.types.OfValue(inst.ID(0)).Scalar().Width != 32 {
			n.need(inst.Op.String()+" at a width other than 32", "maintenance9")
		}
	case inst.Op == spirv.OpReadClockKHR:
		if scope, _ := n.x.Constant(inst.ID(0)); spirv.Scope(scope) == spirv.ScopeDevice {
			n.need(inst.Op.String(), "shaderDeviceClock")
		} else {
			n.need(inst.Op.String(), "shaderSubgroupClock")
		}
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
	t, place := n.types.Of(inst.Type), "Buffer"
	if inst.Op == spirv.OpAtomicStore {
		t = n.types.OfValue(inst.ID(3))
	}
	switch n.types.OfValue(inst.ID(0)).Class {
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
	switch {
	case t.Kind == types.Vector:
		n.need(inst.Op.String(), "shaderFloat16VectorAtomics")
	case t.Kind == types.Float:
		n.need(inst.Op.String(), fmt.Sprintf("shader%sFloat%d%s", place, t.Width, operation))
	case t.Kind == types.Int && t.Width == 64:
		n.need(inst.Op.String(), "shader"+place+"Int64Atomics")
	}
}

func (n *needs) subgroupOperation(inst *spirv.Instruction) {
	why, t := inst.Op.String(), n.types.Of(inst.Type)
	switch inst.Op {
	case spirv.OpGroupNonUniformAllEqual:
		t = n.types.OfValue(inst.ID(1))
	case spirv.OpGroupNonUniformBroadcast, spirv.OpGroupNonUniformQuadBroadcast:
		if n.x.Def(inst.ID(2)).Op.Info().Class != spirv.ClassConstantCreation {
			n.need(why, "subgroupBroadcastDynamicId")
		}
	case spirv.OpGroupNonUniformRotateKHR:
		if len(inst.Operands) > 3 {
			n.need(why, "shaderSubgroupRotateClustered")
		}
	}
	if t = t.Scalar(); t.Kind == types.Int && t.Width != 32 || t.Kind == types.Float && t.Width == 16 {
		n.need(why, "shaderSubgroupExtendedTypes")
	}
}

// NarrowStorage returns the features for the 8- and 16-bit values that a module
// has in buffers. One that has arithmetic of that width often declares no capability for them.
func NarrowStorage(x *spirv.Index) (names []string) {
	table := types.NewTable(x, x.Constant)
	for i := range x.Module.Instructions {
		if inst := &x.Module.Instructions[i]; inst.Op == spirv.OpTypePointer {
			t := table.Of(inst.Result)
			for i, width := range []types.Content{types.Holds8Bits, types.Holds16Bits} {
				if name, ok := narrowStorage[t.Class]; ok && table.Pointee(t).Holds&width != 0 {
					names = append(names, fmt.Sprintf(name, 8<<i))
				}
			}
		}
	}
	return names
}

var narrowStorage = map[spirv.StorageClass]string{
	spirv.StorageClassUniform:               "uniformAndStorageBuffer%dBitAccess",
	spirv.StorageClassStorageBuffer:         "storageBuffer%dBitAccess",
	spirv.StorageClassPhysicalStorageBuffer: "storageBuffer%dBitAccess",
	spirv.StorageClassPushConstant:          "storagePushConstant%d",
}
