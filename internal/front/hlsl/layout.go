package hlsl

import "github.com/lockstep/lockstep/spirv"

// glslang's layouts are partly Direct3D's and partly GLSL's, in a mixture that
// changes with its version. They are all worked out again here.

// packing is a set of rules for offsets and strides.
type packing uint8

const (
	// inRows is that of a cbuffer. A vector does not straddle rows of 16 bytes; an
	// array element, a matrix's vector and a struct each start one; and whatever
	// follows them may use the rest of their last.
	inRows packing = iota
	// relaxed is std430 with vectors aligned as in a cbuffer, which DXC gives
	// structured buffers and push constants for Vulkan.
	relaxed
	// tight aligns only scalars, as Direct3D does in structured buffers.
	tight
)

const row = 16

type extent struct{ size, align uint32 }

// restride is the stride that glslang gave an array, and the one that it should have.
type restride struct{ from, to uint32 }

// decoration names one of a type, or of a struct's member.
type decoration struct {
	target spirv.ID
	member uint32
	kind   spirv.Decoration
}

// layout holds the new values of a module's decorations. glslang declares a
// struct or an array again for each of its own packings, so none gets two.
type layout struct {
	x       *spirv.Index
	placed  map[string]bool
	values  map[decoration]uint32
	strides map[spirv.ID]restride
	structs map[spirv.ID]extent
}

func (s *Source) layOut(x *spirv.Index) *layout {
	l := &layout{x, s.placed, map[decoration]uint32{}, map[spirv.ID]restride{}, map[spirv.ID]extent{}}
	storage := relaxed
	if s.options.DXLayout {
		storage = tight
	}
	for _, variable := range x.Variables {
		switch block, class := blockOf(x, variable), spirv.StorageClass(variable.Operands[0]); {
		case block == nil:
		case class == spirv.StorageClassUniform && x.HasDecoration(block.Result, spirv.DecorationBlock):
			l.structure(block, inRows)
		case class == spirv.StorageClassUniform, class == spirv.StorageClassStorageBuffer, class == spirv.StorageClassPushConstant:
			l.structure(block, storage)
		}
	}
	return l
}

// blockOf returns the struct that a variable is, or is an array of; or nil.
func blockOf(x *spirv.Index, variable *spirv.Instruction) *spirv.Instruction {
	def := x.Def(x.Def(variable.Type).ID(1))
	for def.Op == spirv.OpTypeArray || def.Op == spirv.OpTypeRuntimeArray {
		def = x.Def(def.ID(0))
	}
	if def.Op != spirv.OpTypeStruct {
		return nil
	}
	return def
}

func roundUp(n, multiple uint32) uint32 { return (n + multiple - 1) / multiple * multiple }

func (l *layout) structure(def *spirv.Instruction, p packing) extent {
	if e, ok := l.structs[def.Result]; ok {
		return e
	}
	e, keep := extent{align: 1}, l.placed[l.x.Name(def.Result)]
	for i := range def.Operands {
		member := l.x.Def(def.ID(i))
		m := l.extentOf(member, decoration{def.Result, uint32(i), spirv.DecorationMatrixStride}, p)
		offset := roundUp(e.size, m.align)
		if member.Op == spirv.OpTypeVector && p != tight {
			if offset = roundUp(e.size, m.size/member.Operands[1]); offset%row+m.size > row {
				offset = roundUp(offset, row)
			}
		}
		if keep {
			offset, _ = l.x.MemberDecoration(def.Result, i, spirv.DecorationOffset)
		}
		l.values[decoration{def.Result, uint32(i), spirv.DecorationOffset}] = offset
		e = extent{max(e.size, offset+m.size), max(e.align, m.align)}
	}
	if p == inRows {
		e.align = row
	} else {
		e.size = roundUp(e.size, e.align)
	}
	l.structs[def.Result] = e
	return e
}

// extentOf lays out the type of a member, whose MatrixStride is given by name.
func (l *layout) extentOf(def *spirv.Instruction, matrixStride decoration, p packing) extent {
	switch def.Op {
	case spirv.OpTypeStruct:
		return l.structure(def, p)
	case spirv.OpTypeVector:
		return p.vector(l.extentOf(l.x.Def(def.ID(0)), matrixStride, p), def.Operands[1])
	case spirv.OpTypeMatrix:
		column := l.x.Def(def.ID(0))
		vectors, length := def.Operands[1], column.Operands[1]
		if l.x.HasMemberDecoration(matrixStride.target, int(matrixStride.member), spirv.DecorationRowMajor) {
			vectors, length = length, vectors
		}
		e, stride := p.repeat(p.vector(l.extentOf(l.x.Def(column.ID(0)), matrixStride, p), length), vectors)
		l.values[matrixStride] = stride
		return e
	case spirv.OpTypeArray, spirv.OpTypeRuntimeArray:
		e, stride := p.repeat(l.extentOf(l.x.Def(def.ID(0)), matrixStride, p), l.length(def))
		from, _ := l.x.Decoration(def.Result, spirv.DecorationArrayStride)
		l.values[decoration{def.Result, 0, spirv.DecorationArrayStride}], l.strides[def.Result] = stride, restride{from, stride}
		return e
	case spirv.OpTypeInt, spirv.OpTypeFloat:
		return extent{def.Operands[0] / 8, def.Operands[0] / 8}
	}
	return extent{4, 4}
}

// length is that of an array, by default if it can be specialised, and 1 if it is not known.
func (l *layout) length(array *spirv.Instruction) uint32 {
	if array.Op == spirv.OpTypeArray {
		if n := l.x.Def(array.ID(1)); n.Op == spirv.OpConstant || n.Op == spirv.OpSpecConstant {
			return max(n.Operands[0], 1)
		}
	}
	return 1
}

func (p packing) vector(scalar extent, n uint32) extent {
	if p == relaxed {
		return extent{n * scalar.size, roundUp(n, 2) * scalar.size}
	}
	return extent{n * scalar.size, scalar.align}
}

func (p packing) repeat(element extent, n uint32) (e extent, stride uint32) {
	if p == inRows {
		stride = roundUp(element.size, row)
		return extent{(n-1)*stride + element.size, row}, stride
	}
	stride = roundUp(element.size, element.align)
	return extent{n * stride, element.align}, stride
}

// apply changes the decorations of a copy of the module.
func (l *layout) apply(m *spirv.Module) {
	for _, inst := range m.Instructions {
		var d decoration
		switch inst.Op {
		case spirv.OpDecorate:
			d = decoration{inst.ID(0), 0, spirv.Decoration(inst.Operands[1])}
		case spirv.OpMemberDecorate:
			d = decoration{inst.ID(0), inst.Operands[1], spirv.Decoration(inst.Operands[2])}
		}
		if value, ok := l.values[d]; ok {
			inst.Operands[len(inst.Operands)-1] = value
		}
	}
}
