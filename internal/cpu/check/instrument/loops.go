package instrument

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// A loop can go round in circles only if the values that steer it repeat. One that
// counts does not, and is left alone. Any other compares a hash of them with the one
// that it saved when its count of iterations last doubled, as Brent's algorithm does.
// The loop may be waiting for memory to change, so a match is only an alarm.

// circularLoops returns the loops that do not count, each with the values that steer it.
func circularLoops(f *ir.Func) map[*ir.Instr][]ir.Value {
	repeats := make(map[*ir.Instr][]*ir.Instr)
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Op == ir.OpRepeat {
			repeats[in.Target] = append(repeats[in.Target], in)
		}
	})
	circular := make(map[*ir.Instr][]ir.Value)
	ir.Walk(f.Body, func(loop *ir.Instr) {
		if len(repeats[loop]) == 0 {
			return
		}
		counts := func(v ir.Value) bool { return counts(f, loop, repeats[loop], v) }
		// Most loops plainly test a counter, which spares a walk through all that they hold.
		if slices.ContainsFunc(loop.Body, func(in *ir.Instr) bool {
			return in.Op == ir.OpIf && f.Def(in.Args[0]).Op.IsComparison() && slices.ContainsFunc(f.Def(in.Args[0]).Args, counts)
		}) {
			return
		}
		if steering := Steering(loop); !slices.ContainsFunc(steering, counts) {
			circular[loop] = steering
		}
	})
	for loop, w := range Waits(f) {
		circular[loop] = w.Params
	}
	return circular
}

// counts reports whether v is a parameter of a loop that each of its repeats advances.
func counts(f *ir.Func, loop *ir.Instr, repeats []*ir.Instr, v ir.Value) bool {
	i := slices.Index(loop.Params, v)
	return i >= 0 && !slices.ContainsFunc(repeats, func(in *ir.Instr) bool { return !advances(f, in.Args[i], v) })
}

// advances reports whether next is v plus or minus a constant that takes long to wrap around.
func advances(f *ir.Func, next, v ir.Value) bool {
	def := f.Def(next)
	if def.Op != ir.OpAdd && def.Op != ir.OpSub || def.Args[0] != v {
		return false
	}
	step, known := f.Constant(def.Args[1])
	return known && uint16(step) != 0
}

// watchLoop comes before a construct, and returns what to build at the start of its body.
func (p *pass) watchLoop(loop *ir.Instr) func() {
	steering, watched := p.steering[loop]
	if !watched {
		return func() {}
	}
	count, saved := p.F.NewVar(ir.B32), p.F.NewVar(ir.B32)
	p.Set(count, p.U32(0))
	p.Set(saved, p.U32(0))
	return func() {
		hash := p.U32(0)
		for _, v := range steering {
			hash = p.Op(ir.OpAdd, p.with(ir.OpMul, hash, 0x9e3779b1), p.fold(ir.OpXor, v))
		}
		n, before := p.Get(count), p.Get(saved)
		p.If(p.with(ir.OpULt, n, p.Patience), nil, func() {
			doubled := p.with(ir.OpEq, p.Op(ir.OpAnd, n, p.with(ir.OpSub, n, 1)), 0)
			p.trap(Trap{Reason: Stall}, p.Op(ir.OpAnd, p.Not(doubled), p.Op(ir.OpEq, hash, before)))
			p.Set(saved, p.Op(ir.OpSelect, doubled, hash, before))
		})
		p.Set(count, p.with(ir.OpAdd, n, 1))
	}
}

// fold returns a value of any type as a B32, combining the halves of a B64 by op.
func (p *pass) fold(op ir.Op, v ir.Value) ir.Value {
	switch p.F.Type(v) {
	case ir.Bool:
		return p.Op(ir.OpSelect, v, p.U32(1), p.U32(0))
	case ir.B64:
		return p.Op(op, p.Op(ir.OpLow, v), p.Op(ir.OpHigh, v))
	}
	return v
}
