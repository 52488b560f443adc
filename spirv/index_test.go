package spirv_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

const indexed = `%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
OpEntryPoint GLCompute %main "main" %variable
OpExecutionMode %main LocalSize 4 2 1
%a = OpString "a.comp"
%b = OpString "b.hlsl"
%text = OpString "third"
OpSource GLSL 450 %a "// OpModuleProcessed x
#line 1
first "
OpSourceContinued "second"
OpName %struct "S"
OpMemberName %struct 1 "y"
OpMemberDecorate %struct 1 Offset 8
OpDecorate %group Coherent
%group = OpDecorationGroup
OpGroupDecorate %group %variable
OpGroupMemberDecorate %group %struct 0
%void = OpTypeVoid
%long = OpTypeInt 64 1
%char = OpTypeInt 8 1
%minus = OpConstant %char -1
%seven = OpConstant %long 7
%struct = OpTypeStruct %long %long
%pointer = OpTypePointer Private %struct
%variable = OpVariable %pointer Private
%source = OpExtInst %void %debug DebugSource %b %text
%type = OpTypeFunction %void
%main = OpFunction %void None %type
%entry = OpLabel
OpLine %a 3 9
%first = OpIAdd %long %seven %seven
OpSelectionMerge %end None
OpSwitch %first %end 5 %case
%case = OpLabel
%second = OpIAdd %long %seven %seven
%line = OpExtInst %void %debug DebugLine %source %seven %seven %seven %seven
%third = OpIAdd %long %seven %seven
OpBranch %end
%end = OpLabel
OpReturn
OpFunctionEnd`

func TestIndex(t *testing.T) {
	m := assemble(t, indexed)
	x, err := spirv.NewIndex(m)
	if err != nil {
		t.Fatal(err)
	}
	id := func(name string) spirv.ID { return m.Symbols["%"+name] }
	check := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %s, want %s", what, got, want)
		}
	}
	check("names", x.Name(id("struct"))+"."+x.MemberName(id("struct"), 1)+x.MemberName(id("struct"), 0), "S.y")
	check("offset", fmt.Sprint(x.MemberDecoration(id("struct"), 1, spirv.DecorationOffset)), "8 true")
	check("groups", fmt.Sprint(x.HasDecoration(id("variable"), spirv.DecorationCoherent), x.HasDecoration(id("struct"), spirv.DecorationCoherent),
		x.HasMemberDecoration(id("struct"), 0, spirv.DecorationCoherent)), "true false true")
	check("narrow constant", fmt.Sprint(x.Constant(id("minus"))), "255 true")
	check("mode", fmt.Sprint(x.EntryPoints[0].Mode(spirv.ExecutionModeLocalSize)), "[4 2 1] true")
	check("interface", fmt.Sprint(x.EntryPoints[0].Interface), fmt.Sprint([]spirv.ID{id("variable")}))

	entry := &x.Function(id("main")).Blocks[0]
	check("successors", fmt.Sprint(x.AppendSuccessors(nil, entry.Terminator())), fmt.Sprint([]spirv.ID{id("end"), id("case")}))
	check("merge block", fmt.Sprint(x.BlockIndex(entry.Merge().ID(0))), "2")

	check("OpLine", x.Position(x.Place(id("first"))).String(), "a.comp:3:9")
	check("after its block", x.Position(x.Place(id("second"))).String(), "test.spvasm:35")
	check("DebugLine", x.Position(x.Place(id("third"))).String(), "b.hlsl:7:7")
	check("OpSource", fmt.Sprintln(x.Source("a.comp")), "first second true\n")
	check("DebugSource", fmt.Sprintln(x.Source("b.hlsl")), "third true\n")
}

func TestWalk(t *testing.T) {
	m := assemble(t, `OpEntryPoint GLCompute %1 "main" %2 OpStore %1 %2 Aligned|MakePointerAvailable 4 %3`)
	for i, want := range []string{"ExecutionModel IdRef LiteralString IdRef", "IdRef IdRef MemoryAccess LiteralInteger IdScope"} {
		var kinds []string
		for o := range m.Instructions[i].Walk(nil) {
			kinds = append(kinds, o.Kind.String())
		}
		if got := strings.Join(kinds, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyIDsAgreesWithTheGrammar(t *testing.T) {
	for op := range spirv.Op(0xffff) {
		for n := 0; op.Info() != nil && n < 20; n++ {
			inst := spirv.Instruction{Op: op, Operands: make([]uint32, n)}
			ids := 0
			for range inst.IDs(nil) {
				ids++
			}
			if inst.OnlyIDs() && ids != n {
				t.Errorf("%v with %d words has %d ids", op, n, ids)
			}
		}
	}
}

func TestTablesAreCurrent(t *testing.T) {
	grammar := cmp.Or(os.Getenv("SPIRV_GRAMMAR"), filepath.Join(testenv.Tool(t, "spirv-as"), "../../include/spirv/unified1"))
	if _, err := os.Stat(grammar); err != nil {
		testenv.Missing(t, "SPIRV-Headers beside SPIRV-Tools, or SPIRV_GRAMMAR")
	}
	dir := t.TempDir()
	if out, err := exec.Command(testenv.Tool(t, "go"), "run", "./internal/gen", "-grammar", grammar, "-o", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, name := range []string{"constants_gen.go", "tables_gen.go"} {
		sameText(t, readFile(t, name), readFile(t, filepath.Join(dir, name)))
	}
}
