package limits

// VulkanBinding is the highest binding number given to a Vulkan driver. Vulkan
// sets no limit, and drivers allocate a table that reaches the highest.
const VulkanBinding = 1 << 20
