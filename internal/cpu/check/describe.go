package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

func (r *report) describeFault(f *finding, fault engine.Fault) diag.Diagnostic {
	who, in, help := r.name(race.Invocation{Group: fault.Group, Index: fault.Invocation}), fault.Instr, cure(f.kind)
	switch {
	case in.Op == ir.OpBarrier:
		f.count = 1 // engines count the lanes that did arrive
		return r.diagnostic(f.site, help, "%s reaches a barrier that some of its workgroup does not", who)
	case in.Op == ir.OpCheck:
		check, slot := r.f.Checks[in.Imm], fault.Values[0]-1 // the high word of an address is one more
		switch {
		case f.kind == diag.BarrierDivergence:
			help = matrixDivergenceCure
		case check.Cause == ir.VaryingDescriptor:
			help = nonUniformCure
		case check.Cause == ir.NoImage:
			help = noImageCure
		case check.Cause == ir.DanglingAddress && r.job.Slots.Owner(slot) != nil:
			return r.describeFreed(f, who, ir.FirstAllocation+ir.RegionID(slot), uint64(fault.Values[1]))
		}
		return r.diagnostic(f.site, help, "%s, in %s", expand(check.Message, fault.Values), who)
	}
	verb := map[ir.Op]string{ir.OpLoad: "reads", ir.OpStore: "writes", ir.OpAtomic: "updates"}[in.Op]
	size, name := regionSize(r.f, r.job, in.Access.Space, fault.Region), r.regionName(fault.Region)
	switch {
	case fault.Region == 0:
		return r.diagnostic(f.site, help, "%s %s through a null pointer or a descriptor that is not there", who, verb)
	case fault.Region >= ir.FirstAllocation && size > 0:
		return r.diagnostic(f.site, help, "%s %s %s through a device address, past the end of its %d bytes", who, verb, r.element(f.site, fault.Region, fault.Address), size)
	case fault.Region >= ir.FirstAllocation && r.job.Owner(fault.Region) != nil:
		return r.describeFreed(f, who, fault.Region, fault.Address)
	case int(fault.Region) >= len(r.f.Regions):
		return r.diagnostic(f.site, help, "%s %s through a device address at byte %d of a buffer that has %d", who, verb, fault.Address, size)
	case fault.Address+uint64(in.Access.Size) <= size:
		return r.diagnostic(f.site, cure(diag.InvalidPointer), "%s %s byte %d of %s with a misaligned atomic", who, verb, fault.Address, name)
	case in.Access.Stride > 0 && fault.Address/uint64(in.Access.Stride) > math.MaxInt32:
		return r.diagnostic(f.site, help, "%s %s %s, which is before the start if the index is signed", who, verb, r.element(f.site, fault.Region, fault.Address))
	case in.Access.Class == ir.ClassImage:
		return r.diagnostic(f.site, help, "%s %s a texel outside %s", who, verb, name)
	}
	return r.diagnostic(f.site, help, "%s %s %s, past the end of its %d bytes", who, verb, r.element(f.site, fault.Region, fault.Address), size)
}

func (r *report) describeFreed(f *finding, who string, region ir.RegionID, address uint64) diag.Diagnostic {
	return r.diagnostic(f.site, "free the memory only once every dispatch that has its address has ended",
		"%s follows a device address to %s, whose memory has been freed", who, r.element(f.site, region, address))
}

