package driver

import (
	"cmp"
	"reflect"
	"strings"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/internal/vk/hazard"
	"github.com/lockstep/lockstep/internal/vk/journal"
)

// PhysicalDevice is the one VkPhysicalDevice of an instance.
type PhysicalDevice struct {
	object
	*offer
	journal *journal.Journal
	enabled names // the instance's extensions, and the versions that it asked for
}

// uuid stands for the device, the driver and the format of pipeline caches.
var uuid = [16]byte([]byte("lockstep vulkan1"))

// queueCount is the size of the only queue family.
const queueCount = hazard.MaxQueues

// subgroupSizes returns the default size and the range that a pipeline may ask for.
// A size that the user has chosen is the only one, so that it is the one tested.
func (p *PhysicalDevice) subgroupSizes() (usual, smallest, largest uint32) {
	n := uint32(p.journal.SubgroupSize)
	return cmp.Or(n, lockstep.DefaultSubgroupSize), cmp.Or(n, 4), cmp.Or(n, 128)
}

func (p *PhysicalDevice) GetPhysicalDeviceProperties2(out *vk.PhysicalDeviceProperties2) {
	// ggml skips devices of the type CPU.
	out.Properties = vk.PhysicalDeviceProperties{
		ApiVersion: apiVersion(p.minor), DriverVersion: 1, DeviceType: vk.PhysicalDeviceTypeOther, PipelineCacheUUID: uuid, Limits: deviceLimits(),
	}
	setText(out.Properties.DeviceName[:], "lockstep")

	// The structures of extensions take their members from those of the versions.
	v11, v12, v13 := p.vulkan11(), p.vulkan12(), p.vulkan13()
	next := out.PNext
	answer[vk.PhysicalDeviceVulkan11Properties](next, v11)
	answer[vk.PhysicalDeviceIDProperties](next, v11)
	answer[vk.PhysicalDeviceMaintenance3Properties](next, v11)
	answer[vk.PhysicalDeviceMultiviewProperties](next, v11)
	answer[vk.PhysicalDevicePointClippingProperties](next, v11)
	answer[vk.PhysicalDeviceProtectedMemoryProperties](next, v11)
	answer[vk.PhysicalDeviceSubgroupProperties](next, &vk.PhysicalDeviceSubgroupProperties{
		SubgroupSize: v11.SubgroupSize, SupportedStages: v11.SubgroupSupportedStages, SupportedOperations: v11.SubgroupSupportedOperations,
	})
	answer[vk.PhysicalDeviceVulkan12Properties](next, v12)
	answer[vk.PhysicalDeviceDepthStencilResolveProperties](next, v12)
	answer[vk.PhysicalDeviceDescriptorIndexingProperties](next, v12)
	answer[vk.PhysicalDeviceDriverProperties](next, v12)
	answer[vk.PhysicalDeviceFloatControlsProperties](next, v12)
	answer[vk.PhysicalDeviceSamplerFilterMinmaxProperties](next, v12)
	answer[vk.PhysicalDeviceTimelineSemaphoreProperties](next, v12)
	answer[vk.PhysicalDeviceVulkan13Properties](next, v13)
	answer[vk.PhysicalDeviceInlineUniformBlockProperties](next, v13)
	answer[vk.PhysicalDeviceMaintenance4Properties](next, v13)
	answer[vk.PhysicalDeviceShaderIntegerDotProductProperties](next, v13)
	answer[vk.PhysicalDeviceSubgroupSizeControlProperties](next, v13)
	answer[vk.PhysicalDeviceTexelBufferAlignmentProperties](next, v13)
	answer[vk.PhysicalDeviceMaintenance5Properties](next, &vk.PhysicalDeviceMaintenance5Properties{DepthStencilSwizzleOneSupport: 1})
	answer[vk.PhysicalDeviceMaintenance6Properties](next, &vk.PhysicalDeviceMaintenance6Properties{MaxCombinedImageSamplerDescriptorCount: 1})
	answer[vk.PhysicalDeviceMaintenance9PropertiesKHR](next, &vk.PhysicalDeviceMaintenance9PropertiesKHR{})
	answer[vk.PhysicalDeviceNestedCommandBufferPropertiesEXT](next, &vk.PhysicalDeviceNestedCommandBufferPropertiesEXT{MaxCommandBufferNestingLevel: 1<<32 - 1})
	answer[vk.PhysicalDeviceComputeShaderDerivativesPropertiesKHR](next, &vk.PhysicalDeviceComputeShaderDerivativesPropertiesKHR{})
	answer[vk.PhysicalDeviceShaderLongVectorPropertiesEXT](next, &vk.PhysicalDeviceShaderLongVectorPropertiesEXT{MaxVectorComponents: limits.VectorComponents})
	answer[vk.PhysicalDeviceCooperativeMatrixPropertiesKHR](next, &vk.PhysicalDeviceCooperativeMatrixPropertiesKHR{CooperativeMatrixSupportedStages: vk.ShaderStageComputeBit})
	answer[vk.PhysicalDevicePushDescriptorProperties](next, &vk.PhysicalDevicePushDescriptorProperties{MaxPushDescriptors: maxPushDescriptors})
	answer[vk.PhysicalDeviceRobustness2PropertiesKHR](next, &vk.PhysicalDeviceRobustness2PropertiesKHR{
		RobustStorageBufferAccessSizeAlignment: 1, RobustUniformBufferAccessSizeAlignment: 1,
	})
}

