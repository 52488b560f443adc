package lockstep

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/source"
	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/spirv"
)

// wgslSource lets a WGSL shader be compiled again for a pipeline. Its first
// module is for any driver and any specialisation; but WGSL can compute more
// from overrides than SPIR-V can, and the CPU reports stray indices only if they are unclamped.
type wgslSource struct {
	text    source.Shader
	options wgsl.Options
	result  wgsl.Result
}

// overrides returns the given values, and for the rest any from WithDefaults.
func (w *wgslSource) overrides(given Specialization) Specialization {
	all := Specialization{}
	maps.Copy(all, w.options.Overrides)
	maps.Copy(all, given)
	return all
}

// compileWGSL does not validate the compiler's own output; forPipeline does, before any runs.
func compileWGSL(text source.Shader, options wgsl.Options) (_ *Shader, err error) {
	defer diag.Recover(&err)
	result, err := text.CompileWGSL(options)
	if err != nil {
		return nil, err
	}
	// Writing the module out needs no index.
	index := sync.OnceValue(func() *spirv.Index {
		x, err := spirv.NewIndex(result.Module)
		if err != nil {
			panic(err) // a fault of the compiler's
		}
		return x
	})
	return &Shader{module: result.Module, index: index, wgsl: &wgslSource{text, options, result}}, nil
}

// Warnings returns what the compiler had to say of a valid WGSL source, and
// which registers of an HLSL source did not get the bindings that they name.
func (s *Shader) Warnings() []Finding {
	if s.wgsl == nil {
		return s.movedRegisters()
	}
	return diag.Export[Finding](s.wgsl.result.Warnings...)
}

// final returns the shader to use for an entry point whose overrides are known.
func (s *Shader) final(o Options) (*Shader, error) {
	w, unclamped := s.wgsl, o.onCPU() && !o.Robust
	if w == nil || !w.result.Provisional && !unclamped && (o.Entry == "" || slices.Contains(s.EntryPoints(), o.Entry)) {
		return s, nil
	}
	return compileWGSL(w.text, wgsl.Options{
		Entry: cmp.Or(o.Entry, w.options.Entry), Version: w.options.Version, Unclamped: unclamped, Checked: unclamped && o.Check,
		Final: true, Overrides: w.overrides(o.Specialization), Prezeroed: o.onCPU(),
	})
}

// forPipeline is final for a program. It applies the subgroup size that the
// source asks for, and WGSL's pipeline-creation errors.
func (s *Shader) forPipeline(options *Options) (*Shader, error) {
	s, err := s.final(*options)
	if err != nil || s.wgsl == nil {
		return s, err
	}
	options.SubgroupSize = cmp.Or(s.wgsl.result.SubgroupSize, options.SubgroupSize)
	failure := &diag.Error{Class: diag.Invalid}
	for _, d := range s.wgsl.result.Warnings {
		if d.ID == wgsl.PipelineCreation && len(s.EntryPoints()) == 1 {
			d.Warning = false
			failure.Diagnostics = append(failure.Diagnostics, d)
		}
	}
	if failure.Diagnostics != nil {
		return nil, failure
	}
	return newShader(s.Module(), "", time.Now()) // the module has its text, as any #line comments place it
}

// withAllResources returns a shader that also declares what its source does not
// use. If one of those cannot be compiled, the shader is still good as it is.
func (s *Shader) withAllResources() *Shader {
	if s.wgsl != nil {
		options := s.wgsl.options
		options.AllResources = true
		if all, err := compileWGSL(s.wgsl.text, options); err == nil {
			return all
		}
	}
	return s
}
