// Package lower translates a compute entry point of a valid SPIR-V module to
// the IR: calls are inlined, composites split into scalars, and pointers become
// a region and an address in it.
//
// Whatever decides a result is decided here, once, for every engine: which
// multiplies fuse with which additions, how narrow types wrap and round, and
// what an operation gives where SPIR-V leaves it undefined. An instruction or
// mode that is not implemented is refused by name.
//
// The translation is one walk over the structured control flow (control.go)
// that hands each instruction to its family's file. It ignores the IR's lexical
// scope, which a last pass restores (scope.go). Section numbers in comments are
// those of the SPIR-V 1.6 specification.
package lower

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// DefaultSubgroupSize is the subgroup size unless Options gives another.
const DefaultSubgroupSize = 32

// Options says what to lower, and for what.
type Options struct {
	Entry        spirv.ID // the function of a GLCompute entry point
	SubgroupSize uint32   // a power of two from 4 to 128, or zero for the default
	// Check adds what the checker needs: OpCheck, OpTaint and OpUndef. It changes no result.
	Check bool
	// Strict has the checker take a module as it is, even where its compiler is known to lose what the source said.
	Strict bool
	// Edges marks each way out of a branch, for coverage. See markEdges.
	Edges bool
	// Robust leaves out the checks of array indices.
	Robust bool
	// Bound describes what is bound to each resource variable. One that is a
	// buffer, or an array of them with a length, needs no entry.
	Bound map[spirv.ID]Bound
	// PushSize is how many bytes of push constants every dispatch is sure to have.
	PushSize uint32
	// Marking adds what a debugger needs (mark.go). It changes no result.
	Marking Marking
}

// Bound is what a kernel is specialised on, of the descriptors of one variable.
type Bound struct {
	Count int    // of descriptors, where the variable is a runtime array
	Size  uint32 // that the buffer of each is sure to have, in every dispatch

	// The distinct ones among its descriptors, each of which has the index of its own
	// in its texel.Params. None means that every descriptor is null.
	Decodings []texel.Decoding
	Samplers  []texel.SamplerClass
}

// lowerer is the state of one translation.
type lowerer struct {
	*Module
	options Options
	result  *Result
	f       *ir.Func
	b       *ir.Builder

	place     int     // of the instruction being lowered
	values    []value // by place; the inlined copies of a function take turns
	shapes    types.Layouts
	checks    map[ir.Check]uint64
	prologue  []*ir.Instr // sets up the global variables, as each is first used
	effects   int         // instructions emitted that give no value
	exchanged ir.RegionID // see gatherStrips

	marking *marking // nil unless the options ask for marks

	nonUniform map[spirv.ID]bool // see isNonUniform
	firstEdges map[int]int       // by the place of a branch

	floats
	control
	locals
	globals
	strays
}

func (m *Module) newLowerer(f *ir.Func, options Options) *lowerer {
	return &lowerer{
		Module: m, options: options, result: &Result{Func: f}, f: f, b: ir.NewBuilder(f),
		values: make([]value, len(m.ix.Module.Instructions)),
		shapes: types.Layouts{},
	}
}

// Lower translates one entry point. It may be called from several goroutines at once.
func (m *Module) Lower(options Options) (_ *Result, err error) {
	defer catch(&err)
	entry := m.entryPoint(options.Entry)
	options.SubgroupSize = cmp.Or(options.SubgroupSize, DefaultSubgroupSize)
	f := ir.NewFunc(entry.Name, m.workgroupSize(entry), options.SubgroupSize)
	if m.cooperates {
		m = m.inScopes(f)
	}
	l := m.newLowerer(f, options)
	l.f.Robust = options.Robust
	l.strays = m.findStrays(&options)
	if options.Marking != Unmarked {
		l.startMarking()
	}
	l.readModes(entry)
	l.blocks = m.workgroupBlocks(entry)
	l.usage = m.analyze(entry)
	size := l.usage.graphs[m.ix.FunctionIndex(entry.Function)].size
	l.f.Sites = slices.Grow(l.f.Sites, size*3/4)
	l.f.Grow(size)
	l.inline(m.ix.Function(entry.Function), nil)
	l.finishGlobals()
	l.f.Body = append(l.prologue, l.b.Body...)
	l.dropUnread()
	l.fuse()
	if l.restoreScopes(); l.marking != nil {
		l.finishMarking()
	}
	return l.result, nil
}

// failure is the panic that abandons a translation.
type failure struct{ err *diag.Error }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r.err
	default:
		panic(r)
	}
}

func (m *Module) fail(class diag.Class, place int, message string) {
	at := m.ix.Position(place)
	if at.Line == 0 {
		if use, ok := m.ix.FirstUse(place); ok { // a declaration has no line of its own
			at = m.ix.Position(use)
		}
	}
	if at.Line == 0 {
		message = fmt.Sprintf("instruction %d: %s", place, message)
	}
	panic(failure{diag.Errorf(class, at, "%s", message)})
}

// refuse abandons the translation for want of the feature that its arguments name.
func (l *lowerer) refuse(format string, args ...any) {
	l.fail(diag.Unsupported, l.place, fmt.Sprintf(format, args...)+" is not supported")
}

// invalid abandons the translation of a module that breaks a rule.
func (l *lowerer) invalid(format string, args ...any) {
	l.fail(diag.Invalid, l.place, fmt.Sprintf(format, args...))
}

// limit abandons the translation if there are more than most of what.
func (l *lowerer) limit(n, most uint64, what string) { l.limitAt(l.place, n, most, what) }

func (m *Module) limitAt(place int, n, most uint64, what string) {
	if n > most {
		m.fail(diag.Limit, place, fmt.Sprintf("the kernel needs more than the limit of %d %s", most, what))
	}
}
