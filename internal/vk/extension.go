package vk

import (
	"unsafe"

	"github.com/ebitengine/purego"
)

// instanceProcAddr is vkGetInstanceProcAddr, through which alone the loader gives the commands of extensions.
var instanceProcAddr uintptr

// CooperativeMatrices is vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, for a device that has its extension.
func CooperativeMatrices(instance Instance, device PhysicalDevice, count *uint32, out *CooperativeMatrixPropertiesKHR) Result {
	name := []byte("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR\x00")
	command, _, _ := purego.SyscallN(instanceProcAddr, uintptr(instance), uintptr(unsafe.Pointer(&name[0])))
	if command == 0 {
		return ErrorExtensionNotPresent
	}
	r, _, _ := purego.SyscallN(command, uintptr(device), uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(out)))
	return Result(r)
}
