// Package harden rewrites SPIR-V so that it has defined behaviour, with the
// results that WGSL specifies and Tint gives.
//
// Guards are straight-line code before the instruction that they protect, and
// whatever needs control flow goes in a function of its own. So no block is
// ever split, and ids, names, lines and structure stay as they were.
package harden

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/diag"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/spirv"
)

// Passes is a set of passes. They are independent of each other.
type Passes uint8

// The passes.
const (
	Workgroup   Passes = 1 << iota // zeroes workgroup memory
	Variables                      // zeroes function and private variables, and OpUndef
	Indices                        // clamps indices of arrays, matrices and vectors
	Images                         // clamps the coordinates of reads and atomics, and drops stray writes
	Division                       // guards integer division and remainder
	Shifts                         // masks shift counts
	Conversions                    // clamps floats that become integers
	BitFields                      // clamps the ranges of bit fields

	All Passes = 1<<iota - 1
)

// passes is in the order of the constants. Each function sees every instruction
// of every function before it is appended. It may emit guards and change it.
var passes = [...]struct {
	name    string
	rewrite func(*hardener, *spirv.Instruction)
}{
	{"workgroup", nil},
	{"variables", (*hardener).defineUndefined},
	{"indices", (*hardener).clampIndices},
	{"images", (*hardener).guardImage},
	{"division", (*hardener).guardDivision},
	{"shifts", (*hardener).maskShift},
	{"conversions", (*hardener).clampConversion},
	{"bitfields", (*hardener).clampBitField},
}

// Names returns the names of the passes in the set.
func (p Passes) Names() []string {
	var names []string
	for i, pass := range passes {
		if p&(1<<i) != 0 {
			names = append(names, pass.name)
		}
	}
	return names
}

// ParsePasses returns the set of the named passes.
func ParsePasses(names []string) (Passes, error) {
	var set Passes
	known := All.Names()
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return 0, fmt.Errorf("there is no pass %q; the passes are %s", name, strings.Join(known, ", "))
		}
		set |= 1 << i
	}
	return set, nil
}

type hardener struct {
	x *spirv.Index
	b *spirv.Builder

	f     *spirv.FunctionBuilder // being rewritten
	place int                    // of the instruction being rewritten
	paths map[spirv.ID]path      // of the access chains so far

	contents map[spirv.ID]contents // of each type
	wild     map[spirv.ID]string   // why each such pointer is unsafe
	refusals []refusal
}

type refusal struct {
	place  int
	reason string
}

// Module returns a hardened copy of a valid module. If some instructions cannot
// be made safe, the error is an Unsupported *diag.Error that names them.
func Module(x *spirv.Index, set Passes) (*spirv.Module, error) {
	h := &hardener{x: x, b: spirv.Rewrite(x), paths: map[spirv.ID]path{}}
	if set&Variables != 0 {
		h.classifyTypes()
		h.zeroVariables()
	}
	if set&Indices != 0 {
		h.findWildPointers()
	}
	var prologues map[spirv.ID]spirv.ID
	if set&Workgroup != 0 {
		prologues = h.zeroWorkgroupMemory()
	}
	for i := range x.Functions {
		h.f = h.b.Functions()[i]
		body := h.f.TakeBody()
		if prologue := prologues[h.f.ID]; prologue != 0 {
			h.f.Call(prologue)
		}
		for j := range body {
			h.place = x.Functions[i].End - 1 - len(body) + j
			for k, pass := range passes {
				if set&(1<<k) != 0 && pass.rewrite != nil {
					pass.rewrite(h, &body[j])
				}
			}
			h.f.Append(body[j])
		}
	}
	if len(h.refusals) > 0 {
		return nil, h.refusalError()
	}
	return h.b.Module(), nil
}

// refuse records that the instruction being rewritten cannot be made safe.
func (h *hardener) refuse(reason string) {
	const most = 20
	if n := len(h.refusals); n < most && (n == 0 || h.refusals[n-1].place != h.place) {
		h.refusals = append(h.refusals, refusal{h.place, reason})
	}
}

func (h *hardener) refusalError() error {
	dis, err := spirv.NewDisassembler(h.x.Module, spirv.DisassembleOptions{})
	if err != nil {
		return err
	}
	failure := &diag.Error{Class: diag.Unsupported}
	for _, r := range h.refusals {
		inst := &h.x.Module.Instructions[r.place]
		d := diag.Diagnostic{Note: diag.Note{
			Position: h.x.Position(r.place),
			Message:  fmt.Sprintf("cannot make %s safe: %s", inst.Op, r.reason),
			Excerpt:  dis.Instruction(inst),
		}}
		if at, ok := h.x.SourcePosition(r.place); ok { // the excerpt must be that line
			text, _ := h.x.Source(at.File)
			d.Related = []diag.Note{{Position: diag.Position{File: h.x.Module.File, Line: int(inst.Line)}, Message: "the instruction", Excerpt: d.Excerpt}}
			d.Excerpt = textfile.Line(text, at.Line)
		}
		failure.Diagnostics = append(failure.Diagnostics, d)
	}
	return failure
}
