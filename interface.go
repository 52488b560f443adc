package lockstep

import (
	"cmp"
	"fmt"
	"sort"
	"strings"

	"github.com/lockstep/lockstep/internal/spv/reflect"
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

// All returns the resources, and then the push constants if there are any.
func (n *Interface) All() []*Resource {
	all := make([]*Resource, len(n.Resources), len(n.Resources)+1)
	for i := range n.Resources {
		all[i] = &n.Resources[i]
	}
	if n.Push != nil {
		all = append(all, n.Push)
	}
	return all
}

// Exceeds says which common limits of devices the entry point is past. The
// lower is what Vulkan 1.0 guarantees ("Required Limits"), and the higher what
// desktop GPUs can be relied on for.
func (n *Interface) Exceeds() []string {
	push := 0
	if n.Push != nil {
		push = n.Push.Type.Size
	}
	size := n.WorkgroupSize
	past := []string{}
	for _, limit := range []struct {
		what                      string
		need, guaranteed, desktop int
	}{
		{"invocations in a workgroup", int(size[0]) * int(size[1]) * int(size[2]), 128, 1024},
		{"invocations along z", int(size[2]), 64, 64},
		{"bytes of workgroup memory", n.WorkgroupMemory, 16 << 10, 32 << 10},
		{"bytes of push constants", push, 128, 256},
	} {
		if limit.need > limit.desktop {
			past = append(past, fmt.Sprintf("%d %s are more than the %d of many desktop GPUs", limit.need, limit.what, limit.desktop))
		} else if limit.need > limit.guaranteed {
			past = append(past, fmt.Sprintf("%d %s are more than the %d that Vulkan 1.0 guarantees", limit.need, limit.what, limit.guaranteed))
		}
	}
	return past
}

// ResourceKind is a Vulkan descriptor type, or the push constants.
type ResourceKind uint8

// The kinds of resource. Up to PushConstants, the values are VkDescriptorType's.
const (
	SamplerResource ResourceKind = iota
	CombinedImageSampler
	SampledImage
	StorageImage
	UniformTexelBuffer
	StorageTexelBuffer
	UniformBuffer
	StorageBuffer
	PushConstants
)

func (k ResourceKind) String() string { return reflect.ResourceKind(k).String() }

// IsBlock reports whether the resource is bytes with a Type.
func (k ResourceKind) IsBlock() bool { return k >= UniformBuffer }

// IsTexelBuffer reports whether the resource is bytes with a format.
func (k ResourceKind) IsTexelBuffer() bool { return k == UniformTexelBuffer || k == StorageTexelBuffer }

// HasImage reports whether the resource takes an image.
func (k ResourceKind) HasImage() bool { return reflect.ResourceKind(k).HasImage() }

// HasTexels reports whether the resource takes an image or a texel buffer.
func (k ResourceKind) HasTexels() bool { return k.HasImage() || k.IsTexelBuffer() }

// HasSampler reports whether the resource takes a sampler.
func (k ResourceKind) HasSampler() bool { return reflect.ResourceKind(k).HasSampler() }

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
	// Atomic says that the image or texel buffer is used for atomics.
	Atomic bool
	// SampledWith has variables that an image is sampled together with: its own, and its samplers'.
	SampledWith []spirv.ID

	Type  *Type     // of a block
	Image ImageType // of an image or a texel buffer

	Variables []spirv.ID // that share the binding
	Shared    []Resource // each of those by itself, if there are several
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

// TypeName spells the type of a resource, with the number of its descriptors.
func (r *Resource) TypeName() string {
	var name string
	switch {
	case r.Kind.IsBlock():
		name = r.Type.String()
	case r.Kind != SamplerResource:
		name = r.Image.String()
	}
	switch {
	case r.Count == 0:
		return strings.TrimSpace(name + " [any number]")
	case r.IsArray:
		return strings.TrimSpace(fmt.Sprintf("%s [%d]", name, r.Count))
	}
	return name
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
	Sampled                      *Type  // the scalar that the shader reads and writes
	Format                       Format // zero if the shader leaves it open
}

func (t ImageType) String() string {
	name := t.Dim.String()
	for i, has := range [...]bool{t.Arrayed, t.Multisampled, t.Depth} {
		if has {
			name += [...]string{" array", " multisampled", " depth"}[i]
		}
	}
	if t.Format != 0 {
		return name + " " + t.Format.Short()
	}
	return name + " of " + t.Sampled.String()
}

// Constant is a specialisation constant.
type Constant struct {
	ID      uint32
	Name    string
	Type    *Type
	Default uint64 // bits
}
