package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

// choices offers a flag's values to the shell.
func choices(cmd *cobra.Command, flag string, values ...string) {
	// Registration fails only for a flag that does not exist, which a test rules out.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// addLoadFlags adds the flags of every command that takes a SHADER.
func addLoadFlags(cmd *cobra.Command, options *lockstep.LoadOptions) {
	flags := cmd.Flags()
	flags.StringVar(&options.Entry, "entry", "", "entry point `NAME` (default: the only compute one)")
	addCaseFlag(cmd, &options.Case)
	flags.StringArrayVarP(&options.Defines, "define", "D", nil, "define `NAME[=VALUE]` in GLSL or HLSL")
	flags.StringArrayVarP(&options.IncludeDirs, "include", "I", nil, "search `DIR` for GLSL or HLSL includes")
	flags.Func("target-env", "SPIR-V version of source and assembly, as an `ENV` such as spv1.4 or vulkan1.2", func(name string) error {
		target, err := spirv.ParseTarget(name)
		options.Version = target.Version
		return err
	})
	choices(cmd, "target-env", spirv.TargetNames()...)
	addHLSLFlags(cmd, &options.HLSL)
}

func addCaseFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "case", "", "test case `NAME`, in a dEQP log of several")
}

// openVulkan is set by the file that links the Vulkan engine in. An empty name
// means the default device.
var openVulkan func(name string) (device lockstep.Device, closeDevice func() error, err error)

const vulkanEngine = "vulkan"

var isaNames = []string{string(lockstep.AVX512), string(lockstep.AVX2), string(lockstep.NEON)}

// engineFlags say what runs a shader, and how.
type engineFlags struct {
	engine, isa, device string
	subgroupSize        string
	timeout             time.Duration
	base                lockstep.Options
}

func (f *engineFlags) add(cmd *cobra.Command, timeout time.Duration) {
	flags := cmd.Flags()
	flags.StringVarP(&f.engine, "engine", "e", "auto", "run on `ENGINE` auto, jit, interp or vulkan")
	flags.StringVar(&f.isa, "isa", "", isaUsage)
	flags.StringVar(&f.device, "device", "", "part of a Vulkan device's `NAME` (default: the first discrete GPU)")
	flags.IntVar(&f.base.Threads, "threads", 0, "use at most `N` threads for a dispatch (default: all cores)")
	flags.StringVar(&f.subgroupSize, "subgroup-size", "", "`N` invocations in a subgroup, from 4 to 128 (default 32)")
	flags.BoolVar(&f.base.Robust, "robust", false, "accesses out of bounds are intended")
	flags.DurationVar(&f.timeout, "timeout", timeout, "stop glslang, or a dispatch, after this `DURATION`, such as 10s")
	flags.StringSliceVar(&f.base.Debug.DisablePasses, "disable-pass", nil, "leave out these optimisation `PASSES`, or all")
	flags.StringSliceVar(&f.base.Debug.Dump, "dump", nil, "print these `STAGES` to standard error: lower, a pass, ir, asm or all")
	flags.BoolVar(&f.base.Debug.Verify, "verify", false, "check the IR after every pass")
	flags.StringVar((*string)(&f.base.Debug.Specialize), "specialize", "", "`WHEN` to compile for a dispatch's sizes and parameters: always or never (default: once it is hot)")
	flags.BoolVar(&f.base.Debug.PerfMap, "perf-map", false, "list machine code in /tmp/perf-PID.map")
	choices(cmd, "engine", "auto", "jit", "interp", vulkanEngine)
	choices(cmd, "isa", isaNames...)
	choices(cmd, "specialize", string(lockstep.SpecializeAlways), string(lockstep.SpecializeNever))
	choices(cmd, "subgroup-size", subgroupSizeNames...)
}

// options returns the options that the flags ask for, and a function that
// closes their device.
func (f *engineFlags) options(cmd *cobra.Command) (lockstep.Options, func() error, error) {
	options, release := f.base, func() error { return nil }
	options.ISA = lockstep.ISA(f.isa)
	options.Debug.Output = cmd.ErrOrStderr()
	if i := slices.Index(subgroupSizeNames, f.subgroupSize); i >= 0 {
		options.SubgroupSize = subgroupSizes[i]
	} else if f.subgroupSize != "" {
		return options, release, usageErrorf(cmd, "--subgroup-size: %q is not a power of two from 4 to 128", f.subgroupSize)
	}
	var err error
	switch {
	case f.timeout < 0 || options.Threads < 0:
		err = usageErrorf(cmd, "--timeout and --threads cannot be negative")
	case f.isa != "" && !slices.Contains(isaNames, f.isa):
		err = usageErrorf(cmd, "--isa is avx512, avx2 or neon, not %q", f.isa)
	case f.engine == vulkanEngine && openVulkan == nil:
		err = usageErrorf(cmd, "this build of lockstep has no Vulkan engine")
	case f.engine == vulkanEngine:
		options.Device, release, err = openVulkan(f.device)
	case f.engine == string(lockstep.JIT) || f.engine == string(lockstep.Interpreter):
		options.Engine = lockstep.Engine(f.engine)
	case f.engine != "auto":
		err = usageErrorf(cmd, "the engine is auto, jit, interp or vulkan, not %q", f.engine)
	}
	return options, release, err
}

var (
	subgroupSizes     = []int{4, 8, 16, 32, 64, 128}
	subgroupSizeNames = strings.Fields(strings.Trim(fmt.Sprint(subgroupSizes), "[]"))
)

// withTimeout applies --timeout.
func (f *engineFlags) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if f.timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, f.timeout)
}

// timedOut is the error for work that --timeout has stopped.
func (f *engineFlags) timedOut(work string) *diag.Error {
	return diag.Errorf(diag.Limit, diag.Position{}, "%s did not finish within the timeout of %v", work, f.timeout)
}

// takes checks a command's arguments against their names. Those in brackets are optional.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return usageErrorf(cmd, "unexpected argument %q", args[len(names)])
		case len(args) < len(names) && names[len(args)][0] != '[':
			return usageErrorf(cmd, "%s needs a %s", cmd.Name(), names[len(args)])
		}
		return nil
	}
}
