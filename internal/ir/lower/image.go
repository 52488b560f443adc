package lower

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// An image is a region that holds a texel.View, and its sizes are in a region
// of texel.Params. Formats and samplers are compiled in, so engines see only
// loads, stores and arithmetic. Quoted titles are sections of Vulkan's
// chapters on images and sampling.

// image lowers an instruction that works on an image.
func (l *lowerer) image(in *spirv.Instruction) value {
	t := l.typeOf(in.Type)
	switch in.Op {
	case spirv.OpSampledImage:
		return value{typ: t, image: l.operand(in, 0).image, sampler: l.operand(in, 1).sampler}
	case spirv.OpImage:
		return value{typ: t, image: l.operand(in, 0).image}
	case spirv.OpImageTexelPointer:
		return l.viewOf(l.load(l.pointerOf(l.operand(in, 0)))).pointer(t, in)
	case spirv.OpImageSparseTexelsResident:
		return l.newValue(t, l.b.Bool(true))
	}
	v := l.viewOf(l.operand(in, 0))
	switch in.Op {
	case spirv.OpImageFetch, spirv.OpImageRead, spirv.OpImageSparseFetch, spirv.OpImageSparseRead:
		return l.texelValue(t, v.read(in))
	case spirv.OpImageWrite:
		v.write(in)
		return value{typ: t}
	case spirv.OpImageQuerySize, spirv.OpImageQuerySizeLod, spirv.OpImageQueryLevels, spirv.OpImageQuerySamples:
		counts, scalar := v.query(in), t.Scalar()
		return l.mapParts(t, func(i int) ir.Value { return l.wrap(scalar, l.resize(counts[i], held(scalar), false)) })
	}
	return l.texelValue(t, v.sampleOrGather(in))
}

// texelValue returns channels as a value of type t. No image is sparse, so the
// residency code of a sparse instruction is always zero.
func (l *lowerer) texelValue(t *typ, channels []ir.Value) value {
	if t.Kind == types.Struct {
		return l.newValue(t, slices.Concat(l.zero(t.Members[0].Type).parts, l.texelValue(t.Members[1].Type, channels).parts)...)
	}
	return l.mapParts(t, func(i int) ir.Value {
		if t.Scalar().Kind == types.Float {
			return l.round(t, channels[i])
		}
		return l.wrap(t.Scalar(), channels[i])
	})
}

// indexAt returns a component of an integer vector as a signed B32.
func (l *lowerer) indexAt(v value, i int) ir.Value {
	return l.index(value{typ: v.typ.Scalar(), parts: v.parts[i : i+1]})
}

// view is an image descriptor, with what its type says about it.
type view struct {
	*lowerer
	of                          value
	component                   *typ
	axes                        int // of one layer
	cube, arrayed, multisampled bool
}

func (l *lowerer) viewOf(image value) *view {
	if image.image.binding == nil {
		l.refuse("an image that comes from no descriptor")
	}
	t := image.typ.Image()
	v := &view{lowerer: l, of: image, component: t.Component, arrayed: t.Arrayed, multisampled: t.Multisampled}
	switch dim := t.Dim; dim {
	case spirv.Dim1D, spirv.DimBuffer:
		v.axes = 1
	case spirv.Dim2D, spirv.DimRect, spirv.DimCube:
		v.axes, v.cube = 2, dim == spirv.DimCube
	case spirv.Dim3D:
		v.axes = 3
	default:
		l.refuse("an image of the dimension %v", dim)
	}
	return v
}

func (v *view) name() string { return v.of.image.binding.name }

// paramOf loads the word that is offset bytes past a parameter of a descriptor.
func (l *lowerer) paramOf(d descriptor, p texel.Param, offset ir.Value) ir.Value {
	access := ir.Access{Size: 4, Flags: ir.Invariant, Stride: texel.ParamsSize, Disp: 4 * uint32(p)}
	index := l.with(ir.OpUMin, d.index, uint64(max(d.binding.Count, 1)-1))
	return l.b.Load(access, ir.Address{Region: l.b.U32(uint32(d.binding.Params)), Index: index, Offset: offset}, 1)[0]
}

