package lockstep

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/spv/reflect"
)

type (
	// Error is a failure with a Class and one or more Diagnostics, each with a
	// File, Line, Column, Message and Help.
	Error = diag.Error
	// Class says whose fault an Error is.
	Class = diag.Class
	// Finding is a misbehaviour of a running shader. Its ID is one of
	// "data-race", "out-of-bounds", "uninitialized", "barrier-divergence",
	// "invalid-pointer", "undefined-result" and "hang". It has a File, Line,
	// Column and Message, and Related places such as the other side of a race.
	Finding = diag.Diagnostic

	// Interface is what an entry point needs: its WorkgroupSize, Resources,
	// Push block and specialisation Constants.
	Interface = reflect.Interface
	// Resource is one binding of an Interface, with its Name, Set, Binding,
	// Kind, and the Type of a block or the ImageType of an image.
	Resource = reflect.Resource
	// ResourceKind is a Vulkan descriptor type, or the push constants.
	ResourceKind = reflect.ResourceKind
	// Type is a type with its Size, and the Stride of its elements or the
	// offsets of its Fields.
	Type = reflect.Type
	// Constant is a specialisation constant, with its ID, Name, Type and Default bits.
	Constant = reflect.Constant
)

// The classes of Error.
const (
	Invalid     = diag.Invalid     // the shader breaks a rule
	Unsupported = diag.Unsupported // it is valid, but uses a feature that the engine lacks
	Limit       = diag.Limit       // it is past a documented limit
	Usage       = diag.Usage       // the request does not fit the shader or the machine
	Internal    = diag.Internal    // a bug in lockstep
)

// The kinds of Resource.
const (
	SamplerResource      = reflect.Sampler
	CombinedImageSampler = reflect.CombinedImageSampler
	SampledImage         = reflect.SampledImage
	StorageImage         = reflect.StorageImage
	UniformTexelBuffer   = reflect.UniformTexelBuffer
	StorageTexelBuffer   = reflect.StorageTexelBuffer
	UniformBuffer        = reflect.UniformBuffer
	StorageBuffer        = reflect.StorageBuffer
	PushConstants        = reflect.PushConstants
)

func usagef(format string, args ...any) *Error {
	return diag.Errorf(diag.Usage, diag.Position{}, format, args...)
}
