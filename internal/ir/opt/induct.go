package opt

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/uniformity"
)

// induct turns each varying loop parameter that advances by a uniform step into
// its first value plus a uniform counter, and does the same for a result that it
// becomes. A vectoriser then keeps the shape of the first value, and bounds can
// reason about all lanes. It assumes SSA.
//
//	v1 = loop L1 v2 = local.index {          v4 = loop L1 v5 = 0 {
//	  ... exit L1 v2                   =>      v2 = add local.index, v5
//	  v3 = add v2, 64                          ... exit L1 v5
//	  repeat L1 v3                             v3 = add v5, 64
//	}                                          repeat L1 v3
//	                                         }
//	                                         v1 = add local.index, v4
func induct(e *editor) {
	d := inductor{editor: e, repeats: make(map[*ir.Instr][]*ir.Instr), exits: make(map[*ir.Instr][]*ir.Instr)}
	promising := false
	ir.Walk(e.F.Body, func(in *ir.Instr) {
		switch {
		case in.Op == ir.OpRepeat:
			d.repeats[in.Target] = append(d.repeats[in.Target], in)
			for i, start := range in.Target.Args {
				promising = promising || e.F.Def(start).Op != ir.OpConst && e.stepOf(in, i) != 0
			}
		case in.Op == ir.OpExit && in.Target.Op == ir.OpLoop:
			d.exits[in.Target] = append(d.exits[in.Target], in)
		}
	})
	if promising {
		d.shapes, d.before = uniformity.Analyze(e.F, e.F.Invocations()), make(map[*ir.Instr][]*ir.Instr)
		e.F.Body = d.body(e.F.Body)
	}
}

type inductor struct {
	*editor
	shapes         *uniformity.Info
	repeats, exits map[*ir.Instr][]*ir.Instr // of each loop
	before         map[*ir.Instr][]*ir.Instr // what goes before a repeat
}

// stepOf returns what a repeat adds to parameter i of its loop, or zero.
func (e *editor) stepOf(repeat *ir.Instr, i int) ir.Value {
	switch a, b, _ := e.operands(repeat.Args[i], ir.OpAdd); repeat.Target.Params[i] {
	case a:
		return b
	case b:
		return a
	}
	return 0
}

func (d *inductor) body(body []*ir.Instr) []*ir.Instr {
	base := len(d.Body)
	for _, in := range body {
		d.Body = append(append(d.Body, d.before[in]...), in)
		var after []*ir.Instr
		if len(d.repeats[in]) == 1 {
			after = d.separate(in)
		}
		if in.Op.IsConstruct() {
			in.Body, in.Else = d.body(in.Body), d.body(in.Else)
		}
		d.Body = append(d.Body, after...)
	}
	return d.cut(base, body)
}

// separate edits a loop with one repeat, and returns what must follow it.
func (d *inductor) separate(loop *ir.Instr) (after []*ir.Instr) {
	var head []*ir.Instr
	repeat, exits := d.repeats[loop][0], d.exits[loop]
	d.Site = loop.Site
	// Each value keeps its name, so its uses need no change.
	redefine := func(v, start, counter ir.Value) *ir.Instr {
		sum := d.detached(ir.OpAdd, start, counter)
		sum.Results = d.Values(v)
		d.F.SetDef(v, sum)
		return sum
	}
	for i, param := range loop.Params {
		start, step := loop.Args[i], d.stepOf(repeat, i)
		if step == 0 || d.F.Type(param) != ir.B32 || d.shapes.Uniform(param) || !d.shapes.Uniform(step) {
			continue
		}
		counter := d.F.NewValue(ir.B32, loop)
		head = append(head, redefine(param, start, counter))
		loop.Params[i], loop.Args[i] = counter, d.U32(0)
		d.before[repeat] = append(d.before[repeat], d.Nested(func() { repeat.Args[i] = d.Op(ir.OpAdd, counter, step) })...)
		for k, result := range loop.Results {
			if d.shapes.Split(loop) || slices.ContainsFunc(exits, func(exit *ir.Instr) bool { return exit.Args[k] != param }) {
				continue
			}
			loop.Results[k] = d.F.NewValue(ir.B32, loop)
			after = append(after, redefine(result, start, loop.Results[k]))
			for _, exit := range exits {
				exit.Args[k] = counter
			}
		}
	}
	loop.Body = append(head, loop.Body...)
	return after
}
