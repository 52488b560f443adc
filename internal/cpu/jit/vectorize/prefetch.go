package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// A workgroup touches a little of many rows, or computes for long between
// loads, and the processor's prefetchers miss both patterns. The thread's next
// workgroups are its neighbours, so each row fetches what they will need.

const (
	cacheLine = 64
	// The least distance that is fetched ahead, in a tile's row and in a stream.
	tileAhead   = 128
	streamAhead = 2048
	// maxPrefetches bounds the lines fetched for one row.
	maxPrefetches = 8
	// minPrefetching is the size of a kernel below which prefetching a stream costs
	// time, unless the target says otherwise.
	minPrefetching = 20
)

// prefetch fetches the lines that the given rows of a will have in a later workgroup.
func (c *compiler) prefetch(a *access, rows []*row) {
	least := uint32(tileAhead)
	if c.f.Size[1] == 1 {
		least = streamAhead
	}
	if a.Space != ir.Buffer || a.Flags&ir.Invariant != 0 || least == streamAhead && c.size < minPrefetching && !c.PrefetchStreams {
		return
	}
	slope, ok := c.slope(a.in.Args[ir.ArgIndex], 8)
	if !ok || slope == (word{}) {
		return
	}
	ahead := c.binary(ir.OpMul, slope, constant(a.in.Access.Stride))
	if ahead.isNumber() && ahead.add != 0 && ahead.add < least {
		ahead.add *= least / ahead.add
	}
	for _, r := range rows {
		at := r.start.Plus(int32(ahead.add))
		if ahead.base != 0 {
			at.Base = c.Scalar(ir.OpAdd, 8, target.R(at.Base), target.R(c.SignExtend(ahead.base)))
		}
		for disp := r.bytes.lo; disp < r.bytes.hi && r.bytes.length() <= maxPrefetches*cacheLine; disp += cacheLine {
			line := at.Plus(int32(disp))
			line.Disp &^= cacheLine - 1 // so that the fields of a record share one
			c.Prefetch(line)
		}
	}
}

// fastestAxis returns the id that changes from one workgroup to the next.
func (c *compiler) fastestAxis() ir.Builtin {
	return ir.GroupX + ir.Builtin(max(0, slices.IndexFunc(c.f.Groups[:], func(count uint32) bool { return count != 1 })))
}

// slope estimates, as a scalar word, how much v grows from one workgroup to the next.
func (c *compiler) slope(v ir.Value, depth int) (word, bool) {
	def := c.f.Def(v)
	switch {
	case def.Op == ir.OpBuiltin && ir.Builtin(def.Imm) == c.fastestAxis():
		return constant(1), true
	case depth == 0 || def.Op < ir.OpAdd || def.Op > ir.OpSMax:
		return word{}, true
	}
	x, okX := c.slope(def.Args[0], depth-1)
	y, okY := c.slope(def.Args[1], depth-1)
	moving, factor := x, def.Args[1]
	if x == (word{}) {
		moving, factor = y, def.Args[0]
	}
	switch {
	case !okX || !okY:
	case moving == word{}:
		return moving, true
	case def.Op == ir.OpAdd || def.Op == ir.OpSub:
		return c.binary(def.Op, x, y), true
	case x != word{} && y != word{}:
	case def.Op == ir.OpShr && c.f.Def(factor).Op == ir.OpConst:
		return c.binary(ir.OpSar, x, c.word(factor, 0, 0)), true
	case def.Op == ir.OpAnd && c.f.Def(factor).Op == ir.OpConst: // rounding down, or else a remainder, which comes round again
		if int32(c.f.Def(factor).Imm) >= 0 {
			moving = word{}
		}
		return moving, true
	case def.Op >= ir.OpUMin: // a clamp
		return moving, true
	case (def.Op == ir.OpMul || def.Op == ir.OpShl && y == word{}) && c.group.Uniform(factor):
		if w := c.word(factor, 0, 0); w.isScalar() {
			return c.binary(def.Op, moving, w), true
		}
	}
	return word{}, false
}