// answer fills the T in a chain, if there is one, with the members of the same names in *from.
func answer[T any, P vk.Extension[T]](chain unsafe.Pointer, from any) {
	if out := vk.Find[T, P](chain); out != nil {
		for field, value := range reflect.ValueOf(out).Elem().Fields() {
			if field.Offset >= unsafe.Sizeof(vk.Header{}) {
				value.Set(reflect.ValueOf(from).Elem().FieldByName(field.Name))
			}
		}
	}
}

var subgroupOperations = map[string]uint32{
	"BASIC": vk.SubgroupFeatureBasicBit, "VOTE": vk.SubgroupFeatureVoteBit, "ARITHMETIC": vk.SubgroupFeatureArithmeticBit,
	"BALLOT": vk.SubgroupFeatureBallotBit, "SHUFFLE": vk.SubgroupFeatureShuffleBit, "SHUFFLE_RELATIVE": vk.SubgroupFeatureShuffleRelativeBit,
	"CLUSTERED": vk.SubgroupFeatureClusteredBit, "QUAD": vk.SubgroupFeatureQuadBit, "ROTATE": vk.SubgroupFeatureRotateBit,
	"ROTATE_CLUSTERED": vk.SubgroupFeatureRotateClusteredBit, "PARTITIONED": vk.SubgroupFeaturePartitionedBitEXT,
}

func (p *PhysicalDevice) vulkan11() *vk.PhysicalDeviceVulkan11Properties {
	v := &vk.PhysicalDeviceVulkan11Properties{
		DeviceUUID: uuid, DriverUUID: uuid, MaxPerSetDescriptors: maxInLayout, MaxMemoryAllocationSize: maxAllocation,
		MaxMultiviewViewCount: 6, MaxMultiviewInstanceIndex: 1<<27 - 1, // the least that Vulkan allows
		// Dawn and wgpu offer subgroups only if fragment shaders have them.
		SubgroupSupportedStages: vk.ShaderStageComputeBit | vk.ShaderStageFragmentBit,
	}
	v.SubgroupSize, _, _ = p.subgroupSizes()
	for name, bit := range subgroupOperations {
		if name = "VK_SUBGROUP_FEATURE_" + name + "_BIT"; p.offered[name] || p.offered[name+"_EXT"] {
			v.SubgroupSupportedOperations |= bit
		}
	}
	return v
}

func (p *PhysicalDevice) vulkan12() *vk.PhysicalDeviceVulkan12Properties {
	// Khronos has given lockstep no driver ID, and it claims no conformance.
	v := &vk.PhysicalDeviceVulkan12Properties{
		DenormBehaviorIndependence: vk.ShaderFloatControlsIndependenceAll, RoundingModeIndependence: vk.ShaderFloatControlsIndependenceAll,
		RobustBufferAccessUpdateAfterBind: 1, MaxTimelineSemaphoreValueDifference: 1<<64 - 1,
		SupportedDepthResolveModes: vk.ResolveModeSampleZeroBit, SupportedStencilResolveModes: vk.ResolveModeSampleZeroBit,
		FramebufferIntegerColorSampleCounts: sampleCounts,
	}
	setText(v.DriverName[:], "lockstep")
	setText(v.DriverInfo[:], "compute and transfer on the CPU; not conformant")
	for field, value := range reflect.ValueOf(v).Elem().Fields() {
		switch name := field.Name; {
		case strings.Contains(name, "UpdateAfterBind") && strings.HasPrefix(name, "Max"):
			value.SetUint(maxInLayout)
		case strings.HasPrefix(name, "Shader") && p.offered["s"+name[1:]]: // the float controls
			value.SetUint(1)
		}
	}
	return v
}

