package reflect

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// features is the part of Vulkan's "List of SPIR-V Capabilities and enabling
// features or extensions" that concerns compute, less the capabilities that
// every device has. Where any of several features will do, the name shows it.
var features = []struct {
	capability spirv.Capability
	feature    string
}{
	{spirv.CapabilityFloat16, "shaderFloat16"},
	{spirv.CapabilityFloat64, "shaderFloat64"},
	{spirv.CapabilityInt8, "shaderInt8"},
	{spirv.CapabilityInt16, "shaderInt16"},
	{spirv.CapabilityInt64, "shaderInt64"},
	{spirv.CapabilityStorageBuffer8BitAccess, "storageBuffer8BitAccess"},
	{spirv.CapabilityUniformAndStorageBuffer8BitAccess, "uniformAndStorageBuffer8BitAccess"},
	{spirv.CapabilityStoragePushConstant8, "storagePushConstant8"},
	{spirv.CapabilityStorageBuffer16BitAccess, "storageBuffer16BitAccess"},
	{spirv.CapabilityUniformAndStorageBuffer16BitAccess, "uniformAndStorageBuffer16BitAccess"},
	{spirv.CapabilityStoragePushConstant16, "storagePushConstant16"},
	{spirv.CapabilityInt64Atomics, "shader{Buffer,Shared,Image}Int64Atomics"},
	{spirv.CapabilityInt64ImageEXT, "shaderImageInt64Atomics"},
	{spirv.CapabilityAtomicFloat16AddEXT, "shader{Buffer,Shared}Float16AtomicAdd"},
	{spirv.CapabilityAtomicFloat32AddEXT, "shader{Buffer,Shared,Image}Float32AtomicAdd"},
	{spirv.CapabilityAtomicFloat64AddEXT, "shader{Buffer,Shared}Float64AtomicAdd"},
	{spirv.CapabilityAtomicFloat16MinMaxEXT, "shader{Buffer,Shared}Float16AtomicMinMax"},
	{spirv.CapabilityAtomicFloat32MinMaxEXT, "shader{Buffer,Shared,Image}Float32AtomicMinMax"},
	{spirv.CapabilityAtomicFloat64MinMaxEXT, "shader{Buffer,Shared}Float64AtomicMinMax"},
	{spirv.CapabilityVariablePointersStorageBuffer, "variablePointersStorageBuffer"},
	{spirv.CapabilityVariablePointers, "variablePointers"},
	{spirv.CapabilityPhysicalStorageBufferAddresses, "bufferDeviceAddress"},
	{spirv.CapabilityUntypedPointersKHR, "shaderUntypedPointers"},
	{spirv.CapabilityVulkanMemoryModel, "vulkanMemoryModel"},
	{spirv.CapabilityVulkanMemoryModelDeviceScope, "vulkanMemoryModelDeviceScope"},
	{spirv.CapabilityWorkgroupMemoryExplicitLayoutKHR, "workgroupMemoryExplicitLayout"},
	{spirv.CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR, "workgroupMemoryExplicitLayout8BitAccess"},
	{spirv.CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR, "workgroupMemoryExplicitLayout16BitAccess"},
	{spirv.CapabilityDotProduct, "shaderIntegerDotProduct"},
	{spirv.CapabilityExpectAssumeKHR, "shaderExpectAssume"},
	{spirv.CapabilityFloatControls2, "shaderFloatControls2"},
	{spirv.CapabilityDenormPreserve, "shaderDenormPreserveFloat{16,32,64}"},
	{spirv.CapabilityDenormFlushToZero, "shaderDenormFlushToZeroFloat{16,32,64}"},
	{spirv.CapabilitySignedZeroInfNanPreserve, "shaderSignedZeroInfNanPreserveFloat{16,32,64}"},
	{spirv.CapabilityRoundingModeRTE, "shaderRoundingModeRTEFloat{16,32,64}"},
	{spirv.CapabilityRoundingModeRTZ, "shaderRoundingModeRTZFloat{16,32,64}"},
	{spirv.CapabilityGroupNonUniform, "VK_SUBGROUP_FEATURE_BASIC_BIT"},
	{spirv.CapabilityGroupNonUniformVote, "VK_SUBGROUP_FEATURE_VOTE_BIT"},
	{spirv.CapabilityGroupNonUniformArithmetic, "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"},
	{spirv.CapabilityGroupNonUniformBallot, "VK_SUBGROUP_FEATURE_BALLOT_BIT"},
	{spirv.CapabilityGroupNonUniformShuffle, "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"},
	{spirv.CapabilityGroupNonUniformShuffleRelative, "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT"},
	{spirv.CapabilityGroupNonUniformClustered, "VK_SUBGROUP_FEATURE_CLUSTERED_BIT"},
	{spirv.CapabilityGroupNonUniformQuad, "VK_SUBGROUP_FEATURE_QUAD_BIT"},
	{spirv.CapabilityGroupNonUniformRotateKHR, "shaderSubgroupRotate"},
	{spirv.CapabilityQuadControlKHR, "shaderQuadControl"},
	{spirv.CapabilitySubgroupBallotKHR, "VK_EXT_shader_subgroup_ballot"},
	{spirv.CapabilitySubgroupVoteKHR, "VK_EXT_shader_subgroup_vote"},
	{spirv.CapabilityCooperativeMatrixKHR, "cooperativeMatrix"},
	{spirv.CapabilityShaderClockKHR, "VK_KHR_shader_clock"},
	{spirv.CapabilityImageGatherExtended, "shaderImageGatherExtended"},
	{spirv.CapabilityImageCubeArray, "imageCubeArray"},
	{spirv.CapabilitySampledCubeArray, "imageCubeArray"},
	{spirv.CapabilityImageMSArray, "shaderStorageImageMultisample"},
	{spirv.CapabilityStorageImageMultisample, "shaderStorageImageMultisample"},
	{spirv.CapabilityStorageImageReadWithoutFormat, "shaderStorageImageReadWithoutFormat"},
	{spirv.CapabilityStorageImageWriteWithoutFormat, "shaderStorageImageWriteWithoutFormat"},
	{spirv.CapabilitySparseResidency, "shaderResourceResidency"},
	{spirv.CapabilityMinLod, "shaderResourceMinLod"},
	{spirv.CapabilityRuntimeDescriptorArray, "runtimeDescriptorArray"},
	{spirv.CapabilityUniformBufferArrayDynamicIndexing, "shaderUniformBufferArrayDynamicIndexing"},
	{spirv.CapabilityStorageBufferArrayDynamicIndexing, "shaderStorageBufferArrayDynamicIndexing"},
	{spirv.CapabilitySampledImageArrayDynamicIndexing, "shaderSampledImageArrayDynamicIndexing"},
	{spirv.CapabilityStorageImageArrayDynamicIndexing, "shaderStorageImageArrayDynamicIndexing"},
	{spirv.CapabilityUniformTexelBufferArrayDynamicIndexing, "shaderUniformTexelBufferArrayDynamicIndexing"},
	{spirv.CapabilityStorageTexelBufferArrayDynamicIndexing, "shaderStorageTexelBufferArrayDynamicIndexing"},
	{spirv.CapabilityUniformBufferArrayNonUniformIndexing, "shaderUniformBufferArrayNonUniformIndexing"},
	{spirv.CapabilityStorageBufferArrayNonUniformIndexing, "shaderStorageBufferArrayNonUniformIndexing"},
	{spirv.CapabilitySampledImageArrayNonUniformIndexing, "shaderSampledImageArrayNonUniformIndexing"},
	{spirv.CapabilityStorageImageArrayNonUniformIndexing, "shaderStorageImageArrayNonUniformIndexing"},
	{spirv.CapabilityUniformTexelBufferArrayNonUniformIndexing, "shaderUniformTexelBufferArrayNonUniformIndexing"},
	{spirv.CapabilityStorageTexelBufferArrayNonUniformIndexing, "shaderStorageTexelBufferArrayNonUniformIndexing"},
}

// Features returns the Vulkan features that a module's capabilities and
// instructions need, sorted.
func Features(x *spirv.Index) []string {
	var needed []string
	for _, need := range Needs(x) {
		needed = append(needed, need.Feature)
	}
	for _, f := range features {
		if slices.Contains(x.Capabilities, f.capability) && !slices.ContainsFunc(needed, func(name string) bool { return isOneOf(name, f.feature) }) {
			needed = append(needed, f.feature)
		}
	}
	slices.Sort(needed)
	return needed
}

// isOneOf reports whether a name is among those that a feature of the table stands for.
func isOneOf(name, feature string) bool {
	prefix, rest, _ := strings.Cut(feature, "{")
	choices, suffix, _ := strings.Cut(rest, "}")
	return slices.ContainsFunc(strings.Split(choices, ","), func(choice string) bool { return name == prefix+choice+suffix })
}
