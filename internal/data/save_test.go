package data

import (
	"bytes"
	"encoding/binary"
	"os"
	"reflect"
	"testing"

	"github.com/lockstep/lockstep"
)

// restore binds what was saved.
func restore(t *testing.T, saved *Saved, needs *lockstep.Interface) *lockstep.Dispatch {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range saved.Files {
		if err := os.WriteFile(name, content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var request Request
	for _, flag := range saved.Flags {
		switch flag[0] {
		case "--bind":
			request.Binds = append(request.Binds, flag[1])
		case "--push":
			request.Push = flag[1]
		case "--auto":
			request.Auto = true
		}
	}
	set, err := Bind(request, needs)
	if err != nil {
		t.Fatalf("%v: %v", saved.Flags, err)
	}
	return set.Dispatch([3]uint32{})
}

func at(binding uint32, r lockstep.Resource) lockstep.Resource {
	r.Binding = binding
	return r
}

func TestSavedInputsAreBoundAgain(t *testing.T) {
	cubes := image2D(f32, 0)
	cubes.Kind, cubes.Image.Dim, cubes.Image.Arrayed = lockstep.CombinedImageSampler, lockstep.DimCube, true
	needs := shaderOf(buffer(arrayOf(u32)), at(1, buffer(arrayOf(u32))), at(2, cubes))
	words := []byte{1, 2, 3, 4, 5, 6, 7, 8}
	sampler := &lockstep.Sampler{
		MagFilter: lockstep.Linear, MinFilter: lockstep.Linear, MaxLOD: lockstep.NoLODClamp, CompareOp: lockstep.LessOrEqual,
		Address: [3]lockstep.AddressMode{lockstep.Repeat, lockstep.ClampToBorder, lockstep.MirroredRepeat}, Border: lockstep.FloatOpaqueWhite,
	}
	image := &lockstep.Image{Format: lockstep.R8UNorm, Width: 2, Height: 2, Depth: 1, Layers: 12, Levels: 2, Samples: 1, Data: bytes.Repeat([]byte{1, 2, 3}, 20)}
	saved := Save(needs, lockstep.Options{}, &lockstep.Dispatch{Bindings: []lockstep.Binding{{Buffer: words}, {Binding: 1, Buffer: words}, {Binding: 2, Image: image, Sampler: sampler}}}, nil)
	words[0] = 9 // as the dispatch might

	got := restore(t, saved, needs).Bindings
	if !bytes.Equal(got[0].Buffer, []byte{1, 2, 3, 4, 5, 6, 7, 8}) || &got[0].Buffer[0] != &got[1].Buffer[0] || saved.Caveats != nil {
		t.Errorf("the buffers are %v and %v, with %q", got[0].Buffer, got[1].Buffer, saved.Caveats)
	}
	if !reflect.DeepEqual(got[2].Image, image) || *got[2].Sampler != *sampler {
		t.Errorf("got %+v and %+v", got[2].Image, got[2].Sampler)
	}
}

func TestSaveFollowsAddressesRoundACycle(t *testing.T) {
	link := lockstep.ScalarType(lockstep.KindAddress, 8)
	link.Elem = structOf(field("next", 0, link), field("value", 8, u64))
	needs := &lockstep.Interface{UsesAddresses: true, Push: &lockstep.Resource{Kind: lockstep.PushConstants, Count: 1, Type: structOf(field("head", 0, link))}}
	node := func(next, value uint64) []byte {
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, next), value)
	}
	memory := map[uint64][]byte{100: node(200, 1), 200: node(100, 2)}
	saved := Save(needs, lockstep.Options{}, &lockstep.Dispatch{Push: node(100, 0)}, func(address uint64) []byte { return memory[address] })
	got := restore(t, saved, needs).Addresses
	if len(got) != 3 || got[0].Buffer[8] != 1 || got[1].Buffer[8] != 2 || &got[2].Buffer[0] != &got[0].Buffer[0] {
		t.Errorf("%v gives %+v", saved.Flags, got)
	}
}

func TestSaveTakesWhatAViewShows(t *testing.T) {
	texels := []byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17}
	format := lockstep.R8UNorm
	for want, b := range map[string]lockstep.Binding{
		"\x09\x0a\x0c\x0d":     {Image: &lockstep.Image{Format: format, Width: 2, Height: 2, Layers: 2, RowPitch: 3, SlicePitch: 9, Data: texels}, View: lockstep.View{BaseLayer: 1}},
		"\x04\x05\x06\x07\x09": {Image: &lockstep.Image{Format: format, Width: 2, Height: 2, Layers: 2, Levels: 2, Data: texels}, View: lockstep.View{BaseLayer: 1}},
	} {
		r := image2D(f32, 0)
		r.Kind = lockstep.SampledImage
		saved := Save(shaderOf(r), lockstep.Options{}, &lockstep.Dispatch{Bindings: []lockstep.Binding{b}}, nil)
		if got := restore(t, saved, shaderOf(r)).Bindings[0].Image.Data; string(got) != want {
			t.Errorf("got %v, want %v", got, []byte(want))
		}
	}
}

func TestSaveTellsWhatItCannotRepeat(t *testing.T) {
	needs := shaderOf(buffer(arrayOf(u32)), at(1, buffer(arrayOf(u32))), at(2, buffer(u64)), at(3, buffer(u32)))
	words := make([]byte, 18)
	saved := Save(needs, lockstep.Options{}, &lockstep.Dispatch{Bindings: []lockstep.Binding{{Buffer: words}, {Binding: 1, Buffer: words[4:]}, {Binding: 2, Buffer: []byte{1}}}}, nil)
	if got := restore(t, saved, needs).Bindings; len(got) != 4 || len(saved.Caveats) != 3 {
		t.Errorf("got %+v, with %q", got, saved.Caveats)
	}
}
