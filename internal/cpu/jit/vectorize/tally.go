package vectorize

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// Tally is a buffer that the kernel only adds to, or takes minima in, and never
// looks at: a histogram, say. No invocation can tell when those atomics happen,
// so the host may give each thread a copy to update without locks, and combine
// the copies at the end.
type Tally struct {
	Region ir.RegionID
	Op     ir.Op
	// Private is the offset of 8 bytes that the host sets to 1 if the region is such a copy.
	Private int32
}

func (c *compiler) findTallies() {
	const spoiled = ir.NumOps
	ops, synchronises := make([]ir.Op, len(c.f.Regions)), false
	ir.Walk(c.f.Body, func(in *ir.Instr) {
		if !in.Op.IsAccess() || in.Access.Space != ir.Buffer {
			return
		}
		region, fixed := c.f.Constant(in.Args[ir.ArgRegion])
		op, a := ir.Op(in.Imm), in.Access
		switch {
		case !fixed || region >= uint64(len(ops)) || a.Semantics != 0:
			synchronises = true
		case in.Op == ir.OpAtomic && !c.used[in.Result()] && isAssociative(op) && a.Size == 4 && (ops[region] == 0 || ops[region] == op):
			ops[region] = op
		default:
			ops[region] = spoiled
		}
	})
	for region, op := range ops {
		if op != 0 && op != spoiled && !synchronises {
			c.kernel.Tallies = append(c.kernel.Tallies, Tally{ir.RegionID(region), op, c.reserve(8)})
		}
	}
}

// tallyOf returns the tally that an atomic updates, or nil.
func (c *compiler) tallyOf(in *ir.Instr) *Tally {
	region, _ := c.f.Constant(in.Args[ir.ArgRegion])
	i, found := slices.BinarySearchFunc(c.kernel.Tallies, region, func(t Tally, region uint64) int { return cmp.Compare(uint64(t.Region), region) })
	if !found || in.Access.Space != ir.Buffer {
		return nil
	}
	return &c.kernel.Tallies[i]
}
