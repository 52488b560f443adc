package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/spirv"
)

func newAsCommand() *cobra.Command {
	var options spirv.AssembleOptions
	var target spirv.Target
	var path string
	cmd := &cobra.Command{
		Use:   "as [FILE]",
		Short: "Assemble SPIR-V, as spirv-as does",
		Long: `Assemble SPIR-V, giving the same words as spirv-as. The version is that of
--target-env, or else of the text's "; Version:" comment, or else 1.6.`,
		Example: `  lockstep as kernel.spvasm -o kernel.spv
  lockstep as --target-env vulkan1.1 --preserve-numeric-ids - -o - < kernel.spvasm`,
		Args: takes("[FILE]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkModuleOutput(inputPath(args), path); err != nil {
				return err
			}
			if path != "-" && sameFile(inputPath(args), path) {
				return usageErrorf(cmd, "the output would replace the assembly in %s, with its names and comments", path)
			}
			content, name, err := streams(cmd).Read(inputPath(args))
			if err != nil {
				return err
			}
			if spirv.IsBinary(content) {
				return diag.Errorf(diag.Invalid, diag.Position{File: name}, "this is a SPIR-V binary, not assembly").
					WithHelp("`lockstep dis` turns it into text")
			}
			text := textfile.Decode(content)
			options.File, options.Version = name, cmp.Or(target.Version, spirv.HeaderVersion(text), spirv.Version1_6)
			words, err := spirv.AssembleWords(text, options)
			if err != nil {
				return err
			}
			return streams(cmd).WriteBytes(cmd.Context(), path, spirv.EncodeWords(words))
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&path, "output", "o", "out.spv", "write to `FILE`, or - for standard output")
	flags.BoolVar(&options.PreserveNumericIDs, "preserve-numeric-ids", false, "give ids such as %12 that number in the binary")
	addTargetFlag(cmd, &target, "make the SPIR-V version of an `ENV` such as spv1.4 or vulkan1.2")
	return cmd
}
