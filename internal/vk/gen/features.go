package main

import (
	"slices"
	"strings"
)

// featureStructs names the VkPhysicalDevice structures whose features a compute
// shader can need. After Vulkan 1.2 it takes those of single extensions, which
// serve whether or not a device has them in its core.
const featureStructs = `Features2 Vulkan11Features Vulkan12Features
	ComputeShaderDerivativesFeaturesKHR ImageRobustnessFeatures Maintenance4Features Robustness2FeaturesKHR
	ShaderAtomicFloatFeaturesEXT ShaderAtomicFloat2FeaturesEXT ShaderDemoteToHelperInvocationFeatures
	ShaderExpectAssumeFeatures ShaderFloatControls2Features ShaderFmaFeaturesKHR ShaderImageAtomicInt64FeaturesEXT
	ShaderIntegerDotProductFeatures ShaderMaximalReconvergenceFeaturesKHR ShaderQuadControlFeaturesKHR
	ShaderRelaxedExtendedInstructionFeaturesKHR ShaderReplicatedCompositesFeaturesEXT ShaderSubgroupRotateFeatures
	ShaderSubgroupUniformControlFlowFeaturesKHR ShaderUntypedPointersFeaturesKHR SubgroupSizeControlFeatures
	WorkgroupMemoryExplicitLayoutFeaturesKHR ZeroInitializeWorkgroupMemoryFeatures
	CooperativeMatrixFeaturesKHR CooperativeMatrix2FeaturesNV Maintenance9FeaturesKHR PortabilitySubsetFeaturesKHR
	RawAccessChainsFeaturesNV ShaderAtomicFloat16VectorFeaturesNV ShaderBfloat16FeaturesKHR ShaderClockFeaturesKHR
	ShaderFloat8FeaturesEXT ShaderLongVectorFeaturesEXT`

func (r *registry) writeFeatures(w *output) {
	w.line("// FeatureStructs lists the structures whose features can be enabled.\nvar FeatureStructs = [...]FeatureStruct{")
	for _, name := range strings.Fields(featureStructs) {
		t := r.types["VkPhysicalDevice"+name]
		r.writeFeatureStruct(w, t, r.providers(t.Name))
	}
	w.line("}")
}

func (r *registry) writeFeatureStruct(w *output, t *typeEntry, providers []string) {
	members := t.Members[2:] // after sType and pNext
	if nested := r.types[members[0].Type].Members; nested != nil {
		members = nested
	}
	w.line("{Name: %q, Type: %s, Providers: []string%s, Features: []string{", t.Name, r.value(t.Members[0].Values), quoted(providers))
	for row := range slices.Chunk(members, 3) {
		for _, m := range row {
			w.WriteString(`"` + m.Name + `",`)
		}
		w.line("")
	}
	w.line("}},")
}
