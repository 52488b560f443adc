package validate

import "slices"

// noBlock stands for no block, and no position in an order.
const noBlock = -1

// scratch hands out zeroed slices that last until the next function.
type scratch struct{ free, whole []int32 }

func (s *scratch) reset() { s.free = s.whole }

func (s *scratch) ints(n int) []int32 {
	if n > len(s.free) {
		s.whole = make([]int32, max(2*len(s.whole), 48*n))
		s.free = s.whole
	}
	ints := s.free[:n:n]
	s.free = s.free[n:]
	clear(ints)
	return ints
}

func (s *scratch) filled(n int, value int32) []int32 {
	ints := s.ints(n)
	for i := range ints {
		ints[i] = value
	}
	return ints
}

// graph is the edges between a function's blocks, of which block 0 is the entry.
type graph struct {
	starts []int32 // where each block's edges begin in edges, and one more
	edges  []int32
}

func (g *graph) size() int            { return len(g.starts) - 1 }
func (g *graph) from(b int32) []int32 { return g.edges[g.starts[b]:g.starts[b+1]] }

func (g *graph) reversed(s *scratch) graph {
	r := graph{s.ints(len(g.starts)), s.ints(len(g.edges))}
	for _, to := range g.edges {
		r.starts[to]++
	}
	for b := 1; b < len(r.starts); b++ {
		r.starts[b] += r.starts[b-1]
	}
	for b := int32(g.size()) - 1; b >= 0; b-- {
		for _, to := range g.from(b) {
			r.starts[to]--
			r.edges[r.starts[to]] = b
		}
	}
	return r
}

// search is a depth-first search of a graph, from one root or several.
type search struct {
	order    []int32 // the blocks found, in preorder
	number   []int32 // each block's place in order, or noBlock
	finished []int32 // each block's place in postorder
	parent   []int32
	followed []int32 // how many of each block's edges have been tried
}

func newSearch(n int, s *scratch) search {
	return search{s.ints(n)[:0], s.filled(n, noBlock), s.ints(n), s.filled(n, noBlock), s.ints(n)}
}

func (d *search) reaches(b int32) bool { return d.number[b] != noBlock }

// retreats reports whether the edge from a to b closes a cycle.
func (d *search) retreats(a, b int32) bool { return d.finished[b] >= d.finished[a] }

// explore finds the blocks that root reaches and that are not yet found.
func (d *search) explore(g *graph, root int32) {
	if d.reaches(root) {
		return
	}
	finished := int32(len(d.order))
	d.number[root], d.order = int32(len(d.order)), append(d.order, root)
	for b := root; b != noBlock; {
		edges := g.from(b)
		if int(d.followed[b]) == len(edges) {
			d.finished[b], b = finished, d.parent[b]
			finished++
			continue
		}
		to := edges[d.followed[b]]
		d.followed[b]++
		if !d.reaches(to) {
			d.number[to], d.order = int32(len(d.order)), append(d.order, to)
			d.parent[to], b = b, to
		}
	}
}

// dominators is the dominator tree of the blocks that the entry reaches. The
// order of its search puts each block after those that dominate it.
type dominators struct {
	search
	idom        []int32
	first, size []int32 // each block's subtree, as a range in a preorder of the tree
}

func (d *dominators) dominates(a, b int32) bool {
	return d.first[a] <= d.first[b] && d.first[b] < d.first[a]+d.size[a]
}

// newDominators uses the simple form of Lengauer and Tarjan's algorithm. The
// usual iterative one is quadratic on a long run of early exits.
func newDominators(g, predecessors *graph, s *scratch) dominators {
	n := g.size()
	d := dominators{search: newSearch(n, s), idom: s.filled(n, noBlock), first: s.ints(n), size: s.ints(n)}
	d.explore(g, 0)
	f := forest{ancestor: s.filled(n, noBlock), least: s.ints(n), semi: s.ints(n), path: s.ints(n)}
	for _, b := range d.order {
		f.least[b], f.semi[b] = b, d.number[b]
	}
	bucket, next := s.filled(n, noBlock), s.ints(n)
	for _, b := range slices.Backward(d.order[1:]) {
		for _, p := range predecessors.from(b) {
			if d.reaches(p) {
				f.semi[b] = min(f.semi[b], f.semi[f.eval(p)])
			}
		}
		semi, p := d.order[f.semi[b]], d.parent[b]
		next[b], bucket[semi] = bucket[semi], b
		f.ancestor[b] = p
		for c := bucket[p]; c != noBlock; c = next[c] {
			least := f.eval(c)
			d.idom[c] = pick(f.semi[least] < f.semi[c], least, p)
		}
		bucket[p] = noBlock
	}
	for _, b := range d.order[1:] {
		if d.idom[b] != d.order[f.semi[b]] {
			d.idom[b] = d.idom[d.idom[b]]
		}
	}
	d.numberTree(s)
	return d
}

func (d *dominators) numberTree(s *scratch) {
	for _, b := range slices.Backward(d.order) {
		if d.size[b]++; b != 0 {
			d.size[d.idom[b]] += d.size[b]
		}
	}
	used := s.ints(len(d.size))
	for _, b := range d.order[1:] {
		p := d.idom[b]
		d.first[b] = d.first[p] + 1 + used[p]
		used[p] += d.size[b]
	}
}

// forest is the part of the search tree that the algorithm has processed.
type forest struct{ ancestor, least, semi, path []int32 }

// eval returns the block with the least semidominator on the way from b to its
// root, the root aside, and shortens the way.
func (f *forest) eval(b int32) int32 {
	path := f.path[:0]
	for c := b; f.ancestor[c] != noBlock && f.ancestor[f.ancestor[c]] != noBlock; c = f.ancestor[c] {
		path = append(path, c)
	}
	for _, c := range slices.Backward(path) {
		a := f.ancestor[c]
		if f.semi[f.least[a]] < f.semi[f.least[c]] {
			f.least[c] = f.least[a]
		}
		f.ancestor[c] = f.ancestor[a]
	}
	return f.least[b]
}
