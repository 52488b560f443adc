// Package amber runs the compute tests of Google's Amber, in both its dialects:
// AmberScript and VkScript.
//
// [RunFile] gives the verdict on one script, and [Find] lists the scripts in
// folders. Package ambertest runs them from a Go test.
package amber

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// Options say how to run a script. The zero value runs it to its end on the
// fastest engine.
type Options struct {
	// Options is the basis of every pipeline's. The script decides Entry and
	// Specialization, and SubgroupSize if it requires one. With Check, a
	// finding fails the script, though a warning only with Strict;
	// without, accesses out of bounds do not count,
	// as in Amber.
	lockstep.Options

	// Ignore, if set, says which findings to drop.
	Ignore func(lockstep.Finding) bool

	// TargetEnv, such as "spv1.3", is for shaders that have no TARGET_ENV. If
	// it is empty the SPIR-V version is worked out.
	TargetEnv string
	// Defines and IncludeDirs are for GLSL and HLSL.
	Defines, IncludeDirs []string
	// HLSL has the shifts of registers, which decide what BINDING names, and the layouts.
	HLSL lockstep.HLSLOptions

	// Timeout bounds the whole script, and FenceTimeout each dispatch, in
	// place of the script's own fence timeout. Zero means no bound.
	Timeout, FenceTimeout time.Duration
	// StopAfter leaves out the later stages.
	StopAfter Stage
	// Keep names buffers to return in Result.Buffers.
	Keep []BufferID
}

// Stage is a step in running a script.
type Stage uint8

// The stages.
const (
	Execution Stage = iota
	Parsing
	Compilation
)

// BufferID names the buffer at a binding of a pipeline, or of the first
// pipeline if that is empty.
type BufferID struct {
	Pipeline     string
	Set, Binding uint32
}

// Status is the verdict on a script.
type Status string

// The verdicts.
const (
	Pass  Status = "pass"
	Fail  Status = "fail"  // an expectation does not hold, or there is a finding
	Skip  Status = "skip"  // the script needs a feature that the engine lacks
	Error Status = "error" // the script or a shader is invalid, a tool is missing, or the run could not end
)

// Result is the outcome of a script, which stops at its first failure.
type Result struct {
	Status Status
	// Err says why the status is not Pass, unless Findings do. It is a
	// [*lockstep.Error] wherever it concerns the script.
	Err error
	// Engine names what ran the shaders, or would have.
	Engine   string
	Findings []lockstep.Finding
	Warnings []lockstep.Finding
	Printed  []string // by DebugPrintf
	// Buffers has the final bytes for each of Options.Keep, or nil where the
	// script binds no such buffer.
	Buffers [][]byte
	Time    time.Duration
}

// RunFile loads and runs the script at path.
func RunFile(ctx context.Context, path string, options Options) Result {
	script, err := Load(path)
	if err != nil {
		return Unparsed(err, options)
	}
	return script.Run(ctx, options)
}

// Unparsed returns the verdict on a script for which Load or Parse gave err.
func Unparsed(err error, options Options) Result {
	result := Result{Engine: engineName(options.Options)}
	result.conclude(err, options.Strict)
	return result
}

// Run runs the script.
func (s *Script) Run(ctx context.Context, options Options) Result {
	return s.run(ctx, options, map[shaderKey]*lockstep.Shader{})
}

// RunAtSizes runs the script at each subgroup size, and returns the result at the first
// that does not pass, or else at the last. Each source is compiled to SPIR-V only once.
func (s *Script) RunAtSizes(ctx context.Context, options Options, sizes []int) (result Result) {
	shaders := map[shaderKey]*lockstep.Shader{}
	for _, options.SubgroupSize = range sizes {
		spent := result.Time
		result = s.run(ctx, options, shaders)
		if result.Time += spent; result.Status == Fail {
			note := diag.Note{Message: fmt.Sprintf("the script fails with --subgroup-size %d", options.SubgroupSize)}
			result.Warnings = append(slices.Clip(result.Warnings), diag.Export[lockstep.Finding](diag.Diagnostic{Note: note, Warning: true})...)
		}
		if result.Status != Pass {
			break
		}
	}
	return result
}

func (s *Script) run(ctx context.Context, options Options, shaders map[shaderKey]*lockstep.Shader) Result {
	start := time.Now()
	ctx, cancel := withTimeout(ctx, options.Timeout)
	defer cancel()
	r := runner{Script: s, ctx: ctx, options: options, shaders: shaders}
	r.result = Result{Engine: engineName(options.Options), Warnings: diag.Export[lockstep.Finding](s.warnings...)}
	r.result.conclude(r.execute(), options.Strict)
	r.result.Time = time.Since(start)
	return r.result
}

func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, timeout)
}

func (r *Result) conclude(err error, strict bool) {
	failed, isFailure := errors.AsType[failure](err)
	e, _ := errors.AsType[*diag.Error](err)
	switch r.Err = err; {
	case isFailure:
		r.Status, r.Err = Fail, failed.err
	case slices.ContainsFunc(r.Findings, func(f lockstep.Finding) bool { return strict || !f.Warning }):
		r.Status = Fail
	case err == nil:
		r.Status = Pass
	case e != nil && e.Class == diag.Unsupported:
		r.Status = Skip
	default:
		r.Status = Error
	}
	if public, ok := errors.AsType[*lockstep.Error](r.Err); ok {
		r.Err = public
	}
}

// Diagnostics returns all that there is to say about the script, in order.
func (r *Result) Diagnostics() []lockstep.Finding {
	all := append(append([]lockstep.Finding{}, r.Warnings...), r.Findings...)
	if r.Err != nil {
		all = append(all, diag.Export[lockstep.Finding](diag.Of(r.Err)...)...)
	}
	return all
}
