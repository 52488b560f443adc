package cli

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/amber"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/coverage"
	"github.com/lockstep/lockstep/internal/front/qpa"
)

// summary says in one line why a script did not pass.
func (r *scriptResult) summary() string {
	reasons := r.Diagnostics()[len(r.Warnings):]
	if len(reasons) == 0 || r.Status == amber.Pass {
		return ""
	}
	return reasons[max(slices.IndexFunc(reasons, func(f lockstep.Finding) bool { return !f.Warning }), 0)].Message
}

// details returns all the diagnostics, as a terminal without colour shows them.
func (r *scriptResult) details() string {
	var text strings.Builder
	(&diag.Printer{Out: &text, ReadFile: readContext}).Print(diag.Import(r.Diagnostics()...)...)
	return text.String()
}

// failures returns the failed expectations or the errors, each with a file to be shown in.
func (r *scriptResult) failures() []diag.Diagnostic {
	if r.Err == nil || r.Status == amber.Skip {
		return nil
	}
	all := slices.Clone(diag.Of(r.Err))
	for i := range all {
		d := &all[i]
		if d.File = cmp.Or(d.File, r.path); r.Status == amber.Fail && len(r.Findings) == 0 {
			d.ID = cmp.Or(d.ID, string(diag.Expectation))
		}
	}
	return all
}

func printScriptResult(cmd *cobra.Command, r scriptResult, quiet bool) {
	out := cmd.OutOrStdout()
	for _, line := range r.Printed {
		fmt.Fprintln(out, diag.Escape(strings.TrimSuffix(line, "\n")))
	}
	if r.Status == amber.Skip {
		reason := r.summary()
		if help := diag.Of(r.Err)[0].Help; help != "" {
			reason += "; " + help
		}
		fmt.Fprintf(out, "%-5s %s: %s\n", r.Status, diag.Escape(r.path), diag.Escape(reason))
		return
	}
	if r.Status != amber.Pass || !quiet {
		fmt.Fprintf(out, "%-5s %s\n", r.Status, diag.Escape(r.path))
	}
	newPrinter(cmd.ErrOrStderr()).Print(diag.Import(r.Diagnostics()...)...)
}

type testCounts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	Errors  int `json:"errors"`
}

func countResults(results []scriptResult) testCounts {
	n := map[amber.Status]int{}
	for _, r := range results {
		n[r.Status]++
	}
	return testCounts{n[amber.Pass], n[amber.Fail], n[amber.Skip], n[amber.Error]}
}

func (f *testFlags) writeReports(cmd *cobra.Command, results []scriptResult) error {
	counts, covered := countResults(results), summarize(f.base.Coverage)
	if f.json {
		report := newTestJSON(results, counts)
		report.Coverage = covered
		if err := printJSON(cmd.OutOrStdout(), report); err != nil {
			return err
		}
	} else if !f.quiet {
		if covered != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), covered)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%d passed, %d failed, %d skipped, %d with errors\n", counts.Passed, counts.Failed, counts.Skipped, counts.Errors)
	}
	var findings []diag.Diagnostic
	for _, r := range results {
		findings = append(append(findings, diag.Import(r.Findings...)...), r.failures()...)
	}
	outputs := slices.DeleteFunc([]outputFile{
		{Path: f.junit, Write: func(w io.Writer) error { return writeJUnit(w, results, counts) }},
		{Path: f.qpa, Write: func(w io.Writer) error { return writeQPA(w, results) }},
		{Path: f.bufferFile, Write: func(w io.Writer) error { return writeBuffers(w, f.bufferIDs, results) }},
	}, func(o outputFile) bool { return o.Path == "" })
	return streams(cmd).Write(cmd.Context(), slices.Concat(outputs, sarifOutputs(f.findings.sarif, findings), coverageOutputs(f.findings.coverage, f.base.Coverage))...)
}

