package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/diag"
)

const (
	strictUsage = "also report what the specifications forbid but drivers honour, and fail for a warning"
	ignoreUsage = "silence findings of a kind, as `KIND[@[FILE:]LINE]`"
	isaUsage    = "the JIT's `ISA`, avx512, avx2 or neon (default: the best the CPU has)"
)

func addSARIFFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "sarif", "", "write the findings to `FILE` as SARIF, for code review")
}

// sarifOutputs returns the SARIF file, if one is asked for.
func sarifOutputs(path string, findings []diag.Diagnostic) []outputFile {
	if path == "" {
		return nil
	}
	return []outputFile{{Path: path, Write: func(w io.Writer) error { return diag.WriteSARIF(w, version(), findings) }}}
}

// countFindings returns "no findings", "2 findings" or "1 finding and 3 warnings".
func countFindings(findings []diag.Diagnostic) string {
	warnings := 0
	for _, d := range findings {
		if d.Warning {
			warnings++
		}
	}
	if warnings == 0 {
		return count(len(findings), "finding")
	}
	return count(len(findings)-warnings, "finding") + " and " + count(warnings, "warning")
}

// findingsStatus blames the input for an error, and under --strict for a warning.
func findingsStatus(findings []diag.Diagnostic, strict bool) error {
	if slices.ContainsFunc(findings, func(d diag.Diagnostic) bool { return strict || !d.Warning }) {
		return statusFault
	}
	return nil
}
