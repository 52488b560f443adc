package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/front/source"
)

type infoFlags struct {
	load  lockstep.LoadOptions
	specs []string
	json  bool
}

func newInfoCommand() *cobra.Command {
	var f infoFlags
	cmd := &cobra.Command{
		Use:   "info SHADER",
		Short: "Show what a shader needs, and a run line to paste",
		Long: `Show a shader's entry points, workgroup size and memory, resources with their
offsets and strides, specialisation constants and Vulkan features, and a run
line to paste. For a dEQP log with several compute shaders, list its cases.`,
		Example: `  lockstep info kernel.spv
  lockstep info kernel.wgsl --spec TILE=32 --json`,
		Args: takes("SHADER"),
		RunE: func(cmd *cobra.Command, args []string) error { return showInfo(cmd, args[0], &f) },
	}
	addLoadFlags(cmd, &f.load)
	addSpecFlag(cmd, &f.specs)
	cmd.Flags().BoolVar(&f.json, "json", false, "report as one JSON object")
	return cmd
}

type (
	shaderInfo struct {
		Version   string         `json:"spirv_version"`
		Features  []string       `json:"features"`
		Constants []constantInfo `json:"constants"`
		Entries   []entryInfo    `json:"entry_points"`
		// Problems says why the defaults of the constants will not do.
		Problems []diag.Diagnostic `json:"problems,omitempty"`
	}
	constantInfo struct {
		ID      uint32 `json:"id"`
		Name    string `json:"name,omitempty"`
		Type    string `json:"type"`
		Default string `json:"default"`
	}
	entryInfo struct {
		Name            string         `json:"name"`
		WorkgroupSize   [3]uint32      `json:"workgroup_size"`
		WorkgroupMemory int            `json:"workgroup_memory"`
		Exceeds         []string       `json:"exceeds"`
		Resources       []resourceInfo `json:"resources"`
		Run             string         `json:"run"`
	}
	resourceInfo struct {
		ID       string            `json:"id"` // SET:BINDING, or "push"
		Name     string            `json:"name,omitempty"`
		Register string            `json:"register,omitempty"` // of HLSL
		Kind     string            `json:"kind"`
		Writable bool              `json:"writable"`
		Type     string            `json:"type,omitempty"`
		Size     int               `json:"size,omitempty"` // of a block, without its runtime array
		Members  []lockstep.Member `json:"members,omitempty"`
	}
)

func showInfo(cmd *cobra.Command, path string, f *infoFlags) error {
	shader, err := loadShader(cmd.Context(), cmd, path, f.load)
	if log, ok := errors.AsType[*source.CasesError](err); ok {
		return printCases(cmd.OutOrStdout(), log.Cases, f.json)
	} else if err != nil {
		return err
	}
	spec, err := data.ParseSpecialization(shader.Constants(), f.specs)
	if err != nil {
		return err
	}
	info := shaderInfo{Version: shader.Module().Version.String(), Features: append([]string{}, shader.Features()...), Constants: []constantInfo{}}
	for _, c := range shader.Constants() {
		info.Constants = append(info.Constants, constantInfo{c.ID, c.Name, c.Type.String(), data.Format(c.Type, c.Default)})
	}
	entries := shader.EntryPoints()
	several := len(entries) > 1
	if f.load.Entry != "" || len(entries) == 0 {
		entries = []string{f.load.Entry}
	}
	info.Entries = []entryInfo{}
	info.addProblem(checkDefaults(shader.Constants(), spec))
	for _, name := range entries {
		needs, err := shader.Reflect(name, spec)
		// Whoever has yet to choose values needs the list of constants most.
		if len(info.Constants) > 0 && len(spec) == 0 && slices.Contains(shader.EntryPoints(), name) && info.addProblem(err) {
			continue
		} else if err != nil {
			return err
		}
		entry := describeEntry(needs, shader.Registers())
		entry.Run = f.runLine(path, needs, several, missingSpecs(shader.Constants(), spec))
		info.Entries = append(info.Entries, entry)
	}
	if f.json {
		return printJSON(cmd.OutOrStdout(), info)
	}
	err = info.print(cmd.OutOrStdout())
	newPrinter(cmd.ErrOrStderr()).Print(info.Problems...)
	return err
}

