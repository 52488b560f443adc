package lockstep

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/base/texel"
)

// Image is texels in the caller's bytes or in Memory. Whether it is 1D, 2D, 3D, a cube or an
// array is the shader's to say. Sizes and counts of zero mean one.
type Image struct {
	Format               Format
	Width, Height, Depth int
	Layers               int // six for each cube
	Levels               int
	Samples              int
	// RowPitch is the bytes from one row to the next, and SlicePitch those from one
	// slice or layer to the next. Zero means no padding. Only an image of one level
	// can have any, in whole texels and whole rows.
	RowPitch, SlicePitch int
	// Data holds the texels. From the slowest index to the fastest: level, layer,
	// z, y, x, sample.
	Data []byte
	// Memory, if set, holds them in its place, from Offset on.
	Memory Memory
	Offset int
}

// View is the part of an Image that a binding shows, and how it is read.
type View struct {
	// Format reads the bits as another format with texels of the same size. Zero is the image's own.
	Format Format
	// Counts of zero reach to the end.
	BaseLevel, Levels int
	BaseLayer, Layers int
	// Swizzle says where red, green, blue and alpha come from, for all but stores.
	Swizzle [4]Swizzle
}

// Swizzle is a VkComponentSwizzle.
type Swizzle uint8

// The swizzles.
const (
	SwizzleIdentity Swizzle = iota
	SwizzleZero
	SwizzleOne
	SwizzleR
	SwizzleG
	SwizzleB
	SwizzleA
)

func (v *View) swizzle() (swizzle [4]texel.Swizzle) {
	for c, s := range v.Swizzle {
		swizzle[c] = texel.Swizzle(s)
	}
	return swizzle
}

// Size returns the length that Data must have, or why no such image can exist.
func (m *Image) Size() (_ int, err error) {
	defer export(&err)
	whole, err := m.check(&View{})
	if err != nil {
		return 0, err
	}
	_, size := whole.Bounds()
	return size, nil
}

// check returns the view, or why it or the image cannot exist.
func (m *Image) check(v *View) (view texel.View, err error) {
	for _, n := range [...]int{m.Width, m.Height, m.Depth, m.Layers, m.Levels, m.Samples, m.RowPitch, m.SlicePitch, v.BaseLevel, v.Levels, v.BaseLayer, v.Layers} {
		if n < 0 || n > texel.MaxSize {
			return view, usagef("an image cannot have a size or count of %d", n)
		}
	}
	for _, f := range [...]Format{m.Format, cmp.Or(v.Format, m.Format)} {
		switch {
		case !f.Valid():
			return view, usagef("the image format %s is not supported", f)
		case f.Size() != m.Format.Size():
			return view, usagef("an image of the format %s cannot be viewed as %s, whose texels have another size", m.Format, f)
		}
	}
	switch texelBytes, rowBytes := m.pitches(); {
	case slices.Max(v.Swizzle[:]) > SwizzleA:
		return view, usagef("the view has a swizzle that does not exist")
	case m.RowPitch%texelBytes != 0 || m.SlicePitch%rowBytes != 0:
		return view, usagef("the pitches of an image must be whole texels and whole rows")
	}
	view = m.view(v)
	if err := view.Validate(); err != nil {
		return view, usagef("%v", err)
	}
	return view, nil
}

// pitches returns the bytes from one texel to the next, and from one row to the next.
func (m *Image) pitches() (texelBytes, rowBytes int) {
	texelBytes = m.Format.Size() * max(m.Samples, 1)
	return texelBytes, cmp.Or(m.RowPitch, texelBytes*max(m.Width, 1))
}

func (m *Image) view(v *View) texel.View {
	texelBytes, rowBytes := m.pitches()
	return texel.View{
		Image: texel.Layout{
			Format: texel.Format(cmp.Or(v.Format, m.Format)), Width: uint32(m.Width), Height: uint32(m.Height), Depth: uint32(m.Depth),
			Layers: uint32(m.Layers), Levels: uint32(m.Levels), Samples: uint32(m.Samples),
		}.Normalized(),
		RowLength: uint32(m.RowPitch / texelBytes), ImageHeight: uint32(m.SlicePitch / rowBytes),
		BaseLevel: uint32(v.BaseLevel), Levels: uint32(v.Levels), BaseLayer: uint32(v.BaseLayer), Layers: uint32(v.Layers),
	}
}

// shapeThrough returns what a shader sees of the image, which must have all the bytes that it needs.
func (m *Image) shapeThrough(v *View) (shape texel.Layout, err error) {
	view, err := m.check(v)
	if err != nil {
		return shape, err
	}
	whole := m.view(&View{})
	switch _, size := whole.Bounds(); {
	case m.Memory != nil:
		err = checkRange(m.Memory, m.Offset, size)
	case len(m.Data) < size:
		err = usagef("the image needs %d bytes, and has %d", size, len(m.Data))
	}
	return view.Shape(), err
}
