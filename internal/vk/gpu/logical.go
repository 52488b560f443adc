package gpu

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/vk"
)

// cleanups destroys objects in the opposite order to that of their making.
type cleanups []func()

func (c *cleanups) add(f func()) { *c = append(*c, f) }

func (c *cleanups) run() {
	for _, f := range slices.Backward(*c) {
		f()
	}
	*c = nil
}

// create makes an object with one of the vkCreate commands, and arranges for its end.
func create[Info any, Handle ~uintptr](l *logical, owner *cleanups, what string,
	construct func(vk.Device, *Info, *Handle) vk.Result, destroy func(vk.Device, Handle), info Info) (Handle, error) {
	var handle Handle
	if err := check(construct(l.handle, &info, &handle), "create "+what); err != nil {
		return 0, err
	}
	owner.add(func() { destroy(l.handle, handle) })
	return handle, nil
}

// logical is a logical device, used by one goroutine at a time.
type logical struct {
	*physical
	handle   vk.Device
	features string
	objects  cleanups
	instance vk.Instance // its own, or zero

	queue      vk.Queue
	pool       vk.CommandPool
	commands   vk.CommandBuffer
	fence      vk.Fence
	timestamps vk.QueryPool // zero if the queue has none

	staging        vk.Buffer
	stagingBytes   []byte
	stagingObjects cleanups

	pipelines map[*kernel]map[variant]*pipeline
	copiers   map[copier]*pipeline
	memories  map[*memory]bool // nil but on the resident device

	pending bool // work was submitted, and has not been seen to end
	failed  bool
}

func (p *physical) newLogical(features string) (*logical, error) {
	chain, extensions := p.enable(strings.Fields(features))
	priority := float32(1)
	info := vk.DeviceCreateInfo{PNext: unsafe.Pointer(chain), QueueCreateInfoCount: 1, PQueueCreateInfos: &vk.DeviceQueueCreateInfo{
		SType: vk.StructureTypeDeviceQueueCreateInfo, QueueFamilyIndex: p.queueFamily, QueueCount: 1, PQueuePriorities: &priority,
	}}
	info.EnabledExtensionCount, info.PpEnabledExtensionNames = array(extensions)
	l := &logical{physical: p, features: features, pipelines: map[*kernel]map[variant]*pipeline{}, copiers: map[copier]*pipeline{}}
	parent, err := l.parent()
	if err == nil {
		err = check(vk.CreateDevice(parent, &info, &l.handle), "open "+p.Name)
	}
	if err != nil {
		l.destroyInstance()
		return nil, err
	}
	vk.GetDeviceQueue(l.handle, p.queueFamily, 0, &l.queue)
	if err := l.createQueueObjects(); err != nil {
		l.destroy()
		return nil, err
	}
	return l, nil
}

// parent returns the physical device to make l on. A GPU shares its time among
// logical devices, but a driver for the CPU has one pool of threads for each
// instance, which a shader that never ends would fill.
func (l *logical) parent() (_ vk.PhysicalDevice, err error) {
	if l.kind != vk.PhysicalDeviceTypeCPU {
		return l.physical.handle, nil
	}
	if l.instance, err = createInstance(); err != nil {
		return 0, err
	}
	all, err := physicalDevices(l.instance)
	for _, p := range all {
		if p.Info == l.Info {
			return p.handle, nil
		}
	}
	return 0, cmp.Or(err, errNoDevice())
}

func (l *logical) destroyInstance() {
	if l.instance != 0 {
		vk.DestroyInstance(l.instance)
	}
}

// enable returns the chain of structures and the extensions that turn names on.
func (p *physical) enable(names []string) (chain *featureBlock, extensions []*byte) {
	for i := range featureStructs {
		s := &featureStructs[i]
		block := &featureBlock{sType: s.Type, next: chain}
		for j, name := range s.Features {
			if slices.Contains(names, name) {
				block.features[j], chain = 1, block
			}
		}
		if chain == block {
			names = append(names, p.provider(s))
		}
	}
	if slices.Contains(names, "VK_EXT_shader_atomic_float2") {
		names = append(names, "VK_EXT_shader_atomic_float") // the only dependency that is not in Vulkan 1.2
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if strings.HasPrefix(name, "VK_") && !strings.HasPrefix(name, "VK_VERSION_") {
			extensions = append(extensions, cString(name))
		}
	}
	return chain, extensions
}

func (l *logical) createQueueObjects() (err error) {
	l.pool, err = create(l, &l.objects, "a command pool", vk.CreateCommandPool, vk.DestroyCommandPool, vk.CommandPoolCreateInfo{QueueFamilyIndex: l.queueFamily})
	if err != nil {
		return err
	}
	if l.fence, err = create(l, &l.objects, "a fence", vk.CreateFence, vk.DestroyFence, vk.FenceCreateInfo{}); err != nil {
		return err
	}
	if l.timestampBits > 0 {
		l.timestamps, err = create(l, &l.objects, "a query pool", vk.CreateQueryPool, vk.DestroyQueryPool,
			vk.QueryPoolCreateInfo{QueryType: vk.QueryTypeTimestamp, QueryCount: 2})
	}
	return cmp.Or(err, check(vk.AllocateCommandBuffers(l.handle, &vk.CommandBufferAllocateInfo{CommandPool: l.pool, CommandBufferCount: 1}, &l.commands), "create a command buffer"))
}

func (l *logical) forget(k *kernel) {
	for _, p := range l.pipelines[k] {
		p.objects.run()
	}
	delete(l.pipelines, k)
}

func (l *logical) forgetClosed() {
	for k := range l.pipelines {
		if k.closed.Load() {
			l.forget(k)
		}
	}
}

