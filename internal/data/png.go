package data

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/texel"
)

// pixels is a decoded PNG. Grey and palette pixels are red, green, blue and alpha like any other.
type pixels struct {
	image.Image
	width, height int
	element       *lockstep.Type // u8 or u16
}

func decodePNG(file io.ReadSeeker, size int) (*pixels, error) {
	config, err := png.DecodeConfig(file)
	if err != nil {
		return nil, err
	}
	p := &pixels{width: config.Width, height: config.Height, element: lockstep.ScalarType(lockstep.KindUint, 1)}
	if _, palette := config.ColorModel.(color.Palette); !palette {
		if model := config.ColorModel; model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model {
			p.element.Size = 2
		}
	}
	const mostPixelsPerByte = mostInflation * 8 // a pixel takes at least a bit
	switch count := product([]int{p.width, p.height}); {
	case count*4*p.element.Size > limits.BufferBytes:
		return nil, diag.Errorf(diag.Limit, diag.Position{}, "%dx%d pixels are larger than the limit of %d bytes for one image", p.width, p.height, limits.BufferBytes)
	case count > size*mostPixelsPerByte:
		return nil, fmt.Errorf("the file is too short for %dx%d pixels", p.width, p.height)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	alloc.Expect(p.width * p.height * 4 * p.element.Size)
	p.Image, err = png.Decode(bufio.NewReader(file))
	return p, err
}

// rgba8 returns the pixels' bytes, if the decoder has left them as red, green, blue and alpha of 8 bits.
func (p *pixels) rgba8() []byte {
	switch m := p.Image.(type) {
	case *image.NRGBA:
		return m.Pix
	case *image.RGBA: // which is opaque
		return m.Pix
	}
	return nil
}

// codes returns pixel n as the file holds it, not multiplied by alpha.
func (p *pixels) codes(n int) [4]uint64 {
	if rgba := p.rgba8(); rgba != nil {
		c := rgba[4*n:][:4]
		return [4]uint64{uint64(c[0]), uint64(c[1]), uint64(c[2]), uint64(c[3])}
	}
	switch c := p.At(n%p.width, n/p.width).(type) {
	case color.NRGBA:
		return [4]uint64{uint64(c.R), uint64(c.G), uint64(c.B), uint64(c.A)}
	case color.NRGBA64:
		return [4]uint64{uint64(c.R), uint64(c.G), uint64(c.B), uint64(c.A)}
	default: // the decoder gives the other types only to opaque pixels
		r, g, b, a := c.RGBA()
		shift := 16 - 8*p.element.Size
		return [4]uint64{uint64(r >> shift), uint64(g >> shift), uint64(b >> shift), uint64(a >> shift)}
	}
}

// series gives the first channels of each pixel: fractions to floats, and codes
// to integers. Channels that are left out must say nothing.
func (p *pixels) series(channels int) *series {
	one := mask(p.element)
	var c [4]uint64
	n, channel := 0, channels
	return &series{count: p.width * p.height * channels, item: func(_ int, t *lockstep.Type) (scalar, error) {
		if channel++; channel >= channels {
			c, n, channel = p.codes(n), n+1, 0
		}
		switch {
		case channels < 4 && c[3] != one:
			return scalar{}, errors.New("the pixel is not opaque, and there is no channel for alpha")
		case channels < 3 && (c[0] != c[1] || c[0] != c[2]) && (channels == 1 || c[2] != 0):
			return scalar{}, fmt.Errorf("the pixel has a colour that %s cannot hold", plural(channels, "channel"))
		case t.Kind == lockstep.KindFloat:
			return nearest(t, float64(c[channel])/float64(one)), nil
		}
		return scalar{p.element, c[channel]}.to(t)
	}}
}

// readPNGImage takes the layers or slices of an image from top to bottom.
func (b *binder) readPNGImage() error {
	file, err := decodePNG(b.file, b.size)
	if err != nil {
		return err
	}
	e := b.extent(b.spec.size)
	if e.size == nil && axes(b.declared()) < 3 {
		e.size = []int{file.width, max(file.height/e.layers, 1)}[:axes(b.declared())]
	}
	p, err := b.allocateImage(e, b.format(4, file.element))
	if err != nil {
		return err
	}
	if width, height := p.frame(); width != file.width || height != file.height {
		return b.errorf("the file has %dx%d pixels, and a %s image takes %dx%d", file.width, file.height, p, width, height)
	}
	return b.fillFromPNG(p, file)
}

func (b *binder) fillFromPNG(p *picture, file *pixels) error {
	b.warnOfDepth(float64(mask(file.element)), p)
	declared := b.value.form
	b.value.form = p.asCodes(file.element)
	s := file.series(len(p.fields))
	if dense := b.value.form.dense(); dense != nil && dense.Kind != lockstep.KindFloat && len(p.fields) == 4 && file.rgba8() != nil {
		s.element, s.raw = file.element, bytes.NewReader(file.rgba8())
	}
	err := b.fill(s)
	b.value.form = declared
	p.reduce(b.value.Bytes)
	return err
}

// frame returns the size of the first level as one picture, with samples side
// by side, and slices and layers one below another.
func (p *picture) frame() (width, height int) {
	return int(p.Width * p.Samples), int(p.Height * p.Depth * p.Layers)
}

// flatPicture views a buffer's bytes as texels.
func flatPicture(format texel.Format, width, height int) *picture {
	return newPicture(texel.Layout{Format: format, Width: uint32(width), Height: uint32(height)}, lockstep.ImageType{Dim: lockstep.Dim2D})
}

// readPNGBlock gives a pixel to each element of an array, or, with a format,
// packs the pixels as that says.
func (b *binder) readPNGBlock(t *lockstep.Type) error {
	file, err := decodePNG(b.file, b.size)
	if err != nil {
		return err
	}
	if b.spec.format != 0 {
		p := flatPicture(b.spec.format, file.width, file.height)
		if err := b.allocateRaw(t, file.width*file.height*p.Format.Size()); err != nil {
			return err
		}
		b.value.frame = [2]int{file.width, file.height}
		return b.fillFromPNG(p, file)
	}
	array := unwrapped(t)
	if array.Kind != lockstep.KindArray || array.Elem.Scalars < 1 || array.Elem.Scalars > 4 {
		return b.errorf("a PNG fills only an array of one to four scalars a pixel").WithHelp("to pack the pixels as bytes, add ,format=rgba8")
	}
	s := file.series(array.Elem.Scalars)
	if s.shape = []int{file.height, file.width}; array.Elem.Scalars > 1 {
		s.shape = append(s.shape, array.Elem.Scalars)
	}
	err = b.fillBlock(t, s)
	if e, ok := errors.AsType[*diag.Error](err); ok && array.Elem.Scalars == 1 {
		return e.WithHelp("to pack a pixel into each 32 bits, add ,format=rgba8")
	}
	return err
}

// canvas is a value seen as pixels.
type canvas struct {
	*Value
	width, height, channels int
}

func (v *Value) canvas(sp *spec) (canvas, error) {
	c := canvas{Value: v}
	if p, ok := v.form.(*picture); ok {
		c.width, c.height = p.frame()
		c.channels = len(p.fields)
		return c, nil
	}
	if c.width, c.height = v.frame[0], v.frame[1]; len(sp.size) == 2 {
		c.width, c.height = sp.size[0], sp.size[1]
	}
	count := product([]int{c.width, c.height})
	switch scalars := v.form.tree().Scalars; {
	case count == 0:
		return c, usagef("%s is a buffer, with no width and height", v.Name).WithHelp("add ,size=WIDTHxHEIGHT after the file's name")
	case sp.format != 0 && count*sp.format.Size() == len(v.Bytes):
		c.Value, c.channels = &Value{Name: v.Name, Bytes: v.Bytes, form: flatPicture(sp.format, c.width, c.height)}, sp.format.Channels()
	case sp.format != 0:
		return c, usagef("%s has %d bytes, which are not %dx%d texels of %s", v.Name, len(v.Bytes), c.width, c.height, sp.format.Short())
	case scalars == 0 || scalars%count != 0 || scalars/count > 4:
		return c, usagef("%s has %s, which are not %dx%d pixels of one to four channels", v.Name, plural(scalars, "value"), c.width, c.height)
	default:
		c.channels = scalars / count
	}
	return c, nil
}

// depth returns the bits that a channel of the file needs. Wide integers get
// eight if that holds them all, or the picture would look black.
func (c canvas) depth() int {
	if p, ok := c.form.(*picture); ok && p.fields[0].Bits <= 16 {
		return (int(p.fields[0].Bits) + 7) / 8 * 8
	}
	for i := range c.width * c.height * c.channels {
		if s := c.at(i); s.typ.Kind == lockstep.KindFloat || s.bits > math.MaxUint8 {
			return 16
		}
	}
	return 8
}

// writePNG maps floats from 0 to 1 onto the codes, clamping others with a
// warning. Integers are codes already, and must fit.
func (v *Value) writePNG(w io.Writer, sp *spec, warn func(diag.Diagnostic)) error {
	c, err := v.canvas(sp)
	if err != nil {
		return err
	}
	code := lockstep.ScalarType(lockstep.KindUint, cmp.Or(sp.bits, c.depth())/8)
	if p, ok := c.form.(*picture); ok {
		c.Value = &Value{Name: c.Name, Bytes: c.Bytes, form: p.asCodes(code)}
	}
	img, pix, stride := newImage(image.Rect(0, 0, c.width, c.height), c.channels, code.Size)
	count := c.width * c.height * c.channels
	if dense := c.form.dense(); dense != nil && sameScalar(dense, code) && code.Size == 1 && stride == c.channels {
		copy(pix, c.Bytes[:count])
		return png.Encode(w, img)
	}
	clamped, first := 0, 0
	for i := range count {
		s := c.at(i)
		if x := s.float(); s.typ.Kind == lockstep.KindFloat {
			if !(x >= 0 && x <= 1) {
				if clamped++; clamped == 1 {
					first = i
				}
			}
			if math.IsNaN(x) {
				x = 0
			}
			s = ofFloat(math.RoundToEven(min(max(x, 0), 1) * float64(mask(code))))
		}
		if s, err = s.to(code); err != nil {
			return usagef("%s: %v", c.path(i), err).WithHelp("a PNG has 8 or 16 bits a channel; for pixels packed in a buffer, add ,format=rgba8")
		}
		at := (i/c.channels*stride + i%c.channels) * code.Size
		pix[at], pix[at+code.Size-1] = byte(s.bits>>8), byte(s.bits)
	}
	if clamped > 0 {
		warn(warningf(sp.file, "%s outside 0 to 1 clamped, from %s = %s on", plural(clamped, "value"), c.path(first), c.at(first)))
	}
	return png.Encode(w, img)
}

// newImage returns an opaque black image, its bytes, and the channels that it keeps for a pixel.
func newImage(bounds image.Rectangle, channels, size int) (img image.Image, pix []byte, stride int) {
	switch {
	case channels == 1 && size == 1:
		grey := image.NewGray(bounds)
		return grey, grey.Pix, 1
	case channels == 1:
		grey := image.NewGray16(bounds)
		return grey, grey.Pix, 1
	case size == 1:
		colour := image.NewNRGBA(bounds)
		img, pix = colour, colour.Pix
	default:
		colour := image.NewNRGBA64(bounds)
		img, pix = colour, colour.Pix
	}
	for alpha := 3 * size; alpha < len(pix); alpha += 4 * size {
		pix[alpha], pix[alpha+size-1] = 0xff, 0xff
	}
	return img, pix, 4
}
