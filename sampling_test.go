package lockstep_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep"
)

// Each lane's coordinate is a line's, so that neighbours are near, or far, or across an edge.
const samplingShader = `
@group(0) @binding(0) var<storage, read_write> colours: array<vec4f>;
@group(0) @binding(1) var<uniform> line: array<vec4f, 3>;
@group(0) @binding(2) var source: texture_%s<f32>;
@group(0) @binding(3) var how: sampler;
@compute @workgroup_size(32, 2) fn main(@builtin(global_invocation_id) id: vec3u) {
	let p = line[0] + f32(id.x) * line[1] + f32(id.y) * line[2];
	if id.x < 90 { colours[id.y * 90 + id.x] = %s; }
}`

// The checker reads a filter's texels one by one, and the other engines read them in pairs.
func TestRandomSamplingAgreesWithTheChecker(t *testing.T) {
	lookups := [][2]string{
		{"2d", "textureSampleLevel(source, how, p.xy, 2 * p.w)"}, {"2d", "textureGather(0, source, how, p.xy, vec2(1, -2))"},
		{"2d_array", "textureSampleLevel(source, how, p.xy, i32(3 * p.z), 0)"}, {"3d", "textureSampleLevel(source, how, p.xyz, 0)"},
		{"cube", "textureSampleLevel(source, how, p.xyz - 0.5, p.w)"}, {"cube", "textureGather(0, source, how, p.xyz - 0.5)"},
	}
	formats := []string{"r8", "rg8", "rgba8", "r16f", "rgba16", "r32f", "rg32f", "rgba32f"}
	for seed := range uint64(len(lookups) * len(formats)) {
		r := rand.New(rand.NewPCG(seed, 3))
		lookup, name := lookups[int(seed)%len(lookups)], formats[int(seed)/len(lookups)]
		programs := []*lockstep.Program{}
		source := fmt.Sprintf(samplingShader, lookup[0], lookup[1])
		for _, options := range append([]lockstep.Options{{Engine: lockstep.Interpreter, Check: true}}, engines()...) {
			programs = append(programs, compile(t, source, options))
		}
		sampler := &lockstep.Sampler{MagFilter: lockstep.Linear, MinFilter: lockstep.Linear, MipFilter: lockstep.Linear, MaxLOD: lockstep.NoLODClamp}
		for axis := range sampler.Address {
			sampler.Address[axis] = lockstep.AddressMode(r.IntN(5))
		}
		for _, width := range []int{1, 2, 7, 70, 300} {
			image := randomImage(r, lookup[0], must2(lockstep.ParseFormat(name)), width)
			line := make([]float32, 12)
			for i := range line {
				line[i] = 2*r.Float32() - 0.5
				if i >= 4 {
					line[i] *= []float32{0, 1, 1, 20}[r.IntN(4)] / float32(width)
				}
			}
			var want []byte
			for i, program := range programs {
				colours := make([]byte, 16*90*4)
				result, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{3, 2, 1}, Bindings: []lockstep.Binding{
					{Binding: 0, Buffer: colours}, {Binding: 1, Buffer: lockstep.Bytes(line)}, {Binding: 2, Image: image}, {Binding: 3, Sampler: sampler},
				}})
				if i == 0 {
					want = colours
				}
				if err != nil || len(result.Findings) > 0 || !bytes.Equal(colours, want) {
					t.Errorf("seed %d, %s of %s, width %d: engine %d differs (findings %v, error %v)", seed, lookup[1], name, width, i, result.Findings, err)
				}
			}
		}
	}
}

func randomImage(r *rand.Rand, shape string, format lockstep.Format, width int) *lockstep.Image {
	image := &lockstep.Image{Format: format, Width: width, Height: 1 + r.IntN(9), Levels: min(width, 2)}
	switch shape {
	case "2d_array":
		image.Layers = 3
	case "3d":
		image.Depth = 1 + r.IntN(3)
	case "cube":
		image.Width, image.Height, image.Layers = min(width, 40), min(width, 40), 6
	}
	image.Data = make([]byte, must(image.Size()))
	for i := range image.Data {
		image.Data[i] = byte(r.IntN(64)) // which makes no NaN
	}
	return image
}
