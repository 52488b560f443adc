package validate

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/spirv"
)

// This file has the rules of structured control flow (specification 2.11).
//
// The specification defines each construct as a set of blocks, by dominance in
// the graph that also has an edge from each header to its merge block and
// continue target. Listing those sets is quadratic in the depth of nesting.
// Instead one walk down the dominator tree gives each block its innermost
// construct, and then each branch is checked against the few places that the
// construct allows.

type constructKind uint8

const (
	functionBody constructKind = iota
	selection
	switchBody
	switchCase
	loopBody
	continuing
)

// construct is a node of a function's tree of constructs. Its links are indices
// in nesting.constructs, where 0, the function's body, also stands for none.
type construct struct {
	kind         constructKind
	header       int32 // for a case or a continue construct, that of its switch or loop
	merge, next  int32 // the header's merge block and continue target
	loop, choice int32 // the innermost loop or continue construct, and the innermost switch inside that
	depth        int32
	inContinue   bool  // it is, or is inside, a continue construct
	exit         int32 // the case that a case falls into, or the block that a continue construct loops from
}

type nesting struct {
	structural graph
	dominance  dominators
	constructs []construct
	// By block: the header that names it as its merge block or continue target;
	// the switch that has it as a case; the construct that it lies in, and the
	// one that its branch leaves from, which differ for a header.
	mergeOf, continueOf, caseOf, outer, inner []int32
}

func (f *flow) checkStructure() {
	n, before := len(f.blocks), len(f.errors)
	f.mergeOf, f.continueOf, f.caseOf = f.filled(n, noBlock), f.filled(n, noBlock), f.filled(n, noBlock)
	f.outer, f.inner = f.ints(n), f.ints(n)
	f.connect(&f.structural, true)
	predecessors := f.structural.reversed(&f.scratch)
	f.dominance = newDominators(&f.structural, &predecessors, &f.scratch)
	for b := range int32(n) {
		f.declareTargets(b)
	}
	if f.strict && len(f.dominance.order) < n {
		f.checkDeadCycles(&predecessors)
	}
	if len(f.errors) > before {
		return
	}
	f.constructs = append(slices.Grow(f.constructs[:0], n), construct{merge: noBlock, next: noBlock})
	for _, b := range f.dominance.order {
		if f.nest(b); f.halted {
			return
		}
	}
	for _, b := range f.dominance.order {
		f.checkBranch(b)
	}
	for _, b := range f.dominance.order {
		if f.isLoop(b) {
			f.checkLoop(b)
		} else if f.isSwitch(b) && f.blocks[b].Merge() != nil {
			f.checkFallThrough(b)
		}
	}
}

// declareTargets records and checks the blocks that a header names.
func (f *flow) declareTargets(b int32) {
	inst := f.blocks[b].Merge()
	if inst == nil {
		return
	}
	f.visit(f.blocks[b].Start + len(f.blocks[b].Body) - 2)
	merge, live := f.index(inst.ID(0)), f.dominance.reaches(b)
	if other := f.mergeOf[merge]; other != noBlock {
		f.errorf("%v is already the merge block of %v", inst.ID(0), f.label(other))
	}
	f.mergeOf[merge] = b
	if live && f.dominance.idom[merge] != b {
		f.errorf("the header %v does not strictly dominate its merge block %v", f.label(b), inst.ID(0))
	}
	if inst.Op == spirv.OpLoopMerge {
		switch next := f.index(inst.ID(1)); {
		case next == merge:
			f.errorf("the merge block and the continue target must differ")
		case !live || next == b:
		case f.dominance.idom[next] != b:
			f.errorf("the continue target %v can be reached from outside the loop", inst.ID(1))
		default:
			f.continueOf[next] = b
		}
	} else if live && f.isSwitch(b) {
		for _, target := range f.successors.from(b) {
			if f.dominance.idom[target] != b {
				f.errorf("the switch %v does not dominate its case %v", f.label(b), f.label(target))
			} else if target != merge {
				f.caseOf[target] = b
			}
		}
	}
}

// checkDeadCycles checks that even in code that is never reached, only loops repeat.
func (f *flow) checkDeadCycles(predecessors *graph) {
	n := int32(len(f.blocks))
	all := newSearch(int(n), &f.scratch)
	for b := range n {
		if b == 0 || len(predecessors.from(b)) == 0 {
			all.explore(&f.structural, b)
		}
	}
	for b := range n {
		all.explore(&f.structural, b)
		for _, to := range f.successors.from(b) {
			if !f.dominance.reaches(b) && all.retreats(b, to) && !f.isLoop(to) {
				f.visitTerminator(b)
				f.errorf("it branches back to %v, which is not a loop header", f.label(to))
			}
		}
	}
}

// nest finds the constructs of block b, given those of its dominator.
func (f *flow) nest(b int32) {
	var in int32
	switch idom := f.dominance.idom[b]; {
	case b == 0:
	case f.mergeOf[b] == idom:
		in = f.outer[idom]
	case f.continueOf[b] == idom:
		in = f.open(continuing, idom, f.outer[idom])
	case f.caseOf[b] == idom:
		in = f.open(switchCase, idom, f.inner[idom])
	default:
		in = f.inner[idom]
	}
	f.outer[b], f.inner[b] = in, in
	if merge := f.blocks[b].Merge(); merge != nil {
		kind := pick(f.isSwitch(b), switchBody, selection)
		if merge.Op == spirv.OpLoopMerge {
			kind = pick(merge.ID(1) == f.label(b), continuing, loopBody)
		}
		f.inner[b] = f.open(kind, b, in)
		if depth := int(f.constructs[f.inner[b]].depth); depth > limits.ControlNesting {
			f.visitLabel(b)
			f.limit("the nesting of control flow", depth, limits.ControlNesting)
		}
	}
}

