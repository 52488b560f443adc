package types

import "strings"

// Dim is the shape of a texture.
type Dim uint8

// The shapes.
const (
	Dim1D Dim = iota
	Dim2D
	Dim3D
	DimCube
)

// Coordinates returns how many coordinates address one layer.
func (d Dim) Coordinates() int { return min(int(d)+1, 3) }

// Image describes a texture.
type Image struct {
	Dim                                    Dim
	Arrayed, Multisampled, Depth, External bool
	Combined                               bool   // it has a sampler of its own
	Format                                 Format // of a storage texture, else empty
}

// Format is a texel format, by its WebGPU name.
type Format string

// Formats lists the formats of storage textures.
var Formats = []string{
	"rgba8unorm", "rgba8snorm", "rgba8uint", "rgba8sint", "bgra8unorm", "rgba16uint", "rgba16sint",
	"rgba16float", "r32uint", "r32sint", "r32float", "rgba32uint", "rgba32sint", "rgba32float",
	"rg32uint", "rg32sint", "rg32float", "rgba16unorm", "rgba16snorm", "rg8unorm", "rg8snorm",
	"rg8uint", "rg8sint", "rg16unorm", "rg16snorm", "rg16uint", "rg16sint", "rg16float", "r8unorm",
	"r8snorm", "r8uint", "r8sint", "r16unorm", "r16snorm", "r16uint", "r16sint", "r16float",
	"rgb10a2unorm", "rgb10a2uint", "rg11b10ufloat",
}

// Scalar returns the type that a shader sees for each channel.
func (f Format) Scalar() *Type {
	switch {
	case strings.HasSuffix(string(f), "uint"):
		return Uint
	case strings.HasSuffix(string(f), "sint"):
		return Int
	}
	return Float
}
