package harden_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/spv/harden"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

// frame is a module in which a body computes %r from %a and %b, the first two
// words of a buffer, and stores it in the first.
const frame = `
OpCapability Shader
OpCapability Int16
OpCapability Int64
OpCapability Float16
OpCapability Float64
OpCapability VariablePointers
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%file = OpString "kernel.comp"
OpName %r "r"
OpDecorate %words ArrayStride 4
OpDecorate %to_word ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
OpDecorate %picture DescriptorSet 0
OpDecorate %picture Binding 1
OpDecorate %texture DescriptorSet 0
OpDecorate %texture Binding 2
OpDecorate %length SpecId 0
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%short = OpTypeInt 16 1
%int = OpTypeInt 32 1
%long = OpTypeInt 64 1
%half = OpTypeFloat 16
%float = OpTypeFloat 32
%double = OpTypeFloat 64
%uint = OpTypeInt 32 0
%int2 = OpTypeVector %int 2
%int4 = OpTypeVector %int 4
%zero = OpConstant %int 0
%one = OpConstant %int 1
%three = OpConstant %int 3
%length = OpSpecConstant %int 3
%one_zero = OpConstantComposite %int2 %one %zero
%words = OpTypeRuntimeArray %int
%block = OpTypeStruct %words
%row = OpTypeArray %int %length
%grid = OpTypeArray %row %three
%storage = OpTypeImage %int 2D 0 0 0 2 R32i
%sampled = OpTypeImage %int 2D 0 0 0 1 Unknown
%to_block = OpTypePointer StorageBuffer %block
%to_words = OpTypePointer StorageBuffer %words
%to_word = OpTypePointer StorageBuffer %int
%to_grid = OpTypePointer Private %grid
%to_cell = OpTypePointer Private %int
%to_local = OpTypePointer Function %int
%to_storage = OpTypePointer UniformConstant %storage
%to_sampled = OpTypePointer UniformConstant %sampled
%to_texel = OpTypePointer Image %int
%null = OpConstantNull %to_word
%undefined = OpUndef %int
%data = OpVariable %to_block StorageBuffer
%cells = OpVariable %to_grid Private
%picture = OpVariable %to_storage UniformConstant
%texture = OpVariable %to_sampled UniformConstant
%main = OpFunction %void None %action
%entry = OpLabel
%local = OpVariable %to_local Function
%first = OpAccessChain %to_word %data %zero %zero
%second = OpAccessChain %to_word %data %zero %one
%a = OpLoad %int %first
%b = OpLoad %int %second
%ab = OpCompositeConstruct %int2 %a %b
OpLine %file 7 1
BODY
OpStore %first %r
OpReturn
OpFunctionEnd
`

func framed(body string) string {
	return strings.Replace(frame, "BODY", strings.ReplaceAll(body, "; ", "\n"), 1)
}

func assemble(t *testing.T, text string) *spirv.Module {
	t.Helper()
	m, err := spirv.Assemble(text, spirv.AssembleOptions{File: "test.spvasm", Version: spirv.Version1_3})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func tryHarden(t *testing.T, m *spirv.Module, passes harden.Passes) (*spirv.Module, error) {
	t.Helper()
	index, err := spirv.NewIndex(m)
	if err != nil {
		t.Fatal(err)
	}
	return harden.Module(index, passes)
}

func hardened(t *testing.T, m *spirv.Module, passes harden.Passes) *spirv.Module {
	t.Helper()
	m, err := tryHarden(t, m, passes)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func encode(words ...int32) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, words)
	return data
}

