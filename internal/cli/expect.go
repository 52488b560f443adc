package cli

import (
	"errors"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
)

// addToleranceFlags adds --atol and --rtol, which bound the distance of a float from a reference.
func addToleranceFlags(cmd *cobra.Command, tolerance *data.Tolerance, reference string) {
	bound := func(to *float64) func(string) error {
		return func(text string) (err error) {
			if *to, err = strconv.ParseFloat(text, 64); err != nil || !(*to >= 0) || math.IsInf(*to, 0) {
				return errors.New("it takes a number that is not negative, such as 1e-5")
			}
			return nil
		}
	}
	cmd.Flags().Func("atol", "let floats differ from "+reference+" by `X`", bound(&tolerance.Absolute))
	cmd.Flags().Func("rtol", "and by a further `X` times its magnitude", bound(&tolerance.Relative))
}

// expectFlags say what a dispatch should leave behind.
type expectFlags struct {
	arguments []string
	tolerance data.Tolerance
}

func (f *expectFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.arguments, "expect", nil, "compare a resource afterwards, as `ID=DATA`; a difference is status 1")
	addToleranceFlags(cmd, &f.tolerance, "the expected value")
}

// readExpectations loads the data now, so --out may replace its file.
func (j *job) readExpectations() error {
	printed := len(j.set.Warnings)
	for _, argument := range j.expect.arguments {
		found, err := j.set.Expect(argument)
		if err != nil {
			return err
		}
		j.expectations = append(j.expectations, found...)
	}
	newPrinter(j.cmd.ErrOrStderr()).Print(j.set.Warnings[printed:]...)
	return nil
}

// checkExpectations adds a finding for each that fails. A shader that did not
// finish has a finding already, and no results.
func (j *job) checkExpectations(report *valuesReport) {
	if !report.finished() {
		return
	}
	for _, e := range j.expectations {
		c := e.Check(j.expect.tolerance)
		if report.Expectations = append(report.Expectations, c); c.Count > 0 {
			report.Findings = append(report.Findings, c.Finding(diag.Position{File: j.shader.Module().File}))
		}
	}
}
