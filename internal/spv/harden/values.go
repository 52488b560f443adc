package harden

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// numeric describes a scalar or vector type of integers or floats.
type numeric struct {
	id, scalar spirv.ID
	count      int // of components
	width      int
}

func (h *hardener) numeric(typ spirv.ID) numeric {
	t := numeric{id: typ, scalar: typ, count: 1}
	if def := h.b.Def(typ); def.Op == spirv.OpTypeVector {
		t.scalar, t.count = def.ID(0), int(def.Operands[1])
	}
	t.width = int(h.b.Def(t.scalar).Operands[0])
	return t
}

func (h *hardener) numericOf(value spirv.ID) numeric { return h.numeric(h.b.TypeOf(value)) }

// plain reports whether the instruction's result is a scalar or a vector. It
// refuses the others, such as cooperative matrices, which guards cannot select among.
func (h *hardener) plain(inst *spirv.Instruction) bool {
	switch h.b.Def(inst.Type).Op {
	case spirv.OpTypeInt, spirv.OpTypeFloat, spirv.OpTypeVector:
		return true
	}
	h.refuse("it works on neither scalars nor vectors")
	return false
}

// shaped returns the type that has t's number of components of scalar.
func (h *hardener) shaped(t numeric, scalar spirv.ID) spirv.ID {
	if t.count == 1 {
		return scalar
	}
	return h.b.Vector(scalar, t.count)
}

// splat returns the constant of type t with the same bits in each component.
func (h *hardener) splat(t numeric, bits uint64) spirv.ID {
	c := h.b.Constant(t.scalar, bits)
	if t.count == 1 {
		return c
	}
	return h.b.ConstComposite(t.id, slices.Repeat([]spirv.ID{c}, t.count)...)
}

func (h *hardener) pointee(pointer spirv.ID) spirv.ID { return h.b.Def(h.b.TypeOf(pointer)).ID(1) }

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
	unused := 64 - h.b.Def(def.Type).Operands[0]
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
	t, u32 := h.numericOf(x), h.b.Uint(32)
	switch {
	case t.id == u32:
		return x
	case t.width == 32:
		return h.f.Op(spirv.OpBitcast, u32, x)
	case t.width < 32:
		return h.f.Op(extend, u32, x)
	}
	return h.f.Op(spirv.OpUConvert, u32, h.f.GLSL(spirv.GLSLUMin, t.id, x, h.splat(t, math.MaxUint32)))
}

// atMost returns the lesser of an index and a 32-bit last one. Negative indices
// count as huge.
func (h *hardener) atMost(index, last spirv.ID) spirv.ID {
	if h.numericOf(index).width != 32 {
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
