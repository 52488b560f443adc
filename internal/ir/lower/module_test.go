package lower

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
)

func TestSpecialization(t *testing.T) {
	s := sketch{head: "OpDecorate %n SpecId 5\nOpDecorate %flip SpecId 6\nOpDecorate %size BuiltIn WorkgroupSize", globals: `
		%n = OpSpecConstant %u32 2
		%flip = OpSpecConstantFalse %bool
		%square = OpSpecConstantOp %u32 IMul %n %n
		%u32x3 = OpTypeVector %u32 3
		%size = OpSpecConstantComposite %u32x3 %n %c1 %c1
		%changed = OpSpecConstantOp %u32x3 CompositeInsert %square %size 2
		%turned = OpSpecConstantOp %u32x3 VectorShuffle %changed %size 2 3 1
		%first = OpSpecConstantOp %u32 CompositeExtract %turned 0
		%r = OpSpecConstantOp %u32 Select %flip %c3 %first`, body: write("r", "u32", "%i")}
	s.expect(t, nil, []uint64{4, 4, 0})
	s.spec = map[uint32]uint64{5: 3}
	s.expect(t, nil, []uint64{9, 9, 9})
	s.spec[6] = 1
	s.expect(t, nil, []uint64{3, 3, 3})
}

func (s sketch) expectError(t *testing.T, class diag.Class, want string) {
	t.Helper()
	_, err := s.try(t, false)
	if e, ok := errors.AsType[*diag.Error](err); !ok || e.Class != class || !strings.Contains(err.Error(), want) || e.Diagnostics[0].Line == 0 {
		t.Errorf("got %v, want an error of class %d with a line and %q", err, class, want)
	}
}

// callChain returns a kernel whose functions each call the next several times.
func callChain(levels, calls int) sketch {
	var text strings.Builder
	for level := range levels + 1 {
		fmt.Fprintf(&text, "%%fn%d = OpFunction %%void None %%action\n%%start%[1]d = OpLabel\n", level)
		for call := 0; call < calls && level < levels; call++ {
			fmt.Fprintf(&text, "%%call%d_%d = OpFunctionCall %%void %%fn%d\n", level, call, level+1)
		}
		text.WriteString("OpMemoryBarrier %c1 %c0\nOpReturn\nOpFunctionEnd\n")
	}
	return sketch{globals: text.String(), body: "%call = OpFunctionCall %void %fn0"}
}

func hugeArray(class, length string) sketch {
	return sketch{body: "%all = OpLoad %huge %v", globals: fmt.Sprintf(
		"%%n = OpConstant %%u64 %s\n%%huge = OpTypeArray %%u32x4 %%n\n%%p = OpTypePointer %s %%huge\n%%v = OpVariable %%p %[2]s", length, class)}
}

func TestLimits(t *testing.T) {
	callChain(40, 2).expectError(t, diag.Limit, "instructions once its calls are inlined")
	callChain(5000, 1).expectError(t, diag.Limit, "levels of nesting")
	sketch{size: 1 << 20}.expectError(t, diag.Limit, "invocations in a workgroup")
	for _, length := range []string{"0x80000000", "0x1000000000000001"} {
		hugeArray("Private", length).expectError(t, diag.Limit, "private memory for an invocation")
		hugeArray("Workgroup", length).expectError(t, diag.Limit, "workgroup memory")
	}
	tree := sketch{globals: "%s0 = OpTypeStruct %u32x4\n", body: "OpStore %v %zeros"}
	for i := range 19 {
		tree.globals += fmt.Sprintf("%%s%d = OpTypeStruct %%s%d %%s%[2]d\n", i+1, i)
	}
	tree.globals += "%zeros = OpConstantNull %s19\n%p = OpTypePointer Workgroup %s19\n%v = OpVariable %p Workgroup"
	tree.expectError(t, diag.Limit, "its composites split")
	many := hugeArray("Private", "100000")
	many.size = 1024
	many.expectError(t, diag.Limit, "private memory for a workgroup")
	table := hugeArray("Private", "0x80000000")
	table.globals = strings.Replace(table.globals, "%v =", "%zeros = OpConstantNull %huge\n%v =", 1) + " %zeros"
	table.expectError(t, diag.Limit, "constant tables")
}

func TestRefusals(t *testing.T) {
	sketch{head: "OpExecutionMode %main DerivativeGroupLinearKHR"}.expectError(t, diag.Invalid, "must be a multiple of 4")
	query := sketch{globals: "%query = OpTypeRayQueryKHR"}
	query.lower(t, false) // as it is not used
	query.body = "%x = OpUndef %query"
	query.expectError(t, diag.Unsupported, "OpTypeRayQueryKHR")
	sketch{globals: "%long = OpTypeVector %u32 1025"}.expectError(t, diag.Limit, "1024 components in a vector")
	sketch{body: "%again = OpFunctionCall %void %main"}.expectError(t, diag.Invalid, "calls itself")
	sketch{head: "OpDecorate %n SpecId 0", globals: "%n = OpSpecConstant %u32 1\n%a = OpTypeArray %u32 %n", spec: map[uint32]uint64{0: 0}}.
		expectError(t, diag.Invalid, "specialised to less than 1")
}

func TestLoweringRepeats(t *testing.T) {
	if a, b := matrices.lower(t, true).Func.String(), matrices.lower(t, true).Func.String(); a != b {
		t.Errorf("first:\n%s\nsecond:\n%s", a, b)
	}
}

func TestPrintf(t *testing.T) {
	s := sketch{size: 2, head: `
		%first = OpString "lane %u: %d%% %5.2f %v2x %lu %s %d"
		%second = OpString "%g and %-4d|"`, globals: `
		%u8x2 = OpTypeVector %u8 2
		%byte = OpConstant %u8 254
		%bytes = OpConstantComposite %u8x2 %byte %byte
		%half = OpConstant %f16 1.5
		%third = OpConstant %f32 0.333333333
		%large = OpConstant %u64 0x100000000`, body: `
		%a = OpExtInst %void %printf 1 %first %i %byte %half %bytes %large
		%b = OpExtInst %void %printf 1 %second %third %true`}
	o := s.dispatch(t, false, nil, 0)
	prints, dropped := o.Prints(o.memory)
	var got []string
	for _, p := range prints {
		got = append(got, p.Text)
	}
	const rest, second = ": -2%  1.50 fe, fe 4294967296 %s %d", "0.333333 and 1   |"
	if want := []string{"lane 0" + rest, second, "lane 1" + rest, second}; !slices.Equal(got, want) || dropped != 0 {
		t.Errorf("printed %q and dropped %d, want %q", got, dropped, want)
	}
}

// BenchmarkInlining shows that time is linear in the size of the inlined kernel.
func BenchmarkInlining(b *testing.B) {
	for _, levels := range []int{10, 13, 16} {
		b.Run(fmt.Sprint(1<<levels, "calls"), func(b *testing.B) {
			ix := indexText(b, callChain(levels, 2).text())
			for b.Loop() {
				if _, err := lowerFirst(ix, nil, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
