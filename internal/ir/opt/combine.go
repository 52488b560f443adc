package opt

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// maxCandidates is how many earlier accesses combine keeps in view.
const maxCandidates = 8

// combine joins plain loads, or stores, of neighbouring elements of one record into
// an access of up to four, which an engine can do as whole vectors and a
// transposition. It assumes SSA and no data races. A load moves up to its
// partner and a store down, within straight-line code and never past what may
// alias it. Accesses that can fault are joined only within a source line.
//
//	v1 = shl local.index, 1
//	v2 = load 1, v1, 0 buffer stride=4           =>    v2, v3 = load 1, v1, 0 buffer stride=4
//	v3 = load 1, v1, 0 buffer stride=4 disp=4
func combine(e *editor) {
	c := combiner{editor: e}
	e.F.Body = c.body(e.F.Body)
}

type combiner struct {
	*editor
	candidates []*ir.Instr
}

func (c *combiner) body(body []*ir.Instr) []*ir.Instr {
	for _, in := range body {
		switch {
		case in.Op.IsConstruct():
			c.candidates = c.candidates[:0]
			in.Body, in.Else = c.body(in.Body), c.body(in.Else)
		case in.Op.IsAccess() || c.writes(in) != 0:
			c.access(in)
		}
	}
	c.candidates = c.candidates[:0]
	return slices.DeleteFunc(body, func(in *ir.Instr) bool { return in.Op == 0 })
}

func (c *combiner) access(in *ir.Instr) {
	plain := c.plain(in) && in.Access.Size <= 4 && in.Access.Space != ir.Private
	if plain {
		for _, earlier := range c.candidates {
			if c.neighbours(earlier, in) {
				c.join(earlier, in)
				break
			}
		}
	}
	if in.Op == 0 {
		return
	}
	written, read := c.writes(in), uint64(0)
	if in.Op == ir.OpLoad {
		read = synchronising
		if class, ok := c.class(in); ok {
			read = 1 << class
		}
	}
	c.candidates = slices.DeleteFunc(c.candidates, func(earlier *ir.Instr) bool {
		if earlier.Op == 0 {
			return true
		}
		class, _ := c.class(earlier)
		return written>>class&1 != 0 || earlier.Op == ir.OpStore && read>>class&1 != 0
	})
	if plain {
		c.candidates = append(c.candidates[max(0, len(c.candidates)+1-maxCandidates):], in)
	}
}

func (c *combiner) neighbours(a, b *ir.Instr) bool {
	x, y, count := *a.Access, *b.Access, a.Elements()+b.Elements()
	adjacent := x.Disp+uint32(x.Size)*uint32(a.Elements()) == y.Disp || y.Disp+uint32(y.Size)*uint32(b.Elements()) == x.Disp
	if a.Op != b.Op || !adjacent || count > 4 || baseOf(a) != baseOf(b) {
		return false
	}
	p, q := c.F.Sites[a.Site].Position, c.F.Sites[b.Site].Position
	if x.Flags&y.Flags&ir.InBounds == 0 && (p.Line != q.Line || p.File != q.File) {
		return false
	}
	x.Disp, x.Flags, y.Flags = y.Disp, x.Flags|ir.InBounds, y.Flags|ir.InBounds
	if x == y && x.Size < 4 && a.Op == ir.OpLoad && int(x.Size)*count%4 == 0 {
		return true // a word costs no more than a part of it
	}
	// Where the words of lanes overlap, as in a stencil, each access is best left as one contiguous vector.
	pitch := min(c.pitch(a.Args[ir.ArgIndex], maxLookback)*uint64(max(x.Stride, 1)), c.pitch(a.Args[ir.ArgOffset], maxLookback))
	return x == y && pitch >= uint64(x.Size)*uint64(count) && pitch < uniformPitch
}

// uniformPitch is the pitch of a value that all lanes share.
const uniformPitch = math.MaxInt32

// pitch estimates the least step between the values that lanes have for v.
func (c *combiner) pitch(v ir.Value, depth int) uint64 {
	def := c.F.Def(v)
	switch op := def.Op; {
	case op == ir.OpConst, op == ir.OpBuiltin && ir.Builtin(def.Imm) >= ir.GroupX:
		return uniformPitch
	case depth == 0:
	case op == ir.OpAdd, op == ir.OpSub:
		return min(c.pitch(def.Args[0], depth-1), c.pitch(def.Args[1], depth-1))
	case op == ir.OpMul, op == ir.OpShl:
		if factor, ok := c.F.Constant(def.Args[1]); ok {
			return min(c.pitch(def.Args[0], depth-1)*ir.Eval(op, ir.B32, ir.B32, 1, factor, 0), uniformPitch)
		}
	case op == ir.OpShr:
		if count, ok := c.F.Constant(def.Args[1]); ok {
			if pitch := c.pitch(def.Args[0], depth-1); pitch < uniformPitch {
				return max(pitch>>count, 1)
			}
			return uniformPitch
		}
	}
	return 1
}

// join makes one access of two, and clears the Op of the one that goes.
func (c *combiner) join(earlier, later *ir.Instr) {
	low, high := earlier, later
	if high.Access.Disp < low.Access.Disp {
		low, high = high, low
	}
	kept, gone := earlier, later
	if later.Op == ir.OpStore {
		kept, gone = later, earlier
	}
	a := *low.Access
	a.Flags &= high.Access.Flags
	kept.Args, kept.Results = slices.Concat(low.Args, high.Args[ir.ArgData:]), slices.Concat(low.Results, high.Results)
	kept.Access, gone.Op = &a, 0
	for _, v := range kept.Results {
		c.F.SetDef(v, kept)
	}
}