func (l *logical) destroy() {
	for k := range l.pipelines {
		l.forget(k)
	}
	for _, p := range l.copiers {
		p.objects.run()
	}
	for m := range l.memories {
		m.destroy(l)
	}
	l.stagingObjects.run()
	l.objects.run()
	vk.DestroyDevice(l.handle)
	l.destroyInstance()
}

// allocate returns memory that has the properties must and, if possible, should.
func (l *logical) allocate(owner *cleanups, need vk.MemoryRequirements, must, should uint32, addressed bool) (vk.DeviceMemory, error) {
	if need.Size > l.maxBytes {
		return 0, diag.Errorf(diag.Limit, diag.Position{}, "the dispatch needs %d bytes in one piece, and %s allows %d (maxMemoryAllocationSize)", need.Size, l.Name, l.maxBytes)
	}
	info := vk.MemoryAllocateInfo{AllocationSize: need.Size}
	if addressed {
		info.PNext = unsafe.Pointer(&vk.MemoryAllocateFlagsInfo{SType: vk.StructureTypeMemoryAllocateFlagsInfo, Flags: vk.MemoryAllocateDeviceAddressBit})
	}
	for _, flags := range []uint32{must | should, must} {
		for i, t := range l.memory.MemoryTypes[:l.memory.MemoryTypeCount] {
			if need.MemoryTypeBits>>i&1 != 0 && t.PropertyFlags&flags == flags && need.Size <= l.memory.MemoryHeaps[t.HeapIndex].Size {
				info.MemoryTypeIndex = uint32(i)
				return create(l, owner, "memory", vk.AllocateMemory, vk.FreeMemory, info)
			}
		}
	}
	return 0, check(vk.ErrorOutOfDeviceMemory, "create memory")
}

func (l *logical) newBuffer(owner *cleanups, size int, usage, must, should uint32) (vk.Buffer, vk.DeviceMemory, error) {
	buffer, err := create(l, owner, "a buffer", vk.CreateBuffer, vk.DestroyBuffer, vk.BufferCreateInfo{
		Size: uint64(size), Usage: usage | vk.BufferUsageTransferSrcBit | vk.BufferUsageTransferDstBit,
	})
	if err != nil {
		return 0, 0, err
	}
	var need vk.MemoryRequirements
	vk.GetBufferMemoryRequirements(l.handle, buffer, &need)
	memory, err := l.allocate(owner, need, must, should, usage&vk.BufferUsageShaderDeviceAddressBit != 0)
	if err != nil {
		return 0, 0, err
	}
	return buffer, memory, check(vk.BindBufferMemory(l.handle, buffer, memory, 0), "bind memory")
}

// reserveStaging makes the staging buffer at least size bytes long. It is kept
// between dispatches, since pinning host memory is slow.
func (l *logical) reserveStaging(size int) error {
	if size <= len(l.stagingBytes) {
		return nil
	}
	l.stagingObjects.run()
	l.stagingBytes = nil
	buffer, memory, err := l.newBuffer(&l.stagingObjects, size, 0,
		vk.MemoryPropertyHostVisibleBit|vk.MemoryPropertyHostCoherentBit, vk.MemoryPropertyHostCachedBit)
	if err != nil {
		return err
	}
	var mapped unsafe.Pointer
	if err := check(vk.MapMemory(l.handle, memory, 0, vk.WholeSize, 0, &mapped), "map memory"); err != nil {
		return err
	}
	l.staging, l.stagingBytes = buffer, unsafe.Slice((*byte)(mapped), size)
	return nil
}

// barrier orders all that is recorded before it against all that comes after,
// on the device and on the host.
func (l *logical) barrier() {
	vk.CmdPipelineBarrier(l.commands, vk.PipelineStageAllCommandsBit, vk.PipelineStageAllCommandsBit|vk.PipelineStageHostBit, 0, 1, &vk.MemoryBarrier{
		SType: vk.StructureTypeMemoryBarrier, SrcAccessMask: vk.AccessMemoryWriteBit,
		DstAccessMask: vk.AccessMemoryReadBit | vk.AccessMemoryWriteBit | vk.AccessHostReadBit,
	}, 0, nil, 0, nil)
}

const (
	// spinTime is how long a wait for a GPU polls before it sleeps. Waking up
	// takes about 40 µs, which is longer than many dispatches.
	spinTime = time.Millisecond
	// cancelPoll is how often a sleeping wait looks at its context.
	cancelPoll = 20 * time.Millisecond
)

// submit records commands and runs them. It returns the time from their
// submission to their end.
func (l *logical) submit(ctx context.Context, record func()) (elapsed time.Duration, err error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	defer func() { l.failed = err != nil }()
	err = cmp.Or(
		check(vk.ResetFences(l.handle, 1, &l.fence), "reset a fence"),
		check(vk.ResetCommandPool(l.handle, l.pool, 0), "reset a command pool"),
		check(vk.BeginCommandBuffer(l.commands, &vk.CommandBufferBeginInfo{}), "record commands"))
	if err != nil {
		return 0, err
	}
	record()
	if err := check(vk.EndCommandBuffer(l.commands), "record commands"); err != nil {
		return 0, err
	}

	start := time.Now()
	result := vk.QueueSubmit(l.queue, 1, &vk.SubmitInfo{SType: vk.StructureTypeSubmitInfo, CommandBufferCount: 1, PCommandBuffers: &l.commands}, l.fence)
	for l.pending = result == vk.Success; l.pending; l.pending = result == vk.Timeout {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		sleep := cancelPoll
		if l.kind != vk.PhysicalDeviceTypeCPU && time.Since(start) < spinTime {
			sleep = 0
		}
		result = vk.WaitForFences(l.handle, 1, &l.fence, vk.True, uint64(sleep))
	}
	return time.Since(start), check(result, "run the dispatch")
}
