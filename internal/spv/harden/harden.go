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

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/spv/types"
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

var passNames = [...]string{"workgroup", "variables", "indices", "images", "division", "shifts", "conversions", "bitfields"}

// Names returns the names of the passes in the set.
func (p Passes) Names() []string {
	var names []string
	for i, name := range passNames {
		if p&(1<<i) != 0 {
			names = append(names, name)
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
	b   *spirv.Builder
	set Passes
	// x is the module that b started as. It is nil in a compiler's output, which
	// has nothing of what x would be asked about.
	x     *spirv.Index
	types *types.Table // without the lengths that specialisation decides

	f     *spirv.FunctionBuilder // being rewritten
	place int                    // in x, of the instruction being rewritten
	line  []uint32               // the operands of the OpLine that applies to it

	paths    map[spirv.ID]path   // of the access chains so far; nil without x
	wild     map[spirv.ID]string // why each such pointer is unsafe
	refusals []refusal
}

func newHardener(b *spirv.Builder, set Passes, x *spirv.Index) *hardener {
	h := &hardener{b: b, set: set, x: x}
	h.types = types.Building(b, h.constant)
	return h
}

type refusal struct {
	place  int
	reason string
}

// Module returns a hardened copy of a valid module. If some instructions cannot
// be made safe, the error is an Unsupported *diag.Error that names them.
func Module(x *spirv.Index, set Passes) (*spirv.Module, error) {
	h := newHardener(spirv.Rewrite(x), set, x)
	if set&Variables != 0 {
		h.zeroVariables()
	}
	if set&Indices != 0 {
		h.paths = map[spirv.ID]path{}
		h.findWildPointers()
	}
	var entries []Entry
	if set&Workgroup != 0 {
		entries = h.findEntries()
	}
	h.functions(entries)
	if len(h.refusals) > 0 {
		return nil, h.refusalError()
	}
	return h.b.Module(), nil
}

// Builder hardens in place what a compiler has just built, which spares
// indexing and copying it. The code must be of the plain kind that can always be
// made safe: logical pointers, a chain into a runtime array only from its
// variable, no NonUniform handles and no blocks in workgroup memory. Variables
// must not be in the set, and the entries alone decide what memory is zeroed.
func Builder(b *spirv.Builder, set Passes, entries []Entry) {
	h := newHardener(b, set, nil)
	if h.functions(entries); len(h.refusals) > 0 {
		panic("harden: " + h.refusals[0].reason)
	}
}

func (h *hardener) functions(entries []Entry) {
	functions, prologues := h.b.Functions(), map[spirv.ID]spirv.ID{}
	for _, entry := range entries {
		if len(entry.Workgroup) > 0 {
			prologues[entry.Function] = h.zeroWorkgroupMemory(entry)
		}
	}
	for i, f := range functions {
		h.f, h.line = f, nil
		if h.x != nil && len(h.x.Functions[i].Blocks) > 0 {
			h.place = h.x.Functions[i].Blocks[0].Start
			for range f.Variables() {
				h.place++
			}
		}
		f.Edit(func(inst *spirv.Instruction) {
			h.guard(inst)
			h.place++
		})
		if prologue := prologues[f.ID]; prologue != 0 {
			f.Prepend(func() { f.Call(prologue) })
		}
	}
}

// guard sees each instruction of a function. It may emit code before it, and change it.
func (h *hardener) guard(inst *spirv.Instruction) {
	if h.set&Indices != 0 && h.x != nil && h.refuseUnbounded(inst) {
		return
	}
	apply := func(pass Passes, rewrite func(*hardener, *spirv.Instruction)) {
		if h.set&pass != 0 {
			rewrite(h, inst)
		}
	}
	switch inst.Op {
	case spirv.OpLine:
		h.line = inst.Operands
	case spirv.OpNoLine, spirv.OpLabel:
		h.line = nil
	case spirv.OpUndef, spirv.OpVectorShuffle:
		apply(Variables, (*hardener).defineUndefined)
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpUntypedAccessChainKHR, spirv.OpUntypedInBoundsAccessChainKHR:
		apply(Indices, (*hardener).clampAccess)
	case spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
		apply(Indices, (*hardener).clampPointerArithmetic)
	case spirv.OpCooperativeMatrixLoadKHR, spirv.OpCooperativeMatrixStoreKHR:
		apply(Indices, (*hardener).guardMatrix)
	case spirv.OpCopyObject:
		apply(Indices, (*hardener).followCopy)
	case spirv.OpVectorExtractDynamic, spirv.OpVectorInsertDynamic:
		apply(Indices, (*hardener).clampComponent)
	// Sampling needs no guard, since address modes define every coordinate.
	case spirv.OpImageFetch, spirv.OpImageRead, spirv.OpImageSparseFetch, spirv.OpImageSparseRead:
		apply(Images, (*hardener).clampRead)
	case spirv.OpImageWrite:
		apply(Images, (*hardener).guardWrite)
	case spirv.OpImageQuerySizeLod:
		apply(Images, (*hardener).clampQuery)
	case spirv.OpImageTexelPointer:
		apply(Images, (*hardener).clampTexelPointer)
	case spirv.OpUDiv, spirv.OpUMod:
		apply(Division, (*hardener).guardUnsignedDivision)
	case spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod:
		apply(Division, (*hardener).guardSignedDivision)
	case spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic:
		apply(Shifts, (*hardener).maskShift)
	case spirv.OpConvertFToS, spirv.OpConvertFToU:
		apply(Conversions, (*hardener).clampConversion)
	case spirv.OpBitFieldInsert, spirv.OpBitFieldSExtract, spirv.OpBitFieldUExtract:
		apply(BitFields, (*hardener).clampBitField)
	}
}

func (h *hardener) hasDecoration(id spirv.ID, d spirv.Decoration) bool {
	return h.x != nil && h.x.HasDecoration(id, d)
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
