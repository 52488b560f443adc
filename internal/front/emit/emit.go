// Package emit turns a typed tree into SPIR-V for Vulkan, for every source
// language.
//
// It emits the plain instruction for each operation. What a language defines
// beyond that, such as the result of dividing by zero, is left to the passes of
// package harden that the language asks for.
//
// SPIR-V's logical addressing lets only whole variables be passed to functions.
// So a pointer is never a SPIR-V value here: it is a place, a variable with a
// path into it, and a function is emitted once for each shape of places that it
// is called with, taking the indices of their paths as arguments.
package emit

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/slab"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/spv/harden"
	"github.com/lockstep/lockstep/internal/spv/memorymodel"
	"github.com/lockstep/lockstep/spirv"
)

// Options says what to make of a tree.
type Options struct {
	Version  spirv.Version
	Language spirv.SourceLanguage
	// Final says that the overrides have their last values, so that sizes need
	// not follow them.
	Final bool
	// StandardLayout says that the consumer has Vulkan's
	// uniformBufferStandardLayout. Without it, a uniform buffer whose layout is
	// not std140 is declared as an array of words.
	StandardLayout bool
	// ZeroWorkgroup gives workgroup variables a null initializer, which needs
	// Vulkan's shaderZeroInitializeWorkgroupMemory.
	ZeroWorkgroup bool
	// AllResources also declares the resources that no entry point uses.
	AllResources bool
	// Guards are the passes to run. With harden.Indices, the emitter also confines
	// the indices that harden cannot see, into arrays of words.
	Guards harden.Passes
	// ClampShuffles confines the ids of a subgroup's invocations.
	ClampShuffles bool
}

// emitter holds what belongs to the whole module.
type emitter struct {
	Options
	log       *report.List
	module    *tree.Module
	b         *spirv.Builder
	files     map[string]spirv.ID
	retyped   bool        // some uniform buffer has been declared as words
	position  report.Span // of the instructions that are being emitted
	lastNamed spirv.ID    // the highest id of a value that has a name
	budget    int         // of operations that may still be emitted

	cooperates bool // there is a subgroup matrix

	numeric   [types.KindVector][5]spirv.ID // scalars and vectors, by their scalar and Count
	known     map[*types.Type]*typeInfo     // the rest
	globals   []global                      // by tree.Variable.Slot
	constants map[*constant.Value]spirv.ID  // composites only
	tables    map[spirv.ID]spirv.ID         // a private copy of each constant that is indexed at run time
	inputs    map[tree.Input]spirv.ID
	computed  []*tree.Variable // the globals whose first values an entry point has to compute
	lastLane  spirv.ID         // a private variable; see (*function).lastInvocation

	shared  []*tree.Variable      // the resources that can be both read and written
	ordered spirv.MemorySemantics // the kinds of memory that some barrier orders

	variants map[variantKey]*function
	queue    []*function // declared, but without a body yet

	functions  slab.Of[function]
	localLists slab.Of[local]
	places     slab.Of[place]
	typeInfos  slab.Of[typeInfo]
	words      slab.Of[uint32]
	paths      slab.Of[step]
}

// Module emits the entry points of m and all that they use. Problems go to log,
// and the result is then nil. retyped says that StandardLayout would have made a difference.
func Module(log *report.List, m *tree.Module, options Options) (result *spirv.Module, retyped bool) {
	e := &emitter{
		Options: options, log: log, module: m, b: spirv.NewBuilder(options.Version),
		budget:    limits.SourceExpansion + 4*len(log.Text),
		files:     map[string]spirv.ID{},
		known:     map[*types.Type]*typeInfo{},
		globals:   make([]global, len(m.Globals)),
		constants: map[*constant.Value]spirv.ID{},
		tables:    map[spirv.ID]spirv.ID{},
		inputs:    map[tree.Input]spirv.ID{},
		variants:  map[variantKey]*function{},
	}
	for _, s := range log.Sources() {
		// A comment may hold a zero byte, which would end a SPIR-V string.
		e.files[s.Name] = e.b.Source(options.Language, 0, s.Name, strings.ReplaceAll(s.Text, "\x00", " "))
	}
	log.Try(func() {
		e.chooseLaidOut()
		e.declareOverrides()
		entries := make([]harden.Entry, len(m.Entries))
		for i, entry := range m.Entries {
			entries[i] = e.entryPoint(entry)
		}
		for _, v := range m.Globals {
			if e.AllResources && v.Kind == tree.Var && v.Space >= types.Uniform {
				e.variable(v)
			}
		}
		if e.Guards != 0 {
			harden.Builder(e.b, e.Guards, entries)
		}
		if e.cooperates {
			memorymodel.Upgrade(e.b, e.Version)
		} else {
			e.decorateCoherent()
		}
		if e.Language == spirv.SourceLanguageWGSL && !e.clamps() {
			harden.MarkUnclamped(e.b)
		}
		result = e.withinLimits(e.b.Module())
	})
	return result, e.retyped
}

