package driver

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

const (
	declareData = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;\n"
	increment   = declareData + "@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { data[id.x] += 1; }"
)

func expectEqual[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBasedIndirectAndSecondaryDispatches(t *testing.T) {
	r := newRig(t)
	buffer, data := r.buffer(0, 0, 0, 0)
	counts, _ := r.buffer(9, 0, 1, 1)
	k := r.onBuffer(increment, buffer)
	secondary := r.record(k.once)
	r.run(func(b *CommandBuffer) {
		k.bind(b)
		b.CmdDispatchBase(2, 0, 0, 2, 1, 1)
		b.CmdFillBuffer(counts, 4, 4, 3) // the counts are read as the dispatch runs
		b.CmdDispatchIndirect(counts, 4)
		b.CmdExecuteCommands([]vk.CommandBuffer{secondary, secondary})
	})
	expectEqual(t, data, 3, 1, 2, 1)
}

func TestEachWayToFillADescriptor(t *testing.T) {
	r := newRig(t)
	out, data := r.buffer(0, 0, 0, 0)
	in, _ := r.buffer(1, 2, 3, 4, 5, 6, 7, 8)
	const dynamic, inline = vk.DescriptorTypeStorageBufferDynamic, vk.DescriptorTypeInlineUniformBlock
	stage := r.stage(declareData + `@group(0) @binding(1) var<storage> in: array<u32>;
		@group(0) @binding(2) var<uniform> block: vec4u;
		@id(7) override scale = 1u;
		@compute @workgroup_size(1) fn main() { data[0] = in[0]; data[1] = arrayLength(&in); data[2] = block.y; data[3] = scale; }`)
	stage.PSpecializationInfo = &vk.SpecializationInfo{
		MapEntryCount: 1, PMapEntries: &vk.SpecializationMapEntry{ConstantID: 7, Offset: 4, Size: 4}, DataSize: 8, PData: unsafe.Pointer(&[]uint32{0, 40}[0]),
	}
	k := r.kernel(stage, storage, dynamic, inline)
	block := vk.Link(&vk.WriteDescriptorSetInlineUniformBlock{DataSize: 4, PData: unsafe.Pointer(new(uint32(30)))}, nil)
	commands := r.record(func(b *CommandBuffer) {
		k.bind(b, 16)
		b.CmdDispatch(1, 1, 1)
	})
	r.UpdateDescriptorSets([]vk.WriteDescriptorSet{ // after they were bound
		k.write(0, storage, out, vk.WholeSize), k.write(1, dynamic, in, 12),
		{DstSet: k.set, DstBinding: 2, DstArrayElement: 4, DescriptorCount: 4, DescriptorType: inline, PNext: block},
	}, nil)
	r.ok(r.submit(commands, 0))
	expectEqual(t, data, 5, 3, 30, 40)

	entry := vk.DescriptorUpdateTemplateEntry{DstBinding: 1, DescriptorCount: 1, DescriptorType: dynamic, Offset: unsafe.Sizeof(vk.DescriptorBufferInfo{})}
	template := create(r, r.CreateDescriptorUpdateTemplate, vk.DescriptorUpdateTemplateCreateInfo{DescriptorUpdateEntryCount: 1, PDescriptorUpdateEntries: &entry})
	r.UpdateDescriptorSetWithTemplate(k.set, template, unsafe.Pointer(&[]vk.DescriptorBufferInfo{{}, {Buffer: in, Offset: 4, Range: 8}}[0]))
	r.ok(r.submit(commands, 0))
	expectEqual(t, data, 6, 2, 30, 40)

	empty := create(r, r.AllocateDescriptorSets, vk.DescriptorSetAllocateInfo{DescriptorPool: r.sets, DescriptorSetCount: 1, PSetLayouts: &k.setLayout})
	r.UpdateDescriptorSets(nil, []vk.CopyDescriptorSet{{SrcSet: empty, SrcBinding: 1, DstSet: k.set, DstBinding: 1, DescriptorCount: 1}})
	r.ok(r.submit(commands, 0))
	expectEqual(t, data, 0, 0, 30, 40)
}

func TestAWriteRunsOnIntoTheNextBinding(t *testing.T) {
	r := newRig(t)
	out, data := r.buffer(0)
	in, _ := r.buffer(7)
	k := r.kernel(r.stage(declareData+"@group(0) @binding(2) var<storage> in: u32; @compute @workgroup_size(1) fn main() { data[0] = in; }"), storage, storage, storage)
	write := k.write(0, storage, 0, 0)
	write.DescriptorCount, write.PBufferInfo = 3, &[]vk.DescriptorBufferInfo{{Buffer: out, Range: 4}, {}, {Buffer: in, Range: 4}}[0]
	r.UpdateDescriptorSets([]vk.WriteDescriptorSet{write}, nil)
	r.run(k.once)
	expectEqual(t, data, 7)
}

func TestEachDispatchKeepsWhatWasPushed(t *testing.T) {
	r := newRig(t)
	first, a := r.buffer(0)
	second, b := r.buffer(0)
	step, _ := r.buffer(5)
	k := r.kernel(r.stage(declareData+`@group(0) @binding(1) var<storage> step: u32;
		var<immediate> times: u32;
		@compute @workgroup_size(1) fn main() { data[0] += times * step; }`), storage, storage)
	r.run(func(c *CommandBuffer) {
		c.CmdBindPipeline(vk.PipelineBindPointCompute, k.pipeline)
		c.CmdPushDescriptorSet(vk.PipelineBindPointCompute, k.layout, 0, []vk.WriteDescriptorSet{k.write(1, storage, step, 4)})
		for i, buffer := range []vk.Buffer{first, second} {
			c.CmdPushDescriptorSet(vk.PipelineBindPointCompute, k.layout, 0, []vk.WriteDescriptorSet{k.write(0, storage, buffer, 4)})
			c.CmdPushConstants(k.layout, vk.ShaderStageComputeBit, 0, []byte{byte(i + 1), 0, 0, 0})
			c.CmdDispatch(1, 1, 1)
		}
	})
	expectEqual(t, []uint32{a[0], b[0]}, 5, 10)
}

func TestAViewChoosesLevelLayerFormatAndSwizzle(t *testing.T) {
	r := newRig(t)
	buffer, data := r.buffer(0, 0)
	image, texels := r.image(texel.R32UInt, 2, 2, vk.ImageCreateInfo{MipLevels: 2, ArrayLayers: 2})
	copy(texels[len(texels)-4:], []byte{1, 2, 3, 4})
	view := create(r, r.CreateImageView, vk.ImageViewCreateInfo{
		Image: image, Format: uint32(texel.R8G8B8A8UInt), Components: vk.ComponentMapping{R: vk.ComponentSwizzleA},
		SubresourceRange: vk.ImageSubresourceRange{BaseMipLevel: 1, LevelCount: vk.RemainingMipLevels, BaseArrayLayer: 1, LayerCount: 1},
	})
	k := r.kernel(r.stage(declareData+`@group(0) @binding(1) var t: texture_2d<u32>;
		@compute @workgroup_size(1) fn main() { let v = textureLoad(t, vec2(0), 0); data[0] = v.r; data[1] = v.g; }`), storage, vk.DescriptorTypeSampledImage)
	r.UpdateDescriptorSets([]vk.WriteDescriptorSet{
		k.write(0, storage, buffer, 8),
		{DstSet: k.set, DstBinding: 1, DescriptorCount: 1, DescriptorType: vk.DescriptorTypeSampledImage, PImageInfo: &vk.DescriptorImageInfo{ImageView: view}},
	}, nil)
	r.run(k.once)
	expectEqual(t, data, 4, 2)
}

func TestDebugPrintfOfAWordBehindADeviceAddress(t *testing.T) {
	r := newRig(t)
	buffer, _ := r.buffer(0, 42)
	k := r.kernel(r.stage(`; SPIR-V
		; Version: 1.6
		OpCapability Shader
		OpCapability PhysicalStorageBufferAddresses
		%printf = OpExtInstImport "NonSemantic.DebugPrintf"
		OpMemoryModel PhysicalStorageBuffer64 GLSL450
		OpEntryPoint GLCompute %main "main" %push
		OpExecutionMode %main LocalSize 1 1 1
		%format = OpString "found %u"
		OpDecorate %Push Block
		OpMemberDecorate %Push 0 Offset 0
		%void = OpTypeVoid
		%function = OpTypeFunction %void
		%uint = OpTypeInt 32 0
		%zero = OpConstant %uint 0
		%address = OpTypePointer PhysicalStorageBuffer %uint
		%Push = OpTypeStruct %address
		%toPush = OpTypePointer PushConstant %Push
		%toAddress = OpTypePointer PushConstant %address
		%push = OpVariable %toPush PushConstant
		%main = OpFunction %void None %function
		%entry = OpLabel
		%field = OpAccessChain %toAddress %push %zero
		%pointer = OpLoad %address %field
		%word = OpLoad %uint %pointer Aligned 4
		%printed = OpExtInst %void %printf 1 %format %word
		OpReturn
		OpFunctionEnd`))
	r.run(func(b *CommandBuffer) {
		address := r.GetBufferDeviceAddress(&vk.BufferDeviceAddressInfo{Buffer: buffer}) + 4
		b.CmdPushConstants(k.layout, vk.ShaderStageComputeBit, 0, binary.LittleEndian.AppendUint64(nil, address))
		k.once(b)
	})
	r.expectSaid("found 42\n")
}

func TestSubgroupSizes(t *testing.T) {
	for _, c := range []struct {
		setting        string
		required, want uint32
	}{{"", 0, 32}, {"", 8, 8}, {"64", 0, 64}} {
		r := newRig(t, "LOCKSTEP_SUBGROUP_SIZE="+c.setting)
		buffer, data := r.buffer(0)
		stage := r.stage("enable subgroups;" + declareData + "@compute @workgroup_size(1) fn main(@builtin(subgroup_size) n: u32) { data[0] = n; }")
		if c.required != 0 {
			stage.PNext = vk.Link(&vk.PipelineShaderStageRequiredSubgroupSizeCreateInfo{RequiredSubgroupSize: c.required}, nil)
		}
		k := r.kernel(stage, storage)
		r.UpdateDescriptorSets([]vk.WriteDescriptorSet{k.write(0, storage, buffer, 4)}, nil)
		r.run(k.once)
		expectEqual(t, data, c.want)
	}
}

func TestARefusedShaderFailsOnlyItsPipeline(t *testing.T) {
	r := newRig(t)
	k, words := r.kernel(r.stage(increment), storage), []uint32{0x07230203, 0x10000, 0, 1, 0}
	empty := create(r, r.CreateShaderModule, vk.ShaderModuleCreateInfo{CodeSize: 20, PCode: &words[0]})
	pipelines := make([]vk.Pipeline, 3)
	r.expect(r.CreateComputePipelines(0, []vk.ComputePipelineCreateInfo{
		{Stage: vk.PipelineShaderStageCreateInfo{Module: empty}, Layout: k.layout},
		{Stage: r.stage(strings.Replace(increment, "binding(0)", "binding(5)", 1)), Layout: k.layout},
		{Stage: r.stage(increment), Layout: k.layout},
	}, pipelines), vk.ErrorUnknown)
	expectEqual(t, []bool{pipelines[0] != 0, pipelines[1] != 0, pipelines[2] != 0}, false, false, true)
	r.expectSaid("vkCreateComputePipelines: shader-")
	r.expectSaid("which the pipeline's layout lacks")
}

func TestAnEndlessShaderLosesTheDevice(t *testing.T) {
	r := newRig(t, "LOCKSTEP_TIMEOUT=30ms")
	buffer, _ := r.buffer(0)
	k, fence := r.onBuffer(declareData+"@compute @workgroup_size(1) fn main() { while data[0] == 0 {} }", buffer), create(r, r.CreateFence, vk.FenceCreateInfo{})
	r.ok(r.SetDebugUtilsObjectNameEXT(&vk.DebugUtilsObjectNameInfoEXT{ObjectType: vk.ObjectTypePipeline, ObjectHandle: uint64(k.pipeline), PObjectName: cString("spin")}))
	r.expect(r.submit(r.record(k.once), fence), vk.ErrorDeviceLost)
	r.expect(r.WaitForFences([]vk.Fence{fence}, 1, forever), vk.ErrorDeviceLost)
	r.expectSaid(`the pipeline "spin": it did not finish in 30ms`)
}

func TestFreedMemoryIsNeverTouched(t *testing.T) {
	r := newRig(t)
	buffer := create(r, r.CreateBuffer, vk.BufferCreateInfo{Size: 4})
	memory, _ := r.memory(4)
	r.ok(r.BindBufferMemory(buffer, memory, 0))
	dispatch, fill := r.record(r.onBuffer(increment, buffer).once), r.record(func(b *CommandBuffer) { b.CmdFillBuffer(buffer, 0, 4, 1) })
	r.FreeMemory(memory)
	r.ok(r.submit(dispatch, 0))
	r.expect(r.submit(fill, 0), vk.ErrorDeviceLost)
	r.expectSaid("its memory has been freed")
}

func BenchmarkDispatches(b *testing.B) {
	r := newRig(b)
	buffer, _ := r.buffer(0)
	k := r.onBuffer(increment, buffer)
	handle := r.record(k.once)
	c, barrier := get[CommandBuffer](handle), []vk.MemoryBarrier{{}}
	b.Run("record", func(b *testing.B) {
		for b.Loop() {
			c.BeginCommandBuffer(nil)
			for range 1000 {
				k.once(c)
				c.CmdPipelineBarrier(0, 0, 0, barrier, nil, nil)
			}
			c.EndCommandBuffer()
		}
	})
	b.Run("run", func(b *testing.B) {
		for b.Loop() {
			r.submit(handle, 0)
		}
	})
}

func TestVastObjectsFailAndSpareTheHost(t *testing.T) {
	const vast = 1<<32 - 1
	r := newRig(t)
	r.expect(r.CreateQueryPool(&vk.QueryPoolCreateInfo{QueryType: vk.QueryTypeTimestamp, QueryCount: vast}, new(vk.QueryPool)), vk.ErrorOutOfHostMemory)
	var layouts []vk.DescriptorSetLayout
	for _, n := range []uint32{1, vast} {
		layouts = append(layouts, create(r, r.CreateDescriptorSetLayout,
			vk.DescriptorSetLayoutCreateInfo{BindingCount: 1, PBindings: &vk.DescriptorSetLayoutBinding{DescriptorType: storage, DescriptorCount: n}}))
	}
	sets := []vk.DescriptorSet{1, 1}
	r.expect(r.AllocateDescriptorSets(&vk.DescriptorSetAllocateInfo{DescriptorPool: r.sets, DescriptorSetCount: 2, PSetLayouts: &layouts[0]}, &sets[0]), vk.ErrorOutOfHostMemory)
	expectEqual(t, sets, 0, 0)
}
