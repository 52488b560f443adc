package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/front/source"
	"github.com/lockstep/lockstep/spirv"
)

// ToolchainMain is Main for lockstep-spirv.
func ToolchainMain() int {
	program := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	return execute(catchInterrupts(), newToolchainRoot(program), os.Args[1:], stdio{os.Stdin, os.Stdout, os.Stderr})
}

// newToolchainRoot returns the command that a program such as spirv-val is named
// after, or else one that offers them all.
func newToolchainRoot(program string) *cobra.Command {
	root := &cobra.Command{
		Use:  "lockstep-spirv",
		Long: "A link or copy named spirv-as, spirv-dis or spirv-val is that command.",
	}
	offerVersion(root)
	root.AddCommand(newVersionCommand())
	for _, cmd := range newToolchainCommands() {
		if program == "spirv-"+cmd.Name() {
			cmd.Use = "spirv-" + cmd.Use
			return cmd
		}
		root.AddCommand(cmd)
	}
	return root
}

// newToolchainCommands returns the commands that stand in for SPIRV-Tools.
func newToolchainCommands() []*cobra.Command {
	commands := []*cobra.Command{newAsCommand(), newDisCommand(), newValCommand()}
	for _, cmd := range commands {
		offerVersion(cmd) // builds ask for it to see that a tool is there
		cmd.Long += "\n\nWith no argument, or \"-\", it reads standard input."
	}
	return commands
}

// inputPath returns the one optional argument.
func inputPath(args []string) string {
	if len(args) == 0 {
		return "-"
	}
	return args[0]
}

func addTargetFlag(cmd *cobra.Command, target *spirv.Target, usage string) {
	cmd.Flags().Func("target-env", usage, func(name string) (err error) {
		*target, err = spirv.ParseTarget(name)
		return err
	})
	choices(cmd, "target-env", spirv.TargetNames()...)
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
