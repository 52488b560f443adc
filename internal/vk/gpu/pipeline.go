package gpu

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/spirv"
)

// kernel is a lockstep.Pipeline. Each logical device that runs it compiles it.
type kernel struct {
	lockstep.Kernel
	device   *Device
	index    *spirv.Index
	features string
	stage    subgroupStage
	closed   atomic.Bool
}

// subgroupStage is what a pipeline asks of its subgroups.
type subgroupStage struct {
	size uint32 // zero for the device's choice
	full bool
}

// variant is what a dispatch decides about a pipeline.
type variant struct {
	counts  string // of descriptors in each binding
	layered bool   // see layerSamples
	based   bool   // its workgroups need not start at zero
}

// Compile implements lockstep.Device.
func (d *Device) Compile(ctx context.Context, source lockstep.Kernel) (lockstep.Pipeline, error) {
	x, err := spirv.NewIndex(source.Module)
	if err != nil {
		return nil, err
	}
	if source.Module = d.withReconvergence(x); source.Module != x.Module {
		if x, err = spirv.NewIndex(source.Module); err != nil {
			return nil, err
		}
	}
	k := &kernel{Kernel: source, device: d, index: x}
	n := d.needsOf(x, source.Interface)
	if n.enabled["cooperativeMatrix"] {
		n.matrices(x, source.Specialization)
	}
	if n.subgroups {
		k.stage = n.subgroupStage(source)
	}
	if err := cmp.Or(n.err, d.checkLimits(source.Interface)); err != nil {
		return nil, err
	}
	k.features = n.features()

	l, err := d.acquire(ctx, k)
	if err != nil {
		return nil, err
	}
	defer d.release(l, nil)
	if _, err := l.pipelineFor(k, descriptorCounts(source.Interface, nil), false, false); err != nil {
		return nil, err
	}
	h := &handle{k}
	runtime.AddCleanup(h, func(k *kernel) { go k.Close() }, k)
	return h, nil
}

// handle is the caller's reference to a kernel. Logical devices refer to the
// kernel itself, so only the handle shows when the caller has dropped it.
type handle struct{ *kernel }

// Close implements lockstep.Pipeline.
func (k *kernel) Close() error {
	k.closed.Store(true)
	k.device.mu.Lock()
	defer k.device.mu.Unlock()
	k.device.tidy()
	return nil
}

// subgroupStage asks for full subgroups wherever the workgroup's width allows,
// since the CPU engines always fill them.
func (n *needs) subgroupStage(k lockstep.Kernel) (stage subgroupStage) {
	size, group := k.SubgroupSize, k.Interface.WorkgroupSize
	switch {
	case size == 0 && k.Module.Version >= spirv.Version1_6:
		size = n.MaxSubgroupSize // from that version on the size may vary
	case size == 0:
		size = n.SubgroupSize
	case size < n.MinSubgroupSize || size > n.MaxSubgroupSize:
		n.err = cmp.Or(n.err, n.lacks("subgroups of %d; its sizes are from %d to %d", size, n.MinSubgroupSize, n.MaxSubgroupSize))
	case n.MinSubgroupSize != n.MaxSubgroupSize:
		n.want("subgroupSizeControl")
		stage.size = uint32(size)
		invocations := int(group[0]) * int(group[1]) * int(group[2])
		n.err = cmp.Or(n.err, n.exceeds(roundUp(invocations, size)/size, "subgroups in a workgroup", uint32(n.maxSubgroups), "maxComputeWorkgroupSubgroups"))
	}
	stage.full = int(group[0])%size == 0 && n.want("computeFullSubgroups")
	return stage
}

// descriptorLimits has the kinds of limit that each kind of descriptor counts against.
var descriptorLimits = [...][]descriptorLimit{
	lockstep.SamplerResource:      {samplers},
	lockstep.CombinedImageSampler: {samplers, sampledImages},
	lockstep.SampledImage:         {sampledImages},
	lockstep.StorageImage:         {storageImages},
	lockstep.UniformTexelBuffer:   {sampledImages},
	lockstep.StorageTexelBuffer:   {storageImages},
	lockstep.UniformBuffer:        {uniformBuffers},
	lockstep.StorageBuffer:        {storageBuffers},
}

