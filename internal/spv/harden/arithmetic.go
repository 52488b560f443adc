package harden

import (
	"math"

	"github.com/x448/float16"

	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// guardUnsignedDivision divides by one in place of zero. So x/0 is x and x%0 is 0 (WGSL 8.7).
func (h *hardener) guardUnsignedDivision(inst *spirv.Instruction) {
	if least, _ := h.span(inst.ID(1)); least == 0 && h.plain(inst) {
		t := h.types.OfValue(inst.ID(1))
		inst.Operands[1] = uint32(h.f.GLSL(spirv.GLSLUMax, t.ID(), inst.ID(1), h.splat(t, 1)))
	}
}

// guardSignedDivision also divides by one in place of the -1 that would overflow.
func (h *hardener) guardSignedDivision(inst *spirv.Instruction) {
	if !h.plain(inst) {
		return
	}
	inst.Operands[1] = uint32(h.signedDivisor(inst.ID(0), inst.ID(1)))
	if inst.Op != spirv.OpSDiv {
		h.expandRemainder(inst)
	}
}

func (h *hardener) signedDivisor(x, d spirv.ID) spirv.ID {
	t := h.types.OfValue(d)
	minusOne := uint64(math.MaxUint64) >> (64 - h.width(d))
	if least, most := h.span(d); least > 0 && most < minusOne {
		return d
	}
	flags := h.shaped(t, h.b.Bool())
	is := func(v spirv.ID, bits uint64) spirv.ID { return h.f.Op(spirv.OpIEqual, flags, v, h.splat(t, bits)) }
	overflows := h.f.Op(spirv.OpLogicalAnd, flags, is(x, 1<<(h.width(d)-1)), is(d, minusOne))
	return h.f.Op(spirv.OpSelect, t.ID(), h.f.Op(spirv.OpLogicalOr, flags, is(d, 0), overflows), h.splat(t, 1), d)
}

// expandRemainder computes a signed remainder from the quotient, since without
// maintenance8 Vulkan leaves those of negative operands undefined.
func (h *hardener) expandRemainder(inst *spirv.Instruction) {
	t, x, d := h.types.Of(inst.Type), inst.ID(0), inst.ID(1)
	whole := h.f.Op(spirv.OpIMul, t.ID(), h.f.Op(spirv.OpSDiv, t.ID(), x, d), d)
	if inst.Op == spirv.OpSMod {
		flags, zero := h.shaped(t, h.b.Bool()), h.splat(t, 0)
		inexact := h.f.Op(spirv.OpINotEqual, flags, whole, x)
		negative := h.f.Op(spirv.OpSLessThan, flags, h.f.Op(spirv.OpBitwiseXor, t.ID(), x, d), zero)
		floor := h.f.Op(spirv.OpISub, t.ID(), whole, d)
		whole = h.f.Op(spirv.OpSelect, t.ID(), h.f.Op(spirv.OpLogicalAnd, flags, inexact, negative), floor, whole)
	}
	inst.Op, inst.Operands[1] = spirv.OpISub, uint32(whole)
}

// maskShift takes a shift's count modulo the width.
func (h *hardener) maskShift(inst *spirv.Instruction) {
	if !h.plain(inst) {
		return
	}
	count, mask := inst.ID(1), uint64(h.width(inst.Result)-1)
	if _, most := h.span(count); most > mask {
		t := h.types.OfValue(count)
		inst.Operands[1] = uint32(h.f.Op(spirv.OpBitwiseAnd, t.ID(), count, h.splat(t, mask)))
	}
}

// clampConversion clamps a float to the values that both types hold. NaN gives the least.
func (h *hardener) clampConversion(inst *spirv.Instruction) {
	if !h.plain(inst) {
		return
	}
	from, bits, low := h.types.OfValue(inst.ID(0)), h.width(inst.Result), 0.0
	if from.Scalar().Encoding != types.IEEE754 { // which has no arithmetic
		from = h.types.Of(h.shaped(from, h.b.Float(32)))
		inst.Operands[0] = uint32(h.f.Op(spirv.OpFConvert, from.ID(), inst.ID(0)))
	}
	if inst.Op == spirv.OpConvertFToS {
		bits--
		low = -math.Ldexp(1, bits)
	}
	precision, encode := 53, math.Float64bits
	switch from.Scalar().Width {
	case 32:
		precision, encode = 24, func(x float64) uint64 { return uint64(math.Float32bits(float32(x))) }
	case 16:
		const largest = 65504
		precision, encode = 11, func(x float64) uint64 {
			return uint64(float16.Fromfloat32(float32(min(max(x, -largest), largest))).Bits())
		}
	}
	high := math.Ldexp(1, bits) - math.Ldexp(1, max(bits-precision, 0))
	inst.Operands[0] = uint32(h.f.GLSL(spirv.GLSLNClamp, from.ID(), inst.ID(0), h.splat(from, encode(low)), h.splat(from, encode(high))))
}

// clampBitField cuts a field off at the top of its integer (WGSL's extractBits and insertBits).
func (h *hardener) clampBitField(inst *spirv.Instruction) {
	if !h.plain(inst) {
		return
	}
	field, width := inst.Operands[len(inst.Operands)-2:], uint64(h.width(inst.Result))
	_, mostOffset := h.span(spirv.ID(field[0]))
	if _, mostCount := h.span(spirv.ID(field[1])); mostOffset <= width && mostCount <= width-mostOffset {
		return
	}
	top := h.b.ConstUint(uint32(width))
	offset := h.atMost(spirv.ID(field[0]), top)
	count := h.atMost(spirv.ID(field[1]), h.f.Op(spirv.OpISub, h.b.Uint(32), top, offset))
	field[0], field[1] = uint32(offset), uint32(count)
}
