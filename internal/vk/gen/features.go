package main

import (
	"maps"
	"slices"
	"strings"
)

// engineFeatureStructs names the VkPhysicalDevice structures whose features a compute
// shader can need. After Vulkan 1.2 it takes those of single extensions, which
// serve whether or not a device has them in its core.
const engineFeatureStructs = `Features2 Vulkan11Features Vulkan12Features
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

// writeFeatures lists the engine's structures, and then the others that the driver knows.
func (e *entries) writeFeatures(w *output) {
	var names []string
	for name := range strings.FieldsSeq(engineFeatureStructs) {
		names = append(names, "VkPhysicalDevice"+name)
	}
	w.line("// EngineFeatureStructs is how many of FeatureStructs, from the first on, the engine asks a device about.")
	w.line("const EngineFeatureStructs = %d\n", len(names))
	for _, name := range slices.Sorted(maps.Keys(e.types)) {
		isFeatures := strings.Contains(e.types[name].Extends, "VkPhysicalDeviceFeatures2")
		if isFeatures && !slices.Contains(names, name) && slices.ContainsFunc(e.providers(name), e.known) {
			names = append(names, name)
		}
	}
	w.line("// FeatureStructs lists the structures of features that the engine or the driver knows.\nvar FeatureStructs = [...]FeatureStruct{")
	for _, name := range names {
		e.writeFeatureStruct(w, e.types[name])
	}
	w.line("}")
}

func (r *registry) writeFeatureStruct(w *output, t *typeEntry) {
	members := t.Members[2:] // after sType and pNext
	if nested := r.types[members[0].Type].Members; nested != nil {
		members = nested
	}
	w.line("{Name: %q, Type: %s, Providers: []string%s, Features: []string{", t.Name, r.value(t.Members[0].Values), quoted(r.providers(t.Name)))
	for row := range slices.Chunk(members, 3) {
		for _, m := range row {
			w.WriteString(`"` + m.Name + `",`)
		}
		w.line("")
	}
	w.line("}},")
}
