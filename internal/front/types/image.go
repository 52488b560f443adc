package types

import "github.com/lockstep/lockstep/internal/base/texel"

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

// SwappedFormat has no counterpart in SPIR-V, so the shader swaps its channels.
const SwappedFormat Format = "bgra8unorm"

// Formats lists the formats of storage textures: those that WebGPU shares with
// SPIR-V, less the 64-bit ones, and SwappedFormat.
var Formats = func() (names []string) {
	for f := range texel.Formats() {
		if name := f.WebGPU(); name != "" && f.SPIRV() != 0 && f.Fields()[0].Bits < 64 || Format(name) == SwappedFormat {
			names = append(names, name)
		}
	}
	return names
}()

// Texel returns the format that the module declares.
func (f Format) Texel() texel.Format {
	if f == SwappedFormat {
		return texel.R8G8B8A8UNorm
	}
	format, _ := texel.ParseFormat(string(f))
	return format
}

// Scalar returns the type that a shader sees for each channel.
func (f Format) Scalar() *Type {
	switch f.Texel().Numeric() {
	case texel.UInt:
		return Uint
	case texel.SInt:
		return Int
	}
	return Float
}
