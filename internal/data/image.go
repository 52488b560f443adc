package data

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/texel"
)

func facesOf(t lockstep.ImageType) int {
	if t.Dim == lockstep.DimCube {
		return 6
	}
	return 1
}

func (b *binder) declared() lockstep.ImageType { return b.value.resource.Image }

func (b *binder) newSampler() *lockstep.Sampler {
	s := *cmp.Or(b.spec.sampler, defaultSampler())
	s.Compare = s.Compare || b.value.resource.Compared
	if t := b.declared(); t.Sampled != nil && t.Sampled.Kind != lockstep.KindFloat {
		s.Border++ // each integer border follows its float twin
	}
	return &s
}

func (b *binder) bindImage() error {
	switch sp := b.spec; {
	case sp.generator != "":
		p, err := b.allocateImage(b.extent(sp.size), b.format(4, nil))
		if err != nil {
			return err
		}
		return b.generate(p.Texels() * len(p.fields))
	case sp.extension() == ".bin":
		return b.readRawImage()
	case sp.extension() == ".png":
		return b.readPNGImage()
	}
	s, err := b.readSeries(nil)
	if err != nil {
		return err
	}
	return b.fillImage(s)
}

// format picks the image's format: the option's, the shader's, or one that
// holds a file's channels and elements. Three channels become four, since few
// devices have the others.
func (b *binder) format(channels int, element *lockstep.Type) texel.Format {
	t := b.declared()
	if chosen := cmp.Or(b.spec.format, texel.Format(t.Format)); chosen != 0 {
		return chosen
	}
	switch {
	case (t.Depth || b.value.resource.Compared) && t.Sampled.Kind == lockstep.KindFloat:
		return texel.D32SFloat
	case t.Sampled.Size == 8:
		channels = 1
	case channels > 2:
		channels = 4
	}
	numeric, bits := texel.SFloat, 8*max(t.Sampled.Size, 4)
	narrow := element != nil && element.Size <= 2 && t.Sampled.Size < 8
	switch {
	case t.Sampled.Kind == lockstep.KindInt:
		numeric = texel.SInt
	case t.Sampled.Kind == lockstep.KindUint:
		numeric = texel.UInt
	case narrow && element.Kind == lockstep.KindUint:
		numeric, bits = texel.UNorm, 8*element.Size
	}
	if narrow && element.Kind == t.Sampled.Kind {
		bits = 8 * element.Size
	}
	for f := range texel.Formats() {
		if f.Numeric() == numeric && f.Channels() == channels && f.Size()*8 == bits*channels && int(f.Fields()[0].Bits) == bits {
			return f
		}
	}
	return 0
}

// extent is the size of an image before it is checked.
type extent struct {
	size            []int // width, height and depth, as many as were given
	layers, samples int   // a cube's faces count as layers
}

// extent applies the options to a size. The option layers= counts whole cubes.
func (b *binder) extent(size []int) extent {
	e := extent{size, max(b.spec.layers, 1) * facesOf(b.declared()), b.spec.samples}
	if b.declared().Multisampled {
		e.samples = cmp.Or(e.samples, autoSamples)
	}
	return e
}

func (b *binder) allocateImage(e extent, format texel.Format) (*picture, error) {
	t := b.declared()
	example := joinSizes([]int{64, 64, 64}[:axes(t)])
	switch {
	case e.size == nil && b.spec.generator != "":
		return nil, b.errorf("it needs a size").WithHelp("write %s:%s or the like", b.spec.generatorText(), example)
	case e.size == nil:
		return nil, b.errorf("the data does not tell the image's size").WithHelp("add ,size=%s or the like", example)
	case len(e.size) != axes(t) || slices.Contains(e.size, 0) || e.layers == 0:
		return nil, b.errorf("a %s image needs a size such as %s, not %s", t.Dim, example, joinSizes(e.size))
	case b.spec.layers > 1 && !t.Arrayed || e.samples > 1 && !t.Multisampled || b.spec.levels > 1 && t.Dim == lockstep.DimBuffer:
		return nil, b.errorf("the shader's image type has no room for these layers, samples or mips")
	case t.Format != 0 && format != texel.Format(t.Format):
		return nil, b.errorf("the shader declares the format %s, not %s", t.Format.Short(), format.Short())
	case !format.Valid():
		return nil, b.errorf("no format holds its %s", t.Sampled)
	}
	if product([]int{product(e.size), e.layers, max(e.samples, 1), format.Size()}) > limits.BufferBytes {
		return nil, b.limitf("it would be larger than the limit of %d bytes for one image", limits.BufferBytes)
	}
	size := append(slices.Clone(e.size), 1, 1)
	l := texel.Layout{
		Format: format, Width: uint32(size[0]), Height: uint32(size[1]), Depth: uint32(size[2]),
		Layers: uint32(e.layers), Levels: uint32(min(b.spec.levels, math.MaxUint32)), Samples: uint32(e.samples),
	}
	if err := l.Validate(); err != nil {
		return nil, err
	}
	p := newPicture(l, t)
	return p, b.allocate(p, p.Size())
}

