package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/spirv"
)

func newCompileCommand() *cobra.Command {
	var load lockstep.LoadOptions
	var path string
	var specs []string
	cmd := &cobra.Command{
		Use:   "compile SOURCE -o OUT.spv",
		Short: "Compile WGSL, SkSL, GLSL or HLSL to SPIR-V",
		Long: `Compile WGSL, SkSL, or GLSL and HLSL through glslang, to SPIR-V with names and
line information. The version is 1.3 unless --target-env says otherwise. An
output that ends in .spvasm is assembly. --spec sets the value that a
specialisation constant or WGSL override has unless a pipeline gives another.`,
		Example: `  lockstep compile kernel.wgsl -o kernel.spv
  lockstep compile kernel.wgsl --spec width=64 -o kernel.spv
  lockstep compile kernel.comp -D TILE=16 -I include --target-env vulkan1.2 -o kernel.spv`,
		Args: takes("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := needModuleOutput(cmd, args[0], path); err != nil {
				return err
			}
			shader, err := readShader(cmd.Context(), cmd, args[0], load)
			if err == nil && specs != nil {
				shader, err = withDefaults(shader, specs)
			}
			if err != nil {
				return err
			}
			for _, included := range namedFiles(shader.Module()) {
				if err := checkModuleOutput(included, path); err != nil {
					return err
				}
			}
			newPrinter(cmd.ErrOrStderr()).Print(diag.Import(shader.Warnings()...)...)
			return writeModule(cmd, path, shader.Module())
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE`, or - for standard output")
	addSpecFlag(cmd, &specs)
	addLoadFlags(cmd, &load)
	cmd.Flag("entry").Usage = "keep only the entry point `NAME`"
	return cmd
}

// needModuleOutput checks the -o of a command that has no default for it.
func needModuleOutput(cmd *cobra.Command, input, output string) error {
	if output == "" {
		return usageErrorf(cmd, "name the output with -o FILE")
	}
	return checkModuleOutput(input, output)
}

// namedFiles returns the strings of a module that may be the files that it was made from.
func namedFiles(module *spirv.Module) (paths []string) {
	for _, in := range module.Instructions {
		if in.Op == spirv.OpString {
			path, _ := spirv.DecodeString(in.Operands)
			paths = append(paths, path)
		}
	}
	return paths
}

func withDefaults(shader *lockstep.Shader, specs []string) (*lockstep.Shader, error) {
	values, err := data.ParseSpecialization(shader.Constants(), specs)
	if err != nil {
		return nil, err
	}
	return shader.WithDefaults(values)
}

// writeModule writes a binary, or assembly if the path ends in .spvasm.
func writeModule(cmd *cobra.Command, path string, module *spirv.Module) error {
	if !strings.HasSuffix(path, ".spvasm") {
		return streams(cmd).WriteBytes(cmd.Context(), path, module.Encode())
	}
	text, err := spirv.Disassemble(module, spirv.DisassembleOptions{})
	if err != nil {
		return err
	}
	return streams(cmd).WriteBytes(cmd.Context(), path, []byte(text))
}
