// Package reflect describes what a compute entry point needs from its caller:
// resources, push constants and specialisation constants, with their types,
// offsets and strides.
package reflect

import (
	"cmp"
	"fmt"
	"sort"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/spirv"
)

// Interface is what one entry point uses, under one specialisation.
type Interface struct {
	Entry           string
	WorkgroupSize   [3]uint32
	WorkgroupMemory int        // bytes
	Resources       []Resource // that the entry point uses, by set and binding
	Push            *Resource  // nil if it uses none
	Unused          []Resource // that the module declares for nothing, or for other entry points
	Constants       []Constant // by ID
	UsesAddresses   bool       // whether it may follow device addresses
}

// Find returns the index in Resources of a binding, or -1.
func (n *Interface) Find(set, binding uint32) int {
	i, found := sort.Find(len(n.Resources), func(i int) int {
		return cmp.Or(cmp.Compare(set, n.Resources[i].Set), cmp.Compare(binding, n.Resources[i].Binding))
	})
	if !found {
		return -1
	}
	return i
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

// IsBlock reports whether the resource is bytes with a Type.
func (k ResourceKind) IsBlock() bool { return k >= UniformBuffer }

// IsTexelBuffer reports whether the resource is bytes with a format.
func (k ResourceKind) IsTexelBuffer() bool { return k == UniformTexelBuffer || k == StorageTexelBuffer }

// HasImage reports whether the resource takes an image.
func (k ResourceKind) HasImage() bool { return k >= CombinedImageSampler && k <= StorageImage }

// HasTexels reports whether the resource takes an image or a texel buffer.
func (k ResourceKind) HasTexels() bool { return k.HasImage() || k.IsTexelBuffer() }

// HasSampler reports whether the resource takes a sampler.
func (k ResourceKind) HasSampler() bool { return k <= CombinedImageSampler }

// Resource is one binding. Where several variables share it, it is described
// by the first, and is writable if any is.
type Resource struct {
	Name         string   // of the variable, else of its block; may be empty
	Aliases      []string // its block's name, and the names of the other variables
	Set, Binding uint32
	Kind         ResourceKind
	IsArray      bool // of descriptors
	Count        int  // of descriptors; zero if the dispatch decides
	// Writable says that the entry point may store to it: it is not declared
	// read-only, and is used for more than loads and queries.
	Writable bool
	// Compared says that the image or sampler is used in a depth comparison.
	Compared bool

	Type  *Type     // of a block
	Image ImageType // of an image or a texel buffer

	Variables []spirv.ID // that share the binding
}

// ID returns "SET:BINDING".
func (r *Resource) ID() string { return fmt.Sprintf("%d:%d", r.Set, r.Binding) }

// Label returns the resource's name, or else its ID.
func (r *Resource) Label() string {
	if r.Kind == PushConstants {
		return cmp.Or(r.Name, "push")
	}
	return cmp.Or(r.Name, r.ID())
}

// String describes the resource for a message.
func (r *Resource) String() string {
	switch {
	case r.Kind == PushConstants:
		return "the push constants"
	case r.Name == "":
		return fmt.Sprintf("%s %s", r.Kind, r.ID())
	}
	return fmt.Sprintf("%s %s (%s)", r.Kind, r.Name, r.ID())
}

// Dim is the shape of an image.
type Dim uint8

// The shapes, with the values of SPIR-V's Dim.
const (
	Dim1D Dim = iota
	Dim2D
	Dim3D
	DimCube
	DimRect
	DimBuffer
)

func (d Dim) String() string { return [...]string{"1D", "2D", "3D", "cube", "rect", "buffer"}[d] }

// ImageType is what a shader declares of an image.
type ImageType struct {
	Dim                          Dim
	Arrayed, Multisampled, Depth bool
	Sampled                      *Type        // the scalar that the shader reads and writes
	Format                       texel.Format // zero if the shader leaves it open
}

// Constant is a specialisation constant.
type Constant struct {
	ID      uint32
	Name    string
	Type    *Type
	Default uint64 // bits
}
