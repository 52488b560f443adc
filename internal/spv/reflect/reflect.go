package reflect

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

type reflector struct {
	*spirv.Index
	types   *types.Table
	layouts types.Layouts
}

// Reflect describes an entry point of a valid module, given its types as they
// are after specialisation.
func Reflect(x *spirv.Index, table *types.Table, entry *spirv.EntryPoint) (*Interface, error) {
	r := &reflector{x, table, types.Layouts{}}
	result := &Interface{Layouts: r.layouts, UsesAddresses: x.Addressing == spirv.AddressingModelPhysicalStorageBuffer64}
	uses, images := r.findUses(entry.Function), r.findImageUses()
	var all []Resource
	var shared []*spirv.Instruction
	for _, variable := range x.Variables {
		use := uses[x.Place(variable.Result)]
		if use != unused && spirv.StorageClass(variable.Operands[0]) == spirv.StorageClassWorkgroup {
			shared = append(shared, variable)
		}
		if !IsResource(variable) {
			continue
		}
		resource, err := r.resource(variable)
		resource.Writable = resource.Writable && use == written
		resource.Compared, resource.Atomic = images.compared[variable.Result], images.atomic[variable.Result]
		if resource.Kind.HasImage() {
			resource.SampledWith = images.together[variable.Result]
		}
		switch {
		case use == unused && err == nil:
			result.Unused = append(result.Unused, resource)
		case use == unused:
		case err != nil:
			return nil, err
		case resource.Kind == PushConstants:
			result.Push = &resource
		default:
			all = append(all, resource)
		}
	}
	result.WorkgroupMemory = r.workgroupMemory(shared)
	result.Resources = mergeShared(all)
	return result, nil
}

// IsResource reports whether the caller provides what a variable holds.
func IsResource(variable *spirv.Instruction) bool {
	switch spirv.StorageClass(variable.Operands[0]) {
	case spirv.StorageClassUniform, spirv.StorageClassUniformConstant, spirv.StorageClassStorageBuffer, spirv.StorageClassPushConstant:
		return true
	}
	return false
}

// KindOf returns the kind of resource that a type is in a storage class, unless
// it is none that a compute shader can have here.
func KindOf(x *spirv.Index, t *types.Type, class spirv.StorageClass) (kind ResourceKind, known bool) {
	switch {
	case t.Kind == types.Sampler:
		return Sampler, true
	case t.Kind == types.Image || t.Kind == types.SampledImage:
		return imageKind(t)
	case t.Kind != types.Struct:
		return 0, false
	case class == spirv.StorageClassPushConstant:
		return PushConstants, true
	case class == spirv.StorageClassUniform && !x.HasDecoration(t.ID(), spirv.DecorationBufferBlock):
		return UniformBuffer, true
	}
	return StorageBuffer, true
}

func imageKind(t *types.Type) (kind ResourceKind, known bool) {
	switch image := t.Image(); {
	case image.Dim > spirv.DimBuffer:
		return 0, false
	case image.Dim == spirv.DimBuffer && image.Storage:
		return StorageTexelBuffer, true
	case image.Dim == spirv.DimBuffer:
		return UniformTexelBuffer, true
	case t.Kind == types.SampledImage:
		return CombinedImageSampler, true
	case image.Storage:
		return StorageImage, true
	}
	return SampledImage, true
}

func (r *reflector) resource(variable *spirv.Instruction) (Resource, error) {
	id := variable.Result
	res := Resource{Name: r.Name(id), Count: 1, Variables: []spirv.ID{id}}
	res.Set, _ = r.Decoration(id, spirv.DecorationDescriptorSet)
	res.Binding, _ = r.Decoration(id, spirv.DecorationBinding)

	t, _ := r.types.Variable(variable)
	for ; t.Kind == types.Array; t = t.Elem {
		res.IsArray, res.Count = true, types.Product(res.Count, t.Len)
	}
	var known bool
	switch res.Kind, known = KindOf(r.Index, t, spirv.StorageClass(variable.Operands[0])); {
	case !known:
		return res, diag.Errorf(diag.Unsupported, r.Position(r.Place(id)), "the resource %s has a type that is not supported: %v",
			cmp.Or(res.Name, id.String()), cmp.Or(t.Decl.Op, variable.Op))
	case t.Kind == types.Struct:
		r.block(&res, t)
	case t.Kind != types.Sampler:
		res.Image = t.Image()
		res.Writable = res.Image.Storage
	}
	res.Writable = res.Writable && !r.HasDecoration(id, spirv.DecorationNonWritable)
	return res, nil
}

