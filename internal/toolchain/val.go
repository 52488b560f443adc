package toolchain

import (
	"context"

	"github.com/lockstep/lockstep/internal/console"
	"github.com/lockstep/lockstep/internal/spv/validate"
)

var validator = Tool{
	Name:  "val",
	Short: "Validate SPIR-V, as spirv-val does",
	long: `Check a compute module against the SPIR-V specification and, with a Vulkan
--target-env, against Vulkan's rules. It reports every error that it can, and
prints nothing for a valid module. What it has no rules for, such as the other
stages, it names in a warning.`,
	examples:    []string{"kernel.spv", "--target-env vulkan1.2 --scalar-block-layout kernel.spv"},
	ReadsModule: true,
	define:      defineValidator,
}

func defineValidator(flags Flags) Action {
	var options validate.Options
	defineTarget(flags, &options.Target, "apply the rules of an `ENV` such as vulkan1.2 (default: the SPIR-V specification alone)")
	flags.BoolVar(&options.RelaxBlockLayout, "relax-block-layout", false, "allow VK_KHR_relaxed_block_layout, as Vulkan 1.1 does")
	flags.BoolVar(&options.UniformBufferStandardLayout, "uniform-buffer-standard-layout", false, "allow std430 in uniform buffers")
	flags.BoolVar(&options.ScalarBlockLayout, "scalar-block-layout", false, "allow scalar layout in buffers and push constants")
	flags.BoolVar(&options.WorkgroupScalarBlockLayout, "workgroup-scalar-block-layout", false, "allow scalar layout in Workgroup blocks")
	flags.BoolVar(&options.SkipBlockLayout, "skip-block-layout", false, "do not check the values of offsets and strides")
	flags.BoolVar(&options.AllowLocalSizeID, "allow-localsizeid", false, "allow LocalSizeId before Vulkan 1.3")
	flags.BoolVar(&options.AllowOffsetTextureOperand, "allow-offset-texture-operand", false, "allow the Offset image operand outside gathers")
	flags.BoolVar(&options.AllowAnyWidthBitwise, "allow-vulkan-32-bit-bitwise", false, "allow bit-field instructions on widths other than 32")
	return func(_ context.Context, job Job) error {
		module, err := job.Module(options.Target.Version)
		if err != nil {
			return err
		}
		warnings, err := validate.Module(module, options)
		if err != nil {
			console.PrintError(job.Err, err)
			err = console.StatusOf(err)
		}
		console.NewPrinter(job.Err).Print(warnings...)
		return err
	}
}
