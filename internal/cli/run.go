package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
)

func newRunCommand() *cobra.Command {
	var flags runFlags
	var sarif string
	cmd := &cobra.Command{
		Use:   "run SHADER",
		Short: "Run one dispatch of a compute shader",
		Long: `Run one dispatch of a compute shader. With no --out, --print or --expect, it
prints what the shader can write, abridged.

` + dataHelp,
		Example: `  lockstep run scale.wgsl --auto
  lockstep run scale.spv --groups 16 --push 2.5 --bind 0:0=iota:1024 --print 0:0
  lockstep run norm.comp --push eps=1e-5,n=64 --bind x=x.npy --bind y=zeros:64 --expect y=y.npy --atol 1e-6
  lockstep run scan.wgsl --auto --why 'sums[32]'
  lockstep run blur.comp --groups 32,32 --bind src=in.png --bind dst=zeros:256x256 --out dst=out.png`,
		Args: takes("SHADER"),
		RunE: func(cmd *cobra.Command, args []string) error { return runShader(cmd, args[0], &flags, sarif) },
	}
	flags.add(cmd)
	addSARIFFlag(cmd, &sarif)
	return cmd
}

func runShader(cmd *cobra.Command, path string, flags *runFlags, sarif string) error {
	if err := flags.checkStandardOutput(cmd, "sarif"); err != nil {
		return err
	}
	options, release, err := flags.engine.options(cmd)
	if err != nil {
		return err
	}
	defer release()
	j, err := flags.prepare(cmd, path, options, sarif)
	if err != nil {
		return err
	}
	defer j.program.Close()
	if err := j.inspect(); err != nil {
		return err
	}
	run, err := j.dispatch(cmd, j.program, j.set, j.repeat)
	report := j.withValues(run)
	if err != nil {
		newPrinter(cmd.ErrOrStderr()).Print(report.Findings...)
		return err
	}
	j.checkExpectations(&report)
	if err := j.writeFiles(&run, sarifOutputs(sarif, report.Findings)...); err != nil {
		return err
	}
	if j.json {
		err = printJSON(cmd.OutOrStdout(), report)
	} else {
		err = j.printText(&report.runReport, len(j.outs) == 0 && len(j.expectations) == 0 && !j.inspecting.wanted())
		printTimes(cmd.ErrOrStderr(), &run)
	}
	if err == nil && len(report.Findings) > 0 {
		return statusFault
	}
	return err
}

// printTimes sums up --repeat.
func printTimes(w io.Writer, report *runReport) {
	if times := slices.Sorted(slices.Values(report.DispatchMS)); len(times) > 1 {
		fmt.Fprintf(w, "%s: compiled in %.3f ms; %d dispatches took %.3f ms at best, %.3f at the median and %.3f at worst\n",
			report.Engine, report.CompileMS, len(times), times[0], times[len(times)/2], times[len(times)-1])
	}
}