func (v *view) param(p texel.Param) ir.Value { return v.paramOf(v.of.image, p, v.b.U32(0)) }

// level is where one mip level lies.
type level struct {
	extent []ir.Value // along each axis
	padded []ir.Value // the same, with the padding that follows rows and slices
	start  ir.Value   // in texels
}

func (v *view) level(n ir.Value) level {
	base := v.is(n, 0)
	sizes := func(params ...texel.Param) []ir.Value {
		return collect(v.axes, func(axis int) ir.Value {
			size := v.param(params[axis])
			if base {
				return size
			}
			return v.b.Op(ir.OpUMax, v.b.Op(ir.OpShr, size, n), v.with(ir.OpUMin, size, 1)) // a null image has no size
		})
	}
	lv := level{
		extent: sizes(texel.ParamWidth, texel.ParamHeight, texel.ParamDepth),
		padded: sizes(texel.ParamRowLength, texel.ParamImageHeight, texel.ParamDepth), start: n,
	}
	if !base {
		lv.start = v.paramOf(v.of.image, texel.ParamLevelStart, v.with(ir.OpShl, v.with(ir.OpUMin, n, texel.MaxLevels-1), 2))
	}
	return lv
}

// linear returns the position of an element in an array of the given extent,
// the fastest axis first. The slowest needs no extent.
func (l *lowerer) linear(at, extent []ir.Value) ir.Value {
	index := at[len(at)-1]
	for i := len(at) - 2; i >= 0; i-- {
		index = l.add(l.b.Op(ir.OpMul, index, extent[i]), at[i])
	}
	return index
}

func (v *view) query(in *spirv.Instruction) []ir.Value {
	n := v.b.U32(0)
	switch in.Op {
	case spirv.OpImageQueryLevels:
		return []ir.Value{v.param(texel.ParamLevels)}
	case spirv.OpImageQuerySamples:
		return []ir.Value{v.param(texel.ParamSamples)}
	case spirv.OpImageQuerySizeLod:
		n = v.index(v.operand(in, 1))
	}
	size := v.level(n).extent
	if v.arrayed {
		size = append(size, v.elements())
	}
	if v.options.Check {
		for i := range size {
			size[i] = v.taint(size[i], v.b.Op(ir.OpULe, v.param(texel.ParamLevels), n), "the size of a level that "+v.name()+" lacks")
		}
	}
	return size
}

// elements returns the length of an arrayed image, which counts whole cubes.
func (v *view) elements() ir.Value {
	if v.cube {
		return v.with(ir.OpUDiv, v.param(texel.ParamLayers), 6)
	}
	return v.param(texel.ParamLayers)
}

// imageOperands are the optional operands of an image instruction (3.14). Those
// that are absent have no type.
type imageOperands struct {
	lod, bias, minLod, offset, offsets, sample value
	grad                                       [2]value
	access                                     ir.Access
}

// operands reads those of in from word i on.
func (v *view) operands(in *spirv.Instruction, i int) imageOperands {
	o := imageOperands{access: v.memoryAccess(v.of.image.binding)}
	if i >= len(in.Operands) {
		return o
	}
	next := func() value { i++; return v.operand(in, i) }
	for mask := spirv.ImageOperands(in.Operands[i]); mask != 0; mask &= mask - 1 {
		switch bit := mask & -mask; bit {
		case spirv.ImageOperandsBias:
			o.bias = next()
		case spirv.ImageOperandsLod:
			o.lod = next()
		case spirv.ImageOperandsGrad:
			o.grad = [2]value{next(), next()}
		case spirv.ImageOperandsConstOffset, spirv.ImageOperandsOffset:
			o.offset = next()
		case spirv.ImageOperandsConstOffsets, spirv.ImageOperandsOffsets:
			o.offsets = next()
		case spirv.ImageOperandsSample:
			o.sample = next()
		case spirv.ImageOperandsMinLod:
			o.minLod = next()
		case spirv.ImageOperandsMakeTexelAvailable, spirv.ImageOperandsMakeTexelVisible:
			i++
			o.access.Flags, o.access.Scope = o.access.Flags|ir.Coherent, v.scope(in, i)
		case spirv.ImageOperandsNonPrivateTexel:
			o.access.Flags |= ir.NonPrivate
		case spirv.ImageOperandsVolatileTexel:
			o.access.Flags |= ir.Volatile
		case spirv.ImageOperandsSignExtend, spirv.ImageOperandsZeroExtend: // these must agree with the format
		case spirv.ImageOperandsNontemporal:
		default:
			v.refuse("the image operand %v on %v", bit, in.Op)
		}
	}
	return o
}

