package cli

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
)

// awkwardName has what terminals, XML, dEQP logs, CI services and spreadsheets would act on.
const awkwardName = "=1+1\x1b[31m\u202e\u009b\xff<&]]>'\n#endTestCaseResult\n::error::x"

// racingShader has NAME wherever a module can hold a string.
const racingShader = `OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "NAME" %id
OpExecutionMode %main LocalSize 2 1 1
%file = OpString "NAME"
OpSource GLSL 450 %file "NAME"
OpName %b "NAME"
OpName %Pair "NAME"
OpMemberName %Pair 0 "NAME"
OpMemberName %Pair 1 "+NAME"
OpDecorate %id BuiltIn LocalInvocationIndex
OpDecorate %pairs ArrayStride 8
OpDecorate %Block BufferBlock
OpMemberDecorate %Block 0 Offset 0
OpMemberDecorate %Pair 0 Offset 0
OpMemberDecorate %Pair 1 Offset 4
OpDecorate %b DescriptorSet 0
OpDecorate %b Binding 0
%void = OpTypeVoid
%action = OpTypeFunction %void
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
%Pair = OpTypeStruct %uint %uint
%pairs = OpTypeRuntimeArray %Pair
%Block = OpTypeStruct %pairs
%toBlock = OpTypePointer Uniform %Block
%toUint = OpTypePointer Uniform %uint
%toInput = OpTypePointer Input %uint
%id = OpVariable %toInput Input
%b = OpVariable %toBlock Uniform
%main = OpFunction %void None %action
%entry = OpLabel
OpLine %file 1 1
%x = OpLoad %uint %id
%first = OpAccessChain %toUint %b %zero %zero %zero
OpStore %first %x
OpReturn
OpFunctionEnd
`

func TestNamesStayText(t *testing.T) {
	shader := strings.ReplaceAll(racingShader, "NAME", awkwardName)
	script := "#!amber\nSHADER compute s SPIRV-ASM\n" + shader + `END
BUFFER b DATA_TYPE uint32 SIZE 2 FILL 0
PIPELINE compute p
ATTACH s
BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN p 1 1 1`
	t.Chdir(t.TempDir())
	active := regexp.MustCompile(`(?m)[\x00-\x09\x0b-\x1f\x{7f}-\x{9f}\x{202e}]|^\s*(::|#end)`)
	for command, want := range map[string]exitStatus{
		"info -": 0, "info - --json": 0, "run -": statusUnable, "run - --entry other": statusUnable,
		"run - --auto --print 0:0 --out 0:0=out.csv --out 0:0=out.json": 0, "run - --auto --print 0:0 --json": 0,
		"check - --auto --sarif check.sarif": statusFault, "check - --auto --json": statusFault,
		"test - --check --junit out.xml --qpa out.qpa --sarif test.sarif": statusFault, "test - --check --json": statusFault,
	} {
		input := shader
		if strings.HasPrefix(command, "test") {
			input = script
		}
		var out strings.Builder
		status := Run(t.Context(), strings.Fields(command), strings.NewReader(input), &out, &out)
		if exitStatus(status) != want || active.MatchString(out.String()) || strings.HasSuffix(command, " --json") && !json.Valid([]byte(out.String())) {
			t.Errorf("%s: exit status %d: %+q", command, status, &out)
		}
	}

	read := func(path string) string {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	for _, path := range []string{"out.json", "check.sarif", "test.sarif"} {
		if text := read(path); !json.Valid([]byte(text)) || !strings.Contains(text, "=1+1") {
			t.Errorf("%s: %+q", path, text)
		}
	}
	log := regexp.MustCompile(`(?m)^#.*\n`).Split(read("out.qpa"), -1)
	documents := strings.Join(log, "")
	if strings.Count(read("out.qpa"), "\n#endTestCaseResult") != 1 {
		t.Errorf("the log's case ends twice:\n%s", read("out.qpa"))
	}
	for _, text := range []string{read("out.xml"), documents} {
		var err error
		for decoder := xml.NewDecoder(strings.NewReader(text)); err == nil; {
			_, err = decoder.Token()
		}
		if err != io.EOF || !strings.Contains(text, "=1+1") {
			t.Errorf("%v in %+q", err, text)
		}
	}
	header, err := csv.NewReader(strings.NewReader(read("out.csv"))).Read()
	if err != nil || len(header) != 2 || !strings.HasPrefix(header[0], "_=") || !strings.HasPrefix(header[1], "_+") {
		t.Errorf("a spreadsheet could take the header %+q for formulas: %v", header, err)
	}
}
