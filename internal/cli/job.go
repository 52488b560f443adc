package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
)

// runFlags are those of run and check.
type runFlags struct {
	dispatchFlags
	outs, prints []string
	expect       expectFlags
	repeat       int
	inspecting   inspectFlags
}

func (f *runFlags) add(cmd *cobra.Command) {
	f.dispatchFlags.add(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.outs, "out", nil, "write a resource afterwards, as `ID=FILE`; the extension gives the format")
	flags.StringArrayVar(&f.prints, "print", nil, "print the resource `ID` afterwards, or a part such as 'a[3]' or 'a[8:16]'")
	flags.BoolVar(&f.engine.base.NameInvocations, "name-invocations", false, "begin each message that the shader prints with its invocation")
	f.expect.add(cmd)
	f.inspecting.add(cmd)
	flags.IntVar(&f.repeat, "repeat", 1, "dispatch `N` times, restoring the inputs before each")
}

// job is a shader with its data, ready to run.
type job struct {
	*runFlags
	cmd     *cobra.Command
	shader  *lockstep.Shader
	options lockstep.Options
	program *lockstep.Program
	set     *data.Set
	inputs  *data.Set // the set before the run, if it is needed afterwards
	files   []*data.Output
	printed []*data.Value

	expectations []*data.Expectation
	inspection   inspection
}

// prepare does all that can fail before a shader runs, so that no long run ends
// in a complaint about a flag. The reports are files to be written besides --out.
func (f *runFlags) prepare(cmd *cobra.Command, path string, options lockstep.Options, reports ...string) (j *job, err error) {
	if f.repeat < 1 {
		return nil, usageErrorf(cmd, "--repeat must be at least 1")
	}
	if err := f.inspecting.configure(cmd, &options); err != nil {
		return nil, err
	}
	j = &job{runFlags: f, cmd: cmd, options: options}
	if j.shader, err = f.loadShader(cmd, path, f.load); err != nil {
		return nil, err
	}
	j.options.Entry = f.load.Entry
	if j.options.Specialization, err = data.ParseSpecialization(j.shader.Constants(), f.specs); err != nil {
		return nil, err
	}
	if err := checkDefaults(j.shader.Constants(), j.options.Specialization); err != nil {
		return nil, err
	}
	if j.program, err = j.shader.Compile(cmd.Context(), j.options); err != nil {
		return nil, err
	}
	if err := f.findGrid(cmd, j.shader, j.program.Interface()); err != nil {
		return nil, err
	}
	f.request.Declared = func() []lockstep.Resource { return unusedResources(j.shader, j.options) }
	if j.set, err = f.bind(cmd, j.program.Interface()); err != nil {
		return nil, err
	}
	if err := j.findOutputs(path, reports); err != nil {
		return nil, err
	}
	if err := j.readExpectations(); err != nil {
		return nil, err
	}
	if j.mayLackGroups() {
		j.inputs = j.set.Clone()
	}
	j.suggestImageGroups()
	return j, nil
}

func (j *job) findOutputs(shader string, paths []string) error {
	for _, argument := range j.outs {
		file, err := j.set.Output(argument)
		if err != nil {
			return err
		}
		j.files, paths = append(j.files, file), append(paths, file.Path)
	}
	if err := checkOutputs([]string{shader}, paths...); err != nil {
		return err
	}
	for _, id := range j.prints {
		values, err := j.set.Select(id)
		if err != nil {
			return err
		}
		j.printed = append(j.printed, values...)
	}
	return nil
}

// writeFiles writes the outputs, unless the shader did not finish, and any more files.
func (j *job) writeFiles(report *runReport, more ...outputFile) error {
	printer := newPrinter(j.cmd.ErrOrStderr())
	warn := func(d diag.Diagnostic) { printer.Print(d) }
	if report.finished() {
		j.suggestBufferGroups()
	}
	for _, file := range j.files {
		if report.finished() {
			more = append(more, outputFile{Path: file.Path, Write: func(w io.Writer) error { return file.Write(w, warn) }})
		} else {
			warn(diag.Diagnostic{Warning: true, Note: diag.Note{Position: diag.Position{File: file.Path}, Message: "not written, since the shader did not finish"}})
		}
	}
	return streams(j.cmd).Write(j.cmd.Context(), more...)
}

// valuesReport adds what --print and --expect ask for.
type valuesReport struct {
	runReport
	inspection
	Values       map[string]*data.Value `json:"values,omitempty"`
	Expectations []*data.Comparison     `json:"expectations,omitempty"`
}

func (j *job) withValues(report runReport) valuesReport {
	values := map[string]*data.Value{}
	for _, v := range j.printed {
		values[v.Name] = v
	}
	return valuesReport{runReport: report, inspection: j.inspection, Values: values}
}

// printText prints the shader's messages, its values and then the findings. If
// no value was asked for, it may show the ends of all that can be written.
func (j *job) printText(report *runReport, showWritable bool) error {
	out := j.cmd.OutOrStdout()
	printMessages(out, report.Printed)
	values, abridge := j.printed, false
	if len(j.prints) == 0 && showWritable && report.finished() {
		values, abridge = j.set.Writable(), true
	}
	for _, v := range values {
		if err := v.Print(out, abridge); err != nil {
			return err
		}
	}
	newPrinter(j.cmd.ErrOrStderr()).Print(report.Findings...)
	j.explainGroups(j.cmd, report.Findings)
	return nil
}