// place is a texel that a shader names by integers.
type place struct {
	index, inside ir.Value
	// shown are the first four of its coordinates, for a fault's message.
	shown   []ir.Value
	message string
}

// locate follows "Image Coordinate Validation".
func (v *view) locate(coordinate value, o imageOperands) place {
	b, n := v.b, v.b.U32(0)
	if o.lod.typ != nil {
		n = v.index(o.lod)
	}
	lv := v.level(n)
	extent, padded := lv.extent, lv.padded
	if v.arrayed || v.cube {
		extent = append(extent, v.param(texel.ParamLayers))
	}
	at := collect(len(extent), func(i int) ir.Value {
		if i < len(o.offset.parts) {
			return v.add(v.indexAt(coordinate, i), v.indexAt(o.offset, i))
		}
		return v.indexAt(coordinate, i)
	})
	p := place{shown: at, message: "texel (" + "{0:s}, {1:s}, {2:s}"[:7*len(at)-2] + ")"}
	another := func(what string, x ir.Value) {
		p.message += " of " + what + " {" + string(rune('0'+len(p.shown))) + ":s}"
		p.shown = append(slices.Clip(p.shown), x)
	}
	if v.multisampled && o.sample.typ != nil {
		at, extent = slices.Insert(slices.Clip(at), 0, v.index(o.sample)), slices.Insert(extent, 0, v.param(texel.ParamSamples))
		padded = slices.Insert(padded, 0, extent[0])
		another("sample", at[0])
	}
	p.index = v.add(v.linear(at, padded), lv.start)
	if !v.is(n, 0) {
		at, extent = append(slices.Clip(at), n), append(extent, v.param(texel.ParamLevels))
		another("level", n)
	}
	p.inside = v.reduceParts(ir.OpAnd, collect(len(at), func(i int) ir.Value { return b.Op(ir.OpULt, at[i], extent[i]) }))
	return p
}

// fault reports an access to a place that is outside the image.
func (v *view) fault(verb string, p place) {
	if v.options.Robust {
		return
	}
	outside := v.b.Bool(true)
	if d := v.of.image; d.binding.Count > 1 {
		width, zero := v.param(texel.ParamWidth), v.b.U32(0)
		unbound := ir.Check{Kind: diag.OutOfBounds, Cause: ir.NoImage, Message: verb + " " + v.name() + "[{0}], where no image of its type is bound"}
		v.b.Emit(ir.OpCheck, v.intern(unbound), v.b.Op(ir.OpEq, width, zero), d.index)
		outside = v.b.Op(ir.OpNe, width, zero)
	}
	id := v.intern(outOfBounds(v.robustness(), verb+" "+p.message+" is outside "+v.name()))
	v.b.Emit(ir.OpCheck, id, append([]ir.Value{outside}, p.shown...)...)
	v.effects++
}

func (v *view) robustness() ir.Classes {
	if v.of.typ.Image().Dim == spirv.DimBuffer {
		return ir.ClassBuffer
	}
	return ir.ClassImage
}

// texelAccess returns the access that moves the texel at an index, and its number of elements.
func (v *view) texelAccess(a ir.Access, f texel.Format, index ir.Value) (ir.Access, ir.Address, int) {
	a.Size, a.Stride = uint8(unitOf(f)), uint32(f.Size())
	return a, ir.Address{Region: v.region(v.of.image), Index: index, Offset: v.b.U32(0)}, f.Size() / unitOf(f)
}