func (p *PhysicalDevice) vulkan13() *vk.PhysicalDeviceVulkan13Properties {
	v := &vk.PhysicalDeviceVulkan13Properties{
		RequiredSubgroupSizeStages: vk.ShaderStageComputeBit, MaxBufferSize: maxAllocation,
		MaxInlineUniformBlockSize: maxInlineBytes, MaxInlineUniformTotalSize: maxInlineBytes * maxInlineBlocks,
		MaxPerStageDescriptorInlineUniformBlocks: maxInlineBlocks, MaxPerStageDescriptorUpdateAfterBindInlineUniformBlocks: maxInlineBlocks,
		MaxDescriptorSetInlineUniformBlocks: maxInlineBlocks, MaxDescriptorSetUpdateAfterBindInlineUniformBlocks: maxInlineBlocks,
		StorageTexelBufferOffsetAlignmentBytes: bufferAlignment, UniformTexelBufferOffsetAlignmentBytes: bufferAlignment,
		// ggml uses integer dot products only where they are said to be fast.
		IntegerDotProduct4x8BitPackedSignedAccelerated: 1, IntegerDotProduct4x8BitPackedUnsignedAccelerated: 1,
		IntegerDotProduct4x8BitPackedMixedSignednessAccelerated: 1, IntegerDotProduct8BitMixedSignednessAccelerated: 1,
		IntegerDotProduct8BitSignedAccelerated: 1, IntegerDotProduct8BitUnsignedAccelerated: 1,
	}
	_, v.MinSubgroupSize, v.MaxSubgroupSize = p.subgroupSizes()
	v.MaxComputeWorkgroupSubgroups = maxInvocations / v.MinSubgroupSize
	return v
}

func (p *PhysicalDevice) GetPhysicalDeviceQueueFamilyProperties2(count *uint32, families *vk.QueueFamilyProperties2) {
	enumerate(count, families, 1, func(_ int, f *vk.QueueFamilyProperties2) {
		// Dawn and wgpu take no queue that lacks graphics.
		f.QueueFamilyProperties = vk.QueueFamilyProperties{
			QueueFlags: vk.QueueGraphicsBit | vk.QueueComputeBit | vk.QueueTransferBit, QueueCount: queueCount,
			TimestampValidBits: 64, MinImageTransferGranularity: vk.Extent3D{Width: 1, Height: 1, Depth: 1},
		}
		answer[vk.QueueFamilyOwnershipTransferPropertiesKHR](f.PNext, &vk.QueueFamilyOwnershipTransferPropertiesKHR{})
	})
}

func (p *PhysicalDevice) GetPhysicalDeviceMemoryProperties2(out *vk.PhysicalDeviceMemoryProperties2) {
	m := vk.PhysicalDeviceMemoryProperties{MemoryTypeCount: 1, MemoryHeapCount: 1}
	m.MemoryTypes[0].PropertyFlags = vk.MemoryPropertyDeviceLocalBit | vk.MemoryPropertyHostVisibleBit |
		vk.MemoryPropertyHostCoherentBit | vk.MemoryPropertyHostCachedBit
	m.MemoryHeaps[0] = vk.MemoryHeap{Size: heapSize(), Flags: vk.MemoryHeapDeviceLocalBit}
	out.MemoryProperties = m
}

// Nothing is sparse or can be shared with another process, and the driver is no tool.

func (p *PhysicalDevice) GetPhysicalDeviceSparseImageFormatProperties2(_ *vk.PhysicalDeviceSparseImageFormatInfo2, count *uint32, _ *vk.SparseImageFormatProperties2) {
	*count = 0
}

func (p *PhysicalDevice) GetPhysicalDeviceExternalBufferProperties(info *vk.PhysicalDeviceExternalBufferInfo, out *vk.ExternalBufferProperties) {
	out.ExternalMemoryProperties = vk.ExternalMemoryProperties{CompatibleHandleTypes: info.HandleType}
}

func (p *PhysicalDevice) GetPhysicalDeviceExternalFenceProperties(_ *vk.PhysicalDeviceExternalFenceInfo, out *vk.ExternalFenceProperties) {
	*out = vk.ExternalFenceProperties{SType: out.SType, PNext: out.PNext}
}

func (p *PhysicalDevice) GetPhysicalDeviceExternalSemaphoreProperties(_ *vk.PhysicalDeviceExternalSemaphoreInfo, out *vk.ExternalSemaphoreProperties) {
	*out = vk.ExternalSemaphoreProperties{SType: out.SType, PNext: out.PNext}
}

func (p *PhysicalDevice) GetPhysicalDeviceToolProperties(count *uint32, _ *vk.PhysicalDeviceToolProperties) vk.Result {
	*count = 0
	return vk.Success
}
