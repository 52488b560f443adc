// Package explore checks a shader on more inputs than the first that --auto makes up,
// and in other orders of execution.
//
// Each trial is a command line: the user's, with more flags. So what the user bound
// never changes, and a finding repeats from the flags alone.
//
//	plans.go    the sets of inputs that are always tried
//	mutate.go   those that follow, guided by coverage and by the shader's constants
//	flow.go     what the module says of its inputs before it runs
//	budget.go   how many runs each phase has
//	grid.go     what only a made-up number of workgroups causes
//	verdict.go  tells faults from what only unfit inputs cause, and shortens their flags
package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/spirv"
)

// Search is a check that has run once, on its first inputs.
type Search struct {
	Shader  *lockstep.Shader
	Options lockstep.Options // with Check and Coverage
	Program *lockstep.Program
	Request data.Request

	// These are of that run.
	Set      *data.Set
	Groups   [3]uint32
	Findings []diag.Diagnostic
	Took     time.Duration

	// Keep drops the findings that the user has silenced.
	Keep func([]diag.Diagnostic) []diag.Diagnostic
	// Timeout, unless it is zero, is the user's for each run.
	Timeout time.Duration
	// Duration, unless it is zero, is how long to go on after the usual sets of inputs.
	Duration time.Duration
	// OtherSizes lets that vary the size of subgroups, which the user has left open.
	OtherSizes bool
}

// Result is what came of a search. Options.Coverage then has all that any trial ran.
type Result struct {
	Findings []Finding
	// Dismissed has those that other made-up inputs avoid, on the same path.
	Dismissed []diag.Diagnostic
	Invented  []string // the names of the inputs
	Trials    int
}

// Finding is one with the flags to add to the user's, so that the first inputs have it.
type Finding struct {
	diag.Diagnostic
	Flags []string
}

// trial is a set of inputs and a schedule.
type trial struct {
	values []string // by input: a scalar, a generator, or empty for what --auto gives
	// scale, unless it is zero, multiplies the made-up lengths, and then groups stay as they were.
	scale  int
	groups [3]uint32
	// excuses, if set, is the only kind of finding that it is a witness for. Its groups do not follow the data.
	excuses diag.Kind
	schedule
}

// schedule is what a trial's program is compiled for.
type schedule struct {
	order        uint64
	subgroupSize int
}

func (t trial) clone() trial {
	t.values = slices.Clone(t.values)
	return t
}

func (t trial) name(flags []string) string { return fmt.Sprint(flags, t.excuses) }

// outcome is what came of a trial that ran to its end.
type outcome struct {
	trial
	flags    []string
	findings map[key]diag.Diagnostic
	ran      []bool // as searcher.points
}

type searcher struct {
	Search
	ctx    context.Context
	inputs []data.Input
	flow   *flow
	first  *outcome

	programs map[schedule]*lockstep.Program
	points   []lockstep.CoveragePoint // as all trials have left them
	tried    map[string]*outcome      // by name; nil if it did not end
	trials   int
	// distinct has one outcome for each way that trials have gone, and corpus those that ran something new.
	distinct, corpus []*outcome
	signatures       map[string]*outcome
	allowance
}

// Run searches. If ctx ends, it returns what it has found so far.
func (search Search) Run(ctx context.Context) (Result, error) {
	index, err := spirv.NewIndex(search.Shader.Module())
	if err != nil {
		return Result{}, err
	}
	given := schedule{search.Options.Order, search.Options.SubgroupSize}
	s := &searcher{
		Search: search, ctx: ctx, inputs: search.Set.Invented(),
		programs: map[schedule]*lockstep.Program{given: search.Program}, tried: map[string]*outcome{}, signatures: map[string]*outcome{},
	}
	defer s.closePrograms()
	s.flow = newFlow(index, s.inputs)
	s.first = s.record(trial{values: make([]string, len(s.inputs)), groups: s.Groups, schedule: given}, nil, s.Findings)

	start, plans := time.Now(), s.plans()
	s.spend(s.Took)
	s.allow(budget, mostPlans)
	for i, t := range plans[:min(len(plans), mostPlans)] {
		if s.Took > budget || i >= fewestPlans && s.isLate() {
			break
		}
		s.try(t)
	}
	s.allow(s.Duration-time.Since(start), int(min(s.Duration/quick, assuredRuns)))
	s.mutate()
	result := s.conclude()
	s.Options.Coverage.Add(s.points...)
	return result, context.Cause(ctx)
}

