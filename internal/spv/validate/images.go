package validate

import "github.com/lockstep/lockstep/spirv"

// image is the operands of an OpTypeImage.
type image struct {
	component             *typ
	dim                   spirv.Dim
	arrayed, multisampled bool
	usage                 uint32
	format                spirv.ImageFormat
}

// The values of an image type's Sampled operand.
const (
	usageUnknown = iota
	usageSampled
	usageStorage
)

// imageOf describes an image type, or that of a sampled image type.
func imageOf(t *typ) image {
	if t.op == spirv.OpTypeSampledImage {
		t = t.elem
	}
	o := t.operands
	return image{t.elem, spirv.Dim(o[1]), o[3] != 0, o[4] != 0, o[5], spirv.ImageFormat(o[6])}
}

// axes returns the number of coordinates that address one layer.
func (m image) axes() uint32 {
	switch m.dim {
	case spirv.Dim1D, spirv.DimBuffer:
		return 1
	case spirv.Dim3D, spirv.DimCube:
		return 3
	}
	return 2
}

func (m image) layers() uint32 { return pick[uint32](m.arrayed, 1, 0) }

// hasLevels reports whether an image of this dimensionality can have mip levels.
func (m image) hasLevels() bool { return m.dim <= spirv.DimCube }

// formatTraits returns the kind and width of the scalars that a format is read as.
func formatTraits(f spirv.ImageFormat) pattern {
	switch {
	case f == spirv.ImageFormatR64ui:
		return unsigned | bits64
	case f == spirv.ImageFormatR64i:
		return signed | bits64
	case f >= spirv.ImageFormatRgba32ui:
		return unsigned | bits32
	case f >= spirv.ImageFormatRgba32i:
		return signed | bits32
	}
	return float | bits32
}

func (v *validator) checkImageType(t *typ) {
	m := imageOf(t)
	anySign := formatTraits(m.format)
	if anySign&integer != 0 {
		anySign |= integer
	}
	switch {
	case !m.component.is(number|scalar) && m.component.op != spirv.OpTypeVoid:
		v.haltf("the sampled type %v must be a scalar number or void", m.component)
	case v.args[2] > 2 || v.args[3] > 1 || v.args[4] > 1 || m.usage > usageStorage:
		v.errorf("Depth and Sampled must be 0, 1 or 2, and Arrayed and MS must be 0 or 1")
	case m.dim == spirv.DimSubpassData && (m.usage != usageStorage || m.format != spirv.ImageFormatUnknown || v.vulkan && m.arrayed):
		v.violate(6214, "a SubpassData image must have Sampled 2 and an Unknown format, and not be arrayed")
	case v.hosted && !m.component.is(number|bits32) && !m.component.is(integer|bits64):
		v.violate(4656, "the sampled type must be a 32-bit float, or a 32- or 64-bit integer")
	case v.hosted && m.usage == usageUnknown:
		v.violate(4657, "Sampled must be 1 or 2")
	case v.hosted && m.dim == spirv.DimRect:
		v.violate(9638, "Vulkan has no Rect images")
	case v.hosted && m.format != spirv.ImageFormatUnknown && !m.component.is(anySign):
		v.violate(4965, "the format %v is not read as %v", m.format, m.component)
	}
	if m.component.is(integer | bits64) {
		v.need("a 64-bit image", spirv.CapabilityInt64ImageEXT)
	}
	if m.multisampled && m.usage == usageStorage && m.dim != spirv.DimSubpassData && m.dim != spirv.DimTileImageDataEXT {
		v.need("a multisampled storage image", spirv.CapabilityStorageImageMultisample)
	}
}

func (v *validator) checkSampledImageType(t *typ) {
	switch {
	case t.elem.op != spirv.OpTypeImage:
		v.haltf("%v is not an image type", t.elem)
	case imageOf(t).usage == usageStorage:
		v.violate(4657, "%v is a storage image, so it cannot be sampled", t.elem)
	case imageOf(t).dim == spirv.DimBuffer && v.strict && v.version() >= spirv.Version1_6:
		v.errorf("from SPIR-V 1.6 on, a buffer image cannot be sampled")
	}
}

func imageRuleOf(op spirv.Op) func(*validator) {
	switch op {
	case spirv.OpSampledImage:
		return (*validator).checkSampledImage
	case spirv.OpImage:
		return (*validator).checkImageOfSampled
	case spirv.OpImageTexelPointer:
		return (*validator).checkTexelPointer
	case spirv.OpImageQuerySize, spirv.OpImageQuerySizeLod, spirv.OpImageQueryLevels, spirv.OpImageQuerySamples,
		spirv.OpImageQueryFormat, spirv.OpImageQueryOrder:
		return (*validator).checkImageQuery
	case spirv.OpImageQueryLod:
		return (*validator).checkLodQuery
	}
	if accessOf(op) != 0 {
		return (*validator).checkImageAccess
	}
	return nil
}

// wantImage checks that operand 0 has a type that op declares, and describes its image.
func (v *validator) wantImage(op spirv.Op) (m image, ok bool) {
	t, ok := v.wantDeclaredBy(0, op)
	if ok {
		m = imageOf(t)
	}
	return m, ok
}

