package instrument

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// A branch that only chooses between values does no more harm than a select. Idle
// lanes often take one on unset data, and then store nothing. So its poison passes to
// the values that it chose, and is reported if one of those matters.
//
//	v2 = if v1 { exit 1 } else { exit 2 }   =>   v3 = xor v1, v1
//	                                             v2 = if v1 { exit (taint 1, v3) } else { exit (taint 2, v3) }
//
// The same goes for the Ifs that end a Block, as early returns and switches make them.
//
// Such a branch may hold loops that count, and may write Private regions. Which of
// their words the other arm would have written is not known, so where the arms meet a
// Steered check passes the poison to the whole of each.

// largestChosen bounds the bytes of such a region, as each poisoned branch takes time in proportion.
const largestChosen = 1024

// onlyChooses is the Imm of an If that DeferBranches has treated.
const onlyChooses = 1

// OnlyChooses reports whether the poison of an If's condition has been passed to values.
func OnlyChooses(in *ir.Instr) bool { return in.Imm == onlyChooses }

// DeferBranches rewrites f so. No other pass may follow it.
func DeferBranches(f *ir.Func) {
	d := deferrer{Builder: ir.NewBuilder(f), poisonable: Poisonable(f, MakesPoison), depths: make(map[*ir.Instr]int), reaches: make(map[*ir.Instr]int)}
	d.circular = CircularLoops(f)
	d.measure(f.Body, 1)
	f.Body = d.body(f.Body, nil, make(map[*ir.Instr]choice))
}

type deferrer struct {
	*ir.Builder
	poisonable map[ir.Value]bool
	depths     map[*ir.Instr]int // of constructs, from 1
	// reaches has the least depth that a construct leaves for, or zero if it has an effect.
	reaches  map[*ir.Instr]int
	circular map[*ir.Instr][]ir.Value
	check    *uint64
}

// choice is the branches that have led to the present way out of a construct.
type choice struct {
	never   ir.Value // with the poison of their conditions
	site    ir.SiteID
	regions []ir.RegionID // that they decide whether to write
}

func (d *deferrer) measure(body []*ir.Instr, depth int) (least int) {
	least = depth
	for _, in := range body {
		if in.Op.IsConstruct() {
			in.Imm, d.depths[in] = 0, depth
			d.reaches[in] = min(d.measure(in.Body, depth+1), d.measure(in.Else, depth+1))
		}
		least = min(least, d.reach(in, depth))
	}
	return least
}

func (d *deferrer) reach(in *ir.Instr, depth int) int {
	switch op := in.Op; {
	case d.circular[in] != nil: // which may never end
		return 0
	case op.IsConstruct():
		return d.reaches[in]
	case op.IsTerminator():
		return d.depths[in.Target]
	case op.IsArithmetic(), op == ir.OpTaint, op == ir.OpCheck, op == ir.OpLoad:
		return depth
	}
	if id := d.written(in); id != 0 && d.F.Regions[id].Size <= largestChosen {
		return depth
	}
	return 0
}

// written returns the Private region that in writes, or zero.
func (d *deferrer) written(in *ir.Instr) ir.RegionID {
	if in.Op == ir.OpReset {
		return ir.RegionID(in.Imm)
	}
	if in.Op == ir.OpStore && in.Access.Space == ir.Private {
		if id, known := d.F.Constant(in.Args[ir.ArgRegion]); known {
			return ir.RegionID(id)
		}
	}
	return 0
}

// writtenIn returns the Private regions that a body writes, at any depth.
func (d *deferrer) writtenIn(body []*ir.Instr) (regions []ir.RegionID) {
	ir.Walk(body, func(in *ir.Instr) {
		if id := d.written(in); id != 0 && !slices.Contains(regions, id) {
			regions = append(regions, id)
		}
	})
	return regions
}

// body rewrites one of owner's.
func (d *deferrer) body(body []*ir.Instr, owner *ir.Instr, choices map[*ir.Instr]choice) []*ir.Instr {
	if len(body) == 0 {
		return body
	}
	tail := len(body) // from which on it only picks the results of a Block
	for owner != nil && owner.Op == ir.OpBlock && tail > 0 && d.reach(body[tail-1], d.depths[owner]) >= d.depths[owner] {
		tail--
	}
	return d.Nested(func() {
		for i, in := range body {
			d.Site = in.Site
			switch {
			case in.Op == ir.OpExit && choices[in.Target].never != 0:
				d.taint(in.Args, choices[in.Target])
				if in.Target.Op == ir.OpBlock {
					d.taintRegions(choices[in.Target])
				}
			case in.Op != ir.OpIf || !d.poisonable[in.Args[0]]:
			case d.reaches[in] >= d.depths[in]:
				choices[in] = d.choose(in, choice{regions: d.writtenIn(body[i : i+1])})
			case i >= tail:
				if choices[owner].never == 0 {
					choices[owner] = choice{regions: d.writtenIn(body[i:])}
				}
				choices[in], choices[owner] = d.choose(in, choice{}), d.choose(in, choices[owner])
			}
			if d.Body = append(d.Body, in); in.Op.IsConstruct() {
				in.Body, in.Else = d.body(in.Body, in, choices), d.body(in.Else, in, choices)
			}
			if in.Op == ir.OpIf {
				d.taintRegions(choices[in])
			}
		}
		if tail < len(body) && !body[len(body)-1].Op.IsTerminator() {
			d.taintRegions(choices[owner])
		}
	})
}

// choose adds a branch to those that came before it.
func (d *deferrer) choose(in *ir.Instr, before choice) choice {
	in.Imm = onlyChooses
	never := d.Op(ir.OpXor, in.Args[0], in.Args[0])
	if before.never != 0 {
		return choice{d.Op(ir.OpXor, before.never, never), before.site, before.regions}
	}
	return choice{never, in.Site, before.regions}
}

func (d *deferrer) steered() uint64 {
	if d.check == nil {
		d.check = new(d.F.AddCheck(ir.Check{Kind: ir.Steered}))
	}
	return *d.check
}

func (d *deferrer) taintRegions(by choice) {
	for _, id := range by.regions {
		d.Site = by.site
		d.Emit(ir.OpCheck, d.steered(), by.never, d.U32(uint32(id)))
	}
}

func (d *deferrer) taint(values []ir.Value, by choice) {
	d.Site = by.site
	for i, v := range values {
		values[i] = d.AddResult(d.Emit(ir.OpTaint, d.steered(), v, by.never), d.F.Type(v))
	}
}
