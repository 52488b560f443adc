package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/cpu/debug"
	"github.com/lockstep/lockstep/internal/cpu/profile"
)

func newProfileCommand() *cobra.Command {
	flags := profileFlags{runFlags: runFlags{repeat: 1}}
	cmd := &cobra.Command{
		Use:   "profile SHADER",
		Short: "Count what each line of one dispatch would cost on a GPU",
		Long: `Count what each line of one dispatch would cost on a GPU: how often it ran, the
share of lanes that were active, bank conflicts in workgroup memory, the sectors of
buffer touched against the fewest possible, and atomics that collide. Then name the
lines most worth changing. These are counts under a model, and not times.

` + dataHelp,
		Example: `  lockstep profile transpose.wgsl --auto
  lockstep profile matmul.comp --groups 4,4 --auto --html profile.html`,
		Args: takes("SHADER"),
		RunE: func(cmd *cobra.Command, args []string) error { return profileShader(cmd, args[0], &flags) },
	}
	flags.dispatchFlags.add(cmd)
	cmd.Flags().StringVar(&flags.html, "html", "", "also write `FILE`, one page with the source as a heat map")
	cmd.Flags().IntVar(&flags.limit, "limit", 60, "list the `N` costliest lines")
	cmd.Flags().Bool("strict", false, "has no effect; the script of a captured dispatch may give it")
	cmd.Flag("strict").Hidden = true
	hideEngineFlags(cmd)
	return cmd
}

type profileFlags struct {
	runFlags
	html  string
	limit int
}

// hideEngineFlags is for a command that always runs on the interpreter.
func hideEngineFlags(cmd *cobra.Command) {
	for _, name := range []string{"engine", "isa", "device", "disable-pass", "dump", "verify", "specialize", "perf-map"} {
		cmd.Flag(name).Hidden = true
	}
}

// interpreterOptions returns the options of such a command.
func (f *dispatchFlags) interpreterOptions(cmd *cobra.Command) (lockstep.Options, error) {
	if e := &f.engine; e.engine != "auto" && e.engine != string(lockstep.Interpreter) || e.isa != "" || e.device != "" {
		return lockstep.Options{}, usageErrorf(cmd, "%s runs only on the interpreter", cmd.Name())
	}
	if err := f.needWorkgroups(cmd); err != nil {
		return lockstep.Options{}, err
	}
	options, _, err := f.engine.options(cmd)
	options.Engine = lockstep.Interpreter
	return options, err
}

func profileShader(cmd *cobra.Command, path string, flags *profileFlags) error {
	options, err := flags.interpreterOptions(cmd)
	switch {
	case err != nil:
		return err
	case flags.limit < 1:
		return usageErrorf(cmd, "--limit must be at least 1")
	}
	if err := flags.checkStandardOutput(cmd, "html"); err != nil {
		return err
	}
	j, err := flags.prepare(cmd, path, options, flags.html)
	if err != nil {
		return err
	}
	ctx, cancel := j.engine.withTimeout(cmd.Context())
	defer cancel()
	var p *profile.Profile
	d := j.set.Dispatch(j.groups)
	stop := showProgress(cmd.ErrOrStderr(), d)
	err = debug.Inspect(j.program, d, func(t *debug.Target) (err error) {
		p, err = profile.Run(ctx, t)
		return err
	})
	if stop(); errors.Is(err, context.DeadlineExceeded) {
		return j.engine.timedOut("the dispatch")
	}
	if err == nil && flags.html != "" {
		err = streams(cmd).Write(cmd.Context(), outputFile{flags.html, func(w io.Writer) error { return p.WriteHTML(w, path) }})
	}
	switch {
	case err != nil:
	case j.json:
		err = printJSON(cmd.OutOrStdout(), p)
	default:
		if flags.html != "-" {
			printProfile(cmd.OutOrStdout(), p, flags.limit)
		}
		newPrinter(cmd.ErrOrStderr()).Print(p.Findings...)
	}
	if err != nil {
		return err
	}
	return findingsStatus(p.Findings, false)
}

func printProfile(w io.Writer, p *profile.Profile, limit int) {
	t, lines := &table{right: 7}, p.Costliest(limit)
	t.add("line", "cost", "runs", "active", "ways", "sectors", "collisions", "")
	for i, l := range lines {
		if i == 0 && l.File != lines[len(lines)-1].File || i > 0 && l.File != lines[i-1].File {
			t.add(l.File)
		}
		cells := l.Cells()
		t.add(append(append([]string{l.Number(), profile.Percent(p.Share(l))}, cells[:]...), abridged(l.Source))...)
	}
	if more := len(p.Lines) - len(lines); more > 0 {
		t.add(fmt.Sprintf("… and %s; see --limit", count(more, "cheaper line")))
	}
	t.add("")
	for _, a := range p.Advice {
		t.add(fmt.Sprintf("%s: %s waste %s of the cost", a.Place, a.Problem.Title(), profile.Percent(a.Share)))
		t.add("  " + a.Message)
		t.add("  help: " + a.Cure)
	}
	if len(p.Advice) == 0 {
		t.add("no line wastes much")
	}
	t.add(fmt.Sprintf("cost %s in all, for %s invocations in subgroups of %d", profile.Number(p.Cost), profile.Number(p.Invocations), p.SubgroupSize))
	t.print(w)
}
