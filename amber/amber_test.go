package amber_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/amber"
	"github.com/lockstep/lockstep/amber/ambertest"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

func TestScripts(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	ambertest.Run(t, "testdata", amber.Options{})
}

func TestReferenceScript(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	ambertest.Run(t, testenv.Shared(t, "reference"), amber.Options{})
}

func Example() {
	script, err := amber.Parse("double.vkscript", strings.NewReader(`
[compute shader wgsl]
@group(0) @binding(0) var<storage, read_write> v: array<i32>;
@compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) { v[i] *= 2; }

[test]
ssbo 0 subdata int 0  1 2 3
compute 1 1 1
probe ssbo int 0 0 == 2 5 6
`))
	if err != nil {
		panic(err)
	}
	result := script.Run(context.Background(), amber.Options{})
	fmt.Println(result.Status, result.Err)
	for _, row := range result.Diagnostics()[0].Related {
		fmt.Println(row.Message)
	}
	// Output:
	// fail double.vkscript:9:25: buffer 0:0 at index 1 (byte 4) is 4, expected 5; 1 of 3 values are wrong
	// index     0  [1]  2
	// expected  2  [5]  6
	// actual    2  [4]  6
}

func run(t *testing.T, name, text string, options amber.Options) amber.Result {
	script, err := amber.Parse(name, strings.NewReader(text))
	if err != nil {
		return amber.Unparsed(err, options)
	}
	return script.Run(t.Context(), options)
}

// withShader returns a script whose shader has body on line 5, and whose
// pipeline has extra on line 11.
func withShader(body, extra string) string {
	return `#!amber
SHADER compute s WGSL
@group(0) @binding(0) var<storage, read_write> v: array<u32>;
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
` + body + `
}
END
BUFFER b DATA_TYPE uint32 SIZE 8 FILL 0
PIPELINE compute p
ATTACH s
` + extra + `
END
RUN p 1 1 1
`
}

const bindB = "BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0"