func (s *searcher) isLate() bool { return s.ctx.Err() != nil || s.isSpent() }

func (s *searcher) closePrograms() {
	for _, p := range s.programs {
		if p != s.Program {
			p.Close()
		}
	}
}

// try runs a trial, unless it has run. It returns nil if the data does not fit its
// types, or the run does not end soon: a made-up count can be absurd.
func (s *searcher) try(t trial) *outcome {
	request, flags := s.Request.With(s.inputs, s.dataOf(t))
	follows := s.choosesGrid()
	if follows && (t.scale != 0 || t.excuses != "") || !follows && t.groups != s.Groups {
		follows, flags = false, append(flags, "--groups", data.FormatGroups(t.groups))
		request.Grid = data.Grid{}
	}
	if t.order != s.Options.Order {
		flags = append(flags, "--order", fmt.Sprint(t.order))
	}
	if t.subgroupSize != s.Options.SubgroupSize {
		flags = append(flags, "--subgroup-size", fmt.Sprint(t.subgroupSize))
	}
	if o, known := s.tried[t.name(flags)]; known {
		return o
	}
	const mostRemembered = 1 << 14
	if len(s.tried) == mostRemembered {
		clear(s.tried)
	}
	s.tried[t.name(flags)] = nil
	start := time.Now()
	defer func() { s.spend(time.Since(start)) }()
	set, err := data.Bind(request, s.Program.Interface())
	if err != nil {
		return nil
	}
	if follows {
		t.groups = set.CoveringGroups(request.Grid)
	}
	findings, err := s.dispatch(t.schedule, set.Dispatch(t.groups))
	if err != nil {
		return nil
	}
	// Made-up numbers can overflow in any kernel.
	return s.record(t, flags, slices.DeleteFunc(s.Keep(findings), func(d diag.Diagnostic) bool { return d.Warning }))
}

func (s *searcher) dispatch(how schedule, d *lockstep.Dispatch) ([]diag.Diagnostic, error) {
	if s.programs[how] == nil {
		options := s.Options
		options.Order, options.SubgroupSize = how.order, how.subgroupSize
		program, err := s.Shader.Compile(s.ctx, options)
		if err != nil {
			return nil, err
		}
		s.programs[how] = program
	}
	// It is cancelled and has no deadline, of which the checker would make a hang.
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	limit := max(budget, 4*s.Took)
	defer time.AfterFunc(min(limit, cmp.Or(s.Timeout, limit)), cancel).Stop()
	s.Options.Coverage.Reset()
	result, err := s.programs[how].Dispatch(ctx, d)
	return diag.Import(result.Findings...), err
}

// record notes the outcome of the latest dispatch.
func (s *searcher) record(t trial, flags []string, findings []diag.Diagnostic) *outcome {
	o := &outcome{trial: t, flags: flags, findings: map[key]diag.Diagnostic{}}
	signature, isNew := fmt.Append(nil, t.schedule, t.excuses, s.isPlausible(t), s.hasZeroParameter(t), s.presetsAtomics(t), s.hasFirstArrays(t)), s.corpus == nil
	for _, d := range findings {
		o.findings[keyOf(d)], signature = d, fmt.Append(signature, keyOf(d))
	}
	for i, p := range s.Options.Coverage.Points() {
		if i == len(s.points) {
			s.points, isNew = append(s.points, p), isNew || p.Ran
		}
		if o.ran = append(o.ran, p.Ran); p.Ran {
			isNew, s.points[i].Ran, signature = isNew || !s.points[i].Ran, true, fmt.Append(signature, " ", i)
		}
	}
	if s.signatures[string(signature)] == nil {
		s.signatures[string(signature)], s.distinct = o, append(s.distinct, o)
	}
	if isNew {
		s.corpus = append(s.corpus, o)
	}
	s.trials++
	s.tried[t.name(flags)] = o
	return o
}