// addProblem makes warnings of an error that other values of the constants may cure.
func (info *shaderInfo) addProblem(err error) bool {
	e, ok := errors.AsType[*diag.Error](err)
	if !ok || e.Class == diag.Unsupported || e.Class == diag.Internal {
		return false
	}
	for _, d := range e.Diagnostics {
		d.Warning, d.Help = true, cmp.Or(d.Help, "--spec ID=VALUE gives a constant another value")
		info.Problems = append(info.Problems, d)
	}
	return true
}

func printCases(w io.Writer, cases []string, asJSON bool) error {
	if asJSON {
		return printJSON(w, map[string][]string{"cases": cases})
	}
	fmt.Fprintf(w, "a dEQP log with %d compute shaders; pick one with --case NAME\n", len(cases))
	printMessages(w, cases)
	return nil
}

func describeEntry(needs *lockstep.Interface, registers []lockstep.Register) entryInfo {
	entry := entryInfo{
		Name: needs.Entry, WorkgroupSize: needs.WorkgroupSize, WorkgroupMemory: needs.WorkgroupMemory,
		Exceeds: needs.Exceeds(), Resources: []resourceInfo{},
	}
	for _, r := range needs.All() {
		info := resourceInfo{ID: r.ID(), Name: r.Name, Kind: r.Kind.String(), Writable: r.Writable, Type: r.TypeName()}
		if r.Kind == lockstep.PushConstants {
			info.ID = "push"
		} else if i := slices.IndexFunc(registers, func(g lockstep.Register) bool { return g.Set == r.Set && g.Binding == r.Binding }); i >= 0 {
			info.Register = registers[i].Register
		}
		if r.Kind.IsBlock() {
			info.Size, info.Members = r.Type.Size, r.Type.Members()
		}
		entry.Resources = append(entry.Resources, info)
	}
	return entry
}

func (f *infoFlags) runLine(path string, needs *lockstep.Interface, nameEntry bool, moreSpecs []string) string {
	if strings.HasPrefix(path, "-") && path != "-" {
		path = "./" + path
	}
	words := []string{"lockstep run", diag.ShellQuote(path)}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, diag.ShellQuote(value))
			}
		}
	}
	if nameEntry || f.load.Entry != "" {
		add("--entry", needs.Entry)
	}
	add("--case", f.load.Case)
	add("-D", f.load.Defines...)
	add("-I", f.load.IncludeDirs...)
	add("--spec", slices.Concat(f.specs, moreSpecs)...)
	words = append(words, hlslArguments(f.load.HLSL)...)
	for _, r := range needs.All() {
		words = append(words, data.Flag(needs, r))
	}
	if needs.UsesAddresses {
		words = append(words, "--auto")
	}
	return strings.Join(words, " ")
}

func (info *shaderInfo) print(out io.Writer) error {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = diag.Escape(cells[i])
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	row("SPIR-V " + info.Version)
	row("Vulkan features: " + cmp.Or(strings.Join(info.Features, ", "), "none"))
	if len(info.Constants) > 0 {
		row("specialisation constants:")
	}
	for _, c := range info.Constants {
		row(fmt.Sprint("  ", c.ID), c.Name, c.Type+" = "+c.Default)
	}
	for _, e := range info.Entries {
		size := e.WorkgroupSize
		row()
		row("entry point " + e.Name)
		row(fmt.Sprintf("  workgroup size %d x %d x %d, workgroup memory %d bytes", size[0], size[1], size[2], e.WorkgroupMemory))
		for _, limit := range e.Exceeds {
			row("    " + limit)
		}
		for _, r := range e.Resources {
			r.print(row)
		}
		row()
		row("  " + e.Run)
	}
	w.Flush()
	for line := range strings.Lines(aligned.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func (r *resourceInfo) print(row func(...string)) {
	access := "read only"
	if r.Writable {
		access = "writable"
	}
	label := strings.TrimSpace(r.ID + " " + r.Name)
	if r.Register != "" {
		label += ", register(" + r.Register + ")"
	}
	row()
	row(strings.TrimSuffix(fmt.Sprintf("  %s: %s, %s, %s", label, r.Kind, access, r.Type), ", "))
	for _, m := range r.Members {
		var notes []string
		if m.Stride > 0 {
			notes = append(notes, fmt.Sprint("stride ", m.Stride))
		}
		if m.MatrixStride > 0 {
			notes = append(notes, fmt.Sprint("matrix stride ", m.MatrixStride))
		}
		if m.RowMajor {
			notes = append(notes, "row-major")
		}
		row(fmt.Sprint("    offset ", m.Offset), cmp.Or(m.Path, r.Name), m.Type, strings.Join(notes, ", "))
	}
}
