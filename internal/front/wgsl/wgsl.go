// Package wgsl compiles the compute entry points of a module in the WebGPU
// Shading Language to SPIR-V.
//
//	text ─ syntax → AST ─ resolve → tree ─ analysis ─ emit, harden → SPIR-V
package wgsl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/emit"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/analysis"
	"github.com/lockstep/lockstep/internal/front/wgsl/resolve"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
	"github.com/lockstep/lockstep/internal/spv/harden"
	"github.com/lockstep/lockstep/spirv"
)

// Options says how to compile a module. The zero value gives every compute
// entry point, in SPIR-V that any Vulkan 1.1 driver takes.
type Options struct {
	// Entry, if set, is the only entry point to keep.
	Entry string
	// AllResources keeps those that are not used too, for reflection.
	AllResources bool
	// Version is the version of SPIR-V to make; zero means 1.3.
	Version spirv.Version
	// Unclamped leaves indices as the source has them, so that lockstep's engines
	// can report those that are out of bounds.
	Unclamped bool
	// Checked does the same for texel coordinates and the ids of subgroupShuffle.
	Checked bool

	// Final asks for a module to run now, with the given Overrides, rather than
	// for one to specialise later. Every override is then a specialisation
	// constant that has its value already, and uniform buffers keep their types
	// even where that needs Vulkan's uniformBufferStandardLayout.
	Final bool
	// Overrides gives the bits of overrides, by id. Unknown ids are ignored.
	Overrides map[uint32]uint64
	// Prezeroed says that the consumer zeroes workgroup memory on request, as
	// lockstep's engines do at no cost. Otherwise the shader starts by doing so.
	Prezeroed bool
}

// Result is a compiled module.
type Result struct {
	Module *spirv.Module
	// Warnings with the ID PipelineCreation are errors for anyone who runs the
	// module with its overrides as they are.
	Warnings []diag.Diagnostic
	// Provisional says that Options.Final or Options.Prezeroed, with one entry
	// point, could give another result.
	Provisional bool
	// SubgroupSize is what the only entry point asks for, or 0.
	SubgroupSize int
}

// IDs of warnings.
const (
	PipelineCreation = resolve.PipelineCreation
	Portability      = emit.Portability
)

// Compile compiles text, the content of the file called name. Its error is a
// *diag.Error.
func Compile(name, text string, options Options) (Result, error) {
	log, err := report.Open(name, text)
	if err != nil {
		return Result{}, err
	}
	log.FollowDirectives()
	program := check(log, resolve.Pipeline{Overrides: options.Overrides, Final: options.Final})
	if log.Failed() {
		return Result{}, log.Err()
	}
	entries, err := selectEntries(log.File, program, options.Entry)
	if err != nil {
		return Result{}, err
	}
	result := Result{Provisional: slices.ContainsFunc(program.Globals, func(v *tree.Variable) bool {
		return v.Kind == tree.Override || v.Space == types.Workgroup
	})}
	result.take(log, program, entries)
	var retyped bool
	result.Module, retyped = emit.Module(log, &program.Module, emit.Options{
		Version:        cmp.Or(options.Version, spirv.Version1_3),
		Language:       spirv.SourceLanguageWGSL,
		Final:          options.Final,
		AllResources:   options.AllResources,
		StandardLayout: options.Final,
		ZeroWorkgroup:  options.Prezeroed,
		Guards:         guards(options),
		ClampShuffles:  !options.Checked,
	})
	if log.Failed() {
		return Result{}, log.Err()
	}
	result.Warnings, result.Provisional = log.Warnings(), result.Provisional || retyped
	return result, nil
}

// take marks entry points for emitting, and notes what a pipeline will need of them.
func (r *Result) take(log *report.List, program *resolve.Program, entries []*resolve.EntryPoint) {
	seen := map[*report.Problem]bool{}
	for _, e := range entries {
		program.Entries = append(program.Entries, &e.Entry)
		for _, p := range e.PipelineErrors {
			if r.Provisional = true; !seen[p] {
				seen[p] = true
				log.Add(p)
			}
		}
		if size := e.SubgroupSize; size != nil {
			log.Warnf(size.Span, "SPIR-V does not record the subgroup size: ask for it when the pipeline is created").ID = Portability
			if r.Provisional = true; len(entries) == 1 && size.Value != nil {
				r.SubgroupSize = int(size.Value.Int())
			}
		}
	}
}

// check runs the stages that can find a module invalid. Each needs the one
// before it to have succeeded.
func check(log *report.List, pipeline resolve.Pipeline) *resolve.Program {
	file := syntax.Parse(log)
	if log.Failed() {
		return nil
	}
	program := resolve.Resolve(log, file, pipeline)
	if !log.Failed() {
		analysis.Aliases(log, program)
		log.Try(func() { analysis.Uniformity(log, program) })
	}
	return program
}

// selectEntries returns the compute entry point of the given name, or all if it is empty.
func selectEntries(file *report.File, program *resolve.Program, name string) ([]*resolve.EntryPoint, error) {
	var chosen []*resolve.EntryPoint
	var other *resolve.EntryPoint
	var names []string
	for _, e := range program.EntryPoints {
		if e.Stage == resolve.Compute {
			names = append(names, e.Function.Name)
		}
		if wanted := name == "" || name == e.Function.Name; wanted && e.Stage == resolve.Compute {
			chosen = append(chosen, e)
		} else if wanted {
			other = cmp.Or(other, e)
		}
	}
	var err *diag.Error
	switch at := (diag.Position{File: file.Name}); {
	case chosen != nil:
		return chosen, nil
	case other != nil:
		note := file.Note(other.Function.Span, "'%s' is a %s entry point, and only compute shaders are supported", other.Function.Name, other.Stage)
		err = &diag.Error{Class: diag.Unsupported, Diagnostics: []diag.Diagnostic{{Note: note}}}
	case name != "":
		err = diag.Errorf(diag.Usage, at, "the module has no entry point %q", name)
	default:
		err = diag.Errorf(diag.Invalid, at, "the module has no entry point")
	}
	if names == nil {
		return nil, err.WithHelp("no function is marked @compute")
	}
	return nil, err.WithHelp("its compute entry points are %s", strings.Join(names, ", "))
}

// guards returns the passes that give the behaviour that WGSL defines and SPIR-V
// does not. The tree already zeroes function and private variables.
func guards(options Options) harden.Passes {
	passes := harden.All &^ harden.Variables
	if options.Unclamped {
		passes &^= harden.Indices
	}
	if options.Checked {
		passes &^= harden.Images
	}
	return passes
}
