package lower_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/spirv"
)

// picture is an image to bind, with its sampler.
type picture struct {
	texel.Layout
	sampler texel.Sampler
	data    []byte
}

// counting returns an image whose texels, in the order of their bytes, count from 1.
func counting(l texel.Layout, s texel.Sampler) picture {
	data := make([]byte, l.Size())
	for i := range l.Texels() {
		l.Format.Pack(data[i*l.Format.Size():], [4]float64{float64(i + 1)})
	}
	return picture{l, s, data}
}

// bind returns a pointer to the descriptor at an index of an array of pictures.
func (p *probe) bind(t spirv.ImageType, index float64, pictures ...picture) spirv.ID {
	typ := p.Image(t)
	if !t.Storage {
		typ = p.SampledImage(typ)
	}
	variable := p.Variable(spirv.StorageClassUniformConstant, p.Array(typ, p.ConstInt(int32(len(pictures))), 0), 0)
	var bound lower.Bound
	for i, each := range pictures {
		bound.Decodings, bound.Samplers = append(bound.Decodings, texel.Decoding{Format: each.Format}), append(bound.Samplers, each.sampler.Class())
		params := texel.Params{texel.ParamDecoding: uint32(i), texel.ParamSampler: uint32(i)}
		if each.Format.Valid() {
			params.SetView(&texel.View{Image: each.Normalized()})
		}
		params.SetSampler(&each.sampler)
		p.images[variable], p.params[variable] = append(p.images[variable], each.data), append(p.params[variable], texel.ParamBytes([]texel.Params{params}))
	}
	p.bound[variable] = bound
	return p.f.AccessChain(typ, variable, p.ints(index))
}

func (p *probe) texture(dim spirv.Dim, arrayed bool, each picture) spirv.ID {
	return p.f.Load(p.bind(spirv.ImageType{Component: p.Float(32), Dim: dim, Arrayed: arrayed}, 0, each))
}

// red adds the first channel of an image instruction to the results.
func (p *probe) red(op spirv.Op, image, coordinate spirv.ID, mask spirv.ImageOperands, operands ...spirv.ID) {
	words := append([]uint32{uint32(image), uint32(coordinate), uint32(mask)}, spirv.Words(operands...)...)
	p.out(p.f.Extract(p.Float(32), p.f.Emit(op, p.Vector(p.Float(32), 4), words...), 0))
}

func (p *probe) sampleAt(image spirv.ID, lod float64, coordinate ...float64) {
	p.red(spirv.OpImageSampleExplicitLod, image, p.floats(coordinate...), spirv.ImageOperandsLod, p.floats(lod))
}

func TestEveryFormatIsReadAndWrittenAsTexelDoes(t *testing.T) {
	const texels = 16
	random := rand.New(rand.NewPCG(1, 1))
	for format := range texel.Formats() {
		t.Run(format.String(), func(t *testing.T) {
			p, size := newProbe(), format.Size()
			component := p.Float(32)
			if format.Numeric().IsInteger() {
				component = p.Int(max(32, int(format.Fields()[0].Bits)))
			}
			from := picture{Layout: texel.Layout{Format: format, Width: texels}, data: make([]byte, texels*size)}
			to := picture{Layout: from.Layout, data: make([]byte, texels*size)}
			kind := spirv.ImageType{Component: component, Dim: spirv.DimBuffer, Storage: true}
			source, target := p.f.Load(p.bind(kind, 0, from)), p.f.Load(p.bind(kind, 0, to))
			writable := format.Numeric() != texel.SharedExponent
			var want numbers
			for i := range texels {
				var rgba [4]float64
				for c := range rgba {
					rgba[c] = float64(float32(random.NormFloat64()))
					if format.Numeric().IsInteger() {
						rgba[c] = math.Round(math.Ldexp(rgba[c], random.IntN(20)))
					}
					if format.Numeric() == texel.UInt {
						rgba[c] = math.Abs(rgba[c])
					}
				}
				format.Pack(from.data[i*size:], rgba)
				unpacked := format.Unpack(from.data[i*size:])
				want = append(want, unpacked[:]...)
				p.out(p.f.Op(spirv.OpImageRead, p.Vector(component, 4), source, p.ints(float64(i))))
				if writable {
					p.f.Op(spirv.OpImageWrite, 0, target, p.ints(float64(i)), p.in(component, rgba[:]...))
				}
			}
			p.expect(t, 3e-7, 0, want...)
			// The product is rounded to float32 first, which moves the last of 24 bits.
			if writable && format.Fields()[0].Bits != 24 && !bytes.Equal(to.data, from.data) {
				t.Errorf("wrote\n%x, want\n%x", to.data, from.data)
			}
		})
	}
}

