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

// markEdges comes before the end of a block. Result.Taken has a bit for each of Result.Edges. For each
// word that holds some of the block's, this emits an OpCheck of the kind ir.Trap that always
// holds. Its values are the index of the word, the bit of the edge that is taken, and the bits of them all.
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
		l.f.Regions[r.Taken].Size = uint32(4 * ((len(r.Edges) + 31) / 32))
	}
	bit := func(i int) ir.Value { return l.b.U32(1 << ((first + i) % 32)) }
	for start, end := 0, 0; start < len(labels); start = end {
		end = min(len(labels), start+32-(first+start)%32)
		bits, all := l.b.U32(0), l.b.U32(0)
		for i := end - 1; i >= start; i-- {
			if all = l.b.Op(ir.OpOr, all, bit(i)); start == 0 && i == len(labels)-1 { // unless another is
				bits = bit(i)
			} else {
				bits = l.b.Op(ir.OpSelect, taken[labels[i]], bit(i), bits)
			}
		}
		l.b.Emit(ir.OpCheck, l.checkID(ir.Trap, EdgeTaken), l.b.Bool(true), l.b.U32(uint32(first+start)/32), bits, all)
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
