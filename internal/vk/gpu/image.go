package gpu

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

// imageKey tells which descriptors share a VkImage.
type imageKey struct {
	data    *byte
	shape   texel.Layout
	dim     lockstep.Dim
	layered bool
}

// image is a VkImage, which stays in the general layout.
type image struct {
	info    vk.ImageCreateInfo
	handle  vk.Image
	written bool
}

func (j *job) keyOf(b binding) imageKey {
	im := b.Image
	shape := texel.Layout{
		Format: texel.Format(im.Format), Width: uint32(im.Width), Height: uint32(im.Height), Depth: uint32(im.Depth),
		Layers: uint32(im.Layers), Levels: uint32(im.Levels), Samples: uint32(im.Samples),
	}
	return imageKey{&im.Data[0], shape.Normalized(), b.resource.Image.Dim, j.layered && canLayer(b.resource)}
}

// describeImage returns the image that one descriptor needs.
func describeImage(key imageKey, kind lockstep.ResourceKind) vk.ImageCreateInfo {
	s := key.shape
	info := vk.ImageCreateInfo{
		ImageType: vk.ImageType2D, Format: uint32(s.Format), Extent: vk.Extent3D{Width: s.Width, Height: s.Height, Depth: s.Depth},
		MipLevels: s.Levels, ArrayLayers: s.Layers, Samples: s.Samples,
		Usage: vk.ImageUsageTransferSrcBit | vk.ImageUsageTransferDstBit | vk.ImageUsageSampledBit,
	}
	if kind == lockstep.StorageImage {
		info.Usage ^= vk.ImageUsageSampledBit | vk.ImageUsageStorageBit
	}
	switch {
	case key.dim == lockstep.Dim1D:
		info.ImageType = vk.ImageType1D
	case key.dim == lockstep.Dim3D:
		info.ImageType = vk.ImageType3D
	case key.dim == lockstep.DimCube:
		info.Flags = vk.ImageCreateCubeCompatibleBit
	case key.layered:
		info.ArrayLayers, info.Samples = s.Samples, 1
	case s.Samples > 1: // see copier
		info.Format, info.Usage = uint32(colourFormat(s.Format)), info.Usage|vk.ImageUsageStorageBit
		info.Flags = vk.ImageCreateMutableFormatBit | vk.ImageCreateExtendedUsageBit
	}
	return info
}

// checkImage says what the device lacks to make an image.
func (p *physical) checkImage(info vk.ImageCreateInfo, r *lockstep.Resource) error {
	var most vk.ImageFormatProperties
	format := lockstep.Format(info.Format)
	if vk.GetPhysicalDeviceImageFormatProperties(p.handle, info.Format, info.ImageType, info.Tiling, info.Usage, info.Flags, &most) != vk.Success {
		return p.lacks("the format %v for %v", format, r)
	}
	if most.SampleCounts&info.Samples == 0 {
		return p.lacks("%d samples in the format %v, for %v", info.Samples, format, r)
	}
	of := " of " + r.String()
	return cmp.Or(
		p.exceeds(int(info.Extent.Width), "texels in the width"+of, most.MaxExtent.Width, "maxExtent"),
		p.exceeds(int(info.Extent.Height), "texels in the height"+of, most.MaxExtent.Height, "maxExtent"),
		p.exceeds(int(info.Extent.Depth), "texels in the depth"+of, most.MaxExtent.Depth, "maxExtent"),
		p.exceeds(int(info.ArrayLayers), "layers"+of, most.MaxArrayLayers, "maxArrayLayers"),
		p.exceeds(int(info.MipLevels), "levels"+of, most.MaxMipLevels, "maxMipLevels"))
}

