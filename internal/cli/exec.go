package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/vk/install"
	"github.com/lockstep/lockstep/internal/vk/journal"
)

type execFlags struct {
	// settings has the flags that are the driver's. Each stands for a variable.
	settings              *pflag.FlagSet
	json, sarif, coverage string
}

func newExecCommand() *cobra.Command {
	f := execFlags{settings: newDriverFlags()}
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND...",
		Short: "Run a Vulkan or WebGPU application on lockstep",
		Long: `Run an application, and any that it starts, with lockstep as the only Vulkan
driver. With --check, each finding is printed once when the application ends.
The exit status is the application's if that is not 0, else 1 for a finding.

Each flag but --json, --sarif and --coverage has a variable that does the same, with or
without exec: LOCKSTEP_CHECK=1 for --check, LOCKSTEP_SUBGROUP_SIZE=8 and so on.`,
		Example: `  lockstep exec -- ./my-tests
  lockstep exec --check --sarif findings.sarif -- pytest tests/
  lockstep exec --check --capture saved -- ffmpeg -init_hw_device vulkan ...`,
		DisableFlagsInUseLine: true,
		RunE:                  f.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // those after the command's name are its own
	flags.SortFlags = false
	flags.AddFlagSet(f.settings)
	flags.StringVar(&f.json, "json", "", "write the number of dispatches and the findings to `FILE`")
	addSARIFFlag(cmd, &f.sarif)
	addCoverageFlag(cmd, &f.coverage)
	choices(cmd, "engine", "auto", "jit", "interp")
	choices(cmd, "subgroup-size", subgroupSizeNames...)
	return cmd
}

// newDriverFlags leaves the values as text, for the driver's own parser to judge.
func newDriverFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("driver", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Bool("check", false, "run every dispatch under the checker")
	flags.Bool("strict", false, strictUsage)
	flags.String("check-memory", "", checkMemoryUsage)
	flags.StringArray("ignore", nil, ignoreUsage)
	flags.String("capture", "", "save each dispatch that has a finding in `FOLDER`, with the command that repeats it")
	flags.String("capture-filter", "", "save instead those whose number, pipeline, shader or label is matched whole by `REGEXP`")
	flags.String("subgroup-size", "", "`N` invocations in a subgroup, from 4 to 128, as the only size on offer (default: 32, and any on request)")
	flags.String("threads", "", "use at most `N` threads for a dispatch (default: all cores)")
	flags.String("timeout", "", fmt.Sprintf("lose the device if a dispatch takes this `DURATION`; 0 for never (default %v, or %v with --check)",
		journal.DefaultTimeout, journal.DefaultCheckedTimeout))
	flags.String("engine", "", "run on `ENGINE` auto, jit or interp (default auto)")
	flags.String("isa", "", isaUsage)
	return flags
}

func variableOf(flag *pflag.Flag) string {
	return "LOCKSTEP_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// environment is the variables of a process, of which the last of a name counts.
type environment []string

func (e *environment) set(name, value string) { *e = append(*e, name+"="+value) }

func (e environment) get(name string) string {
	for _, variable := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// apply puts the flags in the environment, and returns what the driver will make of it.
func (f *execFlags) apply(cmd *cobra.Command, env *environment) (journal.Settings, error) {
	given := map[string]string{} // the flags, by their variables
	f.settings.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		value := flag.Value.String()
		if rules, ok := flag.Value.(pflag.SliceValue); ok {
			value = journal.JoinIgnores(rules.GetSlice())
		}
		env.set(variableOf(flag), value)
		given[variableOf(flag)] = flag.Name
	})
	settings, err := journal.ReadSettings(env.get)
	if e, ok := errors.AsType[*journal.SettingError](err); ok && given[e.Variable] != "" {
		return settings, usageErrorf(cmd, "--%s %s: %v", given[e.Variable], e.Value, e.Reason)
	}
	switch {
	case err != nil || settings.Capture == "" && settings.Filter == nil:
		return settings, err
	case settings.Capture == "":
		return settings, usageErrorf(cmd, "--capture-filter needs --capture FOLDER")
	case settings.Filter == nil && !settings.Check:
		return settings, usageErrorf(cmd, "--capture needs --check or --capture-filter to pick the dispatches")
	}
	// The application may change its working folder.
	if settings.Capture, err = filepath.Abs(settings.Capture); err != nil {
		return settings, err
	}
	env.set(journal.CaptureVariable, settings.Capture)
	return settings, os.MkdirAll(settings.Capture, 0o777)
}

