package validate

import (
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// flow checks the control flow of one function after another, reusing its memory.
type flow struct {
	*validator
	scratch
	blocks       []spirv.Block
	labels       []spirv.ID
	parents      []int32 // the current block's predecessors, each once
	successors   graph
	predecessors graph
	tree         dominators
	nesting
}

func (v *validator) checkControlFlow() {
	f := flow{validator: v}
	for i := range v.x.Functions {
		if f.blocks = v.x.Functions[i].Blocks; len(f.blocks) == 0 {
			continue
		}
		f.reset()
		f.connect(&f.successors, false)
		f.predecessors = f.successors.reversed(&f.scratch)
		f.tree = newDominators(&f.successors, &f.predecessors, &f.scratch)
		f.checkDefinitions()
		if v.has(spirv.CapabilityShader) {
			f.checkStructure()
		}
		v.summaries[i].irregular = f.irregularJoin()
	}
}

// connect fills g with the function's branches, and if structural, the edges
// from each header to its merge block and continue target.
func (f *flow) connect(g *graph, structural bool) {
	g.starts, g.edges = f.ints(len(f.blocks)+1), slices.Grow(g.edges[:0], 2*len(f.blocks))
	for b := range f.blocks {
		f.labels = f.x.AppendSuccessors(f.labels[:0], f.blocks[b].Terminator())
		if merge := f.blocks[b].Merge(); structural && merge != nil {
			if f.labels = append(f.labels, merge.ID(0)); merge.Op == spirv.OpLoopMerge {
				f.labels = append(f.labels, merge.ID(1))
			}
		}
		for _, label := range f.labels {
			g.edges = append(g.edges, f.index(label))
		}
		g.starts[b+1] = int32(len(g.edges))
	}
}

func (f *flow) index(label spirv.ID) int32 { return int32(f.x.BlockIndex(label)) }
func (f *flow) label(b int32) spirv.ID     { return f.blocks[b].Label }

func (f *flow) visitLabel(b int32)      { f.visit(f.blocks[b].Start - 1) }
func (f *flow) visitTerminator(b int32) { f.visit(f.blocks[b].Start + len(f.blocks[b].Body) - 1) }

func (f *flow) checkDefinitions() {
	for _, p := range f.predecessors.from(0) {
		f.visitTerminator(p)
		f.errorf("it branches to the function's first block")
	}
	// marks holds, for each block, the last place at which it was seen as a parent.
	marks := f.ints(len(f.blocks))
	for i := range f.blocks {
		b, block := int32(i), &f.blocks[i]
		if f.tree.idom[b] > b {
			f.visitLabel(b)
			f.errorf("the block comes before %v, which dominates it", f.label(f.tree.idom[b]))
		}
		f.parents = slices.Compact(append(f.parents[:0], f.predecessors.from(b)...))
		for place := block.Start; place < block.Start+len(block.Body) && !f.full(); place++ {
			if f.all[place].Op == spirv.OpPhi {
				f.checkParents(place, marks)
			} else if f.tree.reaches(b) && (f.strict || f.nodes[place].flags&isNonSemantic == 0) {
				for _, def := range f.operandsOf(place) {
					f.checkDominance(def, place, b)
				}
			}
		}
	}
}

// checkDominance checks that the definition at def is available throughout block b, for a use at place.
func (f *flow) checkDominance(def int32, place int, b int32) {
	n := &f.nodes[def]
	if n.flags&isValue != 0 && n.block != 0 && n.function == f.nodes[place].function && !f.tree.dominates(n.block-1, b) {
		f.visit(place)
		f.errorf("%v is defined in block %v, which does not dominate block %v", f.all[def].Result, f.label(n.block-1), f.label(b))
	}
}

// checkParents checks that a phi has one value for each predecessor of its block.
func (f *flow) checkParents(place int, marks []int32) {
	f.visit(place)
	expected, missing := int32(place), len(f.parents)
	for _, p := range f.parents {
		marks[p] = expected
	}
	operands := f.operandsOf(place)
	for i := 0; i < len(operands); i += 2 {
		parent := f.index(f.id(i + 1))
		if marks[parent] != expected {
			f.errorf("%v does not branch to this block, or is listed twice", f.label(parent))
			return
		}
		marks[parent] = 0
		missing--
		if f.tree.reaches(parent) {
			f.checkDominance(operands[i], place, parent)
		}
	}
	if missing > 0 {
		f.errorf("it has no value for %d of the blocks that branch here", missing)
	}
}

// irregularJoin returns the place of a branch or label that maximal
// reconvergence forbids, or zero: a conditional branch with one target, or a
// block with several predecessors that no construct declares.
func (f *flow) irregularJoin() int32 {
	if !f.strict || !f.has(spirv.CapabilityShader) {
		return 0
	}
	for i := range f.blocks {
		b, block := int32(i), &f.blocks[i]
		if t := block.Terminator(); t.Op == spirv.OpBranchConditional && t.Operands[1] == t.Operands[2] {
			return int32(block.Start + len(block.Body) - 1)
		}
		from := f.predecessors.from(b) // sorted
		if len(from) < 2 || from[0] == from[len(from)-1] || f.mergeOf[b] != noBlock || f.continueOf[b] != noBlock || f.isLoop(b) {
			continue
		}
		if !slices.ContainsFunc(from, f.isSwitch) {
			return int32(block.Start - 1)
		}
	}
	return 0
}

func (f *flow) isLoop(b int32) bool {
	merge := f.blocks[b].Merge()
	return merge != nil && merge.Op == spirv.OpLoopMerge
}

func (f *flow) isSwitch(b int32) bool { return f.blocks[b].Terminator().Op == spirv.OpSwitch }
