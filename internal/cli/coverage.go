package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/coverage"
)

func addCoverageFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "coverage", "", "write the lines and branches that ran to `FILE`, as lcov")
}

// coverageOutputs returns the lcov file, if one is asked for.
func coverageOutputs(path string, c *lockstep.Coverage) []outputFile {
	if path == "" {
		return nil
	}
	return []outputFile{{Path: path, Write: func(w io.Writer) error { return coverage.WriteLCOV(w, c.Points()) }}}
}

// summarize returns nil for no coverage.
func summarize(c *lockstep.Coverage) *coverage.Summary {
	if c == nil {
		return nil
	}
	return coverage.Summarize(c.Points())
}
