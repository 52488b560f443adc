package instrument

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
)

// Two more planes can say which granules of a buffer a dispatch has read and written,
// for the checks between commands. A cell is one more than the ID of a kind that did so.
// Threads may overwrite each other's, which loses nothing.

// mark notes an access in those of the planes that c has.
func (p *pass) mark(c cell, k *race.Kind) {
	reads, writes := c.planes[ReadPlane], c.planes[WritePlane]
	// Storing just once keeps the line in every cache.
	unmarked := func(at ir.Address) ir.Value { return p.with(ir.OpEq, p.Load(c.access, at, 1)[0], 0) }
	set := func(at ir.Address) func() { return func() { p.Store(c.access, at, p.U32(k.ID+1)) } }
	if k.Reads && reads.Region != 0 {
		first := unmarked(reads)
		if writes.Region != 0 { // what the dispatch has written itself, it takes from no other
			first = p.Op(ir.OpAnd, first, unmarked(writes))
		}
		p.If(first, set(reads), nil)
	}
	switch {
	case !k.Writes || writes.Region == 0:
	case k.Atomic:
		p.If(unmarked(writes), set(writes), nil)
	default:
		set(writes)()
	}
}

// FootprintInputs returns the accesses to buffers whose results decide which bytes of
// buffers f touches. Nothing else does, but for the size of the dispatch and of those buffers.
func FootprintInputs(f *ir.Func) (inputs []*ir.Instr) {
	var uses []ir.Value
	contents := make(graph) // what each region other than a buffer holds is a node too
	g, _ := dependences(f, f.Body, func(in *ir.Instr, runs ir.Value) {
		if in.Access.Space == ir.Buffer {
			uses = append(append(uses, runs), in.Args[:ir.ArgData]...)
			return
		}
		region := -in.Args[ir.ArgRegion]
		contents[region] = append(append(contents[region], runs), in.Args...)
		for _, v := range in.Results {
			contents[v] = []ir.Value{region}
		}
	})
	maps.Copy(g, contents)
	reached := g.reach(uses)
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Op.IsAccess() && in.Access.Space == ir.Buffer && slices.ContainsFunc(in.Results, func(v ir.Value) bool { return reached[v] }) {
			inputs = append(inputs, in)
		}
	})
	return inputs
}
