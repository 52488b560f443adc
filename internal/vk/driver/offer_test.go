package driver

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/spv/features"
	"github.com/lockstep/lockstep/internal/vk"
)

// A name that no structure has would be offered to nobody.
func TestEveryFeatureIsReported(t *testing.T) {
	o := fullOffer()
	for _, name := range slices.Concat(features.Implemented, hostFeatures, graphicsFeatures, hostExtensions) {
		_, isProperty := reflect.TypeFor[vk.PhysicalDeviceVulkan12Properties]().FieldByName("S" + name[1:])
		operation, isOperation := strings.CutPrefix(name, "VK_SUBGROUP_FEATURE_")
		operation, _, _ = strings.Cut(operation, "_BIT")
		isFeature := slices.ContainsFunc(featureStructs[:], func(s vk.FeatureStruct) bool {
			return slices.Contains(s.Features, name) && o.hasFeature(&s, name) && slices.ContainsFunc(s.Providers, o.offered.has)
		})
		if !isFeature && !isProperty && revisions[name] == 0 && !(isOperation && subgroupOperations[operation] != 0) {
			t.Errorf("%s is not reported: does internal/vk need generating?", name)
		}
	}
}

func TestEveryOfferedExtensionIsKnown(t *testing.T) {
	for _, name := range fullOffer().extensions {
		if revisions[name] == 0 || slices.Contains(instanceExtensions, name) {
			t.Errorf("%s is not an extension of devices that the generator knows", name)
		}
	}
}

func TestWgpuSeesNoConformanceVersion(t *testing.T) {
	newRig(t)
	for engine, minor := range map[string]uint32{"": 3, "wgpu-hal": 1} {
		n := newInstance(t, engine)
		p := get[PhysicalDevice](n.physical)
		var properties vk.PhysicalDeviceProperties
		p.GetPhysicalDeviceProperties(&properties)
		has := func(name string) bool { return slices.Contains(p.extensions, name) }
		if properties.ApiVersion != apiVersion(minor) || has("VK_KHR_driver_properties") != (minor == 3) || !has("VK_KHR_shader_float16_int8") || has("VK_EXT_buffer_device_address") {
			t.Errorf("the engine %q sees version %#x, and %v", engine, properties.ApiVersion, p.extensions)
		}
		n.DestroyInstance()
	}
}

func TestADeviceHasOnlyWhatIsOfferedAndEnabled(t *testing.T) {
	r := newRig(t)
	r.expect(r.physical.CreateDevice(&vk.DeviceCreateInfo{PEnabledFeatures: &vk.PhysicalDeviceFeatures{GeometryShader: 1}}, nil), vk.ErrorFeatureNotPresent)
	r.expect(r.physical.CreateDevice(&vk.DeviceCreateInfo{EnabledExtensionCount: 1, PpEnabledExtensionNames: new(cString("VK_KHR_swapchain"))}, nil), vk.ErrorExtensionNotPresent)
	for name, want := range map[string]bool{"vkQueueSubmit2": true, "vkQueueSubmit2KHR": false, "vkCmdPushDescriptorSet": false, "vkCreateDevice": false, "vkNothing": false} {
		if got := find(FindForDevice, uintptr(r.handle), name) >= 0; got != want {
			t.Errorf("%s is found: %v", name, got)
		}
	}
	if find(FindForInstance, 0, "vkQueueSubmit2KHR") != find(FindForInstance, 0, "vkQueueSubmit2") {
		t.Error("an alias has an entry of its own")
	}
}
