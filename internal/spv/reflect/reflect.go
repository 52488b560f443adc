package reflect

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/spirv"
)

type reflector struct {
	*spirv.Index
	constant func(spirv.ID) uint64
	types    map[typeKey]*Type
	pointers []pointer // whose Elem is still to be found
}

// Reflect describes an entry point of a valid module, all but its workgroup's
// size. Constant gives the bits of a scalar constant after
// specialisation, on which the lengths of arrays depend.
func Reflect(x *spirv.Index, entry *spirv.EntryPoint, constant func(spirv.ID) uint64) (*Interface, error) {
	r := &reflector{Index: x, constant: constant, types: map[typeKey]*Type{}}
	result := &Interface{
		Entry:         entry.Name,
		Constants:     Constants(x),
		UsesAddresses: x.Addressing == spirv.AddressingModelPhysicalStorageBuffer64,
	}
	uses, compared := findUses(x, entry.Function), findCompared(x)
	var all []Resource
	var shared []*spirv.Instruction
	for _, variable := range x.Variables {
		use := uses[x.Place(variable.Result)]
		if use != unused && spirv.StorageClass(variable.Operands[0]) == spirv.StorageClassWorkgroup {
			shared = append(shared, variable)
		}
		if !isResource(variable) {
			continue
		}
		resource, err := r.resource(variable)
		resource.Writable = resource.Writable && use == written
		resource.Compared = compared[variable.Result]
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
	r.resolvePointers()
	result.Resources = mergeShared(all)
	return result, nil
}

func isResource(variable *spirv.Instruction) bool {
	switch spirv.StorageClass(variable.Operands[0]) {
	case spirv.StorageClassUniform, spirv.StorageClassUniformConstant, spirv.StorageClassStorageBuffer, spirv.StorageClassPushConstant:
		return true
	}
	return false
}

func isArray(def *spirv.Instruction) bool {
	return def.Op == spirv.OpTypeArray || def.Op == spirv.OpTypeRuntimeArray
}

// kindOf returns the kind of resource that a type is in a storage class, unless
// it is none that a compute shader can have here.
func kindOf(x *spirv.Index, def *spirv.Instruction, class spirv.StorageClass) (kind ResourceKind, known bool) {
	switch {
	case def.Op == spirv.OpTypeSampler:
		return Sampler, true
	case def.Op == spirv.OpTypeImage:
		return imageKind(def, false)
	case def.Op == spirv.OpTypeSampledImage:
		return imageKind(x.Def(def.ID(0)), true)
	case def.Op != spirv.OpTypeStruct:
		return 0, false
	case class == spirv.StorageClassPushConstant:
		return PushConstants, true
	case class == spirv.StorageClassUniform && !x.HasDecoration(def.Result, spirv.DecorationBufferBlock):
		return UniformBuffer, true
	}
	return StorageBuffer, true
}

func imageKind(def *spirv.Instruction, combined bool) (kind ResourceKind, known bool) {
	switch dim, storage := def.Operands[1], def.Operands[5] == 2; {
	case dim > uint32(DimBuffer):
		return 0, false
	case dim == uint32(DimBuffer) && storage:
		return StorageTexelBuffer, true
	case dim == uint32(DimBuffer):
		return UniformTexelBuffer, true
	case combined:
		return CombinedImageSampler, true
	case storage:
		return StorageImage, true
	}
	return SampledImage, true
}

func (r *reflector) resource(variable *spirv.Instruction) (Resource, error) {
	id := variable.Result
	res := Resource{Name: r.Name(id), Count: 1, Variables: []spirv.ID{id}}
	res.Set, _ = r.Decoration(id, spirv.DecorationDescriptorSet)
	res.Binding, _ = r.Decoration(id, spirv.DecorationBinding)

	pointer := r.Def(variable.Type)
	if pointer.Op != spirv.OpTypePointer {
		return res, r.unsupported(variable, pointer)
	}
	def := r.Def(pointer.ID(1))
	for isArray(def) {
		res.IsArray, res.Count = true, Product(res.Count, r.length(def))
		def = r.Def(def.ID(0))
	}
	var known bool
	switch res.Kind, known = kindOf(r.Index, def, spirv.StorageClass(variable.Operands[0])); {
	case !known:
		return res, r.unsupported(variable, def)
	case res.Kind.IsBlock():
		r.block(&res, def)
	case res.Kind.HasTexels():
		r.image(&res, def)
	}
	res.Writable = res.Writable && !r.HasDecoration(id, spirv.DecorationNonWritable)
	return res, nil
}

func (r *reflector) unsupported(variable, def *spirv.Instruction) error {
	name := cmp.Or(r.Name(variable.Result), variable.Result.String())
	return diag.Errorf(diag.Unsupported, r.Position(r.Place(variable.Result)), "the resource %s has a type that is not supported: %v", name, def.Op)
}

func (r *reflector) block(res *Resource, def *spirv.Instruction) {
	res.Type = r.typeOf(typeKey{id: def.Result})
	if t := *res.Type; len(t.Fields) == 1 && t.Fields[0].Name == res.Name {
		t.Fields = []Field{{Offset: t.Fields[0].Offset, Type: t.Fields[0].Type}}
		res.Type = &t
	}
	if res.Name == "" {
		res.Name = res.Type.Name
	} else if res.Type.Name != "" {
		res.Aliases = []string{res.Type.Name}
	}
	if res.Kind == StorageBuffer {
		for member := range def.Operands {
			res.Writable = res.Writable || !r.HasMemberDecoration(def.Result, member, spirv.DecorationNonWritable)
		}
	}
}

func (r *reflector) image(res *Resource, def *spirv.Instruction) {
	if def.Op == spirv.OpTypeSampledImage {
		def = r.Def(def.ID(0))
	}
	dim, depth, arrayed, multisampled, sampled, format := def.Operands[1], def.Operands[2], def.Operands[3], def.Operands[4], def.Operands[5], def.Operands[6]
	res.Image = ImageType{
		Dim: Dim(dim), Arrayed: arrayed == 1, Multisampled: multisampled == 1, Depth: depth == 1,
		Sampled: r.typeOf(typeKey{id: def.ID(0)}), Format: texel.FromSPIRV(format),
	}
	res.Writable = sampled == 2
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
	if other.Name != "" {
		r.Aliases = append(append(r.Aliases, other.Name), other.Aliases...)
	}
	r.Variables = append(r.Variables, other.Variables...)
	r.Writable = r.Writable || other.Writable
	r.Compared = r.Compared || other.Compared
	r.IsArray = r.IsArray || other.IsArray
	r.Count = max(r.Count, other.Count)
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
			t := scalarOf(x.Def(inst.Type))
			constants = append(constants, Constant{id, x.Name(inst.Result), t, bits & (1<<(8*t.Size) - 1)})
		}
	}
	slices.SortStableFunc(constants, func(a, b Constant) int { return cmp.Compare(a.ID, b.ID) })
	return constants
}
