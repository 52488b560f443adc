package lockstep_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/lockstep/lockstep"
)

var oneGroup = [3]uint32{1, 1, 1}

// engines returns options for each CPU engine of this machine.
func engines() []lockstep.Options {
	all := []lockstep.Options{{Engine: lockstep.Interpreter}}
	for _, isa := range lockstep.ISAs() {
		all = append(all, lockstep.Options{Engine: lockstep.JIT, ISA: isa})
	}
	return all
}

// load takes a path, or WGSL.
func load(t testing.TB, source string) *lockstep.Shader {
	t.Helper()
	var shader *lockstep.Shader
	var err error
	if strings.Contains(source, "@compute") {
		shader, err = lockstep.Parse(t.Context(), "test.wgsl", []byte(source), lockstep.LoadOptions{})
	} else {
		shader, err = lockstep.Load(t.Context(), source, lockstep.LoadOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return shader
}

func compile(t testing.TB, source string, options lockstep.Options) *lockstep.Program {
	t.Helper()
	program, err := load(t, source).Compile(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { program.Close() })
	return program
}

func dispatch(t testing.TB, program *lockstep.Program, bindings ...lockstep.Binding) lockstep.Result {
	t.Helper()
	result, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: oneGroup, Bindings: bindings})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func scaling(factor float32, values []float32) *lockstep.Dispatch {
	return &lockstep.Dispatch{Groups: oneGroup, Bindings: []lockstep.Binding{
		{Binding: 1, Buffer: lockstep.Bytes(values)},
		{Binding: 0, Buffer: lockstep.Bytes([]float32{factor})},
		{Binding: 9},
	}}
}

func TestRepeatedDispatchAllocatesNothing(t *testing.T) {
	for _, options := range engines() {
		program, d := compile(t, "examples/scale.wgsl", options), scaling(1, make([]float32, 64))
		// The least of several, since a pool may drop what it holds at any time.
		least := 1.0
		for range 20 {
			least = min(least, testing.AllocsPerRun(1, func() {
				if _, err := program.Dispatch(context.Background(), d); err != nil {
					t.Fatal(err)
				}
			}))
		}
		if least > 0 {
			t.Errorf("a dispatch on %s allocates", program.Engine())
		}
	}
}

func TestManyGoroutines(t *testing.T) {
	shader := load(t, "examples/scale.wgsl")
	for _, options := range append(engines(), lockstep.Options{Check: true}) {
		shared := compile(t, "examples/scale.wgsl", options)
		var all sync.WaitGroup
		for g := range 64 {
			all.Go(func() {
				own, err := shader.Compile(t.Context(), options)
				if err != nil {
					t.Error(err)
					return
				}
				defer own.Close()
				values := slices.Repeat([]float32{float32(g)}, 1+g)
				for _, program := range []*lockstep.Program{shared, own, shared} {
					if result, err := program.Dispatch(t.Context(), scaling(2, values)); err != nil || len(result.Findings) > 0 {
						t.Error(err, result.Findings)
					}
				}
				if slices.Min(values) != float32(8*g) || slices.Max(values) != float32(8*g) {
					t.Errorf("goroutine %d got %v", g, values)
				}
			})
		}
		all.Wait()
	}
}

const sampling = `
@group(0) @binding(0) var t: texture_2d<f32>;
@group(0) @binding(1) var s: sampler;
@group(0) @binding(2) var<storage, read_write> red: f32;
@compute @workgroup_size(1) fn main() { red = textureSampleLevel(t, s, vec2f(0.5), 0).r; }`

func TestVariantsAreCompiledOnce(t *testing.T) {
	floats := &lockstep.Image{Format: lockstep.R32SFloat, Width: 2, Data: lockstep.Bytes([]float32{2, 4})}
	wider := &lockstep.Image{Format: lockstep.R32SFloat, Width: 3, Data: lockstep.Bytes([]float32{2, 5, 4})}
	bytes := &lockstep.Image{Format: lockstep.R8UNorm, Width: 2, Data: []byte{0, 255}}
	nearest, linear := &lockstep.Sampler{}, &lockstep.Sampler{MagFilter: lockstep.Linear, MinFilter: lockstep.Linear}
	for _, options := range engines() {
		options.Debug.Specialize = lockstep.SpecializeNever
		program, red := compile(t, sampling, options), []float32{0}
		for i, c := range []struct {
			image   *lockstep.Image
			sampler *lockstep.Sampler
			want    float32
			known   bool
		}{{floats, nearest, 4, false}, {floats, linear, 3, false}, {bytes, linear, 0.5, false}, {wider, nearest, 5, true}, {floats, linear, 3, true}} {
			result := dispatch(t, program, lockstep.Binding{Image: c.image}, lockstep.Binding{Binding: 1, Sampler: c.sampler},
				lockstep.Binding{Binding: 2, Buffer: lockstep.Bytes(red)})
			if red[0] != c.want || c.known && result.CompileTime != 0 {
				t.Errorf("%s, dispatch %d: got %v after compiling for %v, want %v", program.Engine(), i, red[0], result.CompileTime, c.want)
			}
		}
	}
}

func TestDescriptorsAreRangesOfTheCallersBytes(t *testing.T) {
	for _, options := range engines() {
		program, words := compile(t, "testdata/descriptors.spvasm", options), []uint32{1, 2, 3}
		at := func(index uint32, word int) lockstep.Binding {
			return lockstep.Binding{Set: 1, Binding: 2, Index: index, Buffer: lockstep.Bytes(words[word : word+1])}
		}
		if result := dispatch(t, program, at(1, 2), at(0, 1)); !slices.Equal(words, []uint32{1, 3, 3}) || len(result.Findings) > 0 {
			t.Errorf("got %v and %v", words, result.Findings)
		}
		result := dispatch(t, program, at(0, 0))
		if words[0] != 0 || len(result.Findings) != 1 || result.Findings[0].ID != "out-of-bounds" || !strings.Contains(result.Findings[0].Excerpt, "OpLoad") {
			t.Errorf("past the last descriptor: got %v and %v", words, result.Findings)
		}
	}
}

func wantError(t *testing.T, err error, class lockstep.Class, message string) {
	t.Helper()
	if e, ok := errors.AsType[*lockstep.Error](err); !ok || e.Class != class || !strings.Contains(e.Error(), message) {
		t.Errorf("got %v, want an error of class %v with %q", err, class, message)
	}
}

func TestBadDispatchesAreRefused(t *testing.T) {
	program := compile(t, sampling, lockstep.Options{})
	for message, spoil := range map[string]func(*lockstep.Dispatch, *lockstep.Image){
		"nothing is bound to sampler s (0:1)": func(d *lockstep.Dispatch, _ *lockstep.Image) { d.Bindings[1].Set = 1 },
		"has no image":                        func(d *lockstep.Dispatch, _ *lockstep.Image) { d.Bindings[0].Image = nil },
		"has no sampler":                      func(d *lockstep.Dispatch, _ *lockstep.Image) { d.Bindings[1].Sampler = nil },
		"has no buffer":                       func(d *lockstep.Dispatch, _ *lockstep.Image) { d.Bindings[2].Buffer = nil },
		"does not exist":                      func(d *lockstep.Dispatch, _ *lockstep.Image) { d.Bindings[1].Sampler.Address[2] = 9 },
		"needs eight bytes":                   func(d *lockstep.Dispatch, _ *lockstep.Image) { d.Addresses = []lockstep.Address{{}} },
		"needs 8 bytes, and has 4":            func(_ *lockstep.Dispatch, m *lockstep.Image) { m.Height = 2 },
		"size or count of -1":                 func(_ *lockstep.Dispatch, m *lockstep.Image) { m.Width = -1 },
		"is not supported":                    func(_ *lockstep.Dispatch, m *lockstep.Image) { m.Format = 0 },
		"R32_UINT does not hold":              func(_ *lockstep.Dispatch, m *lockstep.Image) { m.Format = lockstep.R32UInt },
	} {
		image := &lockstep.Image{Format: lockstep.R32SFloat, Data: make([]byte, 4)}
		d := &lockstep.Dispatch{Groups: oneGroup, Bindings: []lockstep.Binding{
			{Image: image}, {Binding: 1, Sampler: new(lockstep.Sampler)}, {Binding: 2, Buffer: make([]byte, 4)},
		}}
		spoil(d, image)
		_, err := program.Dispatch(t.Context(), d)
		wantError(t, err, lockstep.Usage, message)
	}
	_, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{1 << 31, 1 << 31, 4}})
	wantError(t, err, lockstep.Limit, "workgroups")
	program.Close()
	_, err = program.Dispatch(t.Context(), &lockstep.Dispatch{})
	wantError(t, err, lockstep.Usage, "closed")
}

