package vectorize

import "github.com/lockstep/lockstep/internal/ir"

// overwrittenRegions finds the Workgroup regions that need no clearing, because
// stores that every workgroup executes fill them before anything else touches
// them. It follows the path from the start for as long as that is certain, and
// computes the addresses of all invocations.
func (c *compiler) overwrittenRegions() []bool {
	o := overwrite{
		f: c.f, done: make([]bool, len(c.f.Regions)), lost: make([]bool, len(c.f.Regions)),
		written: make(map[ir.RegionID]*coverage), known: make(map[ir.Value][]uint32), budget: 64,
	}
	o.follow(c.f.Body, c.facts)
	return o.done
}

type overwrite struct {
	f       *ir.Func
	done    []bool // by region: wholly written
	lost    []bool // by region: perhaps read before that
	written map[ir.RegionID]*coverage
	known   map[ir.Value][]uint32 // for each invocation; nil if it cannot be known
	budget  int                   // of values to compute
}

type coverage struct {
	words []bool
	count int
}

func (o *overwrite) follow(body []*ir.Instr, facts *facts) {
	for _, in := range body {
		switch {
		case in.Op == ir.OpBlock:
			o.follow(in.Body, facts)
			return
		case in.Op.IsConstruct():
			if facts.constructs[in].escapes {
				return
			}
			ir.Walk([]*ir.Instr{in}, o.touch)
		// Another invocation may read what an atomic store replaces, without a race.
		case in.Op == ir.OpStore && in.Access.Space == ir.Workgroup && in.Access.Size == 4 && !in.Access.Observed():
			o.store(in)
		default:
			o.touch(in)
		}
	}
}

// touch gives up on what in may read.
func (o *overwrite) touch(in *ir.Instr) {
	if in.Op != ir.OpLoad && in.Op != ir.OpAtomic || in.Access.Space != ir.Workgroup {
		return
	}
	region, fixed := o.f.Constant(in.Args[ir.ArgRegion])
	if !fixed {
		o.lost = nil // no region is left to follow
	} else if region < uint64(len(o.lost)) {
		o.lost[region] = true
	}
}

func (o *overwrite) store(in *ir.Instr) {
	region, fixed := o.f.Constant(in.Args[ir.ArgRegion])
	id := ir.RegionID(region)
	if !fixed || int(id) >= len(o.lost) || o.lost[id] || o.done[id] {
		return
	}
	index, offset := o.evaluate(in.Args[ir.ArgIndex]), o.evaluate(in.Args[ir.ArgOffset])
	if index == nil || offset == nil {
		return
	}
	size := o.f.Regions[id].Size
	cover := o.written[id]
	if cover == nil {
		cover = &coverage{words: make([]bool, size/4)}
		o.written[id] = cover
	}
	for i := range index {
		address := uint64(index[i])*uint64(in.Access.Stride) + uint64(offset[i]) + uint64(in.Access.Disp)
		for k := range uint64(len(in.Args) - ir.ArgData) {
			if w := address/4 + k; address%4 == 0 && w < uint64(len(cover.words)) && !cover.words[w] {
				cover.words[w] = true
				cover.count++
			}
		}
	}
	o.done[id] = 4*cover.count == int(size)
}

func (o *overwrite) evaluate(v ir.Value) []uint32 {
	x, ok := o.known[v]
	if !ok && o.budget > 0 {
		o.budget--
		x = o.compute(o.f.Def(v))
		o.known[v] = x
	}
	return x
}

func (o *overwrite) compute(def *ir.Instr) []uint32 {
	var each func(i uint32) uint32
	switch size := o.f.Size; {
	case def.Op == ir.OpConst:
		each = func(uint32) uint32 { return uint32(def.Imm) }
	case def.Op == ir.OpBuiltin && ir.Builtin(def.Imm) <= ir.LocalY:
		each = func(i uint32) uint32 { return [...]uint32{i, i % size[0], i / size[0] % size[1]}[def.Imm] }
	case def.Op >= ir.OpAdd && def.Op <= ir.OpSMax && o.f.Type(def.Result()) == ir.B32:
		a, b := o.evaluate(def.Args[0]), o.evaluate(def.Args[1])
		if a == nil || b == nil {
			return nil
		}
		each = func(i uint32) uint32 { return eval(def.Op, a[i], b[i]) }
	default:
		return nil
	}
	x := make([]uint32, o.f.Invocations())
	for i := range x {
		x[i] = each(uint32(i))
	}
	return x
}
