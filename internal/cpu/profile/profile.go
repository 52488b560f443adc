package profile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/debug"
	"github.com/lockstep/lockstep/internal/ir"
)

// memoryCost is that of a pass through the banks, a sector or a collision, where one
// subgroup's operation costs 1. A multiprocessor issues about four of those a cycle, and
// does about one of these.
const memoryCost = 4

// Profile is the counts of a dispatch.
type Profile struct {
	Invocations  uint64  `json:"invocations"`
	SubgroupSize uint32  `json:"subgroup_size"`
	Cost         uint64  `json:"cost"`
	Lines        []*Line `json:"lines"`
	// Advice holds the few problems that waste the most, worst first.
	Advice   []Advice          `json:"advice"`
	Findings []diag.Diagnostic `json:"findings,omitempty"`

	target *debug.Target
	kernel *debug.Kernel
}

// Line is the counts of one that ran, in all its inlined copies.
type Line struct {
	debug.Place
	Runs   uint64  `json:"runs"`   // by invocations
	Active float64 `json:"active"` // the share of lanes, in the subgroups that ran it
	Cost   uint64  `json:"cost"`

	BankWays        uint64 `json:"bank_ways,omitempty"` // the most passes of one access
	BankPasses      uint64 `json:"bank_passes,omitempty"`
	IdealBankPasses uint64 `json:"ideal_bank_passes,omitempty"`
	Sectors         uint64 `json:"sectors,omitempty"`
	IdealSectors    uint64 `json:"ideal_sectors,omitempty"`
	Atomics         uint64 `json:"atomics,omitempty"`
	Collisions      uint64 `json:"collisions,omitempty"` // atomics that wait for another lane's

	operations, laneOperations uint64 // summed over subgroups, and over lanes
	lanes, shared, buffers     tally  // for their samples
}

// Problem is a way to waste time.
type Problem string

// The problems.
const (
	BankConflicts Problem = "bank-conflicts"
	Uncoalesced   Problem = "uncoalesced"
	Collisions    Problem = "atomic-collisions"
	Divergence    Problem = "divergence"
)

// Title names a problem in the plural.
func (p Problem) Title() string {
	return map[Problem]string{BankConflicts: "bank conflicts", Uncoalesced: "scattered accesses", Collisions: "colliding atomics", Divergence: "idle lanes"}[p]
}

// Advice is a problem of a line.
type Advice struct {
	debug.Place
	Problem Problem `json:"problem"`
	Share   float64 `json:"share"` // of the dispatch's cost, that curing it would save
	Message string  `json:"message"`
	Cure    string  `json:"cure"`
}

func newProfile(t *debug.Target, c *counter, watched []*ir.Instr) *Profile {
	f := c.Func
	p := &Profile{
		Invocations: c.Job.NumGroups() * uint64(f.Invocations()), SubgroupSize: f.SubgroupSize,
		Lines: []*Line{}, Advice: []Advice{}, target: t, kernel: c.Kernel,
	}
	type inlined struct {
		*Line
		caller ir.SiteID
	}
	lines, runs, operations := map[debug.Place]*Line{}, map[inlined]uint64{}, countOperations(c.Kernel)
	for probe, in := range watched {
		counts := &c.tallies[probe]
		if counts.subgroups == 0 {
			continue
		}
		place := t.PlaceOf(f.Sites[in.Site])
		l := lines[place]
		if l == nil {
			l = &Line{Place: place}
			lines[place] = l
		}
		if in.Op.IsAccess() {
			if l.addAccess(p.kernel, in, counts, c.ways[probe]); l.Runs == 0 { // a compiler's own code has no markers
				l.Runs, l.lanes = counts.lanes, tally{subgroups: counts.subgroups, lanes: counts.lanes}
			}
			continue
		}
		// A line has a marker in each of its blocks, and ran as often as the busiest.
		key := inlined{l, f.Sites[in.Site].Caller}
		l.Runs += counts.lanes - min(counts.lanes, runs[key])
		runs[key] = max(runs[key], counts.lanes)
		l.operations += operations[in] * counts.subgroups
		l.laneOperations += operations[in] * counts.lanes
		l.lanes.add(counts)
	}
	p.Lines = slices.AppendSeq(p.Lines, maps.Values(lines))
	slices.SortFunc(p.Lines, func(a, b *Line) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Instruction, b.Instruction))
	})
	for _, l := range p.Lines {
		if l.Active = ratio(l.laneOperations, l.operations*uint64(f.SubgroupSize)); l.operations == 0 {
			l.Active = ratio(l.lanes.lanes, l.lanes.subgroups*uint64(f.SubgroupSize))
		}
		l.Cost = l.operations + memoryCost*(l.BankPasses+l.Sectors+l.Collisions)
		p.Cost += l.Cost
	}
	p.advise()
	return p
}

func ratio(part, whole uint64) float64 { return float64(part) / float64(max(whole, 1)) }

// Share returns a line's part of the cost.
func (p *Profile) Share(l *Line) float64 { return ratio(l.Cost, p.Cost) }

