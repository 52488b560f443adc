package engine_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// signature is an operation at one set of types.
type signature struct {
	op   ir.Op
	to   ir.Type
	args []ir.Type
}

func signatures() []signature {
	var all []signature
	add := func(op ir.Op, to ir.Type, args ...ir.Type) { all = append(all, signature{op, to, args[:op.Arity()]}) }
	for _, t := range []ir.Type{ir.B32, ir.B64} {
		for op := ir.OpAdd; op <= ir.OpFToU; op++ {
			switch {
			case op >= ir.OpShl && op <= ir.OpSar:
				add(op, t, t, ir.B32)
			case (op == ir.OpClz || op == ir.OpPopCount) && t == ir.B64:
			case op.IsComparison():
				add(op, ir.Bool, t, t)
			case op >= ir.OpSToF:
				add(op, ir.B32, t)
				add(op, ir.B64, t)
			default:
				add(op, t, t, t, t)
			}
		}
		add(ir.OpSelect, t, ir.Bool, t, t)
	}
	for _, op := range []ir.Op{ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpSelect} {
		add(op, ir.Bool, ir.Bool, ir.Bool, ir.Bool)
	}
	for _, op := range []ir.Op{ir.OpFNarrow, ir.OpLow, ir.OpHigh} {
		add(op, ir.B32, ir.B64)
	}
	add(ir.OpFWiden, ir.B64, ir.B32)
	add(ir.OpToHalf, ir.B32, ir.B32)
	add(ir.OpFromHalf, ir.B32, ir.B32)
	for op := ir.OpHalfFMA; op.IsPacked(); op++ {
		add(op, ir.B32, ir.B32, ir.B32, ir.B32)
	}
	add(ir.OpPack, ir.B64, ir.B32, ir.B32)
	return all
}

var specialFloats = []float64{
	0, 0.5, 1, 1.5, 2.5, 65504, 65520, 1 << 24, 1 << 31, 1 << 32, 1 << 63, 1 << 64,
	math.SmallestNonzeroFloat32, math.MaxFloat32, math.Inf(1), math.NaN(),
}

func operand(r *rand.Rand, t ir.Type) uint64 {
	x := specialFloats[r.IntN(len(specialFloats))] * float64(1-2*r.IntN(2))
	switch r.IntN(5) {
	case 0:
		return r.Uint64() & t.Mask()
	case 1:
		return (r.Uint64N(70) - 3) & t.Mask()
	case 2:
		return (t.Mask()>>1 + r.Uint64N(3)) & t.Mask()
	case 3:
		x = r.NormFloat64() * 100
	}
	if t == ir.B64 {
		return math.Float64bits(x)
	}
	return uint64(math.Float32bits(float32(x))) & t.Mask()
}

// apply runs s on operands that are indexed by invocation. Those whose bit in
// vectors is clear are read once for the workgroup, from its first invocation.
func apply(t *testing.T, e backend, s signature, vectors, lanes int, operands [3][]uint64) []uint64 {
	f := ir.NewFunc("apply", [3]uint32{uint32(lanes), 1, 1}, 32)
	b := ir.NewBuilder(f)
	memory := [][]byte{nil}
	wide := ir.Access{Size: 8, Stride: 8}
	region := func(values []uint64) ir.Value {
		bytes, _ := binary.Append(nil, binary.LittleEndian, values)
		memory = append(memory, bytes)
		return b.U32(uint32(f.AddRegion(ir.Region{})))
	}
	first := b.Op(ir.OpMul, f.Builtin(ir.GroupX), b.U32(uint32(lanes)))
	own := b.Op(ir.OpAdd, first, f.Builtin(ir.LocalX))
	var args []ir.Value
	for i, typ := range s.args {
		at := ir.Address{Region: region(operands[i]), Index: []ir.Value{first, own}[vectors>>i&1], Offset: b.U32(0)}
		v := b.Load(wide, at, 1)[0]
		if typ != ir.B64 {
			v = b.Op(ir.OpLow, v)
		}
		if typ == ir.Bool {
			v = b.Op(ir.OpNe, v, b.U32(0))
		}
		args = append(args, v)
	}
	v := b.Typed(s.op, s.to, args...)
	if s.to == ir.Bool {
		v = b.Op(ir.OpSelect, v, b.U32(1), b.U32(0))
	}
	if s.to != ir.B64 {
		v = b.Op(ir.OpPack, v, b.U32(0))
	}
	results := make([]uint64, len(operands[0]))
	b.Store(wide, ir.Address{Region: region(results), Index: own, Offset: b.U32(0)}, v)
	f.Body = b.Body

	e.mustRun(t, f, &engine.Job{Groups: [3]uint32{uint32(len(results) / lanes), 1, 1}, Memory: memory, Threads: 1})
	if _, err := binary.Decode(memory[len(memory)-1], binary.LittleEndian, results); err != nil {
		t.Fatal(err)
	}
	return results
}

