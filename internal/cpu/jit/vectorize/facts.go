package vectorize

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// facts is what is gathered about a function before any code is made.
type facts struct {
	size       int // instructions
	constructs map[*ir.Instr]*construct
	polling    map[*ir.Instr]bool // see shape.Polling
	oneWave    bool               // runs the whole workgroup, which stands in for its barriers
	observes   bool               // some load is ordered with others
	used       []bool
	positions  []int32 // of each parameter and result in its instruction's list
	// steering values decide addresses or branches, and so are better off in
	// scalar registers when they are uniform. Other values are data, and are
	// better broadcast straight from memory.
	steering []bool
	// erratic values vary, and come by arithmetic from memory or from another iteration.
	erratic []bool
	// divisions counts the divisions by a variable that lead up to each varying value, one after another.
	divisions []uint8
	// shared marks the Private regions that more than one segment uses.
	shared []bool
	// aliases gives, for a result of a loop of the workgroup, the parameter whose slot it shares.
	aliases map[ir.Value]ir.Value
	mirrors map[Mirror]int32
}

// construct describes an If, Block or Loop, with all that is nested in it.
type construct struct {
	exits, repeats []*ir.Instr
	size           int // instructions
	depth          int
	reach          int  // the least depth of a terminator's target
	escapes        bool // some terminator leaves for a construct further out
	barrier        bool
	subgroup       bool
	matrix         bool
	loops          bool
	filters        bool   // see isFilter
	waits          bool   // it is or holds a polling loop with no barrier in it
	frame          *frame // while it is being compiled
}

// describe gathers the facts of each construct, and returns those of the whole body.
func (fs *facts) describe(body []*ir.Instr) *construct {
	fs.constructs = make(map[*ir.Instr]*construct)
	whole := new(construct)
	fs.describeInto(whole, body)
	fs.size = whole.size
	return whole
}

func (fs *facts) describeInto(outer *construct, body []*ir.Instr) {
	for _, in := range body {
		switch {
		case in.Op.IsConstruct():
			inner := &construct{depth: outer.depth + 1, reach: outer.depth + 1, loops: in.Op == ir.OpLoop}
			fs.constructs[in] = inner
			fs.describeInto(inner, in.Body)
			fs.describeInto(inner, in.Else)
			inner.waits = inner.waits || fs.polling[in] && !inner.barrier
			inner.escapes = inner.reach < inner.depth
			outer.reach = min(outer.reach, inner.reach)
		case in.Op.IsTerminator():
			target := fs.constructs[in.Target]
			outer.reach = min(outer.reach, target.depth)
			if in.Op == ir.OpExit {
				target.exits = append(target.exits, in)
			} else {
				target.repeats = append(target.repeats, in)
			}
		}
		fs.include(outer, in)
	}
}

// include adds the contents of in to those of outer.
func (fs *facts) include(outer *construct, in *ir.Instr) {
	outer.size++
	if !in.Op.IsConstruct() {
		outer.barrier = outer.barrier || in.Op == ir.OpBarrier
		outer.subgroup = outer.subgroup || in.Op.IsSubgroup()
		outer.matrix = outer.matrix || in.Op.IsMatrix()
		outer.filters = outer.filters || isFilter(in)
		return
	}
	inner := fs.constructs[in]
	outer.size += inner.size
	outer.barrier = outer.barrier || inner.barrier
	outer.subgroup = outer.subgroup || inner.subgroup
	outer.matrix = outer.matrix || inner.matrix
	outer.loops = outer.loops || inner.loops
	outer.filters = outer.filters || inner.filters
	outer.waits = outer.waits || inner.waits
}

// contents returns the facts of a list of instructions.
func (fs *facts) contents(body ...*ir.Instr) (whole construct) {
	for _, in := range body {
		fs.include(&whole, in)
	}
	return whole
}

// findUses fills used, positions, steering and observes.
func (fs *facts) findUses(f *ir.Func) {
	fs.used, fs.steering = make([]bool, f.NumValues()), make([]bool, f.NumValues())
	fs.positions = make([]int32, f.NumValues())
	var work []ir.Value
	ir.Walk(f.Body, func(in *ir.Instr) {
		for _, values := range [...][]ir.Value{in.Params, in.Results} {
			for i, v := range values {
				fs.positions[v] = int32(i)
			}
		}
		for _, v := range in.Args {
			fs.used[v] = true
		}
		switch {
		case in.Op.IsAccess():
			work = append(work, in.Args[:ir.ArgData]...)
			fs.observes = fs.observes || in.Op == ir.OpLoad && in.Access.Observed()
		case in.Op == ir.OpIf:
			work = append(work, in.Args[0])
		}
	})
	for len(work) > 0 {
		v := work[len(work)-1]
		work = work[:len(work)-1]
		if fs.steering[v] {
			continue
		}
		fs.steering[v] = true
		switch def := f.Def(v); {
		case def.Op.IsConstruct():
			work = fs.appendSources(work, def, v)
		case isInteger(def.Op):
			work = append(work, def.Args...)
		}
	}
}

