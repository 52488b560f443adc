package opt

import "github.com/lockstep/lockstep/internal/ir"

// widen turns a load of narrow elements that fill whole words into a load of
// the words, so that simplify sees where each field comes from. It assumes SSA.
// The load must be InBounds, or some elements of a word might be outside.
//
//	v1, v2 = load 1, v0, 0 buffer size=2 ...    =>    v3 = load 1, v0, 0 buffer ...
//	                                                  v1 = and v3, 65535
//	                                                  v2 = shr v3, 16
func widen(e *editor) {
	e.rewrite(func(in *ir.Instr) bool {
		if in.Op != ir.OpLoad {
			return true
		}
		a, size := *in.Access, int(in.Access.Size)
		if size >= 4 || size*len(in.Results)%4 != 0 || a.Flags&ir.InBounds == 0 || a.Observed() {
			return true
		}
		a.Size = 4
		at := ir.Address{Region: in.Args[ir.ArgRegion], Index: in.Args[ir.ArgIndex], Offset: in.Args[ir.ArgOffset]}
		words := e.Load(a, at, size*len(in.Results)/4)
		for i, v := range in.Results {
			e.replace(v, e.with(ir.OpAnd, e.with(ir.OpShr, words[i*size/4], uint64(i*size%4*8)), uint64(lowBits(8*size))))
		}
		return false
	})
}
