package cli
type vulkanDevice struct {
	Name, Type, Driver, Version, Unusable string
	SubgroupSize, MinSubgroupSize, MaxSubgroupSize int
	MaxWorkgroupSize, MaxGroups      [3]uint32
	MaxInvocations, MaxWorkgroupMemory, MaxPushConstants, MaxStorageBuffer int
}
var listVulkan func() ([]vulkanDevice, error)
