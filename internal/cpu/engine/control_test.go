package engine_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// tangle builds control flow in every shape that the IR allows, which is more
// than SPIR-V does. Each store mixes a value into the invocation's own word.
type tangle struct {
	*ir.Builder
	r     *rand.Rand
	scope []ir.Value
	open  []*ir.Instr
	fuel  int
}

var ownWord = ir.Access{Size: 4, Stride: 4}

func (g *tangle) value() ir.Value {
	if g.r.IntN(2) == 0 {
		return g.scope[max(0, len(g.scope)-1-g.r.IntN(4))]
	}
	return g.scope[g.r.IntN(len(g.scope))]
}

func (g *tangle) values(n int) []ir.Value {
	values := make([]ir.Value, n)
	for i := range values {
		values[i] = g.value()
	}
	return values
}

func (g *tangle) record(v ir.Value) {
	at := ir.Address{Region: g.U32(1), Index: g.F.Builtin(ir.LocalIndex), Offset: g.U32(0)}
	g.Store(ownWord, at, g.Op(ir.OpAdd, g.Op(ir.OpMul, g.Load(ownWord, at, 1)[0], g.U32(31)), v))
}

func (g *tangle) statements() {
	for n := g.r.IntN(4); n > 0 && g.fuel > 0; n-- {
		g.fuel--
		switch choice := g.r.IntN(6); choice {
		case 0:
			g.record(g.value())
		case 1, 2:
			op := []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpXor, ir.OpShr}[g.r.IntN(5)]
			g.scope = append(g.scope, g.Op(op, g.value(), g.value()))
		default:
			g.construct([]ir.Op{ir.OpIf, ir.OpIf, ir.OpIf, ir.OpBlock, ir.OpLoop}[g.r.IntN(5)])
		}
	}
}

func (g *tangle) construct(op ir.Op) {
	var args []ir.Value
	switch op {
	case ir.OpIf:
		args = []ir.Value{g.Op(ir.OpULt, g.Op(ir.OpAnd, g.value(), g.U32(3<<g.r.IntN(5))), g.U32(1+g.r.Uint32N(3)))}
	case ir.OpLoop:
		args = append([]ir.Value{g.U32(0)}, g.values(g.r.IntN(4))...)
	}
	in := g.Emit(op, 0, args...)
	for range g.r.IntN(3) {
		g.AddResult(in, ir.B32)
	}
	g.open = append(g.open, in)
	in.Body = g.body(in)
	if op == ir.OpIf {
		in.Else = g.body(in)
	}
	g.open = g.open[:len(g.open)-1]
	g.scope = append(g.scope, in.Results...)
}

// body makes the first parameter of a loop count its iterations, so that it ends.
func (g *tangle) body(in *ir.Instr) []*ir.Instr {
	outer := len(g.scope)
	defer func() { g.scope = g.scope[:outer] }()
	return g.Nested(func() {
		if in.Op == ir.OpLoop {
			for range in.Args {
				in.Params = append(in.Params, g.F.NewValue(ir.B32, in))
			}
			g.scope = append(g.scope, in.Params...)
			g.If(g.Op(ir.OpEq, in.Params[0], g.U32(3)), func() { g.Exit(in, g.values(len(in.Results))...) }, nil)
		}
		g.statements()
		target := in
		if g.r.IntN(3) == 0 {
			target = g.open[g.r.IntN(len(g.open))]
		}
		if target.Op == ir.OpLoop && g.r.IntN(4) > 0 {
			g.Repeat(target, append([]ir.Value{g.Op(ir.OpAdd, target.Params[0], g.U32(1))}, g.values(len(target.Params)-1)...)...)
		} else {
			g.Exit(target, g.values(len(target.Results))...)
		}
	})
}

func newTangle(seed uint64) *ir.Func {
	r := rand.New(rand.NewPCG(seed, 3))
	f := ir.NewFunc("tangle", [3]uint32{[]uint32{1, 5, 16, 70}[r.IntN(4)], 1, 1}, 8)
	f.AddRegion(ir.Region{Name: "out"})
	g := &tangle{Builder: ir.NewBuilder(f), r: r, fuel: 60}
	g.scope = []ir.Value{f.Builtin(ir.LocalIndex), f.Builtin(ir.GroupsX), g.U32(2), g.U32(7)}
	for g.fuel > 0 {
		g.statements()
		g.record(g.value())
	}
	f.Body = g.Body
	return f
}

// walker runs one invocation of a tangle, straight from the tree.
type walker struct {
	f      *ir.Func
	values []uint64
	word   uint64
}

func (k *walker) read(args []ir.Value) []uint64 {
	values := make([]uint64, len(args), len(args)+3)
	for i, v := range args {
		if values[i] = k.values[v]; k.f.Def(v).Op == ir.OpConst {
			values[i] = k.f.Def(v).Imm
		}
	}
	return values
}

func (k *walker) write(to []ir.Value, values []uint64) {
	for i, v := range to {
		k.values[v] = values[i]
	}
}

// walk returns the terminator that leaves body.
func (k *walker) walk(body []*ir.Instr) *ir.Instr {
	for _, in := range body {
		switch x := k.read(in.Args); {
		case in.Op == ir.OpLoad:
			k.values[in.Result()] = k.word
		case in.Op == ir.OpStore:
			k.word = x[ir.ArgData]
		case in.Op.IsTerminator():
			return in
		case in.Op.IsConstruct():
			if end := k.construct(in, x); end.Target != in {
				return end
			}
		default:
			k.values[in.Result()] = ir.Eval(in.Op, k.f.Type(in.Result()), ir.B32, x[0], x[1], 0)
		}
	}
	return nil
}

func (k *walker) construct(in *ir.Instr, args []uint64) *ir.Instr {
	body := in.Body
	if in.Op == ir.OpIf && args[0] == 0 {
		body = in.Else
	}
	for {
		k.write(in.Params, args)
		end := k.walk(body)
		if end.Target != in {
			return end
		}
		if args = k.read(end.Args); end.Op == ir.OpExit {
			k.write(in.Results, args)
			return end
		}
	}
}

func TestControlFlowMatchesATreeWalk(t *testing.T) { eachEngine(t, testControlFlowMatchesATreeWalk) }

func testControlFlowMatchesATreeWalk(t *testing.T, e backend) {
	for seed := range uint64(1500) {
		f := newTangle(seed)
		var want []byte
		for lane := range uint64(f.Invocations()) {
			index, groups := f.Builtin(ir.LocalIndex), f.Builtin(ir.GroupsX)
			k := walker{f: f, values: make([]uint64, f.NumValues())}
			k.values[index], k.values[groups] = lane, 1
			k.walk(f.Body)
			want = binary.LittleEndian.AppendUint32(want, uint32(k.word))
		}
		out := make([]byte, 4*f.Invocations())
		e.mustRun(t, f, &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: [][]byte{nil, out}})
		if !slices.Equal(out, want) {
			t.Fatalf("seed %d: got %x, want %x from\n%s", seed, out, want, newTangle(seed))
		}
	}
}