// countOperations returns how many scalar operations follow each marker, up to the next.
func countOperations(k *debug.Kernel) map[*ir.Instr]uint64 {
	counts := map[*ir.Instr]uint64{}
	var visit func(body []*ir.Instr, marker *ir.Instr)
	visit = func(body []*ir.Instr, marker *ir.Instr) {
		for _, in := range body {
			switch {
			case k.IsStatement(in):
				marker = in
			case in.Op.IsConstruct():
				visit(in.Body, marker)
				visit(in.Else, marker)
			case in.Op != ir.OpCheck && !in.Op.IsTerminator():
				counts[marker]++
			}
		}
	}
	visit(k.Func.Body, nil)
	return counts
}

func (l *Line) addAccess(k *debug.Kernel, in *ir.Instr, t *tally, ways uint64) {
	if isAtomic(k, in) {
		l.Atomics, l.Collisions = l.Atomics+t.lanes, l.Collisions+t.collisions
	}
	switch in.Access.Class {
	case ir.ClassWorkgroup:
		l.shared.add(t)
		l.BankWays, l.BankPasses, l.IdealBankPasses = max(l.BankWays, ways), l.shared.units, l.shared.idealUnits
	case ir.ClassBuffer:
		l.buffers.add(t)
		l.Sectors, l.IdealSectors = l.buffers.units, l.buffers.idealUnits
	}
}

// problems returns all that a line has.
func (p *Profile) problems(l *Line) (all []Advice) {
	add := func(problem Problem, waste float64, cure, format string, args ...any) {
		if waste > 0 {
			all = append(all, Advice{l.Place, problem, waste / float64(p.Cost), fmt.Sprintf(format, args...), cure})
		}
	}
	add(BankConflicts, float64(memoryCost*(l.BankPasses-l.IdealBankPasses)),
		"pad each row by one element, or have neighbouring lanes take neighbouring words",
		"lanes want up to %d words from one bank of workgroup memory, so it takes %s passes where %s would do", l.BankWays, Number(l.BankPasses), Number(l.IdealBankPasses))
	add(Uncoalesced, float64(memoryCost*(l.Sectors-l.IdealSectors)),
		"have neighbouring lanes take neighbouring elements: swap the axes, keep each field in an array of its own, or go through workgroup memory",
		"it touches %s sectors of buffer where %s would hold the bytes", Number(l.Sectors), Number(l.IdealSectors))
	add(Collisions, float64(memoryCost*l.Collisions),
		"combine the values of a subgroup first and have one lane do the atomic, or spread them over more addresses",
		"%s of its %s atomics wait for another lane's at the same address", Number(l.Collisions), Number(l.Atomics))
	cure := "branch on what a whole subgroup shares, or pack the work into consecutive invocations"
	if n, size := uint64(p.kernel.Func.Invocations()), uint64(p.SubgroupSize); l.Active >= ratio(n, (n+size-1)/size*size) {
		cure = fmt.Sprintf("make the size of a workgroup a multiple of %d", size)
	}
	add(Divergence, float64(l.operations)*(1-l.Active), cure, "only %s of the lanes are active", Percent(l.Active))
	slices.SortStableFunc(all, worseFirst)
	return all
}

func worseFirst(a, b Advice) int { return cmp.Compare(b.Share, a.Share) }

func (p *Profile) advise() {
	const most, leastShare = 3, 0.02
	for _, l := range p.Lines {
		p.Advice = append(p.Advice, slices.DeleteFunc(p.problems(l), func(a Advice) bool { return a.Share < leastShare })...)
	}
	slices.SortStableFunc(p.Advice, worseFirst)
	p.Advice = p.Advice[:min(len(p.Advice), most)]
}

// Number spells a count, a large one to three digits.
func Number(n uint64) string {
	if n < 100_000 {
		return fmt.Sprint(n)
	}
	x, prefixes := float64(n)/1000, "kMGTPE"
	for ; x >= 999.5; x /= 1000 {
		prefixes = prefixes[1:]
	}
	return fmt.Sprintf("%.3g%c", x, prefixes[0])
}

// Percent spells a share, and rounds none to all or nothing.
func Percent(share float64) string {
	switch percent := 100 * share; {
	case percent > 0 && percent < 1:
		return "<1%"
	case percent > 99 && percent < 100:
		return "99%"
	default:
		return fmt.Sprint(math.Round(percent), "%")
	}
}

// Cells returns a line's columns in a table: runs, active lanes, bank ways, sectors and collisions.
func (l *Line) Cells() [5]string {
	cells := [5]string{Number(l.Runs), Percent(l.Active)}
	if l.BankWays > 0 {
		cells[2] = fmt.Sprint(l.BankWays)
	}
	if l.Sectors > 0 {
		cells[3] = Number(l.Sectors) + "/" + Number(l.IdealSectors)
	}
	if l.Atomics > 0 {
		cells[4] = Number(l.Collisions) + "/" + Number(l.Atomics)
	}
	return cells
}

// Costliest returns at most n lines, in their order.
func (p *Profile) Costliest(n int) []*Line {
	ranked := slices.SortedStableFunc(slices.Values(p.Lines), func(a, b *Line) int { return cmp.Compare(b.Cost, a.Cost) })
	kept := map[*Line]bool{}
	for _, l := range ranked[:min(n, len(ranked))] {
		kept[l] = true
	}
	return slices.DeleteFunc(slices.Clone(p.Lines), func(l *Line) bool { return !kept[l] })
}
