package lower

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// switchCase is one distinct target of an OpSwitch.
type switchCase struct {
	block    int
	matches  ir.Value    // holds where the selector is one of its literals
	next     *switchCase // that it falls through to
	fallenTo bool
}

// switchCases lowers a switch to a row of Ifs, one for each case. An invocation
// leaves the row when its case breaks, so the next If in a chain of
// fall-throughs takes all that matched any earlier one, and the last needs no test.
func (l *lowerer) switchCases(header int, end *spirv.Instruction) int {
	cases := l.orderCases(l.findCases(end))
	for _, c := range cases {
		l.setPhis(header, c.block) // a fall-through sets them again
	}
	last := len(cases) - 1
	taken := l.b.Bool(false)
	for _, c := range cases[:last] {
		if taken = l.or(taken, c.matches); !l.is(taken, 0) {
			l.switchArm(c, taken)
		}
		if c.next == nil {
			taken = l.b.Bool(false)
		}
	}
	return l.arrive(cases[last].block)
}

func (l *lowerer) switchArm(c *switchCase, taken ir.Value) {
	in := l.b.Emit(ir.OpIf, 0, taken)
	in.Else = l.b.Nested(func() { l.b.Exit(in) })
	in.Body = l.body(func() {
		emit := func() { l.joining(func() { l.run(l.arrive(c.block)) }) }
		if c.next == nil {
			emit()
		} else {
			l.aim(c.next.block, l.newTarget(in, ir.OpExit), emit)
		}
	})
}

// findCases returns the cases, with the default first.
func (l *lowerer) findCases(end *spirv.Instruction) []*switchCase {
	selector, no := l.operand(end, 0), l.b.Bool(false)
	otherwise := &switchCase{block: l.label(end, 1)}
	cases, byBlock := []*switchCase{otherwise}, map[int]*switchCase{otherwise.block: otherwise}
	words, matched := l.ix.LiteralWords(end.ID(0)), no
	for i := 2; i < len(end.Operands); i += words + 1 {
		block := l.label(end, i+words)
		c := byBlock[block]
		if c == nil {
			c = &switchCase{block: block, matches: no}
			cases, byBlock[block] = append(cases, c), c
		}
		if c != otherwise {
			equal := l.b.Op(ir.OpEq, selector.parts[0], l.bits(selector.typ, spirv.DecodeNumber(end.Operands[i:i+words])))
			c.matches = l.or(c.matches, equal)
		}
	}
	seen := map[int]bool{}
	for _, c := range cases {
		if c.next = l.fallThrough(c, byBlock, seen); c.next != nil {
			c.next.fallenTo = true
		}
	}
	if otherwise.matches = no; otherwise.next != nil { // or else it comes last
		for _, c := range cases[1:] {
			matched = l.or(matched, c.matches)
		}
		otherwise.matches = l.b.Not(matched)
	}
	return cases
}

// fallThrough returns the case that c branches to, if any. It steps over nested
// constructs, which may not do that.
func (l *lowerer) fallThrough(c *switchCase, cases map[int]*switchCase, seen map[int]bool) *switchCase {
	f := l.frame
	for work := []spirv.ID{f.Blocks[c.block].Label}; len(work) > 0; {
		block := l.ix.BlockIndex(work[len(work)-1])
		switch work = work[:len(work)-1]; {
		case f.targets[block] != nil:
		case cases[block] != nil && block != c.block:
			return cases[block]
		case !seen[block]:
			seen[block] = true
			if merge := f.Blocks[block].Merge(); merge != nil {
				work = append(work, merge.ID(0))
			} else {
				work = l.ix.AppendSuccessors(work, f.Blocks[block].Terminator())
			}
		}
	}
	return nil
}

// orderCases puts each case just before the one it falls to, and the default's chain last.
func (l *lowerer) orderCases(cases []*switchCase) []*switchCase {
	var ordered, last []*switchCase
	for _, head := range cases {
		if head.fallenTo {
			continue
		}
		start, isLast := len(ordered), false
		for c := head; c != nil && len(ordered) <= len(cases); c = c.next {
			ordered, isLast = append(ordered, c), isLast || c == cases[0]
		}
		if isLast {
			ordered, last = ordered[:start], append(last, ordered[start:]...)
		}
	}
	if ordered = append(ordered, last...); len(ordered) != len(cases) {
		l.invalid("the cases of a switch fall through in a cycle, or several to one")
	}
	return ordered
}
