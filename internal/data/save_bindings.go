package data

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
)

// bufferOf returns the bytes of a binding that holds a buffer.
func bufferOf(b *lockstep.Binding) []byte {
	if b.Memory == nil {
		return b.Buffer
	}
	return b.Memory.Bytes()[b.Offset:][:b.Len()]
}

// image saves what a view shows, as an image of its own.
func (s *saver) image(id string, r *lockstep.Resource, b *lockstep.Binding) {
	shape, texels := viewed(b.Image, &b.View)
	options := imageOptions(r.Image, shape)
	if r.Kind.HasSampler() && b.Sampler != nil {
		options += "," + s.samplerWords(id, b.Sampler)
	}
	for channel, from := range b.View.Swizzle {
		if from != lockstep.SwizzleIdentity && from != lockstep.SwizzleR+lockstep.Swizzle(channel) {
			s.caveatf("%s had a swizzle", id)
			break
		}
	}
	s.buffer(id, id, texels, r.Writable, options)
}

// viewed returns the texels of a view with no padding, in place if they lie so.
func viewed(m *lockstep.Image, v *lockstep.View) (texel.Layout, []byte) {
	whole := texel.Layout{
		Format: texel.Format(cmp.Or(v.Format, m.Format)), Width: uint32(m.Width), Height: uint32(m.Height), Depth: uint32(m.Depth),
		Layers: uint32(m.Layers), Levels: uint32(m.Levels), Samples: uint32(m.Samples),
	}.Normalized()
	view := texel.View{Image: whole, BaseLevel: uint32(v.BaseLevel), Levels: uint32(v.Levels), BaseLayer: uint32(v.BaseLayer), Layers: uint32(v.Layers)}
	shape, memory := view.Shape(), m.Data
	if m.Memory != nil {
		memory = m.Memory.Bytes()[m.Offset:]
	}
	padded, texelBytes := whole, whole.Format.Size()*int(whole.Samples)
	padded.Width = cmp.Or(uint32(m.RowPitch/texelBytes), whole.Width)
	padded.Height = cmp.Or(uint32(m.SlicePitch/(texelBytes*int(padded.Width))), whole.Height)
	if start, end := view.Bounds(); padded == whole && end-start == shape.Size() {
		return shape, memory[start:end]
	}
	packed := make([]byte, 0, shape.Size())
	for level := range shape.Levels {
		e := shape.Extent(level)
		for row := range shape.Layers * e[2] * e[1] {
			at := texel.Place{Level: view.BaseLevel + level, Layer: view.BaseLayer + row/e[1]/e[2], Z: row / e[1] % e[2], Y: row % e[1]}
			packed = append(packed, memory[padded.Offset(at):][:int(e[0])*texelBytes]...)
		}
	}
	return shape, packed
}

func imageOptions(t lockstep.ImageType, l texel.Layout) string {
	size := []int{int(l.Width), int(l.Height), int(l.Depth)}[:axes(t)]
	options := fmt.Sprintf(",format=%s,size=%s", l.Format.Short(), joinSizes(size))
	if layers := int(l.Layers) / facesOf(t); layers > 1 {
		options += fmt.Sprint(",layers=", layers)
	}
	if l.Levels > 1 {
		options += fmt.Sprint(",mips=", l.Levels)
	}
	if t.Multisampled {
		options += fmt.Sprint(",samples=", l.Samples)
	}
	return options
}

func (s *saver) samplerWords(id string, sampler *lockstep.Sampler) string {
	words := []string{filterNames[sampler.MagFilter]}
	if sampler.MipFilter != sampler.MagFilter {
		words = append(words, "mip="+filterNames[sampler.MipFilter])
	}
	for axis, mode := range sampler.Address {
		words = append(words, fmt.Sprintf("%c=%s", 'u'+axis, addressNames[mode]))
	}
	if slices.Contains(sampler.Address[:], lockstep.ClampToBorder) {
		words = append(words, "border="+borderNames[sampler.Border/2])
	}
	if sampler.Compare {
		words = append(words, "compare="+compareNames[sampler.CompareOp])
	}
	if sampler.Unnormalized {
		words = append(words, "unnormalized")
	}
	if sampler.MinFilter != sampler.MagFilter || sampler.LODBias != 0 || sampler.MinLOD != 0 {
		s.caveatf("the sampler of %s had a minification filter, a bias or a least level of its own", id)
	}
	return strings.Join(words, ",")
}
