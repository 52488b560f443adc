package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/explore"
)

// searchReport is what check says of the inputs that it made up.
type searchReport struct {
	Invented []string `json:"made_up"`
	Trials   int      `json:"trials"`
	// Dismissed has the findings of the first inputs that others avoid.
	Dismissed []diag.Diagnostic `json:"dismissed,omitempty"`
}

// search follows the first run with others, and replaces its findings by those that stand.
func (j *job) search(flags *checkFlags, first *runReport) (*searchReport, error) {
	result, err := explore.Search{
		Shader: j.shader, Options: j.options, Program: j.program, Request: j.request,
		Set: j.set, Groups: j.groups, Findings: first.Findings, Took: time.Duration(first.DispatchMS[0] * float64(time.Millisecond)),
		Keep: flags.findings.kept, Timeout: flags.engine.timeout, Duration: flags.explore, OtherSizes: !j.cmd.Flags().Changed("subgroup-size"),
	}.Run(j.cmd.Context())
	first.Findings = []diag.Diagnostic{}
	for _, f := range result.Findings {
		if result.Trials > 1 {
			f.Related = append(slices.Clip(f.Related), diag.Note{Message: repeatNote + repeatCommand(j.cmd.Context(), f.Flags)})
		}
		first.Findings = append(first.Findings, f.Diagnostic)
	}
	return &searchReport{append([]string{}, result.Invented...), result.Trials, result.Dismissed}, err
}

const repeatNote = "to repeat it: "

// argumentsKey finds the command's arguments in its context.
type argumentsKey struct{}

// repeatCommand returns the user's, with more flags and without those that only say what to report.
func repeatCommand(ctx context.Context, more []string) string {
	needless := []string{
		"--explore", "--coverage", "--sarif", "--out", "--print", "--expect", "--atol", "--rtol", "--repeat",
		"--watch", "--why", "--trace", "--workgroup", "--limit", "--depth", "--dump",
	}
	arguments, _ := ctx.Value(argumentsKey{}).([]string)
	words := []string{"lockstep"}
	for len(arguments) > 0 && arguments[0] != "--" {
		switch name, _, joined := strings.Cut(arguments[0], "="); {
		case name == "--json":
		case !slices.Contains(needless, name):
			words = append(words, arguments[0])
		case !joined && len(arguments) > 1:
			arguments = arguments[1:]
		}
		arguments = arguments[1:]
	}
	words = slices.Concat(words, more, arguments)
	for i, word := range words {
		words[i] = diag.ShellQuote(word)
	}
	return strings.Join(words, " ")
}

func (r *searchReport) print(w io.Writer) {
	const mostShown = 8
	if len(r.Invented) > 0 {
		names := diag.Escape(strings.Join(r.Invented[:min(len(r.Invented), mostShown)], ", "))
		if more := len(r.Invented) - mostShown; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		fmt.Fprintf(w, "made up %s, in %s\n", names, count(r.Trials, "run"))
	} else if r.Trials > 1 {
		fmt.Fprintf(w, "tried %s\n", count(r.Trials, "order"))
	}
	var dismissed []string
	for _, d := range r.Dismissed {
		dismissed = append(dismissed, d.ID+" at "+diag.Escape(diag.Position{File: d.File, Line: d.Line}.String()))
	}
	if dismissed = slices.Compact(dismissed); dismissed != nil {
		fmt.Fprintf(w, "left out what only some made-up sizes cause; bind your own to check for %s\n", strings.Join(dismissed, ", "))
	}
}
