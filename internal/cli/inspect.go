package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/debug"
)

// inspectFlags look inside a dispatch.
type inspectFlags struct {
	watches, whys, traces []string
	workgroup             string
	limit, depth          int
}

// The defaults of --limit.
const (
	watchLimit = 50
	whyLimit   = 40
	traceLimit = 200
)

func (f *inspectFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.watches, "watch", nil, "list each access to an `ELEMENT`, such as 'dst[32]'")
	flags.StringArrayVar(&f.whys, "why", nil, "show how an `ELEMENT` got its last value, back to the inputs")
	flags.StringArrayVar(&f.traces, "trace", nil, "list the statements and values of the `INVOCATION` with a global id, as X[,Y[,Z]]")
	flags.StringVar(&f.workgroup, "workgroup", "", "keep --watch and --why to the workgroup `X[,Y[,Z]]`, and give --trace a local id")
	flags.IntVar(&f.limit, "limit", 0, "show about `N` lines for each of those (default 50, 40 and 200)")
	flags.IntVar(&f.depth, "depth", 8, "follow --why through `N` levels")
}

func (f *inspectFlags) wanted() bool { return len(f.watches)+len(f.whys)+len(f.traces) > 0 }

// configure has the run that gives the outputs take the order of the one that is looked into.
func (f *inspectFlags) configure(cmd *cobra.Command, o *lockstep.Options) error {
	switch {
	case f.wanted() && (f.limit < 0 || f.depth < 1):
		return usageErrorf(cmd, "--limit and --depth must be at least 1")
	case !f.wanted():
		return nil
	case o.Device != nil || o.Engine == lockstep.JIT || o.ISA != lockstep.BestISA || o.Threads > 1:
		return usageErrorf(cmd, "--watch, --why and --trace run on the interpreter, on one thread")
	}
	o.Engine, o.Threads = lockstep.Interpreter, 1
	return nil
}

// inspection is what the flags found.
type inspection struct {
	Watches []*debug.Watch `json:"watches,omitempty"`
	Whys    []*debug.Cause `json:"whys,omitempty"`
	Traces  []*debug.Trace `json:"traces,omitempty"`
}

// inspect answers the flags, and leaves the data as it was. Without --json it prints the answers, so
// that they are seen even if the dispatch never ends.
func (j *job) inspect() error {
	if !j.inspecting.wanted() {
		return nil
	}
	ctx, cancel := j.engine.withTimeout(j.cmd.Context())
	defer cancel()
	err := debug.Inspect(j.program, j.set.Dispatch(j.groups), func(t *debug.Target) error {
		r, err := debug.NewReplay(ctx, t)
		if err != nil {
			return err
		}
		err = j.inspecting.answer(r, &j.inspection)
		return cmp.Or(r.Close(), err)
	})
	if err != nil && ctx.Err() == nil {
		return err
	}
	if err != nil {
		j.inspection.Whys = nil // a tree is wrong until it is whole
	}
	if !j.json {
		j.inspection.print(j.cmd.OutOrStdout())
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return j.engine.timedOut("looking inside the dispatch")
	}
	return err
}

func (f *inspectFlags) answer(r *debug.Replay, found *inspection) error {
	groups, within := debug.Groups{End: r.Job.NumGroups()}, ""
	if f.workgroup != "" || groups.End == 0 {
		group, err := r.Workgroup(cmp.Or(f.workgroup, "0"))
		if err != nil {
			return err
		}
		groups, within = debug.Groups{First: group, End: group + 1}, " of workgroup "+f.workgroup
	}
	watched, badWatch := parseEach("--watch", f.watches, r.Find)
	explained, badWhy := parseEach("--why", f.whys, r.FindElement)
	traced, badTrace := parseEach("--trace", f.traces, func(text string) (debug.Invocation, error) { return r.Invocation(text + within) })
	if err := cmp.Or(badWatch, badWhy, badTrace); err != nil {
		return err
	}
	for _, o := range watched {
		found.Watches = append(found.Watches, r.Watch(o, groups, cmp.Or(f.limit, watchLimit)))
	}
	for _, o := range explained {
		found.Whys = append(found.Whys, r.Why(o, groups, f.depth, cmp.Or(f.limit, whyLimit)))
	}
	for _, who := range traced {
		found.Traces = append(found.Traces, r.Trace(who, cmp.Or(f.limit, traceLimit)))
	}
	return nil
}

// parseEach parses the values of a flag, and names it in an error.
func parseEach[T any](flag string, texts []string, parse func(string) (T, error)) (all []T, err error) {
	for _, text := range texts {
		x, err := parse(text)
		if e, ok := errors.AsType[*diag.Error](err); ok {
			e.Diagnostics[0].Message = flag + ": " + e.Diagnostics[0].Message
			return nil, e
		}
		all = append(all, x)
	}
	return all, nil
}

func (found *inspection) print(w io.Writer) {
	var tables []*table
	for _, watch := range found.Watches {
		tables = append(tables, watchTable(watch))
	}
	for _, why := range found.Whys {
		tables = append(tables, whyTable(why))
	}
	for _, trace := range found.Traces {
		tables = append(tables, traceTable(trace))
	}
	for i, t := range tables {
		if i > 0 {
			io.WriteString(w, "\n")
		}
		t.print(w)
	}
}
