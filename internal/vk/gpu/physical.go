// Package gpu runs dispatches on a Vulkan 1.2 device.
//
// A module's needs are worked out and checked against the device before the
// driver sees it (needs.go). A dispatch then borrows a logical device that has
// exactly those features (pool.go), copies the caller's bytes to device-local
// memory, runs, and copies back what may have been written (dispatch.go).
// Memory that persists is on one more logical device, which has every feature (memory.go).
package gpu

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/vk"
)

// The versions of Vulkan that are needed, and asked for.
const (
	oldestVersion = 1<<22 | 2<<12
	newestVersion = 1<<22 | 4<<12
)

// Info describes a device.
type Info struct {
	Name    string
	Type    string // "discrete", "integrated", "virtual", "cpu" or "other"
	Driver  string // its name and version
	Version string // of Vulkan
	// Unusable says why the device cannot be opened, if it cannot.
	Unusable string

	SubgroupSize                     int // when none is asked for
	MinSubgroupSize, MaxSubgroupSize int // that can be asked for
	MaxWorkgroupSize, MaxGroups      [3]uint32
	MaxInvocations                   int // in a workgroup
	// In bytes.
	MaxWorkgroupMemory, MaxPushConstants, MaxStorageBuffer int
}

// physical is what is known of a physical device.
type physical struct {
	Info
	handle       vk.PhysicalDevice
	kind         uint32
	limits       vk.PhysicalDeviceLimits
	memory       vk.PhysicalDeviceMemoryProperties
	maxBytes     uint64 // in one allocation
	maxSubgroups int    // in a workgroup, when their size is asked for

	products []product // of cooperative matrices

	queueFamily   uint32
	timestampBits uint32

	// has holds the versions, extensions, features and properties of the
	// device, by the names that package features uses.
	has map[string]bool
}

func createInstance() (vk.Instance, error) {
	if err := vk.Load(); err != nil {
		return 0, diag.Errorf(diag.Usage, diag.Position{}, "cannot open the Vulkan loader: %v", err).
			WithHelp("install it (libvulkan1 on Debian) and a driver; the other engines need neither")
	}
	info := vk.InstanceCreateInfo{PApplicationInfo: &vk.ApplicationInfo{
		SType: vk.StructureTypeApplicationInfo, PApplicationName: cString("lockstep"), ApiVersion: newestVersion,
	}}
	// Without this the loader hides drivers that are layered on another API, such as MoltenVK.
	const portability = "VK_KHR_portability_enumeration"
	offered, err := extensionNames(func(n *uint32, p *vk.ExtensionProperties) vk.Result {
		return vk.EnumerateInstanceExtensionProperties(nil, n, p)
	})
	if err != nil {
		return 0, err
	}
	if slices.Contains(offered, portability) {
		info.Flags = vk.InstanceCreateEnumeratePortabilityBitKHR
		info.EnabledExtensionCount, info.PpEnabledExtensionNames = array([]*byte{cString(portability)})
	}
	var instance vk.Instance
	result := vk.CreateInstance(&info, &instance)
	if result == vk.ErrorIncompatibleDriver {
		return 0, errNoDevice()
	}
	return instance, check(result, "start Vulkan")
}

func errNoDevice() error {
	return diag.Errorf(diag.Usage, diag.Position{}, "there is no Vulkan device").
		WithHelp("install a driver, or name its manifest in VK_DRIVER_FILES; mesa-vulkan-drivers has one for the CPU")
}

// enumerate calls one of the commands that give first a count and then the items.
// The count may grow between the two calls.
func enumerate[T any](what string, command func(*uint32, *T) vk.Result) ([]T, error) {
	for {
		var count uint32
		if err := check(command(&count, nil), "list "+what); err != nil || count == 0 {
			return nil, err
		}
		items := make([]T, count)
		if result := command(&count, &items[0]); result != vk.Incomplete {
			return items[:min(int(count), len(items))], check(result, "list "+what)
		}
	}
}

func extensionNames(command func(*uint32, *vk.ExtensionProperties) vk.Result) (names []string, err error) {
	all, err := enumerate("Vulkan's extensions", command)
	for _, e := range all {
		names = append(names, goString(e.ExtensionName[:]))
	}
	return names, err
}

func physicalDevices(instance vk.Instance) (all []*physical, err error) {
	handles, err := enumerate("the Vulkan devices", func(n *uint32, p *vk.PhysicalDevice) vk.Result { return vk.EnumeratePhysicalDevices(instance, n, p) })
	for _, handle := range handles {
		p := describe(handle)
		p.readProducts(instance)
		all = append(all, p)
	}
	if len(all) == 0 && err == nil {
		return nil, errNoDevice()
	}
	return all, err
}

