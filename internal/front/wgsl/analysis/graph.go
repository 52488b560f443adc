package analysis

import (
	"iter"

	"github.com/lockstep/lockstep/internal/front/report"
)

// digraph is the nodes and edges of one function. The next reuses its memory.
type digraph struct {
	nodes        []nodeData
	edges        []edgeData    // the first is no edge
	explanations []explanation // the first has noReason
	queue        []node
}

// node is an index into digraph.nodes, and edge into digraph.edges.
type (
	node int32
	edge int32
)

type nodeData struct {
	first, last edge
	explanation int32
}

type edgeData struct {
	to   node
	next edge // from the same node
}

// explanation is what a node can add to the report of a failure.
type explanation struct {
	reason reason
	at     report.Span
	name   string
}

type reason uint8

const (
	noReason  reason = iota
	condition        // of a branch
	// The rest are sources of non-uniformity.
	mutableMemory
	builtinInput
	callResult
	callEffect
)

func (g *digraph) reset() {
	g.nodes, g.edges, g.explanations = g.nodes[:0], append(g.edges[:0], edgeData{}), append(g.explanations[:0], explanation{})
}

func (g *digraph) add(successors ...node) node {
	n := node(len(g.nodes))
	g.nodes = append(g.nodes, nodeData{})
	for _, to := range successors {
		g.link(n, to)
	}
	return n
}

// link adds an edge, unless it repeats the last from that node.
func (g *digraph) link(from, to node) {
	n, e := &g.nodes[from], edge(len(g.edges))
	switch {
	case n.last == 0:
		n.first = e
	case g.edges[n.last].to == to:
		return
	default:
		g.edges[n.last].next = e
	}
	n.last, g.edges = e, append(g.edges, edgeData{to: to})
}

func (g *digraph) successors(n node) iter.Seq[node] {
	return func(yield func(node) bool) {
		for e := g.nodes[n].first; e != 0 && yield(g.edges[e].to); e = g.edges[e].next {
		}
	}
}

// both returns a node that is uniform if a and b are.
func (g *digraph) both(a, b node) node {
	if a == b {
		return a
	}
	return g.add(a, b)
}

func (g *digraph) explained(why reason, at report.Span, name string, successors ...node) node {
	n := g.add(successors...)
	g.nodes[n].explanation = int32(len(g.explanations))
	g.explanations = append(g.explanations, explanation{why, at, name})
	return n
}

func (g *digraph) explain(n node) *explanation { return &g.explanations[g.nodes[n].explanation] }

// search visits, breadth first, the nodes that can be reached from one and have
// not been visited before. It returns the first source of non-uniformity, or 0.
// cameFrom holds one more than the node from which each was reached.
func (g *digraph) search(from node, cameFrom []node) (source node) {
	if cameFrom[from] != 0 {
		return 0
	}
	cameFrom[from], g.queue = from+1, append(g.queue[:0], from)
	for i := 0; i < len(g.queue); i++ {
		n := g.queue[i]
		if source == 0 && g.explain(n).reason >= mutableMemory {
			source = n
		}
		for next := range g.successors(n) {
			if cameFrom[next] == 0 {
				cameFrom[next], g.queue = n+1, append(g.queue, next)
			}
		}
	}
	return source
}
