package engine_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

// network returns what in gives each lane of one cluster, to the letter of the IR's definition.
func network(in *ir.Instr, x []uint32) []uint32 {
	op := in.Reduction().Op
	round := func(partner func(i int) int) {
		old := slices.Clone(x)
		for i := range x {
			if j := partner(i); j >= 0 {
				x[i] = uint32(ir.Eval(op, ir.B32, ir.B32, uint64(old[j]), uint64(old[i]), 0))
			}
		}
	}
	for d := len(x) / 2; in.Op == ir.OpReduce && d > 0; d /= 2 {
		round(func(i int) int { return i ^ d })
	}
	for d := 1; in.Op != ir.OpReduce && d < len(x); d *= 2 {
		round(func(i int) int { return i - d })
	}
	if in.Op == ir.OpScanExclusive {
		return append([]uint32{op.Identity()}, x...)
	}
	return x
}

// expected returns the results of a subgroup operation in one lane.
func expected(in *ir.Instr, size int, values, sources []uint32, active []int, lane int) []uint32 {
	first := lane &^ (size - 1)
	x := slices.Repeat([]uint32{in.Reduction().Op.Identity()}, size)
	votes := make([]uint32, 4)
	for _, other := range active {
		if i := other - first; i >= 0 && i < size {
			x[i] = values[other]
			votes[i/32] |= values[other] & 1 << (i % 32)
		}
	}
	switch {
	case in.Op == ir.OpBallot:
		return votes
	case in.Op != ir.OpShuffle:
		return network(in, x)[lane-first:]
	case int(sources[lane]) < size:
		return x[sources[lane]:]
	}
	return []uint32{0}
}

func TestSubgroupOperations(t *testing.T) { eachEngine(t, testSubgroupOperations) }

func testSubgroupOperations(t *testing.T, e backend) {
	combiners := []ir.Op{ir.OpAdd, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpUMin, ir.OpUMax, ir.OpSMin, ir.OpSMax, ir.OpFAdd, ir.OpFMul}
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 6))
		lanes, size, op := 1+r.IntN(200), 4<<r.IntN(6), ir.OpBallot+ir.Op(r.IntN(5))
		values, sources := make([]uint32, lanes), make([]uint32, lanes)
		for i := range values {
			values[i], sources[i] = math.Float32bits(float32(r.NormFloat64())), r.Uint32N(uint32(size)+2)
		}
		g := newRig(lanes, uint32(size))
		var in *ir.Instr
		var outputs [][]byte
		active := g.some(r, func() {
			switch v := g.input(values); op {
			case ir.OpBallot:
				in = g.Emit(op, 0, g.Op(ir.OpNe, g.Op(ir.OpAnd, v, g.U32(1)), g.U32(0)))
				for range 3 {
					g.AddResult(in, ir.B32)
				}
			case ir.OpShuffle:
				in = g.Emit(op, 0, v, g.input(sources))
			case ir.OpReduce:
				size >>= r.IntN(3)
				fallthrough
			default:
				in = g.Emit(op, ir.Reduction{Op: combiners[r.IntN(len(combiners))], Cluster: uint32(size)}.Imm(), v)
			}
			g.AddResult(in, ir.B32)
			for _, v := range in.Results {
				outputs = append(outputs, g.output(v))
			}
		})
		text, original := g.F.Format(in), *in // passes change it
		g.run(t, e)
		for _, lane := range active {
			for k, want := range expected(&original, size, values, sources, active, lane)[:len(outputs)] {
				if got := wordsOf(outputs[k][8*lane:][:4])[0]; got != want {
					t.Fatalf("seed %d: %s gives lane %d %#x, want %#x", seed, text, lane, got, want)
				}
			}
		}
	}
}