func (v *validator) checkSampledImage() {
	v.wantDeclaredBy(1, spirv.OpTypeSampler)
	switch m, ok := v.wantImage(spirv.OpTypeImage); {
	case !ok:
	case v.result.op != spirv.OpTypeSampledImage || imageOf(v.result) != m:
		v.errorf("the result type %v must be a sampled image of %v", v.result, v.arg(0))
	}
}

// checkSampledImageUses checks that the result of OpSampledImage stays in its
// block, where a driver can still tell the image from the sampler.
func (v *validator) checkSampledImageUses() {
	if !v.strict {
		return
	}
	for _, place := range v.operandsOf(v.place) {
		if def := &v.all[place]; def.Op == spirv.OpSampledImage {
			if v.nodes[place].block != v.nodes[v.place].block {
				v.errorf("%v can be used only in the block of its OpSampledImage", def.Result)
			} else if v.info.Class != spirv.ClassImage && v.op != spirv.OpCopyObject && !v.has(spirv.CapabilityBindlessTextureNV) {
				v.errorf("%v comes from OpSampledImage, so only image instructions can use it", def.Result)
			}
		}
	}
}

func (v *validator) checkImageOfSampled() {
	if t, ok := v.wantDeclaredBy(0, spirv.OpTypeSampledImage); ok {
		v.wantResultType(t.elem, "the operand's image type")
	}
}

func (v *validator) checkTexelPointer() {
	pointer := v.wantPointer(0)
	if pointer.elem.op != spirv.OpTypeImage {
		v.errorf("%v must point to an image", v.operand(0))
		return
	}
	m := imageOf(pointer.elem)
	v.checkSignature(signature{0, 0, integers | bits32, integer | scalar})
	count := min(m.axes()+m.layers(), 3) // a cube array's layer and face share a coordinate
	halves := v.has(spirv.CapabilityAtomicFloat16VectorNV)
	switch sample, known := v.integer(v.id(2)); {
	case !v.result.isPointer() || v.result.class != spirv.StorageClassImage || v.result.elem != m.component && !(halves && v.result.elem.is(float|vector|bits16|two|four)) && !v.result.isUntyped():
		v.errorf("the result type must be a pointer to %v in Image storage", m.component)
	case m.dim == spirv.DimSubpassData || m.dim == spirv.DimTileImageDataEXT:
		v.errorf("a %v image has no texels to point to", m.dim)
	case v.arg(1).count != count:
		v.errorf("%v must have %d components", v.operand(1), count)
	case !m.multisampled && (!known || sample != 0):
		v.errorf("%v must be the constant 0, since the image is not multisampled", v.operand(2))
	case v.hosted && !halves && !hasAtomics(m.format):
		v.violate(4658, "the format is %v, but must be R32f, R32i, R32ui, R64i or R64ui", m.format)
	}
}

func hasAtomics(f spirv.ImageFormat) bool {
	return f == spirv.ImageFormatR32f || f == spirv.ImageFormatR32i || f == spirv.ImageFormatR32ui || f >= spirv.ImageFormatR64ui
}

func (v *validator) checkImageQuery() {
	m, ok := v.wantImage(spirv.OpTypeImage)
	if !ok {
		return
	}
	size := v.op == spirv.OpImageQuerySize || v.op == spirv.OpImageQuerySizeLod
	byLevel := v.op == spirv.OpImageQuerySizeLod || v.op == spirv.OpImageQueryLevels
	v.checkSignature(signature{pick(size, integers, integer|scalar), 0, int32Scalar})
	switch count := pick(m.dim == spirv.DimCube, 2, m.axes()) + m.layers(); {
	case size && v.result.count != count:
		v.errorf("the result must have %d components for this image", count)
	case byLevel && (!m.hasLevels() || m.multisampled && size):
		v.errorf("%v has no mip levels", v.arg(0))
	case byLevel && v.vulkan && m.usage != usageSampled:
		v.violate(4659, "only sampled images have mip levels")
	case v.op == spirv.OpImageQuerySize && m.hasLevels() && !m.multisampled && m.usage == usageSampled:
		v.errorf("%v has mip levels, so its size needs OpImageQuerySizeLod", v.arg(0))
	case v.op == spirv.OpImageQuerySize && m.dim > spirv.DimBuffer:
		v.errorf("a %v image has no size", m.dim)
	case v.op == spirv.OpImageQuerySamples && (m.dim != spirv.Dim2D || !m.multisampled):
		v.errorf("the image must be 2D and multisampled")
	}
}

func (v *validator) checkLodQuery() {
	v.wantResult(float | vector | two)
	if m, ok := v.wantImage(spirv.OpTypeSampledImage); ok {
		v.wantCoordinate(floats, m.axes())
		if !m.hasLevels() {
			v.errorf("%v has no mip levels", v.arg(0))
		}
	}
}

func (v *validator) wantCoordinate(kind pattern, count uint32) {
	if v.want(1, kind|bits32); v.arg(1).count < count {
		v.errorf("%v must have at least %d components for this image", v.operand(1), count)
	}
}
