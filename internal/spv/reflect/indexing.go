package reflect

import "github.com/lockstep/lockstep/spirv"

// This file finds the arrays of descriptors that are indexed by more than
// constants. Vulkan has a feature and a capability for each kind ("DescriptorSet
// and Binding Assignment"), but glslang and others leave the capabilities out.

// descriptorArray is an array type as a variable of one storage class has it.
// Going by type also finds the arrays that are reached through a copy or a
// parameter. No array inside a block has such a type, since that needs a stride.
type descriptorArray struct {
	class spirv.StorageClass
	typ   spirv.ID
}

// findDescriptorArrays returns the kind of descriptor in each dimension of each array.
func findDescriptorArrays(x *spirv.Index) map[descriptorArray]ResourceKind {
	arrays := map[descriptorArray]ResourceKind{}
	for _, variable := range x.Variables {
		t := dataType(x, variable)
		if t == nil || !isResource(variable) {
			continue
		}
		class, element := spirv.StorageClass(variable.Operands[0]), t
		for isArray(element) {
			element = x.Def(element.ID(0))
		}
		kind, known := kindOf(x, element, class)
		for ; known && t != element; t = x.Def(t.ID(0)) {
			arrays[descriptorArray{class, t.Result}] = kind
		}
	}
	return arrays
}

// dataType returns what a variable holds, or nil if it does not say.
func dataType(x *spirv.Index, variable *spirv.Instruction) *spirv.Instruction {
	switch {
	case variable.Op == spirv.OpVariable:
		return x.Def(x.Def(variable.Type).ID(1))
	case len(variable.Operands) > 1:
		return x.Def(variable.ID(1))
	}
	return nil
}

// chain returns the type that an access chain starts in, and the indices into
// it. Any other instruction has none.
func chain(x *spirv.Index, inst *spirv.Instruction) (base spirv.ID, indices []uint32) {
	switch inst.Op {
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		return x.TypeDef(inst.ID(0)).ID(1), inst.Operands[1:]
	case spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
		return x.TypeDef(inst.ID(0)).ID(1), inst.Operands[2:]
	case spirv.OpUntypedAccessChainKHR, spirv.OpUntypedInBoundsAccessChainKHR:
		return inst.ID(0), inst.Operands[2:]
	case spirv.OpUntypedPtrAccessChainKHR, spirv.OpUntypedInBoundsPtrAccessChainKHR:
		return inst.ID(0), inst.Operands[3:]
	}
	return 0, nil
}

// indexing notes the feature for each index that chooses a descriptor and is not
// a constant instruction. One that specialisation decides is a constant too
// (Vulkan's glossary, "Constant Integral Expressions").
func (n *needs) indexing(inst *spirv.Instruction) {
	base, indices := chain(n.x, inst)
	if len(indices) == 0 {
		return
	}
	class := spirv.StorageClass(n.x.Def(inst.Type).Operands[0])
	for _, index := range indices {
		kind, found := n.arrays[descriptorArray{class, base}]
		if !found {
			return
		}
		if !n.x.Def(spirv.ID(index)).Op.IsConstant() {
			n.need("indexing an array of "+kind.String()+"s", kind.indexingFeature())
		}
		base = n.x.Def(base).ID(0)
	}
}

func (k ResourceKind) indexingFeature() string {
	return "shader" + [...]string{
		Sampler: "SampledImage", CombinedImageSampler: "SampledImage", SampledImage: "SampledImage", StorageImage: "StorageImage",
		UniformTexelBuffer: "UniformTexelBuffer", StorageTexelBuffer: "StorageTexelBuffer",
		UniformBuffer: "UniformBuffer", StorageBuffer: "StorageBuffer",
	}[k] + "ArrayDynamicIndexing"
}
