package texel

// Sampler is the state of a VkSampler; each enumeration has Vulkan's numbers.
// Kernels are specialised on it, and it can be compared with ==. The zero
// Sampler is nearest, repeating, and reads only level 0.
type Sampler struct {
	Mag, Min, Mip           Filter
	Address                 [3]AddressMode // of u, v and w
	Border                  Border
	Compare                 CompareOp // of the instructions that take a depth reference
	Unnormalized            bool      // coordinates count texels
	LodBias, MinLod, MaxLod float32
}

// NoLodClamp is the MaxLod that lets a sampler reach every level.
const NoLodClamp = 1000

// Filter is a VkFilter or a VkSamplerMipmapMode.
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

// Border is a VkBorderColor.
type Border uint8

// The borders. The image's format decides whether a shader sees floats or integers.
const (
	FloatTransparentBlack Border = iota
	IntTransparentBlack
	FloatOpaqueBlack
	IntOpaqueBlack
	FloatOpaqueWhite
	IntOpaqueWhite
)

// IsOne reports whether a channel of the border is one; the others are zero.
func (b Border) IsOne(channel int) bool {
	return b >= FloatOpaqueWhite || b >= FloatOpaqueBlack && channel == 3
}

// CompareOp is a VkCompareOp. The reference is its left operand and the texel its right.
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
