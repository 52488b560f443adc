package validate

import (
	"math/bits"

	"github.com/lockstep/lockstep/spirv"
)

// access is what an instruction that reads or writes texels does.
type access uint16

const (
	implicitLod access = 1 << iota
	explicitLod
	gather
	fetch
	read
	write
	dref
	projective
	sparse

	sampling = implicitLod | explicitLod | gather
)

func accessOf(op spirv.Op) access {
	// Each kind of sampling comes in the same order, with and without residency.
	variants := [...]access{
		implicitLod, explicitLod, implicitLod | dref, explicitLod | dref,
		implicitLod | projective, explicitLod | projective, implicitLod | projective | dref, explicitLod | projective | dref,
		fetch, gather, gather | dref, read, write,
	}
	switch {
	case op >= spirv.OpImageSampleImplicitLod && op <= spirv.OpImageWrite:
		return variants[op-spirv.OpImageSampleImplicitLod]
	case op >= spirv.OpImageSparseSampleImplicitLod && op <= spirv.OpImageSparseDrefGather:
		return variants[op-spirv.OpImageSparseSampleImplicitLod] | sparse
	case op == spirv.OpImageSparseRead:
		return read | sparse
	}
	return 0
}

func (v *validator) checkImageAccess() {
	a := accessOf(v.op)
	m, ok := v.wantImage(pick(a&sampling != 0, spirv.OpTypeSampledImage, spirv.OpTypeImage))
	if !ok {
		return
	}
	texel := v.checkTexel(a, m)
	if texel.count > 4 {
		v.errorf("a texel has at most 4 components, and %v has %d", texel, texel.count)
	}
	v.checkImageUsage(a, m)
	count := m.axes() + m.layers() + pick[uint32](a&projective != 0, 1, 0)
	switch {
	case a&(read|write) != 0: // floats are for kernels
		v.wantCoordinate(pick(v.strict, numbers, integers), min(count, 3))
	case a&fetch != 0:
		v.wantCoordinate(integers, count)
	default:
		v.wantCoordinate(pick(v.strict && a&^sparse == explicitLod, numbers, floats), count)
	}
	switch {
	case a&dref != 0:
		v.want(2, float32Scalar)
	case a&gather != 0:
		if v.want(2, int32Scalar); v.hosted && !v.opOf(v.id(2)).IsConstant() {
			v.violate(4664, "%v must be a constant", v.operand(2))
		}
	}
	v.checkImageOperands(pick(a&(dref|gather|write) != 0, 3, 2), a, m, texel)
}

// checkTexel checks and returns the type of what is read or written.
func (v *validator) checkTexel(a access, m image) *typ {
	texel := v.result
	switch {
	case a&write != 0:
		texel = v.arg(2)
	case a&sparse != 0:
		var residency *typ
		if residency, texel = v.pair(); !residency.is(integer | scalar) {
			v.errorf("the result's first member must be a scalar integer")
		}
	}
	want := number | vector | four
	if a&(read|write) != 0 {
		want = numbers
	} else if a&(dref|gather) == dref {
		want = number | scalar
	}
	switch {
	case !texel.is(want):
		v.errorf("the texel has type %v, but must be %v", texel, want)
	case texel.component() != m.component && m.component.op != spirv.OpTypeVoid:
		v.errorf("the texel has type %v, but must be made of the image's sampled type, %v", texel, m.component)
	case v.vulkan && a&read != 0 && texel.count != 4:
		v.violate(4780, "the texel must have four components")
	}
	return texel
}

// checkImageUsage checks that the image is of a kind that allows the access.
func (v *validator) checkImageUsage(a access, m image) {
	switch {
	case a&sparse != 0 && a&projective != 0:
		v.errorf("the instruction is reserved")
	case a&sampling != 0 && (m.multisampled || m.dim == spirv.DimBuffer && !v.strict):
		v.errorf("%v cannot be sampled", v.arg(0))
	case a&projective != 0 && (m.arrayed || m.dim == spirv.DimCube || m.dim > spirv.DimRect):
		v.errorf("projection needs a 1D, 2D, 3D or Rect image that is not arrayed")
	case a&gather != 0 && m.dim != spirv.Dim2D && m.dim != spirv.DimCube && m.dim != spirv.DimRect:
		v.errorf("gathering needs a 2D, Cube or Rect image")
	case a&dref != 0 && v.hosted && m.dim == spirv.Dim3D:
		v.violate(4777, "a 3D image cannot be compared with a depth")
	case a&fetch != 0 && (m.dim == spirv.DimCube || m.usage != usageSampled):
		v.errorf("fetching needs a sampled image that is not a cube")
	case a&(read|write) == 0:
	case m.usage == usageSampled:
		v.errorf("%v is not a storage image", v.arg(0))
	case m.dim == spirv.DimTileImageDataEXT || m.dim == spirv.DimSubpassData && a != read:
		v.errorf("a %v image cannot be accessed in this way", m.dim)
	case v.strict && m.usage == usageStorage:
		v.checkStorageCapabilities(a, m)
	}
}

func (v *validator) checkStorageCapabilities(a access, m image) {
	switch {
	case m.dim == spirv.Dim1D:
		v.need("a 1D storage image", spirv.CapabilityImage1D)
	case m.dim == spirv.DimRect:
		v.need("a Rect storage image", spirv.CapabilityImageRect)
	case m.dim == spirv.DimBuffer:
		v.need("a storage texel buffer", spirv.CapabilityImageBuffer)
	case m.dim == spirv.DimCube && m.arrayed:
		v.need("a cube array storage image", spirv.CapabilityImageCubeArray)
	case m.multisampled && m.arrayed:
		v.need("a multisampled array storage image", spirv.CapabilityImageMSArray)
	}
	if v.vulkan && m.format == spirv.ImageFormatUnknown && m.dim != spirv.DimSubpassData {
		v.need("an image of Unknown format", pick(a&read != 0, spirv.CapabilityStorageImageReadWithoutFormat, spirv.CapabilityStorageImageWriteWithoutFormat))
	}
}

