package instrument

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// Idle lanes often branch on unset data, and then store nothing. So the poison of a
// condition is followed by control dependence. The code that depends on a branch runs
// up to its join: the end of the innermost construct that all its paths leave together.
//
// If any of that code has an effect outside the invocation, the branch raises an alarm,
// whichever way it goes. If none has, the poison passes at the join to all that the code
// could have assigned on any path. That covers what the replay finds, which knows
// the paths that an invocation could really take.

// choices is the branches that only decide an invocation's own values.
type choices struct {
	// joins has the construct at whose end the paths of each such If meet. That may be the If itself.
	joins map[*ir.Instr]*ir.Instr
	// assigned is by those constructs.
	assigned map[*ir.Instr]*assigned
	// poisonable is as the result of Poisonable, with what these branches decide.
	poisonable map[ir.Value]bool
}

// assigned is what the branches of one join decide.
type assigned struct {
	results []ir.Value
	words   []word
	arrays  []ir.RegionID // Private regions that are written at addresses which are computed within the join
}

// word is one of a Private region, or is past its end. Its address is known before the join begins.
type word struct {
	region        ir.RegionID
	index, offset ir.Value
	stride, disp  uint32
}

// findChoices returns those of f.
func findChoices(f *ir.Func) choices {
	t := controlTree{f: f, nodes: make(map[*ir.Instr]*controlNode)}
	t.body(f.Body, nil)
	dependents, decides := make(map[*ir.Instr]dependent), make(graph)
	for _, in := range t.order {
		if in.Op.IsAccess() {
			decides.addLookup(in)
		}
		if in.Op != ir.OpIf {
			continue
		}
		if d, isPure := t.dependentOn(in); isPure {
			// By way of a node for the join, numbered apart from the values.
			join := ir.Value(-1 - t.nodes[d.join].start)
			dependents[in], decides[in.Args[0]], decides[join] = d, append(decides[in.Args[0]], join), slices.Clip(d.join.Results)
		}
	}
	c := choices{make(map[*ir.Instr]*ir.Instr), make(map[*ir.Instr]*assigned), decides.poisonable(f, MakesPoison)}
	merged := make(map[*ir.Instr]dependent)
	for in, d := range dependents {
		if c.poisonable[in.Args[0]] {
			if other, known := merged[d.join]; known {
				d.start, d.end = min(d.start, other.start), max(d.end, other.end)
			}
			c.joins[in], merged[d.join] = d.join, d
		}
	}
	for join, d := range merged {
		c.assigned[join] = t.assignedBy(d)
	}
	return c
}

// controlTree has the instructions of a function in program order.
type controlTree struct {
	f     *ir.Func
	order []*ir.Instr
	nodes map[*ir.Instr]*controlNode
}

type controlNode struct {
	parent              *ir.Instr
	depth               int // from 1
	start, end, bodyEnd int // in the order: of the instruction, and of the body that it is in
	// leaves is the least depth of a construct that the instruction leaves, and
	// restLeaves that of the rest of its body. An effect counts as leaving the function.
	leaves, restLeaves int
}

func (t *controlTree) body(body []*ir.Instr, parent *ir.Instr) (leaves int) {
	depth := 1
	if parent != nil {
		depth += t.nodes[parent].depth
	}
	for _, in := range body {
		n := &controlNode{parent: parent, depth: depth, start: len(t.order), leaves: depth}
		t.nodes[in], t.order = n, append(t.order, in)
		switch {
		case in.Op.IsConstruct():
			n.leaves = min(depth, t.body(in.Body, in), t.body(in.Else, in))
		case in.Op.IsTerminator():
			n.leaves = t.nodes[in.Target].depth
		case HasEffect(in):
			n.leaves = 0
		}
		n.end = len(t.order)
	}
	leaves = depth
	for _, in := range slices.Backward(body) {
		n := t.nodes[in]
		n.bodyEnd, n.restLeaves, leaves = len(t.order), leaves, min(leaves, n.leaves)
	}
	return leaves
}

// HasEffect reports whether another invocation could tell that in has run.
func HasEffect(in *ir.Instr) bool {
	switch op := in.Op; {
	case op == ir.OpLoad:
		return in.Access.Flags&ir.Atomic != 0
	case op == ir.OpStore:
		return in.Access.Space != ir.Private
	default:
		return !op.IsArithmetic() && op != ir.OpTaint && op != ir.OpCheck && op != ir.OpReset
	}
}

// dependent is a stretch of the order that holds all which depends on a branch. It may
// also hold the other arm of an If around that.
type dependent struct {
	join       *ir.Instr
	start, end int
}

// dependentOn widens the stretch until nothing in it leaves, and reports whether it has no effect.
func (t *controlTree) dependentOn(branch *ir.Instr) (d dependent, isPure bool) {
	n := t.nodes[branch]
	d, leaves := dependent{branch, n.start, n.end}, n.leaves
	for ; 0 < leaves && leaves < n.depth; n = t.nodes[n.parent] {
		d.join, d.end, leaves = n.parent, n.bodyEnd, min(leaves, n.restLeaves)
		if loop := t.nodes[n.parent]; n.parent.Op == ir.OpLoop { // all of which may run again
			d.start, leaves = loop.start, min(leaves, loop.leaves)
		}
	}
	return d, leaves > 0
}

func (t *controlTree) assignedBy(d dependent) *assigned {
	var a assigned
	var first *ir.Instr // to leave the join
	differs, words := make([]bool, len(d.join.Results)), make(map[word]bool)
	for _, in := range t.order[d.start:d.end] {
		switch {
		case in.Op == ir.OpExit && in.Target == d.join:
			if first == nil {
				first = in
			}
			for i, v := range in.Args {
				def := t.nodes[t.f.Def(v)] // which a leaf lacks
				differs[i] = differs[i] || v != first.Args[i] || def != nil && def.start >= d.start
			}
		case in.Op == ir.OpReset:
			a.arrays = append(a.arrays, ir.RegionID(in.Imm))
		case in.Op == ir.OpStore && in.Access.Space == ir.Private:
			id, _ := t.f.Constant(in.Args[ir.ArgRegion])
			index, offset := in.Args[ir.ArgIndex], in.Args[ir.ArgOffset]
			if !t.precedes(index, d.join) || !t.precedes(offset, d.join) {
				a.arrays = append(a.arrays, ir.RegionID(id))
				continue
			}
			for k := range uint32(in.Elements()) {
				if w := (word{ir.RegionID(id), index, offset, in.Access.Stride, in.Access.Disp + 4*k}); !words[w] {
					words[w], a.words = true, append(a.words, w)
				}
			}
		}
	}
	for i, v := range d.join.Results {
		if differs[i] {
			a.results = append(a.results, v)
		}
	}
	slices.Sort(a.arrays)
	a.arrays = slices.Compact(a.arrays)
	return &a
}

// precedes reports whether a value that is used within a construct is defined before that.
func (t *controlTree) precedes(v ir.Value, construct *ir.Instr) bool {
	def := t.nodes[t.f.Def(v)] // which a leaf lacks
	return def == nil || def.start < t.nodes[construct].start
}
