package driver

import (
	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

// Image is a VkImage. In either tiling its texels are tightly packed.
type Image struct {
	resource
	planes []plane // one, or depth and then stencil
}

// A plane holds one aspect of an image.
type plane struct {
	texel.Layout
	image  *resource
	aspect uint32
	offset int  // in the image
	volume bool // it has three dimensions, so slices in place of layers
}

func formatOf(format uint32) texel.Format {
	if !texel.Format(format).Valid() {
		refuse("VkFormat %d is not implemented: lockstep has no compressed, scaled or YCbCr formats", format)
	}
	return texel.Format(format)
}

// newImage gives an image that is too large a size past maxAllocation.
func newImage(info *vk.ImageCreateInfo) *Image {
	m, format := &Image{resource: resource{isImage: true}}, formatOf(info.Format)
	add := func(aspect uint32, format texel.Format) {
		l := texel.Layout{
			Format: format, Width: info.Extent.Width, Height: info.Extent.Height, Depth: info.Extent.Depth,
			Layers: info.ArrayLayers, Levels: info.MipLevels, Samples: info.Samples,
		}.Normalized()
		m.planes = append(m.planes, plane{l, &m.resource, aspect, m.size, info.ImageType == vk.ImageType3D})
		if l.Validate() != nil {
			m.size = maxAllocation + 1
		} else {
			m.size += l.Size()
		}
	}
	if format.IsDepth() {
		add(vk.ImageAspectDepthBit, format)
	}
	if hasStencil(format) {
		add(vk.ImageAspectStencilBit, texel.S8UInt)
	}
	if m.planes == nil {
		add(vk.ImageAspectColorBit, format)
	}
	return m
}

func (d *Device) CreateImage(info *vk.ImageCreateInfo, handle *vk.Image) vk.Result {
	m := newImage(info)
	if m.size > maxAllocation {
		return vk.ErrorOutOfDeviceMemory
	}
	register(handle, m)
	return vk.Success
}

func (d *Device) DestroyImage(handle vk.Image) { unregister[Image](handle) }

func (d *Device) GetImageMemoryRequirements2(info *vk.ImageMemoryRequirementsInfo2, out *vk.MemoryRequirements2) {
	get[Image](info.Image).requirements(out)
}

func (d *Device) GetDeviceImageMemoryRequirements(info *vk.DeviceImageMemoryRequirements, out *vk.MemoryRequirements2) {
	newImage(info.PCreateInfo).requirements(out)
}

func (d *Device) GetImageSparseMemoryRequirements2(_ *vk.ImageSparseMemoryRequirementsInfo2, count *uint32, _ *vk.SparseImageMemoryRequirements2) {
	*count = 0
}

func (d *Device) GetDeviceImageSparseMemoryRequirements(_ *vk.DeviceImageMemoryRequirements, count *uint32, _ *vk.SparseImageMemoryRequirements2) {
	*count = 0
}

func (d *Device) BindImageMemory2(infos []vk.BindImageMemoryInfo) vk.Result {
	for _, info := range infos {
		get[Image](info.Image).bind(info.Memory, info.MemoryOffset, info.PNext)
	}
	return vk.Success
}

func (d *Device) GetImageSubresourceLayout2(image vk.Image, s *vk.ImageSubresource2, out *vk.SubresourceLayout2) {
	out.SubresourceLayout = get[Image](image).layoutOf(s.ImageSubresource)
}

func (d *Device) GetDeviceImageSubresourceLayout(info *vk.DeviceImageSubresourceInfo, out *vk.SubresourceLayout2) {
	out.SubresourceLayout = newImage(info.PCreateInfo).layoutOf(info.PSubresource.ImageSubresource)
}

func (m *Image) layoutOf(s vk.ImageSubresource) vk.SubresourceLayout {
	b := m.plane(s.AspectMask).level(s.MipLevel, s.ArrayLayer, 1)
	return vk.SubresourceLayout{
		Offset: uint64(b.offset), Size: uint64(b.span()), RowPitch: uint64(b.rowPitch), ArrayPitch: uint64(b.span()), DepthPitch: uint64(b.slicePitch),
	}
}

// planesOf returns the planes of some aspects. An image that has one plane has it under any aspect.
func (m *Image) planesOf(aspects uint32) []plane {
	if len(m.planes) == 1 {
		return m.planes
	}
	return m.planes[bool32(aspects&vk.ImageAspectDepthBit == 0) : 1+bool32(aspects&vk.ImageAspectStencilBit != 0)]
}

func (m *Image) plane(aspects uint32) *plane {
	planes := m.planesOf(aspects)
	if len(planes) == 0 {
		refuse("%v has none of the aspects %#x", &m.resource, aspects)
	}
	return &planes[0]
}

// remaining resolves a count of levels or layers that may be "all the rest".
func remaining(count, first, total uint32) uint32 {
	if count == vk.RemainingArrayLayers && first < total {
		return total - first
	}
	if uint64(first)+uint64(count) > uint64(total) {
		refuse("%d levels or layers from number %d do not fit in an image that has %d", count, first, total)
	}
	return count
}

// level returns whole layers of a level.
func (p *plane) level(level, firstLayer, layers uint32) box {
	remaining(1, level, p.Levels)
	layers = remaining(layers, firstLayer, p.Layers)
	size := p.Extent(level)
	e := extent{int(size[0]*p.Samples) * p.Format.Size(), int(size[1]), int(size[2] * layers)}
	return p.image.box(uint64(p.offset+p.Offset(texel.Place{Level: level, Layer: firstLayer})), e, e.width, e.width*e.rows)
}

// region returns texels of some layers, or if the image has three dimensions, of some slices.
func (p *plane) region(s vk.ImageSubresourceLayers, at vk.Offset3D, size vk.Extent3D) box {
	b, texelBytes := p.level(s.MipLevel, s.BaseArrayLayer, s.LayerCount), p.Format.Size()*int(p.Samples)
	x, y, z := int(uint32(at.X))*texelBytes, int(uint32(at.Y)), int(uint32(at.Z))
	e := extent{int(size.Width) * texelBytes, int(size.Height), int(size.Depth)}
	if !p.volume {
		z, e.slices = 0, b.slices
	}
	if x+e.width > b.width || y+e.rows > b.rows || z+e.slices > b.slices {
		refuse("%dx%dx%d texels at (%d, %d, %d) do not fit in level %d of %v", size.Width, size.Height, size.Depth, at.X, at.Y, at.Z, s.MipLevel, p.image)
	}
	b.offset, b.extent = b.offset+z*b.slicePitch+y*b.rowPitch+x, e
	return b
}

// ImageView is a VkImageView.
type ImageView struct {
	object
	image        *Image
	format       texel.Format
	subresources vk.ImageSubresourceRange

	// What shaders are given. A view is made once its image has memory.
	texels lockstep.Image
	view   lockstep.View
}

func (d *Device) CreateImageView(info *vk.ImageViewCreateInfo, handle *vk.ImageView) vk.Result {
	m, r, c := get[Image](info.Image), info.SubresourceRange, info.Components
	p := m.plane(r.AspectMask)
	v := &ImageView{image: m, format: formatOf(info.Format), subresources: r}
	if p.aspect != vk.ImageAspectColorBit {
		v.format = p.Format
	}
	l, offset := p.Layout, m.offset+p.offset
	if p.volume && info.ViewType != vk.ImageViewType3D { // the slices of one level, as layers
		offset += l.LevelOffset(r.BaseMipLevel)
		l = l.FromLevel(r.BaseMipLevel)
		l.Depth, l.Layers, l.Levels, r.BaseMipLevel = 1, l.Depth, 1, 0
	}
	v.texels = lockstep.Image{
		Format: lockstep.Format(l.Format), Width: int(l.Width), Height: int(l.Height), Depth: int(l.Depth),
		Layers: int(l.Layers), Levels: int(l.Levels), Samples: int(l.Samples), Memory: m.backing(), Offset: offset,
	}
	v.view = lockstep.View{
		Format:    lockstep.Format(v.format),
		BaseLevel: int(r.BaseMipLevel), Levels: int(remaining(r.LevelCount, r.BaseMipLevel, l.Levels)),
		BaseLayer: int(r.BaseArrayLayer), Layers: int(remaining(r.LayerCount, r.BaseArrayLayer, l.Layers)),
		Swizzle: [4]lockstep.Swizzle{lockstep.Swizzle(c.R), lockstep.Swizzle(c.G), lockstep.Swizzle(c.B), lockstep.Swizzle(c.A)},
	}
	register(handle, v)
	return vk.Success
}

func (d *Device) DestroyImageView(handle vk.ImageView) { unregister[ImageView](handle) }

// Sampler is a VkSampler.
type Sampler struct {
	object
	state lockstep.Sampler
}

func (d *Device) CreateSampler(info *vk.SamplerCreateInfo, handle *vk.Sampler) vk.Result {
	s := lockstep.Sampler{
		MagFilter: lockstep.Filter(info.MagFilter), MinFilter: lockstep.Filter(info.MinFilter), MipFilter: lockstep.Filter(info.MipmapMode),
		LODBias: info.MipLodBias, MinLOD: info.MinLod, MaxLOD: info.MaxLod, Unnormalized: info.UnnormalizedCoordinates != 0,
	}
	// What Vulkan ignores may be unset.
	for i, mode := range [...]uint32{info.AddressModeU, info.AddressModeV, info.AddressModeW} {
		if s.Address[i] = lockstep.AddressMode(mode); s.Address[i] == lockstep.ClampToBorder {
			s.Border = lockstep.BorderColor(info.BorderColor)
		}
	}
	if info.CompareEnable != 0 {
		s.Compare, s.CompareOp = true, lockstep.CompareOp(info.CompareOp)
	}
	register(handle, &Sampler{state: s})
	return vk.Success
}

func (d *Device) DestroySampler(handle vk.Sampler) { unregister[Sampler](handle) }