type descriptorLimit uint8

const (
	samplers descriptorLimit = iota
	sampledImages
	storageImages
	uniformBuffers
	storageBuffers
)

// descriptorCounts returns the length of each resource's array. One that the
// shader leaves open reaches to the last descriptor that is bound.
func descriptorCounts(uses *lockstep.Interface, bindings []lockstep.Binding) []int {
	counts := make([]int, len(uses.Resources))
	for i, r := range uses.Resources {
		counts[i] = max(r.Count, 1)
		for _, b := range bindings {
			if r.Count == 0 && b.Set == r.Set && b.Binding == r.Binding {
				counts[i] = max(counts[i], int(b.Index)+1)
			}
		}
	}
	return counts
}

func (p *physical) checkDescriptors(resources []lockstep.Resource, counts []int) error {
	var used [storageBuffers + 1]int
	resourceCount := 0 // of all but samplers
	for i, r := range resources {
		if r.Binding > limits.VulkanBinding {
			return diag.Errorf(diag.Limit, diag.Position{}, "%v has a number past %d, the limit for Vulkan devices", &r, limits.VulkanBinding)
		}
		for _, limit := range descriptorLimits[r.Kind] {
			used[limit] += counts[i]
		}
		if r.Kind != lockstep.SamplerResource {
			resourceCount += counts[i]
		}
	}
	l := &p.limits
	return cmp.Or(
		p.exceeds(used[samplers], "samplers", l.MaxPerStageDescriptorSamplers, "maxPerStageDescriptorSamplers"),
		p.exceeds(used[sampledImages], "sampled images", l.MaxPerStageDescriptorSampledImages, "maxPerStageDescriptorSampledImages"),
		p.exceeds(used[storageImages], "storage images", l.MaxPerStageDescriptorStorageImages, "maxPerStageDescriptorStorageImages"),
		p.exceeds(used[uniformBuffers], "uniform buffers", l.MaxPerStageDescriptorUniformBuffers, "maxPerStageDescriptorUniformBuffers"),
		p.exceeds(used[storageBuffers], "storage buffers", l.MaxPerStageDescriptorStorageBuffers, "maxPerStageDescriptorStorageBuffers"),
		p.exceeds(resourceCount, "buffers and images", l.MaxPerStageResources, "maxPerStageResources"),
		p.exceeds(used[samplers], "samplers", l.MaxSamplerAllocationCount, "maxSamplerAllocationCount"),
		p.exceeds(used[samplers], "samplers", l.MaxDescriptorSetSamplers, "maxDescriptorSetSamplers"),
		p.exceeds(used[sampledImages], "sampled images", l.MaxDescriptorSetSampledImages, "maxDescriptorSetSampledImages"),
		p.exceeds(used[storageImages], "storage images", l.MaxDescriptorSetStorageImages, "maxDescriptorSetStorageImages"),
		p.exceeds(used[uniformBuffers], "uniform buffers", l.MaxDescriptorSetUniformBuffers, "maxDescriptorSetUniformBuffers"),
		p.exceeds(used[storageBuffers], "storage buffers", l.MaxDescriptorSetStorageBuffers, "maxDescriptorSetStorageBuffers"))
}

// pipeline is a VkPipeline with its layout.
type pipeline struct {
	handle     vk.Pipeline
	layout     vk.PipelineLayout
	setLayouts []vk.DescriptorSetLayout
	poolSizes  []vk.DescriptorPoolSize
	pushBytes  int
	objects    cleanups
}

