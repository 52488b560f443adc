package features

import (
	"github.com/lockstep/lockstep/internal/spv/reflect"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// This file finds the arrays of descriptors that are indexed by more than
// constants. Vulkan has a feature and a capability for each kind ("DescriptorSet
// and Binding Assignment"), but glslang and others leave the capabilities out.

// descriptorArray is an array type as a variable of one storage class has it.
// Going by type also finds the arrays that are reached through a copy or a
// parameter. No array inside a block has such a type, since that needs a stride.
type descriptorArray struct {
	class spirv.StorageClass
	typ   *types.Type
}

// findDescriptorArrays notes the kind of descriptor in each dimension of each array.
func (n *needs) findDescriptorArrays() {
	n.arrays = map[descriptorArray]reflect.ResourceKind{}
	for _, variable := range n.x.Variables {
		t, _ := n.types.Variable(variable)
		class := spirv.StorageClass(variable.Operands[0])
		kind, known := reflect.KindOf(n.x, t.Innermost(), class)
		for ; known && reflect.IsResource(variable) && t.Kind == types.Array; t = t.Elem {
			n.arrays[descriptorArray{class, t}] = kind
		}
	}
}

// indexing notes the feature for each index that chooses a descriptor and is not
// a constant instruction. One that specialisation decides is a constant too
// (Vulkan's glossary, "Constant Integral Expressions").
func (n *needs) indexing(inst *spirv.Instruction) {
	chain, _ := n.types.Chain(inst)
	array := descriptorArray{n.types.Of(inst.Type).Class, chain.Type}
	for _, index := range chain.Indices {
		kind, found := n.arrays[array]
		if !found {
			return
		}
		if !n.x.Def(spirv.ID(index)).Op.IsConstant() {
			n.need("indexing an array of "+kind.String()+"s", "shader"+indexed[kind]+"ArrayDynamicIndexing")
		}
		array.typ = array.typ.Elem
	}
}

// indexed is how the features' names spell each kind of descriptor.
var indexed = map[reflect.ResourceKind]string{
	reflect.Sampler: "SampledImage", reflect.CombinedImageSampler: "SampledImage", reflect.SampledImage: "SampledImage",
	reflect.StorageImage: "StorageImage", reflect.UniformTexelBuffer: "UniformTexelBuffer", reflect.StorageTexelBuffer: "StorageTexelBuffer",
	reflect.UniformBuffer: "UniformBuffer", reflect.StorageBuffer: "StorageBuffer",
}
