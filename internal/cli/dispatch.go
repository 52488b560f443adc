package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/front/hlsl"
	"github.com/lockstep/lockstep/internal/front/wgsl"
)

const dataHelp = `ID is SET:BINDING or a resource's name. DATA is a file (.bin, .npy, .npz, .csv,
.tsv, .txt, .json, .png), values (1,2,3), a block's fields by name
(size=4,4,scale=0.5), or a generator: zeros:N, iota:N, random:N, fill:V:N or
unset:N, where N is the length of the runtime array or the size of the image
(64x64). Images take options (random:64x64,format=rgba8,mips=3,layers=2,samples=4),
and a sampler is sampler:linear,clamp.`

// dispatchFlags describe one dispatch, for run, check and diff.
type dispatchFlags struct {
	load    lockstep.LoadOptions
	engine  engineFlags
	request data.Request
	specs   []string
	groups  groups
	json    bool
}

func (f *dispatchFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&f.groups, "groups", "the number of workgroups, as `X[,Y[,Z]]` (default: one, or with --auto enough to cover the data)")
	flags.StringArrayVar(&f.request.Binds, "bind", nil, "give a resource its data, as `ID=DATA`")
	flags.Func("push", "the `DATA` of the push constants, such as 1,5 or mode=1,level=5", f.request.AddPush)
	addSpecFlag(cmd, &f.specs)
	flags.BoolVar(&f.request.Auto, "auto", false, "bind all that is unbound to seeded data")
	flags.Uint64Var(&f.request.Seed, "seed", 0, "seed `N` of --auto and of random data")
	flags.BoolVar(&f.json, "json", false, "report as one JSON object on standard output")
	addLoadFlags(cmd, &f.load)
	f.engine.add(cmd, 0)
}

// checkStandardOutput refuses "-" for the flags that name reports, if --json has it.
func (f *dispatchFlags) checkStandardOutput(cmd *cobra.Command, reports ...string) error {
	for _, name := range reports {
		if f.json && cmd.Flag(name).Value.String() == "-" {
			return usageErrorf(cmd, "--json and --%s cannot both have standard output", name)
		}
	}
	return nil
}

func addSpecFlag(cmd *cobra.Command, specs *[]string) {
	cmd.Flags().StringArrayVar(specs, "spec", nil, "set a specialisation constant or WGSL override, as `ID=VALUE` by number or name")
}

func readShader(ctx context.Context, cmd *cobra.Command, path string, options lockstep.LoadOptions) (*lockstep.Shader, error) {
	r, name, err := streams(cmd).Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return lockstep.Read(ctx, name, r, options)
}

// loadShader is readShader for a shader that is to run, and prints its warnings.
func loadShader(ctx context.Context, cmd *cobra.Command, path string, options lockstep.LoadOptions) (*lockstep.Shader, error) {
	shader, err := readShader(ctx, cmd, path, options)
	if err != nil {
		return nil, err
	}
	for _, w := range shader.Warnings() {
		// These kinds are about SPIR-V that goes on without its source.
		if w.ID != wgsl.PipelineCreation && w.ID != wgsl.Portability && w.ID != hlsl.MovedRegister {
			newPrinter(cmd.ErrOrStderr()).Print(diag.Import(w)...)
		}
	}
	return shader, nil
}

// loadShader gives glslang, which some sources keep busy for ever, a timeout of its own.
func (f *dispatchFlags) loadShader(cmd *cobra.Command, path string, options lockstep.LoadOptions) (*lockstep.Shader, error) {
	ctx, cancel := f.engine.withTimeout(cmd.Context())
	defer cancel()
	shader, err := loadShader(ctx, cmd, path, options)
	if errors.Is(err, context.DeadlineExceeded) {
		timeout := f.engine.timedOut("compiling")
		timeout.Diagnostics[0].File = path
		timeout.Diagnostics[0].Message += strings.TrimPrefix(err.Error(), context.DeadlineExceeded.Error()) // what glslang printed
		return nil, timeout
	}
	return shader, err
}

