package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/spv/harden"
	"github.com/lockstep/lockstep/spirv"
)

func newHardenCommand() *cobra.Command {
	var load lockstep.LoadOptions
	var path string
	var only, skip []string
	names := harden.All.Names()
	cmd := &cobra.Command{
		Use:   "harden MODULE -o OUT.spv",
		Short: "Rewrite SPIR-V so that it has defined behaviour",
		Long: `Rewrite a shader so that it has the defined behaviour of WebGPU: memory starts as
zero, indices and texel coordinates stay in bounds, and no integer operation is
undefined. Names and lines are kept. An output that ends in .spvasm is assembly.

The passes are ` + strings.Join(names, ", ") + ".",
		Example: `  lockstep harden kernel.spv -o safe.spv
  lockstep harden kernel.spv --only workgroup,indices -o safe.spv`,
		Args: takes("MODULE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := needModuleOutput(cmd, args[0], path); err != nil {
				return err
			}
			chosen, err := harden.ParsePasses(only)
			if err != nil {
				return usageErrorf(cmd, "--only: %v", err)
			}
			if !cmd.Flags().Changed("only") {
				chosen = harden.All
			} else if chosen == 0 {
				return usageErrorf(cmd, "--only names no pass")
			}
			skipped, err := harden.ParsePasses(skip)
			if err != nil {
				return usageErrorf(cmd, "--skip: %v", err)
			}
			shader, err := loadShader(cmd.Context(), cmd, args[0], load)
			if err != nil {
				return err
			}
			index, err := spirv.NewIndex(shader.Module())
			if err != nil {
				return err
			}
			module, err := harden.Module(index, chosen&^skipped)
			if err != nil {
				return err
			}
			return writeModule(cmd, path, module)
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE`, or - for standard output")
	cmd.Flags().StringSliceVar(&only, "only", nil, "run only these `PASSES`")
	cmd.Flags().StringSliceVar(&skip, "skip", nil, "leave out these `PASSES`")
	choices(cmd, "only", names...)
	choices(cmd, "skip", names...)
	addLoadFlags(cmd, &load)
	return cmd
}
