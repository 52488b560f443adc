package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// plan is a kernel compiled for the interpreter, with the instructions that a monitor is to hear of.
type plan struct {
	program *interp.Program
	probes  []probe
	loops   []loop
	quiet   map[*ir.Instr]bool // the loads that cannot race
	// steeringReads is the kinds of read that decide a branch or an address.
	steeringReads []*race.Kind
}

// probe is an instruction that monitors hear of.
type probe struct {
	in        *ir.Instr
	poison    bool       // whether poison can pass through it
	undefined bool       // whether an argument is an OpUndef
	kind      *race.Kind // of an access that may race
	overflow  bool       // whether the marks of NaNs and infinities can pass through it
	loop      int        // in plan.loops
}

// loop is a Loop, and the index of the one around it or -1.
type loop struct {
	in     *ir.Instr
	parent int
}

type planner struct {
	plan
	f           *ir.Func
	model       *race.Model
	computed    map[ir.Value]bool // nil unless NaNs and infinities are followed
	poisonable  map[ir.Value]bool
	joins       map[*ir.Instr]bool // the constructs at which the paths of a branch on poison may meet
	makesPoison func(*ir.Instr) bool
	watches     map[*ir.Instr]interp.Watch
}

// newPlan returns one in which poison comes from the instructions that makesPoison accepts.
// Given what instrument.Computed returns, it follows NaNs and infinities too.
func newPlan(f *ir.Func, model *race.Model, makesPoison func(*ir.Instr) bool, computed map[ir.Value]bool) *plan {
	p := planner{
		f: f, model: model, computed: computed,
		makesPoison: makesPoison, watches: make(map[*ir.Instr]interp.Watch),
	}
	p.quiet = instrument.QuietLoads(f, model)
	p.poisonable, p.joins = instrument.Influenced(f, makesPoison)
	p.body(f.Body, -1)
	for _, in := range instrument.SteeringReads(f) {
		p.steeringReads = append(p.steeringReads, model.KindOf(in))
	}
	p.program = interp.Instrument(f, func(in *ir.Instr) interp.Watch { return p.watches[in] })
	return new(p.plan)
}

func (p *planner) body(body []*ir.Instr, inLoop int) {
	for _, in := range body {
		inner := inLoop
		if in.Op == ir.OpLoop {
			inner, p.loops = len(p.loops), append(p.loops, loop{in, inLoop})
		}
		p.instruction(in)
		p.body(in.Body, inner)
		p.body(in.Else, inner)
	}
}

func (p *planner) instruction(in *ir.Instr) {
	operands := in.Args
	switch { // a clean value must also replace the poison of an earlier iteration
	case in.Op == ir.OpLoop:
		operands = in.Params
	case in.Op.IsTerminator():
		operands = labelOf(in).values()
	}
	makesPoison, joins := p.makesPoison(in), p.joins[in.Target]
	probe := probe{
		in:        in,
		poison:    makesPoison || joins || slices.ContainsFunc(operands, func(v ir.Value) bool { return p.poisonable[v] }),
		undefined: slices.ContainsFunc(in.Args, func(v ir.Value) bool { return p.f.Def(v).Op == ir.OpUndef }),
	}
	w := interp.Watch{Probe: uint32(len(p.probes)), InTurn: joins}
	if in.Op.IsAccess() && !p.quiet[in] {
		probe.kind = p.model.KindOf(in)
		w.After = probe.kind != nil && probe.kind.Atomic
	}
	if in.Op == ir.OpLoop {
		probe.loop, w.After = len(p.loops)-1, true
	}
	switch {
	case probe.undefined, probe.kind != nil, makesPoison, in.Op == ir.OpLoop, in.Op == ir.OpFence, in.Op == ir.OpSubgroupBarrier:
		w.Before = interp.Always
	case probe.poison:
		w.Before = interp.OnAlert
	}
	if p.computed != nil {
		before, after := watchOverflow(p.f, in, operands, p.computed)
		probe.overflow, w.Before, w.After = before != interp.Never, max(w.Before, before), w.After || after
	}
	if w.Before == interp.Never && !w.After {
		return
	}
	p.probes, p.watches[in] = append(p.probes, probe), w
}
