package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/spirv"
)

func newDisCommand() *cobra.Command {
	var options spirv.DisassembleOptions
	var path, testCase string
	cmd := &cobra.Command{
		Use:   "dis [SHADER]",
		Short: "Disassemble SPIR-V, as spirv-dis does",
		Long:  "Disassemble SPIR-V, giving the same text as spirv-dis. The module need not be\nvalid.",
		Example: `  lockstep dis kernel.spv
  lockstep dis --raw-id --no-header kernel.spv -o kernel.spvasm`,
		Args: takes("[SHADER]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkModuleOutput(inputPath(args), path); err != nil {
				return err
			}
			module, err := readModule(cmd, inputPath(args), testCase, 0)
			if err != nil {
				return err
			}
			d, err := spirv.NewDisassembler(module, options)
			if err != nil {
				return err
			}
			if out := cmd.OutOrStdout(); path == "-" && isTerminal(out) {
				return printEscaped(out, d)
			}
			return streams(cmd).Write(cmd.Context(), outputFile{Path: path, Write: d.Print})
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&path, "output", "o", "-", "write to `FILE`, or - for standard output")
	flags.BoolVar(&options.RawIDs, "raw-id", false, "print ids as numbers, not by their names and types")
	flags.BoolVar(&options.NoHeader, "no-header", false, "leave out the comments that give the version, generator and bound")
	flags.BoolVar(&options.NoIndent, "no-indent", false, "do not align the opcodes")
	flags.BoolVar(&options.Offsets, "offsets", false, "end each line with the instruction's byte offset")
	flags.BoolVar(&options.Comments, "comment", false, "add section titles, and each id's decorations beside it")
	flags.BoolVar(new(bool), "no-color", false, "accepted for scripts written for spirv-dis; the text never has colour")
	addCaseFlag(cmd, &testCase)
	return cmd
}

// printEscaped keeps the strings of a module from controlling a terminal.
func printEscaped(w io.Writer, d *spirv.Disassembler) error {
	var text strings.Builder
	err := d.Print(&text)
	printMessages(w, []string{text.String()})
	return err
}