func (l *logical) pipelineFor(k *kernel, counts []int, layered, based bool) (p *pipeline, err error) {
	key := variant{fmt.Sprint(counts), layered, based}
	if p := l.pipelines[k][key]; p != nil {
		return p, nil
	}
	for name := range strings.FieldsSeq(k.features) {
		if !slices.Contains(strings.Fields(l.features), name) {
			return nil, l.lacks("%s on the logical device that holds its memory", name)
		}
	}
	source := k.Kernel
	if layered {
		source.Module = layerSamples(k.index)
	}
	var flags uint32
	if based {
		flags = vk.PipelineCreateDispatchBaseBit
	}
	if p, err = l.newPipeline(source, counts, k.stage, flags); err != nil {
		return nil, err
	}
	if l.pipelines[k] == nil {
		l.pipelines[k] = map[variant]*pipeline{}
	}
	l.pipelines[k][key] = p
	return p, nil
}

func (l *logical) newPipeline(k lockstep.Kernel, counts []int, subgroups subgroupStage, flags uint32) (*pipeline, error) {
	p := new(pipeline)
	err := l.checkDescriptors(k.Interface.Resources, counts)
	if err == nil {
		err = l.createLayout(p, k.Interface, counts)
	}
	if err == nil {
		err = l.compile(p, k, subgroups, flags)
	}
	if err != nil {
		p.objects.run()
		return nil, err
	}
	return p, nil
}

func (l *logical) createLayout(p *pipeline, uses *lockstep.Interface, counts []int) (err error) {
	var sets [][]vk.DescriptorSetLayoutBinding
	for i, r := range uses.Resources {
		for len(sets) <= int(r.Set) {
			sets = append(sets, nil)
		}
		sets[r.Set] = append(sets[r.Set], vk.DescriptorSetLayoutBinding{
			Binding: r.Binding, DescriptorType: uint32(r.Kind), DescriptorCount: uint32(counts[i]), StageFlags: vk.ShaderStageComputeBit,
		})
		p.poolSizes = append(p.poolSizes, vk.DescriptorPoolSize{Type: uint32(r.Kind), DescriptorCount: uint32(counts[i])})
	}
	for _, bindings := range sets {
		var info vk.DescriptorSetLayoutCreateInfo
		info.BindingCount, info.PBindings = array(bindings)
		set, err := create(l, &p.objects, "a descriptor set layout", vk.CreateDescriptorSetLayout, vk.DestroyDescriptorSetLayout, info)
		if err != nil {
			return err
		}
		p.setLayouts = append(p.setLayouts, set)
	}
	var info vk.PipelineLayoutCreateInfo
	info.SetLayoutCount, info.PSetLayouts = array(p.setLayouts)
	if uses.Push != nil {
		p.pushBytes = roundUp(max(uses.Push.Type.Size, 1), 4)
		info.PushConstantRangeCount, info.PPushConstantRanges = 1, &vk.PushConstantRange{StageFlags: vk.ShaderStageComputeBit, Size: uint32(p.pushBytes)}
	}
	p.layout, err = create(l, &p.objects, "a pipeline layout", vk.CreatePipelineLayout, vk.DestroyPipelineLayout, info)
	return err
}

func (l *logical) compile(p *pipeline, k lockstep.Kernel, subgroups subgroupStage, flags uint32) error {
	var temporary cleanups
	defer temporary.run()
	words := k.Module.Words()
	module, err := create(l, &temporary, "a shader module", vk.CreateShaderModule, vk.DestroyShaderModule,
		vk.ShaderModuleCreateInfo{CodeSize: uintptr(4 * len(words)), PCode: &words[0]})
	if err != nil {
		return err
	}
	stage := vk.PipelineShaderStageCreateInfo{
		SType: vk.StructureTypePipelineShaderStageCreateInfo, Stage: vk.ShaderStageComputeBit,
		Module: module, PName: cString(k.Interface.Entry), PSpecializationInfo: specialization(k),
	}
	if subgroups.full {
		stage.Flags = vk.PipelineShaderStageCreateRequireFullSubgroupsBit
	}
	if subgroups.size != 0 {
		stage.PNext = unsafe.Pointer(&vk.PipelineShaderStageRequiredSubgroupSizeCreateInfo{
			SType: vk.StructureTypePipelineShaderStageRequiredSubgroupSizeCreateInfo, RequiredSubgroupSize: subgroups.size,
		})
	}
	createOne := func(d vk.Device, info *vk.ComputePipelineCreateInfo, out *vk.Pipeline) vk.Result {
		return vk.CreateComputePipelines(d, 0, 1, info, out)
	}
	p.handle, err = create(l, &p.objects, "the pipeline", createOne, vk.DestroyPipeline,
		vk.ComputePipelineCreateInfo{SType: vk.StructureTypeComputePipelineCreateInfo, Flags: flags, Stage: stage, Layout: p.layout})
	return err
}

