package amber

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/spv/features"
)

// require ends parsing with a skip unless lockstep has the feature, property or
// extension. What a Vulkan device lacks shows when it is given the shader.
func (p *parser) require(name token) {
	group, feature, dotted := strings.Cut(name.text, ".")
	if !dotted {
		feature = group
	}
	known := slices.Concat(features.Implemented, strings.Fields(otherFeatures))
	switch {
	case strings.HasPrefix(feature, "VK_"):
		known = strings.Fields(extensions)
	case group == "SubgroupSupportedOperations":
		known = strings.Fields(subgroupOperations)
	case group == "SubgroupSupportedStages":
		known = []string{"compute"}
	}
	if !slices.Contains(known, feature) {
		p.unsupported(name, "%s is not supported", name.text)
	}
	if strings.HasPrefix(feature, "robust") {
		p.script.robust = true
	}
}

const subgroupOperations = "basic vote arithmetic ballot shuffle shuffleRelative clustered quad rotate rotateClustered"

// otherFeatures holds the members of Vulkan's feature and property structures that no module
// declares. Scripts qualify them with names of Amber's own, which add nothing. The last line
// is of features that compute shaders cannot observe but scripts ask for by habit.
const otherFeatures = `
	robustBufferAccess robustBufferAccess2 robustImageAccess robustImageAccess2
	subgroupSizeControl computeFullSubgroups samplerMirrorClampToEdge shaderResourceResidency
	vertexPipelineStoresAndAtomics fragmentStoresAndAtomics storageInputOutput16`

const extensions = `
	VK_EXT_buffer_device_address VK_EXT_descriptor_indexing VK_EXT_image_robustness VK_EXT_robustness2
	VK_EXT_scalar_block_layout VK_EXT_shader_atomic_float VK_EXT_shader_atomic_float2 VK_EXT_shader_image_atomic_int64
	VK_EXT_shader_replicated_composites VK_EXT_shader_subgroup_ballot VK_EXT_shader_subgroup_vote VK_EXT_subgroup_size_control
	VK_GOOGLE_decorate_string VK_GOOGLE_hlsl_functionality1 VK_GOOGLE_user_type
	VK_KHR_16bit_storage VK_KHR_8bit_storage VK_KHR_buffer_device_address VK_KHR_get_physical_device_properties2
	VK_KHR_maintenance1 VK_KHR_maintenance2 VK_KHR_maintenance3 VK_KHR_maintenance4 VK_KHR_maintenance5
	VK_KHR_maintenance6 VK_KHR_maintenance7 VK_KHR_maintenance8 VK_KHR_maintenance9
	VK_KHR_device_group VK_KHR_format_feature_flags2 VK_KHR_shader_quad_control VK_KHR_synchronization2
	VK_KHR_relaxed_block_layout VK_KHR_robustness2 VK_KHR_sampler_mirror_clamp_to_edge VK_KHR_shader_atomic_int64
	VK_KHR_shader_expect_assume VK_KHR_shader_float16_int8 VK_KHR_shader_float_controls VK_KHR_shader_float_controls2
	VK_KHR_shader_fma VK_KHR_shader_integer_dot_product VK_KHR_shader_maximal_reconvergence VK_KHR_shader_non_semantic_info
	VK_KHR_shader_relaxed_extended_instruction VK_KHR_shader_subgroup_extended_types VK_KHR_shader_subgroup_rotate
	VK_KHR_shader_subgroup_uniform_control_flow VK_KHR_shader_terminate_invocation VK_KHR_spirv_1_4
	VK_KHR_storage_buffer_storage_class VK_KHR_uniform_buffer_standard_layout VK_KHR_variable_pointers
	VK_KHR_vulkan_memory_model VK_KHR_workgroup_memory_explicit_layout VK_KHR_zero_initialize_workgroup_memory
	VK_EXT_shader_float8 VK_EXT_shader_long_vector VK_KHR_compute_shader_derivatives VK_KHR_cooperative_matrix
	VK_KHR_shader_bfloat16 VK_KHR_shader_clock VK_KHR_shader_untyped_pointers
	VK_NV_raw_access_chains VK_NV_shader_atomic_float16_vector`
