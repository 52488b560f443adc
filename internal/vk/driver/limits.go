package driver

import (
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/vk"
)

// The limits that the driver's code depends on, or that several structures give.
const (
	maxAllocation      = 1<<31 - 1<<16
	usualHeap          = 8 << 30 // where the system is not asked
	maxSets            = 32
	maxDescriptors     = limits.Descriptors
	maxInLayout        = 1 << 20 // a bindless table may be larger than the part of it that is filled
	maxPushDescriptors = 32
	maxPushBytes       = 256
	maxInlineBytes     = 4096
	maxInlineBlocks    = 32
	maxInvocations     = 1024
	maxExtent          = 16384
	maxExtent3D        = 2048
	maxLayers          = 2048
	sampleCounts       = vk.SampleCount1Bit | vk.SampleCount4Bit

	// A buffer that starts on a cache line has no vector load that straddles two.
	resourceAlignment = 64
	bufferAlignment   = 16 // of a descriptor's offset
)

// deviceLimits are those of a desktop GPU, so that applications take their usual paths.
func deviceLimits() vk.PhysicalDeviceLimits {
	return vk.PhysicalDeviceLimits{
		MaxImageDimension1D: maxExtent, MaxImageDimension2D: maxExtent, MaxImageDimension3D: maxExtent3D,
		MaxImageDimensionCube: maxExtent, MaxImageArrayLayers: maxLayers, MaxTexelBufferElements: 1 << 27,
		MaxUniformBufferRange: 1 << 16, MaxStorageBufferRange: maxAllocation, MaxPushConstantsSize: maxPushBytes,
		MaxMemoryAllocationCount: limits.Allocations, MaxSamplerAllocationCount: 1 << 20, BufferImageGranularity: 1,

		MaxBoundDescriptorSets: maxSets, MaxPerStageResources: maxDescriptors,
		MaxPerStageDescriptorSamplers: maxDescriptors, MaxDescriptorSetSamplers: maxDescriptors,
		MaxPerStageDescriptorUniformBuffers: maxDescriptors, MaxDescriptorSetUniformBuffers: maxDescriptors,
		MaxPerStageDescriptorStorageBuffers: maxDescriptors, MaxDescriptorSetStorageBuffers: maxDescriptors,
		MaxPerStageDescriptorSampledImages: maxDescriptors, MaxDescriptorSetSampledImages: maxDescriptors,
		MaxPerStageDescriptorStorageImages: maxDescriptors, MaxDescriptorSetStorageImages: maxDescriptors,
		MaxDescriptorSetUniformBuffersDynamic: 16, MaxDescriptorSetStorageBuffersDynamic: 16,

		MaxComputeSharedMemorySize: 1 << 16, MaxComputeWorkGroupInvocations: maxInvocations,
		MaxComputeWorkGroupCount: [3]uint32{1<<31 - 1, 65535, 65535},
		MaxComputeWorkGroupSize:  [3]uint32{maxInvocations, maxInvocations, maxInvocations},

		SubTexelPrecisionBits: 8, MipmapPrecisionBits: 8, MaxSamplerLodBias: 16, MaxSamplerAnisotropy: 1,
		MinTexelOffset: -32, MaxTexelOffset: 31, MinTexelGatherOffset: -32, MaxTexelGatherOffset: 31,
		SampledImageColorSampleCounts: sampleCounts, SampledImageIntegerSampleCounts: sampleCounts,
		SampledImageDepthSampleCounts: sampleCounts, SampledImageStencilSampleCounts: sampleCounts, StorageImageSampleCounts: sampleCounts,

		MinMemoryMapAlignment: 4096, NonCoherentAtomSize: 64, MinTexelBufferOffsetAlignment: bufferAlignment,
		MinUniformBufferOffsetAlignment: bufferAlignment, MinStorageBufferOffsetAlignment: bufferAlignment,
		OptimalBufferCopyOffsetAlignment: 1, OptimalBufferCopyRowPitchAlignment: 1,
		TimestampComputeAndGraphics: 1, TimestampPeriod: 1, DiscreteQueuePriorities: 2,

		// Of graphics, the least that Vulkan and WebGPU require.
		MaxPerStageDescriptorInputAttachments: 4, MaxDescriptorSetInputAttachments: 4,
		MaxVertexInputAttributes: 16, MaxVertexInputBindings: 16, MaxVertexInputAttributeOffset: 2047, MaxVertexInputBindingStride: 2048,
		MaxVertexOutputComponents: 128, MaxFragmentInputComponents: 128, MaxFragmentOutputAttachments: 8,
		MaxFragmentCombinedOutputResources: maxDescriptors, MaxColorAttachments: 8, SubPixelPrecisionBits: 4,
		MaxDrawIndexedIndexValue: 1<<32 - 1, MaxDrawIndirectCount: 1, MaxViewports: 1,
		MaxViewportDimensions: [2]uint32{maxExtent, maxExtent}, ViewportBoundsRange: [2]float32{-2 * maxExtent, 2*maxExtent - 1},
		MinInterpolationOffset: -0.5, MaxInterpolationOffset: 0.4375, SubPixelInterpolationOffsetBits: 4,
		MaxFramebufferWidth: maxExtent, MaxFramebufferHeight: maxExtent, MaxFramebufferLayers: maxLayers,
		FramebufferColorSampleCounts: sampleCounts, FramebufferDepthSampleCounts: sampleCounts,
		FramebufferStencilSampleCounts: sampleCounts, FramebufferNoAttachmentsSampleCounts: sampleCounts, MaxSampleMaskWords: 1,
		PointSizeRange: [2]float32{1, 1}, LineWidthRange: [2]float32{1, 1}, StandardSampleLocations: 1,
	}
}