func TestVerdicts(t *testing.T) {
	const ints, floats = "#!amber\nBUFFER b DATA_TYPE int32 DATA -1 2 END\n", "#!amber\nBUFFER b DATA_TYPE vec2<float> DATA nan 1e3 END\n"
	const picture = "#!amber\nIMAGE a FORMAT B8G8R8A8_UNORM DIM_2D WIDTH 2 HEIGHT 1 DATA 0 0 0 0  255 0 9 0 END\nIMAGE b FORMAT B8G8R8A8_UNORM DIM_2D WIDTH 2 HEIGHT 1 FILL 0\n"
	var doubling strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doubling, "STRUCT s%d\ns%d a\ns%[2]d b\nEND\n", i+1, i)
	}
	for _, c := range []struct{ script, want string }{
		{ints + "EXPECT b IDX 0 LE 0xffffffff 2", "pass"},
		{ints + "EXPECT b IDX 0 GE 0", "fail s:3:19: b at index 0 (byte 0) is -1, expected at least 0; 1 of 1 values are wrong"},
		{ints + "EXPECT b IDX 0 NE 0 \\\n 2", "fail s:4:2: b at index 1 (byte 4) is 2, expected anything but 2"},
		{ints + "EXPECT b IDX 4 EQ 2 0", "fail s:3:21: this value would end at byte 12, and b has only 8"},
		{ints + "EXPECT b IDX 1 EQ 2", "fail s:3:1: IDX counts bytes"},
		{ints + "BUFFER c DATA_TYPE int32 DATA -1 3 END\nEXPECT b EQ_BUFFER c", "fail s:4:1: b at index 1 (byte 4) is 2, and c has 3"},
		{ints + "BUFFER c DATA_TYPE uint32 DATA -1 2 END\nEXPECT b EQ_BUFFER c", "fail s:4:1: b and c have different types"},
		{ints + "BUFFER c DATA_TYPE int32 DATA 2 6 END\nEXPECT b RMSE_BUFFER c TOLERANCE 3.5", "fail s:4:1: the root mean square error between b and c is 3.53553"},
		{floats + "EXPECT b IDX 0 EQ NaN 1000", "pass"},
		{floats + "EXPECT b IDX 0 EQ 0", "fail s:3:19: b at index 0 (byte 0) is NaN, expected 0"},
		{floats + "EXPECT b IDX 0 LT 0", "fail"},
		{floats + "EXPECT b IDX 0 EQ nan inf", "fail"},
		{floats + "EXPECT b IDX 0 EQ nan 1000.0001", "fail"},
		{floats + "EXPECT b IDX 0 TOLERANCE 1% EQ nan 1010", "pass"},
		{floats + "EXPECT b IDX 0 TOLERANCE 1 EQ nan 1010", "fail s:3:35: b at index 1 (byte 4) is 1000, expected 1010 within 1;"},
		{picture + "EXPECT a IDX 0 0 SIZE 2 1 EQ_RGB 0 0 0", "fail s:4:1: a at (1, 0) is 9 0 255, expected 0 0 0; 1 of 2 texels are wrong"},
		{picture + "EXPECT a IDX 1 0 SIZE 2 1 EQ_RGB 0 0 0", "fail s:4:1: the rectangle is not inside"},
		{picture + "EXPECT a EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0.4", "fail s:4:1: the earth mover's distance between a and b is 0.498047"},

		{"#!amber\nPIPELINE graphics g\nEND", "skip s:2:10: graphics pipelines are not supported"},
		{"#!amber\nDEVICE_FEATURE sparseBinding", "skip s:2:16: sparseBinding is not supported"},
		{"#!amber\nDEVICE_FEATURE CooperativeMatrixFeatures.cooperativeMatrix\nDEVICE_EXTENSION VK_KHR_cooperative_matrix", "pass"},
		{"#!amber\nDEVICE_FEATURE SubgroupSupportedStages.vertex", "skip"},
		{"#!amber\nSHADER compute k OPENCL-C\nEND", "skip s:2:18: OpenCL C"},
		{"[require]\nVK_KHR_ray_query", "skip s:2:1: VK_KHR_ray_query is not supported"},
		{"[vertex shader passthrough]", "skip s:1:2: graphics is not supported"},
		{"[test]\nclear", "skip s:2:1: graphics is not supported"},
		{withShader("", "SUBGROUP s\nREQUIRED_SIZE 2\nEND"), "skip s:9:18: subgroups of 2 are not supported"},

		{"\n", "error s: the file is empty"},
		{"#\x00!\x00a\x00", "error s: not SPIR-V, and not text either"},
		{"BUFFER b\nBUFFER c", "error s: not a script"},
		{ints + "EXPECT c IDX 0 EQ 1", `error s:3:8: no buffer called "c"`},
		{ints + "EXPECT b IDX 0 EQ 1.5", `error s:3:19: expected an integer, found "1.5"`},
		{ints + "EXPECT b IDX 0 EQ 1,5", `error s:3:20: expected a number, found ","`},
		{ints + "BUFFER b FORMAT R8_UINT", `error s:3:8: there is already a buffer called "b"`},
		{"#!amber\nSHADER compute s GLSL\nvoid APPEND();", "error s:2:1: SHADER has no END"},
		{"#!amber\nBUFFER b DATA_TYPE float SIZE 1 FILE TEXT absent", "error s:2:43: open absent"},
		{"#!amber\nBUFFER b DATA_TYPE mat4x4<double> SIZE 4000000000 FILL 0", "error s:2:35: the script's buffers take more than the limit"},
		{"#!amber\nIMAGE b DATA_TYPE float DIM_3D WIDTH 4194304 HEIGHT 4194304 DEPTH 4194304", "error s:2:7: the script's buffers take more"},
		{"#!amber\nSTRUCT s0\nuint8 a\nEND\n" + doubling.String(), "error s:82:5: the script's structs have more than the limit"},
		{"[test]\nssbo 0 subdata vec3 0 1 2", "error s:2:25: 2 values do not make a whole number of vec3"},
		{"[test]\nprobe ssbo int 1 0 == 0", "error s:2:16: no buffer has been made at 0:1"},
		{"[compute shader spirv]\n\nOpCapability Shadier", "error s:3:14: "},
		{withShader("v[i] = nothing;", bindB), "error s:5:8: "},
		{withShader("v[i] = 1;", ""), "error s:13:1: the shader uses"},
		{withShader("v[i] = 1;", bindB+" DESCRIPTOR_RANGE 64"), "error s:11:13: the offset and range reach byte 64"},
		{withShader("v[i] = 1;", "BIND BUFFER b AS storage_image DESCRIPTOR_SET 0 BINDING 0"), "error s:11:13: this is bound as a storage image"},
		{withShader("", "SHADER_OPTIMIZATION s\n-o x\nEND"), "error s:12:1: expected -O, -Os or a pass"},
		{withShader("while v[0] == 0 {}", bindB) + "SET ENGINE_DATA fence_timeout_ms 10", "error s:13:1: timed out: the dispatch took more than the fence timeout of 10ms"},
	} {
		result := run(t, "s", c.script, amber.Options{})
		if got := fmt.Sprint(result.Status, " ", result.Err); !strings.HasPrefix(got, c.want) {
			t.Errorf("%.400s\ngot  %s\nwant %s", c.script, got, c.want)
		}
	}
}

func TestTimeoutEndsARepeat(t *testing.T) {
	result := run(t, "s", "#!amber\nBUFFER b DATA_TYPE int8 DATA 0 END\nREPEAT 4000000000\nEXPECT b IDX 0 EQ 0\nEND", amber.Options{Timeout: time.Millisecond})
	if result.Status != amber.Error || !strings.Contains(result.Err.Error(), "timed out") {
		t.Errorf("got %v: %v", result.Status, result.Err)
	}
}

func TestValueThatDoesNotFitWarns(t *testing.T) {
	result := run(t, "s", "#!amber\nBUFFER b DATA_TYPE uint8 DATA 257 END\nEXPECT b IDX 0 EQ 1", amber.Options{})
	if result.Status != amber.Pass || len(result.Warnings) != 1 || result.Warnings[0].Message != "257 does not fit in 8 bits, and is taken as 1" {
		t.Errorf("got %+v", result)
	}
}