// bothNaN reports whether the results of s differ only in the payload of a NaN.
func (s signature) bothNaN(x, y uint64) bool {
	isNaN := func(x uint64) bool {
		if s.op == ir.OpToHalf || s.op == ir.OpHalfFMA {
			return x&0x7fff > 0x7c00
		}
		return ir.Eval(ir.OpFEq, ir.Bool, s.to, x, x, 0) == 0
	}
	return (s.op.IsFloat() || s.op == ir.OpHalfFMA || s.op >= ir.OpFWiden && s.op <= ir.OpFromHalf) && isNaN(x) && isNaN(y)
}

func compareWithEval(t *testing.T, e backend, s signature, vectors, lanes int, operands [3][]uint64) {
	for i, got := range apply(t, e, s, vectors, lanes, operands) {
		var x [3]uint64
		for k := range s.args {
			x[k] = operands[k][[]int{i - i%lanes, i}[vectors>>k&1]]
		}
		if want := ir.Eval(s.op, s.to, s.args[0], x[0], x[1], x[2]); got != want && !s.bothNaN(got, want) {
			t.Fatalf("vectors %03b: %#x gives %#x, want %#x", vectors, x, got, want)
		}
	}
}

func TestArithmeticMatchesEval(t *testing.T) { eachEngine(t, testArithmeticMatchesEval) }

func testArithmeticMatchesEval(t *testing.T, e backend) {
	const lanes, groups = 75, 40
	for _, s := range signatures() {
		t.Run(fmt.Sprint(s.op, s.args, s.to), func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, uint64(s.op)))
			var operands [3][]uint64
			for k, typ := range s.args {
				for range lanes * groups {
					operands[k] = append(operands[k], operand(r, typ))
				}
			}
			for vectors := range 1 << len(s.args) {
				compareWithEval(t, e, s, vectors, lanes, operands)
			}
		})
	}
}

// The product here is a hair off half a unit of the addend, so a sum in float64
// lands on the tie.
func TestFMARoundsOnce(t *testing.T) { eachEngine(t, testFMARoundsOnce) }

func testFMARoundsOnce(t *testing.T, e backend) {
	const lanes = 8
	r := rand.New(rand.NewPCG(2, 0))
	var operands [3][]uint64
	ties := 0
	for range 2000 {
		exponent := r.IntN(60) // of the addend, biased; zero is denormal
		c := math.Float32frombits(uint32(exponent)<<23 | r.Uint32N(1<<23) | r.Uint32N(2)<<31)
		a := float32(math.Ldexp(1+1.0/(1<<23), -75))
		b := float32(math.Ldexp(1-1.0/(1<<23), max(exponent, 1)-76))
		if float32(float64(a)*float64(b)+float64(c)) != ir.FMA32(a, b, c) {
			ties++
		}
		for k, x := range []float32{a, b, c} {
			for range lanes {
				operands[k] = append(operands[k], uint64(math.Float32bits(x)))
			}
		}
	}
	if ties < 500 {
		t.Fatalf("only %d cases round twice in float64", ties)
	}
	for vectors := range 8 {
		compareWithEval(t, e, signature{ir.OpFMA, ir.B32, []ir.Type{ir.B32, ir.B32, ir.B32}}, vectors, lanes, operands)
	}
}

// Each product here lies halfway between two float16, and the addend is too small to show in a float32 sum.
func TestHalfFMARoundsOnce(t *testing.T) { eachEngine(t, testHalfFMARoundsOnce) }

func testHalfFMARoundsOnce(t *testing.T, e backend) {
	const three, negative, tiny = 0x4200, 0x8000, 1
	cases := [][4]uint64{
		{three, 0x6156, tiny, 0x6801}, // 3×683 is 2049
		{three, 0x6156, 0, 0x6800},
		{three, 0x6156, negative | tiny, 0x6800},
		{three, 0x615a, negative | tiny, 0x6803}, // 3×685 is 2055
		{three, 0x615a, 0, 0x6804},
		{negative | three, 0x6156, negative | tiny, 0xe801},
		{negative | three, 0x615a, tiny, 0xe803},
		{three, three, negative | 0x4880, 0}, // an exact zero is positive
	}
	var operands [3][]uint64
	for _, c := range cases {
		for k := range operands {
			operands[k] = append(operands[k], c[k])
		}
	}
	s := signature{ir.OpHalfFMA, ir.B32, []ir.Type{ir.B32, ir.B32, ir.B32}}
	for i, got := range apply(t, e, s, 7, len(cases), operands) {
		if got != cases[i][3] {
			t.Errorf("%#x gives %#x, want %#x", cases[i][:3], got, cases[i][3])
		}
	}
}
