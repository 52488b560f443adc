package gpu

import (
	"cmp"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

// imageKey tells which descriptors share a VkImage.
type imageKey struct {
	data   *byte
	memory lockstep.Memory
	offset int

	shape                  texel.Layout
	rowLength, imageHeight uint32 // zero without padding
	dim                    lockstep.Dim
	layered                bool
}

// image is a VkImage, which stays in the general layout.
type image struct {
	info    vk.ImageCreateInfo
	handle  vk.Image
	written bool
}

func (j *job) keyOf(b binding) imageKey {
	im := b.Image
	key := imageKey{memory: im.Memory, offset: im.Offset, dim: b.resource.Image.Dim, layered: j.layered && canLayer(b.resource)}
	if im.Memory == nil {
		key.data, key.offset = &im.Data[0], 0
	}
	if key.dim == lockstep.DimCube || key.dim == lockstep.DimRect {
		key.dim = lockstep.Dim2D
	}
	key.shape = texel.Layout{
		Format: texel.Format(im.Format), Width: uint32(im.Width), Height: uint32(im.Height), Depth: uint32(im.Depth),
		Layers: uint32(im.Layers), Levels: uint32(im.Levels), Samples: uint32(im.Samples),
	}.Normalized()
	size := im.Format.Size()
	key.rowLength, key.imageHeight = uint32(im.RowPitch/size), uint32(im.SlicePitch/cmp.Or(im.RowPitch, size*int(key.shape.Width)))
	return key
}

// describeImage returns the image that one descriptor needs.
func describeImage(key imageKey, b binding) vk.ImageCreateInfo {
	s := key.shape
	info := vk.ImageCreateInfo{
		ImageType: vk.ImageType2D, Format: uint32(s.Format), Extent: vk.Extent3D{Width: s.Width, Height: s.Height, Depth: s.Depth},
		MipLevels: s.Levels, ArrayLayers: s.Layers, Samples: s.Samples,
		Usage: vk.ImageUsageTransferSrcBit | vk.ImageUsageTransferDstBit | vk.ImageUsageSampledBit,
	}
	if b.resource.Kind == lockstep.StorageImage {
		info.Usage ^= vk.ImageUsageSampledBit | vk.ImageUsageStorageBit
	}
	switch {
	case key.dim == lockstep.Dim1D:
		info.ImageType = vk.ImageType1D
	case key.dim == lockstep.Dim3D:
		info.ImageType = vk.ImageType3D
	case b.resource.Image.Dim == lockstep.DimCube:
		info.Flags = vk.ImageCreateCubeCompatibleBit
	case key.layered:
		info.ArrayLayers, info.Samples = s.Samples, 1
	case s.Samples > 1: // see copier
		info.Format, info.Usage = uint32(colourFormat(s.Format)), info.Usage|vk.ImageUsageStorageBit
		info.Flags = vk.ImageCreateMutableFormatBit | vk.ImageCreateExtendedUsageBit
	}
	if b.View.Format != 0 && b.View.Format != b.Image.Format {
		info.Flags |= vk.ImageCreateMutableFormatBit | vk.ImageCreateExtendedUsageBit
	}
	return info
}

func (j *job) createImages() error {
	var first []binding // the first descriptor of each image
	for _, b := range j.bindings {
		if !b.resource.Kind.HasImage() || b.Image == nil {
			continue
		}
		key := j.keyOf(b)
		info := describeImage(key, b)
		if j.images[key] == nil {
			j.images[key], first = &image{info: info}, append(first, b)
		}
		im := j.images[key]
		im.info.Usage, im.written = im.info.Usage|info.Usage, im.written || b.resource.Writable
		im.info.Flags |= info.Flags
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
		add := j.addLevels
		if im.info.Samples > 1 {
			add = j.addSamples
		}
		if key.shape.Samples > 1 && key.rowLength+key.imageHeight != 0 || key.layered && (key.memory != nil || key.shape.Layers > 1) {
			return j.lacks("a way to fill %v, with its samples laid out as they are", b.resource)
		}
		if err := add(im, key, b.Image); err != nil {
			return err
		}
	}
	return nil
}

// addTexels adds the transfer of the bytes from start up to end of an image.
func (j *job) addTexels(t *transfer, m *lockstep.Image, start, end int) error {
	if m.Memory == nil {
		t.host = m.Data[start:end]
		j.addTransfer(t)
		return nil
	}
	held, err := j.own(m.Memory)
	if err != nil {
		return err
	}
	if size := m.Format.Size(); m.Offset%size != 0 || texel.Format(m.Format).IsDepth() && (m.Offset+start)%4 != 0 {
		return diag.Errorf(diag.Unsupported, diag.Position{}, "Vulkan needs an image to start at a whole texel of its memory, and each level of a depth image at a multiple of 4 bytes")
	}
	t.at = place{held.buffer, uint64(m.Offset + start)}
	j.transfers = append(j.transfers, t)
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
func (j *job) addLevels(im *image, key imageKey, m *lockstep.Image) error {
	aspect, _ := im.aspects()
	for level := range key.shape.Levels {
		e := key.shape.Extent(level)
		region := vk.BufferImageCopy{
			BufferRowLength: key.rowLength, BufferImageHeight: key.imageHeight,
			ImageSubresource: vk.ImageSubresourceLayers{AspectMask: aspect, MipLevel: level, LayerCount: im.info.ArrayLayers},
			ImageExtent:      vk.Extent3D{Width: e[0], Height: e[1], Depth: e[2]},
		}
		t := &transfer{written: &im.written, record: func(at place, up bool) {
			if region.BufferOffset = at.offset; up {
				vk.CmdCopyBufferToImage(j.commands, at.buffer, im.handle, vk.ImageLayoutGeneral, 1, &region)
			} else {
				vk.CmdCopyImageToBuffer(j.commands, im.handle, vk.ImageLayoutGeneral, at.buffer, 1, &region)
			}
		}}
		if key.layered {
			t.shuffle = samplesAsLayers(key.shape)
		}
		view := texel.View{Image: key.shape, RowLength: key.rowLength, ImageHeight: key.imageHeight, BaseLevel: level, Levels: 1}
		start, end := view.Bounds()
		if err := j.addTexels(t, m, start, end); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) imageDescriptor(b binding) (info *vk.DescriptorImageInfo, err error) {
	info = &vk.DescriptorImageInfo{ImageLayout: vk.ImageLayoutGeneral}
	if b.resource.Kind.HasSampler() {
		if info.Sampler, err = j.newSampler(b); err != nil {
			return nil, err
		}
	}
	if !b.resource.Kind.HasImage() || b.Image == nil {
		return info, nil
	}
	key, view := j.keyOf(b), b.View
	im := j.images[key]
	if view.Format == 0 || view.Format == b.Image.Format {
		view.Format = lockstep.Format(im.info.Format)
	}
	if key.layered {
		view.Layers = 0 // they are its samples
	}
	if err := cmp.Or(j.checkView(b, view), j.checkFormat(b, view.Format)); err != nil {
		return nil, err
	}
	info.ImageView, err = j.newView(im, view, b.resource.Image.Dim, b.resource.Image.Arrayed || key.layered, b.resource.Kind == lockstep.StorageImage)
	return info, err
}

func (j *job) checkView(b binding, view lockstep.View) error {
	own, seen := texel.Format(b.Image.Format), texel.Format(cmp.Or(b.View.Format, b.Image.Format))
	switch {
	case own != seen && (own.IsDepth() || seen.IsDepth() || own == texel.S8UInt || seen == texel.S8UInt):
		return diag.Errorf(diag.Unsupported, diag.Position{}, "Vulkan cannot view %v as %v, for %v", own, seen, b.resource)
	case own.Channels() != seen.Channels() && !j.allows("imageViewFormatReinterpretation"):
		return j.lacks("imageViewFormatReinterpretation, which %v needs", b.resource)
	case view.Swizzle != [4]lockstep.Swizzle{} && b.resource.Kind == lockstep.StorageImage:
		return diag.Errorf(diag.Unsupported, diag.Position{}, "Vulkan cannot swizzle %v", b.resource)
	case view.Swizzle != [4]lockstep.Swizzle{} && !j.allows("imageViewFormatSwizzle"):
		return j.lacks("imageViewFormatSwizzle, which %v needs", b.resource)
	}
	return nil
}

func (j *job) newView(im *image, view lockstep.View, dim lockstep.Dim, arrayed, storage bool) (vk.ImageView, error) {
	aspect, _ := im.aspects()
	usage := &vk.ImageViewUsageCreateInfo{SType: vk.StructureTypeImageViewUsageCreateInfo, Usage: vk.ImageUsageSampledBit}
	s, level, layer := view.Swizzle, uint32(view.BaseLevel), uint32(view.BaseLayer)
	info := vk.ImageViewCreateInfo{
		PNext: unsafe.Pointer(usage), Image: im.handle, Format: uint32(view.Format),
		Components: vk.ComponentMapping{R: uint32(s[0]), G: uint32(s[1]), B: uint32(s[2]), A: uint32(s[3])},
		SubresourceRange: vk.ImageSubresourceRange{
			AspectMask: aspect, BaseMipLevel: level, LevelCount: cmp.Or(uint32(view.Levels), im.info.MipLevels-level), BaseArrayLayer: layer, LayerCount: 1,
		},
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
		info.ViewType, info.SubresourceRange.LayerCount = types[1], cmp.Or(uint32(view.Layers), im.info.ArrayLayers-layer)
	}
	return create(j.logical, &j.objects, "an image view", vk.CreateImageView, vk.DestroyImageView, info)
}
