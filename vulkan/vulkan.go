// Package vulkan runs lockstep's programs on a GPU, through the system's Vulkan
// loader and without cgo:
//
//	device, err := vulkan.Open("")
//	...
//	defer device.Close()
//	program, err := shader.Compile(ctx, lockstep.Options{Device: device})
//
// On Linux a binary that imports the package is linked dynamically against the
// C library. It needs Vulkan only once [Open] or [Devices] is called.
package vulkan

import (
	"context"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/vk/gpu"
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

// Devices describes the machine's Vulkan devices. It is an error if there is
// no loader, or no device.
func Devices() (all []Info, err error) {
	found, err := gpu.List()
	for _, info := range found {
		all = append(all, Info(info))
	}
	return all, err
}

// Device is a [lockstep.Allocator]. It is safe for concurrent use.
type Device struct{ engine *gpu.Device }

// Open opens the device that has name, in either case, as part of its own. Among
// several it takes the first discrete GPU, else the first integrated one. The
// device must have Vulkan 1.2.
func Open(name string) (*Device, error) {
	engine, err := gpu.Open(name)
	if err != nil {
		return nil, err
	}
	return &Device{engine}, nil
}

// Name returns "vulkan", the name of the engine. The device's own is in Info.
func (d *Device) Name() string { return "vulkan" }

// Info describes the device.
func (d *Device) Info() Info { return Info(d.engine.Info) }

// SubgroupSizes returns the range of sizes that can be asked for.
func (d *Device) SubgroupSizes() (smallest, largest int) {
	return d.engine.MinSubgroupSize, d.engine.MaxSubgroupSize
}

// Compile is called by [lockstep.Shader.Compile]. What the device lacks, and any
// limit that the kernel exceeds, is named before the driver sees the module.
func (d *Device) Compile(ctx context.Context, kernel lockstep.Kernel) (lockstep.Pipeline, error) {
	return d.engine.Compile(ctx, kernel)
}

// Allocate returns size zero bytes that stay on the GPU, where the host reaches them
// only by Read and Write. Dispatches that use any such memory run one at a time, and
// one that fails or times out takes all of it along.
func (d *Device) Allocate(size int) (lockstep.Memory, error) { return d.engine.Allocate(size) }

// Close frees the device, its memory, and all that its programs hold on it.
func (d *Device) Close() error {
	d.engine.Close()
	return nil
}
