package cli

import (
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/front/source"
	"github.com/lockstep/lockstep/internal/toolchain"
	"github.com/lockstep/lockstep/spirv"
)

func init() {
	for _, tool := range toolchain.Tools {
		register(tool.Name, func() *cobra.Command { return newToolCommand(tool) })
	}
}

// newToolCommand makes as, dis or val. Here, those that read a module take any SHADER.
func newToolCommand(tool *toolchain.Tool) *cobra.Command {
	cmd := &cobra.Command{Short: tool.Short, Example: tool.Examples("lockstep " + tool.Name)}
	flags := cmd.Flags()
	run := tool.Define(flags)
	if flags.Lookup("target-env") != nil {
		choices(cmd, "target-env", spirv.TargetNames()...)
	}
	var output, testCase string
	if tool.Output != "" {
		flags.StringVarP(&output, "output", "o", tool.Output, toolchain.OutputUsage)
	}
	argument := "FILE"
	if tool.ReadsModule {
		argument = "SHADER"
		flags.StringVar(&testCase, "case", "", "test case `NAME`, in a dEQP log of several")
	}
	cmd.Use, cmd.Args, cmd.Long = tool.Name+" ["+argument+"]", takes("["+argument+"]"), tool.Help(argument)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job := toolchain.NewJob(streams(cmd), args, output)
		job.Module = func(version spirv.Version) (*spirv.Module, error) {
			return readModule(cmd, job.Input, testCase, version)
		}
		return run(cmd.Context(), job)
	}
	return cmd
}

// readModule reads a shader in any form, without validating it. The version,
// unless it is zero, is for source; binaries and assembly keep their own.
func readModule(cmd *cobra.Command, path, testCase string, version spirv.Version) (*spirv.Module, error) {
	r, name, err := streams(cmd).Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	shader, err := source.Read(name, r, testCase)
	if err != nil {
		return nil, err
	}
	if shader.Language == source.Assembly {
		version = 0
	}
	return shader.Compile(cmd.Context(), source.Options{Version: version})
}
