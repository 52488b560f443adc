package lower

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// Edge is one way out of a conditional branch or a switch. All the inlined copies of
// a function share it. The edges that were taken tell which blocks ran.
type Edge struct {
	From int      // the place of the branch
	To   spirv.ID // a label
}

// markEdges comes before the end of a block. For each of its edges it emits an OpCheck
// of the kind ir.Trap, whose value is the edge's index in Result.Edges.
func (l *lowerer) markEdges(end *spirv.Instruction) {
	if !l.options.Edges || end.Op != spirv.OpBranchConditional && end.Op != spirv.OpSwitch {
		return
	}
	r := l.result
	if r.Taken == 0 {
		r.Taken, l.firstEdges = l.addRegion(ir.Region{Name: EdgeTaken}, nil), map[int]int{}
	}
	labels, taken := l.ways(end)
	first, known := l.firstEdges[l.place]
	if !known {
		first, l.firstEdges[l.place] = len(r.Edges), len(r.Edges)
		for _, label := range labels {
			r.Edges = append(r.Edges, Edge{l.place, label})
		}
		l.f.Regions[r.Taken].Size = uint32(4 * len(r.Edges))
	}
	for i, label := range labels {
		if !l.is(taken[label], 0) {
			l.b.Emit(ir.OpCheck, l.checkID(ir.Trap, EdgeTaken), taken[label], l.b.U32(uint32(first+i)))
		}
	}
}

// EdgeTaken is the message of the checks that mark edges, and the name of the region
// Result.Taken. No SPIR-V name has a zero byte.
const EdgeTaken = "edge taken\x00"

// ways returns the distinct targets of a branch, and for each the Bool that holds where it is taken.
func (l *lowerer) ways(end *spirv.Instruction) (labels []spirv.ID, taken map[spirv.ID]ir.Value) {
	taken = map[spirv.ID]ir.Value{}
	add := func(label spirv.ID, cond ir.Value) {
		if taken[label] == 0 {
			labels, taken[label] = append(labels, label), l.b.Bool(false)
		}
		taken[label] = l.or(taken[label], cond)
	}
	selector := l.operand(end, 0)
	if end.Op == spirv.OpBranchConditional {
		add(end.ID(1), selector.parts[0])
		add(end.ID(2), l.b.Not(selector.parts[0]))
		return labels, taken
	}
	words, matched := l.ix.LiteralWords(end.ID(0)), l.b.Bool(false)
	for pair := range slices.Chunk(end.Operands[2:], words+1) {
		equal := l.b.Op(ir.OpEq, selector.parts[0], l.bits(selector.typ, spirv.DecodeNumber(pair[:words])))
		add(spirv.ID(pair[words]), equal)
		matched = l.or(matched, equal)
	}
	add(end.ID(1), l.b.Not(matched))
	return labels, taken
}
