package driver

import (
	"maps"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/internal/vk/hazard"
	"github.com/lockstep/lockstep/internal/vk/journal"
)

// Device is a VkDevice.
type Device struct {
	object
	scheduler
	handle    vk.Device
	physical  *PhysicalDevice
	journal   *journal.Journal
	enabled   names
	cpu       lockstep.CPU
	addressed addressedBuffers
	checker   *commandChecker
}

func (p *PhysicalDevice) CreateDevice(info *vk.DeviceCreateInfo, handle *vk.Device) vk.Result {
	d := &Device{physical: p, journal: p.journal, enabled: maps.Clone(p.enabled)}
	if !enableExtensions(d.enabled, p.extensions, slice(info.PpEnabledExtensionNames, info.EnabledExtensionCount)) {
		return vk.ErrorExtensionNotPresent
	}
	var core vk.PhysicalDeviceFeatures2
	if info.PEnabledFeatures != nil {
		core.Features = *info.PEnabledFeatures
	}
	lacking := ""
	eachFeature(vk.Link(&core, info.PNext), func(s *vk.FeatureStruct, name string, value *uint32) {
		if *value != 0 {
			if d.enabled[name] = true; !p.hasFeature(s, name) {
				lacking = name
			}
		}
	})
	if lacking != "" {
		say("vkCreateDevice: the device does not have the feature %s", lacking)
		return vk.ErrorFeatureNotPresent
	}
	queues := 0
	for _, q := range slice(info.PQueueCreateInfos, info.QueueCreateInfoCount) {
		if queues += int(q.QueueCount); q.QueueFamilyIndex != 0 || q.Flags != 0 || queues > queueCount {
			return vk.ErrorInitializationFailed
		}
	}
	d.watchdog.start(d.journal.Timeout)
	if d.journal.Check {
		d.checker = &commandChecker{Tracker: hazard.New()}
	}
	for i := range queues {
		q := &Queue{device: d}
		if d.checker != nil {
			q.hazards = d.checker.Queue(i)
		}
		registerDispatchable(&q.handle, q)
		d.queues = append(d.queues, q)
	}
	registerDispatchable(&d.handle, d)
	*handle = d.handle
	return vk.Success
}

func (d *Device) DestroyDevice() {
	d.shutDown()
	for _, q := range d.queues {
		unregister[Queue](q.handle)
	}
	unregister[Device](d.handle)
	if err := d.cpu.Close(); err != nil {
		say("vkDestroyDevice: %v", err)
	}
}

func (d *Device) GetDeviceQueue2(info *vk.DeviceQueueInfo2, queue *vk.Queue) {
	if *queue = 0; info.Flags == 0 && info.QueueFamilyIndex == 0 && int(info.QueueIndex) < len(d.queues) {
		*queue = d.queues[info.QueueIndex].handle
	}
}

// GetDeviceGroupPeerMemoryFeatures answers for a group of one device.
func (d *Device) GetDeviceGroupPeerMemoryFeatures(_, _, _ uint32, features *uint32) {
	*features = vk.PeerMemoryFeatureCopySrcBit | vk.PeerMemoryFeatureCopyDstBit | vk.PeerMemoryFeatureGenericSrcBit | vk.PeerMemoryFeatureGenericDstBit
}
