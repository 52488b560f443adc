package lower

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// lookup is one sampling or gathering instruction, for one format and sampler.
//
// Texel coordinates stay floats, whole though they are, until they have been
// wrapped: that needs no integer division, and nothing can overflow.
type lookup struct {
	*view
	imageOperands
	decoding texel.Decoding
	sampler  texel.SamplerClass

	coordinate []ir.Value // along each axis; within its face, for a cube
	layer      ir.Value   // or zero; of the first face, for a cube
	reference  ir.Value   // of a depth comparison, or zero
	direction  []ir.Value // of a cube
	face       face
}

func (v *view) sampleOrGather(in *spirv.Instruction) []ir.Value {
	var projects, compares, gathers bool
	switch in.Op {
	case spirv.OpImageSampleExplicitLod, spirv.OpImageSparseSampleExplicitLod,
		spirv.OpImageSampleImplicitLod, spirv.OpImageSparseSampleImplicitLod, spirv.OpImageQueryLod:
	case spirv.OpImageSampleDrefExplicitLod, spirv.OpImageSparseSampleDrefExplicitLod,
		spirv.OpImageSampleDrefImplicitLod, spirv.OpImageSparseSampleDrefImplicitLod:
		compares = true
	case spirv.OpImageSampleProjExplicitLod, spirv.OpImageSampleProjImplicitLod:
		projects = true
	case spirv.OpImageSampleProjDrefExplicitLod, spirv.OpImageSampleProjDrefImplicitLod:
		projects, compares = true, true
	case spirv.OpImageGather, spirv.OpImageSparseGather:
		gathers = true
	case spirv.OpImageDrefGather, spirv.OpImageSparseDrefGather:
		gathers, compares = true, true
	default:
		v.refuse("%v", in.Op)
	}
	optional := 2
	if compares || gathers {
		optional++
	}
	s := lookup{view: v, imageOperands: v.operands(in, optional)}
	if compares {
		s.reference = v.floats(v.operand(in, 2))[0]
	}
	given := v.floats(v.operand(in, 1))
	if in.Op == spirv.OpImageQueryLod { // which is given no layer
		given = append(given, v.b.F32(0))
	}
	s.setCoordinate(given, projects, !gathers && s.lod.typ == nil && s.grad[0].typ == nil)

	if v.of.sampler.binding == nil {
		v.refuse("a sampler that comes from no descriptor")
	}
	return v.byDecoding(func(d texel.Decoding) []ir.Value {
		return v.bySampler(func(sampler texel.SamplerClass) []ir.Value {
			s.decoding, s.sampler = d, sampler
			switch {
			case in.Op == spirv.OpImageQueryLod:
				return s.queryLod()
			case compares && sampler.Plain:
				return s.result(s.undefined("a depth comparison uses a sampler of " + s.of.sampler.binding.name + " that is not for comparisons"))
			case gathers && compares:
				return s.gather(v.b.U32(0))
			case gathers:
				return s.gather(v.scalarOperand(in, 2))
			}
			return s.result(s.filterLevels())
		})
	})
}

// result returns the four channels that a shader sees. A comparison's is not swizzled.
func (s *lookup) result(channels []ir.Value) []ir.Value {
	if s.reference != 0 {
		return s.toRGBA(slices.Clip(channels))
	}
	return s.swizzle(s.decoding, channels)
}

// floats returns the components of a coordinate or other operand as float32.
func (v *view) floats(x value) []ir.Value {
	if x.typ.Scalar().Kind != types.Float {
		v.refuse("sampling at integer coordinates")
	}
	return collect(len(x.parts), func(i int) ir.Value {
		return v.narrow(float32Type, v.widen(x.typ, x.parts[i]), spirv.FPRoundingModeRTE)
	})
}

func (s *lookup) setCoordinate(given []ir.Value, projects, implicit bool) {
	b, n := s.b, s.axes
	if s.cube {
		n++
	}
	s.coordinate = given[:n:n]
	if projects {
		s.coordinate = collect(n, func(i int) ir.Value { return b.Op(ir.OpFDiv, given[i], given[n]) })
		if s.reference != 0 {
			s.reference = b.Op(ir.OpFDiv, s.reference, given[n])
		}
	}
	if implicit {
		s.grad = s.gradients(s.coordinate)
	}
	if s.arrayed {
		s.layer = s.whole(s.clampToSize(b.Op(ir.OpRoundEven, given[n]), s.float(s.elements())))
	}
	if s.cube {
		s.enterCube()
	}
}