func TestCoordinatesOutsideAnImage(t *testing.T) {
	for _, robust := range []bool{false, true} {
		p := newProbe()
		p.robust = robust
		each := counting(texel.Layout{Format: texel.R32SFloat, Width: 3, Height: 2, Layers: 2, Samples: 2}, texel.Sampler{})
		before := bytes.Clone(each.data)
		image := p.f.Load(p.bind(spirv.ImageType{Component: p.Float(32), Dim: spirv.Dim2D, Arrayed: true, Multisampled: true, Storage: true}, 0, each))
		p.red(spirv.OpImageRead, image, p.ints(2, 1, 1), spirv.ImageOperandsSample, p.ints(1))
		for _, at := range [][4]float64{{3, 0, 0, 0}, {-1, 1, 0, 0}, {0, 2, 0, 0}, {0, 0, 2, 0}, {0, 0, 0, 2}} {
			p.red(spirv.OpImageRead, image, p.ints(at[:3]...), spirv.ImageOperandsSample, p.ints(at[3]))
			p.f.Emit(spirv.OpImageWrite, 0, uint32(image), uint32(p.ints(at[:3]...)), uint32(p.floats(-1)), uint32(spirv.ImageOperandsSample), uint32(p.ints(at[3])))
		}
		faults := 10
		if robust {
			faults = 0
		}
		if p.expect(t, 0, faults, 24, 0, 0, 0, 0, 0); !bytes.Equal(each.data, before) {
			t.Error("a write outside the image changed it")
		}
	}
}

func TestImageAtomics(t *testing.T) {
	p := newProbe()
	each := counting(texel.Layout{Format: texel.R32SInt, Width: 2, Height: 2}, texel.Sampler{})
	image := p.bind(spirv.ImageType{Component: p.Int(32), Dim: spirv.Dim2D, Storage: true}, 0, each)
	for _, at := range []numbers{{0, 1}, {2, 0}, {0, 1}} {
		pointer := p.f.Op(spirv.OpImageTexelPointer, p.Pointer(spirv.StorageClassImage, p.Int(32)), image, p.ints(at...), p.ConstInt(0))
		p.out(p.f.Op(spirv.OpAtomicIAdd, p.Int(32), pointer, p.ConstUint(uint32(spirv.ScopeDevice)), p.ConstUint(0), p.ConstInt(10)))
	}
	p.expect(t, 0, 1, 3, 0, 13)
}

func TestFetchAndQueries(t *testing.T) {
	p := newProbe()
	layout := texel.Layout{Format: texel.R16SFloat, Width: 5, Height: 2, Layers: 3, Levels: 3}
	kind := spirv.ImageType{Component: p.Float(32), Dim: spirv.Dim2D, Arrayed: true}
	image := p.f.Op(spirv.OpImage, p.Image(kind), p.texture(spirv.Dim2D, true, counting(layout, texel.Sampler{})))
	p.red(spirv.OpImageFetch, image, p.ints(0, 0, 2), spirv.ImageOperandsLod|spirv.ImageOperandsOffset, p.ints(1), p.ints(1, 0))
	p.red(spirv.OpImageFetch, image, p.ints(0, 0, 0), spirv.ImageOperandsLod, p.ints(3))
	p.out(p.f.Op(spirv.OpImageQuerySizeLod, p.Vector(p.Int(32), 3), image, p.ints(1)))
	p.out(p.f.Op(spirv.OpImageQueryLevels, p.Int(32), image))
	p.expect(t, 0, 1, 36, 0, 2, 1, 3, 3)
}

