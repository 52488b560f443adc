package toolchain

import (
	"context"
	"io"
	"strings"

	"github.com/lockstep/lockstep/internal/console"
	"github.com/lockstep/lockstep/spirv"
)

var disassembler = Tool{
	Name:        "dis",
	Short:       "Disassemble SPIR-V, as spirv-dis does",
	long:        "Disassemble SPIR-V, giving the same text as spirv-dis. The module need not be\nvalid.",
	examples:    []string{"kernel.spv", "--raw-id --no-header kernel.spv -o kernel.spvasm"},
	ReadsModule: true,
	Output:      "-",
	define:      defineDisassembler,
}

func defineDisassembler(flags Flags) Action {
	var options spirv.DisassembleOptions
	flags.BoolVar(&options.RawIDs, "raw-id", false, "print ids as numbers, not by their names and types")
	flags.BoolVar(&options.NoHeader, "no-header", false, "leave out the comments that give the version, generator and bound")
	flags.BoolVar(&options.NoIndent, "no-indent", false, "do not align the opcodes")
	flags.BoolVar(&options.Offsets, "offsets", false, "end each line with the instruction's byte offset")
	flags.BoolVar(&options.Comments, "comment", false, "add section titles, and each id's decorations beside it")
	flags.BoolVar(new(bool), "no-color", false, "accepted for scripts written for spirv-dis; the text never has colour")
	return func(ctx context.Context, job Job) error {
		module, err := job.Module(0)
		if err != nil {
			return err
		}
		d, err := spirv.NewDisassembler(module, options)
		if err != nil {
			return err
		}
		if job.Output == "-" && console.IsTerminal(job.Out) {
			return printEscaped(job.Out, d)
		}
		return job.Write(ctx, console.Output{Path: job.Output, Write: d.Print})
	}
}

// printEscaped keeps the strings of a module from controlling a terminal.
func printEscaped(w io.Writer, d *spirv.Disassembler) error {
	var text strings.Builder
	err := d.Print(&text)
	console.PrintMessages(w, []string{text.String()})
	return err
}