// findOrigins fills erratic and divisions.
func (c *compiler) findOrigins() {
	c.erratic, c.divisions = make([]bool, c.f.NumValues()), make([]uint8, c.f.NumValues())
	ir.Walk(c.f.Body, func(in *ir.Instr) {
		erratic, divisions := in.Op.IsAccess() || in.Op.IsSubgroup() || in.Op == ir.OpLoop, uint8(0)
		for _, v := range in.Args {
			if in.Op.IsArithmetic() {
				erratic, divisions = erratic || c.erratic[v], max(divisions, c.divisions[v])
			}
		}
		if c.endsDivision(in) {
			divisions = min(divisions, 100) + 1
		}
		for _, values := range [...][]ir.Value{in.Params, in.Results} {
			for _, v := range values {
				if !c.group.Uniform(v) {
					c.erratic[v], c.divisions[v] = erratic, divisions
				}
			}
		}
	})
}

// endsDivision reports whether in gives the quotient of a legalized division,
// which an addition has left in the low word of a float64.
func (c *compiler) endsDivision(in *ir.Instr) bool {
	if in.Op != ir.OpLow {
		return false
	}
	sum := c.f.Def(in.Args[0]).Op
	return sum == ir.OpFAdd || sum == ir.OpFMA
}

// isInteger reports whether op is arithmetic that scalar registers can do.
func isInteger(op ir.Op) bool {
	return op >= ir.OpAdd && op <= ir.OpSMax || op == ir.OpPopCount || op >= ir.OpEq && op <= ir.OpSLe || op >= ir.OpPack && op <= ir.OpHigh || op == ir.OpSelect
}

// appendSources appends the values that become v, a parameter or result of def.
func (fs *facts) appendSources(list []ir.Value, def *ir.Instr, v ir.Value) []ir.Value {
	i, isParam := fs.param(def, v)
	terminators := fs.constructs[def].exits
	if isParam {
		list, terminators = append(list, def.Args[i]), fs.constructs[def].repeats
	}
	for _, in := range terminators {
		list = append(list, in.Args[i])
	}
	return list
}

// param returns the position of v, and whether that is among the parameters of def or else its results.
func (fs *facts) param(def *ir.Instr, v ir.Value) (i int, isParam bool) {
	i = int(fs.positions[v])
	return i, i < len(def.Params) && def.Params[i] == v
}

// alignment returns how many low bits of v are sure to be zero, looking at most depth operations deep.
func (c *compiler) alignment(v ir.Value, depth int) uint8 {
	def := c.f.Def(v)
	if def.Op == ir.OpConst {
		return uint8(bits.TrailingZeros32(uint32(def.Imm)))
	}
	if depth == 0 {
		return 0
	}
	arg := func(i int) uint8 { return c.alignment(def.Args[i], depth-1) }
	switch def.Op {
	case ir.OpAdd, ir.OpSub:
		return min(arg(0), arg(1))
	case ir.OpMul:
		return min(arg(0)+arg(1), 32)
	case ir.OpShl:
		if count, known := c.f.Constant(def.Args[1]); known {
			return min(arg(0)+uint8(count&31), 32)
		}
	case ir.OpAnd:
		return max(arg(0), arg(1))
	case ir.OpIf, ir.OpBlock, ir.OpLoop:
		i, isParam := c.param(def, v)
		if isParam && c.step(def, i) != 0 {
			return min(arg(i), c.alignment(c.step(def, i), depth-1))
		}
		if exits := c.constructs[def].exits; !isParam && len(exits) > 0 && len(exits) <= 2 {
			return min(c.alignment(exits[0].Args[i], depth-1), c.alignment(exits[len(exits)-1].Args[i], depth-1))
		}
	}
	return 0
}

// step returns what the only Repeat of loop adds to parameter i, or zero.
func (c *compiler) step(loop *ir.Instr, i int) ir.Value {
	repeats := c.constructs[loop].repeats
	if len(repeats) != 1 {
		return 0
	}
	switch sum := c.f.Def(repeats[0].Args[i]); {
	case sum.Op != ir.OpAdd:
	case sum.Args[0] == loop.Params[i]:
		return sum.Args[1]
	case sum.Args[1] == loop.Params[i]:
		return sum.Args[0]
	}
	return 0
}
