package cli

import (
	"context"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/amber"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

type testFlags struct {
	engineFlags
	findings findingFlags
	script   amber.Options

	jobs                   int
	shard                  string
	json, quiet            bool
	junit, qpa, bufferFile string
	bufferIDs              []string
	parseOnly, compileOnly bool
	fenceTimeout           uint32
	engineVersion          string
	allSizes               bool
}

func newTestCommand() *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run Amber scripts",
		Long: `Run the compute tests in AmberScript and VkScript files. Folders are searched.

A script passes, fails an expectation, is skipped for needing graphics or a
feature that lockstep lacks, or has an error. A run in which no script ran exits 2.`,
		Example: `  lockstep test shaders/
  lockstep test --check --shard 1/4 --junit results.xml shaders/`,
		RunE: f.run,
	}
	f.add(cmd, time.Minute)
	f.findings.add(cmd)
	flags := cmd.Flags()
	flags.Lookup("subgroup-size").Usage = "`N` invocations in a subgroup, from 4 to 128, or all; a script's own size wins (default 32)"
	flags.Lookup("timeout").Usage = "stop a script after this `DURATION`; 0 for never"
	flags.BoolVar(&f.base.Check, "check", false, "run under the checker, and fail a script that has a finding")
	flags.IntVarP(&f.jobs, "jobs", "j", 0, "run `N` scripts at once (default: one for each core)")
	flags.StringVar(&f.shard, "shard", "", "run only part `I/N` of the scripts, counting from 1")
	flags.BoolVar(&f.json, "json", false, "print the results as one JSON object")
	flags.StringVar(&f.junit, "junit", "", "write the results to `FILE` as JUnit XML")
	flags.StringVar(&f.qpa, "qpa", "", "write the results to `FILE` as a dEQP log")
	flags.StringArrayVarP(&f.script.Defines, "define", "D", nil, "define `NAME[=VALUE]` in GLSL or HLSL")
	flags.StringArrayVarP(&f.script.IncludeDirs, "include", "I", nil, "search `DIR` for GLSL or HLSL includes")
	addHLSLFlags(cmd, &f.script.HLSL)

	// These have Amber's letters. Its -ps reads as -p -s.
	flags.StringVarP(&f.script.TargetEnv, "target-env", "t", "", "`ENV`, such as spv1.4, of shaders with no TARGET_ENV (default: worked out)")
	flags.BoolVarP(&f.parseOnly, "parse-only", "p", false, "only parse the scripts")
	flags.BoolVarP(&f.compileOnly, "compile-only", "s", false, "only parse the scripts and compile their pipelines (Amber's -ps)")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print only what does not pass, and no summary")
	flags.Uint32VarP(&f.fenceTimeout, "fence-timeout", "f", 0, "stop a dispatch after this many `MILLISECONDS`")
	flags.StringVarP(&f.bufferFile, "buffer-file", "b", "", "write the buffers that -B names to `FILE`, in hexadecimal")
	flags.StringArrayVarP(&f.bufferIDs, "buffer", "B", nil, "a buffer for -b, as `[PIPELINE:][SET:]BINDING` (default 0:0)")
	flags.StringVarP(&f.engineVersion, "engine-version", "v", "1.0", "the Vulkan `VERSION` that the scripts need; up to 1.4, it changes nothing")
	flags.BoolP("version", "V", false, "tell the build, and do nothing else")
	offerVersion(cmd)
	flags.BoolP("disable-validation-layers", "d", false, "accepted for Amber's sake; lockstep enables no layers")
	flags.Bool("disable-spirv-val", false, "accepted for Amber's sake; lockstep runs only modules that it finds valid")
	return cmd
}

// scriptResult is the result of the script at a path.
type scriptResult struct {
	amber.Result
	path string
}

func (f *testFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.complete(cmd); err != nil {
		return err
	}
	paths, err := f.selectScripts(cmd, args)
	if err != nil {
		return err
	}
	if err := checkOutputs(paths, f.reports()...); err != nil {
		return err
	}
	options, release, err := f.options(cmd)
	if err != nil {
		return err
	}
	defer release()
	if f.script.Options = options; options.Check && options.Device != nil {
		return usageErrorf(cmd, "--check runs on the interpreter, not on --engine vulkan")
	}

	var results []scriptResult
	for i, pending := range f.start(cmd, paths) {
		result := scriptResult{<-pending, paths[i]}
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		if results = append(results, result); !f.json {
			printScriptResult(cmd, result, f.quiet)
		}
	}
	if err := f.writeReports(cmd, results); err != nil {
		return err
	}
	return testStatus(results)
}

func (f *testFlags) reports() []string {
	return []string{f.junit, f.qpa, f.bufferFile, f.findings.sarif, f.findings.coverage}
}

var vulkanVersion = regexp.MustCompile(`^1(\.[0-4](\.\d+)?)?$`)

// checkAmberFlags refuses by name what Amber's letters ask for and lockstep cannot give.
func (f *testFlags) checkAmberFlags(cmd *cobra.Command) error {
	if !vulkanVersion.MatchString(f.engineVersion) {
		return usageErrorf(cmd, "-v takes a Vulkan version from 1.0 to 1.4, not %q", f.engineVersion)
	}
	for _, define := range f.script.Defines {
		if _, err := strconv.Atoi(define); err == nil {
			return usageErrorf(cmd, "-D defines a macro, and does not pick device %s as Amber's does: use --engine vulkan --device NAME", define)
		}
	}
	return nil
}

