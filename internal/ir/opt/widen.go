package opt

import "github.com/lockstep/lockstep/internal/ir"

// widen turns an access to narrow elements that fill whole words into an access to the words, so that
// simplify sees where each field comes from, and combine can make longer records. It assumes SSA.
// The access must be InBounds, or some elements of a word might be outside.
//
//	v1, v2 = load 1, v0, 0 buffer size=2 ...    =>    v3 = load 1, v0, 0 buffer ...
//	                                                  v1 = and v3, 65535
//	                                                  v2 = shr v3, 16
func widen(e *editor) {
	e.rewrite(func(in *ir.Instr) bool {
		if in.Op != ir.OpLoad && in.Op != ir.OpStore {
			return true
		}
		a, size := *in.Access, int(in.Access.Size)
		if size >= 4 || size*in.Elements()%4 != 0 || a.Flags&ir.InBounds == 0 || a.Observed() {
			return true
		}
		a.Size = 4
		at := ir.Address{Region: in.Args[ir.ArgRegion], Index: in.Args[ir.ArgIndex], Offset: in.Args[ir.ArgOffset]}
		if in.Op == ir.OpStore {
			e.Store(a, at, e.packWords(in.Args[ir.ArgData:], size)...)
			e.changed = true
			return false
		}
		words := e.Load(a, at, size*len(in.Results)/4)
		for i, v := range in.Results {
			e.replace(v, e.with(ir.OpAnd, e.with(ir.OpShr, words[i*size/4], uint64(i*size%4*8)), uint64(lowBits(8*size))))
		}
		return false
	})
}

// packWords joins the low size bytes of each element into whole words.
func (e *editor) packWords(elements []ir.Value, size int) (words []ir.Value) {
	for i, v := range elements {
		if size != 2 || e.F.Def(v).Op != ir.OpToHalf {
			v = e.with(ir.OpAnd, v, uint64(lowBits(8*size)))
		}
		if shift := i * size % 4 * 8; shift == 0 {
			words = append(words, v)
		} else {
			words[len(words)-1] = e.Op(ir.OpOr, words[len(words)-1], e.with(ir.OpShl, v, uint64(shift)))
		}
	}
	return words
}