// read gives zero for the format's channels outside the image, as robustImageAccess2 does.
func (v *view) read(in *spirv.Instruction) []ir.Value {
	o := v.operands(in, 2)
	p := v.locate(v.operand(in, 1), o)
	return v.byDecoding(func(d texel.Decoding) []ir.Value {
		access, at, count := v.texelAccess(o.access, d.Format, p.index)
		elements := v.b.Choose(p.inside, func() []ir.Value { return v.b.Load(access, at, count) }, func() []ir.Value {
			zeros := slices.Repeat([]ir.Value{v.f.Const(access.ElementType(), 0)}, count)
			if v.discardable[in.Result] {
				return v.taintStray(zeros, v.b.Bool(true), outOfBounds(v.robustness(), "a read outside "+v.name()))
			}
			v.fault("read of", p)
			return zeros
		})
		return v.swizzle(d, v.decodeTexel(d.Format, elements))
	})
}

// channel returns zero or one as a channel of the image.
func (v *view) channel(one bool) ir.Value {
	switch {
	case !one:
		return v.f.Const(held(v.component), 0)
	case v.component.Kind == types.Float:
		return v.b.F32(1)
	}
	return v.f.Const(held(v.component), 1)
}

// toRGBA fills in the channels that a format lacks ("Component Substitution").
func (v *view) toRGBA(channels []ir.Value) []ir.Value {
	for len(channels) < 4 {
		channels = append(channels, v.channel(len(channels) == 3))
	}
	return channels
}

// swizzle follows "Component Substitution" with "Component Swizzle".
func (v *view) swizzle(d texel.Decoding, channels []ir.Value) []ir.Value {
	rgba := v.toRGBA(slices.Clip(channels))
	return collect(4, func(c int) ir.Value {
		switch s := d.Swizzle[c]; s {
		case texel.Identity:
			return rgba[c]
		case texel.Zero, texel.One:
			return v.channel(s == texel.One)
		default:
			return rgba[s-texel.Red]
		}
	})
}

func (v *view) write(in *spirv.Instruction) {
	o, data := v.operands(in, 3), v.operand(in, 2)
	p, scalar := v.locate(v.operand(in, 1), o), data.typ.Scalar()
	v.byDecoding(func(d texel.Decoding) []ir.Value {
		f := d.Format
		channels := v.toRGBA(collect(len(data.parts), func(c int) ir.Value {
			switch {
			case scalar.Kind == types.Float:
				return v.widen(scalar, data.parts[c])
			case f.Numeric() == texel.SInt:
				return v.signExtend(scalar, data.parts[c])
			}
			return data.parts[c]
		}))
		access, at, _ := v.texelAccess(o.access, f, p.index)
		elements := v.encodeTexel(f, channels)
		v.b.If(p.inside, func() { v.b.Store(access, at, elements...) }, func() { v.fault("write to", p) })
		return nil
	})
}

// pointer lowers OpImageTexelPointer. Outside the image it points past the
// region, so that the fault is the atomic's, if one follows.
func (v *view) pointer(t *typ, in *spirv.Instruction) value {
	element := v.Types.Pointee(t)
	if t.IsUntyped() {
		element = v.component
	}
	channels, width := element.Scalars, element.Scalar().Width
	size := uint32(channels) * width / 8
	// A table of descriptors may hold other formats too.
	if all := v.decodings(); !slices.ContainsFunc(all, func(d texel.Decoding) bool { return d.Format.Channels() == channels && d.Format.Size() == int(size) }) {
		needed := [...]string{1: "one %d-bit channel", 2: "two %d-bit channels", 4: "four %d-bit channels"}[channels]
		v.invalid("atomics on %s need a format of "+needed+", not %v", v.name(), width, all[0].Format)
	}
	p := v.locate(v.operand(in, 1), imageOperands{sample: v.operand(in, 2)})
	index := v.choose(p.inside, p.index, v.b.U32(math.MaxInt32))
	return v.texelPointer(t, ir.Address{Region: v.region(v.of.image), Index: index, Offset: v.b.U32(0)}, size)
}