func (v *view) float(n ir.Value) ir.Value { return v.b.Convert(ir.OpSToF, ir.B32, n) }
func (v *view) whole(x ir.Value) ir.Value { return v.b.Convert(ir.OpFToS, ir.B32, x) }

// plus returns x + k.
func (v *view) plus(x ir.Value, k float32) ir.Value { return v.b.Op(ir.OpFAdd, x, v.b.F32(k)) }

// clampToSize brings x into [0, size-1], and NaN to zero.
func (v *view) clampToSize(x, size ir.Value) ir.Value {
	return v.b.Op(ir.OpFMin, v.b.Op(ir.OpFMax, x, v.b.F32(0)), v.plus(size, -1))
}

func (s *lookup) samplerParam(p texel.Param) ir.Value { return s.paramOf(s.of.sampler, p, s.b.U32(0)) }

// lambda follows "LOD Operation".
func (s *lookup) lambda() ir.Value {
	b, lod := s.b, s.biasedLod()
	if s.minLod.typ != nil {
		lod = b.Op(ir.OpFMax, lod, s.floats(s.minLod)[0])
	}
	if s.sampler.Lod == texel.FreeLod {
		return b.Op(ir.OpFMax, lod, b.F32(0))
	}
	return b.Op(ir.OpFMin, b.Op(ir.OpFMax, lod, s.samplerParam(texel.ParamMinLod)), s.samplerParam(texel.ParamMaxLod))
}

// biasedLod returns the level of detail before it is clamped.
func (s *lookup) biasedLod() (lod ir.Value) {
	b := s.b
	if s.lod.typ != nil {
		lod = s.floats(s.lod)[0]
	} else {
		// Half the logarithm of a square spares a root.
		rho := b.Op(ir.OpFMax, s.footprint(s.floats(s.grad[0])), s.footprint(s.floats(s.grad[1])))
		lod = b.Op(ir.OpFMul, s.math().Log2(rho), b.F32(0.5))
	}
	if s.sampler.Lod != texel.FreeLod {
		lod = b.Op(ir.OpFAdd, lod, s.samplerParam(texel.ParamLodBias))
	}
	if s.bias.typ != nil {
		lod = b.Op(ir.OpFAdd, lod, s.floats(s.bias)[0])
	}
	return lod
}

// queryLod follows "LOD Query".
func (s *lookup) queryLod() []ir.Value {
	d := s.clampToSize(s.lambda(), s.float(s.param(texel.ParamLevels)))
	if s.sampler.Mip == texel.Nearest {
		d = s.b.Op(ir.OpFAbs, s.b.Op(ir.OpCeil, s.plus(d, -0.5)))
	}
	return []ir.Value{d, s.biasedLod()}
}

// footprint returns the squared length of a derivative, in texels of level 0.
func (s *lookup) footprint(derivative []ir.Value) ir.Value {
	if s.cube {
		derivative = s.faceDerivative(derivative)
	}
	sum := s.b.F32(0)
	for axis, size := range s.level(s.b.U32(0)).extent {
		texels := s.b.Op(ir.OpFMul, derivative[axis], s.float(size))
		sum = s.b.Op(ir.OpFMA, texels, texels, sum)
	}
	return sum
}

// filterLevels returns the format's channels, filtered within and between levels.
func (s *lookup) filterLevels() []ir.Value {
	b, sampler := s.b, s.sampler
	if s.decoding.Format.Numeric().IsInteger() && (sampler.Mag == texel.Linear || sampler.Min == texel.Linear || sampler.Mip == texel.Linear) {
		return s.unfilterable()
	}
	magnify := func() []ir.Value { return s.filter(sampler.Mag, b.U32(0)) }
	if sampler.Lod == texel.BaseLevel {
		return magnify()
	}
	lambda := s.lambda()
	magnified := b.Op(ir.OpFLe, lambda, b.F32(0))
	minify := func() []ir.Value { return s.minify(lambda) }
	switch {
	case s.is(magnified, 1):
		return magnify()
	case s.is(magnified, 0) || sampler.Mag == sampler.Min:
		return minify()
	}
	return b.Choose(magnified, magnify, minify)
}