// lineExtent gives a one-dimensional image the width that its texels fill.
func (b *binder) lineExtent(texels int) extent {
	e := b.extent(b.spec.size)
	if e.size == nil && axes(b.declared()) == 1 {
		e.size = []int{max(texels/e.layers, 1)}
	}
	return e
}

func (b *binder) readRawImage() error {
	format := b.format(4, nil)
	p, err := b.allocateImage(b.lineExtent(b.size/texelSize(format)), format)
	if err != nil {
		return err
	}
	if b.size != p.Size() {
		return b.errorf("the file has %d bytes, and a %s image has %d", b.size, p, p.Size())
	}
	_, err = io.ReadFull(b.file, b.value.Bytes)
	return err
}

// texelSize leaves an invalid format for allocateImage to refuse.
func texelSize(f texel.Format) int {
	if !f.Valid() {
		return 1
	}
	return f.Size()
}

// measure finds an image's extent and the channels of each texel in its data.
func (b *binder) measure(s *series) (extent, int, error) {
	t, channels := b.declared(), 4
	if format := b.format(4, nil); format.Valid() {
		channels = format.Channels()
	}
	rank := axes(t)
	for _, extra := range []bool{isLayered(t), t.Multisampled} {
		if extra {
			rank++
		}
	}
	shape := s.shape
	isTable := b.spec.isTable()
	switch {
	case b.spec.size != nil && len(shape) != rank+1 || shape == nil || isTable && rank != 2:
		return b.lineExtent(s.count / channels), channels, nil
	case isTable && shape[1]%channels != 0:
		return extent{}, 0, fmt.Errorf("rows of %d values are not whole texels of %d channels", shape[1], channels)
	case isTable:
		shape = []int{shape[0], shape[1] / channels}
	case len(shape) == rank:
		channels = 1
	case len(shape) == rank+1 && shape[rank] >= 1 && shape[rank] <= 4:
		shape, channels = shape[:rank], shape[rank]
	default:
		return extent{}, 0, fmt.Errorf("data of shape %v is not %s and up to 4 channels, as this image needs", shape, plural(rank, "size"))
	}
	e := extent{layers: 1}
	if isLayered(t) {
		e.layers, shape = shape[0], shape[1:]
	}
	if t.Multisampled {
		e.samples = shape[len(shape)-1]
	}
	e.size = slices.Clone(shape[:axes(t)])
	slices.Reverse(e.size)
	if b.spec.size != nil && !slices.Equal(b.spec.size, e.size) {
		return e, 0, fmt.Errorf("the data has the size %s, not %s", joinSizes(e.size), joinSizes(b.spec.size))
	}
	return e, channels, nil
}

// fillImage takes either the first level, and makes the others of it, or all.
func (b *binder) fillImage(s *series) error {
	e, channels, err := b.measure(s)
	if err != nil {
		return err
	}
	p, err := b.allocateImage(e, b.format(channels, s.element))
	if err != nil {
		return err
	}
	one := ofUint(1)
	if p.isNormalized() && s.element != nil && s.element.Kind != lockstep.KindFloat && s.element.Size <= 2 {
		defer func() { b.value.form = p }()
		if b.value.form = p.asCodes(s.element); b.value.form == form(p) {
			s = b.fromCodes(s, p)
		} else {
			one = ofUint(mask(s.element))
		}
	}
	if channels == 3 && len(p.fields) == 4 {
		s = withAlpha(s, one)
	} else if channels != len(p.fields) {
		return b.errorf("the data has %s, and %s has %d", plural(channels, "channel"), p.Format.Short(), len(p.fields))
	}
	first := p.tree().Scalars
	if s.count != first && s.count != p.Texels()*len(p.fields) {
		return b.errorf("the data has %s, and a %s image takes %d", plural(s.count, "value"), p, first)
	}
	if err := b.fill(s); err != nil {
		return err
	}
	if s.count == first {
		p.reduce(b.value.Bytes)
	}
	return nil
}

// fromCodes reads 8- and 16-bit integers as the fractions that they stand for.
func (b *binder) fromCodes(s *series, p *picture) *series {
	one := float64(mask(s.element))
	if s.element.Kind == lockstep.KindInt {
		one = math.Floor(one / 2)
	}
	b.warnOfDepth(one, p)
	return &series{count: s.count, item: func(i int, t *lockstep.Type) (scalar, error) {
		code, err := s.item(i, s.element)
		return nearest(t, max(code.float()/one, -1)), err
	}}
}

func (b *binder) warnOfDepth(one float64, p *picture) {
	if p.isNormalized() && one > p.one(0) {
		b.warnf("%s: the file has more bits than %s, and is rounded", b.value.Name, p.Format.Short())
	}
}

// withAlpha adds a fourth channel of one, which is what a shader reads where there is none.
func withAlpha(rgb *series, one scalar) *series {
	return &series{count: rgb.count / 3 * 4, line: rgb.line, item: func(i int, t *lockstep.Type) (scalar, error) {
		if i%4 == 3 {
			return one.to(t)
		}
		return rgb.item(i/4*3+i%4, t)
	}}
}
