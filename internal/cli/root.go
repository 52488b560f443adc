// Package cli is the lockstep command: flags and printing, a file a command.
package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Main runs the command line of the process and returns its exit status.
func Main() int {
	return Run(catchInterrupts(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// Run runs one command line and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return execute(ctx, newRoot(), args, stdio{stdin, stdout, stderr})
}

func execute(ctx context.Context, root *cobra.Command, args []string, s stdio) int {
	root.SetArgs(args)
	root.SetIn(s.In)
	out := &watchedWriter{Writer: s.Out}
	root.SetOut(out)
	root.SetErr(s.Err)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageErrorf(cmd, "%v", err) })
	return s.Run(ctx, func() error {
		err := root.ExecuteContext(context.WithValue(ctx, argumentsKey{}, args))
		if _, said := errors.AsType[exitStatus](err); out.err != nil && (err == nil || said) {
			return writeError("standard output", out.err)
		}
		return err
	})
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "lockstep",
		Short: "Run, check, test and compile SPIR-V compute shaders",
		Long: `Run, check, test and compile SPIR-V compute shaders.

A SHADER is a SPIR-V binary, SPIR-V assembly, a dEQP log, or WGSL, SkSL, GLSL
or HLSL source; "-" is standard input.

Exit status: 0 all well, 1 the input is at fault, 2 lockstep could not do the job.`,
		Example: `  lockstep run kernel.wgsl --auto
  lockstep check kernel.wgsl --bind input=a.npy --bind output=zeros:1024`,
	}
	offerVersion(root)
	root.AddCommand(
		newCheckCommand(),
		newCompileCommand(),
		newDAPCommand(),
		newDevicesCommand(),
		newDiffCommand(),
		newDriverCommand(),
		newExecCommand(),
		newHardenCommand(),
		newInfoCommand(),
		newProfileCommand(),
		newRunCommand(),
		newTestCommand(),
		newVersionCommand(),
	)
	root.AddCommand(newToolchainCommands()...)
	addStockCommands(root)
	return root
}

// addStockCommands adds cobra's own commands, with the examples that they lack.
func addStockCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  lockstep help run"
		case "completion":
			cmd.Example = `  source <(lockstep completion bash)
  lockstep completion fish > ~/.config/fish/completions/lockstep.fish`
		}
	}
}

// usageErrorf reports a command line that makes no sense.
func usageErrorf(cmd *cobra.Command, format string, args ...any) error {
	return diag.Errorf(diag.Usage, diag.Position{}, format, args...).WithHelp("see '%s --help'", cmd.CommandPath())
}
