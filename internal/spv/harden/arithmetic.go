package harden

import (
	"math"

	"github.com/x448/float16"

	"github.com/lockstep/lockstep/spirv"
)

// guardUnsignedDivision divides by one in place of zero. So x/0 is x and x%0 is 0 (WGSL 8.7).
func (h *hardener) guardUnsignedDivision(inst *spirv.Instruction) {
	if least, _ := h.span(inst.ID(1)); least == 0 && h.plain(inst) {
		t := h.numericOf(inst.ID(1))
		inst.Operands[1] = uint32(h.f.GLSL(spirv.GLSLUMax, t.id, inst.ID(1), h.splat(t, 1)))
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
	t := h.numericOf(d)
	minusOne := uint64(math.MaxUint64) >> (64 - t.width)
	if least, most := h.span(d); least > 0 && most < minusOne {
		return d
	}
	flags := h.shaped(t, h.b.Bool())
	is := func(v spirv.ID, bits uint64) spirv.ID { return h.f.Op(spirv.OpIEqual, flags, v, h.splat(t, bits)) }
	overflows := h.f.Op(spirv.OpLogicalAnd, flags, is(x, 1<<(t.width-1)), is(d, minusOne))
	return h.f.Op(spirv.OpSelect, t.id, h.f.Op(spirv.OpLogicalOr, flags, is(d, 0), overflows), h.splat(t, 1), d)
}

// expandRemainder computes a signed remainder from the quotient, since without
// maintenance8 Vulkan leaves those of negative operands undefined.
func (h *hardener) expandRemainder(inst *spirv.Instruction) {
	t, x, d := h.numeric(inst.Type), inst.ID(0), inst.ID(1)
	whole := h.f.Op(spirv.OpIMul, t.id, h.f.Op(spirv.OpSDiv, t.id, x, d), d)
	if inst.Op == spirv.OpSMod {
		flags, zero := h.shaped(t, h.b.Bool()), h.splat(t, 0)
		inexact := h.f.Op(spirv.OpINotEqual, flags, whole, x)
		negative := h.f.Op(spirv.OpSLessThan, flags, h.f.Op(spirv.OpBitwiseXor, t.id, x, d), zero)
		floor := h.f.Op(spirv.OpISub, t.id, whole, d)
		whole = h.f.Op(spirv.OpSelect, t.id, h.f.Op(spirv.OpLogicalAnd, flags, inexact, negative), floor, whole)
	}
	inst.Op, inst.Operands[1] = spirv.OpISub, uint32(whole)
}

// maskShift takes a shift's count modulo the width.
func (h *hardener) maskShift(inst *spirv.Instruction) {
	if !h.plain(inst) {
		return
	}
	count, mask := inst.ID(1), uint64(h.numeric(inst.Type).width-1)
	if _, most := h.span(count); most > mask {
		t := h.numericOf(count)
		inst.Operands[1] = uint32(h.f.Op(spirv.OpBitwiseAnd, t.id, count, h.splat(t, mask)))
	}
}

// clampConversion clamps a float to the values that both types hold. NaN gives the least.
func (h *hardener) clampConversion(inst *spirv.Instruction) {
	if !h.plain(inst) {
		return
	}
	from, bits, low := h.numericOf(inst.ID(0)), h.numeric(inst.Type).width, 0.0
	if len(h.b.Def(from.scalar).Operands) > 1 {
		h.refuse("its operand is not an IEEE 754 float")
		return
	}
	if inst.Op == spirv.OpConvertFToS {
		bits--
		low = -math.Ldexp(1, bits)
	}
	precision, encode := 53, math.Float64bits
	switch from.width {
	case 32:
		precision, encode = 24, func(x float64) uint64 { return uint64(math.Float32bits(float32(x))) }
	case 16:
		const largest = 65504
		precision, encode = 11, func(x float64) uint64 {
			return uint64(float16.Fromfloat32(float32(min(max(x, -largest), largest))).Bits())
		}
	}
	high := math.Ldexp(1, bits) - math.Ldexp(1, max(bits-precision, 0))
	inst.Operands[0] = uint32(h.f.GLSL(spirv.GLSLNClamp, from.id, inst.ID(0), h.splat(from, encode(low)), h.splat(from, encode(high))))
}

// clampBitField cuts a field off at the top of its integer (WGSL's extractBits and insertBits).
func (h *hardener) clampBitField(inst *spirv.Instruction) {
	if !h.plain(inst) {
		return
	}
	field, width := inst.Operands[len(inst.Operands)-2:], uint64(h.numeric(inst.Type).width)
	_, mostOffset := h.span(spirv.ID(field[0]))
	if _, mostCount := h.span(spirv.ID(field[1])); mostOffset <= width && mostCount <= width-mostOffset {
		return
	}
	top := h.b.ConstUint(uint32(width))
	offset := h.atMost(spirv.ID(field[0]), top)
	count := h.atMost(spirv.ID(field[1]), h.f.Op(spirv.OpISub, h.b.Uint(32), top, offset))
	field[0], field[1] = uint32(offset), uint32(count)
}
