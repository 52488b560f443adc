package opt

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

// interesting returns bits that are likely to be at an edge of some integer or float operation.
func interesting(rng *rand.Rand, t ir.Type) uint64 {
	w := int(width(t))
	near := rng.Uint64N(5) - 2
	var x uint64
	switch rng.IntN(7) {
	case 0:
		x = rng.Uint64N(40) - 8
	case 1:
		x = 1<<rng.IntN(w) + near
	case 2: // near a tie of rounding to float32
		top := rng.IntN(w)
		x = 1<<top + rng.Uint64N(4)<<max(top-24, 0) + near
	case 3, 4:
		f := math.Ldexp(float64(rng.IntN(7)-3), []int{-1, 0, 30, 31, 32, 52, 62, 63, 64, rng.IntN(70), 2000}[rng.IntN(11)])
		if x = math.Float64bits(f) + near; t == ir.B32 {
			x = uint64(math.Float32bits(float32(f))) + near
		}
	default:
		x = rng.Uint64() & t.Mask() >> rng.IntN(w)
	}
	if rng.IntN(5) == 0 {
		x = -x
	}
	return x & t.Mask()
}

// A formula is straight-line code that loads its operands and stores its result.
type formula struct {
	*ir.Func
	values []uint64
}

func newFormula(t *testing.T, build func(b *ir.Builder, operand func(ir.Type) ir.Value) ir.Value) *formula {
	b := ir.NewBuilder(ir.NewFunc("formula", [3]uint32{1, 1, 1}, 32))
	at := ir.Address{Region: b.U32(0), Index: b.U32(0), Offset: b.U32(0)}
	access := func(t ir.Type) ir.Access { return ir.Access{Size: uint8(width(t) / 8), Flags: ir.Volatile} }
	result := build(b, func(t ir.Type) ir.Value { return b.Load(access(t), at, 1)[0] })
	if b.F.Type(result) == ir.Bool {
		result = b.Op(ir.OpSelect, result, b.U32(1), b.U32(0))
	}
	b.Store(access(b.F.Type(result)), at, result)
	b.F.Body = b.Body
	optimise(t, b.F, Options{Target: JIT})
	f := &formula{b.F, make([]uint64, b.F.NumValues())}
	for v := ir.Value(1); int(v) < len(f.values); v++ {
		f.values[v], _ = f.Constant(v)
	}
	for _, in := range f.Body {
		if !legal(f.Func, in) {
			t.Fatalf("legalize left %s", f.Format(in))
		}
	}
	return f
}

func (f *formula) evaluate(operands ...uint64) uint64 {
	for _, in := range f.Body[:len(f.Body)-1] {
		if in.Op == ir.OpLoad {
			f.values[in.Result()], operands = operands[0], operands[1:]
			continue
		}
		var x [3]uint64
		for i, v := range in.Args {
			x[i] = f.values[v]
		}
		f.values[in.Result()] = ir.Eval(in.Op, f.Type(in.Result()), f.Type(in.Args[0]), x[0], x[1], x[2])
	}
	return f.values[last(f.Body).Args[ir.ArgData]]
}

func operations(first, final ir.Op) (ops []ir.Op) {
	for op := first; op <= final; op++ {
		ops = append(ops, op)
	}
	return ops
}

var integerOps = append(operations(ir.OpAdd, ir.OpSMax), operations(ir.OpEq, ir.OpSLe)...)

func forEachBinary(t *testing.T, test func(t *testing.T, op ir.Op, to, left, right ir.Type)) {
	for _, op := range integerOps {
		for _, typ := range []ir.Type{ir.B32, ir.B64} {
			to, right := typ, typ
			if op.IsComparison() {
				to = ir.Bool
			} else if op >= ir.OpShl && op <= ir.OpSar {
				right = ir.B32
			}
			t.Run(fmt.Sprint(op, ".", typ), func(t *testing.T) { test(t, op, to, typ, right) })
		}
	}
}

// dividend returns a number that is often next to a multiple of d.
func dividend(rng *rand.Rand, t ir.Type, d uint64) uint64 {
	x := interesting(rng, t)
	if d != 0 && rng.IntN(2) == 0 {
		x = x - x%d - rng.Uint64N(2)
	}
	return x & t.Mask()
}

