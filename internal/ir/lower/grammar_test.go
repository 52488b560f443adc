package lower

import (
	"errors"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/spirv"
)

type refusal struct {
	pattern *regexp.Regexp
	reason  string
}

// refusals says why each opcode that is not implemented is not. A pattern is
// matched against the opcode's name and the first capability that enables it.
var refusals = []refusal{
	{regexp.MustCompile(` (Kernel|Addresses|Pipes|PipeStorage|DeviceEnqueue|SubgroupDispatch|NamedBarrier|LiteralSampler|Groups|GroupUniformArithmeticKHR|ArithmeticFenceEXT)$`), "for OpenCL"},
	{regexp.MustCompile(`^Op(Kill|TerminateInvocation) | (Geometry|DemoteToHelper|FragmentShader|TileImage|MeshShading)`), "for other stages"},
	{regexp.MustCompile(`^OpImageSparseSampleProj`), "reserved, and never valid"},
	{regexp.MustCompile(`^OpUntyped(Prefetch|GroupAsyncCopy)`), "for OpenCL"},
	{regexp.MustCompile(` (Ray|ShaderInvocationReorder)`), "ray tracing"},
	{regexp.MustCompile(` (DescriptorHeapEXT|AbortKHR|ConstantDataKHR|PoisonFreezeKHR|GroupNonUniformPartitionedEXT)`), "an optional extension"},
	{regexp.MustCompile(`(ALTERA|AMD|AMDX|ARM|INTEL|NV|QCOM|VALVE) `), "one vendor's extension"},
}

func isRefused(info *spirv.OpInfo) bool {
	subject := info.Name + " "
	if len(info.Capabilities) > 0 {
		subject += info.Capabilities[0].String()
	}
	return slices.ContainsFunc(refusals, func(r refusal) bool { return r.pattern.MatchString(subject) })
}

func lowerEveryOpcode(ix *spirv.Index, check bool) (*Result, error) {
	bound := map[spirv.ID]Bound{}
	for _, v := range ix.Variables {
		name := "R32_SFLOAT"
		if binding, _ := ix.Decoration(v.Result, spirv.DecorationBinding); binding == 3 {
			name = "R32_UINT"
		}
		format, _ := texel.ParseFormat(name)
		if spirv.StorageClass(v.Operands[0]) == spirv.StorageClassUniformConstant {
			bound[v.Result] = Bound{Decodings: []texel.Decoding{{Format: format}}}
		}
	}
	return lowerFirst(ix, nil, Options{Check: check, Bound: bound})
}

func TestEveryOpcodeIsImplementedOrRefused(t *testing.T) {
	text, err := os.ReadFile("testdata/every.spvasm")
	if err != nil {
		t.Fatal(err)
	}
	ix := indexText(t, string(text))
	for _, check := range []bool{false, true} {
		r, err := lowerEveryOpcode(ix, check)
		if err != nil {
			t.Fatal(err)
		}
		memory := r.NewMemory(nil)
		for _, b := range r.Bindings {
			if memory[b.Region] = make([]byte, 64); b.Params != 0 {
				params := make([]texel.Params, 1)
				params[0].SetView(&texel.View{Image: texel.Layout{Format: texel.R32UInt, Width: 4, Height: 4}.Normalized()})
				memory[b.Params] = texel.ParamBytes(params)
			}
		}
		r.Measure(memory)
		faults, err := interpreted(t, r.Func).Run(t.Context(), &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: memory})
		if err != nil || len(faults) > 0 {
			t.Fatalf("running gave %v and %q", err, outcome{Result: r, faults: faults}.messages())
		}
	}
	implemented := map[spirv.Op]bool{}
	for _, in := range slices.Concat(ix.Module.Instructions, cooperativeModule(t).Module.Instructions) {
		implemented[in.Op] = true
	}
	for op := range spirv.Op(math.MaxUint16) {
		switch info := op.Info(); {
		case info == nil || implemented[op]:
		case !isRefused(info):
			t.Errorf("%v is neither in testdata/every.spvasm nor refused for a reason", op)
		case info.Class != spirv.ClassAnnotation && info.Class != spirv.ClassModeSetting && info.Class != spirv.ClassExtension:
			expectRefusedByName(t, ix, op)
		}
	}
}

// expectRefusedByName puts op in place of an instruction whose first operand is an image.
func expectRefusedByName(t *testing.T, ix *spirv.Index, op spirv.Op) {
	t.Helper()
	all := ix.Module.Instructions
	in := &all[slices.IndexFunc(all, func(in spirv.Instruction) bool { return in.Op == spirv.OpImageSampleExplicitLod })]
	defer func(was spirv.Op) { in.Op = was }(in.Op)
	in.Op = op
	_, err := lowerEveryOpcode(ix, false)
	if e, ok := errors.AsType[*diag.Error](err); !ok || e.Class != diag.Unsupported || !strings.Contains(err.Error(), op.String()) {
		t.Errorf("%v gives %v", op, err)
	}
}
