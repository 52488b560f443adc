package features

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/spirv"
)

// indexedModule has arrays of ELEMENT in CLASS storage, for BODY to index.
const indexedModule = `OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpDecorate %Block Block
OpDecorate %BufferBlock BufferBlock
%void = OpTypeVoid
%action = OpTypeFunction %void
%uint = OpTypeInt 32 0
%one = OpConstant %uint 1
%two = OpConstant %uint 2
%spec = OpSpecConstant %uint 0
%derived = OpSpecConstantOp %uint IAdd %spec %one
%words = OpTypeArray %uint %two
%Block = OpTypeStruct %uint %words
%BufferBlock = OpTypeStruct %uint
%Sampler = OpTypeSampler
%Texture = OpTypeImage %uint 2D 0 0 0 1 Unknown
%Combined = OpTypeSampledImage %Texture
%Storage = OpTypeImage %uint 2D 0 0 0 2 R32ui
%Texels = OpTypeImage %uint Buffer 0 0 0 1 Unknown
%CombinedTexels = OpTypeSampledImage %Texels
%StorageTexels = OpTypeImage %uint Buffer 0 0 0 2 R32ui
%Scene = OpTypeAccelerationStructureKHR
%Row = OpTypeArray %Storage %two
%Array = OpTypeArray ELEMENT %two
%Unsized = OpTypeRuntimeArray ELEMENT
%pArray = OpTypePointer CLASS %Array
%pUnsized = OpTypePointer CLASS %Unsized
%pElement = OpTypePointer CLASS ELEMENT
%pUint = OpTypePointer CLASS %uint
%pStorage = OpTypePointer CLASS %Storage
%pUntyped = OpTypeUntypedPointerKHR CLASS
%array = OpVariable %pArray CLASS
%unsized = OpVariable %pUnsized CLASS
%untyped = OpUntypedVariableKHR %pUntyped CLASS %Array
%main = OpFunction %void None %action
%entry = OpLabel
%i = OpIAdd %uint %one %spec
BODY
OpReturn
OpFunctionEnd
`

func TestDynamicIndexingFeatures(t *testing.T) {
	const dynamic = "%p = OpAccessChain %pElement %array %i"
	for _, c := range []struct{ name, class, element, body, want string }{
		{"uniform buffers", "Uniform", "%Block", dynamic, "UniformBuffer"},
		{"storage buffers", "StorageBuffer", "%Block", dynamic, "StorageBuffer"},
		{"buffer blocks", "Uniform", "%BufferBlock", dynamic, "StorageBuffer"},
		{"samplers", "UniformConstant", "%Sampler", dynamic, "SampledImage"},
		{"sampled images", "UniformConstant", "%Texture", dynamic, "SampledImage"},
		{"combined images", "UniformConstant", "%Combined", dynamic, "SampledImage"},
		{"storage images", "UniformConstant", "%Storage", dynamic, "StorageImage"},
		{"uniform texel buffers", "UniformConstant", "%Texels", dynamic, "UniformTexelBuffer"},
		{"texel buffers with samplers", "UniformConstant", "%CombinedTexels", dynamic, "UniformTexelBuffer"},
		{"storage texel buffers", "UniformConstant", "%StorageTexels", dynamic, "StorageTexelBuffer"},
		{"acceleration structures", "UniformConstant", "%Scene", dynamic, ""},
		{"workgroup memory", "Workgroup", "%Block", dynamic, ""},

		{"a constant", "Uniform", "%Block", "%p = OpAccessChain %pElement %array %one", ""},
		{"a specialisation constant", "Uniform", "%Block", "%p = OpAccessChain %pElement %array %spec", ""},
		{"an operation on constants", "Uniform", "%Block", "%p = OpAccessChain %pElement %array %derived", ""},
		{"an array inside the block", "Uniform", "%Block", "%p = OpAccessChain %pUint %array %one %one %i", ""},
		{"a runtime array", "StorageBuffer", "%Block", "%p = OpInBoundsAccessChain %pElement %unsized %i", "StorageBuffer"},
		{"a copy", "Uniform", "%Block", "%c = OpCopyObject %pArray %array\n%p = OpAccessChain %pElement %c %i", "UniformBuffer"},
		{"a second dimension", "UniformConstant", "%Row", "%p = OpAccessChain %pStorage %array %one %i", "StorageImage"},
		{"a second chain", "UniformConstant", "%Row", "%r = OpAccessChain %pElement %array %one\n%p = OpAccessChain %pStorage %r %i", "StorageImage"},
		{"a pointer's chain", "StorageBuffer", "%Block", "%p = OpPtrAccessChain %pElement %array %spec %i", "StorageBuffer"},
		{"an untyped chain", "StorageBuffer", "%Block", "%p = OpUntypedAccessChainKHR %pUntyped %Array %untyped %i", "StorageBuffer"},
		{"an untyped pointer's chain", "StorageBuffer", "%Block", "%p = OpUntypedPtrAccessChainKHR %pUntyped %Array %untyped %spec %i", "StorageBuffer"},
	} {
		text := strings.NewReplacer("CLASS", c.class, "ELEMENT", c.element, "BODY", c.body).Replace(indexedModule)
		if c.want != "" {
			c.want = "shader" + c.want + "ArrayDynamicIndexing"
		}
		if got := strings.Join(Names(indexOf(t, text)), " "); got != c.want {
			t.Errorf("%s: got the features %q, want %q", c.name, got, c.want)
		}
	}
}

func TestADeclaredIndexingFeatureIsListedOnce(t *testing.T) {
	text := "OpCapability UniformBufferArrayDynamicIndexing\n" +
		strings.NewReplacer("CLASS", "Uniform", "ELEMENT", "%Block", "BODY", "%p = OpAccessChain %pElement %array %i").Replace(indexedModule)
	if got := Names(indexOf(t, text)); len(got) != 1 {
		t.Errorf("the features are %v", got)
	}
}

func indexOf(t *testing.T, text string) *spirv.Index {
	t.Helper()
	module, err := spirv.Assemble(text, spirv.AssembleOptions{})
	if err != nil {
		t.Fatal(err)
	}
	x, err := spirv.NewIndex(module)
	if err != nil {
		t.Fatal(err)
	}
	return x
}
