package gpu

import (
	"cmp"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/vk"
)

// formatNeeds has, by kind of resource, the format features for any use and for atomics.
var formatNeeds = [...]struct{ use, atomics uint32 }{
	lockstep.CombinedImageSampler: {use: vk.FormatFeatureSampledImageBit},
	lockstep.SampledImage:         {use: vk.FormatFeatureSampledImageBit},
	lockstep.StorageImage:         {vk.FormatFeatureStorageImageBit, vk.FormatFeatureStorageImageAtomicBit},
	lockstep.UniformTexelBuffer:   {use: vk.FormatFeatureUniformTexelBufferBit},
	lockstep.StorageTexelBuffer:   {vk.FormatFeatureStorageTexelBufferBit, vk.FormatFeatureStorageTexelBufferAtomicBit},
}

// checkFormat says what the device lacks for all that the shader does with a descriptor's texels.
func (j *job) checkFormat(b binding, format lockstep.Format) error {
	var properties vk.FormatProperties
	vk.GetPhysicalDeviceFormatProperties(j.physical.handle, uint32(format), &properties)
	has, r := properties.OptimalTilingFeatures, b.resource
	if r.Kind.IsTexelBuffer() {
		has = properties.BufferFeatures
	}
	switch needs := formatNeeds[r.Kind]; {
	case has&needs.use == 0:
		return j.lacks("the format %v for %v", format, r)
	case r.Atomic && has&needs.atomics == 0:
		return j.lacks("atomics on the format %v, for %v", format, r)
	case has&vk.FormatFeatureSampledImageFilterLinearBit == 0 && j.isFiltered(b):
		return j.lacks("linear filtering of the format %v, for %v", format, r)
	}
	return nil
}

// checkImage says what the device lacks to make an image.
func (p *physical) checkImage(info vk.ImageCreateInfo, r *lockstep.Resource) error {
	var most vk.ImageFormatProperties
	format := lockstep.Format(info.Format)
	switch result := vk.GetPhysicalDeviceImageFormatProperties(p.handle, info.Format, info.ImageType, info.Tiling, info.Usage, info.Flags, &most); {
	case result == vk.ErrorFormatNotSupported:
		return p.lacks("the format %v for %v", format, r)
	case result != vk.Success:
		return check(result, "ask about the format "+format.String())
	case most.SampleCounts&info.Samples == 0:
		return p.lacks("%d samples in the format %v, for %v", info.Samples, format, r)
	case info.Samples > 1 && info.ArrayLayers > 1 && !p.allows("multisampleArrayImage"):
		return p.lacks("multisampleArrayImage, which %v needs", r)
	}
	of := " of " + r.String()
	return cmp.Or(
		p.exceeds(int(info.Extent.Width), "texels in the width"+of, most.MaxExtent.Width, "maxExtent"),
		p.exceeds(int(info.Extent.Height), "texels in the height"+of, most.MaxExtent.Height, "maxExtent"),
		p.exceeds(int(info.Extent.Depth), "texels in the depth"+of, most.MaxExtent.Depth, "maxExtent"),
		p.exceeds(int(info.ArrayLayers), "layers"+of, most.MaxArrayLayers, "maxArrayLayers"),
		p.exceeds(int(info.MipLevels), "levels"+of, most.MaxMipLevels, "maxMipLevels"))
}
