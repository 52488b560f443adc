package vectorize

import "github.com/lockstep/lockstep/internal/ir"

// notes holds a number for each value, and is cleared in constant time. That
// suits a study of one segment or loop, for which a map would be far slower.
type notes struct {
	era   int32
	cells []note
}

type note struct{ era, number int32 }

// cleared returns n, with zero for each value of f.
func (n *notes) cleared(f *ir.Func) *notes {
	if n.era++; len(n.cells) < f.NumValues() {
		n.cells = make([]note, f.NumValues())
	}
	return n
}

func (n *notes) get(v ir.Value) int32 {
	if n.cells[v].era != n.era {
		return 0
	}
	return n.cells[v].number
}

func (n *notes) set(v ir.Value, number int32) { n.cells[v] = note{n.era, number} }