func TestFindingsCountOnlyUnderCheck(t *testing.T) {
	script := withShader("v[i + 1] = 1;", bindB) + "RUN p 1 1 1\n"
	if result := run(t, "s", script, amber.Options{}); result.Status != amber.Pass {
		t.Errorf("without the checker: %+v", result)
	}
	options := amber.Options{Options: lockstep.Options{Check: true}}
	result := run(t, "s", script, options)
	if result.Status != amber.Fail || len(result.Findings) != 1 || result.Findings[0].ID != "out-of-bounds" || result.Findings[0].Line != 5 {
		t.Errorf("with the checker: %+v", result)
	}
	if result := run(t, "s", script+"DEVICE_FEATURE robustBufferAccess", options); len(result.Findings) > 0 && result.Findings[0].ID == "out-of-bounds" {
		t.Errorf("with robustBufferAccess: %+v", result)
	}
	options.Ignore = func(lockstep.Finding) bool { return true }
	if result := run(t, "s", script, options); result.Status != amber.Pass {
		t.Errorf("with the finding ignored: %+v", result)
	}
}

func TestSubgroupSize(t *testing.T) {
	for control, want := range map[string]byte{"": 16, "FULLY_POPULATED on": 8, "REQUIRED_SIZE 64": 64, "REQUIRED_SIZE MIN": 4, "REQUIRED_SIZE MAX": 128} {
		script := withShader("v[i] = size;", bindB+"\nSUBGROUP s "+control+" END")
		script = strings.NewReplacer("WGSL\n", "WGSL\nenable subgroups;\n", "i: u32", "i: u32, @builtin(subgroup_size) size: u32").Replace(script)
		result := run(t, "s", script, amber.Options{Options: lockstep.Options{SubgroupSize: 16}, Keep: []amber.BufferID{{}}})
		if result.Err != nil || result.Buffers[0][0] != want {
			t.Errorf("%q: got %v, want %d: %v", control, result.Buffers, want, result.Err)
		}
	}
}

func TestFilesBesideTheScript(t *testing.T) {
	dir := t.TempDir()
	var picture bytes.Buffer
	if err := png.Encode(&picture, &image.Gray{Pix: []byte{10, 20}, Stride: 2, Rect: image.Rect(0, 0, 2, 1)}); err != nil {
		t.Fatal(err)
	}
	script := strings.ReplaceAll("\ufeff#!amber\n"+`SHADER compute s WGSL FILE "a shader.txt"
BUFFER picture FORMAT R8G8B8A8_UNORM FILE PNG grey.png
BUFFER raw DATA_TYPE uint16 SIZE 1 FILE BINARY raw.bin
PIPELINE compute p
	ATTACH	s
END
EXPECT picture IDX 1 0 SIZE 1 1 EQ_RGBA 20 20 20 255
EXPECT raw IDX 0 EQ 0x0a0d`, "\n", "\r\n")
	for name, content := range map[string]string{
		"any name": script, "a shader.txt": "@compute @workgroup_size(1) fn f() {}", "grey.png": picture.String(), "raw.bin": "\r\n", ".hidden.amber": "",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	paths, err := amber.Find(dir)
	if want := []string{filepath.Join(dir, "any name")}; err != nil || !slices.Equal(paths, want) {
		t.Fatalf("found %q: %v", paths, err)
	}
	if result := amber.RunFile(t.Context(), paths[0], amber.Options{}); result.Status != amber.Pass {
		t.Error(result.Err)
	}
}

func checkSurvives(t *testing.T, text string) {
	result := run(t, "testdata/mutant", text, amber.Options{Timeout: 100 * time.Millisecond})
	if e, ok := errors.AsType[*lockstep.Error](result.Err); result.Err != nil && (!ok || e.Class == lockstep.Internal) {
		t.Errorf("%v\n%s", result.Diagnostics(), text)
	}
}

// TestMutants replaces words of the test scripts, which reaches further in a
// second than changing bytes does.
func TestMutants(t *testing.T) {
	paths, err := amber.Find("testdata")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", t.TempDir())
	dice := rand.New(rand.NewPCG(1, 2))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		words := strings.Split(strings.ReplaceAll(string(text), "\n", " \n "), " ")
		for range 300 {
			mutant := slices.Clone(words)
			for range 1 + dice.IntN(2) {
				choices := []string{words[dice.IntN(len(words))], words[dice.IntN(len(words))], "", "0", "3", "-1", "4294967295"}
				mutant[dice.IntN(len(words))] = choices[dice.IntN(len(choices))]
			}
			checkSurvives(t, strings.ReplaceAll(strings.Join(mutant, " "), " \n ", "\n"))
		}
	}
}

// fuzzDialect parses and runs what grows from the test scripts of one dialect.
func fuzzDialect(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(string(text))
		}
	}
	f.Setenv("PATH", f.TempDir()) // glslang is slow, and not ours to fuzz
	f.Fuzz(checkSurvives)
}

func FuzzAmberScript(f *testing.F) { fuzzDialect(f, "*.amber") }

func FuzzVkScript(f *testing.F) { fuzzDialect(f, "*.vkscript", "*.shader_test") }
