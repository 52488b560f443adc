package vulkan_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
)

func allocate(t *testing.T, device lockstep.Allocator, words ...uint32) lockstep.Memory {
	t.Helper()
	memory, err := device.Allocate(4 * len(words))
	if err == nil {
		err = memory.Write(t.Context(), 0, lockstep.Bytes(words))
	}
	if err != nil {
		t.Fatal(err)
	}
	return memory
}

func expectWords(t *testing.T, memory lockstep.Memory, want ...uint32) {
	t.Helper()
	got := make([]uint32, len(want))
	if err := memory.Read(t.Context(), 0, lockstep.Bytes(got)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v: %v", got, want, err)
	}
}

func run(t *testing.T, program *lockstep.Program, d *lockstep.Dispatch) {
	t.Helper()
	if _, err := program.Dispatch(t.Context(), d); err != nil {
		t.Fatal(err)
	}
}

var oneGroup = [3]uint32{1, 1, 1}

func TestMemoryPersistsAcrossPrograms(t *testing.T) {
	device := open(t)
	counts, marks := allocate(t, device, 0, 1, 1), allocate(t, device, 0, 0, 0, 0)
	count := mustCompile(t, device, "a.wgsl", increment)
	for range 2 {
		run(t, count, &lockstep.Dispatch{Groups: oneGroup, Bindings: []lockstep.Binding{{Memory: counts}}})
	}
	mark := mustCompile(t, device, "a.wgsl", "enable f16;"+storage+"@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { v[id.x] = u32(f16(id.x) * 2); }")
	run(t, mark, &lockstep.Dispatch{Indirect: counts, Base: [3]uint32{1, 0, 0}, Bindings: []lockstep.Binding{{Memory: marks}}})
	expectWords(t, marks, 0, 2, 4, 0)

	marks.Free()
	if err := marks.Read(t.Context(), 0, make([]byte, 4)); err == nil || !strings.Contains(err.Error(), "freed") {
		t.Errorf("reading freed memory gave %v", err)
	}
}

