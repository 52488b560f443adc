// Package debug looks inside a dispatch: at the accesses to an element (watch.go), the
// statements of an invocation (trace.go), and where a value came from (why.go). A
// Session (session.go) steps through one.
//
// All of them read the events of a kernel that was lowered with marks, as the
// interpreter runs it on one thread. Such a run repeats exactly, so nothing is
// recorded: to look at the past is to run a workgroup again (replay.go).
package debug

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Target is a dispatch that has not run yet.
type Target struct {
	// Load lowers its kernel. Only an unmarked one is optimised. All work on the same bytes.
	Load func(lower.Marking) (*Kernel, error)
	// Describe gives the place of a site, with its line of source or else its instruction.
	Describe func(ir.Site) diag.Note
	// Explain makes findings of the faults of a run.
	Explain func(*Kernel, []engine.Fault) []diag.Diagnostic
	// Line gives any line of source.
	Line func(file string, number int) (text string, ok bool)
}

// Inspect is set by the root package. It calls use with the target that a
// *lockstep.Program and a *lockstep.Dispatch make.
var Inspect func(program, dispatch any, use func(*Target) error) error

// Kernel is one lowering of a Target, with the memory of the dispatch in its regions.
type Kernel struct {
	*lower.Result
	Job    engine.Job
	Images map[ir.RegionID]texel.Layout
}

// Place is a statement.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Instruction stands in for the line in a module that has none.
	Instruction int    `json:"instruction,omitempty"`
	Source      string `json:"source"`
}

// PlaceOf returns the statement that a site belongs to.
func (t *Target) PlaceOf(site ir.Site) Place {
	note := t.Describe(site)
	p := Place{File: note.File, Line: note.Line, Source: strings.TrimSpace(note.Excerpt)}
	if rest, disassembled := strings.CutPrefix(p.Source, fmt.Sprintf("instruction %d: ", site.Instruction)); disassembled {
		p.Source = strings.TrimSpace(rest)
	}
	if p.Line == 0 {
		p.Instruction = site.Instruction
	}
	return p
}

// String returns "file:line", or "file:#instruction".
func (p Place) String() string { return p.File + ":" + p.Number() }

// Number returns the line, or "#" and the instruction.
func (p Place) Number() string {
	if p.Line == 0 {
		return "#" + strconv.Itoa(p.Instruction)
	}
	return strconv.Itoa(p.Line)
}

// Invocation is one of a dispatch.
type Invocation struct {
	Group uint64 // as Job.GroupID takes it
	Index uint32 // the local index
}

// Name returns what findings call an invocation.
func (k *Kernel) Name(who Invocation) string {
	return k.Job.InvocationName(k.Func, k.Job.GroupID(who.Group), k.Func.LocalID(who.Index))
}

// Workgroup reads the id of a workgroup, such as "3,1".
func (k *Kernel) Workgroup(text string) (uint64, error) {
	n := k.Job.Groups
	id, err := parseID("workgroup", text, [3]uint64{uint64(n[0]), uint64(n[1]), uint64(n[2])})
	return k.groupNumber(id), err
}

func (k *Kernel) groupNumber(id [3]uint64) uint64 {
	return (id[2]*uint64(k.Job.Groups[1])+id[1])*uint64(k.Job.Groups[0]) + id[0]
}

// Invocation reads a global id, or a local one in the words of Name.
func (k *Kernel) Invocation(text string) (who Invocation, err error) {
	var size, all, group [3]uint64
	for axis, n := range k.Func.Size {
		size[axis], all[axis] = uint64(n), uint64(n)*uint64(k.Job.Groups[axis])
	}
	text, workgroup, isLocal := strings.Cut(strings.TrimPrefix(strings.TrimSpace(text), "invocation"), "of workgroup")
	if isLocal {
		all = size
	}
	id, err := parseID("invocation", text, all)
	for axis := range id {
		group[axis], id[axis] = id[axis]/size[axis], id[axis]%size[axis]
	}
	if who.Group = k.groupNumber(group); isLocal && err == nil {
		who.Group, err = k.Workgroup(workgroup)
	}
	for k.Func.LocalID(who.Index) != [3]uint32{uint32(id[0]), uint32(id[1]), uint32(id[2])} {
		who.Index++
	}
	return who, err
}

// parseID reads up to three coordinates, each below its count.
func parseID(what, text string, counts [3]uint64) (id [3]uint64, err error) {
	text = strings.TrimSpace(text)
	for axis, field := range strings.Split(strings.Trim(text, "()"), ",") {
		n, err := strconv.ParseUint(strings.TrimSpace(field), 10, 64)
		if err != nil || axis >= len(id) {
			return id, usagef("%q is no %s: write X, X,Y or X,Y,Z", text, what)
		}
		id[axis] = n
	}
	last := make([]string, 0, 3)
	for axis, n := range counts {
		if n == 0 {
			return id, usagef("there is no %s %s: the dispatch has no workgroups", what, text)
		}
		if axis == 0 || n > 1 || counts[2] > 1 {
			last = append(last, strconv.FormatUint(n-1, 10))
		}
	}
	if id[0] >= counts[0] || id[1] >= counts[1] || id[2] >= counts[2] {
		return id, usagef("there is no %s %s: they go from %s to %s", what, text, "0,0,0"[:2*len(last)-1], strings.Join(last, ","))
	}
	return id, nil
}

func usagef(format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Usage, diag.Position{}, format, args...)
}
