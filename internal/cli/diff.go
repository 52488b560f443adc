package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
)

type diffFlags struct {
	dispatchFlags
	engines    []string
	otherEntry string
	tolerance  data.Tolerance
	pictures   []string
}

func newDiffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff SHADER [OTHER]",
		Short: "Compare two shaders, or one on two engines",
		Long: `Run two shaders, or one on two engines, on the same bytes, and compare all that
either can write: integers exactly, floats within --ulp or within --atol and
--rtol, and NaN equal to NaN.
On a difference, the checker says whether undefined behaviour could explain it.
One shader with no --engines runs on the interpreter and on --engine.

` + dataHelp,
		Example: `  lockstep diff kernel.spv kernel.opt.spv --auto --ulp 4
  lockstep diff blur.wgsl --engines jit,vulkan --bind src=in.png --auto --diff-png dst=diff.png`,
		Args: takes("SHADER", "[OTHER]"),
		RunE: func(cmd *cobra.Command, args []string) error { return diffShaders(cmd, args, &f) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.engines, "engines", nil, "two engines, as `A,B`: auto, jit, avx512, avx2, neon, interp or vulkan")
	flags.Uint64Var(&f.tolerance.ULP, "ulp", 0, "let floats differ by `N` units in the last place")
	addToleranceFlags(cmd, &f.tolerance, "the first run's value")
	flags.StringArrayVar(&f.pictures, "diff-png", nil, "draw where an image differs, as `[ID=]FILE`")
	flags.StringVar(&f.otherEntry, "other-entry", "", "entry point `NAME` of OTHER (default: as --entry)")
	f.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("engine", "engines")
	return cmd
}

// side is one of the two runs.
type side struct {
	runReport
	Label string `json:"label"`

	shader  *lockstep.Shader
	options lockstep.Options
	program *lockstep.Program
	set     *data.Set
}

type diffReport struct {
	Same      bool               `json:"same"`
	Runs      [2]*side           `json:"runs"`
	Resources []*data.Comparison `json:"resources"`
	// Findings are the checker's, which runs only after a difference.
	Findings []diag.Diagnostic `json:"findings"`
	Verdict  string            `json:"verdict"`
}

func diffShaders(cmd *cobra.Command, paths []string, f *diffFlags) error {
	engines, err := f.enginePair(cmd, len(paths))
	if err != nil {
		return err
	}
	if err := f.needWorkgroups(cmd); err != nil {
		return err
	}
	report := diffReport{Same: true, Runs: [2]*side{{}, {}}, Resources: []*data.Comparison{}, Findings: []diag.Diagnostic{}}
	for i, s := range report.Runs {
		options, release, err := engines[i].options(cmd)
		if err != nil {
			return err
		}
		defer release()
		s.options = options
	}
	shareSubgroupSize(report.Runs)
	for i, s := range report.Runs {
		if err := f.compileSide(cmd, report.Runs, i, paths); err != nil {
			return err
		}
		defer s.program.Close()
	}
	f.label(report.Runs, paths)
	if err := checkSameKinds(report.Runs[0], report.Runs[1]); err != nil {
		return err
	}
	if err := f.findGrid(cmd, report.Runs[0].shader, report.Runs[0].program.Interface()); err != nil {
		return err
	}
	f.request.Declared = func() []lockstep.Resource {
		a, b := report.Runs[0], report.Runs[1]
		return append(unusedResources(a.shader, a.options), unusedResources(b.shader, b.options)...)
	}
	inputs, err := f.bind(cmd, report.Runs[0].program.Interface(), report.Runs[1].program.Interface())
	if err != nil {
		return err
	}
	if err := f.compare(cmd, &report, inputs); err != nil {
		return err
	}
	if err := f.drawPictures(cmd, &report, paths); err != nil {
		return err
	}
	return printDiff(cmd, &report, f.json)
}

// checkSameKinds refuses a binding that is a buffer in only one of the shaders,
// since no data would suit both.
func checkSameKinds(a, b *side) error {
	first := map[string]lockstep.Resource{}
	for _, r := range a.program.Interface().Resources {
		first[r.ID()] = r
	}
	for _, r := range b.program.Interface().Resources {
		if other, shared := first[r.ID()]; shared && a.shader != b.shader && other.Kind.IsBlock() != r.Kind.IsBlock() {
			return diag.Errorf(diag.Usage, diag.Position{}, "the shaders cannot take the same inputs: %s has %s, and %s has %s",
				a.Label, other.String(), b.Label, r.String())
		}
	}
	return nil
}

// shareSubgroupSize gives both sides the size nearest the default that a device
// has, unless one was asked for. Left to itself, each would have its own.
func shareSubgroupSize(sides [2]*side) {
	for _, s := range sides {
		if s.options.Device != nil && s.options.SubgroupSize == 0 {
			smallest, largest := s.options.Device.SubgroupSizes()
			if size := min(max(lockstep.DefaultSubgroupSize, smallest), largest); slices.Contains(subgroupSizes, size) {
				sides[0].options.SubgroupSize, sides[1].options.SubgroupSize = size, size
			}
		}
	}
}