// bind makes the data, settles the workgroups, and tells at once what was rounded or ignored.
func (f *dispatchFlags) bind(cmd *cobra.Command, shaders ...*lockstep.Interface) (*data.Set, error) {
	set, err := data.Bind(f.request, shaders...)
	if err == nil {
		newPrinter(cmd.ErrOrStderr()).Print(set.Warnings...)
		if f.choosesGroups() {
			f.groups = set.CoveringGroups(f.request.Grid)
		}
	}
	return set, err
}

// unusedResources reflects a shader again, since a program has only the code of its own entry point.
func unusedResources(shader *lockstep.Shader, options lockstep.Options) []lockstep.Resource {
	needs, err := shader.Reflect(options.Entry, options.Specialization)
	if err != nil {
		return nil // the ID that asked is reported as unknown
	}
	return needs.Unused
}

// runReport is what run and check print under --json, and diff for each side.
type runReport struct {
	Engine     string            `json:"engine"`
	Groups     [3]uint32         `json:"groups,omitzero"` // if --auto chose them
	CompileMS  float64           `json:"compile_ms"`
	DispatchMS []float64         `json:"dispatch_ms"`
	GPUMS      []float64         `json:"gpu_ms,omitempty"`
	TransferMS []float64         `json:"transfer_ms,omitempty"`
	Findings   []diag.Diagnostic `json:"findings"`
	Printed    []string          `json:"printed,omitempty"`
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// finished reports whether the outputs are all that the shader meant to write.
func (r *runReport) finished() bool {
	return !diag.HasKind(r.Findings, diag.Hang) && !diag.HasKind(r.Findings, diag.BarrierDivergence)
}

// dispatch runs a program on a set as often as asked, each time from the same
// inputs. The findings are those of the first run that has any. A timeout is an
// error unless the checker has made a finding of it.
func (f *dispatchFlags) dispatch(cmd *cobra.Command, program *lockstep.Program, set *data.Set, repeat int) (runReport, error) {
	report := runReport{Engine: program.Engine(), CompileMS: milliseconds(program.CompileTime()), Findings: []diag.Diagnostic{}}
	if f.choosesGroups() {
		report.Groups = f.groups
	}
	var inputs *data.Set
	if repeat > 1 {
		inputs = set.Clone()
	}
	d := set.Dispatch(f.groups)
	for i := 0; i < repeat && report.finished(); i++ {
		if i > 0 {
			set.Restore(inputs)
		}
		ctx, cancel := f.engine.withTimeout(cmd.Context())
		stop := showProgress(cmd.ErrOrStderr(), d)
		result, err := program.Dispatch(ctx, d)
		stop()
		cancel()
		report.add(result)
		timedOut := errors.Is(err, context.DeadlineExceeded)
		if timedOut && !diag.HasKind(report.Findings, diag.Hang) {
			if f.json { // there will be no report to hold them
				printMessages(cmd.ErrOrStderr(), report.Printed)
			} else {
				printMessages(cmd.OutOrStdout(), report.Printed)
			}
			return report, f.engine.timedOut("the dispatch").WithHelp("'lockstep check' with the same flags names the loop where it stands")
		} else if err != nil && !timedOut {
			return report, err
		}
	}
	return report, nil
}

// dispatchOnce compiles a shader and runs it on a set.
func (f *dispatchFlags) dispatchOnce(cmd *cobra.Command, shader *lockstep.Shader, options lockstep.Options, set *data.Set) (runReport, error) {
	program, err := shader.Compile(cmd.Context(), options)
	if err != nil {
		return runReport{}, err
	}
	return f.dispatch(cmd, program, set, 1)
}

func (r *runReport) add(result lockstep.Result) {
	if r.DispatchMS == nil {
		r.Printed = result.Printed
	}
	if found := diag.Import(result.Findings...); len(r.Findings) == 0 || diag.HasKind(found, diag.Hang) {
		r.Findings = append(r.Findings[:0], found...)
	}
	r.CompileMS += milliseconds(result.CompileTime)
	r.DispatchMS = append(r.DispatchMS, milliseconds(result.Time))
	if result.TransferTime > 0 {
		r.TransferMS = append(r.TransferMS, milliseconds(result.TransferTime))
	}
	if result.GPUTime > 0 {
		r.GPUMS = append(r.GPUMS, milliseconds(result.GPUTime))
	}
}
