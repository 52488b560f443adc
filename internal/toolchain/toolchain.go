// Package toolchain is the commands as, dis and val. Both lockstep and the small
// program lockstep-spirv offer them, so they use no more of the project than
// they need: on a small module, starting a program takes longer than its work.
package toolchain

import (
	"context"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/console"
	"github.com/lockstep/lockstep/spirv"
)

// Tool is a command, apart from how its command line is parsed.
type Tool struct {
	Name, Short string
	ReadsModule bool   // through Job.Module, and not as text
	Output      string // the default of -o, or empty if the tool writes nothing

	define   func(Flags) Action
	long     string
	examples []string // arguments
}

// Tools lists every tool.
var Tools = []*Tool{&assembler, &disassembler, &validator}

// find returns the tool of a name, or nil.
func find(name string) *Tool {
	for _, tool := range Tools {
		if tool.Name == name {
			return tool
		}
	}
	return nil
}

// Define declares the tool's flags other than -o, and returns the command that obeys them.
func (t *Tool) Define(flags Flags) Action {
	var version bool
	flags.BoolVar(&version, "version", false, "tell the build, and do nothing else")
	run := t.define(flags)
	return func(ctx context.Context, job Job) error {
		if version {
			_, err := fmt.Fprintln(job.Out, console.Build())
			return err
		}
		return run(ctx, job)
	}
}

// Help describes the tool, whose argument has the given name.
func (t *Tool) Help(argument string) string {
	return fmt.Sprintf("%s\n\nWith no %s, or \"-\", it reads standard input.", t.long, argument)
}

// Examples returns indented command lines that begin with command.
func (t *Tool) Examples(command string) string {
	prefix := "  " + command + " "
	return prefix + strings.Join(t.examples, "\n"+prefix)
}

// OutputUsage is the help of -o.
const OutputUsage = "write to `FILE`, or - for standard output"

// Flags is what the flag sets of packages flag and pflag have in common.
type Flags interface {
	BoolVar(p *bool, name string, value bool, usage string)
	Func(name, usage string, set func(string) error)
}

// Action runs a tool.
type Action func(context.Context, Job) error

// Job is where one run of a tool reads and writes.
type Job struct {
	console.Streams
	Input, Output string
	// Module reads Input without validating it. The version, unless it is zero,
	// is for input that is compiled from source.
	Module func(spirv.Version) (*spirv.Module, error)
}

// NewJob returns a job, less its Module, for at most one argument.
func NewJob(streams console.Streams, args []string, output string) Job {
	job := Job{Streams: streams, Input: "-", Output: output}
	if len(args) > 0 {
		job.Input = args[0]
	}
	return job
}

func defineTarget(flags Flags, target *spirv.Target, usage string) {
	flags.Func("target-env", usage, func(name string) (err error) {
		*target, err = spirv.ParseTarget(name)
		return err
	})
}
