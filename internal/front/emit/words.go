package emit

import (
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// Memory that SPIR-V cannot give its source type is declared as an array of
// words, and accessed a scalar at a time: a buffer that is read through views,
// and a uniform buffer that breaks std140. A word is a u32; or a vec4<u32> in a
// uniform buffer, whose arrays need a stride of 16; or 16 bits, for which
// types.Half stands, where views have to store an f16 alone.

func (e *emitter) wordType(word *types.Type) spirv.ID {
	if word != types.Half {
		return e.typeOf(word)
	}
	e.b.Capability(spirv.CapabilityInt16)
	return e.b.Uint(16)
}

func (e *emitter) wordsType(v *tree.Variable, g *global) spirv.ID {
	switch g.word = types.Uint; {
	case v.Space == types.Uniform:
		g.word = types.Vector(types.Uint, 4)
	case e.module.HalfViews || v.Type.Count%4 != 0:
		g.word = types.Half
		e.halfStorage(v.Space)
	}
	word, stride := e.wordType(g.word), types.Std430.Size(g.word)
	length := e.uint((types.Std430.Size(v.Type) + stride - 1) / stride)
	if v.Type.Length != nil {
		length = e.specOp(spirv.OpIAdd, types.Uint, e.count(v.Type), e.uint(stride-1))
		length = e.specOp(spirv.OpUDiv, types.Uint, length, e.uint(stride))
	}
	if g.wrapped = isBlock(v.Space); !g.wrapped {
		return e.b.Array(word, length, 0)
	}
	var block spirv.ID
	if v.Type.IsRuntimeSized() {
		block = e.b.Struct(e.b.RuntimeArray(word, uint32(stride)))
	} else {
		block = e.b.Struct(e.b.Array(word, length, uint32(stride)))
	}
	e.b.Name(block, v.Name)
	e.b.MemberName(block, 0, v.Name)
	e.b.DecorateMember(block, 0, spirv.DecorationOffset, 0)
	e.b.Decorate(block, spirv.DecorationBlock)
	return block
}

// bufferSize returns the size in bytes of a variable of a buffer type.
func (f *function) bufferSize(p place) spirv.ID {
	if !p.typ.IsRuntimeSized() {
		return f.count(p.typ)
	}
	words := f.Emit(spirv.OpArrayLength, f.typeOf(types.Uint), uint32(p.root), 0)
	return f.apply(op.Multiply, types.Uint, words, f.uint(types.Std430.Size(f.variable(p.global).word)))
}

// view reinterprets a part of a buffer (WGSL specification, "Buffer View Built-in Functions").
func (f *function) view(buffer place, x *tree.Expr) place {
	u, p := types.Uint, buffer
	p.typ = x.Type.Elem
	head, stride := types.Std430.Split(p.typ)
	least := f.uint(head + stride)
	p.offset = f.apply(op.And, u, f.value(x.Args[1]), f.uint(^(types.Std430.Align(p.typ) - 1)))
	if p.limit = f.apply(op.Subtract, u, buffer.limit, p.offset); len(x.Args) > 2 {
		p.limit = f.value(x.Args[2])
	}
	if !f.clamps() {
		return p
	}
	// A view that does not fit becomes the least one at the start of the buffer.
	room := f.apply(op.Subtract, u, buffer.limit, f.glsl(spirv.GLSLUMin, u, p.offset, buffer.limit))
	fits := f.Op(spirv.OpULessThanEqual, f.b.Bool(), f.glsl(spirv.GLSLUMax, u, p.limit, least), room)
	p.offset = f.op(spirv.OpSelect, u, fits, p.offset, f.uint(0))
	p.limit = f.op(spirv.OpSelect, u, fits, f.glsl(spirv.GLSLUMax, u, p.limit, least), least)
	return p
}

func (f *function) wordElement(p place, i spirv.ID) place {
	u := types.Uint
	if f.clamps() && p.typ.IsRuntimeSized() {
		i = f.glsl(spirv.GLSLUMin, u, i, f.apply(op.Subtract, u, f.arrayLength(p), f.uint(1)))
	} else if f.clamps() {
		i = f.glsl(spirv.GLSLUMin, u, i, f.uint(uint64(p.typ.Count-1)))
	}
	offset := f.apply(op.Multiply, u, i, f.uint(types.Std430.Stride(p.typ)))
	if p.offset != 0 {
		offset = f.apply(op.Add, u, p.offset, offset)
	}
	p.typ, p.offset = p.typ.Elem, offset
	return p
}

// address returns where p starts, in bytes.
func (f *function) address(p place) spirv.ID {
	switch {
	case p.offset == 0:
		return f.uint(p.constant)
	case p.constant == 0:
		return p.offset
	}
	return f.apply(op.Add, types.Uint, p.offset, f.uint(p.constant))
}

// addressBits returns (the address of p >> shift) & mask.
func (f *function) addressBits(p place, shift int, mask uint32) spirv.ID {
	if p.offset == 0 {
		return f.uint(p.constant >> shift & uint64(mask))
	}
	n := f.apply(op.ShiftRight, types.Uint, f.address(p), f.uint(uint64(shift)))
	if mask == math.MaxUint32 {
		return n
	}
	return f.apply(op.And, types.Uint, n, f.uint(uint64(mask)))
}

// wordPointer returns a pointer to the integer that holds the byte at p + skip.
func (f *function) wordPointer(p place, skip uint64) spirv.ID {
	g := f.variable(p.global)
	p.constant += skip
	var indices []spirv.ID
	if g.wrapped {
		indices = append(indices, f.uint(0))
	}
	indices = append(indices, f.addressBits(p, bits.TrailingZeros64(types.Std430.Size(g.word)), math.MaxUint32))
	if g.word.Kind == types.KindVector {
		indices = append(indices, f.addressBits(p, 2, 3))
	}
	return f.AccessChain(f.wordType(g.word.Scalar()), p.root, indices...)
}

func (f *function) loadScalar(p place) spirv.ID {
	word := f.Load(f.wordPointer(p, 0))
	switch narrow := f.variable(p.global).word == types.Half; {
	case narrow && p.typ != types.Half:
		word = f.Op(spirv.OpCompositeConstruct, f.b.Vector(f.b.Uint(16), 2), word, f.Load(f.wordPointer(p, 2)))
	case !narrow && p.typ == types.Half:
		pair := f.bitcast(word, types.Vector(types.Half, 2))
		return f.op(spirv.OpVectorExtractDynamic, types.Half, pair, f.addressBits(p, 1, 1))
	}
	return f.bitcast(word, p.typ)
}

func (f *function) storeScalar(p place, value spirv.ID) {
	if f.variable(p.global).word != types.Half {
		f.Store(f.wordPointer(p, 0), f.bitcast(value, types.Uint))
		return
	}
	word := f.b.Uint(16)
	if p.typ == types.Half {
		f.Store(f.wordPointer(p, 0), f.Op(spirv.OpBitcast, word, value))
		return
	}
	pair := f.Op(spirv.OpBitcast, f.b.Vector(word, 2), value)
	f.Store(f.wordPointer(p, 0), f.Extract(word, pair, 0))
	f.Store(f.wordPointer(p, 2), f.Extract(word, pair, 1))
}
