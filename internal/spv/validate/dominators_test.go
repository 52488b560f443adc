package validate

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// reachable reports whether a path leads from the entry to b without passing avoid.
func reachable(g *graph, b, avoid int32) bool {
	seen := map[int32]bool{avoid: true}
	var visit func(int32) bool
	visit = func(at int32) bool {
		if seen[at] {
			return false
		}
		seen[at] = true
		return at == b || slices.ContainsFunc(g.from(at), visit)
	}
	return visit(0)
}

func TestDominatorsMatchTheirDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var s scratch
	for range 500 {
		s.reset()
		n := 1 + random.Int32N(14)
		g := graph{starts: []int32{0}}
		for range n {
			for range random.IntN(4) {
				g.edges = append(g.edges, random.Int32N(n))
			}
			g.starts = append(g.starts, int32(len(g.edges)))
		}
		predecessors := g.reversed(&s)
		d := newDominators(&g, &predecessors, &s)
		for b := range n {
			if d.reaches(b) != reachable(&g, b, noBlock) {
				t.Fatalf("in %v, reaches(%d) is %t", g, b, d.reaches(b))
			}
			for a := range n {
				if d.reaches(b) && d.dominates(a, b) == reachable(&g, b, a) {
					t.Fatalf("in %v, dominates(%d, %d) is %t", g, a, b, d.dominates(a, b))
				}
			}
		}
	}
}
