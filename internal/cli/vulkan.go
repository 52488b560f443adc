//go:build !novulkan

package cli

import (
	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/vulkan"
)

// Loading Vulkan needs the C library's dynamic linker, so the novulkan tag,
// which leaves this file out, is what gives a static binary.
func init() {
	openVulkan = func(name string) (lockstep.Device, func() error, error) {
		device, err := vulkan.Open(name)
		if err != nil {
			return nil, nil, err
		}
		return device, device.Close, nil
	}
	listVulkan = func() ([]vulkanDevice, error) {
		infos, err := vulkan.Devices()
		devices := make([]vulkanDevice, len(infos))
		for i, info := range infos {
			devices[i] = vulkanDevice(info)
		}
		return devices, err
	}
}