func (f *diffFlags) enginePair(cmd *cobra.Command, shaders int) ([2]engineFlags, error) {
	pair := [2]engineFlags{f.engine, f.engine}
	switch {
	case f.engines == nil && shaders == 1:
		pair[0].engine = string(lockstep.Interpreter)
	case f.engines != nil && len(f.engines) != 2:
		return pair, usageErrorf(cmd, "--engines takes two engines, such as jit,vulkan")
	}
	for i, name := range f.engines {
		if pair[i].engine = name; slices.Contains(isaNames, name) {
			pair[i].engine, pair[i].isa = string(lockstep.JIT), name
		}
	}
	return pair, nil
}

func (f *diffFlags) compileSide(cmd *cobra.Command, sides [2]*side, i int, paths []string) (err error) {
	s, load := sides[i], f.load
	if i == 1 {
		load.Entry = cmp.Or(f.otherEntry, load.Entry)
	}
	if s.shader = sides[0].shader; i < len(paths) {
		if s.shader, err = f.loadShader(cmd, paths[i], load); err != nil {
			return err
		}
	}
	// An optimiser may have stripped the second shader's names, so the first's serve too.
	constants := append(s.shader.Constants(), sides[0].shader.Constants()...)
	if s.options.Specialization, err = data.ParseSpecialization(constants, f.specs); err != nil {
		return err
	}
	if err := checkDefaults(s.shader.Constants(), s.options.Specialization); err != nil {
		return err
	}
	s.options.Entry = load.Entry
	s.program, err = s.shader.Compile(cmd.Context(), s.options)
	return err
}

// label names each side by what tells it from the other.
func (f *diffFlags) label(sides [2]*side, paths []string) {
	for i, s := range sides {
		s.Engine, s.Findings = s.program.Engine(), []diag.Diagnostic{}
		engine := s.Engine
		if f.engines != nil {
			engine = f.engines[i]
		}
		switch {
		case len(paths) == 1:
			s.Label = engine
		case f.engines == nil:
			s.Label = paths[i]
		default:
			s.Label = paths[i] + " on " + engine
		}
	}
}

func (f *diffFlags) compare(cmd *cobra.Command, report *diffReport, inputs *data.Set) (err error) {
	if len(inputs.Writable()) == 0 {
		report.Verdict = "nothing to compare: no buffer or image can be written"
		return nil
	}
	for _, s := range report.Runs {
		s.set = inputs.Clone()
		if s.runReport, err = f.dispatch(cmd, s.program, s.set, 1); err != nil {
			return err
		}
	}
	report.Resources = data.Compare(report.Runs[0].set, report.Runs[1].set, f.tolerance)
	usages := inputs.Usages(report.Runs[0].set, report.Runs[1].set)
	for i, c := range report.Resources {
		c.Written = usages[i].Changed
	}
	if report.Same = len(differing(report.Resources)) == 0; !report.Same {
		return f.explain(cmd, report, inputs)
	}
	report.Verdict = describeAgreement(usages)
	return nil
}

// explain runs the checker on each shader.
func (f *diffFlags) explain(cmd *cobra.Command, report *diffReport, inputs *data.Set) error {
	sides := report.Runs[:]
	if sides[0].shader == sides[1].shader && sides[0].options.Entry == sides[1].options.Entry {
		sides = sides[:1]
	}
	for _, s := range sides {
		options := s.options
		options.Engine, options.ISA, options.Device, options.Check, options.Debug = lockstep.Auto, lockstep.BestISA, nil, true, lockstep.Debug{}
		run, err := f.dispatchOnce(cmd, s.shader, options, inputs.Clone())
		report.Findings = append(report.Findings, run.Findings...)
		if err != nil {
			report.Verdict = "the checker could not finish: " + err.Error()
			return cmd.Context().Err()
		}
	}
	if len(report.Findings) > 0 {
		report.Verdict = fmt.Sprintf("the checker has %s: that undefined behaviour may explain the difference", count(len(report.Findings), "finding"))
	} else {
		report.Verdict = "the checker finds no undefined behaviour: the difference lies in the code, in float precision, in the order of atomics or in the subgroup size"
	}
	return nil
}

func differing(all []*data.Comparison) []*data.Comparison {
	return slices.DeleteFunc(slices.Clone(all), func(c *data.Comparison) bool { return c.Count == 0 })
}

// drawPictures takes, where no ID is given, the first image that differs.
func (f *diffFlags) drawPictures(cmd *cobra.Command, report *diffReport, shaders []string) error {
	var files []outputFile
	var paths []string
	for _, argument := range f.pictures {
		candidates := append(differing(report.Resources), report.Resources...)
		path := argument
		if id, file, named := strings.Cut(argument, "="); named && len(candidates) > 0 {
			values, err := report.Runs[0].set.Find(id)
			if err != nil {
				return err
			}
			path, candidates = file, slices.DeleteFunc(candidates, func(c *data.Comparison) bool { return c.Name != values[0].Name })
		}
		i := slices.IndexFunc(candidates, (*data.Comparison).IsPicture)
		if i < 0 {
			return usageErrorf(cmd, "--diff-png %s: there is no such image that can be written", argument)
		}
		files = append(files, outputFile{Path: path, Write: candidates[i].WritePNG})
		paths = append(paths, path)
	}
	if err := checkOutputs(shaders, paths...); err != nil {
		return err
	}
	return streams(cmd).Write(cmd.Context(), files...)
}
