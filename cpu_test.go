package lockstep_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
)

// onEachCPUEngine runs a test on the interpreter, the checker and each JIT target, each with a new CPU.
func onEachCPUEngine(t *testing.T, test func(t *testing.T, cpu *lockstep.CPU, options lockstep.Options)) {
	all := map[string]lockstep.Options{"interp": {Engine: lockstep.Interpreter}, "check": {Check: true}}
	for _, isa := range lockstep.ISAs() {
		all[string(isa)] = lockstep.Options{ISA: isa}
	}
	for name, options := range all {
		t.Run(name, func(t *testing.T) {
			cpu := new(lockstep.CPU)
			defer cpu.Close()
			options.Device = cpu
			test(t, cpu, options)
		})
	}
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func programOf(tb testing.TB, source string, options lockstep.Options) *lockstep.Program {
	var shader *lockstep.Shader
	if strings.Contains(source, "fn ") {
		shader = must(lockstep.Parse(tb.Context(), "k.wgsl", []byte(source), lockstep.LoadOptions{}))
	} else {
		shader = must(lockstep.Load(tb.Context(), source, lockstep.LoadOptions{}))
	}
	program := must(shader.Compile(tb.Context(), options))
	tb.Cleanup(func() { program.Close() })
	return program
}

func wordsIn(t *testing.T, m lockstep.Memory) []uint32 {
	words := make([]uint32, m.Size()/4)
	if err := m.Read(t.Context(), 0, lockstep.Bytes(words)); err != nil {
		t.Fatal(err)
	}
	return words
}

// storeAt is the dispatch of testdata/address.spvasm that stores a value through an address.
func storeAt(address uint64, value uint32) *lockstep.Dispatch {
	return &lockstep.Dispatch{Groups: oneGroup, Push: binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, address), value)}
}

func TestAnAddressReachesItsMemoryUntilThatIsFreed(t *testing.T) {
	onEachCPUEngine(t, func(t *testing.T, cpu *lockstep.CPU, options lockstep.Options) {
		program, first := programOf(t, "testdata/address.spvasm", options), must(cpu.Allocate(12))
		first.SetName("weights")
		address := first.Address()
		for range 100 { // the table of slots grows
			must(cpu.Allocate(4))
		}
		if result := must(program.Dispatch(t.Context(), storeAt(address+4, 7))); len(result.Findings) > 0 || !slices.Equal(wordsIn(t, first), []uint32{0, 7, 0}) {
			t.Errorf("the store gave %v and %v", wordsIn(t, first), result.Findings)
		}
		if found := must(program.Dispatch(t.Context(), storeAt(address+12, 8))).Findings; len(found) != 1 || !strings.Contains(found[0].Message, "weights") {
			t.Errorf("a store past the end gave %v", found)
		}
		first.Free()
		next := must(cpu.Allocate(12))
		if found := must(program.Dispatch(t.Context(), storeAt(address+8, 9))).Findings; !strings.Contains(fmt.Sprint(found), `byte 8 of "weights", whose memory has been freed`) {
			t.Errorf("a store to freed memory gave %v", found)
		}
		for _, stale := range []uint64{address, 0, 1 << 45, 1 << 62, 1 << 63, ^uint64(3)} {
			if found := must(program.Dispatch(t.Context(), storeAt(stale, 9))).Findings; len(found) != 1 || wordsIn(t, next)[0] != 0 {
				t.Errorf("a store to %#x gave %v, and %v in other memory", stale, found, wordsIn(t, next))
			}
		}
	})
}

const markGroups = `
@group(0) @binding(0) var<storage, read_write> marks: array<u32>;
@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) n: vec3u) { marks[4 * id.y + id.x] += n.x; }`