func TestAtomicsNeedAlignedBytes(t *testing.T) {
	program := compile(t, `@group(0) @binding(0) var<storage, read_write> n: atomic<u32>;
		@compute @workgroup_size(1) fn main() { atomicAdd(&n, 1); }`, lockstep.Options{})
	_, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: oneGroup, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(make([]uint32, 2))[1:]}}})
	wantError(t, err, lockstep.Usage, "a multiple of 4")
}

func TestBadOptionsAreRefused(t *testing.T) {
	shader := load(t, "examples/scale.wgsl")
	for message, options := range map[string]lockstep.Options{
		"power of two":        {SubgroupSize: 24},
		`entry point "other"`: {Entry: "other"},
		`no engine "gpu"`:     {Engine: "gpu"},
		"memory is negative":  {Check: true, CheckMemory: -1},
		`no stage "parse"`:    {Debug: lockstep.Debug{Dump: []string{"parse"}}},
		`always or never`:     {Debug: lockstep.Debug{Specialize: "soon"}},
	} {
		_, err := shader.Compile(t.Context(), options)
		wantError(t, err, lockstep.Usage, message)
	}
}

// brokenDevice panics, as a bug in any engine might.
type brokenDevice struct{ kernel lockstep.Kernel }

func (*brokenDevice) Name() string { return "broken" }
func (*brokenDevice) Close() error { return nil }

