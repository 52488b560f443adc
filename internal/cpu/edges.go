package cpu

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// guardEdges makes the marks of edges cheap. Each depends on its flag, and once a branch
// has gone every way, one scalar test skips all its marks. In an innermost loop even that
// would split the straight-line code, so the bits gather in a register until it ends.
func guardEdges(f *ir.Func) {
	if region := slices.IndexFunc(f.Regions, func(r ir.Region) bool { return r.Name == lower.EdgeTaken }); region >= 0 {
		g := edgeGuard{Builder: ir.NewBuilder(f), region: uint32(region), marked: make(map[[4]ir.Value]bool)}
		f.Body = g.body(f.Body)
	}
}

type edgeGuard struct {
	*ir.Builder
	region uint32
	marked map[[4]ir.Value]bool // by the arguments of the marks in scope

	// These are of the innermost loop that it is in.
	gathered []gathered
	inside   map[*ir.Instr]bool // the constructs
}

// gathered is the bits of one word of flags that a loop has marked.
type gathered struct {
	mark *ir.Instr // any of them
	bits ir.Var
}

// The arguments of a mark.
const (
	markWord = 1 + iota
	markBits
	markAll
)

func (g *edgeGuard) isMark(in *ir.Instr) bool {
	return in.Op == ir.OpCheck && g.F.Checks[in.Imm] == ir.Check{Kind: ir.Trap, Message: lower.EdgeTaken}
}

func (g *edgeGuard) body(body []*ir.Instr) []*ir.Instr {
	return g.Nested(func() {
		for i, in := range body {
			if !g.isMark(in) {
				g.instruction(in)
				continue
			}
			key := [4]ir.Value(in.Args)
			if g.marked[key] {
				continue
			}
			g.marked[key] = true
			defer delete(g.marked, key)
			next := slices.IndexFunc(body[i+1:], func(in *ir.Instr) bool { return !in.Op.IsArithmetic() })
			if next < 0 || !g.sink(in, body[i+1+next]) {
				g.mark(in)
			}
		}
	})
}

func (g *edgeGuard) instruction(in *ir.Instr) {
	gathers := in.Op == ir.OpLoop && !hasLoop(in.Body) && g.beginGathering(in)
	if in.Op.IsTerminator() && !g.inside[in.Target] {
		g.reportGathered()
	}
	if in.Op.IsConstruct() {
		in.Body, in.Else = g.body(in.Body), g.body(in.Else)
	}
	if g.Body = append(g.Body, in); gathers {
		g.reportGathered()
		g.gathered, g.inside = nil, nil
	}
}

func hasLoop(body []*ir.Instr) bool {
	return slices.ContainsFunc(body, func(in *ir.Instr) bool { return in.Op == ir.OpLoop || hasLoop(in.Body) || hasLoop(in.Else) })
}

// beginGathering reports whether the marks of a loop fit in a few registers.
func (g *edgeGuard) beginGathering(loop *ir.Instr) bool {
	const mostWords = 2
	inside := make(map[*ir.Instr]bool)
	ir.Walk([]*ir.Instr{loop}, func(in *ir.Instr) {
		if in.Op.IsConstruct() {
			inside[in] = true
		} else if g.isMark(in) && len(g.gathered) <= mostWords && g.wordOf(in) < 0 {
			g.gathered = append(g.gathered, gathered{in, g.F.NewVar(ir.B32)})
		}
	})
	if len(g.gathered) > mostWords {
		g.gathered = nil
		return false
	}
	for _, w := range g.gathered {
		g.Set(w.bits, g.U32(0))
	}
	g.inside = inside
	return true
}

func (g *edgeGuard) wordOf(mark *ir.Instr) int {
	return slices.IndexFunc(g.gathered, func(w gathered) bool { return w.mark.Args[markWord] == mark.Args[markWord] })
}

func (g *edgeGuard) reportGathered() {
	for _, w := range g.gathered {
		g.Site = w.mark.Site
		g.report(w.mark, g.Op(ir.OpAnd, g.Get(w.bits), g.untaken(w.mark)))
	}
}

// untaken returns the inverse of a mark's word of flags.
func (g *edgeGuard) untaken(mark *ir.Instr) ir.Value {
	word, _ := g.F.Constant(mark.Args[markWord])
	return g.Not(g.Load(ir.Access{Size: 4, Disp: 4 * uint32(word)}, ir.Address{Region: g.U32(g.region), Index: g.U32(0), Offset: g.U32(0)}, 1)[0])
}

// report tells the host of any bits of a mark's word.
func (g *edgeGuard) report(mark *ir.Instr, bits ir.Value) {
	g.Emit(ir.OpCheck, mark.Imm, g.Op(ir.OpNe, bits, g.U32(0)), mark.Args[markWord], bits)
}

func (g *edgeGuard) mark(mark *ir.Instr) {
	if g.Site = mark.Site; g.inside != nil {
		word := g.gathered[g.wordOf(mark)].bits
		g.Set(word, g.Op(ir.OpOr, g.Get(word), mark.Args[markBits]))
		return
	}
	untaken := g.Op(ir.OpAnd, g.untaken(mark), mark.Args[markAll])
	g.If(g.Op(ir.OpNe, untaken, g.U32(0)), func() { g.report(mark, g.Op(ir.OpAnd, mark.Args[markBits], untaken)) }, nil)
}

// sink moves a mark into the arms of an If that leaves the loop, where its bits are constants. It reports whether it could.
func (g *edgeGuard) sink(mark, branch *ir.Instr) bool {
	choice := g.F.Def(mark.Args[markBits])
	leaves := func(arm []*ir.Instr) bool { return arm[len(arm)-1].Target != branch }
	if g.inside == nil || branch.Op != ir.OpIf || choice.Op != ir.OpSelect || choice.Args[0] != branch.Args[0] || !leaves(branch.Body) && !leaves(branch.Else) {
		return false
	}
	word := g.gathered[g.wordOf(mark)].bits
	for i, arm := range []*[]*ir.Instr{&branch.Body, &branch.Else} {
		// This is outside the arm, since one that only leaves costs no more than a change of mask.
		bits := g.Op(ir.OpOr, g.Get(word), choice.Args[1+i])
		*arm = append(g.Nested(func() { g.Set(word, bits) }), *arm...)
	}
	return true
}
