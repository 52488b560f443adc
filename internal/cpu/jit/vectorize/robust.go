package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// A robust kernel may go out of bounds on purpose, and often. As there is nothing
// to report, a loop over the lanes does what the host would.

// robustAccess is the path of a load or store that failed its check.
func (c *compiler) robustAccess(a *access) {
	before, halves := c.temporary, max(1, int(a.Size)/4)
	size := uint8(int(a.Size) / halves)
	operands := [][]word{a.index, a.offset}
	for _, v := range a.in.Args[ir.ArgData:] {
		for half := range halves {
			operands = append(operands, c.words(v, half))
		}
	}
	lanes, outputs := c.active, make([]mir.Mem, len(a.results))
	for n := range outputs {
		outputs[n] = c.stage(4 * c.Width * c.wave.parts)
		for part := range lanes {
			c.Store(outputs[n].Plus(int32(4*c.Width*part)), c.Splat(0))
		}
	}
	if a.in.Op == ir.OpLoad && (c.shape.Uniform(a.in.Result()) || !a.variesInEachPart()) { // a uniform result is due in inactive lanes too
		lanes = make([]mask, len(lanes))
		for part := range lanes {
			lanes[part].bits = c.AllLanes
		}
	}
	c.eachLane(lanes, operands, false, func(l lane, scalars []target.Operand) {
		wide := func(op ir.Op, x, y target.Operand) target.Operand { return target.R(c.Scalar(op, 8, x, y)) }
		unsigned := func(x target.Operand) target.Operand { return target.R(c.InRegister(x)) }
		address := wide(ir.OpAdd, wide(ir.OpMul, unsigned(scalars[0]), unsigned(target.I(int32(a.Stride)))), unsigned(scalars[1]))
		address = wide(ir.OpAdd, address, unsigned(target.I(int32(a.Disp))))
		next := c.NewLabel()
		c.Branch(target.Test{Op: ir.OpULt, Size: 8, A: a.size, B: address}, next) // so that no sum below wraps
		for n := range max(len(outputs), len(scalars)-2) {
			if n%halves == 0 {
				end := wide(ir.OpAdd, address, target.I(int32(n*int(size)+int(a.Size))))
				c.Branch(target.Test{Op: ir.OpULt, Size: 8, A: a.size, B: end}, next)
			}
			if at := a.start.Indexed(address.Reg, 0).Plus(int32(n) * int32(size)); a.in.Op == ir.OpLoad {
				c.StoreScalar(l.of(outputs[n]), 4, target.R(c.LoadScalar(at, size)))
			} else {
				c.StoreScalar(at, size, scalars[2+n])
			}
		}
		c.Place(next)
	})
	results := make([][]word, len(outputs))
	for n, array := range outputs {
		results[n] = c.eachPart(func(part int) word { return inVector(c.loadVector(array.Plus(int32(4 * c.Width * part)))) })
	}
	c.deliver(a, results)
	c.temporary = before
}
