package driver

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/lockstep/lockstep/internal/spv/features"
	"github.com/lockstep/lockstep/internal/vk"
)

// names is a set of versions, extensions and features, as the registry spells them.
type names map[string]bool

func (n names) has(name string) bool { return n[name] }

func (n names) addVersions(newestMinor uint32) {
	for minor := range newestMinor + 1 {
		n[fmt.Sprint("VK_VERSION_1_", minor)] = true
	}
}

// hostFeatures are those that need nothing of a shader. What shaders can do is in
// features.Implemented. Each feature brings its extension with it.
var hostFeatures = []string{
	"robustBufferAccess", "robustBufferAccess2", "robustImageAccess", "robustImageAccess2", "nullDescriptor",
	"timelineSemaphore", "synchronization2", "hostQueryReset", "privateData", "pipelineCreationCacheControl",
	"subgroupSizeControl", "computeFullSubgroups", "maintenance4", "maintenance5", "maintenance6", "samplerMirrorClampToEdge",
	"nestedCommandBuffer", "nestedCommandBufferSimultaneousUse", "inlineUniformBlock", "descriptorBindingInlineUniformBlockUpdateAfterBind",
	"descriptorIndexing", "descriptorBindingPartiallyBound", "descriptorBindingVariableDescriptorCount",
	"descriptorBindingUpdateUnusedWhilePending", "descriptorBindingUniformBufferUpdateAfterBind",
	"descriptorBindingStorageBufferUpdateAfterBind", "descriptorBindingSampledImageUpdateAfterBind",
	"descriptorBindingStorageImageUpdateAfterBind", "descriptorBindingUniformTexelBufferUpdateAfterBind",
	"descriptorBindingStorageTexelBufferUpdateAfterBind",
}

// graphicsFeatures are offered only because Dawn takes no device without them.
var graphicsFeatures = []string{
	"depthBiasClamp", "fragmentStoresAndAtomics", "fullDrawIndexUint32", "independentBlend", "sampleRateShading", "textureCompressionBC",
}

// hostExtensions have commands, or no feature to bring them.
var hostExtensions = []string{
	"VK_KHR_bind_memory2", "VK_KHR_buffer_device_address", "VK_KHR_copy_commands2", "VK_KHR_dedicated_allocation",
	"VK_KHR_descriptor_update_template", "VK_KHR_device_group", "VK_KHR_driver_properties", "VK_KHR_format_feature_flags2",
	"VK_KHR_get_memory_requirements2", "VK_KHR_image_format_list", "VK_KHR_maintenance1", "VK_KHR_maintenance2",
	"VK_KHR_maintenance3", "VK_KHR_maintenance4", "VK_KHR_maintenance5", "VK_KHR_maintenance6", "VK_KHR_maintenance9",
	"VK_KHR_push_descriptor", "VK_KHR_robustness2", "VK_KHR_sampler_mirror_clamp_to_edge", "VK_KHR_shader_float_controls",
	"VK_KHR_synchronization2", "VK_KHR_timeline_semaphore", "VK_KHR_uniform_buffer_standard_layout",
	"VK_KHR_shader_subgroup_extended_types", "VK_KHR_relaxed_block_layout", "VK_KHR_spirv_1_4",
	"VK_EXT_host_query_reset", "VK_EXT_image_robustness", "VK_EXT_inline_uniform_block", "VK_EXT_pipeline_creation_cache_control",
	"VK_EXT_nested_command_buffer", "VK_EXT_pipeline_creation_feedback", "VK_EXT_private_data", "VK_EXT_robustness2", "VK_EXT_scalar_block_layout",
	"VK_EXT_subgroup_size_control",
}

// featureStructs leaves out the portability subset's, in which false takes a part of Vulkan away.
var featureStructs = slices.DeleteFunc(slices.Clone(vk.FeatureStructs[:]), func(s vk.FeatureStruct) bool {
	return s.Name == "VkPhysicalDevicePortabilitySubsetFeaturesKHR"
})

// An offer is what a physical device advertises.
type offer struct {
	minor      uint32 // of the version
	offered    names
	extensions []string // sorted
}

var fullOffer = sync.OnceValue(func() *offer { return newOffer(minorVersion) })

// wgpuOffer has no conformance version to report, as wgpu hides a device whose
// version is 0. The later features reach it as extensions.
var wgpuOffer = sync.OnceValue(func() *offer {
	return newOffer(1, "VK_KHR_driver_properties", "VK_KHR_maintenance5") // the second needs Vulkan 1.3
})

func newOffer(minor uint32, without ...string) *offer {
	o := &offer{minor: minor, offered: names{}}
	for _, name := range slices.Concat(features.Implemented, hostFeatures, graphicsFeatures, hostExtensions) {
		o.offered[name] = true
	}
	for _, s := range featureStructs {
		// Of the extensions that have a structure, the last is the most standard.
		for _, name := range slices.Backward(s.Providers) {
			if revisions[name] != 0 && !superseded(s) && slices.ContainsFunc(s.Features, o.offered.has) {
				o.offered[name] = true
				break
			}
		}
	}
	for _, name := range slices.Concat(without, instanceExtensions) {
		delete(o.offered, name)
	}
	o.extensions = slices.DeleteFunc(slices.Sorted(maps.Keys(o.offered)), func(name string) bool {
		return !strings.HasPrefix(name, "VK_") || name == strings.ToUpper(name)
	})
	o.offered.addVersions(minor)
	return o
}

// superseded reports whether s is an older structure whose features have the names of a newer one's.
func superseded(s vk.FeatureStruct) bool {
	newer := strings.TrimSuffix(strings.TrimSuffix(s.Name, "EXT"), "NV")
	return newer != s.Name && slices.ContainsFunc(featureStructs[:], func(t vk.FeatureStruct) bool {
		return (t.Name == newer || t.Name == newer+"KHR") && t.Features[0] == s.Features[0]
	})
}

// eachFeature visits the features in a chain, of the structures that the driver knows.
func eachFeature(chain unsafe.Pointer, visit func(s *vk.FeatureStruct, name string, value *uint32)) {
	for h := range vk.Chain(chain) {
		i := slices.IndexFunc(featureStructs[:], func(s vk.FeatureStruct) bool { return s.Type == h.SType })
		if i < 0 {
			continue
		}
		s := &featureStructs[i]
		for j, name := range s.Features {
			visit(s, name, (*uint32)(unsafe.Add(unsafe.Pointer(h), int(unsafe.Sizeof(*h))+4*j)))
		}
	}
}

// hasFeature does not take a feature for its namesake in an extension that is not on offer.
func (o *offer) hasFeature(s *vk.FeatureStruct, name string) bool {
	return o.offered[name] && !superseded(*s)
}

func (p *PhysicalDevice) GetPhysicalDeviceFeatures2(f *vk.PhysicalDeviceFeatures2) {
	head := vk.PhysicalDeviceFeatures2{} // applications forget the sType
	eachFeature(vk.Link(&head, f.PNext), func(s *vk.FeatureStruct, name string, value *uint32) { *value = bool32(p.hasFeature(s, name)) })
	f.Features = head.Features
}

func (p *PhysicalDevice) EnumerateDeviceExtensionProperties(layer *byte, count *uint32, properties *vk.ExtensionProperties) vk.Result {
	return enumerateExtensions(p.extensions, layer, count, properties)
}
