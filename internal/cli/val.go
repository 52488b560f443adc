package cli

import (
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/spv/validate"
)

func newValCommand() *cobra.Command {
	var options validate.Options
	var testCase string
	cmd := &cobra.Command{
		Use:   "val [SHADER]",
		Short: "Validate SPIR-V, as spirv-val does",
		Long: `Check a compute module against the SPIR-V specification and, with a Vulkan
--target-env, against Vulkan's rules. It reports every error that it can, and
prints nothing for a valid module. What it has no rules for, such as the other
stages, it names in a warning.`,
		Example: `  lockstep val kernel.spv
  lockstep val --target-env vulkan1.2 --scalar-block-layout kernel.spv`,
		Args: takes("[SHADER]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			module, err := readModule(cmd, inputPath(args), testCase, options.Target.Version)
			if err != nil {
				return err
			}
			warnings, err := validate.Module(module, options)
			if err != nil {
				printError(cmd.ErrOrStderr(), err)
				err = statusOf(err)
			}
			newPrinter(cmd.ErrOrStderr()).Print(warnings...)
			return err
		},
	}
	addTargetFlag(cmd, &options.Target, "apply the rules of an `ENV` such as vulkan1.2 (default: the SPIR-V specification alone)")
	flags := cmd.Flags()
	flags.BoolVar(&options.RelaxBlockLayout, "relax-block-layout", false, "allow VK_KHR_relaxed_block_layout, as Vulkan 1.1 does")
	flags.BoolVar(&options.UniformBufferStandardLayout, "uniform-buffer-standard-layout", false, "allow std430 in uniform buffers")
	flags.BoolVar(&options.ScalarBlockLayout, "scalar-block-layout", false, "allow scalar layout in buffers and push constants")
	flags.BoolVar(&options.WorkgroupScalarBlockLayout, "workgroup-scalar-block-layout", false, "allow scalar layout in Workgroup blocks")
	flags.BoolVar(&options.SkipBlockLayout, "skip-block-layout", false, "do not check the values of offsets and strides")
	flags.BoolVar(&options.AllowLocalSizeID, "allow-localsizeid", false, "allow LocalSizeId before Vulkan 1.3")
	flags.BoolVar(&options.AllowOffsetTextureOperand, "allow-offset-texture-operand", false, "allow the Offset image operand outside gathers")
	flags.BoolVar(&options.AllowAnyWidthBitwise, "allow-vulkan-32-bit-bitwise", false, "allow bit-field instructions on widths other than 32")
	addCaseFlag(cmd, &testCase)
	return cmd
}