func TestIndirectAndBasedDispatchOnARangeOfMemory(t *testing.T) {
	onEachCPUEngine(t, func(t *testing.T, cpu *lockstep.CPU, options lockstep.Options) {
		memory := must(cpu.Allocate(4 * 16))
		if err := memory.Write(t.Context(), 4, lockstep.Bytes([]uint32{3, 2, 1})); err != nil {
			t.Fatal(err)
		}
		must(programOf(t, markGroups, options).Dispatch(t.Context(), &lockstep.Dispatch{
			Indirect: memory, IndirectOffset: 4, Base: [3]uint32{1, 1, 0}, Bindings: []lockstep.Binding{{Memory: memory, Offset: 16}},
		}))
		if got, want := wordsIn(t, memory), []uint32{0, 3, 2, 1, 0, 0, 0, 0, 0, 3, 3, 3, 0, 3, 3, 3}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

const readTexel = `
@group(0) @binding(0) var picture: texture_2d_array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<vec4u, 2>;
@compute @workgroup_size(1) fn main() {
	let level = out[0].x;
	out[0] = textureLoad(picture, vec2u(1, 1), 0, level);
	out[1] = vec4u(textureDimensions(picture, level), textureNumLayers(picture), textureNumLevels(picture));
}`

func TestViews(t *testing.T) {
	rg8, r16 := must2(lockstep.ParseFormat("rg8ui")), must2(lockstep.ParseFormat("r16ui"))
	bytes := make([]byte, 256)
	for i := range bytes {
		bytes[i] = byte(i)
	}
	chain := lockstep.Image{Format: rg8, Width: 4, Height: 4, Layers: 3, Levels: 3, Data: bytes}
	padded := lockstep.Image{Format: rg8, Width: 2, Height: 2, Layers: 2, RowPitch: 10, SlicePitch: 40, Data: bytes[:54]}
	onEachCPUEngine(t, func(t *testing.T, _ *lockstep.CPU, options lockstep.Options) {
		options.Robust = true
		program := programOf(t, readTexel, options)
		for name, c := range map[string]struct {
			image *lockstep.Image
			view  lockstep.View
			level uint32
			want  [8]uint32
		}{
			"whole":   {&chain, lockstep.View{}, 1, [8]uint32{102, 103, 0, 1, 2, 2, 3, 3}},
			"layer":   {&chain, lockstep.View{BaseLayer: 2, Levels: 2}, 1, [8]uint32{118, 119, 0, 1, 2, 2, 1, 2}},
			"level":   {&chain, lockstep.View{BaseLevel: 1, BaseLayer: 1, Layers: 1}, 0, [8]uint32{110, 111, 0, 1, 2, 2, 1, 2}},
			"format":  {&chain, lockstep.View{Format: r16}, 0, [8]uint32{11<<8 | 10, 0, 0, 1, 4, 4, 3, 3}},
			"swizzle": {&chain, lockstep.View{Swizzle: [4]lockstep.Swizzle{lockstep.SwizzleG, 0, lockstep.SwizzleOne, lockstep.SwizzleR}}, 0, [8]uint32{11, 11, 1, 10, 4, 4, 3, 3}},
			"pitches": {&padded, lockstep.View{BaseLayer: 1}, 0, [8]uint32{52, 53, 0, 1, 2, 2, 1, 1}},
			"null":    {nil, lockstep.View{}, 0, [8]uint32{3: 1}},
		} {
			out := [8]uint32{c.level}
			must(program.Dispatch(t.Context(), &lockstep.Dispatch{
				Groups: oneGroup, AllowNull: true,
				Bindings: []lockstep.Binding{{Image: c.image, View: c.view}, {Binding: 1, Buffer: lockstep.Bytes(out[:])}},
			}))
			if out != c.want {
				t.Errorf("%s: got %v, want %v", name, out, c.want)
			}
		}
	})
}

func must2[T any](x T, ok bool) T {
	if !ok {
		panic("not found")
	}
	return x
}

// testdata/table.spvasm reads texel 0 of floats[f] and of integers[i], which share a binding.
func TestATableOfTwoTypesSettlesOnOneVariant(t *testing.T) {
	image := func(format string, data ...byte) *lockstep.Image {
		return &lockstep.Image{Format: must2(lockstep.ParseFormat(format)), Data: data}
	}
	kinds := []*lockstep.Image{image("r8", 255), image("r8ui", 7), image("r16f", 0, 0x3c), image("r16ui", 7, 0)}
	onEachCPUEngine(t, func(t *testing.T, _ *lockstep.CPU, options lockstep.Options) {
		options.Debug.Specialize = lockstep.SpecializeNever
		program, compiles := programOf(t, "testdata/table.spvasm", options), 0
		for round := range uint32(40) {
			f, i, out := 17+round%7, 24+round%8, make([]uint32, 2)
			result := must(program.Dispatch(t.Context(), &lockstep.Dispatch{
				Groups: oneGroup, AllowNull: true, Push: lockstep.Bytes([]uint32{f, i}),
				Bindings: []lockstep.Binding{
					{Index: f, Image: kinds[round%2*2]}, {Index: i, Image: kinds[round/2%2*2+1]}, {Binding: 1, Buffer: lockstep.Bytes(out)},
				},
			}))
			if result.CompileTime > 0 {
				compiles++
			}
			if !slices.Equal(out, []uint32{0x3f800000, 7}) || len(result.Findings) > 0 {
				t.Fatalf("round %d gave %#x and %v", round, out, result.Findings)
			}
		}
		if compiles > 3 {
			t.Errorf("four formats took %d variants", compiles)
		}
	})
}

func TestBadRequestsAreUsageErrors(t *testing.T) {
	var cpu, other lockstep.CPU
	defer cpu.Close()
	defer other.Close()
	memory, freed := must(cpu.Allocate(64)), must(cpu.Allocate(64))
	freed.Free()
	marks, texels := programOf(t, markGroups, lockstep.Options{Device: &cpu}), programOf(t, readTexel, lockstep.Options{Device: &cpu})
	bind := func(b lockstep.Binding) *lockstep.Dispatch {
		return &lockstep.Dispatch{Groups: oneGroup, Bindings: []lockstep.Binding{b, {Binding: 1, Memory: memory}}}
	}
	r8 := must2(lockstep.ParseFormat("r8ui"))
	for want, c := range map[string]struct {
		program  *lockstep.Program
		dispatch *lockstep.Dispatch
	}{
		"no dispatch":       {marks, nil},
		"has been freed":    {marks, bind(lockstep.Binding{Memory: freed})},
		"another device":    {marks, bind(lockstep.Binding{Memory: must(other.Allocate(64))})},
		"not within memory": {marks, bind(lockstep.Binding{Memory: memory, Offset: 60, Size: 8})},
		"12 bytes":          {marks, &lockstep.Dispatch{AllowNull: true, Indirect: memory, IndirectOffset: 56}},
		"VkFormat(999)":     {texels, bind(lockstep.Binding{Image: &lockstep.Image{Format: 999}})},
		"1 layers":          {texels, bind(lockstep.Binding{Image: &lockstep.Image{Format: r8, Memory: memory}, View: lockstep.View{BaseLayer: 1}})},
		"less than":         {texels, bind(lockstep.Binding{Image: &lockstep.Image{Format: r8, Width: 4, RowPitch: 2, Memory: memory}})},
	} {
		_, err := c.program.Dispatch(t.Context(), c.dispatch)
		if e, ok := errors.AsType[*lockstep.Error](err); !ok || e.Class != lockstep.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a usage error with %q", err, want)
		}
	}
}

func TestCompileHeedsItsContext(t *testing.T) {
	shader, cause := must(lockstep.Load(t.Context(), "examples/scale.wgsl", lockstep.LoadOptions{})), errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	stall := make(chan struct{})
	defer close(stall)
	output := writerFunc(func() { cancel(cause); <-stall })
	if _, err := shader.Compile(ctx, lockstep.Options{Debug: lockstep.Debug{Dump: []string{"lower"}, Output: output}}); err != cause {
		t.Errorf("got %v, want %v", err, cause)
	}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

// BenchmarkLiveAllocations shows that a dispatch's set-up does not grow with the device's memory.
func BenchmarkLiveAllocations(b *testing.B) {
	for _, check := range []bool{false, true} {
		for _, count := range []int{10, 10000} {
			b.Run(fmt.Sprintf("check=%v/%d", check, count), func(b *testing.B) {
				var cpu lockstep.CPU
				defer cpu.Close()
				var last lockstep.Memory
				for range count {
					last = must(cpu.Allocate(4096))
				}
				program, d := programOf(b, "testdata/address.spvasm", lockstep.Options{Device: &cpu, Check: check}), storeAt(last.Address(), 1)
				b.ReportAllocs()
				for b.Loop() {
					must(program.Dispatch(context.Background(), d))
				}
			})
		}
	}
}
