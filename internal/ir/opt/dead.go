package opt

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// removeDead removes the instructions, results and parameters that no effect
// depends on. It assumes SSA. Loops stay, as one that never ends must not seem
// to. Unused plain loads go, with their faults, except for the checker.
//
//	v1 = loop L1 v2 = 0, v3 = 0 {           v1 = loop L1 v2 = 0 {
//	  v4 = add v3, v2                =>       ...
//	  ...                                     repeat L1 v5
//	  repeat L1 v5, v4                      }
//	}
func removeDead(e *editor) {
	d := sweeper{editor: e, live: make([]bool, e.F.NumValues()), position: newTable[int32](e.F)}
	d.nodes = []*node{{live: true}}
	d.scan(e.F.Body, 0)
	for len(d.values)+len(d.constructs) > 0 {
		d.propagate()
	}
	e.F.Body = d.sweep(e.F.Body)
}

type sweeper struct {
	*editor
	live     []bool
	position table[int32] // of a construct's value among its results or parameters
	nodes    []*node      // by the Imm of each construct; the first is the function

	// What is live, but has not passed that on.
	values     []ir.Value
	constructs []uint64
}

// A node is a construct, with the edges into it.
type node struct {
	in      *ir.Instr
	live    bool
	owner   uint64
	needs   []uint64    // the other constructs that hold a terminator that targets it
	exits   []*ir.Instr // supply its results
	entries []*ir.Instr // supply its parameters
}

// hasEffect reports whether in must run even if its results are unused.
func (e *editor) hasEffect(in *ir.Instr) bool {
	switch op := in.Op; {
	case op.IsArithmetic(), op == ir.OpTaint, op == ir.OpBlock, op.IsTerminator():
		return false
	case op == ir.OpLoad:
		return in.Access.Observed() || in.Access.Flags&ir.Kept != 0 || e.target == Checker
	case op == ir.OpIf, op.IsSubgroup() && op != ir.OpSubgroupBarrier:
		return e.target == Checker
	}
	return true
}

func (d *sweeper) scan(body []*ir.Instr, owner uint64) {
	for _, in := range body {
		switch {
		case in.Op.IsConstruct():
			in.Imm = uint64(len(d.nodes))
			d.nodes = append(d.nodes, &node{in: in, owner: owner})
			if in.Op == ir.OpLoop {
				d.nodes[in.Imm].entries = []*ir.Instr{in}
			}
			for _, values := range [][]ir.Value{in.Results, in.Params} {
				for i, v := range values {
					d.position[v] = int32(i)
				}
			}
			if d.hasEffect(in) {
				d.markConstruct(in.Imm)
			}
			d.scan(in.Body, in.Imm)
			d.scan(in.Else, in.Imm)
		case in.Op.IsTerminator():
			target := d.nodes[in.Target.Imm]
			if in.Op == ir.OpExit {
				target.exits = append(target.exits, in)
			} else {
				target.entries = append(target.entries, in)
			}
			if in.Target.Imm != owner {
				target.needs = append(target.needs, owner)
			}
		case d.hasEffect(in):
			d.markConstruct(owner)
			d.mark(in.Args...)
		}
	}
}

func (d *sweeper) mark(values ...ir.Value) {
	for _, v := range values {
		if !d.live[v] {
			d.live[v], d.values = true, append(d.values, v)
		}
	}
}

func (d *sweeper) markConstruct(id uint64) {
	if !d.nodes[id].live {
		d.nodes[id].live, d.constructs = true, append(d.constructs, id)
	}
}

// propagate marks what one live construct or value needs.
func (d *sweeper) propagate() {
	if top := len(d.constructs) - 1; top >= 0 {
		n := d.nodes[d.constructs[top]]
		d.constructs = d.constructs[:top]
		d.markConstruct(n.owner)
		for _, id := range n.needs {
			d.markConstruct(id)
		}
		if n.in.Op == ir.OpIf {
			d.mark(n.in.Args[0])
		}
		return
	}
	v := d.values[len(d.values)-1]
	d.values = d.values[:len(d.values)-1]
	def := d.F.Def(v)
	if !def.Op.IsConstruct() {
		d.mark(def.Args...)
		return
	}
	d.markConstruct(def.Imm)
	edges, i := d.nodes[def.Imm].exits, int(d.position[v])
	if i < len(def.Params) && def.Params[i] == v {
		edges = d.nodes[def.Imm].entries
	}
	for _, edge := range edges {
		d.mark(edge.Args[i])
	}
}

func (d *sweeper) sweep(body []*ir.Instr) []*ir.Instr {
	return slices.DeleteFunc(body, func(in *ir.Instr) bool {
		if !in.Op.IsConstruct() {
			used := slices.ContainsFunc(in.Results, func(v ir.Value) bool { return d.live[v] })
			return !used && !in.Op.IsTerminator() && !d.hasEffect(in)
		}
		n := d.nodes[in.Imm]
		if n.live {
			in.Results = prune(in.Results, n.exits, func(i int) bool { return !d.live[in.Results[i]] })
			in.Params = prune(in.Params, n.entries, func(i int) bool { return !d.live[in.Params[i]] })
			in.Body, in.Else = d.sweep(in.Body), d.sweep(in.Else)
		}
		return !n.live
	})
}
