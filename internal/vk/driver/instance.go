package driver

import (
	"reflect"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/internal/vk/journal"
)

// Instance is a VkInstance.
type Instance struct {
	object
	handle   vk.Instance
	physical vk.PhysicalDevice
}

var instanceExtensions = []string{
	"VK_EXT_debug_utils", "VK_KHR_device_group_creation", "VK_KHR_external_fence_capabilities",
	"VK_KHR_external_memory_capabilities", "VK_KHR_external_semaphore_capabilities", "VK_KHR_get_physical_device_properties2",
}

// minorVersion is that of Vulkan 1.3.
const minorVersion = 3

func apiVersion(minor uint32) uint32 { return 1<<22 | minor<<12 }

func EnumerateInstanceVersion(version *uint32) vk.Result {
	*version = apiVersion(minorVersion)
	return vk.Success
}

func EnumerateInstanceExtensionProperties(layer *byte, count *uint32, properties *vk.ExtensionProperties) vk.Result {
	return enumerateExtensions(instanceExtensions, layer, count, properties)
}

func enumerateExtensions(all []string, layer *byte, count *uint32, properties *vk.ExtensionProperties) vk.Result {
	if text(layer) != "" {
		return vk.ErrorLayerNotPresent
	}
	return enumerate(count, properties, len(all), func(i int, p *vk.ExtensionProperties) {
		setText(p.ExtensionName[:], all[i])
		p.SpecVersion = max(revisions[all[i]], 1)
	})
}

// enableExtensions adds the extensions that are asked for, and reports whether all are on offer.
func enableExtensions(enabled names, offered []string, asked []*byte) bool {
	for _, s := range asked {
		name := text(s)
		if !slices.Contains(offered, name) {
			return false
		}
		enabled[name] = true
	}
	return true
}

func CreateInstance(info *vk.InstanceCreateInfo, handle *vk.Instance) vk.Result {
	reports, err := openJournal()
	if err != nil {
		say("%v", err)
		return vk.ErrorInitializationFailed
	}
	p := &PhysicalDevice{journal: reports, offer: fullOffer(), enabled: names{}}
	if !enableExtensions(p.enabled, instanceExtensions, slice(info.PpEnabledExtensionNames, info.EnabledExtensionCount)) {
		return vk.ErrorExtensionNotPresent
	}
	var asked uint32
	if app := info.PApplicationInfo; app != nil {
		if asked = app.ApiVersion; text(app.PEngineName) == "wgpu-hal" {
			p.offer = wgpuOffer()
		}
	}
	p.enabled.addVersions(min(asked>>12&0x3ff, p.minor))
	n := &Instance{}
	registerDispatchable(&n.physical, p)
	registerDispatchable(&n.handle, n)
	*handle = n.handle
	return vk.Success
}

// latest is the journal of the newest instance, which later ones share while the
// environment stays the same, so that each finding is reported once.
var latest struct {
	sync.Mutex
	*journal.Journal
}

func openJournal() (*journal.Journal, error) {
	settings, err := journal.ReadSettings(Getenv)
	if err != nil {
		return nil, err
	}
	latest.Lock()
	defer latest.Unlock()
	if latest.Journal == nil || !reflect.DeepEqual(latest.Settings, settings) {
		latest.Journal = journal.Open(settings, Stderr)
	}
	return latest.Journal, nil
}

func (n *Instance) DestroyInstance() {
	unregister[PhysicalDevice](n.physical)
	unregister[Instance](n.handle)
}

func (n *Instance) EnumeratePhysicalDevices(count *uint32, devices *vk.PhysicalDevice) vk.Result {
	return enumerate(count, devices, 1, func(_ int, p *vk.PhysicalDevice) { *p = n.physical })
}

func (n *Instance) EnumeratePhysicalDeviceGroups(count *uint32, groups *vk.PhysicalDeviceGroupProperties) vk.Result {
	return enumerate(count, groups, 1, func(_ int, g *vk.PhysicalDeviceGroupProperties) {
		g.PhysicalDeviceCount, g.PhysicalDevices, g.SubsetAllocation = 1, [len(g.PhysicalDevices)]vk.PhysicalDevice{n.physical}, 0
	})
}
