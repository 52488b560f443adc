package data

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/base/texel"
)

func TestChannelsAreWhatUnpackGives(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for format := range texel.Formats() {
		p := flatPicture(format, 64, 1)
		texels, again := make([]byte, p.Size()), make([]byte, p.Size())
		random.Read(texels)
		for i := range p.tree().Scalars {
			s, want := p.get(texels, i), format.Unpack(p.texelWith(texels, i))[i%format.Channels()]
			got := s.float()
			if p.numeric == texel.SRGB && p.channelOf(i) < 3 {
				got = texel.DecodeSRGB(got)
			}
			if math.Abs(got-want) > 1e-6*math.Abs(want) || math.IsNaN(got) != math.IsNaN(want) {
				t.Fatalf("%s: scalar %d is %v, want %v", format, i, got, want)
			}
			if err := p.set(again, i, s); err != nil || p.get(again, i) != s && !math.IsNaN(got) {
				t.Fatalf("%s: scalar %d was set to %s and is %s, %v", format, i, s, p.get(again, i), err)
			}
		}
	}
}

func TestCodesOfThreeChannelsGetFullAlphaAndMips(t *testing.T) {
	rgb := mustBind(t, buffer(arrayOf(u8)), "iota:2x2x3")
	content, _ := written(t, rgb, "rgb.npy")
	set := mustBind(t, image2D(f32, 0), tempFile(t, "rgb.npy", content)+",mips=2")
	want := []byte{0, 1, 2, 255, 3, 4, 5, 255, 6, 7, 8, 255, 9, 10, 11, 255}
	got := set.values[0].Bytes
	if !bytes.HasPrefix(got, want) || got[16] < 4 || got[16] > 5 || got[19] != 255 {
		t.Errorf("got %v, want %v and their mean", got, want)
	}
}