func TestAddressModes(t *testing.T) {
	for mode, want := range map[texel.AddressMode]numbers{
		texel.Repeat:            {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1},
		texel.MirroredRepeat:    {3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1},
		texel.ClampToEdge:       {1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3},
		texel.ClampToBorder:     {0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0},
		texel.MirrorClampToEdge: {3, 3, 2, 1, 1, 2, 3, 3, 3, 3, 3},
	} {
		p := newProbe()
		image := p.texture(spirv.Dim1D, false, counting(texel.Layout{Format: texel.R32SFloat, Width: 3}, texel.Sampler{Address: [3]texel.AddressMode{mode}}))
		for i := range want {
			p.sampleAt(image, 0, (float64(i-4)+0.5)/3)
		}
		for _, wild := range []float64{math.NaN(), math.Inf(1), -1e30} {
			p.f.Emit(spirv.OpImageSampleExplicitLod, p.Vector(p.Float(32), 4), uint32(image), uint32(p.floats(wild)), uint32(spirv.ImageOperandsLod), uint32(p.floats(wild)))
		}
		p.expect(t, 0, 0, want...)
	}
}

func TestLinearFiltering(t *testing.T) {
	p := newProbe()
	linear := texel.Sampler{Mag: texel.Linear, Address: [3]texel.AddressMode{texel.Repeat, texel.ClampToBorder}, Border: texel.FloatOpaqueWhite}
	volume := p.texture(spirv.Dim3D, false, counting(texel.Layout{Format: texel.R32SFloat, Width: 2, Height: 2, Depth: 2}, linear))
	p.sampleAt(volume, 0, 0.375, 0.5, 0.625)
	p.sampleAt(volume, 0, 0, 0.25, 0.25)
	p.sampleAt(volume, 0, 0.75, 1, 0.25)
	linear.Unnormalized = true
	flat := p.texture(spirv.Dim2D, true, counting(texel.Layout{Format: texel.R32SFloat, Width: 2, Height: 2, Layers: 3}, linear))
	p.sampleAt(flat, 0, 1, 0.5, 1.5)
	p.sampleAt(flat, 0, 1, 0.5, 9)
	p.expect(t, 0, 0, 1+0.25+2*0.5+4*0.75, 1.5, 2.5, 9.5, 9.5)
}

func TestLevelSelection(t *testing.T) {
	layout := texel.Layout{Format: texel.R32SFloat, Width: 4, Levels: 3} // 1 2 3 4, 5 6, 7
	for _, c := range []struct {
		sampler texel.Sampler
		want    numbers // at the levels -1, 0.5, 1.25 and 9, and with a gradient of 2 texels
	}{
		{texel.Sampler{}, numbers{2, 2, 2, 2, 2}},
		{texel.Sampler{MaxLod: texel.NoLodClamp}, numbers{2, 2, 5, 7, 5}},
		{texel.Sampler{MaxLod: texel.NoLodClamp, Mag: texel.Linear}, numbers{1.5, 2, 5, 7, 5}},
		{texel.Sampler{MaxLod: texel.NoLodClamp, Mip: texel.Linear}, numbers{2, 3.5, 5.5, 7, 5}},
		{texel.Sampler{MinLod: 0.5, MaxLod: 1.75, LodBias: 0.25, Mip: texel.Linear}, numbers{3.5, 4.25, 6, 6.5, 5.5}},
	} {
		p := newProbe()
		image := p.texture(spirv.Dim1D, false, counting(layout, c.sampler))
		for _, lod := range []float64{-1, 0.5, 1.25, 9} {
			p.sampleAt(image, lod, 0.25)
		}
		p.red(spirv.OpImageSampleProjExplicitLod, image, p.floats(0.5, 2), spirv.ImageOperandsGrad, p.floats(0.1), p.floats(-0.5))
		p.expect(t, 0, 0, c.want...)
	}
}