func TestBinaryExpansions(t *testing.T) {
	forEachBinary(t, func(t *testing.T, op ir.Op, to, left, right ir.Type) {
		rng := rand.New(rand.NewPCG(uint64(op), 0))
		f := newFormula(t, func(b *ir.Builder, operand func(ir.Type) ir.Value) ir.Value {
			return b.Op(op, operand(left), operand(right))
		})
		for range 20000 {
			y := interesting(rng, right)
			x := dividend(rng, left, y)
			if got, want := f.evaluate(x, y), ir.Eval(op, to, left, x, y, 0); got != want {
				t.Fatalf("%#x, %#x: got %#x, want %#x", x, y, got, want)
			}
		}
	})
}

func TestDivisionOfTwoWordsByOne(t *testing.T) {
	for _, op := range operations(ir.OpUDiv, ir.OpSRem) {
		rng := rand.New(rand.NewPCG(uint64(op), 2))
		f := newFormula(t, func(b *ir.Builder, operand func(ir.Type) ir.Value) ir.Value {
			return b.Op(op, operand(ir.B64), b.Op(ir.OpPack, operand(ir.B32), b.U32(0)))
		})
		for range 200000 {
			y := interesting(rng, ir.B32)
			x := dividend(rng, ir.B64, y)
			if got, want := f.evaluate(x, y), ir.Eval(op, ir.B64, ir.B64, x, y, 0); got != want {
				t.Fatalf("%v %#x, %#x: got %#x, want %#x", op, x, y, got, want)
			}
		}
	}
}

func TestConstantOperands(t *testing.T) {
	forEachBinary(t, func(t *testing.T, op ir.Op, to, left, right ir.Type) {
		rng := rand.New(rand.NewPCG(uint64(op), 1))
		for range 300 {
			y, mask := interesting(rng, right), left.Mask()>>(rng.IntN(2)*rng.IntN(32))
			f := newFormula(t, func(b *ir.Builder, operand func(ir.Type) ir.Value) ir.Value {
				return b.Op(op, b.Op(ir.OpAnd, operand(left), b.F.Const(left, mask)), b.F.Const(right, y))
			})
			for i := range uint64(100) {
				x := dividend(rng, left, y)
				if i < 2 && y != 0 {
					x = (mask - mask%y - i) & left.Mask()
				}
				if got, want := f.evaluate(x), ir.Eval(op, to, left, x&mask, y, 0); got != want {
					t.Fatalf("%#x & %#x, %#x: got %#x, want %#x", x, mask, y, got, want)
				}
			}
		}
	})
}

func TestUnaryExpansions(t *testing.T) {
	test := func(op ir.Op, to, from ir.Type) {
		rng := rand.New(rand.NewPCG(uint64(op), 2))
		f := newFormula(t, func(b *ir.Builder, operand func(ir.Type) ir.Value) ir.Value { return b.Typed(op, to, operand(from)) })
		for range 50000 {
			x := interesting(rng, from)
			if got, want := f.evaluate(x), ir.Eval(op, to, from, x, 0, 0); got != want {
				t.Fatalf("%s of %s %#x to %s: got %#x, want %#x", op, from, x, to, got, want)
			}
		}
	}
	test(ir.OpClz, ir.B32, ir.B32)
	test(ir.OpPopCount, ir.B32, ir.B32)
	for _, op := range operations(ir.OpSToF, ir.OpFToU) {
		for _, to := range []ir.Type{ir.B32, ir.B64} {
			test(op, to, ir.B32)
			test(op, to, ir.B64)
		}
	}
}

// Whatever facts say of some operands, what is inferred must hold of the result.
func TestFactsAreSound(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	holds := func(f fact, x uint32) bool {
		lo, hi := f.bounds(unsigned)
		least, most := f.bounds(signed)
		return int64(x-f.start) <= f.span() && x&f.zeros == 0 &&
			lo <= int64(x) && int64(x) <= hi && least <= int64(int32(x)) && int64(int32(x)) <= most
	}
	about := func(x uint32) fact {
		below, above := interesting(rng, ir.B32)>>rng.IntN(40), interesting(rng, ir.B32)>>rng.IntN(40)
		return between(int64(x)-int64(below), int64(x)+int64(above)).with(^x & lowBits(rng.IntN(33)) & -uint32(rng.IntN(2)))
	}
	b := ir.NewBuilder(ir.NewFunc("facts", [3]uint32{2, 1, 1}, 32))
	for _, op := range integerOps {
		in := b.F.Def(b.Op(op, b.F.Builtin(ir.GroupX), b.F.Builtin(ir.GroupY)))
		for range 30000 {
			x, y := uint32(interesting(rng, ir.B32)), uint32(interesting(rng, ir.B32))
			args := [3]fact{about(x).meet(about(x)), about(y)}
			result := uint32(ir.Eval(op, b.F.Type(in.Result()), ir.B32, uint64(x), uint64(y), 0))
			if f := infer(b.F, in, &args); !holds(args[0], x) || !holds(args[0].join(args[1]), y) || !holds(f, result) {
				t.Fatalf("%s of %#x and %#x, given %x, is not in %x", op, x, y, args[:2], f)
			}
		}
	}
}

