package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/console"
)

func init() { register("version", newVersionCommand) }

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Tell the build",
		Example: "  lockstep version",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), console.Build())
		},
	}
}
