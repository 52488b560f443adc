package harden

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// plain reports whether the instruction's result is a scalar or a vector of a
// known length. It refuses the others, such as cooperative matrices, which guards cannot select among.
func (h *hardener) plain(inst *spirv.Instruction) bool {
	t := h.types.Of(inst.Type)
	if t.Kind > types.Vector {
		h.refuse("it works on neither scalars nor vectors")
	} else if t.Scalars == 0 {
		h.refuse("the length of its vectors is specialised")
	}
	return t.Kind <= types.Vector && t.Scalars > 0
}

// shaped returns the type that is a vector of scalar if t is a vector, and as long.
func (h *hardener) shaped(t *types.Type, scalar spirv.ID) spirv.ID {
	if t.Kind != types.Vector {
		return scalar
	}
	return h.b.Vector(scalar, t.Len)
}

// splat returns the constant of type t with the same bits in each component.
func (h *hardener) splat(t *types.Type, bits uint64) spirv.ID {
	c := h.b.Constant(t.Scalar().ID(), bits)
	if t.Kind != types.Vector {
		return c
	}
	return h.b.ConstComposite(t.ID(), slices.Repeat([]spirv.ID{c}, t.Len)...)
}

// width returns the bits in each component of a value.
func (h *hardener) width(value spirv.ID) int { return int(h.types.OfValue(value).Scalar().Width) }

// span returns bounds on every component of an integer, read as unsigned. It
// knows constants and the usual guards, so that safe code gets no second one.
func (h *hardener) span(id spirv.ID) (least, most uint64) {
	def := h.b.Def(id)
	switch {
	case def.Op == spirv.OpBitwiseAnd:
		return 0, h.leastBound(def.ID(0), def.ID(1))
	case h.isGLSL(def, spirv.GLSLUMin):
		return 0, h.leastBound(def.ID(2), def.ID(3))
	}
	return h.constantSpan(def)
}

func (h *hardener) isGLSL(inst *spirv.Instruction, op spirv.GLSLOp) bool {
	if inst.Op != spirv.OpExtInst || spirv.GLSLOp(inst.Operands[1]) != op {
		return false
	}
	set, _ := h.b.Def(inst.ID(0)).StringAt(0)
	return set == spirv.SetGLSL.String()
}

// constant returns the bits of an integer constant that cannot be specialised.
func (h *hardener) constant(id spirv.ID) (bits uint64, ok bool) {
	def := h.b.Def(id)
	if def.Op != spirv.OpConstant {
		return 0, def.Op == spirv.OpConstantNull
	}
	unused := 64 - h.width(id)
	return spirv.DecodeNumber(def.Operands) << unused >> unused, true
}

func (h *hardener) leastBound(a, b spirv.ID) uint64 {
	_, x := h.constantSpan(h.b.Def(a))
	_, y := h.constantSpan(h.b.Def(b))
	return min(x, y)
}

func (h *hardener) constantSpan(def *spirv.Instruction) (least, most uint64) {
	switch def.Op {
	case spirv.OpConstantNull:
		return 0, 0
	case spirv.OpConstant:
		bits, _ := h.constant(def.Result)
		return bits, bits
	case spirv.OpConstantComposite:
		least = math.MaxUint64
		for i := range def.Operands {
			low, high := h.constantSpan(h.b.Def(def.ID(i)))
			least, most = min(least, low), max(most, high)
		}
		return least, most
	}
	return 0, math.MaxUint64
}

// unsigned converts a scalar integer to the 32-bit unsigned type. A narrow one
// is extended by extend, and a wide one saturates.
func (h *hardener) unsigned(x spirv.ID, extend spirv.Op) spirv.ID {
	t, u32 := h.types.OfValue(x), h.b.Uint(32)
	switch {
	case t.ID() == u32:
		return x
	case t.Width == 32:
		return h.f.Op(spirv.OpBitcast, u32, x)
	case t.Width < 32:
		return h.f.Op(extend, u32, x)
	}
	return h.f.Op(spirv.OpUConvert, u32, h.f.GLSL(spirv.GLSLUMin, t.ID(), x, h.splat(t, math.MaxUint32)))
}

// atMost returns the lesser of an index and a 32-bit last one. Negative indices
// count as huge.
func (h *hardener) atMost(index, last spirv.ID) spirv.ID {
	if h.width(index) != 32 {
		index = h.unsigned(index, spirv.OpSConvert)
	}
	return h.f.GLSL(spirv.GLSLUMin, h.b.Uint(32), index, last)
}

func (h *hardener) minusOne(count spirv.ID) spirv.ID {
	return h.f.Op(spirv.OpISub, h.b.Uint(32), count, h.b.ConstUint(1))
}

// inheritNonUniform marks a new handle as Vulkan requires if the old one is marked.
func (h *hardener) inheritNonUniform(id, from spirv.ID) spirv.ID {
	if h.hasDecoration(from, spirv.DecorationNonUniform) {
		h.b.Decorate(id, spirv.DecorationNonUniform)
	}
	return id
}