// Loops that count near the edges of wrapping, under guards, try induction,
// unrolling and the identities far harder than whole random programs do.
func TestRandomCountingLoops(t *testing.T) {
	for seed := range uint64(1000) {
		want := interpret(t, optimise(t, countingLoop(seed), unoptimised))
		for _, target := range []Target{Interpreter, Checker, JIT} {
			if f := optimise(t, countingLoop(seed), Options{Target: target}); !bytes.Equal(interpret(t, f), want) {
				t.Fatalf("seed %d, target %d:\n%s\nbecame\n%s", seed, target, countingLoop(seed), f)
			}
		}
	}
}

func countingLoop(seed uint64) *ir.Func {
	rng := rand.New(rand.NewPCG(seed, 4))
	b := ir.NewBuilder(ir.NewFunc("count", [3]uint32{12, 1, 1}, 4))
	lane, edge := b.F.Builtin(ir.LocalIndex), []uint32{0, 0, 16, 1 << 31}[rng.IntN(4)]
	at := ir.Address{Region: b.U32(uint32(b.F.AddRegion(ir.Region{Name: "out"}))), Index: lane, Offset: b.U32(0)}
	word := ir.Access{Size: 4, Stride: 4}
	small := func() ir.Value { return b.U32(rng.Uint32N(16) - 6) }
	nearEdge := func() ir.Value {
		return b.Op(ir.OpAdd, b.U32(edge), []ir.Value{small(), b.Op(ir.OpAdd, lane, small()), b.Op(ir.OpAnd, b.Load(word, at, 1)[0], small())}[rng.IntN(3)])
	}
	compare := func(x, y ir.Value) ir.Value {
		if rng.IntN(2) == 0 {
			x, y = y, x
		}
		return b.Op(ir.OpEq+ir.Op(rng.IntN(6)), x, y)
	}
	i, trips, hash := b.F.NewVar(ir.B32), b.F.NewVar(ir.B32), b.F.NewVar(ir.B32)
	mix := func(x ir.Value) { b.Set(hash, b.Op(ir.OpAdd, b.Op(ir.OpMul, b.Get(hash), b.U32(31)), x)) }
	b.Set(i, nearEdge())
	limit, step := nearEdge(), []ir.Value{small(), small(), lane}[rng.IntN(3)]
	b.Loop(func(loop *ir.Instr) {
		leave := func(cond ir.Value) { b.If(cond, func() { b.Exit(loop) }, nil) }
		parts := []func(){
			func() { leave(compare(b.Get(i), limit)) },
			func() { b.Set(i, b.Op([]ir.Op{ir.OpAdd, ir.OpAdd, ir.OpSub, ir.OpShr}[rng.IntN(4)], b.Get(i), step)) },
			func() {
				x := b.Get(i)
				b.If(compare(x, nearEdge()), func() {
					for range 3 {
						x = b.Op(ir.OpAdd+ir.Op(rng.IntN(int(ir.OpSMax-ir.OpAdd)+1)), x, []ir.Value{small(), small(), nearEdge(), b.Get(i)}[rng.IntN(4)])
						mix(b.Op(ir.OpSelect, compare(x, small()), x, lane))
					}
				}, nil)
			},
		}
		for _, k := range rng.Perm(len(parts)) {
			parts[k]()
		}
		b.Set(trips, b.Op(ir.OpAdd, b.Get(trips), b.U32(1)))
		leave(b.Op(ir.OpEq, b.Get(trips), b.U32(40)))
	})
	mix(b.Op(ir.OpSelect, compare(b.Get(i), nearEdge()), b.Get(i), lane))
	b.Store(word, at, b.Get(hash))
	b.F.Body = b.Body
	return b.F
}
