package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/cpu/debug"
	"github.com/lockstep/lockstep/internal/cpu/debug/adapter"
)

func newDAPCommand() *cobra.Command {
	flags := runFlags{repeat: 1}
	cmd := &cobra.Command{
		Use:   "dap [SHADER]",
		Short: "Serve a debugger, by the Debug Adapter Protocol on standard input and output",
		Long: `Serve a debugger, by the Debug Adapter Protocol on standard input and output. An
editor starts it. The launch request gives the SHADER as "program", and more of the
flags below as "args"; it may also have "cwd", "stopOnEntry" and "workgroup".

` + dataHelp,
		Example: `  lockstep dap
  lockstep dap reduce.wgsl --auto`,
		Args: takes("[SHADER]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return adapter.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(),
				func(ctx context.Context, c adapter.Configuration, console io.Writer, use func(adapter.Launched) error) error {
					// The streams are the protocol's.
					cmd.SetContext(ctx)
					cmd.SetIn(strings.NewReader(""))
					cmd.SetOut(console)
					cmd.SetErr(console)
					c.Program = cmp.Or(c.Program, strings.Join(args, ""))
					return launch(cmd, &flags, c, use)
				})
		},
	}
	flags.dispatchFlags.add(cmd)
	cmd.Flags().BoolVar(&flags.engine.base.Strict, "strict", false, strictUsage)
	hideEngineFlags(cmd)
	cmd.Flag("json").Hidden = true
	cmd.Flag("timeout").Usage = "give up the check that precedes debugging after this `DURATION` (default 10s)"
	return cmd
}

// launch checks a dispatch, on a copy of its data, and then hands it to a debugger.
func launch(cmd *cobra.Command, flags *runFlags, c adapter.Configuration, use func(adapter.Launched) error) error {
	if err := os.Chdir(cmp.Or(c.Cwd, ".")); err != nil {
		return err
	}
	switch err := cmd.Flags().Parse(c.Args); {
	case err != nil:
		return usageErrorf(cmd, "%v", err)
	case cmd.Flags().NArg() > 0:
		return usageErrorf(cmd, `unexpected argument %q: each flag and each value is one string of "args"`, cmd.Flags().Arg(0))
	case c.Program == "":
		return usageErrorf(cmd, `the launch request needs a "program"`)
	}
	flags.engine.timeout = cmp.Or(flags.engine.timeout, 10*time.Second)
	options, err := flags.interpreterOptions(cmd)
	if err != nil {
		return err
	}
	options.Check, options.NameInvocations = true, true
	j, err := flags.prepare(cmd, c.Program, options)
	if err != nil {
		return err
	}
	defer j.program.Close()
	checked, err := j.dispatch(cmd, j.program, j.set.Clone(), 1)
	newPrinter(cmd.ErrOrStderr()).Print(checked.Findings...)
	printError(cmd.ErrOrStderr(), err) // a shader that cannot be checked to its end can still be stepped through
	return debug.Inspect(j.program, j.set.Dispatch(j.groups), func(t *debug.Target) error {
		return use(adapter.Launched{Target: t, Findings: checked.Findings, Printed: checked.Printed})
	})
}
