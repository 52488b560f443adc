package spirv_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

func assemble(t testing.TB, text string) *spirv.Module {
	t.Helper()
	m, err := spirv.Assemble(text, spirv.AssembleOptions{File: "test.spvasm"})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func disassemble(t testing.TB, m *spirv.Module) string {
	t.Helper()
	text, err := spirv.Disassemble(m, spirv.DisassembleOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// The golden text is also what spirv-dis prints, where that is there to ask.
func TestSyntax(t *testing.T) {
	m := assemble(t, readFile(t, "testdata/syntax.spvasm"))
	testenv.Golden(t, "testdata/syntax.golden", disassemble(t, m))
}

func TestSyntaxErrors(t *testing.T) {
	const before = "%f = OpTypeFloat 32\n%u8 = OpTypeInt 8 0\n"
	for _, c := range []struct{ line, want string }{
		{"OpNonsense", `3:1: unknown opcode "OpNonsense"`},
		{"  return", `3:3: expected an opcode or a result id to begin an instruction, found "return"`},
		{"OpCapability Shadier", `3:14: "Shadier" is not a valid Capability`},
		{"OpCapability Shader|Matrix", `3:14: "Shader|Matrix" is not a valid Capability`},
		{"OpStore %a", "3:9: OpStore lacks its Object operand"},
		{"OpStore %a b", `3:12: expected an id, which is % and then letters, digits or underscores; found "b"`},
		{"OpBranch %a %b", `3:13: unexpected "%b": the instruction before it has all its operands, and no "=" follows`},
		{"OpTypeVoid", `3:1: OpTypeVoid has a result, so it must begin "%name = OpTypeVoid"`},
		{"%a = OpReturn", "3:1: OpReturn has no result to assign"},
		{"%a =", `3:4: expected an opcode after "=", found the end of the text`},
		{"%f = OpTypeBool", "3:1: %f is defined more than once"},
		{"%a = OpConstant %u8 256", "3:21: 256 does not fit in an 8-bit unsigned integer"},
		{"%a = OpConstant %u8 -1", "3:21: -1 does not fit in an 8-bit unsigned integer"},
		{"%a = OpConstant %f 1e39", "3:20: 1e39 does not fit in a 32-bit float"},
		{"%a = OpConstant %f nan", `3:20: expected a 32-bit float, found "nan"`},
		{"%a = OpConstant %f 0x1.8", `3:20: expected a 32-bit float, found "0x1.8"`},
		{"%a = OpConstant %b 1", "3:20: the type of OpConstant must be a scalar integer or floating-point type that is defined earlier"},
		{"OpSwitch %a %b 1 %c", "3:16: the selector of OpSwitch must be a scalar integer that is defined earlier"},
		{`OpName %a "open`, "3:11: the string is not closed"},
		{`%a = OpExtInstImport "GLSL"`, `3:22: unknown extended instruction set "GLSL"`},
		{"%a = OpExtInst %f %f Sin %a", `3:22: the id before "Sin" must be the result of an earlier OpExtInstImport`},
		{"%a = OpSpecConstantOp %f Load %a", `3:26: "Load" is not an operation that OpSpecConstantOp allows`},
		{"OpUnknown(1 2)", "3:1: expected OpUnknown(opcode, word count)"},
	} {
		want := "test.spvasm:" + c.want
		_, err := spirv.Assemble(before+c.line, spirv.AssembleOptions{File: "test.spvasm"})
		if e, ok := errors.AsType[*spirv.Error](err); !ok || e.Error() != want || e.Diagnostics[0].Excerpt != c.line {
			t.Errorf("%s:\n got %v\nwant %s", c.line, err, want)
		}
	}
}

func TestVersionIsWorkedOut(t *testing.T) {
	const buffer = "%i = OpTypeInt 32 0 %p = OpTypePointer StorageBuffer %i %v = OpVariable %p StorageBuffer\n"
	for _, c := range []struct {
		text string
		want spirv.Version
	}{
		{"OpCapability Shader", spirv.Version1_0},
		{"; SPIR-V\r\n; Version: 1.2\r\nOpCapability Shader", spirv.Version1_2},
		{"OpCapability Shader\n; Version: 1.2", spirv.Version1_0},
		{buffer, spirv.Version1_3},
		{`OpExtension "SPV_KHR_storage_buffer_storage_class" ` + buffer, spirv.Version1_0},
		{`OpEntryPoint GLCompute %main "main" %v ` + buffer, spirv.Version1_4},
		{buffer + "%b = OpTypeBool %e = OpPtrEqual %b %v %v", spirv.Version1_4},
		{"OpCapability VulkanMemoryModel", spirv.Version1_5},
		{`%s = OpExtInstImport "NonSemantic.DebugPrintf"`, spirv.Version1_6},
	} {
		if got := assemble(t, c.text).Version; got != c.want {
			t.Errorf("%q is SPIR-V %v, want %v", c.text, got, c.want)
		}
	}
}

func TestInstructionsKnowTheirLines(t *testing.T) {
	m := assemble(t, "\ufeff; comment\n\n%s = OpString \"a\nb\"\r\nOpNop OpNop\n\t%v =\nOpTypeVoid")
	var got []int32
	for _, inst := range m.Instructions {
		got = append(got, inst.Line)
	}
	if want := []int32{3, 5, 5, 6}; !slices.Equal(got, want) {
		t.Errorf("got lines %v, want %v", got, want)
	}
}

func TestImmediatesCanMakeAnyWords(t *testing.T) {
	words, err := spirv.AssembleWords(`!0x0009ffff -1 1.5 "a"`, spirv.AssembleOptions{})
	if want := []uint32{0x0009ffff, 0xffffffff, 0x3fc00000, 'a'}; err != nil || !slices.Equal(words[5:], want) {
		t.Errorf("got %#x, %v; want %#x after the header", words, err, want)
	}
}

func TestNestedNamesStayShort(t *testing.T) {
	var text strings.Builder
	text.WriteString("%t0 = OpTypeBool\n")
	for i := range 64 {
		fmt.Fprintf(&text, "%%t%d = OpTypeArray %%t%d %%t%[2]d\n", i+1, i)
	}
	if n := len(disassemble(t, assemble(t, text.String()))); n > 1<<20 {
		t.Errorf("the text has %d bytes", n)
	}
}

// FuzzAssemble checks that whatever assembles and prints is read back as the same text.
func FuzzAssemble(f *testing.F) {
	f.Add(readFile(f, "testdata/syntax.spvasm"))
	f.Add("%f = OpTypeFloat 16 %c = OpConstant %f 0x1.8p-3 OpName %c \"\\\"\"")
	f.Add(`%0 = OpString "a"`) // an odd length preserves the zeros
	f.Add("%1 = OpUndef %0")
	f.Fuzz(func(t *testing.T, text string) {
		m, err := spirv.Assemble(text, spirv.AssembleOptions{PreserveNumericIDs: len(text)%2 == 1})
		if err != nil {
			return
		}
		raw := spirv.DisassembleOptions{RawIDs: true, NoHeader: true}
		first, err := spirv.Disassemble(m, raw)
		if err != nil || strings.Contains(text, "!") || strings.Contains(text, "OpUnknown") {
			return // immediates can make what the syntax cannot say
		}
		again, err := spirv.Assemble(first, spirv.AssembleOptions{PreserveNumericIDs: true})
		if err != nil {
			t.Fatalf("%v in\n%s", err, first)
		}
		second, _ := spirv.Disassemble(again, raw)
		sameText(t, second, first)
	})
}
