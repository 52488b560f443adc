package driver

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

func hasStencil(f texel.Format) bool { return f >= texel.S8UInt && f <= texel.D32SFloatS8UInt }

// formatFeatures returns the VkFormatFeatureFlags2 of images, in either tiling, and of texel buffers.
func formatFeatures(f texel.Format) (image, buffer uint64) {
	if !f.Valid() {
		return 0, 0
	}
	image = vk.FormatFeature2TransferSrcBit | vk.FormatFeature2TransferDstBit | vk.FormatFeature2SampledImageBit
	wide := f.Fields()[0].Bits == 64
	if !wide {
		image |= vk.FormatFeature2BlitSrcBit | vk.FormatFeature2BlitDstBit
	}
	if !f.Numeric().IsInteger() {
		image |= vk.FormatFeature2SampledImageFilterLinearBit
	}
	switch {
	case f.IsDepth():
		return image | vk.FormatFeature2DepthStencilAttachmentBit | vk.FormatFeature2SampledImageDepthComparisonBit, 0
	case hasStencil(f):
		return image | vk.FormatFeature2DepthStencilAttachmentBit, 0
	case f.Numeric() == texel.SharedExponent:
		return image, vk.FormatFeature2UniformTexelBufferBit
	case !f.Numeric().IsInteger():
		image |= vk.FormatFeature2ColorAttachmentBit | vk.FormatFeature2ColorAttachmentBlendBit
	case !wide:
		image |= vk.FormatFeature2ColorAttachmentBit
	}
	if f.Numeric() == texel.SRGB {
		return image, 0
	}
	const withoutFormat = vk.FormatFeature2StorageReadWithoutFormatBit | vk.FormatFeature2StorageWriteWithoutFormatBit
	image |= vk.FormatFeature2StorageImageBit | withoutFormat
	buffer = vk.FormatFeature2UniformTexelBufferBit | vk.FormatFeature2StorageTexelBufferBit | withoutFormat
	if f.Channels() == 1 && f.Size() >= 4 {
		image |= vk.FormatFeature2StorageImageAtomicBit
		buffer |= vk.FormatFeature2StorageTexelBufferAtomicBit
	}
	return image, buffer
}

func (p *PhysicalDevice) GetPhysicalDeviceFormatProperties2(format uint32, out *vk.FormatProperties2) {
	image, buffer := formatFeatures(texel.Format(format))
	const old = 1<<31 - 1
	out.FormatProperties = vk.FormatProperties{
		LinearTilingFeatures: uint32(image & old), OptimalTilingFeatures: uint32(image & old), BufferFeatures: uint32(buffer & old),
	}
	if all := vk.Find[vk.FormatProperties3](out.PNext); all != nil {
		all.LinearTilingFeatures, all.OptimalTilingFeatures, all.BufferFeatures = image, image, buffer
	}
}

const attachable = vk.FormatFeature2ColorAttachmentBit | vk.FormatFeature2DepthStencilAttachmentBit

// usageNeeds gives, for each use of an image, the features of which its format must have one.
var usageNeeds = map[uint32]uint64{
	vk.ImageUsageStorageBit:                vk.FormatFeature2StorageImageBit,
	vk.ImageUsageColorAttachmentBit:        vk.FormatFeature2ColorAttachmentBit,
	vk.ImageUsageDepthStencilAttachmentBit: vk.FormatFeature2DepthStencilAttachmentBit,
	vk.ImageUsageInputAttachmentBit:        attachable,
}

func (p *PhysicalDevice) GetPhysicalDeviceImageFormatProperties2(info *vk.PhysicalDeviceImageFormatInfo2, out *vk.ImageFormatProperties2) vk.Result {
	out.ImageFormatProperties = vk.ImageFormatProperties{}
	has, _ := formatFeatures(texel.Format(info.Format))
	external := vk.Find[vk.PhysicalDeviceExternalImageFormatInfo](info.PNext)
	const sparse = vk.ImageCreateSparseBindingBit | vk.ImageCreateSparseResidencyBit | vk.ImageCreateSparseAliasedBit
	if has == 0 || info.Flags&sparse != 0 || info.Tiling > vk.ImageTilingLinear || external != nil && external.HandleType != 0 {
		return vk.ErrorFormatNotSupported
	}
	for usage, needs := range usageNeeds {
		if info.Usage&usage != 0 && has&needs == 0 && info.Flags&vk.ImageCreateExtendedUsageBit == 0 {
			return vk.ErrorFormatNotSupported
		}
	}
	most := vk.ImageFormatProperties{
		MaxExtent: vk.Extent3D{Width: maxExtent, Height: 1, Depth: 1}, MaxArrayLayers: maxLayers,
		SampleCounts: vk.SampleCount1Bit, MaxResourceSize: 1 << 31, // the least that Vulkan allows
	}
	switch info.Type {
	case vk.ImageType2D:
		most.MaxExtent.Height = maxExtent
		if info.Tiling == vk.ImageTilingOptimal && info.Flags&vk.ImageCreateCubeCompatibleBit == 0 && has&attachable != 0 {
			most.SampleCounts = sampleCounts
		}
	case vk.ImageType3D:
		most.MaxExtent, most.MaxArrayLayers = vk.Extent3D{Width: maxExtent3D, Height: maxExtent3D, Depth: maxExtent3D}, 1
	}
	most.MaxMipLevels = uint32(bits.Len32(most.MaxExtent.Width))
	out.ImageFormatProperties = most
	answer[vk.ExternalImageFormatProperties](out.PNext, &vk.ExternalImageFormatProperties{})
	answer[vk.SamplerYcbcrConversionImageFormatProperties](out.PNext, &vk.SamplerYcbcrConversionImageFormatProperties{CombinedImageSamplerDescriptorCount: 1})
	return vk.Success
}
