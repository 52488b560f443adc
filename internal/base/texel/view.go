package texel

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unsafe"
)

// View is the part of an image that a descriptor shows.
type View struct {
	Image Layout // normalised, with the format that the view reads it in

	// An image of one level may be padded: RowLength texels from one row to the
	// next, and ImageHeight rows from one slice or layer to the next. Zero is none.
	RowLength, ImageHeight uint32

	// Counts of zero reach to the end.
	BaseLevel, Levels uint32
	BaseLayer, Layers uint32
}

// padded returns the layout whose texels lie where the image's do.
func (v *View) padded() Layout {
	l := v.Image
	l.Width, l.Height = cmp.Or(v.RowLength, l.Width), cmp.Or(v.ImageHeight, l.Height)
	return l
}

// Validate says why no such view can exist. The other methods need a valid one.
func (v *View) Validate() error {
	l := v.Image
	if err := l.Validate(); err != nil {
		return err
	}
	switch padded := v.padded(); {
	case v.BaseLevel >= l.Levels || v.Levels > l.Levels-v.BaseLevel:
		return fmt.Errorf("the view is not within the image's %d mip levels", l.Levels)
	case v.BaseLayer >= l.Layers || v.Layers > l.Layers-v.BaseLayer:
		return fmt.Errorf("the view is not within the image's %d layers", l.Layers)
	case padded == l:
		return nil
	case padded.Width < l.Width || padded.Height < l.Height:
		return errors.New("a pitch of the image is less than what it spans")
	case l.Levels > 1:
		return errors.New("an image with pitches has only one mip level")
	default:
		return padded.Validate()
	}
}

// Shape returns the sizes and counts that a shader sees.
func (v *View) Shape() Layout {
	l := v.Image.FromLevel(v.BaseLevel)
	l.Levels, l.Layers = cmp.Or(v.Levels, l.Levels), cmp.Or(v.Layers, l.Layers-v.BaseLayer)
	return l
}

// Bounds returns the bytes of the image from the view's first texel to the end of its last.
func (v *View) Bounds() (start, end int) {
	padded, shape := v.padded(), v.Shape()
	e := shape.Extent(shape.Levels - 1)
	last := Place{X: e[0] - 1, Y: e[1] - 1, Z: e[2] - 1, Layer: v.BaseLayer + shape.Layers - 1, Level: v.BaseLevel + shape.Levels - 1, Sample: shape.Samples - 1}
	return padded.Offset(Place{Layer: v.BaseLayer, Level: v.BaseLevel}), padded.Offset(last) + shape.Format.Size()
}

// Swizzle is a VkComponentSwizzle: where one channel of a view comes from.
type Swizzle uint8

// The swizzles.
const (
	Identity Swizzle = iota
	Zero
	One
	Red // the others follow
	Green
	Blue
	Alpha
)

// Decoding is how a view turns bits into channels. Kernels are specialised on it.
type Decoding struct {
	Format  Format
	Swizzle [4]Swizzle
}

// Param is the index of a word of Params.
type Param uint32

// The parameters.
const (
	ParamWidth Param = iota
	ParamHeight
	ParamDepth
	ParamLayers
	ParamLevels
	ParamSamples
	ParamRowLength
	ParamImageHeight
	ParamTexelSize
	ParamDecoding // the index of its Decoding among those that the kernel has code for
	ParamSampler  // likewise, of its SamplerClass
	ParamLodBias  // this and the next two are floats
	ParamMinLod
	ParamMaxLod
	ParamLevelStart // the first of MaxLevels: the number of texels from the start of level 0 to that of each
)

// Params is what compiled code reads of a descriptor, so that one kernel serves
// every size. The zero value describes an image with no texels.
type Params [ParamLevelStart + MaxLevels]uint32

// ParamsSize is the number of bytes in Params.
const ParamsSize = uint32(unsafe.Sizeof(Params{}))

// ParamBytes returns the memory of the parameters of an array of descriptors.
func ParamBytes(params []Params) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(params))), len(params)*int(ParamsSize))
}

// ParamsOf is the inverse of ParamBytes.
func ParamsOf(bytes []byte) []Params {
	return unsafe.Slice((*Params)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(ParamsSize))
}

// SetView describes the bytes that v.Bounds gives.
func (p *Params) SetView(v *View) {
	padded, l := v.padded(), v.Shape()
	pitch, size := padded.Extent(v.BaseLevel), l.Format.Size()
	copy(p[:], []uint32{l.Width, l.Height, l.Depth, l.Layers, l.Levels, l.Samples, pitch[0], pitch[1], uint32(size)})
	start := padded.Offset(Place{Layer: v.BaseLayer, Level: v.BaseLevel})
	for level := uint32(1); level < l.Levels; level++ {
		p[ParamLevelStart+Param(level)] = uint32((padded.Offset(Place{Layer: v.BaseLayer, Level: v.BaseLevel + level}) - start) / size)
	}
}

// SetSampler describes what the sampler's class leaves open.
func (p *Params) SetSampler(s *Sampler) {
	p[ParamLodBias], p[ParamMinLod], p[ParamMaxLod] = math.Float32bits(s.LodBias), math.Float32bits(s.MinLod), math.Float32bits(s.MaxLod)
}

// Locate returns the texel that holds a byte of the view, which has texels.
func (p *Params) Locate(address uint32) (at Place) {
	index := address / p[ParamTexelSize]
	for at.Level+1 < p[ParamLevels] && index >= p[ParamLevelStart+Param(at.Level+1)] {
		at.Level++
	}
	index -= p[ParamLevelStart+Param(at.Level)]
	take := func(count uint32) (digit uint32) {
		digit, index = index%count, index/count
		return digit
	}
	extent := Layout{Width: p[ParamRowLength], Height: p[ParamImageHeight], Depth: p[ParamDepth]}.Extent(at.Level)
	at.Sample, at.X, at.Y, at.Z = take(p[ParamSamples]), take(extent[0]), take(extent[1]), take(extent[2])
	at.Layer = index
	return at
}