func TestMemoryKeepsItsAddress(t *testing.T) {
	device := open(t)
	shader, err := lockstep.Load(t.Context(), "../testdata/address.spvasm", lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	program, err := shader.Compile(t.Context(), lockstep.Options{Device: device})
	if err != nil {
		t.Fatal(err)
	}
	memory := allocate(t, device, 1, 2)
	run(t, program, &lockstep.Dispatch{Groups: oneGroup, Push: append(binary.LittleEndian.AppendUint64(nil, memory.Address()+4), 7, 0, 0, 0)})
	expectWords(t, memory, 1, 7)
}

func TestMemoryHoldsImages(t *testing.T) {
	device := open(t)
	program := mustCompile(t, device, "a.wgsl", `@group(0) @binding(0) var t: texture_storage_2d<r32uint, read_write>;
		@compute @workgroup_size(1) fn main() { textureStore(t, vec2u(1, 1), textureLoad(t, vec2u(1, 1)) + textureLoad(t, vec2u(0, 1))); }`)
	memory := allocate(t, device, 9, 1, 2, 9, 3, 4)
	image := &lockstep.Image{Format: lockstep.R32UInt, Width: 2, Height: 2, RowPitch: 12, Memory: memory, Offset: 4}
	for range 2 {
		run(t, program, &lockstep.Dispatch{Groups: oneGroup, Bindings: []lockstep.Binding{{Image: image}}})
	}
	expectWords(t, memory, 9, 1, 2, 9, 3, 10)
}

func TestViewsAgreeWithTheCPU(t *testing.T) {
	const source = storage + `@group(0) @binding(1) var t: texture_2d_array<u32>;
		@compute @workgroup_size(1) fn main() {
			let texel = textureLoad(t, vec2u(1, 1), 0, 0);
			v[0] = texel.r; v[1] = texel.g; v[2] = texel.b; v[3] = textureDimensions(t).x; v[4] = textureNumLayers(t); v[5] = textureNumLevels(t);
		}`
	gpu := mustCompile(t, open(t), "a.wgsl", source)
	cpu, err := compile(t, "a.wgsl", source, lockstep.Options{Robust: true})
	if err != nil {
		t.Fatal(err)
	}
	image := &lockstep.Image{Format: lockstep.R8G8UInt, Width: 4, Height: 4, Layers: 3, Levels: 3, Data: make([]byte, 126)}
	for i := range image.Data {
		image.Data[i] = byte(i)
	}
	for _, b := range []lockstep.Binding{
		{Image: image, View: lockstep.View{BaseLevel: 1, Levels: 1, BaseLayer: 1}},
		{Image: image, View: lockstep.View{Format: lockstep.R16UInt, Layers: 2}},
		{Image: image, View: lockstep.View{Swizzle: [4]lockstep.Swizzle{lockstep.SwizzleG, lockstep.SwizzleOne, lockstep.SwizzleR}}},
		{},
	} {
		var got [2][6]uint32
		for i, program := range []*lockstep.Program{gpu, cpu} {
			work := once(lockstep.Bytes(got[i][:]))
			b.Binding = 1
			work.Bindings, work.AllowNull = append(work.Bindings, b), true
			run(t, program, work)
		}
		if got[0] != got[1] {
			t.Errorf("%+v: the driver gave %v, and the CPU %v", b.View, got[0], got[1])
		}
	}
}

func TestFormatFeaturesAreChecked(t *testing.T) {
	device := open(t)
	for want, c := range map[string]struct {
		source string
		image  lockstep.Binding
	}{
		"linear filtering of the format R32_UINT": {
			"layout(binding = 1) uniform utexture2D t; layout(binding = 2) uniform sampler s; void main() { v = textureLod(usampler2D(t, s), vec2(0), 0).x; }",
			lockstep.Binding{Binding: 1, Image: &lockstep.Image{Format: lockstep.R32UInt, Data: make([]byte, 4)}},
		},
		"atomics on the format R8G8B8A8_UINT": {
			"layout(binding = 1, r32ui) uniform uimage2D t; void main() { v = imageAtomicAdd(t, ivec2(0), 1u); }",
			lockstep.Binding{Binding: 1, Image: &lockstep.Image{Format: lockstep.R8G8B8A8UInt, Data: make([]byte, 4)}},
		},
	} {
		work := once(make([]byte, 4))
		work.Bindings = append(work.Bindings, c.image, lockstep.Binding{Binding: 2, Sampler: &lockstep.Sampler{MagFilter: lockstep.Linear}})
		_, err := mustCompile(t, device, "a.comp", "#version 450\nlayout(binding = 0) buffer B { uint v; };"+c.source).Dispatch(t.Context(), work)
		if e, ok := errors.AsType[*lockstep.Error](err); !ok || e.Class != lockstep.Unsupported || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASamplerInAnArrayComparesIfItSaysSo(t *testing.T) {
	const source = `#version 450
		layout(binding = 0) buffer B { float v; };
		layout(binding = 1) uniform sampler2DShadow depths[2];
		void main() { v = textureLod(depths[1], vec3(0.5, 0.5, 0.25), 0); }`
	for _, device := range []lockstep.Device{open(t), new(lockstep.CPU)} {
		program, err := compile(t, "a.comp", source, lockstep.Options{Device: device})
		if err != nil {
			t.Fatal(err)
		}
		lit, sampler := []float32{0}, &lockstep.Sampler{Compare: true, CompareOp: lockstep.Less}
		work := once(lockstep.Bytes(lit))
		for i := range uint32(2) {
			work.Bindings = append(work.Bindings, lockstep.Binding{Binding: 1, Index: i, Sampler: sampler, Image: &lockstep.Image{Format: lockstep.D16UNorm, Data: []byte{0, 0x80}}})
		}
		if run(t, program, work); lit[0] != 1 {
			t.Errorf("%s gave %v", device.Name(), lit)
		}
		if sampler.Compare = false; device.Name() == "cpu" { // on a GPU that is undefined
			if result, _ := program.Dispatch(t.Context(), work); len(result.Findings) != 1 || result.Findings[0].ID != lockstep.UndefinedResult {
				t.Errorf("a plain sampler gave %v", result.Findings)
			}
		}
	}
}
