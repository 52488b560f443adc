package check

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// replayOnly returns a kernel that has no instrumented code.
func replayOnly(f *ir.Func, o Options) *Kernel {
	k := compile(f, o)
	k.options.Generate = func(*ir.Func, func() *ir.Func) (engine.Kernel, error) {
		return nil, diag.Errorf(diag.Limit, diag.Position{}, "none")
	}
	return k
}

// newPoisoned returns a program that mixes words, of which some bytes are unset, and stores a few bits of the result.
func newPoisoned(seed uint64) *ir.Func {
	r := rand.New(rand.NewPCG(seed, 9))
	f := ir.NewFunc("poisoned", [3]uint32{8, 1, 1}, 4)
	out, shared := f.AddRegion(ir.Region{Name: "out"}), f.AddRegion(ir.Region{Name: "shared", Space: ir.Workgroup, Size: 32})
	private, check := f.AddRegion(ir.Region{Name: "private", Space: ir.Private, Size: 8}), f.AddCheck(ir.Check{Kind: diag.UndefinedResult})
	b, local := ir.NewBuilder(f), f.Builtin(ir.LocalIndex)
	at := func(region ir.RegionID) ir.Address {
		return ir.Address{Region: b.U32(uint32(region)), Index: local, Offset: b.U32(0)}
	}
	b.Emit(ir.OpReset, uint64(private))
	b.Store(ir.Access{Space: ir.Workgroup, Size: 1 << r.IntN(2), Stride: 4, Disp: 2 * r.Uint32N(2)}, at(shared), b.U32(r.Uint32()))
	values := []ir.Value{b.Load(ir.Access{Space: ir.Workgroup, Size: 4, Stride: 4}, at(shared), 1)[0]}
	clean := func() ir.Value {
		return []ir.Value{local, b.U32(0), b.U32(0xff << (8 * r.IntN(4))), b.U32(^uint32(0xff << (8 * r.IntN(4)))), b.U32(8 * r.Uint32N(4))}[r.IntN(5)]
	}
	operand := func() ir.Value {
		if r.IntN(2) == 0 {
			return clean()
		}
		return values[r.IntN(len(values))]
	}
	test := func() ir.Value {
		return b.Op([]ir.Op{ir.OpEq, ir.OpNe, ir.OpULt, ir.OpULe, ir.OpSLt, ir.OpSLe}[r.IntN(6)], operand(), operand())
	}
	across := func(op ir.Op, imm uint64, args ...ir.Value) ir.Value {
		return b.AddResult(b.Emit(op, imm, args...), ir.B32)
	}
	for range 1 + r.IntN(4) {
		switch v := values[len(values)-1]; r.IntN(12) {
		case 0:
			values = append(values, b.Op(ir.OpSelect, test(), v, operand()))
		case 1:
			values = append(values, b.Op(ir.OpSelect, b.Op([]ir.Op{ir.OpAnd, ir.OpOr}[r.IntN(2)], test(), test()), operand(), operand()))
		case 2:
			wide := b.Op([]ir.Op{ir.OpShl, ir.OpShr}[r.IntN(2)], b.Op(ir.OpPack, v, operand()), operand())
			values = append(values, b.Op([]ir.Op{ir.OpLow, ir.OpHigh}[r.IntN(2)], wide))
		case 3:
			values = append(values, b.Op([]ir.Op{ir.OpToHalf, ir.OpFromHalf, ir.OpFNeg}[r.IntN(3)], v))
		case 4:
			values = append(values, across(ir.OpTaint, check, operand(), b.Op(ir.OpEq, local, clean())))
		case 5:
			values = append(values, across(ir.OpShuffle, 0, v, b.U32(r.Uint32N(5))))
		case 6:
			values = append(values, across([]ir.Op{ir.OpReduce, ir.OpScan, ir.OpScanExclusive}[r.IntN(3)], ir.Reduction{Op: ir.OpAdd, Cluster: 4}.Imm(), v))
		case 7:
			b.Store(ir.Access{Space: ir.Private, Size: 4}, at(private), v)
			values = append(values, b.Load(ir.Access{Space: ir.Private, Size: 4, Disp: 4 * (r.Uint32N(4) / 3)}, at(private), 1)[0])
		case 8:
			other := []ir.Value{operand(), f.Undef(ir.B32, 0, check)}[r.IntN(2)]
			values = append(values, b.Choose(b.Op(ir.OpULt, local, b.U32(4+4*r.Uint32N(2))), func() []ir.Value { return []ir.Value{v} }, func() []ir.Value { return []ir.Value{other} })[0])
		default:
			ops := []ir.Op{ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl, ir.OpShr, ir.OpSar, ir.OpUMin}
			values = append(values, b.Op(ops[r.IntN(len(ops))], v, operand()))
		}
	}
	b.If(b.Op(ir.OpEq, local, b.U32(r.Uint32N(8))), func() {
		b.Store(ir.Access{Size: 4, Stride: 4}, at(out), b.Op(ir.OpAnd, values[len(values)-1], b.U32(1<<r.IntN(32))))
	}, nil)
	f.Body = b.Body
	return f
}

// A miss would hide a finding, and a false alarm would cost every dispatch a replay.
func TestShadowValuesAgreeWithTheInterpreter(t *testing.T) {
	t.Parallel()
	programs, poisoned := 1000**scale, uint64(0)
	for seed := range programs {
		f, job := newPoisoned(seed), jobOf(1, make([]byte, 32), nil)
		want, got := mustRun(t, replayOnly(f, Options{}), job).Findings, mustRun(t, compile(f, Options{}), job)
		if !reflect.DeepEqual(got.Findings, want) || got.Replayed != (len(want) > 0) {
			t.Fatalf("seed %d: got %+v, want %+v in\n%s", seed, got, want, f)
		}
		poisoned += uint64(min(len(want), 1))
	}
	if poisoned < programs/4 || poisoned > programs*3/4 {
		t.Errorf("%d of %d programs have a finding, which tests one verdict too little", poisoned, programs)
	}
}

// Whatever its unset bits hold, an operation must give the same in the bits that are said to be set.
func TestTransferCoversEveryValueOfThePoison(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	sparse := func() uint64 { return uint64(r.Uint32() & r.Uint32() & r.Uint32() >> r.IntN(33)) }
	ops := []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpShl, ir.OpShr, ir.OpSar, ir.OpEq, ir.OpULt, ir.OpULe, ir.OpSLt, ir.OpSLe}
	for range 100_000 {
		op, result := ops[r.IntN(len(ops))], ir.B32
		if op.IsComparison() {
			result = ir.Bool
		}
		x, p := [3]uint64{uint64(r.Uint32()), uint64(r.Uint32() >> r.IntN(32))}, [3]poison{{bits: sparse()}, {bits: sparse()}}
		other := ir.Eval(op, result, ir.B32, x[0]^p[0].bits&r.Uint64(), x[1]^p[1].bits&r.Uint64(), 0)
		if got := transfer(op, result, ir.B32, p, x).bits; (ir.Eval(op, result, ir.B32, x[0], x[1], 0)^other)&^got != 0 {
			t.Fatalf("%v of %#x with poison %#x and %#x has only the poison %#x, but can give %#x", op, x[:2], p[0].bits, p[1].bits, got, other)
		}
	}
}
