// Package reflect finds what a compute entry point needs from its caller:
// resources, push constants and specialisation constants, with their layouts.
package reflect

import (
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// Interface is what one entry point uses, under one specialisation. The public
// type of the same name describes the fields that the two share.
type Interface struct {
	WorkgroupMemory int
	Resources       []Resource // by set and binding
	Push            *Resource
	Unused          []Resource
	UsesAddresses   bool

	Layouts types.Layouts // that the blocks are from
}

// ResourceKind is a Vulkan descriptor type, or the push constants.
type ResourceKind uint8

// The kinds of resource. Up to PushConstants, the values are VkDescriptorType's.
const (
	Sampler ResourceKind = iota
	CombinedImageSampler
	SampledImage
	StorageImage
	UniformTexelBuffer
	StorageTexelBuffer
	UniformBuffer
	StorageBuffer
	PushConstants
)

func (k ResourceKind) String() string {
	return [...]string{
		"sampler", "combined image sampler", "sampled image", "storage image", "uniform texel buffer",
		"storage texel buffer", "uniform buffer", "storage buffer", "push constants",
	}[k]
}

// HasImage reports whether the resource takes an image.
func (k ResourceKind) HasImage() bool { return k >= CombinedImageSampler && k <= StorageImage }

// HasSampler reports whether the resource takes a sampler.
func (k ResourceKind) HasSampler() bool { return k <= CombinedImageSampler }

// Resource is one binding. Where several variables share it, it is described
// by the first, and is writable if any is.
type Resource struct {
	Name         string
	Aliases      []string
	Set, Binding uint32
	Kind         ResourceKind
	IsArray      bool
	Count        int
	Writable     bool
	Compared     bool
	Atomic       bool
	SampledWith  []spirv.ID

	Block *types.Layout   // of a buffer or the push constants
	Image types.ImageType // of an image or a texel buffer

	Variables []spirv.ID
	// Shared describes each of Variables by itself, if there are several.
	Shared []Resource
}

// Constant is a specialisation constant.
type Constant struct {
	ID      uint32
	Name    string
	Type    *types.Type
	Default uint64 // bits
}
