package lockstep_test

import (
	"testing"

	"github.com/lockstep/lockstep"
)

// How many components an invocation holds is the device's choice, so any index is valid.
func TestAnIndexPastACooperativeMatrixReadsZeroAndWritesNothing(t *testing.T) {
	shader, err := lockstep.Parse(t.Context(), "test.spvasm", []byte(`; SPIR-V
		; Version: 1.6
		OpCapability Shader
		OpCapability VulkanMemoryModel
		OpCapability CooperativeMatrixKHR
		OpExtension "SPV_KHR_cooperative_matrix"
		OpMemoryModel Logical Vulkan
		OpEntryPoint GLCompute %main "main" %out
		OpExecutionMode %main LocalSize 32 1 1
		OpDecorate %Out Block
		OpMemberDecorate %Out 0 Offset 0
		OpDecorate %out DescriptorSet 0
		OpDecorate %out Binding 0
		%void = OpTypeVoid
		%function = OpTypeFunction %void
		%uint = OpTypeInt 32 0
		%zero = OpConstant %uint 0
		%subgroup = OpConstant %uint 3
		%eight = OpConstant %uint 8
		%accumulator = OpConstant %uint 2
		%matrix = OpTypeCooperativeMatrixKHR %uint %subgroup %eight %eight %accumulator
		%eights = OpConstantComposite %matrix %eight
		%Out = OpTypeStruct %uint
		%toOut = OpTypePointer StorageBuffer %Out
		%toWord = OpTypePointer StorageBuffer %uint
		%out = OpVariable %toOut StorageBuffer
		%main = OpFunction %void None %function
		%entry = OpLabel
		%changed = OpCompositeInsert %matrix %subgroup %eights 2
		%inside = OpCompositeExtract %uint %changed 1
		%past = OpCompositeExtract %uint %changed 2
		%sum = OpIAdd %uint %inside %past
		%word = OpAccessChain %toWord %out %zero
		OpStore %word %sum
		OpReturn
		OpFunctionEnd`), lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, options := range engines() {
		program, err := shader.Compile(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		sum := []uint32{0}
		if dispatch(t, program, lockstep.Binding{Buffer: lockstep.Bytes(sum)}); sum[0] != 8 {
			t.Errorf("%+v: got %d, want 8", options, sum[0])
		}
	}
}
