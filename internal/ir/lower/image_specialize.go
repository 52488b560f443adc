package lower

import (
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
)

// An image instruction gets one copy of its code for each Decoding and each
// SamplerClass of its variables, and the descriptor's parameters choose among
// them. So code depends on what a table of descriptors holds, but not on where.

// decodings returns those of the image's variable, once they are known to suit the shader.
func (v *view) decodings() []texel.Decoding {
	all, integer, wide := v.of.image.binding.bound.Decodings, v.component.Kind == types.Int, v.component.Width == 64
	if len(all) == 0 { // every descriptor is null, so any that suits will do
		switch {
		case wide:
			return []texel.Decoding{{Format: texel.R64UInt}}
		case integer:
			return []texel.Decoding{{Format: texel.R32UInt}}
		}
		return []texel.Decoding{{Format: texel.R32SFloat}}
	}
	for _, d := range all {
		switch f := d.Format; {
		case !f.Valid():
			v.refuse("the image format %v", f)
		case !f.Gives(integer, int(v.component.Width)):
			what := "floats"
			if integer {
				what = "integers"
			}
			v.invalid("%s holds %d-bit %s, which the bound format %v does not give", v.name(), v.component.Width, what, f)
		}
	}
	return all
}

func (v *view) byDecoding(build func(texel.Decoding) []ir.Value) []ir.Value {
	return specialize(v.lowerer, v.of.image, texel.ParamDecoding, v.decodings(), build)
}

func (v *view) bySampler(build func(texel.SamplerClass) []ir.Value) []ir.Value {
	all := v.of.sampler.binding.bound.Samplers
	if len(all) == 0 {
		return build(texel.SamplerClass{})
	}
	return specialize(v.lowerer, v.of.sampler, texel.ParamSampler, all, build)
}

// specialize returns build(states[i]), where i is a parameter of d, by binary search.
func specialize[State any](l *lowerer, d descriptor, which texel.Param, states []State, build func(State) []ir.Value) []ir.Value {
	if len(states) == 1 {
		return build(states[0])
	}
	i := l.paramOf(d, which, l.b.U32(0))
	var among func(first, end int) []ir.Value
	among = func(first, end int) []ir.Value {
		middle := (first + end) / 2
		if middle == first {
			return build(states[first])
		}
		return l.b.Choose(l.with(ir.OpULt, i, uint64(middle)), func() []ir.Value { return among(first, middle) }, func() []ir.Value { return among(middle, end) })
	}
	return among(0, len(states))
}
