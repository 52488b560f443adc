package lockstep

import "github.com/lockstep/lockstep/internal/base/texel"

//go:generate go run ./internal/base/texel/gen format_gen.go

// Format is a texel format, with the value of its VkFormat. Zero is undefined.
type Format uint32

// ParseFormat finds a format by its name in Vulkan ("R8G8B8A8_UNORM"), GLSL
// ("rgba8") or WebGPU ("rgba8unorm").
func ParseFormat(name string) (Format, bool) {
	f, ok := texel.ParseFormat(name)
	return Format(f), ok
}

// Valid reports whether lockstep knows the format. One that it does not know has
// no bytes and no channels.
func (f Format) Valid() bool { return texel.Format(f).Valid() }

// String returns Vulkan's name without its prefix.
func (f Format) String() string { return texel.Format(f).String() }

// Short returns the shortest name that ParseFormat takes.
func (f Format) Short() string { return texel.Format(f).Short() }

// Size returns the bytes in a texel.
func (f Format) Size() int { return texel.Format(f).Size() }

// Channels returns the number of channels. Depth or stencil is red.
func (f Format) Channels() int { return texel.Format(f).Channels() }

// Unpack returns the red, green, blue and alpha of a texel of Size bytes. The
// channels that the format lacks are zero, and alpha one.
func (f Format) Unpack(bytes []byte) [4]float64 { return texel.Format(f).Unpack(bytes) }

// Pack sets a texel of Size bytes to the value nearest rgba that the format holds.
func (f Format) Pack(bytes []byte, rgba [4]float64) { texel.Format(f).Pack(bytes, rgba) }
