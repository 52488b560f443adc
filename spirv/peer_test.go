package spirv_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

func runTool(t *testing.T, input []byte, name string, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, name), append(args, "-o", "-", "-")...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", name, err, &stderr)
	}
	return out
}

func sameText(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("line %d:\n got %s\nwant %s", i+1, gotLines[i], wantLines[i])
		}
	}
	if len(gotLines) != len(wantLines) {
		t.Fatalf("got %d lines, want %d", len(gotLines), len(wantLines))
	}
}

// matchAssembler compares the words of text with those of spirv-as, and returns the latter.
func matchAssembler(t *testing.T, text string, opts spirv.AssembleOptions, flags ...string) []byte {
	t.Helper()
	want := runTool(t, []byte(text), "spirv-as", flags...)
	theirs, err := spirv.Decode(want)
	if err != nil {
		t.Fatal(err)
	}
	ours, err := spirv.Assemble(text, opts)
	if err != nil {
		t.Fatal(err)
	}
	ours.Generator = theirs.Generator
	for i, inst := range ours.Instructions[:min(len(ours.Instructions), len(theirs.Instructions))] {
		if other := theirs.Instructions[i]; !slices.Equal(inst.Operands, other.Operands) {
			t.Errorf("line %d: operands are %#x, want %#x", inst.Line, inst.Operands, other.Operands)
		}
	}
	if !bytes.Equal(ours.Encode(), want) {
		t.Fatal("the words differ from those of spirv-as")
	}
	return want
}

func matchDisassembler(t *testing.T, binary []byte, opts spirv.DisassembleOptions, flags ...string) {
	t.Helper()
	m, err := spirv.Decode(binary)
	if err != nil {
		t.Fatal(err)
	}
	got, err := spirv.Disassemble(m, opts)
	if err != nil {
		t.Fatal(err)
	}
	sameText(t, got, string(runTool(t, binary, "spirv-dis", flags...)))
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return textfile.Decode(text)
}

func TestSyntaxMatchesSPIRVTools(t *testing.T) {
	binary := matchAssembler(t, readFile(t, "testdata/syntax.spvasm"), spirv.AssembleOptions{})
	matchDisassembler(t, binary, spirv.DisassembleOptions{})
	matchDisassembler(t, binary, spirv.DisassembleOptions{RawIDs: true, NoHeader: true}, "--raw-id", "--no-header")
	matchDisassembler(t, binary, spirv.DisassembleOptions{NoIndent: true, Offsets: true}, "--no-indent", "--offsets")
	matchDisassembler(t, binary, spirv.DisassembleOptions{Comments: true}, "--comment")
}

func TestPreservedIDsMatchSPIRVTools(t *testing.T) {
	const text = `%a = OpTypeVoid %2 = OpTypeBool %b = OpTypeInt 32 0 %0x40 = OpTypeFloat 32 %1st = OpTypeStruct %64 %3`
	opts := spirv.AssembleOptions{Version: spirv.Version1_6, PreserveNumericIDs: true}
	matchAssembler(t, text, opts, "--preserve-numeric-ids")
}

func TestFloatsMatchSPIRVTools(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	text.WriteString("; Version: 1.3\n%h = OpTypeFloat 16\n%f = OpTypeFloat 32\n%d = OpTypeFloat 64\n")
	for i := range 2000 {
		fmt.Fprintf(&text, "%%a%d = OpConstant %%h !%d\n", i, random.Uint32N(1<<16))
		fmt.Fprintf(&text, "%%b%d = OpConstant %%f !%d\n", i, random.Uint32())
		fmt.Fprintf(&text, "%%c%d = OpConstant %%d !%d !%d\n", i, random.Uint32(), random.Uint32())
		fmt.Fprintf(&text, "%%d%d = OpConstant %%h %.6fe%d\n", i, random.Float64()*6, random.IntN(14)-9)
		fmt.Fprintf(&text, "%%e%d = OpConstant %%f %de%d\n", i, random.IntN(1000), random.IntN(80)-48)
		fmt.Fprintf(&text, "%%f%d = OpConstant %%f 0x%x.%xp%d\n", i, random.IntN(32), random.Uint64(), random.IntN(300)-160)
	}
	binary := matchAssembler(t, text.String(), spirv.AssembleOptions{})
	matchDisassembler(t, binary, spirv.DisassembleOptions{})
	matchAssembler(t, string(runTool(t, binary, "spirv-dis")), spirv.AssembleOptions{})
}

// Every stage is in the sample; the acceptance check covers all compute modules.
func TestTintSampleMatchesSPIRVTools(t *testing.T) {
	seen := 0
	err := filepath.WalkDir(testenv.Shared(t, "corpus", "tint"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".spvasm") {
			return err
		}
		if seen++; seen%40 == 0 {
			_, text, _ := strings.Cut(readFile(t, path), "; SPIR-V\n")
			text, _, _ = strings.Cut(text, "; SPIR-V\n")
			t.Run(filepath.Base(path), func(t *testing.T) {
				matchDisassembler(t, matchAssembler(t, text, spirv.AssembleOptions{}), spirv.DisassembleOptions{})
			})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