func describe(handle vk.PhysicalDevice) *physical {
	var base vk.PhysicalDeviceProperties
	vk.GetPhysicalDeviceProperties(handle, &base)
	l := base.Limits
	p := &physical{handle: handle, kind: base.DeviceType, limits: l, has: map[string]bool{}}
	minor := base.ApiVersion >> 12 & 0x3ff
	p.Info = Info{
		Name:             goString(base.DeviceName[:]),
		Type:             [...]string{"other", "integrated", "discrete", "virtual", "cpu", "other"}[min(base.DeviceType, 5)],
		Version:          fmt.Sprintf("%d.%d.%d", base.ApiVersion>>22, minor, base.ApiVersion&0xfff),
		MaxWorkgroupSize: l.MaxComputeWorkGroupSize, MaxGroups: l.MaxComputeWorkGroupCount,
		MaxInvocations: int(l.MaxComputeWorkGroupInvocations), MaxWorkgroupMemory: int(l.MaxComputeSharedMemorySize),
		MaxPushConstants: int(l.MaxPushConstantsSize), MaxStorageBuffer: int(l.MaxStorageBufferRange),
	}
	families, _ := enumerate("queues", func(n *uint32, f *vk.QueueFamilyProperties) vk.Result {
		vk.GetPhysicalDeviceQueueFamilyProperties(handle, n, f)
		return vk.Success
	})
	extensions, err := extensionNames(func(n *uint32, e *vk.ExtensionProperties) vk.Result {
		return vk.EnumerateDeviceExtensionProperties(handle, nil, n, e)
	})
	family := slices.IndexFunc(families, func(f vk.QueueFamilyProperties) bool { return f.QueueFlags&vk.QueueComputeBit != 0 })
	switch {
	case base.ApiVersion < oldestVersion:
		p.Unusable = "it has Vulkan " + p.Version + ", and lockstep needs 1.2"
		return p
	case err != nil:
		p.Unusable = err.Error()
		return p
	case family < 0:
		p.Unusable = "it has no compute queue"
		return p
	}
	p.queueFamily, p.timestampBits = uint32(family), families[family].TimestampValidBits
	vk.GetPhysicalDeviceMemoryProperties(handle, &p.memory)
	for i := range min(minor, newestVersion>>12&0x3ff) + 1 {
		p.has[fmt.Sprintf("VK_VERSION_1_%d", i)] = true
	}
	for _, name := range extensions {
		p.has[name] = true
	}
	p.readFeatures()
	p.readProperties()
	return p
}

// featureBlock can hold any vk.FeatureStruct.
type featureBlock struct {
	sType    uint32
	next     *featureBlock
	features [64]uint32
}

var featureStructs = vk.FeatureStructs[:vk.EngineFeatureStructs]

// provider returns the extension or version through which the device has s, or "".
func (p *physical) provider(s *vk.FeatureStruct) string {
	if i := slices.IndexFunc(s.Providers, func(name string) bool { return p.has[name] }); i >= 0 {
		return s.Providers[i]
	}
	return ""
}

func (p *physical) readFeatures() {
	var blocks [vk.EngineFeatureStructs]featureBlock
	last := &blocks[0]
	for i := 1; i < len(blocks); i++ {
		if s := &featureStructs[i]; p.provider(s) != "" {
			blocks[i].sType = s.Type
			last.next, last = &blocks[i], &blocks[i]
		}
	}
	vk.GetPhysicalDeviceFeatures2(p.handle, (*vk.PhysicalDeviceFeatures2)(unsafe.Pointer(&blocks[0])))
	for i := range blocks {
		for j, name := range featureStructs[i].Features {
			p.has[name] = blocks[i].features[j] != 0
		}
	}
}

