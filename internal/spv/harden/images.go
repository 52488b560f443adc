package harden

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// The Images pass confines the instructions that name a texel or a level by integers.

func (h *hardener) clampQuery(inst *spirv.Instruction) { h.clampLevel(inst.ID(0), &inst.Operands[1]) }

func (h *hardener) clampTexelPointer(inst *spirv.Instruction) {
	image := h.inheritNonUniform(h.f.Load(inst.ID(0)), inst.Result)
	h.clampCoordinate(image, &inst.Operands[1], 0, 0)
	if h.shapeOf(image).Multisampled {
		h.clampSample(image, &inst.Operands[2])
	}
}

func (h *hardener) shapeOf(image spirv.ID) types.ImageType { return h.types.OfValue(image).Image() }

// imageOperand returns the word of one of the optional operands that follow the
// mask at words[0], or nil. None of the instructions here can have Grad, which takes two.
func imageOperand(words []uint32, which spirv.ImageOperands) *uint32 {
	if len(words) == 0 || words[0]&uint32(which) == 0 {
		return nil
	}
	return &words[1+bits.OnesCount32(words[0]&(uint32(which)-1))]
}

func (h *hardener) clampRead(inst *spirv.Instruction) {
	image, optional := inst.ID(0), inst.Operands[2:]
	if h.shapeOf(image).Dim == spirv.DimSubpassData {
		return
	}
	var level spirv.ID
	if word := imageOperand(optional, spirv.ImageOperandsLod); word != nil {
		h.clampLevel(image, word)
		level = spirv.ID(*word)
	}
	if word := imageOperand(optional, spirv.ImageOperandsSample); word != nil {
		h.clampSample(image, word)
	}
	h.clampCoordinate(image, &inst.Operands[1], level, offsetOperand(optional))
}

func offsetOperand(optional []uint32) spirv.ID {
	for _, which := range [...]spirv.ImageOperands{spirv.ImageOperandsConstOffset, spirv.ImageOperandsOffset} {
		if word := imageOperand(optional, which); word != nil {
			return spirv.ID(*word)
		}
	}
	return 0
}

func (h *hardener) query(op spirv.Op, typ spirv.ID, operands ...spirv.ID) spirv.ID {
	h.b.Capability(spirv.CapabilityImageQuery)
	return h.f.Op(op, typ, operands...)
}

func (h *hardener) clampLevel(image spirv.ID, word *uint32) {
	switch _, most := h.span(spirv.ID(*word)); {
	case most == 0:
	case !h.shapeOf(image).Sampled:
		h.refuse("the levels of a storage image cannot be counted")
	default:
		*word = uint32(h.atMost(spirv.ID(*word), h.minusOne(h.query(spirv.OpImageQueryLevels, h.b.Uint(32), image))))
	}
}

func (h *hardener) clampSample(image spirv.ID, word *uint32) {
	if _, most := h.span(spirv.ID(*word)); most != 0 {
		*word = uint32(h.atMost(spirv.ID(*word), h.minusOne(h.query(spirv.OpImageQuerySamples, h.b.Uint(32), image))))
	}
}

// extent returns how many values each component of a coordinate can take.
func (h *hardener) extent(image, level spirv.ID) []spirv.ID {
	s, u32, count := h.shapeOf(image), h.b.Uint(32), 2
	switch s.Dim {
	case spirv.Dim1D, spirv.DimBuffer:
		count = 1
	case spirv.Dim3D:
		count = 3
	}
	if s.Arrayed {
		count++
	}
	size, typ := spirv.ID(0), u32
	if count > 1 {
		typ = h.b.Vector(u32, count)
	}
	if !s.Sampled || s.Multisampled || s.Dim == spirv.DimBuffer {
		size = h.query(spirv.OpImageQuerySize, typ, image)
	} else if level == 0 {
		size = h.query(spirv.OpImageQuerySizeLod, typ, image, h.b.ConstUint(0))
	} else {
		size = h.query(spirv.OpImageQuerySizeLod, typ, image, level)
	}
	extent := h.components(size, count)
	// The third coordinate of a cube counts faces, through all the layers.
	if s.Dim == spirv.DimCube && s.Arrayed {
		extent[2] = h.f.Op(spirv.OpIMul, u32, extent[2], h.b.ConstUint(6))
	} else if s.Dim == spirv.DimCube {
		extent = append(extent, h.b.ConstUint(6))
	}
	return extent
}

// components returns up to count components of a vector or scalar, as 32-bit unsigned integers.
func (h *hardener) components(v spirv.ID, count int) []spirv.ID {
	t := h.types.OfValue(v)
	parts := make([]spirv.ID, min(count, t.Scalars))
	for i := range parts {
		parts[i] = v
		if t.Kind == types.Vector {
			parts[i] = h.f.Extract(t.Elem.ID(), v, uint32(i))
		}
		parts[i] = h.unsigned(parts[i], spirv.OpSConvert)
	}
	return parts
}

// displaced returns the components of a coordinate plus those of an offset,
// which may be zero, and the offset's.
func (h *hardener) displaced(coordinate, offset spirv.ID, count int) (parts, offsets []spirv.ID) {
	parts = h.components(coordinate, count)
	if offset != 0 {
		offsets = h.components(offset, len(parts))
	}
	for i, by := range offsets {
		parts[i] = h.f.Op(spirv.OpIAdd, h.b.Uint(32), parts[i], by)
	}
	return parts, offsets
}

func (h *hardener) clampCoordinate(image spirv.ID, word *uint32, level, offset spirv.ID) {
	extent, u32 := h.extent(image, level), h.b.Uint(32)
	parts, offsets := h.displaced(spirv.ID(*word), offset, len(extent))
	for i := range parts {
		parts[i] = h.atMost(parts[i], h.minusOne(extent[i]))
		if i < len(offsets) { // the instruction adds it again
			parts[i] = h.f.Op(spirv.OpISub, u32, parts[i], offsets[i])
		}
	}
	*word = uint32(parts[0])
	if len(parts) > 1 {
		*word = uint32(h.f.Op(spirv.OpCompositeConstruct, h.b.Vector(u32, len(parts)), parts...))
	}
}

// guardWrite turns a write into a call of a function that does it if it is
// inside the image. Clamping would overwrite another invocation's texel.
func (h *hardener) guardWrite(inst *spirv.Instruction) {
	image, optional := inst.ID(0), inst.Operands[3:]
	if level := imageOperand(optional, spirv.ImageOperandsLod); level != nil {
		h.clampLevel(image, level)
	}
	extent := h.extent(image, 0)
	parts, _ := h.displaced(inst.ID(1), offsetOperand(optional), len(extent))
	if sample := imageOperand(optional, spirv.ImageOperandsSample); sample != nil {
		parts = append(parts, h.unsigned(spirv.ID(*sample), spirv.OpSConvert))
		extent = append(extent, h.query(spirv.OpImageQuerySamples, h.b.Uint(32), image))
	}
	inside := h.f.Op(spirv.OpULessThan, h.b.Bool(), parts[0], extent[0])
	for i := 1; i < len(parts); i++ {
		inside = h.f.Op(spirv.OpLogicalAnd, h.b.Bool(), inside, h.f.Op(spirv.OpULessThan, h.b.Bool(), parts[i], extent[i]))
	}
	h.outline(inst, inside, "write_if_inside", nil)
}
