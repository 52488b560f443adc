// Package cli is the lockstep command: flags and printing, a file a command.
package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/console"
)

// command is a subcommand that has not been built yet.
type command struct {
	name  string
	build func() *cobra.Command
}

var commands []command

// register adds a command. Each command's file calls it from init, so that a
// build tag on that file leaves the command out.
func register(name string, build func() *cobra.Command) {
	commands = append(commands, command{name, build})
}

// Main runs the command line of the process and returns its exit status.
func Main() int {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	args := os.Args[1:]
	warmToCompile(args)
	console.CatchInterrupts(cancel)
	return Run(ctx, args, os.Stdin, os.Stdout, os.Stderr)
}

// Run runs one command line and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCommands(root, args)
	return streams(root).Run(ctx, func() error { return root.ExecuteContext(ctx) })
}

func streams(cmd *cobra.Command) console.Streams {
	return console.Streams{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()}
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
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return usageErrorf(cmd, "%v", err)
	})
	return root
}

// addCommands builds only the command that args begin with, if there is one: all
// of them together take as long as validating a small module.
func addCommands(root *cobra.Command, args []string) {
	if i := slices.IndexFunc(commands, func(c command) bool { return len(args) > 0 && c.name == args[0] }); i >= 0 {
		root.AddCommand(commands[i].build())
		root.CompletionOptions.DisableDefaultCmd = true
		return
	}
	for _, c := range commands {
		root.AddCommand(c.build())
	}
	// Cobra's wording stays: a template of ours would make the linker keep every exported method.
	root.Version = strings.TrimPrefix(console.Build(), root.Name()+" ")
	addStockCommands(root)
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