func (p *physical) readProperties() {
	sizes := vk.PhysicalDeviceSubgroupSizeControlProperties{SType: vk.StructureTypePhysicalDeviceSubgroupSizeControlProperties}
	v12 := vk.PhysicalDeviceVulkan12Properties{SType: vk.StructureTypePhysicalDeviceVulkan12Properties}
	v11 := vk.PhysicalDeviceVulkan11Properties{SType: vk.StructureTypePhysicalDeviceVulkan11Properties, PNext: unsafe.Pointer(&v12)}
	if p.has["subgroupSizeControl"] {
		v12.PNext = unsafe.Pointer(&sizes)
	}
	vk.GetPhysicalDeviceProperties2(p.handle, &vk.PhysicalDeviceProperties2{PNext: unsafe.Pointer(&v11)})

	p.Driver, p.maxBytes = goString(v12.DriverName[:])+" "+goString(v12.DriverInfo[:]), v11.MaxMemoryAllocationSize
	p.SubgroupSize = int(v11.SubgroupSize)
	p.MinSubgroupSize, p.MaxSubgroupSize = p.SubgroupSize, p.SubgroupSize
	if sizes.RequiredSubgroupSizeStages&vk.ShaderStageComputeBit != 0 {
		p.MinSubgroupSize, p.MaxSubgroupSize = int(sizes.MinSubgroupSize), int(sizes.MaxSubgroupSize)
		p.maxSubgroups = int(sizes.MaxComputeWorkgroupSubgroups)
	}
	for bit, name := range strings.Fields("BASIC VOTE ARITHMETIC BALLOT SHUFFLE SHUFFLE_RELATIVE CLUSTERED QUAD") {
		p.has["VK_SUBGROUP_FEATURE_"+name+"_BIT"] = v11.SubgroupSupportedOperations>>bit&1 != 0
	}
	// The float controls are members such as shaderDenormPreserveFloat16.
	for field, value := range reflect.ValueOf(v12).Fields() {
		if name, ok := strings.CutPrefix(field.Name, "Shader"); ok && strings.Contains(name, "Float") {
			p.has["shader"+name] = value.Uint() != 0
		}
	}
}

// List describes the devices, in the loader's order.
func List() ([]Info, error) {
	instance, err := createInstance()
	if err != nil {
		return nil, err
	}
	defer vk.DestroyInstance(instance)
	devices, err := physicalDevices(instance)
	if err != nil {
		return nil, err
	}
	var all []Info
	for _, p := range devices {
		all = append(all, p.Info)
	}
	return all, nil
}

// choose returns the fastest kind of device among those whose name contains part.
func choose(instance vk.Instance, part string) (*physical, error) {
	all, err := physicalDevices(instance)
	if err != nil {
		return nil, err
	}
	rank := func(p *physical) int {
		if p.Unusable != "" {
			return -2
		}
		return slices.Index([]string{"cpu", "virtual", "integrated", "discrete"}, p.Type)
	}
	var best *physical
	var names []string
	for _, p := range all {
		names = append(names, p.Name)
		if strings.Contains(strings.ToLower(p.Name), strings.ToLower(part)) && (best == nil || rank(p) > rank(best)) {
			best = p
		}
	}
	switch {
	case best == nil:
		return nil, diag.Errorf(diag.Usage, diag.Position{}, "no Vulkan device has %q in its name", part).WithHelp("the devices are: %s", strings.Join(names, "; "))
	case best.Unusable != "":
		return nil, diag.Errorf(diag.Usage, diag.Position{}, "cannot use %s: %s", best.Name, best.Unusable)
	}
	return best, nil
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

func goString(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return string(b)
}

// array returns a slice as Vulkan takes one.
func array[T any](items []T) (uint32, *T) {
	if len(items) == 0 {
		return 0, nil
	}
	return uint32(len(items)), &items[0]
}

// check turns a result into an error; what is the thing that was being done.
func check(result vk.Result, what string) error {
	class, reason := diag.Usage, fmt.Sprintf("the driver gave VkResult %d", result)
	switch result {
	case vk.Success:
		return nil
	case vk.ErrorOutOfHostMemory:
		class, reason = diag.Limit, "out of memory"
	case vk.ErrorOutOfDeviceMemory:
		class, reason = diag.Limit, "the device is out of memory"
	case vk.ErrorDeviceLost:
		reason = "the device was lost, as when a shader faults or runs too long"
	case vk.ErrorInitializationFailed:
		reason = "the driver failed to initialise"
	}
	return diag.Errorf(class, diag.Position{}, "cannot %s: %s", what, reason)
}

// exceeds returns an error if amount is more than the limit that Vulkan calls name.
func (p *physical) exceeds(amount int, unit string, limit uint32, name string) error {
	if amount <= int(limit) {
		return nil
	}
	return diag.Errorf(diag.Limit, diag.Position{}, "the dispatch needs %d %s, and %s allows %d (%s)", amount, unit, p.Name, limit, name)
}

func (p *physical) lacks(format string, args ...any) error {
	return diag.Errorf(diag.Unsupported, diag.Position{}, "%s lacks %s", p.Name, fmt.Sprintf(format, args...))
}
