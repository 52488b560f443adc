// Package texel describes images: the formats of their texels, where each texel
// lies in an image's bytes, and the samplers that filter them.
package texel

import (
	"fmt"
	"iter"
	"strings"
)

// Format is a VkFormat. Zero is undefined. One that is not valid has no channels.
type Format uint32

// Numeric says how the bits of a channel stand for a number (Vulkan,
// "Interpretation of Numeric Format").
type Numeric uint8

// The numeric formats.
const (
	UNorm Numeric = iota + 1
	SNorm
	UInt
	SInt
	SFloat
	UFloat         // of 10 or 11 bits: a float16 without its sign and low bits
	SRGB           // UNorm with the sRGB curve on all but alpha
	SharedExponent // mantissas of 9 bits, with one exponent in the top 5 bits of the texel
)

// IsInteger reports whether shaders see the channels as integers.
func (n Numeric) IsInteger() bool { return n == UInt || n == SInt }

// Field is where a channel lies in a texel that is read as one little-endian number.
type Field struct{ Shift, Bits uint8 }

// Mask returns the largest value of the field.
func (f Field) Mask() uint64 { return ^uint64(0) >> (64 - f.Bits) }

type formatInfo struct {
	name, webGPU, glsl string
	spirv              uint8
	numeric            Numeric
	size               uint8
	fields             [4]Field
}

// Formats yields every valid format in increasing order.
func Formats() iter.Seq[Format] {
	return func(yield func(Format) bool) {
		for f := range Format(len(formats)) {
			if f.Valid() && !yield(f) {
				return
			}
		}
	}
}

// ParseFormat finds a format by its name in Vulkan ("R8G8B8A8_UNORM", with or
// without "VK_FORMAT_"), GLSL ("rgba8") or WebGPU ("rgba8unorm"), in either case.
func ParseFormat(name string) (Format, bool) {
	name = strings.TrimPrefix(strings.ToUpper(name), "VK_FORMAT_")
	for f := range Formats() {
		info := f.info()
		if name == info.name || name != "" && (strings.EqualFold(name, info.glsl) || strings.EqualFold(name, info.webGPU)) {
			return f, true
		}
	}
	return 0, false
}

// FromSPIRV returns the format that a SPIR-V Image Format stands for, or zero for Unknown.
func FromSPIRV(imageFormat uint32) Format {
	for f := range Formats() {
		if imageFormat != 0 && f.SPIRV() == imageFormat {
			return f
		}
	}
	return 0
}

// Valid reports whether lockstep knows the format.
func (f Format) Valid() bool { return f.info().size != 0 }

func (f Format) info() *formatInfo {
	if int64(f) >= int64(len(formats)) {
		f = 0
	}
	return &formats[f]
}

// String returns Vulkan's name without its prefix.
func (f Format) String() string {
	if !f.Valid() {
		return fmt.Sprintf("VkFormat(%d)", uint32(f))
	}
	return f.info().name
}

// Short returns the shortest name that ParseFormat takes.
func (f Format) Short() string {
	switch info := f.info(); {
	case info.glsl != "":
		return info.glsl
	case info.webGPU != "":
		return info.webGPU
	}
	return strings.ToLower(f.String())
}

// WebGPU returns the format's name there, or "".
func (f Format) WebGPU() string { return f.info().webGPU }

// SPIRV returns the Image Format operand, which is zero where SPIR-V has none.
func (f Format) SPIRV() uint32 { return uint32(f.info().spirv) }

// Numeric returns how the channels are read.
func (f Format) Numeric() Numeric { return f.info().numeric }

// Size returns the bytes in a texel.
func (f Format) Size() int { return int(f.info().size) }

// Fields returns the places of red, green, blue and alpha, as many as the
// format has. Depth or stencil is red. The caller must not change them.
func (f Format) Fields() []Field {
	fields := f.info().fields[:]
	for len(fields) > 0 && fields[len(fields)-1].Bits == 0 {
		fields = fields[:len(fields)-1]
	}
	return fields
}

// Channels returns the number of channels.
func (f Format) Channels() int { return len(f.Fields()) }

// IsDepth reports whether the format has a depth aspect. Only that aspect is
// held, laid out as a copy to a buffer gives it.
func (f Format) IsDepth() bool { return f >= D16UNorm && f <= D32SFloatS8UInt && f != S8UInt }

// Gives reports whether a shader that reads integers or floats of a width can
// read the format (Vulkan, "Texel Input Validation Operations").
func (f Format) Gives(integers bool, width int) bool {
	return f.Numeric().IsInteger() == integers && (f.info().fields[0].Bits == 64) == (width == 64)
}