func (r *reflector) block(res *Resource, t *types.Type) {
	res.Block = r.layouts.Of(t, types.Explicit)
	if res.Name == "" {
		res.Name = t.Name
	} else if t.Name != "" {
		res.Aliases = []string{t.Name}
	}
	if res.Kind == StorageBuffer {
		for member := range t.Members {
			res.Writable = res.Writable || !r.HasMemberDecoration(t.ID(), member, spirv.DecorationNonWritable)
		}
	}
}

// workgroupMemory counts variables as Vulkan does against
// maxComputeSharedMemorySize ("Workgroup Memory"): by the layout of a storage
// buffer, except that blocks have layouts of their own, and may share their bytes.
func (r *reflector) workgroupMemory(variables []*spirv.Instruction) int {
	var plain, aliased uint64
	for _, variable := range variables {
		if t, _ := r.types.Variable(variable); r.types.SharesWorkgroupMemory(variable) {
			aliased = max(aliased, r.layouts.Of(t, types.Explicit).Size)
		} else if r.HasDecoration(t.ID(), spirv.DecorationBlock) {
			plain = r.layouts.Of(t, types.Explicit).After(plain)
		} else {
			plain = r.layouts.Of(t, types.Std430).After(plain)
		}
	}
	return int(plain + aliased)
}

// mergeShared sorts resources, and makes one of those that share a binding.
func mergeShared(all []Resource) []Resource {
	slices.SortStableFunc(all, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Set, b.Set), cmp.Compare(a.Binding, b.Binding))
	})
	merged := all[:0]
	for _, res := range all {
		if n := len(merged); n > 0 && merged[n-1].Set == res.Set && merged[n-1].Binding == res.Binding {
			merged[n-1].absorb(res)
		} else {
			merged = append(merged, res)
		}
	}
	return merged
}

func (r *Resource) absorb(other Resource) {
	if r.Shared == nil {
		r.Shared = []Resource{*r}
	}
	r.Shared = append(r.Shared, other)
	if other.Name != "" {
		r.Aliases = append(append(r.Aliases, other.Name), other.Aliases...)
	}
	r.Variables = append(r.Variables, other.Variables...)
	r.Writable = r.Writable || other.Writable
	r.Compared, r.Atomic = r.Compared || other.Compared, r.Atomic || other.Atomic
	r.SampledWith = union(r.SampledWith, other.SampledWith)
	r.IsArray = r.IsArray || other.IsArray
	if r.Count != 0 && (other.Count == 0 || other.Count > r.Count) {
		r.Count = other.Count
	}
	// An image and a sampler may be the halves of one descriptor (Vulkan, "Descriptor Set Interface").
	if r.Kind == Sampler && other.Kind.HasImage() {
		r.Kind, r.Image = CombinedImageSampler, other.Image
	} else if r.Kind == SampledImage && other.Kind.HasSampler() {
		r.Kind = CombinedImageSampler
	}
}

// Constants returns the specialisation constants of a valid module, by ID.
func Constants(x *spirv.Index) []Constant {
	var constants []Constant
	table := types.NewTable(x, x.Constant)
	for i := range x.Module.Instructions {
		inst := &x.Module.Instructions[i]
		var bits uint64
		switch inst.Op {
		case spirv.OpSpecConstant:
			bits = spirv.DecodeNumber(inst.Operands)
		case spirv.OpSpecConstantTrue:
			bits = 1
		case spirv.OpSpecConstantFalse:
		default:
			continue
		}
		if id, ok := x.Decoration(inst.Result, spirv.DecorationSpecId); ok {
			t := table.Of(inst.Type)
			constants = append(constants, Constant{id, x.Name(inst.Result), t, bits & max(t.Mask(), 1)})
		}
	}
	slices.SortStableFunc(constants, func(a, b Constant) int { return cmp.Compare(a.ID, b.ID) })
	return constants
}
