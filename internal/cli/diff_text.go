package cli

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
)

// describeAgreement counts only what was written: the rest agrees whatever the shaders do.
func describeAgreement(usages []data.Usage) string {
	written, unchanged, resources := 0, 0, 0
	for _, u := range usages {
		written, unchanged, resources = written+u.Changed, unchanged+u.Scalars-u.Changed, resources+min(u.Changed, 1)
	}
	if written == 0 {
		return "nothing to compare: neither run changed any value"
	}
	verdict := fmt.Sprintf("no differences in %s of %s", count(written, "value"), count(resources, "resource"))
	if unchanged > 0 {
		verdict += fmt.Sprintf("; neither run changed the other %d", unchanged)
	}
	return verdict
}

func printDiff(cmd *cobra.Command, report *diffReport, asJSON bool) (err error) {
	a, b := report.Runs[0], report.Runs[1]
	findings := report.Findings
	if len(findings) == 0 {
		findings = slices.CompactFunc(slices.Concat(a.Findings, b.Findings), diag.SamePlaces)
	}
	if out := cmd.OutOrStdout(); asJSON {
		err = printJSON(out, report)
	} else {
		for _, c := range differing(report.Resources) {
			printComparison(out, c, a.Label, b.Label)
		}
		newPrinter(cmd.ErrOrStderr()).Print(findings...)
		_, err = fmt.Fprintln(out, diag.Escape(report.Verdict))
	}
	if err == nil && (!report.Same || len(findings) > 0) {
		return statusFault
	}
	return err
}

func printComparison(w io.Writer, c *data.Comparison, a, b string) {
	fmt.Fprintln(w, diag.Escape(fmt.Sprintf("%s: %d of %s differ between %s and %s", c.Name, c.Count, count(c.Values, "value"), a, b)))
	line := func(label string, d data.Difference) {
		distance := fmt.Sprintf(" (%d apart)", d.Distance)
		if d.IsFloat && d.Distance == math.MaxUint64 {
			distance = ""
		} else if d.IsFloat {
			distance = fmt.Sprintf(" (%d ulp)", d.Distance)
		}
		fmt.Fprintf(w, "  %-6s %s: %s and %s%s\n", label, diag.Escape(d.Element), d.A, d.B, distance)
	}
	line("worst:", *c.Worst)
	label := "first:"
	for _, d := range c.First {
		line(label, d)
		label = ""
	}
}
