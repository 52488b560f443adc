package opt

import (
	"encoding/binary"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

// ownVariables returns a kernel in which invocation i leaves a block by an exit of its own, after
// setting variable i. Each stores the sum of all n variables, so i+1, or 1 where variable i is a Bool.
func ownVariables(n int) *ir.Func {
	f := ir.NewFunc("main", [3]uint32{uint32(n), 1, 1}, 32)
	b, index := ir.NewBuilder(f), f.Builtin(ir.LocalIndex)
	types := []ir.Type{ir.B32, ir.B64, ir.Bool}
	b.Block(func(block *ir.Instr) {
		for i := range n {
			t := types[i%len(types)]
			b.If(b.Op(ir.OpEq, index, b.U32(uint32(i))), func() {
				b.Set(f.NewVar(t), f.Const(t, [...]uint64{ir.B32: uint64(i + 1), ir.B64: uint64(i)<<32 | 1, ir.Bool: 1}[t]))
				b.Exit(block)
			}, nil)
		}
	})
	sum := b.U32(0)
	for v, t := range f.Vars {
		x := b.Get(ir.Var(v))
		switch t {
		case ir.B64:
			x = b.Op(ir.OpAdd, b.Op(ir.OpLow, x), b.Op(ir.OpHigh, x))
		case ir.Bool:
			x = b.Op(ir.OpSelect, x, b.U32(1), b.U32(0))
		}
		sum = b.Op(ir.OpAdd, sum, x)
	}
	data := b.U32(uint32(f.AddRegion(ir.Region{Name: "data"})))
	b.Store(ir.Access{Size: 4, Stride: 4}, ir.Address{Region: data, Index: index, Offset: b.U32(0)}, sum)
	f.Body = b.Body
	return f
}

func TestVariablesThatManyEdgesCarryGoToMemory(t *testing.T) {
	const n = 600
	for _, o := range []Options{unoptimised, {Target: Interpreter}, {Target: Checker}, {Target: JIT}} {
		f, arguments := optimise(t, ownVariables(n), o), 0
		ir.Walk(f.Body, func(in *ir.Instr) { arguments += len(in.Args) })
		if most := argumentAllowance + 4*argumentsPerAccess*n; arguments > most {
			t.Errorf("target %d: %d arguments, want at most %d", o.Target, arguments, most)
		}
		data := interpret(t, f)
		for i := range uint32(n) {
			want := [...]uint32{i + 1, i + 1, 1}[i%3]
			if got := binary.LittleEndian.Uint32(data[4*i:]); got != want {
				t.Fatalf("target %d: invocation %d stores %d, want %d", o.Target, i, got, want)
			}
		}
	}
}