func TestImplicitLevels(t *testing.T) {
	layout := texel.Layout{Format: texel.R32SFloat, Width: 4, Levels: 3} // 1 2 3 4, 5 6, 7
	for _, c := range []struct {
		sampler texel.Sampler
		want    numbers // with a gradient of 2 texels, then biased by 1; the level and the level of detail
	}{
		{texel.Sampler{}, numbers{3, 3, 0, 1}},
		{texel.Sampler{MaxLod: texel.NoLodClamp}, numbers{6, 7, 1, 1}},
		{texel.Sampler{MaxLod: 1.5, LodBias: 0.75, Mip: texel.Linear}, numbers{6.5, 6.5, 1.5, 1.75}},
	} {
		p := newProbe()
		p.lanes = 4
		index := p.Variable(spirv.StorageClassInput, p.Uint(32), 0)
		p.Decorate(index, spirv.DecorationBuiltIn, uint32(spirv.BuiltInLocalInvocationIndex))
		column := p.f.Op(spirv.OpConvertUToF, p.Float(32), p.f.Op(spirv.OpBitwiseAnd, p.Uint(32), p.f.Load(index), p.ConstUint(1)))
		u, image := p.f.Op(spirv.OpFMul, p.Float(32), column, p.floats(0.5)), p.texture(spirv.Dim1D, false, counting(layout, c.sampler))
		p.red(spirv.OpImageSampleImplicitLod, image, u, 0)
		p.red(spirv.OpImageSampleImplicitLod, image, u, spirv.ImageOperandsBias, p.floats(1))
		p.out(p.f.Op(spirv.OpImageQueryLod, p.Vector(p.Float(32), 2), image, u))
		p.expect(t, 0, 0, c.want...)
	}
}

func TestGatherAndDepthCompare(t *testing.T) {
	for compare, want := range map[texel.CompareOp]numbers{
		texel.Never: {0, 0, 0, 0}, texel.Less: {1, 1, 0, 0}, texel.Equal: {0, 0, 1, 0}, texel.LessOrEqual: {1, 1, 1, 0},
		texel.Greater: {0, 0, 0, 1}, texel.NotEqual: {1, 1, 0, 1}, texel.GreaterOrEqual: {0, 0, 1, 1}, texel.Always: {1, 1, 1, 1},
	} {
		p := newProbe()
		vec4 := p.Vector(p.Float(32), 4)
		image := p.texture(spirv.Dim2D, false, counting(texel.Layout{Format: texel.D32SFloat, Width: 2, Height: 2}, texel.Sampler{Mag: texel.Linear, Compare: compare}))
		middle := p.floats(0.5, 0.5)
		p.out(p.f.Op(spirv.OpImageDrefGather, vec4, image, middle, p.floats(2)))
		p.out(p.f.Emit(spirv.OpImageSampleDrefExplicitLod, p.Float(32), uint32(image), uint32(middle), uint32(p.floats(2)), uint32(spirv.ImageOperandsLod), uint32(p.floats(0))))
		p.out(p.f.Op(spirv.OpImageGather, vec4, image, middle, p.ConstInt(0)))
		offsets := p.f.Op(spirv.OpCompositeConstruct, p.Array(p.Vector(p.Int(32), 2), p.ConstInt(4), 0), p.ints(0, 0), p.ints(1, 1), p.ints(-1, 0), p.ints(2, 1))
		p.out(p.f.Emit(spirv.OpImageGather, vec4, uint32(image), uint32(middle), uint32(p.ConstInt(0)), uint32(spirv.ImageOperandsOffsets), uint32(offsets)))
		p.expect(t, 0, 0, append(want, (want[0]+want[1]+want[2]+want[3])/4, 3, 4, 2, 1, 1, 4, 2, 3)...)
	}
}

