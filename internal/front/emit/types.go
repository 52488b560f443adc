package emit

import (
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// typeKey tells apart the copies of a type: Vulkan wants offsets and strides on
// those in buffers, and allows them on few others.
type typeKey struct {
	*types.Type
	explicit bool
	layout   types.Layout
}

// typeInfo is what is known of a type that is not a scalar or a vector.
type typeInfo struct {
	plain    spirv.ID
	explicit [types.Std140 + 1]spirv.ID // by layout

	laidOut, chosen      bool // see chooseLaidOut
	fitsStd140, compared bool
}

func (e *emitter) info(t *types.Type) *typeInfo {
	info := e.known[t]
	if info == nil {
		info = e.typeInfos.New(typeInfo{})
		e.known[t] = info
	}
	return info
}

// chooseLaidOut finds the arrays and structures whose values can have the type
// that they have in a buffer, and so need no converting. Up to SPIR-V 1.4, Vulkan
// allows a layout in function and private variables, but not in workgroup ones
// ("Shader Interfaces").
func (e *emitter) chooseLaidOut() {
	if e.Version > spirv.Version1_4 {
		return
	}
	for _, v := range e.module.Globals {
		if v.Space == types.Workgroup {
			e.choose(v.Type, false)
		}
	}
	for _, v := range e.module.Globals {
		if isBlock(v.Space) && v.Layout == types.Std430 {
			e.choose(v.Type, true)
		}
	}
}

// choose decides for t and its parts, where that is still to do. It reports
// whether t can be part of a value that is laid out.
func (e *emitter) choose(t *types.Type, wanted bool) bool {
	if !t.IsAggregate() {
		return true
	}
	info := e.info(t)
	if !info.chosen {
		laidOut := (t.Kind == types.KindStruct || e.choose(t.Elem, wanted)) && wanted
		for _, m := range t.Members {
			laidOut = e.choose(m.Type, wanted) && laidOut
		}
		info.laidOut, info.chosen = laidOut, true
	}
	return info.laidOut
}

// isValueType reports whether t has the same SPIR-V type in a buffer as its values have.
func (e *emitter) isValueType(t *types.Type, layout types.Layout) bool {
	return t.Kind <= types.KindMatrix || layout == types.Std430 && e.info(t).laidOut
}

// typeOf returns the type of values, and of memory outside buffers.
func (e *emitter) typeOf(t *types.Type) spirv.ID { return e.typeFor(typeKey{Type: t}) }

func (e *emitter) typeFor(key typeKey) spirv.ID {
	var id *spirv.ID
	if key.Kind <= types.KindVector {
		id = &e.numeric[key.Scalar().Kind][key.Count]
	} else if info := e.info(key.Type); key.explicit && key.IsAggregate() {
		id = &info.explicit[key.layout]
	} else if info.laidOut {
		id, key = &info.explicit[types.Std430], typeKey{key.Type, true, types.Std430}
	} else {
		id = &info.plain
	}
	if *id == 0 {
		*id = e.declareType(key)
	}
	return *id
}

func (k typeKey) with(t *types.Type) typeKey { return typeKey{t, k.explicit, k.layout} }

func (e *emitter) declareType(t typeKey) spirv.ID {
	switch t.Kind {
	case types.KindBool:
		return e.b.Bool()
	case types.KindInt:
		return e.b.Int(32)
	case types.KindUint:
		return e.b.Uint(32)
	case types.KindFloat:
		return e.b.Float(32)
	case types.KindHalf:
		e.b.Capability(spirv.CapabilityFloat16)
		return e.b.Float(16)
	case types.KindVector:
		return e.b.Vector(e.typeOf(t.Elem), t.Count)
	case types.KindMatrix:
		return e.b.Matrix(e.typeOf(t.Elem), t.Count)
	case types.KindSubgroupMatrix:
		return e.subgroupMatrixType(t.Type)
	case types.KindAtomic:
		return e.typeOf(t.Elem)
	case types.KindArray:
		return e.arrayType(t)
	case types.KindStruct:
		return e.structType(t)
	case types.KindTexture:
		if t.Image.Combined {
			return e.b.SampledImage(e.imageType(t.Type))
		}
		return e.imageType(t.Type)
	case types.KindSampler:
		return e.b.Sampler()
	}
	return e.b.Void()
}

func (e *emitter) arrayType(t typeKey) spirv.ID {
	var stride uint32
	if t.explicit {
		stride = uint32(t.layout.Stride(t.Type))
	}
	elem := e.typeFor(t.with(t.Elem))
	if t.IsRuntimeSized() {
		return e.b.RuntimeArray(elem, stride)
	}
	return e.b.Array(elem, e.count(t.Type), stride)
}

// count returns the length of an array, or the size of a buffer, that has one.
func (e *emitter) count(t *types.Type) spirv.ID {
	if t.Length != nil {
		return e.size(e.module.Lengths[t.Length])
	}
	return e.uint(uint64(t.Count))
}

// structType declares a new structure at each call.
func (e *emitter) structType(t typeKey) spirv.ID {
	members := make([]spirv.ID, t.Count)
	for i, m := range t.Members {
		members[i] = e.typeFor(t.with(m.Type))
	}
	id := e.b.Struct(members...)
	if t.Name != "" {
		e.b.Name(id, t.Name)
	}
	for i, m := range t.Members {
		if m.Relaxed {
			e.decorateMember(id, i, spirv.DecorationRelaxedPrecision)
		}
		if e.b.MemberName(id, i, m.Name); !t.explicit {
			continue
		}
		e.decorateMember(id, i, spirv.DecorationOffset, uint32(t.layout.Offset(t.Type, i)))
		inner := m.Type
		for inner.Kind == types.KindArray {
			inner = inner.Elem
		}
		if inner.Kind == types.KindMatrix {
			e.decorateMember(id, i, spirv.DecorationColMajor)
			e.decorateMember(id, i, spirv.DecorationMatrixStride, uint32(t.layout.Stride(inner)))
		}
	}
	return id
}

// decorateMember is the builder's, less its search for a repeat, which a new structure cannot have.
func (e *emitter) decorateMember(structure spirv.ID, member int, d spirv.Decoration, operands ...uint32) {
	words := append(e.words.Make(3 + len(operands))[:0], uint32(structure), uint32(member), uint32(d))
	e.b.Declare(spirv.Instruction{Op: spirv.OpMemberDecorate, Operands: append(words, operands...)})
}

// fitsStd140 reports whether std140 puts each part of t where std430 does.
func (e *emitter) fitsStd140(t *types.Type) bool {
	info := e.info(t)
	if info.compared {
		return info.fitsStd140
	}
	fits := true
	if t.Kind == types.KindMatrix || t.Kind == types.KindArray {
		fits = types.Std140.Stride(t) == types.Std430.Stride(t) && e.fitsStd140(t.Elem)
	}
	for i, m := range t.Members {
		fits = fits && types.Std140.Offset(t, i) == types.Std430.Offset(t, i) && e.fitsStd140(m.Type)
	}
	info.fitsStd140, info.compared = fits, true
	return fits
}

func (e *emitter) imageType(t *types.Type) spirv.ID {
	i := t.Image
	image := spirv.ImageType{
		Component: e.typeOf(t.Elem), Dim: spirv.Dim(i.Dim), Depth: i.Depth, Arrayed: i.Arrayed,
		Multisampled: i.Multisampled, Storage: i.Format != "",
	}
	switch {
	case i.Dim == types.Dim1D && image.Storage:
		e.b.Capability(spirv.CapabilityImage1D)
	case i.Dim == types.Dim1D:
		e.b.Capability(spirv.CapabilitySampled1D)
	case i.Dim == types.DimCube && i.Arrayed:
		e.b.Capability(spirv.CapabilitySampledCubeArray)
	}
	if image.Storage {
		format := i.Format.Texel().SPIRV()
		image.Format = spirv.ImageFormat(format)
		for _, c := range spirv.KindImageFormat.Enumerant(format).Capabilities {
			e.b.Capability(c)
		}
	}
	return e.b.Image(image)
}
