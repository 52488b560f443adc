package toolchain

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/console"
	"github.com/lockstep/lockstep/spirv"
)

// Main is lockstep-spirv: it runs the command line of the process and returns its
// exit status. It parses flags with package flag because pflag imports net, which
// links the C library.
func Main() int {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	console.CatchInterrupts(cancel)
	streams := console.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	return streams.Run(ctx, func() error { return choose(ctx, streams, os.Args[0], os.Args[1:]) })
}

// choose runs the tool that the program is named after, as in spirv-val, or else
// that of the first argument.
func choose(ctx context.Context, streams console.Streams, path string, args []string) error {
	const program = "lockstep-spirv"
	name, _ := strings.CutPrefix(strings.TrimSuffix(filepath.Base(path), ".exe"), "spirv-")
	if tool := find(name); tool != nil {
		return tool.runAlone(ctx, streams, "spirv-"+name, args)
	}
	if len(args) == 2 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	if len(args) == 0 || slices.Contains([]string{"help", "-h", "--help"}, args[0]) {
		fmt.Fprintf(streams.Out, "Usage:\n  %s COMMAND [FILE] [flags]\n\nCommands:\n", program)
		for _, tool := range Tools {
			fmt.Fprintf(streams.Out, "  %-4s %s\n", tool.Name, tool.Short)
		}
		fmt.Fprintln(streams.Out, "\nA link or copy named spirv-as, spirv-dis or spirv-val is that command.")
		return nil
	}
	if args[0] == "version" || args[0] == "--version" {
		_, err := fmt.Fprintln(streams.Out, console.Build())
		return err
	}
	if tool := find(args[0]); tool != nil {
		return tool.runAlone(ctx, streams, program+" "+tool.Name, args[1:])
	}
	return usageError(program, fmt.Sprintf("unknown command %q", args[0]))
}

func (t *Tool) runAlone(ctx context.Context, streams console.Streams, command string, args []string) error {
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	run := t.Define(flags)
	var output string
	if t.Output != "" {
		flags.StringVar(&output, "o", t.Output, OutputUsage)
		flags.StringVar(&output, "output", t.Output, "the same `FILE` as -o")
	}
	files, err := parse(flags, args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(streams.Out, "%s\n\nUsage:\n  %s [FILE] [flags]\n\nExamples:\n%s\n\nFlags:\n", t.Help("FILE"), command, t.Examples(command))
		printFlags(streams.Out, flags)
		return nil
	case err != nil:
		if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); unknown {
			return usageError(command, "unknown flag: "+dashed(name))
		}
		return usageError(command, err.Error())
	case len(files) > 1:
		return usageError(command, fmt.Sprintf("unexpected argument %q", files[1]))
	}
	job := NewJob(streams, files, output)
	job.Module = func(spirv.Version) (*spirv.Module, error) { return readBinary(streams, job.Input) }
	return run(ctx, job)
}

// dashed spells a flag as SPIRV-Tools does, and not as package flag would.
func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func printFlags(w io.Writer, flags *flag.FlagSet) {
	flags.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		if value != "" && f.DefValue != "" {
			usage += fmt.Sprintf(" (default %q)", f.DefValue)
		}
		fmt.Fprintf(w, "  %s\n      %s\n", strings.TrimSpace(dashed(f.Name)+" "+value), usage)
	})
}

// parse is flags.Parse for flags that may follow the other arguments, which it returns.
func parse(flags *flag.FlagSet, args []string) (others []string, err error) {
	var literal []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, literal = args[:i], args[i+1:]
	}
	for {
		if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
			return append(others, literal...), err
		}
		others, args = append(others, flags.Arg(0)), flags.Args()[1:]
	}
}

func usageError(command, message string) error {
	return diag.Errorf(diag.Usage, diag.Position{}, "%s", message).WithHelp("see '%s --help'", command)
}

func readBinary(streams console.Streams, path string) (*spirv.Module, error) {
	content, name, err := streams.Read(path)
	if err != nil {
		return nil, err
	}
	if !spirv.IsBinary(content) {
		return nil, diag.Errorf(diag.Invalid, diag.Position{File: name}, "this is not a SPIR-V binary").
			WithHelp("`lockstep dis` and `lockstep val` also read assembly, logs and source")
	}
	module, err := spirv.Decode(content)
	if err != nil {
		return nil, diag.Place(err, name, 0)
	}
	module.File = name
	return module, nil
}