// complete checks the flags, and derives the scripts' options from them.
func (f *testFlags) complete(cmd *cobra.Command) error {
	if f.jobs < 0 {
		return usageErrorf(cmd, "-j cannot be negative")
	}
	if f.json && slices.Contains(f.reports(), "-") {
		return usageErrorf(cmd, "--json needs standard output to itself")
	}
	if err := f.checkAmberFlags(cmd); err != nil {
		return err
	}
	if f.script.TargetEnv != "" {
		if _, err := spirv.ParseTarget(f.script.TargetEnv); err != nil {
			return usageErrorf(cmd, "%v", err)
		}
	}
	if f.allSizes = f.subgroupSize == "all"; f.allSizes {
		f.subgroupSize = ""
	}
	if f.findings.configure(&f.base); f.findings.coverage != "" {
		f.base.Coverage = new(lockstep.Coverage)
	}
	f.script.Ignore = func(finding lockstep.Finding) bool { return len(f.findings.kept(diag.Import(finding))) == 0 }
	f.script.Timeout, f.script.FenceTimeout = f.timeout, time.Duration(f.fenceTimeout)*time.Millisecond
	if f.compileOnly {
		f.script.StopAfter = amber.Compilation
	} else if f.parseOnly {
		f.script.StopAfter = amber.Parsing
	}
	if f.bufferFile != "" && len(f.bufferIDs) == 0 {
		f.bufferIDs = []string{"0:0"}
	}
	for _, text := range f.bufferIDs {
		id, ok := parseBufferID(text)
		if !ok {
			return usageErrorf(cmd, "-B takes [PIPELINE:][SET:]BINDING, not %q", text)
		}
		f.script.Keep = append(f.script.Keep, id)
	}
	return nil
}

func parseBufferID(text string) (id amber.BufferID, ok bool) {
	parts := strings.Split(text, ":")
	if _, err := strconv.Atoi(parts[0]); err != nil && len(parts) > 1 {
		id.Pipeline, parts = parts[0], parts[1:]
	}
	for _, part := range parts {
		n, err := strconv.ParseUint(part, 10, 32)
		if err != nil {
			return id, false
		}
		id.Set, id.Binding = id.Binding, uint32(n)
	}
	return id, len(parts) <= 2
}

// selectScripts deals scripts to the shards in turn, since neighbours tend to
// take alike times.
func (f *testFlags) selectScripts(cmd *cobra.Command, args []string) ([]string, error) {
	if len(args) == 0 {
		return nil, usageErrorf(cmd, "test needs a script or a folder")
	}
	paths, err := amber.Find(args...)
	if err != nil || f.shard == "" {
		return paths, err
	}
	first, second, _ := strings.Cut(f.shard, "/")
	shard, _ := strconv.Atoi(first)
	shards, _ := strconv.Atoi(second)
	if shard < 1 || shard > shards {
		return nil, usageErrorf(cmd, "--shard takes I/N with I from 1 to N, not %q", f.shard)
	}
	var selected []string
	for i, path := range paths {
		if i%shards == shard-1 {
			selected = append(selected, path)
		}
	}
	return selected, nil
}

// start runs the scripts side by side, and returns where each result will arrive.
func (f *testFlags) start(cmd *cobra.Command, paths []string) []chan amber.Result {
	results := make([]chan amber.Result, len(paths))
	for i := range results {
		results[i] = make(chan amber.Result, 1)
	}
	jobs := f.jobs
	if jobs == 0 {
		jobs = runtime.GOMAXPROCS(0)
	}
	var started atomic.Int64
	for range min(jobs, len(paths)) {
		go func() {
			for i := started.Add(1) - 1; i < int64(len(paths)); i = started.Add(1) - 1 {
				results[i] <- f.runScript(cmd.Context(), paths[i], cmd.InOrStdin())
			}
		}()
	}
	return results
}

func (f *testFlags) runScript(ctx context.Context, path string, stdin io.Reader) amber.Result {
	var script *amber.Script
	err := ctx.Err()
	if err == nil && path == "-" {
		script, err = amber.Parse(stdinName, stdin)
	} else if err == nil {
		script, err = amber.Load(path)
	}
	switch {
	case err != nil:
		return amber.Unparsed(err, f.script)
	case f.allSizes:
		return script.RunAtSizes(ctx, f.script, subgroupSizes)
	}
	return script.Run(ctx, f.script)
}

// testStatus blames the input if any script is at fault. Otherwise the job is
// not done if a script could not be run, or none was.
func testStatus(results []scriptResult) error {
	var status error
	ran := false
	for _, r := range results {
		switch {
		case r.Status == amber.Fail || r.Status == amber.Error && statusOf(r.Err) == statusFault:
			return statusFault
		case r.Status == amber.Error:
			status = statusUnable
		case r.Status == amber.Pass:
			ran = true
		}
	}
	if status == nil && !ran {
		return diag.Errorf(diag.Usage, diag.Position{}, "no script ran")
	}
	return status
}