// withinLimits refuses a module that SPIR-V cannot hold (specification 2.17),
// such as one with a name of a quarter of a million letters.
func (e *emitter) withinLimits(m *spirv.Module) *spirv.Module {
	refuse := func(format string, args ...any) {
		e.log.Refusef(diag.Limit, report.Span{}, "this needs "+format+", which SPIR-V cannot hold", args...)
	}
	if m.Bound > limits.IDBound {
		refuse("more than %d ids", limits.IDBound-1)
	}
	variables := 0
	for i := range m.Instructions {
		inst := &m.Instructions[i]
		if inst.Op == spirv.OpFunction { // other limits keep the operands in functions few
			break
		}
		if inst.WordCount() > spirv.MaxWordCount {
			refuse("an %s of more than %d words", inst.Op, spirv.MaxWordCount)
		}
		if inst.Op == spirv.OpVariable {
			variables++
		}
	}
	if variables > limits.GlobalVariables {
		refuse("more than %d module-scope variables", limits.GlobalVariables)
	}
	return m
}

func (e *emitter) clamps() bool { return e.Guards&harden.Indices != 0 }

// spend accounts for one operation.
func (e *emitter) spend() {
	if e.budget--; e.budget < 0 {
		e.log.Refusef(diag.Limit, e.position, "this expands to too much code: more than %d operations beyond the size of the source", limits.SourceExpansion)
	}
}

// require declares a capability that came with the given version of SPIR-V.
func (e *emitter) require(c spirv.Capability, since spirv.Version, at report.Span) {
	if e.Version < since {
		e.log.Refusef(diag.Unsupported, at, "this needs SPIR-V %s, but the target is %s", since, e.Version)
	}
	e.b.Capability(c)
}

// extension declares an extension, unless the target version includes it.
func (e *emitter) extension(name string, since spirv.Version) {
	if e.Version < since {
		e.b.Extension(name)
	}
}

func (e *emitter) uint(n uint64) spirv.ID { return e.b.ConstUint(uint32(n)) }

// constant returns the id of a constant.
func (e *emitter) constant(v constant.Value) spirv.ID {
	e.spend()
	t := e.typeOf(v.Type)
	switch {
	case v.Type.IsScalar():
		return e.b.Constant(t, uint64(v.Bits()))
	case v.IsZero() && v.Type.Kind != types.KindVector:
		return e.b.ConstNull(t)
	}
	parts := make([]spirv.ID, v.Type.Count)
	for i := range parts {
		parts[i] = e.constant(v.At(i))
	}
	return e.b.ConstComposite(t, parts...)
}

// literal is constant, but visits a large value that is named many times only once.
func (e *emitter) literal(v *constant.Value) spirv.ID {
	if v.Type.Kind <= types.KindVector {
		return e.constant(*v)
	}
	if e.constants[v] == 0 {
		e.constants[v] = e.constant(*v)
	}
	return e.constants[v]
}

// number returns the scalar or vector of type t whose components are all x.
func (e *emitter) number(t *types.Type, x float64) spirv.ID {
	v := constant.Int(t.Scalar(), int64(x))
	if t.Scalar().IsFloat() {
		v, _ = constant.Float(t.Scalar(), x)
	}
	if t.Kind == types.KindVector {
		v = constant.Composite(t, slices.Repeat([]constant.Value{v}, t.Count))
	}
	return e.constant(v)
}