// expand puts values into the message of an ir.Check.
func expand(message string, values [4]uint32) string {
	var pairs []string
	for i, v := range values {
		pairs = append(pairs,
			fmt.Sprintf("{%d}", i), strconv.FormatUint(uint64(v), 10),
			fmt.Sprintf("{%d:s}", i), strconv.Itoa(int(int32(v))),
			fmt.Sprintf("{%d:f}", i), fmt.Sprint(math.Float32frombits(v)))
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

// divergence is a barrier that present reaches and absent does not, because of cause.
func (m *monitor) divergence(barrier *ir.Instr, present, absent race.Invocation, cause *ir.Instr) *finding {
	describe := func(r *report, f *finding) diag.Diagnostic {
		d := r.diagnostic(f.site, cure(f.kind), "%s reaches this barrier, but %s does not", r.name(present), r.name(absent))
		switch {
		case cause == nil:
			d.Message += ": it has finished"
		case cause == barrier:
			d.Message += " in the same iteration"
		case cause.Op == ir.OpBarrier:
			r.relate(&d, f.site, cause.Site, "it waits at this barrier instead")
		case cause.Op == ir.OpIf:
			r.relate(&d, f.site, cause.Site, "it goes the other way here")
		default:
			r.relate(&d, f.site, cause.Site, "it leaves here")
		}
		return d
	}
	return &finding{kind: diag.BarrierDivergence, site: barrier.Site, group: m.group, describe: describe}
}

// demand is what makes poison matter.
type demand string

const (
	decidesBranch  demand = "decides a branch"
	decidesAddress demand = "decides an address"
	decidesCheck   demand = "is an operand that must be valid"
	isOutput       demand = "is written out"
	wouldRace      demand = "could race"
)

// poisoned reports that poison from an origin has reached in.
func (m *monitor) poisoned(in *ir.Instr, who race.Invocation, from origin, why demand) {
	source, decided, use := m.f.Def(from.value), from.decided, why
	key := findingKey{diag.Uninitialized, cmp.Or(decided.site, in.Site), source.Site}
	var robustness ir.Classes
	if !source.Op.IsAccess() {
		key.kind, robustness = m.f.Checks[source.Imm].Kind, m.f.Checks[source.Imm].Robustness
	}
	if m.findings.again(key) != nil {
		return
	}
	if decided.site != 0 {
		if who.Index, why = uint32(decided.invocation), decidesBranch; decided.isAccess {
			why = decidesAddress
		}
	}
	describe := func(r *report, f *finding) diag.Diagnostic {
		what := "an unset value"
		if f.kind != diag.Uninitialized {
			what = "an undefined value"
		}
		if why != isOutput && slices.ContainsFunc(m.model.Kinds, func(k *race.Kind) bool { return k.Site == f.site }) {
			why = decidesAddress // the branch or the check is lowering's own, for the access
		}
		d := r.diagnostic(f.site, cure(f.kind), "%s %s, in %s", what, why, r.name(who))
		switch source.Op {
		case ir.OpUndef:
			r.relate(&d, f.site, f.second, "it comes from %s", r.f.Checks[source.Imm].Message)
		case ir.OpTaint:
			r.relate(&d, f.site, f.second, "it arises here: %s", r.f.Checks[source.Imm].Message)
		default:
			if source.Access.Space == ir.Workgroup {
				d.Help = unsetWorkgroupCure
			} else if source.Access.Space == ir.Buffer {
				d.Help = unsetBufferCure
			}
			r.relate(&d, f.site, f.second, "it comes from %s, which is read here before anything sets it", r.element(f.second, from.region, uint64(from.address)))
		}
		if placeOf(r.f, in.Site).position.Line != placeOf(r.f, f.site).position.Line {
			r.relate(&d, f.site, in.Site, "what depends on that %s here", use)
		}
		return d
	}
	m.findings.add(&finding{kind: key.kind, site: key.site, second: key.second, group: m.group, steered: decided.site != 0, robustness: robustness, describe: describe})
}

// hang is a workgroup that stands in the given loops, certainly for ever or else at the timeout.
func (m *monitor) hang(loops []int, certain bool) *finding {
	var who []race.Invocation
	for _, loop := range loops {
		who = append(who, m.invocation(m.watchdog.latest[loop].invocation))
	}
	describe := func(r *report, f *finding) diag.Diagnostic {
		format := "%s is still in this loop at the timeout"
		if certain {
			format = "%s never leaves this loop: nothing that it depends on changes any more"
		}
		d := r.diagnostic(f.site, cure(f.kind), format, r.name(who[0]))
		for _, test := range exitTests(r.f, m.loops[loops[0]].in) {
			r.relate(&d, f.site, test, "it would leave by this test")
		}
		for i, loop := range loops[1:] {
			r.relate(&d, f.site, m.loops[loop].in.Site, "%s is in this loop", r.name(who[1+i]))
		}
		return d
	}
	return &finding{kind: diag.Hang, site: m.loops[loops[0]].in.Site, group: m.group, describe: describe}
}

// exitTests returns the first few lines, other than its own, with a branch that leaves a loop.
func exitTests(f *ir.Func, loop *ir.Instr) (sites []ir.SiteID) {
	const most = 3
	inside := make(map[*ir.Instr]bool)
	line := func(site ir.SiteID) place {
		p := placeOf(f, site)
		p.position.Column = 0
		return p
	}
	leaves := func(arm []*ir.Instr) bool {
		end := arm[len(arm)-1]
		return !inside[end.Target] && (end.Op == ir.OpExit || end.Target != loop)
	}
	seen := map[place]bool{line(loop.Site): true}
	ir.Walk(loop.Body, func(in *ir.Instr) { inside[in] = true })
	ir.Walk(loop.Body, func(in *ir.Instr) {
		if in.Op == ir.OpIf && len(sites) < most && !seen[line(in.Site)] && (leaves(in.Body) || leaves(in.Else)) {
			sites, seen[line(in.Site)] = append(sites, in.Site), true
		}
	})
	return sites
}

// outOfTime is a timeout that no loop is to blame for.
func outOfTime(message string) *finding {
	return &finding{kind: diag.Hang, describe: func(*report, *finding) diag.Diagnostic {
		return diag.Diagnostic{Note: diag.Note{Message: message}, Help: "allow more time, or check a smaller dispatch"}
	}}
}
