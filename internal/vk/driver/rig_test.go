package driver

import (
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

// rig is a device with two queues, and what the driver has said.
type rig struct {
	*Device
	t          testing.TB
	instance   *Instance
	pool       vk.CommandPool
	sets       vk.DescriptorPool
	said       *transcript
	lastMemory vk.DeviceMemory // of the latest buffer
}

type transcript struct {
	sync.Mutex
	strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.Lock()
	defer t.Unlock()
	return t.Builder.Write(p)
}

// newRig takes environment variables as NAME=VALUE.
func newRig(t testing.TB, environment ...string) *rig {
	r := openRig(t, environment...)
	t.Cleanup(r.close)
	return r
}

func openRig(t testing.TB, environment ...string) *rig {
	r := &rig{t: t, said: &transcript{}}
	Stderr, latest.Journal = r.said, nil
	Getenv = func(name string) string {
		for _, variable := range environment {
			if value, ok := strings.CutPrefix(variable, name+"="); ok {
				return value
			}
		}
		return ""
	}
	r.instance = newInstance(t, "")
	r.Device = get[Device](create(r, get[PhysicalDevice](r.instance.physical).CreateDevice,
		vk.DeviceCreateInfo{QueueCreateInfoCount: 1, PQueueCreateInfos: &vk.DeviceQueueCreateInfo{QueueCount: 2}}))
	r.pool, r.sets = create(r, r.CreateCommandPool, vk.CommandPoolCreateInfo{}), create(r, r.CreateDescriptorPool, vk.DescriptorPoolCreateInfo{})
	return r
}

func newInstance(t testing.TB, engine string) *Instance {
	app := &vk.ApplicationInfo{ApiVersion: apiVersion(3), PEngineName: cString(engine)}
	return get[Instance](create(&rig{t: t, said: &transcript{}}, CreateInstance, vk.InstanceCreateInfo{PApplicationInfo: app}))
}

func (r *rig) close() {
	r.DestroyCommandPool(r.pool)
	r.DestroyDescriptorPool(r.sets)
	r.DestroyDevice()
	r.instance.DestroyInstance()
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

func (r *rig) expect(got, want vk.Result) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("got the result %d, want %d\n%s", got, want, r.said)
	}
}

func (r *rig) ok(result vk.Result) {
	r.t.Helper()
	r.expect(result, vk.Success)
}

func (r *rig) expectSaid(want string) {
	r.t.Helper()
	if !strings.Contains(r.said.String(), want) {
		r.t.Errorf("the driver said %q, want %q", r.said, want)
	}
}

func create[I, H any](r *rig, command func(*I, *H) vk.Result, info I) (handle H) {
	r.t.Helper()
	r.ok(command(&info, &handle))
	return handle
}

// memory returns an allocation, and its bytes from the offset at which resources are bound.
func (r *rig) memory(size int) (vk.DeviceMemory, []byte) {
	memory := create(r, r.AllocateMemory, vk.MemoryAllocateInfo{AllocationSize: uint64(size + resourceAlignment)})
	var data unsafe.Pointer
	r.ok(r.MapMemory(memory, resourceAlignment, vk.WholeSize, 0, &data))
	return memory, unsafe.Slice((*byte)(data), size)
}

func (r *rig) buffer(words ...uint32) (vk.Buffer, []uint32) {
	buffer := create(r, r.CreateBuffer, vk.BufferCreateInfo{Size: 4 * uint64(len(words))})
	memory, bytes := r.memory(4 * len(words))
	r.ok(r.BindBufferMemory(buffer, memory, resourceAlignment))
	r.lastMemory = memory
	copy(bytes, lockstep.Bytes(words))
	return buffer, unsafe.Slice((*uint32)(unsafe.Pointer(&bytes[0])), len(words))
}

// image is of two dimensions, unless info has a depth.
func (r *rig) image(format texel.Format, width, height uint32, info vk.ImageCreateInfo) (vk.Image, []byte) {
	info.Format, info.Extent.Width, info.Extent.Height, info.ImageType = uint32(format), width, height, vk.ImageType2D
	if info.Extent.Depth > 0 {
		info.ImageType = vk.ImageType3D
	}
	image := create(r, r.CreateImage, info)
	var needs vk.MemoryRequirements
	r.GetImageMemoryRequirements(image, &needs)
	memory, bytes := r.memory(int(needs.Size))
	r.ok(r.BindImageMemory(image, memory, resourceAlignment))
	return image, bytes
}

func (r *rig) record(commands func(b *CommandBuffer)) vk.CommandBuffer {
	handle := create(r, r.AllocateCommandBuffers, vk.CommandBufferAllocateInfo{CommandPool: r.pool, CommandBufferCount: 1})
	b := get[CommandBuffer](handle)
	r.ok(b.BeginCommandBuffer(nil))
	commands(b)
	r.ok(b.EndCommandBuffer())
	return handle
}

