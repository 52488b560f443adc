package sksl_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/front/sksl"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

// caller writes a program that calls intrinsics on numbers from a buffer, or
// on the same numbers as constants, and stores each scalar of each result.
type caller struct {
	glsl, constant bool
	body           strings.Builder
	random         *rand.Rand
	inputs         []float32
	outputs        []string // the overload that each comes from
}

// shape splits a type's name; a scalar or vector has one column.
func shape(name string) (scalar string, columns, rows int) {
	scalar, columns, rows = strings.TrimRight(name, "234x"), 1, 1
	switch size := name[len(scalar):]; len(size) {
	case 1:
		rows = int(size[0] - '0')
	case 3:
		columns, rows = int(size[0]-'0'), int(size[2]-'0')
	}
	return strings.NewReplacer("half", "float", "short", "int").Replace(scalar), columns, rows
}

func (c *caller) typeName(name string) string {
	switch scalar, columns, rows := shape(name); {
	case !c.glsl:
		return name
	case columns > 1:
		return fmt.Sprintf("mat%dx%d", columns, rows)
	case rows > 1:
		return fmt.Sprintf("%svec%d", strings.TrimPrefix(scalar[:1], "f"), rows)
	default:
		return scalar
	}
}

// argument returns a value of a type that is in the domain of the function's n-th parameter.
func (c *caller) argument(function string, n int, typ string) string {
	scalar, columns, rows := shape(typ)
	parts := make([]string, columns*rows)
	for i := range parts {
		x := float32(c.random.IntN(127)-63) / 64
		switch {
		case function == "subgroupBroadcast" && n == 1:
			return "2u"
		case function == "subgroupShuffle" && n == 1:
			x = 1
		case scalar == "bool":
			x = float32(c.random.IntN(2))
		case scalar == "uint" || function == "intBitsToFloat":
			x = float32(c.random.IntN(6)<<c.random.IntN(28) + 1)
		case scalar == "int":
			x = float32(c.random.IntN(9) - 4)
		case slices.Contains([]string{"pow", "log", "log2", "sqrt", "inversesqrt", "acosh", "mod"}, function):
			x += 2
		case columns > 1 && i/rows == i%rows:
			x += 4 // so that a matrix has an inverse
		case function == "floor" || function == "ceil" || function == "trunc" || function == "modf" || strings.HasPrefix(function, "round"):
			x *= 8
		}
		if (function == "clamp" && n == 2 || function == "smoothstep" && n == 1) && scalar != "uint" {
			x += 9
		} else if function == "clamp" && n == 2 {
			x = 1 << 31
		}
		if (function == "isnan" || function == "isinf") && !c.constant {
			x = []float32{x, float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1))}[len(c.inputs)%4]
		}
		if parts[i] = fmt.Sprintf("src[%d + id]", len(c.inputs)); c.constant {
			parts[i] = fmt.Sprintf("%.9e", x)
		}
		c.inputs = append(c.inputs, x, x+1, x-1)
	}
	return c.typeName(typ) + "(" + strings.Join(parts, ", ") + ")"
}

func (c *caller) call(o sksl.Overload) {
	results, args, qualifier := [][2]string{{"r", o.Result}}, make([]string, len(o.Params)), ""
	if c.body.WriteString("{\n"); c.constant {
		qualifier = "const "
	}
	for n, p := range o.Params {
		if typ, out := strings.CutPrefix(p, "out "); out {
			fmt.Fprintf(&c.body, "%s o;\n", c.typeName(typ))
			args[n], results = "o", append(results, [2]string{"o", typ})
		} else {
			args[n] = c.argument(o.Name, n, p)
		}
	}
	fmt.Fprintf(&c.body, "%s%s r = %s(%s);\n", qualifier, c.typeName(o.Result), o.Name, strings.Join(args, ", "))
	for _, r := range results {
		_, columns, rows := shape(r[1])
		for i := range columns * rows {
			part := r[0]
			if columns > 1 {
				part += fmt.Sprintf("[%d]", i/rows)
			}
			if rows > 1 {
				part += fmt.Sprintf("[%d]", i%rows)
			}
			fmt.Fprintf(&c.body, "dst[%d + id] = float(%s);\n", 3*len(c.outputs), part)
			c.outputs = append(c.outputs, fmt.Sprint(o))
		}
	}
	c.body.WriteString("}\n")
}

// GLSL lacks these two.
const twins = `#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#define saturate(x) clamp(x, 0.0, 1.0)
vec4 unpremul(vec4 c) { return vec4(c.rgb / max(c.a, 0.0001), c.a); }
#define sk_LocalInvocationIndex gl_LocalInvocationIndex
`

// results runs the calls. Each input and output has room for three invocations.
func (c *caller) results(t *testing.T, overloads []sksl.Overload, invocations int) []float32 {
	c.random = rand.New(rand.NewPCG(1, 9))
	for _, o := range overloads {
		c.call(o)
	}
	name, text := "calls.sksl", fmt.Sprintf(`layout(local_size_x = %d) in;
layout(binding = 0) buffer Dst { float dst[]; };
layout(binding = 1) buffer Src { float src[]; };
void main() {
int id = int(sk_LocalInvocationIndex);
%s}`, invocations, c.body.String())
	if c.glsl {
		name, text = "calls.comp", twins+text
	}
	results := make([]float32, 3*len(c.outputs))
	run(t, name, text, results, c.inputs)
	return results
}

