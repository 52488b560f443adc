package lockstep

import "github.com/lockstep/lockstep/internal/base/texel"

// Format is a texel format, with the value of its VkFormat. Its Size method
// gives the bytes of a texel, and Pack and Unpack convert one.
type Format = texel.Format

// ParseFormat finds a format by its name in Vulkan ("R8G8B8A8_UNORM"), GLSL
// ("rgba8") or WebGPU ("rgba8unorm").
func ParseFormat(name string) (Format, bool) { return texel.ParseFormat(name) }

// Image is texels in the caller's bytes. Whether it is 1D, 2D, 3D, a cube or an
// array is the shader's to say. Sizes and counts of zero mean one.
type Image struct {
	Format               Format
	Width, Height, Depth int
	Layers               int // six for each cube
	Levels               int
	Samples              int
	// Data holds the texels without padding. From the slowest index to the
	// fastest: level, layer, z, y, x, sample.
	Data []byte
}

// Size returns the length that Data must have, or why no such image can exist.
func (m *Image) Size() (int, error) {
	for _, n := range [...]int{m.Width, m.Height, m.Depth, m.Layers, m.Levels, m.Samples} {
		if n < 0 || n > texel.MaxSize {
			return 0, usagef("an image cannot have a size or count of %d", n)
		}
	}
	l := m.layout()
	if err := l.Validate(); err != nil {
		return 0, usagef("%v", err)
	}
	return l.Size(), nil
}

func (m *Image) layout() texel.Layout {
	return texel.Layout{
		Format: m.Format, Width: uint32(m.Width), Height: uint32(m.Height), Depth: uint32(m.Depth),
		Layers: uint32(m.Layers), Levels: uint32(m.Levels), Samples: uint32(m.Samples),
	}.Normalized()
}

// Filter is a VkFilter, or a VkSamplerMipmapMode.
type Filter = texel.Filter

// The filters.
const (
	Nearest = texel.Nearest
	Linear  = texel.Linear
)

// AddressMode is a VkSamplerAddressMode.
type AddressMode = texel.AddressMode

// The address modes.
const (
	Repeat            = texel.Repeat
	MirroredRepeat    = texel.MirroredRepeat
	ClampToEdge       = texel.ClampToEdge
	ClampToBorder     = texel.ClampToBorder
	MirrorClampToEdge = texel.MirrorClampToEdge
)

// BorderColor is a VkBorderColor.
type BorderColor = texel.Border

// The border colours.
const (
	FloatTransparentBlack = texel.FloatTransparentBlack
	IntTransparentBlack   = texel.IntTransparentBlack
	FloatOpaqueBlack      = texel.FloatOpaqueBlack
	IntOpaqueBlack        = texel.IntOpaqueBlack
	FloatOpaqueWhite      = texel.FloatOpaqueWhite
	IntOpaqueWhite        = texel.IntOpaqueWhite
)

// CompareOp is a VkCompareOp.
type CompareOp = texel.CompareOp

// The comparisons.
const (
	Never          = texel.Never
	Less           = texel.Less
	Equal          = texel.Equal
	LessOrEqual    = texel.LessOrEqual
	Greater        = texel.Greater
	NotEqual       = texel.NotEqual
	GreaterOrEqual = texel.GreaterOrEqual
	Always         = texel.Always
)

// NoLODClamp is VK_LOD_CLAMP_NONE, the MaxLOD that allows every mip level.
const NoLODClamp = texel.NoLodClamp

// Sampler has the fields of VkSamplerCreateInfo, with the same meanings.
type Sampler struct {
	MagFilter, MinFilter, MipFilter Filter
	Address                         [3]AddressMode // for u, v and w
	Border                          BorderColor
	LODBias, MinLOD, MaxLOD         float32
	Compare                         bool
	CompareOp                       CompareOp
	Unnormalized                    bool
}

// state returns what code is specialised on.
func (s *Sampler) state() texel.Sampler {
	return texel.Sampler{
		Mag: s.MagFilter, Min: s.MinFilter, Mip: s.MipFilter, Address: s.Address, Border: s.Border,
		Compare: s.CompareOp, Unnormalized: s.Unnormalized, LodBias: s.LODBias, MinLod: s.MinLOD, MaxLod: s.MaxLOD,
	}
}

func (s *Sampler) valid() bool {
	return max(s.MagFilter, s.MinFilter, s.MipFilter) <= Linear && s.Border <= IntOpaqueWhite && s.CompareOp <= Always &&
		max(s.Address[0], s.Address[1], s.Address[2]) <= MirrorClampToEdge
}