func (r *rig) start(b vk.CommandBuffer, fence vk.Fence) vk.Result {
	return r.queues[0].QueueSubmit([]vk.SubmitInfo{{CommandBufferCount: 1, PCommandBuffers: &b}}, fence)
}

// settle waits until all that can run has.
func (r *rig) settle() vk.Result {
	return r.await(forever, func() bool { return !r.running && r.nextReady() == nil })
}

func (r *rig) submit(b vk.CommandBuffer, fence vk.Fence) vk.Result {
	r.start(b, fence)
	return r.settle()
}

func (r *rig) run(commands func(b *CommandBuffer)) {
	r.t.Helper()
	r.ok(r.submit(r.record(commands), 0))
	r.ok(r.queues[0].QueueWaitIdle())
}

// module takes WGSL, or assembly with its header.
func (r *rig) module(source string) vk.ShaderModule {
	name := "test.wgsl"
	if strings.HasPrefix(source, "; SPIR-V") {
		name = "test.spvasm"
	}
	shader, err := lockstep.Parse(r.t.Context(), name, []byte(source), lockstep.LoadOptions{})
	if err != nil {
		r.t.Fatal(err)
	}
	return r.moduleOf(shader.Module().Encode())
}

func (r *rig) moduleOf(code []byte) vk.ShaderModule {
	return create(r, r.CreateShaderModule, vk.ShaderModuleCreateInfo{CodeSize: uintptr(len(code)), PCode: (*uint32)(unsafe.Pointer(&code[0]))})
}

// kernel is a pipeline with one descriptor set.
type kernel struct {
	setLayout vk.DescriptorSetLayout
	layout    vk.PipelineLayout
	pipeline  vk.Pipeline
	set       vk.DescriptorSet
}

// kernel numbers the bindings from 0.
func (r *rig) kernel(stage vk.PipelineShaderStageCreateInfo, kinds ...uint32) (k kernel) {
	r.t.Helper()
	var bindings []vk.DescriptorSetLayoutBinding
	for i, kind := range kinds {
		bindings = append(bindings, vk.DescriptorSetLayoutBinding{Binding: uint32(i), DescriptorType: kind, DescriptorCount: 1})
		if kind == vk.DescriptorTypeInlineUniformBlock {
			bindings[i].DescriptorCount = 16
		}
	}
	k.setLayout = create(r, r.CreateDescriptorSetLayout, vk.DescriptorSetLayoutCreateInfo{BindingCount: count(bindings), PBindings: unsafe.SliceData(bindings)})
	k.layout = create(r, r.CreatePipelineLayout, vk.PipelineLayoutCreateInfo{SetLayoutCount: 1, PSetLayouts: &k.setLayout})
	k.set = create(r, r.AllocateDescriptorSets, vk.DescriptorSetAllocateInfo{DescriptorPool: r.sets, DescriptorSetCount: 1, PSetLayouts: &k.setLayout})
	r.ok(r.CreateComputePipelines(0, []vk.ComputePipelineCreateInfo{{Stage: stage, Layout: k.layout}}, unsafe.Slice(&k.pipeline, 1)))
	return k
}

func (r *rig) stage(wgsl string) vk.PipelineShaderStageCreateInfo {
	return vk.PipelineShaderStageCreateInfo{Module: r.module(wgsl), PName: cString("main")}
}

const storage = vk.DescriptorTypeStorageBuffer

func (k kernel) write(binding, kind uint32, buffer vk.Buffer, size uint64) vk.WriteDescriptorSet {
	return vk.WriteDescriptorSet{
		DstSet: k.set, DstBinding: binding, DescriptorCount: 1, DescriptorType: kind, PBufferInfo: &vk.DescriptorBufferInfo{Buffer: buffer, Range: size},
	}
}

// onBuffer returns a kernel whose one binding is a buffer.
func (r *rig) onBuffer(wgsl string, buffer vk.Buffer) kernel {
	k := r.kernel(r.stage(wgsl), storage)
	r.UpdateDescriptorSets([]vk.WriteDescriptorSet{k.write(0, storage, buffer, vk.WholeSize)}, nil)
	return k
}

func (k kernel) bind(b *CommandBuffer, dynamicOffsets ...uint32) {
	b.CmdBindPipeline(vk.PipelineBindPointCompute, k.pipeline)
	b.CmdBindDescriptorSets(vk.PipelineBindPointCompute, k.layout, 0, []vk.DescriptorSet{k.set}, dynamicOffsets)
}

func (k kernel) once(b *CommandBuffer) {
	k.bind(b)
	b.CmdDispatch(1, 1, 1)
}

// refused returns why a command was refused, or "".
func refused(command func()) (reason string) {
	defer func() {
		if recovered := recover(); recovered != nil {
			reason = recovered.(refusal).Error()
		}
	}()
	command()
	return ""
}
