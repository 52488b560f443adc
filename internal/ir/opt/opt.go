// Package opt turns the IR that lowering makes into the IR that an engine runs.
//
// No pass changes a float result, moves a subgroup operation to where other
// lanes are active, or merges, moves or removes an observed access, except for
// the tries that fail in a loop of compare-exchanges. Each takes time linear in
// the program.
package opt

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// Target is the engine that will run the result.
type Target uint8

// The targets.
const (
	// Interpreter takes any IR without variables.
	Interpreter Target = iota
	// Checker keeps every access, every check that can fire, every branch, and
	// the flow of unset values.
	Checker
	// JIT takes only the operations that the legalize pass leaves.
	JIT
)

// All stands for every optional pass in Options.Disable.
const All = "all"

// Options steer Run.
type Options struct {
	Target Target
	// Known gives parameters the values that every dispatch will have.
	Known map[Parameter]uint32
	// Disable names optional passes to leave out.
	Disable []string
	// Dump, if set, sees the input, under the name "lower", and the result of each pass that runs.
	Dump func(pass string, f *ir.Func)
	// Verify checks the input and the result of each pass.
	Verify bool
}

type pass struct {
	name string
	run  func(*editor)
	when condition
	skip targets
}

// A condition says when a pass runs.
type condition uint8

const (
	optional      condition = iota // unless it is switched off
	required                       // always
	ifChanged                      // optional, and only if a pass has left work for simplify
	ifPrevious                     // optional, and only if the pass before it ran
	ifSpecialized                  // optional, and only if something is known of the dispatch
)

type targets uint8

const (
	interpreter targets = 1 << Interpreter
	checker     targets = 1 << Checker
)

var pipeline = [...]pass{
	{name: "ssa", run: buildSSA, when: required},
	{name: "simplify", run: simplify},
	{name: "dead", run: removeDead},
	{name: "ranges", run: applyRanges, when: ifSpecialized}, // as whole branches go, and loops become countable
	{name: "simplify", run: simplify, when: ifPrevious},
	{name: "dead", run: removeDead, when: ifPrevious},
	{name: "retry", run: fuseRetries, skip: interpreter | checker}, // before unroll copies a loop that gives up in the end
	{name: "unroll", run: unroll},                                  // needs the loops that simplify shapes, and their true sizes
	{name: "simplify", run: simplify, when: ifChanged},
	{name: "scalarize", run: scalarize, skip: checker}, // needs the addresses that unroll makes constant
	{name: "simplify", run: simplify, when: ifChanged},
	{name: "interleave", run: interleave, when: ifSpecialized, skip: interpreter | checker}, // only hot code repays its size
	{name: "ranges", run: applyRanges},
	{name: "simplify", run: simplify, when: ifChanged},
	{name: "ranges", run: applyRanges, when: ifPrevious}, // as clamps no longer hide constant terms
	{name: "simplify", run: simplify, when: ifChanged},
	{name: "zeroing", run: skipZeroing, skip: checker},
	{name: "induct", run: induct, skip: interpreter | checker}, // after ranges, which knows more of a parameter than of a sum
	{name: "bounds", run: proveBounds},                         // after ranges, which changes what inactive lanes compute
	{name: "forward", run: forward},                            // needs InBounds
	{name: "combine", run: combine, skip: checker},             // needs the displacements that ranges finds
	{name: "widen", run: widen, skip: interpreter | checker},   // needs InBounds, and what combine joins
	{name: "combine", run: combine, when: ifChanged, skip: interpreter | checker},
	{name: "divide", run: divide}, // after bounds, as it obscures ranges
	{name: "legalize", run: legalize, when: required, skip: interpreter | checker},
	{name: "simplify", run: simplify, when: ifChanged},
	{name: "dead", run: removeDead},
	{name: "hoist", run: hoist},
}

// Passes returns the names that Options.Disable takes, besides All, in the order that they first run.
func Passes() []string {
	var names []string
	for _, p := range pipeline {
		if p.when != required && !slices.Contains(names, p.name) {
			names = append(names, p.name)
		}
	}
	return names
}

// Run rewrites f in place. It fails only for an unknown name in o.Disable, or if o.Verify finds a bug.
func Run(f *ir.Func, o Options) error {
	for _, name := range o.Disable {
		if name != All && !slices.Contains(Passes(), name) {
			return diag.Errorf(diag.Unsupported, diag.Position{},
				"no optional pass is called %q; there are %s and %s", name, strings.Join(Passes(), ", "), All)
		}
	}
	if err := o.inspect("lower", f); err != nil {
		return err
	}
	e := newEditor(f, o.Target)
	e.known = o.Known
	ran := false
	for _, p := range pipeline {
		idle := p.when == ifChanged && !e.changed || p.when == ifPrevious && !ran ||
			p.when == ifSpecialized && len(o.Known) == 0 && f.Groups == [3]uint32{}
		if ran = !idle && o.allows(p); !ran {
			continue
		}
		p.run(e)
		if err := o.inspect(p.name, f); err != nil {
			return err
		}
	}
	return nil
}

func (o *Options) allows(p pass) bool {
	disabled := slices.Contains(o.Disable, p.name) || slices.Contains(o.Disable, All)
	return p.skip&(1<<o.Target) == 0 && (p.when == required || !disabled)
}

func (o *Options) inspect(pass string, f *ir.Func) error {
	if o.Dump != nil {
		o.Dump(pass, f)
	}
	if !o.Verify {
		return nil
	}
	if err := ir.Verify(f); err != nil {
		return diag.Errorf(diag.Internal, diag.Position{}, "bad IR after %s: %v", pass, err)
	}
	return nil
}
