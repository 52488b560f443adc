package texel

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNamesLeadBackToTheirFormats(t *testing.T) {
	for f := range Formats() {
		for _, name := range []string{f.Short(), f.String(), "VK_FORMAT_" + f.String()} {
			if got, _ := ParseFormat(name); got != f {
				t.Errorf("ParseFormat(%q) = %v, want %v", name, got, f)
			}
		}
	}
	for imageFormat := uint32(1); imageFormat <= 41; imageFormat++ {
		if !FromSPIRV(imageFormat).Valid() {
			t.Errorf("SPIR-V's image format %d has no format", imageFormat)
		}
	}
	if f, ok := ParseFormat(""); ok {
		t.Errorf("the empty name is %v", f)
	}
}

func TestPack(t *testing.T) {
	for _, c := range []struct {
		format Format
		rgba   [4]float64
		want   string
	}{
		{R8G8B8A8UNorm, [4]float64{0.2, -1, math.NaN(), 7}, "\x33\x00\x00\xff"},
		{B8G8R8A8SRGB, [4]float64{1, 0.5, 0, 0.2}, "\x00\xbc\xff\x33"},
		{R8G8SNorm, [4]float64{-2, 1}, "\x81\x7f"},
		{R16G16SInt, [4]float64{-1e9, -2}, "\x00\x80\xfe\xff"},
		{R5G6B5UNormPack16, [4]float64{1, 0, 0}, "\x00\xf8"},
		{A2B10G10R10UIntPack32, [4]float64{1, 2, 3, 9}, "\x01\x08\x30\xc0"},
		{B10G11R11UFloatPack32, [4]float64{1, -1, 1e9}, "\xc0\x03\xc0\xf7"},
		{E5B9G9R9UFloatPack32, [4]float64{1, 0.5, 0}, "\x00\x01\x01\x80"},
		{R16SFloat, [4]float64{-2}, "\x00\xc0"},
		{X8D24UNormPack32, [4]float64{1}, "\xff\xff\xff\x00"},
	} {
		got := make([]byte, c.format.Size())
		if c.format.Pack(got, c.rgba); string(got) != c.want {
			t.Errorf("%v of %v is %x, want %x", c.format, c.rgba, got, c.want)
		}
	}
}

func TestUnpackedValuesSurvivePacking(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for f := range Formats() {
		texel := make([]byte, f.Size())
		for range 200 {
			random.Read(texel)
			want := f.Unpack(texel)
			f.Pack(texel, want)
			for c, got := range f.Unpack(texel) {
				if got != want[c] && !(math.IsNaN(got) && math.IsNaN(want[c])) {
					t.Fatalf("%v: %v became %v", f, want[c], got)
				}
			}
		}
	}
}

func TestLayout(t *testing.T) {
	l := Layout{Format: R16UInt, Width: 5, Height: 2, Layers: 3, Levels: 3}
	if got, want := l.Size(), 2*3*(10+2+1); got != want {
		t.Errorf("size is %d, want %d", got, want)
	}
	if got, want := l.Offset(Place{X: 1, Layer: 2, Level: 1}), 2*(30+2*2+1); got != want {
		t.Errorf("offset is %d, want %d", got, want)
	}
	if got, want := l.FromLevel(1).Size(), l.Size()-l.LevelOffset(1); got != want {
		t.Errorf("the view has %d bytes, want %d", got, want)
	}
}

func TestParamsFindEveryTexelOfAView(t *testing.T) {
	levels := Layout{Format: R16UInt, Width: 5, Height: 2, Layers: 3, Levels: 3}.Normalized()
	volume := Layout{Format: R8UInt, Width: 3, Height: 2, Depth: 2}.Normalized()
	for _, v := range []View{
		{Image: levels},
		{Image: levels, BaseLevel: 1, BaseLayer: 1, Layers: 1},
		{Image: volume, RowLength: 8, ImageHeight: 3},
	} {
		var p Params
		p.SetView(&v)
		start, end := v.Bounds()
		shape, reached := v.Shape(), 0
		for level := range shape.Levels {
			e := shape.Extent(level)
			for i := range e[0] * e[1] * e[2] * shape.Layers {
				want := Place{X: i % e[0], Y: i / e[0] % e[1], Z: i / e[0] / e[1] % e[2], Layer: i / e[0] / e[1] / e[2], Level: level}
				whole := want
				whole.Layer, whole.Level = want.Layer+v.BaseLayer, level+v.BaseLevel
				offset := v.padded().Offset(whole)
				if got := p.Locate(uint32(offset - start)); got != want {
					t.Fatalf("%+v: byte %d is in %+v, want %+v", v, offset, got, want)
				}
				reached = max(reached, offset+shape.Format.Size())
			}
		}
		if reached != end {
			t.Errorf("%+v ends at %d, want %d", v, end, reached)
		}
	}
}

func TestValidate(t *testing.T) {
	for want, l := range map[string]Layout{
		"not supported":        {Format: 131},
		"at most 3 mip levels": {Format: R8UNorm, Width: 7, Levels: 4},
		"power of two":         {Format: R8UNorm, Samples: 3},
		"only one mip level":   {Format: R8UNorm, Width: 2, Levels: 2, Samples: 2},
		"larger than":          {Format: R8UNorm, Width: 1 << 31, Height: 1 << 31, Depth: 1 << 31},
	} {
		if err := l.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", l, err, want)
		}
	}
}
