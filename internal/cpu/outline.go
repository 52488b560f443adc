package cpu

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/spirv"
)

// Point is something in a shader that can run. The public CoveragePoint describes it.
type Point struct {
	Kind             string
	File             string
	Line, Index, Way int
	Ran              bool
}

// The kinds of Point.
const (
	Statement = "statement"
	Branch    = "branch"
	Barrier   = "barrier"
)

// outline is the blocks that an entry point can reach, with their points.
type outline struct {
	ix     *spirv.Index
	entry  spirv.ID                   // the first block
	edges  map[lower.Edge]int         // as lower.Result.Edges
	blocks map[spirv.ID]*blockOutline // by label
	order  []spirv.ID
}

type blockOutline struct {
	points  []Point    // other than its branch's
	follows []spirv.ID // the blocks that run if it does: what it calls, and where it surely goes
	ways    []way
}

type way struct {
	lower.Edge
	point *Point // nil if the branch has no line
}

func newOutline(ix *spirv.Index, entry spirv.ID, edges []lower.Edge) *outline {
	o := &outline{ix: ix, entry: ix.Function(entry).Blocks[0].Label, edges: map[lower.Edge]int{}, blocks: map[spirv.ID]*blockOutline{}}
	for i, e := range edges {
		o.edges[e] = i
	}
	hasLines := false
	for place := ix.Functions[0].Start; place < len(ix.Module.Instructions) && !hasLines; place++ {
		hasLines = ix.Position(place).Line != 0
	}
	// Every function is counted, so that entry points agree on the points that they share.
	counts := map[Point]int{}
	pointAt := func(kind string, place int) (p Point, ok bool) {
		at := ix.Position(place)
		if p = (Point{Kind: kind, File: cmp.Or(at.File, ix.Module.File), Line: at.Line, Index: place}); hasLines {
			p.Index = 0
			counts[p]++
			p.Index = counts[p] - 1
		}
		return p, !hasLines || at.Line != 0
	}
	for _, f := range ix.Functions {
		for i := range f.Blocks {
			o.blocks[f.Blocks[i].Label] = o.describe(&f.Blocks[i], pointAt)
			o.order = append(o.order, f.Blocks[i].Label)
		}
	}
	reachable := o.reach(func(way) bool { return true })
	for label := range o.blocks {
		if !reachable[label] {
			delete(o.blocks, label)
		}
	}
	return o
}

func (o *outline) describe(block *spirv.Block, pointAt func(kind string, place int) (Point, bool)) *blockOutline {
	ix, b := o.ix, new(blockOutline)
	add := func(kind string, place int) {
		if p, ok := pointAt(kind, place); ok {
			b.points = append(b.points, p)
		}
	}
	var previous spirv.Position
	for i := range block.Body {
		in, place := &block.Body[i], block.Start+i
		switch in.Op {
		case spirv.OpLine, spirv.OpNoLine, spirv.OpNop, spirv.OpVariable, spirv.OpPhi, spirv.OpSelectionMerge, spirv.OpLoopMerge, spirv.OpUnreachable:
			continue
		case spirv.OpExtInst:
			if set, _ := ix.ExtInst(in); set != spirv.SetGLSL && set != spirv.SetDebugPrintf {
				continue
			}
		case spirv.OpFunctionCall:
			if callee := ix.Function(in.ID(0)); len(callee.Blocks) > 0 {
				b.follows = append(b.follows, callee.Blocks[0].Label)
			}
		case spirv.OpControlBarrier:
			add(Barrier, place)
		}
		if at := ix.Position(place); at.Line == 0 || at.Line != previous.Line || at.File != previous.File {
			add(Statement, place)
			previous = at
		}
	}

	end, last := block.Terminator(), block.Start+len(block.Body)-1
	targets := ix.AppendSuccessors(nil, end)
	if len(targets) <= 1 {
		b.follows = append(b.follows, targets...)
		return b
	}
	p, ok := pointAt(Branch, last)
	literal, isLiteral := ix.Constant(end.ID(0))
	if isLiteral && end.Op == spirv.OpBranchConditional {
		b.follows = append(b.follows, end.ID(2-int(literal)))
		return b
	}
	seen := map[spirv.ID]bool{}
	for _, to := range targets {
		if w := (way{Edge: lower.Edge{From: last, To: to}}); !seen[to] {
			if p.Way = len(b.ways); ok {
				w.point = new(p)
			}
			b.ways, seen[to] = append(b.ways, w), true
		}
	}
	return b
}

// reach returns the blocks that run if some ways are taken.
func (o *outline) reach(takes func(way) bool) map[spirv.ID]bool {
	reached := map[spirv.ID]bool{}
	for work := []spirv.ID{o.entry}; len(work) > 0; work = work[1:] {
		if b := o.blocks[work[0]]; !reached[work[0]] {
			reached[work[0]], work = true, append(work, b.follows...)
			for _, w := range b.ways {
				if takes(w) {
					work = append(work, w.To)
				}
			}
		}
	}
	return reached
}

// points returns them all, given which edges were taken. If that is nil, nothing has run.
func (o *outline) points(taken func(edge int) bool) (all []Point) {
	takes := func(w way) bool {
		edge, lowered := o.edges[w.Edge]
		return lowered && taken != nil && taken(edge)
	}
	ran := o.reach(takes)
	for _, label := range o.order {
		b := o.blocks[label]
		if b == nil {
			continue
		}
		for _, p := range b.points {
			p.Ran = ran[label] && taken != nil
			all = append(all, p)
		}
		for _, w := range b.ways {
			if w.point != nil {
				all = append(all, *w.point)
				all[len(all)-1].Ran = takes(w)
			}
		}
	}
	return all
}