func agree(t *testing.T, overloads []sksl.Overload, invocations int, a, b *caller) {
	got, want := a.results(t, overloads, invocations), b.results(t, overloads, invocations)
	for i := range got {
		if x, y := float64(got[i]), float64(want[i]); !(math.Abs(x-y) <= 2e-6*max(1, math.Abs(y))) {
			t.Errorf("%s: got %g, want %g", a.outputs[i/3], x, y)
		}
	}
}

func isSubgroup(o sksl.Overload) bool { return strings.HasPrefix(o.Name, "subgroup") }

func TestIntrinsicsAgreeWithGLSL(t *testing.T) {
	if _, err := exec.LookPath("glslang"); err != nil {
		testenv.Tool(t, "glslangValidator")
	}
	// glslang's time grows with the square of a function's length.
	for some := range slices.Chunk(slices.DeleteFunc(sksl.Overloads(), isSubgroup), 150) {
		agree(t, some, 1, &caller{}, &caller{glsl: true})
	}
	agree(t, slices.DeleteFunc(sksl.Overloads(), func(o sksl.Overload) bool { return !isSubgroup(o) }), 3, &caller{}, &caller{glsl: true})
}

func TestIntrinsicsFoldToWhatTheyCompute(t *testing.T) {
	foldable := slices.DeleteFunc(sksl.Overloads(), func(o sksl.Overload) bool { return isSubgroup(o) || o.Name == "isnan" || o.Name == "isinf" })
	agree(t, foldable, 1, &caller{constant: true}, &caller{})
}

func TestAtomicsBarriersAndTexturesAgreeWithGLSL(t *testing.T) {
	if _, err := exec.LookPath("glslang"); err != nil {
		testenv.Tool(t, "glslangValidator")
	}
	const both = `layout(local_size_x = 4) in;
layout(binding = 0) buffer Dst { float dst[]; };
layout(binding = 8, r32f) uniform texture2D picture;
workgroup atomicUint total;
void main() {
	uint id = sk_LocalInvocationIndex;
	if (id == 0) atomicStore(total, textureWidth(picture) * 10 + textureHeight(picture));
	workgroupBarrier();
	atomicAdd(total, id);
	workgroupBarrier();
	textureWrite(picture, uint2(id, 1), float4(atomicLoad(total) + id));
	dst[id] = textureRead(picture, uint2(id, 1)).r;
	storageBarrier();
	dst[4 + id] = dst[3 - id];
}`
	const glsl = twins + `#extension GL_KHR_memory_scope_semantics : require
#define texture2D image2D
#define workgroup shared
#define atomicUint uint
#define uint2 ivec2
#define float4 vec4
#define textureWidth(t) imageSize(t).x
#define textureHeight(t) imageSize(t).y
#define textureRead imageLoad
#define textureWrite imageStore
#define atomicStore atomicExchange
#define atomicLoad(a) atomicOr(a, 0)
#define workgroupBarrier barrier
#define storageBarrier() controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease)
`
	for name, text := range map[string]string{"both.sksl": both, "both.comp": glsl + both} {
		got := make([]float32, 8)
		if run(t, name, text, got); !slices.Equal(got, []float32{48, 49, 50, 51, 51, 50, 49, 48}) {
			t.Errorf("%s gives %v", name, got)
		}
	}
}

func TestUniformLoadNeedsNoOtherBarrier(t *testing.T) {
	got := make([]float32, 64)
	run(t, "load.sksl", `layout(local_size_x = 64) in;
layout(binding = 0) buffer Dst { float dst[]; };
workgroup float latest;
void main() {
	for (uint writer = 1; writer < 64; writer += 40) {
		if (sk_LocalInvocationIndex == writer) latest = float(writer);
		dst[sk_LocalInvocationIndex] += workgroupUniformLoad(latest);
	}
}`, got)
	if !slices.Equal(got, slices.Repeat([]float32{42}, 64)) {
		t.Errorf("got %v, want 42 throughout", got)
	}
}

func TestSampling(t *testing.T) {
	shader := parse(t, "sample.sksl", `layout(local_size_x = 1) in;
layout(binding = 0) buffer Dst { float4 dst; };
layout(binding = 1) sampler2D picture;
layout(binding = 2) texture2D texels;
float at(sampler2D s, float2 p) { return sampleGrad(s, p, float2(0), float2(0)).r; }
void main() {
	dst = float4(sample(picture, float2(0.5)).r, sampleLod(picture, float3(1.5, 1, 2), 0).r, at(picture, float2(0.25)), textureRead(texels, uint2(1, 0)).r);
}`)
	vulkan, _ := spirv.ParseTarget("vulkan1.1")
	if _, err := validate.Module(shader.Module(), validate.Options{Target: vulkan}); err != nil {
		t.Error(err)
	}
	image := &lockstep.Image{Format: lockstep.R32SFloat, Width: 2, Height: 1}
	image.Data, _ = binary.Append(nil, binary.LittleEndian, []float32{2, 6})
	linear := &lockstep.Sampler{MagFilter: lockstep.Linear, MinFilter: lockstep.Linear}
	bindings := []lockstep.Binding{{Buffer: make([]byte, 16)}, {Binding: 1, Image: image, Sampler: linear}, {Binding: 2, Image: image}}
	dispatch(t, shader, lockstep.Options{}, bindings)
	if want, _ := binary.Append(nil, binary.LittleEndian, []float32{4, 6, 2, 6}); !slices.Equal(bindings[0].Buffer, want) {
		t.Errorf("got % x, want % x", bindings[0].Buffer, want)
	}
}