// checkImageOperands checks the optional mask at word i, and its parameters.
func (v *validator) checkImageOperands(i int, a access, m image, texel *typ) {
	const offsets = spirv.ImageOperandsConstOffset | spirv.ImageOperandsOffset | spirv.ImageOperandsConstOffsets | spirv.ImageOperandsOffsets
	const level = spirv.ImageOperandsLod | spirv.ImageOperandsGrad
	var mask spirv.ImageOperands
	if i < len(v.args) {
		mask = spirv.ImageOperands(v.args[i])
	}
	switch {
	case m.multisampled != (mask&spirv.ImageOperandsSample != 0):
		v.errorf("multisampled images, and only those, need the Sample image operand")
	case bits.OnesCount32(uint32(mask&offsets)) > 1:
		v.errorf("there can be only one kind of offset")
	case mask&offsets != 0 && m.dim == spirv.DimCube:
		v.errorf("a cube image cannot have an offset")
	case mask&level == level, a&explicitLod != 0 && mask&level == 0:
		v.errorf("an explicit level needs one of the image operands Lod and Grad")
	}
	v.checkTexelSign(mask, a, m, texel)
	i++
	for rest := mask; rest != 0; rest &= rest - 1 {
		bit := rest & -rest
		if v.allowedAccesses(bit, mask)&a == 0 {
			v.errorf("the image operand %v does not apply to this instruction", bit)
		}
		for range spirv.KindImageOperands.Enumerant(uint32(bit)).Parameters {
			v.checkImageParameter(i, bit, mask, a, m)
			i++
		}
	}
}

func (v *validator) checkTexelSign(mask spirv.ImageOperands, a access, m image, texel *typ) {
	signExtend, zeroExtend := mask&spirv.ImageOperandsSignExtend != 0, mask&spirv.ImageOperandsZeroExtend != 0
	isSigned := signExtend || m.component.is(signed) && !zeroExtend
	switch {
	case (signExtend || zeroExtend) && !texel.is(integer):
		v.errorf("only integer texels can be extended")
	case v.strict && zeroExtend && a&(write|sparse) == 0 && texel.is(signed):
		v.errorf("ZeroExtend needs an unsigned texel type")
	case v.vulkan && m.format != spirv.ImageFormatUnknown && m.component.is(integer) && isSigned != (formatTraits(m.format)&signed != 0):
		v.violate(4965, "the access is %s, but the format is %v", pick(isSigned, "signed", "unsigned"), m.format)
	}
}

// allowedAccesses returns the accesses that can have an image operand.
func (v *validator) allowedAccesses(bit, mask spirv.ImageOperands) access {
	gathers := pick(v.has(spirv.CapabilityImageGatherBiasLodAMD), gather, 0)
	switch bit {
	case spirv.ImageOperandsBias:
		return implicitLod | gathers
	case spirv.ImageOperandsLod:
		return explicitLod | fetch | gathers | pick(v.has(spirv.CapabilityImageReadWriteLodAMD), read|write, 0)
	case spirv.ImageOperandsGrad:
		return explicitLod
	case spirv.ImageOperandsConstOffsets, spirv.ImageOperandsOffsets:
		return gather
	case spirv.ImageOperandsSample:
		return fetch | read | write
	case spirv.ImageOperandsMinLod:
		return implicitLod | pick(mask&spirv.ImageOperandsGrad != 0, explicitLod, 0)
	case spirv.ImageOperandsMakeTexelAvailable:
		return write
	case spirv.ImageOperandsMakeTexelVisible:
		return read
	}
	return ^access(0)
}

func (v *validator) checkImageParameter(i int, bit, mask spirv.ImageOperands, a access, m image) {
	switch t := v.arg(i); bit {
	case spirv.ImageOperandsBias, spirv.ImageOperandsLod, spirv.ImageOperandsMinLod:
		v.want(i, pick(a&sampling != 0, float32Scalar, int32Scalar))
		if !m.hasLevels() || m.multisampled {
			v.errorf("%v has no mip levels, so %v does not apply", v.arg(0), bit)
		}
	case spirv.ImageOperandsGrad, spirv.ImageOperandsConstOffset, spirv.ImageOperandsOffset:
		v.want(i, bits32|pick(bit == spirv.ImageOperandsGrad, floats, integers)|pick(bit == spirv.ImageOperandsConstOffset, constant, 0))
		if t.count != m.axes() {
			v.errorf("%v must have %d components for this image", bit, m.axes())
		}
		if bit == spirv.ImageOperandsOffset && v.vulkan && a&gather == 0 && !v.opts.AllowOffsetTextureOperand {
			v.violate(10213, "only gathers can have an Offset that is not constant, without the maintenance8 feature")
		}
	case spirv.ImageOperandsConstOffsets, spirv.ImageOperandsOffsets:
		v.want(i, pick(bit == spirv.ImageOperandsConstOffsets, constant, 0))
		if n, _ := v.length(t); n != 4 || !t.elem.is(integer|vector|two|bits32) {
			v.errorf("%v must be an array of four vectors of two 32-bit integers", bit)
		}
	case spirv.ImageOperandsSample:
		v.want(i, int32Scalar)
	case spirv.ImageOperandsMakeTexelAvailable, spirv.ImageOperandsMakeTexelVisible:
		v.checkMemoryScope(i)
		if v.strict && mask&spirv.ImageOperandsNonPrivateTexel == 0 {
			v.errorf("%v needs NonPrivateTexel too", bit)
		}
	}
}
