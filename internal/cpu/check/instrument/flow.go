package instrument

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// graph gives the neighbours of each value.
type graph map[ir.Value][]ir.Value

// eachFlow calls edge for each value of a body that is computed from another, other than through memory.
func eachFlow(body []*ir.Instr, edge func(from, to ir.Value)) {
	ir.Walk(body, func(in *ir.Instr) {
		var to []ir.Value
		switch {
		case in.Op == ir.OpLoop:
			to = in.Params
		case in.Op == ir.OpRepeat:
			to = in.Target.Params
		case in.Op == ir.OpExit:
			to = in.Target.Results
		case in.Op.IsMatrix(): // by way of the first result, as there are too many pairs
			for _, v := range in.Args {
				edge(v, in.Result())
			}
			for _, result := range in.Results[1:] {
				edge(in.Result(), result)
			}
		case in.Op != ir.OpIf && !in.Op.IsAccess():
			for _, result := range in.Results {
				for _, v := range in.Args {
					edge(v, result)
				}
			}
		}
		for i, v := range to {
			edge(in.Args[i], v)
		}
	})
}

// sources returns the graph that leads from each value of a body to those that it is computed from.
func sources(body []*ir.Instr) graph {
	g := make(graph)
	eachFlow(body, func(from, to ir.Value) { g[to] = append(g[to], from) })
	return g
}

// dependences is sources, with control too. Whether each construct runs to its end is a node, numbered past
// the values. Leaving the body counts as leaving its construct. Memory is left to access, which is told the node that each depends on.
func dependences(f *ir.Func, body []*ir.Instr, access func(in *ir.Instr, runs ir.Value)) (g graph, nodes map[*ir.Instr]ir.Value) {
	g, nodes = sources(body), make(map[*ir.Instr]ir.Value)
	var visit func(inner []*ir.Instr, runs ir.Value)
	visit = func(inner []*ir.Instr, runs ir.Value) {
		for _, in := range inner {
			switch {
			case in.Op.IsConstruct():
				node := ir.Value(f.NumValues() + 1 + len(nodes))
				if nodes[in], g[node] = node, []ir.Value{runs}; in.Op == ir.OpIf {
					g[node] = append(g[node], in.Args...)
				}
				for _, v := range slices.Concat(in.Params, in.Results) {
					g[v] = append(g[v], node)
				}
				visit(in.Body, node)
				visit(in.Else, node)
			case in.Op.IsTerminator(): // it decides whether the rest of its target runs
				target := cmp.Or(nodes[in.Target], nodes[body[0]])
				g[target] = append(g[target], runs)
			case in.Op.IsAccess():
				access(in, runs)
			case in.Op.IsSubgroup():
				for _, v := range in.Results {
					g[v] = append(slices.Clip(g[v]), runs)
				}
			}
		}
	}
	visit(body, ir.Value(f.NumValues()))
	return g, nodes
}

// reach returns the values that g leads to from some, and those too.
func (g graph) reach(work []ir.Value) map[ir.Value]bool {
	reached := make(map[ir.Value]bool)
	for i := 0; i < len(work); i++ {
		if v := work[i]; !reached[v] {
			reached[v] = true
			work = append(work, g[v]...)
		}
	}
	return reached
}

// Steering returns the parameters of a loop that reach a branch or an access
// inside it. A count of spins is not among them.
func Steering(loop *ir.Instr) []ir.Value {
	var uses []ir.Value
	ir.Walk(loop.Body, func(in *ir.Instr) {
		if in.Op == ir.OpIf || in.Op.IsAccess() {
			uses = append(uses, in.Args...)
		}
	})
	reached := sources(loop.Body).reach(uses)
	return slices.DeleteFunc(append([]ir.Value{}, loop.Params...), func(v ir.Value) bool { return !reached[v] })
}

// SteeringReads returns the reads of buffers and workgroup memory that decide a branch or an address.
func SteeringReads(f *ir.Func) (reads []*ir.Instr) {
	g := sources(f.Body)
	var uses []ir.Value
	ir.Walk(f.Body, func(in *ir.Instr) {
		switch {
		case in.Op == ir.OpIf:
			uses = append(uses, in.Args...)
		case in.Op.IsAccess():
			uses = append(uses, in.Args[:ir.ArgData]...)
		}
		// All that is stored in a Private region is one node, numbered apart from the values.
		if in.Op.IsAccess() && in.Access.Space == ir.Private {
			contents := -in.Args[ir.ArgRegion]
			g[contents] = append(g[contents], in.Args[ir.ArgData:]...)
			for _, v := range in.Results {
				g[v] = []ir.Value{contents}
			}
		}
	})
	reached := g.reach(uses)
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Op.IsAccess() && in.Access.Space != ir.Private && slices.ContainsFunc(in.Results, func(v ir.Value) bool { return reached[v] }) {
			reads = append(reads, in)
		}
	})
	return reads
}

// MakesPoison reports whether in can give poison that none of its operands had.
func MakesPoison(in *ir.Instr) bool {
	return in.Op == ir.OpTaint || in.Op == ir.OpReset || in.Op.IsAccess() && in.Access.Space != ir.Buffer
}

// Poisonable returns the values that can hold poison: from an OpUndef, or from an instruction that makes accepts.
func Poisonable(f *ir.Func, makes func(*ir.Instr) bool) map[ir.Value]bool {
	return make(graph).poisonable(f, makes)
}

// Influenced is Poisonable where poison also passes from a branch to all that it may decide, and from
// an address to what is loaded. It returns the constructs whose ends or iterations it may decide too.
func Influenced(f *ir.Func, makes func(*ir.Instr) bool) (values map[ir.Value]bool, constructs map[*ir.Instr]bool) {
	decides := make(graph)
	control, nodes := dependences(f, f.Body, func(in *ir.Instr, _ ir.Value) { decides.addLookup(in) })
	for to, all := range control {
		for _, from := range all {
			decides[from] = append(decides[from], to)
		}
	}
	values, constructs = decides.poisonable(f, makes), make(map[*ir.Instr]bool)
	for in, node := range nodes {
		constructs[in] = values[node]
	}
	return values, constructs
}

// addLookup leads from the address of an access to its results.
func (g graph) addLookup(in *ir.Instr) {
	for _, v := range in.Args[:ir.ArgData] {
		g[v] = append(g[v], in.Results...)
	}
}

// poisonable is Poisonable, given some more ways for poison to go. It adds the others to g.
func (g graph) poisonable(f *ir.Func, makes func(*ir.Instr) bool) map[ir.Value]bool {
	var origins []ir.Value
	ir.Walk(f.Body, func(in *ir.Instr) {
		if makes(in) {
			origins = append(origins, in.Results...)
		}
		for _, v := range in.Args {
			if f.Def(v).Op == ir.OpUndef {
				origins = append(origins, v)
			}
		}
	})
	if len(origins) > 0 {
		eachFlow(f.Body, func(from, to ir.Value) { g[from] = append(g[from], to) })
	}
	return g.reach(origins)
}
