package toolchain

import (
	"cmp"
	"context"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/spirv"
)

var assembler = Tool{
	Name:  "as",
	Short: "Assemble SPIR-V, as spirv-as does",
	long: `Assemble SPIR-V, giving the same words as spirv-as. The version is that of
--target-env, or else of the text's "; Version:" comment, or else 1.6.`,
	examples: []string{"kernel.spvasm -o kernel.spv", "--target-env vulkan1.1 --preserve-numeric-ids - -o - < kernel.spvasm"},
	Output:   "out.spv",
	define:   defineAssembler,
}

func defineAssembler(flags Flags) Action {
	var options spirv.AssembleOptions
	var target spirv.Target
	flags.BoolVar(&options.PreserveNumericIDs, "preserve-numeric-ids", false, "give ids such as %12 that number in the binary")
	defineTarget(flags, &target, "make the SPIR-V version of an `ENV` such as spv1.4 or vulkan1.2")
	return func(ctx context.Context, job Job) error {
		content, name, err := job.Read(job.Input)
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
		return job.WriteBytes(ctx, job.Output, spirv.EncodeWords(words))
	}
}