func (f *flow) open(kind constructKind, header, parent int32) int32 {
	self, merge := int32(len(f.constructs)), f.blocks[header].Merge()
	c := f.constructs[parent]
	c.kind, c.header, c.merge, c.next, c.exit = kind, header, f.index(merge.ID(0)), noBlock, noBlock
	switch kind {
	case loopBody, continuing:
		c.loop, c.choice, c.next = self, 0, f.index(merge.ID(1))
		c.inContinue = c.inContinue || kind == continuing
	case switchBody:
		c.choice = self
	}
	if kind != switchCase {
		c.depth++
	}
	f.constructs = append(f.constructs, c)
	return self
}

func (f *flow) checkBranch(b int32) {
	f.visitTerminator(b)
	targets, c := f.successors.from(b), &f.constructs[f.inner[b]]
	onward := 0 // the targets that stay in the construct
	for _, to := range targets {
		switch {
		case f.dominance.retreats(b, to):
			f.checkBackEdge(b, to, c)
		case f.leaves(c, to) || c.kind == switchBody && c.header == b:
		case c.kind == switchCase && f.caseOf[to] == c.header:
			if c.exit != noBlock && c.exit != to {
				f.errorf("a case can fall through to only one other")
			}
			c.exit = to
		case f.outer[to] == f.inner[b]:
			onward++
		default:
			f.errorf("the branch to %v is not structured: it enters a construct other than at its header, "+
				"or leaves one other than by its merge block, a break or a continue", f.label(to))
		}
	}
	isHeader := c.header == b && (c.kind == selection || c.kind == switchBody)
	switch {
	case len(targets) == 0 && c.inContinue:
		f.errorf("a continue construct can be left only by its back-edge block")
	case isHeader:
	case f.op == spirv.OpSwitch, onward == 2 && targets[0] != targets[1]:
		f.errorf("it needs an OpSelectionMerge before it")
	}
}

// leaves reports whether a branch from c to a block is a structured exit.
func (f *flow) leaves(c *construct, to int32) bool {
	loop := &f.constructs[c.loop]
	return to == c.merge || to == f.constructs[c.choice].merge || loop.kind == loopBody && (to == loop.merge || to == loop.next)
}

func (f *flow) checkBackEdge(b, to int32, c *construct) {
	switch {
	case !f.isLoop(to):
		f.errorf("it branches back to %v, which is not a loop header", f.label(to))
	case c.kind != continuing || c.header != to:
		f.errorf("it branches back to the header %v from outside the loop's continue construct, or from a construct inside it", f.label(to))
	case c.exit != noBlock && c.exit != b:
		f.errorf("the loop %v already has a back edge, from %v", f.label(to), f.label(c.exit))
	case f.isSwitch(b) || slices.ContainsFunc(f.successors.from(b), func(other int32) bool { return other != to && other != c.merge }):
		f.errorf("a back-edge block can branch only to its loop's header and merge block")
	default:
		c.exit = b
	}
}

// checkLoop checks that a loop has a back edge, and that nothing else leaves its continue construct.
func (f *flow) checkLoop(header int32) {
	c := &f.constructs[f.inner[header]]
	if c.kind == loopBody {
		c = &f.constructs[f.outer[c.next]]
	}
	if c.exit == noBlock || c.next == header && c.exit != header {
		f.visitLabel(header)
		f.errorf("the loop needs exactly one back edge, from the end of its continue construct")
		return
	}
	for _, b := range f.predecessors.from(c.merge) {
		if b != c.exit && f.dominance.reaches(b) && &f.constructs[f.inner[b]] == c {
			f.visitTerminator(b)
			f.errorf("a continue construct can be left only by its back-edge block")
		}
	}
}

// checkFallThrough checks that a case falls only into the one listed next. The
// default, unless it is also listed, can come anywhere between two.
func (f *flow) checkFallThrough(header int32) {
	f.visitTerminator(header)
	targets := f.successors.from(header)
	fallsInto := func(b int32) int32 {
		if f.caseOf[b] != header {
			return noBlock
		}
		return f.constructs[f.outer[b]].exit
	}
	otherwise, cases := targets[0], targets[1:]
	unlisted := !slices.Contains(cases, otherwise)
	var entered map[int32]int32
	for i, b := range targets {
		into := fallsInto(b)
		if into == noBlock {
			continue
		}
		if entered == nil {
			entered = map[int32]int32{}
		}
		if other, found := entered[into]; found && other != b {
			f.errorf("both %v and %v fall through to %v", f.label(other), f.label(b), f.label(into))
		}
		entered[into] = b
		if into == otherwise && unlisted {
			into = fallsInto(otherwise)
		}
		if i > 0 && into != noBlock && (i == len(cases) || cases[i] != b && cases[i] != into) {
			f.errorf("%v falls through to %v, so it must be listed directly before it", f.label(b), f.label(into))
		}
	}
}
