package lockstep

import "github.com/lockstep/lockstep/internal/base/texel"

// Sampler has the fields of VkSamplerCreateInfo, with the same meanings.
type Sampler struct {
	MagFilter, MinFilter, MipFilter Filter
	Address                         [3]AddressMode // for u, v and w
	Border                          BorderColor
	LODBias, MinLOD, MaxLOD         float32
	// Compare marks the comparison samplers of an array, as a GPU must know them. A
	// sampler that is in no array compares whenever the shader does.
	Compare      bool
	CompareOp    CompareOp
	Unnormalized bool
}

// NoLODClamp is VK_LOD_CLAMP_NONE, the MaxLOD that allows every mip level.
const NoLODClamp = 1000

// Filter is a VkFilter, or a VkSamplerMipmapMode.
type Filter uint8

// The filters.
const (
	Nearest Filter = iota
	Linear
)

// AddressMode is a VkSamplerAddressMode.
type AddressMode uint8

// The address modes.
const (
	Repeat AddressMode = iota
	MirroredRepeat
	ClampToEdge
	ClampToBorder
	MirrorClampToEdge
)

// BorderColor is a VkBorderColor.
type BorderColor uint8

// The border colours.
const (
	FloatTransparentBlack BorderColor = iota
	IntTransparentBlack
	FloatOpaqueBlack
	IntOpaqueBlack
	FloatOpaqueWhite
	IntOpaqueWhite
)

// CompareOp is a VkCompareOp.
type CompareOp uint8

// The comparisons.
const (
	Never CompareOp = iota
	Less
	Equal
	LessOrEqual
	Greater
	NotEqual
	GreaterOrEqual
	Always
)

func (s *Sampler) state() texel.Sampler {
	return texel.Sampler{
		Mag: texel.Filter(s.MagFilter), Min: texel.Filter(s.MinFilter), Mip: texel.Filter(s.MipFilter),
		Address: [3]texel.AddressMode{texel.AddressMode(s.Address[0]), texel.AddressMode(s.Address[1]), texel.AddressMode(s.Address[2])},
		Border:  texel.Border(s.Border), Compare: texel.CompareOp(s.CompareOp), Plain: !s.Compare, Unnormalized: s.Unnormalized,
		LodBias: s.LODBias, MinLod: s.MinLOD, MaxLod: s.MaxLOD,
	}
}

func (s *Sampler) valid() bool {
	return max(s.MagFilter, s.MinFilter, s.MipFilter) <= Linear && s.Border <= IntOpaqueWhite && s.CompareOp <= Always &&
		max(s.Address[0], s.Address[1], s.Address[2]) <= MirrorClampToEdge
}