type testJSON struct {
	Scripts  []scriptJSON      `json:"scripts"`
	Coverage *coverage.Summary `json:"coverage,omitempty"`
	testCounts
}

type scriptJSON struct {
	Path     string            `json:"path"`
	Status   amber.Status      `json:"status"`
	Engine   string            `json:"engine"`
	Message  string            `json:"message,omitempty"`
	Findings []diag.Diagnostic `json:"findings"`
	Errors   []diag.Diagnostic `json:"errors,omitempty"`
	Warnings []diag.Diagnostic `json:"warnings,omitempty"`
	Printed  []string          `json:"printed,omitempty"`
	TimeMS   float64           `json:"time_ms"`
}

func newTestJSON(results []scriptResult, counts testCounts) testJSON {
	all := testJSON{Scripts: make([]scriptJSON, len(results)), testCounts: counts}
	for i, r := range results {
		all.Scripts[i] = scriptJSON{
			Path: r.path, Status: r.Status, Engine: r.Engine, Message: r.summary(),
			Findings: append([]diag.Diagnostic{}, diag.Import(r.Findings...)...), Warnings: diag.Import(r.Warnings...),
			Printed: r.Printed, TimeMS: float64(r.Time.Microseconds()) / 1000,
		}
		if r.Err != nil {
			all.Scripts[i].Errors = diag.Of(r.Err)
		}
	}
	return all
}

// The elements of JUnit's XML, as CI services read it.
type (
	junitSuites struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Errors   int         `xml:"errors,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Time     string      `xml:"time,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		Time    string        `xml:"time,attr"`
		Failure *junitProblem `xml:"failure"`
		Error   *junitProblem `xml:"error"`
		Skipped *junitProblem `xml:"skipped"`
		Output  string        `xml:"system-out,omitempty"`
	}
	junitProblem struct {
		Message string `xml:"message,attr"`
		Details string `xml:",chardata"`
	}
)

func writeJUnit(w io.Writer, results []scriptResult, counts testCounts) error {
	suite := junitSuite{Name: "lockstep", Tests: len(results), Failures: counts.Failed, Errors: counts.Errors, Skipped: counts.Skipped}
	seconds := 0.0
	for _, r := range results {
		seconds += r.Time.Seconds()
		c := junitCase{Name: r.path, Class: filepath.Dir(r.path), Time: fmt.Sprintf("%.3f", r.Time.Seconds()), Output: strings.Join(r.Printed, "\n")}
		switch problem := (&junitProblem{r.summary(), r.details()}); r.Status {
		case amber.Fail:
			c.Failure = problem
		case amber.Error:
			c.Error = problem
		case amber.Skip:
			c.Skipped = problem
		}
		suite.Cases = append(suite.Cases, c)
	}
	suite.Time = fmt.Sprintf("%.3f", seconds)
	body, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, body)
	}
	return err
}

func writeQPA(w io.Writer, results []scriptResult) error {
	statuses := map[amber.Status]qpa.Status{amber.Pass: qpa.Pass, amber.Fail: qpa.Fail, amber.Skip: qpa.NotSupported, amber.Error: qpa.InternalError}
	cases := make([]qpa.Result, len(results))
	for i, r := range results {
		cases[i] = qpa.Result{Name: filepath.ToSlash(r.path), Status: statuses[r.Status], Summary: r.summary(), Details: r.details(), Duration: r.Time}
	}
	return qpa.Write(w, version(), cases)
}

// writeBuffers writes Amber's dump: each buffer's name, then its bytes, 16 to a line.
func writeBuffers(w io.Writer, names []string, results []scriptResult) error {
	for _, r := range results {
		for i, data := range r.Buffers {
			text := []byte(names[i] + "\n")
			for row := range slices.Chunk(data, 16) {
				if text = fmt.Appendf(text, " % x", row); len(row) == 16 {
					text = append(text, '\n')
				}
			}
			if _, err := w.Write(append(text, '\n')); err != nil {
				return err
			}
		}
	}
	return nil
}
