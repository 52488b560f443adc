package gpu

import (
	"math/bits"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/spirv"
)

// copier is a shader that copies between a texel buffer and a multisampled
// image, for which Vulkan has no command. It sees both through a format of
// unsigned integers, so that no bit changes.
type copier struct {
	format texel.Format
	up     bool
}

// colourFormat returns the format that reads as a depth format does. Depth
// images cannot be stored to, and no multisampled one can be compared.
func colourFormat(f texel.Format) texel.Format {
	switch f {
	case texel.D16UNorm, texel.D16UNormS8UInt:
		return texel.R16UNorm
	case texel.D32SFloat, texel.D32SFloatS8UInt:
		return texel.R32SFloat
	}
	return f
}

// addSamples adds the transfer of a multisampled image.
func (j *job) addSamples(im *image, key imageKey, m *lockstep.Image) error {
	shape := key.shape
	size := shape.Format.Size()
	if bits.OnesCount(uint(size)) != 1 || texel.Format(im.info.Format).IsDepth() {
		return j.lacks("a way to fill a multisampled image in the format %v", shape.Format)
	}
	raw := [...]texel.Format{texel.R8UInt, texel.R16UInt, texel.R32UInt, texel.R32G32UInt, texel.R32G32B32A32UInt}[bits.Len(uint(size))-1]
	buffer, _, err := j.newBuffer(&j.objects, shape.Size(), vk.BufferUsageStorageTexelBufferBit, 0, vk.MemoryPropertyDeviceLocalBit)
	if err != nil {
		return err
	}
	texels, err := j.newBufferView(buffer, 0, shape.Texels(), lockstep.Format(raw))
	if err != nil {
		return err
	}
	view, err := j.newView(im, lockstep.View{Format: lockstep.Format(raw)}, lockstep.Dim2D, true, true)
	if err != nil {
		return err
	}
	pipelines := map[bool]boundPipeline{}
	for _, up := range []bool{true, false} {
		if pipelines[up], err = j.bindCopier(copier{raw, up}, view, texels); err != nil {
			return err
		}
	}
	return j.addTexels(&transfer{written: &im.written, record: func(at place, up bool) {
		if up {
			j.copyBuffer(at, place{buffer, 0}, shape.Size(), up)
			j.barrier()
		}
		j.bind(pipelines[up], nil)
		vk.CmdDispatch(j.commands, shape.Width, shape.Height, shape.Layers*shape.Samples)
		if !up {
			j.barrier()
			j.copyBuffer(at, place{buffer, 0}, shape.Size(), up)
		}
	}}, m, 0, shape.Size())
}

func (j *job) bindCopier(c copier, view vk.ImageView, texels *vk.BufferView) (boundPipeline, error) {
	if j.copiers[c] == nil {
		p, err := j.newPipeline(c.kernel(), []int{1, 1}, subgroupStage{}, 0)
		if err != nil {
			return boundPipeline{}, err
		}
		j.copiers[c] = p
	}
	bound, err := j.allocateSets(&j.objects, j.copiers[c])
	if err == nil {
		j.write(bound, lockstep.Binding{Binding: 0}, lockstep.StorageImage,
			vk.WriteDescriptorSet{PImageInfo: &vk.DescriptorImageInfo{ImageView: view, ImageLayout: vk.ImageLayoutGeneral}})
		j.write(bound, lockstep.Binding{Binding: 1}, lockstep.StorageTexelBuffer, vk.WriteDescriptorSet{PTexelBufferView: texels})
	}
	return bound, err
}

// kernel returns the shader, in which workgroup (x, y, layer*samples + sample)
// copies one sample.
func (c copier) kernel() lockstep.Kernel {
	b := spirv.NewBuilder(spirv.Version1_0)
	for _, capability := range []spirv.Capability{spirv.CapabilityStorageImageMultisample, spirv.CapabilityImageMSArray,
		spirv.CapabilityImageBuffer, spirv.CapabilityImageQuery, spirv.CapabilityStorageImageExtendedFormats} {
		b.Capability(capability)
	}
	u32 := b.Uint(32)
	uvec3, uvec4 := b.Vector(u32, 3), b.Vector(u32, 4)
	f := b.Function(b.Void())
	load := func(binding uint32, dim spirv.Dim, multisampled uint32) spirv.ID {
		t := b.Unique(spirv.OpTypeImage, 0, uint32(u32), uint32(dim), 0, multisampled, multisampled, 2, c.format.SPIRV())
		variable := b.Variable(spirv.StorageClassUniformConstant, t, 0)
		b.Decorate(variable, spirv.DecorationDescriptorSet, 0)
		b.Decorate(variable, spirv.DecorationBinding, binding)
		return f.Load(variable)
	}
	image, buffer := load(0, spirv.Dim2D, 1), load(1, spirv.DimBuffer, 0)
	group := b.Variable(spirv.StorageClassInput, uvec3, 0)
	b.Decorate(group, spirv.DecorationBuiltIn, uint32(spirv.BuiltInWorkgroupId))

	part := func(vector spirv.ID, i uint32) spirv.ID { return f.Extract(u32, vector, i) }
	multiplyAdd := func(a, b, c spirv.ID) spirv.ID { return f.Op(spirv.OpIAdd, u32, f.Op(spirv.OpIMul, u32, a, b), c) }
	id, size, samples := f.Load(group), f.Op(spirv.OpImageQuerySize, uvec3, image), f.Op(spirv.OpImageQuerySamples, u32, image)
	x, y := part(id, 0), part(id, 1)
	layer, sample := f.Op(spirv.OpUDiv, u32, part(id, 2), samples), f.Op(spirv.OpUMod, u32, part(id, 2), samples)
	at := f.Op(spirv.OpCompositeConstruct, uvec3, x, y, layer)
	index := multiplyAdd(multiplyAdd(multiplyAdd(layer, part(size, 1), y), part(size, 0), x), samples, sample)
	const withSample = uint32(spirv.ImageOperandsSample)
	if c.up {
		f.Emit(spirv.OpImageWrite, 0, uint32(image), uint32(at), uint32(f.Op(spirv.OpImageRead, uvec4, buffer, index)), withSample, uint32(sample))
	} else {
		f.Op(spirv.OpImageWrite, 0, buffer, index, f.Emit(spirv.OpImageRead, uvec4, uint32(image), uint32(at), withSample, uint32(sample)))
	}
	f.Return(0)
	b.EntryPoint(spirv.ExecutionModelGLCompute, f.ID, "main", group)
	b.ExecutionMode(f.ID, spirv.ExecutionModeLocalSize, 1, 1, 1)
	return lockstep.Kernel{Module: b.Module(), Interface: &lockstep.Interface{
		Entry: "main", Resources: []lockstep.Resource{{Kind: lockstep.StorageImage}, {Binding: 1, Kind: lockstep.StorageTexelBuffer}},
	}}
}
