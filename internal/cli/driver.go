package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/vk/install"
)

func newDriverCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "driver",
		Short: "Print the path of the Vulkan driver's manifest",
		Long: `Print the path of the manifest of lockstep's Vulkan driver, for VK_DRIVER_FILES.
If the driver's library is not beside the command, the first use builds it into
the user's cache, which needs Go and a C compiler.

The driver then takes its settings from the variables that 'lockstep exec --help' names.`,
		Example: `  export VK_DRIVER_FILES=$(lockstep driver)
  LOCKSTEP_CHECK=1 ./my-tests`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			library, err := findLibrary(cmd)
			if err != nil {
				return err
			}
			folder, err := install.CacheFolder(library)
			if err != nil {
				return err
			}
			manifest := filepath.Join(folder, install.ManifestName)
			if err := streams(cmd).WriteBytes(cmd.Context(), manifest, install.Manifest(library)); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), manifest)
			return err
		},
	}
}

func findLibrary(cmd *cobra.Command) (string, error) {
	return install.Library(cmd.Context(), version(), cmd.ErrOrStderr())
}