func (f *execFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usageErrorf(cmd, "exec needs a COMMAND")
	}
	application := exec.Command(args[0], args[1:]...)
	if application.Err != nil {
		return application.Err
	}
	if err := checkOutputs(append(args, application.Path), f.json, f.sarif, f.coverage); err != nil {
		return err
	}
	env := environment(os.Environ())
	if f.coverage != "" {
		env.set(journal.CoverageVariable, "1")
	}
	settings, err := f.apply(cmd, &env)
	if err != nil {
		return err
	}
	library, err := findLibrary(cmd)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "lockstep-exec-")
	if err != nil {
		return fmt.Errorf("cannot use the temporary folder: %w", err)
	}
	defer os.RemoveAll(folder)
	if err := selectDriver(&env, library, folder); err != nil {
		return err
	}

	s := streams(cmd)
	application.Env, application.Stdin, application.Stdout, application.Stderr = env, s.In, unwatched(s.Out), s.Err
	status, err := supervise(application)
	if err != nil {
		return err
	}
	err = f.report(cmd, settings, folder)
	if status != 0 {
		printError(s.Err, err)
		return status
	}
	return err
}

// selectDriver makes the library the loader's only driver, with its journal in a folder.
func selectDriver(env *environment, library, folder string) error {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	*env = slices.DeleteFunc(*env, func(variable string) bool {
		return strings.HasPrefix(variable, "VK_LOADER_DRIVERS_") || strings.HasPrefix(variable, "VK_ADD_DRIVER_FILES=")
	})
	manifest := filepath.Join(folder, install.ManifestName)
	env.set("VK_DRIVER_FILES", manifest)
	env.set("VK_ICD_FILENAMES", manifest) // its name in loaders before 1.3.207
	env.set(journal.FolderVariable, folder)
	return errors.Join(os.WriteFile(manifest, install.Manifest(library), 0o666), journal.Create(folder))
}

func (f *execFlags) report(cmd *cobra.Command, settings journal.Settings, folder string) error {
	report, err := journal.Read(folder)
	if err != nil {
		return err
	}
	findings := make([]diag.Diagnostic, len(report.Findings))
	for i, finding := range report.Findings {
		findings[i] = finding.Explained()
	}
	newPrinter(cmd.ErrOrStderr()).Print(findings...)
	outputs := sarifOutputs(f.sarif, findings)
	if f.coverage != "" {
		covered, err := journal.ReadCoverage(folder)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "lockstep:", summarize(covered))
		outputs = append(outputs, coverageOutputs(f.coverage, covered)...)
	}
	switch {
	case settings.Check && report.Dispatches == 0 && len(findings) == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), "lockstep: nothing was checked, since no dispatch ran on its driver")
	case settings.Check || len(findings) > 0:
		fmt.Fprintf(cmd.ErrOrStderr(), "lockstep: %s in %s\n", countFindings(findings), count(int(report.Dispatches), "dispatch"))
	}
	if f.json != "" {
		outputs = append(outputs, outputFile{Path: f.json, Write: func(w io.Writer) error { return printJSON(w, report) }})
	}
	if err := streams(cmd).Write(cmd.Context(), outputs...); err != nil {
		return err
	}
	return findingsStatus(findings, settings.Strict)
}
