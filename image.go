package lockstep

// Format is a texel format, with the value of its VkFormat.
type Format uint32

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

// NoLODClamp is VK_LOD_CLAMP_NONE, the MaxLOD that allows every mip level.
const NoLODClamp = 1000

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