func specialization(k lockstep.Kernel) *vk.SpecializationInfo {
	var entries []vk.SpecializationMapEntry
	var data []byte
	for _, c := range k.Interface.Constants {
		bits, given := k.Specialization[c.ID]
		if !given || len(entries) > 0 && entries[len(entries)-1].ConstantID == c.ID {
			continue
		}
		size := c.Type.Size
		if c.Type.Kind == lockstep.KindBool {
			size, bits = 4, min(bits, vk.True)
		}
		entries = append(entries, vk.SpecializationMapEntry{ConstantID: c.ID, Offset: uint32(len(data)), Size: uintptr(size)})
		data = binary.LittleEndian.AppendUint64(data, bits)
	}
	if entries == nil {
		return nil
	}
	return &vk.SpecializationInfo{MapEntryCount: uint32(len(entries)), PMapEntries: &entries[0], DataSize: uintptr(len(data)), PData: unsafe.Pointer(&data[0])}
}

// boundPipeline is a pipeline with its descriptor sets.
type boundPipeline struct {
	*pipeline
	sets []vk.DescriptorSet
}

func (l *logical) allocateSets(owner *cleanups, p *pipeline) (boundPipeline, error) {
	bound := boundPipeline{p, make([]vk.DescriptorSet, len(p.setLayouts))}
	if len(bound.sets) == 0 {
		return bound, nil
	}
	pool, err := create(l, owner, "a descriptor pool", vk.CreateDescriptorPool, vk.DestroyDescriptorPool, vk.DescriptorPoolCreateInfo{
		MaxSets: uint32(len(bound.sets)), PoolSizeCount: uint32(len(p.poolSizes)), PPoolSizes: &p.poolSizes[0],
	})
	if err != nil {
		return bound, err
	}
	info := vk.DescriptorSetAllocateInfo{DescriptorPool: pool, DescriptorSetCount: uint32(len(bound.sets)), PSetLayouts: &p.setLayouts[0]}
	return bound, check(vk.AllocateDescriptorSets(l.handle, &info, &bound.sets[0]), "create descriptor sets")
}

// write fills the descriptor that b names with what w points to.
func (l *logical) write(p boundPipeline, b lockstep.Binding, kind lockstep.ResourceKind, w vk.WriteDescriptorSet) {
	w.SType, w.DescriptorType, w.DescriptorCount = vk.StructureTypeWriteDescriptorSet, uint32(kind), 1
	w.DstSet, w.DstBinding, w.DstArrayElement = p.sets[b.Set], b.Binding, b.Index
	vk.UpdateDescriptorSets(l.handle, 1, &w, 0, nil)
}

func (l *logical) bind(p boundPipeline, push []byte) {
	vk.CmdBindPipeline(l.commands, vk.PipelineBindPointCompute, p.handle)
	if len(p.sets) > 0 {
		vk.CmdBindDescriptorSets(l.commands, vk.PipelineBindPointCompute, p.layout, 0, uint32(len(p.sets)), &p.sets[0], 0, nil)
	}
	if p.pushBytes > 0 {
		padded := make([]byte, p.pushBytes)
		copy(padded, push)
		vk.CmdPushConstants(l.commands, p.layout, vk.ShaderStageComputeBit, 0, uint32(len(padded)), unsafe.Pointer(&padded[0]))
	}
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
