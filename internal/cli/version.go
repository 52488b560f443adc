package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Tell the build",
		Example: "  lockstep version",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), describeBuild())
		},
	}
}

// releaseVersion is set by scripts/release, through the linker.
var releaseVersion string

// version is that of the release, or what the go command stamped: a tag, or a date and a commit.
func version() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// describeBuild is what --version prints.
func describeBuild() string {
	return fmt.Sprintf("lockstep %s %s %s/%s", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// offerVersion gives a command the flag --version.
func offerVersion(cmd *cobra.Command) {
	cmd.Version = describeBuild()
	cmd.SetVersionTemplate("{{.Version}}\n")
}
