package cpu

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/spv/reflect"
	"github.com/lockstep/lockstep/spirv"
)

// Source is an entry point of a valid module, under one specialisation.
type Source struct {
	Index    *spirv.Index
	Text     string // of the module's own file, if it is at hand
	Module   *lower.Module
	Function spirv.ID
	Needs    *reflect.Interface
}

// Options say how to compile and run a Source. The public type of the same name
// describes them.
type Options struct {
	ISA                   jit.ISA // None is the interpreter
	SubgroupSize          int
	Threads               int
	Robust, Check, Strict bool
	RobustBuffers         bool
	RobustImages          bool
	ExplainOnce           bool
	NameInvocations       bool
	AdaptsToLimits        bool
	Order                 uint64
	Coverage              Coverage
	CheckMemory           int64
	Debug                 Debug
}

// Pipeline is a Source on a device. It is safe for concurrent use.
type Pipeline struct {
	device    *Device
	source    Source
	options   Options
	variables []variable
	excerpts  excerpts
	variants  cache
	idle      engine.Spares[Dispatch]
}

// variable is a resource variable. Several may share a binding, each with a type of its own.
type variable struct {
	*reflect.Resource
	resource int // the index of its binding in Source.Needs
}

func (v *variable) isOpaque() bool { return v.Block == nil }

// Compile makes a pipeline. Its code is made now if no descriptor can change it,
// and otherwise by the first dispatch that needs each variant.
func (d *Device) Compile(ctx context.Context, source Source, options Options) (*Pipeline, error) {
	p := &Pipeline{device: d, source: source, options: options, excerpts: excerpts{index: source.Index, text: source.Text}}
	for i := range source.Needs.Resources {
		r := &source.Needs.Resources[i]
		if r.Shared == nil {
			p.variables = append(p.variables, variable{r, i})
		}
		for k := range r.Shared {
			p.variables = append(p.variables, variable{&r.Shared[k], i})
		}
	}
	if slices.ContainsFunc(p.variables, func(v variable) bool { return v.isOpaque() || v.Count == 0 }) {
		return p, nil
	}
	_, _, err := p.variant(ctx, p.newSpecialization())
	return p, err
}

// Close frees machine code now rather than when it is collected. No dispatch may be running.
func (p *Pipeline) Close() error { return p.variants.close() }
