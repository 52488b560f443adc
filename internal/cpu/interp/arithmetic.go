package interp

import (
	"math"
	"sync"
	"unsafe"

	"github.com/lockstep/lockstep/internal/ir"
)

func (c *compiler) arithmetic(in *ir.Instr) {
	var regs [3]reg
	args := regs[:len(in.Args)]
	for i, v := range in.Args {
		args[i] = c.use(v)
	}
	if in.Op.IsCommutative() && args[0].class == scalar || in.Op == ir.OpFMA && args[0].class == scalar {
		args[0], args[1] = args[1], args[0]
	}
	vectors := 0 // bit i is set if operand i is one
	for i, r := range args {
		if r.class != scalar {
			vectors |= 1 << i
		}
	}
	to, from := c.f.Type(in.Result()), c.f.Type(in.Args[0])
	class := scalar
	if vectors != 0 {
		class = vectorOf(to)
	}
	c.places[in.Result()] = c.compute(arithmeticKernel(in.Op, to, from, vectors), in, class, args...)
}

func arithmeticKernel(op ir.Op, to, from ir.Type, vectors int) kernel {
	if to == ir.Bool && from == ir.Bool {
		if vectors != 0 {
			return logic
		}
		to, from = ir.B32, ir.B32
		if op == ir.OpSelect {
			from = ir.Bool
		}
	}
	if op == ir.OpFMA && to == ir.B32 && compilerFuses() {
		return fusedKernels[vectors]
	}
	if variants := generatedKernels(op, to, from); variants != nil {
		return variants[vectors]
	}
	return evaluate
}

// evaluate does the operations that are too rare to have a kernel of their own.
func evaluate(w *Wave, o *op) {
	f := w.worker.program.f
	to, from := f.Type(o.in.Result()), f.Type(o.in.Args[0])
	end := w.end
	if o.r[0].class == scalar {
		end = w.first + 1
	}
	for lane := w.first; lane < end; lane++ {
		var x [3]uint64
		for i, v := range o.in.Args {
			x[i] = w.get(o.r[1+i], f.Type(v), lane)
		}
		w.set(o.r[0], to, lane, ir.Eval(o.in.Op, to, from, x[0], x[1], x[2]))
	}
}

// logic does the operations on Bools, 64 lanes at a time.
func logic(w *Wave, o *op) {
	to := w.words(o.r[0])
	for i := w.first / 64; 64*i < w.end; i++ {
		a, b := w.word(o.r[1], i), w.word(o.r[2], i)
		switch o.in.Op {
		case ir.OpAnd:
			to[i] = a & b
		case ir.OpOr:
			to[i] = a | b
		case ir.OpXor:
			to[i] = a ^ b
		default:
			to[i] = a&b | w.word(o.r[3], i)&^a
		}
	}
}

// compilerFuses reports whether Go made one instruction of the a×b + c in
// fusedKernels, which the language allows but does not promise. It does on arm64.
var compilerFuses = sync.OnceValue(func() bool {
	const x = 1 + 1.0/(1<<12) // its square needs 25 bits
	var file [4][blockLanes]float32
	for lane := range blockLanes {
		file[1][lane], file[2][lane], file[3][lane] = x, x, -1
	}
	w := Wave{file: unsafe.Pointer(&file), hi: blockLanes}
	var o op
	for i := range file {
		o.r[i].at = uint32(i * 4 * blockLanes)
	}
	for _, run := range fusedKernels {
		if run == nil {
			continue
		}
		if run(&w, &o); file[0][0] != x*x-1 {
			return false
		}
	}
	return true
})

// The rest are the parts of generated kernels that are more than an expression.

// mayRoundTwice reports whether the float32 nearest to sum can differ from that
// nearest to the real number which sum is the rounding of. That takes a sum
// half-way between two float32s: its low 29 bits say so, unless those are denormal.
func mayRoundTwice(sum float64) bool {
	const leastNormal = (1023 - 126) << 53
	raw := math.Float64bits(sum)
	return uint32(raw)<<3 == 1<<31 || raw<<1-1 < leastNormal
}

// fmaCarefully does the float32 FMA from a lane on. Ties come in crowds, where
// operands have few digits, and are then mostly exact. So it finds what the sum
// lost (Knuth's TwoSum) without a branch that would be mispredicted.
func fmaCarefully(w *Wave, o *op, lane int) {
	d, a, b, c := element[float32](w, o.r[0], lane), element[float32](w, o.r[1], lane), element[float32](w, o.r[2], lane), element[float32](w, o.r[3], lane)
	aStep, bStep, cStep := int(o.r[1].step), int(o.r[2].step), int(o.r[3].step)
	at := func(p *float32, offset int) *float32 { return (*float32)(unsafe.Add(unsafe.Pointer(p), offset)) }
	for i := range w.end - lane {
		x, y, z := *at(a, i*aStep), *at(b, i*bStep), *at(c, i*cStep)
		product, addend := float64(x)*float64(y), float64(z)
		sum := product + addend
		part := sum - product
		lost := math.Float64bits((product - (sum - part)) + (addend - part))
		if uint32(math.Float64bits(sum))<<4|bit(lost<<1 == 0) == 0 {
			*at(d, 4*i) = ir.FMA32(x, y, z)
		} else {
			*at(d, 4*i) = float32(sum)
		}
	}
}

func bit(x bool) uint32 {
	if x {
		return 1
	}
	return 0
}

func choose[T uint32 | uint64](cond bool, a, b T) T {
	if cond {
		b = a
	}
	return b
}

type integer interface {
	uint32 | int32 | uint64 | int64
}

func quotient[T integer](a, b T) T {
	if b == 0 {
		return 0
	}
	return a / b
}

func remainder[T integer](a, b T) T {
	if b == 0 {
		return 0
	}
	return a % b
}

func toInt32(x float32) int32 {
	switch {
	case x > -(1<<31) && x < 1<<31:
		return int32(x)
	case x > 0:
		return math.MaxInt32
	case x < 0:
		return math.MinInt32
	}
	return 0
}

func toUint32(x float32) uint32 {
	switch {
	case x >= 1<<32:
		return math.MaxUint32
	case x >= 0:
		return uint32(x)
	}
	return 0
}
