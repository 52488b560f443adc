package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/coverage"
	"github.com/lockstep/lockstep/internal/data"
)

func newCheckCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check SHADER",
		Short: "Run one dispatch under the checker",
		Long: `Run one dispatch under the checker, which names the line of each data race, access
out of bounds, unset value, divergent barrier, bad pointer, undefined result and
hang. With --subgroup-size all, it runs every size from 4 to 128 and also
reports outputs that differ between them, by more than the order of a sum explains.

With --auto it tries several sets of inputs for about a second, and --explore goes on
from there. A clean verdict says how much of the shader ran.

` + dataHelp,
		Example: `  lockstep check reduce.wgsl --auto
  lockstep check reduce.wgsl --auto --explore 10s --coverage reduce.info
  lockstep check matmul.comp --groups 4,4 --bind a=a.npy --bind b=b.npy --bind c=zeros:64x64
  lockstep check scan.spv --auto --subgroup-size all --ignore data-race@scan.comp:31 --sarif scan.sarif`,
		Args: takes("SHADER"),
		RunE: func(cmd *cobra.Command, args []string) error { return checkShader(cmd, args[0], &flags) },
	}
	flags.runFlags.add(cmd)
	flags.findings.add(cmd)
	cmd.Flags().DurationVar(&flags.explore, "explore", 0, "search made-up inputs and orders of execution for this `DURATION`")
	cmd.Flags().Uint64Var(&flags.engine.base.Order, "order", 0, "start workgroups and subgroups in order `N`: 1 is backwards, and others are scattered")
	cmd.Flag("subgroup-size").Usage = "`N` invocations in a subgroup, from 4 to 128, or all (default 32)"
	return cmd
}

type checkFlags struct {
	runFlags
	findings findingFlags
	explore  time.Duration
}

// findingFlags say what the checker reports, and where.
type findingFlags struct {
	strict   bool
	memory   uint32 // in MiB
	ignores  []diag.Ignore
	sarif    string
	coverage string
}

func (f *findingFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.strict, "strict", false, strictUsage)
	flags.Uint32Var(&f.memory, "check-memory", 0, checkMemoryUsage)
	flags.Func("ignore", ignoreUsage, func(text string) error {
		rule, err := diag.ParseIgnore(text)
		f.ignores = append(f.ignores, rule)
		return err
	})
	addSARIFFlag(cmd, &f.sarif)
	addCoverageFlag(cmd, &f.coverage)
}

const checkMemoryUsage = "let the check of a dispatch take up to `MIB` mebibytes (default: half of the machine's memory)"

// configure sets the options that the flags are for.
func (f *findingFlags) configure(o *lockstep.Options) {
	o.Strict, o.CheckMemory = f.strict, int64(f.memory)<<20
}

// kept drops the findings that --ignore names.
func (f *findingFlags) kept(findings []diag.Diagnostic) []diag.Diagnostic {
	return slices.DeleteFunc(findings, func(d diag.Diagnostic) bool {
		return slices.ContainsFunc(f.ignores, func(rule diag.Ignore) bool { return rule.Matches(d) })
	})
}

type checkReport struct {
	valuesReport
	Sizes    []sizeReport      `json:"subgroup_sizes,omitempty"`
	Coverage *coverage.Summary `json:"coverage"`
	Search   *searchReport     `json:"search,omitempty"`
}

// sizeReport is the outcome at one subgroup size.
type sizeReport struct {
	Size     int               `json:"size"`
	Findings []diag.Diagnostic `json:"findings"`
	// Differences are those of the outputs from the default size's.
	Differences []*data.Comparison `json:"differences,omitempty"`
}

func checkShader(cmd *cobra.Command, path string, flags *checkFlags) error {
	allSizes := flags.engine.subgroupSize == "all"
	if allSizes {
		flags.engine.subgroupSize = ""
	}
	if err := flags.checkStandardOutput(cmd, "sarif", "coverage"); err != nil {
		return err
	}
	if flags.explore < 0 {
		return usageErrorf(cmd, "--explore cannot be negative")
	}
	if err := flags.needWorkgroups(cmd); err != nil {
		return err
	}
	options, release, err := flags.engine.options(cmd)
	if err != nil {
		return err
	}
	defer release()
	options.Check, options.Coverage = true, new(lockstep.Coverage)
	flags.findings.configure(&options)
	j, err := flags.prepare(cmd, path, options, flags.findings.sarif, flags.findings.coverage)
	if err != nil {
		return err
	}
	if err := j.inspect(); err != nil {
		return err
	}
	var inputs *data.Set
	if allSizes {
		inputs = j.set.Clone()
	}
	run, err := j.dispatch(cmd, j.program, j.set, j.repeat)
	run.Findings = flags.findings.kept(run.Findings)
	report := checkReport{valuesReport: j.withValues(run)}
	if err == nil && (flags.request.Auto || flags.explore > 0) {
		report.Search, err = j.search(flags, &report.runReport)
	}
	if err == nil && allSizes {
		report.Sizes, err = checkEachSize(j, &flags.findings, inputs, &run)
		report.mergeSizes(repeatCommand(cmd.Context(), nil))
	}
	report.Coverage = summarize(options.Coverage)
	if err == nil {
		j.checkExpectations(&report.valuesReport)
		err = j.writeFiles(&run, append(sarifOutputs(flags.findings.sarif, report.Findings), coverageOutputs(flags.findings.coverage, options.Coverage)...)...)
	}
	if err != nil {
		newPrinter(cmd.ErrOrStderr()).Print(report.Findings...)
		return err
	}
	return printCheck(j, &report)
}

