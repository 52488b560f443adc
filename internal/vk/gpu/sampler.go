package gpu

import (
	"cmp"
	"math"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/spirv"
)

// sampler returns the binding's sampler, or the one that stands for null.
func (b *binding) sampler() *lockstep.Sampler { return cmp.Or(b.Sampler, &lockstep.Sampler{}) }

// compares follows lockstep.Sampler.Compare.
func (b *binding) compares() bool {
	return b.resource.Compared && (b.sampler().Compare || !b.resource.IsArray)
}

// filters reports whether the binding's sampler blends the texels that it reads.
func (b *binding) filters() bool {
	s := b.sampler()
	return max(s.MagFilter, s.MinFilter, s.MipFilter) == lockstep.Linear && !b.compares()
}

// isFiltered reports whether an image is sure to be blended if it is sampled at all.
// Which sampler of an array meets which image, only the shader knows.
func (j *job) isFiltered(image binding) bool {
	if image.resource.IsArray && image.resource.Kind != lockstep.CombinedImageSampler {
		return false
	}
	return slices.ContainsFunc(j.bindings, func(b binding) bool {
		if !b.resource.Kind.HasSampler() || b.resource.IsArray && (b.resource != image.resource || b.Index != image.Index) {
			return false
		}
		return b.filters() && slices.ContainsFunc(b.resource.Variables, func(id spirv.ID) bool { return slices.Contains(image.resource.SampledWith, id) })
	})
}

func (j *job) checkSampler(b binding) error {
	s := b.sampler()
	clamps := func(m lockstep.AddressMode) bool { return m == lockstep.ClampToEdge || m == lockstep.ClampToBorder }
	switch {
	case slices.Contains(s.Address[:], lockstep.MirrorClampToEdge) && !j.has["samplerMirrorClampToEdge"]:
		return j.lacks("samplerMirrorClampToEdge")
	case b.compares() && !j.allows("mutableComparisonSamplers"):
		return j.lacks("mutableComparisonSamplers, which %v needs", b.resource)
	case s.LODBias != 0 && !j.allows("samplerMipLodBias"):
		return j.lacks("samplerMipLodBias, which %v needs", b.resource)
	case math.Abs(float64(s.LODBias)) > float64(j.limits.MaxSamplerLodBias):
		return diag.Errorf(diag.Limit, diag.Position{}, "%v has a bias of %v, and %s allows %v (maxSamplerLodBias)", b.resource, s.LODBias, j.Name, j.limits.MaxSamplerLodBias)
	case s.Unnormalized && (!clamps(s.Address[0]) || !clamps(s.Address[1]) || b.compares()):
		return diag.Errorf(diag.Unsupported, diag.Position{}, "%v is unnormalised, so Vulkan needs it to clamp and not to compare", b.resource)
	}
	return nil
}

func (j *job) newSampler(b binding) (vk.Sampler, error) {
	if err := j.checkSampler(b); err != nil {
		return 0, err
	}
	s := b.sampler()
	info := vk.SamplerCreateInfo{
		MagFilter: uint32(s.MagFilter), MinFilter: uint32(s.MinFilter), MipmapMode: uint32(s.MipFilter),
		AddressModeU: uint32(s.Address[0]), AddressModeV: uint32(s.Address[1]), AddressModeW: uint32(s.Address[2]),
		MipLodBias: s.LODBias, MinLod: min(s.MinLOD, s.MaxLOD), MaxLod: s.MaxLOD,
		CompareOp: uint32(s.CompareOp), BorderColor: uint32(s.Border),
	}
	if b.compares() {
		info.CompareEnable = vk.True
	}
	if s.Unnormalized { // it only ever magnifies level 0, and Vulkan wants to be told so
		info.UnnormalizedCoordinates = vk.True
		info.MinFilter, info.MipmapMode, info.MinLod, info.MaxLod = info.MagFilter, uint32(lockstep.Nearest), 0, 0
	}
	return create(j.logical, &j.objects, "a sampler", vk.CreateSampler, vk.DestroySampler, info)
}
