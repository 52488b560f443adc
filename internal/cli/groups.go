package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/spv/reflect"
	"github.com/lockstep/lockstep/spirv"
)

// groups is the value of --groups.
type groups [3]uint32

func (g *groups) Type() string { return "groups" }

// String leaves out the ones at the end, and is empty for the zero value.
func (g *groups) String() string {
	if *g == (groups{}) {
		return ""
	}
	return data.FormatGroups(*g)
}

func (g *groups) Set(text string) error {
	*g = groups{1, 1, 1}
	for i, part := range strings.Split(text, ",") {
		n, err := strconv.ParseUint(strings.TrimSpace(part), 10, 32)
		if err != nil || i >= len(g) {
			return errors.New("it takes one to three counts below 2^32, such as 64,64")
		}
		g[i] = uint32(n)
	}
	return nil
}

// needWorkgroups is for the commands whose verdict would otherwise be about nothing.
func (f *dispatchFlags) needWorkgroups(cmd *cobra.Command) error {
	if cmd.Flags().Changed("groups") && slices.Contains(f.groups[:], 0) {
		return usageErrorf(cmd, "a zero in --groups runs no workgroup, which leaves nothing to %s", cmd.Name())
	}
	return nil
}

// findGrid notes how a shader spreads its work, unless --groups makes that needless.
func (f *dispatchFlags) findGrid(cmd *cobra.Command, shader *lockstep.Shader, needs *lockstep.Interface) error {
	if cmd.Flags().Changed("groups") {
		return nil
	}
	index, err := spirv.NewIndex(shader.Module())
	if err != nil {
		return err
	}
	f.groups = groups{1, 1, 1}
	f.request.Grid = data.Grid{Workgroup: needs.WorkgroupSize, Axes: reflect.GridAxes(index, needs.Entry)}
	return nil
}

// choosesGroups reports whether the workgroups follow the data.
func (f *dispatchFlags) choosesGroups() bool { return f.request.Auto && f.request.Grid.IsSpread() }

// explainGroups follows findings, which a wrong guess at the workgroups may have caused.
func (f *dispatchFlags) explainGroups(cmd *cobra.Command, findings []diag.Diagnostic) {
	if f.choosesGroups() && len(findings) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "note: --auto chose --groups %s, to cover the data\n", &f.groups)
	}
}

func (j *job) suggestGroups(message, unit, groups string) {
	help := fmt.Sprintf("for an invocation %s add --groups %s; --groups 1 says that one is meant", unit, groups)
	newPrinter(j.cmd.ErrOrStderr()).Print(diag.Diagnostic{Warning: true, Note: diag.Note{Message: message}, Help: help})
}

// suggestImageGroups catches a forgotten --groups, which leaves all but a corner of a saved image blank.
func (j *job) suggestImageGroups() {
	if !j.mayLackGroups() {
		return
	}
	needs := j.program.Interface()
	x, y := int(needs.WorkgroupSize[0]), int(needs.WorkgroupSize[1])
	for _, b := range j.set.Dispatch(j.groups).Bindings {
		r := needs.Find(b.Set, b.Binding)
		if m := b.Image; m != nil && r >= 0 && needs.Resources[r].Writable && (m.Width > x || m.Height > y) {
			message := fmt.Sprintf("one workgroup of %dx%d runs, and %s is %dx%d", x, y, needs.Resources[r].Label(), m.Width, m.Height)
			j.suggestGroups(message, "a texel", fmt.Sprintf("%d,%d", (m.Width+x-1)/x, (m.Height+y-1)/y))
			return
		}
	}
}

// mayLackGroups reports whether files are to be saved from one workgroup, for want
// of --groups, although more would have done more.
func (j *job) mayLackGroups() bool {
	return len(j.files) > 0 && !j.request.Auto && j.request.Grid.IsSpread()
}

// suggestBufferGroups does the same for a buffer, whose size says too little: it
// goes by how much of the inputs the run has changed.
func (j *job) suggestBufferGroups() {
	if !j.mayLackGroups() {
		return
	}
	grid := j.request.Grid
	for _, u := range j.inputs.Usages(j.set) {
		isSaved := slices.ContainsFunc(j.files, func(file *data.Output) bool { return file.Name() == u.Name && !file.IsImage() })
		if isSaved && 2*u.Changed <= u.Scalars && u.Scalars > grid.Invocations() {
			message := fmt.Sprintf("one workgroup ran, and changed %d of the %d values of %s", u.Changed, u.Scalars, u.Name)
			j.suggestGroups(message, "an element", data.FormatGroups(j.set.CoveringGroups(grid)))
			return
		}
	}
}