func (*brokenDevice) SubgroupSizes() (int, int) { return 32, 32 }

func (d *brokenDevice) Compile(_ context.Context, kernel lockstep.Kernel) (lockstep.Pipeline, error) {
	d.kernel = kernel
	return d, nil
}

func (*brokenDevice) Dispatch(context.Context, *lockstep.Dispatch) (lockstep.Result, error) {
	panic("lost")
}

func TestNoPanicCrossesTheAPI(t *testing.T) {
	device := new(brokenDevice)
	program := compile(t, "examples/scale.wgsl", lockstep.Options{Device: device, SubgroupSize: 8})
	if program.Engine() != "broken" || device.kernel.SubgroupSize != 8 || len(device.kernel.Interface.Resources) != 2 {
		t.Errorf("the device was given %+v", device.kernel)
	}
	_, err := program.Dispatch(t.Context(), scaling(1, make([]float32, 1)))
	wantError(t, err, lockstep.Internal, "lost")
}

func TestAProgramIsGarbageAtTheNextCollection(t *testing.T) {
	for _, options := range engines() {
		program, err := load(t, "examples/scale.wgsl").Compile(t.Context(), options)
		if err == nil {
			_, err = program.Dispatch(t.Context(), scaling(1, make([]float32, 64)))
		}
		if err != nil {
			t.Fatal(err)
		}
		pointer := weak.Make(program)
		if runtime.GC(); pointer.Value() != nil {
			t.Errorf("a program of the engine %s outlived a collection", options.Engine)
		}
	}
}

func TestSpecializeSaysWhenAKernelIsCompiledAgain(t *testing.T) {
	for _, isa := range lockstep.ISAs() {
		for rule, want := range map[lockstep.Tiering][]bool{
			lockstep.SpecializeAlways: {true, false, true, false},
			lockstep.SpecializeNever:  {false, false, false, false},
		} {
			program := compile(t, "examples/scale.wgsl", lockstep.Options{ISA: isa, Debug: lockstep.Debug{Specialize: rule}})
			var compiled []bool
			for _, groups := range []uint32{1, 1, 2, 1} {
				d := scaling(1, make([]float32, 64))
				d.Groups[0] = groups
				compiled = append(compiled, must(program.Dispatch(t.Context(), d)).CompileTime > 0)
			}
			if !slices.Equal(compiled, want) {
				t.Errorf("%s, %s: the dispatches that compiled are %v, want %v", isa, rule, compiled, want)
			}
		}
	}
}
