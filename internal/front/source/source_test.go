package source

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

const minimal = `OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%fn = OpTypeFunction %void
%main = OpFunction %void Inline|Pure %fn
%entry = OpLabel
OpReturn
OpFunctionEnd
`

func load(t *testing.T, name, content, testCase string) (*spirv.Module, error) {
	s, err := Read(name, strings.NewReader(content), testCase)
	if err != nil {
		return nil, err
	}
	return s.Compile(t.Context(), Options{})
}

// checkLines checks that each instruction has the line of content that it is on.
func checkLines(t *testing.T, m *spirv.Module, content string) {
	t.Helper()
	lines := strings.Split(textfile.Decode([]byte(content)), "\n")
	for _, inst := range m.Instructions {
		if inst.Line < 1 || !strings.Contains(lines[inst.Line-1], inst.Op.String()) {
			t.Fatalf("%v is not on line %d", inst.Op, inst.Line)
		}
	}
}

func logOf(cases ...string) string {
	log := "#sessionInfo releaseName x\n#beginSession\n"
	for _, name := range cases {
		log += "#beginTestCaseResult " + name + "\n<SpirVAssemblySource>" + strings.ReplaceAll(minimal, `"`, "&quot;") + "</SpirVAssemblySource>\n#endTestCaseResult\n"
	}
	return log
}

func TestFormsOfOneModule(t *testing.T) {
	want, err := spirv.Assemble(minimal, spirv.AssembleOptions{})
	if err != nil {
		t.Fatal(err)
	}
	table := "| listing |\n|---|\n| " + strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(minimal), "|", `\|`), "\n", " |\n| ") + " |"
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for form, text := range map[string]string{"plain": minimal, "title": "a/b.spvasm\n\n; é\n" + minimal, "table": table, "log": logOf("a")} {
		wide, _ := utf16.String(text)
		for saved, content := range map[string]string{
			"as is": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": wide,
			"no last newline": strings.TrimSpace(text), "tabs": strings.ReplaceAll(text, " %", "\t%"),
		} {
			t.Run(form+"/"+saved, func(t *testing.T) {
				m, err := load(t, "misleading.comp", content, "")
				if err != nil {
					t.Fatal(err)
				}
				if !bytes.Equal(m.Encode(), want.Encode()) || m.File != "misleading.comp" {
					t.Errorf("got another module, from %s", m.File)
				}
				checkLines(t, m, content)
			})
		}
	}

	hexWords := strings.Trim(fmt.Sprintf("%x", want.Words()), "[]")
	for _, s := range []Shader{{Language: Binary, Text: string(want.Encode())}, {Language: Hex, Text: fmt.Sprintf("% #x", want.Encode())}, {Language: Hex, Text: hexWords}} {
		if m, err := s.Compile(t.Context(), Options{}); err != nil || !bytes.Equal(m.Encode(), want.Encode()) {
			t.Errorf("%s %.20q gives another module: %v", s.Language, s.Text, err)
		}
	}
}

func TestReferenceFiles(t *testing.T) {
	for _, name := range []string{"1-deqp-pointer-parameters.txt", "3-tint-bounding-box.txt", "4-skia-prefix-sum.txt", "5-tint-image-copy.txt"} {
		content, err := os.ReadFile(testenv.Shared(t, "reference", name))
		if err != nil {
			t.Fatal(err)
		}
		m, err := load(t, name, string(content), "")
		if err != nil {
			t.Fatal(err)
		}
		checkLines(t, m, string(content))
	}
}

func TestLanguage(t *testing.T) {
	for _, c := range []struct {
		name, content string
		want          Language
	}{
		{"a.COMP", "void main() {}", GLSL},
		{"a.wgsl", "/*\nOpCapability Shader\n*/", WGSL},
		{"a.compute", "#version 300\n", SkSL},
		{"<stdin>", "#version 450\n", GLSL},
		{"<stdin>", "[numthreads(1,1,1)] void main() {}", HLSL},
		{"<stdin>", "@compute fn main() {}", WGSL},
		{"a.wgsl", "\x07\x23\x02\x03\r\n", Binary},
		{"a.qpa", "#beginSession\n<ComputeShader>\n<ShaderSource>#version 450</ShaderSource>", GLSL},
	} {
		if s, err := Read(c.name, strings.NewReader(c.content), ""); err != nil || s.Language != c.want {
			t.Errorf("%s %q is %s, want %s: %v", c.name, c.content, s.Language, c.want, err)
		}
	}
}

func TestCases(t *testing.T) {
	log := logOf("vk.add", "vk.add_more", "vk.multiply")
	for pick, line := range map[string]int{"vk.add": 4, "more": 17, "vk.multiply": 30} {
		if s, err := Read("log", strings.NewReader(log), pick); err != nil || s.Line != line {
			t.Errorf("case %s is on line %d, want %d: %v", pick, s.Line, line, err)
		}
	}
	_, err := Read("log", strings.NewReader(log), "")
	if e, ok := errors.AsType[*CasesError](err); !ok || !slices.Equal(e.Cases, []string{"vk.add", "vk.add_more", "vk.multiply"}) {
		t.Errorf("got %v, want the list of cases", err)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ content, testCase, want string }{
		{"", "", "f: the file is empty"},
		{"some\nprose\n", "", "f: not SPIR-V"},
		{"title\n[require]\n", "", "f: this is an Amber script"},
		{"title\n| OpCapability Shadier |\n", "", "f:2:16: "},
		{"\x03\x02\x23\x07", "", "f: the module is truncated"},
		{minimal, "a", "f: a case can be picked only"},
		{logOf("a"), "b", `f: no case "b"`},
		{logOf(), "", "f: this dEQP log has no compute shader"},
		{logOf("a")[:200], "", "f:4: the log is cut short"},
	} {
		if _, err := load(t, "f", c.content, c.testCase); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want %s", c.content, err, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{minimal, "title\n| OpNop |\n|-|", logOf("a", "b")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		s, err := Read("f", strings.NewReader(content), "")
		if err == nil && !s.Language.Known() {
			t.Errorf("the language is %q", s.Language)
		}
	})
}

func TestWordsAsTextAreAModule(t *testing.T) {
	for _, text := range []string{
		"0x07230203, 0x00010000, 0x00000000, 0x00000001,\n0x00000000, 0x00020011, 0x00000001,\n",
		"The module:\n\n```\n07230203 10000 0 1 0 20011 1\n```\n",
		"07230203 00010000 00000000 00000001 00000000 00020011 00000001",
		"// 1.2.3\n#pragma once\nconst uint32_t code[7] = {\n\t0x07230203u,0x10000,0,1,0, /* Shader */ 0x20011,1\n};\n",
		"const CODE: &[u32] = &[0x07230203, 0x10000, 0, 1, 0, 0x20011, 1];",
		"03 02 23 07 00 00 01 00 00 00 00 00 01 00 00 00 00 00 00 00 11 00 02 00 01 00 00 00",
		"03022307 00000100 00000000 01000000 00000000 11000200 01000000",
	} {
		s, err := Read("pasted.txt", strings.NewReader(text), "")
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if m, err := s.Compile(t.Context(), Options{}); err != nil || len(m.Instructions) != 1 || m.Instructions[0].Op != spirv.OpCapability {
			t.Errorf("%q: got %v, %v", text, m, err)
		}
	}
}