func (j *job) createImages() error {
	var first []binding // the first descriptor of each image
	for _, b := range j.bindings {
		if !b.resource.Kind.HasImage() {
			continue
		}
		key := j.keyOf(b)
		info := describeImage(key, b.resource.Kind)
		if j.images[key] == nil {
			j.images[key], first = &image{info: info}, append(first, b)
		}
		im := j.images[key]
		im.info.Usage, im.written = im.info.Usage|info.Usage, im.written || b.resource.Writable
		if err := j.checkImage(im.info, b.resource); err != nil {
			return err
		}
	}
	for _, b := range first {
		key := j.keyOf(b)
		im := j.images[key]
		if err := j.createImage(im); err != nil {
			return err
		}
		if im.info.Samples == 1 {
			j.addLevels(im, key, b.Image.Data)
		} else if err := j.addSamples(im, key.shape, b.Image.Data); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) createImage(im *image) (err error) {
	if im.handle, err = create(j.logical, &j.objects, "an image", vk.CreateImage, vk.DestroyImage, im.info); err != nil {
		return err
	}
	var need vk.MemoryRequirements
	vk.GetImageMemoryRequirements(j.handle, im.handle, &need)
	memory, err := j.allocate(&j.objects, need, 0, vk.MemoryPropertyDeviceLocalBit, false)
	if err != nil {
		return err
	}
	return check(vk.BindImageMemory(j.handle, im.handle, memory, 0), "bind memory")
}

// aspects returns the aspect that shaders see, and all that the format has.
func (im *image) aspects() (seen, all uint32) {
	switch format := texel.Format(im.info.Format); {
	case format == texel.S8UInt:
		return vk.ImageAspectStencilBit, vk.ImageAspectStencilBit
	case format > texel.S8UInt && format.IsDepth():
		return vk.ImageAspectDepthBit, vk.ImageAspectDepthBit | vk.ImageAspectStencilBit
	case format.IsDepth():
		return vk.ImageAspectDepthBit, vk.ImageAspectDepthBit
	}
	return vk.ImageAspectColorBit, vk.ImageAspectColorBit
}

func (j *job) initLayout(im *image) {
	_, aspects := im.aspects()
	vk.CmdPipelineBarrier(j.commands, vk.PipelineStageTopOfPipeBit, vk.PipelineStageAllCommandsBit, 0, 0, nil, 0, nil, 1, &vk.ImageMemoryBarrier{
		SType: vk.StructureTypeImageMemoryBarrier, DstAccessMask: vk.AccessMemoryReadBit | vk.AccessMemoryWriteBit,
		NewLayout: vk.ImageLayoutGeneral, SrcQueueFamilyIndex: vk.QueueFamilyIgnored, DstQueueFamilyIndex: vk.QueueFamilyIgnored,
		Image: im.handle, SubresourceRange: vk.ImageSubresourceRange{AspectMask: aspects, LevelCount: im.info.MipLevels, LayerCount: im.info.ArrayLayers},
	})
}

// addLevels adds a transfer for each mip level.
func (j *job) addLevels(im *image, key imageKey, data []byte) {
	aspect, _ := im.aspects()
	for level := range key.shape.Levels {
		e := key.shape.Extent(level)
		region := vk.BufferImageCopy{
			ImageSubresource: vk.ImageSubresourceLayers{AspectMask: aspect, MipLevel: level, LayerCount: im.info.ArrayLayers},
			ImageExtent:      vk.Extent3D{Width: e[0], Height: e[1], Depth: e[2]},
		}
		t := &transfer{host: data[key.shape.LevelOffset(level):key.shape.LevelOffset(level+1)], written: &im.written}
		t.record = func(offset uint64, up bool) {
			if region.BufferOffset = offset; up {
				vk.CmdCopyBufferToImage(j.commands, j.staging, im.handle, vk.ImageLayoutGeneral, 1, &region)
			} else {
				vk.CmdCopyImageToBuffer(j.commands, im.handle, vk.ImageLayoutGeneral, j.staging, 1, &region)
			}
		}
		if key.layered {
			t.shuffle = samplesAsLayers(key.shape)
		}
		j.addTransfer(t)
	}
}

func (j *job) imageDescriptor(b binding) (info *vk.DescriptorImageInfo, err error) {
	info = &vk.DescriptorImageInfo{ImageLayout: vk.ImageLayoutGeneral}
	if b.resource.Kind.HasSampler() {
		if info.Sampler, err = j.newSampler(b.Sampler, b.resource); err != nil {
			return nil, err
		}
	}
	if b.resource.Kind.HasImage() {
		key := j.keyOf(b)
		im := j.images[key]
		info.ImageView, err = j.newView(im, lockstep.Format(im.info.Format), key.dim, b.resource.Image.Arrayed || key.layered, b.resource.Kind == lockstep.StorageImage)
	}
	return info, err
}

func (j *job) newView(im *image, format lockstep.Format, dim lockstep.Dim, arrayed, storage bool) (vk.ImageView, error) {
	aspect, _ := im.aspects()
	usage := &vk.ImageViewUsageCreateInfo{SType: vk.StructureTypeImageViewUsageCreateInfo, Usage: vk.ImageUsageSampledBit}
	info := vk.ImageViewCreateInfo{
		PNext: unsafe.Pointer(usage), Image: im.handle, Format: uint32(format),
		SubresourceRange: vk.ImageSubresourceRange{AspectMask: aspect, LevelCount: im.info.MipLevels, LayerCount: 1},
	}
	if storage {
		usage.Usage, info.SubresourceRange.LevelCount = vk.ImageUsageStorageBit, 1
	}
	types := [2]uint32{vk.ImageViewType2D, vk.ImageViewType2DArray}
	switch dim {
	case lockstep.Dim1D:
		types = [2]uint32{vk.ImageViewType1D, vk.ImageViewType1DArray}
	case lockstep.Dim3D:
		types = [2]uint32{vk.ImageViewType3D, vk.ImageViewType3D}
	case lockstep.DimCube:
		types, info.SubresourceRange.LayerCount = [2]uint32{vk.ImageViewTypeCube, vk.ImageViewTypeCubeArray}, 6
	}
	if info.ViewType = types[0]; arrayed {
		info.ViewType, info.SubresourceRange.LayerCount = types[1], im.info.ArrayLayers
	}
	return create(j.logical, &j.objects, "an image view", vk.CreateImageView, vk.DestroyImageView, info)
}

func (j *job) newSampler(s *lockstep.Sampler, r *lockstep.Resource) (vk.Sampler, error) {
	if slices.Contains(s.Address[:], lockstep.MirrorClampToEdge) && !j.has["samplerMirrorClampToEdge"] {
		return 0, j.lacks("samplerMirrorClampToEdge")
	}
	info := vk.SamplerCreateInfo{
		MagFilter: uint32(s.MagFilter), MinFilter: uint32(s.MinFilter), MipmapMode: uint32(s.MipFilter),
		AddressModeU: uint32(s.Address[0]), AddressModeV: uint32(s.Address[1]), AddressModeW: uint32(s.Address[2]),
		MipLodBias: s.LODBias, MinLod: s.MinLOD, MaxLod: s.MaxLOD,
		CompareOp: uint32(s.CompareOp), BorderColor: uint32(s.Border),
	}
	// The CPU engines compare when the instruction does, and Vulkan needs the sampler to agree.
	if r.Compared && (s.Compare || !r.IsArray) {
		info.CompareEnable = vk.True
	}
	if s.Unnormalized {
		info.UnnormalizedCoordinates = vk.True
	}
	return create(j.logical, &j.objects, "a sampler", vk.CreateSampler, vk.DestroySampler, info)
}
