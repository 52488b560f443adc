package texel

// Sampler is the state of a VkSampler; each enumeration has Vulkan's numbers.
// The zero Sampler is nearest, repeating, and reads only level 0.
type Sampler struct {
	Mag, Min, Mip           Filter
	Address                 [3]AddressMode // of u, v and w
	Border                  Border
	Compare                 CompareOp // of the instructions that take a depth reference
	Plain                   bool      // it is not for those instructions
	Unnormalized            bool      // coordinates count texels
	LodBias, MinLod, MaxLod float32
}

// NoLodClamp is the MaxLod that lets a sampler reach every level.
const NoLodClamp = 1000

// SamplerClass is what kernels are specialised on of a sampler: all but its floats.
type SamplerClass struct {
	Sampler // with no bias or clamps
	Lod     LodControl
}

// LodControl says what a sampler does to the level of detail.
type LodControl uint8

// The controls.
const (
	BaseLevel   LodControl = iota // it clamps it to zero or below, and so magnifies level 0
	FreeLod                       // nothing that shows
	AdjustedLod                   // it biases and clamps it as Params say
)

// Class returns the class of s.
func (s Sampler) Class() SamplerClass {
	lod := AdjustedLod
	switch {
	case s.MaxLod <= 0:
		lod = BaseLevel
	case s.LodBias == 0 && s.MinLod <= 0 && s.MaxLod >= MaxLevels:
		lod = FreeLod
	}
	s.LodBias, s.MinLod, s.MaxLod = 0, 0, 0
	return SamplerClass{s, lod}
}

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
