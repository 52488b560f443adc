package interp

import (
	"math"

	"github.com/lockstep/lockstep/internal/ir"
)

const maxSubgroup = 128

// subgroup compiles an operation whose registers are its arguments and then its results.
func (c *compiler) subgroup(in *ir.Instr) {
	regs := make([]reg, 0, 5)
	for _, v := range in.Args {
		regs = append(regs, c.use(v))
	}
	for _, v := range in.Results {
		regs = append(regs, c.define(v, false))
	}
	run := combineLanes
	switch in.Op {
	case ir.OpBallot:
		run = ballot
	case ir.OpShuffle:
		run = shuffle
	}
	c.emit(run, in, regs...).n = c.f.SubgroupSize
}

func ballot(w *Wave, o *op) {
	size := int(o.n)
	for base := w.first &^ (size - 1); base < w.end; base += size {
		end := min(base+size, w.end)
		for k, r := range o.r[1:][:len(o.in.Results)] {
			var votes uint32
			if lane := base + 32*k; lane < end {
				word := w.active[lane/64] & w.word(o.r[0], lane/64)
				votes = uint32(word >> (lane % 64) & (1<<min(size, 32) - 1))
			}
			to := lanesOf[uint32](w, r)[base:end]
			for i := range to {
				to[i] = votes
			}
		}
	}
}

func shuffle(w *Wave, o *op) {
	for _, lane := range w.Lanes() {
		var x uint32
		if from := *element[uint32](w, o.r[1], int(lane)); from < o.n {
			if source := int(lane&^(o.n-1) + from); w.isActive(source) {
				x = *element[uint32](w, o.r[0], source)
			}
		}
		*element[uint32](w, o.r[2], int(lane)) = x
	}
}

// combineLanes does reductions and scans, in the order that the IR lays down.
func combineLanes(w *Wave, o *op) {
	var scratch [1 + maxSubgroup]uint32
	r := o.in.Reduction()
	size, identity := int(r.Cluster), r.Op.Identity()
	scratch[0] = identity
	x, to := scratch[1:][:size], lanesOf[uint32](w, o.r[1])
	for base := w.first &^ (size - 1); base < w.end; base += size {
		for i := range x {
			x[i] = identity
			if w.isActive(base + i) {
				x[i] = *element[uint32](w, o.r[0], base+i)
			}
		}
		switch o.in.Op {
		case ir.OpReduce:
			reduce(r.Op, x)
			copy(to[base:], x)
		case ir.OpScan:
			scan(r.Op, x)
			copy(to[base:], x)
		default:
			scan(r.Op, x)
			copy(to[base:], scratch[:size])
		}
	}
}

// reduce follows only lane 0 of the butterfly, since every operation commutes.
func reduce(op ir.Op, x []uint32) {
	for d := len(x) / 2; d > 0; d /= 2 {
		for i := range d {
			x[i] = combine(op, x[i], x[i+d])
		}
	}
	for i := range x {
		x[i] = x[0]
	}
}

func scan(op ir.Op, x []uint32) {
	if op != ir.OpFAdd && op != ir.OpFMul { // the rest are associative
		for i := 1; i < len(x); i++ {
			x[i] = combine(op, x[i-1], x[i])
		}
		return
	}
	for d := 1; d < len(x); d *= 2 {
		for i := len(x) - 1; i >= d; i-- {
			x[i] = combine(op, x[i-d], x[i])
		}
	}
}

func combine(op ir.Op, a, b uint32) uint32 {
	switch op {
	case ir.OpAdd:
		return a + b
	case ir.OpFAdd:
		return math.Float32bits(math.Float32frombits(a) + math.Float32frombits(b))
	case ir.OpUMin:
		return min(a, b)
	case ir.OpUMax:
		return max(a, b)
	case ir.OpSMin:
		return uint32(min(int32(a), int32(b)))
	case ir.OpSMax:
		return uint32(max(int32(a), int32(b)))
	}
	return uint32(ir.Eval(op, ir.B32, ir.B32, uint64(a), uint64(b), 0))
}
