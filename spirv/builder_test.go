package spirv_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

func mustValidate(t *testing.T, m *spirv.Module) *spirv.Index {
	t.Helper()
	vulkan, _ := spirv.ParseTarget("vulkan1.1")
	if _, err := validate.Module(m, validate.Options{Target: vulkan}); err != nil {
		t.Fatalf("%v in\n%s", err, disassemble(t, m))
	}
	x, _ := spirv.NewIndex(m)
	return x
}

// summing returns a kernel that has every construct that the builder offers.
func summing() *spirv.Module {
	b := spirv.NewBuilder(spirv.Version1_3)
	main, helper := b.Function(b.Void()), b.Function(b.Float(32), b.Float(32))
	file := b.Source(spirv.SourceLanguageWGSL, 0, "sum.wgsl", "fn main() {}")
	total, i := b.Variable(spirv.StorageClassPrivate, b.Float(32), 0), main.Variable(b.Uint(32), b.ConstUint(0))
	b.Name(total, "total")
	helper.Line(file, 1, 1)
	helper.Return(helper.GLSL(spirv.GLSLSqrt, b.Float(32), helper.Parameters[0]))
	main.Loop(func() spirv.ID { return main.Op(spirv.OpULessThan, b.Bool(), main.Load(i), b.ConstUint(8)) },
		func(breakTo, _ spirv.ID) {
			main.If(b.ConstBool(false), func() { main.Branch(breakTo) }, func() { main.Store(total, main.Call(helper.ID, main.Load(total))) })
		},
		func() { main.Store(i, main.Op(spirv.OpIAdd, b.Uint(32), main.Load(i), b.ConstUint(1))) })
	main.Return(0)
	b.EntryPoint(spirv.ExecutionModelGLCompute, main.ID, "main")
	b.ExecutionMode(main.ID, spirv.ExecutionModeLocalSize, 1, 1, 1)
	return b.Module()
}

func TestBuilder(t *testing.T) {
	m := summing()
	mustValidate(t, m)
	testenv.Golden(t, "testdata/builder.golden", disassemble(t, m))
}

func TestBuilderSharesWhatIsEqual(t *testing.T) {
	b := spirv.NewBuilder(spirv.Version1_3)
	array := func(stride uint32) spirv.ID { return b.Array(b.Float(32), b.ConstUint(4), stride) }
	for name, c := range map[string]struct {
		a, b spirv.ID
		same bool
	}{
		"constants":       {b.ConstInt(-1), b.Constant(b.Int(32), 0xffffffff), true},
		"narrow":          {b.Constant(b.Int(8), 0xff), b.Constant(b.Int(8), math.MaxUint64), true},
		"zeros":           {b.ConstFloat(0), b.ConstFloat(float32(math.Copysign(0, -1))), false},
		"equal strides":   {array(4), array(4), true},
		"unequal strides": {array(4), array(16), false},
		"no stride":       {array(4), array(0), false},
		"structures":      {b.Struct(b.Bool()), b.Struct(b.Bool()), false},
	} {
		if (c.a == c.b) != c.same {
			t.Errorf("%s: got %v and %v", name, c.a, c.b)
		}
	}
}

func TestLongSourceIsSplit(t *testing.T) {
	b, text := spirv.NewBuilder(spirv.Version1_3), strings.Repeat("é€", 150_000)
	b.Source(spirv.SourceLanguageWGSL, 0, "long.wgsl", text)
	x, err := spirv.NewIndex(b.Module())
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := x.Source("long.wgsl"); got != text {
		t.Errorf("got %d bytes back, want the same %d", len(got), len(text))
	}
}

func TestRewrite(t *testing.T) {
	m := summing()
	before, x := m.Words(), mustValidate(t, m)
	b := spirv.Rewrite(x)
	if !slices.Equal(b.Module().Words(), before) {
		t.Error("a rewrite with no changes gave other words")
	}
	if one := b.ConstUint(1); x.Def(one) == nil {
		t.Error("an existing constant was declared again")
	}
	b.SetInitializer(x.Variables[0].Result, b.ConstFloat(2))
	for _, f := range b.Functions() {
		f.Edit(func(inst *spirv.Instruction) {
			if inst.Op == spirv.OpStore {
				f.Store(f.Variable(b.TypeOf(inst.ID(1)), 0), inst.ID(1))
			}
		})
	}
	if n := len(mustValidate(t, b.Module()).Module.Instructions); n <= len(m.Instructions)+4 {
		t.Errorf("the rewritten module has %d instructions, and the original %d", n, len(m.Instructions))
	}
	if !slices.Equal(m.Words(), before) {
		t.Error("the original changed")
	}
}

func TestPrependKeepsPhisRight(t *testing.T) {
	b := spirv.NewBuilder(spirv.Version1_3)
	f, yes := b.Function(b.Void()), b.ConstBool(true)
	entry, arm := f.Block(), spirv.ID(0)
	f.If(yes, func() { arm = f.Block() }, nil)
	f.Op(spirv.OpPhi, b.Bool(), yes, arm, yes, entry)
	f.Return(0)
	f.Prepend(func() { f.If(yes, func() {}, nil) })
	b.EntryPoint(spirv.ExecutionModelGLCompute, f.ID, "main")
	b.ExecutionMode(f.ID, spirv.ExecutionModeLocalSize, 1, 1, 1)
	if blocks := mustValidate(t, b.Module()).Functions[0].Blocks; len(blocks) != 5 {
		t.Errorf("got %d blocks, want 5", len(blocks))
	}
}

func TestEditKnowsWhichLineIsInForce(t *testing.T) {
	b := spirv.NewBuilder(spirv.Version1_3)
	f, file := b.Function(b.Void()), b.String("a")
	for line := range 3 {
		f.Line(file, 1+line, 0)
		f.Op(spirv.OpNop, 0)
	}
	f.Return(0)
	f.Edit(func(inst *spirv.Instruction) {
		if inst.Op == spirv.OpNop {
			f.Line(file, 3, 0)
		}
	})
	var line uint32
	for i, inst := range b.Module().Instructions {
		if inst.Op == spirv.OpLine {
			line = inst.Operands[1]
		} else if inst.Op == spirv.OpNop && line != 3 {
			t.Errorf("instruction %d is on line %d, want 3", i, line)
		}
	}
}

func TestManyConstantsAreShared(t *testing.T) {
	b := spirv.NewBuilder(spirv.Version1_3)
	var ids []spirv.ID
	for n := range uint32(5000) {
		ids = append(ids, b.ConstUint(n))
	}
	for n, id := range ids {
		if again := b.ConstUint(uint32(n)); again != id || b.Def(id).Operands[0] != uint32(n) {
			t.Fatalf("%d is %v and then %v, which is %v", n, id, again, b.Def(id).Operands)
		}
	}
}