// unfilterable refuses a linear filter on integers, unless the two come from tables
// and may never meet.
func (s *lookup) unfilterable() []ir.Value {
	message := fmt.Sprintf("%s has the integer format %v, which a sampler cannot filter linearly", s.name(), s.decoding.Format)
	if s.of.image.binding.Count == 1 && s.of.sampler.binding.Count == 1 {
		s.invalid("%s", message)
	}
	return s.undefined(message)
}

// undefined reports a sampler that does not suit its use, and gives zero.
func (s *lookup) undefined(message string) []ir.Value {
	s.b.Emit(ir.OpCheck, s.checkID(diag.UndefinedResult, quoteBraces(message)), s.b.Bool(true))
	s.effects++
	return []ir.Value{s.channel(false)}
}

// minify follows "Image Level(s) Selection" and "Texel Mipmap Filtering".
func (s *lookup) minify(lambda ir.Value) []ir.Value {
	b, filter := s.b, s.sampler.Min
	d := s.clampToSize(lambda, s.float(s.param(texel.ParamLevels)))
	if s.sampler.Mip == texel.Nearest {
		return s.filter(filter, s.whole(b.Op(ir.OpCeil, s.plus(d, -0.5))))
	}
	n, floor := s.whole(d), b.Op(ir.OpFloor, d)
	finer := s.filter(filter, n)
	return b.Choose(b.Op(ir.OpFLt, floor, d), func() []ir.Value {
		return s.blend(finer, s.filter(filter, s.with(ir.OpAdd, n, 1)), b.Op(ir.OpFSub, d, floor))
	}, func() []ir.Value { return finer })
}

func (s *lookup) blend(from, to []ir.Value, weight ir.Value) []ir.Value {
	return collect(len(from), func(c int) ir.Value { return s.b.Op(ir.OpFMA, s.b.Op(ir.OpFSub, to[c], from[c]), weight, from[c]) })
}

// filter follows "Texel Nearest Filtering" or "Texel Linear Filtering" in level n.
func (s *lookup) filter(filter texel.Filter, n ir.Value) []ir.Value {
	lv := s.level(n)
	first, weights := s.corner(lv, filter, s.offset)
	if filter == texel.Nearest {
		return s.tap(lv, s.wrapAll(lv, first), s.faceLayer(s.face))
	}
	return s.box(lv, first, func(taps [][]ir.Value) []ir.Value {
		for _, weight := range weights {
			for i := range len(taps) / 2 {
				taps[i] = s.blend(taps[2*i], taps[2*i+1], weight)
			}
			taps = taps[:len(taps)/2]
		}
		return taps[0]
	})
}

// corner returns the first texel that a filter reads, not yet wrapped, and the
// weight of the next along each axis.
func (s *lookup) corner(lv level, filter texel.Filter, offset value) (first, weights []ir.Value) {
	b := s.b
	for axis, u := range s.coordinate {
		if !s.sampler.Unnormalized {
			u = b.Op(ir.OpFMul, u, s.float(lv.extent[axis]))
		}
		if filter == texel.Linear {
			u = s.plus(u, -0.5)
		}
		i := b.Op(ir.OpFloor, u)
		if filter == texel.Linear {
			weights = append(weights, b.Op(ir.OpFMax, b.Op(ir.OpFSub, u, i), b.F32(0))) // zero where u is infinite
		}
		if axis < len(offset.parts) {
			i = b.Op(ir.OpFAdd, i, s.float(s.indexAt(offset, axis)))
		}
		first = append(first, i)
	}
	return first, weights
}

// gather follows "Texel Gathering".
func (s *lookup) gather(component ir.Value) []ir.Value {
	if s.lod.typ != nil {
		s.refuse("gathering from a given level")
	}
	lv := s.level(s.b.U32(0))
	picks := func(taps ...[]ir.Value) []ir.Value {
		return collect(4, func(i int) ir.Value { return s.pick(s.result(taps[i]), component) })
	}
	if s.offsets.typ == nil {
		first, _ := s.corner(lv, texel.Linear, s.offset)
		return s.box(lv, first, func(box [][]ir.Value) []ir.Value { return picks(box[2], box[3], box[1], box[0]) })
	}
	var taps [][]ir.Value
	for i := range 4 {
		first, _ := s.corner(lv, texel.Linear, s.child(s.offsets, i))
		taps = append(taps, s.tap(lv, s.wrapAll(lv, first), s.layer))
	}
	return picks(taps...)
}
