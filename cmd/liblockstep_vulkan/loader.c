// The functions by which the loader finds all others: Vulkan-Loader's
// docs/LoaderDriverInterface.md.

#include <string.h>

#include "library.h"

static function find(int32_t scope, const void *handle, const char *name) {
	const uint64_t args[] = {(uintptr_t)handle, (uintptr_t)name};
	int32_t number = (int32_t)enter((uint32_t)scope, args);
	return number < 0 ? NULL : entry_points[number];
}

static function get_device_proc_addr(const void *device, const char *name) {
	if (strcmp(name, "vkGetDeviceProcAddr") == 0) {
		return (function)get_device_proc_addr;
	}
	return find(FIND_FOR_DEVICE, device, name);
}

EXPORTED function vk_icdGetPhysicalDeviceProcAddr(const void *instance, const char *name) {
	return find(FIND_FOR_PHYSICAL_DEVICE, instance, name);
}

EXPORTED function vk_icdGetInstanceProcAddr(const void *instance, const char *name) {
	if (strcmp(name, "vkGetInstanceProcAddr") == 0) {
		return (function)vk_icdGetInstanceProcAddr;
	}
	if (strcmp(name, "vkGetDeviceProcAddr") == 0) {
		return (function)get_device_proc_addr;
	}
	return find(FIND_FOR_INSTANCE, instance, name);
}

EXPORTED int32_t vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
	const uint32_t newest = 5; // later ones are for adapters on Windows and drivers that are linked in
	if (*version > newest) {
		*version = newest;
	}
	return 0;
}