// check validates a module and runs it under the checker. It returns the first word of the buffer.
func check(t *testing.T, m *spirv.Module, spec lockstep.Specialization, words ...int32) (int32, []lockstep.Finding) {
	t.Helper()
	shader, err := lockstep.NewShader(m, "")
	if err != nil {
		t.Fatal(err)
	}
	program, err := shader.Compile(t.Context(), lockstep.Options{Check: true, Specialization: spec})
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	data := encode(words...)
	result, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{
		{Buffer: data},
		{Binding: 1, Image: &lockstep.Image{Format: lockstep.R32SInt, Width: 2, Height: 2, Data: encode(11, 12, 13, 14)}},
		{Binding: 2, Image: &lockstep.Image{Format: lockstep.R32SInt, Width: 2, Height: 2, Levels: 2, Data: encode(21, 22, 23, 24, 25)}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return int32(binary.LittleEndian.Uint32(data)), result.Findings
}

func floatBits(x float64) int32 { return int32(math.Float32bits(float32(x))) }

// Each hazard has a finding before its pass, and after it none and WGSL's result.
var hazards = []struct {
	pass       harden.Passes
	body       string
	a, b, want int32
}{
	{harden.Division, "%r = OpUDiv %uint %x %y", 7, 0, 7},
	{harden.Division, "%r = OpUMod %uint %x %y", 7, 0, 0},
	{harden.Division, "%r = OpSDiv %int %a %b", -7, 0, -7},
	{harden.Division, "%r = OpSDiv %int %a %b", math.MinInt32, -1, math.MinInt32},
	{harden.Division, "%r = OpSRem %int %a %b", math.MinInt32, -1, 0},
	{harden.Division, "%v = OpSRem %int2 %ab %one_zero; %s = OpCompositeExtract %int %v 1; %t = OpSRem %int %a %b; %r = OpIAdd %int %s %t", -7, 4, -3},
	{harden.Division, "%s = OpSMod %int %a %zero; %t = OpSMod %int %a %b; %r = OpIAdd %int %s %t", -7, 4, 1},
	{harden.Shifts, "%r = OpShiftLeftLogical %int %a %b", 3, 33, 6},
	{harden.Shifts, "%s = OpSConvert %short %a; %t = OpShiftRightArithmetic %short %s %b; %r = OpSConvert %int %t", -8, 18, -2},
	{harden.Conversions, "%f = OpBitcast %float %a; %r = OpConvertFToS %int %f", floatBits(1e20), 0, 2147483520},
	{harden.Conversions, "%f = OpBitcast %float %a; %r = OpConvertFToU %uint %f", floatBits(1e20), 0, -256},
	{harden.Conversions, "%f = OpBitcast %float %a; %r = OpConvertFToU %uint %f", floatBits(math.NaN()), 0, 0},
	{harden.Conversions, "%f = OpBitcast %float %a; %d = OpFConvert %double %f; %r = OpConvertFToS %int %d", floatBits(1e20), 0, math.MaxInt32},
	{harden.Conversions, "%f = OpBitcast %float %a; %h = OpFConvert %half %f; %r = OpConvertFToS %int %h", floatBits(-1e20), 0, -65504},
	{harden.BitFields, "%r = OpBitFieldSExtract %int %a %b %three", math.MinInt32, 30, -2},
	{harden.BitFields, "%r = OpBitFieldInsert %int %zero %a %b %b", -1, 28, -1 << 28},
	{harden.Variables, "%r = OpLoad %int %local", 1, 0, 0},
	{harden.Variables, "%p = OpAccessChain %to_cell %cells %a %b; %r = OpLoad %int %p", 1, 2, 0},
	{harden.Variables, "%u = OpUndef %int; %r = OpIAdd %int %u %undefined", 1, 0, 0},
	{harden.Indices, "%p = OpAccessChain %to_word %data %zero %a; %r = OpLoad %int %p", -1, 0, 40},
	{harden.Indices, "%i = OpSConvert %long %a; %w = OpAccessChain %to_words %data %zero; %p = OpAccessChain %to_word %w %i; %r = OpLoad %int %p", 9, 0, 40},
	{harden.Indices, "%p = OpPtrAccessChain %to_word %second %a; %r = OpLoad %int %p", 3, 0, 40},
	{harden.Indices, "%p = OpAccessChain %to_cell %cells %three %a; OpStore %p %a; %q = OpAccessChain %to_cell %cells %b %b; %r = OpLoad %int %q", 5, 2, 5},
	{harden.Indices, "%r = OpVectorExtractDynamic %int %ab %a", 5, 6, 6},
	{harden.Images, "%i = OpLoad %storage %picture; %v = OpImageRead %int4 %i %ab; %r = OpCompositeExtract %int %v 0", 0, 5, 13},
	{harden.Images, "%i = OpLoad %storage %picture; OpImageWrite %i %ab %a; OpImageWrite %i %one_zero %b; %p = OpImageTexelPointer %to_texel %picture %ab %zero; %r = OpAtomicIAdd %int %p %one %zero %one", 5, 0, 0},
	{harden.Images, "%i = OpLoad %sampled %texture; %v = OpImageFetch %int4 %i %ab Lod %a; %r = OpCompositeExtract %int %v 0", 4, 1, 25},
	{harden.Images, "%i = OpLoad %sampled %texture; %v = OpImageFetch %int4 %i %ab Lod|ConstOffset %zero %one_zero; %r = OpCompositeExtract %int %v 0", 1, 0, 22},
}

func hazard(body string) string {
	if before, after, unsigned := strings.Cut(body, "%r = "); unsigned && strings.Contains(after, "%uint") {
		body = "%x = OpBitcast %uint %a; %y = OpBitcast %uint %b; " + before + "%u = " + after + "; %r = OpBitcast %int %u"
	}
	return framed(body)
}

func TestEachPassCuresItsHazards(t *testing.T) {
	for _, c := range hazards {
		t.Run(c.pass.Names()[0], func(t *testing.T) {
			m := assemble(t, hazard(c.body))
			if _, findings := check(t, hardened(t, m, harden.All&^c.pass), nil, c.a, c.b, 30, 40); len(findings) == 0 {
				t.Errorf("%s: no finding without the pass", c.body)
			}
			for _, passes := range []harden.Passes{c.pass, harden.All} {
				if got, findings := check(t, hardened(t, m, passes), nil, c.a, c.b, 30, 40); got != c.want || len(findings) != 0 {
					t.Errorf("%s: got %d and %v, want %d", c.body, got, findings, c.want)
				}
			}
		})
	}
}

func TestSafeCodeIsLeftAlone(t *testing.T) {
	m := assemble(t, framed("%c = OpBitwiseAnd %int %b %one; %d = OpShiftLeftLogical %int %a %c; %e = OpSDiv %int %d %three; "+
		"%f = OpVectorExtractDynamic %int %ab %c; %r = OpBitFieldUExtract %int %e %c %three"))
	before := len(hardened(t, assemble(t, framed("%r = OpCopyObject %int %a")), harden.All).Instructions)
	if after := len(hardened(t, m, harden.All).Instructions); after != before+4 {
		t.Errorf("%d guards were added", after-before-4)
	}
}

func TestNamesAndLinesSurvive(t *testing.T) {
	m := hardened(t, assemble(t, framed("%i = OpLoad %storage %picture; OpImageWrite %i %ab %a; %r = OpSDiv %int %a %b")), harden.All)
	index, err := spirv.NewIndex(m)
	if err != nil {
		t.Fatal(err)
	}
	var seen []string
	for place, inst := range m.Instructions {
		if inst.Op == spirv.OpImageWrite || inst.Op == spirv.OpSDiv {
			seen = append(seen, index.Name(inst.Result)+"@"+index.Position(place).String())
		}
	}
	if want := []string{"r@kernel.comp:7:1", "@kernel.comp:7:1"}; !slices.Equal(seen, want) {
		t.Errorf("got %q, want %q", seen, want)
	}
}

func TestRefusalsNameTheInstruction(t *testing.T) {
	const either = "%c = OpIEqual %bool %a %b; %s = OpSelect %to_word %c %first "
	for body, want := range map[string]string{
		either + "%second; %p = OpPtrAccessChain %to_word %s %a; %r = OpLoad %int %p": "kernel.comp:7:1: cannot make OpPtrAccessChain safe: the array",
		either + "%null; %r = OpLoad %int %s":                                         "cannot make OpSelect safe: its pointer may be null",
	} {
		if _, err := tryHarden(t, assemble(t, framed(body)), harden.Indices); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		} else if d := diag.Of(err)[0]; d.File == "kernel.comp" && (strings.Contains(d.Excerpt, "= Op") || !strings.Contains(d.Related[0].Excerpt, "= Op")) {
			t.Errorf("the instruction is shown as a line of the source: %+v", d)
		}
	}
	addressed := strings.Replace(framed("%l = OpSConvert %long %a; %p = OpConvertUToPtr %address %l; %r = OpLoad %int %p Aligned 4"),
		"%null =", "%address = OpTypePointer PhysicalStorageBuffer %int\n%null =", 1)
	if _, err := tryHarden(t, assemble(t, addressed), harden.Indices); err == nil || !strings.Contains(err.Error(), "OpConvertUToPtr safe: a device address") {
		t.Errorf("got %v", err)
	}
}

// sharing is a module whose invocations all read every scalar of a workgroup variable,
// and branch on it to a write, so that the checker cares whether it is set.
const sharing = `
OpCapability Shader
%s
OpEntryPoint GLCompute %%main "main"
OpExecutionMode %%main LocalSize 3 2 1
OpDecorate %%length SpecId 0
OpDecorate %%width SpecId 1
%s
%%void = OpTypeVoid
%%action = OpTypeFunction %%void
%%bool = OpTypeBool
%%uint = OpTypeInt 32 0
%%uint3 = OpTypeVector %%uint 3
%%zero = OpConstant %%uint 0
%%one = OpConstant %%uint 1
%%workgroup = OpConstant %%uint 2
%%count = OpConstant %%uint %d
%%length = OpSpecConstant %%uint 1
%%width = OpSpecConstant %%uint 1
%%size = OpSpecConstantComposite %%uint3 %%width %%one %%one
%%row = OpTypeArray %%uint %%count
%%record = OpTypeStruct %%uint %%row
%%table = OpTypeArray %%record %%length
%%whole = OpTypeStruct %%row %%table
%%to_whole = OpTypePointer Workgroup %%whole
%%to_word = OpTypePointer Workgroup %%uint
%%shared = OpVariable %%to_whole Workgroup
%%read = OpFunction %%void None %%action
%%start = OpLabel
%s
OpReturn
OpFunctionEnd
%%main = OpFunction %%void None %%action
%%entry = OpLabel
%%call = OpFunctionCall %%void %%read
OpReturn
OpFunctionEnd
`

func shared(vulkan, sized bool, count, length int) string {
	model, decoration, access := "OpMemoryModel Logical GLSL450", "", ""
	if vulkan {
		model, access = "OpCapability VulkanMemoryModel\nOpExtension \"SPV_KHR_vulkan_memory_model\"\nOpMemoryModel Logical Vulkan", " NonPrivatePointer"
	}
	if sized {
		decoration = "OpDecorate %size BuiltIn WorkgroupSize"
	}
	var body strings.Builder
	body.WriteString("%i0 = OpCopyObject %uint %zero\n")
	for i := range max(count, length) {
		fmt.Fprintf(&body, "%%i%d = OpIAdd %%uint %%i%d %%one\n", i+1, i)
	}
	n := 0
	read := func(format string, indices ...any) {
		n++
		body.WriteString(strings.ReplaceAll("%p# = OpAccessChain %to_word %shared "+fmt.Sprintf(format, indices...)+"\n%v# = OpLoad %uint %p#"+access+
			"\nOpSelectionMerge %next# None\nOpSwitch %v# %next# 1 %case#\n%case# = OpLabel\n%old# = OpAtomicIAdd %uint %p# %workgroup %zero %one\nOpBranch %next#\n%next# = OpLabel\n", "#", fmt.Sprint(n)))
	}
	for j := range count {
		read("%%zero %%i%d", j)
		for i := range length {
			read("%%one %%i%d %%zero", i)
			read("%%one %%i%d %%one %%i%d", i, j)
		}
	}
	return fmt.Sprintf(sharing, model, decoration, count, body.String())
}

func TestWorkgroupMemoryIsZeroedWithoutRaces(t *testing.T) {
	for i, count := range []int{1, 4, 6, 7, 12, 13} {
		for _, sized := range []bool{false, true} {
			m, spec := assemble(t, shared(i%2 == 1, sized, count, 3)), lockstep.Specialization{0: 3, 1: 5}
			if _, findings := check(t, m, spec, 0); len(findings) == 0 {
				t.Error("no finding without the pass")
			}
			if _, findings := check(t, hardened(t, m, harden.Workgroup), spec, 0); len(findings) != 0 {
				t.Errorf("%d elements: %v", count, findings)
			}
		}
	}
}

func TestSPIRVToolsAcceptsTheResults(t *testing.T) {
	tool := testenv.Tool(t, "spirv-val")
	texts := []string{shared(true, true, 7, 2), shared(false, false, 12, 2)}
	for _, c := range hazards {
		texts = append(texts, hazard(c.body))
	}
	for _, text := range texts {
		cmd := exec.Command(tool, "--target-env", "vulkan1.1", "-")
		cmd.Stdin = bytes.NewReader(hardened(t, assemble(t, text), harden.All).Encode())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}
}

func TestHardenedTintModulesStayValid(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "tint"), "*", "*", "*.spvasm"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d modules: %v", len(paths), err)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range strings.Split(string(content), "; SPIR-V\n")[1:] {
			if !strings.Contains(text, "OpEntryPoint GLCompute") {
				continue
			}
			if _, err := lockstep.NewShader(hardened(t, assemble(t, text), harden.All), ""); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestParsePasses(t *testing.T) {
	if got, err := harden.ParsePasses([]string{"shifts", "workgroup"}); got != harden.Shifts|harden.Workgroup || err != nil {
		t.Errorf("got %v, %v", got.Names(), err)
	}
	if _, err := harden.ParsePasses([]string{"shift"}); err == nil || !strings.Contains(err.Error(), "the passes are workgroup, variables") {
		t.Errorf("got %v", err)
	}
}
