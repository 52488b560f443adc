package interp

import "github.com/lockstep/lockstep/internal/ir"

// Updated returns what one lane of an OpAtomic left in memory. A Monitor can ask after it.
func (w *Wave) Updated(in *ir.Instr, lane uint32) uint64 {
	u := update{kind: ir.Op(in.Imm), t: in.Access.ElementType(), operand: w.Get(in.Args[ir.ArgData], lane)}
	if u.kind == ir.CompareExchange {
		u.expected = w.Get(in.Args[ir.ArgData+1], lane)
	}
	return u.result(w.Get(in.Result(), lane))
}

// PrivateWord returns a word of a Private region, as any invocation of the workgroup has it.
func (w *Wave) PrivateWord(invocation uint32, region ir.RegionID, word int) uint32 {
	owner := w.worker.waves[int(invocation)/w.worker.program.lanes]
	words, _ := owner.privateRegion(uint32(region))
	return words[word*owner.lanes+int(invocation)-owner.base]
}
