// Package wgsl compiles the compute entry points of a module in the WebGPU
// Shading Language to SPIR-V.
//
//	text ─ syntax → AST ─ resolve → tree ─ analysis ─ emit → SPIR-V ─ harden
package wgsl

// Options says how to compile a module. The zero value gives every compute
// entry point, in SPIR-V that any Vulkan 1.1 driver takes.
type Options struct {
	// Entry, if set, is the only entry point to keep.
	Entry string
	// Version is the version of SPIR-V to make; zero means 1.3.
	Version spirv.Version
	// Unclamped leaves indices and texel coordinates as the source has them, so
	// that the checker can report those that are out of bounds.
	Unclamped bool
	// StandardLayout keeps the types of uniform buffers that need Vulkan's
	// uniformBufferStandardLayout, which are otherwise declared as words.
	StandardLayout bool

	// Overrides gives values to overrides, by name or by decimal id.
	Overrides map[string]float64
	// Pipeline says that the overrides will not change any more. What WGSL calls
	// pipeline-creation errors are then errors, rather than warnings.
	Pipeline bool
}

// Compile compiles text, the content of the file called name. Its error is a
// *diag.Error.
func Compile(name, text string, options Options) (m *spirv.Module, warnings []diag.Diagnostic, err error) {
	if len(text) > limits.SourceBytes {
		return nil, nil, diag.Errorf(diag.Limit, diag.Position{File: name}, "a source file can have at most %d bytes", limits.SourceBytes)
	}
	log := &report.List{File: report.NewFile(name, strings.TrimPrefix(text, "\uFEFF"))}
	program := check(log, options.Overrides)
	if log.Failed() {
		return nil, log.Warnings(), log.Err()
	}
	if err := cmp.Or(checkOverrides(name, program, options.Overrides), selectEntries(log, program, options)); err != nil {
		return nil, log.Warnings(), err
	}
	m = emit.Module(log, &program.Module, emit.Options{
		Version:        cmp.Or(options.Version, spirv.Version1_3),
		Language:       spirv.SourceLanguageWGSL,
		StandardLayout: options.StandardLayout,
		Clamp:          !options.Unclamped,
	})
	if log.Failed() {
		return nil, log.Warnings(), log.Err()
	}
	m, err = define(m, options.Unclamped)
	return m, log.Warnings(), err
}

// check runs the stages that can find a module invalid. Each needs the one
// before it to have succeeded.
func check(log *report.List, overrides map[string]float64) *resolve.Program {
	file := syntax.Parse(log)
	if log.Failed() {
		return nil
	}
	program := resolve.Resolve(log, file, overrides)
	if !log.Failed() {
		analysis.Aliases(log, program)
		analysis.Uniformity(log, program)
	}
	return program
}

func checkOverrides(file string, program *resolve.Program, given map[string]float64) error {
	if len(given) == 0 {
		return nil
	}
	var names []string
	known := map[string]bool{}
	for _, v := range program.Overrides {
		names = append(names, v.Name)
		known[v.Name], known[strconv.Itoa(int(v.SpecID))] = true, true
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !known[key] {
			return diag.Errorf(diag.Unsupported, diag.Position{File: file}, "there is no override '%s'; the module has %s", key, listed(names))
		}
	}
	return nil
}

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

// selectEntries fills in the entry points to emit.
func selectEntries(log *report.List, program *resolve.Program, options Options) error {
	var compute []string
	var other *resolve.EntryPoint
	var late []*report.Problem
	for _, e := range program.EntryPoints {
		wanted := options.Entry == "" || options.Entry == e.Function.Name
		if e.Stage == resolve.Compute {
			compute = append(compute, e.Function.Name)
		}
		if wanted && e.Stage == resolve.Compute {
			program.Entries, late = append(program.Entries, &e.Entry), append(late, e.PipelineErrors...)
		} else if wanted {
			other = cmp.Or(other, e)
		}
	}
	switch at := (diag.Position{File: log.Name}); {
	case program.Entries != nil:
	case other != nil:
		return diag.Errorf(diag.Unsupported, log.Position(other.Function.Span),
			"'%s' is a %s entry point, and only compute shaders are supported; the compute entry points are: %s",
			other.Function.Name, other.Stage, listed(compute))
	case options.Entry != "":
		return diag.Errorf(diag.Unsupported, at, "there is no entry point '%s'; the compute entry points are: %s", options.Entry, listed(compute))
	default:
		return diag.Errorf(diag.Invalid, at, "there is no entry point: no function is marked @compute")
	}
	// Of several entry points, it is not known yet which will make a pipeline.
	final := options.Pipeline && len(program.Entries) == 1
	for _, p := range late {
		if !p.Warning {
			p.Warning = !final
			log.Add(p)
		}
	}
	return log.Err()
}

// define gives m the behaviour that WGSL defines and SPIR-V does not. The
// emitter has already zeroed function and private variables.
func define(m *spirv.Module, unclamped bool) (*spirv.Module, error) {
	passes := harden.All &^ harden.Variables
	if unclamped {
		passes &^= harden.Indices | harden.Images
	}
	x, err := spirv.NewIndex(m)
	if err != nil {
		return nil, err
	}
	return harden.Module(x, passes)
}
