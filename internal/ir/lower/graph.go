package lower

import (
	"slices"
	"sort"

	"github.com/lockstep/lockstep/spirv"
)

// graph is what the inlined copies of a function share. Blocks are known by their index.
type graph struct {
	size    int // in instructions, with its calls inlined; -1 while that is being found
	returns int // its OpReturnValues

	moves [][]move // by the block that an edge leaves, in the order of those that it enters
	// joins ranks, from 1 and in topological order, the blocks where paths meet
	// although no merge instruction says so. It is nil if there are none, as is usual.
	joins []int
}

// move is the value that one phi takes on one edge.
type move struct {
	to    int
	phi   int // its place
	value spirv.ID
}

func newGraph(ix *spirv.Index, f *spirv.Function) (g graph) {
	for to := range f.Blocks {
		block := &f.Blocks[to]
		for k := range block.Body {
			switch in := &block.Body[k]; in.Op {
			case spirv.OpReturnValue:
				g.returns++
			case spirv.OpPhi:
				if g.moves == nil {
					g.moves = make([][]move, len(f.Blocks))
				}
				for i := 0; i < len(in.Operands); i += 2 {
					from := ix.BlockIndex(in.ID(i + 1))
					g.moves[from] = append(g.moves[from], move{to, block.Start + k, in.ID(i)})
				}
			}
		}
	}
	g.joins = findJoins(ix, f)
	return g
}

func (g *graph) movesOn(from, to int) []move {
	if g.moves == nil {
		return nil
	}
	all := g.moves[from]
	all = all[sort.Search(len(all), func(i int) bool { return all[i].to >= to }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].to > to })]
}

func findJoins(ix *spirv.Index, f *spirv.Function) []int {
	const declared = -1 << 30
	entries := make([]int, len(f.Blocks)) // forward edges; negative where a construct receives them
	var labels []spirv.ID
	for i := range f.Blocks {
		end := f.Blocks[i].Terminator()
		labels = slices.Compact(ix.AppendSuccessors(labels[:0], end))
		for _, label := range labels {
			if entries[ix.BlockIndex(label)]++; end.Op == spirv.OpSwitch {
				entries[ix.BlockIndex(label)] = declared
			}
		}
		if merge := f.Blocks[i].Merge(); merge != nil {
			if entries[ix.BlockIndex(merge.ID(0))] = declared; merge.Op == spirv.OpLoopMerge {
				if entries[i]--; merge.ID(1) != f.Blocks[i].Label {
					entries[ix.BlockIndex(merge.ID(1))] = declared
				}
			}
		}
	}
	if slices.Max(entries) < 2 {
		return nil
	}
	ranks, seen, next := make([]int, len(f.Blocks)), make([]bool, len(f.Blocks)), len(f.Blocks)
	var visit func(i int)
	visit = func(i int) {
		seen[i] = true
		for _, label := range ix.AppendSuccessors(nil, f.Blocks[i].Terminator()) {
			if k := ix.BlockIndex(label); !seen[k] {
				visit(k)
			}
		}
		if entries[i] >= 2 {
			ranks[i] = next
			next--
		}
	}
	visit(0)
	return ranks
}