// checkEachSize runs the sizes other than the default, whose run is given.
// With an error, it returns what it has found so far.
func checkEachSize(j *job, findings *findingFlags, inputs *data.Set, usual *runReport) (reports []sizeReport, err error) {
	set := inputs.Clone()
	tolerance := j.expect.tolerance
	tolerance.ULP, tolerance.AnyOrder, tolerance.TermSize = 1, true, inputs.TypicalMagnitude()
	for _, size := range subgroupSizes {
		if size == lockstep.DefaultSubgroupSize {
			reports = append(reports, sizeReport{Size: size, Findings: usual.Findings})
			continue
		}
		if err != nil {
			continue
		}
		options := j.options
		options.SubgroupSize = size
		set.Restore(inputs)
		var run runReport
		run, err = j.dispatchOnce(j.cmd, j.shader, options, set)
		report := sizeReport{Size: size, Findings: findings.kept(run.Findings)}
		if err == nil && run.finished() && usual.finished() {
			report.Differences = differing(data.Compare(j.set, set, tolerance))
		}
		reports = append(reports, report)
	}
	return reports, err
}

// mergeSizes lists each finding once, with the sizes that it arose at, and then those that only a search has made.
// The command repeats the first inputs, which all sizes have had.
func (r *checkReport) mergeSizes(command string) {
	merged := []diag.Diagnostic{}
	var sizes [][]string
	for _, report := range r.Sizes {
		for _, finding := range report.Findings {
			if r.Search != nil && slices.ContainsFunc(r.Search.Dismissed, func(d diag.Diagnostic) bool { return diag.SamePlaces(finding, d) }) {
				continue
			}
			i := slices.IndexFunc(merged, func(other diag.Diagnostic) bool { return diag.SamePlaces(finding, other) })
			if i < 0 {
				i, merged, sizes = len(merged), append(merged, finding), append(sizes, nil)
			}
			sizes[i] = slices.Compact(append(sizes[i], fmt.Sprint(report.Size)))
		}
	}
	for _, found := range r.Findings {
		bare := found
		bare.Related = slices.DeleteFunc(slices.Clone(found.Related), func(n diag.Note) bool { return strings.HasPrefix(n.Message, repeatNote) })
		if !slices.ContainsFunc(merged, func(d diag.Diagnostic) bool { return diag.SamePlaces(bare, d) }) {
			merged = append(merged, found)
		}
	}
	for i := range sizes {
		merged[i].Message += fmt.Sprintf(" (at subgroup size %s)", strings.Join(sizes[i], ", "))
		if r.Search != nil && r.Search.Trials > 1 {
			merged[i].Related = append(slices.Clip(merged[i].Related), diag.Note{Message: repeatNote + command})
		}
	}
	r.Findings = merged
}

func printCheck(j *job, report *checkReport) (err error) {
	differs := slices.ContainsFunc(report.Sizes, func(r sizeReport) bool { return len(r.Differences) > 0 })
	if j.json {
		err = printJSON(j.cmd.OutOrStdout(), report)
	} else {
		err = j.printText(&report.runReport, false)
		for _, size := range report.Sizes {
			for _, c := range size.Differences {
				printComparison(j.cmd.ErrOrStderr(), c, fmt.Sprint("subgroup size ", lockstep.DefaultSubgroupSize), fmt.Sprint("subgroup size ", size.Size))
			}
		}
		if report.Search != nil {
			report.Search.print(j.cmd.ErrOrStderr())
		}
		if findingsStatus(report.Findings, false) == nil {
			fmt.Fprintln(j.cmd.ErrOrStderr(), report.Coverage)
		}
		summary := countFindings(report.Findings)
		if differs {
			summary += "; the results depend on the subgroup size"
		}
		fmt.Fprintln(j.cmd.ErrOrStderr(), summary)
	}
	switch {
	case err != nil:
		return err
	case differs:
		return statusFault
	}
	return findingsStatus(report.Findings, j.options.Strict)
}