// cubeTexel returns the value of the texel in a direction, in the second of two
// counting cubes of size 2, by the table of "Cube Map Face Selection".
func cubeTexel(x, y, z float64) float64 {
	for face, c := range [6][3]float64{{x, -z, -y}, {-x, z, -y}, {y, x, z}, {-y, x, -z}, {z, x, -y}, {-z, -x, -y}} {
		if c[0] == 1 {
			return float64(25+4*face) + math.Floor(c[1]+1) + 2*math.Floor(c[2]+1)
		}
	}
	return math.NaN()
}

func TestCubesAreSeamless(t *testing.T) {
	p := newProbe()
	image := p.texture(spirv.DimCube, true, counting(texel.Layout{Format: texel.R32SFloat, Width: 2, Height: 2, Layers: 12}, texel.Sampler{Mag: texel.Linear}))
	var want numbers
	// Every direction whose components are ±½ or ±1 is a texel's centre, or on an
	// edge or a corner, where it gives the mean of the texels that meet there.
	steps := [4]float64{-1, -0.5, 0.5, 1}
	for i := range 64 {
		r := [3]float64{steps[i&3], steps[i>>2&3], steps[i>>4]}
		var sum, count float64
		for axis := range r {
			if centre := [3]float64{math.Copysign(0.5, r[0]), math.Copysign(0.5, r[1]), math.Copysign(0.5, r[2])}; math.Abs(r[axis]) == 1 {
				centre[axis] = r[axis]
				sum, count = sum+cubeTexel(centre[0], centre[1], centre[2]), count+1
			}
		}
		if count > 0 {
			p.sampleAt(image, 0, 3*r[0], 3*r[1], 3*r[2], 1)
			want = append(want, sum/count)
		}
	}
	p.expect(t, 1e-6, 0, want...)
}

func TestDescriptorsOfAnArrayKeepTheirOwnState(t *testing.T) {
	narrow, wide := texel.Layout{Format: texel.R16SFloat, Width: 2}, texel.Layout{Format: texel.R32SFloat, Width: 4}
	pictures := []picture{counting(narrow, texel.Sampler{}), counting(wide, texel.Sampler{}), counting(wide, texel.Sampler{Mag: texel.Linear}), counting(narrow, texel.Sampler{Mag: texel.Linear})}
	for index, want := range []float64{2, 3, 2.5, 1.5} {
		p := newProbe()
		p.sampleAt(p.f.Load(p.bind(spirv.ImageType{Component: p.Float(32), Dim: spirv.Dim1D}, float64(index), pictures...)), 0, 0.5)
		p.expect(t, 0, 0, want)
	}
}

func TestFilteringNoImageIsAFault(t *testing.T) {
	each := counting(texel.Layout{Format: texel.R32SFloat, Width: 2}, texel.Sampler{Mag: texel.Linear})
	for index, want := range []float64{1.5, 0} {
		p := newProbe()
		p.sampleAt(p.f.Load(p.bind(spirv.ImageType{Component: p.Float(32), Dim: spirv.Dim1D}, float64(index), each)), 0, 1)
		p.expect(t, 0, index, want)
	}
}

func TestFormatMustSuitTheShader(t *testing.T) {
	p := newProbe()
	p.sampleAt(p.texture(spirv.Dim1D, false, counting(texel.Layout{Format: texel.R8UInt}, texel.Sampler{})), 0, 0)
	if _, err := p.run(); err == nil || !strings.Contains(err.Error(), "32-bit floats, which the bound format R8_UINT does not give") {
		t.Errorf("got %v", err)
	}
}
