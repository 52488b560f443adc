package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/uniformity"
)

// prepare rewrites the function into the form that compiles best, gathers its
// facts, and plans its segments if it can be cut at its barriers.
func (c *compiler) prepare() *plan {
	c.facts = &facts{aliases: make(map[ir.Value]ir.Value), mirrors: make(map[Mirror]int32), shared: make([]bool, len(c.f.Regions))}
	c.polling = uniformity.Polling(c.f)
	c.kernel.Waits = len(c.polling) > 0
	if c.describe(c.f.Body).barrier && c.encloseTails(c.f.Body) {
		c.describe(c.f.Body)
	}
	c.group = uniformity.Analyze(c.f, c.f.Invocations())
	if c.joinSegments() {
		c.describe(c.f.Body)
	}
	plan := c.plan()
	if plan == nil {
		c.numberBarriers(c.f.Body, c.f.Const(ir.B32, 0))
		c.group = uniformity.Analyze(c.f, c.f.Invocations())
	}
	c.findUses(c.f)
	c.findOrigins()
	return plan
}

// joinSegments turns the barriers of a small workgroup into fences, if all its
// invocations are sure to reach each. One wave then runs the whole of it, and
// values stay in registers.
func (c *compiler) joinSegments() bool {
	whole := c.contents(c.f.Body...)
	if !whole.barrier || len(c.polling) > 0 {
		return false
	}
	most := 2 * c.Width // more parts would spill what the barriers save
	if whole.subgroup {
		most = min(int(c.f.SubgroupSize), maxParts*c.Width) // which some wave would be anyway
	}
	if c.f.Invocations() > most {
		return false
	}
	for in, info := range c.constructs {
		if info.barrier && c.group.Split(in) {
			return false
		}
	}
	ir.Walk(c.f.Body, func(in *ir.Instr) {
		if in.Op == ir.OpBarrier {
			in.Op = ir.OpFence
		}
	})
	c.oneWave = true
	return true
}

// encloseTails wraps what follows the last barrier of a construct in a Block, if
// all ways out of it lead to one place. Lanes that return or continue early
// then do so inside a segment, and the construct stays uniform.
//
//	block B { barrier; if c { exit B }; store; exit B }
//	block B { barrier; block T { if c { exit T }; store; exit T }; exit B }
func (c *compiler) encloseTails(body []*ir.Instr) (changed bool) {
	for _, in := range body {
		if info := c.constructs[in]; info != nil && info.barrier {
			for _, arm := range []*[]*ir.Instr{&in.Body, &in.Else} {
				changed = c.encloseTails(*arm) || changed
				changed = c.encloseTail(arm, info.depth) || changed
			}
		}
	}
	return changed
}

func (c *compiler) encloseTail(body *[]*ir.Instr, depth int) bool {
	start := len(*body)
	for start > 0 && !c.contents((*body)[start-1]).barrier {
		start--
	}
	tail := slices.Clone((*body)[start:])
	var ways []*ir.Instr
	ir.Walk(tail, func(in *ir.Instr) {
		if in.Op.IsTerminator() && c.constructs[in.Target].depth <= depth {
			ways = append(ways, in)
		}
	})
	if len(ways) < 2 || slices.ContainsFunc(ways, func(in *ir.Instr) bool { return in.Op != ways[0].Op || in.Target != ways[0].Target }) {
		return false
	}
	b := ir.NewBuilder(c.f)
	block := b.Emit(ir.OpBlock, 0)
	block.Body = tail
	for _, v := range ways[0].Args {
		b.AddResult(block, c.f.Type(v))
	}
	b.Emit(ways[0].Op, 0, block.Results...).Target = ways[0].Target
	for _, in := range ways {
		in.Op, in.Target = ir.OpExit, block
	}
	*body = append((*body)[:start:start], b.Body...)
	return true
}

// numberBarriers gives each barrier an argument that tells its dynamic instances
// apart: a hash of the iteration counts of the loops around it.
func (c *compiler) numberBarriers(body []*ir.Instr, instance ir.Value) {
	const multiplier = 0x9e3779b1
	b := ir.NewBuilder(c.f)
	for _, in := range body {
		switch info := c.constructs[in]; {
		case in.Op == ir.OpBarrier:
			in.Args = []ir.Value{instance}
		case info == nil || !info.barrier:
		case in.Op == ir.OpLoop:
			count := c.f.NewValue(ir.B32, in)
			in.Params, in.Args = append(slices.Clip(in.Params), count), append(slices.Clip(in.Args), b.U32(0))
			var next, inner ir.Value
			head := b.Nested(func() {
				next = b.Op(ir.OpAdd, count, b.U32(1))
				inner = b.Op(ir.OpAdd, b.Op(ir.OpMul, instance, b.U32(multiplier)), next)
			})
			for _, repeat := range info.repeats {
				repeat.Args = append(slices.Clip(repeat.Args), next)
			}
			c.numberBarriers(in.Body, inner)
			in.Body = append(head, in.Body...)
		default:
			c.numberBarriers(in.Body, instance)
			c.numberBarriers(in.Else, instance)
		}
	}
}
